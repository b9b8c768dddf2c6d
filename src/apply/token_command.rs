//! Runs a command of the config file for a short-lived token.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::machine::Machine;
use crate::model::Control;
use crate::scan::Trust;
use crate::secret::Secret;

const MAX_OUTPUT_BYTES: u64 = 64 * 1024;
const POLL: Duration = Duration::from_millis(2);

/// The token, or why there is none. Nothing that the command printed is in the reason.
pub fn run(
    words: &[String],
    machine: &Machine,
    trust: &Trust<'_>,
    limit: Duration,
) -> Result<Secret, String> {
    // The program may start others, such as its interpreter, so it gets no other folders either.
    let mut folders: Vec<PathBuf> =
        std::env::split_paths(machine.env.bytes("PATH").unwrap_or_default()).collect();
    folders.retain(|folder| folder.is_absolute() && trust.control_of(folder) == Control::User);
    let program = find(&words[0], &folders, &machine.home)
        .ok_or("its program was not found outside the folders that the sandbox can write")?;
    if trust.control_of(&program) != Control::User {
        return Err("the sandbox can change its program".to_owned());
    }

    let mut command = Command::new(program);
    command
        .args(&words[1..])
        .current_dir(&machine.home)
        .env("PWD", &machine.home)
        .env("PATH", std::env::join_paths(folders).unwrap_or_default())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let child = command
        .spawn()
        .map_err(|error| format!("it could not be started: {error}"))?;
    let output =
        String::from_utf8(output_within(child, limit)?).map_err(|_| "its output is not UTF-8")?;
    match output.trim() {
        "" => Err("it printed nothing".to_owned()),
        token if token.contains(char::is_control) => {
            Err("it printed more than one line".to_owned())
        }
        token => Ok(Secret::new(token)),
    }
}

fn find(name: &str, folders: &[PathBuf], home: &Path) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(home.join(name.strip_prefix("~/").unwrap_or(name)));
    }
    let is_program = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    folders
        .iter()
        .map(|folder| folder.join(name))
        .find(is_program)
}

fn output_within(mut child: Child, limit: Duration) -> Result<Vec<u8>, String> {
    let deadline = Instant::now() + limit;
    let stdout = child.stdout.take().ok_or("its output could not be read")?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut output = Vec::new();
        let _ = stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output);
        sender.send(output)
    });
    let output = receiver.recv_timeout(limit);
    while Instant::now() < deadline {
        match (child.try_wait(), &output) {
            (Ok(Some(status)), _) if !status.success() => {
                return Err(format!("it failed ({status})"));
            }
            (Ok(Some(_)), Ok(output)) if output.len() as u64 == MAX_OUTPUT_BYTES => {
                return Err("it printed too much".to_owned());
            }
            (Ok(Some(_)), Ok(output)) => return Ok(output.clone()),
            _ => std::thread::sleep(POLL),
        }
    }
    let _ = child.kill().and_then(|()| child.wait());
    Err(format!("it was stopped after {} seconds", limit.as_secs()))
}
