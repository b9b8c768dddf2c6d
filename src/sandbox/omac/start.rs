//! Works out which sandbox `omac start` runs. omac's launcher config selects the command line, and
//! the harness (the coding agent) adds its own folders and environment variables.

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

/// A coding agent that `omac start` can launch, with the folders and environment variables that
/// omac grants it.
pub(super) struct Harness {
    pub names: &'static [&'static str],
    /// The folders that omac grants this agent for reading and writing.
    pub folders: &'static [&'static str],
    pub variables: &'static [&'static str],
}

/// The coding agents that `omac start` supports. The first is the default.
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

/// omac's built-in sandbox command lines by name, which apply when the launcher config defines
/// none.
const BUILT_IN: [(&str, &str); 4] = [
    ("builtin", "{{self}} sandbox run --profile default"),
    ("nono", "nono run --allow-cwd --profile tng-sandbox"),
    (
        "nono-netprofile",
        "nono run --allow-cwd --profile tng-sandbox --network-profile opencode",
    ),
    ("no-sandbox-debug", "{{inner_cmd}}"),
];

/// The sandbox that `omac start` delegates to, with that sandbox's arguments.
#[derive(Clone)]
pub(super) enum Backend {
    Native(Words),
    Nono(Words),
    /// No sandbox, or one that the tool does not model. Holds the setting or flag that selected it.
    None(Rule),
}

/// What an `omac start` command launches: a sandbox backend and a coding agent.
pub(super) struct OmacStart {
    pub backend: Backend,
    pub harness: Option<&'static Harness>,
    /// Whether the backend comes from the project's launcher config rather than the user's.
    pub is_projects: bool,
    /// The arguments of the `omac start` command itself.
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

    /// Describes `omac start` for versions after 0.9.0, which always run omac's own sandbox
    /// whatever the launcher config says.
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

/// Finds omac's launcher config. One in the workdir replaces the user's.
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
                "registry-preflight does not support omac's sandbox {}, so it assumes that nothing is hidden",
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

/// Returns the command line of the sandbox called `name`. A config that defines `sandbox.profiles`
/// replaces all the built-in command lines.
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
        bail!(
            "omac's launcher config has no command for the sandbox {name}. Add one under sandbox.profiles"
        );
    }
    Ok(command.into_iter().map(OsString::from).collect())
}

/// Returns the sandbox command's arguments without the templates that omac fills in at launch, such
/// as its socket and port. The `--open-port` flags given to `omac start` are appended.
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

/// Returns the line number of the first profile key that omac does not know. omac refuses to start
/// with such a key.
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
