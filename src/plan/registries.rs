//! Lists the registries that `--online` asks, each with the login, the CA and the proxy that
//! its client would use. Only the user's own files count, so a project cannot make the tool contact
//! a host.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Inputs, Login, gather};
use crate::clients::{certificates, questions};
use crate::model::online::{Connection, Question, Registry, Sending, Topic};
use crate::model::{
    Client, Control, Credential, Ecosystem, Entry, Importance, Kind, LoginValue, Mapping, Owner,
    Role, Scheme, Setting, Source, Supply, UserName,
};
use crate::projection::SandboxView;
use crate::secret::{CleanUrl, Host, Label};

/// The most registries to ask. Each takes a thread, a process and a few file descriptors.
pub const MOST_REGISTRIES: usize = 64;

/// A URL of the user's files, as one client reads them.
struct Endpoint<'a> {
    host: &'a Host,
    url: &'a CleanUrl,
    client: &'static Client,
    entry: Entry,
    mapping: Option<&'a Mapping>,
}

/// The registries to ask, starting with those of the project's clients. A URL is listed once
/// for each distinct login. The list stops at one more than `MOST_REGISTRIES`, so that the caller
/// can tell that it is incomplete.
pub fn registries(inputs: &Inputs<'_>) -> Vec<Registry> {
    let view = &inputs.view;
    let mut logins = gather::all(inputs);
    logins.retain(|login| !login.is_placed_by_project);
    let mut places = mapped_places(view);
    places.extend(places_of_logins(view, &logins, &places));
    places.sort_by_key(|place| {
        let client = place.client;
        (!view.usage.concerns(client.ecosystem), !view.uses(client))
    });
    let in_use = places.iter().filter(|place| view.uses(place.client));
    let in_use = BTreeSet::from_iter(in_use.map(|place| (place.host, place.client.ecosystem)));

    let mut registries = Vec::new();
    let mut seen: Vec<(&CleanUrl, Ecosystem, Option<LoginValue>)> = Vec::new();
    for place in &places {
        let (login, login_entry) = login_at(view, place, &logins);
        let value = match &login {
            Sending::Login(value) => Some(value.clone()),
            _ => None,
        };
        let (url, ecosystem) = (place.url, place.client.ecosystem);
        // A client with no login of its own adds nothing to what an earlier one shows.
        let is_known = seen.iter().any(|(other, its_ecosystem, its_value)| {
            (other.normal(), *its_ecosystem) == (url.normal(), ecosystem)
                && (*its_value == value || (value.is_none() && !view.uses(place.client)))
        });
        if !is_known && let Some(questions) = questions_for(view, place) {
            seen.push((url, ecosystem, value));
            registries.push(Registry {
                host: place.host.clone(),
                ecosystem,
                client: place.client,
                is_spare: !view.uses(place.client) && in_use.contains(&(place.host, ecosystem)),
                entry: place.entry,
                login_entry,
                login,
                questions,
                connection: connection(view, place),
                renewal: questions::renewal(
                    ecosystem,
                    place.host,
                    place.mapping,
                    view.request.shell,
                ),
            });
        }
        if registries.len() > MOST_REGISTRIES {
            break;
        }
    }
    registries
}

/// The source's clients that the project uses, or else its main one.
fn clients_of(view: &SandboxView<'_>, source: &Source) -> Vec<&'static Client> {
    let mut clients = source.format.clients.to_vec();
    clients.retain(|client| view.uses(client) && client.ecosystem == source.client().ecosystem);
    if clients.is_empty() {
        clients.push(source.client());
    }
    clients
}

fn mapped_places<'a>(view: &SandboxView<'a>) -> Vec<Endpoint<'a>> {
    let mut places = Vec::new();
    for source in view.sources().iter().filter(|own| view.is_users_own(own)) {
        let clients = clients_of(view, source);
        for mapping in &source.mappings {
            let is_asked =
                mapping.is_private && mapping.role != Role::Alias && mapping.flaw().is_none();
            if let (true, Some(host), Some(url)) = (is_asked, &mapping.host, mapping.url()) {
                places.extend(clients.iter().map(|client| Endpoint {
                    host,
                    url,
                    client,
                    entry: mapping.entry,
                    mapping: Some(mapping),
                }));
            }
        }
    }
    places
}

/// The registries for which the user's files have only a login with its URL, because the
/// mapping is in the project.
fn places_of_logins<'a>(
    view: &SandboxView<'a>,
    logins: &[Login<'a>],
    mapped: &[Endpoint<'a>],
) -> Vec<Endpoint<'a>> {
    let mapped = BTreeSet::from_iter(mapped.iter().map(|place| (place.host, place.client.title)));
    let private = logins.iter().filter(|login| login.is_private);
    let mut places = Vec::new();
    for &credential in private.flat_map(|login| &login.credentials) {
        let source = view.source_of(credential.entry);
        let (Some(host), Some(url)) = (&credential.host, &credential.url) else {
            continue;
        };
        let mut readers = source.format.clients.iter();
        // Such a login took its URL from a mapping, which `mapped_places` has already judged.
        let has_borrowed_url = matches!(credential.owner, Owner::Name(_) | Owner::Default);
        if has_borrowed_url
            || view.project_chooses_host(credential)
            || readers.any(|client| mapped.contains(&(host, client.title)))
            || !view.is_users_own(source)
        {
            continue;
        }
        places.extend(clients_of(view, source).into_iter().map(|client| Endpoint {
            host,
            url,
            client,
            entry: credential.entry,
            mapping: None,
        }));
    }
    places
}

/// The requests to send. Those for the project's real dependencies come first, because a
/// registry may refuse any other name.
fn questions_for(view: &SandboxView<'_>, place: &Endpoint<'_>) -> Option<Vec<Question>> {
    let (ecosystem, base) = (place.client.ecosystem, questions::base_of(place.url)?);
    let general = questions::general(ecosystem, place.url, place.mapping)?;
    let download = view
        .outside
        .download_below(base, questions::lock_files(ecosystem));
    let download = download.map(|url| Question {
        url,
        topic: Topic::Download,
    });
    // The user has no mapping here, so any scoped dependency of the project may be in this
    // registry.
    let scope = match place.mapping {
        Some(mapping) => mapping.scope.as_deref(),
        None => Some(""),
    };
    let dependencies = view.outside.dependency_pages(ecosystem, scope).into_iter();
    let dependencies = dependencies.map(|page| Question {
        url: format!("{base}{page}"),
        topic: Topic::Dependency,
    });
    Some(
        download
            .into_iter()
            .chain(dependencies)
            .chain(general)
            .collect(),
    )
}

/// The login that this client would send, with the entry that holds it.
fn login_at(
    view: &SandboxView<'_>,
    place: &Endpoint<'_>,
    logins: &[Login<'_>],
) -> (Sending, Option<Entry>) {
    let (path, ecosystem) = (place.url.path(), place.client.ecosystem);
    let name = place.mapping.and_then(|mapping| mapping.name.as_deref());
    let is_read = |credential: &&Credential| {
        let format = view.source_of(credential.entry).format;
        format.clients.contains(&place.client) && credential.importance != Importance::Inert
    };
    let serves = |credential: &&Credential| match (credential.name(), name) {
        (Some(own), Some(name)) => {
            own.eq_ignore_ascii_case(name) || credential.url.as_ref() == Some(place.url)
        }
        _ => credential
            .url
            .as_ref()
            .is_none_or(|url| gather::is_below(url.path(), path)),
    };
    let of_host = logins
        .iter()
        .filter(|login| login.host == *place.host && login.ecosystem == ecosystem);
    // If the password is in a keyring or netrc, a URL with only a user name just selects the
    // account.
    let is_name_alone = |own: &Credential| own.is_in_url() && own.scheme == Scheme::Pair;
    let others = of_host
        .clone()
        .flat_map(|login| &login.credentials)
        .copied();
    let has_password_elsewhere = others.filter(is_read).any(|own| !own.is_in_url());
    let is_users = |own: &Credential| {
        !own.is_placed_by_workdir && view.is_users_own(view.source_of(own.entry))
    };
    let serving = of_host.filter_map(|login| {
        let credentials = login.credentials.iter().copied();
        let mut credentials = Vec::from_iter(credentials.filter(is_read).filter(serves));
        credentials.retain(|own| is_users(own) && !(has_password_elsewhere && is_name_alone(own)));
        let own = (!credentials.is_empty()).then(|| gather::strongest(&credentials));
        let value = match own {
            Some(own) if !login.is_replaced => gather::value_of(own),
            _ if login.is_replaced && gather::is_below(&login.path, path) => login.value.clone(),
            _ => return None,
        };
        Some((login.path.len(), value, own.map(|own| own.entry)))
    });
    let found = serving.max_by_key(|(length, ..)| *length);

    let all = view.sources().iter().flat_map(|source| &source.credentials);
    let mut all = all.filter(is_read);
    let variable = match found.as_ref().and_then(|(_, value, _)| value.as_ref()) {
        Some(LoginValue {
            supply: Supply::Variable(name),
            ..
        }) => Some(name.as_str()),
        _ => None,
    };
    let is_projects = |own: &Credential| {
        !view.source_of(own.entry).is_trusted()
            && own.host.as_ref() == Some(place.host)
            && serves(&own)
            && (variable.is_none() || own.reference() != variable)
    };
    let withheld = |why| (Sending::Withheld(why), None);
    let (value, entry) = match found {
        _ if questions::is_git_index(ecosystem, place.url) => {
            return withheld("git keeps that login");
        }
        _ if all.clone().any(is_projects) => {
            return withheld("the login is in the project's own file");
        }
        Some((_, value, entry)) => (value, entry),
        None if questions::may_have_unseen_login(place.client)
            || place
                .mapping
                .is_some_and(|mapping| mapping.fixed_user.is_some())
            || all.any(|own| own.host.as_ref().is_none_or(|host| host == place.host)) =>
        {
            return withheld(
                "the client may get a login from a place that registry-preflight does not read",
            );
        }
        None => return (Sending::Nothing, None),
    };
    let is_this_machine = place.host.name() == "localhost"
        || place.host.address().is_some_and(|own| own.is_loopback());
    let sending = match value {
        _ if place.url.is_plain_text() && !is_this_machine => {
            Sending::Withheld("the registry does not use HTTPS")
        }
        _ if has_writable_authority(view, place) => Sending::Withheld(
            "sandboxed code can change the CA file that would verify the registry",
        ),
        None => Sending::Withheld("the token itself is not in your file"),
        Some(value) => match &value.supply {
            Supply::Variable(name) if !view.outside.is_set(name) => {
                Sending::Withheld("the token's variable is not set")
            }
            _ if value.scheme == Scheme::Password
                && value.user == UserName::None
                && ecosystem == Ecosystem::Gradle =>
            {
                Sending::Withheld("the user name is not known")
            }
            _ => Sending::Login(value),
        },
    };
    (sending, entry)
}

/// The settings of the place's client in the user's files. The setting that wins comes first.
fn settings_for<'a>(view: &SandboxView<'a>, place: &Endpoint<'_>) -> Vec<&'a Setting> {
    let is_read =
        |own: &&Source| own.format.clients.contains(&place.client) && view.is_users_own(own);
    let sources = view.sources().iter().filter(is_read);
    sources.flat_map(|source| &source.settings).rev().collect()
}

/// Whether sandboxed code can change a CA file that the client's settings or curl's variables name.
fn has_writable_authority(view: &SandboxView<'_>, place: &Endpoint<'_>) -> bool {
    let mut settings = settings_for(view, place);
    settings.retain(|setting| setting.kind == Kind::CaFile);
    let in_settings = settings.iter().flat_map(|setting| &setting.values);
    let in_variables =
        ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| view.outside.path_in(name));
    in_settings
        .map(|path| path.as_str())
        .chain(in_variables.iter().filter_map(Option::as_deref))
        .map(Path::new)
        .any(|path| path.is_relative() || view.outside.control_of(path) != Control::User)
}

fn connection(view: &SandboxView<'_>, place: &Endpoint<'_>) -> Connection {
    let settings = settings_for(view, place);
    let of_kind = |kind: Kind| settings.iter().filter(move |setting| setting.kind == kind);
    let values = |kind: Kind| of_kind(kind).flat_map(|setting| &setting.values);

    let in_file = |path: &str| view.outside.certificates(Path::new(path));
    let mut authorities = Vec::from_iter(
        values(Kind::CaFile)
            .filter_map(|path| in_file(path))
            .chain(values(Kind::Pem).map(|pem| pem.clone().into())),
    );
    // curl replaces the machine's store with a bundle, whereas most clients add to theirs.
    if !authorities.is_empty() {
        let named = view.outside.path_in("SSL_CERT_FILE");
        let stores = named
            .as_deref()
            .into_iter()
            .chain(certificates::SYSTEM_BUNDLES);
        authorities.extend(stores.filter_map(in_file).take(1));
    }

    let is_for_tls =
        |setting: &&&Setting| setting.key.contains("https") || setting.section == "https";
    let (for_tls, for_any): (Vec<&Setting>, Vec<&Setting>) =
        of_kind(Kind::Proxy).partition(is_for_tls);
    let mut proxies = for_tls
        .into_iter()
        .filter(|_| !place.url.is_plain_text())
        .chain(for_any);
    let proxy = proxies.find_map(|setting| setting.proxy.as_ref());
    let no_proxy = match proxy {
        // A login for loopback may be sent without TLS, so it must not go to a proxy.
        _ if place.host.is_loopback() => Some(Label::fixed("*")),
        Some(proxy) if proxy.exceptions.is_some() => proxy.exceptions.clone(),
        _ => values(Kind::NoProxy).next().cloned(),
    };
    Connection {
        authorities: Vec::from_iter(authorities.iter().map(|pem| pem.as_str())).join("\n"),
        skips_verification: settings
            .iter()
            .find_map(|setting| questions::skips_verification(setting, place.host))
            .unwrap_or(false),
        proxy: proxy.map(|proxy| proxy.url.clone()),
        no_proxy,
    }
}
