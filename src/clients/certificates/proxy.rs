//! Gives the company's CA to the sandbox's proxy. A proxy that terminates TLS checks the registry's
//! certificate itself, so it must trust the same CAs as the clients.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use crate::model::{Ecosystem, Kind};
use crate::projection::{Projector, Redirect, SandboxView};
use crate::secret::Label;

/// The system CA bundles that OpenSSL reads by default.
pub const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// The only CA variable that adds to the default CAs instead of replacing them.
const ADDING: &str = "NODE_EXTRA_CA_CERTS";

/// Points the launcher's CA variable at a bundle of the CAs that the launcher already trusts plus
/// those that the clients trust.
pub(super) fn add_authorities(projector: &mut Projector<'_>, redirect: &'static Redirect) {
    let outside = &projector.view.outside;
    let trusted_by_clients = trusted_by_clients(projector.view);
    let Some(&(ecosystem, _)) = trusted_by_clients.first() else {
        return;
    };
    let trusted = match outside.path_in(redirect.variable) {
        Some(bundle) => outside.certificates(&outside.workdir.join(bundle.as_str())),
        None if redirect.variable == ADDING => None,
        None => SYSTEM_BUNDLES
            .iter()
            .find_map(|path| outside.certificates(Path::new(path))),
    };
    let trusted = trusted.unwrap_or_default();
    let mut more =
        BTreeSet::from_iter(trusted_by_clients.iter().map(|(_, blocks)| blocks.as_str()));
    more.retain(|blocks| !trusted.contains(blocks));
    if more.is_empty() {
        return;
    }
    let bundle = format!("{trusted}{}", String::from_iter(more));
    projector.serve(ecosystem);
    projector.offer(redirect.target, &bundle, false);
    projector.overwrite(redirect);
    projector.keep();
}

/// Returns the PEM certificates that the user's own sources configure, each with its ecosystem.
fn trusted_by_clients(view: &SandboxView<'_>) -> Vec<(Ecosystem, Rc<Label>)> {
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    for source in view.sources().iter().filter(|source| source.is_trusted()) {
        let mut ecosystems = source.format.ecosystems();
        let Some(ecosystem) = ecosystems.find(|&ecosystem| view.usage.concerns(ecosystem)) else {
            continue;
        };
        for setting in &source.settings {
            for value in setting.values.iter().filter(|value| seen.insert(*value)) {
                let blocks = match setting.kind {
                    Kind::CaFile => view.outside.certificates(Path::new(value.as_str())),
                    Kind::Pem => Some(value.clone().into()),
                    _ => None,
                };
                found.extend(blocks.map(|blocks| (ecosystem, blocks)));
            }
        }
    }
    found
}
