//! A snapshot of the process's environment variables.
//!
//! Guarantee: without `raw::RawVariables`, an `Environment` returns only the values of the
//! variables listed in `SETTINGS`. The snapshot holds secrets, so it has no `Debug`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use crate::secret::template::Variables;

/// The environment variables whose values any code may read. They configure programs and are not
/// meant for registry tokens. `MAVEN_ARGS` and `MAVEN_OPTS` can hold a token, but Maven's readers
/// receive them as sources anyway.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "REGISTRY_PREFLIGHT_PROFILE", "CLAUDE_PROJECT_DIR",
    "HOME", "TERM", "COLUMNS", "XDG_CONFIG_DIRS", "REGISTRY_PREFLIGHT_PLATFORM", "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB",
    "NONO_PROFILE", "NONO_ALLOW", "NONO_ALLOW_DOMAIN", "NONO_DENY_DOMAIN", "NONO_NETWORK_PROFILE",
    "NO_PROXY", "no_proxy", "NONO_ALLOW_NET", "NONO_BLOCK_NET", "DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION",
    "GEMRC", "GOENV", "MAVEN_ARGS", "MAVEN_OPTS",
];

#[derive(Clone)]
pub(super) struct VariableValue {
    /// The variable's position in the process environment. When a name is set in two spellings,
    /// some clients use the later one.
    position: usize,
    pub bytes: OsString,
    /// The value as text. Invalid UTF-8 becomes U+FFFD, which no URL or label may contain.
    pub text: String,
}

/// The environment variables of a process. Reading the value of an arbitrary variable requires
/// `raw::RawVariables`.
#[derive(Clone, Default)]
pub struct Environment(pub(super) BTreeMap<String, VariableValue>);

impl Environment {
    #[expect(
        clippy::disallowed_methods,
        reason = "the only place that reads the process environment"
    )]
    pub fn of_this_process() -> Self {
        let mut env = Self::default();
        for (name, value) in std::env::vars_os() {
            env.set(&name.to_string_lossy(), value);
        }
        env
    }

    /// Whether the variable has a value that is not empty.
    pub fn is_set(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| !value.text.is_empty())
    }

    /// Whether the variable exists, even with an empty value.
    pub fn is_defined(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Returns the value of a variable listed in `SETTINGS`, or `None` if it is unset or empty.
    /// Panics for any other variable.
    pub fn setting(&self, name: &str) -> Option<&str> {
        assert!(
            SETTINGS.contains(&name),
            "{name} is not listed as a setting"
        );
        self.0.value(name).filter(|value| !value.is_empty())
    }

    /// Returns the value of a variable listed in `SETTINGS` as a path, which need not be UTF-8.
    pub fn path_setting(&self, name: &str) -> Option<&Path> {
        self.setting(name).map(|_| self.0[name].bytes.as_ref())
    }

    /// Whether some variable has exactly this value.
    pub fn has_value(&self, text: &str) -> bool {
        self.0.values().any(|value| value.text == text)
    }

    /// The names of the non-empty variables, in the order of the process environment.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        let mut set = Vec::from_iter(self.0.iter().filter(|(_, value)| !value.text.is_empty()));
        set.sort_by_key(|(_, value)| value.position);
        set.into_iter().map(|(name, _)| name.as_str())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        let bytes: OsString = value.into();
        let value = VariableValue {
            position: self.0.get(name).map_or(self.0.len(), |old| old.position),
            text: bytes.to_string_lossy().into_owned(),
            bytes,
        };
        self.0.insert(name.to_owned(), value);
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }
}

impl Variables for BTreeMap<String, VariableValue> {
    fn value(&self, name: &str) -> Option<&str> {
        self.get(name).map(|value| value.text.as_str())
    }
}

impl FromIterator<(String, String)> for Environment {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        let mut env = Self::default();
        for (name, value) in pairs {
            env.set(&name, value);
        }
        env
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "NPM_TOKEN is not listed")]
    fn only_a_listed_variable_is_read_as_a_setting() {
        let env = Environment::from_iter([("TERM".to_owned(), "dumb".to_owned())]);
        assert_eq!(env.setting("TERM"), Some("dumb"));
        env.setting("NPM_TOKEN");
    }
}
