//! Tests upgrades from earlier releases. `tests/released` holds the files that each release stored.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::samples::SAMPLES;
use crate::support::{BINARY, DIR, Home, profiles};

/// The `eval` command, with the same options that the earlier releases were run with.
const STEP: &str = r#"eval $("$BIN" -q --project ~/.cache/rp --client bun --token a.acme.test=T --token cargo.acme.test=T)"#;

const VERSIONS: [&str; 3] = ["0.1.0", "0.2.0", "0.3.0"];

fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/released")
        .join(name)
}

fn copy_into(home: &mut Home, from: &Path, to: &str) {
    for entry in fs::read_dir(from).unwrap().flatten() {
        let name = format!("{to}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            copy_into(home, &entry.path(), &name);
        } else {
            home.file(&name, &fs::read_to_string(entry.path()).unwrap());
        }
    }
}

/// Returns a home with the projection folder that `version` wrote, and the shell code it printed.
fn left_by(version: &str) -> (Home, String) {
    let released = |name: &str| released(version).join(name);
    let mut home = Home::new();
    home.set("T", "forwardedtoken")
        .set("MAVEN_OPTS", "-Dpassword=hunter2")
        .set("XDG_CONFIG_DIRS", "/a:/b")
        .set("NPM_CONFIG_USERCONFIG", "<HOME>/moved-npmrc");
    copy_into(&mut home, &released("dir"), DIR);
    for line in fs::read_to_string(released("links.txt")).unwrap().lines() {
        let (name, target) = line.split_once(' ').unwrap();
        home.link(&format!("{DIR}/{name}"), target);
    }
    let exports = home.fill(&fs::read_to_string(released("exports.txt")).unwrap());
    (home, exports)
}

fn variables_after(home: &Home, script: &str) -> String {
    home.shell("sh", &format!("{script} && env | sort"))
        .exits(0)
        .stdout
        .clone()
}

#[test]
fn a_run_after_an_upgrade_matches_a_fresh_run() {
    for version in VERSIONS {
        let (mut home, exports) = left_by(version);
        for sample in SAMPLES {
            let path = if sample.path == ".npmrc" {
                "moved-npmrc"
            } else {
                sample.path
            };
            home.file(path, &sample.filled());
        }
        let carried_on = variables_after(&home, &format!("{exports} {STEP}"));
        let npmrc = home.read("~/.cache/rp/npmrc");
        assert!(npmrc.contains("npm.acme.test"), "{npmrc}");

        fs::remove_dir_all(home.path(DIR)).unwrap();
        assert_eq!(carried_on, variables_after(&home, STEP));
        assert_eq!(npmrc, home.read("~/.cache/rp/npmrc"));
    }
}

#[test]
fn a_run_with_no_sources_removes_an_old_releases_files_and_exports() {
    for version in VERSIONS {
        let (home, exports) = left_by(version);
        let undone = variables_after(&home, &format!("{exports} {STEP}"));
        assert_eq!(undone, variables_after(&home, "true"));
        assert_eq!(fs::read_dir(home.path(DIR)).unwrap().count(), 0);
    }
}

fn stored(name: &str) -> String {
    fs::read_to_string(released("0.2.0").join(name)).unwrap()
}

/// The home in which 0.2.0 wrote its profiles and `run` folder, with a launcher that does nothing.
fn home_of_the_release() -> Home {
    let mut home = Home::new();
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("T", "forwardedtoken")
        .set("PATH", "<HOME>/bin")
        .file(
            "~/.npmrc",
            "@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken=SECRETone\n",
        )
        .file(
            "~/.config/pip/pip.conf",
            "[global]\nindex-url = https://pypi.acme.test/simple\n",
        )
        .file("~/.srt-settings.json", &stored("profiles/srt.json"))
        .link("~/bin/srt", "/bin/echo");
    home
}

#[test]
fn a_0_2_0_config_file_keeps_its_meaning() {
    let mut home = home_of_the_release();
    fs::remove_file(home.path("~/bin/srt")).unwrap();
    home.file(
        "~/.config/registry-preflight/config.toml",
        &stored("config.toml"),
    );
    assert_eq!(home.report(&[]).0["sandbox"], "srt");
    let launch = home.run(&["run", "--dry-run", "srt", "--", "true"]);
    launch
        .exits(0)
        .says("files.acme.test")
        .says("npm.acme.test (npm): proxy")
        .says("pypi.acme.test (python): variable");
}

#[test]
fn an_old_run_folder_is_kept_until_it_expires() {
    assert_run_folder_is_kept("0.2.0");
    assert_run_folder_is_kept("0.3.0");
}

fn assert_run_folder_is_kept(version: &str) {
    let mut home = home_of_the_release();
    const STATE: &str = "~/.local/state/registry-preflight";
    copy_into(&mut home, &released(version).join("state"), STATE);
    let folder = fs::read_dir(home.path(STATE))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let before = home.text_below(folder.to_str().unwrap());
    home.run(&["run", "srt", "--", "true"]).exits(0);
    assert!(
        before.contains("npm.acme.test") && before == home.text_below(folder.to_str().unwrap())
    );

    // A launch with the same registries may reuse the folder, which would keep it alive.
    home.file("~/.npmrc", "@acme:registry=https://other.acme.test/\n");
    fs::File::open(&folder)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    home.run(&["run", "srt", "--", "true"]).exits(0);
    assert!(!folder.exists());
}

#[test]
fn a_profile_fixed_by_0_2_0_works_with_eval_run_and_fix() {
    let profiles = [
        (
            "omac.json",
            "~/.config/omac/sandbox-profiles/default.json",
            "omac sandbox run -- true",
        ),
        ("srt.json", "~/.srt-settings.json", "srt -- true"),
        ("claude.json", "~/.claude/settings.json", "claude"),
        (
            "nono.json",
            "~/.config/nono/profiles/default.json",
            "nono run --profile default -- true",
        ),
        ("codex.toml", "~/.codex/config.toml", "codex"),
    ];
    for (name, place, launcher) in profiles {
        let mut home = home_of_the_release();
        let text = home.fill(&stored(&format!("profiles/{name}")));
        home.file(place, &text);
        let launcher = Vec::from_iter(launcher.split(' '));
        let sandbox = ["--sandbox", launcher[0], "--ignore", "credential-hidden"];
        let by_eval =
            home.report(&[&sandbox[..], &["--project", "~/.cache/registry-preflight"]].concat());
        assert_eq!(by_eval.loud(), [""; 0], "{name}");
        let by_run = home.run(
            &[
                &["run", "--dry-run", "--fail-on", "warning"],
                &sandbox[..],
                &launcher,
            ]
            .concat(),
        );
        by_run.exits(0).says("NPM_CONFIG_USERCONFIG=");

        home.run(&[&sandbox[..], &["--fix"]].concat())
            .exits(0)
            .never_says("These problems remain");
        home.run(&[&sandbox[..], &["--fix", "--undo"]].concat())
            .exits(0);
        let dense = |text: &str| text.replace(char::is_whitespace, "");
        assert_eq!(dense(&home.read(place)), dense(&text));
    }
}

#[test]
fn one_fix_migrates_what_0_3_0_saved_and_undo_takes_all_of_it_out() {
    const CONFIG: &str = "~/.config/registry-preflight/config.toml";
    for (sandbox, has_token) in profiles::DIALECTS
        .into_iter()
        .flat_map(|name| [(name, false), (name, true)])
    {
        let (mut home, place) = (Home::new(), profiles::place(sandbox));
        let before = crate::support::released::restore(
            &mut home,
            sandbox,
            has_token,
            "npm.acme.test",
            "/opt",
        );
        home.unset("REGISTRY_PREFLIGHT_PROFILE")
            .set("T", "forwardedtoken")
            .set("SHELL", "/bin/bash")
            .set("PATH", "<HOME>/../bin")
            .link("~/../bin/registry-preflight", BINARY)
            .file("~/work/app/package.json", "{}");
        let run = |options: &[&str]| {
            home.run(&[&["--profile", home.path(place).to_str().unwrap()], options].concat())
        };
        if sandbox == "codex" {
            run(&[])
                .exits(1)
                .says("[setup-broken]")
                .says("npm_config_cache")
                .says("--fix");
        }

        run(&["--fix"])
            .exits(0)
            .never_says("warning[")
            .never_says("error[");
        assert_eq!(home.path(CONFIG).exists(), has_token, "{sandbox}");
        let projected = home.text_below("~/.local/state/registry-preflight/profiles");
        assert!(projected.contains("@acme:registry"), "{sandbox}");
        assert_eq!(
            projected.contains("_authToken=${T}"),
            has_token,
            "{sandbox}"
        );
        let profile = home.read(place);
        assert!(
            !profile.contains("\"/tmp/") && !profile.contains("--token"),
            "{profile}"
        );
        run(&["--fix"]).says("Nothing to change");

        run(&["--fix", "--undo"]).exits(0);
        let dense = |text: &str| text.replace(char::is_whitespace, "");
        assert_eq!(dense(&home.read(place)), dense(&before));
        assert!(!home.path(CONFIG).exists(), "{sandbox}");
    }
}
