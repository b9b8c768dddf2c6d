//! Fuzzes shell quoting. A quoted value must survive an unquoted `eval $(…)`, which splits the code
//! at spaces, joins it again and parses it.

#![no_main]

use registry_preflight::text::quote::{quote_fish, quote_posix};

type Escape = fn(&str) -> Option<(char, &str)>;

fn posix_escape(code: &str) -> Option<(char, &str)> {
    let octal = || {
        let (digits, rest) = code.strip_prefix(r#""$(printf '\"#)?.split_once(r#"')""#)?;
        Some((char::from(u8::from_str_radix(digits, 8).ok()?), rest))
    };
    code.strip_prefix(r#""'""#)
        .map(|rest| ('\'', rest))
        .or_else(octal)
}

fn fish_escape(code: &str) -> Option<(char, &str)> {
    let (digits, rest) = code.strip_prefix(r"\x")?.split_at_checked(2)?;
    Some((char::from(u8::from_str_radix(digits, 16).ok()?), rest))
}

fn read_back(mut code: &str, escape: Escape) -> String {
    let mut value = String::new();
    while !code.is_empty() {
        code = code.strip_prefix("\"\"").unwrap_or(code);
        if let Some((c, rest)) = escape(code) {
            value.push(c);
            code = rest;
        }
        let (quoted, rest) = code
            .strip_prefix('\'')
            .and_then(|rest| rest.split_once('\''))
            .expect("text outside quotes");
        assert!(
            !quoted.contains('\\'),
            "fish reads a backslash inside quotes"
        );
        value.push_str(quoted);
        code = rest;
    }
    value
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let text = text.replace(char::is_control, "");
    for (code, escape) in [
        (quote_posix(&text), posix_escape as Escape),
        (quote_fish(&text), fish_escape),
    ] {
        assert!(!code.contains(['*', '?', '[']), "{code}");
        let rejoined = code
            .split(' ')
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        assert_eq!(read_back(&rejoined, escape), text);
    }
});
