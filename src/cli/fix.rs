//! `--fix`.

use anyhow::{Result, bail};

use super::analysis::{Analysis, Outcome};
use crate::plan::SandboxView;

impl Analysis<'_> {
    pub(super) fn fix(&self, _view: &SandboxView<'_>) -> Result<Outcome> {
        bail!("--fix is not available yet")
    }
}
