//! Generates seeded random profiles for each sandbox, written in varied styles and with comments.

use std::ffi::OsString;

use serde_json::{Value, json};

use super::Home;
use super::dice::Dice;

pub const DIALECTS: [&str; 5] = ["omac", "srt", "claude", "nono", "codex"];
pub const PRIVATE_HOSTS: [&str; 3] = ["npm.acme.test", "pypi.acme.test", "maven.acme.test"];
/// A registry host that only the project's files name.
pub const PROJECTS_HOST: &str = "stranger.example.test";

const FILES: &[&str] = &["~/.npmrc", "~/.config/pip/pip.conf", "~/notes"];
const HOSTS: &[&str] = &["registry.npmjs.org", "pypi.org", "npm.acme.test"];
const VARIABLES: &[&str] = &["CLOUD_LOGIN", "NPM_CONFIG_USERCONFIG", "EDITOR"];

/// Fills `home` with registries for npm, pip and Maven, logins for npm and Maven, and a project
/// that uses all three clients and names a host of its own.
pub fn furnish(home: &mut Home) {
    let server =
        "<server><id>acme</id><username>ada</username><password>SECRETmaven</password></server>";
    let mirror = "<mirror><id>acme</id><mirrorOf>acme</mirrorOf><url>https://maven.acme.test/</url></mirror>";
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file(
            "~/.npmrc",
            "@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken=SECRETnpm\n",
        )
        .file(
            "~/.config/pip/pip.conf",
            "[global]\nextra-index-url = https://pypi.acme.test/simple\n",
        )
        .file(
            "~/.m2/settings.xml",
            &format!("<settings><servers>{server}</servers><mirrors>{mirror}</mirrors></settings>"),
        )
        .file("~/.m2/repository/kept", "kept")
        .file("~/notes", "private")
        .file("~/work/app/package.json", "{}")
        .file("~/work/app/requirements.txt", "")
        .file("~/work/app/pom.xml", "<project/>")
        .file(
            "~/work/app/.npmrc",
            &format!("@other:registry=https://{PROJECTS_HOST}/\n"),
        );
}

/// Returns the path of a sandbox's default profile. For nono, this is the profile that
/// `NONO_PROFILE=dev` selects.
pub fn place(dialect: &str) -> &'static str {
    match dialect {
        "omac" => "~/.config/omac/sandbox-profiles/default.json",
        "srt" => "~/.srt-settings.json",
        "claude" => "~/.claude/settings.json",
        "nono" => "~/.config/nono/profiles/dev.json",
        _ => "~/.codex/config.toml",
    }
}

/// Generates a random profile that the real sandbox accepts.
pub fn random(dialect: &str, dice: &mut Dice) -> Value {
    let denied = dice.some_of(&[FILES], 2);
    let hosts = dice.some_of(&[HOSTS], 2);
    let variables = dice.some_of(&[VARIABLES], 1);
    let masks: Value = variables
        .iter()
        .map(|name| json!({"name": name, "mode": "deny"}))
        .collect();
    let blocked = dice.some_of(&[&["pypi.acme.test", "evil.example.test"]], 1);
    let mut profile = match dialect {
        "omac" => json!({
            "workdir": {"access": "readwrite"},
            "filesystem": {"read": dice.some_of(&[&["~/.gitconfig", "~/.m2", "~/.config"]], 2), "deny": denied},
            "network": {"mode": dice.one_of(&["filtered", "filtered", "open", "blocked"]), "allow_domain": hosts, "deny_domain": blocked},
            "environment": {"allow_vars": dice.some_of(&[&["PIP_*", "CI"]], 2), "deny_vars": variables},
        }),
        "srt" => json!({
            "network": {"allowedDomains": hosts, "deniedDomains": blocked},
            "filesystem": {"denyRead": denied, "allowWrite": ["."], "denyWrite": []},
            "credentials": {"envVars": masks},
        }),
        "claude" => json!({
            "env": {"API_LOGIN": "SECRETsetting"},
            "permissions": {"deny": denied.iter().map(|file| format!("Read({file})")).collect::<Value>()},
            "sandbox": {"enabled": true, "network": {"allowedDomains": hosts, "deniedDomains": blocked}, "credentials": {"envVars": masks}},
        }),
        "nono" => json!({
            "meta": {"name": "dev"},
            "workdir": {"access": "readwrite"},
            "filesystem": {"read": dice.some_of(&[&["~/.m2", "~/.config/pip"]], 1)},
            "network": {"allow_domain": hosts, "deny_domain": blocked, "block": hosts.is_empty() && blocked.is_empty()},
            "environment": {"allow_vars": ["PATH", "HOME"], "deny_vars": variables},
        }),
        _ => json!({
            "default_permissions": "dev",
            "features": {"network_proxy": {"enabled": !dice.one_in(4)}},
            "shell_environment_policy": {"inherit": dice.one_of(&["all", "core"]), "exclude": variables, "set": {"API_LOGIN": "SECRETsetting"}},
            "permissions": {"dev": {
                "extends": ":workspace",
                "filesystem": denied.iter().map(|file| (*file, "deny")).collect::<Value>(),
                "network": {"enabled": !dice.one_in(4), "domains": hosts.iter().map(|host| (*host, "allow")).collect::<Value>()},
            }},
        }),
    };
    match dialect {
        "omac" | "nono" if dice.one_in(3) => {
            _ = profile.as_object_mut().unwrap().shift_remove("environment")
        }
        "claude" if dice.one_in(3) => {
            profile["permissions"] = json!({"blockReadsOutsideWorkingDirectories": true})
        }
        "codex" if dice.one_in(3) => {
            profile["shell_environment_policy"]["include_only"] = json!(["PATH", "HOME"])
        }
        "codex" if dice.one_in(3) => {
            profile = json!({"sandbox_mode": "workspace-write", "sandbox_workspace_write": {"network_access": true}})
        }
        _ => {}
    }
    profile
}

/// Writes further random settings layers into `home`, and returns a launcher command line with some
/// of the launcher's own flags.
pub fn launcher(dialect: &str, home: &mut Home, dice: &mut Dice) -> Vec<OsString> {
    let second = Pen::for_dialect(dialect, &random(dialect, dice), dice).0;
    let (start, flags, end): (&str, &[&str], &str) = match dialect {
        "omac" => (
            "omac sandbox run",
            &[
                "--deny ~/.local",
                "--block-net",
                "--read ~/notes",
                "--profile=<HOME>/second.json",
            ],
            "-- true",
        ),
        "srt" => ("srt", &["-s <HOME>/second.json", "-d"], "-- true"),
        "nono" => (
            "nono run --allow-cwd",
            &[
                "-p dev",
                "-p <HOME>/second.json",
                "--block-net",
                "--allow-domain pypi.org",
            ],
            "-- true",
        ),
        "codex" => (
            "codex exec",
            &[
                "-s workspace-write",
                "-s read-only",
                "-p second",
                "-c permissions.dev.filesystem={\"~/.cache\"=\"deny\"}",
            ],
            "go",
        ),
        _ => (
            "<HOME>/claude/versions/2.1.358",
            &[
                "--settings <HOME>/second.json",
                "--setting-sources user",
                "--add-dir <HOME>/.cache",
            ],
            "go",
        ),
    };
    home.file("~/second.json", &second)
        .file("~/.codex/second.config.toml", &second);
    if dice.one_in(3) {
        let project = json!({"sandbox": {"excludedCommands": ["npm *"], "filesystem": {"allowRead": ["~/.npmrc"], "allowWrite": ["~/.cache"]}}});
        home.file("~/work/app/.claude/settings.json", &project.to_string());
    }
    if dice.one_in(6) {
        let managed = dice.one_of(&[
            r#"{"sandbox": {"enabled": false}}"#,
            r#"{"sandbox": {"network": {"allowManagedDomainsOnly": true}}}"#,
        ]);
        home.file("~/../etc/claude-code/managed-settings.json", managed);
        home.file(
            "~/../etc/codex/managed_config.toml",
            "sandbox_mode = 'workspace-write'",
        );
    }
    if dice.one_in(4) {
        home.set("NONO_ALLOW_DOMAIN", "registry.npmjs.org");
    }
    let flags = Vec::from_iter(dice.some_of(&[flags], 2)).join(" ");
    home.fill(&format!("{start} {flags} {end}"))
        .split_whitespace()
        .map(OsString::from)
        .collect()
}

/// Writes a settings tree as JSON, YAML or TOML, with random layout and comments. Each comment is
/// numbered, so that a test can look for it.
pub struct Pen<'a> {
    pub dice: &'a mut Dice,
    /// The characters that start a comment, or `None` for plain JSON.
    pub mark: Option<&'static str>,
    pub comments: Vec<String>,
}

impl<'a> Pen<'a> {
    pub fn new(dice: &'a mut Dice, mark: Option<&'static str>) -> Self {
        Self {
            dice,
            mark,
            comments: Vec::new(),
        }
    }

    /// Writes `profile` in the format that the real sandbox reads. Returns the text and its
    /// comments.
    pub fn for_dialect(
        dialect: &str,
        profile: &Value,
        dice: &'a mut Dice,
    ) -> (String, Vec<String>) {
        let mut pen = match dialect {
            "codex" => Self::new(dice, Some("#")),
            "nono" => Self::new(dice, Some("//")),
            _ => Self::new(dice, None),
        };
        let text = if dialect == "codex" {
            pen.toml(profile, "")
        } else {
            pen.json(profile, "")
        };
        (text, pen.comments)
    }

    fn end_of_line(&mut self) -> String {
        let Some(mark) = self.mark.filter(|_| self.dice.one_in(3)) else {
            return "\n".to_owned();
        };
        let comment = format!(
            "{mark} it's SECRETremark {}: [a, \"b\"",
            self.comments.len()
        );
        self.comments.push(comment.clone());
        format!(" {comment}\n")
    }

    pub fn json(&mut self, value: &Value, indent: &str) -> String {
        let inner = format!("{indent}  ");
        let (marks, parts): (_, Vec<String>) = match value {
            _ if self.dice.one_in(4) => return value.to_string(),
            Value::Object(map) => (
                ["{", "}"],
                map.iter()
                    .map(|(key, value)| format!("{key:?}: {}", self.json(value, &inner)))
                    .collect(),
            ),
            Value::Array(items) => (["[", "]"], items.iter().map(Value::to_string).collect()),
            _ => return value.to_string(),
        };
        let mut text = marks[0].to_owned() + &self.end_of_line();
        for (index, part) in parts.iter().enumerate() {
            let comma = if index + 1 < parts.len() { "," } else { "" };
            text += &format!("{inner}{part}{comma}{}", self.end_of_line());
        }
        format!("{text}{indent}{}", marks[1])
    }

    pub fn yaml(&mut self, map: &Value, indent: &str) -> String {
        let mut text = String::new();
        for (key, value) in map.as_object().unwrap() {
            let inner = format!("{indent}{}", self.dice.one_of(&["  ", "    "]));
            text += &format!("{indent}{key}:");
            match value {
                Value::Object(_) if !self.dice.one_in(3) => {
                    text += &(self.end_of_line() + &self.yaml(value, &inner))
                }
                Value::Array(items) if self.dice.one_in(2) => {
                    let depth = if self.dice.one_in(2) { indent } else { &inner };
                    text += &self.end_of_line();
                    for item in items {
                        text +=
                            &format!("{depth}- {}{}", item.as_str().unwrap(), self.end_of_line());
                    }
                }
                _ => text += &format!(" {}{}", self.json(value, &inner), self.end_of_line()),
            }
        }
        text
    }

    pub fn toml(&mut self, table: &Value, name: &str) -> String {
        let (mut text, mut below) = (String::new(), String::new());
        for (key, value) in table.as_object().unwrap() {
            match (value, self.dice.below(3)) {
                (Value::Object(_), 0) => {
                    let name = format!("{name}{key}");
                    below += &format!(
                        "\n[{name}]{}{}",
                        self.end_of_line(),
                        self.toml(value, &format!("{name}."))
                    );
                }
                (Value::Object(map), 1) if !map.is_empty() => {
                    for (inner_key, inner) in map {
                        text += &format!(
                            "{key}.{inner_key:?} = {}{}",
                            inline_toml(inner),
                            self.end_of_line()
                        );
                    }
                }
                (Value::Array(_), _) => text += &format!("{key} = {}\n", self.json(value, "")),
                _ => text += &format!("{key:?} = {}{}", inline_toml(value), self.end_of_line()),
            }
        }
        text + &below
    }
}

fn inline_toml(value: &Value) -> String {
    let Some(map) = value.as_object() else {
        return value.to_string();
    };
    let pairs: Vec<String> = map
        .iter()
        .map(|(key, inner)| format!("{key:?} = {}", inline_toml(inner)))
        .collect();
    format!("{{ {} }}", pairs.join(", "))
}
