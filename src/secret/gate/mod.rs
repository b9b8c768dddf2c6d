//! The gate: the only code that passes a `Secret` to another program.
//!
//! Guarantee: a launch is refused if a sandboxed command could read a login that the user did not
//! expose. The gate does not trust the plan: it checks each login against the user's options and
//! against the sandbox that will really start. It is inside `secret` so that it can read a secret's
//! text.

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

/// A launch that has passed `approve`. Only this type can build a process that receives the plan's
/// logins.
pub struct Approved<'a> {
    variables: &'a [LoginVariable],
    launch: &'a Launch,
    tokens: &'a Tokens,
}

/// The tokens that the user's options allow into the sandbox.
#[derive(Default)]
pub struct Consent<'a> {
    /// The hosts given to `--expose`. `None` means `--expose all`.
    pub hosts: Vec<Option<&'a Host>>,
    /// The environment variables given to `--token`.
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

/// The logins, exports and launch that a plan asks the gate to approve.
pub struct Proposal<'a> {
    pub variables: &'a [LoginVariable],
    pub exports: &'a [Export],
    pub launch: &'a Launch,
}

/// Approves a launch only if no sandboxed command can read a token that the user has not exposed.
/// `sandbox` is the user's own, from which the gate loads the one that the launch's final arguments
/// and files would start.
pub fn approve<'a>(
    Proposal {
        variables,
        exports,
        launch,
    }: Proposal<'a>,
    consent: &Consent<'_>,
    sandbox: &Sandbox,
    tokens: &'a Tokens,
) -> Result<Approved<'a>> {
    // The plan may expose fewer logins than the options allow, but never more.
    let may_enter = |variable: &LoginVariable| variable.is_exposed && consent.covers(variable);
    let kept_out = variables
        .iter()
        .filter(|variable| !may_enter(variable) && variable.part != LoginPart::Dummy);
    let kept_out: BTreeMap<&str, &LoginVariable> = kept_out
        .map(|variable| (variable.name.as_str(), variable))
        .collect();
    if !kept_out.is_empty() {
        ensure_kept_out(&kept_out, exports, launch, sandbox)?;
    }
    Ok(Approved {
        variables,
        launch,
        tokens,
    })
}

fn ensure_kept_out(
    kept_out: &BTreeMap<&str, &LoginVariable>,
    exports: &[Export],
    launch: &Launch,
    sandbox: &Sandbox,
) -> Result<()> {
    let policy = sandbox.read_back(launch)?.policy;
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
                .then(|| "the sandbox's proxy is not set up to add it".to_owned()),
            Destination::Sandbox | Destination::Exports => {
                Some("no --expose or --token option allows it into the sandbox".to_owned())
            }
        };
        if let Some(why) = way_in {
            bail!(
                "the login for {host} could reach a command in the sandbox, because {why}; nothing was launched"
            );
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
            "sandboxed commands could read a login from the environment variable {}; nothing was launched",
            export.name
        );
    }
    let mut settings = launch
        .files
        .iter()
        .map(|file| launch.folder.join(&file.name));
    ensure!(
        settings.all(|file| policy.writer(&file).is_none()),
        "sandboxed code could change the sandbox settings generated for this launch; nothing was launched"
    );
    Ok(())
}

impl Approved<'_> {
    /// Builds the process that receives the logins. `words` is the command line of the launch or of
    /// a probe, and `env` is the environment of the user's shell.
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
