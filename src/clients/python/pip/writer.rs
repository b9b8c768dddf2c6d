//! Builds a `pip.conf`, and the variables that carry its logins.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    CA_FILE, CONF, CONFIG_FILE, FILE, FIND_LINKS, INDEX_KEYS, PIPFILE, REQUIREMENTS, SECTIONS,
    VARIABLE, VENV_CONF, WEAK_FILE,
};
use crate::clients::python::{CONFIG_DIRS, TOKEN_USER, join_with};
use crate::model::{Mapping, Place, Source};
use crate::projection::{Channel, Delivery, Kept, Part, Projector};
use crate::secret::CleanUrl;
use crate::text::env_name;

const IN_URL: Channel = Channel::InUrl("@:+=");
/// So many of a venv's `find-links` are repeated in the variable that would hide them.
const MAX_VENV_LINKS: usize = 16;

/// The section and the key of an entry.
type Slot<'a> = (&'a str, &'a str);
type Sections<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Vec<String>>>;

fn slots_of<'a>(sources: &[&'a Source]) -> BTreeSet<Slot<'a>> {
    let mut slots = BTreeSet::new();
    for source in sources {
        slots.extend(
            source
                .mappings
                .iter()
                .map(|own| (own.section.as_str(), own.key)),
        );
        slots.extend(
            source
                .settings
                .iter()
                .map(|own| (own.section, own.key.as_str())),
        );
    }
    slots
}

/// A variable, and the file that `PIP_CONFIG_FILE` names, outrank a venv's file.
fn is_above_venv(source: &Source) -> bool {
    source.variable().is_some() || source.locator == Some((CONFIG_FILE.variable, true))
}

pub(super) fn project(projector: &mut Projector<'_, '_>) {
    let view = projector.view;
    let sources = projector.view.users_sources(&[&CONF, &VARIABLE]);
    let venv = projector.view.project_sources(&[&VENV_CONF]);
    let in_venv = slots_of(&venv);
    let yields_to_venv =
        |source: &Source, slot: Slot<'_>| !is_above_venv(source) && in_venv.contains(&slot);

    // A variable beats every section of every file.
    let in_variables = slots_of(&projector.view.users_sources(&[&VARIABLE]));
    let winners = projector.winners(&sources, |mapping| {
        let is_variables = in_variables.contains(&("global", mapping.key));
        (
            if is_variables {
                "global"
            } else {
                &mapping.section
            },
            mapping.key,
        )
    });
    let (outranked, winners): (Vec<&Mapping>, Vec<&Mapping>) = winners
        .into_iter()
        .partition(|own| yields_to_venv(view.source_of(own.entry), (&own.section, own.key)));
    let mut kept = projector.admit_list(&winners, IN_URL);
    let stand_ins = close_public_indexes(projector, &winners, &mut kept, &in_venv);

    // PIP_CONFIG_FILE takes the place of the user's files, so the readable ones are written out
    // too.
    let (written, left): (Vec<&Source>, Vec<&Source>) = sources.into_iter().partition(|source| {
        projector.view.is_hidden(source) || (source.place == Place::User && source.path().is_some())
    });
    let is_written = |mapping: &Mapping| {
        written
            .iter()
            .any(|source| source.index == mapping.entry.source)
    };
    let goes_last = should_go_last(projector, &written, &left, !in_venv.is_empty());

    let mut entries: Vec<(&Source, Slot<'_>, String)> = Vec::new();
    for kept in kept.iter().filter(|kept| is_written(kept.mapping)) {
        let slot = (kept.mapping.section.as_str(), kept.mapping.key);
        entries.push((
            view.source_of(kept.mapping.entry),
            slot,
            kept.spelled().to_owned(),
        ));
    }
    for mapping in outranked {
        projector.overridden(mapping.entry);
        // A pip from outside the venv still goes by it.
        if goes_last
            && is_written(mapping)
            && let Some(url) = mapping.url()
        {
            let slot = (mapping.section.as_str(), mapping.key);
            entries.push((
                view.source_of(mapping.entry),
                slot,
                url.spelled().to_owned(),
            ));
            projector.restored(mapping.entry);
        }
    }
    for (setting, values) in projector.settings(&written, CA_FILE) {
        let (source, slot) = (
            view.source_of(setting.entry),
            (setting.section, setting.key.as_str()),
        );
        let is_beaten =
            source.path().is_some() && in_variables.contains(&("global", setting.key.as_str()));
        if !is_beaten && (goes_last || !yields_to_venv(source, slot)) {
            entries.push((source, slot, values.concat()));
        }
    }
    if !entries.is_empty()
        && written
            .iter()
            .any(|source| projector.view.is_hidden(source))
    {
        let others = &slots_of(&left) | &in_venv;
        let (file, redirect) = if goes_last {
            (WEAK_FILE, &CONFIG_DIRS)
        } else {
            (FILE, &CONFIG_FILE)
        };
        let text = render(&arrange(entries, &others));
        projector.write(file, &text);
        // A dev container keeps the variables that it was made with, which may name the other file.
        if goes_last && view.request.delivery == Delivery::EnvFile {
            projector.offer(FILE, &text, false);
        }
        projector.redirect(redirect);
    }
    export_logins(projector, &kept, &venv);
    for (variable, urls) in stand_ins {
        if !projector.has_exported(variable) {
            projector.export_text(variable, &urls);
        }
    }
}

/// pip skips an index that gives it nothing, and takes the package of that name from another. Where
/// it must not, the public indexes go. Returns the variables that take their places.
fn close_public_indexes<'a>(
    projector: &mut Projector<'a, '_>,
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
    let shut = shut.url().cloned().unwrap_or_else(CleanUrl::dead_end);
    let mut variables = Vec::new();
    if !has_own_main {
        variables.push(("PIP_INDEX_URL", shut.spelled().to_owned()));
    }
    if has_public_extra {
        let others = kept
            .iter()
            .filter(|kept| kept.mapping.key == extra)
            .map(Kept::spelled);
        let urls: BTreeSet<&str> = others.chain([shut.spelled()]).collect();
        variables.push(("PIP_EXTRA_INDEX_URL", Vec::from_iter(urls).join(" ")));
    }
    variables
}

/// `PIP_CONFIG_FILE` would outrank a venv's file, and cut pip off from what cannot be written out.
/// The weakest place has neither fault, but the system's readable files would outrank it.
fn should_go_last(
    projector: &Projector<'_, '_>,
    written: &[&Source],
    left: &[&Source],
    has_venv: bool,
) -> bool {
    let (hidden, readable): (Vec<&Source>, Vec<&Source>) = written
        .iter()
        .partition(|source| projector.view.is_hidden(source));
    // A container's own pip.conf, which `pip config set` writes, has to go on counting.
    let is_container = projector.view.is_for_a_container();
    if !has_venv && !is_container && readable.iter().all(|source| source.is_reproducible()) {
        return false;
    }
    let is_contested = hidden.iter().any(|own| {
        let mut weaker = left
            .iter()
            .chain(&readable)
            .filter(|other| other.path().is_some() && other.index < own.index);
        let slots = slots_of(&[own]);
        weaker.any(|other| !slots_of(&[other]).is_disjoint(&slots))
    });
    let needs_the_top = has_venv && hidden.iter().any(|source| is_above_venv(source));
    !is_contested
        && !needs_the_top
        && (is_container || !projector.view.outside.is_macos)
        && CONFIG_DIRS.fits(projector.view.request.dir)
}

/// A variable's value goes into each section in which one of the `others` would beat `global`.
fn arrange<'a>(
    entries: Vec<(&Source, Slot<'a>, String)>,
    others: &BTreeSet<Slot<'_>>,
) -> Sections<'a> {
    let mut sections = Sections::new();
    for (source, (own_section, key), value) in entries {
        for section in SECTIONS {
            let must_beat = source.variable().is_some() && others.contains(&(section, key));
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

/// pip expands no variable in a file, so a token can only go into a URL in its own variable.
fn export_logins<'a>(projector: &mut Projector<'a, '_>, kept: &[Kept<'a>], venv: &[&'a Source]) {
    let in_venv = slots_of(venv);
    let mut links = Vec::new();
    let mut links_have_token = false;
    for (key, _) in INDEX_KEYS {
        let has = |section: &str, kept: &Kept<'_>| {
            kept.mapping.key == key && kept.mapping.section == section
        };
        let is_set_in = |section: &&str| {
            in_venv.contains(&(section, key)) || kept.iter().any(|kept| has(section, kept))
        };
        let from_variable = kept.iter().any(|kept| {
            has("global", kept)
                && projector
                    .view
                    .source_of(kept.mapping.entry)
                    .variable()
                    .is_some()
        });
        let section = if from_variable {
            Some("global")
        } else {
            SECTIONS.into_iter().find(is_set_in)
        };
        let section = section.unwrap_or_default();
        let effective: Vec<&Kept<'_>> = kept.iter().filter(|kept| has(section, kept)).collect();
        let with_logins = effective.iter().map(|kept| kept.with_login(TOKEN_USER));
        let has_token = effective.iter().any(|kept| kept.token.is_some());
        if key != FIND_LINKS {
            if has_token {
                projector.export(
                    &format!("PIP_{}", env_name(key)),
                    join_with(" ", with_logins),
                );
            }
            continue;
        }
        links.extend(with_logins);
        links_have_token = has_token;
        if links.is_empty() {
            let own = venv.iter().flat_map(|source| &source.mappings);
            let urls = own
                .filter(|own| own.key == key && own.section == section)
                .filter_map(Mapping::url);
            links.extend(
                urls.take(MAX_VENV_LINKS)
                    .map(|url| vec![Part::text(url.spelled())]),
            );
        }
    }
    let pages = login_pages(projector, kept);
    if links_have_token || !pages.is_empty() {
        let all = pages.into_iter().chain(links);
        projector.export("PIP_FIND_LINKS", join_with(" ", all));
    }
}

/// No variable may repeat an index that the project gives, since it would take that one's rank.
/// But pip asks its `find-links` first, and keeps a URL's login for the rest of that host. So each
/// such host gets a page with the login, which need not exist.
fn login_pages<'a>(projector: &mut Projector<'a, '_>, kept: &[Kept<'a>]) -> Vec<Vec<Part>> {
    let project = projector
        .view
        .project_sources(&[&VENV_CONF, &REQUIREMENTS, &PIPFILE]);
    let mut mappings: Vec<&Mapping> = project.iter().flat_map(|source| &source.mappings).collect();
    let is_main_replaced = mappings.iter().any(|own| own.key == INDEX_KEYS[0].0);
    let mut served = BTreeSet::new();
    if !is_main_replaced {
        served.extend(
            kept.iter()
                .filter(|kept| kept.token.is_some())
                .map(|kept| &kept.mapping.host),
        );
    }
    mappings.retain(|mapping| mapping.is_private);
    let mut pages = Vec::new();
    for mapping in mappings {
        if let (Some(host), Some(url)) = (&mapping.host, mapping.url())
            && !served.contains(&mapping.host)
            && let Some(token) = projector.token_for(mapping, IN_URL)
        {
            served.insert(&mapping.host);
            let scheme = if url.is_plain_text() {
                "http://"
            } else {
                "https://"
            };
            pages.push(vec![
                Part::text(scheme),
                token.user_in_url(TOKEN_USER),
                Part::text(":"),
                token.part(),
                Part::Text(format!("@{host}{}/registry-preflight/", token.path)),
            ]);
        }
    }
    pages
}
