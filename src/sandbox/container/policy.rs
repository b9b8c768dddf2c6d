//! What a container lets through.

use std::path::{Path, PathBuf};

use super::mounts::{Mount, read_only_fields};
use super::variables::Given;
use super::{Container, MOUNT_POINTS, Network};
use crate::machine::Machine;
use crate::model::Part;
use crate::sandbox::rule::shown;
use crate::sandbox::{Barrier, Edit, Exposure, Mask, Policy, Rule};
use crate::secret::Host;
use crate::text::paths::below;
use crate::text::quote::Shell;

/// The flag of the edits that hide a file.
pub(super) const MOUNT: &str = "--mount";

impl Policy for Container {
    fn file(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        let ways = self.mounts.ways_to(machine, path);
        if ways
            .iter()
            .any(|(inside, mount)| inside == path || is_projection(mount))
        {
            return None;
        }
        let reason = match ways.is_empty() {
            true => "it is not mounted",
            false => "it is mounted under another path",
        };
        let edits = match &self.dev {
            Some(dev) if path != grant => vec![dev.mounting(machine, grant, self.mount_point())],
            // The project's file cannot opt a file in.
            Some(_) => Vec::new(),
            None => mounting(machine, grant, grant),
        };
        Some(Barrier::new(reason, self.key("mounts", "--volume"), edits))
    }

    fn source(&self, machine: &Machine, path: &Path) -> Option<Barrier> {
        if self.place_of_source(machine, path).is_some() || self.has_stand_in(machine, path) {
            return None;
        }
        let reason = match self.mounts.places(machine, path).is_empty() {
            true => "it is not mounted",
            false => "it is not mounted where the container's user looks for it",
        };
        let edits = match below(&machine.home, path) {
            _ if self.dev.is_some() => Vec::new(),
            _ if is_projects(machine, path) => {
                let folder = path.ancestors().find(|up| machine.workdir.starts_with(up));
                mounting(machine, folder.unwrap_or(path), Path::new("/work"))
            }
            Some(rest) => {
                let home = self.home().unwrap_or("/root".into());
                mounting(machine, path, &home.join(rest))
            }
            None => mounting(machine, path, path),
        };
        Some(Barrier::new(reason, self.key("mounts", "--volume"), edits))
    }

    fn path_inside(&self, machine: &Machine, path: &Path) -> Option<PathBuf> {
        let ways = self.mounts.ways_to(machine, path);
        if ways.iter().any(|(inside, _)| inside == path) {
            return None;
        }
        let own = ways.into_iter().find(|(_, mount)| is_projection(mount));
        own.map(|(inside, _)| inside)
            .or_else(|| self.place_of_source(machine, path))
    }

    fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure> {
        let real = machine.files.resolve(path);
        let mut places = self.mounts.places(machine, path);
        let is_opted_in =
            |mount: &Mount| mount.rule.is_users() && mount.source(machine) == Some(&real);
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
            let step = "run registry-preflight again, for the lines that keep installs working";
            closing.push(Edit::ByHand(step.to_owned()));
        }
        Some(Exposure {
            // The project's file could have a variable expanded in the path inside.
            path: if self.dev.is_some() { path } else { inside }.to_owned(),
            grant: Some(first.rule.clone()),
            field: first.rule.key.clone(),
            is_opted_in: is_opted_in(first),
            is_unconfined: false,
            closing,
            closed_mask: Mask::Missing,
        })
    }

    fn writer(&self, machine: &Machine, path: &Path) -> Option<Rule> {
        let places = self.mounts.places(machine, path);
        let (_, mount) = places.iter().find(|(_, mount)| mount.is_writable)?;
        Some(mount.rule.clone())
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        match self.variables.get(name) {
            Some(Given::Inherited) => None,
            // It leads the client to a file that is mounted for the purpose.
            Some(Given::Assigned { value, .. }) if self.is_target(value.as_ref()) => None,
            Some(Given::Assigned { rule, .. }) => Some(overwritten(rule)),
            None => Some(self.not_passed(match &self.dev {
                Some(dev) => dev.composing(name, &[Part::Variable(name.to_owned())], false),
                None => by_flag(&format!("-e {}", shown(name))),
            })),
        }
    }

    fn export(&self, name: &str, value: &str) -> Option<Barrier> {
        match (self.variables.get(name), &self.dev) {
            (Some(Given::Assigned { value: own, .. }), _) if own == value => None,
            (Some(Given::Assigned { rule, .. }), _) => Some(overwritten(rule)),
            (_, Some(dev)) if dev.reads_env_file => None,
            (None, Some(dev)) => Some(self.not_passed(dev.reading_env_file())),
            (None, None) if name == "PATH" => Some(self.not_passed(Edit::ByHand(
                "launch through registry-preflight run, which keeps the image's own PATH".into(),
            ))),
            _ => self.variable(name),
        }
    }

    fn composed(&self, name: &str, parts: &[Part]) -> Option<Barrier> {
        let is_list = parts.iter().any(|part| part.variable() == Some(name));
        let given = self.variables.get(name);
        if let Some(dev) = &self.dev {
            let edit = dev.composing(name, parts, is_list);
            return match given {
                _ if dev.has(&edit) => None,
                Some(Given::Assigned { rule, .. }) if !is_list => Some(overwritten(rule)),
                _ => Some(dev.beside_own_value(name, parts, self.not_passed(edit))),
            };
        }
        let value = match given {
            Some(Given::Assigned { value, .. }) => Some(value),
            Some(Given::Inherited) => return None,
            None => self.variables.merged.get(name),
        };
        let has_ours = |value: &String| {
            let mut texts = parts.iter().filter_map(Part::as_text);
            texts.all(|text| value.contains(text.trim_matches([' ', ':'])))
        };
        match value {
            Some(value) if is_list && has_ours(value) => None,
            None if is_list => Some(Barrier::new(
                "the engine did not tell the image's own value, which would be lost",
                "--env",
                vec![Edit::ByHand("pull the image, and launch again".to_owned())],
            )),
            _ => self.variable(name),
        }
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        let field = self.key("runArgs", "--network");
        let barrier = match &self.network {
            Network::Off(rule) => {
                Barrier::new(rule.clause(), field, vec![Edit::Remove(rule.clone())])
            }
            Network::Own if host.is_loopback() => {
                let place = self.key("runArgs", "the launcher's flags");
                let step = format!(
                    "add --network=host to {place}, which opens every port of this machine"
                );
                let reason = "the container has a loopback of its own";
                Barrier::new(reason, field, vec![Edit::ByHand(step)])
            }
            _ => return None,
        };
        Some(barrier.deliberate())
    }

    fn may_have_proxy(&self) -> bool {
        false
    }
}

impl Container {
    fn key(&self, in_file: &'static str, on_command_line: &'static str) -> &'static str {
        match self.dev {
            Some(_) => in_file,
            None => on_command_line,
        }
    }

    fn not_passed(&self, edit: Edit) -> Barrier {
        let field = self.key("remoteEnv", "--env");
        Barrier::new("it is not passed to the container", field, vec![edit])
    }

    fn is_target(&self, inside: &Path) -> bool {
        self.mounts.iter().any(|mount| mount.target == inside) && inside.is_absolute()
    }

    /// The home inside, unless only the image knows it.
    fn home(&self) -> Option<PathBuf> {
        if let Some(Given::Assigned { value, .. }) = self.variables.get("HOME") {
            return Some(value.into());
        }
        match self.user.as_deref()?.split(':').next()? {
            "root" | "0" => Some("/root".into()),
            name if name.parse::<u32>().is_err() => Some(Path::new("/home").join(name)),
            _ => None,
        }
    }

    /// Whether a client looks at this path inside for the file that the host's home has at `rest`.
    fn is_in_home(&self, machine: &Machine, inside: &Path, rest: &Path, mount: &Mount) -> bool {
        let depth = rest.components().count();
        let Some(home) = inside
            .ancestors()
            .nth(depth)
            .filter(|_| inside.ends_with(rest))
        else {
            return false;
        };
        match self.home() {
            _ if matches!(self.variables.get("HOME"), Some(Given::Inherited)) => {
                home == machine.home
            }
            Some(known) => home == known,
            None if home == Path::new("/root") => self.user.is_none(),
            // Whoever spells out a user's home means that user. The host's whole home says nothing.
            None => {
                home.parent() == Some(Path::new("/home"))
                    && (home != machine.home || !home.starts_with(&mount.target))
            }
        }
    }

    /// The path inside at which a client finds this registry file of the host's.
    fn place_of_source(&self, machine: &Machine, path: &Path) -> Option<PathBuf> {
        let is_found = |(inside, mount): &(PathBuf, &Mount)| {
            let is_usual = match below(&machine.home, path) {
                Some(rest) => self.is_in_home(machine, inside, rest, mount),
                None => inside == path,
            };
            is_usual
                || is_projects(machine, path)
                || self
                    .variables
                    .assigned()
                    .any(|value| inside == Path::new(value))
        };
        let ways = self.mounts.ways_to(machine, path);
        ways.into_iter().find(is_found).map(|(inside, _)| inside)
    }

    /// Whether the user mounts another file in this one's place. A projection would displace that.
    fn has_stand_in(&self, machine: &Machine, path: &Path) -> bool {
        let Some(rest) = below(&machine.home, path) else {
            return false;
        };
        self.mounts.iter().any(|mount| {
            mount.rule.is_users()
                && self.is_in_home(machine, &mount.target, rest, mount)
                && mount
                    .source(machine)
                    .is_some_and(|source| machine.files.is_file(source))
        })
    }
}

fn is_projection(mount: &Mount) -> bool {
    MOUNT_POINTS
        .iter()
        .any(|point| mount.target == Path::new(point))
}

/// A client finds such a file from its workdir, wherever the project is mounted.
fn is_projects(machine: &Machine, path: &Path) -> bool {
    let mut folders = machine
        .workdir
        .ancestors()
        .take_while(|folder| !machine.home.starts_with(folder));
    folders.any(|folder| path.starts_with(folder))
}

fn overwritten(rule: &Rule) -> Barrier {
    Barrier::new(rule.clause(), &rule.key, vec![Edit::Remove(rule.clone())]).overwriting()
}

fn by_flag(flag: &str) -> Edit {
    Edit::ByHand(format!("add {flag} before the image's name"))
}

fn mounting(machine: &Machine, source: &Path, target: &Path) -> Vec<Edit> {
    let shell = Shell::Posix;
    let options = if machine.workdir.starts_with(source) {
        ""
    } else {
        ":ro"
    };
    let (source, target) = (
        shell.path(&machine.home, source),
        shell.word(&target.to_string_lossy()),
    );
    vec![by_flag(&format!("-v {source}:{target}{options}"))]
}
