//! Gives go writable caches in the sandbox. The user's downloaded modules stay usable, because
//! their folder has the layout of a module proxy.

use std::path::Path;

use super::{CACHES, DIRECT, ENV_FILE, GO, VARIABLE};
use crate::model::{SourceList, Target};
use crate::projection::{Obstacle, Projector};
use crate::text::encoding::{mark_capitals, percent_encode_path};
use crate::text::quote::Shell;

/// Shell code that prepends `$modules` to the proxy list, which comes from `GOPROXY` or else from
/// go's env file.
const PROXY_FIRST: &str = r#"proxies=${GOPROXY-}
if [ -z "$proxies" ] && [ -r "${GOENV:-$usual}" ]; then
  while IFS= read -r line; do
    case $line in GOPROXY=*) proxies=${line#*=} ;; esac
  done <"${GOENV:-$usual}"
fi
case $proxies in "$modules",*) ;; *) give GOPROXY "$modules,${proxies:-https://proxy.golang.org,direct}" ;; esac
"#;

/// Gives go a per-repository module cache and `GOPATH` if the user's are read-only.
pub fn give(projector: &mut Projector<'_>) {
    let [modules, checksums, _] = &CACHES;
    projector.serve(GO.ecosystem);
    let Some(users_modules) = projector.cache_folder(&GO, modules) else {
        return;
    };
    let closed = |projector: &Projector<'_>, cache| {
        let folder = projector.closed_cache(&GO, cache);
        folder.filter(|folder| projector.view.can_keep_usable(folder))
    };
    // go caches the checksum database in GOPATH, and no variable moves only that cache.
    let closed_gopath = closed(projector, checksums);
    if closed(projector, modules).is_some() {
        if projector.view.is_warm(&users_modules) {
            keep_modules_usable(projector, &users_modules, modules.folder);
        }
        projector.give_cache("GOMODCACHE", modules.folder);
        projector.remove_obstacle(&GO, Obstacle::Cache(modules.title));
    } else if closed_gopath.is_some() && !projector.has_exported("GOMODCACHE") {
        projector.export_text("GOMODCACHE", &users_modules.to_string_lossy());
    }
    if let Some(users) = closed_gopath {
        if projector.view.is_warm(&users) {
            projector.mirror(&users, checksums.folder, &["bin", "src"]);
        }
        projector.give_cache("GOPATH", checksums.folder);
        projector.remove_obstacle(&GO, Obstacle::Cache(checksums.title));
    }
}

fn keep_modules_usable(projector: &mut Projector<'_>, users: &Path, own: &str) {
    let downloads = users.join("cache/download");
    let outside = projector.view.outside;
    let config = if outside.is_macos {
        outside.home.join("Library/Application Support")
    } else {
        outside.folder_from("XDG_CONFIG_HOME", ".config")
    };
    let path = percent_encode_path(downloads.as_os_str().as_encoded_bytes());
    let url = format!("file://{path}");
    let usual = config.join("go/env");
    projector.with_caches(&format!(
        "modules={} usual={}\n{PROXY_FIRST}",
        Shell::Posix.word(&url),
        Shell::Posix.word(&usual.to_string_lossy())
    ));

    // go bypasses proxies for private modules, so those are symlinked. Lock files must stay
    // writable.
    const MAX_PREFIXES: usize = 16;
    let sources = projector.view.users_sources(&[&ENV_FILE, &VARIABLE]);
    let private = sources.mappings().filter(|own| DIRECT.contains(&own.key));
    let mut patterns = Vec::new();
    for mapping in private.take(MAX_PREFIXES) {
        let Ok(Target::Word(prefix)) = &mapping.target else {
            continue;
        };
        // The cache has `!a` for `A`, because file systems may ignore case.
        let prefix = mark_capitals(prefix.trim_end_matches('/'), '!');
        for below in ["", "/*", "/*/*", "/*/*/*"] {
            for files in ["*.mod", "*.info", "*.zip", "*.ziphash"] {
                patterns.push(format!("{prefix}{below}/@v/{files}"));
            }
        }
    }
    if !patterns.is_empty() {
        let patterns = Vec::from_iter(patterns.iter().map(String::as_str));
        projector.mirror(&downloads, &format!("{own}/cache/download"), &patterns);
    }
}
