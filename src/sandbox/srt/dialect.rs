//! Recognises srt and loads its settings.

use std::rc::Rc;

use anyhow::Result;

use super::keys::{
    ALLOW_READ, ALLOW_WRITE, ALLOWED_DOMAINS, DENIED_DOMAINS, DENY_READ, DENY_WRITE, DISABLED,
    Flavour, SECRET_FILES, SECRET_VARIABLES, SYSTEM_TRUST, TLS_TERMINATE,
};
use super::{Engine, Srt, SrtRules, launcher};
use crate::sandbox::loading::{Loaded, Loading, require_a_key, with_target};
use crate::sandbox::matching::paths::PathRule;
use crate::sandbox::words::Words;
use crate::sandbox::{Dialect, Document, Edit, Repeats};

pub const DIALECT: Dialect = Dialect {
    name: "srt",
    title: "srt",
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

/// The settings that srt uses when it has no file. srt will not start with a file that lacks any of
/// these keys.
const DEFAULT_PROFILE: &str = r#"{
    "network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}
}"#;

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

/// Keys that let sandboxed code bypass the file and network rules.
const LOOSENING: [&str; 4] = [
    "network.allowAllUnixSockets",
    "enableWeakerNestedSandbox",
    SYSTEM_TRUST,
    "allowAppleEvents",
];

/// The keys of srt's rules on HTTP methods and URL paths, which we do not model.
const REQUEST_RULES: [&str; 4] = [
    "network.allowRead",
    "network.allowWrite",
    "network.askRead",
    "network.denyRead",
];

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let machine = loading.machine;
    let words = Words::parse(loading.launcher, &launcher::GRAMMAR);
    let usual = machine.in_home(USUAL_FILE);
    let (mut document, target) = match (loading.given, words.last(launcher::SETTINGS)) {
        (Some(given), _) => with_target(given.clone()),
        (None, Some(path)) => with_target(loading.require(&machine.absolute(path))?),
        (None, None) => {
            loading.find_or_default(&usual, DEFAULT_PROFILE, "srt's default settings")?
        }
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
                "{label}: {key} is not checked, so results for hosts may be wrong"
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

pub fn name_loosening_keys(document: &Document, prefix: &str, loading: &mut Loading<'_>) {
    for key in LOOSENING.map(|key| format!("{prefix}{key}")) {
        if document.root.text_at(&key) == Some("true") {
            loading.aside(format!(
                "{}: {key} loosens the sandbox in a way that registry-preflight does not check",
                document.label
            ));
        }
    }
}
