//! Sets up Gradle and `./gradlew` under `run`: the proxy, and a writable Gradle home.
//!
//! Gradle reads its properties and init scripts from its home, so the new home has symlinks to the
//! user's files.

use super::{FILE, GRADLE, HOME, PROPERTIES, SCRIPT};
use crate::clients::jvm::inside::give_temporary_folder;
use crate::model::Source;
use crate::projection::{Obstacle, Projector};
use crate::text::quote::Shell;
use std::path::{Path, PathBuf};

/// Shell code that removes an earlier launch's symlinks unless `$wanted` lists them. Gradle would
/// abort on a symlink to a file that is now hidden.
const PRUNE: &str = r#"for link in "$home"/init.d/* "$home"/init.gradle* "$home/gradle.properties" "$home/caches"; do
  case $wanted in *"/${link#"$home"/}//"*) ;; *) [ ! -L "$link" ] || rm -f "$link" ;; esac
done
"#;

/// The entries of the user's Gradle home that are symlinked into the new one. Their parent folders
/// are created anew, because `./gradlew` locks a file beside each downloaded version.
const KEPT_ENTRIES: &[&str] = &[
    "wrapper/dists/*/*/gradle-*[0-9]",
    "wrapper/dists/*/*/*.ok",
    "jdks/*-*",
];

pub fn prepare(projector: &mut Projector<'_>, has_proxy: bool, has_options: bool) {
    let view = projector.view;
    projector.serve(GRADLE.ecosystem);
    if has_options {
        projector.inside("[ -z \"$jvm\" ] || add GRADLE_OPTS \"${jvm# }\"\n");
    }
    if has_proxy {
        projector.remove_obstacle(&GRADLE, Obstacle::Proxy);
    }

    give_temporary_folder(projector, &GRADLE, "GRADLE_OPTS");
    let is_closed = |cache| projector.closed_cache(&GRADLE, cache).is_some();
    let is_closed = Vec::from_iter(GRADLE.caches.iter().map(is_closed));
    let stopping = projector.stopping_sources(&[&PROPERTIES, &SCRIPT]);
    let has_script = projector.written(FILE).is_some();
    let needs_home = is_closed.contains(&true) || !stopping.is_empty() || has_script;
    if !needs_home || view.request.cache.is_none() {
        return;
    }
    let own = GRADLE.caches[0].folder;
    let users = view.outside.folder_from(HOME, ".gradle");

    let word = |path: &Path| Shell::Posix.word(&path.to_string_lossy());
    let mut links: Vec<(&Path, PathBuf)> = Vec::new();
    let files = view.readable_sources(&[&PROPERTIES, &SCRIPT]);
    for path in files.into_iter().filter_map(Source::path) {
        if let Ok(name) = path.strip_prefix(&users) {
            links.push((name, path.to_owned()));
        }
    }
    if has_script {
        let name = Path::new("init.d/registry-preflight.gradle");
        links.push((name, view.in_dir(FILE)));
    }
    let caches = users.join("caches");
    if !is_closed[0] {
        links.push((Path::new("caches"), caches.clone()));
    }
    let wanted = String::from_iter(
        links
            .iter()
            .map(|(name, _)| format!("/{}//", name.display())),
    );
    let mut lines = format!(
        "home=$caches/{own} wanted={}\n{PRUNE}",
        Shell::Posix.word(&wanted)
    );
    for (name, target) in links {
        lines += &format!("point \"$home\"/{} {}\n", word(name), word(&target));
    }
    projector.with_caches(&lines);

    if view.is_warm(&users) {
        projector.mirror(&users, own, KEPT_ENTRIES);
    }
    if is_closed[0]
        && view.is_warm(&caches.join("modules-2"))
        && !view.outside.is_set("GRADLE_RO_DEP_CACHE")
    {
        projector.with_caches(&format!("give GRADLE_RO_DEP_CACHE {}\n", word(&caches)));
    }
    projector.give_cache(HOME, own);
    projector.bypass(&stopping);
    for cache in GRADLE.caches {
        projector.remove_obstacle(&GRADLE, Obstacle::Cache(cache.title));
    }
}
