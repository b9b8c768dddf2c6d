//! Where sandboxed commands keep their package caches. A cache is code that the sandbox wrote, so it
//! stays with one repository, and only the sandboxed commands of that repository are pointed at it.

use std::path::{Path, PathBuf};

use super::{Purpose, Site};
use crate::projection::{CACHES_IN_GIT, CACHES_IN_WORKDIR, Caches};
use crate::sandbox::Channel;

/// None where no script can keep the location from commands that run outside the sandbox.
pub(super) fn folders(site: &Site<'_, '_>) -> Option<Caches> {
    let (outside, policy) = (&site.view.outside, &site.view.policy);
    // The check plans what the hook will do, so it counts on the hook's caches too.
    let will_hook_run = site.inputs.purpose == Purpose::Saved
        && site.abilities.has_hook()
        && site.inputs.facts.missing_program.is_none()
        && !outside.is_any_project();
    let is_for_hook =
        site.channel == Channel::HookValues && (site.has_own_folder() || will_hook_run);
    if site.apart.is_some() || !(site.channel.runs_script() || is_for_hook) {
        return None;
    }
    if outside.is_any_project() {
        return Some(Caches::default());
    }
    let can_write = |folder: &Path| policy.writer(&folder.join("entry")).is_some();
    if !can_write(outside.workdir) {
        return None;
    }
    // A symlink that sandboxed code left would lead to another repository's cache, or to any folder.
    let is_real =
        |folder: &PathBuf| outside.resolve(folder) == *folder && folder.to_str().is_some();
    let in_git = outside
        .git_folder()
        .map(|git| git.join(CACHES_IN_GIT))
        .filter(|folder| is_real(folder) && (!is_for_hook || can_write(folder)));
    let in_workdir =
        Some(outside.resolve(outside.workdir).join(CACHES_IN_WORKDIR)).filter(is_real)?;
    let (preferred, without_links) = match site.abilities.renames_links_in_git {
        true => (None, in_git),
        // Installed packages may point into the workdir's cache, so one that exists stays in use.
        false => (in_git.filter(|_| !outside.exists(&in_workdir)), None),
    };
    Some(Caches {
        preferred,
        in_workdir: Some(in_workdir),
        without_links,
    })
}

/// The folder that this launch lets the sandbox write. A hook can grant nothing, so where one is
/// installed `run` grants nothing either, and both ways of launching use the same cache.
pub(super) fn to_grant(site: &Site<'_, '_>) -> Option<PathBuf> {
    let can_grant = site.takes_overlay() && !site.abilities.has_hook();
    let folder = site.cache.as_ref()?.preferred.clone()?;
    (can_grant && site.view.policy.writer(&folder.join("entry")).is_none()).then_some(folder)
}
