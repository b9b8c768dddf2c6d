//! A proxy that ends TLS checks the registry's certificate itself, so it needs the company's CA
//! that the clients were given.

use std::collections::BTreeSet;
use std::path::Path;

use crate::machine::Machine;
use crate::model::{Ecosystem, Kind, Source};
use crate::plan::{Export, Part, Plan, ProjectedFile, SandboxView, header};
use crate::secret::Label;

const FILE: &str = "proxy-ca.pem";
/// This variable adds to the usual authorities. Any other replaces them.
const ADDING: &str = "NODE_EXTRA_CA_CERTS";
/// nono leaves this as it is, and Cargo would then refuse its proxy. Without it Cargo takes the sandbox's bundle.
pub(super) const OVERRIDING: &str = "CARGO_HTTP_CAINFO";
const SYSTEM_BUNDLES: [&str; 4] = [
    "ssl/certs/ca-certificates.crt",
    "pki/tls/certs/ca-bundle.crt",
    "ssl/ca-bundle.pem",
    "ssl/cert.pem",
];

/// Points the launcher's `variable` at a bundle of what it trusts now and what the clients do.
pub(super) fn add(
    plan: &mut Plan,
    view: &SandboxView<'_>,
    machine: &Machine,
    variable: &'static str,
) {
    let of_clients = of_clients(view);
    let Some((ecosystem, _)) = of_clients.first() else {
        return;
    };
    let trusted = match machine.path_in(variable) {
        Some(bundle) => view.outside.certificates(&bundle),
        None if variable == ADDING => None,
        None => SYSTEM_BUNDLES
            .iter()
            .find_map(|name| view.outside.certificates(&Path::new("/etc").join(name))),
    };
    let trusted = trusted.unwrap_or_default();
    let more: BTreeSet<&str> = of_clients
        .iter()
        .map(|(_, blocks)| blocks.as_str())
        .filter(|blocks| !trusted.contains(blocks))
        .collect();
    if more.is_empty() {
        return;
    }
    plan.files.push(ProjectedFile {
        name: FILE,
        content: header::line(FILE, true) + &trusted + &String::from_iter(more),
        ecosystem: *ecosystem,
        is_needed: false,
        is_executable: false,
    });
    plan.exports.retain(|export| export.name != variable);
    plan.exports.push(Export {
        name: variable.to_owned(),
        value: vec![Part::text(&view.in_dir(FILE).to_string_lossy())],
        ecosystem: None,
        redirect: None,
    });
}

/// A file that the sandbox reads as it is, and that has a client in use trust one bundle alone.
pub(super) fn pinned_by(plan: &Plan, view: &SandboxView<'_>) -> Option<String> {
    let pins = |source: &&Source| {
        let is_in_use = source
            .format
            .clients
            .iter()
            .any(|client| view.usage.includes(client));
        let mut bundles = source
            .settings
            .iter()
            .filter(|setting| matches!(setting.kind, Kind::CaFile | Kind::Pem));
        is_in_use && !view.is_hidden(source) && bundles.any(|setting| !plan.carries(setting.entry))
    };
    let path = view.sources().iter().filter(pins).find_map(Source::path)?;
    Some(format!(
        "{} names a CA bundle, so its client would refuse the proxy",
        view.outside.abbreviate(path)
    ))
}

fn of_clients(view: &SandboxView<'_>) -> Vec<(Ecosystem, Label)> {
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    for source in view.sources().iter().filter(|source| source.is_trusted()) {
        let mut ecosystems = source.format.clients.iter().map(|client| client.ecosystem);
        let Some(ecosystem) = ecosystems.find(|&ecosystem| view.usage.concerns(ecosystem)) else {
            continue;
        };
        for setting in &source.settings {
            for value in setting.values.iter().filter(|value| seen.insert(*value)) {
                let blocks = match setting.kind {
                    Kind::CaFile => view.outside.certificates(Path::new(value.as_str())),
                    Kind::Pem => Some(value.clone()),
                    _ => None,
                };
                found.extend(blocks.map(|blocks| (ecosystem, blocks)));
            }
        }
    }
    found
}
