//! Previews the sandbox with an overlay applied, and the sources as that sandbox will see them.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Handover, Inputs};
use crate::clients;
use crate::projection::{Assumptions, Projection, SandboxView, Start};
use crate::sandbox::{Launch, LaunchPolicy, Overlay, Sandbox};
use crate::scan::Visibility;

/// The sandbox as it will be once an overlay is applied.
pub(super) struct Stage {
    /// The changed sandbox. `None` if it is the same as the user's own.
    pub sandbox: Option<Sandbox>,
    /// What the changed sandbox can see of each source. `None` if that is unchanged.
    visibilities: Option<Vec<Visibility>>,
    /// The variables that the launcher is given, whose values are not known here.
    provided: BTreeSet<String>,
    /// The exports that a script sets inside.
    scripted: BTreeSet<String>,
}

/// The launch with this overlay, and the sandbox that it would start. None if the launcher takes no overlay.
pub(super) fn launch(inputs: &Inputs<'_>, overlay: &Overlay) -> Result<Option<(Launch, Sandbox)>> {
    if !inputs.takes_overlay() {
        return Ok(None);
    }
    let launch = inputs.sandbox.launch(overlay, &inputs.base_folder())?;
    let sandbox = inputs.sandbox.read_back(&launch)?;
    Ok(Some((launch, sandbox)))
}

impl Stage {
    pub fn new(inputs: &Inputs<'_>, overlay: &Overlay, handover: &Handover) -> Result<Self> {
        let own = inputs.sandbox;
        // Advice assumes that the profile will let its variables through, so only hiding changes it.
        let is_edited =
            inputs.is_saving() || (inputs.delivery().edits_profile && !handover.hidden.is_empty());
        let sandbox = match is_edited {
            true => own.with_edits(&own.edits_for(overlay)).ok(),
            false => launch(inputs, overlay)?.map(|(_, sandbox)| sandbox),
        };
        let stage = Self {
            sandbox: None,
            visibilities: None,
            provided: handover
                .variables
                .iter()
                .map(|variable| variable.name.clone())
                .collect(),
            scripted: BTreeSet::new(),
        };
        Ok(stage.finished(inputs, sandbox, handover, BTreeSet::new()))
    }

    /// Updates the preview with the sandbox that will really start.
    pub fn finished(
        mut self,
        inputs: &Inputs<'_>,
        sandbox: Option<Sandbox>,
        handover: &Handover,
        scripted: BTreeSet<String>,
    ) -> Self {
        // Nothing else that an overlay adds changes what a source looks like from inside.
        let may_differ = !handover.hidden.is_empty()
            || !handover.withdrawn.is_empty()
            || !handover.stand_ins.is_empty()
            || !inputs.tokens.is_empty();
        self.sandbox = sandbox.or(self.sandbox);
        if may_differ && (self.sandbox.is_some() || !handover.withdrawn.is_empty()) {
            let policy = &*self.sandbox.as_ref().unwrap_or(inputs.sandbox).policy;
            let sources = inputs.view.sources().iter();
            self.visibilities = Some(
                sources
                    .map(|source| {
                        inputs
                            .view
                            .outside
                            .visibility(source, policy, &handover.withdrawn)
                    })
                    .collect(),
            );
        }
        Self { scripted, ..self }
    }

    pub fn view<'v>(
        &'v self,
        inputs: &'v Inputs<'v>,
        handover: &'v Handover,
        dir: &'v Path,
    ) -> SandboxView<'v> {
        let mut view = inputs.view.clone();
        view.outside = view.outside.providing(&self.provided);
        view.policy = LaunchPolicy {
            withdrawn: &handover.withdrawn,
            scripted: &self.scripted,
            ..LaunchPolicy::new(self.sandbox.as_ref().unwrap_or(inputs.sandbox))
        };
        view.visibilities = self.visibilities.as_deref().unwrap_or(view.visibilities);
        view.request.dir = dir;
        view.request.cache = inputs.caches.as_ref();
        view.request.tokens = &handover.tokens;
        // `--fix --expose` prepares a launch through `run`, which fills in the logins' variables.
        if !handover.variables.is_empty() && view.request.delivery.reaches_users_shell() {
            view.request.delivery.start = Start::Command;
        }
        view
    }

    pub fn project(&self, inputs: &Inputs<'_>, handover: &Handover, folder: &Path) -> Projection {
        let inside = inputs.delivery().mount_point.as_deref();
        let view = self.view(inputs, handover, inside.unwrap_or(folder));
        let assumptions = Assumptions {
            tokens_arrive: inputs.delivery().edits_profile,
            proxy_ca_variable: handover.proxy.map(|proxy| proxy.ca_variable),
        };
        Projection::new(&view, clients::ALL, assumptions)
    }
}
