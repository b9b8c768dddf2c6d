//! How the sandbox stands to a login before `run` does anything.

use super::{Login, Supply};
use crate::model::{Credential, Held, ProxySupport};
use crate::projection::SandboxView;

impl Login<'_> {
    pub fn proxy_support(&self) -> ProxySupport {
        let mut clients = self.format.clients.iter();
        let own = clients.find(|client| client.ecosystem == self.ecosystem);
        own.unwrap_or(&self.format.clients[0]).proxy_support
    }

    pub fn has_value(&self, view: &SandboxView<'_>) -> bool {
        match self.recipe.as_ref().map(|recipe| &recipe.supply) {
            Some(Supply::Variable(name)) => view.outside.is_set(name),
            other => other.is_some(),
        }
    }

    pub(super) fn supplying_variable(&self) -> Option<&str> {
        match &self.recipe.as_ref()?.supply {
            Supply::Variable(name) => Some(name),
            _ => None,
        }
    }

    /// Whether code in the sandbox can read it as things stand.
    pub(super) fn is_readable(&self, view: &SandboxView<'_>) -> bool {
        self.supplying_variable()
            .is_some_and(|name| passes(view, name) && view.policy.masked_variable(name).is_none())
            || self
                .credentials
                .iter()
                .any(|credential| is_readable(view, credential))
    }

    /// Whether its client gets it, with no help but the projection's.
    pub(super) fn works_already(&self, view: &SandboxView<'_>) -> bool {
        self.credentials
            .iter()
            .any(|credential| match credential.reference() {
                Some(variable) => passes(view, variable),
                None => !view.loses(credential),
            })
    }
}

pub(super) fn passes(view: &SandboxView<'_>, variable: &str) -> bool {
    view.outside.is_set(variable) && view.policy.variable(variable).is_none()
}

fn is_readable(view: &SandboxView<'_>, credential: &Credential) -> bool {
    let source = view.source_of(credential.entry);
    if view.visibility(source).is_masked(credential) {
        return false;
    }
    match &credential.held {
        Held::Literal if source.variable().is_some() => !view.is_hidden(source),
        Held::Literal => view.visibility(source).exposure.is_some(),
        Held::Reference(variable) => passes(view, variable),
        Held::Elsewhere => false,
    }
}
