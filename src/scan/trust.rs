//! Decides whether the user or sandboxed code controls a path.
//!
//! Guarantee: a path counts as the user's only if sandboxed code can change neither the file nor
//! any symlink that leads to it. `is_shared_source` and `control_of_source` describe the exceptions
//! for registry files.

use std::path::{Component, Path, PathBuf};

use crate::machine::Machine;
use crate::model::Control;
use crate::sandbox::Policy;

/// Tells which paths sandboxed code could have written, so that their contents cannot steer a token
/// or a grant.
pub struct Trust<'a> {
    pub(super) machine: &'a Machine,
    policy: Option<&'a dyn Policy>,
    /// The workdir and its ancestors, nearest first, stopping before any folder that contains the
    /// home folder. Earlier sandboxes may have run in any of them.
    project_folders: Vec<PathBuf>,
    /// The outermost git checkout in `project_folders`, or else the workdir.
    project_root: Option<PathBuf>,
}

impl<'a> Trust<'a> {
    pub fn new(machine: &'a Machine, policy: &'a dyn Policy) -> Self {
        Self {
            policy: Some(policy),
            ..Self::without_sandbox(machine)
        }
    }

    /// Creates a trust check without a sandbox policy, which treats only the project as writable by
    /// sandboxed code.
    pub fn without_sandbox(machine: &'a Machine) -> Self {
        let home = machine.files.resolve(&machine.home);
        let workdir = machine.real_workdir.as_ref().unwrap_or(&machine.workdir);
        let workdir = machine.files.resolve(workdir);
        let project_folders: Vec<PathBuf> = workdir
            .ancestors()
            .take_while(|folder| !home.starts_with(folder))
            .map(Path::to_owned)
            .collect();
        let checkout = project_folders
            .iter()
            .rfind(|folder| machine.files.exists(&folder.join(".git")));
        Self {
            machine,
            policy: None,
            project_root: checkout.or(project_folders.first()).cloned(),
            project_folders,
        }
    }

    pub fn control_of(&self, path: &Path) -> Control {
        let trail = self.machine.files.trail(path);
        if trail.links.iter().any(|link| self.can_replace(link)) {
            Control::SandboxLink
        } else if self.is_projects(&trail.end) || self.is_writable(&trail.end) {
            Control::Sandbox
        } else {
            Control::User
        }
    }

    /// Whether the user's own command shares this registry file with a container, as `-v
    /// ~/.m2:/root/.m2` does. The container can then already read the whole file, so replacing the
    /// file and passing on one of its logins reveals nothing new.
    pub fn is_shared_source(&self, path: &Path) -> bool {
        let is_shared = |policy: &dyn Policy| policy.is_shared_by_user(path);
        self.policy.is_some_and(is_shared) && !self.leads_into_project(path)
    }

    /// Who controls a registry file. This is more lenient than `control_of` when the sandbox can
    /// write the whole home folder, as a container may: distrust would then protect nothing, and
    /// would lose the user's mappings.
    pub fn control_of_source(&self, path: &Path) -> Control {
        let is_out_of_use = || {
            let is_hidden = |policy: &dyn Policy| policy.source(path).is_some();
            !self.leads_into_project(path) && self.policy.is_some_and(is_hidden)
        };
        match self.control_of(path) {
            Control::User => Control::User,
            control if !self.is_writable(&self.machine.in_home(".profile")) => control,
            _ if self.is_shared_source(path) => Control::User,
            Control::Sandbox if is_out_of_use() => Control::User,
            control => control,
        }
    }

    /// Whether the path, or any symlink followed to resolve it, is inside the project.
    pub fn leads_into_project(&self, path: &Path) -> bool {
        let trail = self.machine.files.trail(path);
        self.is_projects(&trail.end) || trail.links.iter().any(|link| self.is_projects(link))
    }

    fn can_replace(&self, link: &Path) -> bool {
        self.is_projects(link) || link.parent().is_some_and(|folder| self.is_writable(folder))
    }

    fn is_writable(&self, path: &Path) -> bool {
        self.policy
            .is_some_and(|policy| policy.writer(path).is_some())
    }

    /// Whether a resolved path belongs to the project. A folder above the project root may hold
    /// unrelated work, so only the places where clients look count there: its direct entries,
    /// its hidden folders and `node_modules`.
    fn is_projects(&self, place: &Path) -> bool {
        if matches!(&self.project_root, Some(root) if place.starts_with(root)) {
            return true;
        }
        let mut folders = self.project_folders.iter();
        let Some(rest) = folders.find_map(|folder| place.strip_prefix(folder).ok()) else {
            return false;
        };
        let names: Vec<Component<'_>> = rest.components().collect();
        match names[..] {
            [] | [_] => true,
            [folder, ..] => {
                let name = folder.as_os_str().as_encoded_bytes();
                name.starts_with(b".") || name == b"node_modules"
            }
        }
    }
}
