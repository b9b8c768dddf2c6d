//! Tests that no value in a registry file can inject a line, key or element into a projected file,
//! or a control sequence into a report.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::holds;
use crate::round_trip::{SHAPES, Shape};
use crate::support::in_memory::{HIDING, assert_harmless, run};

/// Fragments of hostile values. Many are escapes that some format decodes to a character that ends
/// a value or a line.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    r"\n", r"\r", r"\u001b[2J", r"\u0085", r"\u2028", r#"\""#, r"\\", "'", "&#10;", "&quot;", "&lt;evil&gt;", "&amp;", "%0a",
    "script-shell=evil", "evil: 1", "#", ";", " ", "]", "}", "$(evil)", "`evil`", "${TOKEN}", "$TOKEN", "%TOKEN%", "*", "a", "/",
];

/// Generates the fragments of one value. Half are harmless, so that enough values get projected.
fn pieces() -> impl Strategy<Value = Vec<&'static str>> {
    vec(
        prop_oneof![select(PIECES), select(&["a", "b", "c"][..])],
        1..5,
    )
}

const CASES: u32 = 150;

/// Asserts that at least a tenth of the cases were projected. A refused value passes the test
/// without exercising the code that writes the file.
fn assert_enough_were_projected(shape: &Shape, count: u32) {
    assert!(
        count >= CASES / 10,
        "{}: only {count} cases were projected",
        shape.source
    );
}

#[test]
fn a_hostile_url_injects_nothing() {
    for shape in SHAPES {
        let benign = shape
            .project(&shape.text(&["https://a.test/".to_owned(), "https://b.test/".to_owned()]))
            .1
            .unwrap();
        let projected = Cell::new(0);
        holds(CASES, pieces(), |pieces| {
            let text = shape.text(&[
                "https://a.test/".to_owned(),
                format!("https://b.test/{}", pieces.concat().replace(' ', "")),
            ]);
            assert_harmless(&run(
                &[(shape.source, text.as_bytes())],
                HIDING.as_bytes(),
                &["-v", "--project", "/dir"],
            ));
            let (mappings, Some(projection)) = shape.project(&text) else {
                return;
            };
            projected.set(projected.get() + 1);
            let structure = |text: &str| (text.lines().count(), text.matches('<').count());
            assert!(
                structure(&projection) <= structure(&benign),
                "{text}\nbecame\n{projection}"
            );
            assert!(
                !projection.contains("TOKEN%") && !projection.contains('$'),
                "a client would expand {projection}"
            );
            // A refused URL is replaced with an unreachable placeholder.
            let mut read_back = shape.project(&projection).0;
            read_back.retain(|mapping| !mapping.contains("refused.invalid"));
            assert_eq!(read_back, mappings, "{projection}");
        });
        assert_enough_were_projected(shape, projected.get());
    }
}

#[test]
fn a_hostile_registry_name_injects_nothing() {
    for shape in SHAPES.iter().filter(|shape| shape.item.contains("s{n}")) {
        let benign = shape
            .project(&shape.text(&["https://a.test/".to_owned()]))
            .1
            .unwrap();
        let projected = Cell::new(0);
        holds(CASES, pieces(), |pieces| {
            let item = shape
                .item
                .replace("  s{n}", "  \"s{n}\"")
                .replace("@s{n}:registry", "\"@s{n}:registry\"");
            let text = [
                shape.start,
                &item
                    .replace("{n}", &pieces.concat())
                    .replace("{url}", "https://a.test/"),
                shape.end,
            ]
            .concat();
            assert_harmless(&run(
                &[(shape.source, text.as_bytes())],
                HIDING.as_bytes(),
                &["-v", "--project", "/dir"],
            ));
            let (mappings, Some(projection)) = shape.project(&text) else {
                return;
            };
            projected.set(projected.get() + 1);
            assert_eq!(
                projection.lines().count(),
                benign.lines().count(),
                "{text}\nbecame\n{projection}"
            );
            assert_eq!(shape.project(&projection).0, mappings, "{projection}");
        });
        assert_enough_were_projected(shape, projected.get());
    }
}
