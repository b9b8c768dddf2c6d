//! Where each registry's token is while the sandbox runs.

use std::collections::BTreeMap;

use super::{Content, LoginVariable};
use crate::model::{Credential, Ecosystem, Held, Importance};
use crate::projection::{Form, Projection, SandboxView};
use crate::secret::Host;

/// From the least to the most exposed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    None,
    Proxy,
    Variable,
    File,
}

impl Presence {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Proxy => "proxy",
            Self::Variable => "variable",
            Self::File => "file",
        }
    }
}

pub type Presences = BTreeMap<(Option<Host>, Ecosystem), Presence>;

/// For each registry, the most exposed place that its token is in. It is worked out from the final
/// view and plan, and not from what was intended.
pub fn presences(
    view: &SandboxView<'_>,
    plan: Option<&Projection>,
    deliveries: &[LoginVariable],
) -> Presences {
    let delivered: BTreeMap<&str, &LoginVariable> = deliveries
        .iter()
        .map(|delivery| (delivery.variable.as_str(), delivery))
        .collect();
    let copies = plan.map(|plan| plan.bare_copies(view)).unwrap_or_default();
    let in_variable = |name: &str| match delivered.get(name) {
        Some(delivery) if delivery.is_for_proxy || delivery.content == Content::Dummy => {
            Presence::Proxy
        }
        _ if view.policy.masked_variable(name).is_some() && !copies.contains_key(name) => {
            Presence::Proxy
        }
        _ => Presence::Variable,
    };
    let mut found = BTreeMap::new();
    let mut note = |host: Option<&Host>, ecosystem: Ecosystem, presence: Presence| {
        let known = found.entry((host.cloned(), ecosystem)).or_insert(presence);
        *known = presence.max(*known);
    };
    for credential in view.sources().iter().flat_map(|source| &source.credentials) {
        let presence = match credential.reference() {
            Some(_) if view.unswapped(credential).is_some() => Presence::None,
            Some(name) if view.outside.is_set(name) && view.policy.variable(name).is_none() => {
                in_variable(name)
            }
            _ => of_literal(view, credential),
        };
        if presence != Presence::None || credential.importance != Importance::Inert {
            note(credential.host.as_ref(), credential.ecosystem, presence);
        }
    }
    for used in plan.iter().flat_map(|plan| &plan.token_uses) {
        let arrives = !used.is_read_inside || view.policy.variable(&used.variable).is_none();
        if used.is_set && arrives && used.unswapped.is_none() {
            note(
                used.host.as_ref(),
                used.ecosystem,
                in_variable(&used.variable),
            );
        }
    }
    for spec in view.request.tokens {
        if let (Form::Injected, Some(ecosystem)) = (spec.form, spec.ecosystem) {
            note(Some(&spec.host), ecosystem, Presence::Proxy);
        }
    }
    for spec in &view.injected {
        let presence = match view.proxys_variable(&spec.host) {
            Some(name) if view.policy.variable(&name).is_none() => Presence::Variable,
            _ => Presence::Proxy,
        };
        if let Some(ecosystem) = spec.ecosystem {
            note(Some(&spec.host), ecosystem, presence);
        }
    }
    found
}

fn of_literal(view: &SandboxView<'_>, credential: &Credential) -> Presence {
    let source = view.source_of(credential.entry);
    if credential.held != Held::Literal {
        Presence::None
    } else if view.visibility(source).is_masked(credential) {
        if view.loses(credential) {
            Presence::None
        } else {
            Presence::Proxy
        }
    } else if view.visibility(source).exposure.is_some() {
        Presence::File
    } else if source.variable().is_some() && !view.is_hidden(source) {
        Presence::Variable
    } else {
        Presence::None
    }
}
