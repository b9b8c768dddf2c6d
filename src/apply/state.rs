//! Creates and cleans up the folders that hold generated files for `run` and for sessions started
//! through the hook.
//!
//! Each folder is named after a digest of its content and never changes, so concurrent launches
//! cannot disturb each other. A folder that no launch has used for 30 days is removed, unless its
//! sandbox is still running.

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

/// The subfolder that tracks running launches. Each has a symlink there, named after its process
/// id, whose target lists the folders it uses. The tool `exec`s the launcher, so that process id
/// lives as long as the sandbox.
const IN_USE: &str = "run-in-use";

/// The name of a symlink in the `--project` folder. It points to the folder of the session for
/// which the top-level files were last written.
const LATEST: &str = "run-latest";

/// The files and symlinks that a generated folder must contain, with paths relative to that folder.
#[derive(Default)]
struct Contents<'a> {
    /// Each file's path, its text, and whether it is executable.
    files: Vec<(&'a str, &'a str, bool)>,
    links: &'a [(String, PathBuf)],
}

/// Creates the folders that this launch needs, and removes old ones that no launch uses.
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
        // A sandbox can only mount a folder that exists. If creating it fails, the script falls
        // back to a cache in the workdir.
        let _ = create_cache(cache);
    }
    let Some(root) = folders.first().and_then(|(folder, _)| folder.parent()) else {
        return Ok(());
    };
    establish(root, &folders).with_context(|| format!("cannot write to {}", root.display()))
}

/// Creates a cache folder, with a `.gitignore` in it. The last two path components are opened
/// without following symlinks, because sandboxed code may have added one after the plan was made.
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

/// Creates a session's folder inside the `--project` folder, plus a symlink named after the
/// session's `id` if there is one. No process of this tool outlives the hook, so only a folder's
/// age can show that it is unused.
pub fn write_for_session(plan: &Plan<'_>, id: Option<&str>) -> io::Result<()> {
    let (dir, contents) = (plan.inputs.view.request.dir, Contents::of(plan));
    // No script will run inside the sandbox to create the cache folder, so create it here.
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

/// Whether the top-level files in the `--project` folder were last written for a session with
/// exactly this projection. If so, the user's sources have not changed in the meantime.
pub fn was_refreshed_for(plan: &Plan<'_>) -> bool {
    let target = fs::read_link(plan.inputs.view.request.dir.join(LATEST));
    !Contents::of(plan).is_empty() && target.is_ok_and(|name| plan.folder.ends_with(name))
}

/// Records which session the top-level files in `dir` have just been written for. With no session,
/// the record is removed.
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

    /// Builds the folder `name` unless it already has the right contents, and marks it as recently
    /// used.
    fn provide(&self, root: &Folder, root_path: &Path, name: &str) -> io::Result<()> {
        if !self.is_in(root, name) {
            root.lock();
            if !self.is_in(root, name) {
                self.build(root, root_path, name)?;
            }
        }
        // The timestamp only serves cleanup, so a read-only disk must not stop the launch.
        let _ = root.touch(name);
        Ok(())
    }

    /// Whether the folder `name` has all these files and symlinks. The digest in its name is not
    /// enough, because another program may have damaged the folder.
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
        for (name, target) in self.links {
            folder.create_link(name, target)?;
        }
        // A container's user must be able to read the mounted folder. The root folder of `run`
        // still keeps out other users of this machine.
        folder.open_to_readers(self.files.iter().map(|(name, ..)| *name));
        Ok(())
    }
}

/// Returns the names of the folders that running launches use, and removes the markers of launches
/// that have ended.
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

fn is_digest_named(name: &str) -> bool {
    name.strip_prefix(RUN_PREFIX).is_some_and(is_digest)
}

/// Removes the tool's own entries in `root` that are old and not in use. An entry that cannot be
/// removed is left for the next launch.
fn remove_unused(root: &Folder, root_path: &Path) {
    let in_use = in_use(root);
    for name in root.names().unwrap_or_default() {
        let path = root_path.join(&name);
        let is_session_link = || {
            let target = fs::read_link(&path).unwrap_or_default();
            name.starts_with(SESSION_PREFIX) && is_digest_named(&target.to_string_lossy())
        };
        let is_old = || {
            let used = fs::symlink_metadata(&path).and_then(|found| found.modified());
            used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEPT_FOR))
        };
        let is_ours =
            name.starts_with(TEMPORARY_PREFIX) || is_digest_named(&name) || is_session_link();
        if is_ours && !in_use.contains(&name) && is_old() {
            let _ = fs::remove_dir_all(path);
        }
    }
}
