//! The gate: the only way from a `Secret` to another program.
//!
//! It lives inside `secret` so that it can read a secret's text. It does not trust the plan: it checks
//! each login against the user's options, and against the sandbox that will really start.

pub mod child;
pub mod curl;
mod process;
mod spelling;
pub mod token_command;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use anyhow::{Result, bail, ensure};

pub use self::process::Process;
use self::token_command::Tokens;
use crate::machine::Environment;
use crate::model::{Destination, LoginPart, LoginVariable, Supply};
use crate::projection::{Changes, Export, Part};
use crate::sandbox::{Launch, Sandbox};
use crate::secret::Host;

/// A launch whose logins may be handed over.
pub struct Approved<'a> {
    variables: &'a [LoginVariable],
    launch: &'a Launch,
    tokens: &'a Tokens,
}

/// The tokens that the user's options allow into the sandbox.
#[derive(Default)]
pub struct Consent<'a> {
    /// The hosts of `--expose`. None stands for `all`.
    pub hosts: Vec<Option<&'a Host>>,
    /// The variables of `--token`.
    pub variables: Vec<&'a str>,
}

impl Consent<'_> {
    fn covers(&self, login: &LoginVariable) -> bool {
        self.hosts
            .iter()
            .any(|host| host.is_none_or(|host| *host == login.host))
            || matches!(&login.value.supply, Supply::Variable(name) if self.variables.contains(&name.as_str()))
    }
}

/// What a plan wants to give to the launcher.
pub struct Proposal<'a> {
    pub variables: &'a [LoginVariable],
    pub exports: &'a [Export],
    pub launch: &'a Launch,
}

/// `launched` is the sandbox as it was read back from the launch's own words and files. A token that
/// the user has not exposed must have no way from there to a command.
pub fn approve<'a>(
    Proposal {
        variables,
        exports,
        launch,
    }: Proposal<'a>,
    consent: &Consent<'_>,
    launched: &Sandbox,
    tokens: &'a Tokens,
) -> Result<Approved<'a>> {
    let policy = &launched.policy;
    // The plan may keep out more than the options demand, but never less.
    let may_enter = |variable: &LoginVariable| variable.is_exposed && consent.covers(variable);
    let kept_out = variables
        .iter()
        .filter(|variable| !may_enter(variable) && variable.part != LoginPart::Dummy);
    let kept_out: BTreeMap<&str, &LoginVariable> = kept_out
        .map(|variable| (variable.name.as_str(), variable))
        .collect();
    for LoginVariable {
        name,
        host,
        destination,
        ..
    } in kept_out.values()
    {
        let way_in = match destination {
            Destination::Proxy => policy.way_to_command(name),
            Destination::Pipe(_) => policy
                .interception(host)
                .is_none()
                .then(|| "no route takes it".to_owned()),
            Destination::Sandbox | Destination::Exports => Some("it was not exposed".to_owned()),
        };
        if let Some(why) = way_in {
            bail!("the login for {host} could reach a command, since {why}; nothing was launched");
        }
    }
    for export in exports {
        let holds_one = export
            .value
            .iter()
            .filter_map(Part::variable)
            .any(|name| kept_out.contains_key(name));
        ensure!(
            !holds_one || policy.way_to_command(&export.name).is_none(),
            "{} would hold a login in the clear; nothing was launched",
            export.name
        );
    }
    let mut settings = launch
        .files
        .iter()
        .map(|file| launch.folder.join(&file.name));
    ensure!(
        kept_out.is_empty() || settings.all(|file| policy.writer(&file).is_none()),
        "the sandbox could change its own overlay; nothing was launched"
    );
    Ok(Approved {
        variables,
        launch,
        tokens,
    })
}

impl Approved<'_> {
    /// `words` are the launch's own, or those of a probe. `env` is as the user's shell has it.
    pub fn process(
        &self,
        words: &[OsString],
        changes: &Changes,
        env: &Environment,
    ) -> Result<Process> {
        let spelled = |variable: &LoginVariable| {
            OsString::from_vec(spelling::part_of(
                &variable.value,
                variable.part,
                env,
                self.tokens,
            ))
        };
        let mut with_logins = env.clone();
        for variable in self.variables {
            with_logins.set(&variable.name, spelled(variable));
        }
        let mut process = Process::with_files(words, self.launch, changes, &with_logins)?;
        for variable in self.variables {
            match variable.destination {
                Destination::Proxy | Destination::Sandbox => {
                    process.set(&variable.name, &spelled(variable))
                }
                Destination::Pipe(descriptor) => process.pipe(descriptor, &spelled(variable))?,
                Destination::Exports => {}
            }
        }
        Ok(process)
    }
}
