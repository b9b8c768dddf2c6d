//! The process: arguments in, streams and an exit status out.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ColorChoice, Parser};
use rustix::termios::tcgetwinsize;

use super::analysis::{Analysis, Outcome};
use super::{Cli, Options, Setup, generate, usage};
use crate::apply::exec;
use crate::machine::Environment;
use crate::report::{Terminal, Verbosity, shell};
use crate::text::printable;

const FINDINGS: u8 = 1;
const TROUBLE: u8 = 2;

pub fn main() -> ExitCode {
    // A panic's message can quote the text that was being read.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        std::process::exit(fail(&format!("internal error at {place}")).into());
    }));
    let status = match Cli::try_parse() {
        Ok(cli) => run(&cli).unwrap_or_else(|error| fail(&format!("{error:#}"))),
        Err(error) if error.use_stderr() => fail(&usage::describe(&error)),
        // Help must not be run as shell code.
        Err(help) => emit(!is_evaled(), &help.to_string()).map_or(TROUBLE, |()| 0),
    };
    status.into()
}

fn is_evaled() -> bool {
    usage::asks_for_shell_code(&std::env::args_os().collect::<Vec<OsString>>())
}

fn fail(message: &str) -> u8 {
    complain(message);
    if is_evaled() {
        let _ = emit(true, shell::FAILURE);
    }
    TROUBLE
}

fn complain(message: &str) {
    let _ = emit(
        false,
        &format!("registry-preflight: {}\n", printable(message)),
    );
}

fn emit(to_stdout: bool, text: &str) -> io::Result<()> {
    if to_stdout {
        io::stdout().write_all(text.as_bytes())?;
        io::stdout().flush()
    } else {
        io::stderr().write_all(text.as_bytes())
    }
}

fn run(cli: &Cli) -> Result<u8> {
    if let Some(what) = cli.generate {
        emit(true, &generate::text(what)?)?;
        return Ok(0);
    }
    let shells_env = Environment::of_this_process();
    let setup = Setup::new(cli, &shells_env)?;
    let Setup {
        options, sandbox, ..
    } = &setup;
    if options.verbosity > Verbosity::Quiet {
        sandbox.remarks.iter().for_each(|remark| complain(remark));
        // A launch says nothing when all is well.
        if !options.is_launch() || options.is_dry || options.verbosity == Verbosity::Verbose {
            sandbox.asides.iter().for_each(|aside| complain(aside));
        }
    }

    let is_on_terminal = if options.reports_to_stdout() {
        io::stdout().is_terminal()
    } else {
        io::stderr().is_terminal()
    };
    let analysis = Analysis {
        setup: &setup,
        shells_env: &shells_env,
        terminal: Terminal {
            is_coloured: is_coloured(options.color, is_on_terminal, &shells_env),
            width: width(is_on_terminal, &shells_env),
        },
        is_on_terminal,
        writes: !options.is_dry,
    };
    deliver(options, analysis.run()?)
}

/// Prints the report and the shell code, or starts the command. Returns the exit status.
fn deliver(options: &Options, outcome: Outcome) -> Result<u8> {
    if options.reports_to_stdout() {
        emit(true, &outcome.report).context("cannot write the report")?;
    } else {
        // A launch does not fail for want of a stderr.
        let _ = emit(false, &outcome.report);
    }
    if options.prints_shell_code() {
        let mut code = shell::code(options.shell, &outcome.changes);
        if outcome.has_failed {
            code += shell::FAILURE;
        }
        emit(true, &code).context("cannot write the exports")?;
    }
    if outcome.has_failed {
        return Ok(FINDINGS);
    }
    let Some(mut departure) = outcome.departure else {
        return Ok(0);
    };
    let (status, error) = exec::replace_process(&mut departure.command);
    complain(&format!(
        "cannot run {}: {error}",
        options.launcher[0].display()
    ));
    Ok(status)
}

fn is_coloured(choice: ColorChoice, is_on_terminal: bool, env: &Environment) -> bool {
    match choice {
        ColorChoice::Auto => {
            is_on_terminal && env.get("NO_COLOR").is_none() && env.get("TERM") != Some("dumb")
        }
        choice => choice == ColorChoice::Always,
    }
}

fn width(is_on_terminal: bool, env: &Environment) -> Option<usize> {
    if let Some(columns) = env.get("COLUMNS").and_then(|columns| columns.parse().ok()) {
        return Some(columns);
    }
    let size = tcgetwinsize(io::stdout())
        .or_else(|_| tcgetwinsize(io::stderr()))
        .ok()?;
    (is_on_terminal && size.ws_col > 0).then_some(size.ws_col.into())
}
