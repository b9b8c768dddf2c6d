//! Poetry, which takes each of its settings from a variable too.

use super::TOKEN_USER;
use crate::model::Kind::{Amount, CaFile, Names};
use crate::model::{Client, Ecosystem, Format, Owner, Reach};
use crate::plan::{ClientSpec, PlanBuilder, Route};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Scan};
use crate::secret::Label;
use crate::syntax::text::Decoding;
use crate::syntax::{Problem, toml};
use crate::text::env_name;

pub static POETRY: Client = Client {
    names: &["poetry"],
    title: "Poetry",
    ecosystem: Ecosystem::Python,
    is_shown_by: |usage| usage.has_any(&["poetry.lock", "poetry.toml"]),
    without_mapping: "will not know the repository by that name",
    own_token_variables: Some("POETRY_HTTP_BASIC_<NAME>_USERNAME and _PASSWORD"),
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&POETRY],
    find,
    project,
    files: &[CA_FILE],
    redirects: &[],
};

const CA_FILE: &str = "poetry-ca.pem";

const USER_FILE: Reader = Reader::new(READERS, collect_config)
    .decoding(Decoding::StrictNoBom)
    .aborts(READERS);
const READERS: &[&Client] = &[&POETRY];

static CONFIG: Reader = USER_FILE;
static AUTH: Reader = USER_FILE.credential_store();
static PYPROJECT: Reader = Reader::new(&[&POETRY], collect_pyproject);
static VARIABLE: Reader = Reader::new(&[&POETRY], collect_variable);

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
        scan.platform_config("Library/Application ClientSpec")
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
        _ => Owner::named(name),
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
            match Label::name(name) {
                Some(name) => setting.name = name,
                None => setting.values.clear(),
            }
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

fn project(builder: &mut PlanBuilder<'_, '_>) {
    let hidden = builder.hidden_sources(&[&CONFIG, &AUTH, &VARIABLE]);
    let mappings = builder.winners(&hidden, |mapping| mapping.name.as_deref().map(env_name));
    for kept in builder.admit_each(&mappings, Route::None) {
        builder.export_text(
            &format!(
                "POETRY_REPOSITORIES_{}_URL",
                env_name(kept.mapping.name.as_deref().unwrap_or_default())
            ),
            kept.spelled(),
        );
    }
    for (setting, values) in builder.settings(&hidden, CA_FILE) {
        let key = if setting.name.is_empty() {
            env_name(setting.key)
        } else {
            format!("CERTIFICATES_{}_CERT", env_name(&setting.name))
        };
        builder.export_text(&format!("POETRY_{key}"), &values.join(","));
    }
    let formats: &[&Format] = &[&CONFIG, &AUTH, &VARIABLE, &PYPROJECT];
    for named in builder.named_tokens(formats, Route::Exported, |builder, mapping| {
        !builder.is_rebound(formats, mapping)
    }) {
        builder.export_text(
            &format!("POETRY_HTTP_BASIC_{}_USERNAME", env_name(named.name)),
            named.token.user_or(TOKEN_USER),
        );
        builder.export(
            &format!("POETRY_HTTP_BASIC_{}_PASSWORD", env_name(named.name)),
            vec![named.token.part()],
        );
    }
}
