//! Builds and starts a process whose environment or pipes may hold tokens.
//!
//! Guarantee: a `Process` can only be run. No method returns its environment.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

use super::child;
use crate::machine::Environment;
use crate::machine::raw::RawVariables;
use crate::projection::{Changes, Export, Part};
use crate::sandbox::Launch;
use crate::text::encoding::percent_encode;

/// A program that is ready to start. It wraps `Command` so that the tokens in its environment
/// cannot be read back.
pub struct Process {
    command: Command,
    /// The file descriptors that the program inherits, kept open until it has started.
    inherited: Vec<OwnedFd>,
}

impl Process {
    /// Prepares a command with the caller's environment plus `changes`. `words` is the command line
    /// and must not be empty. `env` is the shell's environment as it is, including the exports of
    /// any earlier run.
    pub fn new(words: &[OsString], changes: &Changes, env: &Environment) -> Self {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        for name in &changes.unsets {
            command.env_remove(name);
        }
        for export in &changes.exports {
            command.env(&export.name, filled_in(export, env));
        }
        Self {
            command,
            inherited: Vec::new(),
        }
    }

    /// Prepares a command like `new`, but passes each settings file that must stay off the disk as
    /// a `/dev/fd` path.
    pub(super) fn with_files(
        words: &[OsString],
        launch: &Launch,
        changes: &Changes,
        env: &Environment,
    ) -> Result<Self> {
        let mut words = words.to_vec();
        let mut inherited = Vec::new();
        for file in launch.files.iter().filter(|file| file.is_piped) {
            let descriptor = if file.must_be_regular {
                file_in_memory(&file.text)?
            } else {
                filled_pipe(file.text.as_bytes())
                    .context("cannot pass the sandbox its settings through a pipe")?
                    .into()
            };
            fcntl_setfd(&descriptor, FdFlags::empty())?;
            let path = launch.folder.join(&file.name);
            for word in words.iter_mut().filter(|word| Path::new(word) == path) {
                *word = format!("/dev/fd/{}", descriptor.as_raw_fd()).into();
            }
            inherited.push(descriptor);
        }
        let mut command = Self::new(&words, changes, env).command;
        command.envs(launch.variables.iter().cloned());
        Ok(Self { command, inherited })
    }

    pub(super) fn set(&mut self, name: &str, value: &OsStr) {
        self.command.env(name, value);
    }

    /// Makes the program inherit a pipe that holds `value`, at the descriptor number that the
    /// overlay names.
    pub(super) fn pipe(&mut self, descriptor: i32, value: &OsStr) -> Result<()> {
        let pipe = fcntl_dupfd_cloexec(filled_pipe(value.as_bytes())?, descriptor)?;
        ensure!(
            pipe.as_raw_fd() == descriptor,
            "file descriptor {descriptor} is needed to pass a login to the sandbox, but is already open; close it and try again"
        );
        fcntl_setfd(&pipe, FdFlags::empty())?;
        self.inherited.push(pipe);
        Ok(())
    }

    /// Replaces the current process with the program. Returns only on failure.
    pub fn exec(mut self) -> io::Error {
        self.command.exec()
    }

    /// Runs the program as a probe with a time limit, and returns its stdout.
    pub fn output_within(mut self, limit: Duration) -> Result<Vec<u8>, child::Failure> {
        child::output_within(&mut self.command, limit)
    }
}

/// Expands the variable references in an export. The result may hold a secret, and must only go
/// into a command's environment.
fn filled_in(export: &Export, env: &Environment) -> OsString {
    let mut filled = OsString::new();
    for part in &export.value {
        let variable = part.variable().and_then(|name| env.bytes(name));
        let value = variable.unwrap_or_default().as_bytes();
        match part {
            Part::Text(text) => filled.push(text),
            Part::Variable(_) => filled.push(OsStr::from_bytes(value)),
            Part::Encoded(_) => filled.push(percent_encode(value)),
            Part::Before(_, ending) => filled.push(OsStr::from_bytes(
                value.strip_suffix(ending.as_bytes()).unwrap_or(value),
            )),
            Part::After(_, start) => filled.push(OsStr::from_bytes(
                value.strip_prefix(start.as_bytes()).unwrap_or(value),
            )),
        }
    }
    filled
}

/// Returns a pipe that already holds `bytes`. They must fit in its buffer, because no process
/// remains to write the rest.
pub(super) fn filled_pipe(bytes: &[u8]) -> io::Result<PipeReader> {
    let (reader, mut writer) = io::pipe()?;
    #[cfg(target_os = "linux")]
    rustix::pipe::fcntl_setpipe_size(&writer, bytes.len())?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    writer.write_all(bytes)?;
    Ok(reader)
}

/// Creates a regular file that exists only in memory, sealed so that nothing can change it.
#[cfg(target_os = "linux")]
fn file_in_memory(text: &str) -> Result<OwnedFd> {
    use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

    let descriptor = memfd_create("settings", MemfdFlags::ALLOW_SEALING)
        .context("cannot create an in-memory file for the sandbox's settings")?;
    let mut file = std::fs::File::from(descriptor);
    file.write_all(text.as_bytes())?;
    fcntl_add_seals(
        &file,
        SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL,
    )?;
    Ok(file.into())
}

#[cfg(not(target_os = "linux"))]
fn file_in_memory(_: &str) -> Result<OwnedFd> {
    anyhow::bail!(
        "the --settings file has env, hooks or a possible secret, so it cannot be copied safely; move those to your own Claude Code settings file"
    )
}
