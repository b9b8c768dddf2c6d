use serde_json::{Value, json};

use super::random::{
    self, ABOVE_WORKDIR, Dice, FILES, FOLDERS, OTHER_GLOBS, STAR_GLOBS, VARIABLES,
};
use super::{Sandbox, advice, tools_folder, use_private_registry};
use crate::rig::server::Server;

pub const CODEX: Sandbox = Sandbox {
    name: "codex",
    profile: "~/.codex/config.toml",
    launcher: &["codex", "sandbox", "--"],
    render,
    allow_loopback,
};

fn allow_loopback(config: &mut Value) {
    for permissions in config["permissions"].as_object_mut().unwrap().values_mut() {
        permissions["network"]["allow_local_binding"] = true.into();
    }
}

fn render(config: &Value) -> String {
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
fn advice_cures_a_config_with_no_permissions() {
    CODEX.advice_cures(json!({"model": "any"}));
}

#[test]
fn advice_cures_a_config_with_sandbox_mode() {
    CODEX.advice_cures(json!({"sandbox_mode": "workspace-write", "sandbox_workspace_write": {"network_access": true}}));
}

#[test]
fn advice_cures_narrow_permissions_and_filtered_variables() {
    let mut config = with_permissions(granting_little());
    config["shell_environment_policy"] =
        json!({"inherit": "core", "ignore_default_excludes": false});
    CODEX.advice_cures(config);
}

#[test]
fn advice_cures_a_table_of_filters() {
    let mut config = with_permissions(granting_little());
    config["shell_environment_policy"]["filters"] =
        json!({"PATH": "include", "HOME": "include", "*_TOKEN": "exclude"});
    CODEX.advice_cures(config);
}

#[test]
fn advice_keeps_the_writable_roots_of_sandbox_mode() {
    let mut home = CODEX.home();
    use_private_registry(&mut home, &Server::private());
    let roots = json!({"writable_roots": [home.file("~/output/old", "").path("~/output")]});
    let mut config = json!({"sandbox_mode": "workspace-write", "sandbox_workspace_write": roots});
    CODEX.install(&mut home, &config);
    advice::follow(&CODEX.diagnose(&home).stdout, &mut config);
    CODEX.install(&mut home, &config);
    CODEX.run(&home, "touch ~/output/new").exits(0);
}

#[test]
fn predictions_hold_for_random_profiles() {
    random::predictions_hold(&CODEX, |dice: &mut Dice| {
        let mut permissions = if dice.one_in(2) {
            granting_little()
        } else {
            json!({"extends": ":workspace"})
        };
        // Codex does not start with one denial below another.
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
