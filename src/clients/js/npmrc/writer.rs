//! Builds an npmrc from parsed values.

use std::collections::{BTreeMap, BTreeSet};

use super::keys::{ALWAYS_AUTH, IMPLIED};
use super::rank;
use super::sources::{CA_FILE, NPMRC, YARNRC};
pub use super::tokens::Audience;
use super::tokens::Tokens;
use crate::model::{Entry, Format, Mapping, Reach, Setting, Source, SourceList};
use crate::projection::{Channel, Kept, Projector, SandboxView};
use crate::secret::Host;
use crate::syntax::npmrc::quote;

/// A projected npmrc, with what went into it.
pub struct Npmrc<'a> {
    pub text: String,
    pub mappings: Vec<&'a Mapping>,
    pub settings: Vec<(&'a Setting, Vec<String>)>,
    /// One entry for each host that has a token line.
    pub logins: BTreeMap<&'a Host, Entry>,
}

/// `layers` are weakest first. None when the file would cut a client off from a readable one.
pub fn render<'a>(
    projector: &mut Projector<'a>,
    layers: &[&'a Source],
    audience: Audience,
) -> Option<Npmrc<'a>> {
    if !projector.may_replace(layers) {
        return None;
    }
    let mut tokens = Tokens::of(projector, layers, &audience);
    tokens.spread(projector, &audience);
    let kept = mappings(projector, layers);
    let mappings = Vec::from_iter(kept.iter().map(|kept| kept.mapping));
    tokens.add_refused(projector);
    let mut with_npms_keys = layers.to_vec();
    with_npms_keys.retain(|layer| {
        audience
            .foreign_format
            .is_none_or(|format| !layer.is(format))
    });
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
    if audience.needs_always_auth && npmrc.lacks_always_auth(projector) {
        npmrc.text += "always-auth=true\n";
    }
    Some(npmrc)
}

fn mappings<'a>(projector: &mut Projector<'a>, layers: &[&'a Source]) -> Vec<Kept<'a>> {
    let mut winners = projector.winners(layers, |mapping| (&mapping.scope, mapping.key == IMPLIED));
    // Yarn's own default is no reason to move npm off its own.
    winners.retain(|mapping| {
        mapping.is_private
            || mapping.scope.is_some()
            || !projector.view.source_of(mapping.entry).is(&YARNRC)
    });
    rank::drop_outranked(projector, &mut winners);
    rank::drop_needless_implied(projector, &mut winners);
    projector.admit_each(&winners, Channel::None)
}

impl<'a> Npmrc<'a> {
    /// Yarn 1 sends no token for unscoped packages without it, but npm warns of it.
    fn lacks_always_auth(&self, projector: &Projector<'a>) -> bool {
        let is_set = self
            .settings
            .iter()
            .any(|(setting, _)| setting.key == ALWAYS_AUTH && setting.name.is_empty());
        if is_set {
            return false;
        }
        let project = projector.view.above_user(&[&NPMRC, &YARNRC]);
        let in_project = project.mappings();
        let mut all = self.mappings.iter().copied().chain(in_project);
        all.any(|mapping| {
            let has_token = mapping
                .host
                .as_ref()
                .is_some_and(|host| self.logins.contains_key(host));
            mapping.reach == Reach::All && has_token
        })
    }

    /// The first private mapping or login that is lost to a client which reads only files of these
    /// formats, or else the first setting that matters and is hidden.
    pub fn first_loss(&self, view: &SandboxView<'_>, formats: &[&Format]) -> Option<Entry> {
        let settings = self.settings.iter().filter(|(own, _)| !own.is_minor);
        let mut entries = settings.map(|(own, _)| own.entry);
        first_loss(view, &self.mappings, &self.logins, formats)
            .or_else(|| entries.find(|entry| view.hides(*entry)))
    }

    /// Where a hidden source turns scripts off.
    pub fn ignores_scripts(&self, projector: &Projector<'a>) -> Option<Entry> {
        let (setting, _) = self
            .settings
            .iter()
            .find(|(setting, _)| setting.key == "ignore-scripts")?;
        (setting.is_on() && projector.view.hides(setting.entry)).then_some(setting.entry)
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
