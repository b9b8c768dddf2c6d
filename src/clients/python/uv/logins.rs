//! Gives uv its tokens. uv binds a login to an index name. If the user's index has no name, or the
//! project uses that name for another host, an extra index is added with no package pinned to it.
//! uv then uses that index's login for the URL.

use std::collections::BTreeSet;

use super::{CONFIG, LOCK_FILE, PYPROJECT, WRAPPERS};
use crate::clients::python::{export_login, pip};
use crate::clients::wrapper;
use crate::model::{Format, Mapping, Place, SourceList};
use crate::projection::{Form, Kept, ProjectNames, Projector, Token, TokenInput};
use crate::syntax::json::quote;
use crate::text::env_name;
use crate::text::quote::quote_posix;

fn files() -> [&'static Format; 2] {
    [&CONFIG, &PYPROJECT]
}

/// The start of a wrapper that writes a temporary uv credential store inside the sandbox. uv sends
/// Bearer tokens only from its store, which expands no variables.
const STORE_START: &str = r#"store=$(mktemp -d "${TMPDIR:-/tmp}/uv-login.XXXXXX") || exit
trap 'rm -rf "$store"' EXIT
add() { printf '[[credential]]\nservice = "%s"\nscheme = "bearer"\ntoken = "%s"\n' "$1" "$2" >>"$store/credentials.toml"; }
"#;
const STORE_END: &str = "UV_CREDENTIALS_DIR=$store \"$real\" \"$@\"\n";

/// Returns how tokens can be passed to uv. All tokens are withheld if the project's index names are
/// unknown.
pub(super) fn channel<'a>(projector: &mut Projector<'a>, mappings: &[&'a Mapping]) -> TokenInput {
    if !ProjectNames::of(&projector.view.project_sources(&files())).has_unknown {
        return TokenInput::ExportedOrBearer;
    }
    // An unreadable project file could define any index name, including a generated one.
    let hosts: BTreeSet<_> = mappings.iter().flat_map(|mapping| &mapping.host).collect();
    for host in hosts {
        projector.withhold_all(projector.view.source_of(mappings[0].entry), host);
    }
    TokenInput::None
}

/// Exports uv's logins, and returns the TOML for any indexes that had to be added.
pub(super) fn export<'a: 'k, 'k>(
    projector: &mut Projector<'a>,
    kept: impl Iterator<Item = &'k Kept<'a>>,
    channel: TokenInput,
) -> String {
    let names = ProjectNames::of(&projector.view.project_sources(&files()));
    let mut indexes = String::new();
    let mut store = String::new();
    let (mut urls, mut spellings) = (BTreeSet::new(), BTreeSet::new());
    let mut made_up_names = (1_usize..).map(|number| format!("registry-preflight-{number}"));
    for (mapping, token) in tokens(projector, kept, channel) {
        let Some(url) = mapping.url().filter(|url| urls.insert(url.normal())) else {
            continue;
        };
        if token.form == Form::Bearer {
            let url = quote_posix(url.normal());
            store += &format!("add {url} \"${}\"\n", token.variable);
            continue;
        }
        let mut name = mapping.name.as_deref().unwrap_or_default().to_owned();
        let is_usable = !name.is_empty()
            && !names.diverts(&name, Some(mapping))
            && spellings.insert(env_name(&name));
        if !is_usable {
            let unused = made_up_names.find(|name| !names.defines(name));
            name = unused.unwrap_or_default();
            let (name, url) = (quote(&name), quote(url.spelled()));
            indexes += &format!("\n[[index]]\nname = {name}\nurl = {url}\nexplicit = true\n");
        }
        export_login(projector, &format!("UV_INDEX_{}", env_name(&name)), &token);
    }
    if !store.is_empty() {
        let script = [STORE_START, &store, STORE_END].concat();
        wrapper::wrap(projector, &WRAPPERS, &script);
    }
    indexes
}

/// Returns the tokens for uv's projected indexes, followed by those for the indexes that uv can
/// read itself.
fn tokens<'a: 'k, 'k>(
    projector: &mut Projector<'a>,
    kept: impl Iterator<Item = &'k Kept<'a>>,
    channel: TokenInput,
) -> Vec<(&'a Mapping, Token)> {
    let view = projector.view;
    let mut tokens = Vec::new();
    for kept in kept {
        tokens.extend(kept.token.clone().map(|token| (kept.mapping, token)));
    }
    let mut readable = view.readable_sources(&files());
    readable.retain(|source| source.place != Place::System);
    readable.extend(view.project_sources(&files()));
    readable.extend(view.project_sources(&[&pip::REQUIREMENTS]));
    let locked = view.project_sources(&[&LOCK_FILE]).mappings();
    let mut with_token = |mapping| Some((mapping, projector.token_for(mapping, channel)?));
    tokens.extend(readable.mappings().filter_map(&mut with_token));
    // A lock file gives only a host, which matters only if no index is on that host.
    let hosts: BTreeSet<_> = tokens.iter().map(|(mapping, _)| &mapping.host).collect();
    let elsewhere = locked.filter(|mapping| !hosts.contains(&mapping.host));
    tokens.extend(elsewhere.filter_map(with_token));
    tokens
}
