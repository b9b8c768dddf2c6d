//! Tests the tool's predictions and advice against the real nono, which needs Landlock.

use serde_json::{Value, json};

use super::agent::SCRIPT;
use super::layers;
use super::random::{self, Dice, FILES, FOLDERS, STAR_GLOBS, VARIABLES};
use crate::rig::sandboxes::{NONO, tools_folder};

fn reading(folders: &[&str]) -> Value {
    let read: Value = folders
        .iter()
        .copied()
        .chain([tools_folder().as_str()])
        .collect();
    json!({"meta": {"name": "dev"}, "workdir": {"access": "readwrite"}, "filesystem": {"read": read}})
}

#[test]
fn advice_fixes_a_plain_profile() {
    NONO.assert_advice_fixes(reading(&[]));
}

#[test]
fn advice_fixes_filtered_variables_and_hosts() {
    let mut profile = reading(&[]);
    profile["environment"] = json!({"allow_vars": ["PATH", "HOME"], "deny_vars": ["*_TOKEN"]});
    profile["network"] = json!({"allow_domain": ["public.example.test"]});
    NONO.assert_advice_fixes(profile);
}

#[test]
fn predictions_hold_for_random_profiles() {
    random::predictions_hold(&NONO, |dice: &mut Dice| {
        let mut profile = reading(&Vec::from_iter(
            dice.some_of(&[FOLDERS, STAR_GLOBS, &["$HOME/.m2"]], 3),
        ));
        profile["filesystem"]["read_file"] = json!(dice.some_of(&[FILES], 2));
        profile["filesystem"]["write"] = json!(dice.some_of(&[FOLDERS], 1));
        profile["filesystem"]["deny"] = json!(dice.some_of(&[FOLDERS, FILES], 1));
        if dice.one_in(4) {
            profile["filesystem"]["bypass_protection"] = json!(["~/.npmrc"]);
            profile["filesystem"]["allow_file"] = json!(["~/.npmrc"]);
        }
        let patterns = [VARIABLES, &["NPM_*", "*_url"]];
        profile["environment"] = json!({"deny_vars": dice.some_of(&patterns, 1), "case_insensitive_vars": dice.one_in(2)});
        if dice.one_in(2) {
            profile["environment"]["allow_vars"] = json!(dice.some_of(&patterns, 2));
        }
        profile
    });
}

#[test]
fn a_wrong_profile_is_caught() {
    random::a_wrong_profile_is_caught(&NONO, &reading(&["~/.m2"]), &reading(&[]));
}

#[test]
fn predictions_hold_for_random_layers_and_flags() {
    layers::predictions_hold(&NONO, |case| {
        let (files, folders) = (&layers::FILES[1..], layers::FOLDERS);
        let folder = case.dice.one_of(&["~/.config/nono/profiles", "~/profiles"]);
        for (name, parent) in [("base", None), ("extra", None), ("dev", Some("base"))] {
            let dice = &mut case.dice;
            let mut profile = reading(&Vec::from_iter(dice.some_of(&[folders], 1)));
            profile["filesystem"]["read_file"] = json!(dice.some_of(&[files], 1));
            profile["filesystem"]["allow"] = json!(dice.some_of(&[folders], 1));
            profile["environment"]["deny_vars"] = json!(dice.some_of(&[layers::VARIABLES], 1));
            if dice.one_in(4) {
                profile["environment"]["allow_vars"] =
                    json!(["PATH", dice.one_of(layers::VARIABLES)]);
            }
            if let Some(parent) = parent {
                profile["extends"] = parent.into();
            }
            let place = if name == "extra" {
                "~/.config/nono/profiles"
            } else {
                folder
            };
            case.file(&format!("{place}/{name}.json"), &profile.to_string());
        }
        let profile = if folder == "~/profiles" {
            case.path("~/profiles/dev.json")
        } else {
            "dev".to_owned()
        };
        let mut launch = layers::words("nono run --silent --allow-cwd");
        match case.dice.below(4) {
            0 => {}
            1 => case.set("NONO_PROFILE", &profile),
            2 => launch.extend(layers::words(&format!("--profile {profile}"))),
            _ => launch.extend(layers::words(&format!("-p {profile} --extends extra"))),
        }
        if case.dice.one_in(4) {
            case.set("NONO_ALLOW", "<HOME>/.m2,<HOME>/.config/pip");
        }
        for flags in [
            "-r <HOME>/.m2",
            "--allow=<HOME>/.cache",
            "--write <HOME>/.config/pip",
            "--read-file <HOME>/.npmrc --bypass-protection <HOME>/.npmrc",
        ] {
            if case.dice.one_in(4) {
                launch.extend(layers::words(flags));
            }
        }
        launch.extend(layers::words(&format!("-- sh {SCRIPT}")));
        launch
    });
}
