//! Parses and rewrites nono's command line. An overlay is passed as flags where possible, and
//! otherwise as a generated profile that extends the user's.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::keys::{ALLOW_DOMAIN, BLOCK, OPEN_PORT, READ, SET_VARS};
use super::lineage::{Choice, PROFILE_FLAGS};
use super::{Nono, hook, routes};
use crate::machine::Machine;
use crate::sandbox::SAVED;
use crate::sandbox::launcher::{Change, Launcher};
use crate::sandbox::session_hook::STAND_DOWN;
use crate::sandbox::words::{Grammar, Words};
use crate::sandbox::{
    Channel, Document, Edit, Launch, LaunchFile, Loopback, Overlay, Program, Proxy, ProxyLogin,
    SandboxFacts, edit, to_json, upstream,
};
use crate::secret::Host;
use crate::text::enumerate;

const ALLOW: &str = "filesystem.allow";
const BLOCK_FLAG: &str = "--block-net";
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

pub(super) const PROGRAM: Program = Program {
    hook: Some(hook::FORMAT),
    ..Program::new(&["nono"], |all| {
        let words = Words::parse(all, &GRAMMAR);
        Ok(matches!(words.subcommand(), Some("run" | "shell" | "wrap")) && !words.asks_for_help())
    })
};

impl Launcher for Nono {
    fn facts(&self) -> SandboxFacts {
        // nono does not accept grant flags together with a manifest.
        let takes_overlay =
            self.under_omac.is_none() && !matches!(self.lineage.choice, Choice::Manifest);
        let has_command = takes_overlay && self.words.subcommand() != Some("shell");
        let denies_all = self.rules.denied_domains.has_every_host();
        SandboxFacts {
            obstacle_to_start: self.obstacle_to_start(),
            is_offline: self.rules.block.is_some() && !denies_all,
            has_proxy: !self.rules.is_open() || denies_all,
            loopback: match self.rules.is_open() {
                true => Loopback::Open,
                false => Loopback::ByPort(self.rules.open_ports.clone()),
            },
            assigned: self.rules.set_vars.of_user(),
            sets_itself: &["NODE_USE_ENV_PROXY"],
            takes_overlay,
            at_launch: match has_command {
                true => Channel::WrappedCommand,
                false => Channel::Environment,
            },
            from_profile: match self.without_hooks() {
                None => Channel::HookValues,
                Some(_) => Channel::Settings,
            },
            without_hooks: self.without_hooks(),
            hook_command: self.installed_hook(),
            ..SandboxFacts::default()
        }
    }

    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let mut launch = self.with_overlay(change)?;
        if self.installed_hook().is_some() {
            launch.variables = vec![(STAND_DOWN.to_owned(), "1".to_owned())];
        }
        Ok(launch)
    }

    fn own_edits(&self, overlay: &Overlay) -> Vec<Edit> {
        let granting = |folder: &PathBuf| Edit::append(ALLOW, self.machine.abbreviate(folder));
        let mut edits = Vec::from_iter(overlay.writable.iter().map(granting));
        for (name, value) in &overlay.assigned {
            if !self.rules.set_vars.has(name) {
                edits.push(Edit::set(&format!("{SET_VARS}.{name}"), value.as_str()));
            }
        }
        if let Some(script) = &overlay.hook
            && self.without_hooks().is_none()
        {
            edits.push(hook::installing(&self.machine, script));
        }
        edits
    }

    fn supersedes(&self, edit: &Edit) -> bool {
        self.words.switch(&[BLOCK_FLAG]).map(Edit::Remove).as_ref() == Some(edit)
    }

    fn proxy(&self, host: &Host, is_opened: bool) -> Result<Proxy, String> {
        let obstacle = if self.words.subcommand() == Some("wrap") {
            "`nono wrap` has no proxy"
        } else if self.rules.block.is_some() && !is_opened {
            "nono's network access is turned off"
        } else if self.words.has(&["--allow-net"]) {
            "--allow-net turns nono's proxy off"
        } else if host.is_loopback() {
            "clients connect to localhost without nono's proxy"
        } else if self.rules.routes.contains_key(host) {
            "your nono profile already has a credential route for that host, and nono allows only one"
        } else if self.rules.is_open()
            && upstream::is_set(&self.machine)
            && !self.words.has(&["--upstream-proxy"])
        {
            "nono's proxy would replace your company's proxy"
        } else {
            return Ok(routes::PROXY);
        };
        Err(obstacle.to_owned())
    }

    fn side_effects(&self, overlay: &Overlay) -> Vec<String> {
        let hosts = overlay.logins.iter().map(|login| &login.host);
        let reachable =
            hosts.filter(|host| self.rules.is_open() || self.rules.allowed_domains.has(host));
        let names = Vec::from_iter(reachable.map(Host::as_str));
        let mut effects = Vec::new();
        if !names.is_empty() {
            let names = enumerate(&names);
            effects.push(format!(
                "nono's proxy intercepts TLS for {names}, and replaces any other login sent there"
            ));
        }
        if !overlay.logins.is_empty() && self.rules.is_open() {
            effects.push("all traffic now goes through nono's proxy, so commands cannot connect directly or listen on ports".to_owned());
        }
        effects
    }

    fn probe(&self, script: &str) -> Result<Vec<OsString>> {
        if self.under_omac.is_some() {
            bail!(
                "--verify cannot reproduce the flags that `omac start` gives nono; leave out --verify"
            );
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
        ALLOW => Some(["--allow".into(), machine.absolute(item.as_str()?).into()]),
        ALLOW_DOMAIN => Some(["--allow-domain".into(), item.as_str()?.into()]),
        OPEN_PORT => Some(["--open-port".into(), item.to_string().into()]),
        _ => None,
    }
}

/// Returns the edits that define and enable a nono credential route for this login. nono reads the
/// header from a pipe at startup, and puts its own placeholder in `env_var`.
fn route(number: usize, login: &ProxyLogin) -> [Edit; 2] {
    let name = format!("registry_preflight_{number}");
    let route = json!({
        "upstream": format!("https://{}", login.host),
        "credential_key": format!("file:///dev/fd/{}", login.pipe.unwrap_or_default()),
        "credential_format": "{}",
        "env_var": format!("{}_STAND_IN", login.variable),
    });
    [
        Edit::append(routes::ENABLED, name.as_str()),
        Edit::set(&format!("{}.{name}", routes::DEFINED), route),
    ]
}

impl Nono {
    fn with_overlay(&self, change: &Change<'_>) -> Result<Launch> {
        let mut flags: Vec<OsString> = Vec::new();
        let mut in_profile = Vec::new();
        for edit in change.edits {
            match flag_for(edit, &self.machine) {
                Some(flag) => flags.extend(flag),
                None => in_profile.push(edit.clone()),
            }
        }
        let mut dropped = Vec::new();
        if flags.iter().any(|word| word == "--allow-domain") {
            // A domain is added to a blocked network only if the user asked with `--allow-host`, so
            // the block can be dropped.
            dropped.push(BLOCK_FLAG);
            // Our flag would override `NONO_ALLOW_DOMAIN`, so pass that variable's value as a flag
            // too.
            if !self.words.has(&["--allow-domain"])
                && let Some(domain) = self.machine.env.setting("NONO_ALLOW_DOMAIN")
            {
                flags.extend(["--allow-domain".into(), domain.into()]);
            }
        }
        for (number, login) in change.overlay.logins.iter().enumerate() {
            in_profile.extend(route(number, login));
        }
        let words = self.words.clone().wrapped(change.overlay.script.as_deref());
        let place = words.first_operand.map_or(1, |index| index + 1);
        if in_profile.is_empty() {
            return Ok(words.rewritten(&dropped, place, flags).into());
        }
        dropped.extend(PROFILE_FLAGS);
        let files = self.profile_files(&in_profile)?;
        Ok(change.with_files(files, |profile| {
            flags.extend(["--profile".into(), profile]);
            words.rewritten(&dropped, place, flags)
        }))
    }

    /// Returns the overlay's generated profile, followed by copies of any parent profiles that nono
    /// could not find by name.
    fn profile_files(&self, edits: &[Edit]) -> Result<Vec<LaunchFile>> {
        let mut profile = json!({"meta": {"name": PROFILE_NAME}});
        let mut copies = Vec::new();
        let unblocking = Edit::set(BLOCK, false);
        let base = format!("{PROFILE_NAME}-base");
        // A child profile cannot undo its parent's `block`, so the key is changed in a copy of the
        // parent.
        let in_base = Vec::from_iter(edits.contains(&unblocking).then_some(unblocking));
        let is_target =
            |own: &&Document| own.path.as_deref() == self.lineage.target.path.as_deref();
        let own_file = self.lineage.documents.iter().find(is_target);
        match (&self.lineage.choice, own_file) {
            (Choice::Named(_), Some(main)) if !in_base.is_empty() => {
                profile["extends"] = base.as_str().into();
                copies.push(copy(&format!("{base}.json"), main, &in_base)?);
            }
            (Choice::Named(name), _) => profile["extends"] = name.as_str().into(),
            (Choice::File { main, siblings }, _) => {
                profile["extends"] = base.as_str().into();
                copies.push(copy(&format!("{base}.json"), main, &in_base)?);
                for (name, sibling) in siblings {
                    if !copies.iter().any(|copied| copied.name == *name) {
                        copies.push(copy(name, sibling, &[])?);
                    }
                }
            }
            // Keep the access that nono grants when it has no profile.
            (Choice::Nothing | Choice::Manifest, _) => {
                profile["workdir"] = json!({"access": "read"})
            }
        }
        edit::apply(&mut profile, edits);
        let name = format!("{PROFILE_NAME}.json");
        copies.insert(0, LaunchFile::json(&name, &profile, &Value::Null));
        Ok(copies)
    }
}

fn copy(name: &str, document: &Document, edits: &[Edit]) -> Result<LaunchFile> {
    let mut root = to_json(&document.root);
    edit::apply(&mut root, edits);
    let file = LaunchFile::json(name, &root, &without_saved_variables(root.clone()));
    // nono cannot read a profile from a pipe, and a possible secret must not be written to disk.
    if file.is_piped {
        bail!(
            "{} may contain a secret, so it cannot be copied for this launch; move it to nono's profiles folder and use --profile NAME",
            document.label
        );
    }
    Ok(file)
}

/// Returns the profile without the variables that `--fix` saved in it. They hold no secrets, so
/// they should not prevent copying the profile.
fn without_saved_variables(mut root: Value) -> Value {
    let Some(environment) = root.get_mut("environment").and_then(Value::as_object_mut) else {
        return root;
    };
    if let Some(Value::Object(variables)) = environment.get_mut("set_vars")
        && let Some(Value::String(saved)) = variables.remove(SAVED)
    {
        variables.retain(|name, _| !saved.split(',').any(|own| own == name));
        if variables.is_empty() {
            environment.remove("set_vars");
        }
    }
    root
}
