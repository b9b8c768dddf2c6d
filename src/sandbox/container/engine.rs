//! Works out which engine a docker or podman command connects to. An engine on another machine
//! cannot mount the generated files.

use std::path::{Path, PathBuf};

use super::command::EngineCommand;
use crate::machine::Machine;
use crate::sandbox::loading::read_tree;
use crate::secret::Host;
use crate::syntax::Node;
use crate::text::sha256;

/// Whether the command's engine runs on another machine. Sockets and loopback addresses count as
/// local, which includes the virtual machines of Docker Desktop, Colima and `podman machine`.
pub(super) fn is_remote(command: &EngineCommand, machine: &Machine) -> bool {
    let address = match command.is_podman() {
        true => podman_address(command, machine),
        false => docker_address(command, machine),
    };
    let address = address.unwrap_or_default();
    let (scheme, rest) = address.split_once("://").unwrap_or(("tcp", &address));
    let authority = rest.split('/').next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let is_local = ["unix", "npipe", "fd"].contains(&scheme)
        || scheme.is_empty()
        || host.is_empty()
        || host.starts_with(':')
        || address.starts_with("unix:")
        || Host::parse(host).is_some_and(|host| host.is_loopback() || host.name() == "0.0.0.0");
    !is_local
}

fn docker_address(command: &EngineCommand, machine: &Machine) -> Option<String> {
    let (flags, env) = (&command.head, &machine.env);
    let folder = match flags.last(&["--config"]) {
        Some(folder) => machine.absolute(folder),
        None => machine.path_from("DOCKER_CONFIG", ".docker"),
    };
    let named = flags.last(&["-c", "--context"]);
    let address = flags.last(&["-H", "--host"]).or(env.setting("DOCKER_HOST"));
    if address.is_some() && named.is_none_or(|name| name == "default") {
        return address.map(str::to_owned);
    }
    let settings = read_tree(machine, &folder.join("config.json"));
    let context = named
        .or(env.setting("DOCKER_CONTEXT"))
        .or(settings.text_at("currentContext"))?;
    let file = folder.join(format!("contexts/meta/{}/meta.json", sha256(context)));
    let meta = read_tree(machine, &file);
    meta.text_at("Endpoints.docker.Host").map(str::to_owned)
}

fn podman_address(command: &EngineCommand, machine: &Machine) -> Option<String> {
    let (head, flags, env) = (&command.head, &command.flags, &machine.env);
    let url = head.last(&["--url", "-H", "--host"]);
    let url = flags.last(&["--url"]).or(url);
    let named = head.last(&["-c", "--connection", "--context"]);
    let named = flags.last(&["--connection"]).or(named);
    let named = named.or(env
        .setting("CONTAINER_CONNECTION")
        .filter(|_| url.is_none()));
    if let Some(url) = url.or(env.setting("CONTAINER_HOST"))
        && named.is_none()
    {
        return Some(url.to_owned());
    }

    let folder = machine
        .path_from("XDG_CONFIG_HOME", ".config")
        .join("containers");
    let files = podman_settings(machine, &folder);
    let settings = Vec::from_iter(files.iter().rev().map(|file| read_tree(machine, file)));
    let setting = |key: &str| settings.iter().find_map(|file| file.text_at(key));
    let saved = machine.path_in("PODMAN_CONNECTIONS_CONF");
    let saved = saved.unwrap_or(folder.join("podman-connections.json"));
    let saved = read_tree(machine, &saved);
    let uses_default = machine.is_macos
        || command.program().contains("remote")
        || head.is_on("-r")
        || head.is_on("--remote")
        || flags.is_on("--remote")
        || setting("engine.remote") == Some("true");
    let default = saved.text_at("Connection.Default");
    let default = default.filter(|name| !name.is_empty());
    let default = default.or(setting("engine.active_service"));
    let name = named.or(default.filter(|_| uses_default))?;
    let uri = |file: &Node, table: &str, key: &str| {
        Some(file.at(table)?.get(name)?.text_at(key)?.to_owned())
    };
    let mut settings = settings.iter();
    settings
        .find_map(|file| uri(file, "engine.service_destinations", "uri"))
        .or_else(|| uri(&saved, "Connection.Connections", "URI"))
}

/// Returns the `containers.conf` files that podman reads, from lowest to highest precedence.
fn podman_settings(machine: &Machine, users_folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(machine.path_in("CONTAINERS_CONF"));
    if files.is_empty() {
        for folder in [&machine.in_etc("containers"), users_folder] {
            let parts = folder.join("containers.conf.d");
            let names = machine.files.list(&parts).into_iter();
            let names = names.filter(|name| name.ends_with(".conf"));
            files.push(folder.join("containers.conf"));
            files.extend(names.map(|name| parts.join(name)));
        }
    }
    files.extend(machine.path_in("CONTAINERS_CONF_OVERRIDE"));
    files
}
