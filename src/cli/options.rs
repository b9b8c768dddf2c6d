//! The flags, checked and typed once.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ColorChoice, ValueEnum};

use super::{Cli, FailOn, TokenOption};
use crate::check::{Finding, Id, Severity};
use crate::clients;
use crate::machine::Environment;
use crate::model::{Client, Ecosystem};
use crate::report::{Format, Verbosity};
use crate::sandbox::{DIALECTS, Dialect, PROFILE_VARIABLE};
use crate::secret::Host;
use crate::text::quote::Shell;

pub enum Mode {
    Report,
    ProfileOnly,
    Exec(Vec<OsString>),
    Verify {
        launcher: Vec<OsString>,
        timeout: Duration,
    },
}

pub struct Options {
    pub mode: Mode,
    pub profile: Option<PathBuf>,
    pub dialect: Option<&'static Dialect>,
    pub workdir: Option<PathBuf>,
    pub project: Option<PathBuf>,
    pub tokens: Vec<TokenOption>,
    pub clients: Vec<&'static Client>,
    pub trusted_paths: Vec<Host>,
    pub only: Vec<Ecosystem>,
    pub fail_closed: bool,
    ignored: Vec<(Id, Option<Host>)>,
    /// None for `never`.
    pub fail_on: Option<Severity>,
    pub format: Format,
    pub shell: Shell,
    pub verbosity: Verbosity,
    pub color: ColorChoice,
    /// The options that an advised command repeats, as shell words.
    pub repeated: Vec<String>,
}

impl Options {
    pub fn new(cli: Cli, env: &Environment) -> Result<Self> {
        let trusted_paths = cli.trust_path.iter().map(|host| {
            Host::parse(host)
                .context("--trust-path takes a host, such as npm.acme.test or localhost:4873")
        });
        let trusted_paths = trusted_paths.collect::<Result<Vec<Host>>>()?;
        let default_level = if cli.project.is_some() && !cli.verify {
            FailOn::Never
        } else {
            FailOn::Warning
        };
        Ok(Self {
            repeated: repeated(&cli, &trusted_paths),
            mode: match cli.command {
                _ if cli.profile_only => Mode::ProfileOnly,
                launcher if cli.verify => Mode::Verify {
                    launcher,
                    timeout: Duration::from_secs(cli.verify_timeout.into()),
                },
                command if command.is_empty() => Mode::Report,
                command => Mode::Exec(command),
            },
            profile: cli
                .profile
                .or_else(|| env.get(PROFILE_VARIABLE).map(PathBuf::from)),
            dialect: DIALECTS
                .into_iter()
                .find(|dialect| Some(dialect.name) == cli.sandbox.as_deref()),
            workdir: cli.workdir,
            project: cli.project,
            tokens: cli
                .token
                .iter()
                .map(|text| TokenOption::parse(text, env))
                .collect::<Result<_>>()?,
            clients: clients::all()
                .filter(|client| {
                    cli.client
                        .iter()
                        .any(|name| client.names.contains(&name.as_str()))
                })
                .collect(),
            trusted_paths,
            only: cli.only,
            fail_closed: cli.fail_closed,
            ignored: cli
                .ignore
                .iter()
                .flat_map(|list| list.split(','))
                .map(parse_ignore)
                .collect::<Result<_>>()?,
            fail_on: match cli.fail_on.unwrap_or(default_level) {
                FailOn::Error => Some(Severity::Error),
                FailOn::Warning => Some(Severity::Warning),
                FailOn::Note => Some(Severity::Note),
                FailOn::Never => None,
            },
            format: if cli.json { Format::Json } else { cli.format },
            shell: cli.shell,
            verbosity: match (cli.quiet, cli.verbose) {
                (true, _) => Verbosity::Quiet,
                (_, 0) => Verbosity::Normal,
                _ => Verbosity::Verbose,
            },
            color: cli.color,
        })
    }

    /// The command that follows, if any.
    pub fn launcher(&self) -> &[OsString] {
        match &self.mode {
            Mode::Exec(launcher) | Mode::Verify { launcher, .. } => launcher,
            _ => &[],
        }
    }

    pub fn ignores(&self, finding: &Finding) -> bool {
        self.ignored
            .iter()
            .any(|(id, host)| *id == finding.id && (host.is_none() || *host == finding.host))
    }

    pub fn skips_notes(&self) -> bool {
        let is_launch = self.project.is_some()
            && self.format == Format::Human
            && !matches!(self.mode, Mode::Verify { .. });
        is_launch && self.verbosity < Verbosity::Verbose && self.fail_on != Some(Severity::Note)
    }

    pub fn reports_to_stdout(&self) -> bool {
        !self.prints_shell_code() && !matches!(self.mode, Mode::Exec(_))
    }

    pub fn prints_shell_code(&self) -> bool {
        self.project.is_some() && self.format == Format::Human && matches!(self.mode, Mode::Report)
    }
}

fn parse_ignore(text: &str) -> Result<(Id, Option<Host>)> {
    let (id, host) = text
        .split_once(':')
        .map_or((text, None), |(id, host)| (id, Some(host)));
    let known = || {
        Id::value_variants()
            .iter()
            .map(|id| id.definition().name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let id = Id::from_str(id, false)
        .ok()
        .with_context(|| format!("--ignore takes one of {}", known()))?;
    Ok((
        id,
        host.map(|host| Host::parse(host).context("--ignore takes a host after the colon"))
            .transpose()?,
    ))
}

fn repeated(cli: &Cli, trusted_paths: &[Host]) -> Vec<String> {
    let path = |path: &PathBuf| path.to_string_lossy().into_owned();
    let list = |items: Vec<&str>| (!items.is_empty()).then(|| items.join(","));
    let values = [
        (
            "--profile",
            cli.profile.as_ref().map(path).filter(|profile| {
                profile != "-" && !profile.starts_with("/dev/") && !profile.starts_with("/proc/")
            }),
        ),
        ("--sandbox", cli.sandbox.clone()),
        ("--workdir", cli.workdir.as_ref().map(path)),
        (
            "--client",
            list(cli.client.iter().map(String::as_str).collect()),
        ),
        (
            "--only",
            list(cli.only.iter().map(|ecosystem| ecosystem.name()).collect()),
        ),
    ];
    let closed = cli.fail_closed.then(|| "--fail-closed".to_owned());
    let trusted = trusted_paths
        .iter()
        .map(|host| ("--trust-path", Some(host.to_string())));
    values
        .into_iter()
        .chain(trusted)
        .filter_map(|(flag, value)| Some(format!("{flag} {}", cli.shell.word(&value?))))
        .chain(closed)
        .collect()
}
