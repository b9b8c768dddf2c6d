//! The process: arguments in, streams and an exit status out.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{ColorChoice, Parser};

use crate::analysis::{Analysis, Effects, Outcome};
use crate::cli::{Cli, Mode, Options, usage};
use crate::machine::paths::clean;
use crate::machine::{Disk, Environment, Machine, Memory, read_limited};
use crate::output::{exec, shell, verify, writer};
use crate::plan::earlier_run::EarlierRun;
use crate::report::Verbosity;
use crate::sandbox::{Document, Sandbox};
use crate::syntax::text::printable;

const FINDINGS: u8 = 1;
const TROUBLE: u8 = 2;
/// The folder that advice assumes without `--project`, in the home.
const USUAL_DIR: &str = ".cache/registry-preflight";
/// Stands for `~` when `--profile-only` runs without a home.
const NOTIONAL_HOME: &str = "/home/user";

pub fn main() -> u8 {
    // A panic's message can quote the text that was being read.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        std::process::exit(fail(&format!("internal error at {place}")).into());
    }));
    let arguments: Vec<OsString> = std::env::args_os().collect();
    match Cli::of_a_usual_launch(&arguments).map_or_else(|| Cli::try_parse_from(arguments), Ok) {
        Ok(cli) => run(cli).unwrap_or_else(|error| fail(&format!("{error:#}"))),
        Err(error) if error.use_stderr() => fail(&usage::describe(&error)),
        // Help must not be run as shell code.
        Err(help) => emit(!is_evaled(), &help.to_string()).map_or(TROUBLE, |()| 0),
    }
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
        io::stdout()
            .write_all(text.as_bytes())
            .and_then(|()| io::stdout().flush())
    } else {
        io::stderr().write_all(text.as_bytes())
    }
}

fn run(cli: Cli) -> Result<u8> {
    let env = Environment::of_this_process();
    let options = Options::new(cli, &env)?;
    let is_profile_only = matches!(options.mode, Mode::ProfileOnly);
    let mut machine = this_machine(&options, env)?;
    let dir = options.project.as_deref().map_or_else(
        || Ok(machine.in_home(USUAL_DIR)),
        |dir| projection_folder(dir, &machine),
    )?;
    let earlier_run = EarlierRun::undo(&mut machine.env, &*machine.files, &dir);
    let profile = options
        .profile
        .as_deref()
        .map(|path| read_profile(path, &machine))
        .transpose()?;
    let sandbox = Sandbox::load(profile, options.dialect, &machine, !is_profile_only)?;
    if is_profile_only {
        machine = Machine {
            env: Environment::default(),
            files: Box::new(Memory::default()),
            ..machine
        };
    }
    sandbox
        .remarks
        .iter()
        .filter(|_| options.verbosity > Verbosity::Quiet)
        .for_each(|remark| complain(remark));

    let is_on_terminal = if options.reports_to_stdout() {
        io::stdout().is_terminal()
    } else {
        io::stderr().is_terminal()
    };
    let is_coloured = is_coloured(options.color, is_on_terminal, &machine.env);
    let analysis = Analysis {
        options: &options,
        machine: &machine,
        sandbox: &sandbox,
        earlier_run: &earlier_run,
        dir: &dir,
        is_coloured,
        is_on_terminal,
    };
    let effects: &mut Effects<'_> = &mut |scene, plan, changes| {
        if let Some(plan) = plan {
            writer::write(&dir, plan)?;
            machine.files.note_written(
                &dir,
                &Vec::from_iter(plan.files.iter().map(|file| file.name)),
            );
        }
        match &options.mode {
            Mode::Verify { launcher, timeout } => {
                verify::run(scene, plan, changes, launcher, *timeout)
            }
            _ => Ok(Vec::new()),
        }
    };
    analysis.run(effects, |outcome| {
        std::process::exit(deliver(&options, &outcome)?.into())
    })
}

/// Prints the report and the shell code, or starts the command. Returns the exit status.
fn deliver(options: &Options, outcome: &Outcome<'_>) -> Result<u8> {
    let reports_to_stdout = options.reports_to_stdout();
    // A launch does not fail for want of a stderr.
    emit(reports_to_stdout, &outcome.report)
        .or_else(|error| {
            if reports_to_stdout {
                Err(error)
            } else {
                Ok(())
            }
        })
        .context("cannot write the report")?;
    if options.prints_shell_code() {
        let code = options.shell.code(outcome.changes)
            + if outcome.has_failed {
                shell::FAILURE
            } else {
                ""
            };
        emit(true, &code).context("cannot write the exports")?;
    }
    Ok(match &options.mode {
        _ if outcome.has_failed => FINDINGS,
        Mode::Exec(command) => {
            let (status, error) = exec::replace_process(command, outcome.changes);
            complain(&format!(
                "cannot run {}: {error}",
                command[0].to_string_lossy()
            ));
            status
        }
        _ => 0,
    })
}

fn this_machine(options: &Options, env: Environment) -> Result<Machine> {
    let home = env
        .get("HOME")
        .filter(|home| home.starts_with('/'))
        .or(matches!(options.mode, Mode::ProfileOnly).then_some(NOTIONAL_HOME));
    let home = clean(Path::new(home.context(
        "HOME is unset, or is no absolute path; only --profile-only works without it",
    )?));
    let workdir = absolute(options.workdir.as_deref().unwrap_or(Path::new(".")), &home)?;
    ensure!(
        options.workdir.is_none() || workdir.is_dir(),
        "the workdir {} is no folder",
        workdir.display()
    );
    let mut machine = Machine {
        home,
        workdir,
        env,
        files: Box::new(Disk::default()),
        is_macos: cfg!(target_os = "macos"),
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
    let path = path
        .strip_prefix("~")
        .map_or_else(|_| std::path::absolute(path), |rest| Ok(home.join(rest)));
    Ok(clean(&path.context("cannot tell the current directory")?))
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
    let (path, label) = match path.to_str() {
        Some("-") => (None, "on stdin".to_owned()),
        _ => absolute(path, &machine.home)
            .map(|path| (Some(path.clone()), machine.abbreviate(&path)))?,
    };
    let (bytes, is_file) = match &path {
        None => (read_limited(io::stdin(), 0), false),
        Some(path) => match File::open(path).and_then(|file| Ok((file.metadata()?, file))) {
            Ok((metadata, file)) => (read_limited(file, metadata.len()), metadata.is_file()),
            Err(error) => (Err(error.into()), false),
        },
    };
    let bytes = bytes.map_err(|problem| anyhow!("the profile {label} {problem}"))?;
    Document::parse(&bytes, path.as_deref().filter(|_| is_file), label)
}

fn is_coloured(choice: ColorChoice, is_on_terminal: bool, env: &Environment) -> bool {
    match choice {
        ColorChoice::Auto => {
            is_on_terminal && env.get("NO_COLOR").is_none() && env.get("TERM") != Some("dumb")
        }
        choice => choice == ColorChoice::Always,
    }
}
