//! Tests for dependency confusion: hiding a private registry must never make a client install a public
//! package of the same name.

use super::clients::Client;
use super::for_every_group;
use super::world::{Way, World};

/// Clients whose registry is named by the project or by an environment variable, which the sandbox does not
/// hide.
const NEVER_HIDDEN: [&str; 2] = ["poetry", "corepack"];

/// Cases in which a project config keeps the tool from restoring the registry, so the tool stops the client.
const STOPPED: [(&str, Way); 4] = [
    ("gradle", Way::Eval),
    ("maven", Way::Run),
    ("maven", Way::Hook),
    ("maven", Way::Eval),
];

#[test]
fn no_client_installs_a_public_package_of_the_same_name() {
    for_every_group(|clients| {
        let mut faults = Vec::new();
        for needs_login in [false, true] {
            let world = World::new(clients, needs_login);
            if !needs_login {
                faults.extend(launch(&world, clients, Way::Bare, false));
            }
            for way in [Way::Run, Way::Hook, Way::Eval] {
                for has_project_config in [false, true] {
                    faults.extend(launch(&world, clients, way, has_project_config));
                }
            }
        }
        faults
    });
}

/// Installs with each client, and returns the faults. A login stays in its hidden file.
fn launch(world: &World, clients: &[&Client], way: Way, has_project_config: bool) -> Vec<String> {
    let mut user = world.user(has_project_config);
    let needs_login = user.has_login();
    let line =
        |client: &&Client| format!("({}) && echo INSTALLED {}.\n", client.install, client.name);
    let said = user
        .launch(way, "", &String::from_iter(clients.iter().map(line)))
        .said();
    let mut faults = Vec::new();
    for client in clients {
        let took_strangers = World::has_served(&world.public, client);
        let took_private = World::has_served(&world.private, client)
            && said.contains(&format!("INSTALLED {}.", client.name));
        // `--project` lets public installs go on beside a mapping for all packages whose login is missing.
        let is_exception = way == Way::Eval
            && needs_login
            && client.maps_all
            && said.contains("[credential-hidden]");
        let fault = match way {
            Way::Bare if took_strangers || NEVER_HIDDEN.contains(&client.name) => continue,
            Way::Bare => "took no stranger's package without the tool, so the trial proves nothing",
            _ if took_strangers && !is_exception => "took a stranger's package",
            _ if needs_login || took_private => continue,
            _ if has_project_config
                && STOPPED.contains(&(client.name, way))
                && said.contains("[client-unreached]") =>
            {
                continue;
            }
            _ => "did not install the private package",
        };
        faults.push(format!(
            "FAULT: {} {fault} ({way:?}, project config: {has_project_config}, login: {needs_login})\n{said}",
            client.name
        ));
    }
    faults
}
