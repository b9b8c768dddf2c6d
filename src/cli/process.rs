//! The program's entry point: parses the arguments, prints the outcome, and sets the exit
//! status.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::error::ErrorKind;
use clap::{ColorChoice, Parser};
use rustix::termios::tcgetwinsize;

use super::analysis::{Analysis, Outcome};
use super::output::{complain, emit};
use super::{Cli, Config, Mode, Options, Setup, generate, help, hook, usage};
use crate::machine::Environment;
use crate::projection::Changes;
use crate::report::{self, Terminal, Verbosity, shell};
use crate::sandbox::dialect_of_launcher;
use crate::sandbox::session_hook::STAND_DOWN;
use crate::secret::ensure_no_token;
use crate::secret::gate::Process;
use crate::text::quote::Shell;

const FINDINGS: u8 = 1;
const TROUBLE: u8 = 2;

pub fn main() -> ExitCode {
    // A panic's message can quote the text that was being read.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        std::process::exit(
            fail(
                None,
                &format!("internal error at {place}. Please report this as a bug"),
            )
            .into(),
        );
    }));
    let status = match Cli::try_parse() {
        Ok(cli) => run(&cli).unwrap_or_else(|error| fail(Some(&cli), &format!("{error:#}"))),
        Err(error) if error.use_stderr() => fail(None, &usage::describe(&error)),
        // Help must not be run as shell code.
        Err(request) => {
            let text = match request.kind() {
                ErrorKind::DisplayHelp => help::text(&Vec::from_iter(std::env::args_os())),
                _ => request.to_string(),
            };
            emit(!is_evaled(), &text).map_or(TROUBLE, |()| 0)
        }
    };
    status.into()
}

fn is_evaled() -> bool {
    usage::asks_for_shell_code(&std::env::args_os().collect::<Vec<OsString>>())
}

fn fail(cli: Option<&Cli>, message: &str) -> u8 {
    // A hook never stops a session.
    if std::env::args_os()
        .nth(1)
        .is_some_and(|word| word == "hook")
    {
        let _ = emit(true, &hook::after_failure(cli, message));
        return 0;
    }
    complain(message);
    if is_evaled() {
        let _ = emit(true, shell::FAILURE);
    }
    TROUBLE
}

fn run(cli: &Cli) -> Result<u8> {
    if let Some(what) = cli.generate {
        emit(true, &generate::text(what)?)?;
        return Ok(0);
    }
    let shells_env = Environment::of_this_process();
    let typed = Options::new(cli.clone(), Config::default(), &shells_env)?;
    if typed.mode == Mode::Hook && shells_env.is_set(STAND_DOWN) {
        return Ok(0);
    }
    if let Some(outcome) = passing_through(&typed, &shells_env)? {
        return deliver(&typed, outcome);
    }
    let plain = Terminal {
        is_coloured: false,
        width: width(io::stdout().is_terminal(), &shells_env),
    };
    if let Some(outcome) = super::inside::explain(&typed, &shells_env, plain)? {
        return deliver(&typed, outcome);
    }
    let setup = Setup::new(cli, typed, &shells_env)?;
    let Setup {
        options, sandbox, ..
    } = &setup;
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
    // The remarks are printed after the scan, which finds the tokens that they must not contain.
    let outcome = analysis.run();
    if options.verbosity > Verbosity::Quiet {
        sandbox.remarks.iter().for_each(|remark| complain(remark));
        // A launch says nothing when all is well.
        if !options.is_launch() || options.is_dry || options.verbosity == Verbosity::Verbose {
            sandbox.asides.iter().for_each(|aside| complain(aside));
        }
    }
    deliver(options, outcome?)
}

/// Runs a launcher command that starts no sandbox, such as `docker ps`, unchanged. This keeps
/// aliases working, and reads no file.
fn passing_through(options: &Options, env: &Environment) -> Result<Option<Outcome>> {
    let words = &options.launcher;
    let Some(dialect) = options
        .dialect
        .or(dialect_of_launcher(words))
        .filter(|_| options.mode == Mode::Run)
    else {
        return Ok(None);
    };
    if dialect.is_started_by(words)? {
        return Ok(None);
    }
    ensure!(
        options.verify.is_none(),
        "this command starts no sandbox, so there is nothing to verify"
    );
    Ok(Some(match options.is_dry {
        true => Outcome {
            report: report::untouched(dialect.name, words, options.format, options.shell),
            ..Outcome::default()
        },
        false => Outcome {
            process: Some(Process::new(words, &Changes::default(), env)),
            ..Outcome::default()
        },
    }))
}

/// Prints the report and the shell code, or starts the command. Returns the exit status.
fn deliver(options: &Options, outcome: Outcome) -> Result<u8> {
    if options.reports_to_stdout() {
        emit(true, &outcome.report).context("cannot write the report")?;
    } else {
        // A launch goes on if stderr is closed, but must stop if the report would leak a token.
        ensure_no_token(&outcome.report)?;
        let _ = emit(false, &outcome.report);
    }
    if options.prints_shell_code() {
        let mut code = shell::code(options.shell, &outcome.changes);
        if outcome.has_failed && options.shell != Shell::EnvFile {
            code += shell::FAILURE;
        }
        emit(true, &code).context("cannot write the exports")?;
    }
    if outcome.has_failed {
        return Ok(FINDINGS);
    }
    let Some(process) = outcome.process else {
        return Ok(0);
    };
    let error = process.exec();
    complain(&format!(
        "cannot run {}: {error}",
        options.launcher[0].display()
    ));
    // These are the statuses that a shell gives.
    Ok(if error.kind() == io::ErrorKind::NotFound {
        127
    } else {
        126
    })
}

fn is_coloured(choice: ColorChoice, is_on_terminal: bool, env: &Environment) -> bool {
    match choice {
        ColorChoice::Auto => {
            is_on_terminal && !env.is_set("NO_COLOR") && env.setting("TERM") != Some("dumb")
        }
        choice => choice == ColorChoice::Always,
    }
}

fn width(is_on_terminal: bool, env: &Environment) -> Option<usize> {
    if let Some(columns) = env
        .setting("COLUMNS")
        .and_then(|columns| columns.parse().ok())
    {
        return Some(columns);
    }
    let size = tcgetwinsize(io::stdout())
        .or_else(|_| tcgetwinsize(io::stderr()))
        .ok()?;
    (is_on_terminal && size.ws_col > 0).then_some(size.ws_col.into())
}
