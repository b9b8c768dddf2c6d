//! Builds the projected `uv.toml` and uv's environment variables.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    CONFIG, CONFIG_FILE, ERROR_CODES, FILE, PYPROJECT, READERS, URL_KEYS, UV, VARIABLE, WRAPPERS,
    find, logins,
};
use crate::clients::python::{CONFIG_DIRS, pip};
use crate::model::{Mapping, Place, Reach, Setting, Source, SourceList};
use crate::projection::{ClientSpec, Kept, Projector};
use crate::secret::CleanUrl;
use crate::syntax::json::quote;

pub static SPEC: ClientSpec = ClientSpec {
    clients: READERS,
    find,
    project,
    files: &[FILE, WRAPPERS[0], WRAPPERS[1]],
    redirects: &[&CONFIG_DIRS, &CONFIG_FILE],
};

type UvSettings<'a> = Vec<(&'a Setting, Vec<String>)>;

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let mut in_variables = Vec::new();
    for source in view.users_sources(&[&VARIABLE]) {
        in_variables.extend(export_indexes(projector, source));
    }
    // uv reads only one system file, which the projection replaces. Indexes accumulate, the user's
    // first.
    let mut written = view.users_sources(&[&CONFIG]);
    written.retain(|source| source.place == Place::System || view.is_hidden(source));
    let is_named = written
        .iter()
        .any(|own| own.is_moved_by(CONFIG_FILE.variable));
    let redirect = if is_named { &CONFIG_FILE } else { &CONFIG_DIRS };
    if !redirect.fits(view.request.dir) || !projector.may_replace(&written) {
        return;
    }
    let mappings = projector.ranked(&written, |mapping| {
        let list_of = (mapping.key != "index-url").then_some(mapping.entry.source);
        (&mapping.section, mapping.key, list_of)
    });
    let channel = logins::channel(projector, &mappings);
    let mut kept = projector.admit_list(&mappings, channel);
    let settings = settings(projector, written);
    let added_indexes = logins::export(projector, in_variables.iter().chain(&kept), channel);
    stop_at_forwarding_index(projector);
    let dead_end_index = close_default_index(projector, &mut kept);
    let text =
        render_tables(&kept, &settings) + &render_indexes(&kept) + &added_indexes + &dead_end_index;
    if !text.is_empty() {
        projector.write(FILE, &text);
        projector.redirect(redirect);
    }
}

/// Removes uv's public indexes if it would skip a private index that lacks its login, which it does
/// only with an unsafe `index-strategy` or `ignore-error-codes`. Returns the TOML for a dead end
/// that replaces the default index.
fn close_default_index<'a>(projector: &mut Projector<'a>, kept: &mut Vec<Kept<'a>>) -> String {
    let users = projector.view.users_sources(&[&CONFIG, &VARIABLE]);
    let project = projector.view.project_sources(&[&CONFIG, &PYPROJECT]);
    let settings = users.settings().chain(project.settings());
    let strategies = settings.filter(|own| own.key == "index-strategy");
    let asks_all = strategies
        .flat_map(|own| &own.values)
        .any(|strategy| strategy.starts_with("unsafe"));
    let mut skipped = Vec::from_iter(users.mappings());
    skipped
        .retain(|own| own.reach != Reach::Some && (asks_all || own.detail(ERROR_CODES).is_some()));
    if projector.stop_at_shut(&skipped).is_none() {
        return String::new();
    }
    kept.retain(|kept| kept.mapping.is_private || kept.mapping.url().is_none());
    if users.mappings().any(Mapping::is_private_main) {
        return String::new();
    }
    let dead_end = quote(CleanUrl::dead_end().spelled());
    format!("\n[[index]]\nurl = {dead_end}\ndefault = true\n")
}

/// Sets `UV_OFFLINE` if uv can see an index that would forward its anonymous requests to PyPI.
fn stop_at_forwarding_index(projector: &mut Projector<'_>) {
    let view = projector.view;
    let mut sources = view.users_sources(&[&CONFIG]);
    sources.extend(view.project_sources(&[&CONFIG, &PYPROJECT, &pip::REQUIREMENTS]));
    sources.retain(|source| !view.is_hidden(source));
    if view.may_run(&UV) && projector.stop_at_forwarding(sources.mappings()) {
        projector.export_text("UV_OFFLINE", "1");
    }
}

/// Returns the settings for the projected `uv.toml`. A stripped variable's setting is also exported
/// again if a higher-priority file would override it.
fn settings<'a>(projector: &mut Projector<'a>, mut written: Vec<&'a Source>) -> UvSettings<'a> {
    let view = projector.view;
    let mut stronger = view.project_sources(&[&CONFIG, &PYPROJECT]);
    let users = view.readable_sources(&[&CONFIG]).into_iter();
    stronger.extend(users.filter(|source| source.place == Place::User));
    let contested = BTreeSet::from_iter(stronger.settings().map(|own| own.key.as_str()));
    written.extend(view.hidden_sources(&[&VARIABLE]));
    let mut settings = projector.settings(&written, "");
    for (setting, values) in &mut settings {
        let Some(variable) = view.source_of(setting.entry).variable() else {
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

/// Re-exports a uv index variable without its secret, because no file has the same priority. Tokens
/// stay out of the URL, which `uv pip compile --emit-index-url` prints.
fn export_indexes<'a>(projector: &mut Projector<'a>, source: &'a Source) -> Vec<Kept<'a>> {
    let mappings: Vec<&Mapping> = source.mappings.iter().collect();
    let channel = logins::channel(projector, &mappings);
    let kept = projector.admit_list(&mappings, channel);
    let is_changed = kept.len() == mappings.len() && kept.iter().any(Kept::is_changed);
    if kept.is_empty() || !(projector.view.is_hidden(source) || is_changed) {
        return kept;
    }
    let with_name = |kept: &Kept<'_>| match &kept.mapping.name {
        Some(name) => format!("{name}={}", kept.spelled()),
        None => kept.spelled().to_owned(),
    };
    let is_links = mappings[0].key == "find-links";
    let separator = if is_links { "," } else { " " };
    let value = Vec::from_iter(kept.iter().map(with_name)).join(separator);
    projector.export_text(source.variable().unwrap_or_default(), &value);
    kept
}

fn render_tables(kept: &[Kept<'_>], settings: &UvSettings<'_>) -> String {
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
        for (setting, values) in settings.iter().filter(|(own, _)| own.section == section) {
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

/// Renders uv's `[[index]]` tables. One file may not repeat a name or have two defaults, so only
/// the first of each is kept.
fn render_indexes(kept: &[Kept<'_>]) -> String {
    let mut text = String::new();
    let mut names = BTreeSet::new();
    let mut has_default = false;
    for kept in kept.iter().filter(|kept| kept.mapping.key == "index") {
        let is_default = kept.mapping.detail("default") == Some("true");
        let name = kept.mapping.name.as_ref();
        let is_repeated = name.is_some_and(|name| !names.insert(name));
        if is_repeated || (is_default && has_default) {
            continue;
        }
        has_default |= is_default;
        text += "\n[[index]]\n";
        if let Some(name) = name {
            text += &format!("name = {}\n", quote(name));
        }
        text += &format!("url = {}\n", quote(kept.spelled()));
        for (key, value) in &kept.mapping.details {
            text += &match *key == ERROR_CODES || value.parse::<bool>().is_ok() {
                true => format!("{key} = {value}\n"),
                false => format!("{key} = {}\n", quote(value)),
            };
        }
    }
    text
}
