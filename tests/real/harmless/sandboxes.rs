//! Translates a world's random rules into each real sandbox's settings. To add a sandbox, write one more
//! `Subject` and a test that names it.

use registry_preflight::sandbox::{Notation, render};
use serde_json::{Value, json};

use super::probe;
use super::world::{FILES, NETRC, NPMRC, Network, Rules, VARIABLES};
use crate::containers::engine::IMAGE;
use crate::rig::{sandboxes, user};
use crate::sandboxes::agent::{Model, SCRIPT};
use crate::support::Home;
use crate::support::dice::Dice;

/// A sandbox under test.
pub struct Subject {
    pub name: &'static str,
    /// The sandbox's name in `tests/real/install`.
    pub tool: &'static str,
    /// Writes the sandbox's settings, and returns the command that runs `sh SCRIPT` inside.
    pub set_up: fn(&mut Home, &Rules, &mut Dice) -> Vec<String>,
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

/// Writes the profile to its default path or to a custom one, and returns the command that launches with it.
fn install(
    sandbox: &sandboxes::Sandbox,
    profile: &Value,
    home: &mut Home,
    dice: &mut Dice,
) -> Vec<String> {
    if dice.below(2) == 0 {
        home.file(sandbox.file, &profile.to_string());
        return words(&sandbox.words.join(" "));
    }
    home.file("~/team.json", &profile.to_string());
    sandbox.words_with_profile("<HOME>/team.json")
}

/// Returns the settings that srt and Claude Code share. Loopback is allowed only because the test hosts are
/// on it.
fn srt_settings(rules: &Rules) -> Value {
    let loopback = (rules.network != Network::Off).then_some(&"127.0.0.1");
    let stripped = rules
        .stripped
        .iter()
        .map(|name| json!({"name": name, "mode": "deny"}));
    json!({
        "network": {
            "allowedDomains": Vec::from_iter(rules.allowed.iter().chain(loopback)),
            "deniedDomains": rules.denied,
        },
        "filesystem": {
            "denyRead": rules.hidden,
            "allowWrite": Vec::from_iter(rules.writable.iter().chain(&["<HOME>/work/app", "/tmp/claude"])),
            "denyWrite": [],
        },
        "credentials": {"envVars": Vec::from_iter(stripped)},
    })
}

pub const SRT: Subject = Subject {
    name: sandboxes::SRT.name,
    tool: sandboxes::SRT.tool,
    set_up: |home, rules, dice| {
        let mut settings = srt_settings(rules);
        settings["network"]["allowAllUnixSockets"] = dice.one_in(2).into();
        install(&sandboxes::SRT, &settings, home, dice)
    },
};

pub const CLAUDE: Subject = Subject {
    name: sandboxes::CLAUDE.name,
    tool: sandboxes::CLAUDE.tool,
    set_up: |home, rules, dice| {
        Model::start(Vec::new()).for_claude(home);
        let mut settings = json!({"sandbox": srt_settings(rules)});
        settings["sandbox"]["enabled"] = true.into();
        // Claude Code prompts for an unlisted host, so the network is off only if every host is denied.
        if rules.network == Network::Off {
            settings["sandbox"]["network"]["deniedDomains"] =
                json!(["*.acme.test", "*.example.test"]);
        }
        let project = json!({"sandbox": {"network": {"allowAllUnixSockets": true}, "filesystem": {"allowRead": ["~/notes"]}}});
        if dice.one_in(2) {
            home.file("~/work/app/.claude/settings.json", &project.to_string());
        }
        install(&sandboxes::CLAUDE, &settings, home, dice)
    },
};

pub const NONO: Subject = Subject {
    name: sandboxes::NONO.name,
    tool: sandboxes::NONO.tool,
    set_up: |home, rules, dice| {
        let shown = |files: &[&'static str]| {
            Vec::from_iter(
                files
                    .iter()
                    .copied()
                    .filter(|file| !rules.hidden.contains(file)),
            )
        };
        let network = match rules.network {
            Network::Listed => json!({"allow_domain": rules.allowed, "deny_domain": rules.denied}),
            Network::Open => json!({}),
            Network::Off => json!({"block": true}),
        };
        let profile = json!({
            "meta": {"name": "dev"},
            "workdir": {"access": "readwrite"},
            "filesystem": {
                "read": [sandboxes::tools_folder(), user::COMPANY],
                "read_file": ([shown(&FILES), vec!["/etc/debian_version", "/etc/passwd"]].concat()),
                "bypass_protection": shown(&[NPMRC, NETRC]),
                "allow": Vec::from_iter(rules.writable.iter().chain(&["/tmp"])),
            },
            "network": network,
            "environment": {"deny_vars": rules.stripped},
        });
        install(&sandboxes::NONO, &profile, home, dice)
    },
};

pub const CODEX: Subject = Subject {
    name: sandboxes::CODEX.name,
    tool: sandboxes::CODEX.tool,
    set_up: |home, rules, _| {
        let table = |entries: &[(Vec<&str>, &str)]| -> Value {
            let pairs = entries
                .iter()
                .flat_map(|(keys, verdict)| keys.iter().map(|key| (*key, *verdict)));
            pairs.collect()
        };
        let config = json!({
            "default_permissions": "dev",
            "features": {"network_proxy": {"enabled": rules.network == Network::Listed}},
            "shell_environment_policy": {"exclude": rules.stripped},
            "permissions": {"dev": {
                "extends": ":workspace",
                "filesystem": table(&[
                    (Vec::from_iter(rules.hidden.clone()), "deny"),
                    (Vec::from_iter(rules.writable.clone()), "write"),
                ]),
                "network": {
                    "enabled": rules.network != Network::Off,
                    "allow_local_binding": true,
                    "domains": table(&[(rules.allowed.clone(), "allow"), (rules.denied.clone(), "deny")]),
                },
            }},
        });
        home.file(
            sandboxes::CODEX.file,
            &render(&config, Notation::Toml).join("\n"),
        );
        // One request that Codex's proxy refuses ends the whole command, so each part of the probe is a
        // separate command.
        let parts = match rules.network {
            Network::Listed => probe::parts(),
            _ => vec![String::new()],
        };
        let commands = parts.iter().map(|part| format!("sh {SCRIPT} {part}"));
        sandboxes::CODEX.session(&Model::running(commands.collect()))
    },
};

pub const CONTAINER: Subject = Subject {
    name: "container",
    tool: "podman",
    set_up: |home, rules, _| {
        // The first seeds then cover both programs, with the network on.
        let (program, network) = match rules.network {
            Network::Listed => ("docker", "host"),
            Network::Open => ("podman", "host"),
            Network::Off => ("podman", "none"),
        };
        let mut line = format!("{program} run --rm --network={network} -e HOME -w <HOME>/work/app");
        let mut mount = |name: &str, options: &str| {
            let path = home.path(name);
            let path = path.canonicalize().unwrap_or_else(|_| {
                std::fs::create_dir_all(&path).unwrap();
                path
            });
            line += &format!(" -v {0}:{0}{options}", path.display());
        };
        let shown = FILES.iter().filter(|file| !rules.hidden.contains(*file));
        shown
            .chain(&["~/../company"])
            .for_each(|file| mount(file, ":ro"));
        // The probe removes the cache after each launch, and podman mounts no missing folder.
        let writable = rules.writable.iter().filter(|folder| **folder != "~/.npm");
        writable
            .chain(&["~/work/app"])
            .for_each(|folder| mount(folder, ""));
        let authorities = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"];
        for name in VARIABLES.iter().chain(&authorities) {
            if !rules.stripped.contains(name) && *name != "PATH" {
                line += &format!(" -e {name}");
            }
        }
        words(&format!("{line} {IMAGE} sh {SCRIPT}"))
    },
};
