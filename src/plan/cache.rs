//! Where sandboxed commands keep their package caches. A cache is code that the sandbox wrote, so it
//! stays with one repository, and only the sandboxed commands of that repository are pointed at it.

use std::path::{Path, PathBuf};

use super::Inputs;
use crate::projection::{CACHES_IN_GIT, CACHES_IN_WORKDIR, Caches};
use crate::sandbox::Channel;

/// The folders where this project's caches may go. Returns `None` if their location could not
/// be kept from unsandboxed commands.
pub(super) fn folders(inputs: &Inputs<'_>) -> Option<Caches> {
    let (outside, policy) = (&inputs.view.outside, &inputs.view.policy);
    // The check plans what the hook will do, so it counts on the hook's caches too.
    let will_hook_run = inputs.delivery().is_saved_for_all_sessions()
        && inputs.sandbox.facts.has_hook()
        && inputs.observed.missing_program.is_none()
        && !outside.is_any_project();
    let is_for_hook = inputs.delivery().channel == Channel::HookValues
        && (inputs.has_own_folder() || will_hook_run);
    if inputs.delivery().is_for_container()
        || !(inputs.delivery().channel.runs_script() || is_for_hook)
    {
        return None;
    }
    if outside.is_any_project() {
        return Some(Caches::default());
    }
    let can_write = |folder: &Path| policy.writer(&folder.join("entry")).is_some();
    if !can_write(outside.workdir) {
        return None;
    }
    // A symlink that sandboxed code left would lead to another repository's cache, or to any
    // folder. npm would expand `${` in the path.
    let is_real = |folder: &PathBuf| {
        outside.resolve(folder) == *folder
            && folder.to_str().is_some_and(|path| !path.contains("${"))
    };
    let in_git = outside
        .git_folder()
        .map(|git| git.join(CACHES_IN_GIT))
        .filter(|folder| is_real(folder) && (!is_for_hook || can_write(folder)));
    let in_workdir =
        Some(outside.resolve(outside.workdir).join(CACHES_IN_WORKDIR)).filter(is_real)?;
    let (preferred, without_links) = match inputs.sandbox.facts.renames_links_in_git {
        true => (None, in_git),
        // Installed packages may point into the workdir's cache, so one that exists stays in use.
        false => (in_git.filter(|_| !outside.exists(&in_workdir)), None),
    };
    if preferred.is_none() && outside.is_file(in_workdir.parent()?) {
        return None;
    }
    Some(Caches {
        preferred,
        in_workdir: Some(in_workdir),
        without_links,
    })
}

/// The folder that this launch lets the sandbox write. A hook can grant nothing, so where one is
/// installed `run` grants nothing either, and both ways of launching use the same cache.
pub(super) fn to_grant(inputs: &Inputs<'_>) -> Option<PathBuf> {
    let can_grant = inputs.takes_overlay() && !inputs.sandbox.facts.has_hook();
    let folder = inputs.caches.as_ref()?.preferred.clone()?;
    (can_grant && inputs.view.policy.writer(&folder.join("entry")).is_none()).then_some(folder)
}
