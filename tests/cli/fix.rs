//! Tests the edits that `--fix` makes to a sandbox profile.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use registry_preflight::sandbox::{Document, to_json};
use serde_json::Value;

use crate::support::dice::Dice;
use crate::support::profiles::{self, DIALECTS, PROJECTS_HOST, Pen};
use crate::support::{DIR, Home, Run, WORKDIR};
use crate::{LOGIN, MAPPING, with_npmrc};

const SEEDS: u64 = 24;

fn tree(text: &str, name: &str) -> Value {
    to_json(
        &Document::parse(text.as_bytes(), Some(Path::new(name)), String::new())
            .unwrap()
            .root,
    )
}

/// Whether `new` contains every key and list item of `old`, in the same order.
fn keeps(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.keys()
                .eq(new.keys().filter(|key| old.contains_key(*key)))
                && old.iter().all(|(key, value)| keeps(value, &new[key]))
        }
        (Value::Array(old), Value::Array(new)) => new.starts_with(old),
        _ => old == new || old.is_null(),
    }
}

/// Runs `--fix` on random profiles that `write` serializes. Checks that settings and comments
/// survive, that remaining findings are reported, and that a second run changes nothing.
fn check_fix_on_random_profiles(
    dialect: &str,
    name: &str,
    write: fn(&str, &Value, &mut Dice) -> (String, Vec<String>),
) {
    let mut changed = 0;
    for seed in 0..SEEDS {
        let (mut home, mut dice) = (Home::new(), Dice(seed));
        profiles::furnish(&mut home);
        let (mut before, comments) =
            write(dialect, &profiles::random(dialect, &mut dice), &mut dice);
        if dice.one_in(6) {
            before = before.replace('\n', "\r\n");
        }
        home.file(name, &before)
            .set("NONO_PROFILE", "dev")
            .set("NPM_TOKEN", "SECRETforwarded");
        let mut options = vec!["--sandbox", dialect, "--token", "npm.acme.test=NPM_TOKEN"];
        if name != profiles::place(dialect) {
            options.extend(["--profile", name]);
        }
        let fix = [&["--fix", "--project", DIR], options.as_slice()].concat();

        let run = home.run(&fix);
        let after = home.read(name);
        let case = format!("seed {seed}:\n{before}\n=>\n{after}\n{}", run.said());
        assert!(
            run.status == Some(0) && !run.said().contains("SECRET"),
            "{case}"
        );
        assert!(keeps(&tree(&before, name), &tree(&after, name)), "{case}");
        assert!(
            comments.iter().all(|comment| after.contains(comment)),
            "{case}"
        );
        assert!(
            !after.contains(PROJECTS_HOST)
                && !after.contains("override_deny")
                && !after.contains("bypass"),
            "{case}"
        );
        assert_eq!(before.contains('\r'), after.contains('\r'), "{case}");
        changed += u64::from(after != before);

        for label in home.projected(&options).loud() {
            let (id, host) = label.split_once(' ').unwrap_or((&label, ""));
            let is_named = run
                .stdout
                .lines()
                .any(|line| line.contains(&format!("[{id}]")) && line.contains(host));
            assert!(is_named, "{label} is left, and is not named; {case}");
        }
        home.run(&fix).exits(0).says("Nothing to change");
        assert_eq!(home.read(name), after, "{case}");
    }
    assert!(changed * 2 > SEEDS, "only {changed} profiles needed a fix");
}

#[test]
fn random_profiles_keep_their_meaning_and_their_comments() {
    for dialect in DIALECTS {
        check_fix_on_random_profiles(
            dialect,
            profiles::place(dialect),
            |dialect, profile, dice| Pen::for_dialect(dialect, profile, dice),
        );
    }
}

#[test]
fn random_yaml_profiles_keep_their_meaning_and_their_comments() {
    check_fix_on_random_profiles("omac", "~/given.yaml", |_, profile, dice| {
        let mut pen = Pen::new(dice, Some("#"));
        (pen.yaml(profile, ""), pen.comments)
    });
}

#[test]
fn yaml_is_edited_in_place_whatever_its_shape() {
    let ready = "environment: {allow_vars: ['*']}\n";
    for (before, after) in [
        (
            "filesystem:\n  read: [~/a] # x\n",
            "filesystem:\n  read: [~/a, ~/.cache/rp] # x\n",
        ),
        (
            "filesystem:\n  read:\n  - ~\\a # x\n# y\n",
            "filesystem:\n  read:\n  - ~\\a # x\n  - ~/.cache/rp\n# y\n",
        ),
        (
            "filesystem:\n  read: # none\n",
            "filesystem:\n  read: [~/.cache/rp] # none\n",
        ),
        (
            "filesystem: {deny: ['a''#]']}\n",
            "filesystem: {deny: ['a''#]'], read: [~/.cache/rp]}\n",
        ),
        (
            "meta:\n  name: |\n    it's [\n",
            "meta:\n  name: |\n    it's [\nfilesystem:\n  read: [~/.cache/rp]\n",
        ),
        (
            "filesystem: {read: [~/a]}\nfilesystem: {deny: [b]}\n",
            "filesystem: {read: [~/a, ~/.cache/rp]}\nfilesystem: {deny: [b]}\n",
        ),
    ] {
        let mut home = with_npmrc(&[MAPPING]);
        home.profile(&format!("---\n{ready}{before}"))
            .project(&["--fix"])
            .exits(0);
        assert_eq!(home.read("~/profile.yaml"), format!("---\n{ready}{after}"));
    }
}

#[test]
fn an_edit_that_would_change_another_setting_is_refused() {
    let profile = "filesystem:\n  read: &shared [~/a]\n  write: *shared\n";
    let mut home = with_npmrc(&[MAPPING]);
    home.profile(profile)
        .run(&["--fix"])
        .exits(2)
        .says("nothing was changed");
    assert_eq!(home.read("~/profile.yaml"), profile);
}

#[test]
fn a_dry_run_prints_the_diff_alone() {
    let mut home = with_npmrc(&[MAPPING]);
    let profile = "network: {mode: open}\nenvironment: {allow_vars: ['*']}\n";
    let run = home.profile(profile).run(&["--fix", "--dry-run"]);
    let diff = &run.exits(0).says("+filesystem:").stdout;
    assert!(
        diff.lines()
            .all(|line| line.starts_with(['-', '+', '@', ' '])),
        "{diff}"
    );
    assert!(!home.path("~/.local").exists());
    assert_eq!(home.read("~/profile.yaml"), profile);
    assert!(!home.path("~/.cache").exists());
}

#[test]
fn the_profiles_mode_and_symlink_are_preserved() {
    let mut home = with_npmrc(&[MAPPING]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file("~/dotfiles/omac.json", "{}\n");
    home.link(profiles::place("omac"), "<HOME>/dotfiles/omac.json");
    fs::set_permissions(
        home.path("~/dotfiles/omac.json"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    home.run(&["--fix"]).exits(0);
    assert!(home.path(profiles::place("omac")).is_symlink());
    assert!(
        home.read("~/dotfiles/omac.json")
            .contains("NPM_CONFIG_USERCONFIG")
    );
    assert_eq!(
        home.path("~/dotfiles/omac.json")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}

#[test]
fn a_new_profile_starts_from_the_sandboxs_default() {
    for (dialect, place, of_default) in [
        ("omac", profiles::place("omac"), "listen_port"),
        ("srt", profiles::place("srt"), "denyWrite"),
        (
            "nono",
            "~/.config/nono/profiles/default.json",
            "deny_credentials",
        ),
    ] {
        let mut home = with_npmrc(&[MAPPING, LOGIN]);
        home.unset("REGISTRY_PREFLIGHT_PROFILE")
            .set("NPM_TOKEN", "SECRETforwarded");
        let options = ["--sandbox", dialect, "--token", "NPM_TOKEN"];
        let run = home.project(&[&["--fix"], options.as_slice()].concat());
        assert_eq!(
            run.exits(0).stdout.contains("now hides ~/.npmrc"),
            dialect == "srt"
        );
        assert!(home.read(place).contains(of_default), "{dialect}");
        // srt's default has no network, and `--fix` opens none.
        let left = Vec::from_iter((dialect == "srt").then_some("host-blocked npm.acme.test"));
        assert_eq!(home.projected(&options).loud(), left, "{dialect}");
    }
}

#[test]
fn a_projects_file_is_edited_only_when_it_is_named() {
    let settings = r#"{"sandbox": {"enabled": true}}"#;
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file("~/work/app/.claude/settings.json", settings);
    home.run(&["--fix", "--sandbox", "claude"]).exits(0);
    assert_eq!(home.read("~/work/app/.claude/settings.json"), settings);
    assert!(
        home.read("~/.claude/settings.json")
            .contains("SessionStart")
    );
    home.set("CLAUDE_CONFIG_DIR", "<HOME>/work/app/.claude");
    home.run(&["--fix", "--sandbox", "claude"])
        .exits(0)
        .says("Nothing was changed");
    assert_eq!(home.read("~/work/app/.claude/settings.json"), settings);
    home.run(&["--fix", "--profile", ".claude/settings.json"])
        .exits(0);
    assert!(
        home.read("~/work/app/.claude/settings.json")
            .contains("SessionStart")
    );
}

#[test]
fn a_sandbox_or_a_network_that_is_off_stays_off() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    for (profile, left) in [
        (r#"{"sandbox": {"enabled": false}}"#, "[credential-exposed]"),
        (
            "{filesystem: {read: [~/.cache, ~/.local]}, environment: {allow_vars: ['*']}, network: {mode: blocked}}",
            "[host-blocked]",
        ),
    ] {
        home.profile(profile).run(&["--fix"]).exits(0).says(left);
        let (mut after, before) = (
            tree(&home.read("~/profile.yaml"), "profile"),
            tree(profile, "profile"),
        );
        after.as_object_mut().unwrap().remove("hooks");
        assert_eq!(after, before);
    }
}

#[test]
fn a_file_that_would_stop_its_client_is_hidden_with_its_folder() {
    let mut home = Home::new();
    profiles::furnish(&mut home);
    home.run(&[
        "--fix",
        "--sandbox",
        "srt",
        "--token",
        "maven.acme.test=A",
        "--token",
        "npm.acme.test=B",
    ])
    .exits(0);
    let filesystem = &tree(&home.read("~/.srt-settings.json"), "srt.json")["filesystem"];
    assert_eq!(
        filesystem["denyRead"],
        serde_json::json!(["~/.m2", "~/.npmrc"])
    );
    assert_eq!(
        filesystem["allowRead"],
        serde_json::json!(["~/.m2/repository"])
    );
}

/// Under a file size limit, a write either kills the process or fails as it would on a full disk.
#[test]
fn a_kill_or_a_full_disk_leaves_the_profile_whole() {
    let profile = format!("# {}\nfilesystem: {{read: [~/a]}}\n", "long ".repeat(2000));
    for (prelude, status) in [(":", None), ("trap '' XFSZ", Some(2))] {
        let mut home = with_npmrc(&[MAPPING]);
        home.profile(&profile);
        let run = home.shell(
            "sh",
            &format!("{prelude}; ulimit -c 0; ulimit -f 4; exec \"$BIN\" --fix"),
        );
        assert_eq!(run.status, status, "{}", run.said());
        assert_eq!(home.read("~/profile.yaml"), profile);
    }
}

#[test]
fn fix_with_expose_allows_the_variables_that_run_passes_to_omac_start() {
    let mut home = crate::run::home_under_srt(&[]);
    home.file(
        "~/.config/pip/pip.conf",
        "[global]\nindex-url = https://ada:SECRETpip@py.acme.test/simple\n",
    );
    let line = "--expose npm.acme.test --expose py.acme.test omac start";
    crate::run::run(&home, line).says("--fix --sandbox omac --expose");
    let fix = [
        "--fix",
        "--sandbox",
        "omac",
        "--expose",
        "npm.acme.test",
        "--expose",
        "py.acme.test",
    ];
    home.run(&fix)
        .exits(0)
        .says(&format!("registry-preflight run {line}"))
        .never_says("SECRET")
        .never_says("These problems remain");
    assert_eq!(crate::run::run(&home, line).exits(0).stderr, "");
    assert_eq!(
        crate::run::routes(&crate::run::dry(&home, line)),
        ["npm.acme.test variable", "py.acme.test variable"]
    );
    home.run(&fix).says("Nothing to change");
}

#[test]
fn fix_saves_the_same_changes_from_the_home_as_from_a_project() {
    for dialect in ["omac", "claude", "nono", "codex"] {
        let home = with_npmrc(&[MAPPING]);
        let diff_in = |folder: &str| {
            let mut command = home.command(env!("CARGO_BIN_EXE_registry-preflight"));
            command
                .env_remove("REGISTRY_PREFLIGHT_PROFILE")
                .current_dir(home.path(folder));
            Run::of(command.args(["--fix", "--dry-run", "--sandbox", dialect]))
                .exits(0)
                .stdout
                .clone()
        };
        let in_project = diff_in(WORKDIR);
        assert!(in_project.contains("+++"), "{dialect}: {in_project}");
        assert_eq!(diff_in("~"), in_project, "{dialect}");
    }
}

#[test]
fn the_diff_of_compact_json_shows_booleans_and_hides_secrets() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file(
        "~/settings.json",
        r#"{"sandbox":{"enabled":true},"env":{"A":"SECRETenv"}}"#,
    );
    home.run(&["--fix", "--dry-run", "--profile", "~/settings.json"])
        .says(r#""enabled":true"#)
        .never_says("SECRET");
}

#[test]
fn the_summary_fits_the_terminal_and_the_diff_is_not_wrapped() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("COLUMNS", "60")
        .set("NPM_TOKEN", "SECRETforwarded")
        .file(
            "~/.claude/settings.json",
            r#"{"sandbox": {"enabled": true}}"#,
        );
    let run = home.run(&["--fix", "--token", "NPM_TOKEN"]);
    let (diff, summary) = run.stdout.split_once("\nChanged").unwrap();
    assert!(diff.lines().any(|line| line.len() > 60), "{diff}");
    assert!(summary.lines().all(|line| line.len() <= 60), "{summary}");
}

#[test]
fn an_unset_token_is_the_only_thing_to_fix_after_fix() {
    let mut home = with_npmrc(&[MAPPING, LOGIN]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE").file(
        "~/.claude/settings.json",
        r#"{"sandbox": {"enabled": true}}"#,
    );
    home.run(&["--fix", "--token", "NPM_TOKEN"]).exits(0);
    for words in [
        &[][..],
        &["run", "--dry-run", "claude"],
        &["--project", "~/.cache/registry-preflight"],
    ] {
        let run = home.run(words);
        let said = run.never_says("eval").never_says("last resort").said();
        let fixes = Vec::from_iter(said.lines().filter(|line| line.contains("fix: ")));
        assert!(
            !fixes.is_empty() && fixes.iter().all(|fix| fix.contains("export NPM_TOKEN")),
            "{said}"
        );
    }
}

#[test]
fn the_summary_names_a_hidden_folder_and_the_settings_that_go_with_it() {
    let mut home = crate::home_with(
        "~/.cargo/credentials.toml",
        "[registries.co]\ntoken = 'SECRETone'\n",
    );
    crate::run::script(&mut home, "~/bin/cargo", "");
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PATH", "<HOME>/bin")
        .set("T", "SECRETforwarded")
        .file(
            "~/.cargo/config.toml",
            "[registries.co]\nindex = 'sparse+https://co.test/'\n[alias]\nc = 'check'\n",
        )
        .file(
            "~/.claude/settings.json",
            r#"{"sandbox": {"enabled": true}}"#,
        );
    home.run(&["--fix", "--token", "T"])
        .exits(0)
        .says("now hides ~/.cargo,")
        .says("will lose alias");
}
