//! From a settled attempt to the launcher's process.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, PipeReader, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::io::FdFlags;

use super::{Attempt, Rehearsal};
use crate::apply::exec::Departure;
use crate::apply::login::{Handover, Outputs};
use crate::apply::{exec, token_command, writer};
use crate::machine::Environment;
use crate::projection::Changes;
use crate::projection::logins::{Content, Supply, Way};
use crate::scan::Trust;

impl Rehearsal<'_> {
    /// Settles the launch, with the tokens of its commands. A login whose command fails stays out.
    pub fn settle_with_commands(
        &mut self,
        trust: &Trust<'_>,
        limit: Duration,
    ) -> Result<(Attempt, Outputs)> {
        let mut outputs = Outputs::new();
        let mut failures: Vec<(Vec<String>, String)> = Vec::new();
        loop {
            let attempt = self.settle()?;
            let failed_before = self.limits.failed.len();
            for (index, login) in self.logins.iter().enumerate() {
                let is_delivered =
                    matches!(attempt.routing.ways[index], Way::Proxy | Way::Variable);
                let (Some(Supply::Command(words)), true) = (
                    login.recipe.as_ref().map(|recipe| &recipe.supply),
                    is_delivered,
                ) else {
                    continue;
                };
                let has_run = outputs.iter().any(|(run, _)| run == words)
                    || failures.iter().any(|(run, _)| run == words);
                if !has_run {
                    match token_command::run(words, self.machine, trust, limit) {
                        Ok(token) => outputs.push((words.clone(), token)),
                        Err(why) => failures.push((words.clone(), why)),
                    }
                }
                if let Some((_, why)) = failures.iter().find(|(run, _)| run == words) {
                    self.limits.failed.insert(index, why.clone());
                }
            }
            if self.limits.failed.len() == failed_before {
                return Ok((attempt, outputs));
            }
        }
    }
}

impl Attempt {
    pub fn write(&self, rehearsal: &Rehearsal<'_>) -> Result<()> {
        if self.launch().is_none() {
            return writer::write(&self.view(rehearsal), &self.plan);
        }
        let contents = self.contents();
        if contents.is_empty() {
            return Ok(());
        }
        contents.establish(self.folder())
    }

    /// The user's variables that the launcher does not get: those that hold a login which is kept outside.
    pub fn withdrawn(&self, handover: &Handover<'_>) -> BTreeSet<String> {
        let mut names = self.routing.withdrawn.clone();
        for delivery in self
            .routing
            .deliveries
            .iter()
            .filter(|delivery| delivery.is_for_proxy)
        {
            names.extend(handover.copies(delivery));
        }
        for used in &self.plan.token_uses {
            names.remove(&used.variable);
        }
        for name in self
            .routing
            .deliveries
            .iter()
            .map(|delivery| &delivery.variable)
            .chain(self.plan.exports.iter().map(|export| &export.name))
        {
            names.remove(name);
        }
        names
    }

    /// `words` are the launch's own, or those of a probe. `env` is as the shell has it.
    pub fn departure(
        &self,
        words: &[OsString],
        changes: &Changes,
        env: &Environment,
        outputs: &Outputs,
    ) -> Result<Departure> {
        let mut words = words.to_vec();
        let mut pipes = Vec::new();
        for file in self
            .launch()
            .iter()
            .flat_map(|launch| &launch.files)
            .filter(|file| file.is_piped)
        {
            let pipe = if file.must_be_regular {
                file_in_memory(&file.text)?
            } else {
                filled_pipe(&file.text)
                    .context("cannot hand the launcher its settings through a pipe")?
                    .into()
            };
            let path = self.folder().join(&file.name);
            for word in words.iter_mut().filter(|word| Path::new(word) == path) {
                *word = format!("/dev/fd/{}", pipe.as_raw_fd()).into();
            }
            pipes.push(pipe);
        }

        let handover = Handover { env, outputs };
        let mut with_logins = env.clone();
        for delivery in &self.routing.deliveries {
            with_logins.set(&delivery.variable, handover.value(delivery));
        }
        let mut command = exec::command(&words, changes, &with_logins);
        let read_inside = self
            .plan
            .token_uses
            .iter()
            .filter(|used| used.is_read_inside);
        let read_inside: BTreeSet<&str> = read_inside.map(|used| used.variable.as_str()).collect();
        for delivery in &self.routing.deliveries {
            if delivery.is_for_proxy
                || delivery.content == Content::Dummy
                || read_inside.contains(delivery.variable.as_str())
            {
                command.env(&delivery.variable, handover.value(delivery));
            }
        }
        Ok(Departure { command, pipes })
    }
}

/// A pipe that the launcher inherits. Nobody will be left to write more, so the text must fit in it.
fn filled_pipe(text: &str) -> io::Result<PipeReader> {
    let (reader, mut writer) = io::pipe()?;
    #[cfg(target_os = "linux")]
    rustix::pipe::fcntl_setpipe_size(&writer, text.len())?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    writer.write_all(text.as_bytes())?;
    rustix::io::fcntl_setfd(&reader, FdFlags::empty())?;
    Ok(reader)
}

/// A regular file that the launcher inherits, and that is on no disk. It is sealed, so nothing can change it.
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
