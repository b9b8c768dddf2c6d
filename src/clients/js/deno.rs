//! Builds Deno's projection. Deno reads only `~/.npmrc` and the project's, so a wrapper gives it a
//! different `HOME`.

use super::clients::DENO;
use super::npmrc::sources::{GLOBAL, NPMRC, UNMOVED, user_layers};
use super::npmrc::writer::{Audience, render};
use crate::clients::wrapper;
use crate::model::FailClosed;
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

/// A variable and an invalid value that keep Deno from downloading anything. Deno quotes the value
/// in its error, so the value says what to do. The wrapper unsets the variable.
const STOP: (&str, &str) = (
    "DENO_TLS_CA_STORE",
    "registry-preflight:start-deno-from-a-shell-inside-the-sandbox",
);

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
    // Without its wrapper, Deno would ask the public registry.
    let needs_stop = wrapper::misses_first_command(view)
        && view.request.fail_closed != FailClosed::Never
        && !view.outside.is_set(STOP.0)
        && npmrc.mappings.iter().any(|mapping| mapping.is_private);
    let mut lines = format!("export DENO_DIR=\"${{DENO_DIR:-{cache}}}\"\n{WITH_OUR_HOME}");
    if needs_stop {
        lines += &format!("unset {}\n", STOP.0);
    }
    if wrapper::set_for(projector, &[WRAPPER], &lines) {
        if needs_stop {
            projector.export_text(STOP.0, STOP.1);
        }
        projector.write(NPMRC_FILE, &npmrc.text);
    } else {
        wrapper::report_missing(projector, &DENO, entry);
        projector.stop_unreached(
            &DENO,
            entry,
            "NPM_CONFIG_REGISTRY",
            CleanUrl::dead_end().spelled(),
        );
    }
}
