//! nono's command line. An overlay is a few flags where those do, and else a profile that extends the user's.

use std::ffi::OsString;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::lineage::{Choice, PROFILE_FLAGS};
use super::{ALLOW_DOMAIN, DENY_VARS, Nono, OPEN_PORT, READ, routes};
use crate::machine::Machine;
use crate::sandbox::overlay::{Change, Launcher};
use crate::sandbox::words::Grammar;
use crate::sandbox::{
    Carrier, Document, Edit, Injection, Launch, LaunchFile, ProxyLogin, edit, to_json,
};
use crate::secret::Host;

const PROFILE_NAME: &str = "registry-preflight";

#[rustfmt::skip]
pub(in crate::sandbox) const GRAMMAR: Grammar = Grammar {
    valued: &[
        "-a", "--allow", "-r", "--read", "-w", "--write", "--allow-file", "--read-file", "--write-file", "--bypass-protection",
        "--workdir", "--network-profile", "--allow-domain", "--deny-domain", "--listen-port", "--open-port",
        "--allow-connect-port", "-p", "--profile", "--extends", "-c", "--config", "--allow-unix-socket",
        "--allow-unix-socket-bind", "--allow-unix-socket-dir", "--allow-unix-socket-dir-bind", "--allow-unix-socket-subtree",
        "--allow-unix-socket-subtree-bind", "--suppress-save-prompt", "--upstream-proxy", "--upstream-bypass", "--proxy-port",
        "--proxy-ca-validity", "--credential", "--allow-endpoint", "--env-credential", "--allow-command", "--block-command",
        "--sandbox-policy", "--isolate", "--memory", "--max-processes", "--detach-timeout", "--rollback-exclude",
        "--rollback-include", "--skip-dir", "--rollback-dest", "--startup-timeout", "--network-denial-audit-rate",
        "--network-denial-audit-burst", "--audit-sign-key", "--name", "--theme", "--log-file", "--shell",
    ],
    variadic: &["--env-credential-map"],
    command_follows: |operands| !operands.is_empty(),
};

impl Launcher for Nono {
    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let mut flags: Vec<OsString> = Vec::new();
        let mut in_profile = Vec::new();
        for edit in change.edits {
            match flag_for(edit, change.machine) {
                Some(flag) => flags.extend(flag),
                None => in_profile.push(edit.clone()),
            }
        }
        // A flag takes the place of the variable that stands for it.
        let adds_a_domain = flags.iter().any(|word| word == "--allow-domain");
        if adds_a_domain
            && !self.words.has(&["--allow-domain"])
            && let Some(domain) = change.machine.env.get("NONO_ALLOW_DOMAIN")
        {
            flags.extend(["--allow-domain".into(), domain.into()]);
        }
        for (number, login) in change.logins.iter().enumerate() {
            in_profile.extend(route(number, login));
        }
        let place = self.words.first_operand.map_or(1, |index| index + 1);
        if in_profile.is_empty() {
            return Ok(Launch {
                words: self.words.rewritten(&[], place, flags),
                files: Vec::new(),
            });
        }
        let files = self.profile_files(&in_profile)?;
        flags.extend([
            "--profile".into(),
            change.folder.join(&files[0].name).into(),
        ]);
        Ok(Launch {
            words: self.words.rewritten(PROFILE_FLAGS, place, flags),
            files,
        })
    }

    /// A manifest excludes every flag that grants.
    fn takes_overlay(&self) -> bool {
        !self.is_under_omac && !matches!(self.lineage.choice, Choice::Manifest)
    }

    fn injection(&self, host: &Host) -> Result<Injection, String> {
        let obstacle = if !self.takes_overlay() {
            "this launch takes no overlay"
        } else if self.words.subcommand() == Some("wrap") {
            "nono wrap runs no proxy"
        } else if self.block.is_some() {
            "the network is off"
        } else if self.words.has(&["--allow-net"]) {
            "--allow-net turns nono's proxy off"
        } else if host.is_loopback() {
            "clients reach loopback without the proxy"
        } else if self.routes.contains_key(host) {
            "the profile has a route for that host, and nono refuses a second"
        } else if let Some(way) = self.way_to_any_variable() {
            return Err(way);
        } else {
            // Its rules for methods refuse every path with `%2f`.
            return Ok(Injection {
                carrier: Carrier::Header,
                is_read_only: false,
                carries_scoped_npm: true,
                ca_variable: routes::CA_VARIABLE,
            });
        };
        Err(obstacle.to_owned())
    }

    fn probe(&self, script: &str) -> Result<Vec<OsString>> {
        if self.is_under_omac {
            bail!("omac start runs nono with flags of its own, so --verify cannot stand for it");
        }
        let mut words = self.words.running(script);
        if let (Some("shell"), Some(index)) = (self.words.subcommand(), self.words.first_operand) {
            words[index] = "run".into();
        }
        Ok(words)
    }
}

fn flag_for(edit: &Edit, machine: &Machine) -> Option<[OsString; 2]> {
    let Edit::Append(keys, item) = edit else {
        return None;
    };
    match keys.join(".").as_str() {
        READ => Some(["--read".into(), machine.absolute(item.as_str()?).into()]),
        ALLOW_DOMAIN => Some(["--allow-domain".into(), item.as_str()?.into()]),
        OPEN_PORT => Some(["--open-port".into(), item.to_string().into()]),
        _ => None,
    }
}

/// nono leaves a route's variable in the command's environment, unless that is denied.
fn route(number: usize, ProxyLogin { host, variable }: &ProxyLogin) -> [Edit; 3] {
    let name = format!("registry_preflight_{number}");
    let route = json!({
        "upstream": format!("https://{host}"),
        "credential_key": format!("env://{variable}"),
        "credential_format": "{}",
    });
    [
        Edit::append(routes::ENABLED, name.as_str()),
        Edit::set(&format!("{}.{name}", routes::DEFINED), route),
        Edit::append(DENY_VARS, variable.as_str()),
    ]
}

impl Nono {
    /// The overlay's profile, and then copies of those parents that nono could not find by name.
    fn profile_files(&self, edits: &[Edit]) -> Result<Vec<LaunchFile>> {
        let mut profile = json!({"meta": {"name": PROFILE_NAME}});
        let mut copies = Vec::new();
        match &self.lineage.choice {
            Choice::Named(name) => profile["extends"] = name.as_str().into(),
            Choice::File { main, siblings } => {
                profile["extends"] = format!("{PROFILE_NAME}-base").into();
                copies.push(copy(&format!("{PROFILE_NAME}-base.json"), main)?);
                for (name, sibling) in siblings {
                    if !copies.iter().any(|copied| copied.name == *name) {
                        copies.push(copy(name, sibling)?);
                    }
                }
            }
            // What nono grants with no profile at all.
            Choice::Nothing | Choice::Manifest => profile["workdir"] = json!({"access": "read"}),
        }
        edit::apply(&mut profile, edits);
        copies.insert(
            0,
            LaunchFile::json(&format!("{PROFILE_NAME}.json"), &profile, &Value::Null),
        );
        Ok(copies)
    }
}

fn copy(name: &str, document: &Document) -> Result<LaunchFile> {
    let root = to_json(&document.root);
    let file = LaunchFile::json(name, &root, &root);
    // nono reads no profile from a pipe.
    if file.is_piped {
        bail!(
            "{} may hold a secret, so it is not copied; move it to nono's own folder, and give --profile its name",
            document.label
        );
    }
    Ok(file)
}
