//! The folders of `run` and of the hook's sessions. Each is named for its content and never changes,
//! so no launch disturbs another.
//! One that no launch has used for 30 days is removed, unless its sandbox still runs.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::folder::{Folder, Occupant, temporary_name};
use crate::plan::dir::TEMPORARY_PREFIX;
use crate::plan::{Plan, SESSION_PREFIX};
use crate::sandbox::{Launch, RUN_PREFIX};
use crate::text::is_digest;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Holds a link for each launch, from its process id to the names of its folders. The tool becomes
/// the launcher, so that id lives as long as the sandbox does.
const IN_USE: &str = "run-in-use";

/// In `DIR`, a link to the folder of the session for which `DIR` itself was last written.
const LATEST: &str = "run-latest";

/// What a folder holds, by paths in it.
#[derive(Default)]
struct Contents<'a> {
    /// Each with its text, and whether it is a script.
    files: Vec<(&'a str, &'a str, bool)>,
    links: &'a [(String, PathBuf)],
}

/// Makes sure that the launch's folders are there, and removes those that no launch needs.
pub fn write(plan: &Plan<'_>, launch: &Launch) -> Result<()> {
    let overlays = launch
        .files
        .iter()
        .filter(|file| !file.is_piped)
        .map(|file| (file.name.as_str(), file.text.as_str(), false));
    let mut folders = vec![
        (&plan.folder, Contents::of(plan)),
        (
            &launch.folder,
            Contents {
                files: overlays.collect(),
                links: &[],
            },
        ),
    ];
    folders.retain(|(_, contents)| !contents.is_empty());
    for cache in &plan.overlay.writable {
        // A sandbox mounts only a folder that exists. Without it, the script takes the workdir's.
        let _ = create_cache(cache);
    }
    let Some(root) = folders.first().and_then(|(folder, _)| folder.parent()) else {
        return Ok(());
    };
    establish(root, &folders).with_context(|| format!("cannot write to {}", root.display()))
}

/// The path had no symlink in it when it was planned, and sandboxed code must not have added one since.
fn create_cache(cache: &Path) -> Option<()> {
    let (parent, name) = (cache.parent()?, |path: &Path| {
        Some(path.file_name()?.to_str()?.to_owned())
    });
    let checkout = Folder::open_or_create(parent.parent()?).ok()?;
    let folder = checkout
        .create_child(&name(parent)?)
        .ok()?
        .create_child(&name(cache)?)
        .ok()?;
    folder.create_file(".gitignore", "*\n", false).ok()
}

/// Makes sure that a session's folder is in `DIR`, with a link by the session's id if there is one.
/// No process of ours outlives the hook, so a folder's age alone says that it is unused.
pub fn write_for_session(plan: &Plan<'_>, id: Option<&str>) -> io::Result<()> {
    let (dir, contents) = (plan.inputs.view.request.dir, Contents::of(plan));
    // With no script inside, nothing else could make the cache's folder.
    if let Some(caches) = plan
        .inputs
        .caches
        .as_ref()
        .filter(|_| !plan.inputs.sandbox.facts.from_profile.runs_script())
    {
        caches
            .folders()
            .next()
            .and_then(|cache| create_cache(cache));
    }
    if contents.is_empty() {
        return Ok(());
    }
    let root = Folder::open_or_create(dir)?;
    let name = plan.folder.file_name().unwrap_or_default();
    contents.provide(&root, dir, &name.to_string_lossy())?;
    if let Some(id) = id {
        link(&root, &format!("{SESSION_PREFIX}{id}"), name.as_ref())?;
    }
    remove_unused(&root, dir);
    Ok(())
}

fn link(root: &Folder, name: &str, target: &Path) -> io::Result<()> {
    root.remove(name)?;
    root.create_link(name, target)
}

/// Whether the files in `DIR` itself were written for a session with this very projection. The
/// user's sources have then not changed since.
pub fn was_refreshed_for(plan: &Plan<'_>) -> bool {
    let target = fs::read_link(plan.inputs.view.request.dir.join(LATEST));
    !Contents::of(plan).is_empty() && target.is_ok_and(|name| plan.folder.ends_with(name))
}

/// Notes the session for which `DIR` itself has just been written, or that it was written for none.
pub fn mark_refreshed(dir: &Path, session: Option<&Plan<'_>>) -> io::Result<()> {
    let root = Folder::open_or_create(dir)?;
    match session.and_then(|plan| plan.folder.file_name()) {
        Some(name) => link(&root, LATEST, name.as_ref()),
        None => root.remove(LATEST),
    }
}

fn establish(root_path: &Path, folders: &[(&PathBuf, Contents<'_>)]) -> io::Result<()> {
    let root = Folder::open_or_create(root_path)?;
    root.close_to_others();
    let mut names = Vec::new();
    for (folder, contents) in folders {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        contents.provide(&root, root_path, &name)?;
        // The root keeps this machine's other users out, and a container mounts the folder itself.
        if let Some(folder) = root.child(&name)?.filter(|_| !contents.files.is_empty()) {
            folder.open_to_readers(contents.files.iter().map(|(name, ..)| *name));
        }
        names.push(name);
    }
    let mark = format!("{IN_USE}/{}", std::process::id());
    let _ = link(&root, &mark, names.join(" ").as_ref());
    remove_unused(&root, root_path);
    Ok(())
}

impl<'a> Contents<'a> {
    fn of(plan: &'a Plan<'_>) -> Self {
        let files = plan.projection.files.iter();
        Self {
            files: Vec::from_iter(
                files.map(|file| (file.name, file.content.as_str(), file.is_executable)),
            ),
            links: &plan.projection.links,
        }
    }

    fn is_empty(&self) -> bool {
        self.files.is_empty() && self.links.is_empty()
    }

    /// Builds the folder unless it is whole, and marks it as used.
    fn provide(&self, root: &Folder, root_path: &Path, name: &str) -> io::Result<()> {
        if !self.is_in(root, name) {
            root.lock();
            if !self.is_in(root, name) {
                self.build(root, root_path, name)?;
            }
        }
        // The rest is upkeep, and a read-only disk must not stop a launch for it.
        let _ = root.touch(name);
        Ok(())
    }

    /// The name is no proof: another program may have damaged the folder.
    fn is_in(&self, root: &Folder, name: &str) -> bool {
        let Ok(Some(folder)) = root.child(name) else {
            return false;
        };
        let has_file = |(name, text, _): &(&str, &str, bool)| matches!(folder.occupant(name, text.len() + 1), Ok(Occupant::File { head, .. }) if head == text.as_bytes());
        let has_link = |(name, target): &(String, PathBuf)| matches!(folder.occupant(name, 0), Ok(Occupant::Link(found)) if found == *target);
        self.files.iter().all(has_file) && self.links.iter().all(has_link)
    }

    fn build(&self, root: &Folder, root_path: &Path, name: &str) -> io::Result<()> {
        let temporary = temporary_name(0);
        let built = self.fill(&root.create_child(&temporary)?).and_then(|()| {
            let _ = fs::remove_dir_all(root_path.join(name));
            root.rename(&temporary, name)
        });
        if built.is_err() {
            let _ = fs::remove_dir_all(root_path.join(temporary));
        }
        built
    }

    fn fill(&self, folder: &Folder) -> io::Result<()> {
        for (name, text, is_executable) in &self.files {
            folder.create_file(name, text, *is_executable)?;
        }
        self.links
            .iter()
            .try_for_each(|(name, target)| folder.create_link(name, target))
    }
}

/// The names of the folders of the launches that still run. The marks of the others are removed.
fn in_use(root: &Folder) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let Ok(Some(marks)) = root.child(IN_USE) else {
        return names;
    };
    for id in marks.names().unwrap_or_default() {
        let process = id
            .parse::<u32>()
            .ok()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?));
        if let (Some(process), Ok(Occupant::Link(folders))) = (process, marks.occupant(&id, 0)) {
            match test_kill_process(process) {
                Err(Errno::SRCH) => _ = marks.remove(&id),
                _ => names.extend(folders.to_string_lossy().split(' ').map(str::to_owned)),
            }
        }
    }
    names
}

fn is_named_for_content(name: &str) -> bool {
    name.strip_prefix(RUN_PREFIX).is_some_and(is_digest)
}

/// Removes only what the tool wrote. A failure leaves the entry for the next launch.
fn remove_unused(root: &Folder, root_path: &Path) {
    let in_use = in_use(root);
    for name in root.names().unwrap_or_default() {
        let path = root_path.join(&name);
        let is_session_link = || {
            let target = fs::read_link(&path).unwrap_or_default();
            name.starts_with(SESSION_PREFIX) && is_named_for_content(&target.to_string_lossy())
        };
        let is_old = || {
            let used = fs::symlink_metadata(&path).and_then(|found| found.modified());
            used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEPT_FOR))
        };
        let is_ours =
            name.starts_with(TEMPORARY_PREFIX) || is_named_for_content(&name) || is_session_link();
        if is_ours && !in_use.contains(&name) && is_old() {
            let _ = fs::remove_dir_all(path);
        }
    }
}
