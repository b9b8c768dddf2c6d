//! Writes the elements of an XML file, for Maven and NuGet.

use std::collections::BTreeMap;

use crate::syntax::xml::escape;

pub(super) fn leaf(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>\n", escape(text))
}

/// Renders an XML element around an indented `body`, or nothing if `body` is empty.
pub(super) fn element(name: &str, body: &str) -> String {
    if body.is_empty() {
        return String::new();
    }
    format!("<{name}>\n{}</{name}>\n", indented(body))
}

/// Renders an XML element with one child for each item.
pub(super) fn list<I: IntoIterator>(name: &str, items: I, child: fn(I::Item) -> String) -> String {
    element(name, &String::from_iter(items.into_iter().map(child)))
}

pub(super) fn indented(body: &str) -> String {
    body.split_inclusive('\n')
        .flat_map(|line| ["  ", line])
        .collect()
}

/// Renders nested XML elements from pairs of a path, such as `releases/enabled`, and a value.
pub(super) fn tree<'a>(leaves: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut text = String::new();
    let mut children: BTreeMap<&str, Vec<(&str, &str)>> = BTreeMap::new();
    for (path, value) in leaves {
        match path.split_once('/') {
            Some((parent, rest)) => children.entry(parent).or_default().push((rest, value)),
            None => text += &leaf(path, value),
        }
    }
    for (parent, leaves) in children {
        text += &element(parent, &tree(leaves.into_iter()));
    }
    text
}
