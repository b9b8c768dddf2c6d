//! The parts of an export's value. A token appears in them only as the name of its variable.

/// One piece of an export's value: literal text, or a reference to an environment variable.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Variable(String),
    /// A variable's value, percent-encoded. It can be filled in only when this tool starts the
    /// command itself.
    Encoded(String),
    /// The part of a variable's value before the given suffix, which has no shell metacharacters.
    Before(String, String),
    /// The part of a variable's value after the given prefix, which has no shell metacharacters.
    After(String, String),
}

impl Part {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Text(_) => None,
            Self::Variable(name)
            | Self::Encoded(name)
            | Self::Before(name, _)
            | Self::After(name, _) => Some(name),
        }
    }
}

/// The name of the helper variable in which an env file stores one text part of a value that it
/// cannot hold whole.
pub fn part_variable(name: &str, index: usize) -> String {
    format!("REGISTRY_PREFLIGHT_{name}_{index}")
}
