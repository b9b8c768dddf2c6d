//! Tests the tool's predictions and advice against the real srt.

use serde_json::{Value, json};

use super::agent::SCRIPT;
use super::layers;
use super::random::{
    self, ABOVE_WORKDIR, Dice, FILES, FOLDERS, OTHER_GLOBS, STAR_GLOBS, VARIABLES,
};
use super::{INSTALL, advice, use_private_registry};
use crate::rig::FILE_TOKEN;
use crate::rig::sandboxes::SRT;
use crate::rig::server::Server;

fn denying(paths: &[&str]) -> Value {
    json!({
        "network": {"allowedDomains": ["public.example.test"], "deniedDomains": []},
        "filesystem": {"denyRead": paths, "allowWrite": ["."], "denyWrite": []},
    })
}

#[test]
fn advice_leads_from_a_leak_through_a_404_to_an_install() {
    let (mut home, public, private) = (SRT.home(), Server::public(), Server::private());
    use_private_registry(&mut home, &private);
    home.file(
        "~/work/app/.npmrc",
        &format!("registry={}\n", public.url("/")),
    );
    let mut profile = denying(&[]);
    profile["network"]["allowedDomains"] = json!(["public.example.test", "127.0.0.1"]);
    SRT.install(&mut home, &profile);
    SRT.run(&home, "cat ~/.npmrc").says(FILE_TOKEN);
    SRT.diagnose(&home)
        .says("add ~/.npmrc to filesystem.denyRead");

    profile["filesystem"]["denyRead"] = json!(["~/.npmrc"]);
    SRT.install(&mut home, &profile);
    SRT.run(
        &home,
        &format!("cat ~/.npmrc ~/dotfiles/npmrc; {INSTALL} --cache .cache"),
    )
    .fails()
    .says("404")
    .never_says(FILE_TOKEN);
    assert!(public.saw("@acme/widget") && private.requests().is_empty());

    SRT.diagnose(&home).says("warning[mapping-hidden]");
    SRT.advice_installs(&mut home);
}

#[test]
fn advice_fixes_a_denied_home() {
    SRT.assert_advice_fixes(denying(&["~"]));
}

#[test]
fn advice_fixes_a_missing_profile() {
    let (mut home, private) = (SRT.home(), Server::private());
    use_private_registry(&mut home, &private);
    // With no settings srt lets only its own temporary folder be written, so the package is only looked up.
    advice::follow(
        &SRT,
        &mut home,
        "npm view --cache /tmp/claude --no-update-notifier @acme/widget version",
    )
    .says("1.0.0");
}

#[test]
fn predictions_hold_for_random_profiles() {
    random::predictions_hold(&SRT, |dice: &mut Dice| {
        let mut profile = denying(&Vec::from_iter(
            dice.some_of(&[ABOVE_WORKDIR, FOLDERS, FILES, STAR_GLOBS, OTHER_GLOBS], 6),
        ));
        // srt does not start when `allowRead` reopens a folder above a writable workdir.
        profile["filesystem"]["allowRead"] =
            json!(dice.some_of(&[FOLDERS, FILES, STAR_GLOBS, OTHER_GLOBS], 3));
        profile["filesystem"]["allowWrite"] = dice
            .some_of(&[ABOVE_WORKDIR, FOLDERS], 1)
            .into_iter()
            .chain(["."])
            .collect();
        let denied = |key: &str, entries: std::collections::BTreeSet<&str>| -> Value {
            entries
                .into_iter()
                .map(|entry| json!({key: entry, "mode": "deny"}))
                .collect()
        };
        let (files, variables) = (dice.some_of(&[FILES], 1), dice.some_of(&[VARIABLES], 2));
        profile["credentials"] =
            json!({"files": denied("path", files), "envVars": denied("name", variables)});
        profile
    });
}

#[test]
fn predictions_hold_for_rules_on_a_symlink() {
    let (link, target) = ("~/.npmrc", "~/dotfiles/npmrc");
    let cases: [(&[&str], &[&str]); 7] = [
        (&["~"], &[link]),
        (&["~"], &[link, target]),
        (&["~", "~/dotfiles"], &[link]),
        (&["~/dotfiles"], &["~/.npm*"]),
        (&[link], &[link]),
        (&["~/.npm*"], &[target]),
        (&["~/.npm*"], &[]),
    ];
    let profiles = cases.map(|(denied, allowed)| {
        let mut profile = denying(denied);
        profile["filesystem"]["allowRead"] = json!(allowed);
        (true, profile)
    });
    random::predictions_hold_for(&SRT, &profiles);
}

#[test]
fn a_wrong_profile_is_caught() {
    random::a_wrong_profile_is_caught(&SRT, &denying(&[]), &denying(&["~/.m2"]));
}

#[test]
fn predictions_hold_for_random_layers_and_flags() {
    layers::predictions_hold(&SRT, |case| {
        let (files, folders) = (layers::FILES, layers::FOLDERS);
        for file in [SRT.file, "~/other.json"] {
            let dice = &mut case.dice;
            let mut profile = denying(&Vec::from_iter(dice.some_of(&[files, folders, &["~"]], 3)));
            profile["filesystem"]["allowRead"] = json!(dice.some_of(&[files, folders], 2));
            profile["filesystem"]["allowWrite"] = dice
                .some_of(&[folders], 2)
                .into_iter()
                .chain(["."])
                .collect();
            profile["filesystem"]["denyWrite"] = json!(dice.some_of(&[files, &["~/.cache/r*"]], 1));
            profile["filesystem"]["disabled"] = dice.one_in(8).into();
            profile["credentials"]["envVars"] =
                json!([{"name": dice.one_of(layers::VARIABLES), "mode": "deny"}]);
            if dice.one_in(3) {
                let mut mask = json!({"path": dice.one_of(files), "mode": "mask"});
                if dice.one_in(2) {
                    mask["extract"] = "token=(.*)".into();
                    mask["onExtractNoMatch"] = dice.one_of(&["warn", "deny", "error"]).into();
                }
                profile["credentials"]["files"] = json!([mask]);
                if !dice.one_in(5) {
                    profile["network"]["tlsTerminate"] = json!({});
                }
            }
            case.file(file, &profile.to_string());
        }
        let flags = case
            .dice
            .one_of(&["", "-s <HOME>/other.json", "--settings=../../other.json"]);
        layers::words(&format!("srt {flags} -- sh {SCRIPT}"))
    });
}
