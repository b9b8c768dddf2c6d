//! Reads and projects Bundler's mirrors and logins. Bundler's keys spell `.` as `__` and `-` as
//! `___`.

use std::collections::{BTreeMap, BTreeSet};

use super::WITHOUT_MAPPING;
use crate::clients::manifest;
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Folder, Names, Text};
use crate::model::{
    Cache, Client, Ecosystem, Owner, ProxySupport, Quirk, Reach, Role, Scheme, Source,
};
use crate::projection::{ClientSpec, Obstacle, Part, Projector, Redirect, TokenInput};
use crate::scan::{ANY_SWITCH, Allowed, Collector, Reader, Scan};
use crate::secret::{Flaw, Host};
use crate::syntax::json::quote;
use crate::syntax::text::{Decoding, lines};
use crate::syntax::{Cause, Pair, Problem, yaml};
use crate::text::encoding::percent_decode;
use crate::text::is_variable_name;

pub static BUNDLER: Client = Client {
    programs: &["bundle"],
    is_shown_by: |project| project.has_any(&["Gemfile", "gems.rb"]),
    without_mapping: WITHOUT_MAPPING,
    own_token_variables: Some("BUNDLE_<HOST>"),
    public_hosts: &["rubygems.org", "index.rubygems.org"],
    caches: &[
        Cache {
            variables: &[("BUNDLE_PATH", ""), ("GEM_HOME", "")],
            setting: "path",
            is_exported: false,
            ..Cache::new("folder for gems", ".gem", "gems")
        },
        // Bundler tolerates this cache on a read-only file system, but fails if access is denied.
        Cache {
            variables: &[("BUNDLE_USER_CACHE", ""), ("BUNDLE_USER_HOME", "cache")],
            is_for_some_versions: true,
            quirk: Quirk::AlsoMoves("GEM_SPEC_CACHE", "specs"),
            ..Cache::new("cache", ".bundle/cache", "bundler")
        },
        Cache::temporary(&[WRAPPER]),
    ],
    root_files: &["Gemfile", "gems.rb"],
    proxy_support: ProxySupport::INJECTED,
    ..Client::new(&["bundler", "bundle"], "Bundler", Ecosystem::Ruby)
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&BUNDLER],
    find,
    project,
    files: &[FILE, CA_FILE, WRAPPER],
    redirects: &[&USER_CONFIG],
};

const FILE: &str = "bundle-config";
const WRAPPER: &str = "bin/bundle";
const CA_FILE: &str = "bundle-ca.certs";
/// The environment variable that names a replacement for the project's `.bundle` folder.
const APP_CONFIG: &str = "BUNDLE_APP_CONFIG";
const PREFIX: &str = "BUNDLE_";

static USER_CONFIG: Redirect = Redirect::new("BUNDLE_USER_CONFIG", FILE);

static CONFIG: Reader = Reader::new(&[&BUNDLER], collect_file)
    .decoding(Decoding::Strict)
    .credential_store();
static GEMFILE: Reader = Reader::new(&[&BUNDLER], collect_gemfile).names_hosts_only();
static VARIABLE: Reader = Reader::new(&[&BUNDLER], collect_variable);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("ssl_ca_cert", CaFile),
        ("ssl_verify_mode cooldown", Amount),
        ("frozen deployment force_ruby_platform disable_checksum_validation", Flag),
        ("without with only", Names),
    ],
    &[
        ("jobs retry timeout redirect", Amount),
        ("gem.mit gem.coc gem.changelog gem.bundle silence_root_warning ignore_messages", Flag),
        ("gem.test", Choice(&["rspec", "minitest", "test-unit", "false"])),
        ("gem.ci", Choice(&["github", "gitlab", "circle", "false"])),
        ("gem.linter", Choice(&["rubocop", "standard", "false"])),
        ("path cache_path bin", Folder),
        ("user_agent gem.push_key", Text),
    ],
];

/// The Bundler settings whose names contain a dot, and so could be mistaken for hosts.
#[rustfmt::skip]
const DOTTED_SETTINGS: [&str; 14] = [
    "build.", "local.", "path.", "github.https", "git.allow", "gem.ci", "gem.coc", "gem.linter",
    "gem.mit", "gem.test", "gem.changelog", "gem.rubocop", "gem.push_key", "gem.bundle",
];

fn find(scan: &mut Scan<'_>) {
    let in_user_home = scan.movable("BUNDLE_USER_HOME", ".bundle").join("config");
    let named = scan
        .named_by(USER_CONFIG.variable)
        .filter(|named| named.path != in_user_home.path);
    scan.file(&CONFIG, named.unwrap_or(in_user_home));
    scan.file(&CONFIG, scan.home(".bundle/config").shadowed_if(true));
    match scan.named_by(APP_CONFIG) {
        Some(folder) => _ = scan.file(&CONFIG, folder.join("config")),
        None => scan.project_files(&CONFIG, ".bundle/config"),
    }
    for name in ["Gemfile", "Gemfile.lock", "gems.rb", "gems.locked"] {
        scan.nearest_file(&GEMFILE, name);
    }
    scan.variables(&VARIABLE, |name| {
        name.starts_with(PREFIX) && name.contains("__")
    });
}

fn collect_gemfile(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    manifest::downloads(text, &["source", "remote"], out)
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let read =
        |pair: &Pair, out: &mut Collector<'_>| collect_pair(pair.line, &pair.key, &pair.value, out);
    out.last_of_each(&pairs_of(text)?, |pair| pair.key.as_str(), read);
    Ok(())
}

/// Parses a Bundler config as YAML, or else line by line. Bundler accepts some invalid YAML, such
/// as an unquoted value that starts with `@`.
fn pairs_of(text: &str) -> Result<Vec<Pair>, Problem> {
    let pair = |line, key: &str, value: &str| Pair {
        line,
        key: key.to_owned(),
        value: value.to_owned(),
    };
    let problem = match yaml::parse(text) {
        Ok(root) => {
            let pairs = root
                .entries()
                .filter_map(|(key, node)| Some(pair(node.line, key, node.text()?)));
            return Ok(pairs.collect());
        }
        Err(problem) => problem,
    };
    let mut pairs = Vec::new();
    for (line, content) in lines(text) {
        if let Some((key, value)) = content.split_once(": ") {
            pairs.push(pair(line, key, value.trim().trim_matches(['"', '\''])));
        }
    }
    if pairs.is_empty() || !matches!(problem.cause, Cause::Syntax(_)) {
        return Err(problem);
    }
    Ok(pairs)
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    collect_pair(0, &out.variable(), value, out);
    Ok(())
}

fn decode_key(key: &str) -> String {
    key.replace("___", "-")
        .replace("__", ".")
        .to_ascii_lowercase()
}

fn encode_key(key: &str) -> String {
    let encoded = key.replace('.', "__").replace('-', "___");
    format!("{PREFIX}{}", encoded.to_ascii_uppercase())
}

fn collect_pair(line: u32, key: &str, value: &str, out: &mut Collector<'_>) {
    let Some(key) = key.strip_prefix(PREFIX).map(decode_key) else {
        return;
    };
    let is_dotted_setting =
        |start: &&str| key == *start || (start.ends_with('.') && key.starts_with(start));
    let is_setting = DOTTED_SETTINGS.iter().any(is_dotted_setting) || value.parse::<bool>().is_ok();
    let is_host = key.contains(['.', ':']) || key == "localhost";
    match key.strip_prefix("mirror.") {
        Some(source) if source.ends_with(".fallback_timeout") => out.leave_out(line),
        Some(source) => collect_mirror(line, source, value, out),
        None if key == "ssl_client_cert" => _ = out.credential_elsewhere(line, Owner::Default),
        None if is_host && !is_setting => collect_login(line, &key, value, out),
        None => _ = out.setting(line, &SETTINGS, &key, &[value]),
    }
}

/// Collects a Bundler login: either `user:password`, or a token that is sent as the user name.
/// Bundler percent-decodes both.
fn collect_login(line: u32, place: &str, value: &str, out: &mut Collector<'_>) {
    let host = if place.contains("://") {
        out.address(line, place).host
    } else {
        Host::parse(place)
    };
    let owner = match host {
        Some(host) if host.has_own_port() => Owner::Host(host),
        Some(host) => Owner::HostName(host),
        None => Owner::Unknown,
    };
    out.learn(value);
    match value.split_once(':') {
        Some((user, password)) if !["", "x-oauth-basic"].contains(&password) => {
            let (user, password) = (percent_decode(user), percent_decode(password));
            out.password(line, "", &user, &password, owner);
        }
        _ => {
            out.learn(value.split(':').next().unwrap_or_default());
            out.token(line, &percent_decode(value), owner, Scheme::Pair);
        }
    }
}

fn collect_mirror(line: u32, source: &str, value: &str, out: &mut Collector<'_>) {
    let mut host = Host::parse(source);
    let mut is_writable = true;
    if source.contains("://") {
        let address = out.address(line, source);
        host = address.host;
        is_writable = address.url.is_ok() && !source.contains('@');
    }
    let is_for_all = source == "all" || host.is_some_and(|host| !Ecosystem::Ruby.is_private(&host));

    let mapping = out.mapping(line, "mirror", value, Reach::all_if(is_for_all));
    if is_for_all {
        mapping.role = Role::Mirror;
    }
    if is_writable {
        mapping.in_section(source);
    } else {
        mapping.target = Err(Flaw::BadName);
    }
}

fn project(projector: &mut Projector<'_>) {
    export_tokens(projector);
    let mut written = projector.view.users_sources(&[&CONFIG, &VARIABLE]);
    written.retain(|source| {
        let is_replaced = source.path().is_some() && !source.is_moved_by(APP_CONFIG);
        is_replaced || projector.view.is_hidden(source)
    });
    if !projector.view.hides_any(&written) || !projector.may_replace(&written) {
        return;
    }
    let mirrors = projector.winners(&written, |mapping| &mapping.section);
    let line = |key: &str, value: &str| format!("{}: {}\n", encode_key(key), quote(value));
    let mut text = String::new();
    for kept in projector.admit_each(&mirrors, TokenInput::None) {
        text += &line(&format!("mirror.{}", kept.mapping.section), kept.spelled());
    }
    for (setting, values) in projector.settings(&written, CA_FILE) {
        text += &line(&setting.key, &values.concat());
    }
    if !text.is_empty() {
        projector.provide(&USER_CONFIG, &text);
    }
}

/// Exports a `BUNDLE_<HOST>` login for each host with a token. A Gemfile names its own sources, so
/// no mirror is needed.
fn export_tokens(projector: &mut Projector<'_>) {
    if !projector.forwards_tokens() {
        return;
    }
    let project = projector.view.project_sources(&[&CONFIG, &GEMFILE]);
    let mut hosts: BTreeMap<&Host, &Source> = BTreeMap::new();
    let users = projector.view.users_sources(&[&CONFIG, &VARIABLE]);
    for &source in project.iter().chain(&users) {
        let of_mappings = source.mappings.iter().flat_map(|mapping| &mapping.host);
        let of_logins = source.logins().flat_map(|login| &login.host);
        hosts.extend(of_mappings.chain(of_logins).map(|host| (host, source)));
    }
    let diverted = diverted_names(projector, &project);
    for (host, source) in hosts {
        let variable = encode_key(host.name());
        if diverted.contains(host.name()) {
            projector.withhold_all(source, host);
        } else if is_variable_name(&variable)
            && let Some(spec) = projector.specs_of(host).first()
            && let Some(token) = projector.token(source, spec, TokenInput::InUrl(":="))
        {
            let mut value = vec![token.part()];
            if token.user.is_some() {
                value.splice(0..0, [token.user_in_url(""), Part::text(":")]);
            }
            projector.export(&variable, value);
        }
    }
}

/// Returns the host names that the project contacts over plain HTTP although the user does not.
/// Bundler would send their logins over either scheme.
fn diverted_names<'a>(projector: &mut Projector<'a>, project: &[&'a Source]) -> BTreeSet<&'a str> {
    BTreeSet::from_iter(
        projector
            .downgraded_hosts(project)
            .into_iter()
            .map(Host::name),
    )
}

/// Gives Bundler a writable `GEM_HOME` to install into. The user's installed gems stay on
/// `GEM_PATH`, where a trailing colon adds Ruby's default folders.
pub fn give_gem_folder(projector: &mut Projector<'_>) {
    let cache = &BUNDLER.caches[0];
    let Some(users) = projector.closed_cache(&BUNDLER, cache) else {
        return;
    };
    let outside = projector.view.outside;
    if users == outside.folder_from("GEM_HOME", cache.on_linux) {
        let own = format!("\"$caches/{}\"", cache.folder);
        projector.serve(Ecosystem::Ruby);
        projector.with_caches(&format!("if [ \"${{GEM_HOME-}}\" != {own} ]; then\n  give GEM_PATH \"${{GEM_HOME:+$GEM_HOME:}}${{GEM_PATH:+$GEM_PATH:}}\"{own}:\n  give GEM_HOME {own}\nfi\n"));
        projector.remove_obstacle(&BUNDLER, Obstacle::Cache(cache.title));
    }
}
