//! Brings `DIR` in line with a plan. It looks at everything first, so that a refusal changes nothing.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::folder::{Folder, Occupant};
use crate::clients::ALL;
use crate::plan::{Plan, SandboxView, Style, header};

const TEMPORARY_PREFIX: &str = ".registry-preflight-tmp-";

enum Content<'a> {
    File(&'a str),
    Link(&'a Path),
}

#[derive(Default)]
struct Work<'a> {
    /// By their paths in `DIR`.
    writes: Vec<(&'a str, Content<'a>)>,
    stale: Vec<String>,
    /// The temporary files of other runs, which may be dead.
    leftovers: Vec<String>,
}

pub fn write(view: &SandboxView<'_>, plan: &Plan) -> Result<()> {
    let dir = view.request.dir;
    let root = Folder::open_or_create(dir)
        .with_context(|| format!("cannot open or create {}", dir.display()))?;
    let work = survey(&root, dir, plan)?;
    if work.writes.is_empty() && work.stale.is_empty() && work.leftovers.is_empty() {
        return Ok(());
    }
    let is_alone = root.lock();
    let mut work = survey(&root, dir, plan)?;
    if is_alone {
        work.stale.append(&mut work.leftovers);
    }
    apply(&root, &work).with_context(|| format!("cannot write to {}", dir.display()))
}

fn survey<'a>(root: &Folder, dir: &Path, plan: &'a Plan) -> Result<Work<'a>> {
    let mut work = Work::default();
    for file in &plan.files {
        match occupant(root, file.name, file.content.len() + 1) {
            Ok(Occupant::File {
                head,
                is_read_only: true,
            }) if head == file.content.as_bytes() => continue,
            Ok(Occupant::Nothing) => {}
            Ok(found) if is_own(root, file.name, &found) => {}
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Err(error)
                    .context(format!("cannot read {}", dir.join(file.name).display()));
            }
            _ => bail!(
                "{} is in the way, and registry-preflight did not write it: move it, or choose another folder",
                dir.join(file.name).display()
            ),
        }
        work.writes.push((file.name, Content::File(&file.content)));
    }
    for (name, target) in &plan.links {
        match occupant(root, name, header::MAX_BYTES) {
            Ok(Occupant::Link(old)) if old == *target => {}
            // What another tool has put there stays, in the link's place.
            Ok(found) if matches!(found, Occupant::Nothing) || is_own(root, name, &found) => {
                work.writes.push((name, Content::Link(target)))
            }
            _ => {}
        }
    }
    find_stale(root, plan, &mut work).with_context(|| format!("cannot read {}", dir.display()))?;
    Ok(work)
}

fn find_stale(root: &Folder, plan: &Plan, work: &mut Work<'_>) -> io::Result<()> {
    let present = root.names()?;
    let is_present = |path: &&str| {
        present
            .iter()
            .any(|name| Some(name.as_str()) == path.split('/').next())
    };
    let mut candidates: Vec<String> = Vec::new();
    for folder in link_folders().filter(is_present) {
        let names = root
            .child(folder)
            .ok()
            .flatten()
            .map(|folder| folder.names())
            .transpose()?
            .unwrap_or_default();
        candidates.extend(names.iter().map(|name| format!("{folder}/{name}")));
    }
    candidates.extend(known_files().filter(is_present).map(str::to_owned));
    let is_planned = |name: &str| {
        plan.files.iter().any(|file| file.name == name)
            || plan.links.iter().any(|(link, _)| link == name)
    };
    candidates.retain(|name| {
        !is_planned(name)
            && occupant(root, name, header::MAX_BYTES).is_ok_and(|found| is_own(root, name, &found))
    });
    // Links first: it is a file beside them that shows them to be ours.
    candidates.sort_by_key(|name| known_files().any(|known| known == name));
    work.stale = candidates;
    work.leftovers = present
        .into_iter()
        .filter(|name| name.starts_with(TEMPORARY_PREFIX))
        .collect();
    Ok(())
}

fn known_files() -> impl Iterator<Item = &'static str> {
    ALL.iter().flat_map(|spec| spec.files).copied()
}

/// The folders that stand in for a real one, and link to its entries.
fn link_folders() -> impl Iterator<Item = &'static str> {
    let replacing = ALL
        .iter()
        .flat_map(|spec| spec.redirects)
        .filter(|redirect| matches!(redirect.style, Style::Replace));
    replacing
        .map(|redirect| redirect.target)
        .filter(|target| !known_files().any(|file| file == *target))
}

fn is_own(root: &Folder, name: &str, found: &Occupant) -> bool {
    match (found, name.split_once('/')) {
        (Occupant::File { head, .. }, _) => header::claimed_name(head) == Some(name),
        (Occupant::Link(target), Some((folder, link)))
            if link_folders().any(|known| known == folder) =>
        {
            let is_own_file = |file: &str| matches!(occupant(root, file, header::MAX_BYTES), Ok(found @ Occupant::File { .. }) if is_own(root, file, &found));
            target.is_absolute()
                && target.ends_with(link)
                && known_files()
                    .filter(|file| file.starts_with(folder))
                    .any(is_own_file)
        }
        _ => false,
    }
}

fn occupant(folder: &Folder, path: &str, bytes: usize) -> io::Result<Occupant> {
    match path.split_once('/') {
        Some((first, rest)) => folder
            .child(first)?
            .map_or(Ok(Occupant::Nothing), |child| occupant(&child, rest, bytes)),
        None => folder.occupant(path, bytes.max(header::MAX_BYTES)),
    }
}

/// Every new file is complete before the first is moved into place, so a full disk leaves the old projection whole.
fn apply(root: &Folder, work: &Work<'_>) -> io::Result<()> {
    work.stale.iter().try_for_each(|name| {
        if name.starts_with(TEMPORARY_PREFIX) {
            root.try_remove(name)
        } else {
            Ok(())
        }
    })?;
    let stamp = std::time::SystemTime::now()
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap_or_default()
        .subsec_nanos();
    let temporary =
        |index: usize| format!("{TEMPORARY_PREFIX}{}-{stamp}-{index}", std::process::id());
    let writes = || work.writes.iter().enumerate();
    let prepared = writes().try_for_each(|(index, (_, content))| match content {
        Content::File(text) => root.create_file(&temporary(index), text),
        Content::Link(target) => root.create_link(&temporary(index), target),
    });
    let placed = prepared.and_then(|()| {
        writes().try_for_each(|(index, (path, _))| place(root, &temporary(index), root, path))
    });
    placed.inspect_err(|_| writes().for_each(|(index, _)| root.remove(&temporary(index))))?;
    work.stale.iter().try_for_each(|path| remove(root, path))
}

fn place(root: &Folder, temporary: &str, folder: &Folder, path: &str) -> io::Result<()> {
    match path.split_once('/') {
        Some((first, rest)) => place(root, temporary, &folder.create_child(first)?, rest),
        None => root.rename(temporary, folder, path),
    }
}

fn remove(folder: &Folder, path: &str) -> io::Result<()> {
    let Some((first, rest)) = path.split_once('/') else {
        return folder.try_remove(path);
    };
    folder
        .child(first)?
        .map_or(Ok(()), |child| remove(&child, rest))?;
    folder.remove_if_empty(first);
    Ok(())
}
