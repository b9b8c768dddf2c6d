//! Tests config files saved with other encodings, line endings and spacing. Each must give the same
//! findings as the clean file, or a message that names the cause.

use crate::home_with;
use crate::support::samples::{Sample, for_each_sample};

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

/// Variants of `text`, as (name, bytes, the cause that a refusal must mention). A variant with no
/// cause is accepted by every client.
fn forms(text: &str) -> Vec<(&'static str, Vec<u8>, Option<&'static str>)> {
    let latin1_comment: &[u8] = match text {
        _ if text.starts_with('<') => b"<!-- caf\xE9 -->\n",
        _ if text.starts_with("//") => b"// caf\xE9\n",
        _ => b"# caf\xE9\n",
    };
    vec![
        ("CRLF", text.replace('\n', "\r\n").into_bytes(), None),
        ("blank lines", text.replace('\n', "\n\n").into_bytes(), None),
        ("no final newline", text.trim_end().into(), None),
        (
            "tabs",
            text.replace(" = ", "\t=\t")
                .replace(" password ", "\tpassword\t")
                .into_bytes(),
            None,
        ),
        (
            "upper-case hosts",
            text.replace(".acme.test", ".ACME.Test").into_bytes(),
            None,
        ),
        ("BOM", format!("\u{FEFF}{text}").into_bytes(), Some("BOM")),
        (
            "UTF-16 from PowerShell",
            utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
            Some("UTF-16"),
        ),
        (
            "big-endian UTF-16",
            utf16(text, u16::to_be_bytes),
            Some("UTF-16"),
        ),
        (
            "a Latin-1 comment",
            [text.as_bytes(), latin1_comment].concat(),
            Some("Latin-1"),
        ),
    ]
}

fn check(sample: &Sample) {
    let mut home = home_with(sample.path, &sample.filled());
    let outcome = |home: &crate::Home| {
        let report = home.projected(&[]);
        (
            report.loud(),
            report.notes(),
            home.projection().to_lowercase(),
        )
    };
    let clean = outcome(&home);
    assert!(
        clean.0.len() + clean.1.len() > 0 && !clean.0.contains(&"config-unreadable".to_owned())
    );
    for (form, content, cause) in forms(&sample.filled()) {
        let found = outcome(home.bytes(sample.path, &content));
        match cause {
            Some(cause) if found.0.contains(&"config-unreadable".to_owned()) => {
                _ = home.run(&[]).says(cause).never_says("SECRET")
            }
            _ => assert_eq!(found, clean, "{form}"),
        }
    }
}

for_each_sample!(check);
