//! No project gets less for lack of a manifest: a client on `PATH` is served like one that the project shows.

use super::home;
use crate::NONE;

const SCOPE: &str = "@a:registry=https://h.test/\n";

#[test]
fn a_client_on_path_gets_its_route_where_the_project_shows_another() {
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

        home.link(&format!("~/bin/{program}"), "/bin/true");
        assert_eq!(home.projected(&[]).loud(), NONE, "{program}");
        assert!(
            route.exists()
                && home
                    .read(&format!("~/.cache/rp/{projected}"))
                    .contains("h.test"),
            "{program}"
        );
        // One client's own file must not move npm.
        assert_eq!(home.path("~/.cache/rp/npmrc").exists(), file == "~/.npmrc");
    }
}

#[test]
fn a_moved_user_file_leaves_deno_the_one_in_the_home() {
    let mut home = home(&[
        ("~/.npmrc", SCOPE),
        ("~/moved", "@b:registry=https://other.test/\n"),
    ]);
    home.link("~/bin/deno", "/bin/true")
        .set("PATH", "<HOME>/bin")
        .set("NPM_CONFIG_USERCONFIG", "<HOME>/moved")
        .project(&[])
        .exits(0);
    assert!(home.read("~/.cache/rp/deno-home/.npmrc").contains(SCOPE));
    assert!(!home.read("~/.cache/rp/npmrc").contains(SCOPE));
}
