//! The `Collector` methods with which a reader records credentials.
//!
//! Guarantee: a token or password is stored only as a `Secret`, and is registered with the guard.

use super::Collector;
use crate::model::{Credential, Held, Importance, Owner, Scheme, Source, USERINFO, UserName};
use crate::secret::template::is_placeholder;
use crate::secret::{CleanUrl, Host, Label, Scrubbed, Secret, UserInfo, token_shape};
use crate::syntax::Node;
use std::collections::BTreeSet;

impl Collector<'_> {
    /// Records a table's `token`, which is sent as a Bearer token, and its `username` and
    /// `password`.
    pub fn token_and_password(&mut self, table: &Node, owner: Owner) {
        self.token_at(table, "token", &owner, Scheme::Bearer);
        self.password_at(table, "username", owner);
    }

    /// Records a table's `password`, with the user name found under `user_key`.
    pub fn password_at(
        &mut self,
        table: &Node,
        user_key: &str,
        owner: Owner,
    ) -> Option<&mut Credential> {
        let node = table.get("password")?;
        let user = table.text_at(user_key).unwrap_or_default();
        self.password(node.line, "password", user, node.text_or_empty(), owner)
    }

    /// Records a token that the client sends with the given authentication scheme.
    pub fn token(&mut self, line: u32, value: &str, owner: Owner, scheme: Scheme) {
        if let Some(credential) = self.credential(line, "", value, owner) {
            credential.scheme = scheme;
        }
    }

    pub(super) fn login_in_url(
        &mut self,
        line: u32,
        login: &UserInfo,
        owner: Owner,
        url: Option<&CleanUrl>,
    ) {
        let is_name_alone = login.password.is_empty();
        let is_name_token = login.password == "x-oauth-basic" || token_shape::is_token(&login.user);
        let secret = if is_name_alone {
            &login.user
        } else {
            &login.password
        };
        // A vendor's fixed user name is no secret: the client uses it to look up the password in a
        // keyring.
        let is_fixed = is_name_alone && matches!(UserName::of(&login.user), UserName::Fixed(_));
        if is_fixed || (is_placeholder(secret) && !token_shape::is_token(&login.user)) {
            return self.leave_out(line);
        }
        let held = match login.variable.as_deref().and_then(Label::name) {
            Some(variable) => Held::Reference(variable),
            None => {
                self.secrets.learn(&login.secret);
                Held::Literal
            }
        };
        let credential = self.add_credential(line, USERINFO, held, owner);
        credential.url = url.cloned();
        if credential.held == Held::Literal {
            credential.secret = Some(Secret::new(secret));
        }
        let has_unexpanded_part = login.variable.is_none() && login.password.contains('\0');
        if has_unexpanded_part || (!is_name_alone && login.user.contains('\0')) {
            return;
        }
        if is_name_alone {
            credential.sent_as(Scheme::Pair);
        } else if is_name_token && credential.held == Held::Literal {
            credential.secret = Some(Secret::new(format!("{}:{}", login.user, login.password)));
            credential.sent_as(Scheme::Pair);
        } else {
            credential.sent_as(Scheme::Password).with_user(&login.user);
        }
    }

    /// Records a token or password. Empty values and placeholders are skipped.
    pub fn credential(
        &mut self,
        line: u32,
        key: &'static str,
        value: &str,
        owner: Owner,
    ) -> Option<&mut Credential> {
        if value.is_empty() || self.is_exhausted() {
            return None;
        }
        if let Some(variable) = self.reference(value).and_then(Label::name) {
            return Some(self.add_credential(line, key, Held::Reference(variable), owner));
        }
        if is_placeholder(value) {
            self.leave_out(line);
            return None;
        }
        self.learn(value);
        let expanded = self.expand(value);
        let credential = self.add_credential(line, key, Held::Literal, owner);
        credential.secret = expanded.map(Secret::new);
        Some(credential)
    }

    /// Records a password and the user name that is sent with it.
    pub fn password(
        &mut self,
        line: u32,
        key: &'static str,
        user: &str,
        password: &str,
        owner: Owner,
    ) -> Option<&mut Credential> {
        let user = self.within_budget(user);
        let user_variable = self.reference(user).and_then(Label::name);
        let user = self.expand(user).unwrap_or_default();
        let credential = self.credential(line, key, password, owner)?;
        credential.user_variable = user_variable;
        Some(credential.sent_as(Scheme::Password).with_user(&user))
    }

    /// Records the environment variable being read as a password, with the user name taken from
    /// `user_variable`.
    pub fn password_in_variable(&mut self, password: &str, user_variable: &str, owner: Owner) {
        let user = self.value_of(user_variable).unwrap_or_default();
        self.password(0, "", user, password, owner);
    }

    /// Records the token under `key` in a table, which the client sends with the given
    /// authentication scheme.
    pub fn token_at(
        &mut self,
        table: &Node,
        key: &'static str,
        owner: &Owner,
        scheme: Scheme,
    ) -> Option<&mut Credential> {
        let node = table.get(key)?;
        let credential = self.credential(node.line, key, node.text()?, owner.clone())?;
        Some(credential.sent_as(scheme))
    }

    /// Records a credential provider: the client gets a login elsewhere for each private registry
    /// read so far, or for the default registry if there are none.
    pub fn provider(&mut self, line: u32) {
        // An environment variable has no mappings of its own, so it applies to those in its
        // client's other sources.
        let is_served = |other: &&Source| {
            self.source.variable().is_some()
                && other.is_trusted()
                && other.format.shares_a_client(self.source.format)
        };
        let sources = self.earlier.iter().filter(is_served).chain([&*self.source]);
        let mappings = sources.flat_map(|source| &source.mappings);
        let private = mappings.filter(|own| own.is_private);
        let hosts: BTreeSet<Host> = private.filter_map(|own| own.host.clone()).collect();
        if hosts.is_empty() {
            self.credential_elsewhere(line, Owner::Default);
        }
        for host in hosts {
            self.credential_elsewhere(line, Owner::Host(host));
        }
    }

    /// Records a credential whose value the source does not hold: a token helper, a key file or an
    /// encrypted password.
    pub fn credential_elsewhere(&mut self, line: u32, owner: Owner) -> &mut Credential {
        self.add_credential(line, "", Held::Elsewhere, owner)
    }

    /// Records a secret that no install needs, but that can still leak.
    pub fn inert_secret(&mut self, line: u32, value: &str, owner: Owner) {
        if let Some(credential) = self.credential(line, "", value, owner) {
            credential.importance = Importance::Inert;
        }
    }

    /// Scrubs a URL like `address`, but records its login as a netrc-style machine login, whose
    /// host need not be a registry.
    pub fn machine_address(&mut self, line: u32, url: &str) -> Scrubbed {
        let known = self.source.credentials.len();
        let address = self.address(line, url);
        for login in &mut self.source.credentials[known..] {
            login.url = None;
            if let Owner::Host(host) = &login.owner {
                login.owner = Owner::Machine(Some(host.clone()));
            }
        }
        address
    }

    pub(super) fn add_credential(
        &mut self,
        line: u32,
        key: &'static str,
        held: Held,
        owner: Owner,
    ) -> &mut Credential {
        let secret = match &held {
            Held::Reference(variable) => self.value_of(variable).map(Secret::new),
            _ => None,
        };
        if let Some(secret) = &secret {
            self.secrets.learn(secret);
        }
        let (entry, ecosystem) = (self.entry(line), self.source.client().ecosystem);
        let importance = if self.is_ignored {
            Importance::Inert
        } else {
            Importance::Private
        };
        let credential = Credential {
            entry,
            key,
            held,
            secret,
            scheme: Scheme::Unknown,
            user: UserName::None,
            user_variable: None,
            owner,
            property: None,
            url: None,
            host: None,
            is_placed_by_workdir: false,
            is_projects_copy: false,
            ecosystem,
            importance,
        };
        self.source.credentials.push(credential);
        self.source
            .credentials
            .last_mut()
            .expect("it was just added")
    }
}
