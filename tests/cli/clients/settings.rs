//! Tests that a hidden file's settings are projected if they cannot hold a secret, and are reported
//! otherwise.

use super::{home, maven_settings};
use crate::support::Home;

/// Builds the projection, and returns the printed exports followed by the text of its files.
fn exports_and_files(home: &Home) -> String {
    home.project(&[]).exits(0).stdout.clone() + &home.projection()
}

#[test]
fn an_unknown_boolean_setting_is_projected() {
    let maven = maven_settings("<newGuard>true</newGuard>");
    let nuget = "<configuration><config><add key='newGuard' value='true'/></config>\
<packageSources><add key='a' value='https://h.test/'/></packageSources></configuration>";
    for (file, text, carried) in [
        ("~/.npmrc", "new-guard=true", "new-guard=true"),
        (
            "~/.config/pnpm/config.yaml",
            "newGuard: true",
            "PNPM_CONFIG_NEW_GUARD='true'",
        ),
        ("~/.yarnrc", "new-guard true", "new-guard=true"),
        ("~/.yarnrc.yml", "newGuard: true", "newGuard: true"),
        (
            "~/.bunfig.toml",
            "[install.new]\nguard = true",
            "new.guard = true",
        ),
        (
            "~/.config/pip/pip.conf",
            "[install]\nnew-guard = true",
            "new-guard = true",
        ),
        (
            "~/.config/uv/uv.toml",
            "new-guard = true",
            "new-guard = true",
        ),
        (
            "~/.config/pypoetry/config.toml",
            "[installer]\nnew-guard = true",
            "POETRY_INSTALLER_NEW_GUARD='true'",
        ),
        (
            "~/.cargo/config.toml",
            "[net]\nnew-guard = true",
            "CARGO_NET_NEW_GUARD='true'",
        ),
        ("~/.config/go/env", "GONEWGUARD=true", "GONEWGUARD=true"),
        ("~/.m2/settings.xml", &maven, "<newGuard>true</newGuard>"),
        (
            "~/.bundle/config",
            "BUNDLE_NEW_GUARD: \"true\"",
            "BUNDLE_NEW_GUARD: \"true\"",
        ),
        ("~/.gemrc", ":new_guard: true", ":new_guard: true"),
        (
            "~/.nuget/NuGet/NuGet.Config",
            nuget,
            "key=\"newGuard\" value=\"true\"",
        ),
        ("~/.condarc", "new_guard: True", "new_guard: true"),
    ] {
        let all = exports_and_files(&home(&[(file, text)]));
        assert!(all.contains(carried), "{file}: {all}");
    }
}

#[test]
fn counts_dates_choices_and_paths_are_carried_with_their_references_expanded() {
    let npmrc = "min-release-age=${DAYS}\nbefore=\"Jan 1, 2024\"\naccess=restricted\nscript-shell=/bin/sh\n\
cache=${HOME}/work/app/.cache\nlogs-dir=~/unwritable\n";
    let mut home = home(&[("~/.npmrc", npmrc)]);
    let all = exports_and_files(home.set("DAYS", "7"));
    for line in [
        "min-release-age=7",
        "Jan 1, 2024",
        "access=restricted",
        "script-shell=/bin/sh",
        "/home/work/app/.cache",
    ] {
        assert!(all.contains(line), "{line}: {all}");
    }
    assert!(!all.contains("unwritable"));
}

#[test]
fn what_may_be_a_secret_is_left_out_and_named_by_its_key_or_its_line() {
    let npmrc = "audit=false\notp=123456\nmin-release-age=7SECRETone\nSECRETtwo\nSECRETthree=1\n\
script-shell=SECRETfour\nignore-scripts=true\n";
    let home = home(&[("~/.npmrc", npmrc)]);
    home.project(&["-v"])
        .says("min-release-age, otp, script-shell and the settings on lines 4, 5")
        .never_says("SECRET");
    assert!(
        home.projection()
            .ends_with("run)\naudit=false\nignore-scripts=true\n")
    );
}

#[test]
fn a_url_whose_password_contains_a_list_separator_is_refused_entirely() {
    for (file, text) in [
        (
            "~/.config/pip/pip.conf",
            "[global]\nextra-index-url = https://ada:2024 more SECRETone@h.test/s\n",
        ),
        (
            "~/.condarc",
            "channels: [https://ada:2024,SECRETone@h.test/s]\n",
        ),
        (
            "~/.gemrc",
            ":sources: [https://ada:2024,SECRETone@h.test/s]\n",
        ),
    ] {
        let home = home(&[(file, text)]);
        home.project(&["-v", "--fail-closed"])
            .says("mapping-refused")
            .never_says("SECRET")
            .never_says("2024");
        assert!(
            !home.projection().contains("SECRET") && !home.projection().contains("2024"),
            "{file}"
        );
    }
    home(&[])
        .set("UV_INDEX", "https://ada:2024 SECRETone@h.test/s")
        .profile("workdir: {access: readwrite}")
        .project(&["-v"])
        .never_says("SECRET")
        .never_says("2024");
}
