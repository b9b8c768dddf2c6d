//! Builds the projected `pip.conf` and the environment variables for pip's indexes and logins.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    CONF, CONFIG_FILE, CONSTRAINT, CONSTRAINTS_FILE, FILE, INDEX_KEYS, KEYRING, PIP, SECTIONS,
    VARIABLE, VENV_CONF, find, logins,
};
use crate::clients::python::CONFIG_DIRS;
use crate::model::{Entry, Mapping, Place, Setting, Source, SourceList};
use crate::projection::{ClientSpec, Kept, Part, Projector, SandboxView};
use crate::secret::CleanUrl;
use crate::text::env_name;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&PIP],
    find,
    project,
    files: &[FILE, WEAK_FILE, CA_FILE, CONSTRAINTS_FILE, KEYRING],
    redirects: &[&CONFIG_FILE, &CONSTRAINT],
};

const WEAK_FILE: &str = "config-dir/pip/pip.conf";
const CA_FILE: &str = "pip-ca.certs";

/// The section and key that identify an option in `pip.conf`.
type Slot<'a> = (&'a str, &'a str);
type Sections<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Vec<String>>>;

fn slots_of<'a>(sources: &[&'a Source]) -> BTreeSet<Slot<'a>> {
    let settings = sources.settings().map(setting_slot);
    sources.mappings().map(slot_of).chain(settings).collect()
}

fn slot_of(mapping: &Mapping) -> Slot<'_> {
    (&mapping.section, mapping.key)
}

fn setting_slot(setting: &Setting) -> Slot<'_> {
    (setting.section, &setting.key)
}

/// Whether a source overrides a venv's `pip.conf`, as variables and the `PIP_CONFIG_FILE` file do.
fn is_above_venv(source: &Source) -> bool {
    source.variable().is_some() || source.is_moved_by(CONFIG_FILE.variable)
}

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let sources = view.users_sources(&[&CONF, &VARIABLE]);
    let venv = view.project_sources(&[&VENV_CONF]);
    let in_venv = slots_of(&venv);
    let yields_to_venv =
        |source: &Source, slot: Slot<'_>| !is_above_venv(source) && in_venv.contains(&slot);

    // A variable beats every section of every file.
    let in_variables = slots_of(&view.users_sources(&[&VARIABLE]));
    let winners = projector.winners(&sources, |mapping| {
        let global = ("global", mapping.key);
        if in_variables.contains(&global) {
            global
        } else {
            slot_of(mapping)
        }
    });
    let (outranked, winners): (Vec<&Mapping>, Vec<&Mapping>) = winners
        .into_iter()
        .partition(|own| yields_to_venv(view.source_of(own.entry), slot_of(own)));
    let mut kept = projector.admit_list(&winners, logins::channel(view));
    logins::export(projector, &kept);
    stop_at_projects_index(projector, &kept);
    let replacements = close_public_indexes(projector, &winners, &mut kept, &in_venv);

    // PIP_CONFIG_FILE replaces the user's files, so the readable ones are copied too.
    let (written, left): (Vec<&Source>, Vec<&Source>) = sources.into_iter().partition(|source| {
        view.is_hidden(source) || (source.place == Place::User && source.path().is_some())
    });
    let is_written =
        |mapping: &Mapping| written.iter().any(|own| own.index == mapping.entry.source);
    let goes_last = should_go_last(view, &written, &left, !in_venv.is_empty());

    let mut entries = Vec::new();
    for kept in kept.iter().filter(|kept| is_written(kept.mapping)) {
        entries.push((
            kept.mapping.entry,
            slot_of(kept.mapping),
            kept.spelled().to_owned(),
        ));
    }
    for mapping in outranked {
        projector.overridden(mapping.entry);
        // A pip from outside the venv still uses this mapping.
        if let Some(url) = mapping.url().filter(|_| goes_last && is_written(mapping)) {
            entries.push((mapping.entry, slot_of(mapping), url.spelled().to_owned()));
            projector.restored(mapping.entry);
        }
    }
    for (setting, values) in projector.settings(&written, CA_FILE) {
        let (source, slot) = (view.source_of(setting.entry), setting_slot(setting));
        let is_beaten =
            source.path().is_some() && in_variables.contains(&("global", setting.key.as_str()));
        if !is_beaten && (goes_last || !yields_to_venv(source, slot)) {
            entries.push((setting.entry, slot, values.concat()));
        }
    }
    if !entries.is_empty() && view.hides_any(&written) {
        let others = &slots_of(&left) | &in_venv;
        let (file, redirect) = if goes_last {
            (WEAK_FILE, &CONFIG_DIRS)
        } else {
            (FILE, &CONFIG_FILE)
        };
        let text = render(&arrange(view, entries, &others));
        projector.write(file, &text);
        // A dev container keeps the variables that it was made with, which may name the other file.
        if goes_last && view.request.delivery.is_env_file() {
            projector.offer(FILE, &text, false);
        }
        projector.redirect(redirect);
    }
    export_indexes(projector, &kept, &in_venv);
    for (variable, urls) in replacements {
        if !projector.has_exported(variable) {
            projector.export_text(variable, &urls);
        }
    }
}

/// Removes pip's public indexes when a private index lacks its login, because pip would skip that
/// index and install a public package of the same name. Returns the variables to export instead.
fn close_public_indexes<'a>(
    projector: &mut Projector<'a>,
    winners: &[&'a Mapping],
    kept: &mut Vec<Kept<'a>>,
    in_venv: &BTreeSet<Slot<'_>>,
) -> Vec<(&'static str, String)> {
    let (main, extra) = (INDEX_KEYS[0].0, INDEX_KEYS[1].0);
    let is_public = |mapping: &Mapping| !mapping.is_private && mapping.url().is_some();
    let has_own_main = winners.iter().any(|own| own.key == main && own.is_private)
        || in_venv.iter().any(|(_, key)| *key == main);
    let has_public_extra = winners.iter().any(|own| own.key == extra && is_public(own));
    if has_own_main && !has_public_extra {
        return Vec::new();
    }
    let Some(shut) = projector.stop_at_shut(winners) else {
        return Vec::new();
    };
    kept.retain(|kept| !is_public(kept.mapping));
    let is_shut = |kept: &&Kept<'_>| kept.mapping.entry.id == shut.entry.id;
    let shut = kept.iter().find(is_shut);
    let shut = shut.and_then(Kept::url).unwrap_or(CleanUrl::dead_end());
    let mut variables = Vec::new();
    if !has_own_main {
        variables.push(("PIP_INDEX_URL", shut.spelled().to_owned()));
    }
    if has_public_extra {
        let others = kept.iter().filter(|kept| kept.mapping.key == extra);
        let urls = BTreeSet::from_iter(others.map(Kept::spelled).chain([shut.spelled()]));
        variables.push(("PIP_EXTRA_INDEX_URL", Vec::from_iter(urls).join(" ")));
    }
    variables
}

/// Whether the projected `pip.conf` should be pip's lowest-priority file. `PIP_CONFIG_FILE` would
/// override a venv's file and hide settings that cannot be copied. The lowest priority avoids both
/// problems, but readable system files then override the projection.
fn should_go_last(
    view: &SandboxView<'_>,
    written: &[&Source],
    left: &[&Source],
    has_venv: bool,
) -> bool {
    let (hidden, readable): (Vec<&Source>, Vec<&Source>) =
        written.iter().partition(|source| view.is_hidden(source));
    // A container's own pip.conf, which `pip config set` writes, must stay in effect.
    let is_container = view.is_for_a_container();
    if !has_venv && !is_container && readable.iter().all(|source| source.is_reproducible()) {
        return false;
    }
    let is_contested = hidden.iter().any(|own| {
        let others = left.iter().chain(&readable);
        let mut weaker = others.filter(|other| other.path().is_some() && other.index < own.index);
        let slots = slots_of(&[own]);
        weaker.any(|other| !slots_of(&[other]).is_disjoint(&slots))
    });
    let needs_the_top = has_venv && hidden.iter().any(|source| is_above_venv(source));
    !is_contested
        && !needs_the_top
        && (is_container || !view.outside.is_macos)
        && CONFIG_DIRS.fits(view.request.dir)
}

/// Groups pip's options by section. A variable's value is repeated in each section where one of
/// `others` would override `global`.
fn arrange<'a>(
    view: &SandboxView<'_>,
    entries: Vec<(Entry, Slot<'a>, String)>,
    others: &BTreeSet<Slot<'_>>,
) -> Sections<'a> {
    let mut sections = Sections::new();
    for (entry, (own_section, key), value) in entries {
        let is_variable = view.source_of(entry).variable().is_some();
        for section in SECTIONS {
            let must_beat = is_variable && others.contains(&(section, key));
            if section == own_section || must_beat {
                let values = sections.entry(section).or_default().entry(key).or_default();
                values.push(value.clone());
            }
        }
    }
    sections
}

fn render(sections: &Sections<'_>) -> String {
    let mut text = String::new();
    for (section, options) in sections {
        text += &format!("[{section}]\n");
        for (key, values) in options {
            text += &format!("{key} = {}\n", values.join("\n    "));
        }
    }
    text
}

/// Sets `PIP_NO_INDEX` if a private index in the project's files lacks its login. No setting can
/// override only the public index listed beside it.
fn stop_at_projects_index<'a>(projector: &mut Projector<'a>, kept: &[Kept<'a>]) {
    let main = INDEX_KEYS[0].0;
    let indexes = logins::projects_indexes(projector.view);
    let users = kept.iter().map(|kept| kept.mapping);
    let mut own = users.chain(indexes.iter().copied());
    let has_private_main = own.any(|own| own.key == main && own.is_private);
    let is_skipped = |index: &&Mapping| {
        let beside = &projector.view.source_of(index.entry).mappings;
        let has_public = !has_private_main || beside.iter().any(|other| !other.is_private);
        let is_index = INDEX_KEYS.iter().any(|(key, _)| *key == index.key);
        is_index && (has_public || index.forwards_anonymous_requests())
    };
    let skipped = Vec::from_iter(indexes.into_iter().filter(is_skipped));
    if projector.stop_at_shut(&skipped).is_some() {
        projector.export_text("PIP_NO_INDEX", "1");
    }
}

/// Exports the pip indexes that need a variable: URLs that gain a user name, and dead ends that
/// replace a URL which the sandbox can read.
fn export_indexes<'a>(
    projector: &mut Projector<'a>,
    kept: &[Kept<'a>],
    in_venv: &BTreeSet<Slot<'_>>,
) {
    for (key, _) in INDEX_KEYS {
        let in_section = |section: &str| {
            let has = |kept: &&Kept<'_>| kept.mapping.key == key && kept.mapping.section == section;
            Vec::from_iter(kept.iter().filter(has))
        };
        let is_variables =
            |kept: &&Kept<'_>| projector.view.source_of(kept.mapping.entry).is(&VARIABLE);
        let is_set_in =
            |section: &&str| in_venv.contains(&(section, key)) || !in_section(section).is_empty();
        let section = match in_section("global").iter().any(is_variables) {
            true => "global",
            false => SECTIONS.into_iter().find(is_set_in).unwrap_or_default(),
        };
        let effective = in_section(section);
        if effective.iter().any(|kept| kept.is_changed()) {
            let url = |kept| logins::url_with_user(projector.view, kept);
            let value = Vec::from_iter(effective.into_iter().map(url)).join(&Part::text(" "));
            projector.export(&format!("PIP_{}", env_name(key)), value);
        }
    }
}
