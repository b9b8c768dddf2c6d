//! The parts of an export's value. A token appears in them only as the name of its variable.

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Variable(String),
    /// A variable's value, percent-encoded. Only the exec form can fill it in.
    Encoded(String),
    /// A variable's value before this ending, which has no character that a shell treats specially.
    Before(String, String),
    /// The same, after this start.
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

/// The variable in which an env file keeps a text part of a value that it cannot hold whole.
pub fn part_variable(name: &str, index: usize) -> String {
    format!("REGISTRY_PREFLIGHT_{name}_{index}")
}
