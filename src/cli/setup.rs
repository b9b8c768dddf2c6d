//! Loads what a command works on: the options, the machine and the sandbox.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::saved::SavedHook;
use super::{Cli, Config, Mode, Options, config};
use crate::apply::earlier_run::EarlierRun;
use crate::apply::hook_program::outdated_copy_remark;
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

/// The options, the machine and the sandbox of one command.
pub struct Setup {
    pub options: Options,
    pub machine: Machine,
    pub sandbox: Sandbox,
    pub earlier_run: EarlierRun,
    /// The folder of `--project`.
    pub dir: Option<PathBuf>,
}

impl Setup {
    /// Loads the config file and the sandbox. `typed` are the options of the command line
    /// alone.
    pub fn new(cli: &Cli, typed: Options, env: &Environment) -> Result<Self> {
        let mut machine = this_machine(&typed, env.clone())?;
        let dir = typed
            .project
            .as_deref()
            .map(|dir| projection_folder(dir, &machine))
            .transpose()?;
        ensure!(
            !matches!(typed.mode, Mode::Run | Mode::Fix) || is_usable_folder(&machine.state_root()),
            "XDG_STATE_HOME {UNUSABLE_FOLDER}"
        );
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
        // The config file may choose the sandbox, but only the sandbox's profile says whether
        // that file can be trusted. So the two are loaded until they agree.
        let mut skipped = take_untrusted(&mut files, &Trust::without_sandbox(&machine));
        let mut cli = cli.clone();
        let (options, mut sandbox) = loop {
            let mut options = Options::new(cli.clone(), Config::read(&files, &machine)?, env)?;
            let sandbox = Sandbox::load(request(&options, profile.clone()), &machine)?;
            if typed.mode == Mode::Hook {
                // The hook inherits the variables that the project's settings assign, and must
                // ignore them.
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
            let mut untrusted = take_writable(&mut files, &sandbox, &machine);
            if typed.dialect.is_none() && options.dialect.is_some() {
                // Code in another sandbox could have named one that would trust the file.
                for other in Sandbox::all_set_up(&machine) {
                    untrusted.extend(take_writable(&mut files, &other, &machine));
                }
            }
            if untrusted.is_empty() {
                break (options, sandbox);
            }
            skipped.extend(untrusted);
        };
        for file in skipped {
            sandbox.remarks.push(format!(
                "{} is ignored, because sandboxed code can write to it",
                machine.abbreviate(&file)
            ));
        }
        if machine.workdir.to_str().is_none() {
            sandbox.remarks.push(
                "the workdir's path is not valid UTF-8, so the report cannot show it exactly"
                    .to_owned(),
            );
        }

        if options.mode == Mode::Report
            && options.workdir.is_none()
            && machine.workdir == machine.home
        {
            sandbox.asides.push(
                "you are checking a sandbox that starts in your home directory. To check a normal launch, run this in a project".to_owned(),
            );
        }

        if let Some(hook) = options
            .saved_hook
            .as_ref()
            .filter(|_| options.mode != Mode::Fix)
        {
            sandbox
                .remarks
                .extend(outdated_copy_remark(&hook.program, &machine));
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

/// Applies the profile's variables that point a client at a config file, because the client
/// will read that file.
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

fn take_writable(files: &mut Vec<PathBuf>, sandbox: &Sandbox, machine: &Machine) -> Vec<PathBuf> {
    match files.is_empty() {
        true => Vec::new(),
        false => take_untrusted(files, &Trust::new(machine, &*sandbox.policy)),
    }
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
    let home = clean(
        home.context("HOME must be set to an absolute path. Only --profile-only works without it")?,
    );
    ensure!(
        home.to_str().is_some(),
        "HOME must be valid UTF-8, because profiles and reports name files in it"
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
        "the workdir {} is not a directory",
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
    // The current directory has its symlinks resolved, but profiles refer to the home as HOME
    // spells it.
    if !machine.workdir.starts_with(&machine.home)
        && let Ok(in_home) = machine
            .workdir
            .strip_prefix(machine.files.resolve(&machine.home))
    {
        machine.workdir = clean(&machine.home.join(in_home));
    }
    // `--fix` saves settings for every project. With the home as workdir, the sandbox could
    // write to all of the home.
    if options.mode == Mode::Fix && named.is_none() && machine.home.starts_with(&machine.workdir) {
        machine = machine.for_any_project();
    }
    Ok(machine)
}

/// Makes a path absolute. It expands `~` too, which a shell does not do in `--project=~/x`.
fn absolute(path: &Path, home: &Path) -> Result<PathBuf> {
    let path = match path.strip_prefix("~") {
        Ok(rest) => home.join(rest),
        Err(_) => std::path::absolute(path).context("cannot find the current directory")?,
    };
    Ok(clean(&path))
}

fn projection_folder(dir: &Path, machine: &Machine) -> Result<PathBuf> {
    let dir = absolute(dir, &machine.home)?;
    ensure!(
        is_usable_folder(&dir),
        "the path of --project {UNUSABLE_FOLDER}"
    );
    Ok(dir)
}

const UNUSABLE_FOLDER: &str = "must be valid UTF-8, without control characters or `${`";

/// Whether clients can find a projection at this path. npm expands `${NAME}` in the path of its
/// config, and then silently finds no file.
fn is_usable_folder(path: &Path) -> bool {
    path.to_str()
        .is_some_and(|path| !path.contains(char::is_control) && !path.contains("${"))
}

/// Reads the file of `--profile`, which unlike a registry file may be a pipe.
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
