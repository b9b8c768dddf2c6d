//! Logins behind Codex's proxy. A hook sets the header for reads below the registry's path.

use serde_json::json;

use super::advice::set_in;
use super::selection::FULL_ACCESS;
use super::variables::SET;
use super::{Codex, PROXY};
use crate::sandbox::{Edit, ProxyLogin};
use crate::secret::Host;

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

impl Codex {
    /// How a command could run outside the sandbox, with the launcher's variables.
    pub(super) fn way_out(&self) -> Option<String> {
        if self.selection.name == FULL_ACCESS {
            return Some("Codex runs with no sandbox".to_owned());
        }
        let label = self.escaping_rules.as_ref()?;
        Some(format!("{label} lets commands run outside the sandbox"))
    }

    /// Why Codex's proxy cannot add a login for this host.
    pub(super) fn obstacle_to_login(&self, host: &Host, is_opened: bool) -> Option<String> {
        let has_network = self.permissions.has_network;
        let obstacle = if let Some(way) = self.way_out() {
            return Some(way);
        } else if !self.can_change_permissions() {
            "no overlay can change its permissions"
        } else if !has_network && !is_opened {
            "the network is off"
        } else if has_network && !self.has_proxy {
            // Turning it on would close every host that is not listed.
            return Some(format!("{PROXY} is off"));
        } else if self.permissions.hooks.interception(host).is_some() {
            "the profile has a hook of its own for that host"
        } else if self.machine.is_macos {
            "on macOS other processes can read the variable from which Codex takes it"
        } else {
            return None;
        };
        Some(obstacle.to_owned())
    }

    /// Codex refuses whatever no hook of a host matches. So a second hook lets the rest through as
    /// it is, and git keeps its own login there. Hooks are tried in the order of their names.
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
        // A hook must have an action.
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
            // An `exclude` would replace the user's own list.
            Edit::set(&format!("{SET}.{variable}"), ""),
        ]
    }
}
