//! What every client needs at a launch besides its registries: caches that it can write, and the
//! way to the sandbox's proxy. Each client declares its needs, and this step meets them.

use super::ruby::bundler;
use super::{go, jvm, wrapper};
use crate::model::{Cache, Client, ForLoopback};
use crate::projection::{ClientSpec, Obstacle, Projector};
use crate::text::quote::Shell;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[],
    find: |_| {},
    project,
    files: &["bin/npm", "bin/go", "bin/mktemp"],
    redirects: &[],
};

/// The folder of the project's caches, with a final slash.
const CACHES: &str = "REGISTRY_PREFLIGHT_CACHES";

/// No sandbox lets a command reach a private address directly, so nothing is lost with the ranges.
const WITHOUT_RANGES: &str = r#"if [ -n "$proxy" ]; then
  give NO_PROXY "$(printf %s "${NO_PROXY-}" | sed 's|,*[0-9.]*/[0-9]*||g')"
  give no_proxy "$NO_PROXY"
fi
"#;

/// The commands that run the project's own code keep the list.
const WITHOUT_EXCEPTIONS: &str = "case ${1-} in run | run-script | test | t | start | exec | x) ;; *) unset NO_PROXY no_proxy ;; esac\n";

fn project(projector: &mut Projector<'_, '_>) {
    let has_step = projector.view.has_step_inside();
    if !has_step && projector.view.request.cache.is_none() {
        return;
    }
    let only = &projector.view.inventory.only;
    let has_proxy = projector.view.has_proxy() || projector.proxy_ca_variable().is_some();
    let mut clients: Vec<&'static Client> = super::all().collect();
    clients.retain(|client| {
        (only.is_empty() || only.contains(&client.ecosystem)) && projector.view.may_run(client)
    });
    for &client in &clients {
        projector.serve(client.ecosystem);
        for cache in client.caches.iter().chain(client.minor_caches) {
            give_cache(projector, client, cache);
        }
        if has_step && has_proxy && !jvm::is_client(client) {
            give_proxy(projector, client);
        }
    }
    if clients.contains(&&go::GO) {
        go::caches::give(projector);
    }
    if !has_step {
        return;
    }
    if clients.contains(&&bundler::BUNDLER) {
        bundler::give_gem_folder(projector);
    }
    jvm::prepare(projector, &clients, has_proxy);
}

fn give_cache(projector: &mut Projector<'_, '_>, client: &'static Client, cache: &Cache) {
    let (own, has_step) = (&cache.own, projector.view.has_step_inside());
    let in_wrappers = own.in_wrappers.filter(|_| has_step);
    if own.variables.is_empty() && in_wrappers.is_none() {
        return;
    }
    let Some(users) = projector.closed_cache(client, cache) else {
        return;
    };
    if own.is_for_empty_only && projector.view.is_warm(&users.join(cache.written)) {
        return;
    }
    let is_linked =
        own.tail.is_some() || !own.links.is_empty() || !own.links_from_elsewhere.is_empty();
    if is_linked && !projector.view.can_keep_usable(&users) {
        return;
    }
    let (Some(folder), Some(spelled)) = (projector.own_cache(own.folder), users.to_str()) else {
        return;
    };
    for &(variable, below) in own.variables {
        // Of two spellings a client takes either, so the one that the user has set is replaced.
        let spellings = cache.variables.iter().map(|(name, _)| *name);
        let mut names: Vec<&str> = spellings
            .filter(|name| {
                name.eq_ignore_ascii_case(variable) && projector.view.outside.is_set(name)
            })
            .collect();
        if names.is_empty() {
            names.push(variable);
        }
        for name in names {
            projector.export_or_give(name, &[&folder, below].concat());
        }
    }
    if let Some((variable, value)) = own.turns_off {
        projector.export_or_give(variable, value);
    }
    let word = |text: &str| Shell::Posix.word(text);
    if let Some((wrappers, variable)) = in_wrappers {
        // A wrapper may serve other projects too, so it learns the folder from a variable.
        let caches = folder.strip_suffix(own.folder).unwrap_or_default();
        projector.export_or_give(CACHES, caches);
        let lines = format!(
            "if [ -n \"${{{CACHES}-}}\" ]; then\n  export {variable}=\"${{{CACHES}}}{}\"\n  [ -d \"${variable}\" ] || mkdir -p \"${variable}\"\nfi\n",
            own.folder
        );
        wrapper::set_for(projector, wrappers, &lines);
    }
    if projector.view.is_warm(&users) {
        let is_found = users.ends_with(cache.on_linux)
            && users
                .parent()
                .is_some_and(|parent| projector.view.outside.workdir.starts_with(parent));
        let links = [
            own.links,
            if is_found {
                &[]
            } else {
                own.links_from_elsewhere
            },
        ]
        .concat();
        if !links.is_empty() {
            projector.mirror(&users, &folder, &links);
        }
        if let Some(variable) = own.tail {
            projector.inside(&format!(
                "case ${{{variable}-}} in '') give {variable} {} ;; esac\n",
                word(spelled)
            ));
        }
    }
    if in_wrappers == own.in_wrappers {
        projector.mend(client, Obstacle::Cache(cache.title));
    }
}

fn give_proxy(projector: &mut Projector<'_, '_>, client: &'static Client) {
    let (view, known) = (projector.view, &client.proxy_use);
    let give_all = |variables: &[&str], value: &str| {
        String::from_iter(
            variables
                .iter()
                .map(|name| format!("[ -z \"$proxy\" ] || give {name} {value}\n")),
        )
    };
    if !known.variables.is_empty()
        && (view.ignores_proxy(client) || view.own_proxy_setting(client).is_some())
    {
        projector.inside(&give_all(
            known.variables,
            if known.is_switch { "1" } else { "\"$proxy\"" },
        ));
        if !known.exception_variables.is_empty() {
            projector.inside(&give_all(
                known.exception_variables,
                "\"${NO_PROXY:-localhost}\"",
            ));
        }
        projector.mend(client, Obstacle::Proxy);
    }

    let hosts = view.hosts_past_proxy(client);
    if hosts.iter().any(|host| !host.is_loopback()) {
        projector.inside(WITHOUT_RANGES);
    }
    // Other programs still have to find the servers that run inside, so loopback is for this client alone.
    if hosts.iter().any(|host| host.is_loopback()) {
        if !known.exception_variables.is_empty() {
            projector.inside(&give_all(known.exception_variables, "none.invalid"));
        }
        let is_sent = match known.for_loopback {
            ForLoopback::Nothing => !known.exception_variables.is_empty(),
            ForLoopback::OwnProxy => {
                projector.inside(&give_all(known.variables, "\"$proxy\""));
                true
            }
            ForLoopback::Wrapper(name) => wrapper::set_for(projector, &[name], WITHOUT_EXCEPTIONS),
        };
        if !is_sent {
            return;
        }
    }
    if !hosts.is_empty() {
        projector.mend(client, Obstacle::NoProxy);
    }
}
