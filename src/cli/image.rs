//! Asks a container engine about the image, so that a plan need not guess what is in it.

use std::ffi::OsString;
use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::{Mode, Options};
use crate::clients::container;
use crate::machine::Machine;
use crate::plan::Plan;
use crate::sandbox::{Image, ImageQuery, PullPolicy, Sandbox};
use crate::scan::Trust;
use crate::secret::gate::child;
use crate::secret::gate::token_command::trusted_command;

/// A virtual machine that has paused takes some seconds to wake up.
const TIME_TO_ANSWER: Duration = Duration::from_secs(20);

const NO_ANSWER: &str = "note: the image is not on this machine, and a dry run never pulls one, so this assumes that the image sets no variables";

/// Adds the image's user and variables to the sandbox, if the sandbox has an image and the
/// engine describes it.
pub(super) fn with_image(
    mut sandbox: Sandbox,
    machine: &Machine,
    options: &Options,
) -> Result<Sandbox> {
    let queries = sandbox.image_queries();
    if queries.is_empty() || options.mode == Mode::ProfileOnly {
        return Ok(sandbox);
    }
    let policy = sandbox.policy.clone();
    let trust = Trust::new(machine, &*policy);
    let may_pull = options.starts_command();
    let mut queries = queries.iter();
    match queries.find_map(|query| inspect(query, may_pull, machine, &trust)) {
        Some(image) => sandbox.with_image(image),
        None if options.mode != Mode::Run => Ok(sandbox),
        None if options.is_dry => {
            sandbox.asides.push(NO_ANSWER.to_owned());
            Ok(sandbox)
        }
        None => sandbox.with_image(Image::unknown()),
    }
}

fn inspect(
    query: &ImageQuery,
    may_pull: bool,
    machine: &Machine,
    trust: &Trust<'_>,
) -> Option<Image> {
    let ask = || query.image(&output(&query.inspect, machine, trust)?);
    let pull = || {
        let mut command = engine(&query.pull, machine, trust)?;
        // The container's own output may be piped, so the progress goes to stderr, as it does for `run`.
        command.stdout(io::stderr()).stderr(Stdio::inherit());
        let input = match io::IsTerminal::is_terminal(&io::stdin()) {
            true => Stdio::inherit(),
            false => Stdio::null(),
        };
        command.stdin(input).status().ok()
    };
    match query.pull_policy {
        PullPolicy::Always if may_pull => pull().and_then(|_| ask()),
        PullPolicy::IfMissing if may_pull => ask().or_else(|| pull().and_then(|_| ask())),
        _ => ask(),
    }
}

/// Reads the image's own CA bundles, if the plan would replace them with the user's. The text
/// is empty if the image has no shell to read them with.
pub(super) fn certificates(
    plan: &Plan<'_>,
    machine: &Machine,
    trust: &Trust<'_>,
) -> Option<String> {
    let script = container::reading_certificates(&plan.projection, &plan.inputs.view.policy)?;
    let words = plan.inputs.sandbox.image().running(&script)?;
    let bundles = output(&words, machine, trust).unwrap_or_default();
    Some(String::from_utf8_lossy(&bundles).into_owned())
}

fn output(words: &[OsString], machine: &Machine, trust: &Trust<'_>) -> Option<Vec<u8>> {
    child::output_within(&mut engine(words, machine, trust)?, TIME_TO_ANSWER).ok()
}

fn engine(words: &[OsString], machine: &Machine, trust: &Trust<'_>) -> Option<Command> {
    let mut command = trusted_command(words[0].as_ref(), machine, trust)?;
    // The engine's own flags may name files by relative paths.
    command.args(&words[1..]).current_dir(&machine.workdir);
    Some(command)
}
