//! Builds the overlay: first the part that a projection depends on, then the part that delivers
//! the projection.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::script::{self, Ways};
use super::{Handover, Inputs, cache};
use crate::model::Destination;
use crate::plan::dir::holds_other_files;
use crate::projection::{Export, Part, Projection};
use crate::sandbox::{Carrier, Composed, Overlay, Passed, ProxyLogin};
use crate::secret::Host;

/// The variables in which people name a company's CA.
const AUTHORITY_VARIABLES: [&str; 4] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];

pub(super) fn for_logins(inputs: &Inputs<'_>, handover: &Handover) -> Overlay {
    let view = &inputs.view;
    let mut overlay = Overlay {
        opened: inputs.choices.allow_host.clone(),
        ..Overlay::default()
    };
    for (&index, &with_folder) in &handover.hidden {
        let list = if with_folder {
            &mut overlay.hidden_with_folder
        } else {
            &mut overlay.hidden_files
        };
        list.extend(view.sources()[index].path().map(PathBuf::from));
    }
    for variable in &handover.variables {
        let pipe = match variable.destination {
            Destination::Pipe(descriptor) => Some(descriptor),
            Destination::Proxy => None,
            _ => continue,
        };
        overlay.logins.push(ProxyLogin {
            host: variable.host.clone(),
            paths: handover
                .paths
                .get(&variable.host)
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
            variable: variable.name.clone(),
            pipe,
        });
    }
    overlay.passed = token_variables(handover).map(secret).collect();
    overlay
}

/// The login variables that commands may read, whether they hold a token or a placeholder.
fn token_variables(handover: &Handover) -> impl Iterator<Item = &str> {
    let is_header = handover
        .proxy
        .is_some_and(|proxy| proxy.carrier == Carrier::Header);
    let own = handover.variables.iter().filter(move |variable| {
        variable.destination == Destination::Sandbox
            || (variable.destination == Destination::Proxy && !is_header)
    });
    let given = handover.tokens.iter().filter(|token| {
        !token.is_configured && !token.variable.starts_with(super::handover::PREFIX)
    });
    own.map(|variable| variable.name.as_str())
        .chain(given.map(|token| token.variable.as_str()))
}

fn secret(name: &str) -> Passed {
    Passed {
        name: name.to_owned(),
        value: None,
    }
}

pub(super) fn add_projection(
    overlay: &mut Overlay,
    inputs: &Inputs<'_>,
    handover: &Handover,
    projection: &Projection,
    ways: &Ways,
    folder: &Path,
) {
    let view = &inputs.view;
    let hosts = view.inventory.trusted_hosts();
    overlay.hosts = hosts.into_iter().cloned().collect();
    // A hook refreshes the projection later, so the folder is granted even while it is empty.
    let installs_hook = inputs.choices.hook.is_some();
    let is_read = installs_hook || projection.files.iter().any(|file| file.is_needed);
    if is_read && (inputs.takes_overlay() || !holds_other_files(folder, &view.outside)) {
        overlay.readable.push(folder.to_owned());
        overlay.readable.extend(inputs.choices.eval_folder.clone());
    }
    if projection.uses_cache {
        overlay.writable.extend(cache::to_grant(inputs));
    }
    overlay.hook = inputs.choices.hook.clone().filter(|_| inputs.is_saving());

    // A variable that one of the user's files refers to is passed only if their own profile
    // allows it.
    let asked_for: BTreeSet<&str> = token_variables(handover).collect();
    let tokens = ways
        .read_inside
        .iter()
        .filter(|name| asked_for.contains(name.as_str()));
    let mut tokens = BTreeSet::from_iter(tokens.map(String::as_str));
    // Later commands use a saved token only if its own variable is allowed, so allow that one
    // too.
    if inputs.is_saving() && !inputs.delivery().is_for_container() {
        let typed = handover
            .tokens
            .iter()
            .filter(|token| asked_for.contains(token.variable.as_str()));
        let used = |name: &&str| {
            projection
                .token_uses
                .iter()
                .any(|used| used.variable == *name)
        };
        tokens.extend(typed.map(|token| token.variable.as_str()).filter(used));
    }
    overlay.passed = tokens.into_iter().map(secret).collect();
    // A container inherits nothing, so an export that only replaces the user's value must be
    // delivered too.
    let is_delivered = |export: &&Export| {
        export.ecosystem.is_some()
            || (inputs.delivery().is_for_container()
                && view.policy.variable(&export.name).is_none())
    };
    for export in projection.exports.iter().filter(is_delivered) {
        if ways.inherited.contains(&export.name) {
            overlay.passed.push(Passed {
                name: export.name.clone(),
                value: export.text(),
            });
        }
        if ways.composed.contains(&export.name) {
            overlay.composed.push(Composed {
                name: export.name.clone(),
                parts: export.value.clone(),
                default: export.list_default(),
                is_often_the_images: export.is_often_an_images(),
            });
        }
        if ways.assigned.contains(&export.name) {
            overlay
                .assigned
                .extend(export.text().map(|value| (export.name.clone(), value)));
        }
    }
    script::add_to(overlay, inputs, ways, folder);

    let inherited = || {
        projection
            .exports
            .iter()
            .filter(|export| ways.inherited.contains(&export.name))
    };
    mask_copies(overlay, inherited());
    if let Some(proxy) = handover.proxy {
        let named = AUTHORITY_VARIABLES
            .iter()
            .filter_map(|name| view.outside.path_in(name))
            .map(|path| view.outside.workdir.join(path.as_str()));
        let merged = inherited()
            .filter(|export| export.name == proxy.ca_variable)
            .filter_map(Export::text);
        overlay.authorities = named.chain(merged.map(PathBuf::from)).collect();
    }
}

/// Masks each export that copies a proxy login under the client's own variable name.
fn mask_copies<'e>(overlay: &mut Overlay, exports: impl Iterator<Item = &'e Export>) {
    let hosts: BTreeMap<String, Host> = overlay
        .logins
        .iter()
        .map(|login| (login.variable.clone(), login.host.clone()))
        .collect();
    for export in exports {
        if let [Part::Variable(name)] = &export.value[..]
            && let Some(host) = hosts.get(name)
        {
            overlay.logins.push(ProxyLogin {
                host: host.clone(),
                paths: Vec::new(),
                variable: export.name.clone(),
                pipe: None,
            });
        }
    }
}
