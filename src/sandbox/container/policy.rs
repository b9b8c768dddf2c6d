//! Implements `Policy` for containers: which files, environment variables and hosts are available
//! inside, and what would make the others available.

use std::path::{Path, PathBuf};

use super::devcontainer::passing;
use super::mounts::{Mount, read_only_fields};
use super::variables::Given;
use super::{Container, ImageValue, MOUNT_POINTS, Network};
use crate::machine::Machine;
use crate::model::Part;
use crate::sandbox::rule::shown;
use crate::sandbox::{Barrier, Edit, Exposure, Mask, Policy, Rule};
use crate::secret::Host;
use crate::text::paths::below;
use crate::text::quote::Shell;

/// The flag that mounts something over a file to hide it. It is also the key of those edits.
pub(super) const MOUNT: &str = "--mount";

impl Policy for Container {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        let ways = self.mounts.ways_to(path);
        let is_reached =
            |(inside, mount): &(PathBuf, &Mount)| inside == path || is_projection(mount);
        if ways.iter().any(is_reached) {
            return None;
        }
        let reason = match ways.is_empty() {
            true => "it is not mounted in the container",
            false => "it is mounted at a different path in the container",
        };
        let edits = match &self.dev {
            Some(dev) if path != grant => vec![dev.mounting(grant, self.mount_point())],
            // `devcontainer.json` belongs to the project, so it cannot opt in to exposing one of
            // the user's files.
            Some(_) => Vec::new(),
            None => mounting(&self.machine, grant, grant),
        };
        Some(Barrier::new(reason, self.key("mounts", "--volume"), edits))
    }

    fn source(&self, path: &Path) -> Option<Barrier> {
        let machine = &*self.machine;
        if self.place_of_source(path).is_some() || self.has_replacement_mount(path) {
            return None;
        }
        let reason = match self.mounts.places(path).is_empty() {
            true => "it is not mounted in the container",
            false => "it is not mounted where the container's user looks for it",
        };
        let edits = match below(&machine.home, path) {
            _ if self.dev.is_some() => Vec::new(),
            _ if is_projects(machine, path) => {
                let folder = path.ancestors().find(|up| machine.workdir.starts_with(up));
                mounting(machine, folder.unwrap_or(path), Path::new("/work"))
            }
            Some(rest) => {
                let in_roots_home = Path::new("/root").join(rest);
                mounting(
                    machine,
                    path,
                    &self.usual_place(rest).unwrap_or(in_roots_home),
                )
            }
            None => mounting(machine, path, path),
        };
        Some(Barrier::new(reason, self.key("mounts", "--volume"), edits))
    }

    fn path_inside(&self, path: &Path) -> Option<PathBuf> {
        let ways = self.mounts.ways_to(path);
        if ways.iter().any(|(inside, _)| inside == path) {
            return None;
        }
        let own = ways.into_iter().find(|(_, mount)| is_projection(mount));
        own.map(|(inside, _)| inside)
            .or_else(|| self.place_of_source(path))
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        let real = self.machine.files.resolve(path);
        let mut places = self.mounts.places(path);
        let is_opted_in =
            |mount: &Mount| mount.rule.is_users() && mount.source(&self.machine) == Some(&real);
        places.sort_by_key(|(_, mount)| !is_opted_in(mount));
        let (inside, first) = places.first()?;
        let closing = |(inside, mount): &(PathBuf, &Mount)| {
            if self.dev.is_some() || is_opted_in(mount) {
                let is_written = mount.rule.is_users() || mount.rule.is_projects();
                return is_written.then(|| Edit::Remove(mount.rule.clone()));
            }
            let fields = read_only_fields("/dev/null", inside.to_str()?);
            Some(Edit::append(MOUNT, fields))
        };
        let mut closing: Vec<Edit> =
            Option::from_iter(places.iter().map(closing)).unwrap_or_default();
        if self.dev.is_some() && !closing.is_empty() {
            let step =
                "run registry-preflight again to see what to add so that installs keep working";
            closing.push(Edit::ByHand(step.to_owned()));
        }
        // Show the host path for a dev container, because the project's file could expand a secret
        // variable into the container path.
        let shown = if self.dev.is_some() { path } else { inside };
        Some(Exposure {
            is_opted_in: is_opted_in(first),
            closing,
            ..Exposure::through(&first.rule, shown, Mask::Missing)
        })
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        let places = self.mounts.places(path);
        let (_, mount) = places.iter().find(|(_, mount)| mount.is_writable)?;
        Some(mount.rule.clone())
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        match self.variables.get(name) {
            Some(Given::Inherited) => None,
            // The assigned value points the client at a file that is mounted for that purpose.
            Some(Given::Assigned { value, .. }) if self.is_target(value.as_ref()) => None,
            Some(Given::Assigned { rule, .. }) => Some(overwritten(rule)),
            None => Some(self.not_passed(match &self.dev {
                Some(_) => vec![passing(name)],
                None => vec![by_flag(&format!("-e {}", shown(name)))],
            })),
        }
    }

    fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        match (self.variables.get(name), &self.dev) {
            (Some(Given::Assigned { value: own, .. }), _) if own == value => None,
            (Some(Given::Assigned { rule, .. }), _) => Some(overwritten(rule)),
            (_, Some(dev)) if dev.reads_env_file => None,
            (None, None) if self.follows_recipe => None,
            (None, Some(dev)) => Some(self.not_passed(vec![dev.reading_env_file()])),
            (None, None) if name == "PATH" => Some(self.not_passed(vec![Edit::ByHand(
                "start the container with registry-preflight run, which preserves the image's PATH".into(),
            )])),
            _ => self.variable(name),
        }
    }

    fn composed(&self, name: &str, parts: &[Part]) -> Option<Barrier> {
        let is_list = parts.iter().any(|part| part.variable() == Some(name));
        let given = self.variables.get(name);
        if let Some(dev) = &self.dev {
            return match given {
                _ if dev.has_entry(name, parts, is_list) => None,
                Some(Given::Assigned { rule, .. }) if !is_list => Some(overwritten(rule)),
                _ => Some(self.not_passed(dev.adding_entry(name, parts, is_list))),
            };
        }
        let value = match given {
            Some(Given::Assigned { value, .. }) => Some(value),
            Some(Given::Inherited) => return None,
            None => None,
        };
        let has_ours = |value: &String| {
            let mut texts = parts.iter().filter_map(Part::as_text);
            texts.all(|text| value.contains(text.trim_matches([' ', ':'])))
        };
        match value {
            Some(value) if is_list && has_ours(value) => None,
            None if self.follows_recipe => Some(self.not_passed(vec![Edit::ByHand(format!(
                "set {} in the container yourself, or use registry-preflight run, because an env file cannot refer to other variables",
                shown(name)
            ))])),
            None if is_list => { let reason = "the container engine could not inspect the image, and setting it would overwrite the image's value";
let step = "check that the engine is running and has the image, then launch again";
Some(Barrier::new(reason, "--env", vec![Edit::ByHand(step.into())])) }
_ => self.variable(name),
        }
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        let field = self.key("runArgs", "--network");
        let barrier = match &self.network {
            Network::Off(rule) => Barrier::new(rule.clause(), field, vec![Edit::removing(rule)]),
            Network::Own if host.is_loopback() => {
                let place = self.key("runArgs", "the container command");
                let step = format!(
                    "add --network=host to {place}, which lets the container reach every port on this machine"
                );
                let reason = "the container has its own localhost";
                Barrier::new(reason, field, vec![Edit::ByHand(step)])
            }
            _ => return None,
        };
        Some(barrier.deliberate())
    }

    fn image_value(&self, name: &str) -> ImageValue<'_> {
        let is_undescribed =
            (self.dev.is_some() || self.follows_recipe) && self.image.user.is_none();
        match self.image.variables.get(name) {
            _ if self.variables.value(name, &self.machine).is_some() => ImageValue::Unset,
            Some(value) => ImageValue::Set(value),
            None if self.image.is_unknown || is_undescribed => ImageValue::Unknown,
            None => ImageValue::Unset,
        }
    }

    fn is_shared_by_user(&self, path: &Path) -> bool {
        let places = self.mounts.places(path);
        let mut writable = places.iter().filter(|(_, mount)| mount.is_writable);
        writable.any(|(_, mount)| mount.rule.is_users())
    }
}

impl Container {
    fn key(&self, in_file: &'static str, on_command_line: &'static str) -> &'static str {
        match self.dev {
            Some(_) => in_file,
            None => on_command_line,
        }
    }

    fn not_passed(&self, edits: Vec<Edit>) -> Barrier {
        let field = self.key("remoteEnv", "--env");
        Barrier::new("it is not passed to the container", field, edits)
    }

    fn is_target(&self, inside: &Path) -> bool {
        self.mounts.iter().any(|mount| mount.target == inside) && inside.is_absolute()
    }

    /// Returns the container path at which a client finds this registry config file of the host, if
    /// the client finds it at all.
    fn place_of_source(&self, path: &Path) -> Option<PathBuf> {
        let is_found = |(inside, mount): &(PathBuf, &Mount)| {
            let is_usual = match below(&self.machine.home, path) {
                Some(rest) => self.is_looked_at(inside, rest, mount),
                None => inside == path,
            };
            let of_image = self.image.variables.values().map(String::as_str);
            let mut values = self.variables.assigned().chain(of_image);
            is_usual
                || is_projects(&self.machine, path)
                || values.any(|value| inside == Path::new(value))
        };
        let ways = self.mounts.ways_to(path);
        ways.into_iter().find(is_found).map(|(inside, _)| inside)
    }

    /// Whether the user mounts a different file where clients look for this one. A projection would
    /// override that file.
    fn has_replacement_mount(&self, path: &Path) -> bool {
        let machine = &*self.machine;
        let Some(rest) = below(&machine.home, path) else {
            return false;
        };
        let is_our_cover =
            |file: &Path| file.starts_with(machine.files.resolve(&machine.state_root()));
        self.mounts.iter().any(|mount| {
            mount.rule.is_users()
                && self.is_looked_at(&mount.target, rest, mount)
                && mount
                    .source(machine)
                    .is_some_and(|source| machine.files.is_file(source) && !is_our_cover(source))
        })
    }
}

fn is_projection(mount: &Mount) -> bool {
    MOUNT_POINTS
        .iter()
        .any(|point| mount.target == Path::new(point))
}

/// Whether the file is in the workdir or one of its parent folders below the home folder. A client
/// finds such a file relative to its workdir, wherever the project is mounted.
fn is_projects(machine: &Machine, path: &Path) -> bool {
    let folders = machine.workdir.ancestors();
    let mut folders = folders.take_while(|folder| !machine.home.starts_with(folder));
    folders.any(|folder| path.starts_with(folder))
}

fn overwritten(rule: &Rule) -> Barrier {
    Barrier::new(rule.clause(), &rule.key, vec![Edit::removing(rule)]).overwriting()
}

fn by_flag(flag: &str) -> Edit {
    Edit::ByHand(format!("add {flag} before the image name"))
}

fn mounting(machine: &Machine, source: &Path, target: &Path) -> Vec<Edit> {
    let is_project = machine.workdir.starts_with(source);
    let options = if is_project { "" } else { ":ro" };
    let source = Shell::Posix.path(&machine.home, source);
    let target = Shell::Posix.word(&target.to_string_lossy());
    vec![by_flag(&format!("-v {source}:{target}{options}"))]
}
