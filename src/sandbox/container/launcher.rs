//! Builds the mount and environment flags that `registry-preflight run` inserts before the image
//! name. The user's own arguments are left unchanged.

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

const ON_EXPOSING: &str = "The token also appears in `docker inspect` and `podman inspect`, and stays on disk until the container is removed.";

/// The `PATH` that docker and podman use when the image sets none.
const ENGINES_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Minimal valid contents to mount over a hidden file, by file name. Maven and NuGet fail on an
/// empty file, so `/dev/null` cannot be used for these.
const BLANK_FILES: [(&str, &str); 2] = [
    ("settings.xml", "<settings/>\n"),
    ("NuGet.Config", "<configuration/>\n"),
];

/// The flags to drop from the `--verify` container, because they would make it conflict with the
/// user's own container or outlive the probe.
#[rustfmt::skip]
const NOT_FOR_A_PROBE: [&str; 12] = [
    "--name", "--replace", "--restart", "--cidfile", "--rmi", "-p", "--publish", "-a", "--attach", "--pull",
    "--entrypoint", "--ip",
];

impl Launcher for Container {
    fn facts(&self) -> SandboxFacts {
        // Variables such as `YARN_VERSION` and `BUN_INSTALL_BIN` reveal which clients an image
        // contains.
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
                "the container engine is on another machine, so your registry settings cannot be mounted. Select a local engine, or start the container without registry-preflight run"
            );
            flags.push(self.mounting(folder, self.mount_point()));
        }
        let mut launch = self.cover_files(change, &mut flags);
        // A value set by the user's own flags is kept, and reported. Our values go in `-e` flags
        // rather than the launcher's environment, because the engine itself reads some of these
        // variables.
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
            .context("--verify needs a full `docker run` or `podman run` command after --, including the image")?;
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
    /// Returns the flag and value that mount `source` read-only. Under SELinux a container can read
    /// only files relabelled for it, which the `z` option requests and other Linux systems ignore.
    /// docker supports `z` only with `-v`, which cannot take a path that contains a colon.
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

    /// Adds to `flags` the mounts that hide files with exposed logins. Returns a `Launch` with any
    /// blank files that those mounts need.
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

    /// Returns the `-e` flag that adds our item to a list variable such as `PATH`. Returns `None`
    /// if the image's value is unknown and would be overwritten.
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
