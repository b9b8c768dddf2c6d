//! Builds Deno's projection. Deno reads only `~/.npmrc` and the project's, so a wrapper gives it a
//! different `HOME`.

use super::clients::DENO;
use super::npmrc::sources::{GLOBAL, NPMRC, UNMOVED, user_layers};
use super::npmrc::writer::{Audience, render};
use crate::clients::wrapper;
use crate::projection::{ClientSpec, Projector};
use crate::secret::CleanUrl;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&DENO],
    find: |_| {},
    project,
    files: &[NPMRC_FILE, WRAPPER],
    redirects: &[],
};

const NPMRC_FILE: &str = "deno-home/.npmrc";
const WRAPPER: &str = "bin/deno";

/// Shell code that points `HOME` at Deno's projection, while Deno's own folders and the XDG folders
/// stay in the real home.
const WITH_OUR_HOME: &str = r#"export XDG_CONFIG_HOME="${XDG_CONFIG_HOME:-$HOME/.config}"
export XDG_DATA_HOME="${XDG_DATA_HOME:-$HOME/.local/share}"
export DENO_INSTALL_ROOT="${DENO_INSTALL_ROOT:-$HOME/.deno}"
export HOME="$dir/deno-home"
"#;

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let mut layers = view.users_sources(&[&UNMOVED]);
    layers.extend(user_layers(view));
    layers.retain(|layer| !layer.is(&GLOBAL));
    if layers.is_empty() && !projector.forwards_tokens() || !view.may_run(&DENO) {
        return;
    }
    let Some(npmrc) = render(projector, &layers, Audience::default()) else {
        return;
    };
    let Some(entry) = npmrc.first_loss(view, &[&NPMRC, &UNMOVED]) else {
        return;
    };
    let cache = if view.outside.is_macos {
        "$HOME/Library/Caches/deno"
    } else {
        "${XDG_CACHE_HOME:-$HOME/.cache}/deno"
    };
    let lines = format!("export DENO_DIR=\"${{DENO_DIR:-{cache}}}\"\n{WITH_OUR_HOME}");
    if wrapper::set_for(projector, &[WRAPPER], &lines) {
        projector.write(NPMRC_FILE, &npmrc.text);
    } else {
        wrapper::report_missing(projector, &DENO, entry);
        projector.stop_unreached(entry, "NPM_CONFIG_REGISTRY", CleanUrl::dead_end().spelled());
    }
}
