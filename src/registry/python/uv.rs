//! uv. `UV_CONFIG_FILE` would drop the project's settings, so its file is added through `XDG_CONFIG_DIRS`.

use std::collections::{BTreeMap, BTreeSet};

use super::{CONFIG_DIRS, TOKEN_USER, WITHOUT_MAPPING, join_with_blanks};
use crate::plan::{Draft, Kept, Part, Redirect, Route, Token};
use crate::registry::Kind::{Amount, Choice, Flag, Names};
use crate::registry::{
    Allowed, Client, Collector, Ecosystem, Format, Mapping, Owner, Place, Reach, Scan, Setting, Source, Support, shout,
};
use crate::syntax::json::quote;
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

pub static SUPPORT: Support =
    Support { clients: &[&UV], find, project, files: &[FILE], redirects: &[&CONFIG_DIRS, &CONFIG_FILE] };

const FILE: &str = "config-dir/uv/uv.toml";

/// For those who have set it already: uv then reads no other file, and stops when this one is missing.
static CONFIG_FILE: Redirect = Redirect::new("UV_CONFIG_FILE", FILE);

const READERS: &[&Client] = &[&UV];

const fn toml_format(collect: fn(&str, &mut Collector<'_>) -> Result<(), Problem>) -> Format {
    Format { decoding: Decoding::Strict, ..Format::new(READERS, collect) }
}

static CONFIG: Format = toml_format(collect_config);
static PYPROJECT: Format = toml_format(collect_pyproject);
static STORE: Format = Format { is_credential_store: true, ..toml_format(collect_store) };
static VARIABLE: Format = Format::new(&[&UV], collect_variable);

const URL_KEYS: [(&str, Reach); 3] =
    [("index-url", Reach::All), ("extra-index-url", Reach::Some), ("find-links", Reach::Some)];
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
    let system_files =
        scan.config_dirs().into_iter().map(|folder| folder.join("uv/uv.toml")).chain([scan.system("uv/uv.toml")]);
    system_files.collect::<Vec<_>>().into_iter().any(|file| scan.file(&CONFIG, file.shadowed_if(named.is_some())));
    if let Some(named) = &named {
        scan.file(&CONFIG, named.clone());
    }
    scan.file(&CONFIG, scan.config_home().join("uv/uv.toml").shadowed_if(named.is_some()));
    let store = scan
        .named_by("UV_CREDENTIALS_DIR")
        .unwrap_or_else(|| scan.movable("XDG_DATA_HOME", ".local/share").join("uv/credentials"));
    scan.file(&STORE, store.join("credentials.toml"));
    scan.project_file(&PYPROJECT, "pyproject.toml");
    scan.project_file(&CONFIG, "uv.toml");
    scan.variables(&VARIABLE, |name| name.starts_with("UV_"));
}

fn collect_config(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = toml::parse(text)?;
    // uv stops at an unknown key. Versions add keys, but none that is spelled like `index_url`.
    let misspelled = root.entries().find(|(key, _)| key.contains(|c: char| c == '_' || c.is_ascii_uppercase()));
    out.is_ignored |= misspelled.is_some();
    collect_table(&root, "", out);
    misspelled.map_or(Ok(()), |(_, node)| Err(Cause::Syntax("uv configuration").at(node.line)))
}

fn collect_pyproject(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if text.contains("uv") {
        collect_table(toml::parse(text)?.at("tool.uv").unwrap_or(&Node::EMPTY), "", out);
    }
    Ok(())
}

fn collect_table(table: &Node, section: &'static str, out: &mut Collector<'_>) {
    for (key, node) in table.entries() {
        match (key, URL_KEYS.into_iter().find(|(known, _)| *known == key)) {
            ("index", _) => node.items().iter().for_each(|index| collect_index(index, out)),
            ("pip", _) if section.is_empty() => collect_table(node, "pip", out),
            ("publish-url" | "check-url" | "http-proxy" | "https-proxy", _) => {
                out.skip();
                out.inert_address(node.line, node.text().unwrap_or_default());
            }
            (_, Some((key, reach))) => {
                for item in node.items() {
                    out.mapping_or_word(item.line, key, item.text().unwrap_or_default(), reach).in_section(section);
                }
            }
            _ => out.setting_from(&SETTINGS, key, node).into_iter().for_each(|setting| setting.section = section),
        }
    }
}

fn collect_index(index: &Node, out: &mut Collector<'_>) {
    let Some(url) = index.get("url") else { return };
    let takes_defaults_place = index.text_at("default") == Some("true") && index.text_at("explicit") != Some("true");
    let mapping = out.mapping_or_word(
        url.line,
        "index",
        url.text().unwrap_or_default(),
        if takes_defaults_place { Reach::All } else { Reach::Some },
    );
    mapping.named(index.text_at("name"));
    for key in INDEX_DETAILS {
        mapping.with(
            key,
            index
                .text_at(key)
                .filter(|value| ["true", "false", "simple", "flat", "auto", "always", "never"].contains(value)),
        );
    }
    if let Some(publish) = index.get("publish-url") {
        out.inert_address(publish.line, publish.text().unwrap_or_default());
    }
}

fn collect_store(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for entry in toml::parse(text)?.items_at("credential") {
        let service = entry.text_at("service").unwrap_or_default();
        let owner = out.address(entry.line, service).host.map_or(Owner::Unknown, Owner::Host);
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
            let index = name.strip_prefix("UV_INDEX_").and_then(|rest| rest.strip_suffix("_PASSWORD"));
            index.into_iter().for_each(|index| _ = out.credential(0, "", value, Owner::Name(index.to_owned())));
            return Ok(());
        }
    };
    for word in value.split_whitespace() {
        let named = word.split_once('=').filter(|(name, _)| !name.contains(':'));
        out.mapping(0, "index", named.map_or(word, |(_, url)| url), reach).named(named.map(|(name, _)| name));
    }
    Ok(())
}

fn project(draft: &mut Draft<'_, '_>) {
    project_variables(draft);
    // uv reads one system file, which ours displaces. Indexes add up, the user's first.
    let is_named = |source: &Source| source.locator.is_some_and(|(variable, _)| variable == CONFIG_FILE.variable);
    let is_written = |source: &&Source| source.place == Place::System || draft.is_hidden(source);
    let written: Vec<&Source> = draft.sources(&[&CONFIG]).into_iter().filter(is_written).collect();
    let redirect = if written.iter().any(|source| is_named(source)) { &CONFIG_FILE } else { &CONFIG_DIRS };
    if !redirect.fits(draft.scene.dir) || !draft.may_replace(&written) {
        return;
    }
    let mut mappings = draft.winners(&written, |mapping| {
        (&mapping.section, mapping.key, (mapping.key != "index-url").then_some(mapping.entry.source))
    });
    mappings.sort_by_key(|mapping| std::cmp::Reverse(mapping.entry.source));
    let kept = draft.admit_list(&mappings, Route::Exported);
    let settings = draft.settings(&written, "");
    let logins = export_logins(draft, &kept);
    if !(kept.is_empty() && settings.is_empty() && logins.is_empty()) {
        draft.write(FILE, &(render(&kept, &settings) + &logins));
        draft.redirect(redirect);
    }
}

/// No file ranks as high as a variable, so each is exported again without its secret.
fn project_variables(draft: &mut Draft<'_, '_>) {
    for source in draft.sources(&[&VARIABLE]) {
        let gets_token = |mapping: &Mapping| mapping.host.as_ref().is_some_and(|host| draft.spec_for(host).is_some());
        if !draft.is_hidden(source) && !source.mappings.iter().any(gets_token) {
            continue;
        }
        let kept = draft.admit_list(&source.mappings.iter().collect::<Vec<_>>(), Route::InUrl("="));
        let prefixed = |kept: &Kept<'_>| {
            kept.mapping
                .name
                .iter()
                .map(|name| Part::Text(format!("{name}=")))
                .chain(kept.with_login(TOKEN_USER))
                .collect()
        };
        if !kept.is_empty() && (draft.is_hidden(source) || kept.len() == source.mappings.len()) {
            draft.export(source.variable().unwrap_or_default(), join_with_blanks(kept.iter().map(prefixed)));
        }
    }
}

/// uv binds a login to an index's name. Where the user gave none, or the project gives it to another host, an index is
/// added that no package is pinned to: uv then uses its login for that URL. Returns those indexes.
fn export_logins<'a>(draft: &mut Draft<'a, '_>, kept: &[Kept<'a>]) -> String {
    let formats = [&CONFIG, &PYPROJECT];
    let mut readable = [draft.sources(&formats), draft.project_sources(&formats)].concat();
    readable.retain(|source| source.place != Place::System && !draft.is_hidden(source));
    let mut tokens: Vec<(&Mapping, Token)> =
        kept.iter().filter_map(|kept| Some((kept.mapping, kept.token.clone()?))).collect();
    for (source, mapping) in
        readable.into_iter().flat_map(|source| source.mappings.iter().map(move |mapping| (source, mapping)))
    {
        let host = mapping.host.as_ref().filter(|_| mapping.url().is_some());
        tokens.extend(host.and_then(|host| draft.token(source, host, Route::Exported)).map(|token| (mapping, token)));
    }
    let (mut added, mut served) = (String::new(), BTreeSet::new());
    for (mapping, token) in tokens {
        let Some(url) = mapping.url().filter(|url| served.insert(url.normal())) else { continue };
        let name = mapping.name.clone().filter(|_| !draft.is_rebound(&formats, mapping)).unwrap_or_else(|| {
            let name = format!("registry-preflight-{}", served.len());
            added +=
                &format!("\n[[index]]\nname = {}\nurl = {}\nexplicit = true\n", quote(&name), quote(url.spelled()));
            name
        });
        draft.export_text(&format!("UV_INDEX_{}_USERNAME", shout(&name)), token.user_or(TOKEN_USER));
        draft.export(&format!("UV_INDEX_{}_PASSWORD", shout(&name)), vec![token.part()]);
    }
    added
}

fn render(kept: &[Kept<'_>], settings: &[(&Setting, Vec<String>)]) -> String {
    let mut text = String::new();
    for section in ["", "pip"] {
        let mut lines: BTreeMap<&str, String> = BTreeMap::new();
        for (key, reach) in URL_KEYS {
            let urls: Vec<String> = kept
                .iter()
                .filter(|kept| kept.mapping.section == section && kept.mapping.key == key)
                .map(|kept| quote(kept.spelled()))
                .collect();
            if let Some(first) = urls.first() {
                lines.insert(key, if reach == Reach::All { first.clone() } else { format!("[{}]", urls.join(", ")) });
            }
        }
        lines.extend(
            settings
                .iter()
                .filter(|(setting, _)| setting.section == section)
                .map(|(setting, values)| (setting.key, setting.literal(values))),
        );
        if !section.is_empty() && !lines.is_empty() {
            text += &format!("\n[{section}]\n");
        }
        text.extend(lines.iter().map(|(key, value)| format!("{key} = {value}\n")));
    }
    // In one file a name or a default may not repeat, and the first is the one in effect.
    let (mut names, mut has_default) = (BTreeSet::new(), false);
    for kept in kept.iter().filter(|kept| kept.mapping.key == "index") {
        let is_second_default =
            kept.mapping.detail("default") == Some("true") && std::mem::replace(&mut has_default, true);
        if is_second_default || kept.mapping.name.as_ref().is_some_and(|name| !names.insert(name)) {
            continue;
        }
        text += "\n[[index]]\n";
        text.extend(kept.mapping.name.iter().map(|name| format!("name = {}\n", quote(name))));
        text += &format!("url = {}\n", quote(kept.spelled()));
        for (key, value) in &kept.mapping.details {
            text += &format!("{key} = {}\n", if value.parse::<bool>().is_ok() { value.clone() } else { quote(value) });
        }
    }
    text
}
