//! The process: arguments in, streams and an exit status out.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{ColorChoice, Parser};
use rustix::termios::tcgetwinsize;

use super::analysis::{Analysis, Outcome};
use super::{Cli, Mode, Options, generate, usage};
use crate::apply::earlier_run::EarlierRun;
use crate::apply::{exec, verify, writer};
use crate::clients;
use crate::machine::{
    Disk, Environment, Machine, Memory, PLATFORM_VARIABLE, read_limited, read_named,
};
use crate::report::{Terminal, Verbosity, shell};
use crate::sandbox::{Document, Request, Sandbox, workdir_of_launcher};
use crate::text::paths::clean;
use crate::text::printable;

const FINDINGS: u8 = 1;
const TROUBLE: u8 = 2;
/// Stands for `~` when `--profile-only` runs without a home.
const NOTIONAL_HOME: &str = "/home/user";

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
        Ok(cli) => run(cli).unwrap_or_else(|error| fail(&format!("{error:#}"))),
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

fn run(cli: Cli) -> Result<u8> {
    if let Some(what) = cli.generate {
        emit(true, &generate::text(what)?)?;
        return Ok(0);
    }
    let shells_env = Environment::of_this_process();
    let options = Options::new(cli, &shells_env)?;
    let is_profile_only = matches!(options.mode, Mode::ProfileOnly);
    let mut machine = this_machine(&options, shells_env.clone())?;
    let dir = options
        .project
        .as_deref()
        .map(|dir| projection_folder(dir, &machine))
        .transpose()?;
    let earlier_run = EarlierRun::undo(&mut machine, clients::ALL, dir.as_deref());
    let profile = options
        .profile
        .as_deref()
        .map(|path| read_profile(path, &machine))
        .transpose()?;
    let request = Request {
        given: profile,
        named: options.dialect,
        launcher: options.launcher().to_vec(),
        is_renamed: false,
        is_profile_only,
    };
    let sandbox = Sandbox::load(request, &machine)?;
    if is_profile_only {
        machine.env = Environment::default();
        machine.files = Box::new(Memory::default());
    }
    if options.verbosity > Verbosity::Quiet {
        for remark in &sandbox.remarks {
            complain(remark);
        }
        // A launch says nothing when all is well.
        if options.project.is_none() || options.verbosity == Verbosity::Verbose {
            sandbox.asides.iter().for_each(|aside| complain(aside));
        }
    }

    let is_on_terminal = if options.reports_to_stdout() {
        io::stdout().is_terminal()
    } else {
        io::stderr().is_terminal()
    };
    let analysis = Analysis {
        options: &options,
        machine: &machine,
        sandbox: &sandbox,
        earlier_run: &earlier_run,
        dir,
        terminal: Terminal {
            is_coloured: is_coloured(options.color, is_on_terminal, &machine.env),
            width: width(is_on_terminal, &machine.env),
        },
        is_on_terminal,
    };
    let outcome = analysis.run(&mut |view, plan, changes| {
        if let Some(plan) = plan {
            writer::write(view, plan)?;
        }
        match &options.mode {
            Mode::Verify { launcher, timeout } => {
                let command = exec::command(launcher, changes, &shells_env);
                verify::run(view, &machine, plan, command, *timeout)
            }
            _ => Ok(Vec::new()),
        }
    })?;
    deliver(&options, &outcome, &shells_env)
}

/// Prints the report and the shell code, or starts the command. Returns the exit status.
fn deliver(options: &Options, outcome: &Outcome, env: &Environment) -> Result<u8> {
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
    let Mode::Exec(words) = &options.mode else {
        return Ok(0);
    };
    let (status, error) = exec::replace_process(exec::command(words, &outcome.changes, env));
    complain(&format!("cannot run {}: {error}", words[0].display()));
    Ok(status)
}

fn this_machine(options: &Options, env: Environment) -> Result<Machine> {
    let mut home = env
        .bytes("HOME")
        .map(Path::new)
        .filter(|home| home.is_absolute());
    if matches!(options.mode, Mode::ProfileOnly) {
        home = home.or(Some(Path::new(NOTIONAL_HOME)));
    }
    let home =
        clean(home.context(
            "HOME is unset, or is no absolute path; only --profile-only works without it",
        )?);
    ensure!(
        home.to_str().is_some(),
        "HOME is not UTF-8, so no profile or report could name a file in it"
    );
    let by_launcher = workdir_of_launcher(options.launcher(), None).map(PathBuf::from);
    let named = options.workdir.clone().or(by_launcher);
    let workdir = absolute(named.as_deref().unwrap_or(Path::new(".")), &home)?;
    ensure!(
        named.is_none() || workdir.is_dir(),
        "the workdir {} is no folder",
        workdir.display()
    );
    let is_macos = match env.get(PLATFORM_VARIABLE) {
        None => cfg!(target_os = "macos"),
        Some("macos") => true,
        Some("linux") => false,
        Some(_) => bail!("{PLATFORM_VARIABLE} must be macos or linux"),
    };
    let mut machine = Machine {
        home,
        workdir,
        env,
        files: Box::new(Disk),
        is_macos,
        is_root: rustix::process::geteuid().is_root(),
    };
    // The current directory comes with symlinks resolved. Profiles speak of the home as HOME spells it.
    if !machine.workdir.starts_with(&machine.home)
        && let Ok(in_home) = machine
            .workdir
            .strip_prefix(machine.files.resolve(&machine.home))
    {
        machine.workdir = clean(&machine.home.join(in_home));
    }
    Ok(machine)
}

/// A shell leaves the `~` of `--project=~/x` alone.
fn absolute(path: &Path, home: &Path) -> Result<PathBuf> {
    let path = match path.strip_prefix("~") {
        Ok(rest) => home.join(rest),
        Err(_) => std::path::absolute(path).context("cannot tell the current directory")?,
    };
    Ok(clean(&path))
}

fn projection_folder(dir: &Path, machine: &Machine) -> Result<PathBuf> {
    let dir = absolute(dir, &machine.home)?;
    ensure!(
        dir.to_str()
            .is_some_and(|text| !text.contains(char::is_control)),
        "the path of --project must be UTF-8, with no control character"
    );
    Ok(dir)
}

/// Unlike a registry file, a profile may be a pipe.
fn read_profile(path: &Path, machine: &Machine) -> Result<Document> {
    if path == Path::new("-") {
        let bytes = read_limited(io::stdin())
            .map_err(|problem| anyhow!("the profile on stdin {problem}"))?;
        return Document::parse(&bytes, None, "on stdin".to_owned());
    }
    let path = absolute(path, &machine.home)?;
    let label = machine.abbreviate(&path);
    let (bytes, is_regular) =
        read_named(&path).map_err(|problem| anyhow!("the profile {label} {problem}"))?;
    Document::parse(&bytes, is_regular.then_some(&path), label)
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
