//! Finds and reads git's URL rewrites and logins. git fetches private Go modules and other clients'
//! git dependencies.

pub mod writer;

use std::path::Path;

use super::logins::is_named_like_a_secret;
use super::{js, manifest, python};
use crate::model::Kind::{Address, CaFile, Flag};
use crate::model::{Client, Ecosystem, Owner, ProxySupport, Reach, Scheme};
use crate::projection::Redirect;
use crate::scan::{Allowed, Collector, Location, Reader, Scan};
use crate::secret::Label;
use crate::syntax::gitconfig::{self, GitVariable};
use crate::syntax::{Cause, Problem, text};

/// The base git client. Each ecosystem has a variant of it, so that all ecosystems share git's
/// logins.
static GIT: Client = Client {
    without_mapping: "will ignore your insteadOf rule and use the original URL",
    proxy_support: ProxySupport {
        posts: true,
        ..ProxySupport::NONE
    },
    ..Client::new(&[], "git", Ecosystem::Go)
};

pub static FOR_GO: Client = fetching_for(Ecosystem::Go);
pub static FOR_NPM: Client = fetching_for(Ecosystem::Npm);
pub static FOR_PYTHON: Client = fetching_for(Ecosystem::Python);
pub static FOR_CARGO: Client = fetching_for(Ecosystem::Cargo);
pub static FOR_RUBY: Client = fetching_for(Ecosystem::Ruby);

const fn fetching_for(ecosystem: Ecosystem) -> Client {
    Client {
        variant_of: Some(&GIT),
        ecosystem,
        ..GIT
    }
}

pub const CLIENTS: &[&Client] = &[&FOR_GO, &FOR_NPM, &FOR_PYTHON, &FOR_CARGO, &FOR_RUBY];

const FILE: &str = "gitconfig";
/// The size limit for the URL in a gitconfig section header, which is processed again for each
/// entry.
const MAX_SUBJECT_BYTES: usize = 8192;
const MAX_INCLUDES: usize = 32;

static GLOBAL: Redirect = Redirect::new("GIT_CONFIG_GLOBAL", FILE);

const ANY_CONFIG: Reader = Reader::new(CLIENTS, collect_config).does_other_work();
static CONFIG: Reader = ANY_CONFIG;
static INCLUDED: Reader = ANY_CONFIG;
static STORE: Reader = Reader::new(CLIENTS, collect_store).credential_store();

/// The project's files that can name a git repository, for each ecosystem.
static DEPENDENCIES: [(Reader, &[&str]); 4] = [
    (
        dependencies(&[&FOR_NPM]),
        &[
            "package.json",
            "package-lock.json",
            "pnpm-lock.yaml",
            "yarn.lock",
        ],
    ),
    (
        dependencies(&[&FOR_PYTHON]),
        &[
            "pyproject.toml",
            "requirements.txt",
            "Pipfile",
            "uv.lock",
            "poetry.lock",
        ],
    ),
    (dependencies(&[&FOR_CARGO]), &["Cargo.toml", "Cargo.lock"]),
    (dependencies(&[&FOR_RUBY]), &["Gemfile", "Gemfile.lock"]),
];

const fn dependencies(client: &'static [&'static Client]) -> Reader {
    Reader::new(client, collect_dependencies).names_hosts_only()
}

pub(super) const INSTEAD_OF: &str = "insteadOf";
/// The git settings that may be projected. An `insteadOf` rule that keeps the same host counts as a
/// setting, named after the URL prefix that it replaces.
const SETTINGS: Allowed = [
    &[],
    &[
        (INSTEAD_OF, Address),
        ("sslCAInfo", CaFile),
        ("sslVerify", Flag),
    ],
];
/// The usual prefix of an SSH URL. `git@` is not a secret, but a `Label` may not contain it.
const SSH_START: &str = "ssh://git@";

fn find(scan: &mut Scan<'_>) {
    let named = scan.named_by(GLOBAL.variable);
    let usual = [
        scan.config_home().join("git/config"),
        scan.home(".gitconfig"),
    ];
    let is_replaced = named.is_some();
    let usual = usual.map(|file| file.shadowed_if(is_replaced));
    for file in named.into_iter().chain(usual) {
        if scan.file(&CONFIG, file.clone()) {
            follow(scan, file);
        }
    }
    scan.file(&STORE, scan.home(".git-credentials"));
    scan.file(&STORE, scan.config_home().join("git/credentials"));
    for (reader, names) in &DEPENDENCIES {
        for name in *names {
            scan.project_files(reader, name);
        }
    }
}

/// Reads the files that a gitconfig includes, and the credential stores that its helpers name.
fn follow(scan: &mut Scan<'_>, config: Location) {
    let mut pending = vec![config];
    let mut followed = 0;
    while let Some(file) = pending.pop() {
        let entries = gitconfig::parse(&scan.text_of(&file).unwrap_or_default());
        for entry in entries.unwrap_or_default() {
            let is_include = entry.section.name.starts_with("include") && entry.key == "path";
            let included = is_include.then_some(entry.value.as_str());
            let Some(path) = included.or_else(|| store_path(&entry)) else {
                continue;
            };
            followed += 1;
            if followed > MAX_INCLUDES {
                return;
            }
            let path = match file.path.parent() {
                Some(folder) if !path.starts_with('~') => folder.join(path),
                _ => Path::new(path).to_owned(),
            };
            let named = scan.named_in(&file, &path);
            if !is_include {
                scan.file(&STORE, named);
            } else if scan.file(&INCLUDED, named.clone()) {
                pending.push(named);
            }
        }
    }
}

fn store_path(entry: &GitVariable) -> Option<&str> {
    if entry.section.name != "credential" || entry.key != "helper" {
        return None;
    }
    let option = entry.value.strip_prefix("store")?.trim_start();
    let path = option.strip_prefix("--file")?;
    Some(path.trim_start_matches(['=', ' ']))
}

fn collect_config(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for entry in gitconfig::parse(text)? {
        if entry.section.subject.len() > MAX_SUBJECT_BYTES {
            return Err(Cause::TooManyValues.at(entry.line));
        }
        match (entry.section.name.as_str(), entry.key.as_str()) {
            ("url", "insteadof") => collect_rule(&entry, out),
            ("url", _) => out.inert_address(entry.line, &entry.section.subject),
            ("http", "proxy") => out.inert_address(entry.line, &entry.value),
            ("http", "extraheader") => collect_header(&entry, out),
            ("http", "sslcainfo") => collect_tls(&entry, "sslCAInfo", out),
            ("http", "sslverify") => collect_tls(&entry, "sslVerify", out),
            ("credential", "helper") => collect_helper(&entry, out),
            _ => {}
        }
    }
    Ok(())
}

/// Returns the owner of a login that git stores for `url`. The host need not be a package registry.
fn machine(line: u32, url: &str, out: &mut Collector<'_>) -> Owner {
    let host = out.address(line, origin_of(url)).host;
    host.map_or(Owner::Unknown, |host| Owner::Machine(Some(host)))
}

/// Strips the path from a repository URL. The path is irrelevant to the login, and may end in
/// `@tag` or look like a token.
fn origin_of(url: &str) -> &str {
    let after_scheme = url.find("//").map(|at| at + 2);
    let start = url.rfind('@').or(after_scheme).unwrap_or(0);
    &url[..url[start..].find('/').map_or(url.len(), |at| start + at)]
}

fn collect_rule(entry: &GitVariable, out: &mut Collector<'_>) {
    let (base, replaced) = (entry.section.subject.as_str(), entry.value.as_str());
    if !base.starts_with("http") {
        return;
    }
    let address = out.machine_address(entry.line, base);
    let (Some(host), Ok(url)) = (address.host, address.url) else {
        return;
    };
    let (section, name) = match replaced.strip_prefix(SSH_START) {
        Some(rest) => (SSH_START, rest),
        None => ("", replaced),
    };
    let Some(name) = Label::name(name) else {
        return out.inert_address(entry.line, replaced);
    };
    let is_mirror = name.starts_with("http") && !name.to_ascii_lowercase().contains(host.name());
    if is_mirror {
        out.mapping(entry.line, INSTEAD_OF, url.spelled(), Reach::Some)
            .in_section(&name);
    } else if let Some(rule) = out.setting(entry.line, &SETTINGS, INSTEAD_OF, &[url.spelled()]) {
        rule.section = section;
        rule.name = name;
    }
}

fn collect_header(entry: &GitVariable, out: &mut Collector<'_>) {
    let Some((name, value)) = entry.value.split_once(':') else {
        return;
    };
    let is_authorization = name.trim().eq_ignore_ascii_case("authorization");
    if !is_authorization && !is_named_like_a_secret(name.trim()) {
        return;
    }
    let owner = machine(entry.line, &entry.section.subject, out);
    if let Some(login) = out.credential(entry.line, "", value.trim(), owner)
        && is_authorization
    {
        login.sent_as(Scheme::Verbatim);
    }
}

fn collect_tls(entry: &GitVariable, key: &str, out: &mut Collector<'_>) {
    if let Some(name) = Label::name(&entry.section.subject)
        && let Some(setting) = out.setting(entry.line, &SETTINGS, key, &[&entry.value])
    {
        setting.name = name;
    }
}

/// Records a host-specific credential helper as that host's login. The `store` helper is skipped,
/// because its file is read as a separate source.
fn collect_helper(entry: &GitVariable, out: &mut Collector<'_>) {
    let url = &entry.section.subject;
    if url.is_empty() || entry.value.is_empty() || entry.value.starts_with("store") {
        return;
    }
    let owner = machine(entry.line, url, out);
    if owner != Owner::Unknown {
        out.credential_elsewhere(entry.line, owner);
    }
}

fn collect_store(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (line, url) in text::lines(text) {
        // git writes the colon before a port in percent-encoding.
        let (login, host) = url.trim().rsplit_once('@').unwrap_or_default();
        let url = format!("{login}@{}", host.replace("%3a", ":").replace("%3A", ":"));
        out.machine_address(line, origin_of(&url));
    }
    Ok(())
}

fn collect_dependencies(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let name = out.path().and_then(Path::file_name).unwrap_or_default();
    match name.to_str().unwrap_or_default() {
        "package.json" => manifest::repositories(&js::dependencies_in(text), "*", out),
        "package-lock.json" => manifest::repositories(text, "resolved", out),
        "pyproject.toml" => manifest::repositories(&python::git_requirements_in(text), "*", out),
        "Cargo.toml" | "Gemfile" | "Pipfile" => manifest::repositories(text, "git", out),
        _ => manifest::repositories(text, "*", out),
    }
}
