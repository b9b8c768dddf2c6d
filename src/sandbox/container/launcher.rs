//! The flags that `run` puts before the image. The command's own words stay as they are.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::mounts::{read_only_fields, source_and_target};
use super::policy::MOUNT;
use super::variables::Given;
use super::{Container, ImageQuery, ImageValue, Network, engine};
use crate::model::Part;
use crate::sandbox::facts::Initializer;
use crate::sandbox::launcher::{Change, Launcher};
use crate::sandbox::{Channel, Composed, Edit, Launch, LaunchFile, Policy, SandboxFacts};

const ON_EXPOSING: &str = "It also shows in `docker inspect` and `podman inspect`, and the engine keeps it on disk until the container is removed.";

/// What both engines give a container whose image sets no `PATH`.
const ENGINES_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// What covers a file of this name. Its client stops at an empty one, so `/dev/null` will not do.
const BLANK_FILES: [(&str, &str); 2] = [
    ("settings.xml", "<settings/>\n"),
    ("NuGet.Config", "<configuration/>\n"),
];

/// The flags that would have a probe collide with the user's own container, or outlast it.
#[rustfmt::skip]
const NOT_FOR_A_PROBE: [&str; 12] = [
    "--name", "--replace", "--restart", "--cidfile", "--rmi", "-p", "--publish", "-a", "--attach", "--pull",
    "--entrypoint", "--ip",
];

impl Launcher for Container {
    fn facts(&self) -> SandboxFacts {
        // Images name their programs in variables such as YARN_VERSION and BUN_INSTALL_BIN.
        let variables = self.image.variables.keys().map(String::as_str);
        let texts = self.command.inner_words().chain(variables);
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
        SandboxFacts {
            is_offline: matches!(self.network, Network::Off(_)),
            supplied: self.variables.supplied(&self.image.variables),
            program_hints: words.map(str::to_ascii_lowercase).collect(),
            takes_overlay: self.dev.is_none(),
            at_launch: Channel::Settings,
            advice_on_exposing: Some(ON_EXPOSING),
            mount_point: Some(self.mount_point()),
            initializer: self.dev.as_ref().map(|dev| {
                let saved = dev.initialize.saved.as_ref();
                Initializer {
                    dir: dev.initialize.dir.clone(),
                    tokens: saved.map(|saved| saved.values("--token").map(str::to_owned).collect()),
                }
            }),
            outlives_launcher: !self.command.ends_with_launcher(),
            launcher_name: Some(match self.command.is_podman() {
                true => "podman run",
                false => "docker run",
            }),
            ..SandboxFacts::default()
        }
    }

    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let (machine, overlay) = (&*self.machine, change.overlay);
        let mut flags: Vec<(&str, String)> = Vec::new();
        for folder in &overlay.readable {
            ensure!(
                !engine::is_remote(&self.command, machine),
                "the engine is on another machine, where your registries' settings cannot be mounted. Select an engine on this machine, or launch without run"
            );
            flags.push(self.mounting(folder, self.mount_point()));
        }
        let mut launch = self.cover_files(change, &mut flags);
        // A value that the user's own flags give stands, and is reported. Ours are never the
        // launcher's own variables, since the engine reads some of them too.
        let is_open =
            |name: &str| !matches!(self.variables.get(name), Some(Given::Assigned { .. }));
        let assigned = overlay.assigned.iter().filter(|(name, _)| is_open(name));
        flags.extend(assigned.map(|(name, value)| ("-e", format!("{name}={value}"))));
        let passed = overlay.passed.iter().filter(|passed| is_open(&passed.name));
        flags.extend(passed.map(|passed| ("-e", passed.name.clone())));
        for list in &overlay.composed {
            flags.extend(self.extending(list, &mut launch));
        }

        let added = flags
            .into_iter()
            .flat_map(|(flag, value)| [flag.into(), value.into()]);
        let words = &self.command.flags;
        launch.words = words.rewritten(&[], words.end, added.collect());
        Ok(launch)
    }

    fn image_queries(&self) -> Vec<ImageQuery> {
        let command = &self.command;
        match &self.dev {
            Some(dev) => dev.image_queries(),
            None if command.flags.is_on("--rootfs")
                || engine::is_remote(command, &self.machine) =>
            {
                Vec::new()
            }
            None => Vec::from_iter(command.image_query()),
        }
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

    fn running_first(&self, dir: &Path, options: &[String], is_saved: bool) -> Option<Vec<Edit>> {
        let dev = self.dev.as_ref()?;
        Some(dev.initializing(&self.machine, dir, options, is_saved))
    }
}

impl Container {
    /// Under SELinux a container reads only what has its label, which `z` asks for. Elsewhere on
    /// Linux the engines ignore that. docker has it for `-v` alone, which takes no colon in a path.
    fn mounting(&self, source: &Path, target: &str) -> (&'static str, String) {
        let source = source.to_string_lossy();
        if self.machine.is_macos {
            (MOUNT, read_only_fields(&source, target))
        } else if !source.contains(':') && !target.contains(':') {
            ("-v", format!("{source}:{target}:ro,z"))
        } else if self.command.is_podman() {
            (MOUNT, read_only_fields(&source, target) + ",relabel=shared")
        } else {
            (MOUNT, read_only_fields(&source, target))
        }
    }

    /// Adds the mounts that hide the files of exposed logins. The launch has the files that they name.
    fn cover_files(&self, change: &Change<'_>, flags: &mut Vec<(&str, String)>) -> Launch {
        let mut blanked = Vec::new();
        for edit in change.edits {
            let Edit::Append(_, serde_json::Value::String(fields)) = edit else {
                continue;
            };
            let (_, target) = source_and_target(fields);
            let is_its_name = |name: &str| target.to_lowercase().ends_with(&name.to_lowercase());
            match BLANK_FILES.iter().find(|(name, _)| is_its_name(name)) {
                Some((name, _)) => blanked.push((name, target)),
                None => flags.push((MOUNT, fields.clone())),
            }
        }
        if blanked.is_empty() {
            return Launch::default();
        }
        let files = BLANK_FILES.map(|(name, text)| LaunchFile {
            name: name.to_owned(),
            text: text.to_owned(),
            is_piped: false,
            must_be_regular: false,
        });
        let launch = change.with_files(files.into(), |_| Vec::new());
        for (name, target) in blanked {
            flags.push(self.mounting(&launch.folder.join(name), &target));
        }
        launch
    }

    /// The flag that adds our piece to a list. None where the container's own value would be lost.
    fn extending(&self, list: &Composed, launch: &mut Launch) -> Option<(&'static str, String)> {
        let name = &list.name;
        let is_path = name == "PATH";
        let default = if is_path { ENGINES_PATH } else { list.default };
        let with = |own: &str| {
            let texts = list.parts.iter().map(|part| part.as_text().unwrap_or(own));
            match own {
                "" => String::from_iter(texts).trim_matches([' ', ':']).to_owned(),
                _ => String::from_iter(texts),
            }
        };
        if list.is_often_the_images && self.image_value(name) == ImageValue::Unknown {
            return None;
        }
        let own = self.value(name).unwrap_or_default();
        let value = with(if own.is_empty() { default } else { own });
        // A list of options can hold a password, which must stay off the command line.
        if !own.is_empty() && matches!(list.parts[0], Part::Variable(_)) {
            launch.variables.push((name.clone(), value));
            return Some(("-e", name.clone()));
        }
        Some(("-e", format!("{name}={value}")))
    }
}
