//! Checks the launcher's executable and version before a token is handed to its credential proxy.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::machine::Machine;
use crate::sandbox::{Sandbox, Version, parse_version};
use crate::scan::Trust;
use crate::secret::gate::child::{self, Failure};
use crate::secret::gate::token_command::trusted_command;

const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

/// The version that all older srt releases report, whatever their real version is.
const NO_VERSION: Version = [1, 0, 0];

/// Returns the reason why the launcher's proxy cannot be trusted with a token, or `None` if it can.
pub fn doubt(sandbox: &Sandbox, machine: &Machine, trust: &Trust<'_>) -> Option<String> {
    if let Some(program) = sandbox_writable_program(sandbox, machine, trust) {
        return Some(format!(
            "sandboxed code can modify {}, which runs outside the sandbox at launch",
            machine.abbreviate(&program)
        ));
    }
    let oldest = sandbox.dialect.program.oldest_with_proxy?;
    let (name, spelled) = (
        sandbox.dialect.title,
        oldest.map(|number| number.to_string()).join("."),
    );
    match version(sandbox, machine, trust, oldest) {
        Some(version) if version >= oldest => None,
        Some(_) => Some(format!(
            "{name} older than {spelled} cannot keep a token out of the sandbox"
        )),
        None => Some(format!(
            "{name} does not report its version, and only {spelled} or newer can keep a token out of the sandbox"
        )),
    }
}

/// Finds a program that would receive the launcher's environment variables, and that sandboxed code
/// could have written.
fn sandbox_writable_program(
    sandbox: &Sandbox,
    machine: &Machine,
    trust: &Trust<'_>,
) -> Option<PathBuf> {
    let (words, program) = (sandbox.words(), &sandbox.dialect.program);
    let mut names: Vec<&Path> = vec![Path::new(words.first()?)];
    names.extend(program.helpers.iter().map(Path::new));
    if !sandbox.runner().is_empty() {
        // A package runner such as npx prefers the copy installed in the project.
        let copies = [
            "node_modules/.bin/node".to_owned(),
            format!("node_modules/.bin/{}", sandbox.name),
            format!("node_modules/{}", program.package.unwrap_or(sandbox.name)),
        ];
        let mut places = machine
            .workdir
            .ancestors()
            .flat_map(|folder| copies.iter().map(|copy| folder.join(copy)));
        if let Some(copy) =
            places.find(|place| machine.files.exists(place) && trust.leads_into_project(place))
        {
            return Some(copy);
        }
        names.extend([sandbox.name, "node"].map(Path::new));
    }
    names.into_iter().find_map(|name| trust.planted(name))
}

/// Returns the launcher's version, or `None` if it does not report one. A launcher that is not
/// installed is assumed to have the `tested` version.
fn version(
    sandbox: &Sandbox,
    machine: &Machine,
    trust: &Trust<'_>,
    tested: Version,
) -> Option<Version> {
    let (words, program) = (sandbox.words(), &sandbox.dialect.program);
    let name = if sandbox.runner().is_empty() {
        Path::new(&words[0])
    } else {
        Path::new(sandbox.name)
    };
    if let Some(pinned) = program.pinned_version(&words[..=sandbox.runner().len()]) {
        return Some(pinned);
    }
    let Some(path) = machine.program(name) else {
        return Some(tested);
    };
    program.installed_version(&path, machine).or_else(|| {
        match child::output_within(
            trusted_command(&path, machine, trust)?.arg("--version"),
            TIME_TO_ANSWER,
        ) {
            Ok(output) => String::from_utf8_lossy(&output)
                .lines()
                .next()?
                .split(' ')
                .find_map(parse_version)
                .filter(|told| *told != NO_VERSION),
            Err(Failure::NotStarted(_)) => Some(tested),
            Err(_) => None,
        }
    })
}
