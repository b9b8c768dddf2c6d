//! Tests the real Claude Code, under `-p` and with a mock API.

use serde_json::{Value, json};

use super::agent::{Model, SCRIPT, isolation};
use super::layers::{self, Case, FILES, FOLDERS, VARIABLES, words};
use super::random::Dice;
use crate::rig::FILE_TOKEN;
use crate::rig::sandboxes::CLAUDE;
use crate::support::{BINARY, Home, Run, WORKDIR};

const MANAGED: &str = "~/../etc/claude-code/managed-settings.json";

/// Returns a random settings layer. It may have keys that take effect only in another layer.
fn layer(dice: &mut Dice) -> Value {
    let mut layer = json!({"sandbox": {"filesystem": {
        "denyRead": dice.some_of(&[FILES, FOLDERS, &["~/", "~/.npm*"]], 2),
        "allowRead": dice.some_of(&[FILES, FOLDERS], 2),
        "allowWrite": dice.some_of(&[FOLDERS], 1),
    }}});
    let rules = [
        "Read(~/.npmrc)",
        "Read(~/.m2/**)",
        "Read(.npmrc)",
        "Read(~/**/pip.conf)",
        "Edit(~/.cache/**)",
    ];
    layer["permissions"]["deny"] = json!(dice.some_of(&[&rules], 1));
    let rare = [
        ("/sandbox/enabled", json!(false)),
        ("/sandbox/filesystem/disabled", json!(true)),
        ("/sandbox/filesystem/allowManagedReadPathsOnly", json!(true)),
        ("/sandbox/allowUnsandboxedCommands", json!(false)),
        ("/sandbox/network/allowManagedDomainsOnly", json!(true)),
        ("/sandbox/network/strictAllowlist", json!(true)),
        ("/sandbox/network/deny", json!(["127.0.0.1"])),
        (
            "/sandbox/credentials/files",
            json!([{"path": dice.one_of(FILES), "mode": "deny"}]),
        ),
        (
            "/sandbox/credentials/envVars",
            json!([{"name": dice.one_of(VARIABLES), "mode": "deny"}]),
        ),
        (
            "/permissions/blockReadsOutsideWorkingDirectories",
            json!(true),
        ),
        ("/permissions/allow", json!(["Read(~/.m2/**)"])),
        ("/allowManagedPermissionRulesOnly", json!(true)),
        ("/env", json!({dice.one_of(VARIABLES): "assigned"})),
        ("/model", json!(1)),
    ];
    for (pointer, value) in rare {
        if dice.one_in(16) {
            *pointer[1..]
                .split('/')
                .fold(&mut layer, |node, key| &mut node[key]) = value;
        }
    }
    if dice.one_in(3) {
        layer["sandbox"]["network"]["allowedDomains"] = json!(["127.0.0.1"]);
    }
    layer
}

fn random_launch(case: &mut Case) -> Vec<String> {
    case.model.for_claude(&mut case.home);
    let mut user = layer(&mut case.dice);
    user["sandbox"]["enabled"] = true.into();
    case.file(CLAUDE.file, &user.to_string());
    if case.dice.one_in(3) {
        case.make_checkout();
    }
    for file in [
        "~/work/app/.claude/settings.json",
        "~/work/app/.claude/settings.local.json",
        "~/work/.claude/settings.local.json",
        MANAGED,
        "~/../etc/claude-code/managed-settings.d/50-team.json",
    ] {
        if case.dice.one_in(3) {
            let mut layer = layer(&mut case.dice);
            if layer["allowManagedPermissionRulesOnly"] == true {
                layer["permissions"]["allow"] = json!(["Bash"]);
            }
            // A project's own grants count only once someone has trusted it in a terminal.
            if file.starts_with("~/work") {
                layer["permissions"]["allow"] = json!([]);
            }
            case.file(file, &layer.to_string());
        }
    }
    let mut launch = words("claude");
    for _ in 0..case.dice.below(3) {
        let mut layer = layer(&mut case.dice);
        layer.as_object_mut().unwrap().remove("model");
        if case.dice.one_in(2) {
            launch.extend(["--settings".to_owned(), layer.to_string()]);
        } else {
            layer["permissions"]["deny"]
                .as_array_mut()
                .unwrap()
                .push("Read(/.config/pip/pip.conf)".into());
            case.file("~/flag.json", &layer.to_string());
            launch.extend(words("--settings <HOME>/flag.json"));
        }
    }
    for flags in [
        "--setting-sources user,local",
        "--add-dir <HOME>/.m2",
        "--disallowedTools Read(./.npmrc)",
    ] {
        if case.dice.one_in(6) {
            launch.extend(words(flags));
        }
    }
    if case.dice.one_in(10) {
        case.set("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", "1");
    }
    launch.extend(CLAUDE.launcher()[1..].iter().map(|word| word.to_string()));
    launch
}

#[test]
fn predictions_hold_for_random_layers_and_flags() {
    layers::predictions_hold(&CLAUDE, random_launch);
}

#[test]
fn the_advised_rule_blocks_the_read_tool_and_deny_read_does_not() {
    let mut home = CLAUDE.home();
    home.file(
        "~/.npmrc",
        &format!("//npm.acme.test/:_authToken={FILE_TOKEN}\n"),
    );
    home.file(&format!("{WORKDIR}/{SCRIPT}"), "cat ~/.npmrc");
    Model::start(vec![home.fill("<HOME>/.npmrc")]).for_claude(&mut home);
    let launch = |home: &Home| {
        let words = [
            isolation(home),
            words("claude -p go --allowedTools Bash,Read"),
        ]
        .concat();
        Run::of(home.command(&words[0]).args(&words[1..]))
    };

    CLAUDE.install(
        &mut home,
        &json!({"sandbox": {"enabled": true, "filesystem": {"denyRead": ["~/.npmrc"]}}}),
    );
    launch(&home).says("tool 0 read").says("Permission denied");
    CLAUDE.install(&mut home, &json!({"sandbox": {"enabled": true}}));
    launch(&home).says("tool 0 read").says(FILE_TOKEN);
    home.set("NPM_TOKEN", "unrelated");
    home.run(&[
        "--fix",
        "--sandbox",
        "claude",
        "--token",
        "npm.acme.test=NPM_TOKEN",
    ])
    .exits(0);
    launch(&home)
        .says("tool 0 refused")
        .says("Permission denied")
        .never_says(FILE_TOKEN);
}

#[test]
fn run_keeps_a_settings_file_that_holds_a_secret_and_copies_it_to_no_disk() {
    let mut home = CLAUDE.home();
    home.file(
        "~/.npmrc",
        &format!(
            "@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken={FILE_TOKEN}\n"
        ),
    );
    let settings = json!({"env": {"OWN": "SECRETsetting"}, "sandbox": {"enabled": true, "filesystem": {"denyRead": ["notes", "~/.npmrc"]}}});
    home.file("~/flag.json", &settings.to_string())
        .file("~/notes", "DIARY");
    home.file(
        &format!("{WORKDIR}/{SCRIPT}"),
        "cat ~/notes ~/.npmrc \"$NPM_CONFIG_USERCONFIG\"; env",
    );
    Model::start(Vec::new()).for_claude(&mut home);
    let words = [
        isolation(&home),
        words(&home.fill(&format!(
            "{BINARY} run claude --settings <HOME>/flag.json -p go --allowedTools Bash"
        ))),
    ]
    .concat();
    let run = Run::of(home.command(&words[0]).args(&words[1..]));
    run.says("OWN=SECRETsetting")
        .says("@acme:registry=")
        .never_says("DIARY")
        .never_says(FILE_TOKEN);
    assert!(!home.text_below("~/.local/state").contains("SECRET"));
}

#[test]
fn run_keeps_the_rules_of_a_settings_file_in_a_folder_with_any_name() {
    for folder in ["cfg [old]", "a*b?", "c (1) {x,y}", "back\\slash"] {
        let mut home = CLAUDE.home();
        let settings = json!({
            "permissions": {"deny": ["Read(/notes)", "Read(/*.key)", "Edit(/fixed)"]},
            "sandbox": {"enabled": true, "filesystem": {"denyRead": ["diary"], "allowWrite": ["~"]}},
        });
        let path = |name: &str| format!("~/{folder}/{name}");
        home.file("~/.npmrc", "@acme:registry=https://npm.acme.test/\n")
            .file(&path("team.json"), &settings.to_string())
            .set("FOLDER", &format!("<HOME>/{folder}"))
            .file(
                &format!("{WORKDIR}/{SCRIPT}"),
                "cd \"$FOLDER\"; cat notes a.key diary open 2>/dev/null; for name in fixed team.json free; do true 2>/dev/null >>$name && echo wrote $name; done; true",
            );
        let files = ["notes", "a.key", "diary", "open", "fixed"].map(|name| {
            home.file(&path(name), &format!("has {name}\n"));
            home.path(&path(name)).display().to_string()
        });
        Model::start(files.to_vec()).for_claude(&mut home);
        let launch = |front: &[&str]| {
            let mut all = isolation(&home);
            all.extend(front.iter().map(|word| word.to_string()));
            all.extend(words("claude -p go --allowedTools Bash,Read --settings"));
            let mut command = home.command(&all[0]);
            let run = Run::of(command.args(&all[1..]).arg(home.path(&path("team.json"))));
            run.says("has open");
            let mut lines = Vec::from_iter(run.stdout.lines().map(str::to_owned));
            lines.sort();
            lines
        };
        let alone = launch(&[]);
        assert!(alone.contains(&"tool 0 refused".to_owned()), "{alone:?}");
        assert_eq!(launch(&[BINARY, "run"]), alone, "{folder}");
    }
}
