//! Builds Cargo's projection: environment variables, and a config file for a mirror of crates.io.

use std::collections::BTreeSet;

use super::{
    CARGO, CONFIG, CREDENTIALS, INDEX, MIRROR, REPLACES_CRATES_IO, SOURCE, TOKEN_PROVIDER,
    VARIABLE, find, variable_for,
};
use crate::clients::wrapper;
use crate::model::{Format, Mapping, Role, Source, SourceList};
use crate::projection::{ClientSpec, Form, Part, ProjectNames, Projector, TokenInput};
use crate::syntax::json::quote;
use crate::text::env_name;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&CARGO],
    find,
    project,
    files: &[FILE, CA_FILE, WRAPPER],
    redirects: &[],
};

const FILE: &str = "cargo-config.toml";
const CA_FILE: &str = "cargo-ca.certs";
const WRAPPER: &str = "bin/cargo";

/// The wrapper script that passes `--config` to Cargo. The option must follow any `+toolchain`. An
/// external subcommand gets only the arguments after its name, and clippy forwards those to Cargo.
const WITH_OUR_CONFIG: &str = r#"toolchain=
case ${1-} in +*) toolchain=$1; shift ;; esac
case ${1-} in
  clippy) shift; set -- clippy --config "$dir/cargo-config.toml" "$@" ;;
  *) set -- --config "$dir/cargo-config.toml" "$@" ;;
esac
exec "$real" ${toolchain:+"$toolchain"} "$@"
"#;

fn variable(name: &str, key: &str) -> String {
    format!("CARGO_REGISTRIES_{}_{key}", env_name(name))
}

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let formats: &[&Format] = &[&CONFIG, &CREDENTIALS, &VARIABLE];
    let sources = view.users_sources(formats);
    let winners = projector.winners(&sources, |mapping| match mapping.key {
        MIRROR => (MIRROR, None),
        key => (key, mapping.name.as_deref().map(env_name)),
    });
    let of_key = |key| Vec::from_iter(winners.iter().copied().filter(|own| own.key == key));
    let with_token = export_tokens(projector, formats);

    // A variable overrides the project's own URL for that registry name. That is wanted only if a
    // token is sent by that name, or if the user had set the variable.
    let project = view.above_user(&[&CONFIG]);
    let in_project = ProjectNames::among(&project, |own| own.key == INDEX);
    for kept in projector.admit_each(&of_key(INDEX), TokenInput::None) {
        let name = kept.mapping.name.as_deref().unwrap_or_default();
        let source = view.source_of(kept.mapping.entry);
        let is_in_effect = source.is(&VARIABLE) || !in_project.defines(name);
        if view.is_hidden(source) && is_in_effect && !with_token.contains(&env_name(name)) {
            projector.export_text(&variable(name, "INDEX"), kept.spelled());
        }
    }
    export_settings(projector, &sources, &with_token);
    project_mirror(projector, &of_key(MIRROR), &of_key(SOURCE));
}

/// Exports each Cargo token together with its registry's URL, so that the project cannot redirect
/// the token. Returns the registry names, spelled as in variables.
fn export_tokens(projector: &mut Projector<'_>, formats: &[&Format]) -> BTreeSet<String> {
    let project = projector.view.project_sources(formats);
    let names = ProjectNames::of(&project);
    let is_safe = |name: &str, mapping: Option<&Mapping>| match mapping {
        Some(mapping) => mapping.role != Role::Dormant || mapping.is_private,
        None => !names.diverts(name, None),
    };
    let mut served = BTreeSet::new();
    for named in projector.named_tokens(formats, TokenInput::Required, is_safe) {
        if let Some(url) = named.mapping.and_then(Mapping::url) {
            projector.export_text(&variable(named.name, "INDEX"), url.spelled());
        }
        let token = match named.token.form {
            Form::Injected => Part::text("set-by-the-sandbox"),
            _ => named.token.part(),
        };
        projector.export(&variable(named.name, "TOKEN"), vec![token]);
        projector.export_text(&variable(named.name, "CREDENTIAL_PROVIDER"), TOKEN_PROVIDER);
        served.insert(env_name(named.name));
    }
    served
}

fn export_settings<'a>(
    projector: &mut Projector<'a>,
    sources: &[&'a Source],
    with_token: &BTreeSet<String>,
) {
    let view = projector.view;
    let mut settings = projector.settings(sources, CA_FILE);
    settings.retain(|(setting, _)| view.hides(setting.entry));
    for (setting, values) in view.left_open_by_project(&[&CONFIG], settings) {
        let name = match setting.name.as_str() {
            "" => variable_for(&setting.key),
            registry if with_token.contains(&env_name(registry)) => continue,
            registry => variable(registry, &env_name(&setting.key)),
        };
        let is_stripped_variable = view.source_of(setting.entry).is(&VARIABLE);
        if is_stripped_variable || !view.outside.is_set(&name) {
            projector.export_text(&name, &values.concat());
        }
    }
}

/// Restores the hidden parts of the crates.io mirror: the `replace-with` choice, the URL, or both.
fn project_mirror<'a>(
    projector: &mut Projector<'a>,
    mirrors: &[&'a Mapping],
    defined: &[&'a Mapping],
) {
    let view = projector.view;
    let project = view.above_user(&[&CONFIG]);
    let project_chooses = project.has_mark(REPLACES_CRATES_IO);
    let in_project = ProjectNames::among(&project, |own| own.key != INDEX);
    let mut lost: Vec<&Mapping> = Vec::new();
    for &mapping in mirrors.iter().chain(defined).filter(|own| own.is_private) {
        let is_its_alias = |own: &Mapping| own.role == Role::Alias && own.name == mapping.name;
        if mapping.key == MIRROR && project_chooses && !project.mappings().any(is_its_alias) {
            projector.overridden(mapping.entry);
        } else if view.hides(mapping.entry) {
            lost.push(mapping);
        }
    }
    let kept = projector.admit_each(&lost, TokenInput::None);
    let Some(first) = kept.first().map(|kept| kept.mapping) else {
        return;
    };
    let mut text = String::new();
    let mut written = BTreeSet::new();
    for kept in &kept {
        let name = kept.mapping.name.as_deref().unwrap_or_default();
        if kept.mapping.key == MIRROR && !project_chooses {
            text += &format!("[source.crates-io]\n{MIRROR} = {}\n", quote(name));
        }
        if kept.mapping.url().is_some() && !in_project.defines(name) && written.insert(name) {
            let url = quote(kept.spelled());
            text += &format!("[registries.{}]\nindex = {url}\n", quote(name));
        }
    }
    let is_wrapped = view.may_run(&CARGO) && wrapper::wrap(projector, &[WRAPPER], WITH_OUR_CONFIG);
    projector.offer(FILE, &text, is_wrapped || view.uses(&CARGO));
    if is_wrapped {
        return;
    }
    let file = view.shown_file(FILE);
    let command = format!("CARGO_NET_OFFLINE=false cargo --config {file} build");
    let ways = vec![wrapper::for_one_command(command), wrapper::by_run()];

    projector.unreached(&CARGO, first.entry, wrapper::NO_WRAPPER, ways);
    projector.stop_unreached(&CARGO, first.entry, "CARGO_NET_OFFLINE", "true");
}
