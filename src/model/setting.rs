//! Settings that a projection may carry, and the values that each kind may have.

use super::Entry;
use crate::secret::{Label, Secret};
use crate::syntax::json::quote;
use crate::text::encoding::percent_encode;

const MAX_AMOUNT_BYTES: usize = 64;
/// A longer run of digits is no count and no time, and may be a numeric token.
const MAX_DIGITS: usize = 13;
/// The words of durations and dates. Any start of one is a unit too, such as `d` or `Jan`.
const TIME_WORDS: &str = "milliseconds ms seconds secs minutes mins hours hrs days weeks months years \
    pt dt utc gmt z am pm kb mb gb january february march april may june july august september \
    october november december monday tuesday wednesday thursday friday saturday sunday";
const FLAGS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "1", "0"];

/// What a setting's value may be. A value that is not of its key's kind is never carried.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    /// A number, a duration or a date.
    Amount,
    Choice(&'static [&'static str]),
    /// Options of a JVM, each of which starts with one of these.
    Options(&'static [&'static str]),
    /// Names of packages or hosts, and patterns for them.
    Names,
    /// A URL that is no registry's.
    Address,
    /// The path of a CA bundle.
    CaFile,
    /// Certificates, inline.
    Pem,
    /// A file or a program that the client reads.
    Path,
    /// A folder that the client writes, such as its cache.
    Folder,
    /// Free text, which may hold a secret. Only its key is known.
    Text,
    /// A proxy of the client's own. Its value is that proxy's host, and there is none where the
    /// setting only repeats the usual variable.
    Proxy,
    /// The hosts that the client asks without a proxy.
    NoProxy,
}

impl Kind {
    /// No projection carries these, since a sandbox has a proxy of its own.
    pub fn is_about_a_proxy(self) -> bool {
        matches!(self, Self::Proxy | Self::NoProxy)
    }

    /// The value, if it is of this kind. A path is checked where it can be looked up.
    pub fn check(self, value: &str) -> Option<Label> {
        match self {
            Self::Flag if FLAGS.contains(&value.to_ascii_lowercase().as_str()) => {
                Label::name(value)
            }
            Self::Amount if is_amount(value) => Label::name(value),
            Self::Choice(choices) => Some(Label::fixed(choices.iter().find(|own| **own == value)?)),
            Self::Options(starts) => Label::options(value, starts),
            Self::Names => Label::names(value),
            Self::Pem => Label::certificates(&value.replace("\\n", "\n")),
            _ => None,
        }
    }
}

/// A key of a source that is neither a mapping nor a login.
pub struct Setting {
    pub entry: Entry,
    pub section: &'static str,
    /// The registry that it is for, where it is for one.
    pub name: Label,
    pub key: Label,
    pub kind: Kind,
    /// Empty when the value cannot be carried.
    pub values: Vec<Label>,
    pub is_list: bool,
    /// It is carried along, but its loss is no finding.
    pub is_minor: bool,
    /// The tool does not know its key, and carries it because it is a switch.
    pub is_unknown: bool,
    /// For `--online`, where it is of the kind `Proxy`.
    pub proxy: Option<OwnProxy>,
}

/// A proxy that a client's own settings name.
pub struct OwnProxy {
    /// It may hold a password.
    pub url: Secret,
    /// The hosts that go round it, where the same setting lists them.
    pub exceptions: Option<Label>,
}

impl OwnProxy {
    /// From the parts in which the JVM's clients name it. `exceptions` are joined by `|`.
    pub fn of_parts(
        host: &str,
        port: Option<&str>,
        login: Option<(&str, &str)>,
        exceptions: Option<&str>,
    ) -> Self {
        let login = login.map(|(user, password)| {
            format!("{}:{}@", percent_encode(user), percent_encode(password))
        });
        let (login, port) = (login.unwrap_or_default(), port.unwrap_or("80"));
        Self {
            url: Secret::new(format!("http://{login}{host}:{port}")),
            exceptions: exceptions.and_then(|hosts| Label::names(&hosts.replace('|', ","))),
        }
    }
}

impl Setting {
    pub fn can_be_carried(&self) -> bool {
        !self.values.is_empty() && !self.kind.is_about_a_proxy()
    }

    /// Says which registry or package it is for. It is not carried if that name cannot be written out.
    pub fn set_name(&mut self, name: Option<Label>) {
        match name {
            Some(name) => self.name = name,
            None => self.values.clear(),
        }
    }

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
    let lower = value.to_ascii_lowercase();
    let is_time_word = |word: &str| TIME_WORDS.split(' ').any(|known| known.starts_with(word));
    value.len() <= MAX_AMOUNT_BYTES
        && lower.contains(|c: char| c.is_ascii_digit())
        && lower
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || " .,:+-/".contains(c))
        && lower
            .split(|c: char| !c.is_ascii_alphabetic())
            .all(is_time_word)
        && lower
            .split(|c: char| !c.is_ascii_digit())
            .all(|digits| digits.len() <= MAX_DIGITS)
}
