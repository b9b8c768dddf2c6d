//! Builds a projected npmrc from parsed values.

use std::collections::{BTreeMap, BTreeSet};

use super::keys::{ALWAYS_AUTH, IMPLIED};

use super::sources::{CA_FILE, NPMRC, YARNRC};
pub use super::tokens::Audience;
use super::tokens::LoginLines;
use crate::model::{Entry, Format, Mapping, Reach, Setting, Source, SourceList};
use crate::projection::{Kept, Projector, SandboxView, TokenInput};
use crate::secret::Host;
use crate::syntax::npmrc::quote;

/// The text of a projected npmrc, with the mappings, settings and logins that it contains.
pub struct Npmrc<'a> {
    pub text: String,
    pub mappings: Vec<&'a Mapping>,
    pub settings: Vec<(&'a Setting, Vec<String>)>,
    /// One source entry for each host that has a login line.
    pub logins: BTreeMap<&'a Host, Entry>,
}

/// Renders an npmrc from `layers`, lowest priority first. Returns `None` if it would cut a client
/// off from a readable file.
pub fn render<'a>(
    projector: &mut Projector<'a>,
    layers: &[&'a Source],
    audience: Audience,
) -> Option<Npmrc<'a>> {
    if !projector.may_replace(layers) {
        return None;
    }
    let mut tokens = LoginLines::of(projector, layers, &audience);
    tokens.spread(projector.view, &audience);
    let kept = mappings(projector, layers);
    let mappings = Vec::from_iter(kept.iter().map(|kept| kept.mapping));
    tokens.add_refused(projector);
    let mut with_npms_keys = layers.to_vec();
    with_npms_keys.retain(|layer| Some(layer.format) != audience.foreign_format);
    let settings = projector.settings(&with_npms_keys, CA_FILE);

    let mut text = String::new();
    for kept in &kept {
        let Some(url) = kept.url() else { continue };
        if let Some(scope) = &kept.mapping.scope {
            text += &format!("{scope}:");
        }
        text += &format!("registry={}\n", quote(url.normal()));
    }
    for (key, fields) in &tokens.lines {
        for (field, value) in fields {
            text += &format!("{key}:{field}={}\n", quote(value));
        }
    }
    for (setting, values) in &settings {
        let joint = if setting.name.is_empty() { "" } else { ":" };
        let brackets = if setting.is_list { "[]" } else { "" };
        let (name, key) = (&setting.name, &setting.key);
        for value in values {
            text += &format!("{name}{joint}{key}{brackets}={}\n", quote(value));
        }
    }
    let mut npmrc = Npmrc {
        text,
        mappings,
        settings,
        logins: tokens.logins,
    };
    if audience.needs_always_auth && npmrc.lacks_always_auth(projector.view) {
        npmrc.text += "always-auth=true\n";
    }
    Some(npmrc)
}

/// The mappings to write, without those of Yarn's and pnpm's files that would rank too high in an npmrc.
fn mappings<'a>(projector: &mut Projector<'a>, layers: &[&'a Source]) -> Vec<Kept<'a>> {
    let view = projector.view;
    let is_yarns = |mapping: &Mapping| view.source_of(mapping.entry).is(&YARNRC);
    let mut winners = projector.winners(layers, |mapping| (&mapping.scope, mapping.key == IMPLIED));
    // A public default registry in Yarn's file is no reason to change npm's default.
    winners.retain(|own| own.is_private || own.scope.is_some() || !is_yarns(own));

    // Yarn ranks any npmrc above the project's `.yarnrc`, which outranks the user's.
    let project = view.above_user(&[&YARNRC]);
    let scopes = BTreeSet::from_iter(project.mappings().map(|own| &own.scope));
    projector.drop_overridden(&mut winners, |own| {
        is_yarns(own) && scopes.contains(&own.scope)
    });

    // A mapping implied by a login applies only if no explicit mapping has the same scope. It also
    // never turns a scope's URL into the default registry.
    let stated = Vec::from_iter(winners.iter().copied().filter(|own| own.key != IMPLIED));
    let scopes = BTreeSet::from_iter(stated.iter().map(|own| &own.scope));
    let urls = BTreeSet::from_iter(stated.iter().filter_map(|own| Some(own.url()?.normal())));
    projector.drop_overridden(&mut winners, |own| {
        let is_a_scopes_url = own.url().is_some_and(|url| urls.contains(url.normal()));
        own.key == IMPLIED
            && (scopes.contains(&own.scope) || (own.scope.is_none() && is_a_scopes_url))
    });
    projector.admit_each(&winners, TokenInput::None)
}

impl<'a> Npmrc<'a> {
    /// Whether `always-auth` must be added. Yarn 1 needs it to send a token for unscoped packages,
    /// but npm warns about it.
    fn lacks_always_auth(&self, view: &SandboxView<'a>) -> bool {
        let mut settings = self.settings.iter();
        let is_set = settings.any(|(own, _)| own.key == ALWAYS_AUTH && own.name.is_empty());
        let project = view.above_user(&[&NPMRC, &YARNRC]);
        let all = self.mappings.iter().copied().chain(project.mappings());
        let mut hosts = all
            .filter(|own| own.reach == Reach::All)
            .flat_map(|own| &own.host);
        !is_set && hosts.any(|host| self.logins.contains_key(host))
    }

    /// Returns the first private mapping or login that a client reading only `formats` would lose,
    /// or else the first important hidden setting.
    pub fn first_loss(&self, view: &SandboxView<'_>, formats: &[&Format]) -> Option<Entry> {
        let settings = self.settings.iter().filter(|(own, _)| !own.is_minor);
        let mut entries = settings.map(|(own, _)| own.entry);
        first_loss(view, &self.mappings, &self.logins, formats)
            .or_else(|| entries.find(|entry| view.hides(*entry)))
    }

    /// Returns the entry with which a hidden source turns on `ignore-scripts`, if any.
    pub fn ignores_scripts(&self, view: &SandboxView<'a>) -> Option<Entry> {
        let mut settings = self.settings.iter();
        let (setting, _) = settings.find(|(own, _)| own.key == "ignore-scripts")?;
        (setting.is_on() && view.hides(setting.entry)).then_some(setting.entry)
    }
}

/// The first private mapping that is hidden, or else the first projected login that a client which
/// reads only files of these formats cannot find by itself.
pub fn first_loss(
    view: &SandboxView<'_>,
    mappings: &[&Mapping],
    logins: &BTreeMap<&Host, Entry>,
    formats: &[&Format],
) -> Option<Entry> {
    let mut private = mappings.iter().filter(|mapping| mapping.is_private);
    if let Some(hidden) = private.find(|mapping| view.hides(mapping.entry)) {
        return Some(hidden.entry);
    }
    let readable = view.readable_sources(formats).into_iter();
    let arriving = readable
        .flat_map(Source::logins)
        .filter(|login| !view.loses(login));
    let served = BTreeSet::from_iter(arriving.flat_map(|login| &login.host));
    let (_, entry) = logins.iter().find(|(host, _)| !served.contains(*host))?;
    Some(*entry)
}
