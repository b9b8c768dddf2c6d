//! Tests that a client on `PATH` gets its projection even if the project has no manifest for it.

use super::home;
use crate::NONE;

const SCOPE: &str = "@a:registry=https://h.test/\n";

#[test]
fn a_client_on_path_is_configured_even_if_the_project_uses_another() {
    let cargo =
        "[source.crates-io]\nreplace-with = 'm'\n[source.m]\nregistry = 'sparse+https://h.test/'\n";
    for (program, file, text, route, projected) in [
        ("bun", "~/.npmrc", SCOPE, "bin/bun", "config-home/.npmrc"),
        ("deno", "~/.npmrc", SCOPE, "bin/deno", "deno-home/.npmrc"),
        (
            "pnpm",
            "~/.config/pnpm/rc",
            SCOPE,
            "bin/pnpm",
            "pnpm10-npmrc",
        ),
        (
            "yarn",
            "~/.yarnrc",
            "\"@a:registry\" \"https://h.test/\"\n",
            "bin/yarn",
            "yarn-npmrc",
        ),
        (
            "yarn",
            "~/.yarnrc.yml",
            "npmRegistryServer: https://h.test\n",
            "yarn-plugin.cjs",
            "yarnrc.yml",
        ),
        (
            "cargo",
            "~/.cargo/config.toml",
            cargo,
            "bin/cargo",
            "cargo-config.toml",
        ),
    ] {
        let mut home = home(&[(file, text), ("package-lock.json", "{}")]);
        let route = home.path(&format!("~/.cache/rp/{route}"));
        home.set("PATH", "<HOME>/bin").project(&[]).exits(0);
        assert!(!route.exists(), "{program} is nowhere");

        home.link(&format!("~/bin/{program}"), "/bin/echo");
        assert_eq!(home.projected(&[]).loud(), NONE, "{program}");
        assert!(
            route.exists()
                && home
                    .read(&format!("~/.cache/rp/{projected}"))
                    .contains("h.test"),
            "{program}"
        );
        // Another client's config file must not change npm's registry.
        assert_eq!(home.path("~/.cache/rp/npmrc").exists(), file == "~/.npmrc");
    }
}

#[test]
fn deno_still_gets_the_home_npmrc_when_userconfig_points_elsewhere() {
    let mut home = home(&[
        ("~/.npmrc", SCOPE),
        ("~/moved", "@b:registry=https://other.test/\n"),
    ]);
    home.link("~/bin/deno", "/bin/echo")
        .set("PATH", "<HOME>/bin")
        .set("NPM_CONFIG_USERCONFIG", "<HOME>/moved")
        .project(&[])
        .exits(0);
    assert!(home.read("~/.cache/rp/deno-home/.npmrc").contains(SCOPE));
    assert!(!home.read("~/.cache/rp/npmrc").contains(SCOPE));
}
