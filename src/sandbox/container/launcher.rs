//! The flags that `run` puts before the image. The command's own words stay as they are.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Container;
use super::mounts::read_only_fields;
use super::policy::MOUNT;
use super::variables::Given;
use crate::machine::Machine;
use crate::model::Part;
use crate::sandbox::launcher::{Change, Launcher};
use crate::sandbox::{Abilities, Composed, Edit, Launch, Passage};

const ON_EXPOSING: &str = "It also shows in `docker inspect` and `podman inspect`, and the engine keeps it on disk until the container is removed.";

/// What both engines give a container whose image sets no `PATH`.
const ENGINES_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The flags that would have a probe collide with the user's own container, or outlast it.
#[rustfmt::skip]
const NOT_FOR_A_PROBE: [&str; 12] = [
    "--name", "--replace", "--restart", "--cidfile", "--rmi", "-p", "--publish", "-a", "--attach", "--pull",
    "--entrypoint", "--ip",
];

impl Launcher for Container {
    fn abilities(&self, _: &Machine) -> Abilities {
        Abilities {
            takes_overlay: self.dev.is_none(),
            at_launch: Passage::Settings,
            advice_on_exposing: Some(ON_EXPOSING),
            mount_point: Some(self.mount_point()),
            reads_env_file: self.dev.is_some(),
            outlives_launcher: !self.command.ends_with_launcher(),
            launcher_name: Some(match self.command.is_podman() {
                true => "podman run",
                false => "docker run",
            }),
            ..Abilities::default()
        }
    }

    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let (machine, overlay) = (change.machine, change.overlay);
        let mut launch = Launch::default();
        let mut flags: Vec<(&str, String)> = Vec::new();
        for folder in &overlay.readable {
            ensure!(
                !self.command.is_remote(machine),
                "the engine is on another machine, where run cannot mount your registries' settings"
            );
            flags.push(self.mounting(machine, folder));
        }
        for edit in change.edits {
            if let Edit::Append(_, fields) = edit {
                flags.extend(fields.as_str().map(|fields| (MOUNT, fields.to_owned())));
            }
        }
        // A value that the user's own flags give stands, and is reported. Ours are never the
        // launcher's own variables, since the engine reads some of them too.
        let is_open =
            |name: &str| !matches!(self.variables.get(name), Some(Given::Assigned { .. }));
        let assigned = overlay.assigned.iter().filter(|(name, _)| is_open(name));
        flags.extend(assigned.map(|(name, value)| ("-e", format!("{name}={value}"))));
        let passed = overlay.passed.iter().filter(|passed| is_open(&passed.name));
        flags.extend(passed.map(|passed| ("-e", passed.name.clone())));
        for list in &overlay.composed {
            flags.extend(self.extending(change, list, &mut launch));
        }

        let added = flags
            .into_iter()
            .flat_map(|(flag, value)| [flag.into(), value.into()]);
        let words = &self.command.flags;
        launch.words = words.rewritten(&[], words.end, added.collect());
        Ok(launch)
    }

    /// podman merges a list by itself. For docker, the engine is asked for the image's variables.
    fn question(&self, machine: &Machine, lists: &[Composed]) -> Option<Vec<OsString>> {
        let (head, image) = (&self.command.head, self.command.image()?);
        let is_images = |list: &Composed| self.variables.value(&list.name, machine).is_none();
        if self.command.is_podman() || !lists.iter().any(is_images) {
            return None;
        }
        let question = [
            "image",
            "inspect",
            "--format",
            "{{json .Config.Env}}",
            image,
        ];
        Some([&head.all[..head.end], &question.map(OsString::from)].concat())
    }

    fn probe(&self, script: &str) -> Result<Vec<OsString>> {
        let command = &self.command;
        let (subcommand, image) = command
            .subcommand
            .zip(command.image)
            .context("--verify needs the words of `docker run` or `podman run`, with an image")?;
        let mut words = command.flags.clone();
        words.all.truncate(image + 1);
        words.all[subcommand] = "run".into();
        let own = [
            "--rm",
            "--pull=never",
            "--detach=false",
            "--tty=false",
            "--entrypoint=/bin/sh",
        ];
        let mut words = words.rewritten(&NOT_FOR_A_PROBE, words.end, own.map(Into::into).into());
        words.extend(["-c", script].map(OsString::from));
        Ok(words)
    }

    fn running_first(
        &self,
        machine: &Machine,
        dir: &Path,
        options: &[String],
    ) -> Option<Vec<Edit>> {
        Some(self.dev.as_ref()?.initializing(machine, dir, options))
    }
}

impl Container {
    /// Under SELinux a container reads only what has its label, which `z` asks for. Elsewhere on
    /// Linux the engines ignore that. docker has it for `-v` alone, which takes no colon in a path.
    fn mounting(&self, machine: &Machine, folder: &Path) -> (&'static str, String) {
        let (source, target) = (folder.to_string_lossy(), self.mount_point());
        if machine.is_macos {
            (MOUNT, read_only_fields(&source, target))
        } else if !source.contains(':') {
            ("-v", format!("{source}:{target}:ro,z"))
        } else if self.command.is_podman() {
            (MOUNT, read_only_fields(&source, target) + ",relabel=shared")
        } else {
            (MOUNT, read_only_fields(&source, target))
        }
    }

    /// The flag that adds our piece to a list. None where the container's own value would be lost.
    fn extending(
        &self,
        change: &Change<'_>,
        list: &Composed,
        launch: &mut Launch,
    ) -> Option<(&'static str, String)> {
        let name = &list.name;
        let default = if name == "PATH" {
            ENGINES_PATH
        } else {
            list.default
        };
        let with = |own: &str| {
            let texts = list.parts.iter().map(|part| part.as_text().unwrap_or(own));
            match own {
                "" => String::from_iter(texts).trim_matches([' ', ':']).to_owned(),
                _ => String::from_iter(texts),
            }
        };
        let own = match self.variables.value(name, change.machine) {
            Some(value) => value.to_owned(),
            None if self.command.is_podman() => {
                // Each `--env-merge` sees what the earlier ones have made.
                let own = match default {
                    "" => format!("${{{name}}}"),
                    _ => format!("${{{name}:-{default}}}"),
                };
                return Some(("--env-merge", format!("{name}={}", with(&own))));
            }
            None => match change.overlay.answer.as_deref().map(images_variables) {
                Some(Some(variables)) => variables
                    .iter()
                    .rev()
                    .find_map(|entry| entry.strip_prefix(name.as_str())?.strip_prefix('='))
                    .unwrap_or_default()
                    .to_owned(),
                Some(None) if list.is_often_the_images => return None,
                _ => String::new(),
            },
        };
        let value = with(if own.is_empty() { default } else { &own });
        // A list of options can hold a password, which must stay off the command line.
        if !own.is_empty() && matches!(list.parts[0], Part::Variable(_)) {
            launch.variables.push((name.clone(), value));
            return Some(("-e", name.clone()));
        }
        Some(("-e", format!("{name}={value}")))
    }
}

/// None where the engine gave no answer, as for an image that is not pulled yet.
fn images_variables(answer: &str) -> Option<Vec<String>> {
    let list: Option<Vec<String>> = serde_json::from_str(answer).ok()?;
    Some(list.unwrap_or_default())
}
