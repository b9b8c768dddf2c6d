//! How a reader hands over a setting.

use super::{Allowed, Collector};
use crate::model::{Kind, Setting};
use crate::secret::Label;
use crate::syntax::{Node, Value};

impl Collector<'_> {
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
