//! Defines the npm-compatible clients, and how to detect which of them a project uses.

use crate::model::{
    Cache, Client, Ecosystem, ForLoopback, ProjectFiles, ProxySupport, ProxyUse, Quirk, Spelling,
};

pub(super) const NPM_LOCK_FILES: &[&str] = &["package-lock.json", "npm-shrinkwrap.json"];
const PNPM_ROOT_FILES: &[&str] = &["pnpm-lock.yaml", "pnpm-workspace.yaml"];

pub(super) const PNPM_WRAPPERS: &[&str] = &["bin/pnpm", "bin/pnpx"];
pub(super) const YARN_WRAPPERS: &[&str] = &["bin/yarn", "bin/yarnpkg"];

const FROM_NPMRC: ProxyUse = ProxyUse {
    variables: &["npm_config_https_proxy", "npm_config_proxy"],
    exception_variables: &["npm_config_noproxy"],
    reads_ranges: false,
    ..ProxyUse::USUAL
};
const NO_SETTING: ProxyUse = ProxyUse {
    has_setting: false,
    reads_ranges: false,
    ..ProxyUse::USUAL
};

const fn client(names: &'static [&'static str], title: &'static str) -> Client {
    Client {
        without_mapping: "will ask the public registry, and get a 404 or a stranger's package",
        workspace: Some(("package.json", "\"workspaces\"")),
        public_hosts: &["registry.npmjs.org"],
        proxy_use: FROM_NPMRC,
        proxy_support: ProxySupport {
            encodes_slashes: true,
            keeps_own_authority: true,
            ..ProxySupport::any(Spelling::AfterScheme)
        },
        ..Client::new(names, title, Ecosystem::Npm)
    }
}

/// Shell code that switches npm's cache for commands such as `npx`, which create symlinks to
/// programs in the cache.
const WITH_LINKED_PROGRAMS: &str = r#"case " ${0##*/} $* " in " npx "* | *" exec "* | *" x "* | *" init "* | *" create "*)
  unset NPM_CONFIG_CACHE
  export npm_config_cache="$caches/npm" ;;
esac
"#;

pub static NPM: Client = Client {
    is_shown_by: shows_npm,
    proxy_use: ProxyUse {
        for_loopback: ForLoopback::Wrapper("bin/npm"),
        ..FROM_NPMRC
    },
    caches: &[Cache {
        variables: &[("npm_config_cache", ""), ("NPM_CONFIG_CACHE", "")],
        setting: "cache",
        is_for_downloads: true,
        quirk: Quirk::LinkingCommands(&["bin/npm", "bin/npx"], WITH_LINKED_PROGRAMS),
        ..Cache::new("cache", ".npm", "npm")
    }],
    root_files: NPM_LOCK_FILES,
    ..client(&["npm"], "npm")
};

pub static PNPM: Client = Client {
    is_shown_by: |project| {
        project.has_any(PNPM_ROOT_FILES) || project.pinned_version("pnpm").is_some()
    },
    // pnpm 10 uses `npm_config_*` variables that npm warns about, so only a wrapper sets them.
    caches: &[
        Cache {
            variables: &[
                ("PNPM_CONFIG_STORE_DIR", ""),
                ("npm_config_store_dir", ""),
                ("PNPM_HOME", "store"),
                ("XDG_DATA_HOME", "pnpm/store"),
            ],
            setting: "store-dir",
            on_macos: "Library/pnpm/store",
            is_for_downloads: true,
            quirk: Quirk::NamedIn("node_modules/.modules.yaml"),
            in_wrappers: Some((PNPM_WRAPPERS, "npm_config_store_dir")),
            ..Cache::new("store", ".local/share/pnpm/store", "pnpm/store")
        },
        Cache {
            variables: &[
                ("PNPM_CONFIG_CACHE_DIR", ""),
                ("npm_config_cache_dir", ""),
                ("XDG_CACHE_HOME", "pnpm"),
            ],
            setting: "cache-dir",
            on_macos: "Library/Caches/pnpm",
            is_for_downloads: true,
            in_wrappers: Some((PNPM_WRAPPERS, "npm_config_cache_dir")),
            ..Cache::new("cache", ".cache/pnpm", "pnpm/cache")
        },
        Cache {
            variables: &[
                ("PNPM_CONFIG_STATE_DIR", ""),
                ("npm_config_state_dir", ""),
                ("XDG_STATE_HOME", "pnpm"),
            ],
            setting: "state-dir",
            in_wrappers: Some((PNPM_WRAPPERS, "npm_config_state_dir")),
            ..Cache::new("state", ".local/state/pnpm", "pnpm/state")
        },
        Cache {
            variables: &[("XDG_RUNTIME_DIR", "")],
            is_for_some_versions: true,
            in_wrappers: Some((PNPM_WRAPPERS, "XDG_RUNTIME_DIR")),
            is_exported: false,
            ..Cache::new("locks", "/tmp", "pnpm/locks")
        },
    ],
    proxy_use: ProxyUse {
        variables: &[
            "npm_config_https_proxy",
            "npm_config_proxy",
            "PNPM_CONFIG_HTTPS_PROXY",
            "PNPM_CONFIG_HTTP_PROXY",
        ],
        exception_variables: &["npm_config_noproxy", "PNPM_CONFIG_NO_PROXY"],
        ..FROM_NPMRC
    },
    root_files: PNPM_ROOT_FILES,
    ..client(&["pnpm"], "pnpm")
};

pub(super) static RECENT_PNPM: Client = Client {
    programs: &["pnpm"],
    is_shown_by: |project| {
        project.includes(&PNPM)
            && project
                .pinned_version("pnpm")
                .is_none_or(|version| version >= 11)
    },
    public_hosts: &[],
    workspace: None,
    ..client(&[], "pnpm 11 or later")
};

pub static YARN: Client = Client {
    proxy_use: ProxyUse {
        variables: &[
            "YARN_HTTPS_PROXY",
            "npm_config_https_proxy",
            "npm_config_proxy",
        ],
        exception_variables: &[],
        ..FROM_NPMRC
    },
    programs: &["yarn"],
    is_shown_by: |project| {
        let is_some_yarn =
            project.has_any(&["yarn.lock", ".yarnrc"]) || project.pinned_version("yarn").is_some();
        is_some_yarn && !shows_berry(project)
    },
    public_hosts: &["registry.yarnpkg.com"],
    // Yarn 1 skips a read-only cache, but does not detect one that Landlock blocks. `YARN_*`
    // variables would break Yarn Berry.
    minor_caches: &[Cache {
        variables: &[("YARN_CACHE_FOLDER", ""), ("XDG_CACHE_HOME", "yarn")],
        on_macos: "Library/Caches/Yarn",
        quirk: Quirk::OnlyIfForbidden,
        in_wrappers: Some((YARN_WRAPPERS, "npm_config_preferred_cache_folder")),
        is_exported: false,
        ..Cache::new("cache", ".cache/yarn", "yarn")
    }],
    root_files: &["yarn.lock"],
    ..client(&["yarn", "yarn1", "yarn-classic"], "Yarn 1")
};

pub static BERRY: Client = Client {
    programs: &["yarn"],
    is_shown_by: shows_berry,
    public_hosts: &["registry.yarnpkg.com"],
    caches: &[
        Cache {
            variables: &[("YARN_GLOBAL_FOLDER", ""), ("XDG_DATA_HOME", "yarn/berry")],
            setting: "globalFolder",
            links: &["cache/*.zip"],
            ..Cache::new("cache", ".yarn/berry", "berry")
        },
        Cache::temporary(YARN_WRAPPERS),
    ],
    root_files: &["yarn.lock"],
    proxy_use: ProxyUse {
        by_hand: Some("add httpsProxy: \"${HTTPS_PROXY:-}\" to the project's .yarnrc.yml"),
        variables: &["YARN_HTTPS_PROXY"],
        reads_ranges: false,
        ..ProxyUse::USUAL
    },
    ..client(&["berry", "yarn-berry"], "Yarn Berry")
};

pub static BUN: Client = Client {
    proxy_use: ProxyUse {
        for_loopback: ForLoopback::Wrapper("bin/bun"),
        ..NO_SETTING
    },
    caches: &[Cache {
        variables: &[
            ("BUN_INSTALL_CACHE_DIR", ""),
            ("BUN_INSTALL", "install/cache"),
            ("XDG_CACHE_HOME", ".bun/install/cache"),
        ],
        setting: "install.cache.dir",
        links: &["*@@@*", "@*/*@@@*"],
        ..Cache::new("cache", ".bun/install/cache", "bun")
    }],
    is_shown_by: |project| {
        project.has_any(&["bun.lock", "bun.lockb", "bunfig.toml"])
            || project.pinned_version("bun").is_some()
    },
    root_files: &["bun.lock", "bun.lockb"],
    ..client(&["bun"], "Bun")
};

/// Shell code that copies the npm packages in `deno.lock` from the user's cache, because Deno does
/// not load them through symlinks.
const COPY_LOCKED_PACKAGES: &str = r#"project=$PWD
while [ -n "$project" ] && [ ! -f "$project/deno.lock" ]; do project=${project%/*}; done
lock=$project/deno.lock seen=$caches/deno/copied-for.lock
if [ -f "$lock" ] && ! cmp -s "$lock" "$seen" && mkdir -p "$caches/deno"; then
  wanted=$(sed -n 's|^ *"\(.[^@]*\)@\([0-9][^"_]*\)[^"]*": {.*|/\1/\2|p' "$lock")
  find "$users/npm" -mindepth 3 -name '[0-9]*.*.*' -prune -print 2>/dev/null | grep -F "${wanted:-//}" | while IFS= read -r package; do
    copy=$caches/deno${package#"$users"}
    [ ! -e "$copy" ] && mkdir -p "${copy%/*}" || continue
    [ -e "${copy%/*}/registry.json" ] || cp "${package%/*}/registry.json" "${copy%/*}"
    cp -R "$package" "$copy.$$" && mv "$copy.$$" "$copy"
  done
  cp "$lock" "$seen"
fi
"#;

pub static DENO: Client = Client {
    proxy_use: NO_SETTING,
    caches: &[Cache {
        variables: &[("DENO_DIR", ""), ("XDG_CACHE_HOME", "deno")],
        on_macos: "Library/Caches/deno",
        is_for_downloads: true,
        links: &["remote/*/*/*"],
        quirk: Quirk::Copies("bin/deno", COPY_LOCKED_PACKAGES),
        ..Cache::new("cache", ".cache/deno", "deno")
    }],
    is_shown_by: |project| project.has_any(&["deno.json", "deno.jsonc", "deno.lock"]),
    root_files: &["deno.lock"],
    ..client(&["deno"], "Deno")
};

pub static COREPACK: Client = Client {
    // Its shims have the names of the clients that it fetches.
    programs: &["corepack", "pnpm", "yarn"],
    caches: &[Cache {
        variables: &[("COREPACK_HOME", ""), ("XDG_CACHE_HOME", "node/corepack")],
        links: &["v1/*/*", "lastKnownGood.json"],
        ..Cache::new("cache", ".cache/node/corepack", "corepack")
    }],
    proxy_use: ProxyUse {
        by_hand: Some("set NODE_USE_ENV_PROXY=1 in the sandbox"),
        variables: &["NODE_USE_ENV_PROXY"],
        is_switch: true,
        ..NO_SETTING
    },
    own_token_variables: Some("COREPACK_NPM_TOKEN"),
    ..client(&["corepack"], "Corepack")
};

fn shows_berry(project: &dyn ProjectFiles) -> bool {
    match project.pinned_version("yarn") {
        Some(version) => version >= 2,
        None => {
            project.has_any(&[".yarnrc.yml"]) || project.mentions("yarn.lock", 512, "__metadata")
        }
    }
}

fn shows_npm(project: &dyn ProjectFiles) -> bool {
    let others = [&PNPM, &YARN, &BERRY, &BUN, &DENO];
    project.has_any(NPM_LOCK_FILES)
        || (project.has_any(&["package.json"])
            && !others.iter().any(|other| project.includes(other)))
}
