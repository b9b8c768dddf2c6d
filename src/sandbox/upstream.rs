//! A company's proxy that the user's shell names. A login's route must not cut a sandbox off from it.

use crate::machine::Machine;
use crate::machine::raw::RawVariables;
use crate::secret::Host;

fn variable<'a>(machine: &'a Machine, name: &str) -> Option<&'a str> {
    machine
        .env
        .get(name)
        .or_else(|| machine.env.get(&name.to_ascii_lowercase()))
}

pub(super) fn is_set(machine: &Machine) -> bool {
    ["HTTPS_PROXY", "ALL_PROXY"]
        .iter()
        .any(|name| variable(machine, name).is_some())
}

/// Whether requests for this host go through it.
pub(super) fn serves(machine: &Machine, host: &Host) -> bool {
    let mut exceptions = variable(machine, "NO_PROXY")
        .unwrap_or_default()
        .split([',', ' ']);
    let is_exception = |entry: &str| {
        let name = entry
            .split(':')
            .next()
            .unwrap_or_default()
            .trim_start_matches(['*', '.']);
        entry == "*" || (!name.is_empty() && host.is_within(&name.to_ascii_lowercase()))
    };
    is_set(machine) && !exceptions.any(is_exception)
}
