//! Finds and reads uv's configuration. The projection is added through `XDG_CONFIG_DIRS`, because
//! `UV_CONFIG_FILE` would drop the project's settings.

mod logins;
pub mod writer;

use super::{collect_lock_file, installer, pyproject_mentions};
use crate::clients::url_list;
use crate::model::Kind::{Amount, Choice, Flag, Folder, Names, NoProxy, Proxy, Text};
use crate::model::{Cache, Client, ForLoopback, Owner, ProxySupport, ProxyUse, Reach};
use crate::projection::Redirect;
use crate::scan::{ANY_SWITCH, Allowed, Collector, Reader, Scan};
use crate::secret::Label;
use crate::syntax::text::Decoding;
use crate::syntax::{Cause, Node, Problem, toml};

pub static UV: Client = Client {
    is_shown_by: |project| {
        project.has_any(&["uv.lock", "uv.toml"]) || pyproject_mentions(project, "[tool.uv")
    },
    own_token_variables: Some("UV_INDEX_<NAME>_USERNAME and _PASSWORD"),
    caches: &[Cache {
        variables: &[("UV_CACHE_DIR", ""), ("XDG_CACHE_HOME", "uv")],
        setting: "cache-dir",
        ..Cache::new("cache", ".cache/uv", "uv")
    }],
    // `uvx` locks this folder, even for a tool that it does not keep.
    minor_caches: &[Cache {
        variables: &[("UV_TOOL_DIR", ""), ("XDG_DATA_HOME", "uv/tools")],
        links: &["*"],
        ..Cache::new("tools", ".local/share/uv/tools", "uv-tools")
    }],
    workspace: Some(("pyproject.toml", "[tool.uv.workspace]")),
    proxy_use: ProxyUse {
        for_loopback: ForLoopback::Wrapper(WRAPPERS[0]),
        ..ProxyUse::USUAL
    },
    root_files: &["uv.lock"],
    proxy_support: ProxySupport {
        sends_bearer_placeholder: true,
        ..ProxySupport::INJECTED
    },
    ..installer(&["uv"], "uv")
};

const FILE: &str = "config-dir/uv/uv.toml";
const WRAPPERS: [&str; 2] = ["bin/uv", "bin/uvx"];
/// uv's keyring variable. It is read last, because it applies to the indexes of all other sources.
const KEYRING: &str = "UV_KEYRING_PROVIDER";

/// The `UV_CONFIG_FILE` redirect, used only if the user already sets that variable. uv then reads
/// no other file, and aborts if the named one is missing.
static CONFIG_FILE: Redirect = Redirect::new("UV_CONFIG_FILE", FILE);

const READERS: &[&Client] = &[&UV];

static CONFIG: Reader = Reader::new(READERS, collect_config)
    .decoding(Decoding::Strict)
    .credential_store();
static PYPROJECT: Reader = Reader::new(READERS, collect_pyproject).decoding(Decoding::Strict);
static STORE: Reader = Reader::new(READERS, collect_store)
    .decoding(Decoding::Strict)
    .credential_store();
static LOCK_FILE: Reader = Reader::new(READERS, collect_lock_file).names_hosts_only();
static VARIABLE: Reader = Reader::new(READERS, collect_variable);

const URL_KEYS: [(&str, Reach); 3] = [
    ("index-url", Reach::All),
    ("extra-index-url", Reach::InTurn),
    ("find-links", Reach::InTurn),
];
const INDEX_DETAILS: [&str; 4] = ["default", "explicit", "format", "authenticate"];
const DETAIL_VALUES: [&str; 7] = ["true", "false", "simple", "flat", "auto", "always", "never"];
const ERROR_CODES: &str = "ignore-error-codes";
const EXCLUDE_NEWER: &str = "exclude-newer";
/// uv's table of per-package date limits. Each entry becomes a setting named after its package.
const EXCEPTIONS: &str = "exclude-newer-package";

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("native-tls system-certs no-index offline no-build no-binary require-hashes", Flag),
        ("exclude-newer exclude-newer-package", Amount),
        ("allow-insecure-host no-build-package no-binary-package only-binary", Names),
        ("index-strategy", Choice(&["first-index", "unsafe-first-match", "unsafe-best-match"])),
        ("prerelease", Choice(&["disallow", "allow", "if-necessary", "explicit", "if-necessary-or-explicit"])),
        ("resolution", Choice(&["highest", "lowest", "lowest-direct"])),
        ("python-downloads", Choice(&["automatic", "manual", "never"])),
        ("python-preference", Choice(&["only-managed", "managed", "system", "only-system"])),
    ],
    &[
        ("compile-bytecode no-cache preview", Flag),
        ("concurrent-downloads concurrent-builds concurrent-installs", Amount),
        ("cache-dir", Folder),
        ("link-mode", Choice(&["clone", "copy", "hardlink", "symlink"])),
        ("fork-strategy", Choice(&["fewest", "requires-python"])),
        ("add-bounds", Choice(&["lower", "major", "minor", "exact"])),
        ("trusted-publishing", Choice(&["automatic", "always", "never"])),
        ("keyring-provider", Choice(&["disabled"])),
        ("http-proxy https-proxy", Proxy),
        ("no-proxy", NoProxy),
        ("publish-url check-url python-install-mirror pypy-install-mirror", Text),
        ("required-version config-settings", Text),
    ],
];
const NO_LIMIT: Allowed = [&[(EXCEPTIONS, Flag)], &[]];
/// The uv settings whose `UV_*` variables take the same values as their config keys.
const IN_VARIABLES: [&str; 7] = [
    "index-strategy",
    EXCLUDE_NEWER,
    "native-tls",
    "system-certs",
    "offline",
    "no-build",
    "prerelease",
];

fn find(scan: &mut Scan<'_>) {
    let named = scan.named_by(CONFIG_FILE.variable);
    let is_replaced = named.is_some();
    let in_config_dirs = scan.in_config_dirs("uv/uv.toml").into_iter();
    for file in in_config_dirs.chain([scan.system("uv/uv.toml")]) {
        // Only the first system file counts.
        if scan.file(&CONFIG, file.shadowed_if(is_replaced)) {
            break;
        }
    }
    if let Some(named) = named {
        scan.file(&CONFIG, named);
    }
    let usual = scan.config_home().join("uv/uv.toml");
    scan.file(&CONFIG, usual.shadowed_if(is_replaced));
    find_store(scan);
    scan.project_files(&PYPROJECT, "pyproject.toml");
    scan.project_files(&CONFIG, "uv.toml");
    scan.nearest_file(&LOCK_FILE, "uv.lock");
    scan.nearest_file(&LOCK_FILE, "pylock.toml");
    scan.variables(&VARIABLE, |name| name.starts_with("UV_") && name != KEYRING);
    scan.variables(&VARIABLE, |name| name == KEYRING);
}

/// Reads uv's credential stores. uv uses only the first, but the others can still leak.
fn find_store(scan: &mut Scan<'_>) {
    let older = scan.home("Library/Application Support/uv");
    let has_older = scan.machine.is_macos && scan.machine.files.exists(&older.path);
    let usual = scan.movable("XDG_DATA_HOME", ".local/share");
    let stores = [
        scan.named_by("UV_CREDENTIALS_DIR"),
        has_older.then(|| older.join("credentials")),
        Some(usual.join("uv/credentials")),
    ];
    for (rank, store) in stores.into_iter().flatten().enumerate() {
        scan.file(&STORE, store.join("credentials.toml").shadowed_if(rank > 0));
    }
}

fn collect_config(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = toml::parse(text)?;
    // uv stops at an unknown key. Versions add keys, but none that is spelled like `index_url`.
    let is_misspelled = |key: &str| key.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    let misspelled = root.entries().find(|(key, _)| is_misspelled(key));
    out.ignoring_if(misspelled.is_some(), |out| collect_root(&root, out));
    match misspelled {
        Some((_, node)) => Err(Cause::Syntax("uv configuration").at(node.line)),
        None => Ok(()),
    }
}

fn collect_pyproject(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if let Some(table) = toml::parse(text)?.at("tool.uv") {
        collect_root(table, out);
    }
    Ok(())
}

fn collect_root(root: &Node, out: &mut Collector<'_>) {
    collect_table(root, "", out);
    let provider = root.get("keyring-provider");
    if let Some(provider) = provider.or(root.at("pip.keyring-provider"))
        && provider.text() == Some("subprocess")
    {
        out.provider(provider.line);
    }
}

fn collect_table(table: &Node, section: &'static str, out: &mut Collector<'_>) {
    for (key, node) in table.entries() {
        match (key, URL_KEYS.into_iter().find(|(known, _)| *known == key)) {
            ("index", _) => {
                for index in node.items() {
                    collect_index(index, out);
                }
            }
            ("pip", _) if section.is_empty() => collect_table(node, "pip", out),
            ("keyring-provider", _) if node.text() == Some("subprocess") => {}
            (EXCEPTIONS, _) => collect_exceptions(node, section, out),
            (_, Some((key, reach))) => {
                for item in node.items() {
                    let url = item.text_or_empty();
                    out.mapping_or_word(item.line, key, url, reach)
                        .in_section(section);
                }
            }
            _ => {
                if let Some(setting) = out.setting_from(&SETTINGS, key, node) {
                    setting.section = section;
                }
            }
        }
    }
}

fn collect_exceptions(packages: &Node, section: &'static str, out: &mut Collector<'_>) {
    for (package, limit) in packages.entries() {
        let is_off = limit.text() == Some("false");
        let allowed = if is_off { &NO_LIMIT } else { &SETTINGS };
        if let Some(setting) = out.setting_from(allowed, EXCEPTIONS, limit) {
            setting.section = section;
            setting.set_name(Label::names(package));
        }
    }
}

fn collect_index(index: &Node, out: &mut Collector<'_>) {
    let Some(url) = index.get("url") else { return };
    let reach = match (index.text_at("explicit"), index.text_at("default")) {
        (Some("true"), _) => Reach::Some,
        (_, Some("true")) => Reach::All,
        _ => Reach::InTurn,
    };
    let mapping = out.mapping_or_word(url.line, "index", url.text_or_empty(), reach);
    mapping.named(index.text_at("name"));
    for key in INDEX_DETAILS {
        let value = index.text_at(key);
        mapping.with(key, value.filter(|value| DETAIL_VALUES.contains(value)));
    }
    if let Some(codes) = index.get(ERROR_CODES) {
        let codes = codes.items().iter().filter_map(Node::text);
        let codes: Vec<&str> = codes.filter(|code| code.parse::<u16>().is_ok()).collect();
        mapping.with(ERROR_CODES, Some(&format!("[{}]", codes.join(", "))));
    }
    let limit = index.text_at(EXCLUDE_NEWER);
    let is_valid = |limit: &&str| *limit == "false" || Amount.check(limit).is_some();
    mapping.with(EXCLUDE_NEWER, limit.filter(is_valid));
    if let Some(publish) = index.get("publish-url") {
        out.inert_address(publish.line, publish.text_or_empty());
    }
}

fn collect_store(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for entry in toml::parse(text)?.items_at("credential") {
        let service = out.address(entry.line, entry.text_at("service").unwrap_or_default());
        let owner = Owner::of(service.host);
        out.token_and_password(entry, owner);
    }
    Ok(())
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let variable = out.variable();
    let name = &variable["UV_".len()..];
    let key = name.to_ascii_lowercase().replace('_', "-");
    let index = name.strip_prefix("INDEX_");
    let index = index.and_then(|rest| rest.strip_suffix("_PASSWORD"));
    match (key.as_str(), index) {
        ("default-index" | "index-url", _) => collect_indexes(value, Reach::All, out),
        ("index" | "extra-index-url", _) => collect_indexes(value, Reach::InTurn, out),
        ("find-links", _) => {
            for link in url_list::rejoin_in_line(value.split(',')) {
                out.mapping_or_word(0, "find-links", link.trim(), Reach::InTurn);
            }
        }
        ("keyring-provider", _) if value == "subprocess" => out.provider(0),
        (_, Some(index)) => {
            let user_variable = format!("UV_INDEX_{index}_USERNAME");
            out.password_in_variable(value, &user_variable, Owner::named(index));
        }
        (key, None) if IN_VARIABLES.contains(&key) => _ = out.setting(0, &SETTINGS, key, &[value]),
        _ => {}
    }
    Ok(())
}

fn collect_indexes(list: &str, reach: Reach, out: &mut Collector<'_>) {
    for word in url_list::rejoin_in_line(list.split_whitespace()) {
        match word.split_once('=') {
            Some((name, url)) if !name.contains(':') => {
                out.mapping(0, "index", url, reach).named(Some(name))
            }
            _ => out.mapping(0, "index", &word, reach),
        };
    }
}
