//! Anthropic's sandbox-runtime: everything is readable but what is denied.

mod engine;
mod files;
mod launcher;
mod logins;
mod masks;
mod start;

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

pub(super) use self::engine::{Engine, Flavour, Section};
pub(super) use self::logins::{PROXY, with_masks};
use super::loading::{Loaded, Loading, Target, require_a_key};
use super::matching::paths::PathRule;
use super::words::Words;
use super::{
    Barrier, Dialect, Document, Edit, Exposure, Interception, MaskedFile, Notation, Policy,
    Repeats, Rule, Swap,
};
use crate::machine::Machine;
use crate::secret::Host;

pub const DIALECT: Dialect = Dialect {
    name: "srt",
    program: launcher::PROGRAM,
    project_files: &[],
    places: &["srt-settings"],
    own_keys: KEYS,
    usual_launcher: |profile| match profile.filter(|path| !path.ends_with(USUAL_FILE)) {
        Some(path) => vec!["srt", "--settings", path, "--", "COMMAND"],
        None => vec!["srt", "--", "COMMAND"],
    },
    is_set_up: |machine| machine.files.exists(&machine.in_home(USUAL_FILE)),
    workdir: |_| None,
    load,
};

const USUAL_FILE: &str = ".srt-settings.json";

/// What srt does without a file. It will not start with one that lacks any of these keys.
const DEFAULT_PROFILE: &str = r#"{
    "network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}
}"#;

pub(super) const DENY_READ: &str = "filesystem.denyRead";
pub(super) const ALLOW_READ: &str = "filesystem.allowRead";
pub(super) const ALLOW_WRITE: &str = "filesystem.allowWrite";
pub(super) const DENY_WRITE: &str = "filesystem.denyWrite";
pub(super) const DISABLED: &str = "filesystem.disabled";
pub(super) const ALLOWED_DOMAINS: &str = "network.allowedDomains";
const DENIED_DOMAINS: &str = "network.deniedDomains";
const TLS_TERMINATE: &str = "network.tlsTerminate";
pub(super) const SECRET_FILES: &str = "credentials.files";
const SECRET_VARIABLES: &str = "credentials.envVars";
const SYSTEM_TRUST: &str = "enableWeakerNetworkIsolation";
const PLAINTEXT: &str = "credentials.allowPlaintextInject";

pub(super) const KEYS: &[&str] = &[
    DENY_READ,
    ALLOW_READ,
    ALLOW_WRITE,
    DENY_WRITE,
    DISABLED,
    ALLOWED_DOMAINS,
    DENIED_DOMAINS,
    TLS_TERMINATE,
    SECRET_FILES,
    SECRET_VARIABLES,
];

/// The variables to which srt gives values of its own.
pub(super) const SET_BY_SANDBOX: &[&str] = &["JAVA_TOOL_OPTIONS", "TMPDIR"];

/// Keys that let code reach past the file and network rules.
const LOOSENING: [&str; 4] = [
    "network.allowAllUnixSockets",
    "enableWeakerNestedSandbox",
    SYSTEM_TRUST,
    "allowAppleEvents",
];

/// srt's rules on methods and paths.
const REQUEST_RULES: [&str; 4] = [
    "network.allowRead",
    "network.allowWrite",
    "network.askRead",
    "network.denyRead",
];

struct Srt {
    machine: Rc<Machine>,
    engine: Engine,
    document: Document,
    words: Words,
}

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let machine = loading.machine;
    let words = Words::parse(loading.launcher, &launcher::GRAMMAR);
    let usual = machine.in_home(USUAL_FILE);
    let found = match (loading.given, words.last(launcher::SETTINGS)) {
        (Some(given), _) => Some(given.clone()),
        (None, Some(path)) => Some(loading.require(&machine.absolute(path))?),
        (None, None) => loading.find(&usual)?,
    };
    let (mut document, target) = match found {
        Some(document) => {
            let target = Target::of(&document);
            (document, target)
        }
        None => (
            Document::built_in(DEFAULT_PROFILE, "srt's default")?,
            Target::new_file(machine, &usual, Notation::Json, DEFAULT_PROFILE),
        ),
    };
    require_a_key(&document, "srt", KEYS)?;
    loading.take_in(
        &mut document,
        &[KEYS, &REQUEST_RULES, &["network.denyWrite"]].concat(),
        Repeats::LastCounts,
    );

    let mut engine = Engine::new(Flavour::Srt, machine);
    engine.add(Section::read(
        &document,
        Flavour::Srt,
        &machine.workdir,
        loading,
    )?);
    if document.flag(DISABLED)? == Some(true) {
        engine.files.switch_off(Edit::set(DISABLED, false));
    }
    if let Some(rule) = document.choice("filesystem.default", &["allow", "deny"])?
        && rule.written == "allow"
    {
        engine
            .files
            .allow_write
            .push(PathRule::exact(rule, "/".into()));
    }
    for key in REQUEST_RULES {
        if !document.list(key)?.is_empty() {
            loading.remarks.push(format!(
                "{}: {key} is not modelled, so a host's verdict may be wrong",
                document.label
            ));
        }
    }
    name_loosening_keys(&document, "", loading);
    Ok(Loaded::new(
        Srt {
            machine: loading.judged.clone(),
            engine,
            document,
            words,
        },
        target,
    ))
}

pub(super) fn name_loosening_keys(document: &Document, prefix: &str, loading: &mut Loading<'_>) {
    for key in LOOSENING.map(|key| format!("{prefix}{key}")) {
        if document.root.text_at(&key) == Some("true") {
            loading.asides.push(format!(
                "{}: {key} loosens the sandbox in a way that is not modelled",
                document.label
            ));
        }
    }
}

impl Policy for Srt {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        self.engine.files.barrier(&self.machine, path, grant)
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        self.engine.files.exposure(&self.machine, path)
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        self.engine.files.writer(&self.machine, path)
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        self.engine.variable(name)
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        self.engine.host(host)
    }

    fn address(&self, host: &Host, address: std::net::IpAddr) -> Option<Barrier> {
        self.engine.address(host, address)
    }

    fn way_to_command(&self, name: &str) -> Option<String> {
        self.engine.way_to_command(name)
    }

    fn masked_file(&self, path: &Path) -> Option<MaskedFile> {
        self.engine.masked_file(&self.machine, path)
    }

    fn masked_variable(&self, name: &str) -> Option<Swap> {
        self.engine.masked_variable(name)
    }

    fn interception(&self, host: &Host) -> Option<Interception> {
        self.engine.interception(host)
    }

    fn can_hide_folder(&self, _: &Path) -> bool {
        true
    }

    fn reopening(&self, folder: &Path, is_writable: bool) -> Option<Vec<Edit>> {
        Some(vec![self.engine.files.granting(
            &self.machine,
            folder,
            is_writable,
        )])
    }
}
