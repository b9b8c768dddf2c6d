//! `devcontainer.json`: what it mounts and passes, and the lines that give it the projection. The
//! file is the project's, so nothing in it opts a file in.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::command::EngineCommand;
use super::compose::{self, Service};
use super::initialize::{self, Initialize};
use super::mounts::{read_only_fields, source_and_target};
use super::{Container, FlagSource, ImageQuery};
use crate::machine::Machine;

use super::variables::is_hosts_value;
use crate::model::{Part, part_variable};
use crate::sandbox::loading::{Loading, require_a_key};
use crate::sandbox::rule::{Author, shown};
use crate::sandbox::{Document, Edit, Repeats, expansion, to_json};
use crate::syntax::Node;
use crate::text::paths::below;
use crate::text::quote::Shell;

const REMOTE_ENV: &str = "remoteEnv";
const RUN_ARGS: &str = "runArgs";

#[rustfmt::skip]
pub(super) const OWN_KEYS: &[&str] = &[
    "image", "build", "dockerFile", compose::KEY, "mounts", "workspaceMount", RUN_ARGS, "containerEnv", REMOTE_ENV,
    "containerUser", "remoteUser", initialize::KEY,
];

pub(super) struct DevContainer {
    root: Value,
    /// The file, unless it is the one that the tool finds by itself.
    named: Option<PathBuf>,
    home: PathBuf,
    pub initialize: Initialize,
    /// None unless it is based on Compose.
    service: Option<Service>,
    /// The container is given the file that `--shell env-file` prints.
    pub reads_env_file: bool,
}

/// The file of `--profile`, or the nearest one from the workdir up to the checkout's root.
pub(super) fn find(loading: &mut Loading<'_>) -> Result<Option<Document>> {
    if let Some(given) = loading.given {
        require_a_key(given, "a dev container", OWN_KEYS)?;
        return Ok(Some(given.clone().by(Author::Project)));
    }
    let machine = loading.machine;
    let top = loading.git_root().unwrap_or(machine.workdir.clone());
    let folders = machine.workdir.ancestors();
    for folder in folders.take_while(|folder| folder.starts_with(&top)) {
        let own = folder.join(".devcontainer");
        let mut files = vec![own.join("devcontainer.json"), own.with_extension("json")];
        let variants = machine.files.list(&own).into_iter();
        files.extend(variants.map(|name| own.join(name).join("devcontainer.json")));
        files.retain(|file| machine.files.is_file(file));
        if let Some(first) = files.first() {
            loading.asides.extend((files.len() > 1).then(|| {
                "the project has several dev containers, and --profile selects another".to_owned()
            }));
            return loading.find_in_project(first);
        }
    }
    Ok(None)
}

impl Container {
    pub(super) fn read_devcontainer(
        &mut self,
        mut document: Document,
        loading: &mut Loading<'_>,
    ) -> Result<()> {
        let machine = loading.machine;
        loading.take_in(&mut document, &[], Repeats::LastCounts);
        let (document, root) = (&document, &document.root);
        let workspace = document.path.as_deref().and_then(workspace_above);
        let workspace = workspace.unwrap_or(&machine.workdir);
        let expand = |text: &str| expansion::as_devcontainer(text, workspace, machine);

        let file = document.path.as_deref().unwrap_or(&machine.workdir);
        let present = to_json(root.get(initialize::KEY).unwrap_or(&Node::EMPTY));
        let initialize = Initialize::read(present, file, machine);
        let service = root.get(compose::KEY);
        let service = service.map(|_| self.read_service(document, &initialize.env_file, loading));

        let mounts = document.list("mounts")?.iter().map(|node| ("mounts", node));
        let own_mount = document.node("workspaceMount")?;
        let own_mount = own_mount.filter(|_| service.is_none());
        for (key, node) in mounts.chain(own_mount.map(|node| ("workspaceMount", node))) {
            let fields = mount_fields(node);
            let (source, target) = source_and_target(&fields);
            let origin = FlagSource {
                expand: &expand,
                rule: &|_, _| document.rule(key, &source, node),
            };
            // The CLI hands Compose the source and the target alone, and so drops `readonly`.
            let volume = format!("{source}:{target}");
            match service {
                Some(_) => self.mounts.add_volume(key, &volume, &origin),
                None => self.mounts.add_fields(key, &fields, &origin),
            }
        }
        if own_mount.is_none() {
            let checkout = loading.git_root().filter(|top| workspace.starts_with(top));
            self.mount_project(checkout.unwrap_or(workspace.to_owned()));
        }

        self.read_variables(document, "containerEnv")?;
        let reads_env_file = match &service {
            Some(service) => service.reads_our_env_file,
            None => self.read_run_args(document, &expand, &initialize.env_file, loading)?,
        };
        self.read_variables(document, REMOTE_ENV)?;

        let user = root.text_at("remoteUser").or(root.text_at("containerUser"));
        self.user = user.map(expand).or(self.user.take());
        self.dev = Some(DevContainer {
            root: to_json(root),
            home: machine.home.clone(),
            named: loading
                .given
                .and(document.path.as_deref())
                .map(Path::to_owned),
            initialize,
            service,
            reads_env_file,
        });
        Ok(())
    }

    /// Reads `runArgs`. Returns whether they pass the projection's env file to the engine.
    fn read_run_args(
        &mut self,
        document: &Document,
        expand: &dyn Fn(&str) -> String,
        our_env_file: &Path,
        loading: &mut Loading<'_>,
    ) -> Result<bool> {
        let (machine, root) = (loading.machine, &document.root);
        let arguments = document.list(RUN_ARGS)?;
        let words = Vec::from_iter(arguments.iter().filter_map(Node::text).map(OsString::from));
        let origin = FlagSource {
            expand,
            rule: &|_, text| document.rule(RUN_ARGS, text, root.get(RUN_ARGS).unwrap_or(root)),
        };
        let mut flags = EngineCommand::flags_alone(&words);
        // Our own env file is rewritten at each start, so what it holds now says nothing.
        let is_ours = |file: &String| {
            let path = machine.absolute(expand(file));
            path == our_env_file || path.ends_with("registry-preflight.env")
        };
        let count = flags.flags.len();
        flags
            .flags
            .retain(|flag| flag.name != "--env-file" || !flag.values.iter().any(is_ours));
        self.read_flags(&flags, &origin, loading);
        Ok(flags.flags.len() < count)
    }

    fn read_variables(&mut self, document: &Document, key: &str) -> Result<()> {
        for (name, node) in document.section(key)?.into_iter().flat_map(Node::entries) {
            let (value, rule) = (
                node.text().unwrap_or_default(),
                document.rule(key, name, node),
            );
            match is_hosts_value(name, value) {
                true => self.variables.inherit(name),
                false => self.variables.assign(name, value, rule),
            }
        }
        Ok(())
    }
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

/// A mount as the CLI hands it to the engine. It joins three keys of an object with commas, and
/// ignores the others.
fn mount_fields(node: &Node) -> String {
    let field = |key: &str| Some(format!("{key}={}", node.text_at(key)?));
    let joined = || Vec::from_iter(["type", "source", "target"].into_iter().filter_map(field));
    node.text()
        .map_or_else(|| joined().join(","), str::to_owned)
}

/// The folder that holds `.devcontainer` or `.devcontainer.json`.
fn workspace_above(file: &Path) -> Option<&Path> {
    let is_own = |path: &&Path| path.file_stem().is_some_and(|stem| stem == ".devcontainer");
    file.ancestors().find(is_own)?.parent()
}
