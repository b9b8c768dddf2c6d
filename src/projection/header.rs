//! The header line of every projected file, by which the tool recognises its own files. Later
//! releases must keep accepting it.

use std::path::Path;

use crate::scan::{Outside, PROJECTED_MARK as START};

const FROM_SOURCES: &str = " (rebuilt at each run)";
/// The header suffix for a file that is not derived from any user source, so that no run can tell
/// whether it is stale.
const FOR_A_PROJECT: &str = " (for a project)";
/// The number of bytes to read from a file to be sure of getting its header line.
pub const MAX_BYTES: usize = 160;

/// The header line for a projected file. It includes the file's name, so that a renamed copy counts
/// as the user's file.
pub fn line(name: &str, has_source: bool) -> String {
    let (open, close) = match name.rsplit('.').next() {
        Some("xml" | "Config") => ("<!-- ", " -->\n"),
        Some("gradle" | "cjs") => ("// ", "\n"),
        _ => ("# ", "\n"),
    };
    let origin = if has_source {
        FROM_SOURCES
    } else {
        FOR_A_PROJECT
    };
    [open, START, name, origin, close].concat()
}

/// The projected file name that the header in these bytes states, if there is a header.
pub fn claimed_name(head: &[u8]) -> Option<&str> {
    let (_comment_mark, rest) = first_line(head)?.split_once(' ')?;
    rest.strip_prefix(START)?.split(' ').next()
}

pub fn is_projection(head: &[u8], path: &Path) -> bool {
    claimed_name(head).is_some_and(|name| path.ends_with(name))
}

/// Whether the file at this path starts with a projection header.
pub fn is_at(outside: &Outside<'_>, path: &Path) -> bool {
    outside.mentions(path, START)
}

pub fn is_for_a_project(head: &[u8]) -> bool {
    first_line(head).is_some_and(|line| line.contains(FOR_A_PROJECT))
}

fn first_line(head: &[u8]) -> Option<&str> {
    let head = head.strip_prefix(b"#!/bin/sh\n").unwrap_or(head);
    std::str::from_utf8(head.split(|&byte| byte == b'\n').next()?).ok()
}
