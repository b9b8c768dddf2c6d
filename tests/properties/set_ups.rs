//! Tests seeded sequences of `--fix` and `--undo`, with different options, sandboxes and workdirs.
//! No step may change another sandbox's setup, or let in a token that was not named.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::dice::Dice;
use crate::support::{BINARY, Home, Run, profiles};

const SEEDS: u64 = 10;
const STEPS: usize = 9;

/// A profile for each sandbox that hides `~/.npmrc`. The profiles also filter out the token
/// variables, except under Claude Code and srt, which pass every variable that they do not name.
const PROFILES: [(&str, &str); 5] = [
    (
        "omac",
        r#"{"workdir": {"access": "readwrite"}, "network": {"allow_domain": ["a.test"]}, "environment": {"allow_vars": ["HOME"]}}"#,
    ),
    (
        "nono",
        r#"{"meta": {"name": "dev"}, "network": {"allow_domain": ["a.test"]}, "environment": {"allow_vars": ["HOME"]}}"#,
    ),
    (
        "codex",
        "default_permissions = 'dev'\nshell_environment_policy.include_only = ['HOME']\n[permissions.dev]\nextends = ':workspace'\nfilesystem = {'~/.npmrc' = 'deny'}\nnetwork = {enabled = true}\n",
    ),
    (
        "claude",
        r#"{"sandbox": {"enabled": true, "network": {"allowedDomains": ["a.test"]}}, "permissions": {"deny": ["Read(~/.npmrc)"]}}"#,
    ),
    (
        "srt",
        r#"{"network": {"allowedDomains": ["a.test"], "deniedDomains": []}, "filesystem": {"denyRead": ["~/.npmrc"], "allowWrite": ["."], "denyWrite": []}}"#,
    ),
];
const FILTERING: [&str; 3] = ["omac", "nono", "codex"];
const TOKENS: [(&str, &str); 2] = [
    ("one.acme.test", "ONE_TOKEN"),
    ("two.acme.test", "TWO_TOKEN"),
];
const FOLDERS: [&str; 4] = ["~/work/app", "~/work/no-hooks", "~/work/own-registry", "~"];

fn home_with_all_profiles() -> Home {
    let mut home = Home::new();
    let mut npmrc = String::new();
    for (host, variable) in TOKENS {
        npmrc += &format!(
            "@{}:registry=https://{host}/\n//{host}/:_authToken=SECRETfile\n",
            &host[..3]
        );
        home.set(variable, "SECRETforwarded");
    }
    for (sandbox, profile) in PROFILES {
        home.file(profiles::place(sandbox), profile);
    }
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("SHELL", "/bin/bash")
        .file("~/.npmrc", &npmrc)
        .file(
            "~/work/no-hooks/.claude/settings.json",
            r#"{"disableAllHooks": true}"#,
        )
        .file("~/work/own-registry/package.json", "{}")
        .file(
            "~/work/own-registry/.npmrc",
            "@x:registry=https://projects.test/\n@one:registry=http://one.acme.test/\n",
        );
    home
}

fn run_in(home: &Home, folder: &str, sandbox: &str, options: &[String]) -> Run {
    let mut command = home.command(BINARY);
    command
        .current_dir(home.path(folder))
        .args(["--sandbox", sandbox])
        .args(options);
    if sandbox == "nono" {
        command
            .arg("--profile")
            .arg(home.path(profiles::place(sandbox)));
    }
    Run::of(&mut command)
}

/// Returns the text of a sandbox's profile and of the npmrc that `--fix` generated for it.
fn saved_for(home: &Home, sandbox: &str) -> (String, String) {
    let folders = std::fs::read_dir(home.path("~/.local/state/registry-preflight/profiles"));
    let mut folders = folders.into_iter().flatten().flatten();
    let own = folders.find(|folder| folder.file_name().to_string_lossy().starts_with(sandbox));
    let npmrc = own.and_then(|folder| std::fs::read_to_string(folder.path().join("npmrc")).ok());
    (
        home.read(profiles::place(sandbox)),
        npmrc.unwrap_or_default(),
    )
}

#[test]
fn fix_and_undo_never_change_another_sandbox_or_let_in_an_unnamed_token() {
    for seed in 0..SEEDS {
        let (mut dice, home, mut story) =
            (Dice(seed), home_with_all_profiles(), format!("seed {seed}"));
        // For each sandbox that is set up, the variables and hosts that its options have named.
        let mut named: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for _ in 0..STEPS {
            let (sandbox, original) = PROFILES[dice.below(PROFILES.len())];
            let (folder, mut options) = (dice.one_of(&FOLDERS), vec!["--fix".to_owned()]);
            if dice.one_in(4) {
                options.push("--undo".to_owned());
                named.remove(sandbox);
            } else {
                let own = named.entry(sandbox).or_default();
                for (host, variable) in TOKENS.into_iter().filter(|_| dice.one_in(3)) {
                    options.push(format!("--token={host}={variable}"));
                    own.insert(variable);
                }
                if sandbox != "codex" && dice.one_in(3) {
                    options.push("--allow-host=extra.test".to_owned());
                    own.insert("extra.test");
                }
            }
            story += &format!("\n{folder}: {sandbox} {}", options.join(" "));
            let before = PROFILES.map(|(name, _)| (name, saved_for(&home, name)));
            run_in(&home, folder, sandbox, &options)
                .exits(0)
                .never_says("SECRET");

            for (other, saved) in before.into_iter().filter(|(name, _)| *name != sandbox) {
                assert_eq!(saved_for(&home, other), saved, "{story}");
            }
            if !named.contains_key(sandbox) {
                let without_whitespace = |text: &str| text.replace(char::is_whitespace, "");
                assert_eq!(
                    without_whitespace(&saved_for(&home, sandbox).0),
                    without_whitespace(original),
                    "{story}"
                );
            }
            let config =
                std::fs::read_to_string(home.path("~/.config/registry-preflight/config.toml"));
            let config = config.unwrap_or_default();
            for (&sandbox, own) in &named {
                let (profile, npmrc) = saved_for(&home, sandbox);
                let story = format!("{story}\n{profile}\n{npmrc}\n{config}");
                assert!(npmrc.contains("@one:registry=https://"), "{story}");
                assert!(!profile.contains("projects.test"), "{story}");
                assert_eq!(
                    profile.contains("extra.test"),
                    own.contains("extra.test"),
                    "{story}"
                );
                let has_hook = profile.contains(" hook --sandbox")
                    || profile.contains("/run-registry-preflight-hook");
                assert_eq!(has_hook, !["omac", "srt"].contains(&sandbox), "{story}");
                for (_, variable) in TOKENS {
                    let is_named = own.contains(variable);
                    assert!(
                        !is_named || (config.contains(variable) && npmrc.contains(variable)),
                        "{story}"
                    );
                    if FILTERING.contains(&sandbox) {
                        assert_eq!(profile.contains(variable), is_named, "{story}");
                        assert_eq!(npmrc.contains(variable), is_named, "{story}");
                    }
                }
            }
        }
    }
}
