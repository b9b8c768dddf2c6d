//! Detects whether this process is itself running inside a sandbox.

use super::dialect::Dialect;
use super::{claude, codex, container, nono, omac, srt};
use crate::machine::Machine;

/// Returns the sandbox that this process runs in, detected from the environment
/// variables and mounts that each sandbox adds.
pub fn enclosing_sandbox(machine: &Machine) -> Option<&'static Dialect> {
    let has = |names: &[&str]| names.iter().any(|name| machine.env.is_set(name));
    // On Linux, Codex also sets the last two variables for unsandboxed commands. Those can write to
    // the home directory, which tells them apart.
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
