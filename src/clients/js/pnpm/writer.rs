//! What pnpm needs besides `DIR/npmrc`.

use super::{
    AUTH, CONFIG, IMPLIED, MOVED_NPMRC, OWN_FILE, PNPM, RC, RECENT_PNPM, TOKEN_HELPER, USERCONFIG,
    VARIABLE, VARIABLE_PREFIX,
};
use crate::clients::js::npm::{self, NPMRC};
use crate::clients::js::npmrc_writer::{Audience, Npmrc, render};
use crate::model::{Kind, Mapping, Source};
use crate::projection::Projector;
use crate::scan::Reader;
use crate::text::env_name;
use std::collections::{BTreeMap, BTreeSet};

/// A mapping that a login implies holds only where no other has its scope. Nor does it make a
/// scope's URL the default.
pub fn drop_needless_implied(projector: &mut Projector<'_, '_>, mappings: &mut Vec<&Mapping>) {
    let stated = || {
        mappings
            .iter()
            .copied()
            .filter(|mapping| mapping.key != IMPLIED)
    };
    let scopes: BTreeSet<_> = stated().map(|mapping| &mapping.scope).collect();
    let urls: BTreeSet<_> = stated()
        .filter_map(Mapping::url)
        .map(|url| url.normal())
        .collect();
    mappings.retain(|mapping| {
        let is_a_scopes_url = mapping.url().is_some_and(|url| urls.contains(url.normal()));
        let gives_way =
            scopes.contains(&mapping.scope) || (mapping.scope.is_none() && is_a_scopes_url);
        let is_needless = mapping.key == IMPLIED && gives_way;
        if is_needless {
            projector.overridden(mapping.entry);
        }
        !is_needless
    });
}

/// pnpm 10 has no variable of its own for a file, so its `rc` goes into the shared one.
pub fn shared_layers<'a>(projector: &mut Projector<'a, '_>) -> Vec<&'a Source> {
    let mut layers = projector.hidden_sources(&[&RC]);
    if projector.uses_only_others_than(&PNPM) {
        for layer in layers.drain(..) {
            projector.pass_over(layer);
        }
    }
    layers
}

/// Adds what pnpm 11 and later need besides `DIR/npmrc`.
pub fn complete<'a>(projector: &mut Projector<'a, '_>, shared: Option<&Npmrc<'a>>) {
    let own_layers = projector.hidden_sources(&[&AUTH, &CONFIG]);
    let moved = projector.sources(&[&MOVED_NPMRC]);
    let outside = projector.view.outside;
    let already_set = || {
        USERCONFIG
            .iter()
            .filter(|redirect| outside.is_set(redirect.variable))
    };
    let is_moved = !moved.is_empty() || already_set().next().is_some();
    if own_layers.is_empty() && !is_moved && !projector.uses(&RECENT_PNPM) {
        return export_settings(projector, None);
    }
    // A file that one of pnpm's own keys names takes the place of ~/.npmrc.
    let mut layers = if moved.is_empty() {
        npm::user_layers(projector)
    } else {
        moved
    };
    layers.extend(own_layers);
    let audience = Audience {
        token_helper: Some(projector.path(TOKEN_HELPER)),
        ..Audience::default()
    };
    let own = render(projector, &layers, audience);
    if let Some(own) = &own
        && (is_moved || shared.is_none_or(|shared| shared.text != own.text))
    {
        if own.text.contains(":tokenHelper=") {
            projector.script(TOKEN_HELPER, "printf 'Basic %s' \"$(printenv \"$1\")\"\n");
        }
        projector.write(OWN_FILE, &own.text);
        projector.redirect(&USERCONFIG[0]);
        for other in already_set().filter(|other| other.variable != USERCONFIG[0].variable) {
            projector.overwrite(other);
        }
        keep_config_above_npmrc(projector, own);
    }
    export_settings(projector, own.as_ref());
}

/// `config.yaml` outranks the project's `.npmrc`, and no npmrc of ours does.
fn keep_config_above_npmrc<'a>(projector: &mut Projector<'a, '_>, own: &Npmrc<'a>) {
    let scopes_in = |reader: &Reader| {
        let project = projector.above_user(&[reader]);
        let mappings = project.into_iter().flat_map(|source| &source.mappings);
        mappings
            .map(|mapping| (&mapping.scope, &mapping.target))
            .collect::<BTreeMap<_, _>>()
    };
    let (in_npmrc, in_workspace) = (scopes_in(&NPMRC), scopes_in(&CONFIG));
    let contested = own.mappings.iter().find(|mapping| {
        let is_outranked = in_npmrc
            .get(&mapping.scope)
            .is_some_and(|&target| *target != mapping.target);
        let is_in_config =
            projector.view.source_of(mapping.entry).is(&CONFIG) && mapping.key != IMPLIED;
        is_in_config && is_outranked && !in_workspace.contains_key(&mapping.scope)
    });
    if let Some(mapping) = contested {
        let action = "map those packages under registries in pnpm-workspace.yaml".to_owned();
        let ways = vec![(
            action,
            "That outranks both files, inside and outside.".to_owned(),
        )];
        let why = "config.yaml outranks the project's .npmrc, and no redirect does";
        projector.unreached(
            &RECENT_PNPM,
            mapping.entry,
            mapping.host.as_ref(),
            why,
            ways,
        );
    }
}

/// pnpm 11 and later take no setting from an npmrc. A variable would outrank the project's file.
fn export_settings<'a>(projector: &mut Projector<'a, '_>, own: Option<&Npmrc<'a>>) {
    let hidden = projector.hidden_sources(&[&CONFIG]);
    let mut settings = projector.settings(&hidden, npm::CA_FILE);
    // Whoever turns scripts off for npm does not expect them to run here.
    if let Some(own) = own
        && projector.uses(&RECENT_PNPM)
        && let Some(entry) = own.ignores_scripts(projector)
    {
        let configs = projector.sources(&[&CONFIG]);
        let mut in_configs = configs.iter().flat_map(|source| &source.settings);
        if !in_configs.any(|setting| setting.key == "ignore-scripts") {
            settings.extend(
                own.settings
                    .iter()
                    .filter(|(setting, _)| setting.entry.id == entry.id)
                    .cloned(),
            );
        }
    }
    let mut settings = projector.left_open_by_project(&[&CONFIG], settings);
    let variables = projector.sources(&[&VARIABLE]);
    let by_variable: BTreeSet<&str> = variables
        .iter()
        .flat_map(|own| &own.settings)
        .map(|own| own.key)
        .collect();
    settings.retain(|(setting, _)| !by_variable.contains(setting.key));
    let stripped = projector.hidden_sources(&[&VARIABLE]);
    settings.extend(projector.settings(&stripped, npm::CA_FILE));

    for (setting, values) in settings {
        if setting.is_minor || matches!(setting.kind, Kind::Pem | Kind::Address) {
            continue;
        }
        let value = if setting.is_list {
            serde_json::Value::from(values).to_string()
        } else {
            values.concat()
        };
        projector.export_text(
            &format!("{VARIABLE_PREFIX}{}", env_name(setting.key)),
            &value,
        );
    }
}
