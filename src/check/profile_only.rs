//! `--profile-only`: checks a profile by itself, as if the home had every registry file.

use std::collections::BTreeMap;
use std::path::Path;

use super::finding::{Draft, Finding, exposed};
use super::fix::Fix;
use super::overrides;
use super::reason::{Heading, Reason, SourceState};
use crate::model::{Format, Place, Unopened};
use crate::projection::{SandboxView, stops_at};
use crate::sandbox::{Edit, Exposure, Neighbour};
use crate::text::enumerate;

const HIDES: &str = "This hides the file. Everyone who uses this profile then needs registry-preflight, or their private installs go to the public registry.";

/// The folders that have to be hidden whole, with the edits that do it.
type Folders<'a> = BTreeMap<&'a Path, Vec<Edit>>;

pub fn run(view: &SandboxView<'_>) -> Vec<Finding> {
    let mut files: Vec<(&Format, &Path)> = Vec::new();
    for (format, location) in &view.inventory.tried {
        if location.place == Place::User && location.path.starts_with(view.outside.home) {
            files.push((format, &location.path));
        }
    }
    let mut folders = Folders::new();
    for &(format, path) in &files {
        if let Some(exposure) = leak(view, format, path)
            && stops_at(format, exposure.closed_mask)
            && let (Some(folder), Some(edits)) =
                (path.parent(), hiding_folder(view, format, path, &exposure))
        {
            folders.entry(folder).or_insert(edits);
        }
    }
    files
        .into_iter()
        .filter_map(|(format, path)| check(view, format, path, &folders))
        .map(Finding::from)
        .collect()
}

fn leak(view: &SandboxView<'_>, format: &Format, path: &Path) -> Option<Exposure> {
    if !format.is_credential_store {
        return None;
    }
    view.policy.exposure(path)
}

/// The edits that hide the file's whole folder. The client's caches in that folder keep their
/// access if the sandbox allows that, and otherwise become writable.
fn hiding_folder(
    view: &SandboxView<'_>,
    format: &Format,
    path: &Path,
    exposure: &Exposure,
) -> Option<Vec<Edit>> {
    let mask = if format.neighbours.iter().any(|&(_, is_written)| is_written) {
        exposure.closed_mask.in_hidden_folder()
    } else {
        exposure.closed_mask.in_closed_folder()
    };
    if stops_at(format, mask) {
        return None;
    }
    let neighbours = |may_write: bool| {
        let mut kept = Vec::new();
        for &(name, is_written) in format.neighbours {
            let path = path.with_file_name(name);
            if view.policy.writer(&path).is_none() {
                kept.push(Neighbour {
                    path,
                    is_written: is_written && may_write,
                });
            }
        }
        kept
    };
    let as_they_are = view
        .policy
        .sandbox
        .hiding_with_folder(path, &neighbours(false));
    as_they_are.or_else(|| {
        view.policy
            .sandbox
            .hiding_with_folder(path, &neighbours(true))
    })
}

fn check(
    view: &SandboxView<'_>,
    format: &Format,
    path: &Path,
    folders: &Folders<'_>,
) -> Option<Draft> {
    let name = view.outside.abbreviate(path);
    let about = |state, reason| {
        Draft::new(Heading::Source(name.clone(), state), reason)
            .file(path)
            .ecosystem(format.clients[0].ecosystem)
    };
    if let Some(ungranted) = view.policy.ungranted_override(path) {
        let reason = Reason::OverrideUngranted(ungranted.rule.key.clone());
        let draft = about(SourceState::WouldBeHidden, reason).step(
            "remove the override, and launch with `registry-preflight --project DIR`",
            "This gives the sandbox a secret-free copy of the file.",
        );
        return Some(overrides::with_grant(draft, &ungranted));
    }
    let exposure = leak(view, format, path)?;
    let draft = about(
        exposed(view, &name, &exposure),
        Reason::LoginStoreReadable(format.clients[0]),
    )
    .through(&exposure);

    if let Some(edits) = path.ancestors().find_map(|folder| folders.get(folder)) {
        let effect = format!(
            "{HIDES} The whole folder is hidden, because the client would not start otherwise. Check the grants that keep the rest of the folder readable."
        );
        return Some(draft.fix(Fix::editing(edits, effect)));
    }
    // A client that is redirected to the projection does not open the file, so it does not stop.
    let is_unopened = matches!(format.is_unopened, Unopened::ByRedirect(_));
    if is_unopened || !stops_at(format, exposure.closed_mask) {
        return Some(draft.fix(Fix::editing(&exposure.closing, HIDES)));
    }
    let clients: Vec<&str> = format.aborts.iter().map(|client| client.title).collect();
    let fix = Fix::new(
        format!("tell everyone who uses this profile to keep no secret in {name}"),
        format!(
            "This sandbox cannot hide the file without stopping {}.",
            enumerate(&clients)
        ),
    );
    // If the sandbox can read the file by default, no profile could pass the lint, so this is a
    // note.
    let is_by_default = exposure
        .grant
        .as_ref()
        .is_none_or(|grant| grant.file.is_none() && !grant.is_users());
    let narrowing = Fix::editing(&exposure.closing, HIDES).filter(|_| !is_by_default);
    Some(draft.note_if(is_by_default).fix(fix).fix(narrowing))
}
