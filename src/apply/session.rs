//! The hook's side of an agent's session: where its own program is, and the file of shell code that
//! the agent runs before each command.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};

use crate::machine::Machine;
use crate::model::Control;
use crate::sandbox::HookFormat;
use crate::scan::Trust;

/// The path by which a hook runs this program. An entry of `PATH` outlives an upgrade, where the
/// folder that it links to may be named for the version. None if sandboxed code could change it.
pub fn own_program(machine: &Machine, trust: &Trust<'_>) -> Option<PathBuf> {
    let running = machine.files.resolve(&std::env::current_exe().ok()?);
    let name = env!("CARGO_PKG_NAME").as_ref();
    let on_path = machine
        .programs(name)
        .filter(|path| machine.files.resolve(path) == running);
    let mut paths = Vec::from_iter(on_path).into_iter().chain([running]);
    paths.find(|path| trust.control_of(path) == Control::User)
}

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
