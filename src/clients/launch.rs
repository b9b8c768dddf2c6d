//! What every client needs at a launch besides its registries: caches that it can write, and the
//! way to the sandbox's proxy. Each client declares its needs, and this step meets them.

use std::path::Path;

use super::ruby::bundler;
use super::{go, jvm, wrapper};
use crate::model::{Cache, Client, ForLoopback};
use crate::projection::{ClientSpec, Obstacle, Projector};
use crate::sandbox::Mask;
use crate::text::quote::Shell;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[],
    find: |_| {},
    project,
    files: &["bin/npm", "bin/npx", "bin/go", "bin/mktemp", "bin/poetry"],
    redirects: &[],
};

/// Tells the wrappers, which serve any project, the folder of this repository's caches.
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
    let (view, own) = (projector.view, &cache.own);
    if own.variables.is_empty() && own.in_wrappers.is_none() {
        return;
    }
    let Some(users) = projector.closed_cache(client, cache) else {
        return;
    };
    let is_warm = view.is_warm(&users);
    let is_linked = own.tail.is_some() || !own.links.is_empty();
    let would_be_missed = (is_linked && !view.can_keep_usable(&users))
        || (own.is_for_downloads && is_warm && view.is_offline());
    let is_forbidden = || {
        let barrier = view.policy.file(&users, &users);
        view.outside.exists(&users)
            && barrier.is_some_and(|barrier| barrier.mask == Mask::Forbidden)
    };
    if would_be_missed || (own.is_for_forbidden && !is_forbidden()) {
        return;
    }
    for &(variable, below) in own.variables {
        // Of two spellings a client takes either, so the one that the user has set is replaced.
        let spellings = cache.variables.iter().map(|(name, _)| *name);
        let mut names: Vec<&str> = spellings
            .filter(|name| name.eq_ignore_ascii_case(variable) && view.outside.is_set(name))
            .collect();
        if names.is_empty() {
            names.push(variable);
        }
        for name in names {
            projector.give_cache(name, &[own.folder, below].concat());
            if own.linking_commands.is_some() {
                projector.share_cache(name, own.folder);
            }
        }
    }
    let is_split = view
        .request
        .cache
        .is_some_and(|caches| caches.without_links.is_some());
    if let Some((wrappers, lines)) = own.linking_commands.filter(|_| is_split) {
        for wrapper in wrappers {
            run_in_wrappers(projector, &[wrapper], lines);
        }
    }
    if let Some((variable, value)) = own.turns_off {
        projector.export_text(variable, value);
    }
    if let Some((wrappers, variable)) = own.in_wrappers {
        let lines = format!(
            "export {variable}=\"$caches/{}\"\n[ -d \"${variable}\" ] || mkdir -p \"${variable}\"\n",
            own.folder
        );
        run_in_wrappers(projector, wrappers, &lines);
    }
    if is_warm {
        keep_usable(projector, cache, &users);
    }
    projector.mend(client, Obstacle::Cache(cache.title));
}

/// Keeps what the user's read-only cache holds usable beside the repository's own.
fn keep_usable(projector: &mut Projector<'_, '_>, cache: &Cache, users: &Path) {
    let (own, spelled) = (&cache.own, Shell::Posix.word(&users.to_string_lossy()));
    let is_found = users.ends_with(cache.on_linux)
        && users
            .parent()
            .is_some_and(|parent| projector.view.outside.workdir.starts_with(parent));
    let mut links = own.links.to_vec();
    if !is_found {
        links.extend(own.links_from_elsewhere);
    }
    if !links.is_empty() {
        projector.mirror(users, own.folder, &links);
    }
    if let Some(variable) = own.tail {
        projector.with_caches(&format!(
            "case ${{{variable}-}} in '') give {variable} {spelled} ;; esac\n"
        ));
    }
    if let Some((wrapper, lines)) = own.copying {
        run_in_wrappers(projector, &[wrapper], &format!("users={spelled}\n{lines}"));
    }
}

fn run_in_wrappers(projector: &mut Projector<'_, '_>, wrappers: &[&'static str], lines: &str) {
    projector.give_cache(CACHES, "");
    let lines = format!("if [ -n \"${{{CACHES}-}}\" ]; then\ncaches=${{{CACHES}%/}}\n{lines}fi\n");
    wrapper::set_for(projector, wrappers, &lines);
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
