//! `docker run`, `podman run` and dev containers. Only what is mounted or passed is inside, often
//! under another path, and the image has variables of its own.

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
use super::words::Words;
use crate::machine::Machine;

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
