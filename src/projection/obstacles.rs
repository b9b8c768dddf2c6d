//! Detects what keeps a client from installing although it has the right registry: an unwritable
//! cache, or settings that bypass the sandbox's proxy. `run` fixes these, and the checks report any
//! that remain.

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

    /// The folder that the client will use for this cache in the sandbox. `None` if the sandbox or
    /// the project chooses it.
    pub fn cache_folder(
        &self,
        client: &Client,
        cache: &Cache,
        plan: Option<&Projection>,
    ) -> Option<PathBuf> {
        let mut by_variables = Vec::new();
        // The script that sets a cache location also unsets the locations that version 0.3.0 saved.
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
            // A variable for the cache folder itself overrides a setting. A variable for its parent
            // does not.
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

    /// The client's cache folder, if the sandbox keeps the client from using it. A folder that is
    /// merely absent does not count, because the client can usually create a temporary one.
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

    /// How the sandbox blocks writes to this folder. `None` if the folder is writable.
    fn mask_of(&self, folder: &Path) -> Option<Mask> {
        let entry = folder.join("entry");
        match self.policy.file(&entry, &entry) {
            Some(barrier) => Some(barrier.mask),
            None => (self.policy.writer(&entry).is_none() && self.confines_writes())
                .then_some(Mask::Forbidden),
        }
    }

    /// Whether the sandbox restricts writes at all. A disabled sandbox reports no write rule for
    /// any path, and blocks no host.
    fn confines_writes(&self) -> bool {
        self.policy
            .writer(&self.outside.workdir.join("entry"))
            .is_some()
            || self.has_proxy()
    }

    /// Whether the folder is readable in the sandbox and is not empty.
    pub fn is_warm(&self, folder: &Path) -> bool {
        self.policy.file(folder, folder).is_none() && !self.outside.names_in(folder).is_empty()
    }

    /// Whether this cache can be replaced without losing its contents. Symlinking to the contents
    /// requires the script inside the sandbox.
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

    /// Whether the sandbox blocks the loopback sockets that this client uses to talk to its own
    /// processes.
    pub fn refuses_sockets_of(&self, client: &Client) -> bool {
        client.proxy_use.needs_own_sockets
            && match self.policy.facts.loopback {
                Loopback::Open => false,
                Loopback::ByPort(_) => true,
                // On Linux this kind of sandbox has its own loopback interface.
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

    /// The setting that makes the client bypass the sandbox's proxy, and so lose network access.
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
            .map(|name| Host::fixed(name))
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

    /// Whether the sandbox's own `NO_PROXY` makes the client connect to this host directly, which
    /// fails.
    pub fn skips_proxy_for(&self, client: &Client, host: &Host) -> bool {
        let is_listed = ["localhost", "127.0.0.1", "[::1]"].contains(&host.name())
            || (host.is_private_address() && client.proxy_use.reads_ranges);
        is_listed && self.policy.facts.loopback == Loopback::ByProxy
    }

    /// The client's private hosts for which the sandbox's `NO_PROXY` bypasses the proxy.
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
    /// The client's cache folder, if this launch should replace it. An absent folder counts too,
    /// because not every sandbox lets a client create it.
    pub fn closed_cache(&self, client: &Client, cache: &Cache) -> Option<PathBuf> {
        self.view.request.cache?;
        self.cache_folder(client, cache)
            .filter(|folder| self.view.mask_of(&folder.join(cache.written)).is_some())
    }

    pub fn cache_folder(&self, client: &Client, cache: &Cache) -> Option<PathBuf> {
        self.view.cache_folder(client, cache, Some(&self.plan))
    }
}
