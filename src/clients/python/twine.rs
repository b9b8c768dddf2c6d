//! `~/.pypirc`. It is for uploads, so it gives credentials and never an index to install from.

use std::collections::{BTreeMap, BTreeSet};

use super::TOKEN_USER;
use crate::model::{Client, Ecosystem, Owner, Scheme};
use crate::projection::{Channel, ClientSpec, Projector};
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
    // A section's entries stand together, and share the text of its name.
    for section in entries.chunk_by(|a, b| std::ptr::eq(a.section, b.section)) {
        let by_key: BTreeMap<&str, &ini::Entry<'_>> = section
            .iter()
            .map(|entry| (entry.key.as_str(), entry))
            .collect();
        let (host, url) = match by_key.get("repository") {
            Some(entry) => {
                let address = out.address(entry.line, &entry.value());
                (address.host, address.url.ok())
            }
            None => (Ecosystem::Python.default_host(), None),
        };
        let user = by_key
            .get("username")
            .map(|entry| entry.value())
            .unwrap_or_default();
        if let Some(entry) = by_key.get("password")
            && let Some(login) = out.password(
                entry.line,
                "password",
                &user,
                &entry.value(),
                Owner::of(host.clone()),
            )
        {
            login.sent_as(Scheme::Upload).url = url.clone();
        }
        if let Some(entry) = by_key.get("client_cert") {
            out.credential_elsewhere(entry.line, Owner::of(host))
                .sent_as(Scheme::Upload)
                .url = url;
        }
    }
    Ok(())
}

/// twine's variables hold one repository. A token that serves installs is not handed to it unasked.
fn project(projector: &mut Projector<'_>) {
    let hidden = projector.view.hidden_sources(&[&PYPIRC]);
    if hidden.is_empty() || !projector.forwards_tokens() {
        return;
    }
    let users = projector
        .view
        .sources()
        .iter()
        .filter(|source| source.is_trusted());
    let for_installs: BTreeSet<_> = users
        .flat_map(|source| &source.mappings)
        .map(|own| &own.host)
        .collect();
    for source in hidden {
        for login in source.logins() {
            if (projector.view.uses(&TWINE) || !for_installs.contains(&login.host))
                && let Some(url) = &login.url
                && let Some(spec) = projector.spec_for(login)
                && let Some(token) = projector.token(source, spec, Channel::Exported)
            {
                projector.export_text("TWINE_REPOSITORY_URL", url.spelled());
                projector.export("TWINE_USERNAME", vec![token.user_or(TOKEN_USER)]);
                projector.export("TWINE_PASSWORD", vec![token.part()]);
                return;
            }
        }
    }
}
