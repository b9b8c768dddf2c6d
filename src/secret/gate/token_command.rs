//! Runs the config file's commands for short-lived tokens.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::child;
use crate::machine::Machine;
use crate::scan::Trust;
use crate::secret::Secret;

/// What each command printed, by its words.
pub type Tokens = BTreeMap<Vec<String>, Secret>;

/// The token, or why there is none. Nothing that the command printed is in the reason.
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
        .ok_or("its program was not found outside the folders that the sandbox can write")?;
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

/// The first program of this name that sandboxed code cannot change, to be run quietly from the home.
/// It may start others, such as its interpreter, so its `PATH` has no other folders either.
pub fn trusted_command(
    name: &std::path::Path,
    machine: &Machine,
    trust: &Trust<'_>,
) -> Option<Command> {
    let mut command = Command::new(trust.program(name)?);
    command
        .current_dir(&machine.home)
        .env("PWD", &machine.home)
        .env("PATH", trust.search_path())
        .stderr(Stdio::null());
    Some(command)
}
