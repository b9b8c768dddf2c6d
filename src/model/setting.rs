//! Settings that a projection may carry, and the values that each kind may have.

use super::Entry;
use crate::secret::Label;
use crate::syntax::json::quote;

const MAX_AMOUNT_BYTES: usize = 32;
const FLAGS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "1", "0"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    /// A number, a duration or a date.
    Amount,
    Choice(&'static [&'static str]),
    /// Names of packages or hosts, and patterns for them.
    Names,
    /// A URL that is no registry's.
    Address,
    /// The path of a CA bundle.
    CaFile,
    /// Certificates, inline.
    Pem,
}

impl Kind {
    /// The value, if it is of this kind. A path is checked where it can be looked up.
    pub fn check(self, value: &str) -> Option<Label> {
        match self {
            Self::Flag if FLAGS.contains(&value.to_ascii_lowercase().as_str()) => {
                Label::name(value)
            }
            Self::Amount if is_amount(value) => Label::names(value),
            Self::Choice(choices) => choices
                .iter()
                .find(|choice| **choice == value)
                .map(|choice| Label::fixed(choice)),
            Self::Names => Label::names(value),
            Self::Pem => Label::certificates(&value.replace("\\n", "\n")),
            _ => None,
        }
    }
}

pub struct Setting {
    pub entry: Entry,
    pub section: &'static str,
    /// The registry that it is for, where it is for one.
    pub name: Label,
    pub key: &'static str,
    pub kind: Kind,
    /// Empty when the value cannot be carried.
    pub values: Vec<Label>,
    pub is_list: bool,
    /// It is carried along, but its loss is no finding.
    pub is_minor: bool,
}

impl Setting {
    pub fn is_on(&self) -> bool {
        self.values.first().is_some_and(|value| *value == "true")
    }

    pub fn yaml_line(&self, values: &[String]) -> String {
        format!("{}: {}\n", self.key, self.literal(values))
    }

    /// The values in the syntax that TOML and YAML have in common.
    pub fn literal(&self, values: &[String]) -> String {
        let is_bare = |value: &str| {
            (self.kind == Kind::Flag) || (self.kind == Kind::Amount && value.parse::<u64>().is_ok())
        };
        let literals = values.iter().map(|value| {
            if is_bare(value) {
                value.to_ascii_lowercase()
            } else {
                quote(value)
            }
        });
        let joined = literals.collect::<Vec<_>>().join(", ");
        if self.is_list {
            format!("[{joined}]")
        } else {
            joined
        }
    }
}

fn is_amount(value: &str) -> bool {
    let digits = value.trim_start_matches('P');
    value.len() <= MAX_AMOUNT_BYTES && digits.starts_with(|c: char| c.is_ascii_digit())
}
