//! YAML. serde_yaml is unmaintained, so no other module names it.

pub mod depth;
pub mod simple;

use serde::de::DeserializeSeed;

use super::tree_visitor::Builder;
use super::{Cause, Node, Problem};

pub fn parse(text: &str) -> Result<Node, Problem> {
    simple::parse(text).map_or_else(|| parse_in_full(text), Ok)
}

pub fn parse_in_full(text: &str) -> Result<Node, Problem> {
    depth::check(text)?;
    let builder = Builder::new(text);
    builder
        .deserialize(serde_yaml::Deserializer::from_str(text))
        .map_err(|error| {
            let cause = builder
                .exceeded
                .take()
                .unwrap_or_else(|| match error.to_string() {
                    message if message.starts_with("recursion limit") => Cause::TooDeep,
                    message if message.starts_with("repetition limit") => Cause::TooManyValues,
                    _ => Cause::Syntax("YAML"),
                });
            Problem {
                cause,
                line: error.location().map(|location| location.line() as u32),
            }
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Value;

    #[test]
    fn values_know_their_lines() {
        let node = parse("# top\na:\n  b: 'x'\n  c:\n    - y\n    - z\n").unwrap();
        assert_eq!(
            (node.at("a.b").unwrap().line, node.items_at("a.c")[1].line),
            (3, 6)
        );
    }

    #[test]
    fn a_tilde_differs_from_an_empty_item() {
        let node = parse("a:\n  - # home\n    ~\n  - x\n  -\nb: [null]\n").unwrap();
        assert!(matches!(node.items_at("a")[0].value, Value::Tilde));
        assert!(matches!(node.items_at("a")[2].value, Value::Null));
        assert!(matches!(node.items_at("b")[0].value, Value::Null));
    }

    #[test]
    fn an_alias_bomb_is_refused() {
        let levels =
            (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
        let bomb = "a0: &a0 [x]\n".to_owned() + &levels.collect::<String>();
        assert_eq!(parse(&bomb).err().unwrap().cause, Cause::TooManyValues);
    }

    #[test]
    fn a_merge_key_loses_to_the_maps_own() {
        let node = parse("base: &b {x: 1, y: 2}\nown: {y: 3, <<: *b}\n").unwrap();
        assert_eq!(
            (node.text_at("own.x"), node.text_at("own.y")),
            (Some("1"), Some("3"))
        );
    }
}
