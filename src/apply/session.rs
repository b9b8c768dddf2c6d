//! Hands the hook's shell code to an agent, which runs that code before each command of a session.

use std::io::Write;

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};

use crate::machine::Machine;
use crate::sandbox::HookFormat;

/// Adds the script to the file that the agent has named, if it has named one.
pub fn add_script(format: &HookFormat, machine: &Machine, script: &str) -> Result<()> {
    let Some((variable, [before, after])) = format.script_file.filter(|_| !script.is_empty())
    else {
        return Ok(());
    };
    let path = machine
        .path_in(variable)
        .with_context(|| format!("{variable} is not set, so no variable reaches a command"))?;
    crate::secret::ensure_no_token(script)?;
    let flags =
        OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = rustix::fs::open(&path, flags, Mode::from_raw_mode(0o644))
        .with_context(|| format!("cannot open the file of {variable}"))?;
    Ok(write!(
        std::fs::File::from(file),
        "{before}\n{script}{after}\n"
    )?)
}
