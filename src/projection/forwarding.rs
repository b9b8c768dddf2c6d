//! Forwards tokens to clients by the name of their environment variable, so that no projection
//! holds a token's value.

use std::collections::BTreeMap;

use super::memo::LoginsByPath;
use super::{Form, Part, Projector, Status, Token, TokenInput, TokenSpec, TokenUse};
use crate::model::{Credential, Entry, Importance, Mapping, Source, UserName};
use crate::sandbox::Barrier;
use crate::secret::{CleanUrl, Host};

impl<'a> Projector<'a> {
    pub fn forwards_tokens(&self) -> bool {
        !self.forwarding.specs.is_empty()
    }

    /// The token spec for this host whose path is the longest prefix of `path`.
    pub fn spec_at(&self, host: &Host, mut path: &str) -> Option<&'a TokenSpec> {
        let of_host = self.forwarding.specs.get(host)?;
        loop {
            let candidates = of_host.get(path).into_iter().flatten().copied();
            if let Some(spec) = self.own_spec(candidates) {
                return Some(spec);
            }
            path = path.rsplit_once('/')?.0;
        }
    }

    /// The token specs for this host, one for each path.
    pub fn specs_of(&self, host: &Host) -> Vec<&'a TokenSpec> {
        let paths = self.forwarding.specs.get(host).into_iter().flatten();
        paths
            .filter_map(|(_, specs)| self.own_spec(specs.iter().copied()))
            .collect()
    }

    pub fn hosts_with_a_spec(&self) -> Vec<&'a Host> {
        self.forwarding.specs.keys().copied().collect()
    }

    /// Picks the first spec that applies to the current ecosystem, preferring one with a user name.
    fn own_spec(&self, specs: impl Iterator<Item = &'a TokenSpec>) -> Option<&'a TokenSpec> {
        let own = specs.filter(|spec| spec.ecosystem.is_none_or(|own| own == self.ecosystem));
        own.min_by_key(|spec| spec.user.is_none())
    }

    /// The token spec that replaces this credential, if any.
    pub fn spec_for(&self, login: &Credential) -> Option<&'a TokenSpec> {
        self.spec_at(
            login.host.as_ref()?,
            login.url.as_ref().map_or("", CleanUrl::path),
        )
    }

    /// The token to forward for a mapping's registry, if there is one that the client can accept
    /// through `channel`.
    pub fn token_for(&mut self, mapping: &'a Mapping, channel: TokenInput) -> Option<Token> {
        let (host, url) = (mapping.host.as_ref()?, mapping.url()?);
        if mapping.replaced_for.is_some() {
            return None;
        }
        let spec = self.spec_at(host, url.path())?;
        let source = self.view.source_of(mapping.entry);
        if !source.is_trusted() && !self.admits_projects_url(host, url) {
            return None;
        }
        let mut token = self.token(source, spec, channel)?;
        if token.user.is_none() {
            token.user = mapping.fixed_user.map(Part::text);
        }
        Some(token)
    }

    /// Forwards the spec's token, if the client can accept it through `channel`. The token replaces
    /// the logins that the source's clients have for that registry.
    pub fn token(
        &mut self,
        source: &'a Source,
        spec: &'a TokenSpec,
        channel: TokenInput,
    ) -> Option<Token> {
        let key = (
            std::ptr::from_ref(source.format),
            std::ptr::from_ref(spec),
            channel,
        );
        if let Some(known) = self.forwarding.tokens.get(&key) {
            return known.clone();
        }
        let replaced = self.logins_served_by(source, spec);
        let token = self.forward(spec, &replaced, channel);
        self.forwarding.tokens.insert(key, token.clone());
        token
    }

    /// The logins that the spec replaces. A login with no URL covers its whole host, so any spec
    /// for that host replaces it.
    fn logins_served_by(&mut self, source: &'a Source, spec: &'a TokenSpec) -> Vec<&'a Credential> {
        let key = (std::ptr::from_ref(source.format), &spec.host);
        if !self.forwarding.logins.contains_key(&key) {
            let mut by_path: LoginsByPath<'a> = BTreeMap::new();
            for login in self.view.logins(source, &spec.host) {
                if login.url.is_none() {
                    by_path.entry(None).or_default().push(login);
                } else if let Some(own) = self.spec_for(login) {
                    by_path.entry(Some(&own.path)).or_default().push(login);
                }
            }
            self.forwarding.logins.insert(key, by_path);
        }
        let by_path = &self.forwarding.logins[&key];
        let lists = [by_path.get(&None), by_path.get(&Some(spec.path.as_str()))];
        lists.into_iter().flatten().flatten().copied().collect()
    }

    pub(super) fn forward(
        &mut self,
        spec: &TokenSpec,
        replaced: &[&Credential],
        channel: TokenInput,
    ) -> Option<Token> {
        if spec.form == Form::Injected {
            for login in replaced {
                self.record(login.entry, Status::Carried);
            }
        }
        let mut forms = std::iter::once(spec).chain(spec.plain.as_deref());
        let spec = forms.find(|spec| channel.takes(spec.form))?;
        let users_logins = replaced.iter().copied();
        let mut users_logins =
            users_logins.filter(|login| self.view.source_of(login.entry).is_trusted());
        let mut token = Token {
            variable: spec.variable.clone(),
            user: spec
                .user
                .clone()
                .or_else(|| users_logins.find_map(copied_user)),
            form: spec.form,
            path: spec.path.clone(),
            must_encode: false,
        };
        if token.user.is_none() {
            token.user = UserName::prescribed_by(&spec.host).map(Part::text);
        }
        let is_read_inside = channel.is_read_inside(spec.form);
        let mask = self.view.policy.masked_variable(&spec.variable);
        let unswapped = mask
            .filter(|_| is_read_inside)
            .and_then(|swap| swap.barrier_for(Some(&spec.host), channel.sends_unchanged(&token)));
        if spec.form != Form::Injected
            && !self.use_token(&token, Some(&spec.host), None, is_read_inside, unswapped)
        {
            return None;
        }
        if let TokenInput::InUrl(raw) = channel {
            token.must_encode = !self.view.outside.is_fit_for_a_url(&spec.variable, raw);
        }
        let delivery = &self.view.request.delivery;
        let is_unusable =
            token.must_encode && (delivery.reaches_users_shell() || delivery.is_env_file());
        let has_no_name =
            spec.form == Form::Token && spec.ecosystem.is_none() && token.user.is_none();
        for login in replaced {
            let status = if is_unusable {
                Status::TokenUnencoded
            } else if has_no_name && login.needs_name() {
                Status::NameMissing
            } else {
                Status::Carried
            };
            self.record(login.entry, status);
        }
        if is_unusable {
            return None;
        }
        self.has_gain = true;
        Some(token)
    }

    /// The token for a credential that refers to an environment variable, if a projected file may
    /// refer to that variable too.
    pub fn reference(&mut self, login: &'a Credential) -> Option<Token> {
        let variable = login.reference()?;
        if login.importance == Importance::Inert || self.spec_for(login).is_some() {
            return None;
        }
        if login.is_placed_by_workdir {
            self.withhold(login);
            return None;
        }
        let token = Token {
            variable: variable.to_owned(),
            user: copied_user(login),
            form: Form::Token,
            path: String::new(),
            must_encode: false,
        };
        let (host, unswapped) = (login.host.as_ref(), self.view.unswapped(login).cloned());
        if !self.use_token(&token, host, Some(login.entry), true, unswapped) {
            return None;
        }
        self.carry(login.entry, true);
        if login.needs_name() {
            self.record(login.entry, Status::NameMissing);
        }
        Some(token)
    }

    /// Whether the source's clients have logins for this host, none of which gets into the sandbox.
    pub(super) fn lacks_login(&mut self, source: &'a Source, host: &'a Host) -> bool {
        let key = (std::ptr::from_ref(source.format), host);
        if let Some(&known) = self.forwarding.lacks_login.get(&key) {
            return known;
        }
        let mut logins = self.view.logins(source, host).peekable();
        let lacks = logins.peek().is_some() && !logins.any(|login| self.arrives(login));
        self.forwarding.lacks_login.insert(key, lacks);
        lacks
    }

    /// Whether the sandboxed client gets this credential, directly or through the projection so
    /// far. A withheld credential counts, because otherwise a project could get the user's mapping
    /// refused.
    pub(super) fn arrives(&self, login: &Credential) -> bool {
        matches!(
            self.plan.status(login.entry),
            Status::Carried | Status::NameMissing | Status::Withheld
        ) || !(self.view.hides(login.entry) || self.view.loses(login))
    }

    /// Records the use of the token's variables, and returns whether the client will get their
    /// values.
    fn use_token(
        &mut self,
        token: &Token,
        host: Option<&Host>,
        reference: Option<Entry>,
        is_read_inside: bool,
        unswapped: Option<Barrier>,
    ) -> bool {
        let user_variable = token.user.as_ref().and_then(Part::variable);
        let can_be_swapped = unswapped
            .as_ref()
            .is_none_or(|barrier| !barrier.edits.is_empty());
        let mut all_arrive = unswapped.is_none();
        for variable in std::iter::once(token.variable.as_str()).chain(user_variable) {
            let is_supplied =
                reference.is_some() && self.view.policy.facts.supplied.contains(variable);
            let is_set = is_supplied || self.view.outside.is_set(variable);
            let is_stripped =
                is_read_inside && !is_supplied && self.view.policy.variable(variable).is_some();
            all_arrive &= is_set && !is_stripped;
            self.plan.token_uses.push(TokenUse {
                variable: variable.to_owned(),
                host: host.cloned(),
                ecosystem: self.ecosystem,
                reference,
                is_set,
                is_read_inside,
                unswapped: unswapped.clone().filter(|_| variable == token.variable),
            });
        }
        all_arrive || (self.assumptions.tokens_arrive && can_be_swapped)
    }
}

/// The login's user name, if it is safe to copy. Other names are left out because some registries
/// take the token as the user name.
fn copied_user(login: &Credential) -> Option<Part> {
    match (&login.user_variable, &login.user) {
        (Some(variable), _) => Some(Part::Variable(variable.to_string())),
        (None, UserName::Fixed(name)) => Some(Part::text(name)),
        _ => None,
    }
}
