//! Tests a second run in a shell that already has the first run's exports.

use crate::support::Home;
use crate::support::samples::SAMPLES;
use crate::{MAPPING, home_with};

const STEP: &str = r#"eval $("$BIN" -q --project ~/.cache/rp --client bun --token a.acme.test=T --token cargo.acme.test=T);"#;
const SHOW: &str = "env | sort; echo =====;";

/// Runs the script in one shell, and splits its output at the separator that `SHOW` prints.
fn environments(home: &Home, script: &[&str]) -> Vec<String> {
    home.shell("sh", &script.concat())
        .exits(0)
        .stdout
        .split("=====\n")
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_rerun_changes_nothing_and_undoes_everything_once_the_sources_are_gone() {
    let mut home = Home::new();
    SAMPLES
        .iter()
        .for_each(|sample| _ = home.file(sample.path, &sample.filled()));
    home.set("T", "forwardedtoken")
        .set("MAVEN_OPTS", "-Dpassword=hunter2")
        .set("XDG_CONFIG_DIRS", "/a:/b")
        .set("XDG_CONFIG_HOME", "<HOME>/.config");
    let remove: String = SAMPLES
        .iter()
        .map(|sample| format!("rm ~/{};", sample.path))
        .collect();
    let seen = environments(&home, &[SHOW, STEP, SHOW, STEP, SHOW, &remove, STEP, SHOW]);
    assert!(
        seen[1].contains("MAVEN_OPTS=-Dpassword=hunter2 -Dmaven.conf=")
            && seen[1].contains("CARGO_REGISTRIES_ACME_TOKEN=forwardedtoken")
    );
    assert_eq!((&seen[2], &seen[3]), (&seen[1], &seen[0]));
    assert_eq!(
        std::fs::read_dir(home.path("~/.cache/rp")).unwrap().count(),
        0
    );
}

#[test]
fn a_moved_source_is_remembered_and_restored() {
    let mut home = home_with("~/moved", MAPPING);
    home.set("NPM_CONFIG_USERCONFIG", "<HOME>/moved");
    let step = r#"eval $("$BIN" --project ~/.cache/rp);"#;
    let edit = "echo @b:registry=https://later.test/ >>~/moved;";
    let seen = environments(
        &home,
        &[
            SHOW,
            step,
            edit,
            step,
            "cat $NPM_CONFIG_USERCONFIG; echo =====; : >~/moved;",
            step,
            SHOW,
        ],
    );
    assert!(seen[1].contains("later.test"));
    assert_eq!(seen[2], seen[0]);
}

#[test]
fn a_projection_is_never_read_as_a_source_even_without_the_tracking_variables() {
    let mut home = home_with("~/.npmrc", MAPPING);
    home.run(&["--project", "~/other"]);
    home.set("NPM_CONFIG_USERCONFIG", "<HOME>/other/npmrc")
        .file("~/.npmrc", "@b:registry=https://later.test/\n")
        .project(&[]);
    assert!(home.projection().contains("later.test") && !home.projection().contains("acme"));
}

#[test]
fn jvm_options_are_printed_only_when_harmless() {
    let mut home = home_with(
        "~/.m2/settings.xml",
        "<settings><offline>true</offline></settings>",
    );
    home.set("MAVEN_OPTS", "-Xmx2g")
        .project(&[])
        .says("'-Xmx2g'");
    home.set("MAVEN_OPTS", "-Xmx2g -Dx=SECRETone")
        .project(&[])
        .says("\"$MAVEN_OPTS\"")
        .never_says("SECRET");
}
