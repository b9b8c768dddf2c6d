//! The facts about each kind of source that checks and plans need. Reading a source is left to
//! `scan`.

use super::{Client, Ecosystem};

/// A kind of source, such as an npmrc file, and how its clients treat it. Formats are statics,
/// compared by address.
pub struct Format {
    /// The clients that read this format, the main one first. A credential applies to the mappings
    /// that share a client with it.
    pub clients: &'static [&'static Client],
    /// Whether such a file can hold a login, so that granting access to it is a fault even if the
    /// file does not exist.
    pub is_credential_store: bool,
    /// The clients that abort when they are denied access to the file.
    pub aborts: &'static [&'static Client],
    pub is_unopened: Unopened,
    /// Whether the clients skip the path if it is not a regular file.
    pub skips_devices: bool,
    /// Whether the clients first check that the file exists, and so continue if every system call
    /// on its path fails.
    pub checks_existence: bool,
    /// The working folders beside the file, each with whether the clients write it.
    pub neighbours: &'static [(&'static str, bool)],
    /// Whether the file has uses besides registries, so that it is granted for other reasons and is
    /// never hidden to fix a leak.
    pub does_other_work: bool,
    /// Whether the file is a manifest or lock file, which shows the hosts an install contacts but
    /// maps no packages.
    pub names_hosts_only: bool,
    /// The clients that do not expand variables in such a file when it belongs to the project.
    pub distrusted_by: &'static [&'static Client],
}

/// When the clients of `Format::aborts` do not open the file.
#[derive(Clone, Copy)]
pub enum Unopened {
    Never,
    /// The file is not opened when this variable is redirected, unless the file is in a folder
    /// above the workdir or the user is root.
    ByRedirect(&'static str),
    /// The file is opened only when a registry asks for a login.
    WithoutPrivateLogin,
}

impl Format {
    /// The ecosystem of each client that reads this format, the main one first.
    pub fn ecosystems(&self) -> impl Iterator<Item = Ecosystem> {
        self.clients.iter().map(|client| client.ecosystem)
    }

    pub fn shares_a_client(&self, other: &Self) -> bool {
        self.clients.iter().any(|own| other.clients.contains(own))
    }

    /// Whether clients of several ecosystems read this format, as with netrc. Each ecosystem then
    /// needs its own route for a login. git counts as one client in every ecosystem.
    pub fn spans_ecosystems(&self) -> bool {
        let main = self.clients[0];
        let mut others = self.clients.iter().filter(|client| **client != main);
        others.any(|client| client.ecosystem != main.ecosystem)
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
