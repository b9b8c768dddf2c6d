//! Runs a child process and captures its output. Every program that the tool waits for is run here.
//!
//! Guarantee: a child that exceeds the time or output limit is killed with its process group, and
//! no error contains the child's output.

use std::fmt;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, Signal::SIGTTOU};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, getpgrp, kill_process_group};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

const MAX_OUTPUT_BYTES: u64 = 1024 * 1024;
/// The pause between two looks at a child grows from the first value to the second, so that a
/// quick child does not delay a launch.
const PAUSES: [Duration; 2] = [Duration::from_micros(20), Duration::from_millis(2)];

/// The reason why a child process produced no usable output. It never contains anything that the
/// child printed.
pub enum Failure {
    NotStarted(io::Error),
    Failed(ExitStatus),
    TimedOut(Duration),
    PrintedTooMuch,
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotStarted(error) => write!(out, "could not be started: {error}"),
            Self::Failed(status) => write!(out, "failed ({status})"),
            Self::TimedOut(limit) => {
                write!(out, "was stopped at the limit of {} s", limit.as_secs())
            }
            Self::PrintedTooMuch => write!(out, "printed more than 1 MiB"),
        }
    }
}

/// Runs a command with a time limit, and returns its stdout if it succeeds. A background process
/// that it leaves behind, such as a password manager's agent, may keep stdout open and is not
/// waited for.
pub fn output_within(command: &mut Command, limit: Duration) -> Result<Vec<u8>, Failure> {
    match ending_within(
        command.stdin(Stdio::null()),
        limit,
        TerminalModes::if_foreground(),
    )? {
        (status, output) if status.success() => Ok(output),
        (status, _) => Err(Failure::Failed(status)),
    }
}

/// Runs a command with a time limit, and returns its exit status and stdout even if it fails.
pub(super) fn ending_within(
    command: &mut Command,
    limit: Duration,
    terminal: Option<TerminalModes>,
) -> Result<(ExitStatus, Vec<u8>), Failure> {
    let command = command.stdout(Stdio::piped()).process_group(0);
    let mut child = command.spawn().map_err(Failure::NotStarted)?;
    let group = Pid::from_child(&child);
    if let Some(terminal) = &terminal {
        terminal.lend_to(group);
    }
    let output = wait(&mut child, limit);
    if matches!(output, Err(Failure::TimedOut(_) | Failure::PrintedTooMuch)) {
        let _ = kill_process_group(group, Signal::KILL);
        let _ = child.wait();
    }
    output
}

fn wait(child: &mut Child, limit: Duration) -> Result<(ExitStatus, Vec<u8>), Failure> {
    let start = Instant::now();
    let stdout = child.stdout.take().expect("stdout is piped");
    rustix::io::ioctl_fionbio(&stdout, true).map_err(|error| Failure::NotStarted(error.into()))?;
    let mut stdout = stdout.take(MAX_OUTPUT_BYTES);
    let mut output = Vec::new();
    loop {
        let status = child.try_wait().map_err(Failure::NotStarted)?;
        // The read fails with `WouldBlock` once the pipe is empty, but keeps the bytes read so far.
        let _ = stdout.read_to_end(&mut output);
        match status {
            _ if stdout.limit() == 0 => return Err(Failure::PrintedTooMuch),
            Some(status) => return Ok((status, output)),
            None if start.elapsed() > limit => return Err(Failure::TimedOut(limit)),
            None => std::thread::sleep((start.elapsed() / 16).clamp(PAUSES[0], PAUSES[1])),
        }
    }
}

/// The terminal and its saved modes, held while a child may prompt for a password. Dropping this
/// value puts the tool back in the foreground and restores the modes.
pub(super) struct TerminalModes {
    device: OwnedFd,
    state: Termios,
}

impl TerminalModes {
    /// Saves the terminal's modes, or returns `None` if this process is not in the foreground of a
    /// terminal.
    fn if_foreground() -> Option<Self> {
        let device =
            rustix::fs::open("/dev/tty", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let state = tcgetattr(&device).ok()?;
        (tcgetpgrp(&device).ok()? == getpgrp()).then(|| Self { device, state })
    }

    fn lend_to(&self, group: Pid) {
        let _ = tcsetpgrp(&self.device, group);
        // The child was stopped if it used the terminal before it became the foreground group.
        let _ = kill_process_group(group, Signal::CONT);
    }
}

impl Drop for TerminalModes {
    fn drop(&mut self) {
        // SIGTTOU would stop a background process that takes the terminal, so block it.
        let stop = SigSet::from(SIGTTOU);
        let _ = stop.thread_block();
        let _ = tcsetpgrp(&self.device, getpgrp());
        let _ = tcsetattr(&self.device, OptionalActions::Now, &self.state);
        let _ = stop.thread_unblock();
    }
}
