//! Deno reads `~/.npmrc` and the project's, so only another `HOME` gives it the projection.

use super::npm::{self, NPMRC};
use super::npmrc_writer::{Audience, render};
use crate::clients::wrapper;
use crate::model::Client;
use crate::projection::{ClientSpec, Projector};

pub static DENO: Client = Client {
    is_shown_by: |project| project.has_any(&["deno.json", "deno.jsonc", "deno.lock"]),
    root_files: &["deno.lock"],
    ..super::client(&["deno"], "Deno")
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&DENO],
    find: |_| {},
    project: |_| {},
    files: &[],
    redirects: &[],
};

const HOME: &str = "deno-home";
pub(super) const NPMRC_FILE: &str = "deno-home/.npmrc";
pub(super) const WRAPPER: &str = "bin/deno";

/// Deno's own folders, and those that XDG gives to what it starts, stay in the real home.
const WITH_OUR_HOME: &str = r#"export XDG_CONFIG_HOME="${XDG_CONFIG_HOME:-$HOME/.config}"
export XDG_DATA_HOME="${XDG_DATA_HOME:-$HOME/.local/share}"
export DENO_INSTALL_ROOT="${DENO_INSTALL_ROOT:-$HOME/.deno}"
export HOME="$dir/deno-home"
exec "$real" "$@"
"#;

pub(super) fn complete(projector: &mut Projector<'_, '_>) {
    if !projector.uses(&DENO) {
        return;
    }
    let layers = npm::user_layers(projector);
    let Some(npmrc) = render(projector, &layers, Audience::default()) else {
        return;
    };
    let Some((entry, host)) = npmrc.first_loss(projector, &[&NPMRC]) else {
        return;
    };
    projector.write(NPMRC_FILE, &npmrc.text);
    let is_macos = projector.view.outside.is_macos;
    let cache = if is_macos {
        "$HOME/Library/Caches/deno"
    } else {
        "${XDG_CACHE_HOME:-$HOME/.cache}/deno"
    };
    let script = format!("export DENO_DIR=\"${{DENO_DIR:-{cache}}}\"\n{WITH_OUR_HOME}");
    if wrapper::is_allowed(projector, entry) && wrapper::wrap(projector, WRAPPER, &script) {
        return;
    }
    let cache = if is_macos { "Library/Caches" } else { ".cache" };
    let command = format!(
        "env DENO_DIR=\"$HOME/{cache}/deno\" HOME={} deno install",
        projector.pasted_value(HOME)
    );
    let ways = vec![wrapper::for_one_command(command), wrapper::by_run()];
    projector.unreached(&DENO, entry, host, "it ignores NPM_CONFIG_USERCONFIG", ways);
}
