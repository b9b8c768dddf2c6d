//! The registries that `--online` asks, each with the login, the CA and the proxy that its client
//! would use. Only the user's own files count, so a project can have no host asked.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Inputs, Login, gather};
use crate::clients::{certificates, questions};
use crate::model::online::{Connection, Registry, Sending};
use crate::model::{Credential, Ecosystem, Entry, Kind, Mapping, Role, Setting, Supply};
use crate::projection::SandboxView;
use crate::secret::{CleanUrl, Host, Label};

/// Each takes a thread, a process and a few file descriptors.
pub const MOST_REGISTRIES: usize = 64;

/// A URL of the user's files.
struct Place<'a> {
    host: &'a Host,
    url: &'a CleanUrl,
    ecosystem: Ecosystem,
    entry: Entry,
    mapping: Option<&'a Mapping>,
}

/// Those of the project's ecosystems first, and one more than may be asked if there are that many.
pub fn registries(inputs: &Inputs<'_>) -> Vec<Registry> {
    let view = &inputs.view;
    let mut logins = gather::all(inputs);
    logins.retain(|login| !login.is_placed_by_project);
    let mut places = mapped_places(view);
    // The project may hold the mapping, and the user's file only the login with its URL.
    let mapped: BTreeSet<_> = places
        .iter()
        .map(|place| (place.host, place.ecosystem))
        .collect();
    let unmapped = logins
        .iter()
        .filter(|login| login.is_private && !mapped.contains(&(&login.host, login.ecosystem)));
    let credentials = unmapped.flat_map(|login| &login.credentials);
    places.extend(
        credentials
            .filter(|own| !own.is_placed_by_workdir)
            .filter_map(|own| {
                Some(Place {
                    host: own.host.as_ref()?,
                    url: own.url.as_ref()?,
                    ecosystem: own.ecosystem,
                    entry: own.entry,
                    mapping: None,
                })
            }),
    );
    places.sort_by_key(|place| !view.usage.concerns(place.ecosystem));
    let mut seen = BTreeSet::new();
    places.retain(|place| seen.insert((place.ecosystem, place.url.normal())));
    let registries = places
        .iter()
        .filter_map(|place| registry(view, place, &logins));
    registries.take(MOST_REGISTRIES + 1).collect()
}

fn mapped_places<'a>(view: &SandboxView<'a>) -> Vec<Place<'a>> {
    let sources = view
        .sources()
        .iter()
        .filter(|source| source.is_trusted() && !source.is_shadowed);
    let mappings = sources.flat_map(|source| &source.mappings);
    let private = mappings.filter(|mapping| {
        mapping.is_private && mapping.role != Role::Alias && mapping.flaw().is_none()
    });
    let place = |mapping: &'a Mapping| {
        Some(Place {
            host: mapping.host.as_ref()?,
            url: mapping.url()?,
            ecosystem: view.source_of(mapping.entry).client().ecosystem,
            entry: mapping.entry,
            mapping: Some(mapping),
        })
    };
    private.filter_map(place).collect()
}

fn registry(view: &SandboxView<'_>, place: &Place<'_>, logins: &[Login<'_>]) -> Option<Registry> {
    let &Place {
        host,
        url,
        ecosystem,
        entry,
        mapping,
    } = place;
    let (login, login_entry) = login_at(view, place, logins);
    Some(Registry {
        host: host.clone(),
        ecosystem,
        entry,
        login_entry,
        login,
        tests: questions::tests(ecosystem, url, mapping)?,
        download: view
            .outside
            .download_below(questions::base_of(url)?, questions::lock_files(ecosystem)),
        connection: connection(view, place),
        renewal: questions::renewal(ecosystem, host, mapping, view.request.shell),
    })
}

fn login_at(
    view: &SandboxView<'_>,
    place: &Place<'_>,
    logins: &[Login<'_>],
) -> (Sending, Option<Entry>) {
    let (path, name) = (
        place.url.path(),
        place.mapping.and_then(|mapping| mapping.name.as_deref()),
    );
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
        .filter(|login| login.host == *place.host && login.ecosystem == place.ecosystem);
    let serving = of_host.filter_map(|login| {
        let credentials = Vec::from_iter(login.credentials.iter().copied().filter(serves));
        let own = (!credentials.is_empty()).then(|| gather::strongest(&credentials));
        let value = match own {
            Some(own) if !login.is_replaced => gather::value_of(own),
            _ if login.is_replaced && gather::is_below(&login.path, path) => login.value.clone(),
            _ => return None,
        };
        Some((login.path.len(), value, own.map(|own| own.entry)))
    });
    let (value, entry) = match serving.max_by_key(|(length, ..)| *length) {
        _ if questions::is_git_index(place.ecosystem, place.url) => {
            return (Sending::Withheld("git holds it"), None);
        }
        Some((_, value, entry)) => (value, entry),
        None => return (Sending::Nothing, None),
    };
    let is_this_machine = place.host.name() == "localhost"
        || place.host.address().is_some_and(|own| own.is_loopback());
    let sending = match value {
        _ if place.url.is_plain_text() && !is_this_machine => {
            Sending::Withheld("it would cross the network in the clear")
        }
        None => Sending::Withheld("its secret is not in the file"),
        Some(value) => match &value.supply {
            Supply::Variable(name) if !view.outside.is_set(name) => {
                Sending::Withheld("its variable is unset")
            }
            _ => Sending::Login(value),
        },
    };
    (sending, entry)
}

fn connection(view: &SandboxView<'_>, place: &Place<'_>) -> Connection {
    let format = view.source_of(place.entry).format;
    let sources = view.sources().iter().filter(|source| {
        source.is_trusted() && !source.is_shadowed && source.format.shares_a_client(format)
    });
    // The strongest first.
    let settings: Vec<&Setting> = sources.flat_map(|source| &source.settings).rev().collect();
    let of_kind = |kind: Kind| settings.iter().filter(move |setting| setting.kind == kind);
    let values = |kind: Kind| of_kind(kind).flat_map(|setting| &setting.values);

    let in_file = |path: &str| view.outside.certificates(Path::new(path));
    let mut authorities = Vec::from_iter(
        values(Kind::CaFile)
            .filter_map(|path| in_file(path))
            .chain(values(Kind::Pem).cloned()),
    );
    // A bundle takes the place of the machine's store, and most clients add to theirs.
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
        // A login in the clear must not go to a proxy either.
        _ if place.host.is_loopback() => Some(Label::fixed("*")),
        Some(proxy) if proxy.exceptions.is_some() => proxy.exceptions.clone(),
        _ => values(Kind::NoProxy).next().cloned(),
    };
    Connection {
        authorities: Vec::from_iter(authorities.iter().map(Label::as_str)).join("\n"),
        skips_verification: settings
            .iter()
            .any(|setting| questions::skips_verification(setting, place.host)),
        proxy: proxy.map(|proxy| proxy.url.clone()),
        no_proxy,
    }
}
