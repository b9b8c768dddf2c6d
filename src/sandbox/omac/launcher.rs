//! omac's command line. `omac sandbox run` takes an overlay as flags, and `omac start` takes none.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::{DENY, Omac, READ, network, variables};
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

pub(super) const PROGRAM: Program = Program::new(&["omac"], |all| {
    let words = Words::parse(all, &GRAMMAR);
    let operands: Vec<&str> = words.operands.iter().map(String::as_str).collect();
    let starts = matches!(
        operands[..],
        ["start" | "serve" | "continue" | "resume", ..] | ["sandbox", "run", ..]
    );
    Ok(starts && !words.asks_for_help())
});

const FLAG_OF_KEY: [(&str, &str); 6] = [
    (ALLOW, "--allow"),
    (READ, "--read"),
    (DENY, "--deny"),
    (variables::ALLOW_VARS, "--allow-env"),
    (network::ALLOW, "--allow-domain"),
    (network::OPEN_PORT, "--open-port"),
];

impl Launcher for Omac {
    fn facts(&self) -> SandboxFacts {
        let machine = &self.machine;
        let refusal = |link: PathBuf| {
            format!(
                "omac will not start: it cannot mask {}, which is a symlink; grant less, so that nothing covers it, or put a regular file there",
                shown(&machine.abbreviate(&link))
            )
        };
        SandboxFacts {
            obstacle_to_start: self.files.masked_link(machine).map(refusal),
            repeats: Repeats::SectionsMerge,
            assigned: self.variables.assigned.of_user(),
            restored_file: self
                .variables
                .injects_npmrc()
                .then(|| machine.in_home(".npmrc")),
            takes_overlay: !self.is_started,
            grants_command: !self.is_started,
            at_launch: if self.is_started {
                Channel::Environment
            } else {
                Channel::WrappedCommand
            },
            from_profile: if self.variables.has_set {
                Channel::Settings
            } else {
                Channel::Environment
            },
            ..self.network.facts()
        }
    }

    /// What has no flag stays a finding.
    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let flags = change.edits.iter().filter_map(flag_for).flatten().collect();
        let starter = change
            .overlay
            .script
            .as_ref()
            .map(|script| script.with_file_name("env"));
        let words = self
            .words
            .clone()
            .behind(Vec::from_iter(starter.map(OsString::from)));
        Ok(words.rewritten(&[], words.end, flags).into())
    }

    fn own_edits(&self, overlay: &Overlay) -> Vec<Edit> {
        let caches = overlay.writable.iter();
        let values = overlay
            .assigned
            .iter()
            .filter_map(|(name, value)| self.variables.assigning(name, value));
        caches
            .map(|folder| Edit::append(ALLOW, self.machine.abbreviate(folder)))
            .chain(values)
            .collect()
    }

    /// For `omac start` these are the words of the `omac sandbox run` behind it, and what the harness adds to them.
    fn probe(&self, script: &str) -> Result<Vec<OsString>> {
        let mut words = self.words.running(script);
        let added = self
            .variables
            .of_harness()
            .flat_map(|name| ["--allow-env", name]);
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
    let value = item
        .as_str()
        .map_or_else(|| item.to_string(), str::to_owned);
    Some([flag.into(), value.into()])
}
