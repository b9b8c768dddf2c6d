//! Whether this process itself runs inside a sandbox.

use super::dialect::Dialect;
use super::{claude, codex, container, nono, omac, srt};
use crate::machine::Machine;

/// The name of the sandbox around this process, by the marks that each leaves on its commands.
pub fn enclosing_sandbox(machine: &Machine) -> Option<&'static Dialect> {
    let has = |names: &[&str]| names.iter().any(|name| machine.env.is_set(name));
    // On Linux, Codex sets the same variables for a command outside its sandbox, which can write the home.
    let is_in_codex = || {
        has(&["CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"])
            || (has(&["CODEX_THREAD_ID", "CODEX_MANAGED_PACKAGE_ROOT"])
                && rustix::fs::access(&machine.home, rustix::fs::Access::WRITE_OK).is_err())
    };
    let mut mount_points = container::MOUNT_POINTS.iter();
    Some(match () {
        () if has(&["SANDBOX_RUNTIME"]) && has(&["CLAUDECODE"]) => &claude::DIALECT,
        () if has(&["SANDBOX_RUNTIME"]) => &srt::DIALECT,
        () if has(&["NONO_CAP_FILE"]) => &nono::DIALECT,
        () if has(&["OMAC_SOCKET", "OMAC_BASE"]) => &omac::DIALECT,
        () if is_in_codex() => &codex::DIALECT,
        () if mount_points.any(|point| machine.files.exists(point.as_ref())) => &container::DIALECT,
        () => return None,
    })
}
