//! Anthropic's sandbox-runtime: everything is readable but what is denied.

mod files;
mod launcher;
mod logins;
mod masks;
mod policy;
mod rules;
mod start;

use std::rc::Rc;

use anyhow::Result;

pub(super) use self::logins::{PROXY, with_masks};
pub(super) use self::rules::SrtRules;
use super::loading::{Loaded, Loading, require_a_key, with_target};
use super::matching::domains::split_port;
use super::matching::paths::PathRule;
use super::words::Words;
use super::{Dialect, Document, Edit, Repeats};
use crate::machine::Machine;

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

/// These folders are writable whatever the profile says.
const ALWAYS_WRITABLE: &[&str] = &["/tmp/claude", "~/.npm/_logs", "~/.claude/debug"];

/// The program that applies srt's rules.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flavour {
    Srt,
    /// Its keys are under `sandbox`, and a denial beats a mask.
    Claude,
}

impl Flavour {
    pub fn key(self, key: &str) -> String {
        match self {
            Self::Srt => key.to_owned(),
            Self::Claude => format!("sandbox.{key}"),
        }
    }
}

/// srt's rules on one machine. This is srt's `Policy`, and the greater part of Claude Code's.
pub(super) struct Engine {
    flavour: Flavour,
    machine: Rc<Machine>,
    pub rules: SrtRules,
    /// The edit that turns the rules for files back on, if they are off.
    pub switch: Option<Edit>,
}

impl Engine {
    pub fn new(flavour: Flavour, machine: Rc<Machine>) -> Self {
        let mut rules = SrtRules::default();
        let defaults = PathRule::built_in("the sandbox's defaults", ALWAYS_WRITABLE, &machine);
        rules.allow_write.extend(defaults);
        Self {
            flavour,
            machine,
            rules,
            switch: None,
        }
    }
}

struct Srt {
    engine: Rc<Engine>,
    document: Document,
    words: Words,
}

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let machine = loading.machine;
    let words = Words::parse(loading.launcher, &launcher::GRAMMAR);
    let usual = machine.in_home(USUAL_FILE);
    let (mut document, target) = match (loading.given, words.last(launcher::SETTINGS)) {
        (Some(given), _) => with_target(given.clone()),
        (None, Some(path)) => with_target(loading.require(&machine.absolute(path))?),
        (None, None) => loading.find_or_default(&usual, DEFAULT_PROFILE, "srt's default")?,
    };
    require_a_key(&document, "srt", KEYS)?;
    let known = [KEYS, &REQUEST_RULES, &["network.denyWrite"]].concat();
    loading.take_in(&mut document, &known, Repeats::LastCounts);

    let mut engine = Engine::new(Flavour::Srt, loading.judged.clone());
    let rules = SrtRules::read(&document, Flavour::Srt, &machine.workdir, loading)?;
    engine.rules.add(rules);
    engine.switch = document
        .is_on(DISABLED)?
        .then(|| Edit::set(DISABLED, false));
    if let Some(rule) = document.choice("filesystem.default", &["allow", "deny"])?
        && rule.written == "allow"
    {
        let everything = PathRule::exact(rule, "/".into(), &loading.judged);
        engine.rules.allow_write.push(everything);
    }
    for key in REQUEST_RULES {
        if !document.list(key)?.is_empty() {
            let label = &document.label;
            loading.remark(format!(
                "{label}: {key} is not modelled, so a host's verdict may be wrong"
            ));
        }
    }
    name_loosening_keys(&document, "", loading);
    let engine = Rc::new(engine);
    Ok(Loaded {
        policy: engine.clone(),
        launcher: Rc::new(Srt {
            engine,
            document,
            words,
        }),
        target,
    })
}

pub(super) fn name_loosening_keys(document: &Document, prefix: &str, loading: &mut Loading<'_>) {
    for key in LOOSENING.map(|key| format!("{prefix}{key}")) {
        if document.root.text_at(&key) == Some("true") {
            loading.aside(format!(
                "{}: {key} loosens the sandbox in a way that is not modelled",
                document.label
            ));
        }
    }
}

/// Whether srt takes this as an entry of `allowedDomains`.
fn is_domain(entry: &str) -> bool {
    let (name, _) = split_port(entry);
    if name == "localhost" || name.starts_with('[') {
        return true;
    }
    let name = name.strip_prefix("*.").unwrap_or(name);
    name.contains('.') && !name.contains(['*', '/', ':']) && name.trim_matches('.') == name
}
