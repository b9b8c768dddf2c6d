//! srt's command line. `--settings` replaces the user's file, so an overlay is a merged copy of that.

use std::ffi::OsString;

use anyhow::Result;
use serde_json::{Map, json};

use super::{ALLOWED_DOMAINS, Engine, Flavour, SECRET_VARIABLES, Srt, TLS_TERMINATE};
use crate::sandbox::overlay::{Change, Launcher};
use crate::sandbox::words::Grammar;
use crate::sandbox::{Carrier, Edit, Injection, Launch, LaunchFile, ProxyLogin, edit, to_json};
use crate::secret::Host;

pub(super) const SETTINGS: &[&str] = &["-s", "--settings"];
const SCRIPT: &[&str] = &["-c"];
const OTHER_FLAGS: &[&str] = &["-d", "--debug", "--control-fd"];
const FILE_NAME: &str = "srt-settings.json";

/// srt takes its flags from anywhere before `--`, even from among the command's.
pub(super) const GRAMMAR: Grammar = Grammar {
    valued: &["-s", "--settings", "-c", "--control-fd"],
    variadic: &[],
    command_follows: |_| false,
};

pub const PLACEHOLDER_INJECTION: Injection = Injection {
    carrier: Carrier::Placeholder,
    is_read_only: true,
    carries_scoped_npm: true,
    ca_variable: "NODE_EXTRA_CA_CERTS",
};

/// The change's edits, and those that mask its logins.
pub(in crate::sandbox) fn masking_edits(
    change: &Change<'_>,
    engine: &Engine,
    flavour: Flavour,
) -> Vec<Edit> {
    let mut edits = change.edits.to_vec();
    let domains = flavour.key(ALLOWED_DOMAINS);
    for ProxyLogin { host, variable } in change.logins {
        // `injectHosts` takes no port, so the allowed entry is what ties the login to one.
        edits.retain(|edit| *edit != Edit::append(&domains, host.name()));
        if !engine.allowed_domains.has(host) {
            edits.push(Edit::append(
                &domains,
                format!("{}:{}", host.name(), host.port()),
            ));
        }
        let mask = json!({"name": variable, "mode": "mask", "injectHosts": [host.name()]});
        edits.push(Edit::append(&flavour.key(SECRET_VARIABLES), mask));
    }
    if !change.logins.is_empty() && !engine.terminates_tls() {
        edits.push(Edit::set(&flavour.key(TLS_TERMINATE), Map::new()));
    }
    edits
}

impl Launcher for Srt {
    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let mut edits = masking_edits(change, &self.engine, Flavour::Srt);
        // A placeholder is swapped in a body too, so a PUT could store the real token in the registry.
        edits.extend(
            change
                .logins
                .iter()
                .map(|login| Edit::append("network.denyWrite", login.host.name())),
        );
        let original = to_json(&self.document.root);
        let mut settings = original.clone();
        edit::apply(&mut settings, &edits);

        let flag = vec!["--settings".into(), change.folder.join(FILE_NAME).into()];
        let words = if change.logins.is_empty() {
            self.words.rewritten(SETTINGS, 1, flag)
        } else {
            [
                self.own_words(OTHER_FLAGS),
                flag,
                self.guarded_command(change.logins),
            ]
            .concat()
        };
        Ok(Launch {
            words,
            files: vec![LaunchFile::json(FILE_NAME, &settings, &original)],
        })
    }

    fn injection(&self, host: &Host) -> Result<Injection, String> {
        match self.engine.obstacle_to_injection(host) {
            Some(obstacle) => Err(obstacle),
            None => Ok(PLACEHOLDER_INJECTION),
        }
    }

    fn probe(&self, script: &str) -> Result<Vec<OsString>> {
        let mut words = self.own_words(&[SETTINGS, OTHER_FLAGS].concat());
        words.extend(["--", "/bin/sh", "-c", script].map(OsString::from));
        Ok(words)
    }
}

impl Srt {
    /// The launcher's name and these flags of its own.
    fn own_words(&self, flags: &[&str]) -> Vec<OsString> {
        let mut spans: Vec<_> = self
            .words
            .named(flags)
            .map(|flag| flag.span.clone())
            .collect();
        spans.dedup();
        let indices = (0..1).chain(spans.into_iter().flatten());
        indices
            .filter_map(|index| self.words.all.get(index).cloned())
            .collect()
    }

    /// An srt that is too old for masks ignores them. A shell inside notices, before the command starts.
    fn guarded_command(&self, logins: &[ProxyLogin]) -> Vec<OsString> {
        let mut guard = String::new();
        for ProxyLogin { variable, .. } in logins {
            guard += &format!(
                "case ${variable} in '' | fake_value_*) ;; *) echo 'registry-preflight: this srt cannot mask a login; update it' >&2; exit 126 ;; esac; "
            );
        }
        if let Some(flag) = self.words.named(SCRIPT).last() {
            let mut script = OsString::from(guard);
            match flag.span.len() {
                1 => script.push(flag.values.concat()),
                _ => script.push(&self.words.all[flag.span.end - 1]),
            }
            return vec!["-c".into(), script];
        }
        let own_flags = [SETTINGS, OTHER_FLAGS].concat();
        let mut command = self.words.rewritten(&own_flags, 0, Vec::new()).split_off(1);
        // After a flag that it does not know, srt leaves a `--` to the command.
        let has_other_flag = self
            .words
            .flags
            .iter()
            .any(|flag| !own_flags.contains(&flag.name.as_str()));
        if !has_other_flag && let Some(dashes) = command.iter().position(|word| word == "--") {
            command.remove(dashes);
        }
        let script = guard + "exec \"$@\"";
        let shell = ["--", "/bin/sh", "-c", &script, "sh"].map(OsString::from);
        [shell.to_vec(), command].concat()
    }
}
