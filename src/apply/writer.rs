//! Writes a projection to the `--project` folder, and removes stale files from it. Every path is
//! checked before the first write, so a refusal leaves the folder unchanged.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::folder::{Folder, Occupant, temporary_name};
use crate::machine::Machine;
use crate::model::Source;
use crate::plan::dir::{TEMPORARY_PREFIX, holds_other_files};
use crate::projection::{ClientSpec, ProjectedFile, Projection, SandboxView, header};

enum Content<'a> {
    File(&'a ProjectedFile),
    Link(&'a Path),
}

/// The changes needed to bring the `--project` folder up to date, with paths relative to that
/// folder.
#[derive(Default)]
struct Work<'a> {
    writes: Vec<(&'a str, Content<'a>)>,
    stale: Vec<String>,
    /// Temporary files of other runs, which may have been killed.
    leftovers: Vec<String>,
}

struct Writer<'a> {
    root: Folder,
    view: &'a SandboxView<'a>,
    plan: &'a Projection,
}

/// Updates the `--project` folder to match the projection. Fails rather than overwrite a file that
/// the tool did not write.
pub fn write(view: &SandboxView<'_>, plan: &Projection) -> Result<()> {
    let dir = view.request.dir;
    let root = Folder::open_or_create(dir)
        .with_context(|| format!("cannot open or create {}", dir.display()))?;
    let writer = Writer { root, view, plan };
    let work = writer.survey()?;
    let is_ours_alone = !holds_other_files(dir, &view.outside);
    let set_modes = || {
        if is_ours_alone {
            writer
                .root
                .open_to_readers(plan.files.iter().map(|file| file.name));
        }
    };
    set_modes();
    if work.writes.is_empty() && work.stale.is_empty() && work.leftovers.is_empty() {
        return Ok(());
    }
    let is_alone = writer.root.lock();
    let mut work = writer.survey()?;
    if !is_alone {
        work.leftovers.clear();
    }
    writer
        .apply(&work)
        .with_context(|| format!("cannot write to {}", dir.display()))?;
    set_modes();
    Ok(())
}

/// Whether every file of the projection is already in the `--project` folder with up-to-date
/// content.
pub fn is_current(view: &SandboxView<'_>, machine: &Machine, plan: &Projection) -> bool {
    let is_there =
        |file: &ProjectedFile| machine.holds(&view.in_dir(file.name), file.content.as_bytes());
    plan.files.iter().all(is_there)
}

/// The names of the files that the `--project` folder already holds for the clients that read this
/// source.
pub fn existing_files_for(
    view: &SandboxView<'_>,
    source: &Source,
) -> impl Iterator<Item = &'static str> {
    let specs = crate::clients::ALL.iter().filter(|spec| spec.reads(source));
    let names = specs.flat_map(|spec| spec.files).copied();
    names.filter(|name| view.outside.is_file(&view.in_dir(name)))
}

impl<'a> Writer<'a> {
    fn survey(&self) -> Result<Work<'a>> {
        let mut work = Work::default();
        for file in &self.plan.files {
            if self.must_write(file)? {
                work.writes.push((file.name, Content::File(file)));
            }
        }
        for (name, target) in &self.plan.links {
            if self.must_link(name, target) {
                work.writes.push((name, Content::Link(target)));
            }
        }
        let dir = self.view.request.dir;
        let names = self.root.names();
        let mut names = names.with_context(|| format!("cannot read {}", dir.display()))?;
        names.retain(|name| name.starts_with(TEMPORARY_PREFIX));
        work.leftovers = names;
        for spec in crate::clients::ALL {
            // Remove symlinks first, because a generated file next to them is what identifies them
            // as ours.
            work.stale.extend(self.stale_links(spec));
            work.stale.extend(self.stale_files(spec));
        }
        Ok(work)
    }

    fn must_write(&self, file: &ProjectedFile) -> Result<bool> {
        let path = self.view.in_dir(file.name);
        let bytes = header::MAX_BYTES.max(file.content.len() + 1);
        match self.root.occupant(file.name, bytes) {
            Ok(Occupant::File {
                head,
                is_read_only: true,
            }) if head == file.content.as_bytes() => Ok(false),
            Ok(Occupant::Nothing) => Ok(true),
            Ok(found) if self.is_own(file.name, &found) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Err(error).context(format!("cannot read {}", path.display()))
            }
            _ => bail!(
                "cannot overwrite {}, because registry-preflight did not create it. Move it away, or choose another --project folder",
                path.display()
            ),
        }
    }

    /// Whether the symlink `name` must be created or updated. Anything that another tool has put at
    /// that path is left alone.
    fn must_link(&self, name: &str, target: &Path) -> bool {
        match self.root.occupant(name, header::MAX_BYTES) {
            Ok(Occupant::Link(old)) if old == target => false,
            Ok(Occupant::Nothing) => true,
            Ok(found) => self.is_own(name, &found),
            Err(_) => false,
        }
    }

    fn stale_files(&self, spec: &ClientSpec) -> Vec<String> {
        if !self.view.sources_are_gone(spec) {
            return Vec::new();
        }
        let is_users = |head: Vec<u8>| !header::is_for_a_project(&head);
        let is_stale =
            |name: &&&str| !self.plan.has_file(name) && self.own_head(name).is_some_and(is_users);
        let stale = spec.files.iter().filter(is_stale);
        stale.map(|name| name.to_string()).collect()
    }

    /// Returns the client's symlinks that should be removed: those that dangle, or all unplanned
    /// ones if the client's generated files are being removed.
    fn stale_links(&self, spec: &ClientSpec) -> Vec<String> {
        let planned = BTreeSet::from_iter(self.plan.links.iter().map(|(name, _)| name.as_str()));
        let files_go = !self.stale_files(spec).is_empty();
        let mut stale = Vec::new();
        for folder in spec.link_folders() {
            let Ok(Some(opened)) = self.root.child(folder) else {
                continue;
            };
            for name in opened.names().unwrap_or_default() {
                let name = format!("{folder}/{name}");
                if let Ok(found @ Occupant::Link(target)) = &self.root.occupant(&name, 0)
                    && !planned.contains(name.as_str())
                    && (files_go || !self.view.outside.exists(target))
                    && self.is_own(&name, found)
                {
                    stale.push(name);
                }
            }
        }
        stale
    }

    /// Returns the first bytes of the file `name`, if its header shows that this tool wrote it.
    fn own_head(&self, name: &str) -> Option<Vec<u8>> {
        match self.root.occupant(name, header::MAX_BYTES) {
            Ok(Occupant::File { head, .. }) if header::claimed_name(&head) == Some(name) => {
                Some(head)
            }
            _ => None,
        }
    }

    fn is_own(&self, name: &str, found: &Occupant) -> bool {
        match (found, name.split_once('/')) {
            (Occupant::File { head, .. }, _) => header::claimed_name(head) == Some(name),
            (Occupant::Link(target), Some((folder, link))) => {
                let specs = crate::clients::ALL.iter();
                let linking = specs.filter(|spec| spec.link_folders().any(|known| known == folder));
                let mut beside = linking
                    .flat_map(|spec| spec.files)
                    .filter(|file| file.starts_with(folder));
                target.is_absolute()
                    && target.ends_with(link)
                    && beside.any(|file| self.own_head(file).is_some())
            }
            _ => false,
        }
    }

    fn apply(&self, work: &Work<'_>) -> io::Result<()> {
        for name in &work.leftovers {
            // A hook that was killed leaves a whole temporary folder behind.
            let _ = (self.root.remove(name))
                .or_else(|_| std::fs::remove_dir_all(self.view.in_dir(name)));
        }
        let temporaries: Vec<String> = (0..work.writes.len()).map(temporary_name).collect();
        if let Err(error) = self.put_in_place(work, &temporaries) {
            for name in &temporaries {
                let _ = self.root.remove(name);
            }
            return Err(error);
        }
        for path in &work.stale {
            self.root.remove(path)?;
        }
        Ok(())
    }

    /// Writes all new files under temporary names, then renames them into place. A full disk
    /// therefore leaves the old projection intact.
    fn put_in_place(&self, work: &Work<'_>, temporaries: &[String]) -> io::Result<()> {
        for ((_, content), temporary) in work.writes.iter().zip(temporaries) {
            match content {
                Content::File(file) => {
                    self.root
                        .create_file(temporary, &file.content, file.is_executable)?
                }
                Content::Link(target) => self.root.create_link(temporary, target)?,
            }
        }
        for ((path, _), temporary) in work.writes.iter().zip(temporaries) {
            self.root.rename(temporary, path)?;
        }
        Ok(())
    }
}
