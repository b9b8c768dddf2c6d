//! The command after `--`.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::machine::Environment;
use crate::plan::earlier_run::Changes;

/// The command, with the caller's variables and the changes to them. `words` is not empty.
pub fn command(words: &[OsString], changes: &Changes) -> Command {
    let mut command = Command::new(&words[0]);
    // As the shell has them: the machine's own have had an earlier run undone.
    let env = Environment::of_this_process();
    command.args(&words[1..]).envs(
        changes
            .exports
            .iter()
            .map(|export| (&export.name, export.filled_in(&env))),
    );
    for name in &changes.unsets {
        command.env_remove(name);
    }
    command
}

/// Becomes the command. Returns only if that fails, with the status that a shell would give.
pub fn replace_process(words: &[OsString], changes: &Changes) -> (u8, io::Error) {
    let error = command(words, changes).exec();
    (
        if error.kind() == io::ErrorKind::NotFound {
            127
        } else {
            126
        },
        error,
    )
}
