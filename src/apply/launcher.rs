//! Looks at the launcher itself before its proxy is trusted with a token.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::machine::Machine;
use crate::sandbox::{Sandbox, Version, parse_version};
use crate::scan::Trust;
use crate::secret::gate::child::{self, Failure};
use crate::secret::gate::token_command::trusted_command;

const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

/// What srt's older releases all say of themselves.
const NO_VERSION: Version = [1, 0, 0];

/// Why the launcher's proxy may not be given a token, if anything speaks against it.
pub fn doubt(sandbox: &Sandbox, machine: &Machine, trust: &Trust<'_>) -> Option<String> {
    if let Some(program) = planted(sandbox, machine, trust) {
        return Some(format!(
            "the sandbox can write {}, which the launch would run",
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
            "{name} before {spelled} cannot keep a token outside"
        )),
        None => Some(format!(
            "{name} does not tell its version, and one before {spelled} cannot keep a token outside"
        )),
    }
}

/// A program that would get the launcher's variables, and that sandboxed code may have written.
fn planted(sandbox: &Sandbox, machine: &Machine, trust: &Trust<'_>) -> Option<PathBuf> {
    let (words, program) = (sandbox.words(), &sandbox.dialect.program);
    let mut names: Vec<&Path> = vec![Path::new(words.first()?)];
    names.extend(program.helpers.iter().map(Path::new));
    if !sandbox.runner().is_empty() {
        // A runner takes the project's own copy first.
        let copies = [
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

/// A launcher that is not installed counts as the tested version.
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
