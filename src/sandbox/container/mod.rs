//! `docker run`, `podman run` and dev containers. Only what is mounted or passed is inside, often
//! under another path, and the image has variables of its own.

mod command;
mod compose;
mod devcontainer;
mod engine;
mod home;
mod image;
mod initialize;
mod launcher;
mod mounts;
mod policy;
mod variables;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use self::command::EngineCommand;
use self::devcontainer::DevContainer;
pub use self::image::{Image, ImageQuery, ImageValue, PullPolicy};
use self::mounts::{Mount, Mounts};
use self::variables::GivenVariables;
use super::loading::{Loaded, Loading, ProfileTarget};
use super::words::Words;
use super::{Dialect, Notation, Rule};
use crate::machine::Machine;

pub const DIALECT: Dialect = Dialect {
    name: "container",
    program: command::PROGRAM,
    project_files: &[".devcontainer", ".devcontainer.json"],
    places: &["devcontainer.json"],
    own_keys: devcontainer::OWN_KEYS,
    usual_launcher: |_| vec!["docker", "run", "IMAGE"],
    is_set_up: |_| false,

    load,
};

/// Where the projection is mounted. Its own path would not do: the engine makes the missing parents
/// as root's, and those may be in the home of the container's user. The second is for a container
/// whose `/run` is a folder of the host's.
pub(super) const MOUNT_POINTS: [&str; 2] = ["/run/registry-preflight", "/registry-preflight"];

/// The flags that let in more than the mounts show.
const LOOSENING: [&str; 5] = [
    "--privileged",
    "--volumes-from",
    "--use-api-socket",
    "--secret",
    "--device",
];

/// A container, as a command line or a `devcontainer.json` sets it up.
struct Container {
    machine: Rc<Machine>,
    command: EngineCommand,
    /// None where the command line says it all.
    dev: Option<DevContainer>,
    /// It reads the env file, and has the projection at its own path.
    follows_recipe: bool,
    image: Image,
    mounts: Mounts,
    variables: GivenVariables,
    network: Network,
    /// None leaves it to the image.
    user: Option<String>,
}

/// What `--shell env-file` says about the container that will read its output.
#[derive(Clone)]
pub struct EnvFileUse {
    pub dir: PathBuf,
    pub token_variables: Vec<String>,
}

enum Network {
    Off(Rule),
    /// It has a loopback of its own.
    Own,
    /// The host's, or one that the flags do not describe.
    Shared,
}

impl Network {
    fn named(mode: &str, rule: Rule) -> Self {
        match mode {
            "none" => Self::Off(rule),
            _ if mode == "host" || mode.contains(':') => Self::Shared,
            _ => Self::Own,
        }
    }
}

/// Who wrote some flags, and so how their values are read and quoted.
struct FlagSource<'a> {
    /// Fills in the placeholders of a value.
    expand: &'a dyn Fn(&str) -> String,
    /// The rule for a flag and a text.
    rule: &'a dyn Fn(&str, &str) -> Rule,
}

fn load(loading: &mut Loading<'_>) -> Result<Loaded> {
    let machine = loading.machine;
    let mut container = Container {
        machine: loading.judged.clone(),
        command: EngineCommand::parse(loading.launcher),
        dev: None,
        follows_recipe: false,
        image: loading.query.image.clone(),
        mounts: Mounts::new(loading.judged.clone()),
        variables: GivenVariables::default(),
        network: Network::Own,
        user: None,
    };
    if container.command.image().is_none()
        && let Some(document) = devcontainer::find(loading)?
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
            if let Some(recipe) = &loading.query.env_file {
                container.follow_recipe(recipe);
            }
        }
    }
    let target = ProfileTarget::by_hand("the launcher's flags", Notation::Yaml);
    Ok(Loaded::new(container, target))
}

impl Container {
    fn read_flags(&mut self, words: &Words, origin: &FlagSource<'_>, loading: &mut Loading<'_>) {
        let machine = loading.machine;
        self.variables.read_flags(words, origin, machine);
        for flag in &words.flags {
            let name = flag.name.as_str();
            let value = flag.values.first().map_or("", String::as_str);
            let rule = || (origin.rule)(name, value);
            match name {
                "-v" | "--volume" => self.mounts.add_volume(name, value, origin),
                "--mount" => self.mounts.add_fields(name, value, origin),
                "--tmpfs" => {
                    let target = value.split(':').next().unwrap_or_default();
                    self.mounts.add(Mount::empty(target, rule()))
                }
                "-u" | "--user" => self.user = Some((origin.expand)(value)),
                // podman then runs the command with the host's user id, whatever the image says.
                "--userns" if value.starts_with("keep-id") => {
                    self.user.get_or_insert_with(|| "1000".to_owned());
                }
                "--pod" => self.network = Network::Shared,
                "--net" | "--network" => self.network = Network::named(value, rule()),
                _ => {}
            }
        }
        loading.remarks.extend(self.variables.has_piped_file.then(|| {
            "an --env-file is a pipe, which only the engine can read: where it sets one of the projection's variables, the projection wins; use a regular file or -e to keep your value".to_owned()
        }));
        let loosening = LOOSENING.into_iter().filter(|flag| words.is_on(flag));
        loading.asides.extend(loosening.map(|flag| {
            format!("{flag} may give the container more than its mounts show, which is not judged")
        }));
    }

    /// For a container whose words or file do not say how the project gets in.
    fn mount_project(&mut self, folder: PathBuf) {
        let rule = Rule::built_in("the workspace's mount", &self.machine.abbreviate(&folder));
        self.mounts
            .add(Mount::bind(folder, "/workspaces/app", rule));
    }

    /// Nothing describes the container that will read the env file, so it is taken to follow the manual.
    fn follow_recipe(&mut self, recipe: &EnvFileUse) {
        let dir = self.machine.absolute(&recipe.dir);
        let rule = Rule::built_in("the projection's mount", &self.machine.abbreviate(&dir));
        let mut mount = Mount::bind(dir.clone(), &dir.to_string_lossy(), rule);
        mount.is_writable = false;
        self.mounts.add(mount);
        for name in &recipe.token_variables {
            self.variables.inherit(name);
        }
        self.follows_recipe = true;
    }

    /// The value that a variable has inside, as far as it is known.
    fn value(&self, name: &str) -> Option<&str> {
        let of_image = || self.image.variables.get(name).map(String::as_str);
        self.variables.value(name, &self.machine).or_else(of_image)
    }

    fn mount_point(&self) -> &'static str {
        let mut points = MOUNT_POINTS.into_iter();
        points
            .find(|point| self.mounts.is_free(point.as_ref()))
            .unwrap_or(MOUNT_POINTS[0])
    }
}
