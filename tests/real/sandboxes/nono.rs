//! nono takes minutes to build and needs Landlock, so these run only by `tests/real/run --ignored nono`.

use serde_json::{Value, json};

use super::random::{self, Dice, FILES, FOLDERS, STAR_GLOBS, VARIABLES};
use super::{Sandbox, tools_folder};

pub const NONO: Sandbox = Sandbox {
    name: "nono",
    profile: "~/.config/nono/profiles/default.json",
    launcher: &[
        "nono",
        "run",
        "--silent",
        "--allow-cwd",
        "--profile",
        "default",
        "--",
    ],
    render: Value::to_string,
    allow_loopback: |_| {},
};

fn reading(folders: &[&str]) -> Value {
    let read: Value = folders
        .iter()
        .copied()
        .chain([tools_folder().as_str()])
        .collect();
    json!({"meta": {"name": "dev"}, "workdir": {"access": "readwrite"}, "filesystem": {"read": read}})
}

#[test]
#[ignore = "needs tests/real/install nono"]
fn advice_cures_a_plain_profile() {
    NONO.advice_cures(reading(&[]));
}

#[test]
#[ignore = "needs tests/real/install nono"]
fn advice_cures_filtered_variables_and_hosts() {
    let mut profile = reading(&[]);
    profile["environment"] = json!({"allow_vars": ["PATH", "HOME"], "deny_vars": ["*_TOKEN"]});
    profile["network"] = json!({"allow_domain": ["public.example.test"]});
    NONO.advice_cures(profile);
}

#[test]
#[ignore = "needs tests/real/install nono"]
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
#[ignore = "needs tests/real/install nono"]
fn a_wrong_profile_is_caught() {
    random::a_wrong_profile_is_caught(&NONO, &reading(&["~/.m2"]), &reading(&[]));
}
