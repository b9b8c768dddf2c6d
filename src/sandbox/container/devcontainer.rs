//! Builds the edits to `devcontainer.json` and its Compose files that make the projection available
//! in a dev container.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::ImageQuery;
use super::initialize::Initialize;
use super::mounts::read_only_fields;
use crate::machine::Machine;
use crate::model::{Part, part_variable};
use crate::sandbox::Edit;
use crate::sandbox::rule::shown;
use crate::text::paths::below;
use crate::text::quote::Shell;

pub(super) const REMOTE_ENV: &str = "remoteEnv";
pub(super) const RUN_ARGS: &str = "runArgs";

/// The parts of a `devcontainer.json` that are needed to work out which edits it lacks.
pub(super) struct DevContainer {
    pub root: Value,
    /// The path of `devcontainer.json` if it was given with `--profile`, or `None` if the tool
    /// found the file itself.
    pub named: Option<PathBuf>,
    pub home: PathBuf,
    pub initialize: Initialize,
    /// The Compose service, if the dev container is based on Compose.
    pub service: Option<Service>,
    /// Whether the container is already given the env file that `--shell env-file` prints.
    pub reads_env_file: bool,
}

impl DevContainer {
    /// Returns image queries for both docker and podman, because `devcontainer.json` does not say
    /// which engine runs it. They never pull, because that might download the image into the wrong
    /// engine.
    pub fn image_queries(&self) -> Vec<ImageQuery> {
        let image = match &self.service {
            Some(service) => service.image.as_deref(),
            None => self.root["image"].as_str(),
        };
        let query = |engine: &str| ImageQuery::new(&[engine.into()], &[], image?);
        ["docker", "podman"].into_iter().filter_map(query).collect()
    }

    /// Whether `remoteEnv` already contains our value for this variable, possibly as part of a
    /// longer value.
    pub fn has_entry(&self, name: &str, parts: &[Part], is_list: bool) -> bool {
        let wanted = entry_for(name, parts, is_list);
        let ours = wanted
            .split("${containerEnv:PATH}")
            .next()
            .unwrap_or_default();
        let filled = |own: &str| own.replace("${localEnv:HOME}", &self.home.to_string_lossy());
        let own = self.root[REMOTE_ENV][name].as_str();
        own.is_some_and(|own| filled(own).contains(ours))
    }

    pub fn mounting(&self, folder: &Path, target: &str) -> Edit {
        match &self.service {
            Some(service) => {
                service.adding("volumes", &self.home, folder, &format!(":{target}:ro"))
            }
            None => Edit::append("mounts", read_only_fields(&self.spelled(folder), target)),
        }
    }

    pub fn reading_env_file(&self) -> Edit {
        let file = &self.initialize.env_file;
        match &self.service {
            Some(service) => service.adding("env_file", &self.home, file, ""),
            None => Edit::append(RUN_ARGS, format!("--env-file={}", self.spelled(file))),
        }
    }

    /// Formats a host path for `devcontainer.json`, using `${localEnv:HOME}` so that it also works
    /// on a colleague's machine.
    fn spelled(&self, path: &Path) -> String {
        match below(&self.home, path) {
            Some(rest) => format!("${{localEnv:HOME}}/{}", rest.display()),
            None => path.display().to_string(),
        }
    }

    /// Returns the edits that add a variable to `remoteEnv`, and the env file that its value refers
    /// to. An existing entry is never replaced: the user is asked to merge the two.
    pub fn adding_entry(&self, name: &str, parts: &[Part], is_list: bool) -> Vec<Edit> {
        let value = entry_for(name, parts, is_list);
        let edit = match self.root[REMOTE_ENV].get(name) {
            Some(_) => Edit::ByHand(format!(
                "merge {value} into the existing value of {} in {REMOTE_ENV}",
                shown(name)
            )),
            None => Edit::set_at(&[REMOTE_ENV, name], value),
        };
        let of_host = parts
            .iter()
            .filter(|part| !is_list && part.as_text().is_none());
        let mut edits = vec![edit.passing(of_host.map(|part| part.variable().unwrap_or(name)))];
        if !self.reads_env_file && parts.iter().any(|part| part.as_text().is_some()) {
            edits.push(self.reading_env_file());
        }
        edits
    }

    /// Returns the edits that make `initializeCommand` write the projection and the env file at
    /// each start. The list is empty if the command already does so with these options.
    pub fn initializing(
        &self,
        machine: &Machine,
        dir: &Path,
        options: &[String],
        is_saved: bool,
    ) -> Vec<Edit> {
        // Drop options that apply only to this invocation. The saved command runs in the workspace
        // folder, possibly on a colleague's machine.
        let is_about_this_run = |option: &String| {
            let mut flags = ["--sandbox ", "--profile ", "--workdir "].iter();
            flags.any(|flag| option.starts_with(flag))
        };
        let mut options = options.to_vec();
        options.retain(|option| !is_about_this_run(option));
        if let Some(file) = &self.named
            && self.initialize.saved.is_none()
        {
            let spelled = match workspace_above(file).and_then(|top| below(top, file)) {
                Some(relative) => Shell::Posix.word(&relative.to_string_lossy()),
                None => Shell::Posix.path(&machine.home, file),
            };
            options.insert(0, format!("--profile {spelled}"));
        }
        Vec::from_iter(self.initialize.running(machine, dir, &options, is_saved))
    }
}

/// Returns the `remoteEnv` edit that passes the host's value of a variable into the dev container.
pub(super) fn passing(name: &str) -> Edit {
    Edit::set_at(&[REMOTE_ENV, name], format!("${{localEnv:{name}}}")).passing([name])
}

/// Builds the `remoteEnv` value that joins a variable's parts, which an env file cannot do because
/// it expands nothing. Literal text stays in the env file, because it may be an address that must
/// not appear in a report or in the project.
fn entry_for(name: &str, parts: &[Part], is_list: bool) -> String {
    let spelled = |(index, part): (usize, &Part)| match (part.as_text(), part.variable()) {
        (Some(text), _) if name == "PATH" => text.to_owned(),
        (Some(text), _) => {
            let blank = if text.starts_with(' ') { " " } else { "" };
            format!("{blank}${{containerEnv:{}}}", part_variable(name, index))
        }
        (_, variable) if is_list => format!("${{containerEnv:{}}}", variable.unwrap_or(name)),
        (_, variable) => format!("${{localEnv:{}}}", variable.unwrap_or(name)),
    };
    parts.iter().enumerate().map(spelled).collect()
}

/// Returns the workspace folder of a dev container file: the folder that holds `.devcontainer` or
/// `.devcontainer.json`.
pub(super) fn workspace_above(file: &Path) -> Option<&Path> {
    let is_own = |path: &&Path| path.file_stem().is_some_and(|stem| stem == ".devcontainer");
    file.ancestors().find(is_own)?.parent()
}

/// The Compose service that runs a Compose-based dev container.
pub(super) struct Service {
    /// The service's name, in a form that is safe to show in a report, as is `file`.
    pub name: String,
    pub file: String,
    pub image: Option<String>,
    pub reads_our_env_file: bool,
}

impl Service {
    /// Returns the manual step that adds a host path to one of the service's lists, such as
    /// `volumes` or `env_file`.
    pub fn adding(&self, list: &str, home: &Path, path: &Path, ending: &str) -> Edit {
        let path = match below(home, path) {
            Some(rest) => format!("${{HOME}}/{}", rest.display()),
            None => path.display().to_string(),
        };
        Edit::ByHand(format!(
            "in {}, add to the service {}: {list}: [\"{path}{ending}\"]",
            self.file, self.name
        ))
    }
}
