//! From a view and a plan to findings. The checks know no client and no dialect by name.

mod aborts;
mod advice;
mod advised_run;
mod credentials;
mod exposure;
mod finding;
mod fix;
mod id;
mod install;
mod logins;
mod mappings;
mod masks;
mod network;
pub mod online;
mod options;
mod overrides;
pub mod profile_only;
mod projection;
mod proxy;

mod settings;
mod setup;
mod suggest;
mod unreadable;

pub use advice::{Advice, Command, Focus, REBUILD, Wording, fix_command};
pub use finding::Finding;
pub use fix::{Fix, FixKind};
pub use id::{Id, Severity};

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Entry, Source};
use crate::plan::Plan;
use crate::projection::{Projection, SandboxView};
use crate::secret::Host;

/// All that a check may look at.
pub struct Context<'a> {
    /// The plan that is carried out, if there is one.
    pub plan: Option<&'a Plan<'a>>,
    pub view: &'a SandboxView<'a>,
    /// That plan's projection.
    pub projection: Option<&'a Projection>,
    pub advice: &'a Advice<'a>,
    /// Nothing will show or count a note. At most launches every finding would be one.
    pub skips_notes: bool,
}

impl Context<'_> {
    fn is_projected(&self, entry: Entry) -> bool {
        self.projection.is_some_and(|plan| plan.carries(entry))
    }

    fn can_skip(&self, mut entries: impl Iterator<Item = Entry>) -> bool {
        self.skips_notes && entries.all(|entry| self.is_projected(entry))
    }

    /// Without a projection, an ungranted override is the one finding for all that its file loses.
    fn is_covered_by_override(&self, source: &Source) -> bool {
        self.projection.is_none() && self.view.visibility(source).ungranted_override.is_some()
    }
}

/// In the order in which a source's findings are reported.
const SOURCE_CHECKS: [fn(&Context<'_>, &Source) -> Vec<Finding>; 10] = [
    unreadable::check,
    exposure::check,
    overrides::check,
    mappings::check,
    credentials::check,
    online::expired,
    settings::check,
    aborts::check,
    network::check,
    proxy::check,
];

/// The findings, each with its fixes. Nothing changes them afterwards.
pub fn run(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = find(context);
    match context.plan {
        Some(plan) if plan.is_launch() && context.advice.is_of_launch() => {
            options::offer(plan, &mut findings)
        }
        _ => advised_run::offer(context.advice, &mut findings),
    }
    findings.extend(setup::check(context));
    findings
}

fn find(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for source in context.view.sources() {
        for check in SOURCE_CHECKS {
            findings.extend(check(context, source));
        }
    }
    if let Some(plan) = context.projection {
        findings.extend(projection::check(context.view, plan));
    }
    findings.extend(install::check(context));
    mark_projects_hosts(context.view, &mut findings);
    if let Some(plan) = context.plan {
        logins::check(context.view, plan, &mut findings);
    }
    findings
}

/// Sandboxed code may have put such a host there, so that the user would allow it or send it a token.
fn mark_projects_hosts(view: &SandboxView<'_>, findings: &mut [Finding]) {
    let trusted = view.inventory.trusted_hosts();
    let projects = view.sources().iter().filter(|source| !source.is_trusted());
    let named: BTreeSet<&Host> = projects
        .flat_map(Source::private_hosts)
        .map(|(host, _)| host)
        .collect();
    for finding in findings {
        let Some(host) = &finding.host else {
            continue;
        };
        finding.is_projects_host = named.contains(host) && !trusted.contains(host);
        if finding.is_projects_host && matches!(finding.id, Id::HostBlocked | Id::CredentialHidden)
        {
            finding.subject += " (only the project names that host)";
        }
    }
}

/// Groups items by a key, in the order in which the keys first come.
pub fn group_by<T, K: Ord>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut places = BTreeMap::new();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(item);
    }
    groups
}
