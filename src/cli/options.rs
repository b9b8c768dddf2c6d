//! Merges the command line with the config file, and validates both.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ColorChoice;

use super::arguments::{FailOn, Subcommand};
use super::saved::SavedHook;
use super::values::{choice, client, dialect, host_pattern, hosts, ignored, selectors};
use super::{Cli, Config, Mode, TokenOption};
use crate::check::{Finding, Id, Severity};
use crate::machine::Environment;
use crate::model::{Client, Ecosystem};
use crate::plan::{Configured, Selector};
use crate::report::{ReportFormat, Verbosity};
use crate::sandbox::{Dialect, PROFILE_VARIABLE, dialect_of_launcher};
use crate::secret::Host;
use crate::text::quote::Shell;
use crate::text::steers;

/// How long a token command may take, in seconds. A password manager may wait for a
/// fingerprint.
const COMMAND_TIMEOUT: u32 = 30;

/// Everything that the user asked for, from the command line and the config file.
pub struct Options {
    pub mode: Mode,
    /// The launcher and its arguments. Empty if none was given.
    pub launcher: Vec<OsString>,
    /// With `--verify`, how long the launcher may take.
    pub verify: Option<Duration>,
    pub is_dry: bool,
    pub is_online: bool,
    /// `--online` is on the command line, so even a launch shows the answers.
    pub shows_answers: bool,
    /// `--fix --undo` was given.
    pub undoes: bool,
    pub profile: Option<PathBuf>,
    pub dialect: Option<&'static Dialect>,
    pub workdir: Option<PathBuf>,
    pub project: Option<PathBuf>,
    pub tokens: Vec<TokenOption>,
    /// The hook that `--fix` saved in the profile. None for `hook` itself, which was started with those options.
    pub saved_hook: Option<SavedHook>,
    pub reads_config: bool,
    /// The flags on the command line that `--fix` has no use for.
    pub unused_by_fix: Vec<&'static str>,
    pub login: Vec<Selector>,
    pub expose: Vec<Selector>,
    pub allowed_hosts: Vec<Host>,
    pub registries: Vec<Configured>,
    pub command_timeout: Duration,
    pub clients: Vec<&'static Client>,
    pub trusted_paths: Vec<Host>,
    pub only: Vec<Ecosystem>,
    /// `None` if neither `--fail-closed` nor `--no-fail-closed` was given.
    pub fail_closed: Option<bool>,
    ignored: Vec<(Id, Option<Host>)>,
    /// The lowest severity that makes the exit status 1. `None` for `--fail-on never`.
    pub fail_on: Option<Severity>,
    pub format: ReportFormat,
    pub shell: Shell,
    pub verbosity: Verbosity,
    pub color: ColorChoice,
    /// The options that an advised `--project` command repeats, as shell words.
    pub repeated: Vec<String>,
    /// The options that an advised `run` repeats. Its launcher makes `--sandbox` and
    /// `--profile` needless.
    pub repeated_for_run: Vec<String>,
    /// The options that the hook of `--fix` repeats. The hook runs in every project, so
    /// `--workdir` is not among them.
    pub repeated_for_hook: Vec<String>,
}

impl Options {
    pub fn new(cli: Cli, config: Config, env: &Environment) -> Result<Self> {
        let (mode, launcher) = mode(&cli)?;
        let mut profile = cli.profile.clone();
        if !matches!(mode, Mode::Run | Mode::Hook) {
            profile = profile.or_else(|| env.path_setting(PROFILE_VARIABLE).map(PathBuf::from));
        }
        let mut dialect = cli.sandbox.as_deref().map(dialect).transpose()?;
        let usual_dialect = config.sandbox.as_deref().map(self::dialect).transpose()?;
        let is_known = dialect.is_some() || dialect_of_launcher(&launcher).is_some();
        ensure!(
            is_known || mode != Mode::Run,
            "run does not recognise this launcher. Name its sandbox with --sandbox, or use `registry-preflight --project DIR -- COMMAND`"
        );
        if !is_known && profile.is_none() {
            dialect = if mode == Mode::Hook {
                Some(super::hook_event::calling_agent(env))
            } else {
                usual_dialect
            };
        }

        let configured_only = config
            .only
            .iter()
            .map(|name| choice("only", name))
            .collect::<Result<_>>()?;
        let configured_level = config
            .fail_on
            .as_deref()
            .map(|name| choice("fail-on", name))
            .transpose()?;
        let is_launch =
            (cli.project.is_some() || matches!(mode, Mode::Run | Mode::Hook)) && !cli.verify;
        let default_level = if is_launch {
            FailOn::Never
        } else {
            FailOn::Warning
        };
        let login = selectors("login", &cli.login, &config.login)?;
        let expose = selectors("expose", &cli.expose, &config.expose)?;

        let workdir = cli
            .workdir
            .iter()
            .map(|path| path_option("--workdir", path, cli.shell, env));
        let in_workdir = Vec::from_iter(workdir.chain(shaping_the_projection(&cli, cli.shell)));
        Ok(Self {
            mode,
            launcher,
            verify: cli
                .verify
                .then(|| Duration::from_secs(cli.verify_timeout.into())),
            is_dry: cli.dry_run,
            is_online: (cli.online || config.online) && mode.can_go_online(),
            shows_answers: cli.online,
            undoes: cli.undo,
            profile,
            dialect,
            tokens: cli
                .token
                .iter()
                .map(|text| TokenOption::parse(text, env))
                .collect::<Result<_>>()?,
            saved_hook: None,
            reads_config: !cli.no_config,
            unused_by_fix: unused_by_fix(&cli),
            login,
            expose,
            allowed_hosts: cli
                .allow_host
                .iter()
                .chain(&config.allow_host)
                .map(|text| host_pattern(text))
                .collect::<Result<_>>()?,
            registries: config.registries(),
            command_timeout: Duration::from_secs(
                config.command_timeout.unwrap_or(COMMAND_TIMEOUT).into(),
            ),
            clients: cli
                .client
                .iter()
                .chain(&config.client)
                .map(|name| client(name))
                .collect::<Result<_>>()?,
            trusted_paths: hosts("trust-path", &cli.trust_path, &config.trust_path)?,
            only: if cli.only.is_empty() {
                configured_only
            } else {
                cli.only.clone()
            },
            fail_closed: (cli.fail_closed || cli.no_fail_closed)
                .then_some(cli.fail_closed)
                .or(config.fail_closed),
            ignored: cli
                .ignore
                .iter()
                .chain(&config.ignore)
                .flat_map(|list| list.split(','))
                .map(ignored)
                .collect::<Result<_>>()?,
            fail_on: match cli.fail_on.or(configured_level).unwrap_or(default_level) {
                FailOn::Error => Some(Severity::Error),
                FailOn::Warning => Some(Severity::Warning),
                FailOn::Note => Some(Severity::Note),
                FailOn::Never => None,
            },
            format: if cli.json {
                ReportFormat::Json
            } else {
                cli.format
            },
            shell: cli.shell,
            verbosity: match (cli.quiet, cli.verbose) {
                (true, _) => Verbosity::Quiet,
                (_, 0) => Verbosity::Normal,
                _ => Verbosity::Verbose,
            },
            color: cli.color,
            repeated: [choosing_the_sandbox(&cli, env), in_workdir.clone()].concat(),
            repeated_for_run: in_workdir,
            repeated_for_hook: shaping_the_projection(&cli, Shell::Posix),
            workdir: cli.workdir,
            project: cli.project,
        })
    }

    pub fn ignores(&self, finding: &Finding) -> bool {
        self.ignored
            .iter()
            .any(|(id, host)| *id == finding.id() && (host.is_none() || *host == finding.at.host))
    }

    /// Whether a sandbox is about to start, so that nothing is said unless something is wrong.
    pub fn is_launch(&self) -> bool {
        let prepares = matches!(self.mode, Mode::Run | Mode::Hook)
            || (self.project.is_some() && self.mode != Mode::Fix);
        prepares && self.verify.is_none()
    }

    pub fn skips_notes(&self) -> bool {
        self.is_launch()
            && self.format == ReportFormat::Human
            && self.verbosity < Verbosity::Verbose
            && self.fail_on != Some(Severity::Note)
    }

    /// Whether this process will be replaced by the launcher.
    pub fn starts_command(&self) -> bool {
        matches!(self.mode, Mode::Exec | Mode::Run) && self.verify.is_none() && !self.is_dry
    }

    pub fn reports_to_stdout(&self) -> bool {
        !self.prints_shell_code() && !self.starts_command()
    }

    pub fn prints_shell_code(&self) -> bool {
        self.project.is_some() && self.format == ReportFormat::Human && self.mode == Mode::Report
    }
}

fn mode(cli: &Cli) -> Result<(Mode, Vec<OsString>)> {
    let (mode, launcher) = match &cli.subcommand {
        Some(Subcommand::Run { launcher }) => (Mode::Run, launcher.clone()),
        Some(Subcommand::Hook) => (Mode::Hook, Vec::new()),
        None if cli.fix => (Mode::Fix, cli.command.clone()),
        None if cli.profile_only => (Mode::ProfileOnly, cli.command.clone()),
        None if cli.command.is_empty() => (Mode::Report, Vec::new()),
        None => (Mode::Exec, cli.command.clone()),
    };
    let is_plain_lint = mode == Mode::ProfileOnly
        && cli.project.is_none()
        && cli.token.is_empty()
        && launcher.is_empty();
    ensure!(
        !cli.profile_only || is_plain_lint,
        "--profile-only cannot be used with --project, --token, --fix or a command"
    );
    ensure!(
        !cli.fix || (mode == Mode::Fix && !cli.verify),
        "--fix cannot be used with run or --verify"
    );
    ensure!(
        !cli.verify || !launcher.is_empty(),
        "--verify needs a launcher after --"
    );
    ensure!(
        !cli.verify || !cli.dry_run,
        "--verify cannot be used with --dry-run"
    );
    ensure!(
        cli.shell != Shell::EnvFile || (mode == Mode::Report && cli.project.is_some()),
        "--shell env-file needs --project, and cannot be used with a command"
    );
    ensure!(
        !cli.undo || cli.fix,
        "--undo needs --fix, as in `registry-preflight --fix --undo`"
    );
    ensure!(
        !cli.online || mode.can_go_online(),
        "--online cannot be used with --fix, --profile-only or hook"
    );
    let is_for_run = cli.dry_run
        || !cli.login.is_empty()
        || !cli.expose.is_empty()
        || !cli.allow_host.is_empty();
    ensure!(
        !is_for_run || matches!(mode, Mode::Run | Mode::Fix),
        "--login, --expose, --allow-host and --dry-run work only with run or --fix"
    );
    Ok((mode, launcher))
}

fn unused_by_fix(cli: &Cli) -> Vec<&'static str> {
    let flags = [
        ("--format", cli.format != ReportFormat::Human),
        ("--json", cli.json),
        ("--fail-on", cli.fail_on.is_some()),
    ];
    Vec::from_iter(
        flags
            .into_iter()
            .filter(|(_, is_given)| *is_given)
            .map(|(flag, _)| flag),
    )
}

fn choosing_the_sandbox(cli: &Cli, env: &Environment) -> Vec<String> {
    let is_stream =
        |path: &Path| path == "-" || path.starts_with("/dev") || path.starts_with("/proc");
    let mut words = Vec::new();
    if let Some(profile) = cli.profile.as_deref().filter(|path| !is_stream(path)) {
        words.push(path_option("--profile", profile, cli.shell, env));
    }
    words.extend(cli.sandbox.iter().map(|name| format!("--sandbox {name}")));
    words
}

fn shaping_the_projection(cli: &Cli, shell: Shell) -> Vec<String> {
    let mut words = Vec::new();
    if !cli.client.is_empty() {
        words.push(format!("--client {}", cli.client.join(",")));
    }
    if !cli.only.is_empty() {
        let names: Vec<&str> = cli.only.iter().map(|ecosystem| ecosystem.name()).collect();
        words.push(format!("--only {}", names.join(",")));
    }
    words.extend(
        cli.trust_path
            .iter()
            .map(|host| format!("--trust-path {}", shell.word(host))),
    );
    let switches = [
        (cli.fail_closed, "--fail-closed"),
        (cli.no_fail_closed, "--no-fail-closed"),
        (cli.no_config, "--no-config"),
    ];
    words.extend(
        switches
            .iter()
            .filter(|(is_on, _)| *is_on)
            .map(|(_, flag)| flag.to_string()),
    );
    words
}

/// An option with a path, as shell words. A path that cannot be printed safely is left for the
/// user to fill in.
fn path_option(flag: &str, path: &Path, shell: Shell, env: &Environment) -> String {
    let text = path.to_str().filter(|text| !text.contains(steers));
    let home = env
        .setting("HOME")
        .map(Path::new)
        .filter(|home| home.is_absolute());
    match (text, home) {
        (Some(_), Some(home)) => format!("{flag} {}", shell.path(home, path)),
        (Some(text), None) => format!("{flag} {}", shell.word(text)),
        (None, _) => format!("{flag} PATH"),
    }
}
