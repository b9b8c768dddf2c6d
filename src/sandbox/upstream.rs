//! Detects a company proxy set in the user's environment. Routing a login through a sandbox's proxy
//! must not bypass the company proxy.

use crate::machine::Machine;
use crate::secret::Host;

pub(super) fn is_set(machine: &Machine) -> bool {
    let names = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];
    names.iter().any(|name| machine.env.is_set(name))
}

/// Whether requests for `host` go through the company proxy, taking `NO_PROXY` into account.
pub(super) fn serves(machine: &Machine, host: &Host) -> bool {
    let list = machine.env.setting("NO_PROXY");
    let list = list.or(machine.env.setting("no_proxy")).unwrap_or_default();
    let is_exception = |entry: &str| {
        let name = entry.split(':').next().unwrap_or_default();
        let name = name.trim_start_matches(['*', '.']);
        entry == "*" || (!name.is_empty() && host.is_within(&name.to_ascii_lowercase()))
    };
    is_set(machine) && !list.split([',', ' ']).any(is_exception)
}
