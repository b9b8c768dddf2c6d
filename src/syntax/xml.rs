//! Parses XML by local names, so that namespaces do not matter.

use std::borrow::Cow;

use super::text::LineIndex;
use super::{Cause, MAX_DEPTH, Problem};

const MAX_NODES: u32 = 400_000;
const MAX_ATTRIBUTES: usize = 64;
const MAX_NAMESPACES: usize = 256;
/// The opening and closing delimiters of markup in which `<` does not start a tag.
const OPAQUE: [(&str, &str); 3] = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];

/// A parsed XML element. It may hold secrets, so it does not implement `Debug`.
pub struct Element {
    pub name: String,
    pub line: u32,
    /// The element's own text and CDATA, trimmed.
    pub text: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
}

impl Element {
    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The children of the child of that name, such as each `<mirror>` of `mirrors`.
    pub fn list(&self, name: &str) -> &[Self] {
        self.child(name).map_or(&[], |list| &list.children)
    }

    /// The child of that name, unless its text is empty.
    pub fn filled_child(&self, name: &str) -> Option<&Self> {
        self.child(name).filter(|child| !child.text.is_empty())
    }

    pub fn child_text(&self, name: &str) -> Option<&str> {
        Some(&self.filled_child(name)?.text)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        let (_, value) = self.attributes.iter().find(|(own, _)| own == name)?;
        Some(value)
    }
}

pub fn parse(text: &str) -> Result<Element, Problem> {
    check_limits(text)?;
    // A DOCTYPE is fine, but entities that it defines could expand without bound.
    let allow_dtd = !text.contains("<!ENTITY");
    let options = roxmltree::ParsingOptions {
        allow_dtd,
        nodes_limit: MAX_NODES,
        ..Default::default()
    };
    let document =
        roxmltree::Document::parse_with_options(text, options).map_err(|error| match error {
            roxmltree::Error::NodesLimitReached => Cause::TooManyValues.into(),
            roxmltree::Error::DtdDetected => Cause::Entities.into(),
            _ => Cause::Syntax("XML").at(error.pos().row),
        })?;
    let lines = LineIndex::new(text.as_bytes());
    Ok(convert(document.root_element(), &lines))
}

/// Checks the limits on depth, attributes and namespaces before parsing. The parser recurses for
/// each level, and compares each attribute and namespace with all the others.
fn check_limits(text: &str) -> Result<(), Cause> {
    if text.matches("xmlns").count() > MAX_NAMESPACES {
        return Err(Cause::TooManyValues);
    }
    let mut rest = text;
    let mut depth = 0_usize;
    while let Some((_, tag)) = rest.split_once('<') {
        if let Some((open, close)) = OPAQUE.iter().find(|(open, _)| tag.starts_with(open)) {
            rest = tag[open.len()..]
                .split_once(close)
                .map_or("", |(_, after)| after);
            continue;
        }
        let (inside, after) = tag.split_at(tag_length(tag)?);
        if inside.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !inside.starts_with('!') && !inside.ends_with('/') {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            return Err(Cause::TooDeep);
        }
        rest = after;
    }
    Ok(())
}

/// The length of a tag, up to the first `>` outside quotes.
fn tag_length(tag: &str) -> Result<usize, Cause> {
    let mut quote = None;
    let mut attributes = 0;
    for (at, byte) in tag.bytes().enumerate() {
        match (quote, byte) {
            (_, b'<') | (None, b'>') => return Ok(at),
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'=') if attributes == MAX_ATTRIBUTES => return Err(Cause::TooManyValues),
            (None, b'=') => attributes += 1,
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
    }
    Ok(tag.len())
}

fn convert(node: roxmltree::Node<'_, '_>, lines: &LineIndex) -> Element {
    let text: String = node
        .children()
        .filter(roxmltree::Node::is_text)
        .filter_map(|child| child.text())
        .collect();
    Element {
        name: node.tag_name().name().to_owned(),
        line: lines.line_of(node.range().start),
        text: text.trim().to_owned(),
        attributes: node
            .attributes()
            .map(|found| (found.name().to_owned(), found.value().to_owned()))
            .collect(),
        children: node
            .children()
            .filter(roxmltree::Node::is_element)
            .map(|child| convert(child, lines))
            .collect(),
    }
}

pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(['&', '<', '>', '"']) {
        return text.into();
    }
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_joined_around_comments_and_cdata() {
        let root = parse("<a xmlns='u'>\n<b> x<!-- <c> --><![CDATA[<y]]> </b></a>").unwrap();
        assert_eq!(
            (root.child_text("b"), root.children[0].line),
            (Some("x<y"), 2)
        );
    }

    #[test]
    fn a_flood_of_attributes_is_refused() {
        let attributes: String = (0..60_000).map(|n| format!(" a{n}=''")).collect();
        let refusal = parse(&format!("<a{attributes}/>")).err().unwrap();
        assert_eq!(refusal.cause, Cause::TooManyValues);
    }

    #[test]
    fn an_attribute_cannot_hide_the_depth() {
        assert_eq!(
            parse(&"<a b='/>'>".repeat(100_000)).err().unwrap().cause,
            Cause::TooDeep
        );
    }
}
