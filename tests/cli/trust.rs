//! Tests that sandboxed code cannot influence the tool, and that no projected value contains a
//! secret.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use crate::support::{BINARY, DIR, Home, PROFILE, Run};
use crate::{LOGIN, MAPPING, NONE, home_with, with_npmrc};

const TOKEN: &str = "ghp_madeUp0For1These2Tests3Only4";
const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nTUFERVVQ\n-----END CERTIFICATE-----\n";

fn mode(home: &Home, name: &str) -> u32 {
    fs::metadata(home.path(name)).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_file_that_the_profile_lets_the_sandbox_write_is_not_projected() {
    let mut home = home_with("~/scratch/npmrc", MAPPING);
    home.link("~/.npmrc", "scratch/npmrc");
    assert!(
        home.projected(&[])
            .export("NPM_CONFIG_USERCONFIG")
            .is_some()
    );
    home.profile(&PROFILE.replace("{read:", "{write: [~/scratch], read:"));
    assert!(
        home.projected(&[])
            .export("NPM_CONFIG_USERCONFIG")
            .is_none()
    );
}

#[test]
fn a_symlink_chain_through_the_project_makes_a_file_untrusted() {
    let mut home = home_with("~/dotfiles/npmrc", MAPPING);
    home.link("~/.npmrc", "work/app/hop")
        .link("~/work/app/hop", "<HOME>/dotfiles/npmrc");
    assert!(
        home.projected(&[])
            .export("NPM_CONFIG_USERCONFIG")
            .is_none()
    );
    home.run(&[])
        .exits(1)
        .never_says("dotfiles")
        .never_says("override_deny");
}

#[test]
fn a_bundle_behind_a_link_in_the_project_is_not_copied() {
    let mut home = with_npmrc(&[MAPPING, "cafile=<HOME>/work/app/ca.pem\n"]);
    home.file("~/private/client.pem", CERTIFICATE)
        .link("~/work/app/ca.pem", "<HOME>/private/client.pem");
    assert_eq!(home.projected(&[]).loud(), ["reference-hidden"]);
    assert!(!home.projection().contains("TUFERVVQ"));
}

#[test]
fn a_secret_embedded_in_another_setting_is_not_projected() {
    for (path, text) in [
        (
            "~/.config/pip/pip.conf",
            "[global]\nindex-url = https://p.test/\ncert = /etc/ca.pem\n  proxy = https://u:TOKEN@q.test/\n",
        ),
        (
            "~/.npmrc",
            "@a:registry=https://n.test/\ncafile=/etc/ca.pem//n.test/:_authToken=TOKEN\n",
        ),
        (
            "~/.npmrc",
            "@a:registry=https://n.test/\nallow-scripts[]=a@git+https://u:TOKEN@g.test/a\n",
        ),
        ("~/.condarc", "channels: [https://c.test/a, t/TOKEN/b]\n"),
        (
            "~/.config/pypoetry/config.toml",
            "[certificates.TOKEN]\ncert = '/etc/hosts'\n",
        ),
    ] {
        let home = home_with(path, &text.replace("TOKEN", TOKEN));
        let outputs = home.project(&["-v"]).exits(0).said() + &home.projection();
        assert!(
            !outputs.to_lowercase().contains(&TOKEN.to_lowercase()),
            "{outputs}"
        );
    }
}

#[test]
fn only_a_path_is_remembered_for_the_next_run() {
    let mut home = home_with("~/.config/go/env", "GOPROXY=https://go.acme.test\n");
    home.file("~/.npmrc", MAPPING)
        .set("NPM_CONFIG_USERCONFIG", "<HOME>/.npmrc");
    home.set(
        "npm_config_userconfig",
        "https://ada:SECRETone@h.test/npmrc",
    )
    .set("PIP_CONFIG_FILE", TOKEN);
    home.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://p.test/\n",
    );
    home.project(&[])
        .exits(0)
        .says("export PIP_CONFIG_FILE=")
        .never_says("SECRET")
        .never_says(TOKEN);
}

#[test]
fn a_token_in_the_final_output_stops_the_run() {
    let home = with_npmrc(&[MAPPING, &format!("//npm.acme.test/:_authToken={TOKEN}\n")]);
    let dir = format!("~/{TOKEN}");
    home.run(&["--project", &dir]).exits(2).never_says(TOKEN);
    assert!(!home.path(&dir).exists());
}

#[test]
fn a_folder_with_other_files_is_never_advised_as_a_grant() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file("~/notes/diary", "");
    for dir in ["~", "~/notes"] {
        let report = home.report(&["--project", dir]);
        assert_eq!(report.0["needs"]["read"], serde_json::json!([]));
        assert!(
            report.finding("projection-unreadable")["fixes"][0]
                .as_str()
                .unwrap()
                .starts_with("give --project another")
        );
    }
}

#[test]
fn advice_names_a_folder_that_the_sandbox_cannot_write() {
    let mut home = with_npmrc(&[MAPPING]);
    home.run(&[]).says("--project ~/.cache/registry-preflight");
    home.profile("filesystem: {allow: [~/.cache]}");
    home.run(&[])
        .says("--project ~/.local/state/registry-preflight")
        .never_says("--project ~/.cache");
}

#[test]
fn a_folder_behind_a_link_in_the_project_is_refused() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file("~/private/keep", "")
        .link("~/work/app/out", "<HOME>/private");
    home.run(&["--project", "out"]).exits(2).says("symlink");
    assert!(!home.path("~/private/npmrc").exists());
}

#[test]
fn only_its_owner_can_write_the_folder_whatever_the_umask() {
    let home = with_npmrc(&[MAPPING]);
    home.shell("sh", r#"umask 0; "$BIN" --project ~/.cache/rp"#)
        .exits(0);
    assert_eq!((mode(&home, "~/.cache"), mode(&home, DIR)), (0o700, 0o755));
    home.shell(
        "sh",
        r#"chmod 777 ~/.cache/rp; "$BIN" --project ~/.cache/rp"#,
    )
    .exits(0);
    assert_eq!(mode(&home, DIR), 0o755);
}

#[test]
fn no_launch_removes_what_another_is_using() {
    let mut home = with_npmrc(&[MAPPING]);
    home.project(&[]).exits(0);
    home.project(&["--only", "cargo"]).exits(0);
    home.project(&["--workdir", "~"]).exits(0);
    assert!(home.path("~/.cache/rp/npmrc").exists());

    // This projection is built only from the project's file and `--token`, with no user file.
    fs::remove_file(home.path("~/.npmrc")).unwrap();
    home.file("~/work/app/.npmrc", MAPPING)
        .file("~/other/file", "")
        .set("T", "forwarded");
    home.project(&["--token", "npm.acme.test=T"]).exits(0);
    home.project(&["--workdir", "~/other"]).exits(0);
    assert!(home.read("~/.cache/rp/npmrc").contains("${T}"));
}

#[test]
fn failing_closed_keeps_every_client_from_the_public_registry() {
    let mut home = with_npmrc(&["registry=https://npm.acme.test/\n", LOGIN]);
    assert!(
        home.projected(&[])
            .loud()
            .contains(&"mapping-refused npm.acme.test".to_owned())
    );
    assert_eq!(
        home.projected(&["--fail-closed"]).loud(),
        ["credential-hidden npm.acme.test"]
    );
    assert!(
        home.projection()
            .contains("registry=https://npm.acme.test/")
    );

    home.file("~/.npmrc", "@acme:registry=https://npm.acme.test/?a=b\n");
    assert_eq!(
        home.projected(&["--fail-closed"]).loud(),
        ["mapping-refused npm.acme.test"]
    );
    assert!(
        home.projection()
            .contains("@acme:registry=https://refused.invalid/")
    );
}

#[test]
fn too_many_registries_are_refused_so_the_environment_stays_usable() {
    let registries =
        (0..5000).map(|n| format!("[registries.r{n}]\nindex = 'sparse+https://c.test/{n}/'\n"));
    let home = home_with("~/.cargo/config.toml", &registries.collect::<String>());
    let report = home.projected(&[]);
    assert_eq!(report.loud(), ["mapping-refused c.test"]);
    assert_eq!(report.0["exports"], serde_json::json!({}));
}

#[test]
fn printed_commands_are_quoted_for_the_shell_in_use() {
    let mut home = with_npmrc(&["//[::1]:4873/:_authToken=SECRETtwo\n", LOGIN]);
    home.file(r"~/a\'b/file", "");
    home.run(&["--workdir", r"~/a\'b"])
        .says(r"a\'\''b'")
        .says("--token '[::1]:4873=");
    home.run(&["--workdir", r"~/a\'b", "--shell", "fish"])
        .says(r"a\\\'b'");
}

#[test]
fn text_from_the_project_is_escaped_in_sarif_and_json() {
    let mut home = Home::new();
    let workdir = "~/w\u{9B}\u{202E}";
    home.file(
        &format!("{workdir}/.cargo/config.toml"),
        "[registries.'[click](x)']\ntoken = 'SECRETone'\n",
    );
    home.run(&["--workdir", workdir, "--format", "sarif"])
        .says(r"\\[click\\](x)");
    let json = home.run(&["--workdir", workdir, "--json"]);
    json.says(r"w\u009b\u202e")
        .never_says("\u{9B}")
        .never_says("\u{202E}");
}

#[test]
fn bytes_that_are_not_utf8_pass_unchanged_or_are_refused_by_name() {
    let home = home_with(
        "~/.cargo/config.toml",
        "[registries.acme]\nindex = 'sparse+https://c.test/'\n",
    );
    let latin1 = OsStr::from_bytes(b"caf\xE9-token");
    let mut command = home.command(BINARY);
    command.env("T", latin1).args([
        "--project",
        DIR,
        "--token",
        "T",
        "--",
        "printenv",
        "CARGO_REGISTRIES_ACME_TOKEN",
    ]);
    assert_eq!(command.output().unwrap().stdout, b"caf\xE9-token\n");
    assert_eq!(home.projected(&[]).loud(), NONE);

    let run = Run::of(home.command(BINARY).env("HOME", home.root().join(latin1)));
    run.exits(2).says("HOME must be valid UTF-8");
}

#[test]
fn a_remark_that_contains_a_token_is_withheld() {
    const TOKEN: &str = "ghp_madeUp4Th1sTestOnly9x7Qz";
    let mut home = crate::with_npmrc(&[
        crate::MAPPING,
        &format!("//npm.acme.test/:_authToken={TOKEN}\n"),
    ]);
    // The remark about a sandbox-writable config file includes its path, and so the token.
    home.file(
        &format!("~/work/app/{TOKEN}/registry-preflight/config.toml"),
        "",
    )
    .set("XDG_CONFIG_HOME", &format!("<HOME>/work/app/{TOKEN}"));
    home.run(&[]).says("so it is withheld").never_says(TOKEN);
}
