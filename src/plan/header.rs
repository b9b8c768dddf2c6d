//! The first line of every projected file, by which the tool knows its own. Later releases must keep accepting it.

use std::path::Path;

const START: &str = "Written by registry-preflight as ";
/// Enough of a file to hold the line.
pub const MAX_BYTES: usize = 160;

/// It names the file, so that a copy under another name is the user's.
pub fn line(name: &str) -> String {
    let (open, close) = match name.rsplit(['.']).next() {
        Some("xml" | "Config") => ("<!-- ", " -->\n"),
        Some("gradle") => ("// ", "\n"),
        _ => ("# ", "\n"),
    };
    [open, START, name, " (rebuilt at each run)", close].concat()
}

/// The name in `DIR` that this content claims.
pub fn claimed_name(head: &[u8]) -> Option<&str> {
    let first_line = std::str::from_utf8(head.split(|&byte| byte == b'\n').next()?).ok()?;
    first_line
        .split_once(' ')?
        .1
        .strip_prefix(START)?
        .split(' ')
        .next()
}

pub fn is_projection(head: &[u8], path: &Path) -> bool {
    claimed_name(head).is_some_and(|name| path.ends_with(name))
}
