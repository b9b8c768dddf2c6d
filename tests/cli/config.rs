//! Tests the config file: precedence, validation and token commands.

use crate::run::{dry, holding, home_under_srt, routes, run, script};
use crate::support::Home;
use crate::{MAPPING, NONE, with_npmrc};

const USERS: &str = "~/.config/registry-preflight/config.toml";
const MACHINES: &str = "~/../etc/registry-preflight/config.toml";
const COMMAND: &str = "login = ['npm.acme.test', 'elsewhere.test']\n[registry.'npm.acme.test']\ncommand = ['fetch-token', '$HOME']\n";

/// A home whose config file gets its token from a script. The script logs to `~/ran`, then runs
/// `body`.
fn with_command(body: &str) -> Home {
    let mut home = home_under_srt(&["~/.npmrc"]);
    script(
        &mut home,
        "~/bin/fetch-token",
        &format!("#!/bin/sh\necho \"$1\" >>ran\n{body}\n"),
    );
    home.file(USERS, COMMAND);
    home
}

#[test]
fn options_override_the_user_config_which_overrides_the_system_config() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file(MACHINES, "fail-on = 'never'\nonly = ['cargo']\n");
    assert_eq!(home.report(&[]).loud(), NONE);
    home.file(USERS, "only = ['npm']\n");
    home.run(&[]).exits(0).says("mapping-hidden");
    home.run(&["--fail-on", "warning"]).exits(1);
    home.run(&["--no-config"]).exits(1);
    assert_eq!(home.report(&["--only", "go"]).loud(), NONE);
}

#[test]
fn a_bad_key_or_value_is_refused_without_quoting_a_secret() {
    for (text, message) in [
        ("logins = []", "unknown key logins"),
        ("fail-closed = 'yes'", "true or false"),
        ("only = ['SECRETone']", "only"),
        ("sandbox = 'SECRETone'", "sandbox"),
        (
            "[registry.'h.test']\ntoken = 'SECRETone'",
            "unknown key token",
        ),
        (
            "[registry.'h.test']\ncommand = 'echo SECRETone'",
            "without a shell",
        ),
        (
            "[registry.'h.test']\nvariable = 'ghp_SECRETmadeup'",
            "not the token",
        ),
        ("a = SECRETone", "not valid TOML"),
    ] {
        Home::new()
            .file(USERS, text)
            .run(&[])
            .exits(2)
            .says(message)
            .never_says("SECRET");
    }
}

#[test]
fn the_launcher_name_overrides_the_configured_sandbox() {
    let mut home = home_under_srt(&[]);
    home.file(USERS, "sandbox = 'codex'\n");
    assert_eq!(home.report(&[]).0["sandbox"], "codex");
    assert_eq!(dry(&home, "srt -- true").0["sandbox"], "srt");
    run(&home, "sh -c env").exits(2);
}

#[test]
fn a_token_command_replaces_the_token_in_the_file() {
    let home = with_command("echo SECRETfresh");
    assert_eq!(routes(&dry(&home, "srt -- true")), ["npm.acme.test proxy"]);
    home.run(&["--sandbox", "srt", "--project", "~/dir"]);
    assert!(!home.path("~/ran").exists());

    let launch = run(&home, "srt -- true");
    assert_eq!(
        holding(launch.never_says("SECRETone"), "=SECRETfresh").len(),
        1
    );
    assert_eq!(home.read("~/ran"), "$HOME\n");
}

#[test]
fn a_token_command_runs_only_for_a_login_that_is_delivered() {
    let mut home = with_command("echo SECRETfresh");
    home.file(USERS, COMMAND.split_once('\n').unwrap().1);
    run(&home, "srt -- true").says("--login npm.acme.test");
    home.file("~/.npmrc", MAPPING);
    run(&home, "srt -- true").says("--login npm.acme.test");
    assert!(!home.path("~/ran").exists());
    run(&home, "--login all srt -- true").says("=SECRETfresh");
}

#[test]
fn a_failing_token_command_is_reported_as_an_unset_token() {
    for body in [
        "echo SECRETpartial; echo SECRETerror >&2; exit 1",
        "true",
        "exec sleep 60",
    ] {
        let mut home = with_command(body);
        home.file(MACHINES, "command-timeout = 1\n");
        run(&home, "srt -- true")
            .exits(0)
            .says("token-unset")
            .never_says("SECRET");
    }
}

#[test]
fn a_token_command_that_the_sandbox_can_modify_is_not_run() {
    let mut home = with_command("echo SECRETfresh");
    script(
        &mut home,
        "~/work/app/bin/fetch-token",
        "#!/bin/sh\ntouch ~/planted\n",
    );
    home.set("PATH", "<HOME>/work/app/bin:<HOME>/bin:/usr/bin:/bin");
    run(&home, "srt -- true").says("=SECRETfresh");
    assert!(!home.path("~/planted").exists());

    let mut home = with_command("echo SECRETfresh");
    let settings = home
        .read("~/.srt-settings.json")
        .replace(r#"["."]"#, r#"[".", "~/.config"]"#);
    home.file("~/.srt-settings.json", &settings);
    run(&home, "srt -- true")
        .exits(0)
        .says("can write")
        .never_says("SECRET");
    assert!(!home.path("~/ran").exists());
}

#[test]
fn a_configured_variable_works_like_the_token_option_in_eval_mode() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file(USERS, "[registry.'npm.acme.test']\nvariable = 'ACME'\n[registry.'unused.test']\nvariable = 'OTHER'\n");
    assert_eq!(home.set("ACME", "SECRETacme").projected(&[]).loud(), NONE);
    assert!(home.projection().contains("_authToken=${ACME}"));
}

#[test]
fn the_login_option_overrides_expose_in_the_config_file() {
    let mut home = crate::run::home_under_srt(&["~/.npmrc", "~/.config/pip"]);
    let pip = "[global]\nindex-url = https://ada:SECRETpip@py.acme.test/simple\n";
    home.file("~/.config/pip/pip.conf", pip);
    for exposed in ["all", "py.acme.test"] {
        let config = format!("only = ['python']\nexpose = ['{exposed}']\n");
        home.file("~/.config/registry-preflight/config.toml", &config);
        let routes = |line: &str| crate::run::routes(&crate::run::dry(&home, line));
        assert_eq!(routes("srt -- pip"), ["py.acme.test variable"]);
        assert_eq!(routes("--login all srt -- pip"), ["py.acme.test none"]);
        assert_eq!(
            routes("--login py.acme.test srt -- pip"),
            ["py.acme.test none"]
        );
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux: /proc")]
fn a_token_commands_child_is_not_awaited_and_is_killed_on_timeout() {
    // The token command's child process keeps stdout open for far longer than the test may take.
    let home = with_command("echo SECRETfresh; sleep 600 & echo $! >child");
    run(&home, "srt -- true").says("=SECRETfresh");
    home.shell("sh", "kill $(cat ~/child)").exits(0);

    let mut home = with_command("sleep 600 & echo $! >child; wait");
    home.file(MACHINES, "command-timeout = 1\n");
    run(&home, "srt -- true")
        .says("was stopped")
        .says("fix: run this registry's `command`");
    let state = std::fs::read_to_string(format!("/proc/{}/stat", home.read("~/child").trim()))
        .unwrap_or_default();
    assert!(state.is_empty() || state.contains(") Z"), "{state}");
}

#[test]
fn a_bad_value_is_refused_with_its_file_and_line() {
    let mut home = with_npmrc(&[MAPPING]);
    for line in [
        "sandbox = 'other'",
        "only = ['other']",
        "ignore = ['other']",
        "allow-host = ['a b']",
        "fail-on = 'other'",
    ] {
        home.file(USERS, &format!("fail-closed = false\n{line}\n"))
            .run(&[])
            .exits(2)
            .says("config.toml, line 2");
    }
}

#[test]
fn a_token_pasted_as_the_variable_is_refused_and_not_shown() {
    const FILE: &str = "~/.config/registry-preflight/config.toml";
    let mut home = crate::with_npmrc(&[crate::MAPPING]);
    let config = |variable: &str| format!("[registry.'npm.acme.test']\nvariable = '{variable}'\n");
    let token = "made3f786850e387550fdab836ed7e6dc881up";
    home.file(FILE, &config(token))
        .run(&[])
        .exits(2)
        .says("not the token itself")
        .never_says(token);
    for name in ["acme_artifactory_read_token", "TOKEN_3F786850E387550FDAB8"] {
        home.file(FILE, &config(name))
            .run(&[])
            .exits(1)
            .says("mapping-hidden");
    }
}

#[test]
fn a_token_command_is_not_run_with_an_interpreter_from_the_project() {
    for (interpreter, is_run) in [("~/own/sh", true), ("~/work/app/sh", false)] {
        let mut home = home_under_srt(&["~/.npmrc"]);
        home.file(USERS, COMMAND).link(interpreter, "/bin/sh");
        let text = format!("#!{}\necho SECRETfresh\n", home.path(interpreter).display());
        script(&mut home, "~/bin/fetch-token", &text);
        let launch = run(&home, "srt -- true");
        assert_eq!(launch.stdout.contains("SECRETfresh"), is_run);
        assert_eq!(launch.stderr.contains("its interpreter"), !is_run);
    }
}

#[test]
fn a_copy_of_a_token_commands_token_stays_outside_too() {
    let mut home = with_command("echo \"$GH_TOKEN\"");
    home.set("GH_TOKEN", "SECRETfresh");
    let launch = run(&home, "srt -- true");
    let holders = crate::run::holding(&launch, "SECRETfresh");
    assert!(
        holders.len() == 1 && holders[0].starts_with("RP_LOGIN_"),
        "{holders:?}"
    );
    launch.says("$GH_TOKEN is removed");
    assert_eq!(home.read("~/ran").lines().count(), 1);
}

#[test]
fn a_writable_config_file_cannot_choose_a_sandbox_that_trusts_it() {
    for (writable, is_used) in [("~/data", true), ("~/.config", false)] {
        let mut home = with_npmrc(&[MAPPING]);
        let settings = serde_json::json!({"sandbox": {"enabled": true, "filesystem": {"allowWrite": [writable]}}});
        home.unset("REGISTRY_PREFLIGHT_PROFILE")
            .file("~/.claude/settings.json", &settings.to_string())
            .file(USERS, "sandbox = 'srt'\n");
        let said = home.run(&["-v"]).said();
        assert_eq!(said.contains("Checked srt"), is_used, "{said}");
        assert_eq!(said.contains("config.toml is ignored"), !is_used);
    }
}
