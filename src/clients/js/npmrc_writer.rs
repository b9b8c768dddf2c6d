//! Builds an npmrc from parsed values.

use std::collections::{BTreeMap, BTreeSet};

use super::by_hand::add_to_project;
use super::npm::{CA_FILE, NPMRC};
use super::npmrc_reader::SETTINGS;
use super::{pnpm, yarn};
use crate::clients::TOKEN_USER;
use crate::model::{Credential, Entry, Format, Mapping, Owner, Reach, Setting, Source, Standing};
use crate::plan::{PlanBuilder, Route};
use crate::secret::{CleanUrl, Host};
use crate::syntax::npmrc::quote;

pub(super) struct Npmrc<'a> {
    pub text: String,
    pub mappings: Vec<&'a Mapping>,
    pub settings: Vec<&'a Setting>,
    /// One entry for each host that has a token line.
    pub logins: BTreeMap<&'a Host, Entry>,
}

/// The token lines: for each `//host/path/`, the keys after it and their values.
#[derive(Default)]
struct Tokens<'a> {
    lines: BTreeMap<String, BTreeMap<&'static str, String>>,
    logins: BTreeMap<&'a Host, Entry>,
}

fn key_of(url: &CleanUrl) -> &str {
    url.normal().split_once(':').map_or("", |(_, key)| key)
}

/// `layers` are weakest first.
pub(super) fn render<'a>(
    builder: &mut PlanBuilder<'a, '_>,
    layers: &[&'a Source],
) -> Option<Npmrc<'a>> {
    if !builder.may_replace(layers) {
        return None;
    }
    let mut tokens = Tokens::default();
    let mut winners = builder.winners(layers, |mapping| {
        (&mapping.scope, mapping.key == pnpm::IMPLIED)
    });
    tokens.add_references(builder, layers, &winners);
    tokens.add_forwarded(builder, layers);
    // Yarn's own default is no reason to move npm off its own.
    winners.retain(|mapping| {
        mapping.is_private
            || mapping.scope.is_some()
            || builder.view.source_of(mapping.entry).is(&NPMRC)
    });
    let mut mappings: Vec<&Mapping> = builder
        .admit_each(&winners, Route::Referenced)
        .iter()
        .map(|kept| kept.mapping)
        .collect();
    mappings.retain(|mapping| !pnpm::gives_way(mapping, &winners));
    tokens.spread(builder);

    let mut lines: Vec<String> = Vec::new();
    for (mapping, url) in mappings
        .iter()
        .filter_map(|mapping| Some((mapping, mapping.url()?)))
    {
        let scope = mapping
            .scope
            .as_ref()
            .map(|scope| format!("{scope}:"))
            .unwrap_or_default();
        lines.push(format!("{scope}registry={}", quote(url.normal())));
    }
    for (key, fields) in &tokens.lines {
        lines.extend(
            fields
                .iter()
                .map(|(field, value)| format!("{key}:{field}={}", quote(value))),
        );
    }
    let mut settings = builder.settings(layers, CA_FILE);
    settings.retain(|(setting, _)| {
        SETTINGS
            .iter()
            .any(|list| list.iter().any(|(key, _)| *key == setting.key))
    });
    for (setting, values) in &settings {
        lines.extend(values.iter().map(|value| {
            format!(
                "{}{}={}",
                setting.key,
                if setting.is_list { "[]" } else { "" },
                quote(value)
            )
        }));
    }
    // Yarn 1 sends no token for unscoped packages without it, but npm warns of it.
    let default_has_token = mappings.iter().any(|mapping| {
        mapping.reach == Reach::All
            && mapping
                .host
                .as_ref()
                .is_some_and(|host| tokens.logins.contains_key(host))
    });
    if default_has_token
        && builder.uses(&yarn::YARN)
        && !settings
            .iter()
            .any(|(setting, _)| setting.key == "always-auth")
    {
        lines.push("always-auth=true".to_owned());
    }
    let text = lines.iter().flat_map(|line| [line, "\n"]).collect();
    Some(Npmrc {
        text,
        mappings,
        settings: settings.into_iter().map(|(setting, _)| setting).collect(),
        logins: tokens.logins,
    })
}

impl<'a> Tokens<'a> {
    fn add_references(
        &mut self,
        builder: &mut PlanBuilder<'a, '_>,
        layers: &[&'a Source],
        mappings: &[&'a Mapping],
    ) {
        let registries: BTreeMap<Option<&str>, &Mapping> = mappings
            .iter()
            .map(|&mapping| (mapping.scope.as_deref(), mapping))
            .collect();
        for credential in layers.iter().flat_map(|source| &source.credentials) {
            let Some(host) = credential.host.as_ref().filter(|host| {
                !credential.is_placed_by_workdir && builder.spec_for(host).is_none()
            }) else {
                continue;
            };
            let field = match credential.key {
                "_authToken" | "token" => "_authToken",
                field @ ("_auth" | "_password" | "username") => field,
                _ => continue,
            };
            let key = match (&credential.owner, &credential.url) {
                (_, Some(url)) => Some(key_of(url).to_owned()),
                (Owner::Host(_), None) => None,
                _ => registries
                    .get(&credential.name())
                    .map_or(Some(format!("//{host}/")), |mapping| {
                        mapping.url().map(|url| key_of(url).to_owned())
                    }),
            };
            if let Some(key) = key
                && let Some(variable) = builder.reference(credential)
            {
                let fields = self.lines.entry(key).or_default();
                fields.insert(field, format!("${{{variable}}}"));
                if field == "_password" {
                    fields
                        .entry("username")
                        .or_insert_with(|| TOKEN_USER.to_owned());
                }
                self.logins.insert(host, credential.entry);
            }
        }
    }

    /// Keys each token of `--token` to every URL that the user's own sources have for its host.
    fn add_forwarded(&mut self, builder: &mut PlanBuilder<'a, '_>, layers: &[&'a Source]) {
        let mut places: BTreeMap<&Host, (&Source, Entry, BTreeSet<&str>)> = BTreeMap::new();
        let is_layer = |source: &Source| layers.iter().any(|layer| layer.index == source.index);
        for source in related_sources(builder)
            .filter(|source| source.is(&NPMRC) || !builder.is_hidden(source) || is_layer(source))
        {
            let is_active = |credential: &&Credential| credential.standing != Standing::Inert;
            let of_mappings = source
                .mappings
                .iter()
                .map(|mapping| (&mapping.host, mapping.entry, mapping.url()));
            let of_logins = source
                .credentials
                .iter()
                .filter(is_active)
                .map(|login| (&login.host, login.entry, login.url.as_ref()));
            for (host, entry, url) in of_mappings.chain(of_logins) {
                let Some(host) = host
                    .as_ref()
                    .filter(|host| builder.spec_for(host).is_some())
                else {
                    continue;
                };
                places
                    .entry(host)
                    .or_insert((source, entry, BTreeSet::new()))
                    .2
                    .extend(url.filter(|_| source.is_trusted()).map(key_of));
            }
        }
        for (host, (source, entry, keys)) in places {
            let Some(token) = builder.token(source, host, Route::Referenced) else {
                continue;
            };
            let reference = format!("${{{}}}", token.variable);
            // Where the user's file has this variable as a `_password`, it holds base64 and needs the name.
            let is_password = builder.view.logins(source, host).any(|login| {
                login.key == "_password" && login.reference() == Some(&token.variable)
            });
            let fields = match is_password {
                true => BTreeMap::from([
                    ("username", token.user_or(TOKEN_USER).to_owned()),
                    ("_password", reference),
                ]),
                false => BTreeMap::from([("_authToken", reference)]),
            };
            let root = format!("//{host}/");
            for key in keys
                .iter()
                .copied()
                .chain(keys.is_empty().then_some(root.as_str()))
            {
                self.lines.insert(key.to_owned(), fields.clone());
            }
            self.logins.insert(host, entry);
        }
    }

    /// Repeats a token at each registry URL below its key. npm would send it there anyway, but Yarn 1 and Bun would not.
    fn spread(&mut self, builder: &PlanBuilder<'a, '_>) {
        if self.lines.is_empty() {
            return;
        }
        for key in related_sources(builder)
            .flat_map(|source| &source.mappings)
            .filter_map(Mapping::url)
            .map(key_of)
        {
            let nearest = key
                .rmatch_indices('/')
                .find_map(|(at, _)| self.lines.get(&key[..=at]));
            if let Some(fields) = nearest.cloned() {
                self.lines.insert(key.to_owned(), fields);
            }
        }
    }
}

fn related_sources<'a>(
    builder: &PlanBuilder<'a, '_>,
) -> impl Iterator<Item = &'a Source> + use<'a> {
    builder
        .view
        .sources()
        .iter()
        .filter(|source| source.format.shares_a_client(&NPMRC))
}

impl<'a> Npmrc<'a> {
    /// The first thing that the sandbox loses and the project's own files, of these formats, do not make up for.
    pub fn missing_from_project(
        &self,
        builder: &PlanBuilder<'a, '_>,
        formats: &[&Format],
    ) -> Option<(Entry, Option<&'a Host>)> {
        let project = builder.project_sources(formats);
        let scopes: BTreeSet<_> = project
            .iter()
            .flat_map(|source| &source.mappings)
            .map(|mapping| &mapping.scope)
            .collect();
        let hosts: BTreeSet<_> = project
            .iter()
            .flat_map(|source| &source.credentials)
            .filter_map(|login| login.host.as_ref())
            .collect();
        let mapping = self.mappings.iter().find(|mapping| {
            mapping.is_private && builder.hides(mapping.entry) && !scopes.contains(&mapping.scope)
        });
        let login = || {
            self.logins
                .iter()
                .find(|(host, _)| !hosts.contains(*host))
                .map(|(&host, &entry)| (entry, Some(host)))
        };
        mapping
            .map(|mapping| (mapping.entry, mapping.host.as_ref()))
            .or_else(login)
    }

    /// For any client that reads the project's `.npmrc`. `file` holds this text.
    pub fn way_into_project(&self, builder: &PlanBuilder<'a, '_>, file: &str) -> (String, String) {
        let overrides = |own: &Mapping| {
            self.mappings
                .iter()
                .any(|ours| ours.scope == own.scope && ours.target != own.target)
        };
        let clash = builder
            .project_sources(&[&NPMRC])
            .iter()
            .flat_map(|source| &source.mappings)
            .any(overrides);
        add_to_project(builder, file, ".npmrc", clash)
    }

    /// Where a hidden source turns scripts off.
    pub fn ignores_scripts(&self, builder: &PlanBuilder<'a, '_>) -> Option<Entry> {
        let stops = self
            .settings
            .iter()
            .filter(|setting| setting.key == "ignore-scripts" && setting.is_on());
        stops
            .map(|setting| setting.entry)
            .find(|&entry| builder.hides(entry))
    }
}
