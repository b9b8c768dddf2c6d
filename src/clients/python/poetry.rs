//! Reads Poetry's configuration and projects it as environment variables, which Poetry accepts for
//! every setting.

use std::collections::BTreeSet;

use super::{collect_lock_file, export_login, installer, pyproject_mentions};
use crate::model::Kind::{Amount, CaFile, Flag, Folder, Names, Text};
use crate::model::{
    Cache, Client, Ecosystem, Format, Mapping, Owner, Quirk, Reach, Scheme, SourceList, UserName,
};
use crate::projection::{ClientSpec, ProjectNames, Projector, Redirect, TokenInput};
use crate::scan::{ANY_SWITCH, Allowed, Collector, Reader, Scan, keys_of};
use crate::secret::Label;
use crate::syntax::text::Decoding;
use crate::syntax::{Node, Problem, toml};
use crate::text::env_name;

pub static POETRY: Client = Client {
    is_shown_by: |project| {
        project.has_any(&["poetry.lock", "poetry.toml"])
            || pyproject_mentions(project, "[tool.poetry")
    },
    own_token_variables: Some("POETRY_HTTP_BASIC_<NAME>_USERNAME and _PASSWORD"),
    caches: &[Cache {
        variables: &[("POETRY_CACHE_DIR", ""), ("XDG_CACHE_HOME", "pypoetry")],
        setting: "cache-dir",
        on_macos: "Library/Caches/pypoetry",
        links: &["virtualenvs/*-py*"],
        quirk: Quirk::Copies("bin/poetry", COPY_ENVIRONMENT),
        ..Cache::new("cache", ".cache/pypoetry", "poetry")
    }],
    // Poetry creates environments with virtualenv, which does not detect that Landlock blocks its
    // folder.
    minor_caches: &[Cache {
        variables: &[
            ("VIRTUALENV_OVERRIDE_APP_DATA", ""),
            ("XDG_CACHE_HOME", "virtualenv"),
        ],
        on_macos: "Library/Caches/virtualenv",
        ..Cache::new("seed packages", ".cache/virtualenv", "virtualenv")
    }],
    root_files: &["poetry.lock"],
    ..installer(&["poetry"], "Poetry")
};

/// Shell code that replaces the symlink to the user's read-only Poetry environment with a copy,
/// before a command modifies it.
const COPY_ENVIRONMENT: &str = r#"case " $* " in *" add "* | *" install "* | *" remove "* | *" sync "* | *" update "*)
  name=$("$real" env info --path 2>/dev/null </dev/null)
  from=$users/virtualenvs/${name##*/} own=$caches/poetry/virtualenvs/${name##*/}
  if [ -L "$own" ] && cp -RP "$from" "$own.$$" && rm "$own" && mv "$own.$$" "$own"; then
    # The environment's scripts name its Python by the old path.
    grep -rlIF "$from" "$own/bin" | while IFS= read -r script; do
      text=$(from=$from own=$own awk '{
        at = index($0, ENVIRON["from"])
        if (at) $0 = substr($0, 1, at - 1) ENVIRON["own"] substr($0, at + length(ENVIRON["from"]))
        print
      }' "$script") && printf '%s\n' "$text" >"$script"
    done
  fi ;;
esac
"#;

pub static SPEC: ClientSpec = ClientSpec {
    clients: READERS,
    find,
    project,
    files: &[CA_FILE, EMPTY_AUTH],
    redirects: &[&CONFIG_DIR],
};

const CA_FILE: &str = "poetry-ca.certs";
const EMPTY_AUTH: &str = "poetry/auth.toml";
static CONFIG_DIR: Redirect = Redirect::new("POETRY_CONFIG_DIR", "poetry");
const READERS: &[&Client] = &[&POETRY];

const USER_FILE: Reader = Reader::new(READERS, collect_config)
    .decoding(Decoding::StrictNoBom)
    .credential_store()
    .aborts(READERS);
static CONFIG: Reader = USER_FILE;
static AUTH: Reader = USER_FILE;
static PYPROJECT: Reader = Reader::new(READERS, collect_pyproject);
static LOCK_FILE: Reader = Reader::new(READERS, collect_lock_file).names_hosts_only();
static VARIABLE: Reader = Reader::new(READERS, collect_variable);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("installer.only-binary installer.no-binary solver.min-release-age-exclude", Names),
        ("solver.min-release-age", Amount),
        ("cert", CaFile),
    ],
    &[
        ("keyring.enabled installer.parallel solver.lazy-wheel", Flag),
        ("installer.max-workers requests.max-retries", Amount),
        ("cache-dir data-dir virtualenvs.path python.installation-dir", Folder),
        ("virtualenvs.prompt", Text),
    ],
];
/// The tables that hold registries and logins.
const REGISTRY_TABLES: [&str; 4] = ["repositories", "http-basic", "pypi-token", "certificates"];

fn find(scan: &mut Scan<'_>) {
    let usual = scan.platform_config("Library/Application Support");
    let named = scan.named_by(CONFIG_DIR.variable);
    let folder = named.unwrap_or_else(|| usual.join("pypoetry"));
    scan.file(&CONFIG, folder.join("config.toml"));
    scan.file(&AUTH, folder.join("auth.toml"));
    scan.project_files(&PYPROJECT, "pyproject.toml");
    scan.project_files(&CONFIG, "poetry.toml");
    scan.nearest_file(&LOCK_FILE, "poetry.lock");
    scan.variables(&VARIABLE, |name| name.starts_with("POETRY_"));
}

fn owner(name: &str) -> Owner {
    match name.to_ascii_lowercase().as_str() {
        "pypi" | "testpypi" => Owner::Host(Ecosystem::Python.default_host()),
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
        collect_login(login, owner(name), out);
    }
    for (name, token) in root.entries_at("pypi-token") {
        out.token(
            token.line,
            token.text_or_empty(),
            owner(name),
            Scheme::Upload,
        );
    }
    for (name, certificates) in root.entries_at("certificates") {
        collect_certificates(name, certificates, out);
    }
    for (key, node) in root.entries() {
        if !REGISTRY_TABLES.contains(&key) {
            out.settings_below(&SETTINGS, key, node);
        }
    }
    Ok(())
}

/// Collects one `http-basic` login. An empty password means that the user name is the token, and a
/// missing password means that a keyring has it.
fn collect_login(login: &Node, owner: Owner, out: &mut Collector<'_>) {
    let user = login.text_at("username").unwrap_or_default();
    let is_own_name = matches!(UserName::of(user), UserName::Own(_));
    match login.get("password") {
        Some(password) if password.text() == Some("") && is_own_name => {
            out.token_at(login, "username", &owner, Scheme::Pair);
        }
        Some(_) => _ = out.password_at(login, "username", owner),
        None if user.is_empty() => {}
        None => _ = out.credential_elsewhere(login.line, owner).with_user(user),
    }
}

fn collect_certificates(name: &str, certificates: &Node, out: &mut Collector<'_>) {
    if let Some(key) = certificates.get("client-cert") {
        out.credential_elsewhere(key.line, owner(name));
    }
    if let Some(bundle) = certificates.get("cert")
        && bundle.text() != Some("false")
        && let Some(setting) = out.setting_from(&SETTINGS, "cert", bundle)
    {
        setting.set_name(Label::name(name));
    }
}

/// The mapping key for a package source that Poetry skips after a 401, in favour of another.
const SKIPPABLE: &str = "source";

fn collect_pyproject(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = toml::parse(text)?;
    let sources = root.items_at("tool.poetry.source");
    let has_priority =
        |source: &Node, wanted: &str| source.text_at("priority").unwrap_or("primary") == wanted;
    let searched = sources
        .iter()
        .filter(|source| !has_priority(source, "explicit"));
    // Without a primary source, Poetry adds PyPI.
    let adds_pypi = !sources.iter().any(|source| has_priority(source, "primary"));
    let has_rival = searched.count() + usize::from(adds_pypi) > 1;
    for source in sources {
        if let Some(url) = source.get("url") {
            let is_skippable = has_rival && !has_priority(source, "explicit");
            let key = if is_skippable { SKIPPABLE } else { "url" };
            let mapping = out.mapping(url.line, key, url.text_or_empty(), Reach::Some);
            mapping.named(source.text_at("name"));
        }
    }
    Ok(())
}

fn variable_for(key: &str) -> String {
    format!("POETRY_{}", env_name(key))
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let variable = out.variable();
    let between = |prefix: &str, suffix: &str| variable.strip_prefix(prefix)?.strip_suffix(suffix);
    if let Some(name) = between("POETRY_REPOSITORIES_", "_URL") {
        out.mapping(0, "url", value, Reach::Some).named(Some(name));
    } else if let Some(name) = between("POETRY_HTTP_BASIC_", "_PASSWORD") {
        let user_variable = format!("POETRY_HTTP_BASIC_{name}_USERNAME");
        out.password_in_variable(value, &user_variable, owner(name));
    } else if let Some(name) = variable.strip_prefix("POETRY_PYPI_TOKEN_") {
        out.token(0, value, owner(name), Scheme::Upload);
    } else if let Some((key, _)) =
        keys_of(SETTINGS[0]).find(|(key, _)| variable_for(key) == variable)
    {
        out.setting(0, &SETTINGS, key, &[value]);
    }
    Ok(())
}

fn project(projector: &mut Projector<'_>) {
    let formats: &[&Format] = &[&CONFIG, &AUTH, &VARIABLE, &PYPROJECT];
    let names = ProjectNames::of(&projector.view.project_sources(formats));
    let is_safe = |name: &str, mapping: Option<&Mapping>| !names.diverts(name, mapping);
    for named in projector.named_tokens(formats, TokenInput::Exported, is_safe) {
        let prefix = format!("POETRY_HTTP_BASIC_{}", env_name(named.name));
        export_login(projector, &prefix, &named.token);
    }
    export_config(projector);
    stop_at_sources_without_login(projector);
    bypass_hidden_files(projector);
}

/// Stops Poetry from falling back to public packages when a source lacks its login, by naming a
/// missing CA bundle for that source. Poetry's error shows the path, which explains why.
fn stop_at_sources_without_login(projector: &mut Projector<'_>) {
    const MAX_SOURCES: usize = 16;
    let project = projector.view.project_sources(&[&PYPROJECT]);
    for mapping in project.mappings().take(MAX_SOURCES) {
        let must_stop = projector.stop_at_forwarding([mapping])
            || (mapping.key == SKIPPABLE && projector.stop_at_shut(&[mapping]).is_some());
        if must_stop && let Some(name) = &mapping.name {
            let variable = format!("POETRY_CERTIFICATES_{}_CERT", env_name(name));
            projector.export_text(&variable, "/registry-preflight/the-login-is-hidden");
        }
    }
}

/// Under `run`, gives Poetry a config folder with only the readable files, because it aborts on an
/// unreadable one. After `eval`, this would also hide the logins from the user's own shell.
fn bypass_hidden_files(projector: &mut Projector<'_>) {
    let stopping = projector.stopping_sources(&[&CONFIG, &AUTH]);
    if stopping.is_empty() || !projector.view.is_under_run() {
        return;
    }
    let readable = projector.view.readable_sources(&[&CONFIG, &AUTH]);
    if !readable.iter().any(|source| source.is(&AUTH)) {
        projector.write(EMPTY_AUTH, "");
    }
    for source in readable {
        let link = if source.is(&AUTH) {
            EMPTY_AUTH
        } else {
            "poetry/config.toml"
        };
        if let Some(path) = source.path() {
            projector.link(link.to_owned(), path.to_owned());
        }
    }
    projector.redirect(&CONFIG_DIR);
    projector.bypass(&stopping);
}

/// Exports Poetry's hidden repositories and settings, except those in the project's `poetry.toml`,
/// which a variable would override.
fn export_config(projector: &mut Projector<'_>) {
    let view = projector.view;
    let in_project = ProjectNames::of(&view.above_user(&[&CONFIG]));
    let sources = view.users_sources(&[&CONFIG, &AUTH, &VARIABLE]);
    let mut mappings = projector.winners(&sources, |mapping| mapping.name.as_deref().map(env_name));
    mappings.retain(|mapping| view.hides(mapping.entry));
    for kept in projector.admit_each(&mappings, TokenInput::None) {
        let name = kept.mapping.name.as_deref().unwrap_or_default();
        if view.source_of(kept.mapping.entry).is(&VARIABLE) || !in_project.defines(name) {
            let variable = format!("POETRY_REPOSITORIES_{}_URL", env_name(name));
            projector.export_text(&variable, kept.spelled());
        }
    }
    let mut settings = projector.settings(&sources, CA_FILE);
    settings.retain(|(setting, _)| view.hides(setting.entry));
    let mut exported = BTreeSet::new();
    for (setting, values) in view.left_open_by_project(&[&CONFIG], settings) {
        let variable = match setting.name.as_str() {
            "" => variable_for(&setting.key),
            name => format!("POETRY_CERTIFICATES_{}_CERT", env_name(name)),
        };
        if exported.insert(variable.clone()) {
            projector.export_text(&variable, &values.join(","));
        }
    }
}
