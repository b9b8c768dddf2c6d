//! The sandbox as it will be once an overlay is applied, and the sources as it will then see them.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Handover, Inputs, Purpose, Site};
use crate::projection::{Assumptions, Caches, Delivery, Projection, Request, SandboxView};
use crate::sandbox::{Channel, LaunchPolicy, Overlay, Sandbox};
use crate::scan::Visibility;

pub(super) struct Stage {
    /// None where it is the user's own.
    pub sandbox: Option<Sandbox>,
    /// None where they are as under the user's own policy.
    visibilities: Option<Vec<Visibility>>,
    /// The variables that the launcher is given, whose values are not known here.
    provided: BTreeSet<String>,
    /// The exports that a script sets inside.
    scripted: BTreeSet<String>,
    delivery: Delivery,
}

impl Stage {
    pub fn new(site: &Site<'_, '_>, overlay: &Overlay, handover: &Handover) -> Result<Self> {
        let own = site.inputs.sandbox;
        let sandbox = match site.inputs.purpose {
            Purpose::Run if site.takes_overlay() => {
                Some(own.read_back(&own.launch(overlay, &site.root)?)?)
            }
            // Advice assumes that the profile will let its variables through, so only hiding changes it.
            Purpose::Advice if handover.hidden.is_empty() => None,
            Purpose::Fix | Purpose::Advice => own.with_edits(&own.edits_for(overlay)).ok(),
            _ => None,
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
            delivery: match site.inputs.purpose {
                _ if let Some(apart) = &site.apart => apart.delivery,
                _ if site.channel.runs_script() => Delivery::Overlay,
                _ if site.channel == Channel::HookValues => Delivery::Hook,
                // `--fix --expose` prepares a launch through `run`.
                _ if !handover.variables.is_empty() => Delivery::Command,
                Purpose::Run => Delivery::Command,
                _ => site.view.request.delivery,
            },
        };
        Ok(stage.finished(site, sandbox, handover, BTreeSet::new()))
    }

    /// The same stage under the sandbox that will really start.
    pub fn finished(
        mut self,
        site: &Site<'_, '_>,
        sandbox: Option<Sandbox>,
        handover: &Handover,
        scripted: BTreeSet<String>,
    ) -> Self {
        // Nothing else that an overlay adds changes what a source looks like from inside.
        let may_differ = !handover.hidden.is_empty()
            || !handover.withdrawn.is_empty()
            || !handover.stand_ins.is_empty()
            || !site.inputs.tokens.is_empty();
        self.sandbox = sandbox.or(self.sandbox);
        if may_differ && (self.sandbox.is_some() || !handover.withdrawn.is_empty()) {
            let policy = &*self.sandbox.as_ref().unwrap_or(site.inputs.sandbox).policy;
            let sources = site.view.sources().iter();
            self.visibilities = Some(
                sources
                    .map(|source| {
                        site.view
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
        inputs: &Inputs<'v>,
        handover: &'v Handover,
        dir: &'v Path,
        cache: Option<&'v Caches>,
    ) -> SandboxView<'v> {
        let mut view = inputs.view.clone();
        view.outside = view.outside.providing(&self.provided);
        view.policy = LaunchPolicy {
            withdrawn: &handover.withdrawn,
            scripted: &self.scripted,
            ..LaunchPolicy::new(self.sandbox.as_ref().unwrap_or(inputs.sandbox))
        };
        view.visibilities = self.visibilities.as_deref().unwrap_or(view.visibilities);
        view.request = Request {
            dir,
            cache,
            tokens: &handover.tokens,
            delivery: self.delivery,
            ..view.request
        };
        view
    }

    pub fn project(&self, site: &Site<'_, '_>, handover: &Handover) -> Projection {
        let view = self.view(
            site.inputs,
            handover,
            site.dir_inside(),
            site.cache.as_ref(),
        );
        let assumptions = Assumptions {
            tokens_arrive: site.edits_profile(),
            proxy_ca_variable: handover.proxy.map(|proxy| proxy.ca_variable),
        };
        Projection::new(&view, assumptions)
    }
}
