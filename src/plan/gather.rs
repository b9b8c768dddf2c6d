//! Finds the login that each client would use outside the sandbox.

use std::collections::{BTreeMap, BTreeSet};

use super::{Choices, Configured, Inputs, Login, Requested, Selector};
use crate::model::{
    Credential, Ecosystem, Format, Importance, LoginValue, Owner, Scheme, Spelling, Supply,
    UserName,
};
use crate::projection::{Part, SandboxView, TokenSpec};
use crate::secret::{CleanUrl, Host, Secret};

type RegistryKey = (Host, Ecosystem);
type TokensByPath<'a> = BTreeMap<&'a str, &'a TokenSpec>;

/// The logins, sorted by host. The list is empty for a launch that can neither hide nor pass on
/// a login.
pub(super) fn logins<'a>(inputs: &Inputs<'a>) -> Vec<Login<'a>> {
    let delivery = inputs.delivery();
    let has_hook = delivery.is_saved() && inputs.sandbox.facts.has_hook();
    match delivery.is_run() || delivery.edits_profile || has_hook {
        true => all(inputs),
        false => Vec::new(),
    }
}

/// Every login, whatever the launch. A later step wins in choosing a login's secret: the user's
/// files, then the config file, then `--token`.
pub(super) fn all<'a>(inputs: &Inputs<'a>) -> Vec<Login<'a>> {
    let (view, choices) = (&inputs.view, &inputs.choices);
    let mut logins = Vec::new();
    for ((host, ecosystem), credentials) in users_credentials(view) {
        for (path, credentials) in by_path(&host, credentials, choices) {
            logins.push(from_sources(
                view,
                (host.clone(), ecosystem),
                path,
                credentials,
            ));
        }
    }
    withhold_ambiguous(&mut logins);
    for configured in &choices.configured {
        apply_configured(view, configured, &mut logins);
    }
    let mut tokens: BTreeMap<&Host, TokensByPath<'_>> = BTreeMap::new();
    for token in &inputs.tokens {
        tokens
            .entry(&token.host)
            .or_default()
            .insert(&token.path, token);
    }
    let with_login: BTreeSet<(Host, String)> = logins
        .iter()
        .map(|login| (login.host.clone(), login.path.clone()))
        .collect();
    for token in tokens.values().flat_map(BTreeMap::values) {
        // A report may suggest thousands of tokens, and need not search the sources again for
        // each.
        if inputs.delivery().is_run()
            || !with_login.contains(&(token.host.clone(), token.path.clone()))
        {
            add_missing(view, &token.host, &token.path, &mut logins);
        }
    }
    for login in &mut logins {
        if let Some(tokens) = tokens.get(&login.host) {
            login.take_token(tokens);
        }
        login.requested = login.requested_by(choices);
        if login.is_kept_out(&choices.login) {
            login.ignore_unset_replacement(view);
        }
    }
    logins.sort_by(|a, b| a.host.cmp(&b.host));
    logins
}

/// Drops the secret of each login that the project may have moved to its host.
///
/// The project chooses the host of a login that has only a name. It could point any such name at a
/// host that the user names in `--expose`, and so obtain that secret too. The secret is therefore
/// used only if the user's own files have the same one for that host, or if the host has no other.
fn withhold_ambiguous(logins: &mut [Login<'_>]) {
    let secret_of = |credential: &Credential| {
        credential
            .secret
            .as_ref()
            .map(Secret::without_scheme_and_user)
    };
    for of_host in logins.chunk_by_mut(|a, b| a.host == b.host) {
        let (mut users, mut projects) = (BTreeSet::new(), BTreeSet::new());
        for credential in of_host.iter().flat_map(|login| &login.credentials) {
            match credential.is_placed_by_workdir {
                true => projects.insert(secret_of(credential)),
                false => users.insert(secret_of(credential)),
            };
        }
        let is_only_one = users.is_empty() && projects.len() == 1;
        for login in of_host
            .iter_mut()
            .filter(|login| login.is_placed_by_project)
        {
            if !is_only_one && !users.contains(&secret_of(strongest(&login.credentials))) {
                login.value = None;
            }
        }
    }
}

fn users_credentials<'a>(view: &SandboxView<'a>) -> BTreeMap<RegistryKey, Vec<&'a Credential>> {
    let mut found: BTreeMap<RegistryKey, Vec<&Credential>> = BTreeMap::new();
    for source in view.sources().iter().filter(|source| source.is_trusted()) {
        for credential in &source.credentials {
            if credential.importance == Importance::Inert || credential.scheme == Scheme::Upload {
                continue;
            }
            if let Some(host) = credential
                .host
                .clone()
                .or_else(|| Host::parse(credential.name()?))
            {
                found
                    .entry((host, credential.ecosystem))
                    .or_default()
                    .push(credential);
            }
        }
    }
    found
}

/// Groups a host's credentials into logins. The host has one login, unless its paths have
/// different secrets or an option names a path.
fn by_path<'a>(
    host: &Host,
    credentials: Vec<&'a Credential>,
    choices: &Choices,
) -> BTreeMap<String, Vec<&'a Credential>> {
    let mut groups: BTreeMap<String, Vec<&Credential>> = BTreeMap::new();
    for &credential in &credentials {
        let path = credential.url.as_ref().map_or("", CleanUrl::path);
        groups.entry(path.to_owned()).or_default().push(credential);
    }
    let first = &strongest(&credentials).secret;
    let is_one_login = groups
        .values()
        .all(|group| strongest(group).secret == *first);
    let mut places = choices
        .login
        .iter()
        .chain(&choices.expose)
        .filter_map(|selector| selector.place.as_ref());
    let is_asked_by_path = places.any(|(own, path)| own == host && !path.is_empty());
    if is_one_login && !is_asked_by_path {
        return BTreeMap::from([(String::new(), credentials)]);
    }
    groups
}

/// The credential that the client uses. A later source wins, except that every client tries
/// netrc last.
pub(super) fn strongest<'a>(credentials: &[&'a Credential]) -> &'a Credential {
    let rank = |credential: &&&Credential| {
        let is_netrc = matches!(credential.owner, Owner::Machine(_));
        (
            value_of(credential).is_some(),
            !credential.is_placed_by_workdir,
            !is_netrc,
            credential.entry.id,
        )
    };
    credentials
        .iter()
        .max_by_key(rank)
        .expect("no group is empty")
}

pub(super) fn value_of(credential: &Credential) -> Option<LoginValue> {
    if matches!(credential.scheme, Scheme::Unknown | Scheme::Upload) {
        return None;
    }
    let supply = match credential.reference() {
        Some(variable) => Supply::Variable(variable.to_owned()),
        None => Supply::Source(credential.secret.clone()?),
    };
    Some(LoginValue {
        supply,
        scheme: credential.scheme,
        user: credential.user.clone(),
    })
}

fn from_sources<'a>(
    view: &SandboxView<'a>,
    (host, ecosystem): RegistryKey,
    path: String,
    credentials: Vec<&'a Credential>,
) -> Login<'a> {
    let main = strongest(&credentials);
    Login {
        has_address: main.host.is_some(),
        value: value_of(main),
        is_private: main.importance == Importance::Private,
        is_placed_by_project: view.project_chooses_host(main),
        credentials,
        ..Login::new(host, path, ecosystem, view.source_of(main.entry).format)
    }
}

fn apply_configured<'a>(
    view: &SandboxView<'a>,
    configured: &Configured,
    logins: &mut Vec<Login<'a>>,
) {
    let Configured {
        host,
        path,
        user,
        supply,
    } = configured;
    if supply.is_some() {
        add_missing(view, host, path, logins);
    }
    for login in logins.iter_mut().filter(|login| login.is_below(host, path)) {
        if let Some(supply) = supply {
            login.take_from(supply.clone(), user.as_deref());
        } else if let (Some(value), Some(user)) = (&mut login.value, user) {
            value.user = UserName::of(user);
        }
    }
}

/// Adds a login without a secret for each ecosystem that maps packages to this host and path,
/// and has no login there.
fn add_missing<'a>(view: &SandboxView<'a>, host: &Host, path: &str, logins: &mut Vec<Login<'a>>) {
    let mut formats: BTreeMap<Ecosystem, &'static Format> = BTreeMap::new();
    let mut users_own = BTreeSet::new();
    for source in view.sources() {
        let mut of_host = source
            .mappings
            .iter()
            .filter(|mapping| mapping.host.as_ref() == Some(host));
        if of_host.any(|mapping| is_below(path, mapping.url().map_or("", CleanUrl::path))) {
            formats
                .entry(source.client().ecosystem)
                .or_insert(source.format);
            users_own.extend(source.is_trusted().then(|| source.client().ecosystem));
        }
    }
    for login in logins
        .iter()
        .filter(|login| login.host == *host && login.path == path)
    {
        formats.remove(&login.ecosystem);
    }
    for (ecosystem, format) in formats {
        logins.push(Login {
            is_wanted_only_by_project: !users_own.contains(&ecosystem),
            ..Login::new(host.clone(), path.to_owned(), ecosystem, format)
        });
    }
}

pub(super) fn is_below(parent: &str, path: &str) -> bool {
    path.strip_prefix(parent)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Login<'_> {
    fn is_below(&self, host: &Host, path: &str) -> bool {
        self.host == *host && is_below(path, &self.path)
    }

    pub fn overlaps(&self, host: &Host, path: &str) -> bool {
        self.host == *host && (is_below(path, &self.path) || is_below(&self.path, path))
    }

    /// Takes the secret from the `--token` option with the longest matching path, if there is
    /// one.
    fn take_token(&mut self, tokens: &TokensByPath<'_>) {
        let path = self.path.as_str();
        let parents = path.rmatch_indices('/').map(|(at, _)| &path[..at]);
        let serving = match self.has_address {
            true => [path]
                .into_iter()
                .chain(parents)
                .find_map(|path| tokens.get(path)),
            false => tokens.values().max_by_key(|token| token.path.len()),
        };
        let Some(&token) = serving else {
            return;
        };
        let user = match &token.user {
            Some(Part::Text(user)) => Some(user.as_str()),
            _ => None,
        };
        self.take_from(Supply::Variable(token.variable.clone()), user);
        self.given = Some(token.clone());
    }

    /// Goes back to the secret in the user's file, if the config file replaced it with an unset
    /// variable. That variable may be meant for another sandbox, and must not defeat `--login`.
    fn ignore_unset_replacement(&mut self, view: &SandboxView<'_>) {
        let is_unset = |name: &str| !view.outside.is_set(name);
        if self.is_replaced
            && !self.is_placed_by_project
            && !self.credentials.is_empty()
            && self.supplying_variable().is_some_and(is_unset)
            && let Some(value) = value_of(strongest(&self.credentials))
        {
            (self.value, self.is_replaced) = (Some(value), false);
        }
    }

    fn requested_by(&self, choices: &Choices) -> Option<Requested> {
        let selects = |selector: &&Selector| match &selector.place {
            None => self.is_private && !self.is_placed_by_project,
            Some((host, path)) => self.overlaps(host, path),
        };
        // `--login` on the command line overrides `expose` in the config file.
        let is_kept_out = choices.login.iter().filter(selects).any(|own| own.is_typed);
        if self.has_typed_token()
            || choices
                .expose
                .iter()
                .filter(selects)
                .any(|own| own.is_typed || !is_kept_out)
        {
            return Some(Requested::Expose);
        }
        choices.login.iter().find(selects).map(|_| Requested::Login)
    }

    /// Replaces the secret with a plain token. The source's own scheme and user name are kept
    /// where they still fit.
    fn take_from(&mut self, supply: Supply, user: Option<&str>) {
        let old = self.value.take();
        let is_same = old.as_ref().is_some_and(|old| old.supply == supply);
        let user = match (user, &old) {
            (Some(user), _) => UserName::of(user),
            (None, Some(old)) => old.user.clone(),
            (None, None) => UserName::None,
        };
        let scheme = match old.map(|old| old.scheme) {
            Some(scheme) if is_same || matches!(scheme, Scheme::Bearer | Scheme::Verbatim) => {
                scheme
            }
            Some(_) if user != UserName::None => Scheme::Password,
            _ => match self.proxy_support().spelling {
                Spelling::WholeHeader => Scheme::Verbatim,
                // npm registries take a token as Bearer, whoever it belongs to.
                Spelling::AfterScheme
                    if self.ecosystem == Ecosystem::Npm || user == UserName::None =>
                {
                    Scheme::Bearer
                }
                _ => Scheme::Password,
            },
        };
        let user = match user {
            UserName::None if scheme == Scheme::Password => UserName::Fixed("__token__"),
            user => user,
        };
        self.is_replaced |= !is_same;
        self.value = Some(LoginValue {
            supply,
            scheme,
            user,
        });
    }
}
