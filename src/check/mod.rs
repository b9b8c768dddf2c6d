//! From a view and a plan to findings. The checks know no client and no dialect by name.

mod aborts;
mod advice;
mod credentials;
mod exposure;
mod finding;
mod mappings;
mod network;
mod overrides;
pub mod profile_only;
mod projection;
mod settings;
mod unreadable;

pub use advice::Advice;
pub use finding::{Finding, Fix, Id, Severity};

use crate::model::{Entry, Source};
use crate::plan::{Plan, SandboxView};

pub struct Context<'a> {
    pub view: &'a SandboxView<'a>,
    /// What was written, with `--project`.
    pub projection: Option<&'a Plan>,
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
        self.projection.is_none() && self.view.sight(source).ungranted_override.is_some()
    }
}

/// In the order in which a source's findings are reported.
const SOURCE_CHECKS: [fn(&Context<'_>, &Source) -> Vec<Finding>; 8] = [
    unreadable::check,
    exposure::check,
    overrides::check,
    mappings::check,
    credentials::check,
    settings::check,
    aborts::check,
    network::check,
];

pub fn run(context: &Context<'_>) -> Vec<Finding> {
    let of_sources = context.view.sources().iter().flat_map(|source| {
        SOURCE_CHECKS
            .iter()
            .flat_map(move |check| check(context, source))
    });
    of_sources
        .chain(
            context
                .projection
                .into_iter()
                .flat_map(|plan| projection::check(context.view, plan)),
        )
        .collect()
}

/// Groups items by a key, in the order in which the keys first come.
fn group_by<T, K: Ord>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut places, mut groups) = (std::collections::BTreeMap::new(), Vec::<Vec<T>>::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}
