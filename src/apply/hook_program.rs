//! Chooses the file that a saved hook runs, so that the hook still works after an upgrade.
//!
//! The hook always runs the native binary. A shim in Node or Python would be slow, and a project's
//! settings could steer it through variables such as `NODE_OPTIONS`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::folder::{Folder, temporary_name};
use crate::machine::Machine;
use crate::model::Control;
use crate::plan::dir::PROGRAM_FOLDER;
use crate::scan::Trust;

const NAME: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The file beside a copy of the program that holds the copy's version.
const VERSION_FILE: &str = "version";

/// The program that `--fix` names in a hook.
pub struct HookProgram {
    pub path: PathBuf,
    /// The copy that `--fix` has to make at `path`, if the running binary will not stay where it is.
    pub copy: Option<ProgramCopy>,
}

/// A copy of the running binary in the tool's own state folder.
pub struct ProgramCopy {
    source: PathBuf,
    folder: PathBuf,
    is_source_temporary: bool,
}

impl HookProgram {
    /// Prefers a path that upgrades replace in place, such as an entry of `PATH`, and otherwise plans
    /// a copy. Returns `None` if sandboxed code could change every candidate.
    pub fn choose(machine: &Machine, trust: &Trust<'_>) -> Option<Self> {
        let running = machine.files.resolve(&std::env::current_exe().ok()?);
        let is_trusted = |path: &Path| trust.control_of(path) == Control::User;
        let is_source_temporary = is_temporary(&running, machine);
        let lasting = machine
            .programs(NAME.as_ref())
            .filter(|path| machine.files.resolve(path) == running)
            .chain([running.clone()])
            .find(|path| is_trusted(path) && !is_temporary(path, machine) && !is_versioned(path));
        if let Some(path) = lasting.filter(|_| !is_source_temporary) {
            return Some(Self { path, copy: None });
        }
        let folder = copy_folders(machine)
            .into_iter()
            .find(|folder| is_trusted(&folder.join(NAME)))?;
        is_trusted(&running).then(|| Self {
            path: folder.join(NAME),
            copy: Some(ProgramCopy {
                source: running,
                folder,
                is_source_temporary,
            }),
        })
    }
}

impl ProgramCopy {
    /// Replaces any earlier copy in one step, because a session may be starting it at this moment.
    pub fn write(&self) -> Result<()> {
        let write = || {
            let folder = Folder::open_or_create(&self.folder)?;
            let (program, version) = (temporary_name(0), temporary_name(1));
            fs::copy(&self.source, self.folder.join(&program))
                .and_then(|_| folder.rename(&program, NAME))
                .inspect_err(|_| drop(folder.remove(&program)))?;
            folder.create_file(&version, VERSION, false)?;
            folder.rename(&version, VERSION_FILE)
        };
        write().with_context(|| format!("cannot copy {NAME} to {}", self.folder.display()))
    }

    /// Tells the user why the hook runs a copy, and how to keep that copy up to date.
    pub fn explanation(&self, machine: &Machine) -> String {
        let copy = machine.abbreviate(&self.folder.join(NAME));
        match self.is_source_temporary {
            true => format!(
                "{NAME} was started from a temporary folder, as under npx or uvx, so the hook runs a copy: {copy}. Nothing upgrades that copy. To get upgrades, install {NAME} and run --fix again."
            ),
            false => format!(
                "{NAME} is installed in a folder that changes with each version, so the hook runs a copy: {copy}. Run --fix again after each upgrade."
            ),
        }
    }

    /// Asks the user to make the copy, for a profile that `--fix` does not edit.
    pub fn manual_step(&self, machine: &Machine) -> String {
        format!(
            "The hook needs a program that stays in place, so copy {} to {}.",
            machine.abbreviate(&self.source),
            machine.abbreviate(&self.folder.join(NAME))
        )
    }
}

/// Returns a remark if a saved hook runs a copy of another version than the running one.
pub fn outdated_copy_remark(program: &Path, machine: &Machine) -> Option<String> {
    let folder = copy_folders(machine)
        .into_iter()
        .find(|folder| folder.join(NAME) == program)?;
    let is_current = machine.holds(&folder.join(VERSION_FILE), VERSION.as_bytes());
    (machine.files.is_file(program) && !is_current).then(|| {
        format!("the hook runs a copy of another version of {NAME}. Run --fix again for this sandbox, to replace the copy with version {VERSION}")
    })
}

/// The folders that can hold the copy. The second is for sandboxes that can write the state folder.
fn copy_folders(machine: &Machine) -> [PathBuf; 2] {
    [machine.state_root(), machine.in_home(".registry-preflight")]
        .map(|root| root.join(PROGRAM_FOLDER))
}

/// Whether the path is in a cache or a temporary folder, where package runners keep what they download.
fn is_temporary(path: &Path, machine: &Machine) -> bool {
    // The caches of npx, pnpm dlx, bunx and uvx can be moved anywhere, but their subfolders keep these names.
    let is_cache = |name: &str| {
        let name = name.trim_start_matches('.');
        ["cache", "Caches", "_npx", "dlx"].contains(&name)
            || name.starts_with("bunx-")
            || name.starts_with("archive-v")
    };
    let home = machine.files.resolve(&machine.home);
    let mut folders = machine
        .path_in("TMPDIR")
        .into_iter()
        .chain([
            machine.path_from("XDG_CACHE_HOME", ".cache"),
            "/tmp".into(),
            "/var/folders".into(),
        ])
        .flat_map(|folder| [machine.files.resolve(&folder), folder])
        // A folder that holds the whole home lasts as long as the hook does.
        .filter(|folder| !home.starts_with(folder));
    names(path.strip_prefix(&home).unwrap_or(path)).any(is_cache)
        || folders.any(|folder| path.starts_with(folder))
}

/// Whether the next version will get another path, as it does under pnpm or in an unpacked archive.
fn is_versioned(path: &Path) -> bool {
    names(path).any(|name| {
        let mut numbers = name.split(|c: char| !c.is_ascii_digit() && c != '.');
        let is_content_hash = name.len() == 64 && name.chars().all(|c| c.is_ascii_hexdigit());
        name == ".pnpm" || is_content_hash || numbers.any(|number| number == VERSION)
    })
}

fn names(path: &Path) -> impl Iterator<Item = &str> {
    path.iter().filter_map(|name| name.to_str())
}
