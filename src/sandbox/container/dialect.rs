//! Detects a container sandbox, and loads its settings from the command line or from
//! `devcontainer.json`.

use anyhow::Result;

use super::command::EngineCommand;
use super::mounts::{FlagSource, Mount, Mounts};
use super::variables::GivenVariables;
use super::{Container, Network, command, reading};
use crate::sandbox::loading::{Loaded, Loading, ProfileTarget};
use crate::sandbox::{Dialect, Notation};

/// The entry for docker, podman and dev containers in the list of supported sandboxes.
pub const DIALECT: Dialect = Dialect {
    name: "container",
    title: "the container",
    program: command::PROGRAM,
    project_files: &[".devcontainer", ".devcontainer.json"],
    places: &["devcontainer.json"],
    own_keys: reading::OWN_KEYS,
    usual_launcher: |_| vec!["docker", "run", "IMAGE"],
    is_set_up: |_| false,

    load,
};

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let machine = loading.machine;
    let mut container = Container {
        machine: loading.judged.clone(),
        command: EngineCommand::parse(loading.launcher),
        dev: None,
        follows_recipe: false,
        image: loading.image.clone(),
        mounts: Mounts::new(loading.judged.clone()),
        variables: GivenVariables::default(),
        network: Network::Own,
        user: None,
    };
    if container.command.image().is_none()
        && let Some(document) = reading::find(loading)?
    {
        let target = ProfileTarget::of(&document);
        container.read_devcontainer(document, loading)?;
        return Ok(Loaded::new(container, target));
    }
    let words = container.command.flags.clone();
    let origin = FlagSource {
        expand: &str::to_owned,
        rule: &|flag, text| words.rule(flag, text),
    };
    container.read_flags(&words, &origin, loading);
    if container.command.passes_proxies() {
        container.variables.inherit_proxies();
    }
    match container.command.image() {
        Some(root) if words.is_on("--rootfs") => {
            let rule = words.rule("--rootfs", root);
            let folder = root.split(':').next().unwrap_or_default();
            let mount = Mount::bind(machine.absolute(folder), "/", rule);
            container.mounts.add(mount);
        }
        Some(_) => {}
        None => {
            container.mount_project(machine.workdir.clone());
            if let Some(recipe) = loading.env_file {
                container.follow_recipe(recipe);
            }
        }
    }
    let target = ProfileTarget::by_hand("the container command's flags", Notation::Yaml);
    Ok(Loaded::new(container, target))
}
