//! YAML. serde_yaml is unmaintained, so no other module names it.

pub mod simple;

use serde::de::DeserializeSeed;

use super::json::closing_quote;
use super::tree_visitor::Builder;
use super::{Cause, MAX_DEPTH, Node, Problem};

pub fn parse(text: &str) -> Result<Node, Problem> {
    simple::parse(text).map_or_else(|| parse_in_full(text), Ok)
}

pub fn parse_in_full(text: &str) -> Result<Node, Problem> {
    check_depth(text)?;
    let builder = Builder::new(text);
    builder.deserialize(serde_yaml::Deserializer::from_str(text)).map_err(|error| {
        let cause = builder.exceeded.take().unwrap_or_else(|| match error.to_string() {
            message if message.starts_with("recursion limit") => Cause::TooDeep,
            message if message.starts_with("repetition limit") => Cause::TooManyValues,
            _ => Cause::Syntax("YAML"),
        });
        Problem { cause, line: error.location().map(|location| location.line() as u32) }
    })
}

/// Refuses early what the scanner would take quadratic time over.
fn check_depth(text: &str) -> Result<(), Cause> {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (0, 0_usize);
    while at < bytes.len() {
        let starts_value = at == 0 || b" \t\n[{,".contains(&bytes[at - 1]);
        match bytes[at] {
            b'"' | b'\'' if starts_value && depth > 0 => at = closing_quote(bytes, at),
            b'#' if starts_value => at += bytes[at..].iter().take_while(|&&byte| byte != b'\n').count(),
            b'[' | b'{' if depth == MAX_DEPTH => return Err(Cause::TooDeep),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Value;

    #[test]
    fn values_know_their_lines() {
        let node = parse("# top\na:\n  b: 'x'\n  c:\n    - y\n    - z\n").unwrap();
        assert_eq!((node.at("a.b").unwrap().line, node.items_at("a.c")[1].line), (3, 6));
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
        let levels = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
        let bomb = "a0: &a0 [x]\n".to_owned() + &levels.collect::<String>();
        assert_eq!(parse(&bomb).err().unwrap().cause, Cause::TooManyValues);
    }

    #[test]
    fn a_merge_key_loses_to_the_maps_own() {
        let node = parse("base: &b {x: 1, y: 2}\nown: {y: 3, <<: *b}\n").unwrap();
        assert_eq!((node.text_at("own.x"), node.text_at("own.y")), (Some("1"), Some("3")));
    }
}
