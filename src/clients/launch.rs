//! Provides what clients need at launch besides registries: writable caches and the sandbox's
//! proxy. Each `Client` declares its needs, and this module meets them.

use std::path::Path;

use super::jvm::{self, gradle, maven};
use super::ruby::bundler;
use super::{go, wrapper};
use crate::model::{Cache, Client, ForLoopback, Quirk};
use crate::projection::{Caches, Obstacle, Projector};
use crate::sandbox::Mask;
use crate::text::quote::Shell;

/// The environment variable that tells the wrappers, which all projects share, where this
/// repository's caches are.
const CACHES: &str = "REGISTRY_PREFLIGHT_CACHES";

/// Shell code that removes address ranges from `NO_PROXY`. Nothing is lost, because no sandbox
/// allows direct connections to private addresses.
const WITHOUT_RANGES: &str = r#"if [ -n "$proxy" ]; then
  give NO_PROXY "$(printf %s "${NO_PROXY-}" | sed 's|,*[0-9.]*/[0-9]*||g')"
  give no_proxy "$NO_PROXY"
fi
"#;

/// The wrapper line that unsets `NO_PROXY`, except for commands that run the project's own code.
const WITHOUT_EXCEPTIONS: &str = "case ${1-} in run | run-script | test | t | start | exec | x) ;; *) unset NO_PROXY no_proxy ;; esac\n";

/// Sets up caches and the proxy for each client that could run in the sandbox.
pub(super) fn project(projector: &mut Projector<'_>, mut clients: Vec<&'static Client>) {
    let view = projector.view;
    let has_step = view.has_step_inside();
    if !has_step && view.request.cache.is_none() {
        return;
    }
    let only = &view.inventory.only;
    let has_proxy = view.has_proxy() || projector.proxy_ca_variable().is_some();

    clients.retain(|client| {
        (only.is_empty() || only.contains(&client.ecosystem)) && view.may_run(client)
    });
    for &client in &clients {
        projector.serve(client.ecosystem);
        for cache in client.caches.iter().chain(client.minor_caches) {
            give_cache(projector, client, cache);
        }
        if has_step && has_proxy && !client.ecosystem.is_jvm() {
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
    // The JVM set-up uses only variables, so it reaches `./mvnw` and `./gradlew` too.
    let Some(first) = clients.iter().find(|client| client.ecosystem.is_jvm()) else {
        return;
    };
    projector.serve(first.ecosystem);
    let has_options = jvm::inside::define_options(projector, has_proxy);
    if clients.contains(&&maven::MAVEN) {
        maven::inside::prepare(projector, has_proxy, has_options);
    }
    if clients.contains(&&gradle::GRADLE) {
        gradle::inside::prepare(projector, has_proxy, has_options);
    }
}

fn give_cache(projector: &mut Projector<'_>, client: &'static Client, cache: &Cache) {
    let view = projector.view;
    let exported = cache.variables.first().filter(|_| cache.is_exported);
    if exported.is_none() && cache.in_wrappers.is_none() {
        return;
    }
    let Some(users) = projector.closed_cache(client, cache) else {
        return;
    };
    let is_warm = view.is_warm(&users);
    let is_linked = matches!(cache.quirk, Quirk::Fallback(_)) || !cache.links.is_empty();
    let would_be_missed = (is_linked && !view.can_keep_usable(&users))
        || (cache.is_for_downloads && is_warm && view.is_offline());
    let is_forbidden = || {
        let mask = view.policy.file(&users, &users).map(|barrier| barrier.mask);
        view.outside.exists(&users) && mask == Some(Mask::Forbidden)
    };
    if would_be_missed || (cache.quirk == Quirk::OnlyIfForbidden && !is_forbidden()) {
        return;
    }
    if let Some((variable, _)) = exported {
        // A client may accept the variable in either case, so replace the spelling that the user
        // has set.
        let mut names = Vec::from_iter(cache.variables.iter().map(|(name, _)| name));
        names.retain(|name| name.eq_ignore_ascii_case(variable) && view.outside.is_set(name));
        if names.is_empty() {
            names.push(variable);
        }
        for name in names {
            projector.give_cache(name, cache.folder);
            if let Quirk::LinkingCommands(..) = cache.quirk {
                projector.share_cache(name, cache.folder);
            }
        }
    }
    let is_split = |caches: &Caches| caches.without_links.is_some();
    match cache.quirk {
        Quirk::AlsoMoves(variable, below) => {
            projector.give_cache(variable, &format!("{}/{below}", cache.folder))
        }
        Quirk::TurnsOff(variable, value) => projector.export_text(variable, value),
        Quirk::LinkingCommands(wrappers, lines) if view.request.cache.is_some_and(is_split) => {
            for wrapper in wrappers {
                run_in_wrappers(projector, &[wrapper], lines);
            }
        }
        _ => {}
    }
    if let Some((wrappers, variable)) = cache.in_wrappers {
        let lines = format!(
            "export {variable}=\"$caches/{}\"\n[ -d \"${variable}\" ] || mkdir -p \"${variable}\"\n",
            cache.folder
        );
        run_in_wrappers(projector, wrappers, &lines);
    }
    if is_warm {
        keep_usable(projector, cache, &users);
    }
    projector.remove_obstacle(client, Obstacle::Cache(cache.title));
}

/// Keeps the contents of the user's read-only cache usable alongside the per-repository cache.
fn keep_usable(projector: &mut Projector<'_>, cache: &Cache, users: &Path) {
    let is_above_workdir = |parent| projector.view.outside.workdir.starts_with(parent);
    let is_found = users.ends_with(cache.on_linux) && users.parent().is_some_and(is_above_workdir);
    let mut links = cache.links.to_vec();
    if let (Quirk::LinksFromElsewhere(pattern), false) = (cache.quirk, is_found) {
        links.push(pattern);
    }
    if !links.is_empty() {
        projector.mirror(users, cache.folder, &links);
    }
    let users = Shell::Posix.word(&users.to_string_lossy());
    if let Quirk::Fallback(variable) = cache.quirk {
        let line = format!("case ${{{variable}-}} in '') give {variable} {users} ;; esac\n");
        projector.with_caches(&line);
    }
    if let Quirk::Copies(wrapper, lines) = cache.quirk {
        run_in_wrappers(projector, &[wrapper], &format!("users={users}\n{lines}"));
    }
}

fn run_in_wrappers(projector: &mut Projector<'_>, wrappers: &[&'static str], lines: &str) {
    projector.give_cache(CACHES, "");
    let lines = format!("if [ -n \"${{{CACHES}-}}\" ]; then\ncaches=${{{CACHES}%/}}\n{lines}fi\n");
    wrapper::set_for(projector, wrappers, &lines);
}

fn give_proxy(projector: &mut Projector<'_>, client: &'static Client) {
    let (view, known) = (projector.view, &client.proxy_use);

    if !known.variables.is_empty()
        && (view.ignores_proxy(client) || view.own_proxy_setting(client).is_some())
    {
        let value = if known.is_switch { "1" } else { "\"$proxy\"" };
        give_if_proxied(projector, known.variables, value);
        give_if_proxied(
            projector,
            known.exception_variables,
            "\"${NO_PROXY:-localhost}\"",
        );
        projector.remove_obstacle(client, Obstacle::Proxy);
    }

    let hosts = view.hosts_past_proxy(client);
    if hosts.iter().any(|host| !host.is_loopback()) {
        projector.inside(WITHOUT_RANGES);
    }
    // Only this client sends loopback through the proxy, because other programs must still reach
    // servers in the sandbox.
    if hosts.iter().any(|host| host.is_loopback()) {
        give_if_proxied(projector, known.exception_variables, "none.invalid");
        let is_sent = match known.for_loopback {
            ForLoopback::Nothing => !known.exception_variables.is_empty(),
            ForLoopback::OwnProxy => {
                give_if_proxied(projector, known.variables, "\"$proxy\"");
                true
            }
            ForLoopback::Wrapper(name) => wrapper::set_for(projector, &[name], WITHOUT_EXCEPTIONS),
        };
        if !is_sent {
            return;
        }
    }
    if !hosts.is_empty() {
        projector.remove_obstacle(client, Obstacle::NoProxy);
    }
}

/// Sets `variables` to the shell expression `value` inside the sandbox, if the sandbox has a proxy.
fn give_if_proxied(projector: &mut Projector<'_>, variables: &[&str], value: &str) {
    let line = |name| format!("[ -z \"$proxy\" ] || give {name} {value}\n");
    if !variables.is_empty() {
        projector.inside(&String::from_iter(variables.iter().map(line)));
    }
}
