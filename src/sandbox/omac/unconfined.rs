//! An omac launch with no sandbox, or with one that the tool does not know.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

use crate::machine::Machine;
use crate::sandbox::launcher::{Change, Launcher};
use crate::sandbox::loading::{Loaded, Loading, Target};
use crate::sandbox::{Abilities, Barrier, Edit, Exposure, Launch, Mask, Notation, Policy, Rule};
use crate::secret::Host;

const REASON: &str = "omac runs with no sandbox";

/// With the rule that turns the sandbox off.
struct Unconfined(Rule);

pub(super) fn load(rule: Rule, loading: &mut Loading<'_>) -> Loaded {
    loading
        .remarks
        .push(format!("{REASON}, so nothing is hidden: {}", rule.clause()));
    Loaded::new(
        Unconfined(rule),
        Target::by_hand("omac's launcher config", Notation::Yaml),
    )
}

impl Policy for Unconfined {
    fn file(&self, _: &Machine, _: &Path, _: &Path) -> Option<Barrier> {
        None
    }

    fn exposure(&self, _: &Machine, path: &Path) -> Option<Exposure> {
        Some(Exposure {
            path: path.to_owned(),
            grant: Some(self.0.clone()),
            field: self.0.key.clone(),
            is_opted_in: false,
            is_unconfined: true,
            closing: vec![Edit::Remove(self.0.clone())],
            closed_mask: Mask::Missing,
        })
    }

    fn writer(&self, _: &Machine, _: &Path) -> Option<Rule> {
        None
    }

    fn variable(&self, _: &str) -> Option<Barrier> {
        None
    }

    fn host(&self, _: &Host) -> Option<Barrier> {
        None
    }
}

impl Launcher for Unconfined {
    fn launch(&self, _: &Change<'_>) -> Result<Launch> {
        bail!(REASON)
    }

    fn abilities(&self, _: &Machine) -> Abilities {
        Abilities::default()
    }

    fn probe(&self, _: &str) -> Result<Vec<OsString>> {
        bail!("{REASON}, so there is nothing to verify")
    }
}
