//! Builds a `uv.toml`.

use std::collections::{BTreeMap, BTreeSet};

use super::{CONFIG, CONFIG_FILE, ERROR_CODES, FILE, PYPROJECT, URL_KEYS, UV, VARIABLE, logins};
use crate::clients::python::{CONFIG_DIRS, pip};
use crate::model::{Mapping, Place, Reach, Setting, Source, SourceList};
use crate::projection::{Kept, Projector};
use crate::secret::CleanUrl;
use crate::syntax::json::quote;

type Settings<'a> = Vec<(&'a Setting, Vec<String>)>;

pub(super) fn project(projector: &mut Projector<'_>) {
    let mut in_variables = Vec::new();
    for source in projector.view.users_sources(&[&VARIABLE]) {
        in_variables.extend(export_indexes(projector, source));
    }
    // uv reads one system file, which ours displaces. Indexes add up, the user's first.
    let mut written = projector.view.users_sources(&[&CONFIG]);
    written.retain(|source| source.place == Place::System || projector.view.is_hidden(source));
    let is_named = written
        .iter()
        .any(|source| source.is_moved_by(CONFIG_FILE.variable));
    let redirect = if is_named { &CONFIG_FILE } else { &CONFIG_DIRS };
    if !redirect.fits(projector.view.request.dir) || !projector.may_replace(&written) {
        return;
    }
    let mappings = projector.ranked(&written, |mapping| {
        let adds_up = mapping.key != "index-url";
        (
            &mapping.section,
            mapping.key,
            adds_up.then_some(mapping.entry.source),
        )
    });
    let channel = logins::channel(projector, &mappings);
    let mut kept = projector.admit_list(&mappings, channel);
    let settings = settings(projector, written);
    let added_indexes = logins::export(projector, in_variables.iter().chain(&kept), channel);
    stop_at_forwarding_index(projector);
    let stand_in = close_default_index(projector, &mut kept);
    let text =
        render_tables(&kept, &settings) + &render_indexes(&kept) + &added_indexes + &stand_in;
    if !text.is_empty() {
        projector.write(FILE, &text);
        projector.redirect(redirect);
    }
}

/// uv stops at an index that wants a login, unless it is told to look at them all or to ignore that
/// answer. Where it must not go on, the public indexes go. Returns the one in the default's place.
fn close_default_index<'a>(projector: &mut Projector<'a>, kept: &mut Vec<Kept<'a>>) -> String {
    let users = projector.view.users_sources(&[&CONFIG, &VARIABLE]);
    let all = [
        users.clone(),
        projector.view.project_sources(&[&CONFIG, &PYPROJECT]),
    ]
    .concat();
    let mut strategies = all
        .settings()
        .filter(|own| own.key == "index-strategy")
        .flat_map(|own| &own.values);
    let asks_all = strategies.any(|strategy| strategy.starts_with("unsafe"));
    let mut skipped: Vec<&Mapping> = users.mappings().collect();
    let has_own_main = skipped
        .iter()
        .any(|own| own.reach == Reach::All && own.is_private);
    skipped
        .retain(|own| own.reach != Reach::Some && (asks_all || own.detail(ERROR_CODES).is_some()));
    if projector.stop_at_shut(&skipped).is_none() {
        return String::new();
    }
    kept.retain(|kept| kept.mapping.is_private || kept.mapping.url().is_none());
    if has_own_main {
        return String::new();
    }
    format!(
        "\n[[index]]\nurl = {}\ndefault = true\n",
        quote(CleanUrl::dead_end().spelled())
    )
}

/// Keeps uv from an index that it finds by itself, and that would forward it to PyPI.
fn stop_at_forwarding_index(projector: &mut Projector<'_>) {
    let view = projector.view;
    let mut sources = [
        view.users_sources(&[&CONFIG]),
        view.project_sources(&[&CONFIG, &PYPROJECT, &pip::REQUIREMENTS]),
    ]
    .concat();
    sources.retain(|source| !view.is_hidden(source));
    let mappings = sources.mappings();
    if view.may_run(&UV) && projector.stop_at_forwarding(mappings) {
        projector.export_text("UV_OFFLINE", "1");
    }
}

/// A stripped variable's setting goes into the file, unless a stronger file would then beat it.
fn settings<'a>(projector: &mut Projector<'a>, mut written: Vec<&'a Source>) -> Settings<'a> {
    let mut stronger = projector.view.project_sources(&[&CONFIG, &PYPROJECT]);
    let users = projector.view.users_sources(&[&CONFIG]).into_iter();
    stronger.extend(
        users.filter(|source| source.place == Place::User && !projector.view.is_hidden(source)),
    );
    let contested: BTreeSet<&str> = stronger.settings().map(|own| own.key.as_str()).collect();
    written.extend(projector.view.hidden_sources(&[&VARIABLE]));
    let mut settings = projector.settings(&written, "");
    for (setting, values) in &mut settings {
        let Some(variable) = projector.view.source_of(setting.entry).variable() else {
            continue;
        };
        if contested.contains(setting.key.as_str()) {
            projector.export_text(variable, &values.concat());
        }
        // A variable may spell a flag in ways that TOML does not.
        match values.concat().to_ascii_lowercase().as_str() {
            "1" | "yes" | "on" => *values = vec!["true".to_owned()],
            "0" | "no" | "off" => *values = vec!["false".to_owned()],
            _ => {}
        }
    }
    settings
}

/// No file ranks as high as a variable, so each is exported again without its secret. A token stays
/// out of the URL, which `uv pip compile --emit-index-url` writes down.
fn export_indexes<'a>(projector: &mut Projector<'a>, source: &'a Source) -> Vec<Kept<'a>> {
    let mappings: Vec<&Mapping> = source.mappings.iter().collect();
    let channel = logins::channel(projector, &mappings);
    let kept = projector.admit_list(&mappings, channel);
    let is_whole = kept.len() == mappings.len();
    let is_changed = is_whole
        && kept
            .iter()
            .any(|kept| kept.token.is_some() || kept.is_dead_end);
    if kept.is_empty() || !(projector.view.is_hidden(source) || is_changed) {
        return kept;
    }
    let with_name = |kept: &Kept<'_>| match &kept.mapping.name {
        Some(name) => format!("{name}={}", kept.spelled()),
        None => kept.spelled().to_owned(),
    };
    let separator = if mappings[0].key == "find-links" {
        ","
    } else {
        " "
    };
    let value = Vec::from_iter(kept.iter().map(with_name)).join(separator);
    projector.export_text(source.variable().unwrap_or_default(), &value);
    kept
}

fn render_tables(kept: &[Kept<'_>], settings: &Settings<'_>) -> String {
    let mut text = String::new();
    for section in ["", "pip"] {
        let mut lines: BTreeMap<String, String> = BTreeMap::new();
        for (key, reach) in URL_KEYS {
            let own = kept
                .iter()
                .filter(|kept| kept.mapping.section == section && kept.mapping.key == key);
            let urls: Vec<String> = own.map(|kept| quote(kept.spelled())).collect();
            match urls.first() {
                Some(first) if reach == Reach::All => lines.insert(key.to_owned(), first.clone()),
                Some(_) => lines.insert(key.to_owned(), format!("[{}]", urls.join(", "))),
                None => None,
            };
        }
        for (setting, values) in settings
            .iter()
            .filter(|(setting, _)| setting.section == section)
        {
            let key = match setting.name.as_str() {
                "" => setting.key.to_string(),
                name => format!("{}.{}", setting.key, quote(name)),
            };
            lines.insert(key, setting.literal(values));
        }
        if !section.is_empty() && !lines.is_empty() {
            text += &format!("\n[{section}]\n");
        }
        for (key, value) in lines {
            text += &format!("{key} = {value}\n");
        }
    }
    text
}

/// In one file a name or a default may not repeat, and the first is the one in effect.
fn render_indexes(kept: &[Kept<'_>]) -> String {
    let mut text = String::new();
    let mut names = BTreeSet::new();
    let mut has_default = false;
    for kept in kept.iter().filter(|kept| kept.mapping.key == "index") {
        let is_default = kept.mapping.detail("default") == Some("true");
        let is_repeated = kept
            .mapping
            .name
            .as_ref()
            .is_some_and(|name| !names.insert(name));
        if is_repeated || (is_default && has_default) {
            continue;
        }
        has_default |= is_default;
        text += "\n[[index]]\n";
        if let Some(name) = &kept.mapping.name {
            text += &format!("name = {}\n", quote(name));
        }
        text += &format!("url = {}\n", quote(kept.spelled()));
        for (key, value) in &kept.mapping.details {
            let is_bare = *key == ERROR_CODES || value.parse::<bool>().is_ok();
            let value = if is_bare {
                value.to_string()
            } else {
                quote(value)
            };
            text += &format!("{key} = {value}\n");
        }
    }
    text
}
