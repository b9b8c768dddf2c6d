//! Finds the keys of a profile that were probably meant to be one that matters.

use crate::syntax::Node;

/// `known` holds dotted keys. Only a key that is close to one of them is ever named, so no secret is.
pub fn find(root: &Node, known: &[&str]) -> Vec<String> {
    let mut misses = Vec::new();
    search(root, "", known, &mut misses);
    misses
}

fn search(section: &Node, prefix: &str, known: &[&str], misses: &mut Vec<String>) {
    let children = || known.iter().filter_map(|path| path.strip_prefix(prefix));
    let siblings = || children().filter_map(|rest| rest.split('.').next());
    for (key, node) in section.entries() {
        if children().any(|rest| {
            rest.strip_prefix(key)
                .is_some_and(|below| below.starts_with('.'))
        }) {
            search(node, &format!("{prefix}{key}."), known, misses);
        } else if !siblings().any(|sibling| sibling == key) {
            let misspelt = siblings()
                .find(|sibling| is_close(key, sibling))
                .map(|sibling| format!("{prefix}{sibling}"));
            let misplaced = || {
                known
                    .iter()
                    .find(|path| **path == key || path.rsplit('.').next() == Some(key))
                    .map(|path| path.to_string())
            };
            if let Some(meant) = misspelt.or_else(misplaced) {
                misses.push(format!(
                    "the key {prefix}{key} (line {}) has no effect; did you mean {meant}?",
                    node.line
                ));
            }
        }
    }
}

fn is_close(key: &str, wanted: &str) -> bool {
    let plain = |text: &str| {
        text.bytes()
            .filter(|byte| !b"_-".contains(byte))
            .map(|byte| byte.to_ascii_lowercase())
            .collect::<Vec<u8>>()
    };
    key.len().abs_diff(wanted.len()) <= 4
        && within(
            &plain(key),
            &plain(wanted),
            if wanted.len() >= 8 { 2 } else { 1 },
        )
}

/// Whether at most `edits` insertions, deletions, changes or swaps lead from one to the other.
fn within(a: &[u8], b: &[u8], edits: u32) -> bool {
    match (a, b) {
        ([], rest) | (rest, []) => rest.len() <= edits as usize,
        ([x, a @ ..], [y, b @ ..]) if x == y => within(a, b, edits),
        _ if edits == 0 => false,
        ([x, y, a @ ..], [v, w, b @ ..]) if x == w && y == v && within(a, b, edits - 1) => true,
        _ => [(&a[1..], b), (a, &b[1..]), (&a[1..], &b[1..])]
            .iter()
            .any(|(a, b)| within(a, b, edits - 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::yaml;

    #[test]
    fn names_misspelt_and_misplaced_keys_alone() {
        let root = yaml::parse(
            "override_deny: []\nfiles: {raed: [], overrideDeny: [], colour: red}\nother: {read: 1}",
        )
        .unwrap();
        let misses = find(&root, &["files.read", "files.override_deny"]);
        let named: Vec<&str> = misses
            .iter()
            .map(|miss| miss.split(' ').nth(2).unwrap())
            .collect();
        assert_eq!(named, ["override_deny", "files.raed", "files.overrideDeny"]);
    }
}
