//! The one description of each real sandbox: where its profile is, how it is started, and an ordinary
//! profile for it. To add a sandbox, write one more `Sandbox`.

use serde_json::json;

use super::{tool, user};
use crate::sandboxes::agent::{Model, SCRIPT};
use crate::support::Home;

/// How to configure and start one real sandbox.
pub struct Sandbox {
    /// The sandbox's name for `--sandbox`.
    pub name: &'static str,
    /// The name of the sandbox's version in `tests/real/install`.
    pub tool: &'static str,
    /// The sandbox's name in the manual's tables.
    pub title: &'static str,
    /// Where the sandbox finds its profile.
    pub file: &'static str,
    /// The options that select the sandbox and that profile for the tool.
    pub options: &'static str,
    /// The command that runs `sh SCRIPT` inside. For Claude Code, the mock model has to request the script.
    pub words: &'static [&'static str],
    profile: fn(&Wishes<'_>) -> String,
}

/// What an ordinary profile allows and hides, beyond the workdir and the clients themselves.
#[derive(Clone, Copy)]
pub struct Wishes<'a> {
    pub hosts: &'a [&'a str],
    pub writable: &'a [&'a str],
    /// Paths to grant for reading. Only nono needs them, because the other sandboxes show whatever they do
    /// not hide.
    pub readable: &'a [&'a str],
    /// Paths to hide. nono hides them without a rule.
    pub hidden: &'a [&'a str],
    /// Whether Claude Code also hides the `hidden` paths from its Read tool.
    pub binds_tools: bool,
}

/// A new user's profile, in which one public registry is allowed.
pub const USUAL: Wishes<'static> = Wishes {
    hosts: &["registry.npmjs.org"],
    writable: &[],
    readable: &[],
    hidden: &[],
    binds_tools: false,
};

/// The profiles allow loopback only because the registries are on it.
const LOOPBACK: &str = "127.0.0.1";

pub const SRT: Sandbox = Sandbox {
    name: "srt",
    tool: "srt",
    title: "srt",
    file: "~/.srt-settings.json",
    options: "--sandbox srt",
    words: &["srt", "--", "sh", SCRIPT],
    profile: |wishes| {
        let (hosts, hidden) = ([wishes.hosts, &[LOOPBACK]].concat(), wishes.hidden);
        let writable = [&["."], wishes.writable].concat();
        format!(
            r#"{{"network": {{"allowedDomains": {hosts:?}, "deniedDomains": []}},
            "filesystem": {{"denyRead": {hidden:?}, "allowWrite": {writable:?}, "denyWrite": []}}}}"#
        )
    },
};

pub const CLAUDE: Sandbox = Sandbox {
    name: "claude",
    tool: "claude",
    title: "Claude Code",
    file: "~/.claude/settings.json",
    options: "--sandbox claude",
    words: &["claude", "-p", "go", "--allowedTools", "Bash"],
    profile: |wishes| {
        let hosts = [wishes.hosts, &[LOOPBACK]].concat();
        let mut settings =
            json!({"sandbox": {"enabled": true, "network": {"allowedDomains": hosts}}});
        if !wishes.writable.is_empty() {
            settings["sandbox"]["filesystem"]["allowWrite"] = json!(wishes.writable);
        }
        if wishes.binds_tools {
            let rules = wishes.hidden.iter().map(|file| format!("Read({file})"));
            settings["permissions"]["deny"] = rules.collect();
        } else if !wishes.hidden.is_empty() {
            settings["sandbox"]["filesystem"]["denyRead"] = json!(wishes.hidden);
        }
        settings.to_string()
    },
};

pub const NONO: Sandbox = Sandbox {
    name: "nono",
    tool: "nono",
    title: "nono",
    file: "~/.config/nono/profiles/dev.json",
    options: "--sandbox nono --profile ~/.config/nono/profiles/dev.json",
    words: &[
        "nono",
        "run",
        "--silent",
        "--allow-cwd",
        "--profile",
        "dev",
        "--",
        "sh",
        SCRIPT,
    ],
    profile: |wishes| {
        let tools = tools_folder();
        let readable = [&[&tools, user::COMPANY], wishes.readable].concat();
        let mut profile = json!({
            "meta": {"name": "dev"},
            "workdir": {"access": "readwrite"},
            "network": {"allow_domain": wishes.hosts},
            "filesystem": {"read": readable, "read_file": ["/etc/debian_version", "/etc/passwd"]},
        });
        if !wishes.writable.is_empty() {
            profile["filesystem"]["allow"] = json!(wishes.writable);
        }
        profile.to_string()
    },
};

pub const CODEX: Sandbox = Sandbox {
    name: "codex",
    tool: "codex",
    title: "Codex",
    file: "~/.codex/config.toml",
    options: "--sandbox codex",
    words: &["codex", "sandbox", "--", "sh", SCRIPT],
    profile: |wishes| {
        let entries = |keys: &[&str], value: &str| {
            Vec::from_iter(keys.iter().map(|key| format!("{key:?} = {value:?}")))
        };
        // `:workspace` can write /tmp already.
        let writable = Vec::from_iter(
            wishes
                .writable
                .iter()
                .copied()
                .filter(|path| *path != "/tmp"),
        );
        let paths = [entries(&writable, "write"), entries(wishes.hidden, "deny")].concat();
        let filesystem = match paths.is_empty() {
            true => String::new(),
            false => format!("filesystem = {{ {} }}\n", paths.join(", ")),
        };
        let domains = entries(wishes.hosts, "allow").join(", ");
        format!(
            r#"default_permissions = "dev"
features.network_proxy.enabled = true
[permissions.dev]
extends = ":workspace"
{filesystem}network = {{ enabled = true, allow_local_binding = true, domains = {{ {domains} }} }}
"#
        )
    },
};

/// An srt version that ignores the setting which blocks write requests.
pub const OLD_SRT: Sandbox = Sandbox {
    tool: "srt-0.0.83",
    ..SRT
};

/// A Codex version that does not start with the settings of a proxy hook.
pub const OLD_CODEX: Sandbox = Sandbox {
    tool: "codex-0.163",
    ..CODEX
};

impl Sandbox {
    pub fn write_profile(&self, home: &mut Home, wishes: &Wishes<'_>) {
        home.file(self.file, &(self.profile)(wishes));
    }

    /// Returns the launcher's command line, to which a command is appended.
    pub fn launcher(&self) -> &'static [&'static str] {
        self.words
            .strip_suffix(&["sh", SCRIPT])
            .unwrap_or(self.words)
    }

    /// Returns `words`, changed to use the profile at `path`.
    pub fn words_with_profile(&self, path: &str) -> Vec<String> {
        let mut words = Vec::from_iter(self.words.iter().map(|word| word.to_string()));
        match self.words.iter().position(|word| *word == "--profile") {
            Some(flag) => words[flag + 1] = path.to_owned(),
            None => drop(words.splice(1..1, ["--settings", path].map(str::to_owned))),
        }
        words
    }

    /// Returns the command line of a usual launch. For an agent, that is a session in which `model` says what
    /// to run. Claude Code is pointed at the model by `Model::for_claude`.
    pub fn session(&self, model: &Model) -> Vec<String> {
        match self.name {
            "codex" => [vec!["codex".into(), "exec".into()], model.for_codex()].concat(),
            _ => self.words.iter().map(|word| word.to_string()).collect(),
        }
    }

    /// Starts a mock model that requests the script, and points Claude Code at it.
    pub fn start_model(&self, home: &mut Home) -> Model {
        let model = Model::start(Vec::new());
        if self.name == "claude" {
            model.for_claude(home);
        }
        model
    }
}

/// The folder of all installed tools, for sandboxes that show only what is granted.
pub fn tools_folder() -> String {
    tool("node").parent().unwrap().display().to_string()
}
