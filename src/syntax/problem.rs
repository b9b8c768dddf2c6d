//! Errors from reading or parsing a file, in a form that is safe to print.

use std::{fmt, io};

/// Why a file could not be read or parsed, with the line number if known.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub cause: Cause,
    pub line: Option<u32>,
}

/// The kind of a read or parse error. It holds only fixed text, because a parser's own message
/// would quote the file.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    System(Option<i32>),
    NotAFile(&'static str),
    TooLarge,
    TooDeep,
    TooManyValues,
    Entities,
    Encoding(&'static str),
    Syntax(&'static str),
}

impl Cause {
    pub fn at(self, line: u32) -> Problem {
        Problem {
            cause: self,
            line: Some(line),
        }
    }

    pub fn cure(&self) -> &'static str {
        match self {
            Self::System(_) => "Check the file's permissions, and any symlink in its path.",
            Self::NotAFile(_) => "Replace it with a regular file, or remove it.",
            Self::TooLarge | Self::TooDeep | Self::TooManyValues => {
                "Remove the settings that you do not need from the file."
            }
            Self::Entities => "Replace each entity with its value, and remove the definitions.",
            Self::Encoding(_) => "Save the file as plain UTF-8.",
            Self::Syntax(_) => {
                "Fix the file's syntax. Its text is not shown because it may hold a secret."
            }
        }
    }
}

impl From<Cause> for Problem {
    fn from(cause: Cause) -> Self {
        Self { cause, line: None }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Cause::System(error.raw_os_error()).into()
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::System(Some(code)) => write!(
                out,
                "cannot be read: {}",
                io::Error::from_raw_os_error(*code)
            ),
            Self::System(None) => write!(out, "cannot be read"),
            Self::NotAFile(kind) => write!(out, "is a {kind}, not a file"),
            Self::TooLarge => write!(out, "is too large: the limit is 16 MiB"),
            Self::TooDeep => write!(out, "is nested too deeply"),
            Self::TooManyValues => write!(
                out,
                "holds too many values, or aliases that expand to too many"
            ),
            Self::Entities => write!(out, "defines XML entities, which are not expanded"),
            Self::Encoding(name) => write!(out, "has the wrong encoding: it is {name}"),
            Self::Syntax(format) => write!(out, "is not valid {format}"),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.cause)?;
        if let Some(line) = self.line {
            write!(out, " (line {line})")?;
        }
        Ok(())
    }
}
