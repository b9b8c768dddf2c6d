//! Tests that no YAML text can hide deeply nested brackets from the depth check. The check exists
//! because the YAML parser takes quadratic time on them.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use registry_preflight::syntax::yaml::depth;

use crate::holds;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "é", " ", "\t", "\n", "\n  ", "\u{85}", "\u{feff}", ",", ":", "- ", "? ", "a: ", "\nb: ", "|\n  ", "--- ", "#", "\\",
    "[", "]", "{", "}", "'", "\"", "']'", "\"]\"", "&a", "!t", "!<]>",
];

fn pieces(most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..=most).prop_map(|pieces| pieces.concat())
}

#[test]
fn the_depth_check_refuses_every_text_that_the_parser_finds_too_deep() {
    let (deep, all) = (Cell::new(0), Cell::new(0));
    holds(5_000, (pieces(6), pieces(3)), |(start, level)| {
        // The repeated piece may put every second bracket inside a string, so repeat it well past
        // the limit.
        let text = start + &format!("[{level}").repeat(300);
        all.set(all.get() + 1);
        let error = serde_yaml::from_str::<serde_yaml::Value>(&text).err();
        if error.is_some_and(|error| error.to_string().contains("recursion limit")) {
            deep.set(deep.get() + 1);
            assert!(depth::check(&text).is_err(), "{text:?}");
        }
    });
    assert!(
        deep.get() > all.get() / 20,
        "only {} were too deep",
        deep.get()
    );
}
