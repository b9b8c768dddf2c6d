//! How each real sandbox is given a world's rules. To add a sandbox, write one more `Sandbox` and a test that names it.

use registry_preflight::sandbox::{Notation, render};
use serde_json::{Value, json};

use super::probe;
use super::world::{FILES, NETRC, NPMRC, Network, Rules, VARIABLES};
use crate::containers::engine::IMAGE;
use crate::rig::{tool, user};
use crate::sandboxes::agent::{Model, SCRIPT};
use crate::support::Home;
use crate::support::dice::Dice;

pub struct Sandbox {
    pub name: &'static str,
    /// What it needs of `tests/real/install`.
    pub tools: &'static [&'static str],
    /// Writes the sandbox's settings, and returns the words that run `sh SCRIPT` inside.
    pub set_up: fn(&mut Home, &Rules, &mut Dice) -> Vec<String>,
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

/// The keys that srt and Claude Code share. The entry for loopback is there only because the hosts are on it.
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

pub const SRT: Sandbox = Sandbox {
    name: "srt",
    tools: &["srt"],
    set_up: |home, rules, dice| {
        let mut settings = srt_settings(rules);
        settings["network"]["allowAllUnixSockets"] = dice.one_in(2).into();
        let (file, flag) = [
            ("~/.srt-settings.json", ""),
            ("~/team.json", "--settings <HOME>/team.json"),
        ][dice.below(2)];
        home.file(file, &settings.to_string());
        words(&format!("srt {flag} -- sh {SCRIPT}"))
    },
};

pub const CLAUDE: Sandbox = Sandbox {
    name: "claude",
    tools: &["claude"],
    set_up: |home, rules, dice| {
        Model::start(Vec::new()).for_claude(home);
        let mut settings = json!({"sandbox": srt_settings(rules)});
        settings["sandbox"]["enabled"] = true.into();
        // It asks about a host that is not listed, so only a denial of all turns its network off.
        if rules.network == Network::Off {
            settings["sandbox"]["network"]["deniedDomains"] =
                json!(["*.acme.test", "*.example.test"]);
        }
        let project = json!({"sandbox": {"network": {"allowAllUnixSockets": true}, "filesystem": {"allowRead": ["~/notes"]}}});
        if dice.one_in(2) {
            home.file("~/work/app/.claude/settings.json", &project.to_string());
        }
        let (file, flag) = [
            ("~/.claude/settings.json", ""),
            ("~/team.json", "--settings <HOME>/team.json"),
        ][dice.below(2)];
        home.file(file, &settings.to_string());
        words(&format!("claude {flag} -p go --allowedTools Bash"))
    },
};

pub const NONO: Sandbox = Sandbox {
    name: "nono",
    tools: &["nono"],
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
                "read": [tool("node").parent(), user::COMPANY],
                "read_file": ([shown(&FILES), vec!["/etc/debian_version", "/etc/passwd"]].concat()),
                "bypass_protection": shown(&[NPMRC, NETRC]),
                "allow": Vec::from_iter(rules.writable.iter().chain(&["/tmp"])),
            },
            "network": network,
            "environment": {"deny_vars": rules.stripped},
        });
        let (file, name) = [
            ("~/.config/nono/profiles/dev.json", "dev"),
            ("~/team.json", "<HOME>/team.json"),
        ][dice.below(2)];
        home.file(file, &profile.to_string());
        words(&format!(
            "nono run --silent --allow-cwd --profile {name} -- sh {SCRIPT}"
        ))
    },
};

pub const CODEX: Sandbox = Sandbox {
    name: "codex",
    tools: &["codex"],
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
            "~/.codex/config.toml",
            &render(&config, Notation::Toml).join("\n"),
        );
        // One request that its proxy refuses ends the whole command, so each part of the probe is a command.
        let parts = match rules.network {
            Network::Listed => probe::parts(),
            _ => vec![String::new()],
        };
        let commands = parts.iter().map(|part| format!("sh {SCRIPT} {part}"));
        [
            words("codex exec"),
            Model::running(commands.collect()).for_codex(),
        ]
        .concat()
    },
};

pub const CONTAINER: Sandbox = Sandbox {
    name: "container",
    tools: &["podman"],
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
