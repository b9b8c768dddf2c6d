//! Seals a source: removes each value that contains a secret found anywhere in the scan.
//!
//! Guarantee: a known secret does not reach the output by also appearing in a URL, name or setting.

use crate::model::{Credential, FailClosed, Held, Kind, Mapping, Owner, Source, Target};
use crate::secret::{CleanUrl, Flaw, Guard, Label};

/// Removes secrets from every part of a source that could be written or shown.
pub(super) fn whole(source: &mut Source, guard: &Guard) {
    for mapping in &mut source.mappings {
        seal_mapping(mapping, guard);
    }
    for credential in &mut source.credentials {
        credential.url.take_if(|url| guard.trips_on(url.spelled()));
        credential.property.take_if(|name| guard.trips_on(name));
    }
    for setting in &mut source.settings {
        let has_secret_value =
            setting.kind != Kind::Flag && setting.values.iter().any(|value| guard.trips_on(value));
        if has_secret_value || guard.trips_on(&setting.name) {
            setting.values.clear();
        }
        if setting.is_unknown && guard.trips_on(&setting.key) {
            setting.key = Label::fixed("…");
            setting.values.clear();
        }
    }
    shown_parts(source, guard);
}

/// Removes secrets only from the parts that a report could show, and leaves the parts that decide a
/// projection's contents. Sandboxed code therefore cannot test a guess at a hidden secret by
/// putting it in a project file.
pub(super) fn shown_parts(source: &mut Source, guard: &Guard) {
    for mapping in &mut source.mappings {
        mapping.host.take_if(|host| guard.trips_on(host.as_str()));
        if let Some(scope) = mapping.scope.as_mut().filter(|own| guard.trips_on(own)) {
            *scope = Label::fixed("@…");
        }
    }
    source
        .download_hosts
        .retain(|(download, _)| !guard.trips_on(download.host.as_str()));
    for credential in &mut source.credentials {
        seal_owner(credential, guard);
    }
}

fn seal_mapping(mapping: &mut Mapping, guard: &Guard) {
    let has_secret_target = match &mapping.target {
        Ok(Target::Url(url)) => guard.trips_on(url.spelled()),
        Ok(Target::Word(word)) => guard.trips_on(word),
        Err(_) => false,
    };
    // The URL may spell its host in another way, such as with a leading zero in the port.
    let has_secret_host = mapping
        .host
        .as_ref()
        .is_some_and(|host| guard.trips_on(host.as_str()));
    if has_secret_target || has_secret_host {
        mapping.target = Err(Flaw::HoldsSecret);
    }
    let details = mapping.details.iter().map(|(_, value)| value);
    let names = mapping.name.iter().chain(&mapping.scope);
    let has_secret_label = names
        .chain([&mapping.section])
        .chain(details)
        .any(|label| guard.trips_on(label));
    if has_secret_label {
        mapping.name = None;
        mapping.scope = None;
        mapping.section = Default::default();
        mapping.details.clear();
        mapping.target = Err(Flaw::BadName);
    }
}

fn seal_owner(credential: &mut Credential, guard: &Guard) {
    let has_secret_owner = match &credential.owner {
        Owner::Host(host) | Owner::HostName(host) | Owner::Machine(Some(host)) => {
            guard.trips_on(host.as_str())
        }
        Owner::Name(name) => guard.trips_on(name),
        _ => false,
    };
    if has_secret_owner {
        credential.owner = Owner::Unknown;
    }
    if matches!(&credential.held, Held::Reference(name) if guard.trips_on(name)) {
        credential.held = Held::Literal;
    }
}

/// Replaces each URL that cannot be projected with one that never resolves, so that the client
/// fails instead of falling back to a public registry.
pub(super) fn close_refused(source: &mut Source, fail_closed: FailClosed) {
    for mapping in &mut source.mappings {
        if let Err(flaw) = mapping.target
            && flaw != Flaw::BadName
            && fail_closed != FailClosed::Never
        {
            mapping.replaced_for = Some(flaw);
            mapping.target = Ok(Target::Url(CleanUrl::dead_end().clone()));
        }
    }
}
