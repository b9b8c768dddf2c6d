//! `devcontainer.json`: what it mounts and passes, and the lines that give it the projection. The
//! file is the project's, so nothing in it opts a file in.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::command::Command;
use super::mounts::read_only_fields;
use super::{Container, ImageQuery, Origin};
use crate::machine::Machine;
use crate::model::{Part, part_variable};
use crate::sandbox::loading::{Loading, require_a_key};
use crate::sandbox::rule::{Author, shown};
use crate::sandbox::{Barrier, Document, Edit, Repeats, to_json};
use crate::syntax::Node;
use crate::text::paths::below;
use crate::text::quote::Shell;

const INITIALIZE: &str = "initializeCommand";
const COMPOSE: &str = "dockerComposeFile";
const REMOTE_ENV: &str = "remoteEnv";
const RUN_ARGS: &str = "runArgs";
const TOOL: &str = "registry-preflight";

#[rustfmt::skip]
pub(super) const OWN_KEYS: &[&str] = &[
    "image", "build", "dockerFile", COMPOSE, "mounts", "workspaceMount", RUN_ARGS, "containerEnv", REMOTE_ENV,
    "containerUser", "remoteUser", INITIALIZE,
];

/// In the home. It is outside the projection's folder, which holds only what the tool writes.
const ENV_FILE: &str = ".cache/registry-preflight.env";

/// No path is longer, and a project's file must not make the tool build a large text.
const LONGEST_EXPANSION: usize = 4096;

pub(super) struct DevContainer {
    root: Value,
    /// The file, unless it is the one that the tool finds by itself.
    named: Option<PathBuf>,
    home: PathBuf,
    /// The container is given the file that `--shell env-file` prints.
    pub reads_env_file: bool,
}

/// The file of `--profile`, or the nearest one from the workdir up to the checkout's root.
pub(super) fn find(loading: &mut Loading<'_>) -> Result<Option<Document>> {
    if let Some(given) = loading.given {
        require_a_key(given, "a dev container", OWN_KEYS)?;
        return Ok(Some(Document {
            author: Author::Project,
            ..given.clone()
        }));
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
        let workspace = workspace_of(document).unwrap_or(&machine.workdir);
        let expand = |text: &str| expand(text, workspace, machine);

        let mounts = document.list("mounts")?.iter().map(|node| ("mounts", node));
        let own_mount = document.node("workspaceMount")?;
        for (key, node) in mounts.chain(own_mount.map(|node| ("workspaceMount", node))) {
            let origin = Origin {
                expand: &expand,
                rule: &|_, text| document.rule(key, text, node),
            };
            match node.text() {
                Some(text) => self.mounts.add_fields(key, text, &origin, machine),
                None => self.mounts.add_pairs(key, texts(node), &origin, machine),
            }
        }
        if own_mount.is_none() {
            let checkout = loading.git_root().filter(|top| workspace.starts_with(top));
            self.mount_project(machine, checkout.unwrap_or(workspace.to_owned()));
        }

        self.read_variables(document, "containerEnv")?;
        let arguments = document.list(RUN_ARGS)?;
        let words = Vec::from_iter(arguments.iter().filter_map(Node::text).map(OsString::from));
        let origin = Origin {
            expand: &expand,
            rule: &|_, text| document.rule(RUN_ARGS, text, root.get(RUN_ARGS).unwrap_or(root)),
        };
        let mut flags = Command::flags_alone(&words);
        // Our own env file is rewritten at each start, so what it holds now says nothing.
        let initialize = to_json(root.get(INITIALIZE).unwrap_or(&Node::EMPTY)).to_string();
        let is_ours = |file: &String| {
            let path = machine.absolute(expand(file));
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            path == machine.in_home(ENV_FILE)
                || (initialize.contains("env-file") && initialize.contains(&format!("/{name}")))
        };
        let count = flags.flags.len();
        flags
            .flags
            .retain(|flag| flag.name != "--env-file" || !flag.values.iter().any(is_ours));
        let is_composed = root.get(COMPOSE).is_some();
        if is_composed {
            loading.asides.push(format!(
                "{} uses Compose, whose own files are not judged",
                document.label
            ));
        } else {
            self.read_flags(&flags, &origin, loading);
        }
        self.read_variables(document, REMOTE_ENV)?;

        let user = root.text_at("remoteUser").or(root.text_at("containerUser"));
        self.user = user.map(expand).or(self.user.take());
        self.dev = Some(DevContainer {
            root: to_json(root),
            home: machine.home.clone(),
            named: loading
                .given
                .and_then(|given| given.path.as_deref().map(Path::to_owned)),
            reads_env_file: match is_composed {
                true => initialize.contains(ENV_FILE),
                false => flags.flags.len() < count,
            },
        });
        Ok(())
    }

    fn read_variables(&mut self, document: &Document, key: &str) -> Result<()> {
        for (name, node) in document.section(key)?.into_iter().flat_map(Node::entries) {
            match node.text().unwrap_or_default() {
                value if is_hosts_value(name, value) => self.variables.inherit(name),
                value => self
                    .variables
                    .assign(name, value, document.rule(key, name, node)),
            }
        }
        Ok(())
    }
}

impl DevContainer {
    /// The file does not say which engine will run it. Nothing is pulled, since the wrong one might be asked.
    pub fn image_queries(&self) -> Vec<ImageQuery> {
        let query =
            |engine: &str| ImageQuery::new(&[engine.into()], &[], self.root["image"].as_str()?);
        ["docker", "podman"].into_iter().filter_map(query).collect()
    }

    /// Whether the file already has what this edit sets, perhaps with more round it.
    pub fn has(&self, edit: &Edit) -> bool {
        let Edit::Set(keys, Value::String(wanted)) = edit else {
            return false;
        };
        let own = keys.iter().fold(&self.root, |node, key| &node[key]);
        let ours = wanted
            .split("${containerEnv:PATH}")
            .next()
            .unwrap_or(wanted);
        let filled = |own: &str| own.replace("${localEnv:HOME}", &self.home.to_string_lossy());
        own.as_str().is_some_and(|own| filled(own).contains(ours))
    }

    pub fn mounting(&self, machine: &Machine, folder: &Path, target: &str) -> Edit {
        let source = match below(&machine.home, folder) {
            Some(rest) => format!("${{localEnv:HOME}}/{}", rest.display()),
            None => folder.display().to_string(),
        };
        Edit::append("mounts", read_only_fields(&source, target))
    }

    pub fn reading_env_file(&self) -> Edit {
        match self.root.get(COMPOSE) {
            Some(_) => Edit::ByHand(format!(
                "add ${{HOME}}/{ENV_FILE} to the service's env_file in the Compose file"
            )),
            None => Edit::append(
                RUN_ARGS,
                format!("--env-file=${{localEnv:HOME}}/{ENV_FILE}"),
            ),
        }
    }

    /// An env file expands nothing, so `remoteEnv` joins a value's parts. Their text stays in the env
    /// file, since it may be an address that belongs neither in a report nor in the project.
    pub fn composing(&self, name: &str, parts: &[Part], is_list: bool) -> Edit {
        let spelled = |(index, part): (usize, &Part)| match (part.as_text(), part.variable()) {
            (Some(text), _) if name == "PATH" => text.to_owned(),
            (Some(text), _) => {
                let blank = if text.starts_with(' ') { " " } else { "" };
                format!("{blank}${{containerEnv:{}}}", part_variable(name, index))
            }
            (_, variable) if is_list => format!("${{containerEnv:{}}}", variable.unwrap_or(name)),
            (_, variable) => format!("${{localEnv:{}}}", variable.unwrap_or(name)),
        };
        let value: String = parts.iter().enumerate().map(spelled).collect();
        Edit::Set(vec![REMOTE_ENV.to_owned(), name.to_owned()], value.into())
    }

    /// Our entry in `remoteEnv` needs the env file, and must not replace one that the file has.
    pub fn beside_own_value(&self, name: &str, parts: &[Part], mut barrier: Barrier) -> Barrier {
        if let Some(Edit::Set(_, value)) = barrier.edits.first()
            && self.root[REMOTE_ENV].get(name).is_some()
        {
            let (value, name) = (value.as_str().unwrap_or_default(), shown(name));
            let step = format!("merge {value} into the {name} that {REMOTE_ENV} has");
            barrier.edits = vec![Edit::ByHand(step)];
        }
        if !self.reads_env_file && parts.iter().any(|part| part.as_text().is_some()) {
            barrier.edits.push(self.reading_env_file());
        }
        barrier
    }

    /// The edits that have the host write the projection and the env file at each start. There are
    /// none if the file already does that, with these options.
    pub fn initializing(&self, machine: &Machine, dir: &Path, options: &[String]) -> Vec<Edit> {
        let path = |path: &Path| Shell::Posix.path(&machine.home, path);
        let mut own = vec![format!("--project {}", path(dir))];
        // The command runs in the workspace's folder, also on a colleague's machine.
        let is_about_this_run = |option: &&String| {
            ["--sandbox ", "--profile ", "--workdir "]
                .iter()
                .any(|flag| option.starts_with(flag))
        };
        own.extend(
            options
                .iter()
                .filter(|option| !is_about_this_run(option))
                .cloned(),
        );
        let present = &self.root[INITIALIZE];
        let is_ours = |command: &Value| command.as_str().is_some_and(|text| text.contains(TOOL));
        let ours = [present, &present[TOOL]]
            .into_iter()
            .find(|one| is_ours(one));
        let text = ours.and_then(Value::as_str).unwrap_or_default();
        // Whoever pasted the command has put a name in the place of USER.
        let is_there = |option: &String| text.contains(option.trim_start_matches("--token USER"));
        if own.iter().all(is_there) {
            return Vec::new();
        }
        if let Some(file) = &self.named {
            let spelled = match workspace_above(file).and_then(|top| below(top, file)) {
                Some(relative) => Shell::Posix.word(&relative.to_string_lossy()),
                None => path(file),
            };
            own.insert(0, format!("--profile {spelled}"));
        }
        let command = format!(
            "mkdir -p ~/.cache && {TOOL} --sandbox container {} --shell env-file > ~/{ENV_FILE}",
            own.join(" ")
        );
        let in_object = Edit::set(&format!("{INITIALIZE}.{TOOL}"), command.clone());
        match present {
            Value::Object(_) => vec![in_object],
            Value::Null => vec![Edit::set(INITIALIZE, command)],
            _ if text.starts_with("mkdir -p ~/.cache && ") && text.ends_with(ENV_FILE) => {
                vec![Edit::set(INITIALIZE, command)]
            }
            _ => vec![Edit::ByHand(format!(
                "add `&& {command}` to the {INITIALIZE} that is there"
            ))],
        }
    }
}

/// Whether the value is the host's own value of that variable.
pub(super) fn is_hosts_value(name: &str, value: &str) -> bool {
    let inner = value
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'));
    let mut words = inner.unwrap_or_default().split(':');
    matches!(words.next(), Some("localEnv" | "env")) && words.next() == Some(name)
}

fn texts(node: &Node) -> impl Iterator<Item = (&str, &str)> {
    node.entries()
        .filter_map(|(key, node)| Some((key, node.text()?)))
}

fn workspace_of(document: &Document) -> Option<&Path> {
    workspace_above(document.path.as_deref()?)
}

/// The folder that holds `.devcontainer` or `.devcontainer.json`.
fn workspace_above(file: &Path) -> Option<&Path> {
    let is_own = |path: &&Path| path.file_stem().is_some_and(|stem| stem == ".devcontainer");
    file.ancestors().find(is_own)?.parent()
}

/// Fills in the placeholders that stand for something on the host. The result is only compared with
/// paths, and is never shown or written.
fn expand(text: &str, workspace: &Path, machine: &Machine) -> String {
    let name = workspace.file_name().unwrap_or_default().to_string_lossy();
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inner, after)) = after.split_once('}')
        && expanded.len() < LONGEST_EXPANSION
    {
        expanded += before;
        expanded += &match Vec::from_iter(inner.splitn(3, ':'))[..] {
            ["localEnv" | "env", "HOME", ..] => machine.home.to_string_lossy(),
            ["localEnv" | "env", variable, ref default @ ..] => {
                let value = machine.env.raw(variable).or(default.first().copied());
                value.unwrap_or_default().into()
            }
            ["localWorkspaceFolder"] => workspace.to_string_lossy(),
            ["localWorkspaceFolderBasename" | "containerWorkspaceFolderBasename"] => name.clone(),
            ["containerWorkspaceFolder"] => "/workspaces/app".into(),
            _ => "unknown".into(),
        };
        rest = after;
    }
    expanded + rest
}
