//! Whatever the quick YAML reader accepts, the full parser reads the same, line numbers included.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use registry_preflight::syntax::yaml::{parse_in_full, simple};

use crate::holds;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "key_1", "~/.npmrc", "./x", "/etc", "$HOME/x", "true", "false", "443", "inf", "nan", "e5", "yes", "a#b", "a'b",
    "''", "\"\"", "'a: #b'", "\"*.acme.test\"", "\"true\"", "'~'", "https://h.test:1/a?b,c", "BUNDLE_MIRROR__HTTPS://H/",
];

#[rustfmt::skip]
const DAMAGE: &[&str] = &[
    " ", "  ", "\n", "\n  ", "\t", "\r", ":", ": ", ",", "#", " #", "-", "- ", "?", "? ", "[", "]", "{", "}", "'", "\"", "\\",
    "&a ", "*a", "!t ", "|", ">", "%", "@", "~", "<<", "'<<': ", "---", "---\n", "...\n", "null", "True", "0", ".", "+", "é",
];

fn word() -> impl Strategy<Value = String> {
    select(WORDS).prop_map(str::to_owned)
}

fn one_line_value() -> impl Strategy<Value = String> {
    word().prop_recursive(2, 4, 2, |inner| {
        let entry = (word(), inner.clone()).prop_map(|(key, value)| format!("{key}: {value}"));
        prop_oneof![
            prop::collection::vec(inner, 0..3).prop_map(|items| format!("[{}]", items.join(", "))),
            prop::collection::vec(entry, 0..3)
                .prop_map(|entries| format!("{{ {} }}", entries.join(","))),
        ]
    })
}

fn block() -> impl Strategy<Value = String> {
    let ending = || select(&["\n", "\n\n", " # note\n", "\n# note\n"][..]);
    let item = (one_line_value(), ending()).prop_map(|(value, end)| format!("- {value}{end}"));
    let entry = (word(), one_line_value(), ending())
        .prop_map(|(key, value, end)| format!("{key}: {value}{end}"));
    let flat = prop_oneof![
        prop::collection::vec(item, 1..3),
        prop::collection::vec(entry, 1..3)
    ];
    flat.prop_map(|lines| lines.concat())
        .prop_recursive(2, 4, 2, move |inner| {
            let nested =
                (word(), ending(), 0..3_usize, inner).prop_map(|(key, end, indent, body)| {
                    let lines = body
                        .split_inclusive('\n')
                        .map(|line| " ".repeat(indent) + line);
                    format!("{key}:{end}{}", lines.collect::<String>())
                });
            prop::collection::vec(nested, 1..3).prop_map(|entries| entries.concat())
        })
}

#[test]
fn the_two_readers_agree() {
    let (accepted, all) = (Cell::new(0), Cell::new(0));
    let damage = prop::collection::vec((any::<Index>(), 0..2_usize, select(DAMAGE)), 0..3);
    holds(
        20_000,
        (select(&["", "---\n"][..]), block(), damage),
        |(start, block, damage)| {
            let mut chars: Vec<char> = start.chars().chain(block.chars()).collect();
            for (place, removed, added) in damage {
                let at = place.index(chars.len());
                chars.splice(at..at + removed, added.chars());
            }
            let text = String::from_iter(chars);
            all.set(all.get() + 1);
            if let Some(quick) = simple::parse(&text) {
                accepted.set(accepted.get() + 1);
                assert!(
                    parse_in_full(&text).is_ok_and(|full| full == quick),
                    "{text:?}"
                );
            }
        },
    );
    assert!(
        accepted.get() > all.get() / 10,
        "only {} were compared",
        accepted.get()
    );
}

#[test]
fn usual_files_need_no_full_parser() {
    for text in [
        "workdir: { access: readwrite }\nfilesystem:\n  read: [~/.nvm]\nnetwork:\n  open_port:\n    - 4873\n",
        "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://gems.acme.test/\"\n",
        "# mine\nchannels:\n- https://conda.acme.test/main\n- defaults\nssl_verify: true",
    ] {
        assert!(
            simple::parse(text)
                .is_some_and(|quick| parse_in_full(text).is_ok_and(|full| full == quick)),
            "{text}"
        );
    }
}
