//! Finds `devcontainer.json`, and reads its mounts and environment variables. The file belongs to
//! the project, so nothing in it counts as the user's consent to expose a secret.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::Container;
use super::command::EngineCommand;
use super::compose;
use super::devcontainer::DevContainer;
use super::devcontainer::{REMOTE_ENV, RUN_ARGS, workspace_above};
use super::initialize::{self, Initialize};
use super::mounts::FlagSource;
use super::mounts::source_and_target;
use super::variables::is_hosts_value;
use crate::sandbox::loading::{Loading, require_a_key};
use crate::sandbox::rule::Author;
use crate::sandbox::{Document, Repeats, expansion, to_json};
use crate::syntax::Node;

#[rustfmt::skip]
pub(super) const OWN_KEYS: &[&str] = &[
    "image", "build", "dockerFile", compose::KEY, "mounts", "workspaceMount", RUN_ARGS, "containerEnv", REMOTE_ENV,
    "containerUser", "remoteUser", initialize::KEY,
];

/// Loads the `devcontainer.json` given with `--profile`, or else the nearest one between the
/// workdir and the repository's root.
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
                "the project has several dev containers, and only the first was checked. Use --profile to check another".to_owned()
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
            // The dev container CLI passes only the source and the target to Compose, so `readonly`
            // is lost.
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

    /// Reads the flags in `runArgs`. Returns whether they pass the projection's env file to the
    /// engine.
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
        // Skip our own env file: it is rewritten at each start, so its current content is
        // irrelevant.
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

/// Returns a dev container mount as the `--mount` value that the CLI passes to the engine. For an
/// object, the CLI uses only `type`, `source` and `target`.
fn mount_fields(node: &Node) -> String {
    let field = |key: &str| Some(format!("{key}={}", node.text_at(key)?));
    let joined = || Vec::from_iter(["type", "source", "target"].into_iter().filter_map(field));
    node.text()
        .map_or_else(|| joined().join(","), str::to_owned)
}
