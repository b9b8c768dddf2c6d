//! Why a sandbox's proxy cannot carry a login.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::{Limits, Login, Recipe, Wish};
use crate::model::Client;
use crate::projection::{Form, SandboxView};
use crate::sandbox::{Carrier, Injection};
use crate::secret::Host;

/// One for each login. They are sorted by host.
pub(super) fn obstacles(
    view: &SandboxView<'_>,
    logins: &[Login<'_>],
    injection_for: &dyn Fn(&Host) -> Result<Injection, String>,
    limits: &Limits,
) -> Vec<Option<String>> {
    let of_hosts = OnceCell::new();
    let mut obstacles = Vec::new();
    for of_host in logins.chunk_by(|a, b| a.host == b.host) {
        let host = &of_host[0].host;
        let injection = match injection_for(host) {
            Ok(injection) => injection,
            Err(why) => {
                obstacles.extend(vec![Some(why); of_host.len()]);
                continue;
            }
        };
        let of_hosts = of_hosts.get_or_init(|| obstacles_of_hosts(view, &injection));
        let mut shared = limits.unproxied.get(host).or(of_hosts.get(host)).cloned();
        let in_play = of_host
            .iter()
            .filter(|login| login.is_needed || login.wish != Wish::None);
        let recipes: Vec<&Recipe> = in_play.filter_map(|login| login.recipe.as_ref()).collect();
        if injection.carrier == Carrier::Header
            && recipes.iter().any(|recipe| *recipe != recipes[0])
        {
            shared = Some("the host has several logins, and the proxy takes one".to_owned());
        }
        for login in of_host {
            obstacles.push(
                shared
                    .clone()
                    .or_else(|| obstacle_of_login(view, login, &injection)),
            );
        }
    }
    obstacles
}

/// A proxy takes over a whole host, so every client that goes there has to get through it.
fn obstacles_of_hosts<'a>(
    view: &SandboxView<'a>,
    injection: &Injection,
) -> BTreeMap<&'a Host, String> {
    let mut obstacles = BTreeMap::new();
    for source in view.sources() {
        let in_use = source
            .format
            .clients
            .iter()
            .filter(|client| view.usage.includes(client));
        let refused = in_use
            .copied()
            .find_map(|client| obstacle_of_client(client, injection));
        for mapping in &source.mappings {
            let Some(host) = &mapping.host else {
                continue;
            };
            if source.is_trusted() && mapping.url().is_some_and(|url| url.is_plain_text()) {
                obstacles.insert(host, "the registry does not use TLS".to_owned());
            } else if let Some(why) = &refused {
                obstacles.insert(host, why.clone());
            }
        }
    }
    obstacles
}

fn obstacle_of_client(client: &Client, injection: &Injection) -> Option<String> {
    if client.proxy_support.encodes_slashes && !injection.carries_scoped_npm {
        Some("the proxy refuses the paths of scoped packages".to_owned())
    } else if client.proxy_support.posts && injection.is_read_only {
        Some(format!(
            "the proxy refuses the POST with which {} fetches",
            client.title
        ))
    } else {
        None
    }
}

fn obstacle_of_login(
    view: &SandboxView<'_>,
    login: &Login<'_>,
    injection: &Injection,
) -> Option<String> {
    let Some(recipe) = &login.recipe else {
        return Some("its secret is not in the file".to_owned());
    };
    if !login.has_address {
        return Some("no source says which host it is for".to_owned());
    }
    let mut clients: Vec<&Client> = login.format.clients.to_vec();
    clients.retain(|client| client.ecosystem == login.ecosystem || login.format.clients.len() == 1);
    if clients.iter().any(|client| view.usage.includes(client)) {
        clients.retain(|client| view.usage.includes(client));
    } else {
        clients.truncate(1);
    }
    clients.into_iter().find_map(|client| {
        let can = match (injection.carrier, recipe.form()) {
            (Carrier::Header, _) => client.proxy_support.takes_injected_header,
            (_, Form::Basic) => client.proxy_support.sends_basic_placeholder,
            _ => client.proxy_support.sends_bearer_placeholder,
        };
        let cannot = format!("the proxy cannot carry it for {}", client.title);
        obstacle_of_client(client, injection).or((!can).then_some(cannot))
    })
}
