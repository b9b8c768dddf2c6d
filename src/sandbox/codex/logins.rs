//! Logins behind Codex's proxy. A hook sets the header for reads below the registry's path.

use serde_json::json;

use super::advice::set_in;
use super::selection::FULL_ACCESS;
use super::variables::SET;
use super::{Codex, PROXY, proxy_hooks};
use crate::machine::Machine;
use crate::sandbox::{Carrier, Edit, Proxy, ProxyLogin};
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

    pub(super) fn proxy_for(
        &self,
        machine: &Machine,
        host: &Host,
        is_opened: bool,
    ) -> Result<Proxy, String> {
        let has_network = self.permissions.has_network;
        let obstacle = if let Some(way) = self.way_out() {
            way
        } else if self.selection.is_built_in()
            && (self.selection.is_fixed || self.preparation.goes_by_trust)
        {
            "no overlay can change its permissions".to_owned()
        } else if !has_network && !is_opened {
            "the network is off".to_owned()
        } else if has_network && !self.has_proxy {
            // Turning it on would close every host that is not listed.
            format!("{PROXY} is off")
        } else if self.permissions.hooks.interception(host).is_some() {
            "the profile has a hook of its own for that host".to_owned()
        } else if machine.is_macos {
            "on macOS other processes can read the variable from which Codex takes it".to_owned()
        } else {
            return Ok(Proxy {
                carrier: Carrier::Header,
                reads_pipe: false,
                is_read_only: true,
                refuses_writes: false,
                carries_scoped_npm: false,
                gives_back: None,
                ca_variable: proxy_hooks::CA_VARIABLE,
                stale_ca_variable: None,
            });
        };
        Err(obstacle)
    }

    /// Codex refuses whatever no hook of a host matches. So a second hook lets the rest through as
    /// it is, and git keeps its own login there. Hooks are tried in the order of their names.
    pub(super) fn hooks_for(&self, number: usize, login: &ProxyLogin) -> Vec<Edit> {
        let ProxyLogin {
            host,
            paths,
            variable,
            ..
        } = login;
        let (adding, passing) = (
            format!("registry-preflight-login-{number}"),
            format!("registry-preflight-other-{number}"),
        );
        let with_login = json!({
            "host": host.name(), "ports": [host.port()], "schemes": ["https"],
            "methods": ["GET", "HEAD"], "path_prefixes": paths, "action": [adding],
        });
        let without = json!({"host": host.name(), "methods": METHODS, "path_prefixes": ["/"], "action": [passing]});
        let header = json!({"inject_request_headers": [{"name": "authorization", "secret_env_var": variable}]});
        // A hook must have an action.
        let nothing = json!({"strip_request_headers": ["x-registry-preflight"]});
        let set = |keys: &[&str], value| {
            set_in(
                &self.preparation.profile,
                &[&["network", "mitm"], keys].concat(),
                value,
            )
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
