//! Finds the package caches that a client cannot write, and the side effects of replacing them.

use std::path::PathBuf;

use crate::check::context::Context;
use crate::check::finding::Draft;
use crate::check::fix::Fix;
use crate::check::reason::{Heading, Reason};
use crate::model::{Cache, Client, Quirk};
use crate::projection::Obstacle;
use crate::sandbox::{Edit, describe_edits};
use crate::text::enumerate;

const OWN_STAYS_OUT: &str = "Sandboxed code then cannot change the cache that you use outside.";

pub(super) fn read_only(context: &Context<'_>, client: &Client) -> Option<Draft> {
    let view = context.view;
    let mut caches = Vec::new();
    let mut folders: Vec<PathBuf> = Vec::new();
    for cache in client.caches {
        if !context.removes_obstacle(client, Obstacle::Cache(cache.title))
            && let Some(folder) = view.closed_cache(client, cache, context.projection())
        {
            caches.push(cache);
            folders.push(folder.join(cache.written).components().collect());
        }
    }
    // With the network off there is nothing to download, and the blocked registry is reported
    // instead.
    if caches.iter().all(|cache| cache.is_for_some_versions) || view.is_offline() {
        return None;
    }

    let what = match caches[..] {
        [one] => one.title,
        _ => "cache folders",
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
    let folders = Vec::from_iter(folders.iter().map(|folder| view.outside.abbreviate(folder)));
    let grant = match &key {
        Some(key) => format!("add that path to {key}"),
        None if edits.is_empty() => "let the sandbox write there".to_owned(),
        None => describe_edits(&edits),
    };
    let opening = Fix::new(
        format!("create {}, and {grant}", enumerate(&folders)),
        "Sandboxed code can then change the packages that you install outside the sandbox.",
    );
    let mut draft = Draft::about_client(
        client,
        Reason::CacheReadOnly {
            cache: what,
            folders,
            key: key.clone(),
        },
    );
    if let Some(key) = key {
        draft = draft.caused_by(&key, None);
    }
    Some(match client.cache_advice {
        Some(advice) => draft.step(advice, OWN_STAYS_OUT),
        None => draft.fix(moving(&caches)).fix(opening),
    })
}

/// The fix of pointing the caches elsewhere by hand. There is none if that would move the
/// client's config files too.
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
    Some(Fix::new(action, OWN_STAYS_OUT))
}

/// Reports packages that were installed from another cache than the one that this launch
/// provides.
pub(super) fn changed(context: &Context<'_>, client: &'static Client) -> Option<Draft> {
    let outside = context.view.outside;
    let (cache, name) = client.caches.iter().find_map(|cache| match cache.quirk {
        Quirk::NamedIn(name) => Some((cache, name)),
        _ => None,
    })?;
    if !context.removes_obstacle(client, Obstacle::Cache(cache.title)) {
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
    let fix = Fix::command(
        format!("{} install", client.names[0]),
        "Run that once inside the sandbox, and again when you next install outside.",
    );
    let cache = cache.title;
    let draft = Draft::new(
        Heading::OwnCache(client.title, cache),
        Reason::CacheChanged { client, cache },
    );
    Some(draft.ecosystem(client.ecosystem).fix(fix))
}
