//! Builds an npmrc from parsed values.

use std::collections::{BTreeMap, BTreeSet};

use super::npm::{CA_FILE, NPMRC};
use super::npmrc_reader::{ALWAYS_AUTH, SETTINGS};
use super::npmrc_tokens::Tokens;
use super::{pnpm, yarn};
use crate::model::{Entry, Format, Importance, Mapping, Reach, Setting, Source};
use crate::projection::{Channel, Projector};
use crate::secret::Host;
use crate::syntax::npmrc::quote;

/// What the clients that will read the file need of it.
#[derive(Default)]
pub(super) struct Audience {
    /// They send no token that is keyed to a parent of the registry's path.
    pub needs_exact_keys: bool,
    /// They refuse an `_auth` that is no base64, and run this script in its place.
    pub token_helper: Option<String>,
}

pub struct Npmrc<'a> {
    pub text: String,
    pub mappings: Vec<&'a Mapping>,
    pub settings: Vec<(&'a Setting, Vec<String>)>,
    /// One entry for each host that has a token line.
    pub logins: BTreeMap<&'a Host, Entry>,
}

/// Something that a client goes without, and the host that it is for.
pub(super) type Loss<'a> = (Entry, Option<&'a Host>);

/// `layers` are weakest first. None when the file would cut a client off from a readable one.
pub(super) fn render<'a>(
    projector: &mut Projector<'a, '_>,
    layers: &[&'a Source],
    audience: Audience,
) -> Option<Npmrc<'a>> {
    if !projector.may_replace(layers) {
        return None;
    }
    let mut tokens = Tokens::of(projector, layers, &audience);
    tokens.spread(projector, &audience);
    let mappings = mappings(projector, layers);
    let mut settings = projector.settings(layers, CA_FILE);
    settings.retain(|(setting, _)| {
        let mut keys = SETTINGS.iter().copied().flatten();
        keys.any(|(key, _)| *key == setting.key)
    });

    let mut text = String::new();
    for mapping in &mappings {
        let Some(url) = mapping.url() else { continue };
        if let Some(scope) = &mapping.scope {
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
        for value in values {
            text += &format!(
                "{}{joint}{}{brackets}={}\n",
                setting.name,
                setting.key,
                quote(value)
            );
        }
    }
    let mut npmrc = Npmrc {
        text,
        mappings,
        settings,
        logins: tokens.logins,
    };
    if npmrc.lacks_always_auth(projector) {
        npmrc.text += "always-auth=true\n";
    }
    Some(npmrc)
}

fn mappings<'a>(projector: &mut Projector<'a, '_>, layers: &[&'a Source]) -> Vec<&'a Mapping> {
    let mut winners = projector.winners(layers, |mapping| {
        (&mapping.scope, mapping.key == pnpm::IMPLIED)
    });
    // Yarn's own default is no reason to move npm off its own.
    winners.retain(|mapping| {
        mapping.is_private
            || mapping.scope.is_some()
            || !projector.view.source_of(mapping.entry).is(&yarn::YARNRC)
    });
    yarn::drop_outranked(projector, &mut winners);
    pnpm::drop_needless_implied(projector, &mut winners);
    let kept = projector.admit_each(&winners, Channel::None);
    kept.iter().map(|kept| kept.mapping).collect()
}

impl<'a> Npmrc<'a> {
    /// Yarn 1 sends no token for unscoped packages without it, but npm warns of it.
    fn lacks_always_auth(&self, projector: &Projector<'a, '_>) -> bool {
        let is_set = self
            .settings
            .iter()
            .any(|(setting, _)| setting.key == ALWAYS_AUTH && setting.name.is_empty());
        if is_set || !projector.uses(&yarn::YARN) {
            return false;
        }
        let project = projector.above_user(&[&NPMRC, &yarn::YARNRC]);
        let in_project = project.iter().flat_map(|source| &source.mappings);
        let mut all = self.mappings.iter().copied().chain(in_project);
        all.any(|mapping| {
            let has_token = mapping
                .host
                .as_ref()
                .is_some_and(|host| self.logins.contains_key(host));
            mapping.reach == Reach::All && has_token
        })
    }

    /// The first thing that a client loses which does not read this file, and that the project's
    /// own files of these formats do not make up for.
    pub fn first_loss(
        &self,
        projector: &mut Projector<'a, '_>,
        formats: &[&Format],
    ) -> Option<Loss<'a>> {
        first_loss(projector, &self.mappings, &self.logins, formats)
    }

    /// Where a hidden source turns scripts off.
    pub fn ignores_scripts(&self, projector: &Projector<'a, '_>) -> Option<Entry> {
        let (setting, _) = self
            .settings
            .iter()
            .find(|(setting, _)| setting.key == "ignore-scripts")?;
        (setting.is_on() && projector.hides(setting.entry)).then_some(setting.entry)
    }
}

pub(super) fn first_loss<'a>(
    projector: &Projector<'a, '_>,
    mappings: &[&'a Mapping],
    logins: &BTreeMap<&'a Host, Entry>,
    formats: &[&Format],
) -> Option<Loss<'a>> {
    let project = projector.project_sources(formats);
    let scopes: BTreeSet<_> = project
        .iter()
        .flat_map(|source| &source.mappings)
        .map(|own| &own.scope)
        .collect();
    for mapping in mappings {
        if mapping.is_private && projector.hides(mapping.entry) && !scopes.contains(&mapping.scope)
        {
            return Some((mapping.entry, mapping.host.as_ref()));
        }
    }
    // A login that the client still reads by itself needs no projected one.
    let mut served = BTreeSet::new();
    for source in project.into_iter().chain(projector.sources(formats)) {
        for login in source
            .credentials
            .iter()
            .filter(|login| login.importance != Importance::Inert)
        {
            if !projector.is_hidden(source) && !projector.view.loses(login) {
                served.extend(&login.host);
            }
        }
    }
    let (&host, &entry) = logins.iter().find(|(host, _)| !served.contains(*host))?;
    Some((entry, Some(host)))
}
