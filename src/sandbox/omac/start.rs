//! What `omac start` runs: its launcher config names a command line, and the harness adds to it.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

use super::folders::config_folder;
use super::launcher;
use crate::sandbox::loading::Loading;
use crate::sandbox::rule::{Author, shown};
use crate::sandbox::words::Words;
use crate::sandbox::{Document, Rule, nono};
use crate::syntax::Node;

const PROJECT_CONFIG: &str = ".opencode/oh-my-agentic-coder.yaml";
const CHOICE: &str = "sandbox.default_profile";

pub(super) struct Harness {
    pub names: &'static [&'static str],
    /// Granted for reading and writing.
    pub folders: &'static [&'static str],
    pub variables: &'static [&'static str],
}

/// The first is the default.
#[rustfmt::skip]
const HARNESSES: &[Harness] = &[
    Harness {
        names: &["opencode", "oc"],
        folders: &["~/.local/share/opencode", "~/.local/state/opencode", "~/.config/opencode", "~/.opencode"],
        variables: &[],
    },
    Harness {
        names: &["claude-code", "claude", "cc"],
        folders: &["~/.claude", "~/.local/share/claude"],
        variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL"],
    },
    Harness { names: &["codex", "cx"], folders: &["~/.codex"], variables: &["OPENAI_API_KEY", "OPENAI_BASE_URL"] },
    Harness { names: &["copilot", "co"], folders: &["~/.copilot"], variables: &["GITHUB_TOKEN", "GH_TOKEN"] },
    Harness { names: &["pi"], folders: &["~/.pi"], variables: &[] },
    Harness { names: &["codewhale", "cw"], folders: &["~/.codewhale"], variables: &[] },
];

/// The command lines that omac has when its config lists none.
const BUILT_IN: [(&str, &str); 4] = [
    ("builtin", "{{self}} sandbox run --profile default"),
    ("nono", "nono run --allow-cwd --profile tng-sandbox"),
    (
        "nono-netprofile",
        "nono run --allow-cwd --profile tng-sandbox --network-profile opencode",
    ),
    ("no-sandbox-debug", "{{inner_cmd}}"),
];

#[derive(Clone)]
pub(super) enum Backend {
    Native(Words),
    Nono(Words),
    /// With the rule that turns the sandbox off.
    None(Rule),
}

pub(super) struct OmacStart {
    pub backend: Backend,
    pub harness: Option<&'static Harness>,
    /// The project's config chose the backend.
    pub is_projects: bool,
    /// The words of `omac start` itself.
    pub words: Words,
}

impl OmacStart {
    pub fn read(loading: &mut Loading<'_>, words: &Words, reads_project: bool) -> Result<Self> {
        let config = find_config(loading, reads_project)?;
        let is_projects = config.iter().any(|own| own.author == Author::Project);
        let backend = match backend(config.as_ref(), words, loading) {
            Err(error) if is_projects => {
                loading.remark(format!("omac will not start: {error}"));
                return Self::read(loading, words, false);
            }
            backend => backend?,
        };
        Ok(Self {
            is_projects,
            ..Self::of(backend, words)
        })
    }

    /// After 0.9.0 omac always runs its own sandbox.
    pub fn without_config(loading: &mut Loading<'_>, words: &Words) -> Result<Self> {
        let mut plain = words.clone();
        plain.flags.retain(|flag| flag.name != "--sandbox");
        Ok(Self::of(backend(None, &plain, loading)?, words))
    }

    fn of(backend: Backend, words: &Words) -> Self {
        let named = HARNESSES.iter().find(|harness| {
            let name = words.operands.get(1);
            name.is_some_and(|name| harness.names.contains(&name.as_str()))
        });
        Self {
            backend,
            harness: named.or(HARNESSES.first()).filter(|_| words.is_known()),
            is_projects: false,
            words: words.clone(),
        }
    }
}

/// The workdir's config takes the place of the user's.
fn find_config(loading: &mut Loading<'_>, reads_project: bool) -> Result<Option<Document>> {
    let machine = loading.machine;
    if loading.given.is_some() {
        return Ok(None);
    }
    let mut found = None;
    if reads_project {
        match loading.find_in_project(&machine.workdir.join(PROJECT_CONFIG)) {
            Ok(config) => found = config,
            Err(error) => loading.remark(format!("omac will not start: {error}")),
        }
    }
    if found.is_none() {
        found = loading.find(&config_folder(machine).join("config.yaml"))?;
    }
    if let Some(config) = &found {
        loading.layers.push(config.label.clone());
    }
    Ok(found)
}

fn backend(config: Option<&Document>, words: &Words, loading: &mut Loading<'_>) -> Result<Backend> {
    if let Some(rule) = words.switch(&["--no-sandbox"]) {
        return Ok(Backend::None(rule));
    }
    let in_config = config.and_then(|config| {
        let node = config.root.at(CHOICE)?;
        Some(config.rule(CHOICE, node.text().filter(|name| !name.is_empty())?, node))
    });
    let by_flag = words.rules(&["--sandbox"]).pop();
    let choice = by_flag.filter(|_| loading.given.is_none()).or(in_config);
    let choice = choice.unwrap_or_else(|| Rule::built_in(CHOICE, "builtin"));
    let mut command = command_of(&choice.written, config)?;
    if let Some(program) = words.all.first().filter(|_| command[0] == "{{self}}") {
        command[0] = program.clone();
    }
    let is_native = command.get(1).is_some_and(|word| word == "sandbox");
    let is_nono = Path::new(&command[0]).ends_with("nono");
    if !is_native && !is_nono {
        if command[0] != "{{inner_cmd}}" {
            loading.remark(format!(
                "omac's launcher {} is not modelled, so nothing counts as hidden",
                choice.text
            ));
        }
        return Ok(Backend::None(choice));
    }
    let (grammar, backend): (_, fn(Words) -> Backend) = match is_nono {
        true => (&nono::GRAMMAR, Backend::Nono),
        false => (&launcher::GRAMMAR, Backend::Native),
    };
    let mut inner = Words::parse(&without_templates(command, words), grammar);
    inner.author = config.map_or(Author::User, |config| config.author);
    Ok(backend(inner))
}

/// A config that lists profiles has none of the built-in ones.
fn command_of(name: &str, config: Option<&Document>) -> Result<Vec<OsString>> {
    let listed = config.and_then(|config| config.root.at("sandbox.profiles"));
    let command: Vec<&str> = match listed.filter(|profiles| profiles.is_map()) {
        Some(profiles) => {
            let words = profiles
                .get(name)
                .map_or(&[][..], |own| own.items_at("command"));
            words
                .iter()
                .map(|word| word.text().unwrap_or("~"))
                .collect()
        }
        None => {
            let lines = BUILT_IN.iter().filter(|(own, _)| *own == name);
            lines.flat_map(|(_, line)| line.split(' ')).collect()
        }
    };
    if command.is_empty() {
        let name = shown(name);
        bail!("omac's launcher config has no command for the sandbox {name}");
    }
    Ok(command.into_iter().map(OsString::from).collect())
}

/// The launcher's own words, less those that omac fills in with its socket and port, and with the ports of `omac start`.
fn without_templates(command: Vec<OsString>, start: &Words) -> Vec<OsString> {
    let mut kept: Vec<OsString> = Vec::new();
    for word in command.into_iter().take_while(|word| word != "--") {
        let text = word.to_string_lossy().replace("{{workdir}}", ".");
        if kept.is_empty() || !text.contains("{{") {
            kept.push(text.into());
        } else if !text.starts_with('-') && !text.ends_with("_flags}}") {
            kept.pop_if(|flag| flag.to_string_lossy().starts_with('-'));
        }
    }
    for port in start.values(&["--open-port"]) {
        kept.extend(["--open-port".into(), port.into()]);
    }
    kept
}

/// omac stops at a key that it does not know.
pub(super) fn line_of_unknown_key(root: &Node) -> Option<u32> {
    #[rustfmt::skip]
    const SECTIONS: [(&str, &[&str]); 6] = [
        ("meta", &["name"]),
        ("workdir", &["access"]),
        ("filesystem", &["allow", "read", "write", "allow_unix_dir", "deny", "override_deny", "registry_config", "protected_paths"]),
        ("network", &[
            "mode", "allow_domain", "deny_domain", "listen_port", "allow_tcp_connect", "open_port", "network_prompt",
            "enforcement", "upstream_proxy", "no_proxy", "proxy_injection",
        ]),
        ("environment", &["allow_vars", "deny_vars", "set"]),
        ("denial", &["marker_file", "marker_dir_name", "facade_note"]),
    ];
    for (name, section) in root.entries() {
        let Some((_, keys)) = SECTIONS.iter().find(|(own, _)| *own == name) else {
            return Some(section.line);
        };
        if let Some((_, node)) = section.entries().find(|(key, _)| !keys.contains(key)) {
            return Some(node.line);
        }
    }
    None
}
