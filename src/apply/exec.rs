//! The command after `--`.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::machine::Environment;
use crate::projection::{Changes, Export, Part};
use crate::text::encoding::percent_encode;

/// A command that is ready to start.
pub struct Departure {
    pub command: Command,
    /// They stay open until it has.
    pub pipes: Vec<OwnedFd>,
}

/// The command, with the caller's variables and the changes to them. `words` is not empty, and
/// `env` is as the shell has it, with no earlier run undone.
pub fn command(words: &[OsString], changes: &Changes, env: &Environment) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    for export in &changes.exports {
        command.env(&export.name, filled_in(export, env));
    }
    for name in &changes.unsets {
        command.env_remove(name);
    }
    command
}

/// The real value, for the environment of a command and for nothing else.
fn filled_in(export: &Export, env: &Environment) -> OsString {
    let mut filled = OsString::new();
    for part in &export.value {
        let variable = part.variable().and_then(|name| env.bytes(name));
        let value = variable.unwrap_or_default().as_bytes();
        match part {
            Part::Text(text) => filled.push(text),
            Part::Variable(_) => filled.push(OsStr::from_bytes(value)),
            Part::Encoded(_) => filled.push(percent_encode(value)),
            Part::Before(_, ending) => {
                let rest = value.strip_suffix(ending.as_bytes()).unwrap_or(value);
                filled.push(OsStr::from_bytes(rest));
            }
            Part::After(_, start) => {
                let rest = value.strip_prefix(start.as_bytes()).unwrap_or(value);
                filled.push(OsStr::from_bytes(rest));
            }
        }
    }
    filled
}

/// Becomes the command. Returns only if that fails, with the status that a shell would give.
pub fn replace_process(command: &mut Command) -> (u8, io::Error) {
    let error = command.exec();
    let status = if error.kind() == io::ErrorKind::NotFound {
        127
    } else {
        126
    };
    (status, error)
}
