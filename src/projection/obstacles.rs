//! What keeps a client from installing although it has the right registry: a cache that it cannot
//! write, or a way round the sandbox's proxy. `run` mends these, and the checks report the rest.

use std::path::{Path, PathBuf};

use super::{Projection, Projector, SandboxView};
use crate::model::{Cache, Client, Kind, Setting, Source};
use crate::sandbox::{Loopback, Mask};
use crate::secret::Host;

impl<'a> SandboxView<'a> {
    fn sources_of(&self, client: &Client) -> impl DoubleEndedIterator<Item = &'a Source> {
        self.sources()
            .iter()
            .filter(move |source| source.format.clients.contains(&client))
    }

    /// Where the client will keep this cache inside. None where the sandbox or the project decides.
    pub fn cache_folder(
        &self,
        client: &Client,
        cache: &Cache,
        plan: Option<&Projection>,
    ) -> Option<PathBuf> {
        let mut by_variables = Vec::new();
        // The script that gives a cache also unsets the locations that version 0.3.0 saved.
        let saved = self
            .request
            .cache
            .map(|_| self.policy.facts.saved_variables());
        for &(variable, below) in cache.variables {
            match self.policy.variable(variable) {
                _ if saved.as_ref().is_some_and(|saved| saved.contains(variable)) => {}
                _ if self.policy.facts.sets_itself.contains(&variable) => return None,
                Some(barrier) if barrier.overwrites => return None,
                None if self.outside.is_set(variable) => {
                    by_variables.push((self.outside.folder_from(variable, ""), below))
                }
                _ => {}
            }
        }
        let arrives = |source: &Source, setting: &Setting| {
            !self.is_hidden(source) || plan.is_some_and(|plan| plan.carries(setting.entry))
        };
        let setting = self.sources_of(client).rev().find_map(|source| {
            let own = source
                .settings
                .iter()
                .rfind(|own| own.key == cache.setting && arrives(source, own))?;
            Some(
                own.values
                    .first()
                    .map(|path| PathBuf::from(path.as_str()))
                    .filter(|path| source.is_trusted() && path.is_absolute()),
            )
        });
        match (by_variables.into_iter().next(), setting) {
            // A variable for this very folder outranks a setting, and one for a parent does not.
            (Some((folder, "")), _) => Some(folder),
            (_, Some(folder)) => folder,
            (Some((parent, below)), None) => Some(parent.join(below)),
            (None, None) => Some(self.outside.home.join(if self.outside.is_macos {
                cache.on_macos
            } else {
                cache.on_linux
            })),
        }
    }

    /// That folder, if the client cannot use it. Where a sandbox leaves a folder out, the client can
    /// mostly make a new one that lasts for the launch, so that does not count.
    pub fn closed_cache(
        &self,
        client: &Client,
        cache: &Cache,
        plan: Option<&Projection>,
    ) -> Option<PathBuf> {
        self.cache_folder(client, cache, plan).filter(|folder| {
            self.mask_of(&folder.join(cache.written))
                .is_some_and(|mask| mask != Mask::Missing)
        })
    }

    /// What a client meets when it writes in this folder. None where it can.
    fn mask_of(&self, folder: &Path) -> Option<Mask> {
        let entry = folder.join("entry");
        match self.policy.file(&entry, &entry) {
            Some(barrier) => Some(barrier.mask),
            None => (self.policy.writer(&entry).is_none() && self.confines_writes())
                .then_some(Mask::Forbidden),
        }
    }

    /// A sandbox that is switched off names no writer for any path, and hides no host.
    fn confines_writes(&self) -> bool {
        self.policy
            .writer(&self.outside.workdir.join("entry"))
            .is_some()
            || self.has_proxy()
    }

    /// Whether the sandbox can read the folder, and it has anything in it.
    pub fn is_warm(&self, folder: &Path) -> bool {
        self.policy.file(folder, folder).is_none() && !self.outside.names_in(folder).is_empty()
    }

    /// Whether what this cache holds would stay usable beside another. Linking to it takes a step inside.
    pub fn can_keep_usable(&self, folder: &Path) -> bool {
        self.has_step_inside() || !self.is_warm(folder)
    }

    /// Whether the sandbox has no network at all, so that nothing can be downloaded.
    pub fn is_offline(&self) -> bool {
        self.policy.facts.is_offline
    }

    pub fn has_proxy(&self) -> bool {
        self.policy.facts.has_proxy
    }

    /// Whether the sandbox refuses the sockets on which this client talks to itself.
    pub fn refuses_sockets_of(&self, client: &Client) -> bool {
        client.proxy_use.needs_own_sockets
            && match self.policy.facts.loopback {
                Loopback::Open => false,
                Loopback::ByPort(_) => true,
                // On Linux such a sandbox has a loopback of its own.
                Loopback::ByProxy => self.outside.is_macos,
            }
    }

    fn gives_proxy_to(&self, client: &Client) -> bool {
        client
            .proxy_use
            .variables
            .first()
            .is_some_and(|name| self.policy.facts.sets_itself.contains(name))
    }

    /// Whether the client ignores `HTTPS_PROXY`, and nothing else tells it of the sandbox's proxy.
    pub fn ignores_proxy(&self, client: &Client) -> bool {
        let follows_variable =
            |setting: &Setting| setting.kind == Kind::Proxy && setting.values.is_empty();
        client.proxy_use.by_hand.is_some()
            && !self.gives_proxy_to(client)
            && !self.sources_of(client).any(|source| {
                !self.is_hidden(source) && source.settings.iter().any(follows_variable)
            })
    }

    /// The setting that takes the client round the sandbox's proxy, where there is no way out.
    pub fn own_proxy_setting(&self, client: &Client) -> Option<&'a Setting> {
        if !client.proxy_use.has_setting {
            return None;
        }
        let in_effect = |source: &&Source| !self.is_hidden(source);
        let is_replaced = self.gives_proxy_to(client) && client.proxy_use.by_hand.is_none();
        let mut settings = self
            .sources_of(client)
            .filter(in_effect)
            .flat_map(|source| &source.settings);
        settings.rfind(|setting| {
            !is_replaced
                && setting.values.iter().any(|value| match setting.kind {
                    Kind::Proxy => !Host::parse(value).is_some_and(|host| {
                        host.is_loopback() && self.policy.facts.loopback.reaches(host.port())
                    }),
                    Kind::NoProxy => self.excepts_a_registry(client, value),
                    _ => false,
                })
        })
    }

    fn excepts_a_registry(&self, client: &Client, list: &str) -> bool {
        const MAX_ENTRIES: usize = 64;
        let public: Vec<Host> = client
            .public_hosts
            .iter()
            .filter_map(|name| Host::parse(name))
            .collect();
        let private = self
            .sources_of(client)
            .flat_map(Source::private_hosts)
            .map(|(host, _)| host);
        let domains: Vec<&str> = list
            .split([',', ' '])
            .filter(|entry| !entry.is_empty())
            .map(|entry| entry.trim_start_matches(['*', '.']))
            .take(MAX_ENTRIES)
            .collect();
        let mut hosts = public
            .iter()
            .chain(private.map(|host| host as &Host))
            .filter(|host| !host.is_loopback());
        hosts.any(|host| {
            domains
                .iter()
                .any(|domain| domain.is_empty() || host.is_within(domain))
        })
    }

    /// Whether the sandbox's own `NO_PROXY` has the client ask this host directly, which fails.
    pub fn skips_proxy_for(&self, client: &Client, host: &Host) -> bool {
        let is_listed = ["localhost", "127.0.0.1", "[::1]"].contains(&host.name())
            || (host.is_private_address() && client.proxy_use.reads_ranges);
        is_listed && self.policy.facts.loopback == Loopback::ByProxy
    }

    /// The client's registries of that kind.
    pub fn hosts_past_proxy(&self, client: &Client) -> Vec<&'a Host> {
        let hosts = self
            .sources_of(client)
            .flat_map(Source::private_hosts)
            .map(|(host, _)| host);
        hosts
            .filter(|host| self.skips_proxy_for(client, host))
            .collect()
    }
}

impl Projector<'_> {
    /// The cache that this launch should replace. One that is left out is among them, since not
    /// every sandbox lets a client make it anew.
    pub fn closed_cache(&self, client: &Client, cache: &Cache) -> Option<PathBuf> {
        self.view.request.cache?;
        self.cache_folder(client, cache)
            .filter(|folder| self.view.mask_of(&folder.join(cache.written)).is_some())
    }

    pub fn cache_folder(&self, client: &Client, cache: &Cache) -> Option<PathBuf> {
        self.view.cache_folder(client, cache, Some(&self.plan))
    }
}
