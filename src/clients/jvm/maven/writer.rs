//! Builds the projected `settings.xml`, which replaces the global one through `-Dmaven.conf`. That
//! works in both Maven 3.8 and 3.9.

use std::collections::{BTreeMap, BTreeSet};

use super::reader::{
    BLOCKER, FOR_UPLOADS, HTTP_BLOCKER, MAX_MIRRORS, MIRROR, PLUGIN_GROUPS, PROPERTY,
    REPOSITORY_LISTS, WILDCARDS, covers,
};
use super::servers::{server, servers};
use super::{ARGUMENTS, MAVEN, NAMES_GLOBAL_FILE, POM, PROJECT_OPTIONS, SETTINGS_XML, find};
use crate::clients::jvm::STOP_OPTION;
use crate::clients::wrapper;
use crate::clients::xml::{element, indented, leaf, list, tree};
use crate::model::{Mapping, Place, Source, SourceList, Target};
use crate::projection::{
    ClientSpec, Kept, ProjectNames, Projector, Redirect, SandboxView, TokenInput,
};
use crate::secret::CleanUrl;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&MAVEN],
    find,
    project,
    files: FILES,
    redirects: &[&OPTIONS],
};

pub(super) const FILE: &str = "maven/settings.xml";
const LOGGING: &str = "maven/logging/simplelogger.properties";
pub(super) const PROPERTIES: &str = "maven/maven-system.properties";
pub(super) const FILES: &[&str] = &[
    FILE,
    LOGGING,
    PROPERTIES,
    crate::clients::jvm::inside::CA_FILE,
];

pub(super) static OPTIONS: Redirect =
    Redirect::new("MAVEN_OPTS", "maven").last_option("-Dmaven.conf=", HARMLESS_OPTIONS);

#[rustfmt::skip]
const HARMLESS_OPTIONS: &[&str] = &[
    "-Xm", "-Xss", "-XX:+", "-XX:-", "-XX:Max", "-XX:Tiered",
    "-Dfile.encoding=", "-Djava.awt.headless=", "-Dmaven.repo.local=",
];

/// Maven's default log format, which must be projected because Maven reads it from the `maven.conf`
/// folder.
const LOG_FORMAT: &str = "org.slf4j.simpleLogger.showThreadName=false
org.slf4j.simpleLogger.showLogName=false
org.slf4j.simpleLogger.logFile=System.out
org.slf4j.simpleLogger.levelInBrackets=true
org.slf4j.simpleLogger.warnLevelString=WARNING
";

/// The properties that Maven 4 needs in the `maven.conf` folder to start. They include the
/// installation's own file, so that only the settings are redirected.
const MAVEN_4_PROPERTIES: &str = r#"${includes} = ?"${maven.home}/conf/maven-system.properties"
maven.override.maven.installation.settings = ${maven.conf}/settings.xml
"#;

/// The variable used to stop Maven deliberately. Maven's start scripts pass it to the JVM, and
/// users rarely set it.
const STOP_VARIABLE: &str = "MAVEN_DEBUG_OPTS";

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let all = view.users_sources(&[&SETTINGS_XML]);
    let mut written = all.clone();
    written.retain(|source| source.place == Place::System || view.is_hidden(source));
    if !projector.may_replace(&written) {
        return;
    }
    // A mirror pins an id's URL against a pom's repositories, but not against higher-priority
    // settings or upload targets.
    let project = view.project_sources(&[&SETTINGS_XML, &POM]);
    let names = ProjectNames::of(&project);
    let unpinnable = ProjectNames::among(&project, |own| {
        own.key == FOR_UPLOADS || !view.source_of(own.entry).is(&POM)
    });
    let is_safe = |id: &str, mapping: Option<&Mapping>| match mapping {
        Some(mapping) => mapping.key != FOR_UPLOADS && !unpinnable.diverts(id, Some(mapping)),
        None => !names.diverts(id, None),
    };
    let tokens = projector.named_tokens(&[&SETTINGS_XML, &POM], TokenInput::AsPassword, is_safe);

    let mut addresses: BTreeMap<&str, &Mapping> = BTreeMap::new();
    let own = all.mappings().filter(|own| own.host.is_some());
    for mapping in own.chain(tokens.iter().filter_map(|named| named.mapping)) {
        addresses.extend(mapping.name.as_deref().map(|id| (id, mapping)));
    }
    let servers = servers(projector, &written, &tokens, |id| {
        is_safe(id, addresses.get(id).copied())
    });
    addresses.retain(|id, _| servers.contains_key(id));

    // The user's mirrors come before the global ones.
    let mappings = projector.ranked(&written, |mapping| {
        let is_blocker = mapping.key == BLOCKER;
        let key = if is_blocker { MIRROR } else { mapping.key };
        let property = mapping.detail(PROPERTY);
        (key, &mapping.section, &mapping.name, property)
    });
    let (blockers, mappings): (Vec<&Mapping>, Vec<&Mapping>) =
        mappings.into_iter().partition(|own| own.key == BLOCKER);
    let kept = projector.admit_list(&mappings, TokenInput::None);

    let mut body = String::new();
    for (setting, values) in projector.settings(&written, "") {
        body += &if setting.key == PLUGIN_GROUPS {
            list(PLUGIN_GROUPS, values, |group| leaf("pluginGroup", &group))
        } else {
            leaf(&setting.key, &values.concat())
        };
    }
    body += &list("servers", &servers, |(id, keys)| server(id, keys));
    let all_mirrors = dead_ends(projector, &[&all[..], &project].concat())
        + &mirrors(&kept, addresses)
        + &blocked(&blockers, &kept, &written);
    body += &element("mirrors", &all_mirrors);
    body += &profiles(&kept);
    let text = format!("<settings>\n{}</settings>\n", indented(&body));
    projector.write(FILE, &text);

    let mut admitted = kept.iter().map(|kept| kept.mapping);
    let restored = admitted.find(|own| own.is_private && view.hides(own.entry));
    let first = restored.or(tokens.iter().find_map(|named| named.mapping));
    match (obstacle(view, &written), first) {
        (None, _) => {
            projector.write(LOGGING, LOG_FORMAT);
            write_properties(projector);
            projector.redirect(&OPTIONS);
        }
        (Some((why, mut ways)), Some(first)) => {
            let command = format!("{STOP_VARIABLE}= mvn -s {} ...", view.shown_file(FILE));
            ways.push(wrapper::for_one_command(command));
            projector.unreached(&MAVEN, first.entry, why, ways);
            projector.stop_unreached(&MAVEN, first.entry, STOP_VARIABLE, STOP_OPTION);
        }
        (Some(_), None) => {}
    }
}

/// Writes Maven's default global settings and log format, for when its installation was not found.
pub(super) fn write_defaults(projector: &mut Projector<'_>) {
    let mirrors = element("mirrors", &blocked(&[], &[], &[]));
    projector.write(FILE, &element("settings", &mirrors));
    projector.write(LOGGING, LOG_FORMAT);
}

pub(super) fn write_properties(projector: &mut Projector<'_>) {
    if projector.written(PROPERTIES).is_none() {
        projector.write(PROPERTIES, MAVEN_4_PROPERTIES);
    }
}

/// Renders mirrors that block Maven Central, and any visible repository that would forward to it,
/// when a private repository lacks its login. Maven would otherwise skip that repository and ask
/// Central. Each mirror keeps the original id, under which Maven tracks its downloads.
fn dead_ends<'a>(projector: &mut Projector<'a>, sources: &[&'a Source]) -> String {
    let dead_end = |id: &str| mirror(id, id, CleanUrl::dead_end().spelled(), "");
    let mut mappings = Vec::from_iter(sources.mappings());
    let has_own_central = sources.mappings().any(Mapping::is_private_main);
    mappings.retain(|own| REPOSITORY_LISTS.iter().any(|(_, item)| own.key == *item));
    let mut ids = BTreeSet::new();
    if !has_own_central && projector.stop_at_shut(&mappings).is_some() {
        ids.insert("central");
    }
    for mapping in mappings {
        if ids.len() < MAX_MIRRORS
            && !projector.view.hides(mapping.entry)
            && projector.stop_at_forwarding([mapping])
        {
            ids.extend(mapping.name.as_deref());
        }
    }
    ids.into_iter().map(dead_end).collect()
}

/// Returns why `-Dmaven.conf` would not take effect, with the suggested fixes, or `None` if it
/// works.
fn obstacle(
    view: &SandboxView<'_>,
    written: &[&Source],
) -> Option<(&'static str, Vec<(String, String)>)> {
    let effect = "MAVEN_OPTS can then point Maven at the generated settings.";
    let way = |action: &str| vec![(action.to_owned(), effect.to_owned())];
    let is_in_arguments = written.iter().any(|own| own.is_moved_by(ARGUMENTS));
    let options = view.project_sources(&[&PROJECT_OPTIONS]);
    if !OPTIONS.fits(view.request.dir) {
        let ways = way("give --project a path with only letters, digits and ._-");
        Some(("mvn would misread the --project path in MAVEN_OPTS", ways))
    } else if is_in_arguments && view.policy.variable(ARGUMENTS).is_none() {
        let why = "MAVEN_ARGS names the hidden file, and Maven will not start without it";
        Some((why, way("keep MAVEN_ARGS out of the sandbox")))
    } else if options.has_mark(NAMES_GLOBAL_FILE) {
        Some(("the project sets --global-settings", Vec::new()))
    } else {
        None
    }
}

fn mirror(id: &str, of: &str, url: &str, more: &str) -> String {
    let body = leaf("id", id) + &leaf("mirrorOf", of) + &leaf("url", url) + more;
    element("mirror", &body)
}

/// Renders Maven's mirrors. Maven sends a token by server id, so each id with a token is also
/// mirrored to its own URL, which keeps a pom from redirecting it.
fn mirrors(kept: &[Kept<'_>], mut pins: BTreeMap<&str, &Mapping>) -> String {
    let mut text = String::new();
    let mut by_wildcard = Vec::new();
    let mut by_id = BTreeSet::new();
    for kept in kept.iter().filter(|kept| kept.mapping.key == MIRROR) {
        let id = kept.mapping.name.as_deref().unwrap_or(MIRROR);
        let mut of = kept.mapping.detail("mirrorOf").unwrap_or("").to_owned();
        by_id.extend(of.split(',').map(|part| part.trim().to_owned()));
        if of.contains('*') && by_wildcard.len() < MAX_MIRRORS {
            by_wildcard.push(of.clone());
        }
        // `external:*` leaves out a repository on localhost.
        if pins.remove(id).is_some() && !covers(&of, id, &["*"]) {
            of = format!("{id},{of}");
        }
        text += &mirror(id, &of, kept.spelled(), "");
    }
    for (id, mapping) in pins {
        let is_mirrored =
            by_id.contains(id) || by_wildcard.iter().any(|of| covers(of, id, &WILDCARDS));
        if !is_mirrored && let Some(url) = mapping.url() {
            text += &mirror(id, id, url.spelled(), "");
        }
    }
    text
}

/// Renders the blocking mirrors. If the global settings were not found, Maven's default HTTP
/// blocker is added.
fn blocked(blockers: &[&Mapping], kept: &[Kept<'_>], written: &[&Source]) -> String {
    let block = |id: &str, of: &str| mirror(id, of, "http://0.0.0.0/", &leaf("blocked", "true"));
    let mut text = String::new();
    for blocker in blockers {
        if matches!(&blocker.target, Ok(Target::Word(word)) if *word == "blocked") {
            let id = blocker.name.as_deref().unwrap_or(BLOCKER);
            text += &block(id, blocker.detail("mirrorOf").unwrap_or_default());
        }
    }
    let mirrors = kept.iter().map(|kept| kept.mapping);
    let mut all = mirrors.chain(blockers.iter().copied());
    let is_redefined = all.any(|mapping| mapping.name.as_deref() == Some(HTTP_BLOCKER));
    if !is_redefined && !written.iter().any(|source| source.place == Place::System) {
        text += &block(HTTP_BLOCKER, "external:http:*");
    }
    text
}

/// Renders as XML the mapping's details whose paths begin with one of `starts`.
fn details(mapping: &Mapping, starts: &[&str]) -> String {
    let all = mapping
        .details
        .iter()
        .map(|(path, value)| (*path, value.as_str()));
    tree(all.filter(|(path, _)| starts.iter().any(|start| path.starts_with(start))))
}

fn profiles(kept: &[Kept<'_>]) -> String {
    let in_profiles = Vec::from_iter(kept.iter().filter(|kept| kept.mapping.key != MIRROR));
    let (mut profiles, mut active) = (String::new(), String::new());
    let groups = in_profiles.chunk_by(|a, b| a.mapping.section == b.mapping.section);
    for (number, members) in (1..).zip(groups) {
        let id = match members[0].mapping.section.as_str() {
            "" => format!("profile-{number}"),
            id => id.to_owned(),
        };
        let of_key = |key: &'static str| members.iter().filter(move |kept| kept.mapping.key == key);
        let conditions = details(members[0].mapping, &["activation/"]);
        if conditions.is_empty() {
            active += &leaf("activeProfile", &id);
        }
        let mut body = leaf("id", &id) + &conditions;
        let properties = of_key(PROPERTY)
            .filter_map(|kept| Some(leaf(kept.mapping.detail(PROPERTY)?, kept.spelled())));
        body += &element("properties", &properties.collect::<String>());
        for (name, item) in REPOSITORY_LISTS {
            body += &list(name, of_key(item), |kept| repository(kept));
        }
        profiles += &element("profile", &body);
    }
    element("profiles", &profiles) + &element("activeProfiles", &active)
}

fn repository(kept: &Kept<'_>) -> String {
    let id = kept.mapping.name.as_deref().map(|id| leaf("id", id));
    let policies = details(kept.mapping, &["releases/", "snapshots/"]);
    let body = id.unwrap_or_default() + &leaf("url", kept.spelled()) + &policies;
    element(kept.mapping.key, &body)
}
