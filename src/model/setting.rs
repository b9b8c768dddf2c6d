//! Settings that a projection may carry, and the values that each kind may have.

use super::Entry;
use crate::secret::{Label, Secret};
use crate::syntax::json::quote;
use crate::text::encoding::percent_encode;

const MAX_AMOUNT_BYTES: usize = 64;
/// The longest run of digits allowed in an amount. A longer one is not a count or a time, and may
/// be a numeric token.
const MAX_DIGITS: usize = 13;
/// The words allowed in durations and dates. Any prefix is allowed too, such as `d` or `Jan`.
const TIME_WORDS: &str = "milliseconds ms seconds secs minutes mins hours hrs days weeks months years \
    pt dt utc gmt z am pm kb mb gb january february march april may june july august september \
    october november december monday tuesday wednesday thursday friday saturday sunday";
const FLAGS: [&str; 8] = ["true", "false", "yes", "no", "on", "off", "1", "0"];

/// The type of a setting's value. A value that does not match its key's type is never projected.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Flag,
    /// A number, a duration or a date.
    Amount,
    Choice(&'static [&'static str]),
    /// JVM options, each of which must start with one of these prefixes.
    Options(&'static [&'static str]),
    /// Names of packages or hosts, and patterns for them.
    Names,
    /// A URL of something other than a registry.
    Address,
    /// The path of a CA bundle.
    CaFile,
    /// Certificates, inline.
    Pem,
    /// A file or a program that the client reads.
    Path,
    /// A folder that the client writes, such as its cache.
    Folder,
    /// Free text, which may hold a secret, so only the key is recorded.
    Text,
    /// The client's own proxy. The value is the proxy's host, or empty if the setting only repeats
    /// the standard proxy variable.
    Proxy,
    /// The hosts for which the client bypasses its proxy.
    NoProxy,
}

impl Kind {
    /// Whether this is a proxy setting. Those are never projected, because a sandbox has its own
    /// proxy.
    pub fn is_about_a_proxy(self) -> bool {
        matches!(self, Self::Proxy | Self::NoProxy)
    }

    /// Returns the value if it is valid for this kind. Paths are validated elsewhere, where they
    /// can be looked up.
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
    /// The name of the registry or package that the setting applies to, if any.
    pub name: Label,
    pub key: Label,
    pub kind: Kind,
    /// The setting's validated values. Empty if the value cannot be projected.
    pub values: Vec<Label>,
    pub is_list: bool,
    /// Whether the setting is projected when possible, but losing it is not a finding.
    pub is_minor: bool,
    /// Whether the key is unknown to this tool, and is projected only because its value is a
    /// boolean.
    pub is_unknown: bool,
    /// The proxy that a `Kind::Proxy` setting names, for use by `--online`.
    pub proxy: Option<OwnProxy>,
}

/// A proxy that a client's own settings name.
pub struct OwnProxy {
    /// The proxy's URL, which may contain a password.
    pub url: Secret,
    /// The hosts that bypass the proxy, if the same setting lists them.
    pub exceptions: Option<Label>,
}

impl OwnProxy {
    /// Builds a proxy from the separate fields that JVM clients use. `exceptions` are separated by
    /// `|`.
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

    /// Sets the registry or package that the setting applies to. `None` means that the name is
    /// unsafe to write, so the setting is not projected.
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

    /// Formats the values in syntax that is valid in both TOML and YAML.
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
