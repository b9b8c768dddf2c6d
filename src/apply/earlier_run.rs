//! Makes it safe to `eval` the tool's output repeatedly in one shell. It undoes the previous run's
//! exports, and sets the bookkeeping variables that the next run needs to undo this one's.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::machine::Machine;
use crate::machine::raw::{RawFiles, RawVariables};
use crate::projection::{Changes, ClientSpec, Export, Part, Redirect, Style, header};
use crate::scan::Outside;
use crate::text::is_variable_name;
use crate::text::quote::is_plain;

/// The environment variable that holds the previous run's `--project` folder.
const LAST_DIR: &str = "REGISTRY_PREFLIGHT_LAST_DIR";
/// The environment variable that lists the variables which the previous run created, other than
/// those that hold a path.
const ADDED: &str = "REGISTRY_PREFLIGHT_ADDED";
/// The prefix of the environment variables that save the user's original path for each variable
/// that a run replaced.
const WAS: &str = "REGISTRY_PREFLIGHT_WAS_";

/// The environment variables that a previous run exported in this shell, so that they can be
/// restored or unset.
#[derive(Default)]
pub struct EarlierRun {
    redirected: Vec<Redirected>,
    /// The variables that the previous run set, other than those in `redirected`.
    added: Vec<String>,
}

/// A variable that the previous run pointed at a generated file.
struct Redirected {
    redirect: &'static Redirect,
    /// The text that the previous run put into the variable: the whole value, or one item of a
    /// list.
    piece: String,
}

impl EarlierRun {
    /// Restores `machine`'s environment variables to the user's own values, and returns what the
    /// previous run had changed.
    pub fn undo(machine: &mut Machine, specs: &[&ClientSpec], dir: Option<&Path>) -> Self {
        let mut run = Self::default();
        let mut dirs: Vec<PathBuf> = Vec::from_iter(machine.env.bytes(LAST_DIR).map(PathBuf::from));
        dirs.extend(dir.map(Path::to_owned));
        for &redirect in specs.iter().flat_map(|spec| spec.redirects) {
            let Some(piece) = own_piece(redirect, machine, &dirs) else {
                continue;
            };
            match users_value(redirect, &piece, machine) {
                Some(value) => machine.env.set(redirect.variable, value),
                None => machine.env.remove(redirect.variable),
            }
            run.redirected.push(Redirected { redirect, piece });
        }

        let env = &mut machine.env;
        let added = env.get(ADDED).unwrap_or_default().split(',');
        let names = env.iter().map(|(name, _)| name);
        let notes = names.filter(|name| [LAST_DIR, ADDED].contains(name) || name.starts_with(WAS));
        run.added = added
            .chain(notes)
            .filter(|name| is_variable_name(name))
            .map(str::to_owned)
            .collect();
        for name in &run.added {
            env.remove(name);
        }
        run
    }

    /// Returns the exports and unsets for the calling shell, including the bookkeeping variables
    /// for the next run. `outside` must hold the user's own variables, as restored by `undo`.
    pub fn changes(&self, planned: &[Export], outside: &Outside<'_>, dir: &Path) -> Changes {
        self.for_one_command(
            &[planned, &bookkeeping_exports(planned, outside, dir)].concat(),
            outside,
        )
    }

    /// Returns the exports and unsets for a single command. No later run will see them, so there
    /// are no bookkeeping variables.
    pub fn for_one_command(&self, planned: &[Export], outside: &Outside<'_>) -> Changes {
        let mut changes = Changes {
            exports: planned.to_vec(),
            unsets: Vec::new(),
        };
        for earlier in &self.redirected {
            let name = earlier.redirect.variable;
            if !changes.exports.iter().any(|export| export.name == name) {
                match earlier.redirect.old_value(outside) {
                    Some(old) => changes.exports.push(own(name, old)),
                    None => changes.unsets.push(name.to_owned()),
                }
            }
            let exports = changes
                .exports
                .iter_mut()
                .filter(|export| export.name == name);
            for part in exports.flat_map(|export| &mut export.value) {
                if part.variable() == Some(name) {
                    *part = earlier.reference_to_users_value();
                }
            }
        }
        let exported: BTreeSet<&str> = changes
            .exports
            .iter()
            .map(|export| export.name.as_str())
            .collect();
        let unneeded = self
            .added
            .iter()
            .filter(|name| !exported.contains(name.as_str()));
        changes.unsets.extend(unneeded.cloned());
        changes
    }
}

impl Redirected {
    /// Returns a shell reference to the user's original value. It leaves out the previous run's
    /// piece, which the variable still contains in the calling shell.
    fn reference_to_users_value(&self) -> Part {
        let (name, piece) = (self.redirect.variable.to_owned(), &self.piece);
        match self.redirect.style {
            Style::Replace => Part::Variable(format!("{WAS}{name}")),
            _ if !is_plain(piece) => Part::Variable(name),
            Style::PathList { .. } => Part::After(name, format!("{piece}:")),
            Style::Option { .. } => Part::Before(name, format!(" {piece}")),
        }
    }
}

/// Returns the part of a variable's value that a previous run added, if there is one.
fn own_piece(redirect: &Redirect, machine: &Machine, dirs: &[PathBuf]) -> Option<String> {
    let value = machine.env.get(redirect.variable)?;
    let mut pieces = dirs.iter().map(|dir| redirect.piece(dir));
    if let Some(separator) = separator(redirect) {
        return pieces.find(|piece| value.split(char::from(separator)).any(|item| item == piece));
    }
    let path = Path::new(value);
    let is_own = match machine.files.head(path, header::MAX_BYTES) {
        Some(head) => header::is_projection(&head, path),
        None => pieces.any(|piece| piece == value),
    };
    is_own.then(|| value.to_owned())
}

fn users_value(redirect: &Redirect, piece: &str, machine: &Machine) -> Option<OsString> {
    let Some(separator) = separator(redirect) else {
        let remembered = machine.env.bytes(&format!("{WAS}{}", redirect.variable));
        return remembered.map(OsStr::to_owned);
    };
    let items = machine
        .env
        .bytes(redirect.variable)?
        .as_bytes()
        .split(|&byte| byte == separator);
    let others: Vec<&[u8]> = items.filter(|item| *item != piece.as_bytes()).collect();
    let rest = OsString::from_vec(others.join(&separator));
    let is_default = matches!(redirect.style, Style::PathList { default } if rest == default);
    (!rest.is_empty() && !is_default).then_some(rest)
}

fn separator(redirect: &Redirect) -> Option<u8> {
    match redirect.style {
        Style::Replace => None,
        Style::PathList { .. } => Some(b':'),
        Style::Option { .. } => Some(b' '),
    }
}

fn own(name: &str, value: Part) -> Export {
    Export {
        name: name.to_owned(),
        value: vec![value],
        ecosystem: None,
        redirect: None,
    }
}

fn bookkeeping_exports(planned: &[Export], outside: &Outside<'_>, dir: &Path) -> Vec<Export> {
    let mut notes = Vec::new();
    let mut added = Vec::new();
    for Export { name, redirect, .. } in planned {
        match redirect {
            Some(Redirect {
                style: Style::Replace,
                ..
            }) => {
                if let Some(old) = outside.path_in(name) {
                    notes.push(own(&format!("{WAS}{name}"), Part::text(&old)));
                }
            }
            None if !outside.is_set(name) => added.push(name.as_str()),
            _ => {}
        }
    }
    if planned.iter().any(|export| export.redirect.is_some()) {
        notes.push(own(LAST_DIR, Part::text(&dir.to_string_lossy())));
    }
    if !added.is_empty() {
        notes.push(own(ADDED, Part::Text(added.join(","))));
    }
    notes
}
