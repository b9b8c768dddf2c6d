//! Clients, and which clients a workdir uses.

use std::path::PathBuf;

use super::{Cache, Ecosystem, ProxySupport, ProxyUse};

/// A package client, as far as shared code needs to know it. Clients are statics, and each is equal
/// only to itself and its variants.
pub struct Client {
    /// What `--client` calls it, the main name first.
    pub names: &'static [&'static str],
    /// The programs whose presence on `PATH` shows that it could run.
    pub programs: &'static [&'static str],
    pub title: &'static str,
    /// Set where this is another client as one ecosystem runs it, as with git. The two are equal.
    pub variant_of: Option<&'static Client>,
    pub ecosystem: Ecosystem,
    pub is_shown_by: fn(&dyn ProjectFiles) -> bool,
    /// What it does without a mapping, as the rest of a sentence that starts with its title.
    pub without_mapping: &'static str,
    /// The variables from which it takes a token by itself.
    pub own_token_variables: Option<&'static str>,
    pub netrc: NetrcRule,
    /// The hosts that an install of public packages asks.
    pub public_hosts: &'static [&'static str],
    /// The folders without which it cannot install.
    pub caches: &'static [Cache],
    /// Folders that only its other commands need. `run` replaces them too, and no report names them.
    pub minor_caches: &'static [Cache],
    /// The files that mark a workspace's root, to which an install from a member writes.
    pub root_files: &'static [&'static str],
    /// The manifest that declares a workspace before there is such a file, and the text that does so.
    pub workspace: Option<(&'static str, &'static str)>,
    /// How to move its caches by hand, where setting their variables is not enough.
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
            without_mapping: "will not know the repository by that name",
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

/// Which entries of a netrc serve a client's registry.
#[derive(Clone, Copy, PartialEq)]
pub enum NetrcRule {
    /// A machine with no port serves each port of its host.
    AnyPort,
    /// So does `default`.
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

#[derive(Clone)]
pub struct ProjectFolder {
    pub path: PathBuf,
    /// Sorted.
    pub names: std::rc::Rc<[String]>,
}

impl ProjectFolder {
    pub fn has(&self, name: &str) -> bool {
        let found = self.names.binary_search_by(|own| own.as_str().cmp(name));
        found.is_ok()
    }
}

/// What a client may look at, to tell whether the project uses it. A member of a workspace uses the
/// root's client, so a file counts from the workdir up to the root of its checkout.
pub trait ProjectFiles {
    fn includes(&self, client: &Client) -> bool;
    /// The workdir, then each folder above it that does not hold the home.
    fn folders(&self) -> &[ProjectFolder];
    fn has_any(&self, names: &[&str]) -> bool;
    fn has_name_that(&self, fits: &dyn Fn(&str) -> bool) -> bool;
    /// Whether the first bytes of the nearest file of this name have this text.
    fn mentions(&self, name: &str, bytes: usize, text: &str) -> bool;
    /// The major version of this client in `package.json`'s `packageManager`.
    fn pinned_version(&self, client: &str) -> Option<u32>;
}

/// The clients that will run in the sandbox.
pub struct Usage {
    /// Those of `--client`.
    pub named: Vec<&'static Client>,
    /// Those, and the ones that the project shows.
    pub in_use: Vec<&'static Client>,
}

impl Usage {
    pub fn names(&self, client: &Client) -> bool {
        self.named.contains(&client)
    }

    pub fn includes(&self, client: &Client) -> bool {
        self.in_use.contains(&client)
    }

    /// Where the project shows no client, every ecosystem counts.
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
    fn a_client_equals_its_variants_and_not_its_namesakes() {
        assert!(FIRST == VARIANT);
        assert!(FIRST != SECOND);
    }
}
