//! A value of `--allow-host`: one host, or every host below a name.

use serde_json::Value;

use super::{Barrier, Edit, Policy};
use crate::secret::Host;

/// Stands for the wildcard when a policy is asked, since policies judge single hosts.
const ANY_LABEL: &str = "any-host-at-all";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPattern {
    /// The host itself, or one that only the wildcard covers.
    sample: Host,
    /// `*` or `**`, as it was typed.
    wildcard: Option<&'static str>,
}

impl HostPattern {
    pub fn parse(text: &str) -> Option<Self> {
        for wildcard in ["*", "**"] {
            if let Some(rest) = text
                .strip_prefix(wildcard)
                .filter(|rest| rest.starts_with('.'))
            {
                // No sandbox takes a wildcard for a whole top-level domain.
                let sample = Host::parse(&format!("{ANY_LABEL}{rest}"))
                    .filter(|_| rest[1..].contains('.'))?;
                return Some(Self {
                    sample,
                    wildcard: Some(wildcard),
                });
            }
        }
        Host::parse(text).map(Self::from)
    }

    pub fn text(&self) -> String {
        self.spelled(self.sample.as_str())
    }

    pub fn covers(&self, host: &Host) -> bool {
        let has_port = !self.sample.has_own_port() || self.sample.port() == host.port();
        let has_name = match self.wildcard {
            Some(_) => host
                .name()
                .ends_with(&self.sample.name()[ANY_LABEL.len()..]),
            None => host.name() == self.sample.name(),
        };
        has_port && has_name
    }

    /// What blocks these hosts. The user has named them, so a network that is off may be opened.
    pub(super) fn barrier(&self, policy: &dyn Policy) -> Option<Barrier> {
        let mut barrier = policy.host(&self.sample)?;
        barrier.is_deliberate = false;
        for edit in &mut barrier.edits {
            if let Edit::Append(keys, value) | Edit::Set(keys, value) = edit {
                let item = match value {
                    Value::String(text) => Some(text),
                    _ => None,
                };
                for text in keys.iter_mut().chain(item) {
                    *text = self.spelled(text);
                }
            }
        }
        Some(barrier)
    }

    fn spelled(&self, text: &str) -> String {
        match self.wildcard {
            Some(wildcard) => text.replacen(ANY_LABEL, wildcard, 1),
            None => text.to_owned(),
        }
    }
}

impl From<Host> for HostPattern {
    fn from(sample: Host) -> Self {
        Self {
            sample,
            wildcard: None,
        }
    }
}
