//! Parses and extends omac's command line. `omac sandbox run` accepts an overlay as extra flags,
//! but `omac start` does not.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::keys::{ALLOW_VARS, DENY, READ};
use super::{Omac, network};
use crate::sandbox::edit::plain_text;
use crate::sandbox::launcher::{Change, Launcher};
use crate::sandbox::rule::shown;
use crate::sandbox::words::{Grammar, Words};
use crate::sandbox::{Channel, Edit, Launch, Overlay, Program, Repeats, SandboxFacts};

const ALLOW: &str = "filesystem.allow";

#[rustfmt::skip]
pub(super) const GRAMMAR: Grammar = Grammar {
    valued: &[
        "--workdir", "--profile", "--allow", "--read", "--write", "--deny", "--allow-file", "--allow-unix-dir", "--open-port",
        "--listen-port", "--allow-tcp-connect", "--allow-domain", "--deny-domain", "--allow-env", "--workdir-access",
        "--audit-log", "--audit-run-id", "--audit-mode", "--sandbox", "--inner", "--cache-scope", "--session", "-s",
        "--profile-path",
    ],
    variadic: &[],
    command_follows: |_| false,
};

pub(super) const PROGRAM: Program = Program {
    workdir_flags: Some((&["--workdir"], GRAMMAR)),
    ..Program::new(&["omac"], starts_sandbox)
};

fn starts_sandbox(all: &[OsString]) -> Result<bool> {
    let words = Words::parse(all, &GRAMMAR);
    let operands: Vec<&str> = words.operands.iter().map(String::as_str).collect();
    let starts = matches!(
        operands[..],
        ["start" | "serve" | "continue" | "resume", ..] | ["sandbox", "run", ..]
    );
    Ok(starts && !words.asks_for_help())
}

const FLAG_OF_KEY: [(&str, &str); 6] = [
    (ALLOW, "--allow"),
    (READ, "--read"),
    (DENY, "--deny"),
    (ALLOW_VARS, "--allow-env"),
    (network::ALLOW, "--allow-domain"),
    (network::OPEN_PORT, "--open-port"),
];

impl Launcher for Omac {
    fn facts(&self) -> SandboxFacts {
        let machine = &self.files.machine;
        let refusal = |link: PathBuf| {
            format!(
                "omac will not start: it cannot hide {}, which is a symlink. Replace the symlink with a regular file, or stop granting its folder",
                shown(&machine.abbreviate(&link))
            )
        };
        let injects_npmrc = self.variables.registry_config.is_some();
        SandboxFacts {
            obstacle_to_start: self.files.masked_link().map(refusal),
            repeats: Repeats::SectionsMerge,
            assigned: self.variables.assigned.of_user(),
            restored_file: injects_npmrc.then(|| machine.in_home(".npmrc")),
            takes_overlay: !self.is_started,
            grants_command: !self.is_started,
            at_launch: match self.is_started {
                true => Channel::Environment,
                false => Channel::WrappedCommand,
            },
            from_profile: match self.variables.has_set {
                true => Channel::Settings,
                false => Channel::Environment,
            },
            ..self.network.facts()
        }
    }

    /// Builds the omac command with a flag for each edit. An edit that has no matching flag is
    /// skipped, and remains a finding.
    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let flags = change.edits.iter().filter_map(flag_for).flatten().collect();
        let script = change.overlay.script.iter();
        let starter = script.map(|script| script.with_file_name("env").into());
        let words = self.words.clone().behind(starter.collect());
        Ok(words.rewritten(&[], words.end, flags).into())
    }

    fn own_edits(&self, overlay: &Overlay) -> Vec<Edit> {
        let granting =
            |folder: &PathBuf| Edit::append(ALLOW, self.files.machine.abbreviate(folder));
        let mut edits = Vec::from_iter(overlay.writable.iter().map(granting));
        for (name, value) in &overlay.assigned {
            edits.extend(self.variables.assigning(name, value));
        }
        edits
    }

    /// Builds the command that runs the `--verify` script. For `omac start` this is the underlying
    /// `omac sandbox run` command, plus the variables that omac passes for the harness.
    fn probe(&self, script: &str) -> Result<Vec<OsString>> {
        let mut words = self.words.running(script);
        let names = self.variables.of_harness.iter();
        let added = names.flat_map(|name| ["--allow-env", name]);
        words.splice(self.words.end..self.words.end, added.map(OsString::from));
        Ok(words)
    }

    fn can_overlay(&self, edit: &Edit) -> bool {
        flag_for(edit).is_some()
    }
}

fn flag_for(edit: &Edit) -> Option<[OsString; 2]> {
    let Edit::Append(keys, item) = edit else {
        return None;
    };
    let (_, flag) = FLAG_OF_KEY.iter().find(|(key, _)| *key == keys.join("."))?;
    Some([flag.into(), plain_text(item).into()])
}
