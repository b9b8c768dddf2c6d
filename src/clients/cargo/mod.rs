//! Finds and reads Cargo's registries and logins. A named registry can be configured through
//! environment variables, but a mirror of crates.io cannot.

pub mod writer;

use std::collections::HashMap;

use super::manifest;
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Folder, Names, Path, Proxy, Text};
use crate::model::{
    Cache, Client, Ecosystem, Kind, Mapping, Owner, Place, ProxySupport, ProxyUse, Quirk, Reach,
    Role, Scheme, Spelling, Unopened,
};
use crate::scan::{ANY_SWITCH, Allowed, Collector, Location, Reader, Scan, keys_of};
use crate::secret::Label;
use crate::syntax::text::Decoding;
use crate::syntax::{Node, Problem, toml};
use crate::text::env_name;

pub static CARGO: Client = Client {
    is_shown_by: |project| project.has_any(&["Cargo.toml"]),
    without_mapping: "will fail on an unknown registry, or bypass your mirror and get a 404 or a stranger's crate from crates.io",
    own_token_variables: Some("CARGO_REGISTRIES_<NAME>_TOKEN"),
    public_hosts: &["index.crates.io", "static.crates.io"],
    caches: &[Cache {
        variables: &[("CARGO_HOME", "")],
        written: "registry",
        holds_sources: true,
        links: &[
            "bin",
            "credentials*",
            "registry/index/*/",
            "registry/cache/*/*.crate",
            "registry/src/*/*",
            "git/db/*",
            "git/checkouts/*/*",
        ],
        quirk: Quirk::LinksFromElsewhere("config*"),
        ..Cache::new("cache", ".cargo", "cargo")
    }],

    proxy_use: ProxyUse {
        variables: &["CARGO_HTTP_PROXY"],
        ..ProxyUse::USUAL
    },
    workspace: Some(("Cargo.toml", "[workspace]")),
    root_files: &["Cargo.lock"],
    proxy_support: ProxySupport::any(Spelling::WholeHeader),
    ..Client::new(&["cargo"], "Cargo", Ecosystem::Cargo)
};

const MAX_INCLUDES: usize = 32;

/// The mapping key for a named registry. `MIRROR` is the key for the mirror of crates.io, and
/// `SOURCE` for a `[source]` table that could be chosen as the mirror.
const INDEX: &str = "index";
const MIRROR: &str = "replace-with";
const SOURCE: &str = "source";
/// Marks a config file that replaces crates.io, whether with a registry or with a folder.
const REPLACES_CRATES_IO: &str = "source.crates-io";

const TOKEN_PROVIDER: &str = "cargo:token";
const PROVIDER: &str = "credential-provider";
const PROVIDERS: &str = "registry.global-credential-providers";

const READERS: &[&Client] = &[&CARGO];
const ANY_FILE: Reader = Reader::new(READERS, collect_file)
    .decoding(Decoding::Strict)
    .credential_store()
    .aborts(READERS)
    .checks_existence()
    .neighbours(&[("bin", false), ("registry", true), ("git", true)]);
static CONFIG: Reader = ANY_FILE;
static CREDENTIALS: Reader = ANY_FILE.unopened(Unopened::WithoutPrivateLogin);
static VARIABLE: Reader = Reader::new(&[&CARGO], collect_variable);
static LOCK_FILE: Reader = Reader::new(&[&CARGO], collect_lock_file).names_hosts_only();

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("http.cainfo", CaFile),
        ("net.git-fetch-with-cli net.offline http.check-revoke", Flag),
        ("registry.default", Names),
        ("http.ssl-version", Choice(&["default", "tlsv1", "tlsv1.0", "tlsv1.1", "tlsv1.2", "tlsv1.3"])),
        ("resolver.incompatible-rust-versions", Choice(&["allow", "fallback"])),
    ],
    &[
        ("http.multiplexing build.incremental term.verbose term.quiet", Flag),
        ("net.retry http.timeout http.low-speed-limit build.jobs", Amount),
        ("build.target-dir build.build-dir install.root", Folder),
        ("build.rustc-wrapper", Path),
        ("term.color term.progress.when", Choice(&["auto", "always", "never"])),
        ("cargo-new.vcs", Choice(&["git", "hg", "pijul", "fossil", "none"])),
        ("http.proxy", Proxy),
        ("http.user-agent build.rustflags build.rustdocflags build.target alias env patch target", Text),
    ],
];
const PROVIDER_SETTINGS: Allowed = [
    &[
        (PROVIDER, Choice(&[TOKEN_PROVIDER])),
        (PROVIDERS, Choice(&[TOKEN_PROVIDER])),
    ],
    &[],
];

fn find(scan: &mut Scan<'_>) {
    let cargo_home = scan.movable("CARGO_HOME", ".cargo");
    let machine = scan.machine;
    // Cargo looks in every folder above the workdir, whatever CARGO_HOME is.
    let mut folders = Vec::new();
    for (depth, folder) in machine.workdir.ancestors().enumerate() {
        let is_projects = depth < scan.usage.folders().len() && folder != machine.home;
        let folder = folder.join(".cargo");
        folders.push(match is_projects {
            true => Location::project(folder),
            false => Location::new(folder, Place::User),
        });
    }
    if !folders.iter().any(|folder| folder.path == cargo_home.path) {
        folders.push(cargo_home.clone());
    }
    let mut room = MAX_INCLUDES;
    for folder in folders.iter().rev() {
        if folder.place == Place::Workdir && !machine.files.exists(&folder.path) {
            continue;
        }
        let has_old_name = read_config(scan, folder.join("config"), &mut room);
        let file = folder.join("config.toml").shadowed_if(has_old_name);
        read_config(scan, file, &mut room);
    }
    for folder in [cargo_home, scan.home(".cargo").shadowed_if(true)] {
        let files = ["credentials", "credentials.toml"].map(|name| folder.join(name));
        scan.first_file(&CREDENTIALS, files);
    }
    scan.variables(&VARIABLE, |name| name.starts_with("CARGO_"));
    scan.nearest_file(&LOCK_FILE, "Cargo.lock");
}

/// Reads a Cargo config file, after the lower-priority files that it includes. Returns whether the
/// file exists.
fn read_config(scan: &mut Scan<'_>, file: Location, room: &mut usize) -> bool {
    let text = scan.text_of(&file).unwrap_or_default();
    let root = toml::parse(&text).unwrap_or(Node::EMPTY);
    for include in root.items_at("include") {
        if *room == 0 {
            break;
        }
        *room -= 1;
        let path = include.text().or(include.text_at("path"));
        if let Some(included) = path.and_then(|path| scan.named_beside(&file, path)) {
            read_config(scan, included, room);
        }
    }
    scan.file(&CONFIG, file)
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = toml::parse(text)?;
    collect_registries(&root, out);
    for (name, registry) in root.entries_at("registries") {
        collect_login(registry, name, out);
    }
    if let Some(registry) = root.get("registry") {
        collect_tokens(registry, &crates_io(), Scheme::Upload, out);
    }
    if let Some(providers) = root.at(PROVIDERS) {
        let (line, all) = (providers.line, providers.items());
        let has_plain = all.iter().any(|one| one.text() == Some(TOKEN_PROVIDER));
        if has_plain {
            out.setting(line, &PROVIDER_SETTINGS, PROVIDERS, &[TOKEN_PROVIDER]);
        }
        if all.len() > usize::from(has_plain) {
            out.provider(line);
        }
    }
    for (table, node) in root.entries() {
        collect_settings(table, node, out);
    }
    Ok(())
}

fn collect_settings(table: &str, node: &Node, out: &mut Collector<'_>) {
    match table {
        "registries" | "include" => {}
        // No environment variable can configure a folder of vendored crates.
        "source" => {
            for (_, source) in node.entries() {
                if source.get("registry").or(source.get(MIRROR)).is_none() {
                    out.leave_out(source.line);
                }
            }
        }
        "registry" => {
            if let Some(name) = node.get("default") {
                out.setting_from(&SETTINGS, "registry.default", name);
            }
        }
        "alias" | "env" | "patch" | "target" => _ = out.setting(node.line, &SETTINGS, table, &[]),
        _ if !node.is_map() => out.leave_out(node.line),
        _ => {
            for (key, node) in node.entries() {
                let key = format!("{table}.{key}");
                let is_path =
                    key == "http.cainfo" || key == "install.root" || key.ends_with("-dir");
                match node.text() {
                    Some(path) if is_path => {
                        let path = beside_cargo_folder(path, out).unwrap_or_default();
                        out.setting(node.line, &SETTINGS, &key, &[&path]);
                    }
                    _ => out.settings_below(&SETTINGS, &key, node),
                }
            }
        }
    }
}

fn collect_registries(root: &Node, out: &mut Collector<'_>) {
    let mirror = mirror_of_crates_io(root);
    let mut is_defined = false;
    for (table, url_key, key) in [
        ("registries", "index", INDEX),
        ("source", "registry", SOURCE),
    ] {
        for (name, registry) in root.entries_at(table) {
            let is_mirror = mirror.is_some_and(|(_, mirror)| mirror == name);
            is_defined |= is_mirror && (table == "source" || registry.get(url_key).is_some());
            let Some(node) = registry.get(url_key) else {
                continue;
            };
            let url = node.text_or_empty();
            if key == INDEX {
                registry_mapping(out, node.line, key, url, Reach::Some).named(Some(name));
            } else if !is_mirror {
                let source = out.mapping(node.line, key, url, Reach::Some);
                source.named(Some(name)).role = Role::Dormant;
                source.is_private = false;
            }
            if is_mirror {
                let mapping = registry_mapping(out, node.line, MIRROR, url, Reach::All);
                mapping.named(Some(name)).role = Role::Mirror;
            }
        }
    }
    let Some((line, name)) = mirror else { return };
    out.mark(REPLACES_CRATES_IO);
    if !is_defined {
        let alias = out.word(line, MIRROR, name).named(Some(name));
        alias.role = Role::Alias;
        alias.reach = Reach::All;
        alias.is_private = true;
    }
}

/// Resolves a relative path as Cargo does, from the folder that contains `.cargo`.
fn beside_cargo_folder(path: &str, out: &Collector<'_>) -> Option<String> {
    if path.is_empty() {
        return None;
    }
    let base = out.path()?.parent()?.parent()?;
    base.join(path).to_str().map(str::to_owned)
}

fn registry_mapping<'a>(
    out: &'a mut Collector<'_>,
    line: u32,
    key: &'static str,
    url: &str,
    reach: Reach,
) -> &'a mut Mapping {
    let mapping = out.mapping(line, key, url, reach);
    let repository = url.trim_end_matches('/').trim_end_matches(".git");
    mapping.is_private &= !repository.ends_with("://github.com/rust-lang/crates.io-index");
    mapping
}

/// Follows the `replace-with` chain from crates.io, and returns the last link's line number and
/// source name.
fn mirror_of_crates_io(root: &Node) -> Option<(u32, &str)> {
    const MAX_CHAIN: usize = 16;
    let sources: HashMap<&str, &Node> = root.entries_at("source").collect();
    let replacement = |name: &str| {
        let node = sources.get(name)?.get(MIRROR)?;
        Some((node.line, node.text()?))
    };
    let chain = std::iter::successors(replacement("crates-io"), |(_, name)| replacement(name));
    chain.take(MAX_CHAIN).last()
}

fn crates_io() -> Owner {
    Owner::Host(Ecosystem::Cargo.default_host())
}

fn collect_tokens(registry: &Node, owner: &Owner, scheme: Scheme, out: &mut Collector<'_>) {
    out.token_at(registry, "token", owner, scheme);
    out.token_at(registry, "secret-key", owner, Scheme::Unknown);
}

fn collect_login(registry: &Node, name: &str, out: &mut Collector<'_>) {
    collect_tokens(registry, &Owner::named(name), Scheme::Verbatim, out);
    let Some(provider) = registry.get(PROVIDER) else {
        return;
    };
    let mut words = provider.items().iter();
    if words.any(|word| word.text() != Some(TOKEN_PROVIDER)) {
        out.credential_elsewhere(provider.line, Owner::named(name));
    } else if let Some(name) = Label::name(name)
        && let Some(setting) = out.setting_from(&PROVIDER_SETTINGS, PROVIDER, provider)
    {
        setting.name = name;
    }
}

fn variable_for(key: &str) -> String {
    format!("CARGO_{}", env_name(key))
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let variable = out.variable();
    let of_registry = variable.strip_prefix("CARGO_REGISTRIES_").unwrap_or("");
    // The `certificates` module reads the variable for the CA bundle.
    let is_own = |&(key, kind): &(&str, Kind)| kind != CaFile && variable_for(key) == variable;
    let mut keys = keys_of(SETTINGS[0]).chain([("http.proxy", Proxy)]);
    if let Some(name) = of_registry.strip_suffix("_INDEX") {
        registry_mapping(out, 0, INDEX, value, Reach::Some).named(Some(name));
    } else if let Some(name) = of_registry.strip_suffix("_TOKEN") {
        out.token(0, value, Owner::named(name), Scheme::Verbatim);
    } else if variable == "CARGO_REGISTRY_TOKEN" {
        out.token(0, value, crates_io(), Scheme::Upload);
    } else if let Some((key, _)) = keys.find(is_own) {
        out.setting(0, &SETTINGS, key, &[value]);
    }
    Ok(())
}

fn collect_lock_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    manifest::downloads(text, &["source"], out)
}
