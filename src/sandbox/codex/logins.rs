//! Configures Codex's proxy to add logins. A proxy hook sets the `Authorization` header on read
//! requests under the registry's path, so that the token stays outside the sandbox.

use serde_json::json;

use super::advice::set_in;
use super::selection::FULL_ACCESS;
use super::variables::SET;
use super::{Codex, PROXY};
use crate::sandbox::{Edit, ProxyLogin};
use crate::secret::Host;

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

impl Codex {
    /// Describes how a command could run outside the sandbox and see the launcher's environment, if
    /// it can.
    pub(super) fn escape_route(&self) -> Option<String> {
        if self.selection.name == FULL_ACCESS {
            return Some("Codex's sandbox is turned off".to_owned());
        }
        let label = self.escaping_rules.as_ref()?;
        Some(format!("{label} lets commands run outside the sandbox"))
    }

    /// Returns the reason why Codex's proxy cannot add a login for this host, or `None` if it can.
    pub(super) fn obstacle_to_login(&self, host: &Host, is_opened: bool) -> Option<String> {
        let has_network = self.permissions.has_network;
        let obstacle = if let Some(way) = self.escape_route() {
            return Some(way);
        } else if !self.can_change_permissions() {
            "Codex's permissions cannot be changed for this launch"
        } else if !has_network && !is_opened {
            "Codex's network access is turned off"
        } else if has_network && !self.has_proxy {
            // Turning the proxy on would block every host that is not listed.
            return Some(format!("Codex's {PROXY} is turned off"));
        } else if self.permissions.hooks.interception(host).is_some() {
            "your Codex config already has a proxy hook for that host"
        } else if self.machine.is_macos {
            "on macOS other processes can read the variable that passes the token to Codex"
        } else {
            return None;
        };
        Some(obstacle.to_owned())
    }

    /// Returns the edits that make Codex's proxy add this login.
    ///
    /// Once a host has hooks, Codex refuses requests that match none of them. So a second hook
    /// passes all other requests through unchanged, which lets git keep its own login for that
    /// host. Codex tries hooks in name order.
    pub(super) fn hooks_for(&self, number: usize, login: &ProxyLogin) -> Vec<Edit> {
        let (host, paths, variable) = (&login.host, &login.paths, &login.variable);
        let adding = format!("registry-preflight-login-{number}");
        let passing = format!("registry-preflight-other-{number}");
        let with_login = json!({
            "host": host.name(), "ports": [host.port()], "schemes": ["https"],
            "methods": ["GET", "HEAD"], "path_prefixes": paths, "action": [adding],
        });
        let without = json!({"host": host.name(), "methods": METHODS, "path_prefixes": ["/"], "action": [passing]});
        let header = json!({"inject_request_headers": [{"name": "authorization", "secret_env_var": variable}]});
        // Codex requires every hook to have an action, so this one has no effect.
        let nothing = json!({"strip_request_headers": ["x-registry-preflight"]});
        let set = |keys: &[&str], value| {
            let keys = [&["network", "mitm"], keys].concat();
            set_in(&self.preparation.profile, &keys, value)
        };
        vec![
            set(&["version"], json!(2)),
            set(&["hooks", &adding], with_login),
            set(&["hooks", &passing], without),
            set(&["actions", &adding], header),
            set(&["actions", &passing], nothing),
            // Blank the variable with `set`, because an `exclude` would replace the user's own
            // list.
            Edit::set(&format!("{SET}.{variable}"), ""),
        ]
    }
}
