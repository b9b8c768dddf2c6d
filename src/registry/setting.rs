//! Settings that a projection may carry, and the values that each kind may have.

use super::Entry;
use crate::secret::token_shape;
use crate::syntax::json::quote;

const MAX_LABEL_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    /// A number, a duration or a date.
    Amount,
    Choice(&'static [&'static str]),
    /// Names of packages or hosts, and patterns for them.
    Names,
    /// The path of a CA bundle.
    CaFile,
    /// Certificates, inline.
    Pem,
    /// It matters, but is never copied.
    Withheld,
}

impl Kind {
    pub(super) fn accepts(self, value: &str) -> bool {
        match self {
            Self::Flag => ["true", "false", "yes", "no", "on", "off", "1", "0"]
                .iter()
                .any(|word| word.eq_ignore_ascii_case(value)),
            Self::Amount => {
                value
                    .trim_start_matches('P')
                    .starts_with(|c: char| c.is_ascii_digit())
                    && value.len() <= 32
                    && is_name(value)
            }
            Self::Choice(choices) => choices.contains(&value),
            Self::Names => is_name(value),
            Self::CaFile | Self::Pem => !value.is_empty(),
            Self::Withheld => false,
        }
    }
}

pub struct Setting {
    pub entry: Entry,
    pub section: &'static str,
    /// The registry that it is for, where it is for one.
    pub name: String,
    pub key: &'static str,
    pub kind: Kind,
    /// Empty when the value cannot be carried.
    pub values: Vec<String>,
    pub is_list: bool,
    /// It is carried along, but its loss is no finding.
    pub is_minor: bool,
}

impl Setting {
    pub fn is_on(&self) -> bool {
        self.values.first().is_some_and(|value| value == "true")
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

/// Whether the text is safe in a report and in every format that is written.
pub fn is_label(text: &str) -> bool {
    text.len() <= MAX_LABEL_BYTES
        && !token_shape::is_misplaced_token(text)
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || " ._-+@*!?,:/|~^()[]".contains(c))
}

fn is_name(text: &str) -> bool {
    let holds_login = text
        .split_once('@')
        .is_some_and(|(before, _)| before.contains(':'));
    !text.is_empty()
        && is_label(text)
        && !holds_login
        && !text.split([' ', ',', '/', ':']).any(token_shape::is_token)
}
