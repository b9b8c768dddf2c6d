//! The settings of an npmrc, which pnpm and Yarn 1 have under the same keys in their own files.

use crate::model::Kind::{
    Address, Amount, CaFile, Choice, Flag, Folder, Names, NoProxy, Path, Pem, Proxy, Text,
};
use crate::scan::{ANY_SWITCH, Allowed, keys_of};

pub const VARIABLE_PREFIX: &str = "npm_config_";
/// The npmrc key `always-auth`. Under a `//host/path/` prefix, the setting is named after that
/// prefix.
pub const ALWAYS_AUTH: &str = "always-auth";
/// The key of a mapping that is only implied by a login in pnpm's `_auth` table.
pub const IMPLIED: &str = "_auth";

#[rustfmt::skip]
pub const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("ignore-scripts strict-allow-scripts dangerously-allow-all-scripts allow-scripts-pin", Flag),
        ("dangerously-allow-all-builds strict-dep-builds block-exotic-subdeps ignore-pnpmfile", Flag),
        ("strict-ssl verify-store-integrity offline engine-strict ignore-engines bin-links", Flag),
        ("legacy-peer-deps strict-peer-deps strict-peer-dependencies auto-install-peers", Flag),
        ("shamefully-hoist install-links prefer-dedupe frozen-lockfile prefer-frozen-lockfile", Flag),
        ("package-lock package-lock-only omit-lockfile-registry-resolved save save-exact", Flag),
        ("force dry-run production optional minimum-release-age-strict", Flag),
        ("cafile", CaFile),
        ("ca", Pem),
        ("before min-release-age minimum-release-age trust-policy-ignore-after lockfile-version", Amount),
        ("min-release-age-exclude minimum-release-age-exclude trust-policy-exclude allow-scripts", Names),
        ("only-built-dependencies never-built-dependencies ignored-built-dependencies", Names),
        ("hoist-pattern public-hoist-pattern", Names),
        ("allow-git allow-remote allow-file allow-directory", Choice(&["all", "none", "root"])),
        ("trust-policy", Choice(&["off", "no-downgrade"])),
        ("access", Choice(&["restricted", "public", "private"])),
        ("omit include", Choice(&["prod", "dev", "optional", "peer"])),
        ("install-strategy", Choice(&["hoisted", "nested", "shallow", "linked"])),
        ("node-linker", Choice(&["isolated", "hoisted", "pnp"])),
        ("resolution-mode", Choice(&["highest", "time-based", "lowest-direct"])),
        ("verify-deps-before-run", Choice(&["install", "warn", "error", "prompt", "true", "false"])),
        ("replace-registry-host", Choice(&["npmjs", "never", "always"])),
        ("script-shell", Path),
        ("disturl electron_mirror electron-mirror electron_builder_binaries_mirror", Address),
        ("sass_binary_site chromedriver_cdnurl playwright_download_host", Address),
    ],
    &[
        ("always-auth audit fund progress update-notifier prefer-offline prefer-online", Flag),
        ("foreground-scripts format-package-lock rebuild-bundle timing unicode yes if-present", Flag),
        ("save-dev save-prod save-peer save-optional save-bundle init-private provenance", Flag),
        ("git-tag-version commit-hooks sign-git-commit sign-git-tag allow-same-version", Flag),
        ("global json long parseable workspaces workspaces-update include-workspace-root", Flag),
        ("fetch-retries fetch-retry-factor fetch-retry-mintimeout fetch-retry-maxtimeout", Amount),
        ("fetch-timeout network-timeout network-concurrency child-concurrency maxsockets", Amount),
        ("workspace-concurrency modules-cache-max-age dlx-cache-max-age cache-max cache-min", Amount),
        ("logs-max depth searchlimit umask init-version init.version use-node-version", Amount),
        ("cache store-dir cache-dir state-dir cache-folder virtual-store-dir logs-dir", Folder),
        ("prefix global-dir global-bin-dir global-folder init-module node-gyp nodedir", Path),
        ("git shell python editor viewer", Path),
        ("save-prefix", Choice(&["", "~", "^"])),
        ("tag-version-prefix", Choice(&["", "v"])),
        ("tag", Choice(&["latest", "next", "beta", "alpha", "canary", "rc"])),
        ("init-type", Choice(&["module", "commonjs"])),
        ("init-license init.license", Choice(&["MIT", "ISC", "Apache-2.0", "BSD-3-Clause", "UNLICENSED"])),
        ("color", Choice(&["always", "auto", "never", "true", "false"])),
        ("auth-type", Choice(&["legacy", "web"])),
        ("location", Choice(&["global", "user", "project"])),
        ("sbom-format", Choice(&["cyclonedx", "spdx"])),
        ("sbom-type", Choice(&["library", "application", "framework"])),
        ("os", Choice(&["linux", "darwin", "win32"])),
        ("cpu", Choice(&["x64", "arm64", "arm", "ia32"])),
        ("libc", Choice(&["glibc", "musl"])),
        ("package-import-method", Choice(&["auto", "hardlink", "copy", "clone", "clone-or-copy"])),
        ("audit-level", Choice(&["info", "low", "moderate", "high", "critical", "none"])),
        ("loglevel", Choice(&["silent", "error", "warn", "notice", "http", "info", "verbose", "silly"])),
        ("proxy https-proxy http-proxy", Proxy),
        ("noproxy no-proxy", NoProxy),
        ("otp cert certfile node-options user-agent local-address scope message preid browser", Text),
        ("init-author-name init-author-email init-author-url yarn-path global-pnpmfile", Text),
        ("init.author.name init.author.email init.author.url", Text),
    ],
];

pub fn is_known(key: &str) -> bool {
    let mut keys = SETTINGS.into_iter().flat_map(keys_of);
    keys.any(|(own, _)| own == key)
}
