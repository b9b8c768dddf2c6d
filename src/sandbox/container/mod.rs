//! The model of `docker run`, `podman run` and dev containers. A container sees only the files that
//! are mounted, often at a different path, and the environment variables that are passed or set by
//! its image.

mod command;
mod compose;
mod devcontainer;
mod dialect;
mod engine;
mod home;
mod image;
mod initialize;
mod launcher;
mod mounts;
mod policy;
mod reading;
mod variables;

use std::path::PathBuf;
use std::rc::Rc;

use self::command::EngineCommand;
use self::devcontainer::DevContainer;
pub(super) use self::dialect::DIALECT;
pub use self::image::{EnvFileUse, Image, ImageQuery, ImageValue, PullPolicy};
use self::mounts::{FlagSource, Mount, Mounts};
use self::variables::GivenVariables;
use super::Rule;
use super::loading::Loading;
use super::rule::Author;
use super::words::Words;
use crate::machine::Machine;

/// The container paths at which the projection can be mounted. Its host path is not used, because
/// the engine creates missing parent folders as root, and those may be in the container user's
/// home. The second path is for a container that mounts `/run` from the host.
pub(super) const MOUNT_POINTS: [&str; 2] = ["/run/registry-preflight", "/registry-preflight"];

/// The flags that can give a container more access to the host than its mounts do.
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
    /// The dev container's settings, or `None` for a container defined only by a command line.
    dev: Option<DevContainer>,
    /// Whether the container is assumed to follow the manual's recipe for `--shell env-file`: it
    /// reads the env file, and mounts the projection at its host path.
    follows_recipe: bool,
    image: Image,
    mounts: Mounts,
    variables: GivenVariables,
    network: Network,
    /// The user that the container runs as, or `None` for the image's default.
    user: Option<String>,
}

/// A container's network mode, which decides whether it can reach registries and the host's
/// loopback address.
enum Network {
    Off(Rule),
    /// The container has its own network, so it cannot reach the host's loopback address.
    Own,
    /// The container shares the host's network, or a network that the flags do not describe, such
    /// as a pod's.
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
            "an --env-file is a pipe, so it cannot be checked, and registry-preflight may override variables that it sets. Use a regular file or -e to keep your values".to_owned()
        }));
        let loosening = LOOSENING.into_iter().filter(|flag| words.is_on(flag));
        loading.asides.extend(loosening.map(|flag| {
            format!("{flag} may give the container access beyond its mounts, and that access was not checked")
        }));
    }

    /// Adds the default mount of the project folder, for a container whose command line or
    /// `devcontainer.json` does not specify one.
    fn mount_project(&mut self, folder: PathBuf) {
        let name = self.machine.abbreviate(&folder);
        let rule = Rule::new("the workspace's mount", &name, Author::Sandbox);
        self.mounts
            .add(Mount::bind(folder, "/workspaces/app", rule));
    }

    /// Assumes the mount and variables of the manual's `--shell env-file` recipe, because nothing
    /// else describes the container that will read the env file.
    fn follow_recipe(&mut self, recipe: &EnvFileUse) {
        let dir = self.machine.absolute(&recipe.dir);
        let name = self.machine.abbreviate(&dir);
        let rule = Rule::new("the generated config's mount", &name, Author::Sandbox);
        let mut mount = Mount::bind(dir.clone(), &dir.to_string_lossy(), rule);
        mount.is_writable = false;
        self.mounts.add(mount);
        for name in &recipe.token_variables {
            self.variables.inherit(name);
        }
        self.follows_recipe = true;
    }

    /// Returns the value of an environment variable inside the container, from its flags or its
    /// image, if known.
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
