//! The collector, which turns the raw values that a reader parses into mappings, credentials and
//! settings.
//!
//! Guarantee: text from a source is stored only as a `Secret` or as a checked type (`CleanUrl`,
//! `Host` or `Label`). An untrusted source cannot expand environment variables.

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

/// The limit on the total size of the values from one source. Variables or aliases in a file can
/// make a reader pass one long value many times.
const MAX_BYTES_TAKEN: usize = 16 * 1024 * 1024;

/// The limit on download hosts per source. Each new host is compared with all earlier ones, and a
/// project can name any number of regions.
const MAX_DOWNLOAD_HOSTS: usize = 64;

/// Receives the raw values of one source from its reader. It wraps secrets in `Secret`, and keeps
/// other text only after checking it.
pub struct Collector<'a> {
    pub(super) source: &'a mut Source,
    /// The sources that were read before this one.
    pub(super) earlier: &'a [Source],
    pub(super) machine: &'a Machine,
    /// The environment variables that the source may refer to. Empty for an untrusted source.
    pub(super) env: &'a Environment,
    pub(super) syntax: Syntax,
    pub(super) secrets: &'a mut Secrets,
    pub(super) trusted_paths: &'a [Host],
    pub(super) next_id: &'a mut usize,
    /// Whether the client ignores the entries now being read. Only their secrets are recorded.
    pub(super) is_ignored: bool,
    /// Scratch space for a mapping that is created while `is_ignored` is set.
    pub(super) discarded: Option<Mapping>,
    pub(super) bytes_taken: usize,
}

impl<'a> Collector<'a> {
    /// The name of the environment variable being read, or an empty string if the source is a file.
    pub fn variable(&self) -> String {
        self.source.variable().unwrap_or_default().to_owned()
    }

    /// Whether `address`, a URL without its scheme, starts with one of the ecosystem's default
    /// hosts followed by a path.
    pub fn is_on_default_host(&self, address: &str) -> bool {
        let hosts = self.source.client().ecosystem.default_hosts().iter();
        let mut paths = hosts.filter_map(|host| address.strip_prefix(host));
        paths.any(|path| path.starts_with('/'))
    }

    /// Whether another environment variable has this value, for a variable whose meaning depends on
    /// that one.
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

    /// Records a fact about the source, for the code that writes the client's projection.
    pub fn mark(&mut self, fact: &'static str) {
        if !self.is_ignored && !self.source.marks.contains(&fact) {
            self.source.marks.push(fact);
        }
    }

    /// Whether a trusted source that was read earlier recorded this fact with `mark`.
    pub fn is_marked_by_user(&self, fact: &str) -> bool {
        self.earlier
            .iter()
            .any(|source| source.is_trusted() && source.has_mark(fact))
    }

    /// The values of a setting in earlier sources: the user's if `are_trusted`, and otherwise the
    /// project's.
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

    /// Registers with the guard each variable that `value` refers to and whose name suggests a
    /// secret, such as `NPM_TOKEN`.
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

    /// The value of an environment variable. Always `None` for an untrusted source.
    fn value_of(&self, variable: &str) -> Option<&'a str> {
        self.env.get(variable)
    }

    /// Records the line of an unknown key, which a projection will omit.
    pub fn leave_out(&mut self, line: u32) {
        const MAX_LINES: usize = 16;
        let is_noted = !self.is_ignored && self.source.path().is_some();
        let lines = &mut self.source.unknown_lines;
        if is_noted && lines.len() < MAX_LINES && !lines.contains(&line) {
            lines.push(line);
        }
    }

    /// Runs `read` on a part of the source. If `is_ignored`, the client does not use that part, and
    /// only its secrets are recorded.
    pub fn ignoring_if<T>(&mut self, is_ignored: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let was_ignored = self.is_ignored;
        self.is_ignored |= is_ignored;
        let result = read(self);
        self.is_ignored = was_ignored;
        result
    }

    /// Reads a list in which the client uses only the last item with each key. Earlier duplicates
    /// are read only for their secrets.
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

    /// Counts a value against `MAX_BYTES_TAKEN`. Returns an empty string once the limit is
    /// exceeded, and the whole source is then rejected.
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

    /// Scrubs a URL, and records the secrets in it as credentials.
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
        // A token in the path makes the registry private, even on the default host.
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

    /// Records a mapping whose target is a keyword or name instead of a URL, such as `direct` or a
    /// conda channel.
    pub fn word(&mut self, line: u32, key: &'static str, word: &str) -> &mut Mapping {
        let target = Label::names(word).map(Target::Word).ok_or(Flaw::BadName);
        self.add_mapping(line, key, target, Reach::Some)
    }

    /// Records a mapping whose target may be either a URL or plain text, such as a local folder.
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
            self.source.mappings.push(mapping);
            self.source.mappings.last_mut().expect("it was just added")
        }
    }

    /// Records the secrets in a URL that is not a mapping, such as a proxy URL.
    pub fn inert_address(&mut self, line: u32, value: &str) {
        self.ignoring_if(true, |out| out.address(line, value));
    }

    /// Registers a value with the guard as a secret, to keep it out of all output.
    pub fn learn(&mut self, value: &str) {
        let value = self.within_budget(value);
        self.secrets.learn(&Secret::new(value));
    }
}
