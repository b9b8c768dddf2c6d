//! Inspects the project's folders and manifests to learn which clients it uses.
//!
//! Guarantee: the search for nested projects is bounded, and does not descend into symlinked
//! folders.

use std::cell::OnceCell;
use std::collections::VecDeque;

use crate::machine::Machine;
use crate::machine::raw::RawFiles;
use crate::model::{Client, ProjectFiles, ProjectFolder};

/// Limits on the search for projects below the workdir: its depth, the entries it tries to list,
/// and the projects it finds. Every launch waits for this search.
const MAX_DEPTH: usize = 3;
const MAX_LISTED: usize = 256;
const MAX_NESTED: usize = 32;

/// Folders that are not searched for projects, because they hold third-party packages, build output
/// or test data.
#[rustfmt::skip]
const NOT_PROJECTS: [&str; 14] = [
    "node_modules", "bower_components", "vendor", "third_party", "venv", "site-packages", "target", "build",
    "dist", "out", "__pycache__", "fixtures", "__fixtures__", "testdata",
];

/// File names and suffixes that mark a folder as a project.
#[rustfmt::skip]
const MANIFESTS: [&str; 20] = [
    "package.json", "deno.json", "deno.jsonc", "pyproject.toml", "setup.py", "requirements.txt", "Pipfile",
    "environment.yml", "environment.yaml", "Cargo.toml", "go.mod", "pom.xml", ".gradle", ".gradle.kts", "Gemfile",
    ".csproj", ".fsproj", ".vbproj", ".sln", ".slnx",
];

/// The manifests of ecosystems whose registries the tool does not check.
const UNCHECKED: [(&str, &str); 14] = [
    ("composer.json", "Composer"),
    ("mix.exs", "Hex"),
    ("rebar.config", "Hex"),
    ("pubspec.yaml", "pub"),
    ("Package.swift", "Swift packages"),
    ("Podfile", "CocoaPods"),
    ("build.sbt", "sbt"),
    ("project.clj", "Leiningen"),
    ("renv.lock", "R packages"),
    ("conanfile.txt", "Conan"),
    ("conanfile.py", "Conan"),
    ("cabal.project", "Cabal"),
    ("MODULE.bazel", "Bazel"),
    ("Chart.yaml", "Helm"),
];

/// The workdir, its parent folders and any nested projects, used to detect which clients are in
/// use.
pub struct Project<'a> {
    machine: &'a Machine,
    /// The clients named with `--client`.
    named: &'a [&'static Client],
    folders: Vec<ProjectFolder>,
    /// How many of `folders` are inside the workdir's own git checkout.
    checkout_length: usize,
    package_manager: OnceCell<String>,
    nested: OnceCell<Vec<Project<'a>>>,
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
                names: machine.files.list(path).into(),
            });
        }
        let root = folders.iter().position(|folder| folder.has(".git"));
        Self {
            machine,
            named,
            checkout_length: root.map_or(folders.len(), |root| root + 1),
            folders,
            package_manager: OnceCell::new(),
            nested: OnceCell::new(),
        }
    }

    /// Whether this project or one below it uses the client.
    pub fn includes_anywhere(&self, client: &Client) -> bool {
        self.with_nested().any(|project| project.includes(client))
    }

    /// The ecosystems that this project or a nested one uses but the tool does not check.
    pub fn unchecked_ecosystems(&self) -> Vec<&'static str> {
        let is_there = |file: &str| self.with_nested().any(|project| project.has_any(&[file]));
        let found = UNCHECKED.iter().filter(|(file, _)| is_there(file));
        let mut names = Vec::from_iter(found.map(|(_, name)| *name));
        names.dedup();
        names
    }

    /// The first `bytes` bytes of the nearest file with this name, and then of the same file in
    /// each nested project.
    pub(super) fn heads(&self, name: &str, bytes: usize) -> impl Iterator<Item = String> {
        let below = self.with_nested().skip(1).map(|own| &own.folders[0]);
        let below = below.filter(move |folder| folder.has(name));
        let below = below.map(move |folder| self.head_in(folder, name, bytes));
        [self.head(name, bytes)].into_iter().chain(below)
    }

    fn with_nested(&self) -> impl Iterator<Item = &Self> {
        let nested = self.nested.get_or_init(|| self.find_nested());
        [self].into_iter().chain(nested)
    }

    /// Finds the projects below the workdir, breadth first. It follows no symlink, and never
    /// searches the whole home folder.
    fn find_nested(&self) -> Vec<Self> {
        let files = &self.machine.files;
        let mut nested = Vec::new();
        if self.machine.home.starts_with(&self.machine.workdir) {
            return nested;
        }
        let mut listed = 0;
        // Each item is a folder followed by its ancestors.
        let mut waiting = VecDeque::from([self.checkout().to_vec()]);
        while let Some(above) = waiting.pop_front() {
            // Most names with a dot are files, and the rest are hidden folders.
            let names = above[0].names.iter();
            for name in
                names.filter(|name| !name.contains('.') && !NOT_PROJECTS.contains(&name.as_str()))
            {
                listed += 1;
                if listed > MAX_LISTED || nested.len() == MAX_NESTED {
                    return nested;
                }
                let path = above[0].path.join(name);
                let names = files.list(&path);
                if names.is_empty() || files.link_target(&path).is_some() {
                    continue;
                }
                let is_project = names.iter().any(|name| is_manifest(name));
                let names = names.into();
                let mut folders = vec![ProjectFolder { path, names }];
                folders.extend_from_slice(&above);
                if is_project {
                    nested.push(Self {
                        checkout_length: folders.len(),
                        folders: folders.clone(),
                        package_manager: OnceCell::new(),
                        nested: OnceCell::new(),
                        ..*self
                    });
                }
                if folders.len() - self.checkout_length < MAX_DEPTH {
                    waiting.push_back(folders);
                }
            }
        }
        nested
    }

    fn checkout(&self) -> &[ProjectFolder] {
        &self.folders[..self.checkout_length]
    }

    /// The first `bytes` bytes of the nearest file with this name, or an empty string if there is
    /// none.
    fn head(&self, name: &str, bytes: usize) -> String {
        match self.checkout().iter().find(|folder| folder.has(name)) {
            Some(folder) => self.head_in(folder, name, bytes),
            None => String::new(),
        }
    }

    fn head_in(&self, folder: &ProjectFolder, name: &str, bytes: usize) -> String {
        let head = self.machine.files.head(&folder.path.join(name), bytes);
        String::from_utf8_lossy(&head.unwrap_or_default()).into_owned()
    }

    /// The `packageManager` of the nearest `package.json` that has one.
    fn find_package_manager(&self) -> Option<String> {
        for folder in self.checkout().iter().filter(|own| own.has("package.json")) {
            let manifest = self.head_in(folder, "package.json", 64 * 1024);
            if let Some((_, rest)) = manifest.split_once("\"packageManager\"") {
                return rest.split('"').nth(1).map(str::to_owned);
            }
        }
        None
    }
}

fn is_manifest(name: &str) -> bool {
    MANIFESTS.iter().any(|ending| name.ends_with(ending))
        || UNCHECKED.iter().any(|(file, _)| name == *file)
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
        let mut names = self.checkout().iter().flat_map(|own| own.names.iter());
        names.any(|name| fits(name))
    }

    fn mentions(&self, name: &str, bytes: usize, text: &str) -> bool {
        self.head(name, bytes).contains(text)
    }

    fn pinned_version(&self, client: &str) -> Option<u32> {
        let pin = self
            .package_manager
            .get_or_init(|| self.find_package_manager().unwrap_or_default());
        let version = pin.strip_prefix(client)?.strip_prefix('@')?;
        version.split('.').next()?.parse().ok()
    }
}
