//! Tests that a secret never reaches any output, wherever it is in a registry file of any format,
//! and however that file is damaged.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode_str;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::holds;
use crate::support::Home;
use crate::support::in_memory::{EXPOSING, HIDING, assert_harmless, run};
use crate::support::samples::{Sample, for_each_sample};

const MODES: [(&str, &[&str]); 7] = [
    (HIDING, &["-v"]),
    (
        HIDING,
        &[
            "-v",
            "--project",
            "/dir",
            "--client",
            "bun,deno,berry,cargo,gradle,twine",
        ],
    ),
    (
        HIDING,
        &[
            "--json",
            "--project",
            "/dir",
            "--token",
            "ada@login.acme.test=TOKEN",
            "--token",
            "a.acme.test=TOKEN",
        ],
    ),
    (HIDING, &["--token", "TOKEN"]),
    (EXPOSING, &["-v", "--project", "/dir", "--shell", "fish"]),
    (EXPOSING, &["--format", "sarif"]),
    (EXPOSING, &["-v", "--format", "github"]),
];

const SRT: &str = r#"{"network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}"#;
const NONO: &str = r#"{"meta": {"name": "mine"}, "workdir": {"access": "readwrite"}}"#;

/// Profiles and arguments for `run --dry-run`, which reads the real credentials. srt can read the
/// home folder, and nono cannot.
#[rustfmt::skip]
const DRY_RUNS: [(&str, &[&str]); 4] = [
    (SRT, &["run", "--dry-run", "-v", "srt", "--", "true"]),
    (SRT, &["run", "--dry-run", "--json", "--expose", "all", "srt", "--", "true"]),
    (NONO, &["run", "--dry-run", "-v", "--expose", "all", "nono", "run", "--", "true"]),
    (NONO, &["run", "--dry-run", "--json", "--login", "all", "nono", "run", "--", "true"]),
];
/// Claude Code settings that hide only some files, so that the hook reports both leaked logins and
/// hidden mappings.
const CLAUDE: &str = r#"{"sandbox": {"enabled": true}, "permissions": {"deny": ["Read(~/.*rc)", "Read(~/.config/**)", "Read(~/.m2/**)"]}}"#;
const HOOK: (&str, &[&str]) = (CLAUDE, &["hook", "--sandbox", "claude"]);
/// A phrase from the error of the final leak guard. If it appears, every earlier defence has
/// failed.
const LAST_GUARD: &str = "one of your tokens";

#[derive(Clone, Debug)]
enum Damage {
    Truncate,
    Delete(usize),
    Insert(&'static str),
    JoinLines,
    RepeatLine,
}

fn damage() -> impl Strategy<Value = (Index, Damage)> {
    const INSERTED: &[&str] = &[
        "\n", "\r", " ", "\t", "\"", "'", "#", ";", "=", ":", "/", "@", "\\", "[", "<", ",", "?",
        "$", "\0", "\u{1b}", "é",
    ];
    let kinds = prop_oneof![
        1 => Just(Damage::Truncate),
        4 => (1..12_usize).prop_map(Damage::Delete),
        4 => select(INSERTED).prop_map(Damage::Insert),
        2 => Just(Damage::JoinLines),
        1 => Just(Damage::RepeatLine),
    ];
    (any::<Index>(), kinds)
}

fn apply(text: &mut Vec<u8>, (place, damage): &(Index, Damage)) {
    let at = place.index(text.len() + 1);
    let line_end = text[at..]
        .iter()
        .position(|&byte| byte == b'\n')
        .map_or(text.len(), |length| at + length);
    match damage {
        Damage::Truncate => text.truncate(at),
        Damage::Delete(length) => _ = text.drain(at..text.len().min(at + length)),
        Damage::Insert(inserted) => _ = text.splice(at..at, inserted.bytes()),
        Damage::JoinLines => _ = text.drain(line_end..text.len().min(line_end + 1)),
        Damage::RepeatLine => {
            let start = text[..at]
                .iter()
                .rposition(|&byte| byte == b'\n')
                .unwrap_or(0);
            text.splice(line_end..line_end, text[start..line_end].to_vec());
        }
    }
}

/// Returns `output` percent-decoded and in lower case, followed by the decoding of everything in it
/// that could be base64.
fn with_decodings(output: &str) -> String {
    let mut readings = percent_decode_str(output).decode_utf8_lossy().into_owned();
    for word in output.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c)) {
        if word.len() <= 12 {
            continue;
        }
        for skipped in 0..4 {
            // Pad to whole base64 groups, because the word may end anywhere.
            let rest = &word[skipped..];
            let filled = rest.to_owned() + &"A".repeat((4 - rest.len() % 4) % 4);
            readings += &String::from_utf8_lossy(&BASE64_STANDARD_NO_PAD.decode(filled).unwrap());
        }
    }
    readings.to_lowercase()
}

#[test]
fn the_leak_check_detects_encoded_secrets() {
    assert!(with_decodings("a=zq%53ecret").contains("zqsecret"));
    assert!(with_decodings("Basic YWRhOnpxc2VjcmV0d29yZA==").contains("zqsecretword"));
}

#[track_caller]
fn assert_absent(secrets: &[String], content: &[u8], output: &str) {
    let seen = with_decodings(output);
    let leaked = secrets
        .iter()
        .find(|secret| seen.contains(&secret.to_lowercase()));
    assert!(
        leaked.is_none() && !output.contains(LAST_GUARD),
        "{leaked:?} of\n{}\nis in\n{output}",
        String::from_utf8_lossy(content),
    );
}

fn assert_no_leak(
    sample: &Sample,
    content: &[u8],
    secrets: &[String],
    dry_runs: &[(&str, &[&str])],
) {
    let check = |place: &str, (profile, arguments): &(&str, &[&str])| {
        let outputs = run(&[(place, content)], profile.as_bytes(), arguments);
        assert_harmless(&outputs);
        assert_absent(secrets, content, &outputs.everything());
        outputs
    };
    for mode in &MODES {
        check(sample.path, mode);
    }
    for mode in &MODES[..2] {
        check(&format!("app/{}", sample.path), mode);
    }
    let answer = check(sample.path, &HOOK).report;
    assert!(answer.trim_end().ends_with('}'), "{answer}");
    for mode in dry_runs {
        // Check that the command is shown, because a run that failed would pass the leak check too.
        let report = check(sample.path, mode).report;
        assert!(report.contains("true"), "{report}");
    }
}

/// Checks that secrets in an undamaged file do not leak, even if they look like plain words.
fn intact(sample: &Sample) {
    holds(8, vec("zq[a-z]{7,12}", sample.places()), |secrets| {
        assert_no_leak(
            sample,
            sample.planted(&secrets).as_bytes(),
            &secrets,
            &DRY_RUNS,
        )
    });
}

/// Checks that secrets in a randomly damaged file do not leak. Damage can move a secret to where a
/// name belongs, and only its appearance identifies it there, so these secrets look like tokens.
fn damaged(sample: &Sample) {
    let token = "([A-Z][a-z][0-9][A-Za-z0-9]){8}".no_shrink();
    holds(
        48,
        (
            vec(token, sample.places()),
            vec(damage(), 1..4),
            select(&DRY_RUNS[..]),
        ),
        |(secrets, damages, dry_run)| {
            let mut content = sample.planted(&secrets).into_bytes();
            damages
                .iter()
                .for_each(|damage| apply(&mut content, damage));
            assert_no_leak(sample, &content, &secrets, &[dry_run]);
        },
    );
}

/// A fake launcher that prints its arguments and the files that they name. It does not print its
/// environment, where logins are allowed.
const LAUNCHER: &str = r#"#!/bin/sh
echo launched
for word; do echo "$word"; case $word in *.json | /dev/fd/*) cat "$word" ;; esac; done
"#;
const CODEX: &str = "default_permissions = 'dev'\nfeatures.network_proxy.enabled = true\n\
    [permissions.dev]\nextends = ':workspace'\nnetwork.enabled = true\n";

/// Checks that a real launch puts no secret in a message, on the launcher's command line or in the
/// state folder, and that the hook puts none in its answer or its files.
fn launched(sample: &Sample) {
    let secrets: Vec<String> = (0..sample.places())
        .map(|place| format!("zqsecretword{place}x"))
        .collect();
    let content = sample.planted(&secrets);
    let mut home = Home::new();
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PATH", "<HOME>/bin:/usr/bin:/bin");
    home.file(sample.path, &content)
        .file("~/.srt-settings.json", SRT)
        .file("~/.config/nono/profiles/mine.json", NONO)
        .file("~/.codex/config.toml", CODEX)
        .file(
            "~/.claude/settings.json",
            r#"{"sandbox": {"enabled": true}}"#,
        )
        .file(
            "~/bin/package.json",
            r#"{"name": "@anthropic-ai/claude-code", "version": "2.1.358"}"#,
        );
    for launcher in [
        "srt -- true",
        "nono run --profile mine -- true",
        "codex sandbox -- true",
        "claude",
        "omac sandbox run -- true",
    ] {
        let program = format!("~/bin/{}", launcher.split(' ').next().unwrap());
        home.file(&program, LAUNCHER);
        fs::set_permissions(home.path(&program), Permissions::from_mode(0o755)).unwrap();
        for options in ["-v", "-v --login all", "-v --expose all"] {
            let line = format!("run {options} {launcher}");
            let launch = home.run(&line.split(' ').collect::<Vec<_>>());
            let state = home.text_below("~/.local/state");
            assert_absent(&secrets, content.as_bytes(), &(launch.said() + &state));
            launch.exits(0).says("launched");
        }
    }
    home.file("~/.claude/settings.json", CLAUDE)
        .set("CLAUDE_ENV_FILE", "<HOME>/.cache/env-file");
    for agent in ["claude", "codex"] {
        let hook = home.run(&["hook", "--sandbox", agent]);
        assert_absent(
            &secrets,
            content.as_bytes(),
            &(hook.said() + &home.text_below("~/.cache")),
        );
        hook.exits(0);
    }
}

mod launched {
    super::for_each_sample!(super::launched);
}

mod intact {
    super::for_each_sample!(super::intact);
}

mod damaged {
    super::for_each_sample!(super::damaged);
}
