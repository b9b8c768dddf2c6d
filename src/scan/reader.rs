//! Describes how one kind of source is decoded and parsed. A reader's parser can store values only
//! through the `Collector`, which checks them.

use std::ops::Deref;

use super::Collector;
use crate::model::{Client, Format, Unopened};
use crate::secret::template::Syntax;
use crate::syntax::Problem;
use crate::syntax::text::Decoding;

type Collect = fn(&str, &mut Collector<'_>) -> Result<(), Problem>;

/// The parser for one kind of source, with its text encoding and variable syntax. It dereferences
/// to its `Format`, whose fields explain the builder methods.
pub struct Reader {
    pub(super) format: Format,
    pub(super) decoding: Decoding,
    pub(super) syntax: Syntax,
    pub(super) collect: Collect,
}

impl Reader {
    pub const fn new(clients: &'static [&'static Client], collect: Collect) -> Self {
        Self {
            format: Format {
                clients,
                is_credential_store: false,
                aborts: &[],
                is_unopened: Unopened::Never,
                skips_devices: false,
                checks_existence: false,
                neighbours: &[],
                does_other_work: false,
                names_hosts_only: false,
                distrusted_by: &[],
            },
            decoding: Decoding::Lenient,
            syntax: Syntax::None,
            collect,
        }
    }

    pub const fn decoding(mut self, decoding: Decoding) -> Self {
        self.decoding = decoding;
        self
    }

    pub const fn syntax(mut self, syntax: Syntax) -> Self {
        self.syntax = syntax;
        self
    }

    pub const fn credential_store(mut self) -> Self {
        self.format.is_credential_store = true;
        self
    }

    pub const fn aborts(mut self, clients: &'static [&'static Client]) -> Self {
        self.format.aborts = clients;
        self
    }

    pub const fn unopened(mut self, when: Unopened) -> Self {
        self.format.is_unopened = when;
        self
    }

    pub const fn skips_devices(mut self) -> Self {
        self.format.skips_devices = true;
        self
    }

    pub const fn checks_existence(mut self) -> Self {
        self.format.checks_existence = true;
        self
    }

    pub const fn neighbours(mut self, folders: &'static [(&'static str, bool)]) -> Self {
        self.format.neighbours = folders;
        self
    }

    pub const fn names_hosts_only(mut self) -> Self {
        self.format.names_hosts_only = true;
        self
    }

    pub const fn distrusted_by(mut self, clients: &'static [&'static Client]) -> Self {
        self.format.distrusted_by = clients;
        self
    }

    pub const fn does_other_work(mut self) -> Self {
        self.format.does_other_work = true;
        self
    }
}

impl Deref for Reader {
    type Target = Format;

    fn deref(&self) -> &Format {
        &self.format
    }
}
