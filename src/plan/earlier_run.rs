//! Undoes the exports of an earlier run in the same shell, and leaves what the next run needs to undo these.

use std::path::Path;

use super::{Export, Part, Redirect, Style, header};
use crate::machine::{Environment, Files, is_variable_name};
use crate::output::shell::is_plain;
use crate::registry::SUPPORTED;

/// The earlier run's `DIR`.
const LAST_DIR: &str = "REGISTRY_PREFLIGHT_LAST_DIR";
/// The names of the variables that it created and that hold no path.
const ADDED: &str = "REGISTRY_PREFLIGHT_ADDED";
/// Before a variable's name: the path that the user had in it.
const WAS: &str = "REGISTRY_PREFLIGHT_WAS_";

/// What to do to the caller's variables.
#[derive(Default)]
pub struct Changes {
    pub exports: Vec<Export>,
    pub unsets: Vec<String>,
}

#[derive(Default)]
pub struct EarlierRun {
    /// The variables that it changed, and the redirect with the piece that it added, where there is one.
    touched: Vec<(String, Option<(&'static Redirect, String)>)>,
}

impl EarlierRun {
    /// Puts `env` back as the user had it.
    pub fn undo(env: &mut Environment, files: &dyn Files, dir: &Path) -> Self {
        let mut run = Self::default();
        let last_dir = env.get(LAST_DIR).map(|path| Path::new(path).to_owned());
        for &redirect in SUPPORTED.iter().flat_map(|support| support.redirects) {
            let Some(value) = env.get(redirect.variable) else {
                continue;
            };
            if let Some((piece, rest)) =
                split_off_own(redirect, value, files, [last_dir.as_deref(), Some(dir)])
            {
                let was = env
                    .get(&format!("{WAS}{}", redirect.variable))
                    .map(str::to_owned);
                env.set(redirect.variable, rest.or(was));
                run.touched
                    .push((redirect.variable.to_owned(), Some((redirect, piece))));
            }
        }
        let added = env.get(ADDED).unwrap_or_default().split(',');
        let bookkeeping = env
            .iter()
            .map(|(name, _)| name)
            .filter(|name| [LAST_DIR, ADDED].contains(name) || name.starts_with(WAS));
        let names: Vec<String> = added
            .chain(bookkeeping)
            .filter(|name| is_variable_name(name))
            .map(str::to_owned)
            .collect();
        for name in names {
            env.set(&name, None);
            run.touched.push((name, None));
        }
        run
    }

    /// `env` is the user's own, as `undo` left it.
    pub fn changes(&self, planned: &[Export], env: &Environment, dir: &Path) -> Changes {
        let mut changes = Changes {
            exports: [planned, &bookkeeping(planned, env, dir)].concat(),
            unsets: Vec::new(),
        };
        for (name, redirected) in &self.touched {
            if !changes.exports.iter().any(|export| export.name == *name) {
                match (redirected, env.get(name)) {
                    (Some((redirect, _)), Some(old)) => {
                        changes.exports.push(own(name, redirect.old_value(old)))
                    }
                    _ => changes.unsets.push(name.clone()),
                }
            }
            // The shell's value still has the earlier piece in it.
            let Some((redirect, piece)) = redirected.as_ref().filter(|(_, piece)| is_plain(piece))
            else {
                continue;
            };
            let parts = changes
                .exports
                .iter_mut()
                .filter(|export| export.name == *name)
                .flat_map(|export| &mut export.value);
            for part in parts.filter(|part| {
                matches!(
                    (part, &redirect.style),
                    (Part::Variable(_), Style::JvmOption { .. })
                )
            }) {
                *part = Part::Without(name.clone(), format!(" {piece}"));
            }
        }
        changes
    }
}

/// The piece of a value that a run added, and what is left of a list without it.
fn split_off_own(
    redirect: &Redirect,
    value: &str,
    files: &dyn Files,
    dirs: [Option<&Path>; 2],
) -> Option<(String, Option<String>)> {
    let pieces = dirs.into_iter().flatten().map(|dir| redirect.piece(dir));
    let (separator, default) = match redirect.style {
        Style::PathList { default } => (":", default),
        Style::JvmOption { .. } => (" ", ""),
        Style::Replace => {
            let path = Path::new(value);
            let is_own = files.head(path, header::MAX_BYTES).map_or_else(
                || { pieces }.any(|piece| piece == value),
                |head| header::is_projection(&head, path),
            );
            return is_own.then(|| (value.to_owned(), None));
        }
    };
    let piece = { pieces }.find(|piece| value.split(separator).any(|item| item == piece))?;
    let rest = value
        .split(separator)
        .filter(|item| *item != piece)
        .collect::<Vec<_>>()
        .join(separator);
    Some((
        piece,
        Some(rest).filter(|rest| !rest.is_empty() && rest != default),
    ))
}

fn own(name: &str, value: Part) -> Export {
    Export {
        name: name.to_owned(),
        value: vec![value],
        ecosystem: None,
        redirect: None,
    }
}

fn bookkeeping(planned: &[Export], env: &Environment, dir: &Path) -> Vec<Export> {
    let mut notes = Vec::new();
    let mut added = Vec::new();
    for export in planned {
        match (export.redirect, env.get(&export.name)) {
            (
                Some(
                    redirect @ Redirect {
                        style: Style::Replace,
                        ..
                    },
                ),
                Some(old),
            ) if !old.contains(char::is_control) => {
                notes.push(own(&format!("{WAS}{}", redirect.variable), Part::text(old)));
            }
            (None, None) => added.push(export.name.as_str()),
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
