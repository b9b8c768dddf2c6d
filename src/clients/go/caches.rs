//! go's three caches. The user's modules stay usable, since their folder has the layout of a proxy.

use std::path::Path;

use super::{DIRECT, ENV_FILE, GO, VARIABLE};
use crate::model::{Cache, OwnCache, Target};
use crate::projection::{Obstacle, Projector};
use crate::text::encoding::percent_encode_path;
use crate::text::quote::Shell;

pub(super) static ALL: [Cache; 3] = [
    Cache {
        variables: &[("GOMODCACHE", ""), ("GOPATH", "pkg/mod")],
        setting: "GOMODCACHE",
        ..Cache::new(
            "module cache",
            "go/pkg/mod",
            OwnCache::new("go/pkg/mod", &[]),
        )
    },
    Cache {
        variables: &[("GOPATH", "")],
        setting: "GOPATH",
        written: "pkg/sumdb",
        ..Cache::new("checksums", "go", OwnCache::new("go", &[]))
    },
    Cache {
        variables: &[("GOCACHE", ""), ("XDG_CACHE_HOME", "go-build")],
        setting: "GOCACHE",
        on_macos: "Library/Caches/go-build",
        ..Cache::new(
            "build cache",
            ".cache/go-build",
            OwnCache::new("go-build", &[("GOCACHE", "")]),
        )
    },
];

/// Puts `$modules` before the proxies that go would use, which its variable or else its file gives.
const PROXY_FIRST: &str = r#"proxies=${GOPROXY-}
if [ -z "$proxies" ] && [ -r "${GOENV:-$usual}" ]; then
  while IFS= read -r line; do
    case $line in GOPROXY=*) proxies=${line#*=} ;; esac
  done <"${GOENV:-$usual}"
fi
case $proxies in "$modules",*) ;; *) give GOPROXY "$modules,${proxies:-https://proxy.golang.org,direct}" ;; esac
"#;

/// Gives go a module cache and a `GOPATH` of the project's own, where the user's are read-only.
pub fn give(projector: &mut Projector<'_, '_>) {
    let [modules, checksums, _] = &ALL;
    projector.serve(GO.ecosystem);
    let users_modules = projector.cache_folder(&GO, modules);
    let mut module_cache = users_modules
        .as_ref()
        .and_then(|path| path.to_str())
        .map(str::to_owned);
    if let Some(users) = projector.closed_cache(&GO, modules)
        && projector.view.can_keep_usable(&users)
        && let Some(own) = projector.own_cache(modules.own.folder)
    {
        if projector.view.is_warm(&users) {
            keep_modules_usable(projector, &users, &own);
        }
        projector.export_or_give("GOMODCACHE", &own);
        projector.mend(&GO, Obstacle::Cache(modules.title));
        module_cache = Some(own);
    }
    // go keeps what it has heard from the checksum database in GOPATH, and no variable moves that alone.
    if let Some(module_cache) = module_cache
        && let Some(users) = projector.closed_cache(&GO, checksums)
        && projector.view.can_keep_usable(&users)
        && let Some(own) = projector.own_cache(checksums.own.folder)
    {
        if projector.view.is_warm(&users) {
            projector.mirror(&users, &own, &["bin", "src"]);
        }
        projector.export_or_give("GOMODCACHE", &module_cache);
        projector.export_or_give("GOPATH", &own);
        projector.mend(&GO, Obstacle::Cache(checksums.title));
    }
}

fn keep_modules_usable(projector: &mut Projector<'_, '_>, users: &Path, own: &str) {
    let downloads = users.join("cache/download");
    let outside = projector.view.outside;
    let config = if outside.is_macos {
        outside.home.join("Library/Application Support")
    } else {
        outside.folder_from("XDG_CONFIG_HOME", ".config")
    };
    let url = format!(
        "file://{}",
        percent_encode_path(downloads.as_os_str().as_encoded_bytes())
    );
    let usual = config.join("go/env");
    projector.inside(&format!(
        "modules={} usual={}\n{PROXY_FIRST}",
        Shell::Posix.word(&url),
        Shell::Posix.word(&usual.to_string_lossy())
    ));

    // go asks no proxy for a private module, so those get links. Lock files must stay writable.
    const MAX_PREFIXES: usize = 16;
    let sources = projector.view.users_sources(&[&ENV_FILE, &VARIABLE]);
    let private = sources
        .iter()
        .flat_map(|source| &source.mappings)
        .filter(|own| DIRECT.contains(&own.key));
    let mut patterns = Vec::new();
    for mapping in private.take(MAX_PREFIXES) {
        let Ok(Target::Word(prefix)) = &mapping.target else {
            continue;
        };
        for below in ["", "/*", "/*/*", "/*/*/*"] {
            patterns.extend(
                ["*.mod", "*.info", "*.zip", "*.ziphash"]
                    .map(|files| format!("{}{below}/@v/{files}", in_cache_spelling(prefix))),
            );
        }
    }
    if !patterns.is_empty() {
        projector.mirror(
            &downloads,
            &format!("{own}/cache/download"),
            &Vec::from_iter(patterns.iter().map(String::as_str)),
        );
    }
}

/// The cache has `!a` for `A`, since file systems may ignore case.
fn in_cache_spelling(prefix: &str) -> String {
    let spell = |c: char| {
        if c.is_ascii_uppercase() {
            format!("!{}", c.to_ascii_lowercase())
        } else {
            c.to_string()
        }
    };
    prefix.trim_end_matches('/').chars().map(spell).collect()
}
