//! What checks and plans know of a kind of source. How it is read is the scan's business.

use super::{Client, Ecosystem};

/// Formats are statics, and two are equal when they are the same static.
pub struct Format {
    /// The clients that read it, the main one first. A credential serves the mappings that share
    /// a client with it.
    pub clients: &'static [&'static Client],
    /// A login can live here, so a grant of it is a fault even where there is no such file.
    pub is_credential_store: bool,
    /// The clients that stop when they may not open it.
    pub aborts: &'static [&'static Client],
    pub is_unopened: Unopened,
    /// They pass over whatever is no regular file.
    pub skips_devices: bool,
    /// They go on where every call on the path fails, since they first ask whether it is there.
    pub checks_existence: bool,
    /// The working folders beside the file, each with whether the clients write it.
    pub neighbours: &'static [(&'static str, bool)],
    /// It does other work too, so it is granted for other reasons and is never hidden for a leak.
    pub does_other_work: bool,
    /// A manifest or a lock file. It shows which hosts an install asks, and routes no package.
    pub names_hosts_only: bool,
    /// The clients that expand no variable in such a file when it is the project's.
    pub distrusted_by: &'static [&'static Client],
}

/// When the clients of `Format::aborts` do not open the file.
#[derive(Clone, Copy)]
pub enum Unopened {
    Never,
    /// When this variable is redirected, unless the file is in a folder above the workdir or the
    /// user is root.
    ByRedirect(&'static str),
    /// They open it only when a registry asks for a login.
    WithoutPrivateLogin,
}

impl Format {
    /// The ecosystem of each of its clients, the main one first.
    pub fn ecosystems(&self) -> impl Iterator<Item = Ecosystem> {
        self.clients.iter().map(|client| client.ecosystem)
    }

    pub fn shares_a_client(&self, other: &Self) -> bool {
        self.clients.iter().any(|own| other.clients.contains(own))
    }

    /// Whether clients of several ecosystems read it, as they do netrc. Each then needs its own
    /// route for a login there. git is one client, whichever ecosystem runs it.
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
