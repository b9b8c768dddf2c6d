//! Builds a `uv.toml`, and the variables that carry its logins.

use std::collections::{BTreeMap, BTreeSet};

use super::{CONFIG, CONFIG_FILE, FILE, PYPROJECT, URL_KEYS, VARIABLE};
use crate::clients::python::{CONFIG_DIRS, TOKEN_USER, join_with_blanks};
use crate::model::Format;
use crate::model::{Mapping, Place, Reach, Setting, Source};
use crate::plan::{Kept, Part, PlanBuilder, Route, Token};
use crate::syntax::json::quote;
use crate::text::env_name;

pub(super) fn project(builder: &mut PlanBuilder<'_, '_>) {
    project_variables(builder);
    // uv reads one system file, which ours displaces. Indexes add up, the user's first.
    let is_named = |source: &Source| {
        source
            .locator
            .is_some_and(|(variable, _)| variable == CONFIG_FILE.variable)
    };
    let is_written = |source: &&Source| source.place == Place::System || builder.is_hidden(source);
    let written: Vec<&Source> = builder
        .sources(&[&CONFIG])
        .into_iter()
        .filter(is_written)
        .collect();
    let redirect = if written.iter().any(|source| is_named(source)) {
        &CONFIG_FILE
    } else {
        &CONFIG_DIRS
    };
    if !redirect.fits(builder.view.request.dir) || !builder.may_replace(&written) {
        return;
    }
    let mappings = builder.ranked(&written, |mapping| {
        (
            &mapping.section,
            mapping.key,
            (mapping.key != "index-url").then_some(mapping.entry.source),
        )
    });
    let kept = builder.admit_list(&mappings, Route::Exported);
    let settings = builder.settings(&written, "");
    let logins = export_logins(builder, &kept);
    if !(kept.is_empty() && settings.is_empty() && logins.is_empty()) {
        builder.write(FILE, &(render(&kept, &settings) + &logins));
        builder.redirect(redirect);
    }
}

/// No file ranks as high as a variable, so each is exported again without its secret.
fn project_variables(builder: &mut PlanBuilder<'_, '_>) {
    for source in builder.sources(&[&VARIABLE]) {
        let gets_token = |mapping: &Mapping| {
            mapping
                .host
                .as_ref()
                .is_some_and(|host| builder.spec_for(host).is_some())
        };
        if !builder.is_hidden(source) && !source.mappings.iter().any(gets_token) {
            continue;
        }
        let kept = builder.admit_list(
            &source.mappings.iter().collect::<Vec<_>>(),
            Route::InUrl("="),
        );
        let prefixed = |kept: &Kept<'_>| {
            kept.mapping
                .name
                .iter()
                .map(|name| Part::Text(format!("{name}=")))
                .chain(kept.with_login(TOKEN_USER))
                .collect()
        };
        if !kept.is_empty() && (builder.is_hidden(source) || kept.len() == source.mappings.len()) {
            builder.export(
                source.variable().unwrap_or_default(),
                join_with_blanks(kept.iter().map(prefixed)),
            );
        }
    }
}

/// uv binds a login to an index's name. Where the user gave none, or the project gives it to another host, an index is
/// added that no package is pinned to: uv then uses its login for that URL. Returns those indexes.
fn export_logins<'a>(builder: &mut PlanBuilder<'a, '_>, kept: &[Kept<'a>]) -> String {
    let formats: &[&Format] = &[&CONFIG, &PYPROJECT];
    let mut readable = [builder.sources(formats), builder.project_sources(formats)].concat();
    readable.retain(|source| source.place != Place::System && !builder.is_hidden(source));
    let mut tokens: Vec<(&Mapping, Token)> = kept
        .iter()
        .filter_map(|kept| Some((kept.mapping, kept.token.clone()?)))
        .collect();
    for (source, mapping) in readable
        .into_iter()
        .flat_map(|source| source.mappings.iter().map(move |mapping| (source, mapping)))
    {
        let host = mapping.host.as_ref().filter(|_| mapping.url().is_some());
        tokens.extend(
            host.and_then(|host| builder.token(source, host, Route::Exported))
                .map(|token| (mapping, token)),
        );
    }
    let (mut added, mut served) = (String::new(), BTreeSet::new());
    for (mapping, token) in tokens {
        let Some(url) = mapping.url().filter(|url| served.insert(url.normal())) else {
            continue;
        };
        let name = mapping
            .name
            .as_deref()
            .map(str::to_owned)
            .filter(|_| !builder.is_rebound(formats, mapping))
            .unwrap_or_else(|| {
                let name = format!("registry-preflight-{}", served.len());
                added += &format!(
                    "\n[[index]]\nname = {}\nurl = {}\nexplicit = true\n",
                    quote(&name),
                    quote(url.spelled())
                );
                name
            });
        builder.export_text(
            &format!("UV_INDEX_{}_USERNAME", env_name(&name)),
            token.user_or(TOKEN_USER),
        );
        builder.export(
            &format!("UV_INDEX_{}_PASSWORD", env_name(&name)),
            vec![token.part()],
        );
    }
    added
}

fn render(kept: &[Kept<'_>], settings: &[(&Setting, Vec<String>)]) -> String {
    let mut text = String::new();
    for section in ["", "pip"] {
        let mut lines: BTreeMap<&str, String> = BTreeMap::new();
        for (key, reach) in URL_KEYS {
            let urls: Vec<String> = kept
                .iter()
                .filter(|kept| kept.mapping.section == section && kept.mapping.key == key)
                .map(|kept| quote(kept.spelled()))
                .collect();
            if let Some(first) = urls.first() {
                lines.insert(
                    key,
                    if reach == Reach::All {
                        first.clone()
                    } else {
                        format!("[{}]", urls.join(", "))
                    },
                );
            }
        }
        lines.extend(
            settings
                .iter()
                .filter(|(setting, _)| setting.section == section)
                .map(|(setting, values)| (setting.key, setting.literal(values))),
        );
        if !section.is_empty() && !lines.is_empty() {
            text += &format!("\n[{section}]\n");
        }
        text.extend(
            lines
                .iter()
                .map(|(key, value)| format!("{key} = {value}\n")),
        );
    }
    // In one file a name or a default may not repeat, and the first is the one in effect.
    let (mut names, mut has_default) = (BTreeSet::new(), false);
    for kept in kept.iter().filter(|kept| kept.mapping.key == "index") {
        let is_second_default = kept.mapping.detail("default") == Some("true")
            && std::mem::replace(&mut has_default, true);
        if is_second_default
            || kept
                .mapping
                .name
                .as_ref()
                .is_some_and(|name| !names.insert(name))
        {
            continue;
        }
        text += "\n[[index]]\n";
        text.extend(
            kept.mapping
                .name
                .iter()
                .map(|name| format!("name = {}\n", quote(name))),
        );
        text += &format!("url = {}\n", quote(kept.spelled()));
        for (key, value) in &kept.mapping.details {
            text += &format!(
                "{key} = {}\n",
                if value.parse::<bool>().is_ok() {
                    value.to_string()
                } else {
                    quote(value)
                }
            );
        }
    }
    text
}
