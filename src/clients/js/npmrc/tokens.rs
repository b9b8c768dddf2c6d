//! Builds the login lines of a projected npmrc.

use std::collections::{BTreeMap, BTreeSet};

use super::reader::key_of;
use super::sources::NPMRC;
use crate::clients::logins::{REFUSED_TOKEN, TOKEN_USER};
use crate::model::{Credential, Entry, Format, Mapping, Owner, Source, SourceList};
use crate::projection::{Form, Projector, SandboxView, Token, TokenInput};
use crate::secret::Host;

/// The maximum number of the project's registry URLs that get their own login line.
const MAX_PROJECT_KEYS: usize = 16;

/// The requirements of the clients that will read a projected npmrc.
#[derive(Default)]
pub struct Audience {
    /// Whether a token must be keyed to the registry's exact path, because the clients ignore
    /// parent paths.
    pub needs_exact_keys: bool,
    /// The script that supplies a Basic login to clients which reject an `_auth` that is not
    /// base64.
    pub token_helper: Option<String>,
    /// Whether the clients need `always-auth` to send a token for unscoped packages.
    pub needs_always_auth: bool,
    /// A source format whose settings are not npmrc keys, and so are left out of the npmrc.
    pub foreign_format: Option<&'static Format>,
}

/// The login fields under one `//host/path/` prefix of an npmrc, with their values.
type Fields = BTreeMap<&'static str, String>;

#[derive(Default)]
pub(super) struct LoginLines<'a> {
    pub lines: BTreeMap<String, Fields>,
    /// One source entry for each host that has a login line.
    pub logins: BTreeMap<&'a Host, Entry>,
    /// The hosts whose tokens are withheld, because the project would send them over plain HTTP or
    /// to another port.
    diverted: BTreeSet<Host>,
}

fn refer(variable: &str) -> String {
    format!("${{{variable}}}")
}

fn fields(field: &'static str, token: &Token) -> Fields {
    let mut fields = Fields::from([(field, refer(&token.variable))]);
    if field == "_password" {
        fields.insert("username", token.user_in_file(TOKEN_USER, refer));
    }
    fields
}

impl<'a> LoginLines<'a> {
    pub(super) fn of(
        projector: &mut Projector<'a>,
        layers: &[&'a Source],
        audience: &Audience,
    ) -> Self {
        let mut tokens = Self::default();
        let related = related_sources(projector.view);
        tokens.diverted = diverted_hosts(projector, &related);
        for host in &tokens.diverted {
            for layer in layers {
                projector.withhold_all(layer, host);
            }
        }
        for login in layers.credentials() {
            tokens.add_reference(projector, login);
        }
        if projector.forwards_tokens() {
            let (users, projects): (Vec<&Source>, Vec<&Source>) =
                related.into_iter().partition(|source| source.is_trusted());
            for source in users {
                let is_layer = layers.iter().any(|layer| layer.index == source.index);
                if is_layer || !projector.view.is_hidden(source) {
                    tokens.add_for_user(projector, source, audience);
                }
            }
            let users_hosts = tokens.logins.keys().copied().collect();
            for source in projects {
                tokens.add_for_project(projector, source, &users_hosts, audience);
            }
        }
        tokens
    }

    fn add_reference(&mut self, projector: &mut Projector<'a>, login: &'a Credential) {
        let Some(host) = &login.host else { return };
        let field = match login.key {
            "_authToken" | "token" => "_authToken",
            field @ ("_auth" | "_password") => field,
            _ => return,
        };
        let key = match (&login.url, &login.owner) {
            (Some(url), _) => key_of(url).to_owned(),
            (None, Owner::Default) if !login.ecosystem.is_private(host) => format!("//{host}/"),
            // The login's path cannot be written, and keying it to the whole host would widen its
            // use.
            (None, _) => return,
        };
        if !self.diverted.contains(host)
            && let Some(token) = projector.reference(login)
        {
            let line = self.lines.entry(key).or_default();
            line.extend(fields(field, &token));
            self.logins.insert(host, login.entry);
        }
    }

    /// Adds a login line with the forwarded token for each registry URL in one of the user's
    /// sources.
    fn add_for_user(
        &mut self,
        projector: &mut Projector<'a>,
        source: &'a Source,
        audience: &Audience,
    ) {
        let mut places = Vec::new();
        for login in source.logins() {
            places.push((login.entry, &login.host, login.url.as_ref(), Some(login)));
        }
        let mappings = source.mappings.iter();
        for mapping in mappings.filter(|mapping| mapping.replaced_for.is_none()) {
            places.push((mapping.entry, &mapping.host, mapping.url(), None));
        }
        // A variable that the file already uses for a login holds the form that its key expects,
        // such as base64.
        let mut keys_of_variables = BTreeMap::new();
        for (entry, host, url, login) in places {
            let Some(host) = host.as_ref().filter(|host| !self.diverted.contains(*host)) else {
                continue;
            };
            let Some(spec) = projector.spec_at(host, url.map_or("", |url| url.path())) else {
                continue;
            };
            let Some(token) = projector.token(source, spec, TokenInput::InHeader) else {
                continue;
            };
            if let Some(login) = login
                && ["_auth", "_password"].contains(&login.key)
                && login.reference() == Some(&token.variable)
            {
                keys_of_variables.insert(spec.variable.as_str(), login.key);
            }
            let fields = match keys_of_variables.get(spec.variable.as_str()) {
                Some(field) if token.form == Form::Token => fields(field, &token),
                _ => forwarded_fields(&token, audience),
            };
            let key = url.map_or_else(|| format!("//{host}/"), |url| key_of(url).to_owned());
            self.lines.entry(key).or_insert(fields);
            self.logins.entry(host).or_insert(entry);
        }
    }

    /// Adds login lines for hosts that only the project names, under the path given to `--token`.
    /// Also covers hosts whose login in the project's file is a variable, which not every client
    /// expands there.
    fn add_for_project(
        &mut self,
        projector: &mut Projector<'a>,
        source: &'a Source,
        users_hosts: &BTreeSet<&Host>,
        audience: &Audience,
    ) {
        let logins = source.credentials.iter();
        let references = logins.filter(|login| login.reference().is_some());
        let referring: BTreeSet<_> = references.map(|login| &login.host).collect();
        for mapping in &source.mappings {
            let (Some(host), Some(url)) = (&mapping.host, mapping.url()) else {
                continue;
            };
            if !self.diverted.contains(host)
                && (!users_hosts.contains(host) || referring.contains(&mapping.host))
                && self.nearest(key_of(url)).is_none()
                && let Some(token) = projector.token_for(mapping, TokenInput::InHeader)
            {
                let key = format!("//{host}{}/", token.path);
                let fields = forwarded_fields(&token, audience);
                self.lines.entry(key).or_insert(fields);
                self.logins.entry(host).or_insert(mapping.entry);
            }
        }
    }

    /// Adds a deliberately invalid token for each registry that is visible in the sandbox and would
    /// forward an anonymous request to the public registry.
    pub(super) fn add_refused(&mut self, projector: &mut Projector<'a>) {
        let mut sources = related_sources(projector.view);
        sources.retain(|source| !projector.view.is_hidden(source));
        let mappings = sources.mappings();
        let forwarding = mappings.filter(|mapping| mapping.forwards_anonymous_requests());
        for mapping in forwarding.take(MAX_PROJECT_KEYS) {
            if let (Some(host), Some(key)) = (&mapping.host, mapping.url().map(key_of))
                && self.nearest(key).is_none()
                && projector.would_be_forwarded(mapping)
            {
                let fields = Fields::from([("_authToken", REFUSED_TOKEN.to_owned())]);
                self.lines.insert(key.to_owned(), fields);
                self.logins.entry(host).or_insert(mapping.entry);
                projector.keep();
            }
        }
    }

    fn nearest(&self, key: &str) -> Option<&Fields> {
        key.rmatch_indices('/')
            .find_map(|(at, _)| self.lines.get(&key[..=at]))
    }

    /// Repeats each token for every registry URL below its key. npm would send the token there
    /// anyway, but Yarn 1 and Bun would not.
    pub(super) fn spread(&mut self, view: &SandboxView<'a>, audience: &Audience) {
        if self.lines.is_empty() {
            return;
        }
        let mut room_for_project = MAX_PROJECT_KEYS;
        for source in related_sources(view) {
            for key in source.mappings.iter().filter_map(Mapping::url).map(key_of) {
                let has_room = audience.needs_exact_keys && room_for_project > 0;
                let is_wanted = !self.lines.contains_key(key) && (source.is_trusted() || has_room);
                if is_wanted && let Some(fields) = self.nearest(key).cloned() {
                    self.lines.insert(key.to_owned(), fields);
                    room_for_project -= usize::from(!source.is_trusted());
                }
            }
        }
    }
}

fn forwarded_fields(token: &Token, audience: &Audience) -> Fields {
    match (token.form, &audience.token_helper) {
        (Form::Basic, Some(helper)) => {
            Fields::from([("tokenHelper", format!("{helper} {}", token.variable))])
        }
        (Form::Basic, None) => fields("_auth", token),
        _ => fields("_authToken", token),
    }
}

fn related_sources<'a>(view: &SandboxView<'a>) -> Vec<&'a Source> {
    let mut sources = Vec::from_iter(view.sources());
    sources.retain(|source| source.format.shares_a_client(&NPMRC));
    sources
}

/// Returns the hosts whose tokens the project could divert. An npmrc key has no scheme, so its
/// token would follow a project's plain HTTP URL, and pnpm sends the token of a key without a port
/// to any port.
fn diverted_hosts<'a>(projector: &mut Projector<'a>, related: &[&'a Source]) -> BTreeSet<Host> {
    let users = projector.view.inventory.trusted_hosts();
    let mut project = related.to_vec();
    project.retain(|source| !source.is_trusted());
    let mut hosts = BTreeSet::from_iter(projector.downgraded_hosts(&project).into_iter().cloned());
    for host in project
        .mappings()
        .filter_map(|mapping| mapping.host.as_ref())
    {
        if host.has_own_port() && !users.contains(host) && projector.specs_of(host).is_empty() {
            hosts.extend(Host::parse(host.name()));
        }
    }
    hosts
}
