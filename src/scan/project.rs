//! The project's folders, and their files as far as they show which clients it uses.

use std::cell::OnceCell;

use crate::machine::Machine;
use crate::model::{Client, ProjectFiles, ProjectFolder};

pub struct Project<'a> {
    machine: &'a Machine,
    /// The clients of `--client`.
    named: &'a [&'static Client],
    folders: Vec<ProjectFolder>,
    /// How many of the folders belong to the workdir's own checkout.
    checkout_length: usize,
    package_manager: OnceCell<String>,
}

impl<'a> Project<'a> {
    pub fn new(machine: &'a Machine, named: &'a [&'static Client]) -> Self {
        let mut folders = Vec::new();
        for path in machine.workdir.ancestors() {
            if !folders.is_empty() && machine.home.starts_with(path) {
                break;
            }
            folders.push(ProjectFolder {
                path: path.to_owned(),
                names: machine.files.list(path),
            });
        }
        let root = folders.iter().position(|folder| folder.has(".git"));
        Self {
            machine,
            named,
            checkout_length: root.map_or(folders.len(), |root| root + 1),
            folders,
            package_manager: OnceCell::new(),
        }
    }

    fn checkout(&self) -> &[ProjectFolder] {
        &self.folders[..self.checkout_length]
    }

    fn head_in(&self, folder: &ProjectFolder, name: &str, bytes: usize) -> String {
        let head = self.machine.files.head(&folder.path.join(name), bytes);
        String::from_utf8_lossy(&head.unwrap_or_default()).into_owned()
    }

    /// The `packageManager` of the nearest `package.json` that has one.
    fn find_package_manager(&self) -> Option<String> {
        for folder in self.checkout() {
            if !folder.has("package.json") {
                continue;
            }
            let manifest = self.head_in(folder, "package.json", 64 * 1024);
            if let Some((_, rest)) = manifest.split_once("\"packageManager\"") {
                return rest.split('"').nth(1).map(str::to_owned);
            }
        }
        None
    }
}

impl ProjectFiles for Project<'_> {
    fn includes(&self, client: &Client) -> bool {
        self.named.contains(&client) || (client.is_shown_by)(self)
    }

    fn folders(&self) -> &[ProjectFolder] {
        &self.folders
    }

    fn has_any(&self, names: &[&str]) -> bool {
        let has_one = |folder: &ProjectFolder| names.iter().any(|name| folder.has(name));
        self.checkout().iter().any(has_one)
    }

    fn has_name_that(&self, fits: &dyn Fn(&str) -> bool) -> bool {
        let mut names = self.checkout().iter().flat_map(|folder| &folder.names);
        names.any(|name| fits(name))
    }

    fn head(&self, name: &str, bytes: usize) -> String {
        match self.checkout().iter().find(|folder| folder.has(name)) {
            Some(folder) => self.head_in(folder, name, bytes),
            None => String::new(),
        }
    }

    fn pinned_version(&self, client: &str) -> Option<u32> {
        let pin = self
            .package_manager
            .get_or_init(|| self.find_package_manager().unwrap_or_default());
        let version = pin.strip_prefix(client)?.strip_prefix('@')?;
        version.split('.').next()?.parse().ok()
    }
}
