//! Describes package clients, and which of them a project uses.

use std::path::PathBuf;

use super::{Cache, Ecosystem, ProxySupport, ProxyUse};

/// The facts about a package client, such as npm or pip, that shared code needs. Clients are
/// statics, and each equals only itself and its variants.
pub struct Client {
    /// The names that `--client` accepts for this client, the main one first.
    pub names: &'static [&'static str],
    /// The programs whose presence on `PATH` shows that the client is installed.
    pub programs: &'static [&'static str],
    pub title: &'static str,
    /// The base client, if this is its variant for one ecosystem, as with git. The two compare
    /// equal.
    pub variant_of: Option<&'static Client>,
    pub ecosystem: Ecosystem,
    pub is_shown_by: fn(&dyn ProjectFiles) -> bool,
    /// What the client does when a mapping is missing, as the rest of a sentence that starts with
    /// its title.
    pub without_mapping: &'static str,
    /// The environment variables from which the client reads a token without being configured to.
    pub own_token_variables: Option<&'static str>,
    pub netrc: NetrcRule,
    /// The hosts that the client contacts to install public packages.
    pub public_hosts: &'static [&'static str],
    /// The caches that the client must write to in order to install.
    pub caches: &'static [Cache],
    /// Caches that only commands other than install need. `run` replaces them too, but reports do
    /// not mention them.
    pub minor_caches: &'static [Cache],
    /// The files that mark a workspace's root, to which an install from a member writes.
    pub root_files: &'static [&'static str],
    /// The manifest name and the text in it that declare a workspace, for when none of `root_files`
    /// exists yet.
    pub workspace: Option<(&'static str, &'static str)>,
    /// Advice on relocating the client's caches by hand, if setting their variables is not enough.
    pub cache_advice: Option<&'static str>,
    pub proxy_use: ProxyUse,
    pub proxy_support: ProxySupport,
}

impl Client {
    pub const fn new(
        names: &'static [&'static str],
        title: &'static str,
        ecosystem: Ecosystem,
    ) -> Self {
        Self {
            names,
            programs: names,
            title,
            variant_of: None,
            ecosystem,
            is_shown_by: |_| false,
            without_mapping: "will not recognise the repository's name",
            own_token_variables: None,
            netrc: NetrcRule::AnyPort,
            public_hosts: &[],
            caches: &[],
            minor_caches: &[],
            root_files: &[],
            workspace: None,
            cache_advice: None,
            proxy_use: ProxyUse::USUAL,
            proxy_support: ProxySupport::NONE,
        }
    }
}

/// How a client matches netrc entries to a registry.
#[derive(Clone, Copy, PartialEq)]
pub enum NetrcRule {
    /// A netrc machine with no port matches every port of its host.
    AnyPort,
    /// A netrc machine with no port matches every port of its host, and the `default` entry matches
    /// too.
    AnyPortOrDefault,
    ExactPort,
}

impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(
            self.variant_of.unwrap_or(self),
            other.variant_of.unwrap_or(other),
        )
    }
}

/// A project folder and its listing, used to detect which clients the project uses.
#[derive(Clone)]
pub struct ProjectFolder {
    pub path: PathBuf,
    /// The names of the folder's entries, sorted.
    pub names: std::rc::Rc<[String]>,
}

impl ProjectFolder {
    pub fn has(&self, name: &str) -> bool {
        let found = self.names.binary_search_by(|own| own.as_str().cmp(name));
        found.is_ok()
    }
}

/// Access to the project's files, for detecting which clients it uses. Workspace members use the
/// root's client, so files count from the workdir up to the root of the checkout.
pub trait ProjectFiles {
    fn includes(&self, client: &Client) -> bool;
    /// The workdir, then each of its ancestors that does not contain the home folder.
    fn folders(&self) -> &[ProjectFolder];
    fn has_any(&self, names: &[&str]) -> bool;
    fn has_name_that(&self, fits: &dyn Fn(&str) -> bool) -> bool;
    /// Whether the nearest file called `name` contains `text` in its first `bytes` bytes.
    fn mentions(&self, name: &str, bytes: usize, text: &str) -> bool;
    /// The major version of this client in `package.json`'s `packageManager`.
    fn pinned_version(&self, client: &str) -> Option<u32>;
}

/// The clients that will run in the sandbox.
pub struct Usage {
    /// The clients named by `--client`.
    pub named: Vec<&'static Client>,
    /// The clients named by `--client` or detected in the project.
    pub in_use: Vec<&'static Client>,
}

impl Usage {
    pub fn names(&self, client: &Client) -> bool {
        self.named.contains(&client)
    }

    pub fn includes(&self, client: &Client) -> bool {
        self.in_use.contains(&client)
    }

    /// Whether a client in use belongs to this ecosystem. If no client was detected, every
    /// ecosystem counts.
    pub fn concerns(&self, ecosystem: Ecosystem) -> bool {
        self.in_use.is_empty() || self.in_use.iter().any(|own| own.ecosystem == ecosystem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    static FIRST: Client = Client::new(&[], "same title", Ecosystem::Go);
    static SECOND: Client = Client::new(&[], "same title", Ecosystem::Go);
    static VARIANT: Client = Client {
        variant_of: Some(&FIRST),
        ..Client::new(&[], "another title", Ecosystem::Npm)
    };

    #[test]
    fn a_client_equals_its_variants_but_not_clients_with_the_same_title() {
        assert!(FIRST == VARIANT);
        assert!(FIRST != SECOND);
    }
}
