//! Undoes the exports of an earlier run in the same shell, and leaves what the next run needs to
//! undo these.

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

/// The earlier run's `DIR`.
const LAST_DIR: &str = "REGISTRY_PREFLIGHT_LAST_DIR";
/// The names of the variables that it created and that hold no path.
const ADDED: &str = "REGISTRY_PREFLIGHT_ADDED";
/// Before a variable's name: the path that the user had in it.
const WAS: &str = "REGISTRY_PREFLIGHT_WAS_";

#[derive(Default)]
pub struct EarlierRun {
    redirected: Vec<Redirected>,
    /// The other variables that it set.
    added: Vec<String>,
}

struct Redirected {
    redirect: &'static Redirect,
    /// What the run put into the variable.
    piece: String,
}

impl EarlierRun {
    /// Puts the machine's variables back as the user had them.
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

    /// `outside` has the user's own variables, as `undo` left them.
    pub fn changes(&self, planned: &[Export], outside: &Outside<'_>, dir: &Path) -> Changes {
        self.for_one_command(
            &[planned, &notes_for_the_next_run(planned, outside, dir)].concat(),
            outside,
        )
    }

    /// As `changes`, where no later run will see the variables.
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
    /// In the shell itself, the variable still has the earlier piece in it.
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

/// The piece of the variable's value that a run added.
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

fn notes_for_the_next_run(planned: &[Export], outside: &Outside<'_>, dir: &Path) -> Vec<Export> {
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
