//! What `run` adds to a sandbox for one launch, and the way in which each launcher takes it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Edit, Policy, Repeats, Sandbox, hiding, is_showable};
use crate::machine::Machine;
use crate::secret::Host;

/// What a launch needs. Whatever the sandbox already does, or an overlay may not do, is passed over.
#[derive(Clone, Default)]
pub struct Overlay {
    /// Folders of projected files.
    pub readable: Vec<PathBuf>,
    pub variables: Vec<Passed>,
    pub hosts: Vec<Host>,
    /// Registry files that leak.
    pub hidden_files: Vec<PathBuf>,
    /// Those that leak, and whose clients would stop if they alone were hidden.
    pub hidden_with_folder: Vec<PathBuf>,
    pub logins: Vec<ProxyLogin>,
}

/// A variable that must reach the command.
#[derive(Clone)]
pub struct Passed {
    pub name: String,
    /// None for a secret, which only the environment carries.
    pub value: Option<String>,
}

/// A login that the sandbox's proxy adds.
#[derive(Clone)]
pub struct ProxyLogin {
    pub host: Host,
    /// The launcher's variable that holds it. `Carrier` says in which form.
    pub variable: String,
}

/// How a sandbox's proxy adds a login.
#[derive(Clone, Copy)]
pub struct Injection {
    pub carrier: Carrier,
    /// The proxy refuses to send the login with anything but GET and HEAD.
    pub is_read_only: bool,
    /// Whether a path with `%2f` gets through, as npm asks for a scoped package.
    pub carries_scoped_npm: bool,
    /// The launcher's variable through which the proxy trusts a company's CA.
    pub ca_variable: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Carrier {
    /// The command gets a placeholder in the variable, and the client must send it as it is.
    Placeholder,
    /// The variable holds a whole `Authorization` value, which the proxy sets. A host and port can have one.
    Header,
}

/// A launcher's words with an overlay, and the files that they name.
#[derive(Clone)]
pub struct Launch {
    pub words: Vec<OsString>,
    pub files: Vec<LaunchFile>,
}

#[derive(Clone)]
pub struct LaunchFile {
    /// Within the folder that `Sandbox::overlay` was given.
    pub name: String,
    pub text: String,
    /// It repeats settings of the user's that may be secret. It must be neither written nor shown:
    /// the word that is its path has to be replaced by that of a pipe.
    pub is_piped: bool,
    /// The launcher refuses a pipe, so a file in memory has to take its place.
    pub must_be_regular: bool,
}

/// A dialect's side of a launch.
pub(super) trait Launcher {
    fn launch(&self, change: &Change<'_>) -> Result<Launch>;

    fn takes_overlay(&self) -> bool {
        true
    }

    /// How the proxy adds a login for this host over TLS, or why it cannot.
    fn injection(&self, host: &Host) -> Result<Injection, String>;

    /// The words that run a shell script where the agent's commands would run.
    fn probe(&self, script: &str) -> Result<Vec<OsString>>;

    /// What lets a secret through where `Policy::variable` knows only a step by hand.
    fn passing(&self, _name: &str) -> Vec<Edit> {
        Vec::new()
    }

    /// Whether the overlay outranks what this edit would take away, so that it need not be made.
    fn supersedes(&self, _edit: &Edit) -> bool {
        false
    }

    fn repeats(&self) -> Repeats {
        Repeats::LastCounts
    }
}

pub(super) struct Change<'a> {
    pub machine: &'a Machine,
    /// Additions, in the dialect's own keys.
    pub edits: &'a [Edit],
    pub logins: &'a [ProxyLogin],
    pub folder: &'a Path,
}

impl Overlay {
    /// `is_needless` tells the steps that the caller has a way round.
    pub(super) fn additions(
        &self,
        machine: &Machine,
        policy: &dyn Policy,
        is_needless: &dyn Fn(&Edit) -> bool,
    ) -> Vec<Edit> {
        let mut barriers = Vec::new();
        for folder in &self.readable {
            barriers.extend(policy.file(machine, &folder.join("file"), folder));
        }
        for Passed { name, value } in &self.variables {
            barriers.extend(match value {
                Some(value) => policy.export(name, value),
                None => policy.variable(name),
            });
        }
        let login_hosts = self.logins.iter().map(|login| &login.host);
        barriers.extend(
            self.hosts
                .iter()
                .chain(login_hosts)
                .filter_map(|host| policy.host(host)),
        );
        let mut edits = Vec::new();
        for mut barrier in barriers {
            barrier.edits.retain(|edit| !is_needless(edit));
            if barrier.is_liftable() {
                edits.extend(barrier.edits);
            }
        }
        let mut emptied = Vec::new();
        let hidden = [self.hidden_files.as_slice(), &self.hidden_with_folder].concat();
        for file in &self.hidden_with_folder {
            if let Some(closing) =
                hiding::among_neighbours(policy, machine, file, &hidden, is_needless)
            {
                edits.extend(closing);
                emptied.extend(file.parent());
            }
        }
        // Codex does not start with one denial below another.
        let is_in_view =
            |file: &&PathBuf| !emptied.iter().any(|folder| file.parent() == Some(folder));
        for file in self.hidden_files.iter().filter(is_in_view) {
            if let Some(mut exposure) = policy.exposure(machine, file) {
                exposure.closing.retain(|edit| !is_needless(edit));
                if exposure.is_closable() {
                    edits.extend(exposure.closing);
                }
            } else if let Some(access) = policy.tool_access(machine, file) {
                edits.extend(access.closing);
            }
        }

        let mut seen = HashSet::new();
        edits.retain(|edit| edit.is_addition() && seen.insert(edit.clone()));
        edits
    }
}

impl Sandbox {
    pub fn takes_overlay(&self) -> bool {
        self.launcher.takes_overlay()
    }

    /// How the proxy adds a login for this host over TLS, or why it cannot.
    pub fn injection(&self, host: &Host) -> Result<Injection, String> {
        self.launcher.injection(host)
    }

    /// The launcher's words, with a shell script in the place of its command.
    pub fn probe_words(&self, script: &str) -> Result<Vec<OsString>> {
        self.launcher.probe(script)
    }

    /// The additions to the user's own profile that the overlay stands for, less its logins.
    pub fn edits_for(&self, machine: &Machine, overlay: &Overlay) -> Vec<Edit> {
        overlay.additions(machine, &*self.policy, &|_| false)
    }

    /// The launch with the overlay, whose files go in `folder`. None when the launcher takes no overlay.
    pub fn overlay(
        &self,
        machine: &Machine,
        overlay: &Overlay,
        folder: &Path,
    ) -> Result<Option<Launch>> {
        if !self.takes_overlay() {
            return Ok(None);
        }
        let mut edits = overlay.additions(machine, &*self.policy, &|edit| {
            self.launcher.supersedes(edit)
        });
        for secret in overlay
            .variables
            .iter()
            .filter(|passed| passed.value.is_none())
        {
            edits.extend(self.launcher.passing(&secret.name));
        }
        let mut logins = overlay.logins.clone();
        logins.retain(|login| self.injection(&login.host).is_ok() && self.may_reach(&login.host));
        if edits.is_empty() && logins.is_empty() {
            let words = self.request.launcher.clone();
            return Ok(Some(Launch {
                words,
                files: Vec::new(),
            }));
        }
        self.launcher
            .launch(&Change {
                machine,
                edits: &edits,
                logins: &logins,
                folder,
            })
            .map(Some)
    }

    fn may_reach(&self, host: &Host) -> bool {
        let Some(mut barrier) = self.policy.host(host) else {
            return true;
        };
        barrier.edits.retain(|edit| !self.launcher.supersedes(edit));
        barrier.is_liftable()
    }

    /// The sandbox that the launch really starts, read from its words and files as any other is.
    pub fn read_back(&self, machine: &Machine, launch: &Launch, folder: &Path) -> Result<Self> {
        let mut request = self.request.clone();
        request.given = None;
        request.launcher = launch.words.clone();
        let files = launch
            .files
            .iter()
            .map(|file| (folder.join(&file.name), file.text.clone()));
        let mut launched = Self::load_with(request, machine, &files.collect())?;
        // Advice still goes to the user's own file, and not to a generated one.
        launched.profile = self.profile.clone();
        launched.profile_label = self.profile_label.clone();
        launched.target = self.target.clone();
        launched.layers = self.layers.clone();
        launched
            .remarks
            .retain(|remark| !self.remarks.contains(remark));
        launched.remarks.splice(0..0, self.remarks.iter().cloned());
        Ok(launched)
    }
}

impl LaunchFile {
    /// `original` is the part of `root` that is copied from the user's file.
    pub(super) fn json(name: &str, root: &Value, original: &Value) -> Self {
        Self {
            name: name.to_owned(),
            text: format!("{root:#}\n"),
            is_piped: may_hold_secret(original),
            must_be_regular: false,
        }
    }
}

/// Whether it gives variables or headers their values, or has a text that a report would not quote.
fn may_hold_secret(value: &Value) -> bool {
    const VALUE_TABLES: [&str; 4] = ["env", "set_vars", "headers", "hooks"];
    match value {
        Value::String(text) => !is_showable(text),
        Value::Array(items) => items.iter().any(may_hold_secret),
        Value::Object(map) => map
            .iter()
            .any(|(key, inner)| VALUE_TABLES.contains(&key.as_str()) || may_hold_secret(inner)),
        _ => false,
    }
}
