//! What a format's reader hands its raw values to. Secrets go to the guard, and no further.

mod comments;
mod logins;
mod settings;

pub use settings::{ANY_SWITCH, Allowed, keys_of};

use crate::machine::raw::RawVariables;
use crate::machine::{Environment, Machine};
use crate::model::{
    DownloadHost, Entry, Held, Importance, Mapping, Owner, Reach, Role, Source, Target, UserName,
};
use crate::secret::template::{Piece, Syntax};
use crate::secret::{Flaw, Host, Label, Scrubbed, Secret, Secrets, scrub};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A reader may hand over one long value many times, as when a file has variables or aliases.
const MAX_BYTES_TAKEN: usize = 16 * 1024 * 1024;

/// Each is compared with the next, and a project can name any number of regions.
const MAX_DOWNLOAD_HOSTS: usize = 64;

/// Takes the raw values of one source from its reader, and keeps what was checked to hold no secret.
pub struct Collector<'a> {
    pub(super) source: &'a mut Source,
    /// Those that were read before it.
    pub(super) earlier: &'a [Source],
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
    pub(super) bytes_taken: usize,
}

impl<'a> Collector<'a> {
    /// The name of the variable that is being read, or nothing.
    pub fn variable(&self) -> String {
        self.source.variable().unwrap_or_default().to_owned()
    }

    /// Whether what follows a URL's scheme starts with the ecosystem's default host and a path.
    pub fn is_on_default_host(&self, address: &str) -> bool {
        let hosts = self.source.client().ecosystem.default_hosts().iter();
        let mut paths = hosts.filter_map(|host| address.strip_prefix(host));
        paths.any(|path| path.starts_with('/'))
    }

    /// For a variable whose meaning depends on another.
    pub fn variable_is(&self, name: &str, value: &str) -> bool {
        self.value_of(name) == Some(value)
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

    /// Whether one of the user's sources that was read before this one has left that fact.
    pub fn is_marked_by_user(&self, fact: &str) -> bool {
        self.earlier
            .iter()
            .any(|source| source.is_trusted() && source.has_mark(fact))
    }

    /// The values of this setting in the sources that were read before, the user's or the project's.
    pub fn earlier_values(&self, key: &str, are_trusted: bool) -> BTreeSet<Label> {
        self.earlier
            .iter()
            .filter(|source| source.is_trusted() == are_trusted)
            .flat_map(|source| &source.settings)
            .filter(|setting| setting.key == key)
            .flat_map(|setting| setting.values.clone())
            .collect()
    }

    pub fn expand(&mut self, value: &str) -> Option<String> {
        self.learn_variables(value);
        self.syntax.expand(value, self.env.for_templates())
    }

    /// A variable that is named like a secret is one, wherever it is expanded.
    fn learn_variables(&mut self, value: &str) {
        for piece in self.syntax.split(value) {
            if let Piece::Variable { name, .. } = piece
                && ["TOKEN", "SECRET", "PASSWORD", "PASS", "KEY", "_PAT"]
                    .iter()
                    .any(|ending| name.to_ascii_uppercase().ends_with(ending))
            {
                self.learn(self.value_of(name).unwrap_or_default());
            }
        }
    }

    /// The variable to which the value refers, if the value is nothing but that reference.
    fn reference<'v>(&self, value: &'v str) -> Option<&'v str> {
        self.syntax.reference(value, self.env.for_templates())
    }

    /// The value of a variable, where the source is trusted to refer to one.
    fn value_of(&self, variable: &str) -> Option<&'a str> {
        self.env.get(variable)
    }

    /// Notes a key that the tool does not know, and that a projection would not carry.
    pub fn leave_out(&mut self, line: u32) {
        const MAX_LINES: usize = 16;
        let is_noted = !self.is_ignored && self.source.path().is_some();
        let lines = &mut self.source.unknown_lines;
        if is_noted && lines.len() < MAX_LINES && !lines.contains(&line) {
            lines.push(line);
        }
    }

    /// Reads a part of the source, which the client passes over if `is_ignored`.
    pub fn ignoring_if<T>(&mut self, is_ignored: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let was_ignored = self.is_ignored;
        self.is_ignored |= is_ignored;
        let result = read(self);
        self.is_ignored = was_ignored;
        result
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

    /// The value, or nothing once the source has had its share of work. It is then refused whole.
    fn within_budget<'v>(&mut self, value: &'v str) -> &'v str {
        self.bytes_taken += value.len();
        if self.is_exhausted() { "" } else { value }
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.bytes_taken > MAX_BYTES_TAKEN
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
        let value = self.within_budget(value);
        self.learn_variables(value);
        let mut scrubbed = scrub(
            value.trim(),
            self.syntax,
            self.env.for_templates(),
            &|host| self.trusted_paths.contains(host),
        );
        let owner = Owner::of(scrubbed.host.clone());
        if let Some(login) = &scrubbed.login {
            self.login_in_url(line, login, owner.clone(), scrubbed.url.as_ref().ok());
        }
        if let Some(secret) = scrubbed.stray_secret.take() {
            self.secrets.learn(&secret);
            self.add_credential(line, "", Held::Literal, owner)
                .importance = Importance::Inert;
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
        let address = self.address(line, value);
        let ecosystem = self.source.client().ecosystem;
        let host = address.host.as_ref();
        // A token in the path makes even the default host a place of the user's own.
        let is_private = host.is_none_or(|host| ecosystem.is_private(host))
            || address.url == Err(Flaw::TokenInPath);
        if let Some(download) = host.and_then(|host| DownloadHost::of(host, ecosystem)) {
            let line = self.source.path().map(|_| line);
            let known = &mut self.source.download_hosts;
            let is_new = known.iter().all(|(other, _)| other.host != download.host);
            if is_new && !self.is_ignored && known.len() < MAX_DOWNLOAD_HOSTS {
                known.push((download, line));
            }
        }
        let mapping = self.add_mapping(line, key, address.url.map(Target::Url), reach);
        mapping.host = address.host;
        mapping.is_private = is_private;
        if let Some(UserName::Fixed(name)) = address.login.map(|login| UserName::of(&login.user)) {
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

    /// A URL that is no mapping, such as a proxy's, but may hold a login.
    pub fn inert_address(&mut self, line: u32, value: &str) {
        self.ignoring_if(true, |out| out.address(line, value));
    }

    /// Keeps a value out of every output.
    pub fn learn(&mut self, value: &str) {
        let value = self.within_budget(value);
        self.secrets.learn(&Secret::new(value));
    }
}
