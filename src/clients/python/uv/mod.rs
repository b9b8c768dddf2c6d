//! uv. `UV_CONFIG_FILE` would drop the project's settings, so its file is added through `XDG_CONFIG_DIRS`.

mod writer;

use super::{CONFIG_DIRS, WITHOUT_MAPPING};
use crate::model::Kind::{Amount, Choice, Flag, Names};
use crate::model::{Client, Ecosystem, Owner, Reach};
use crate::plan::{ClientSpec, Redirect};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Scan};
use crate::syntax::text::Decoding;
use crate::syntax::{Cause, Node, Problem, toml};

pub static UV: Client = Client {
    names: &["uv"],
    title: "uv",
    ecosystem: Ecosystem::Python,
    is_shown_by: |usage| usage.has_any(&["uv.lock", "uv.toml"]),
    without_mapping: WITHOUT_MAPPING,
    own_token_variables: Some("UV_INDEX_<NAME>_USERNAME and _PASSWORD"),
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&UV],
    find,
    project: writer::project,
    files: &[FILE],
    redirects: &[&CONFIG_DIRS, &CONFIG_FILE],
};

const FILE: &str = "config-dir/uv/uv.toml";

/// For those who have set it already: uv then reads no other file, and stops when this one is missing.
static CONFIG_FILE: Redirect = Redirect::new("UV_CONFIG_FILE", FILE);

const READERS: &[&Client] = &[&UV];

const fn toml_format(collect: fn(&str, &mut Collector<'_>) -> Result<(), Problem>) -> Reader {
    Reader::new(READERS, collect).decoding(Decoding::Strict)
}

static CONFIG: Reader = toml_format(collect_config);
static PYPROJECT: Reader = toml_format(collect_pyproject);
static STORE: Reader = toml_format(collect_store).credential_store();
static VARIABLE: Reader = Reader::new(&[&UV], collect_variable);

const URL_KEYS: [(&str, Reach); 3] = [
    ("index-url", Reach::All),
    ("extra-index-url", Reach::Some),
    ("find-links", Reach::Some),
];
const INDEX_DETAILS: [&str; 4] = ["default", "explicit", "format", "authenticate"];

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ("index-strategy", Choice(&["first-index", "unsafe-first-match", "unsafe-best-match"])), ("exclude-newer", Amount),
        ("native-tls", Flag), ("system-certs", Flag), ("allow-insecure-host", Names), ("no-index", Flag), ("offline", Flag),
        ("no-build", Flag), ("no-build-package", Names), ("only-binary", Names), ("require-hashes", Flag),
        ("prerelease", Choice(&["disallow", "allow", "if-necessary", "explicit", "if-necessary-or-explicit"])),
    ],
    &[("link-mode", Choice(&["clone", "copy", "hardlink", "symlink"])), ("compile-bytecode", Flag), ("concurrent-downloads", Amount)],
];

fn find(scan: &mut Scan<'_>) {
    let named = scan.named_by(CONFIG_FILE.variable);
    // Only the first system file counts.
    let system_files = scan
        .config_dirs()
        .into_iter()
        .map(|folder| folder.join("uv/uv.toml"))
        .chain([scan.system("uv/uv.toml")]);
    system_files
        .collect::<Vec<_>>()
        .into_iter()
        .any(|file| scan.file(&CONFIG, file.shadowed_if(named.is_some())));
    if let Some(named) = &named {
        scan.file(&CONFIG, named.clone());
    }
    scan.file(
        &CONFIG,
        scan.config_home()
            .join("uv/uv.toml")
            .shadowed_if(named.is_some()),
    );
    let store = scan.named_by("UV_CREDENTIALS_DIR").unwrap_or_else(|| {
        scan.movable("XDG_DATA_HOME", ".local/share")
            .join("uv/credentials")
    });
    scan.file(&STORE, store.join("credentials.toml"));
    scan.project_file(&PYPROJECT, "pyproject.toml");
    scan.project_file(&CONFIG, "uv.toml");
    scan.variables(&VARIABLE, |name| name.starts_with("UV_"));
}

fn collect_config(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = toml::parse(text)?;
    // uv stops at an unknown key. Versions add keys, but none that is spelled like `index_url`.
    let misspelled = root
        .entries()
        .find(|(key, _)| key.contains(|c: char| c == '_' || c.is_ascii_uppercase()));
    out.ignoring_if(misspelled.is_some(), |out| collect_table(&root, "", out));
    misspelled.map_or(Ok(()), |(_, node)| {
        Err(Cause::Syntax("uv configuration").at(node.line))
    })
}

fn collect_pyproject(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if text.contains("uv") {
        collect_table(
            toml::parse(text)?.at("tool.uv").unwrap_or(&Node::EMPTY),
            "",
            out,
        );
    }
    Ok(())
}

fn collect_table(table: &Node, section: &'static str, out: &mut Collector<'_>) {
    for (key, node) in table.entries() {
        match (key, URL_KEYS.into_iter().find(|(known, _)| *known == key)) {
            ("index", _) => node
                .items()
                .iter()
                .for_each(|index| collect_index(index, out)),
            ("pip", _) if section.is_empty() => collect_table(node, "pip", out),
            ("publish-url" | "check-url" | "http-proxy" | "https-proxy", _) => {
                out.skip();
                out.inert_address(node.line, node.text().unwrap_or_default());
            }
            (_, Some((key, reach))) => {
                for item in node.items() {
                    out.mapping_or_word(item.line, key, item.text().unwrap_or_default(), reach)
                        .in_section(section);
                }
            }
            _ => out
                .setting_from(&SETTINGS, key, node)
                .into_iter()
                .for_each(|setting| setting.section = section),
        }
    }
}

fn collect_index(index: &Node, out: &mut Collector<'_>) {
    let Some(url) = index.get("url") else { return };
    let takes_defaults_place =
        index.text_at("default") == Some("true") && index.text_at("explicit") != Some("true");
    let mapping = out.mapping_or_word(
        url.line,
        "index",
        url.text().unwrap_or_default(),
        if takes_defaults_place {
            Reach::All
        } else {
            Reach::Some
        },
    );
    mapping.named(index.text_at("name"));
    for key in INDEX_DETAILS {
        mapping.with(
            key,
            index.text_at(key).filter(|value| {
                ["true", "false", "simple", "flat", "auto", "always", "never"].contains(value)
            }),
        );
    }
    if let Some(publish) = index.get("publish-url") {
        out.inert_address(publish.line, publish.text().unwrap_or_default());
    }
}

fn collect_store(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for entry in toml::parse(text)?.items_at("credential") {
        let service = entry.text_at("service").unwrap_or_default();
        let owner = Owner::of(out.address(entry.line, service).host);
        out.credential_at(entry, "password", &owner);
        out.credential_at(entry, "token", &owner);
    }
    Ok(())
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let name = out.variable();
    let reach = match name.as_str() {
        "UV_DEFAULT_INDEX" | "UV_INDEX_URL" => Reach::All,
        "UV_INDEX" | "UV_EXTRA_INDEX_URL" => Reach::Some,
        _ => {
            let index = name
                .strip_prefix("UV_INDEX_")
                .and_then(|rest| rest.strip_suffix("_PASSWORD"));
            index
                .into_iter()
                .for_each(|index| _ = out.credential(0, "", value, Owner::named(index)));
            return Ok(());
        }
    };
    for word in value.split_whitespace() {
        let named = word.split_once('=').filter(|(name, _)| !name.contains(':'));
        out.mapping(0, "index", named.map_or(word, |(_, url)| url), reach)
            .named(named.map(|(name, _)| name));
    }
    Ok(())
}
