//! omac's command line. `omac sandbox run` takes an overlay as flags, and `omac start` takes none.

use std::ffi::OsString;

use anyhow::{Result, bail};

use super::{DENY, Omac, READ, network, variables};
use crate::sandbox::overlay::{Change, Launcher};
use crate::sandbox::words::Grammar;
use crate::sandbox::{Edit, Injection, Launch, Repeats, describe_edits};
use crate::secret::Host;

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

const FLAG_OF_KEY: [(&str, &str); 5] = [
    (READ, "--read"),
    (DENY, "--deny"),
    (variables::ALLOW_VARS, "--allow-env"),
    (network::ALLOW, "--allow-domain"),
    (network::OPEN_PORT, "--open-port"),
];

impl Launcher for Omac {
    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let mut flags: Vec<OsString> = Vec::new();
        for edit in change.edits {
            let Some(flag) = flag_for(edit) else {
                bail!(
                    "omac has no flag to {}",
                    describe_edits(std::slice::from_ref(edit))
                );
            };
            flags.extend(flag);
        }
        Ok(Launch {
            words: self.words.rewritten(&[], self.words.end, flags),
            files: Vec::new(),
        })
    }

    fn takes_overlay(&self) -> bool {
        !self.is_started
    }

    fn injection(&self, _: &Host) -> Result<Injection, String> {
        Err("omac's proxy cannot add a login".to_owned())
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

    fn repeats(&self) -> Repeats {
        Repeats::SectionsMerge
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
