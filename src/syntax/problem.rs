//! Why a file could not be used.

use std::{fmt, io};

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub cause: Cause,
    pub line: Option<u32>,
}

/// Fixed words alone: a parser's own message would quote the file.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    System(Option<i32>),
    NotAFile(&'static str),
    TooLarge,
    TooDeep,
    TooManyValues,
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
            Self::System(_) => "Check the file's permissions, and any symlink on the way to it.",
            Self::NotAFile(_) => "Put a regular file in its place, or remove it.",
            Self::TooLarge | Self::TooDeep | Self::TooManyValues => {
                "Cut the file down to the settings that it needs."
            }
            Self::Encoding(_) => "Save the file as plain UTF-8.",
            Self::Syntax(_) => {
                "Correct the file. It is not quoted here, since it may hold a secret."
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
