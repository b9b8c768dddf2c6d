//! Poetry, which takes each of its settings from a variable too.

use super::TOKEN_USER;
use crate::plan::{Draft, Route};
use crate::registry::Kind::{Amount, CaFile, Names};
use crate::registry::{
    Allowed, Client, Collector, Ecosystem, Format, Owner, Reach, Scan, Support, shout,
};
use crate::syntax::text::Decoding;
use crate::syntax::{Problem, toml};

pub static POETRY: Client = Client {
    names: &["poetry"],
    title: "Poetry",
    ecosystem: Ecosystem::Python,
    is_shown_by: |usage| usage.has_any(&["poetry.lock", "poetry.toml"]),
    without_mapping: "will not know the repository by that name",
    own_token_variables: Some("POETRY_HTTP_BASIC_<NAME>_USERNAME and _PASSWORD"),
};

pub static SUPPORT: Support = Support {
    clients: &[&POETRY],
    find,
    project,
    files: &[CA_FILE],
    redirects: &[],
};

const CA_FILE: &str = "poetry-ca.pem";

const USER_FILE: Format = Format {
    decoding: Decoding::StrictNoBom,
    aborts: READERS,
    ..Format::new(READERS, collect_config)
};
const READERS: &[&Client] = &[&POETRY];

static CONFIG: Format = USER_FILE;
static AUTH: Format = Format {
    is_credential_store: true,
    ..USER_FILE
};
static PYPROJECT: Format = Format::new(&[&POETRY], collect_pyproject);
static VARIABLE: Format = Format::new(&[&POETRY], collect_variable);

const SETTINGS: Allowed = [
    &[
        ("installer.only-binary", Names),
        ("installer.no-binary", Names),
        ("solver.min-release-age", Amount),
        ("cert", CaFile),
    ],
    &[],
];

fn find(scan: &mut Scan<'_>) {
    let folder = scan.named_by("POETRY_CONFIG_DIR").unwrap_or_else(|| {
        scan.platform_config("Library/Application Support")
            .join("pypoetry")
    });
    scan.file(&CONFIG, folder.join("config.toml"));
    scan.file(&AUTH, folder.join("auth.toml"));
    scan.project_file(&PYPROJECT, "pyproject.toml");
    scan.project_file(&CONFIG, "poetry.toml");
    scan.variables(&VARIABLE, |name| name.starts_with("POETRY_"));
}

fn owner(name: &str) -> Owner {
    match Ecosystem::Python.default_host() {
        Some(pypi) if ["pypi", "testpypi"].contains(&name.to_ascii_lowercase().as_str()) => {
            Owner::Host(pypi)
        }
        _ => Owner::Name(name.to_owned()),
    }
}

fn collect_config(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = toml::parse(text)?;
    for (name, repository) in root.entries_at("repositories") {
        let url = repository.get("url").unwrap_or(repository);
        if let Some(text) = url.text() {
            out.mapping(url.line, "url", text, Reach::Some)
                .named(Some(name));
        }
    }
    for (name, login) in root.entries_at("http-basic") {
        out.credential_at(login, "password", &owner(name));
    }
    for (name, token) in root.entries_at("pypi-token") {
        out.credential(
            token.line,
            "",
            token.text().unwrap_or_default(),
            owner(name),
        );
    }
    for (name, certificates) in root.entries_at("certificates") {
        if let Some(key) = certificates.get("client-cert") {
            out.credential_elsewhere(key.line, owner(name));
        }
        if let Some(setting) = certificates
            .get("cert")
            .filter(|cert| cert.text() != Some("false"))
            .and_then(|cert| out.setting_from(&SETTINGS, "cert", cert))
        {
            setting.name = shout(name);
        }
    }
    for (key, node) in SETTINGS[0]
        .iter()
        .filter_map(|(key, _)| Some((key, root.at(key)?)))
    {
        out.setting_from(&SETTINGS, key, node);
    }
    Ok(())
}

fn collect_pyproject(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    // uv's reader reports a broken file.
    let Some(root) = text
        .contains("poetry")
        .then(|| toml::parse(text).ok())
        .flatten()
    else {
        return Ok(());
    };
    for source in root.items_at("tool.poetry.source") {
        if let Some(url) = source.text_at("url") {
            out.mapping(source.line, "url", url, Reach::Some)
                .named(source.text_at("name"));
        }
    }
    Ok(())
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let variable = out.variable();
    let between = |prefix: &str, suffix: &str| variable.strip_prefix(prefix)?.strip_suffix(suffix);
    if let Some(name) = between("POETRY_REPOSITORIES_", "_URL") {
        out.mapping(0, "url", value, Reach::Some).named(Some(name));
    } else if let Some(name) =
        between("POETRY_HTTP_BASIC_", "_PASSWORD").or(between("POETRY_PYPI_TOKEN_", ""))
    {
        out.credential(0, "", value, owner(name));
    }
    Ok(())
}

fn project(draft: &mut Draft<'_, '_>) {
    let hidden = draft.hidden_sources(&[&CONFIG, &AUTH, &VARIABLE]);
    let mappings = draft.winners(&hidden, |mapping| mapping.name.as_deref().map(shout));
    for kept in draft.admit_each(&mappings, Route::None) {
        draft.export_text(
            &format!(
                "POETRY_REPOSITORIES_{}_URL",
                shout(kept.mapping.name.as_deref().unwrap_or_default())
            ),
            kept.spelled(),
        );
    }
    for (setting, values) in draft.settings(&hidden, CA_FILE) {
        let key = if setting.name.is_empty() {
            shout(setting.key)
        } else {
            format!("CERTIFICATES_{}_CERT", setting.name)
        };
        draft.export_text(&format!("POETRY_{key}"), &values.join(","));
    }
    let formats = [&CONFIG, &AUTH, &VARIABLE, &PYPROJECT];
    for named in draft.named_tokens(&formats, Route::Exported, |draft, mapping| {
        !draft.is_rebound(&formats, mapping)
    }) {
        draft.export_text(
            &format!("POETRY_HTTP_BASIC_{}_USERNAME", shout(named.name)),
            named.token.user_or(TOKEN_USER),
        );
        draft.export(
            &format!("POETRY_HTTP_BASIC_{}_PASSWORD", shout(named.name)),
            vec![named.token.part()],
        );
    }
}
