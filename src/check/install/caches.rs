//! The caches that a client cannot write, and what it costs to be given others.

use std::path::PathBuf;

use super::{finding, is_mended};
use crate::check::{Context, Finding, Fix, Id};
use crate::model::{Cache, Client, Quirk};
use crate::projection::Obstacle;
use crate::sandbox::{Edit, describe_edits};
use crate::text::enumerate;

pub(super) fn closed(context: &Context<'_>, client: &Client) -> Option<Finding> {
    let view = context.view;
    let mut caches = Vec::new();
    let mut folders: Vec<PathBuf> = Vec::new();
    for cache in client.caches {
        if !is_mended(context, client, Obstacle::Cache(cache.title))
            && let Some(folder) = view.closed_cache(client, cache, context.projection)
        {
            caches.push(cache);
            folders.push(folder.join(cache.written).components().collect());
        }
    }
    // With the network off there is nothing to download, and that is the finding.
    if caches.iter().all(|cache| cache.is_for_some_versions) || view.is_offline() {
        return None;
    }

    let names = enumerate(&Vec::from_iter(
        folders.iter().map(|folder| view.outside.abbreviate(folder)),
    ));
    let what = match caches[..] {
        [one] => one.title,
        _ => "working folders",
    };
    let edits: Vec<Edit> = folders
        .iter()
        .filter_map(|folder| view.policy.reopening(folder, true))
        .flatten()
        .collect();
    let key = match edits.first() {
        Some(Edit::Append(keys, _)) => Some(keys.join(".")),
        _ => None,
    };
    let reason = key
        .as_ref()
        .map(|key| format!(", since {key} does not cover that"))
        .unwrap_or_default();
    let subject = format!("it cannot write its {what}, {names}{reason}");
    let finding = Finding {
        field: key.clone(),
        ..finding(client, subject, "It will stop at the first download.")
    };
    if let Some(advice) = client.cache_advice {
        return Some(finding.fixed_by([Some(Fix::new(
            advice,
            "Your own then stays out of the sandbox's reach.",
        ))]));
    }
    let grant = match key {
        Some(key) => format!("add that to {key}"),
        None if edits.is_empty() => "let the sandbox write there".to_owned(),
        None => describe_edits(&edits),
    };
    let opened = Fix::new(
        format!("create {names}, and {grant}"),
        "Sandboxed code can then change what your own installs take from there.",
    );
    Some(finding.fixed_by([moving(&caches), Some(opened)]))
}

/// The variables to set by hand, unless they would move the client's own files too.
fn moving(caches: &[&Cache]) -> Option<Fix> {
    if caches.iter().any(|cache| cache.holds_sources) {
        return None;
    }
    let variables: Vec<&str> = caches
        .iter()
        .filter_map(|cache| Some(cache.variables.first()?.0))
        .collect();
    let folders = if variables.len() == 1 {
        "a folder"
    } else {
        "folders"
    };
    let mut action = format!(
        "set {} to {folders} that the sandbox can write",
        enumerate(&variables)
    );
    for cache in caches {
        if let Quirk::TurnsOff(variable, value) = cache.quirk {
            action += &format!(", and {variable} to {value}");
        }
    }
    let mut older: Vec<&str> = caches
        .iter()
        .filter_map(|cache| Some(cache.in_wrappers?.1))
        .collect();
    older.retain(|name| !variables.contains(name));
    if !older.is_empty() {
        action += &format!(" (for older versions, {})", enumerate(&older));
    }
    Some(Fix::new(
        action,
        "Your own then stays out of the sandbox's reach.",
    ))
}

/// The project's packages were installed from another cache than the one that this launch gives.
pub(super) fn changed(context: &Context<'_>, client: &Client) -> Option<Finding> {
    let outside = context.view.outside;
    let (cache, name) = client.caches.iter().find_map(|cache| match cache.quirk {
        Quirk::NamedIn(name) => Some((cache, name)),
        _ => None,
    })?;
    if !is_mended(context, client, Obstacle::Cache(cache.title)) {
        return None;
    }
    let folders = outside
        .workdir
        .ancestors()
        .take_while(|folder| !outside.home.starts_with(folder));
    let record = folders
        .map(|folder| folder.join(name))
        .find(|path| outside.is_file(path))?;
    let mut own = context.view.request.cache?.folders();
    if own.any(|folder| outside.mentions(&record, &folder.to_string_lossy())) {
        return None;
    }
    let (title, program) = (client.title, client.names[0]);
    let finding = Finding::new(
        Id::LaunchChanged,
        format!(
            "{title} gets this repository's own {} in the sandbox",
            cache.title
        ),
        format!(
            "node_modules was installed with a different {title} {}",
            cache.title
        ),
        format!("`{program} add` will fail in the sandbox until the packages are installed again."),
    );
    let fix = Fix::command(
        format!("{program} install"),
        "Run it once inside, and again when you next install outside.",
    );
    Some(
        Finding {
            ecosystem: Some(client.ecosystem),
            ..finding
        }
        .fixed_by([Some(fix)]),
    )
}
