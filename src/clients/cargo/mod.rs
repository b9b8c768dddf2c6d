//! Cargo. A named registry has variables of its own; a mirror of crates.io has none.

mod writer;

use std::collections::HashMap;

use super::manifest::{self, Fetcher};
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Folder, Names, Path, Proxy, Text};
use crate::model::{
    Cache, Client, Ecosystem, Kind, Mapping, Owner, Place, ProxySupport, ProxyUse, Quirk, Reach,
    Role, Scheme, Spelling, Unopened,
};
use crate::projection::ClientSpec;
use crate::scan::{ANY_SWITCH, Allowed, Collector, Location, Reader, Scan, keys_of};
use crate::secret::Label;
use crate::syntax::text::Decoding;
use crate::syntax::{Node, Problem, toml};
use crate::text::env_name;

pub static CARGO: Client = Client {
    is_shown_by: |project| project.has_any(&["Cargo.toml"]),
    without_mapping: "will stop at a registry that it does not know, or ask crates.io in a mirror's place and get a 404 or a stranger's crate",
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

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&CARGO],
    find,
    project: writer::project,
    files: &[FILE, CA_FILE, WRAPPER],
    redirects: &[],
};

const FILE: &str = "cargo-config.toml";
const CA_FILE: &str = "cargo-ca.certs";
const WRAPPER: &str = "bin/cargo";
const MAX_INCLUDES: usize = 32;

/// The keys of a mapping: a registry, the mirror of crates.io, and a source that may be chosen as
/// one.
const INDEX: &str = "index";
const MIRROR: &str = "replace-with";
const SOURCE: &str = "source";
/// The file replaces crates.io with something, which may be a folder.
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
        let place = if is_projects {
            Place::Workdir
        } else {
            Place::User
        };
        folders.push(Location::new(folder.join(".cargo"), place));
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
        read_config(
            scan,
            folder.join("config.toml").shadowed_if(has_old_name),
            &mut room,
        );
    }
    for folder in [cargo_home, scan.home(".cargo").shadowed_if(true)] {
        let has_old_name = scan.file(&CREDENTIALS, folder.join("credentials"));
        scan.file(
            &CREDENTIALS,
            folder.join("credentials.toml").shadowed_if(has_old_name),
        );
    }
    scan.variables(&VARIABLE, |name| name.starts_with("CARGO_"));
    scan.nearest_file(&LOCK_FILE, "Cargo.lock");
}

/// Reads a file after those that it includes, which it outranks. Says whether it is there.
fn read_config(scan: &mut Scan<'_>, file: Location, room: &mut usize) -> bool {
    let text = scan.text_of(&file).unwrap_or_default();
    let root = toml::parse(&text).unwrap_or(Node::EMPTY);
    for include in root.items_at("include") {
        if *room == 0 {
            break;
        }
        *room -= 1;
        if let (Some(path), Some(folder)) = (
            include.text().or(include.text_at("path")),
            file.path.parent(),
        ) {
            read_config(scan, scan.named_in(&file, &folder.join(path)), room);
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
        let has_plain = providers
            .items()
            .iter()
            .any(|one| one.text() == Some(TOKEN_PROVIDER));
        if has_plain {
            out.setting(
                providers.line,
                &PROVIDER_SETTINGS,
                PROVIDERS,
                &[TOKEN_PROVIDER],
            );
        }
        if providers.items().len() > usize::from(has_plain) {
            out.provider(providers.line);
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
        // A folder of vendored crates has no variable.
        "source" => {
            for (_, source) in node
                .entries()
                .filter(|(_, own)| own.get("registry").or(own.get(MIRROR)).is_none())
            {
                out.leave_out(source.line);
            }
        }
        "registry" => {
            _ = node
                .get("default")
                .map(|name| out.setting_from(&SETTINGS, "registry.default", name))
        }
        "alias" | "env" | "patch" | "target" => _ = out.setting(node.line, &SETTINGS, table, &[]),
        _ if !node.is_map() => out.leave_out(node.line),
        _ => {
            for (key, node) in node.entries() {
                let key = format!("{table}.{key}");
                match node.text() {
                    Some(path)
                        if key == "http.cainfo"
                            || key.ends_with("-dir")
                            || key == "install.root" =>
                    {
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
            let url = node.text().unwrap_or_default();
            if key == INDEX {
                registry_mapping(out, node.line, key, url, Reach::Some).named(Some(name));
            } else if !is_mirror {
                let source = out
                    .mapping(node.line, key, url, Reach::Some)
                    .named(Some(name));
                source.role = Role::Dormant;
                source.is_private = false;
            }
            if is_mirror {
                registry_mapping(out, node.line, MIRROR, url, Reach::All)
                    .named(Some(name))
                    .role = Role::Mirror;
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

/// Cargo takes a relative path from the folder that holds `.cargo`.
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

/// The line and the name at the end of the chain of `replace-with` that starts at crates.io.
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
    Owner::of(Ecosystem::Cargo.default_host())
}

fn collect_tokens(registry: &Node, owner: &Owner, scheme: Scheme, out: &mut Collector<'_>) {
    if let Some(token) = out.credential_at(registry, "token", owner) {
        token.sent_as(scheme);
    }
    out.credential_at(registry, "secret-key", owner);
}

fn collect_login(registry: &Node, name: &str, out: &mut Collector<'_>) {
    collect_tokens(registry, &Owner::named(name), Scheme::Verbatim, out);
    let Some(provider) = registry.get(PROVIDER) else {
        return;
    };
    if provider
        .items()
        .iter()
        .any(|word| word.text() != Some(TOKEN_PROVIDER))
    {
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
    let named = |suffix: &str| {
        variable
            .strip_prefix("CARGO_REGISTRIES_")?
            .strip_suffix(suffix)
    };
    let (owner, scheme) = match (named("_INDEX"), named("_TOKEN")) {
        (Some(name), _) => {
            registry_mapping(out, 0, INDEX, value, Reach::Some).named(Some(name));
            return Ok(());
        }
        (_, Some(name)) => (Owner::named(name), Scheme::Verbatim),
        _ if variable == "CARGO_REGISTRY_TOKEN" => (crates_io(), Scheme::Upload),
        _ => {
            // The CA bundle's variable is read with the others of its kind.
            let is_own =
                |&(key, kind): &(&str, Kind)| kind != CaFile && variable_for(key) == variable;
            if let Some((key, _)) = keys_of(SETTINGS[0])
                .chain([("http.proxy", Proxy)])
                .find(is_own)
            {
                out.setting(0, &SETTINGS, key, &[value]);
            }
            return Ok(());
        }
    };
    if let Some(token) = out.credential(0, "token", value, owner) {
        token.sent_as(scheme);
    }
    Ok(())
}

fn collect_lock_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    manifest::collect(text, &["source"], Fetcher::Client, out);
    Ok(())
}
