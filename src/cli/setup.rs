//! From the command line to the options, the machine and the sandbox that a run is about.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::saved::SavedHook;
use super::{Cli, Config, Mode, Options, config};
use crate::apply::earlier_run::EarlierRun;
use crate::clients;
use crate::machine::raw::{RawFiles, RawVariables};
use crate::machine::{Disk, Environment, Machine, PLATFORM_VARIABLE, read_limited};
use crate::model::Control;
use crate::projection::header;
use crate::sandbox::{Document, EnvFileUse, Query, Sandbox, dialect_of_launcher};
use crate::scan::Trust;
use crate::text::paths::clean;
use crate::text::quote::Shell;

/// Stands for `~` when `--profile-only` runs without a home.
const NOTIONAL_HOME: &str = "/home/user";

pub struct Setup {
    pub options: Options,
    pub machine: Machine,
    pub sandbox: Sandbox,
    pub earlier_run: EarlierRun,
    /// The folder of `--project`.
    pub dir: Option<PathBuf>,
}

impl Setup {
    /// `typed` are the options without the config file.
    pub fn new(cli: &Cli, typed: Options, env: &Environment) -> Result<Self> {
        let mut machine = this_machine(&typed, env.clone())?;
        let dir = typed
            .project
            .as_deref()
            .map(|dir| projection_folder(dir, &machine))
            .transpose()?;
        let earlier_run = EarlierRun::undo(&mut machine, clients::ALL, dir.as_deref());
        let profile = typed
            .profile
            .as_deref()
            .map(|path| read_profile(path, &machine))
            .transpose()?;

        let mut files = Vec::new();
        if !cli.no_config && typed.mode != Mode::ProfileOnly {
            files = config::files(&machine);
        }
        // The file may choose the sandbox, and only the sandbox says who can write the file.
        let mut skipped = take_untrusted(&mut files, &Trust::without_sandbox(&machine));
        let mut cli = cli.clone();
        let (options, mut sandbox) = loop {
            let mut options = Options::new(cli.clone(), Config::read(&files, &machine)?, env)?;
            let sandbox = Sandbox::load(request(&options, profile.clone()), &machine)?;
            if typed.mode == Mode::Hook {
                // The hook inherits what the project's settings assign, which must not steer it.
                let mut own = env.clone();
                let mut assigned = sandbox.facts.projects_variables.clone();
                assigned.retain(|name| env.raw(name).is_some());
                assigned.iter().for_each(|name| own.remove(name));
                if !assigned.is_empty() {
                    return Self::new(&cli, typed, &own);
                }
            } else if typed.mode != Mode::ProfileOnly {
                options.saved_hook = SavedHook::of(&sandbox, &machine);
            }
            if options
                .saved_hook
                .as_ref()
                .is_some_and(|hook| hook.complete(&mut cli, typed.mode))
            {
                files.retain(|_| !cli.no_config);
                continue;
            }
            let untrusted = if files.is_empty() {
                Vec::new()
            } else {
                take_untrusted(&mut files, &Trust::new(&machine, &*sandbox.policy))
            };
            if untrusted.is_empty() {
                break (options, sandbox);
            }
            skipped.extend(untrusted);
        };
        for file in skipped {
            sandbox.remarks.push(format!(
                "{} is skipped, since sandboxed code can write it",
                machine.abbreviate(&file)
            ));
        }
        if machine.workdir.to_str().is_none() {
            sandbox.remarks.push(
                "the workdir's path is not UTF-8, so reports cannot spell it exactly".to_owned(),
            );
        }

        if options.mode == Mode::Report
            && options.workdir.is_none()
            && machine.workdir == machine.home
        {
            sandbox.asides.push(
                "this checks a launch with your whole home as its workdir; for a usual one, run it in a project".to_owned(),
            );
        }

        let sandbox = super::image::with_image(sandbox, &machine, &options)?;
        follow_assigned_files(&mut machine, &sandbox);
        if options.mode == Mode::ProfileOnly {
            machine = machine.emptied();
        }
        Ok(Self {
            options,
            machine,
            sandbox,
            earlier_run,
            dir,
        })
    }
}

/// Where the sandbox's own settings point a client at a file, that is the file which the client reads.
fn follow_assigned_files(machine: &mut Machine, sandbox: &Sandbox) {
    for (name, value) in &sandbox.facts.assigned {
        let mut redirects = clients::ALL.iter().flat_map(|spec| spec.redirects);
        let path = machine.absolute(value);
        let is_users_file = || {
            machine
                .files
                .head(&path, header::MAX_BYTES)
                .is_some_and(|head| !header::is_projection(&head, &path))
        };
        if redirects.any(|redirect| redirect.variable == name) && is_users_file() {
            machine.env.set(name, value);
        }
    }
}

fn take_untrusted(files: &mut Vec<PathBuf>, trust: &Trust<'_>) -> Vec<PathBuf> {
    files
        .extract_if(.., |file| trust.control_of(file) != Control::User)
        .collect()
}

pub fn request(options: &Options, given: Option<Document>) -> Query {
    Query {
        given,
        named: options.dialect,
        launcher: options.launcher.clone(),
        is_run: options.mode == Mode::Run,
        is_profile_only: options.mode == Mode::ProfileOnly,
        env_file: options
            .project
            .clone()
            .filter(|_| options.shell == Shell::EnvFile)
            .map(|dir| EnvFileUse {
                dir,
                token_variables: options
                    .tokens
                    .iter()
                    .map(|own| own.variable.clone())
                    .collect(),
            }),
        ..Query::default()
    }
}

pub(super) fn this_machine(options: &Options, env: Environment) -> Result<Machine> {
    let mut home = env
        .bytes("HOME")
        .map(Path::new)
        .filter(|home| home.is_absolute());
    if options.mode == Mode::ProfileOnly {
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

    let renamed = if options.mode == Mode::Run {
        options.dialect
    } else {
        None
    };
    let by_launcher = dialect_of_launcher(&options.launcher)
        .or(renamed)
        .and_then(|dialect| dialect.workdir_in(&options.launcher))
        .map(PathBuf::from);
    let by_event = || {
        (options.mode == Mode::Hook)
            .then(|| super::hook_event::workdir_of_event(&env))
            .flatten()
    };
    let named = options.workdir.clone().or(by_launcher).or_else(by_event);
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
        real_workdir: None,
        files: std::rc::Rc::new(Disk::default()),
        is_macos,
        is_root: rustix::process::geteuid().is_root(),
        programs: Default::default(),
    };
    // The current directory comes with symlinks resolved. Profiles speak of the home as HOME spells it.
    if !machine.workdir.starts_with(&machine.home)
        && let Ok(in_home) = machine
            .workdir
            .strip_prefix(machine.files.resolve(&machine.home))
    {
        machine.workdir = clean(&machine.home.join(in_home));
    }
    // What `--fix` saves is for every project. Taken as the workdir, the home would be the sandbox's own.
    if options.mode == Mode::Fix && named.is_none() && machine.home.starts_with(&machine.workdir) {
        machine = machine.for_any_project();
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
    let (bytes, is_regular) = crate::machine::raw::read_named(&path)
        .map_err(|problem| anyhow!("the profile {label} {problem}"))?;
    Document::parse(&bytes, is_regular.then_some(&path), label)
}
