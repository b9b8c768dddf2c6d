//! A program that is ready to start, with tokens among its variables. Nothing can be read back from it.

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

pub struct Process {
    command: Command,
    /// They stay open until it has started.
    inherited: Vec<OwnedFd>,
}

impl Process {
    /// The command, with the caller's variables and the changes to them. `words` is not empty, and
    /// `env` is as the shell has it, with no earlier run undone.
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

    /// As `new`, with a descriptor in the place of each file that must not be on a disk.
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
                    .context("cannot hand the launcher its settings through a pipe")?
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

    /// Has it inherit a pipe with this value, at the descriptor that its overlay names.
    pub(super) fn pipe(&mut self, descriptor: i32, value: &OsStr) -> Result<()> {
        let pipe = fcntl_dupfd_cloexec(filled_pipe(value.as_bytes())?, descriptor)?;
        ensure!(
            pipe.as_raw_fd() == descriptor,
            "the file descriptor {descriptor} is in use, and a login has to go through it"
        );
        fcntl_setfd(&pipe, FdFlags::empty())?;
        self.inherited.push(pipe);
        Ok(())
    }

    /// Becomes the program. Returns only if that fails.
    pub fn exec(mut self) -> io::Error {
        self.command.exec()
    }

    /// Runs a probe, and gives what it printed.
    pub fn output_within(mut self, limit: Duration) -> Result<Vec<u8>, child::Failure> {
        child::output_within(&mut self.command, limit)
    }
}

/// An export's real value, for the environment of a command and for nothing else.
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

/// Nobody will be left to write more, so the bytes must fit in the pipe.
pub(super) fn filled_pipe(bytes: &[u8]) -> io::Result<PipeReader> {
    let (reader, mut writer) = io::pipe()?;
    #[cfg(target_os = "linux")]
    rustix::pipe::fcntl_setpipe_size(&writer, bytes.len())?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    writer.write_all(bytes)?;
    Ok(reader)
}

/// A regular file that is on no disk. It is sealed, so nothing can change it.
#[cfg(target_os = "linux")]
fn file_in_memory(text: &str) -> Result<OwnedFd> {
    use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

    let descriptor = memfd_create("settings", MemfdFlags::ALLOW_SEALING)
        .context("cannot hand the launcher its settings in memory")?;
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
        "the file of --settings has env, hooks or a text that may be a secret, so it is not copied; move those to your own settings file"
    )
}
