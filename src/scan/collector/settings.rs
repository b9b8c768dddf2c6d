//! The `Collector` methods with which a reader records settings other than mappings and
//! credentials.
//!
//! Guarantee: a setting is kept only if its key is on the format's allowlist or it is a boolean,
//! and its values only if they pass the check for their kind.

use super::Collector;
use crate::model::{Kind, OwnProxy, Setting};
use crate::secret::{Label, Secret};
use crate::syntax::{Node, Value};

/// A format's allowlist of settings, as two lists: the important settings, then the minor ones that
/// are only copied along. Keys of the same kind may share an entry, separated by spaces.
pub type Allowed = [&'static [(&'static str, Kind)]; 2];

/// An allowlist entry that matches any unknown key set to `true` or `false`. A client's new safety
/// option is then projected without a new release of this tool.
pub const ANY_SWITCH: (&str, Kind) = ("*", Kind::Flag);

const MAX_KEY_BYTES: usize = 64;
/// The deepest table nesting that is read. No client nests its settings deeper.
const MAX_TABLE_DEPTH: usize = 3;

/// Iterates over the individual keys in one list of an `Allowed`, each with its kind.
pub fn keys_of(
    list: &'static [(&'static str, Kind)],
) -> impl Iterator<Item = (&'static str, Kind)> {
    list.iter()
        .filter(|entry| **entry != ANY_SWITCH)
        .flat_map(|&(keys, kind)| keys.split(' ').map(move |key| (key, kind)))
}

fn is_switch(key: &str, values: &[&str]) -> bool {
    let is_in_key = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    matches!(values, [value] if value.to_ascii_lowercase().parse::<bool>().is_ok())
        && key.len() <= MAX_KEY_BYTES
        && key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(is_in_key)
}

impl Collector<'_> {
    /// Records a setting if its key is on the allowlist or matches `ANY_SWITCH`. The values are
    /// kept only if all are valid for the setting's kind.
    pub fn setting(
        &mut self,
        line: u32,
        allowed: &Allowed,
        key: &str,
        values: &[&str],
    ) -> Option<&mut Setting> {
        let in_list = |rank: usize| {
            keys_of(allowed[rank])
                .find(|(own, _)| *own == key)
                .map(|(key, kind)| (Label::fixed(key), kind, rank == 1))
        };
        let known = in_list(0).or_else(|| in_list(1));
        let is_unknown = known.is_none();
        let as_switch = || {
            let is_taken = allowed[0].contains(&ANY_SWITCH) && is_switch(key, values);
            Some((Label::names(key).filter(|_| is_taken)?, Kind::Flag, false))
        };
        let Some((key, kind, is_minor)) = known.or_else(as_switch) else {
            self.leave_out(line);
            return None;
        };
        let proxy = values.first().filter(|_| kind == Kind::Proxy);
        let proxy = proxy.and_then(|url| self.expand(url));
        // Check the values even if the client ignores the setting, because a URL may hold a login.
        let values: Option<Vec<Label>> = values
            .iter()
            .map(|value| self.setting_value(line, kind, value))
            .collect();
        if self.is_ignored {
            return None;
        }
        let (entry, values) = (self.entry(line), values.unwrap_or_default());
        let proxy = proxy.filter(|_| !values.is_empty()).map(|url| OwnProxy {
            url: Secret::new(url),
            exceptions: None,
        });
        self.source.settings.push(Setting {
            proxy,
            entry,
            section: "",
            name: Label::default(),
            key,
            kind,
            values,
            is_list: false,
            is_minor,
            is_unknown,
        });
        self.source.settings.last_mut()
    }

    /// Records every value in a table and its nested tables as a setting with a dotted key.
    pub fn settings_below(&mut self, allowed: &Allowed, key: &str, node: &Node) {
        if !node.is_map() || key.split('.').count() > MAX_TABLE_DEPTH || key.len() > MAX_KEY_BYTES {
            self.setting_from(allowed, key, node);
            return;
        }
        for (inner, node) in node.entries() {
            self.settings_below(allowed, &format!("{key}.{inner}"), node);
        }
    }

    pub fn setting_from(
        &mut self,
        allowed: &Allowed,
        key: &str,
        node: &Node,
    ) -> Option<&mut Setting> {
        let values = Vec::from_iter(node.items().iter().map(Node::text_or_empty));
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
            Kind::Path | Kind::Folder => self.plain_path(value),
            Kind::Proxy => self.proxy_host(line, value),
            Kind::NoProxy => Label::names(&self.expand(value)?),
            Kind::Text => {
                if value.contains("://") {
                    self.inert_address(line, value);
                }
                None
            }
            Kind::Flag | Kind::Amount | Kind::Choice(_) => kind.check(&self.expand(value)?),
            Kind::Names | Kind::Options(_) | Kind::Pem => kind.check(value),
        }
    }

    /// Validates a setting's URL. A URL with credentials is dropped: it is useless without them,
    /// and no package install needs them.
    fn checked_address(&mut self, line: u32, value: &str) -> Option<Label> {
        let known_secrets = self.source.credentials.len();
        let url = self.ignoring_if(true, |out| out.address(line, value).url.ok());
        if self.source.credentials.len() > known_secrets {
            return None;
        }
        Label::name(url?.spelled())
    }

    fn proxy_host(&mut self, line: u32, value: &str) -> Option<Label> {
        let follows_variable = self
            .reference(value)
            .is_some_and(|name| name.to_ascii_lowercase().ends_with("_proxy"));
        if follows_variable || ["", "false", "null"].contains(&value) {
            return None;
        }
        let has_scheme = value.contains("://") || self.reference(value).is_some();
        let url = [if has_scheme { "" } else { "http://" }, value].concat();
        let host = self.ignoring_if(true, |out| out.address(line, &url).host);
        host.and_then(|host| Label::name(host.as_str()))
            .or(Some(Label::fixed("…")))
    }

    /// Validates a path, keeping it in the form that the client would use. A bare name is accepted
    /// only if such a file or program exists.
    fn plain_path(&mut self, value: &str) -> Option<Label> {
        let path = self
            .expand(value)
            .filter(|path| !path.is_empty() && !path.contains(['$', '%', '{']))?;
        let absolute = self.machine.absolute(&path);
        let is_path = path.contains('/')
            || path.starts_with('.')
            || self.machine.files.exists(&absolute)
            || self.machine.program(&path).is_some();
        let spelled = if path.starts_with('~') {
            absolute.to_str()?
        } else {
            &path
        };
        Label::path(spelled, false).filter(|_| is_path)
    }

    fn checked_path(&mut self, value: &str) -> Option<Label> {
        if value.is_empty() {
            return None;
        }
        let path = self.machine.absolute(self.expand(value)?);
        Label::path(path.to_str()?, self.machine.files.exists(&path))
    }
}
