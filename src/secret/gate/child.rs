//! The one way to run a program and wait for it: with a time limit that also ends its children.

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
const POLL: Duration = Duration::from_millis(1);

/// Why a program gave no output. Nothing that it printed is in here.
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
            Self::TimedOut(limit) => write!(out, "was stopped after {} seconds", limit.as_secs()),
            Self::PrintedTooMuch => write!(out, "printed too much"),
        }
    }
}

/// What the program has printed when it ends. A child that it leaves behind, such as a password
/// manager's agent, may keep stdout open, and is not waited for.
pub fn output_within(command: &mut Command, limit: Duration) -> Result<Vec<u8>, Failure> {
    match ending_within(
        command.stdin(Stdio::null()),
        limit,
        TerminalModes::in_front(),
    )? {
        (status, output) if status.success() => Ok(output),
        (status, _) => Err(Failure::Failed(status)),
    }
}

/// The same for a program whose output counts whatever its status is.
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
    let deadline = Instant::now() + limit;
    let stdout = child.stdout.take().expect("stdout is piped");
    rustix::io::ioctl_fionbio(&stdout, true).map_err(|error| Failure::NotStarted(error.into()))?;
    let mut stdout = stdout.take(MAX_OUTPUT_BYTES);
    let mut output = Vec::new();
    loop {
        let status = child.try_wait().map_err(Failure::NotStarted)?;
        // It fails once the pipe is empty, and keeps what it has read.
        let _ = stdout.read_to_end(&mut output);
        match status {
            _ if stdout.limit() == 0 => return Err(Failure::PrintedTooMuch),
            Some(status) => return Ok((status, output)),
            None if Instant::now() > deadline => return Err(Failure::TimedOut(limit)),
            None => std::thread::sleep(POLL),
        }
    }
}

/// The terminal, while a program may ask for a password on it. Dropping this takes it back, in the
/// state that it had.
pub(super) struct TerminalModes {
    device: OwnedFd,
    state: Termios,
}

impl TerminalModes {
    /// None unless this process is in the foreground of one.
    fn in_front() -> Option<Self> {
        let device =
            rustix::fs::open("/dev/tty", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let state = tcgetattr(&device).ok()?;
        (tcgetpgrp(&device).ok()? == getpgrp()).then(|| Self { device, state })
    }

    fn lend_to(&self, group: Pid) {
        let _ = tcsetpgrp(&self.device, group);
        // It was stopped if it touched the terminal first.
        let _ = kill_process_group(group, Signal::CONT);
    }
}

impl Drop for TerminalModes {
    fn drop(&mut self) {
        // A process in the background is stopped when it takes the terminal, unless it blocks this.
        let stop = SigSet::from(SIGTTOU);
        let _ = stop.thread_block();
        let _ = tcsetpgrp(&self.device, getpgrp());
        let _ = tcsetattr(&self.device, OptionalActions::Now, &self.state);
        let _ = stop.thread_unblock();
    }
}
