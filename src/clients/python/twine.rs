//! Reads twine's `~/.pypirc` and projects its login. The file is for uploads, so it yields
//! credentials but never an index to install from.

use std::collections::{BTreeMap, BTreeSet};

use super::export_login;
use crate::model::{Client, Ecosystem, Owner, Scheme, SourceList};
use crate::projection::{ClientSpec, Projector, TokenInput};
use crate::scan::{Collector, Reader};
use crate::syntax::{Problem, ini};

pub static TWINE: Client = Client {
    own_token_variables: Some("TWINE_REPOSITORY_URL, TWINE_USERNAME and TWINE_PASSWORD"),
    ..Client::new(&["twine"], "twine", Ecosystem::Python)
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&TWINE],
    find: |scan| {
        scan.file(&PYPIRC, scan.home(".pypirc"));
        scan.project_files(&PYPIRC, ".pypirc");
    },
    project,
    files: &[],
    redirects: &[],
};

static PYPIRC: Reader = Reader::new(&[&TWINE], collect).credential_store();

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let entries = ini::parse(text)?;
    // A section's entries are adjacent, and borrow the same string for its name.
    for section in entries.chunk_by(|a, b| std::ptr::eq(a.section, b.section)) {
        let by_key = BTreeMap::from_iter(section.iter().map(|entry| (entry.key.as_str(), entry)));
        let (host, url) = match by_key.get("repository") {
            Some(entry) => {
                let address = out.address(entry.line, &entry.value());
                (address.host, address.url.ok())
            }
            None => (Some(Ecosystem::Python.default_host()), None),
        };
        let owner = Owner::of(host);
        let user = by_key.get("username").map(|entry| entry.value());
        let user = user.unwrap_or_default();
        if let Some(entry) = by_key.get("password")
            && let Some(login) =
                out.password(entry.line, "password", &user, &entry.value(), owner.clone())
        {
            login.sent_as(Scheme::Upload).url = url.clone();
        }
        if let Some(entry) = by_key.get("client_cert") {
            let key = out.credential_elsewhere(entry.line, owner);
            key.sent_as(Scheme::Upload).url = url;
        }
    }
    Ok(())
}

/// Exports one upload login, because twine's variables hold only one repository. A token that is
/// also used for installs is exported only if twine is in use.
fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let hidden = view.hidden_sources(&[&PYPIRC]);
    if hidden.is_empty() || !projector.forwards_tokens() {
        return;
    }
    let users = Vec::from_iter(view.sources().iter().filter(|own| own.is_trusted()));
    let for_installs = BTreeSet::from_iter(users.mappings().map(|own| &own.host));
    for source in hidden {
        for login in source.logins() {
            if (view.uses(&TWINE) || !for_installs.contains(&login.host))
                && let Some(url) = &login.url
                && let Some(spec) = projector.spec_for(login)
                && let Some(token) = projector.token(source, spec, TokenInput::Exported)
            {
                projector.export_text("TWINE_REPOSITORY_URL", url.spelled());
                return export_login(projector, "TWINE", &token);
            }
        }
    }
}
