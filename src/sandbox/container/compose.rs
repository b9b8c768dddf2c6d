//! Reads the Compose service of a Compose-based dev container. For these, the dev container CLI
//! ignores `runArgs` and drops `readonly` from `mounts`, so the projection must be added to the
//! service itself.

use std::path::{Path, PathBuf};

use super::devcontainer::Service;
use super::mounts::FlagSource;
use super::variables::GivenVariables;
use super::{Container, Network};
use crate::machine::Machine;
use crate::sandbox::loading::Loading;
use crate::sandbox::rule::shown;
use crate::sandbox::{Document, expansion};
use crate::syntax::Node;

pub(super) const KEY: &str = "dockerComposeFile";

/// The maximum number of Compose files to read, and of env files to read for each.
const MOST_FILES: usize = 8;

impl Container {
    /// Reads the service from each of the dev container's Compose files. Later files add to earlier ones.
    pub(super) fn read_service(
        &mut self,
        dev: &Document,
        our_env_file: &Path,
        loading: &mut Loading<'_>,
    ) -> Service {
        let machine = loading.machine;
        let name = dev.root.text_at("service").unwrap_or_default();
        let beside = dev.folder().unwrap_or(&machine.workdir);
        let files = dev.root.items_at(KEY).iter().filter_map(Node::text);
        let files = files.map(|file| machine.absolute(beside.join(file)));
        let files = Vec::from_iter(files.take(MOST_FILES));
        // Compose resolves relative paths in every file against the first file's folder.
        let base = files.first().and_then(|file| file.parent());
        let base = base.unwrap_or(beside);
        let mut service = Service {
            name: shown(name),
            file: "the Compose file".to_owned(),
            image: None,
            reads_our_env_file: false,
        };
        let mut sections = Vec::new();
        for file in &files {
            let label = shown(&machine.abbreviate(file));
            match loading.find_in_project(file) {
                Ok(Some(document)) => sections.push(document),
                Ok(None) | Err(_) => {
                    loading.remark(format!("cannot read the Compose file {label}, so its mounts and variables were not checked"))
                }
            }
        }
        for document in &sections {
            let Some(own) = document.root.get("services").and_then(|all| all.get(name)) else {
                continue;
            };
            service.file = shown(&document.label);
            service.image = own.text_at("image").map(str::to_owned).or(service.image);
            loading.layers.push(document.label.clone());
            if own.get("extends").is_some() {
                let name = &service.name;
                loading.aside(format!(
                    "the Compose service {name} extends another service, whose settings were not checked"
                ));
            }
            self.read_volumes(document, own, base, machine);
            for item in own.items_at("env_file").iter().take(MOST_FILES) {
                let text = item.text().or(item.text_at("path")).unwrap_or_default();
                let path = host_path(text, base, machine);
                if path == our_env_file {
                    service.reads_our_env_file = true;
                } else {
                    let rule = document.rule("env_file", text, item);
                    self.variables.read_file(&path, &rule, machine);
                }
            }
            self.user = own.text_at("user").map(str::to_owned).or(self.user.take());
            if let Some(mode) = own.get("network_mode") {
                let text = mode.text().unwrap_or_default();
                self.network = Network::named(text, document.rule("network_mode", text, mode));
            }
        }
        // `environment` overrides `env_file`, whichever Compose file each is in.
        for document in &sections {
            let own = document.root.get("services").and_then(|all| all.get(name));
            if let Some(environment) = own.and_then(|own| own.get("environment")) {
                read_environment(&mut self.variables, document, environment);
            }
        }
        service
    }

    fn read_volumes(&mut self, document: &Document, own: &Node, base: &Path, machine: &Machine) {
        let expand = |text: &str| match expansion::as_compose(text, machine) {
            path if path.starts_with(['.', '~']) => {
                // The target path after the colon must not be normalised as part of the source
                // path.
                let (source, rest) = path.split_at(path.find(':').unwrap_or(path.len()));
                format!("{}{rest}", host_path(source, base, machine).display())
            }
            other => other,
        };
        for item in own.items_at("volumes") {
            let origin = FlagSource {
                expand: &expand,
                rule: &|_, text| document.rule("volumes", text, item),
            };
            let pairs = item.entries().filter_map(|(key, node)| match key {
                "read_only" => Some(("readonly", node.text()?)),
                _ => Some((key, node.text()?)),
            });
            match item.text() {
                Some(text) => self.mounts.add_volume("volumes", text, &origin),
                None => self.mounts.add_pairs("volumes", pairs, &origin),
            }
        }
    }
}

/// Reads a Compose service's `environment`, which is a mapping or a list of `NAME=VALUE`. A name
/// with no value inherits the host's value.
fn read_environment(variables: &mut GivenVariables, document: &Document, environment: &Node) {
    let entries = environment.entries();
    let entries = entries.map(|(name, node)| (name, node.text(), node));
    let items = environment.items().iter().filter_map(|node| {
        let text = node.text()?;
        Some(match text.split_once('=') {
            Some((name, value)) => (name, Some(value), node),
            None => (text, None, node),
        })
    });
    for (name, value, node) in entries.chain(items) {
        let is_hosts = |value: &&str| {
            let inner = value.trim_start_matches(['$', '{']);
            value.starts_with('$') && inner.split(['}', ':', '-', '?']).next() == Some(name)
        };
        match value.filter(|value| !is_hosts(value)) {
            Some(value) => variables.assign(name, value, document.rule("environment", name, node)),
            None => variables.inherit(name),
        }
    }
}

fn host_path(text: &str, base: &Path, machine: &Machine) -> PathBuf {
    let text = expansion::as_compose(text, machine);
    match text.strip_prefix('~') {
        Some(rest) => machine.absolute(format!("{}{rest}", machine.home.display())),
        None => machine.absolute(base.join(text)),
    }
}
