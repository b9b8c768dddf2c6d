//! Accounts for a proxy that the user's own profile configures, which may add logins and terminate
//! TLS.

use std::collections::BTreeMap;

use super::{Form, Projection, SandboxView, TokenSpec};
use crate::model::{Client, Ecosystem, Kind, Setting, Source};
use crate::sandbox::{Interception, LoginPlace};
use crate::secret::Host;

impl<'a> SandboxView<'a> {
    /// One spec for each registry that gets its login from the proxy, sorted by host and ecosystem.
    pub(super) fn injected_logins(&self) -> Vec<TokenSpec> {
        let mut registries: BTreeMap<(&Host, Ecosystem), bool> = BTreeMap::new();
        for source in self.sources() {
            let ecosystem = source.client().ecosystem;
            let mut clients = self.clients_in_use(source);
            let takes_header = clients.all(|client| client.proxy_support.takes_injected_header)
                && source.client().proxy_support.takes_injected_header;
            for mapping in source.mappings.iter().filter(|mapping| mapping.is_private) {
                let Some(host) = mapping.host.as_ref().filter(|host| self.adds_login(host)) else {
                    continue;
                };
                let has_tls = mapping.url().is_none_or(|url| !url.is_plain_text());
                *registries.entry((host, ecosystem)).or_insert(true) &= takes_header && has_tls;
            }
        }
        // Some clients abort when a referenced variable is unset.
        let in_view = self.sources().iter().filter(|own| !self.is_hidden(own));
        for login in in_view.flat_map(|source| &source.credentials) {
            if let (Some(host), Some(_)) = (&login.host, self.stripped_reference(login)) {
                registries.remove(&(host, login.ecosystem));
            }
        }
        registries.retain(|_, works| *works);
        let spec = |(host, ecosystem): (&Host, Ecosystem)| TokenSpec {
            ecosystem: Some(ecosystem),
            form: Form::Injected,
            ..TokenSpec::new(host.clone(), String::new())
        };
        registries.into_keys().map(spec).collect()
    }

    fn adds_login(&self, host: &Host) -> bool {
        match self.policy.interception(host).and_then(|proxy| proxy.login) {
            Some(LoginPlace::Variable(name)) => self.outside.is_set(&name),
            other => other.is_some(),
        }
    }

    /// The launcher's environment variable from which the profile's proxy reads this host's login.
    pub fn proxys_variable(&self, host: &Host) -> Option<String> {
        match self.policy.interception(host)?.login? {
            LoginPlace::Variable(name) => Some(name),
            LoginPlace::Elsewhere => None,
        }
    }

    /// Whether the profile's proxy adds the login for this host and ecosystem.
    pub fn is_injected(&self, host: Option<&Host>, ecosystem: Ecosystem) -> bool {
        let place =
            |spec: &TokenSpec| (Some(&spec.host), spec.ecosystem).cmp(&(host, Some(ecosystem)));
        self.injected.binary_search_by(place).is_ok()
    }

    /// The clients in use that read this source. If no client was detected, the source's main
    /// client counts.
    pub fn clients_in_use(&self, source: &'a Source) -> impl Iterator<Item = &'static Client> {
        let clients = source.format.clients.iter().copied();
        clients.filter(move |&client| {
            self.usage.includes(client)
                || (self.usage.in_use.is_empty() && client == source.client())
        })
    }

    /// The proxy that terminates TLS for one of the private or default registries, if any.
    pub fn interception(&self) -> Option<Interception> {
        let trusted = self.sources().iter().filter(|source| source.is_trusted());
        let mut defaults = trusted.map(|source| source.client().ecosystem.default_host());
        let mut private = self.sources().iter().flat_map(Source::private_hosts);
        private
            .find_map(|(host, _)| self.policy.interception(host))
            .or_else(|| defaults.find_map(|host| self.policy.interception(&host)))
    }

    /// The CA setting in this source that the sandboxed client will read unchanged, if any.
    pub fn authority_in_effect(
        &self,
        source: &'a Source,
        plan: Option<&Projection>,
    ) -> Option<&'a Setting> {
        if self.is_hidden(source) || source.is_shadowed {
            return None;
        }
        let is_replaced = |setting: &Setting| {
            source.path().is_some() && plan.is_some_and(|plan| plan.carries(setting.entry))
        };
        source.settings.iter().find(|setting| {
            matches!(setting.kind, Kind::CaFile | Kind::Pem)
                && !setting.is_minor
                && !is_replaced(setting)
        })
    }
}
