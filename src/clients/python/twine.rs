//! `~/.pypirc`. It is for uploads, so it gives credentials and never an index to install from.

use std::collections::BTreeMap;

use super::TOKEN_USER;
use crate::model::{Client, Ecosystem, Owner, Standing};
use crate::plan::{ClientSpec, PlanBuilder, Route};
use crate::scan::Collector;
use crate::scan::Reader;
use crate::syntax::{Problem, ini};

pub static TWINE: Client = Client {
    names: &["twine"],
    title: "twine",
    ecosystem: Ecosystem::Python,
    is_shown_by: |_| false,
    without_mapping: "will not know the repository by that name",
    own_token_variables: Some("TWINE_REPOSITORY_URL, TWINE_USERNAME and TWINE_PASSWORD"),
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&TWINE],
    find: |scan| {
        scan.file(&PYPIRC, scan.home(".pypirc"));
        scan.project_file(&PYPIRC, ".pypirc");
    },
    project,
    files: &[],
    redirects: &[],
};

static PYPIRC: Reader = Reader::new(&[&TWINE], collect).credential_store();

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let entries = ini::parse(text)?;
    let repositories = entries.iter().filter(|entry| entry.key == "repository");
    let addresses: BTreeMap<&str, _> = repositories
        .map(|entry| (entry.section, out.address(entry.line, &entry.value())))
        .collect();
    for entry in entries
        .iter()
        .filter(|entry| ["password", "client_cert"].contains(&entry.key.as_str()))
    {
        let address = addresses.get(entry.section);
        let owner = Owner::of(address.map_or_else(
            || Ecosystem::Python.default_host(),
            |address| address.host.clone(),
        ));
        let credential = match entry.key.as_str() {
            "password" => out.credential(entry.line, "password", &entry.value(), owner),
            _ => Some(out.credential_elsewhere(entry.line, owner)),
        };
        credential.into_iter().for_each(|credential| {
            credential.url = address.and_then(|address| address.url.clone().ok())
        });
    }
    Ok(())
}

/// twine's variables hold one repository. A token that serves installs is not handed to it unasked.
fn project(builder: &mut PlanBuilder<'_, '_>) {
    let is_asked_for = builder.uses(&TWINE);
    for source in builder.hidden_sources(&[&PYPIRC]) {
        for credential in source
            .credentials
            .iter()
            .filter(|credential| credential.standing != Standing::Inert)
        {
            let (Some(host), Some(url)) = (&credential.host, &credential.url) else {
                continue;
            };
            let mut mappings = builder
                .view
                .sources()
                .iter()
                .flat_map(|source| &source.mappings);
            if builder.spec_for(host).is_some()
                && (is_asked_for || !mappings.any(|mapping| mapping.host.as_ref() == Some(host)))
                && let Some(token) = builder.token(source, host, Route::Exported)
            {
                builder.export_text("TWINE_REPOSITORY_URL", url.spelled());
                builder.export_text("TWINE_USERNAME", token.user_or(TOKEN_USER));
                builder.export("TWINE_PASSWORD", vec![token.part()]);
                return;
            }
        }
    }
}
