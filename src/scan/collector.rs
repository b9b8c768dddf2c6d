//! What a format's reader hands its raw values to. Secrets go to the guard, and no further.

use crate::machine::{Environment, Machine};
use crate::model::{
    Credential, Entry, Held, Kind, Mapping, Owner, Reach, Role, Scheme, Setting, Source, Standing,
    Target, USERINFO, UserName,
};
use crate::secret::template::{Piece, Syntax, is_placeholder};
use crate::secret::{
    CleanUrl, Flaw, Host, Label, Login, Scrubbed, Secret, Secrets, scrub, token_shape,
};
use crate::syntax::{Node, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The settings that a format keeps: those that matter, then those that are only carried along.
pub type Allowed = [&'static [(&'static str, Kind)]; 2];

pub struct Collector<'a> {
    pub(super) source: &'a mut Source,
    pub(super) machine: &'a Machine,
    /// Empty for a source that is not trusted.
    pub(super) env: &'a Environment,
    pub(super) syntax: Syntax,
    pub(super) secrets: &'a mut Secrets,
    pub(super) trusted_paths: &'a [Host],
    pub(super) next_id: &'a mut usize,
    /// While set, entries are ones that the client does not use, and only their secrets count.
    pub(super) is_ignored: bool,
    /// Where the mappings go that are made meanwhile.
    pub(super) discarded: Option<Mapping>,
}

impl Collector<'_> {
    /// The name of the variable that is being read, or nothing.
    pub fn variable(&self) -> String {
        self.source.variable().unwrap_or_default().to_owned()
    }

    /// Whether what follows a URL's scheme starts with the ecosystem's default host and a path.
    pub fn is_on_default_host(&self, address: &str) -> bool {
        let mut hosts = self.source.client().ecosystem.default_hosts().iter();
        hosts.any(|host| {
            address
                .strip_prefix(host)
                .is_some_and(|path| path.starts_with('/'))
        })
    }

    /// For a variable whose meaning depends on another.
    pub fn variable_is(&self, name: &str, value: &str) -> bool {
        self.env.get(name) == Some(value)
    }

    /// The path of the file that is being read.
    pub fn path(&self) -> Option<&Path> {
        self.source.path()
    }

    pub fn is_trusted(&self) -> bool {
        self.source.is_trusted()
    }

    /// Leaves a fact for the client's writer.
    pub fn mark(&mut self, fact: &'static str) {
        if !self.is_ignored && !self.source.marks.contains(&fact) {
            self.source.marks.push(fact);
        }
    }

    pub fn expand(&mut self, value: &str) -> Option<String> {
        self.learn_variables(value);
        self.syntax.expand(value, self.env)
    }

    /// A variable that is named like a secret is one, wherever it is expanded.
    fn learn_variables(&mut self, value: &str) {
        for piece in self.syntax.split(value) {
            if let Piece::Variable { name, .. } = piece
                && ["TOKEN", "SECRET", "PASSWORD", "PASS", "KEY", "_PAT"]
                    .iter()
                    .any(|ending| name.to_ascii_uppercase().ends_with(ending))
            {
                self.learn(self.env.get(name).unwrap_or_default());
            }
        }
    }

    pub fn is_reference(&self, value: &str) -> bool {
        self.syntax.reference(value, self.env).is_some()
    }

    /// Notes a key that a projection would not carry.
    pub fn skip(&mut self) {
        self.source.has_more |= !self.is_ignored;
    }

    /// Reads a part of the source, which the client passes over if `is_ignored`.
    pub fn ignoring_if(&mut self, is_ignored: bool, read: impl FnOnce(&mut Self)) {
        let was_ignored = self.is_ignored;
        self.is_ignored |= is_ignored;
        read(self);
        self.is_ignored = was_ignored;
    }

    /// Reads every item, where the client takes only the last with each key.
    pub fn last_of_each<'i, T, K: Ord>(
        &mut self,
        items: &'i [T],
        key: impl Fn(&'i T) -> K,
        read: impl Fn(&T, &mut Self),
    ) {
        let last: BTreeMap<K, usize> = items.iter().map(&key).zip(0..).collect();
        for (at, item) in items.iter().enumerate() {
            self.ignoring_if(last[&key(item)] != at, |out| read(item, out));
        }
    }

    fn entry(&mut self, line: u32) -> Entry {
        *self.next_id += 1;
        Entry {
            id: *self.next_id - 1,
            source: self.source.index,
            line: self.source.path().map(|_| line),
        }
    }

    /// Takes a URL apart, and notes the secrets in it.
    pub fn address(&mut self, line: u32, value: &str) -> Scrubbed {
        self.learn_variables(value);
        let mut scrubbed = scrub(value.trim(), self.syntax, self.env, &|host| {
            self.trusted_paths.contains(host)
        });
        let owner = Owner::of(scrubbed.host.clone());
        if let Some(login) = &scrubbed.login {
            self.login_in_url(line, login, owner.clone(), scrubbed.url.as_ref().ok());
        }
        if let Some(secret) = scrubbed.stray_secret.take() {
            self.secrets.learn(&secret);
            self.add_credential(line, "", Held::Literal, owner).standing = Standing::Inert;
        }
        scrubbed
    }

    fn login_in_url(&mut self, line: u32, login: &Login, owner: Owner, url: Option<&CleanUrl>) {
        let is_name_alone = login.password.is_empty();
        let secret = if is_name_alone {
            &login.user
        } else {
            &login.password
        };
        // A keyring finds the password by a vendor's name.
        let is_fixed = is_name_alone && matches!(UserName::of(&login.user), UserName::Fixed(_));
        if is_fixed || (is_placeholder(secret) && !token_shape::is_token(&login.user)) {
            return self.skip();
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
        } else {
            credential.sent_as(Scheme::Password).with_user(&login.user);
        }
    }

    pub fn mapping(
        &mut self,
        line: u32,
        key: &'static str,
        value: &str,
        reach: Reach,
    ) -> &mut Mapping {
        let Scrubbed {
            host, url, login, ..
        } = self.address(line, value);
        let ecosystem = self.source.client().ecosystem;
        // A token in the path makes even the default host a place of the user's own.
        let is_private = host.as_ref().is_none_or(|host| ecosystem.is_private(host))
            || url == Err(Flaw::TokenInPath);
        let download_host = host.as_ref().and_then(|host| ecosystem.download_host(host));
        if let Some(download_host) = download_host
            && !self.is_ignored
        {
            let line = self.source.path().map(|_| line);
            self.source.download_hosts.push((download_host, line));
        }
        let mapping = self.add_mapping(line, key, url.map(Target::Url), reach);
        mapping.host = host;
        mapping.is_private = is_private;
        if let Some(UserName::Fixed(name)) = login.map(|login| UserName::of(&login.user)) {
            mapping.fixed_user = Some(name);
        }
        mapping
    }

    /// A word in a URL's place, such as `direct` or a channel's name.
    pub fn word(&mut self, line: u32, key: &'static str, word: &str) -> &mut Mapping {
        let target = Label::names(word).map(Target::Word).ok_or(Flaw::BadName);
        self.add_mapping(line, key, target, Reach::Some)
    }

    /// A URL, or else a word: a local folder, for one.
    pub fn mapping_or_word(
        &mut self,
        line: u32,
        key: &'static str,
        value: &str,
        reach: Reach,
    ) -> &mut Mapping {
        if value.contains("://") || value.contains(['$', '%']) {
            self.mapping(line, key, value, reach)
        } else {
            self.word(line, key, value)
        }
    }

    fn add_mapping(
        &mut self,
        line: u32,
        key: &'static str,
        target: Result<Target, Flaw>,
        reach: Reach,
    ) -> &mut Mapping {
        let (entry, is_private) = (self.entry(line), target.is_err());
        let mapping = Mapping {
            entry,
            key,
            section: Label::default(),
            name: None,
            scope: None,
            details: Vec::new(),
            reach,
            role: Role::Registry,
            host: None,
            target,
            fixed_user: None,
            replaced_for: None,
            is_private,
        };
        if self.is_ignored {
            self.discarded.insert(mapping)
        } else {
            self.source.mappings.push_mut(mapping)
        }
    }

    /// A token or a password. An empty one is none, and nor is a placeholder.
    pub fn credential(
        &mut self,
        line: u32,
        key: &'static str,
        value: &str,
        owner: Owner,
    ) -> Option<&mut Credential> {
        if value.is_empty() {
            return None;
        }
        if let Some(variable) = self.syntax.reference(value, self.env).and_then(Label::name) {
            return Some(self.add_credential(line, key, Held::Reference(variable), owner));
        }
        if is_placeholder(value) {
            self.skip();
            return None;
        }
        self.learn(value);
        let expanded = self.expand(value);
        let credential = self.add_credential(line, key, Held::Literal, owner);
        credential.secret = expanded.map(Secret::new);
        Some(credential)
    }

    /// A password, and the name that is sent with it.
    pub fn password(
        &mut self,
        line: u32,
        key: &'static str,
        user: &str,
        password: &str,
        owner: Owner,
    ) -> Option<&mut Credential> {
        let user_variable = self.syntax.reference(user, self.env).and_then(Label::name);
        let user = self.expand(user).unwrap_or_default();
        let credential = self.credential(line, key, password, owner)?;
        credential.user_variable = user_variable;
        Some(credential.sent_as(Scheme::Password).with_user(&user))
    }

    /// The variable that is being read is a password, and this other one has its name.
    pub fn password_in_variable(&mut self, password: &str, user_variable: &str, owner: Owner) {
        let user = self.env.get(user_variable).unwrap_or_default();
        self.password(0, "", user, password, owner);
    }

    /// The credential under a key of a table, if it is there.
    pub fn credential_at(
        &mut self,
        table: &Node,
        key: &'static str,
        owner: &Owner,
    ) -> Option<&mut Credential> {
        let node = table.get(key)?;
        self.credential(node.line, key, node.text()?, owner.clone())
    }

    /// A login that the client finds elsewhere for each private registry read so far, or else for
    /// the main one.
    pub fn provider(&mut self, line: u32) {
        let private = self.source.mappings.iter().filter(|own| own.is_private);
        let hosts: BTreeSet<Host> = private.filter_map(|own| own.host.clone()).collect();
        if hosts.is_empty() {
            self.credential_elsewhere(line, Owner::Default);
        }
        for host in hosts {
            self.credential_elsewhere(line, Owner::Host(host));
        }
    }

    /// A token helper, a key file or an encrypted password.
    pub fn credential_elsewhere(&mut self, line: u32, owner: Owner) -> &mut Credential {
        self.add_credential(line, "", Held::Elsewhere, owner)
    }

    /// A secret that no install depends on.
    pub fn inert_secret(&mut self, line: u32, value: &str, owner: Owner) {
        if let Some(credential) = self.credential(line, "", value, owner) {
            credential.standing = Standing::Inert;
        }
    }

    /// Reads logins whose hosts need not serve any package, as those of netrc need not.
    pub fn as_machines(&mut self, read: impl FnOnce(&mut Self)) {
        let known = self.source.credentials.len();
        read(self);
        for login in &mut self.source.credentials[known..] {
            login.url = None;
            if let Owner::Host(host) = &login.owner {
                login.owner = Owner::Machine(Some(host.clone()));
            }
        }
    }

    /// A URL that is no mapping, such as a proxy's, but may hold a login.
    pub fn inert_address(&mut self, line: u32, value: &str) {
        self.ignoring_if(true, |out| _ = out.address(line, value));
    }

    /// Keeps a value out of every output.
    pub fn learn(&mut self, value: &str) {
        self.secrets.learn(&Secret::new(value));
    }

    fn add_credential(
        &mut self,
        line: u32,
        key: &'static str,
        held: Held,
        owner: Owner,
    ) -> &mut Credential {
        let secret = match &held {
            Held::Reference(variable) => self.env.get(variable).map(Secret::new),
            _ => None,
        };
        if let Some(secret) = &secret {
            self.secrets.learn(secret);
        }
        let (entry, ecosystem) = (self.entry(line), self.source.client().ecosystem);
        let standing = if self.is_ignored {
            Standing::Inert
        } else {
            Standing::Private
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
            ecosystem,
            standing,
        };
        self.source.credentials.push_mut(credential)
    }

    /// Keeps the setting if its key is allowed, and its values if they are of the key's kind.
    pub fn setting(
        &mut self,
        line: u32,
        allowed: &Allowed,
        key: &str,
        values: &[&str],
    ) -> Option<&mut Setting> {
        let found = allowed
            .iter()
            .enumerate()
            .find_map(|(rank, list)| Some((rank, *list.iter().find(|(own, _)| *own == key)?)));
        let Some((rank, (key, kind))) = found.filter(|_| !self.is_ignored) else {
            self.skip();
            return None;
        };
        let values: Option<Vec<Label>> = values
            .iter()
            .map(|value| self.setting_value(line, kind, value))
            .collect();
        self.source.has_more |= values.is_none();
        let (entry, values) = (self.entry(line), values.unwrap_or_default());
        Some(self.source.settings.push_mut(Setting {
            entry,
            section: "",
            name: Label::default(),
            key,
            kind,
            values,
            is_list: false,
            is_minor: rank == 1,
        }))
    }

    pub fn setting_from(
        &mut self,
        allowed: &Allowed,
        key: &str,
        node: &Node,
    ) -> Option<&mut Setting> {
        let values: Vec<&str> = node
            .items()
            .iter()
            .map(|item| item.text().unwrap_or_default())
            .collect();
        if values.is_empty() {
            return None;
        }
        let setting = self.setting(node.line, allowed, key, &values)?;
        setting.is_list = matches!(node.value, Value::List(_));
        Some(setting)
    }

    fn setting_value(&mut self, line: u32, kind: Kind, value: &str) -> Option<Label> {
        match kind {
            Kind::CaFile => self.checked_path(value),
            Kind::Address => self.checked_address(line, value),
            Kind::Flag => kind.check(&self.expand(value)?),
            _ => kind.check(value),
        }
    }

    /// It is of no use without its login, which no install of a package depends on.
    fn checked_address(&mut self, line: u32, value: &str) -> Option<Label> {
        let known_secrets = self.source.credentials.len();
        let mut url = None;
        self.ignoring_if(true, |out| url = out.address(line, value).url.ok());
        if self.source.credentials.len() > known_secrets {
            return None;
        }
        Label::name(url?.spelled())
    }

    fn checked_path(&mut self, value: &str) -> Option<Label> {
        if value.is_empty() {
            return None;
        }
        let path = self.machine.absolute(self.expand(value)?);
        Label::path(path.to_str()?, self.machine.files.exists(&path))
    }
}
