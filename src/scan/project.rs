//! The project's files, as far as they show which clients it uses.

use std::cell::OnceCell;

use crate::machine::Machine;
use crate::model::{Client, ProjectFiles};

pub struct Project<'a> {
    machine: &'a Machine,
    /// The clients of `--client`.
    named: &'a [&'static Client],
    listing: Vec<String>,
    package_manager: OnceCell<String>,
}

impl<'a> Project<'a> {
    pub fn new(machine: &'a Machine, named: &'a [&'static Client]) -> Self {
        Self {
            machine,
            named,
            listing: machine.files.list(&machine.workdir),
            package_manager: OnceCell::new(),
        }
    }
}

impl ProjectFiles for Project<'_> {
    fn includes(&self, client: &Client) -> bool {
        self.named.contains(&client) || (client.is_shown_by)(self)
    }

    fn listing(&self) -> &[String] {
        &self.listing
    }

    fn has_any(&self, names: &[&str]) -> bool {
        let has = |name: &&str| {
            self.listing
                .binary_search_by(|own| own.as_str().cmp(name))
                .is_ok()
        };
        names.iter().any(has)
    }

    fn head(&self, name: &str, bytes: usize) -> String {
        let head = self
            .machine
            .files
            .head(&self.machine.workdir.join(name), bytes);
        String::from_utf8_lossy(&head.unwrap_or_default()).into_owned()
    }

    fn pinned_version(&self, client: &str) -> Option<u32> {
        let pin = self.package_manager.get_or_init(|| {
            let manifest = self.head("package.json", 64 * 1024);
            let after_key = manifest.split_once("\"packageManager\"");
            let value = after_key.and_then(|(_, rest)| rest.split('"').nth(1));
            value.unwrap_or_default().to_owned()
        });
        let version = pin.strip_prefix(client)?.strip_prefix('@')?;
        version.split('.').next()?.parse().ok()
    }
}
