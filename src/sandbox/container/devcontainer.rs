//! A dev container, and the lines of its files that give it the projection.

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

pub(super) struct DevContainer {
    pub root: Value,
    /// The file, unless it is the one that the tool finds by itself.
    pub named: Option<PathBuf>,
    pub home: PathBuf,
    pub initialize: Initialize,
    /// None unless it is based on Compose.
    pub service: Option<Service>,
    /// The container is given the file that `--shell env-file` prints.
    pub reads_env_file: bool,
}

impl DevContainer {
    /// The file does not say which engine will run it. Nothing is pulled, since the wrong one might be asked.
    pub fn image_queries(&self) -> Vec<ImageQuery> {
        let image = match &self.service {
            Some(service) => service.image.as_deref(),
            None => self.root["image"].as_str(),
        };
        let query = |engine: &str| ImageQuery::new(&[engine.into()], &[], image?);
        ["docker", "podman"].into_iter().filter_map(query).collect()
    }

    /// Whether `remoteEnv` already has our entry for this variable, perhaps with more round it.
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

    /// A path of the host's, as it also holds in a colleague's home.
    fn spelled(&self, path: &Path) -> String {
        match below(&self.home, path) {
            Some(rest) => format!("${{localEnv:HOME}}/{}", rest.display()),
            None => path.display().to_string(),
        }
    }

    /// The edits that add our entry to `remoteEnv`. It needs the env file, and must not replace an entry that the file has.
    pub fn adding_entry(&self, name: &str, parts: &[Part], is_list: bool) -> Vec<Edit> {
        let value = entry_for(name, parts, is_list);
        let edit = match self.root[REMOTE_ENV].get(name) {
            Some(_) => Edit::ByHand(format!(
                "merge {value} into the {} that {REMOTE_ENV} has",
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

    /// The edits that have the host write the projection and the env file at each start. There are
    /// none if the file already does that, with these options.
    pub fn initializing(
        &self,
        machine: &Machine,
        dir: &Path,
        options: &[String],
        is_saved: bool,
    ) -> Vec<Edit> {
        // The command runs in the workspace's folder, also on a colleague's machine.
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

/// The edit that gives the container the host's value of this variable.
pub(super) fn passing(name: &str) -> Edit {
    Edit::set_at(&[REMOTE_ENV, name], format!("${{localEnv:{name}}}")).passing([name])
}

/// An env file expands nothing, so `remoteEnv` joins a value's parts. Their text stays in the env
/// file, since it may be an address that belongs neither in a report nor in the project.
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

/// The folder that holds `.devcontainer` or `.devcontainer.json`.
pub(super) fn workspace_above(file: &Path) -> Option<&Path> {
    let is_own = |path: &&Path| path.file_stem().is_some_and(|stem| stem == ".devcontainer");
    file.ancestors().find(is_own)?.parent()
}

/// The service of a dev container that is based on Compose.
pub(super) struct Service {
    /// The service's name and its file's, as a report may show them.
    pub name: String,
    pub file: String,
    pub image: Option<String>,
    pub reads_our_env_file: bool,
}

impl Service {
    /// The step that adds an item with this path of the host's to one of the service's lists.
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
