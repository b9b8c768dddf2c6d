//! Models an omac launch that has no sandbox, or a sandbox that the tool does not support. Nothing
//! is treated as hidden.

use std::ffi::OsString;

use anyhow::{Result, bail};

use crate::sandbox::launcher::{Change, Launcher};
use crate::sandbox::loading::{Loaded, Loading, ProfileTarget};
use crate::sandbox::{Launch, Notation, Rule, SandboxFacts, Unconfined};

const REASON: &str = "omac runs without a sandbox";

pub(super) fn load(rule: Rule, loading: &mut Loading<'_>) -> Loaded {
    loading.remark(format!("{REASON}, so nothing is hidden: {}", rule.clause()));
    Loaded::new(
        Unconfined { cause: Some(rule) },
        ProfileTarget::by_hand("omac's launcher config", Notation::Yaml),
    )
}

impl Launcher for Unconfined {
    fn launch(&self, _: &Change<'_>) -> Result<Launch> {
        bail!(REASON)
    }

    fn facts(&self) -> SandboxFacts {
        SandboxFacts::default()
    }

    fn probe(&self, _: &str) -> Result<Vec<OsString>> {
        bail!("{REASON}, so there is nothing to verify")
    }
}
