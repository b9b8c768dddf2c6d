//! Where each registry's token is while the sandbox runs.

use std::collections::{BTreeMap, BTreeSet};

use super::{Handover, Route};
use crate::model::{Credential, Ecosystem, Held, Importance, LoginPart, LoginVariable};
use crate::projection::{Form, Projection, SandboxView};
use crate::secret::Host;

/// The route of the login for each host and ecosystem.
pub type Routes = BTreeMap<(Option<Host>, Ecosystem), Route>;

/// The route of each registry's login, which is the most exposed place that its token is in. It
/// is worked out from the final view and projection, not from what the plan intended.
pub fn routes(view: &SandboxView<'_>, plan: Option<&Projection>, handover: &Handover) -> Routes {
    let for_proxy: BTreeSet<&str> = handover
        .for_proxy()
        .map(|variable| variable.name.as_str())
        .collect();
    let own: BTreeMap<&str, &LoginVariable> = handover
        .variables
        .iter()
        .map(|variable| (variable.name.as_str(), variable))
        .collect();
    let copies = plan.map(|plan| plan.bare_copies(view)).unwrap_or_default();
    let in_variable = |name: &str| match own.get(name) {
        Some(variable) if variable.part == LoginPart::Dummy => Route::Proxy,
        Some(variable) if variable.is_exposed => Route::Variable,
        _ if for_proxy.contains(name) => Route::Proxy,
        _ if view.policy.masked_variable(name).is_some() && !copies.contains_key(name) => {
            Route::Proxy
        }
        _ => Route::Variable,
    };
    let mut found = BTreeMap::new();
    let mut note = |host: Option<&Host>, ecosystem: Ecosystem, route: Route| {
        let known = found.entry((host.cloned(), ecosystem)).or_insert(route);
        *known = route.max(*known);
    };
    for credential in view.sources().iter().flat_map(|source| &source.credentials) {
        let route = match credential.reference() {
            Some(_) if view.unswapped(credential).is_some() => Route::None,
            Some(name) if view.outside.is_set(name) && view.policy.variable(name).is_none() => {
                in_variable(name)
            }
            Some(name) if view.policy.facts.supplied.contains(name) => Route::Variable,
            _ => of_literal(view, credential),
        };
        if route != Route::None || credential.importance != Importance::Inert {
            note(credential.host.as_ref(), credential.ecosystem, route);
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
            note(Some(&spec.host), ecosystem, Route::Proxy);
        }
    }
    for spec in view.injected.iter() {
        let route = match view.proxys_variable(&spec.host) {
            Some(name) if view.policy.variable(&name).is_none() => Route::Variable,
            _ => Route::Proxy,
        };
        if let Some(ecosystem) = spec.ecosystem {
            note(Some(&spec.host), ecosystem, route);
        }
    }
    found
}

fn of_literal(view: &SandboxView<'_>, credential: &Credential) -> Route {
    let source = view.source_of(credential.entry);
    if credential.held != Held::Literal {
        Route::None
    } else if view.visibility(source).is_masked(credential) {
        if view.loses(credential) {
            Route::None
        } else {
            Route::Proxy
        }
    } else if view.visibility(source).exposure.is_some() {
        Route::File
    } else if source.variable().is_some() && !view.is_hidden(source) {
        Route::Variable
    } else {
        Route::None
    }
}
