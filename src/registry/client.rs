//! Ecosystems, clients, and which clients a workdir uses.

use std::cell::OnceCell;

use crate::machine::Machine;
use crate::secret::Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Ecosystem {
    Npm,
    Python,
    Cargo,
    Maven,
    Gradle,
    Go,
    Ruby,
    Nuget,
    Conda,
}

impl Ecosystem {
    pub fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Python => "python",
            Self::Cargo => "cargo",
            Self::Maven => "maven",
            Self::Gradle => "gradle",
            Self::Go => "go",
            Self::Ruby => "ruby",
            Self::Nuget => "nuget",
            Self::Conda => "conda",
        }
    }

    /// The hosts of the default registry, the main one first.
    pub fn default_hosts(self) -> &'static [&'static str] {
        match self {
            Self::Npm => &["registry.npmjs.org", "registry.yarnpkg.com"],
            Self::Python => &[
                "pypi.org",
                "upload.pypi.org",
                "test.pypi.org",
                "pypi.python.org",
                "files.pythonhosted.org",
            ],
            Self::Cargo => &["crates.io", "index.crates.io", "static.crates.io"],
            Self::Maven | Self::Gradle => &[
                "repo.maven.apache.org",
                "repo1.maven.org",
                "central.sonatype.com",
                "plugins.gradle.org",
            ],
            Self::Go => &["proxy.golang.org", "sum.golang.org"],
            Self::Ruby => &["rubygems.org", "index.rubygems.org"],
            Self::Nuget => &["api.nuget.org", "www.nuget.org", "nuget.org"],
            Self::Conda => &["conda.anaconda.org", "repo.anaconda.com"],
        }
    }

    pub fn default_host(self) -> Option<Host> {
        Host::parse(self.default_hosts()[0])
    }

    pub fn is_private(self, host: &Host) -> bool {
        !self
            .default_hosts()
            .contains(&host.as_str().trim_end_matches('.'))
    }
}

pub struct Client {
    /// What `--client` calls it, the main name first.
    pub names: &'static [&'static str],
    pub title: &'static str,
    pub ecosystem: Ecosystem,
    pub is_shown_by: fn(&Usage<'_>) -> bool,
    /// What it does without a mapping, as the rest of a sentence that starts with its title.
    pub without_mapping: &'static str,
    /// The variables from which it takes a token by itself.
    pub own_token_variables: Option<&'static str>,
}

impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        self.title == other.title
    }
}

/// The clients that will run in the sandbox.
pub struct Usage<'a> {
    machine: &'a Machine,
    named: &'a [&'static Client],
    listing: Vec<String>,
    package_manager: OnceCell<String>,
}

impl<'a> Usage<'a> {
    pub fn new(machine: &'a Machine, named: &'a [&'static Client]) -> Self {
        Self {
            machine,
            named,
            listing: machine.files.list(&machine.workdir),
            package_manager: OnceCell::new(),
        }
    }

    pub fn names(&self, client: &Client) -> bool {
        self.named.contains(&client)
    }

    pub fn includes(&self, client: &Client) -> bool {
        self.names(client) || (client.is_shown_by)(self)
    }

    /// The names in the workdir.
    pub fn listing(&self) -> impl Iterator<Item = &str> {
        self.listing.iter().map(String::as_str)
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| {
            self.listing
                .binary_search_by(|own| own.as_str().cmp(name))
                .is_ok()
        })
    }

    /// The start of a file in the workdir, or nothing.
    pub fn head(&self, name: &str, bytes: usize) -> String {
        let head = self.has_any(&[name]).then(|| {
            self.machine
                .files
                .head(&self.machine.workdir.join(name), bytes)
        });
        String::from_utf8_lossy(&head.flatten().unwrap_or_default()).into_owned()
    }

    /// The major version of this client in `package.json`'s `packageManager`.
    pub fn pinned_version(&self, client: &str) -> Option<u32> {
        let pin = self.package_manager.get_or_init(|| {
            let manifest = self.head("package.json", 64 * 1024);
            manifest
                .split_once("\"packageManager\"")
                .and_then(|(_, rest)| rest.split('"').nth(1))
                .unwrap_or_default()
                .to_owned()
        });
        pin.strip_prefix(client)?
            .strip_prefix('@')?
            .split('.')
            .next()?
            .parse()
            .ok()
    }
}
