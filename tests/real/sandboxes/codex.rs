//! Tests the tool's predictions and advice against the real Codex.

use serde_json::{Value, json};

use super::agent::SCRIPT;
use super::layers;
use super::random::{
    self, ABOVE_WORKDIR, Dice, FILES, FOLDERS, OTHER_GLOBS, STAR_GLOBS, VARIABLES,
};
use super::{advice, use_private_registry};
use crate::rig::sandboxes::{CODEX, tools_folder};
use crate::rig::server::Server;

pub fn render(config: &Value) -> String {
    pairs(config).join("\n")
}

fn pairs(table: &Value) -> Vec<String> {
    let value = |value: &Value| match value {
        Value::Object(_) => format!("{{{}}}", pairs(value).join(", ")),
        _ => value.to_string(),
    };
    table
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, inner)| format!("{key:?} = {}", value(inner)))
        .collect()
}

fn with_permissions(permissions: Value) -> Value {
    json!({"default_permissions": "dev", "permissions": {"dev": permissions}})
}

fn granting_little() -> Value {
    json!({"filesystem": {":minimal": "read", tools_folder(): "read", ":workspace_roots": "write"}})
}

#[test]
fn advice_fixes_a_config_with_no_permissions() {
    CODEX.assert_advice_fixes(json!({"projects": {"<HOME>/work/app": {"trust_level": "trusted"}}}));
}

#[test]
fn advice_fixes_a_config_with_sandbox_mode() {
    CODEX.assert_advice_fixes(json!({"sandbox_mode": "workspace-write", "sandbox_workspace_write": {"network_access": true}}));
}

#[test]
fn advice_fixes_narrow_permissions_and_filtered_variables() {
    let mut config = with_permissions(granting_little());
    config["shell_environment_policy"] =
        json!({"exclude": ["NPM_*"], "include_only": ["PATH", "HOME"]});
    CODEX.assert_advice_fixes(config);
}

#[test]
fn advice_passes_only_the_export_when_inherit_is_core() {
    let mut home = CODEX.home();
    home.file("~/.npmrc", "@acme:registry=https://npm.acme.test/\n")
        .set("CLOUD_LOGIN", "SECRETcloud");
    let mut config = with_permissions(granting_little());
    config["shell_environment_policy"] = json!({"inherit": "core"});
    CODEX.install(&mut home, &config);
    advice::follow(&CODEX, &mut home, "env; cat \"$NPM_CONFIG_USERCONFIG\"")
        .says("@acme:registry=")
        .never_says("SECRET");
}

#[test]
fn advice_fixes_a_table_of_filters() {
    let mut config = with_permissions(granting_little());
    config["shell_environment_policy"]["filters"] =
        json!({"PATH": "include", "HOME": "include", "*_TOKEN": "exclude"});
    CODEX.assert_advice_fixes(config);
}

#[test]
fn advice_keeps_the_writable_roots_of_sandbox_mode() {
    let mut home = CODEX.home();
    use_private_registry(&mut home, &Server::private());
    let roots = json!({"writable_roots": [home.file("~/output/old", "").path("~/output")]});
    let config = json!({"sandbox_mode": "workspace-write", "sandbox_workspace_write": roots});
    CODEX.install(&mut home, &config);
    advice::follow(&CODEX, &mut home, "touch ~/output/new");
    assert!(home.path("~/output/new").exists());
}

#[test]
fn predictions_hold_for_random_profiles() {
    random::predictions_hold(&CODEX, |dice: &mut Dice| {
        let mut permissions = if dice.one_in(2) {
            granting_little()
        } else {
            json!({"extends": ":workspace"})
        };
        // Codex does not start if one denied path is inside another.
        let denied = match dice.one_in(2) {
            true => dice.some_of(&[ABOVE_WORKDIR, FOLDERS], 1),
            false => dice.some_of(&[FILES, STAR_GLOBS, OTHER_GLOBS], 3),
        };
        let entries = [
            ("read", dice.some_of(&[ABOVE_WORKDIR, FOLDERS, FILES], 4)),
            ("write", dice.some_of(&[FOLDERS], 1)),
            ("deny", denied),
        ];
        for (access, paths) in entries {
            paths
                .into_iter()
                .for_each(|path| permissions["filesystem"][path] = access.into());
        }
        let mut config = with_permissions(permissions);
        let patterns = dice.some_of(&[VARIABLES, &["npm_*", "*_URL"]], 2);
        let mut variables = match dice.below(3) {
            0 => json!({"exclude": patterns}),
            1 => json!({"include_only": patterns.into_iter().chain(["PATH"]).collect::<Value>()}),
            _ => {
                let filters = patterns
                    .into_iter()
                    .map(|pattern| (pattern, dice.one_of(&["include", "exclude"])));
                json!({"filters": filters.chain([("PATH", "include")]).collect::<Value>()})
            }
        };
        variables["inherit"] = dice.one_of(&["all", "all", "all", "core"]).into();
        variables["ignore_default_excludes"] = dice.one_in(2).into();
        config["shell_environment_policy"] = variables;
        config
    });
}

#[test]
fn a_wrong_profile_is_caught() {
    let claimed =
        with_permissions(json!({"extends": ":workspace", "filesystem": {"~/.m2": "deny"}}));
    random::a_wrong_profile_is_caught(&CODEX, &json!({}), &claimed);
}

/// Returns a random config layer, which may select the permissions and add to those named `dev`.
fn layer(dice: &mut Dice) -> Value {
    let mut layer = json!({});
    match dice.below(8) {
        0 => layer["sandbox_mode"] = dice.one_of(&["read-only", "workspace-write"]).into(),
        1 => layer["default_permissions"] = dice.one_of(&["dev", ":workspace"]).into(),
        2 => layer["sandbox_workspace_write"] = json!({"writable_roots": ["<HOME>/.m2"]}),
        _ => {}
    }
    // Codex does not start with one of these denied inside a denied folder, nor with `write` on one.
    for path in dice.some_of(
        &[&["~/.npmrc", "~/.m2/settings.xml", "~/work/app/.npmrc"]],
        2,
    ) {
        layer["permissions"]["dev"]["filesystem"][path] = dice
            .one_of(&[
                "deny", "deny", "deny", "deny", "read", "read", "read", "write",
            ])
            .into();
    }
    if dice.one_in(3) {
        layer["permissions"]["dev"]["filesystem"]["~/.cache"] =
            dice.one_of(&["deny", "write", "read"]).into();
    }
    if dice.one_in(10) {
        layer["permissions"]["dev"]["filesystem"]["~/.m2"] = "deny".into();
    }
    let name = dice.one_of(layers::VARIABLES);
    layer["shell_environment_policy"] = match dice.below(9) {
        0 => json!({"inherit": "core"}),
        1 => json!({"exclude": [name]}),
        2 => json!({"include_only": ["PATH", "HOME", name]}),
        3 => json!({"filters": {name: "exclude"}}),
        4 => json!({"set": {name: "assigned"}}),
        _ => json!({}),
    };
    layer
}

#[test]
fn predictions_hold_for_random_layers_and_flags() {
    layers::predictions_hold(&CODEX, |case| {
        let mut user = layer(&mut case.dice);
        if user["default_permissions"].is_null()
            && (user["sandbox_mode"].is_null() || case.dice.one_in(2))
        {
            user["default_permissions"] = "dev".into();
        }
        let dev = &mut user["permissions"]["dev"];
        if case.dice.one_in(3) {
            for (path, access) in granting_little()["filesystem"].as_object().unwrap() {
                dev["filesystem"][path] = access.clone();
            }
        } else {
            dev["extends"] = ":workspace".into();
        }
        if !case.dice.one_in(4) {
            let folder = case.dice.one_of(&["~/work", "~/work/app"]);
            let trusted = case.path(folder);
            user["projects"][trusted]["trust_level"] = "trusted".into();
        }
        case.file(CODEX.file, &render(&user));
        if case.dice.one_in(2) {
            case.make_checkout();
        }
        for file in [
            "~/../etc/codex/config.toml",
            "~/../etc/codex/managed_config.toml",
            "~/.codex/named.config.toml",
            "~/work/.codex/config.toml",
            "~/work/app/.codex/config.toml",
        ] {
            if case.dice.one_in(3) {
                let text = render(&layer(&mut case.dice));
                case.file(file, &text);
            }
        }
        if case.dice.one_in(5) {
            case.file(
                "~/../etc/codex/requirements.toml",
                "permissions.filesystem.deny_read = ['~/.config/pip']",
            );
        }
        let is_agent = case.dice.below(3) > 0;
        let mut launch = layers::words(if is_agent {
            "codex exec"
        } else {
            "codex sandbox"
        });
        let own_flags: &[&str] = if is_agent {
            &["-s workspace-write", "--add-dir <HOME>/.config"]
        } else {
            &["-P dev"]
        };
        let shared = [
            "-p named",
            r#"-c permissions.dev.filesystem={"~/.m2/settings.xml"="deny"}"#,
            "-c sandbox_mode=workspace-write",
        ];
        for flags in own_flags.iter().chain(&shared) {
            if case.dice.one_in(4) {
                launch.extend(layers::words(flags));
            }
        }
        launch.extend(if is_agent {
            case.model.for_codex()
        } else {
            layers::words(&format!("-- sh {SCRIPT}"))
        });
        launch
    });
}
