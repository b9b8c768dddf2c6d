//! Finds out why the sandbox's proxy cannot carry a login. Only the user's own files and
//! programs count, so that a project cannot keep a token readable by causing an obstacle.

use std::collections::{BTreeMap, BTreeSet};

use super::{Inputs, Login, Requested};
use crate::model::{Client, Control, Ecosystem, Mapping};
use crate::projection::SandboxView;
use crate::sandbox::{Carrier, Proxy};
use crate::secret::Host;
use crate::syntax::glob;

/// Each piped host takes a file descriptor, and a process may have as few as 256.
const MOST_PIPED_HOSTS: usize = 128;
/// Limits the mappings without a URL, each of which is compared with every login.
const MOST_DIRECT: usize = 256;

/// The clients that read the user's files, and the hosts that those files send them to.
pub(super) struct Clients<'a> {
    view: &'a SandboxView<'a>,
    readers: Vec<&'static Client>,
    by_host: BTreeMap<&'a Host, Vec<&'static Client>>,
    /// The hosts that a mapping gives a URL, for each ecosystem.
    with_url: BTreeSet<(&'a Host, Ecosystem)>,
    /// The mappings with no URL, whose packages a helper fetches from their own hosts, as git does for `GOPRIVATE`.
    direct: Vec<(&'a Mapping, &'static Client)>,
    without_tls: BTreeSet<&'a Host>,
    ports: BTreeMap<&'a str, BTreeSet<u16>>,
}

impl<'a> Clients<'a> {
    pub fn of(view: &'a SandboxView<'a>) -> Self {
        let mut clients = Self {
            view,
            readers: Vec::new(),
            by_host: BTreeMap::new(),
            with_url: BTreeSet::new(),
            direct: Vec::new(),
            without_tls: BTreeSet::new(),
            ports: BTreeMap::new(),
        };
        for source in view.sources().iter().filter(|source| source.is_trusted()) {
            let readers = source.format.clients.iter().chain(source.format.aborts);
            clients.readers.extend(readers);
            let mut helpers = source.format.clients.iter().skip(1);
            let helper = helpers.find(|client| client.proxy_support.posts);
            for mapping in &source.mappings {
                let names_hosts = mapping.host.is_some() || mapping.host_pattern().is_some();
                if names_hosts && mapping.url().is_none() && clients.direct.len() < MOST_DIRECT {
                    clients
                        .direct
                        .extend(helper.map(|&helper| (mapping, helper)));
                }
                let Some(host) = &mapping.host else { continue };
                if mapping.url().is_some() {
                    clients.with_url.insert((host, source.client().ecosystem));
                }
                let of_host = clients.by_host.entry(host).or_default();
                for client in source.format.clients {
                    if !of_host.contains(client) {
                        of_host.push(client);
                    }
                }
                clients
                    .ports
                    .entry(host.name())
                    .or_default()
                    .insert(host.port());
                if mapping.url().is_some_and(|url| url.is_plain_text()) {
                    clients.without_tls.insert(host);
                }
            }
        }
        clients
    }

    /// Whether the client reads one of the user's files, and the user has installed or named it.
    pub fn is_installed(&self, client: &Client) -> bool {
        let is_on_path = |name: &&str| self.view.outside.has_own_program(name);
        self.readers.contains(&client)
            && (self.view.usage.names(client) || client.programs.iter().any(is_on_path))
    }

    /// Why the proxy would break a helper such as git that fetches with this login. A wildcard
    /// does not count for a host that serves those packages as a registry.
    fn obstacle_of_helper(&self, login: &Login<'_>, proxy: &Proxy) -> Option<String> {
        let is_registry = self.with_url.contains(&(&login.host, login.ecosystem));
        let (_, helper) = self.direct.iter().find(|(mapping, helper)| {
            let names_host = match mapping.host_pattern() {
                Some(pattern) => !is_registry && glob::matches_name(pattern, login.host.name()),
                None => mapping.host.as_ref() == Some(&login.host),
            };
            names_host && helper.ecosystem == login.ecosystem
        })?;
        let obstacle = format!(
            "the sandbox's proxy does not add a login to the POST requests that {} needs",
            helper.title
        );
        proxy.is_read_only.then_some(obstacle)
    }
}

/// Sets each login's proxy, or the reason why it has none. The logins must be sorted by host.
pub(super) fn find_proxies(inputs: &Inputs<'_>, clients: &Clients<'_>, logins: &mut [Login<'_>]) {
    let of_launch = if !inputs.takes_overlay() {
        Some("this launcher can only be configured through its profile".to_owned())
    } else if inputs.view.outside.control_of(&inputs.base_folder()) != Control::User {
        Some("sandboxed code can write to the folder that holds the proxy's settings".to_owned())
    } else {
        inputs.observed.doubt.clone()
    };
    let mut host_count = 0;
    for of_host in logins.chunk_by_mut(|a, b| a.host == b.host) {
        // A host that only the project gives gets no pipe unless an option names it.
        let may_be_piped =
            |login: &Login<'_>| !login.is_placed_by_project || login.requested.is_some();
        host_count += usize::from(of_host.iter().any(may_be_piped));
        let host = &of_host[0].host;
        let offered = inputs.sandbox.proxy(host, inputs.is_opened(host));
        let serving = |logins: Vec<&Login<'_>>| {
            let proxy = offered.clone()?;
            let too_many = (proxy.reads_pipe && host_count > MOST_PIPED_HOSTS)
                .then(|| "the sandbox's proxy cannot take that many hosts".to_owned());
            let obstacle = of_launch
                .clone()
                .or(too_many)
                .or_else(|| obstacle_of_host(inputs, clients, &logins, &proxy));
            obstacle.map_or(Ok(proxy), Err)
        };
        let for_all = serving(Vec::from_iter(&*of_host));
        let users = of_host.iter().filter(|login| !login.is_due_to_project());
        let for_users = for_all.clone().or_else(|_| serving(users.collect()));
        for login in of_host {
            // `--login` keeps the user's token outside, even if that breaks a client which only the
            // project uses.
            let proxy =
                match login.requested == Some(Requested::Login) && !login.is_due_to_project() {
                    true => for_users.clone(),
                    false => for_all.clone(),
                };
            login.proxy = proxy
                .and_then(|proxy| obstacle_of_login(clients, login, &proxy).map_or(Ok(proxy), Err));
        }
    }
}

/// Why the proxy cannot serve this host. A proxy intercepts a whole host, so every client that
/// uses the host must work through it.
fn obstacle_of_host(
    inputs: &Inputs<'_>,
    clients: &Clients<'_>,
    logins: &[&Login<'_>],
    proxy: &Proxy,
) -> Option<String> {
    let host = &logins.first()?.host;
    let mut values = logins.iter().filter_map(|login| login.value.as_ref());
    let first = values.next();
    let has_other_ports = clients
        .ports
        .get(host.name())
        .is_some_and(|ports| ports.iter().any(|&port| port != host.port()));
    let refuses_proxy = |ecosystem: Ecosystem| {
        inputs.view.outside.is_macos && ecosystem.ignores_ca_variables_on_macos()
    };
    let obstacle = if clients.without_tls.contains(host) {
        "the registry does not use HTTPS"
    } else if !logins[0].is_reachable {
        "the sandbox blocks the host"
    } else if proxy.carrier == Carrier::Header && values.any(|value| Some(value) != first) {
        "the host has several logins, and the sandbox's proxy can add only one"
    } else if proxy.carrier == Carrier::Placeholder && has_other_ports {
        "the host has a registry on another port too, and the sandbox's proxy cannot tell them apart"
    } else if logins.iter().any(|login| refuses_proxy(login.ecosystem)) {
        "on macOS this client does not trust the certificate of the sandbox's proxy"
    } else if proxy.refuses_writes
        && let Some(obstacle) = logins
            .iter()
            .find_map(|login| clients.obstacle_of_helper(login, proxy))
    {
        // The helper would fail even with its login in a variable.
        return Some(obstacle);
    } else {
        return clients.by_host.get(host)?.iter().find_map(|client| {
            obstacle_of_client(client, proxy).filter(|_| clients.is_installed(client))
        });
    };
    Some(obstacle.to_owned())
}

fn obstacle_of_client(client: &Client, proxy: &Proxy) -> Option<String> {
    let (support, title) = (client.proxy_support, client.title);
    if support.encodes_slashes && !proxy.carries_scoped_npm {
        Some("the sandbox's proxy refuses the URLs of scoped npm packages".to_owned())
    } else if support.posts {
        proxy
            .refuses_writes
            .then(|| format!("the sandbox's proxy refuses the POST requests that {title} needs"))
    } else {
        None
    }
}

fn obstacle_of_login(clients: &Clients<'_>, login: &Login<'_>, proxy: &Proxy) -> Option<String> {
    let Some(value) = &login.value else {
        return Some("the token itself is not in your file".to_owned());
    };
    if !login.has_address {
        return Some("none of your files says which host the login is for".to_owned());
    }
    if let Some(obstacle) = clients.obstacle_of_helper(login, proxy) {
        return Some(obstacle);
    }
    let mut own = login.format.clients.to_vec();
    own.retain(|client| client.ecosystem == login.ecosystem || login.format.clients.len() == 1);
    if own.iter().any(|client| clients.is_installed(client)) {
        own.retain(|client| clients.is_installed(client));
    } else {
        own.truncate(1);
    }
    own.into_iter().find_map(|client| {
        let can = match proxy.carrier {
            Carrier::Header => client.proxy_support.takes_injected_header,
            Carrier::Placeholder if value.is_basic() => {
                client.proxy_support.sends_basic_placeholder
            }
            Carrier::Placeholder => client.proxy_support.sends_bearer_placeholder,
        };
        let cannot = format!(
            "the sandbox's proxy cannot add a login for {}",
            client.title
        );
        obstacle_of_client(client, proxy).or((!can).then_some(cannot))
    })
}
