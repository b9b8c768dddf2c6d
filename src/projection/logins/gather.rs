//! Finds the login that each client would use outside the sandbox.

use std::collections::{BTreeMap, BTreeSet};

use super::{Configured, Login, Recipe, Selector, Supply, Wish, Wishes};
use crate::model::{Credential, Ecosystem, Format, Importance, Owner, Scheme, Spelling, UserName};
use crate::projection::{Part, SandboxView, TokenSpec};
use crate::secret::{CleanUrl, Host};

type Registry = (Host, Ecosystem);

/// Sorted by host.
pub fn gather<'a>(view: &SandboxView<'a>, wishes: Wishes<'a>) -> Vec<Login<'a>> {
    let mut logins = Vec::new();
    for ((host, ecosystem), credentials) in users_credentials(view) {
        for (path, credentials) in by_path(&host, credentials, wishes) {
            logins.push(from_sources(
                view,
                (host.clone(), ecosystem),
                path,
                credentials,
            ));
        }
    }
    for configured in wishes.configured {
        apply_configured(view, configured, &mut logins);
    }
    for token in wishes.tokens {
        apply_token(view, token, &mut logins);
    }
    mark_wishes(view, wishes, &mut logins);
    logins.sort_by(|a, b| a.host.cmp(&b.host));
    logins
}

fn users_credentials<'a>(view: &SandboxView<'a>) -> BTreeMap<Registry, Vec<&'a Credential>> {
    let mut found: BTreeMap<Registry, Vec<&Credential>> = BTreeMap::new();
    for source in view.sources().iter().filter(|source| source.is_trusted()) {
        for credential in &source.credentials {
            let is_idle_upload =
                credential.scheme == Scheme::Upload && !view.usage.includes(source.client());
            if credential.importance == Importance::Inert || is_idle_upload {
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

/// One group for the whole host, unless its paths have logins of their own or were asked for apart.
fn by_path<'a>(
    host: &Host,
    credentials: Vec<&'a Credential>,
    wishes: Wishes<'_>,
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
    let names_a_path = |selector: &Selector| matches!(selector, Selector::Registry { host: own, path, .. } if own == host && !path.is_empty());
    let is_asked_by_path = wishes.login.iter().chain(wishes.expose).any(names_a_path);
    if is_one_login && !is_asked_by_path {
        return BTreeMap::from([(String::new(), credentials)]);
    }
    groups
}

/// The one in effect. Sources come weakest first, but every client asks netrc last.
fn strongest<'a>(credentials: &[&'a Credential]) -> &'a Credential {
    let rank = |credential: &&&Credential| {
        let is_netrc = matches!(credential.owner, Owner::Machine(_));
        (
            recipe_of(credential).is_some(),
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

fn recipe_of(credential: &Credential) -> Option<Recipe> {
    if matches!(credential.scheme, Scheme::Unknown | Scheme::Upload) {
        return None;
    }
    let supply = match credential.reference() {
        Some(variable) => Supply::Variable(variable.to_owned()),
        None => Supply::Source(credential.secret.clone()?),
    };
    Some(Recipe {
        supply,
        scheme: credential.scheme,
        user: credential.user.clone(),
    })
}

fn from_sources<'a>(
    view: &SandboxView<'a>,
    (host, ecosystem): Registry,
    path: String,
    credentials: Vec<&'a Credential>,
) -> Login<'a> {
    let main = strongest(&credentials);
    Login {
        host,
        has_address: main.host.is_some(),
        path,
        ecosystem,
        format: view.source_of(main.entry).format,
        recipe: recipe_of(main),
        given: None,
        wish: Wish::None,
        is_needed: main.importance == Importance::Private && view.usage.concerns(ecosystem),
        is_placed_by_project: main.is_placed_by_workdir,
        credentials,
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
        } else if let (Some(recipe), Some(user)) = (&mut login.recipe, user) {
            recipe.user = UserName::of(user);
        }
    }
}

fn apply_token<'a>(view: &SandboxView<'a>, token: &'a TokenSpec, logins: &mut Vec<Login<'a>>) {
    add_missing(view, &token.host, &token.path, logins);
    let user = match &token.user {
        Some(Part::Text(user)) => Some(user.as_str()),
        _ => None,
    };
    for login in logins.iter_mut() {
        let is_named = !login.has_address && login.host == token.host;
        let has_nearer = login
            .given
            .is_some_and(|other| other.path.len() > token.path.len());
        if (is_named || login.is_below(&token.host, &token.path)) && !has_nearer {
            login.take_from(Supply::Variable(token.variable.clone()), user);
            login.given = Some(token);
            login.wish = Wish::Expose;
        }
    }
}

/// Adds an empty login for each ecosystem that maps packages to this place and has none there.
fn add_missing<'a>(view: &SandboxView<'a>, host: &Host, path: &str, logins: &mut Vec<Login<'a>>) {
    let mut formats: BTreeMap<Ecosystem, &'static Format> = BTreeMap::new();
    for source in view.sources() {
        let mut of_host = source
            .mappings
            .iter()
            .filter(|mapping| mapping.host.as_ref() == Some(host));
        if of_host.any(|mapping| is_below(path, mapping.url().map_or("", CleanUrl::path))) {
            formats
                .entry(source.client().ecosystem)
                .or_insert(source.format);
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
            host: host.clone(),
            has_address: true,
            path: path.to_owned(),
            ecosystem,
            format,
            credentials: Vec::new(),
            recipe: None,
            given: None,
            wish: Wish::None,
            is_needed: view.usage.concerns(ecosystem),
            is_placed_by_project: false,
        });
    }
}

fn mark_wishes(view: &SandboxView<'_>, wishes: Wishes<'_>, logins: &mut [Login<'_>]) {
    let in_use = logins
        .iter()
        .filter(|login| view.usage.concerns(login.ecosystem));
    let hosts_in_use: BTreeSet<Host> = in_use.map(|login| login.host.clone()).collect();
    for login in logins {
        let selects = |selector: &Selector| match selector {
            Selector::All { .. } => login.is_needed && !login.is_placed_by_project,
            Selector::Registry {
                host,
                path,
                is_typed,
            } => {
                let is_wanted = view.usage.concerns(login.ecosystem)
                    || (*is_typed && !hosts_in_use.contains(host));
                is_wanted && login.overlaps(host, path)
            }
        };
        // A typed `--login` keeps the config file from exposing that login.
        let is_kept_out = wishes
            .login
            .iter()
            .any(|own| own.is_typed() && selects(own));
        let exposes = |own: &Selector| (own.is_typed() || !is_kept_out) && selects(own);
        if wishes.expose.iter().any(exposes) {
            login.wish = Wish::Expose;
        } else if login.wish == Wish::None && wishes.login.iter().any(selects) {
            login.wish = Wish::Proxy;
        }
    }
}

fn is_below(parent: &str, path: &str) -> bool {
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

    /// Puts a plain token in the secret's place. The source's own scheme and name stay where they fit.
    fn take_from(&mut self, supply: Supply, user: Option<&str>) {
        let old = self.recipe.take();
        let is_same = old.as_ref().is_some_and(|old| old.supply == supply);
        let user = match (user, &old) {
            (Some(user), _) => UserName::of(user),
            (None, Some(old)) => old.user.clone(),
            (None, None) => UserName::None,
        };
        let proxy_support = self.proxy_support();
        let scheme = match old.map(|old| old.scheme) {
            Some(scheme) if is_same || matches!(scheme, Scheme::Bearer | Scheme::Verbatim) => {
                scheme
            }
            Some(_) if user != UserName::None => Scheme::Password,
            _ => match proxy_support.spelling {
                Spelling::WholeHeader => Scheme::Verbatim,
                // Registries of this kind take a token as Bearer, whoever it belongs to.
                Spelling::AfterScheme
                    if proxy_support.encodes_slashes || user == UserName::None =>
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
        self.recipe = Some(Recipe {
            supply,
            scheme,
            user,
        });
    }
}
