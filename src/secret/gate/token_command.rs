//! Runs the token commands from the config file, which print short-lived tokens.
//!
//! Guarantee: only programs that sandboxed code cannot change are run, and their output is returned
//! only as a `Secret`.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::child;
use crate::machine::Machine;
use crate::scan::Trust;
use crate::secret::Secret;

/// The token that each token command printed, keyed by the command's arguments.
pub type Tokens = BTreeMap<Vec<String>, Secret>;

/// Runs a token command, and returns the token or the reason for failure. The reason never contains
/// the command's output.
pub fn run(
    words: &[String],
    machine: &Machine,
    trust: &Trust<'_>,
    limit: Duration,
) -> Result<Secret, String> {
    let name = match words[0].contains('/') {
        true => machine
            .home
            .join(words[0].strip_prefix("~/").unwrap_or(&words[0])),
        false => words[0].as_str().into(),
    };
    let mut command = trusted_command(&name, machine, trust)
        .ok_or("its program is missing, or that program or its interpreter is in a folder that the sandbox can write to")?;
    let output = child::output_within(command.args(&words[1..]), limit)
        .map_err(|failure| format!("it {failure}"))?;
    match String::from_utf8(output)
        .map_err(|_| "its output is not UTF-8")?
        .trim()
    {
        "" => Err("it printed nothing".to_owned()),
        token if token.contains(char::is_control) => {
            Err("it printed more than one line".to_owned())
        }
        token => Ok(Secret::new(token)),
    }
}

/// Prepares to run the first program with this name that sandboxed code cannot change, from the
/// home folder and with stderr discarded. The program may start others, such as its interpreter, so
/// its `PATH` is limited to trusted folders too.
pub fn trusted_command(
    name: &std::path::Path,
    machine: &Machine,
    trust: &Trust<'_>,
) -> Option<Command> {
    let mut command = Command::new(trust.program_to_run(name)?);
    command
        .current_dir(&machine.home)
        .env("PWD", &machine.home)
        .env("PATH", trust.search_path())
        .stderr(Stdio::null());
    Some(command)
}
