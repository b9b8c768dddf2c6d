//! Parses YAML. serde_yaml is unmaintained, so only this module uses it. It is kept because it has
//! libyaml's grammar, as omac and Ruby do: newer parsers reject files that they accept.

mod builder;
mod cursor;
pub mod depth;

use serde::de::DeserializeSeed;

use super::{Cause, Node, Problem};
use builder::Builder;

pub fn parse(text: &str) -> Result<Node, Problem> {
    depth::check(text)?;
    let mut builder = Builder::new(text);
    let parsed = builder.deserialize(serde_yaml::Deserializer::from_str(text));
    parsed.map_err(|error| Problem {
        cause: builder.exceeded.unwrap_or_else(|| cause_of(&error)),
        line: error.location().map(|location| location.line() as u32),
    })
}

fn cause_of(error: &serde_yaml::Error) -> Cause {
    let message = error.to_string();
    if message.starts_with("recursion limit") {
        Cause::TooDeep
    } else if message.starts_with("repetition limit") {
        Cause::TooManyValues
    } else {
        Cause::Syntax("YAML")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Value;

    fn lines_of_list(text: &str) -> Vec<u32> {
        let node = parse(text).unwrap();
        node.items_at("a").iter().map(|item| item.line).collect()
    }

    #[test]
    fn values_have_line_numbers() {
        let node = parse("# top\na:\n  b: 'x'\n  c:\n    - y\n    - z\n").unwrap();
        assert_eq!(node.at("a.b").unwrap().line, 3);
        assert_eq!(node.at("a.c").unwrap().line, 4);
        assert_eq!(node.items_at("a.c")[1].line, 6);
    }

    #[test]
    fn numbers_booleans_escaped_strings_and_maps_have_line_numbers() {
        let block =
            "a:\n- 80\n# 1\n\n- -1\n- true\n- \"\\t#\"\n- 'it''s'\n- &n !t 7\n- k: v\n- 9\n";
        assert_eq!(lines_of_list(block), [2, 5, 6, 7, 8, 9, 10, 11]);
        assert_eq!(lines_of_list("a: [\n1, # 2\n'x',\n~,\n\n3]"), [2, 3, 4, 6]);
        let long_texts = "a:\n- | # c\n  - 1\n  # 2\n- x\n  y\n- 3\n";
        assert_eq!(lines_of_list(long_texts), [2, 5, 7]);
    }

    #[test]
    fn a_tilde_differs_from_an_empty_item() {
        let node = parse("a:\n  - # home\n    ~\n  - x\n  -\nb: [null, 1, ~]\n").unwrap();
        assert!(matches!(node.items_at("a")[0].value, Value::Tilde));
        assert!(matches!(node.items_at("a")[2].value, Value::Null));
        assert!(matches!(node.items_at("b")[0].value, Value::Null));
        assert!(matches!(node.items_at("b")[2].value, Value::Tilde));
    }

    #[test]
    fn an_alias_bomb_is_refused() {
        let mut bomb = "a0: &a0 [x]\n".to_owned();
        for level in 1..12 {
            let aliases = format!("*a{},", level - 1).repeat(9);
            bomb += &format!("a{level}: &a{level} [{aliases}]\n");
        }
        assert_eq!(parse(&bomb).err().unwrap().cause, Cause::TooManyValues);
    }

    #[test]
    fn explicit_keys_override_merged_keys() {
        let node = parse("base: &b {x: 1, y: 2}\nown: {y: 3, <<: *b}\n").unwrap();
        assert_eq!(node.text_at("own.x"), Some("1"));
        assert_eq!(node.text_at("own.y"), Some("3"));
    }
}
