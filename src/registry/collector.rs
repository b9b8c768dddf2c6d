//! What a format's reader hands its raw values to. Secrets go to the guard, and no further.

use std::collections::BTreeMap;

use super::model::USERINFO;
use super::setting::Kind;
use super::{Credential, Entry, Held, Mapping, Owner, Reach, Setting, Source, Standing, Target};
use crate::machine::{Environment, Machine};
use crate::secret::template::{Piece, Syntax};
use crate::secret::{Flaw, Guard, Host, Login, Scrubbed, Secret, scrub};
use crate::syntax::{Node, Value, pem};

/// The settings that a format keeps: those that matter, then those that are only carried along.
pub type Allowed = [&'static [(&'static str, Kind)]; 2];

pub struct Collector<'a> {
    pub(super) source: &'a mut Source,
    pub(super) machine: &'a Machine,
    /// Empty for a file in the workdir.
    pub(super) env: &'a Environment,
    pub(super) guard: &'a mut Guard,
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

    pub fn expand(&mut self, value: &str) -> Option<String> {
        self.learn_variables(value);
        self.source.format.syntax.expand(value, self.env)
    }

    /// A variable that is named like a secret is one, wherever it is expanded.
    fn learn_variables(&mut self, value: &str) {
        for piece in self.source.format.syntax.split(value) {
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
        self.source
            .format
            .syntax
            .reference(value, self.env)
            .is_some()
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
        let mut scrubbed = scrub(value.trim(), self.source.format.syntax, self.env, &|host| {
            self.trusted_paths.contains(host)
        });
        let owner = Owner::of(scrubbed.host.clone());
        match scrubbed.login.take() {
            Some(Login::Literal(secret)) => {
                self.guard.learn(&secret);
                self.add_credential(line, USERINFO, Held::Literal, owner.clone());
            }
            Some(Login::Reference(variable)) => {
                _ = self.add_credential(line, USERINFO, Held::Reference(variable), owner.clone())
            }
            None => {}
        }
        if let Some(secret) = scrubbed.stray_secret.take() {
            self.guard.learn(&secret);
            self.add_credential(line, "", Held::Literal, owner).standing = Standing::Inert;
        }
        scrubbed
    }

    pub fn mapping(
        &mut self,
        line: u32,
        key: &'static str,
        value: &str,
        reach: Reach,
    ) -> &mut Mapping {
        let Scrubbed { host, url, .. } = self.address(line, value);
        let ecosystem = self.source.client().ecosystem;
        // A token in the path makes even the default host a place of the user's own.
        let is_private = host.as_ref().is_none_or(|host| ecosystem.is_private(host))
            || url == Err(Flaw::TokenInPath);
        let mapping = self.add_mapping(line, key, url.map(Target::Url), reach);
        (mapping.host, mapping.is_private) = (host, is_private);
        mapping
    }

    /// A word in a URL's place, such as `direct` or a channel's name.
    pub fn word(&mut self, line: u32, key: &'static str, word: &str) -> &mut Mapping {
        let target = if Kind::Names.accepts(word) {
            Ok(Target::Word(word.to_owned()))
        } else {
            Err(Flaw::Malformed)
        };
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
            section: String::new(),
            name: None,
            scope: None,
            details: Vec::new(),
            reach,
            host: None,
            target,
            is_private,
        };
        if self.is_ignored {
            self.discarded.insert(mapping)
        } else {
            self.source.mappings.push_mut(mapping)
        }
    }

    /// A token or a password. An empty one is none.
    pub fn credential(
        &mut self,
        line: u32,
        key: &'static str,
        value: &str,
        owner: Owner,
    ) -> Option<&mut Credential> {
        let syntax = self.source.format.syntax;
        let held = match syntax.reference(value, self.env) {
            _ if value.is_empty() => return None,
            Some(variable) => Held::Reference(variable.to_owned()),
            None => Held::Literal,
        };
        if held == Held::Literal {
            self.learn(value);
        }
        Some(self.add_credential(line, key, held, owner))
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

    /// A URL that is no mapping, such as a proxy's, but may hold a login.
    pub fn inert_address(&mut self, line: u32, value: &str) {
        self.ignoring_if(true, |out| _ = out.address(line, value));
    }

    /// Keeps a value out of every output.
    pub fn learn(&mut self, value: &str) {
        self.guard.learn(&Secret::new(value));
    }

    fn add_credential(
        &mut self,
        line: u32,
        key: &'static str,
        held: Held,
        owner: Owner,
    ) -> &mut Credential {
        if let Held::Reference(variable) = &held {
            self.learn(self.env.get(variable).unwrap_or_default());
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
        let values: Option<Vec<String>> = values
            .iter()
            .map(|value| self.setting_value(kind, value))
            .collect();
        self.source.has_more |= values.is_none();
        let (entry, values) = (self.entry(line), values.unwrap_or_default());
        Some(self.source.settings.push_mut(Setting {
            entry,
            section: "",
            name: String::new(),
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

    fn setting_value(&mut self, kind: Kind, value: &str) -> Option<String> {
        let value = match kind {
            Kind::CaFile if value.is_empty() => return None,
            Kind::CaFile => self
                .machine
                .absolute(&self.expand(value)?)
                .to_str()?
                .to_owned(),
            Kind::Pem => pem::certificates(&value.replace("\\n", "\n")),
            Kind::Flag if self.source.format.syntax != Syntax::None => self.expand(value)?,
            _ => value.to_owned(),
        };
        kind.accepts(&value).then_some(value)
    }
}
