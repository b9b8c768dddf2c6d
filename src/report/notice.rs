//! What an agent is told when a session starts: the launch's warnings for its interface, and a few
//! plain facts for the model. The facts come from the user's own files alone, and give no orders.

use std::collections::{BTreeMap, BTreeSet};

use super::{Report, Terminal, launch};
use crate::model::{Ecosystem, Reach};
use crate::plan::Route;
use crate::sandbox::Notice;
use crate::secret::Host;
use crate::text::{enumerate, printable};

/// Agents cut a long note, and every word of it costs the model attention.
const MAX_REGISTRIES: usize = 12;
const MAX_SCOPES: usize = 6;

const MEANING: &str = "A 401, 403 or 404 from such a host is a set-up problem outside the sandbox, which only the user \
can mend. A package of the same name in a public registry is a stranger's.";

#[derive(Default)]
struct Packages<'a> {
    are_all: bool,
    scopes: BTreeSet<&'a str>,
}

pub fn notice(report: &Report<'_>) -> Notice {
    let plain = Report {
        terminal: Terminal::default(),
        replies: &[],
        ..*report
    };
    Notice {
        warnings: launch::render(&plain).trim_end().to_owned(),
        note: note(report),
    }
}

fn note(report: &Report<'_>) -> String {
    let view = report.view;
    let mut registries: BTreeMap<(bool, Ecosystem, &Host), Packages<'_>> = BTreeMap::new();
    for source in view
        .sources()
        .iter()
        .filter(|source| source.is_trusted() && !source.is_shadowed)
    {
        let ecosystem = source.client().ecosystem;
        for mapping in source.mappings.iter().filter(|mapping| mapping.is_private) {
            let Some(host) = &mapping.host else { continue };
            let packages = registries
                .entry((!view.usage.concerns(ecosystem), ecosystem, host))
                .or_default();
            packages.are_all |= mapping.reach == Reach::All;
            packages.scopes.extend(mapping.scope.as_deref());
        }
    }
    if registries.is_empty() {
        return String::new();
    }
    let mut lines =
        vec!["Private package registries in this sandbox, from registry-preflight:".to_owned()];
    for (&(_, ecosystem, host), packages) in registries.iter().take(MAX_REGISTRIES) {
        let name = ecosystem.name();
        let subject = match packages.scopes.len() {
            _ if packages.are_all => format!("All {name} packages"),
            1..=MAX_SCOPES => format!(
                "The {name} packages of {}",
                enumerate(&Vec::from_iter(&packages.scopes))
            ),
            _ => format!("Some {name} packages"),
        };
        let login = match report.logins.get(&(Some(host.clone()), ecosystem)) {
            None => "",
            Some(Route::None) => " Its login is not in the sandbox, so it may answer 401.",
            Some(Route::Proxy) => " The sandbox's proxy adds its login.",
            Some(Route::Variable | Route::File) => " Its login is in place.",
        };
        lines.push(printable(&format!("- {subject} come from {host}.{login}")).into_owned());
    }
    lines.push(MEANING.to_owned());
    lines.join("\n")
}
