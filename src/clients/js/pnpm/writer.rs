//! Builds the files, wrappers and variables that pnpm needs besides the shared npmrc.

use std::collections::{BTreeMap, BTreeSet};

use super::{AUTH, CONFIG, MOVED_NPMRC, OWN_FILE, USERCONFIG, VARIABLE, VARIABLE_PREFIX, find};
use crate::clients::js::clients::{PNPM, PNPM_WRAPPERS, RECENT_PNPM};
use crate::clients::js::npmrc::keys::IMPLIED;
use crate::clients::js::npmrc::sources::{
    CA_FILE, NPMRC, PNPM_RC, SHARED_FILE, may_share, user_layers, userconfig_lines,
};
use crate::clients::js::npmrc::writer::{Audience, Npmrc, render};
use crate::clients::wrapper;
use crate::model::{Kind, SourceList};
use crate::projection::{ClientSpec, Projector, TokenInput};
use crate::scan::Reader;
use crate::text::env_name;
use crate::text::quote::quote_posix;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&PNPM, &RECENT_PNPM],
    find,
    project,
    files: &[
        OWN_FILE,
        OLD_FILE,
        TOKEN_HELPER,
        PNPM_WRAPPERS[0],
        PNPM_WRAPPERS[1],
    ],
    redirects: &[
        &USERCONFIG[0],
        &USERCONFIG[1],
        &USERCONFIG[2],
        &USERCONFIG[3],
    ],
};

const OLD_FILE: &str = "pnpm10-npmrc";
const TOKEN_HELPER: &str = "pnpm-login";

fn project(projector: &mut Projector<'_>) {
    project_for_old_versions(projector);
    project_for_recent_versions(projector);
}

/// Projects the `rc` file of pnpm 10. That version has no variable of its own for a config file, so
/// it needs a wrapper unless `rc` is merged into the shared npmrc.
fn project_for_old_versions(projector: &mut Projector<'_>) {
    let view = projector.view;
    let Some(&rc) = view.hidden_sources(&[&PNPM_RC]).first() else {
        return;
    };
    if may_share(view, &PNPM) {
        return;
    }
    if !view.may_run(&PNPM) {
        return projector.pass_over(rc);
    }
    let layers = [vec![rc], user_layers(view)].concat();
    let Some(own) = render(projector, &layers, Audience::default()) else {
        return;
    };
    if wrapper::set_for(projector, PNPM_WRAPPERS, &userconfig_lines(OLD_FILE)) {
        projector.write(OLD_FILE, &own.text);
    } else if let Some(mapping) = rc.mappings.iter().find(|mapping| mapping.is_private) {
        wrapper::report_missing(projector, &PNPM, mapping.entry);
        projector.stop_unreached(&PNPM, mapping.entry, "NPM_CONFIG_OFFLINE", "true");
    }
}

fn project_for_recent_versions(projector: &mut Projector<'_>) {
    let view = projector.view;
    let mut own_layers = view.hidden_sources(&[&AUTH, &CONFIG]);
    let variables = view.hidden_sources(&[&VARIABLE]).into_iter();
    own_layers.extend(variables.filter(|source| !source.mappings.is_empty()));
    let moved = view.users_sources(&[&MOVED_NPMRC]);
    let mut already_set = Vec::from_iter(&USERCONFIG);
    already_set.retain(|redirect| view.outside.is_set(redirect.variable));
    let is_moved = !moved.is_empty() || !already_set.is_empty();
    let shares_a_file = || projector.written(SHARED_FILE).is_some() && view.may_run(&PNPM);
    if own_layers.is_empty() && !is_moved && !shares_a_file() {
        return export_settings(projector, None);
    }
    // A file that pnpm's own settings name replaces ~/.npmrc.
    let mut layers = if moved.is_empty() {
        user_layers(view)
    } else {
        moved
    };
    layers.extend(own_layers);
    let audience = Audience {
        token_helper: Some(view.path_of(TOKEN_HELPER)),
        ..Audience::default()
    };
    let own = render(projector, &layers, audience);
    if let Some(own) = &own
        && (is_moved || projector.written(SHARED_FILE) != Some(&own.text))
    {
        if own.text.contains(":tokenHelper=") {
            projector.script(TOKEN_HELPER, "printf 'Basic %s' \"$(printenv \"$1\")\"\n");
        }
        projector.provide(&USERCONFIG[0], &own.text);
        for other in already_set {
            if other.variable != USERCONFIG[0].variable {
                projector.overwrite(other);
            }
        }
        keep_config_above_npmrc(projector, own);
    }
    export_settings(projector, own.as_ref());
}

/// Passes registries from pnpm's `config.yaml` as command-line options, so that they still override
/// the project's `.npmrc`. A projected npmrc would not.
fn keep_config_above_npmrc<'a>(projector: &mut Projector<'a>, own: &Npmrc<'a>) {
    let scopes_in = |reader: &Reader| {
        let mappings = projector.view.above_user(&[reader]).mappings();
        BTreeMap::from_iter(mappings.map(|mapping| (&mapping.scope, &mapping.target)))
    };
    let (in_npmrc, in_workspace) = (scopes_in(&NPMRC), scopes_in(&CONFIG));
    // pnpm's own variable outranks both files, and the option would outrank it.
    let variables = projector.view.sources().iter().filter(|source| {
        let name = source.variable().unwrap_or_default().to_ascii_uppercase();
        name.starts_with(VARIABLE_PREFIX)
    });
    let in_variables = variables.flat_map(|source| &source.mappings);
    let in_variables = BTreeSet::from_iter(in_variables.map(|mapping| &mapping.scope));
    let contested = own.mappings.iter().copied().filter(|mapping| {
        let is_outranked = in_npmrc
            .get(&mapping.scope)
            .is_some_and(|&target| *target != mapping.target);
        let is_in_config =
            projector.view.source_of(mapping.entry).is(&CONFIG) && mapping.key != IMPLIED;
        let is_settled =
            in_workspace.contains_key(&mapping.scope) || in_variables.contains(&mapping.scope);
        is_in_config && is_outranked && !is_settled
    });
    let contested = Vec::from_iter(contested);
    let mut options = String::new();
    for kept in projector.admit_each(&contested, TokenInput::None) {
        let scope = kept.mapping.scope.as_ref().map(|scope| format!("{scope}:"));
        let scope = scope.unwrap_or_default();
        let option = format!("--config.{scope}registry={}", kept.spelled());
        options += &format!("{} ", quote_posix(&option));
    }
    let lines = format!("[ \"${{0##*/}}\" != pnpm ] || set -- {options}\"$@\"\n");
    if let Some(mapping) = contested.first()
        && !wrapper::set_for(projector, PNPM_WRAPPERS, &lines)
    {
        let action = "add the registry under `registries` in pnpm-workspace.yaml".to_owned();
        let effect = "That overrides config.yaml and .npmrc, outside the sandbox too.".to_owned();
        let ways = vec![(action, effect)];

        projector.unreached(&RECENT_PNPM, mapping.entry, wrapper::NO_WRAPPER, ways);
        projector.stop_unreached(&RECENT_PNPM, mapping.entry, "PNPM_CONFIG_OFFLINE", "true");
    }
}

/// Exports settings as variables, because pnpm 11 and later read none from an npmrc. Settings that
/// the project's file has are skipped, because a variable would override them.
fn export_settings<'a>(projector: &mut Projector<'a>, own: Option<&Npmrc<'a>>) {
    let view = projector.view;
    let hidden = view.hidden_sources(&[&CONFIG]);
    let mut settings = projector.settings(&hidden, CA_FILE);
    // A user who disables install scripts for npm does not expect pnpm to run them.
    if let Some(own) = own
        && let Some(entry) = own.ignores_scripts(view)
        && view.may_run(&PNPM)
    {
        let configs = view.users_sources(&[&CONFIG]);
        if configs
            .settings()
            .all(|setting| setting.key != "ignore-scripts")
        {
            let mut all = own.settings.iter().cloned();
            settings.extend(all.find(|(setting, _)| setting.entry.id == entry.id));
        }
    }
    let mut settings = view.left_open_by_project(&[&CONFIG], settings);
    let variables = view.users_sources(&[&VARIABLE]);
    let by_variable = BTreeSet::from_iter(variables.settings().map(|own| own.key.as_str()));
    settings.retain(|(setting, _)| !by_variable.contains(setting.key.as_str()));
    let stripped = view.hidden_sources(&[&VARIABLE]);
    settings.extend(projector.settings(&stripped, CA_FILE));

    for (setting, values) in settings {
        if (setting.is_minor && !view.is_under_run())
            || matches!(setting.kind, Kind::Pem | Kind::Address)
        {
            continue;
        }
        let value = if setting.is_list {
            serde_json::Value::from(values).to_string()
        } else {
            values.concat()
        };
        let variable = format!("{VARIABLE_PREFIX}{}", env_name(&setting.key));
        projector.export_text(&variable, &value);
    }
}
