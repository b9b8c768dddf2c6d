//! The clients of npm's registry, and how a project shows which of them it uses.

use crate::model::{Cache, Client, Ecosystem, OwnProxy, ProjectFiles, ProxySupport, Spelling};

pub(super) const NPM_LOCK_FILES: &[&str] = &["package-lock.json", "npm-shrinkwrap.json"];
const PNPM_ROOT_FILES: &[&str] = &["pnpm-lock.yaml", "pnpm-workspace.yaml"];

const fn client(names: &'static [&'static str], title: &'static str) -> Client {
    Client {
        without_mapping: "will ask the public registry instead, and get a 404 or a stranger's package",
        workspace: Some(("package.json", "\"workspaces\"")),
        public_hosts: &["registry.npmjs.org"],
        proxy_support: ProxySupport {
            encodes_slashes: true,
            keeps_own_authority: true,
            ..ProxySupport::any(Spelling::AfterScheme)
        },
        ..Client::new(names, title, Ecosystem::Npm)
    }
}

pub static NPM: Client = Client {
    is_shown_by: shows_npm,
    caches: &[Cache {
        title: "cache",
        variables: &[("npm_config_cache", ""), ("NPM_CONFIG_CACHE", "")],
        mark: "cache",
        on_linux: ".npm",
        on_macos: ".npm",
    }],
    root_files: NPM_LOCK_FILES,
    ..client(&["npm"], "npm")
};

pub static PNPM: Client = Client {
    is_shown_by: |project| {
        project.has_any(PNPM_ROOT_FILES) || project.pinned_version("pnpm").is_some()
    },
    caches: &[Cache {
        title: "store",
        variables: &[
            ("PNPM_CONFIG_STORE_DIR", ""),
            ("npm_config_store_dir", ""),
            ("PNPM_HOME", "store"),
            ("XDG_DATA_HOME", "pnpm/store"),
        ],
        mark: "store-dir",
        on_linux: ".local/share/pnpm/store",
        on_macos: "Library/pnpm/store",
    }],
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
    programs: &["yarn"],
    is_shown_by: |project| {
        let is_some_yarn =
            project.has_any(&["yarn.lock", ".yarnrc"]) || project.pinned_version("yarn").is_some();
        is_some_yarn && !shows_berry(project)
    },
    public_hosts: &["registry.yarnpkg.com"],
    root_files: &["yarn.lock"],
    ..client(&["yarn", "yarn1", "yarn-classic"], "Yarn 1")
};

pub static BERRY: Client = Client {
    programs: &["yarn"],
    is_shown_by: shows_berry,
    public_hosts: &["registry.yarnpkg.com"],
    caches: &[
        Cache {
            title: "cache",
            variables: &[("YARN_GLOBAL_FOLDER", ""), ("XDG_DATA_HOME", "yarn/berry")],
            mark: "globalFolder",
            on_linux: ".yarn/berry",
            on_macos: ".yarn/berry",
        },
        Cache {
            title: "temporary folder",
            variables: &[("TMPDIR", "")],
            mark: "",
            on_linux: "/tmp",
            on_macos: "/tmp",
        },
    ],
    root_files: &["yarn.lock"],
    own_proxy: Some(OwnProxy {
        setting: "httpsProxy",
        variables: &["YARN_HTTPS_PROXY", "YARN_PLUGINS"],
    }),
    ..client(&["berry", "yarn-berry"], "Yarn Berry")
};

pub static BUN: Client = Client {
    is_shown_by: |project| {
        project.has_any(&["bun.lock", "bun.lockb", "bunfig.toml"])
            || project.pinned_version("bun").is_some()
    },
    root_files: &["bun.lock", "bun.lockb"],
    ..client(&["bun"], "Bun")
};

pub static DENO: Client = Client {
    is_shown_by: |project| project.has_any(&["deno.json", "deno.jsonc", "deno.lock"]),
    root_files: &["deno.lock"],
    ..client(&["deno"], "Deno")
};

pub static COREPACK: Client = Client {
    own_token_variables: Some("COREPACK_NPM_TOKEN"),
    ..client(&["corepack"], "Corepack")
};

fn shows_berry(project: &dyn ProjectFiles) -> bool {
    match project.pinned_version("yarn") {
        Some(version) => version >= 2,
        None => {
            project.has_any(&[".yarnrc.yml"])
                || project.head("yarn.lock", 512).contains("__metadata")
        }
    }
}

fn shows_npm(project: &dyn ProjectFiles) -> bool {
    let others = [&PNPM, &YARN, &BERRY, &BUN, &DENO];
    project.has_any(NPM_LOCK_FILES)
        || (project.has_any(&["package.json"])
            && !others.iter().any(|other| project.includes(other)))
}
