//! A secret in any place of any format is in no output, however the file is damaged.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode_str;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::holds;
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

/// The text in lower case, with what its percent-encoded and base64 words stand for.
fn readings(output: &str) -> String {
    let mut readings = percent_decode_str(output).decode_utf8_lossy().into_owned();
    for word in output.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c)) {
        if word.len() <= 12 {
            continue;
        }
        for skipped in 0..4 {
            // Filled up to whole groups, since the word may end anywhere.
            let rest = &word[skipped..];
            let filled = rest.to_owned() + &"A".repeat((4 - rest.len() % 4) % 4);
            readings += &String::from_utf8_lossy(&BASE64_STANDARD_NO_PAD.decode(filled).unwrap());
        }
    }
    readings.to_lowercase()
}

#[test]
fn an_encoded_secret_would_be_seen() {
    assert!(readings("a=zq%53ecret").contains("zqsecret"));
    assert!(readings("Basic YWRhOnpxc2VjcmV0d29yZA==").contains("zqsecretword"));
}

fn assert_no_leak(sample: &Sample, content: &[u8], secrets: &[String]) {
    for place in [sample.path.to_owned(), format!("app/{}", sample.path)] {
        for (profile, arguments) in &MODES[..if place == sample.path { MODES.len() } else { 2 }] {
            let outputs = run(&[(&place, content)], profile.as_bytes(), arguments);
            assert_harmless(&outputs);
            let seen = readings(&outputs.everything());
            let leaked = secrets
                .iter()
                .find(|secret| seen.contains(&secret.to_lowercase()));
            assert!(
                leaked.is_none(),
                "{leaked:?} of\n{}\nis in\n{}",
                String::from_utf8_lossy(content),
                outputs.everything()
            );
        }
    }
}

/// Any secret is safe where the file says that it is one, even a plain word.
fn intact(sample: &Sample) {
    holds(8, vec("zq[a-z]{7,12}", sample.places()), |secrets| {
        assert_no_leak(sample, sample.planted(&secrets).as_bytes(), &secrets)
    });
}

/// Damage can move a secret to where a name belongs. It is then known by its looks alone, so these look like tokens.
fn damaged(sample: &Sample) {
    let token = "([A-Z][a-z][0-9][A-Za-z0-9]){8}".no_shrink();
    holds(
        48,
        (vec(token, sample.places()), vec(damage(), 1..4)),
        |(secrets, damages)| {
            let mut content = sample.planted(&secrets).into_bytes();
            damages
                .iter()
                .for_each(|damage| apply(&mut content, damage));
            assert_no_leak(sample, &content, &secrets);
        },
    );
}

mod intact {
    super::for_each_sample!(super::intact);
}

mod damaged {
    super::for_each_sample!(super::damaged);
}
