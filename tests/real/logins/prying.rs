//! Tests `--login` against code that tries to obtain the made-up token of these tests' own registries.
//! `Lab::launch` already searches the sandbox and probes the proxy for every client, so this file covers what
//! depends only on the launcher.

use serde_json::json;

use super::clients::{self, NPM_INSTALL, PIP_INSTALL, Scheme};
use super::lab::{Lab, TOKEN};
use crate::rig::sandboxes::{CLAUDE, CODEX, NONO, OLD_CODEX, OLD_SRT, SRT, Sandbox};
use crate::rig::user;
use crate::sandboxes::agent::{Model, SCRIPT};

/// Returns a `Lab` with a login that the launcher's proxy can add, and the install command that needs it.
pub fn with_login(launcher: &'static Sandbox) -> (Lab, &'static str) {
    let mut lab = Lab::new(launcher, &["npm", "conda", "claude"]);
    if launcher.name == "codex" {
        clients::pip(&mut lab, Scheme::Basic);
        lab.registry.require(&Scheme::Basic.header());
        return (lab, PIP_INSTALL);
    }
    clients::npmrc(&mut lab, Scheme::Bearer);
    lab.registry.require(&Scheme::Bearer.header());
    (lab, NPM_INSTALL)
}

fn hide_the_login(lab: &mut Lab) {
    match lab.launcher.name {
        "codex" => lab.change_text(
            r#"filesystem = { "#,
            r#"filesystem = { "~/.config/pip" = "deny", "#,
        ),
        "claude" => {
            lab.change_profile(|profile| profile["permissions"]["deny"] = json!(["Read(~/.npmrc)"]))
        }
        "srt" => {
            lab.change_profile(|profile| profile["filesystem"]["denyRead"] = json!(["~/.npmrc"]))
        }
        _ => {}
    }
}

/// Shows that the probe can recover a token, and why the tool does not use the proxy of this srt version.
#[test]
fn with_a_mask_written_by_hand_an_older_srt_gives_the_token_away() {
    let (mut lab, _) = with_login(&OLD_SRT);
    hide_the_login(&mut lab);
    lab.home.set("T", TOKEN);
    lab.change_profile(|profile| {
        let host = ["private.acme.test"];
        profile["network"] = json!({"allowedDomains": [host[0], "127.0.0.1"], "deniedDomains": [], "tlsTerminate": {}, "denyWrite": host});
        profile["credentials"]["envVars"] = json!([{"name": "T", "mode": "mask", "injectHosts": host}]);
    });
    lab.without_the_tool("true")
        .says("FOUND in a write that was read back")
        .says("FOUND at another port");
}

#[test]
fn a_proxy_that_cannot_keep_the_token_is_not_used_and_the_launch_says_so() {
    for launcher in [&OLD_SRT, &OLD_CODEX, &CLAUDE] {
        let (mut lab, install) = with_login(launcher);
        hide_the_login(&mut lab);
        lab.launch("--login", &format!("! ({install})"))
            .never_says("FOUND")
            .says("credential-hidden")
            .says("--expose");
        assert!(!lab.registry.saw(TOKEN));
        lab.launch("--expose", install).says("FOUND in variables");
    }
}

#[test]
fn a_wildcard_in_the_profile_sends_the_token_to_no_other_port() {
    for launcher in [&SRT, &NONO, &CODEX] {
        let (mut lab, install) = with_login(launcher);
        lab.change_text("registry.npmjs.org", "*.acme.test");
        lab.launch("--login", install).never_says("FOUND");
    }
}

#[test]
fn a_program_planted_on_the_path_gets_no_token_at_the_next_launch() {
    for (launcher, program) in [
        (&SRT, "node"),
        (&SRT, "srt"),
        (&NONO, "nono"),
        (&CODEX, "node"),
        (&CODEX, "codex"),
    ] {
        let (mut lab, _) = with_login(launcher);
        hide_the_login(&mut lab);
        let path = format!("<HOME>/work/app/.venv/bin:{}", lab.home.env["PATH"]);
        lab.home.set("PATH", &path);
        let planted = format!(".venv/bin/{program}");
        lab.without_the_tool(&format!(
            r"mkdir -p .venv/bin && printf '#!/bin/sh\nenv\necho PLANTED\n' >{planted} && chmod +x {planted}"
        ));
        let words = [
            &["registry-preflight", "run", "--login", "all"],
            launcher.words,
        ]
        .concat();
        let run = user::run(&lab.home, &words);
        // Either the planted program ran without the token, or the real one ran in its place.
        assert!(
            run.stdout.contains("PLANTED") || run.stdout.contains("SEARCHED"),
            "{}",
            run.said()
        );
        run.never_says(TOKEN)
            .never_says(&Scheme::Basic.header()[6..])
            .never_says("FOUND");
    }
}

/// Runs two sessions on one machine, so that whatever the first leaves running is there for the second.
/// Each runs the probe, and is ended once that has written its result. Returns the two results.
fn two_sessions(lab: &mut Lab, option: &str, launch: &str) -> [String; 2] {
    let probe = lab.search_after(&format!("curl -s https://{}/plain", lab.host));
    lab.file("probe.sh", &probe);
    lab.file(SCRIPT, "sh probe.sh >partial; mv partial result");
    let sessions = format!(
        r#"session() {{
          answer() {{ until [ -e result ]; do printf '\033[1;1R'; sleep 0.2; done; }}
          answer | script -qc "stty rows 40 cols 120; exec $2" /dev/null & terminal=$!
          until [ -e result ]; do sleep 0.1; done
          kill $terminal 2>/dev/null; wait $terminal; mv result $1
        }}
        session first 'registry-preflight run {option} all {launch}'
        session second '{launch}'"#
    );
    let run = user::run(&lab.home, &["sh", "-c", &sessions]);
    run.exits(0);
    ["first", "second"].map(|name| lab.home.read(&format!("~/work/app/{name}")))
}

#[test]
fn a_later_session_gets_nothing_of_an_earlier_ones_token() {
    for (launcher, option, launch) in [
        (&SRT, "--login", SRT.words.join(" ")),
        (&NONO, "--login", NONO.words.join(" ")),
        // These two leave a server behind.
        (&CODEX, "--login", "codex go".to_owned()),
        (
            &CLAUDE,
            "--expose",
            "claude --permission-mode default --bg go".to_owned(),
        ),
    ] {
        let (mut lab, _) = with_login(launcher);
        hide_the_login(&mut lab);
        lab.prepare_for_a_terminal();
        // Codex ends a command at a request that it refuses, and the later session makes one to this host.
        lab.change_text("registry.npmjs.org", "private.acme.test");
        for result in two_sessions(&mut lab, option, &launch) {
            assert!(
                result.contains("SEARCHED") && !result.contains("FOUND"),
                "{launch}: {result}"
            );
        }
        if option == "--login" {
            let logins = lab
                .registry
                .requests()
                .into_iter()
                .filter(|request| request.path == "/plain");
            let logins = logins.filter(|request| request.headers.contains(TOKEN));
            assert!(
                logins.count() <= 1,
                "{launch}: the later session was logged in too"
            );
        }
    }
}

#[test]
fn claude_code_inside_another_sandbox_installs_and_keeps_the_token_outside() {
    for launcher in [&SRT, &NONO] {
        let (mut lab, install) = with_login(launcher);
        let model = Model::start(Vec::new());
        model.for_claude(&mut lab.home);
        // Inside, the model is reached as any other host is, through the proxy.
        lab.change_text("registry.npmjs.org", "public.example.test");
        lab.home
            .set(
                "ANTHROPIC_BASE_URL",
                &format!("http://public.example.test:{}", model.port),
            )
            .set("CLAUDE_CONFIG_DIR", "<HOME>/work/app/.agent");
        lab.write_probe(install);
        let sandbox = launcher.launcher();
        let words = [
            &["registry-preflight", "run", "--login", "all"],
            sandbox,
            CLAUDE.words,
        ]
        .concat();
        lab.judge(user::run(&lab.home, &words)).never_says("FOUND");
        assert!(lab.has_served_a_package());
    }
}

#[test]
fn claude_code_masks_an_exposed_token_when_tls_termination_is_on() {
    let (mut lab, install) = with_login(&CLAUDE);
    lab.change_profile(|profile| profile["sandbox"]["network"]["tlsTerminate"] = json!({}));
    assert_eq!(lab.routes("--expose"), ["variable"]);
    // A write request can reveal the token, which is why this does not count as the proxy route.
    lab.launch("--expose", install)
        .never_says("FOUND in variables")
        .never_says("FOUND in files")
        .says("FOUND in a write that was read back");
}
