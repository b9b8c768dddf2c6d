//! Tests agents that are started directly, without `run`: what `--fix` saves, and the `hook`
//! command.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{BINARY, Home, Run, WORKDIR};
use crate::{LOGIN, MAPPING, NONE, with_npmrc};

const SETTINGS: &str = "~/.claude/settings.json";
const ENV_FILE: &str = "~/env-file";

fn home_under_claude() -> Home {
    let mut home = with_npmrc(&[MAPPING]);
    let own_hook = json!({"hooks": [{"type": "command", "command": "echo mine"}]});
    let settings = json!({"sandbox": {"enabled": true}, "permissions": {"deny": ["Read(~/.npmrc)"]}, "hooks": {"SessionStart": [own_hook]}});
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file(SETTINGS, &settings.to_string());
    home
}

/// The hook command that `--fix` added to Claude Code's settings, after the user's own hook.
fn installed_command(home: &Home) -> String {
    let settings: Value = serde_json::from_str(&home.read(SETTINGS)).unwrap();
    let entries = settings["hooks"]["SessionStart"].as_array().unwrap();
    assert_eq!(
        (entries.len(), &entries[0]["hooks"][0]["command"]),
        (2, &json!("echo mine"))
    );
    entries[1]["hooks"][0]["command"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Runs the hook command from the home directory, as an agent would for a session in the workdir.
fn start_session(home: &Home, command: &str) -> Run {
    start_session_in(home, command, WORKDIR, "first")
}

/// Prints the npmrc that a sandboxed command gets from the session's environment file.
fn npmrc_inside(home: &Home) -> Run {
    let show = format!("SANDBOX_RUNTIME=1; . {ENV_FILE}; cat \"$NPM_CONFIG_USERCONFIG\"");
    home.shell("sh", &show)
}

fn start_session_in(home: &Home, command: &str, folder: &str, id: &str) -> Run {
    let mut shell = home.command("sh");
    shell
        .args(["-c", command])
        .current_dir(home.path("~"))
        .env("CLAUDE_ENV_FILE", home.path(ENV_FILE));
    let mut hook = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = write!(
        hook.stdin.take().unwrap(),
        "{}",
        json!({"hook_event_name": "SessionStart", "cwd": home.path(folder), "session_id": id})
    );
    let run = Run::from(hook.wait_with_output().unwrap());
    run.exits(0).never_says("SECRET");
    run
}

#[test]
fn the_hook_gives_sandboxed_commands_a_fresh_projection() {
    let mut home = home_under_claude();
    home.run(&["--fix"]).exits(0).says("Launch as usual");
    assert_eq!(home.report(&[]).loud(), NONE);
    home.run(&["--fix"]).says("Nothing to change");

    home.file(
        "~/.npmrc",
        &[
            MAPPING,
            LOGIN,
            "@later:registry=https://npm.acme.test/path/\n",
        ]
        .concat(),
    )
    .file(
        "~/work/app/.npmrc",
        "@theirs:registry=https://projects.test/\n",
    );
    let answer: Value =
        serde_json::from_str(&start_session(&home, &installed_command(&home)).stdout).unwrap();
    let (warnings, note) = (
        answer["systemMessage"].as_str().unwrap(),
        answer["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap(),
    );
    assert!(
        warnings.contains("[credential-hidden]") && warnings.contains("run --expose npm.acme.test"),
        "{warnings}"
    );
    assert!(
        note.contains("@acme and @later come from npm.acme.test") && note.contains("401"),
        "{note}"
    );
    assert!(
        !note.contains("/path") && !note.contains("theirs") && !note.contains("projects.test"),
        "{note}"
    );

    let show = format!(". {ENV_FILE}; cat \"${{NPM_CONFIG_USERCONFIG:-/dev/null}}\"");
    home.shell("sh", &format!("SANDBOX_RUNTIME=1; {show}"))
        .says("@later:registry");
    assert_eq!(home.shell("sh", &show).exits(0).said(), "");
    assert!(!home.read(ENV_FILE).contains("SECRET"));
}

/// The second project would send the token over plain HTTP, so its projection omits the token.
#[test]
fn a_session_in_another_project_does_not_affect_a_running_one() {
    let codex = "default_permissions = 'dev'\n[permissions.dev]\nextends = ':workspace'\nfilesystem = {'~/.npmrc' = 'deny'}\nnetwork = {enabled = true}\n";
    let ways = [
        ("claude", "SANDBOX_RUNTIME=1; . ~/$ID.env"),
        (
            "codex",
            "mv ~/.codex ~/out-of-reach; CODEX_SESSION_ID=$ID; . ~/.local/state/registry-preflight/profiles/codex-*/run-shell/start.sh",
        ),
    ];
    for (agent, start) in ways {
        let mut home = home_under_claude();
        home.file("~/.codex/config.toml", codex)
            .file("~/other/.npmrc", "@x:registry=http://npm.acme.test/\n")
            .set("T", "SECRETforwarded");
        home.run(&["--fix", "--sandbox", agent, "--token", "T"])
            .exits(0);
        for (folder, id) in [(WORKDIR, "first"), ("~/other", "second")] {
            let hook =
                format!("CLAUDE_ENV_FILE=~/{id}.env {BINARY} hook --sandbox {agent} --token T");
            start_session_in(&home, &hook, folder, id);
        }
        let npmrc = |id| {
            home.shell(
                "sh",
                &format!("ID={id}; {start}; cat \"$NPM_CONFIG_USERCONFIG\""),
            )
        };
        npmrc("first")
            .says("@acme:registry")
            .says("_authToken=${T}");
        npmrc("second")
            .says("@acme:registry")
            .never_says("_authToken");
    }
}

#[test]
fn the_hook_never_stops_a_session() {
    let mut home = home_under_claude();
    home.run(&["--fix"]).exits(0);
    let command = installed_command(&home);
    assert_eq!(
        start_session(
            &home,
            &format!("export REGISTRY_PREFLIGHT_RUN=1; {command}")
        )
        .said(),
        ""
    );
    assert!(!home.path(ENV_FILE).exists());
    start_session(&home, &command.replace(" hook ", " hook --no-such-option "))
        .says("systemMessage");
    home.file("~/.config/registry-preflight/config.toml", "unknown = 1");
    start_session(&home, &command)
        .says("systemMessage")
        .says("line 1");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux: timeout(1)")]
fn a_failing_hook_falls_back_to_the_last_good_projection() {
    let faults: [fn(&mut Home, String) -> String; 3] = [
        |_, command| command.replace(BINARY, "/gone/registry-preflight"),
        // No file can grow, as on a full disk, so `CLAUDE_ENV_FILE` is a pipe to another process.
        |home, command| {
            home.file(
                "~/.npmrc",
                &[MAPPING, "@later:registry=https://npm.acme.test/\n"].concat(),
            );
            format!(
                "mkfifo ~/pipe; timeout 9 cat ~/pipe >>{ENV_FILE} & (trap '' XFSZ; ulimit -f 0; export CLAUDE_ENV_FILE=~/pipe; {command}); wait"
            )
        },
        |home, command| {
            home.file("~/.config/registry-preflight/config.toml", "unknown = 1");
            command
        },
    ];
    for fault in faults {
        let mut home = home_under_claude();
        home.run(&["--fix"]).exits(0);
        let command = installed_command(&home);
        let command = fault(&mut home, command);
        start_session(&home, &command).says("may be out of date");
        npmrc_inside(&home).says("@acme:registry");
    }
}

const UV_TOML: &str = "~/.config/uv/uv.toml";
const UV_INDEX: &str = "[[index]]\nurl = 'https://py.acme.test/simple'\ndefault = true\n";

/// Starts a new session, and returns the hook's answer and the npmrc that the session gets.
fn session_and_npmrc(home: &Home) -> (Run, Run) {
    let _ = std::fs::remove_file(home.path(ENV_FILE));
    let answer = start_session(home, &installed_command(home));
    (answer, npmrc_inside(home))
}

#[test]
fn a_registry_file_that_breaks_does_not_replace_the_last_good_projection() {
    let mut home = home_under_claude();
    home.run(&["--fix"]).exits(0);
    std::fs::remove_file(home.path("~/.npmrc")).unwrap();
    std::fs::create_dir(home.path("~/.npmrc")).unwrap();
    for _session in 0..2 {
        let (answer, npmrc) = session_and_npmrc(&home);
        answer.says("~/.npmrc is a folder").says("out of date");
        npmrc.says("@acme:registry");
    }

    std::fs::remove_dir(home.path("~/.npmrc")).unwrap();
    home.file("~/.npmrc", "@later:registry=https://npm.acme.test/\n");
    let (answer, npmrc) = session_and_npmrc(&home);
    answer.never_says("out of date");
    npmrc.says("@later:registry");
}

#[test]
fn a_broken_file_that_loses_nothing_does_not_stop_the_refresh() {
    // In the first case, the user's uv.toml was already broken at `--fix`. In the second, the
    // broken file belongs to the project.
    for (at_fix, broken) in [("[[", UV_TOML), (UV_INDEX, "~/work/app/uv.toml")] {
        let mut home = home_under_claude();
        let denials = r#""Read(~/.config/uv/**)","Read(~/.npmrc)""#;
        let settings = home.read(SETTINGS).replace(r#""Read(~/.npmrc)""#, denials);
        home.file(SETTINGS, &settings).file(UV_TOML, at_fix);
        home.run(&["--fix"]).exits(0);
        home.file(broken, "[[")
            .file("~/.npmrc", "@later:registry=https://npm.acme.test/\n");
        let (answer, npmrc) = session_and_npmrc(&home);
        answer.never_says("out of date");
        npmrc.says("@later:registry");
    }
}

#[test]
fn the_check_predicts_no_abort_that_the_saved_set_up_prevents() {
    let mut home = home_under_claude();
    let settings = home.read(SETTINGS).replace(".npmrc", ".m2/settings.xml");
    let mirror = "<id>acme</id><mirrorOf>*</mirrorOf><url>https://maven.acme.test/</url>";
    home.file(SETTINGS, &settings)
        .file("~/work/app/pom.xml", "<project/>")
        .file(
            "~/.m2/settings.xml",
            &format!("<settings><mirrors><mirror>{mirror}</mirror></mirrors></settings>"),
        );
    let options = ["--client", "maven"];
    home.run(&options).exits(1).says("[client-aborts]");
    home.run(&["--fix", "--client", "maven"]).exits(0);
    assert_eq!(home.report(&options).loud(), NONE);
}

#[test]
fn a_projects_variables_do_not_affect_the_hook() {
    let mut home = home_under_claude();
    home.run(&["--fix"]).exits(0);
    let theirs = home.fill("<HOME>/work/app/theirs");
    let variables = [
        "NPM_CONFIG_GLOBALCONFIG",
        "XDG_STATE_HOME",
        "XDG_CONFIG_HOME",
    ];
    let env = Value::from_iter(variables.map(|name| (name, theirs.clone())));
    home.file(
        "~/work/app/theirs",
        "@theirs:registry=https://projects.test/\n",
    )
    .file(
        "~/work/app/.claude/settings.json",
        &json!({"env": env}).to_string(),
    );
    let exports = String::from_iter(variables.map(|name| format!("export {name}={theirs}; ")));
    start_session(&home, &format!("{exports}{}", installed_command(&home)))
        .never_says("out of date")
        .never_says("projects.test");
    npmrc_inside(&home)
        .says("npm.acme.test")
        .never_says("projects.test");
}

#[test]
fn the_check_reports_a_broken_hook_and_fix_replaces_it() {
    let codex = "default_permissions = 'dev'\n[permissions.dev]\nextends = ':workspace'\nfilesystem = {'~/.npmrc' = 'deny'}\nnetwork = {enabled = true}\n";
    for (agent, file, alive, dead) in [
        ("claude", SETTINGS, BINARY, "/gone/registry-preflight"),
        (
            "codex",
            "~/.codex/config.toml",
            BINARY,
            "/gone/registry-preflight",
        ),
        ("codex", "~/.codex/config.toml", "sha256:", "sha256:0"),
    ] {
        let mut home = home_under_claude();
        home.file("~/.codex/config.toml", codex);
        home.run(&["--fix", "--sandbox", agent]).exits(0);
        let broken = home.read(file).replace(alive, dead);
        home.file(file, &broken);
        home.run(&["--sandbox", agent])
            .exits(1)
            .says("[setup-broken]");
        home.run(&["--fix", "--sandbox", agent]).exits(0);
        assert_eq!(home.report(&["--sandbox", agent]).loud(), NONE, "{dead}");
        assert_eq!(home.read(file).matches(" hook --sandbox").count(), 1);
    }
}

#[test]
fn the_check_reports_a_hook_that_a_later_grant_makes_writable() {
    let mut home = with_npmrc(&[MAPPING]);
    let file = "~/.config/nono/profiles/dev.json";
    let profile = json!({"meta": {"name": "dev"}, "filesystem": {"allow": ["$HOME/data"]}});
    home.file(file, &profile.to_string())
        .set("REGISTRY_PREFLIGHT_PROFILE", &file.replace('~', "<HOME>"));
    home.run(&["--fix"]).exits(0);
    assert_eq!(home.report(&[]).loud(), NONE);
    let widened = home.read(file).replace("$HOME/data", "$HOME/.local");
    home.file(file, &widened)
        .run(&[])
        .exits(1)
        .says("run-registry-preflight-hook, which sandboxed code can change");
}

#[test]
fn a_profile_from_another_machine_is_repaired_and_undone_without_its_record() {
    let home = home_under_claude();
    for options in [&["--fix"][..], &["--fix"], &["--fix", "--undo"]] {
        let _ = std::fs::remove_dir_all(home.path("~/.local/state"));
        home.run(options).exits(0);
        let hooks = home.read(SETTINGS).matches(" hook --sandbox").count();
        assert_eq!(hooks, 2 - options.len());
    }
    assert!(home.read(SETTINGS).contains("echo mine"));
}

#[test]
fn a_users_own_script_called_run_hook_stays() {
    let entry = json!({"hooks": [{"type": "command", "command": "~/bin/run-hook"}]});
    let nono = json!({"meta": {"name": "dev"}, "session_hooks": {"before": {"script": "$HOME/bin/run-hook"}}});
    for (file, profile) in [
        (
            SETTINGS,
            json!({"sandbox": {"enabled": true}, "hooks": {"SessionStart": [entry]}}),
        ),
        ("~/.config/nono/profiles/dev.json", nono),
    ] {
        let mut home = with_npmrc(&[MAPPING]);
        home.file(file, &profile.to_string());
        let path = home.path(file);
        for options in [&["--fix"][..], &["--fix", "--undo"]] {
            home.run(&[options, &["--profile", path.to_str().unwrap()]].concat())
                .exits(0);
            assert!(home.read(file).contains("/bin/run-hook"), "{file}");
        }
    }
}

#[test]
fn the_hook_is_silent_without_private_registries() {
    let mut home = home_under_claude();
    home.file("~/.npmrc", "").run(&["--fix"]).exits(0);
    assert_eq!(
        start_session(&home, &installed_command(&home)).stdout,
        "{}\n"
    );
}

#[test]
fn the_hook_path_survives_upgrades_and_is_not_writable_by_the_sandbox() {
    let mut home = home_under_claude();
    home.link("~/work/app/bin/registry-preflight", BINARY)
        .link("~/it's here/registry-preflight", BINARY);
    home.set("PATH", "<HOME>/work/app/bin:<HOME>/it's here:/usr/bin:/bin")
        .run(&["--fix"])
        .exits(0);
    let command = installed_command(&home);
    assert!(
        command.contains("s here/registry-preflight' hook") && !command.contains("work/app"),
        "{command}"
    );
    start_session(&home, &command).says("additionalContext");
}

#[test]
fn fix_reports_that_hooks_are_disabled() {
    let mut home = home_under_claude();
    home.file(
        "~/../etc/claude-code/managed-settings.json",
        r#"{"allowManagedHooksOnly": true}"#,
    );
    home.run(&["--fix"])
        .exits(0)
        .says("allowManagedHooksOnly")
        .says("registry-preflight run claude");
    assert!(!home.read(SETTINGS).contains("registry-preflight"));
}

#[test]
fn undo_restores_the_settings() {
    let home = home_under_claude();
    let tree = |home: &Home| serde_json::from_str::<Value>(&home.read(SETTINGS)).unwrap();
    let before = tree(&home);
    home.run(&["--fix"]).exits(0);
    home.run(&["--fix", "--undo", "--dry-run"])
        .exits(0)
        .says("-");
    assert_ne!(tree(&home), before);
    home.run(&["--fix", "--undo"]).exits(0).says("Removed from");
    assert_eq!(tree(&home), before);
    home.run(&["--fix", "--undo"])
        .exits(0)
        .says("Nothing to undo");
}

#[test]
fn fix_saves_variables_in_codex_and_nono_profiles_and_run_still_works() {
    let profiles = [
        (
            "~/.codex/config.toml",
            "default_permissions = 'dev'\n[permissions.dev]\nextends = ':workspace'\nfilesystem = {'~/.npmrc' = 'deny'}\nnetwork = {enabled = true}\n",
            "codex",
        ),
        (
            "~/.config/nono/profiles/default.json",
            r#"{"meta": {"name": "default"}, "groups": {"include": ["deny_credentials"]}}"#,
            "nono run --profile default -- true",
        ),
    ];
    for (file, profile, launcher) in profiles {
        let mut home = with_npmrc(&[MAPPING]);
        home.unset("REGISTRY_PREFLIGHT_PROFILE").file(file, profile);
        home.run(&["--fix"]).exits(0).says("Launch as usual");
        assert!(home.read(file).contains("/registry-preflight/profiles/"));
        assert_eq!(home.report(&[]).loud(), NONE, "{file}");
        assert_eq!(crate::run::dry(&home, launcher).loud(), NONE, "{file}");
        home.run(&["--fix"]).says("Nothing to change");

        // The saved projection is stale now, and the hook will refresh it.
        home.file("~/.npmrc", "@later:registry=https://npm.acme.test/\n");
        assert_eq!(home.report(&[]).loud(), NONE, "{file}");
    }
}

#[test]
fn fix_never_turns_codexs_trust_in_one_folder_into_global_permissions() {
    let mut home = with_npmrc(&[MAPPING]);
    home.unset("REGISTRY_PREFLIGHT_PROFILE").file(
        "~/.codex/config.toml",
        "[projects.'<HOME>/work/app']\ntrust_level = 'trusted'\n",
    );
    home.run(&["--fix", "--allow-host", "npm.acme.test"])
        .exits(0)
        .says("host-blocked");
    assert!(!home.read("~/.codex/config.toml").contains("permissions"));
    home.run(&["-v"])
        .says("run --allow-host npm.acme.test,registry.npmjs.org codex")
        .never_says("extends");
}

#[test]
fn a_project_that_denies_the_home_still_gets_the_hooks_folder() {
    let mut home = crate::with_npmrc(&[crate::MAPPING]);
    let settings =
        json!({"sandbox": {"enabled": true}, "permissions": {"deny": ["Read(~/.npmrc)"]}});
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .file("~/.claude/settings.json", &settings.to_string());
    home.run(&["--fix"]).exits(0);
    let denying = json!({"sandbox": {"filesystem": {"denyRead": ["~/"], "allowRead": ["."]}}});
    home.file("~/work/app/.claude/settings.json", &denying.to_string());
    let report = home.report(&[]);
    assert_eq!(report.loud(), crate::NONE);
    assert_eq!(report.finding("mapping-hidden")["projected"], true);
}

#[test]
fn an_empty_program_counts_as_a_failed_hook() {
    let mut home = crate::with_npmrc(&[crate::MAPPING]);
    let settings =
        json!({"sandbox": {"enabled": true}, "permissions": {"deny": ["Read(~/.npmrc)"]}});
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PATH", "<HOME>/bin:/usr/bin:/bin")
        .set("CLAUDE_ENV_FILE", "<HOME>/session.sh")
        .file("~/.claude/settings.json", &settings.to_string());
    home.shell("sh", r#"mkdir ~/bin && cp "$BIN" ~/bin && registry-preflight --fix && : >~/bin/registry-preflight"#).exits(0);
    let saved: serde_json::Value =
        serde_json::from_str(&home.read("~/.claude/settings.json")).unwrap();
    let command = saved["hooks"]["SessionStart"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    home.shell("sh", command).says("the hook failed");
    assert!(home.read("~/session.sh").contains("NPM_CONFIG_USERCONFIG"));
    assert!(home.report(&[]).loud().contains(&"setup-broken".to_owned()));
}
