//! Cargo. A named registry has variables of its own; a mirror of crates.io has none.

use crate::model::Kind::{CaFile, Flag};
use crate::model::{Client, Ecosystem, Format, Mapping, Owner, Place, Reach, Source, Spared};
use crate::plan::{ClientSpec, PlanBuilder, Route};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Location, Scan};
use crate::syntax::json::quote;
use crate::syntax::text::Decoding;
use crate::syntax::{Node, Problem, toml};
use crate::text::env_name;

pub static CARGO: Client = Client {
    names: &["cargo"],
    title: "Cargo",
    ecosystem: Ecosystem::Cargo,
    is_shown_by: |usage| usage.has_any(&["Cargo.toml"]),
    without_mapping: "will stop at a registry that it does not know, or ask crates.io in a mirror's place and get a 404 or a stranger's crate",
    own_token_variables: Some("CARGO_REGISTRIES_<NAME>_TOKEN"),
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&CARGO],
    find,
    project,
    files: &[FILE, CA_FILE],
    redirects: &[],
};

const FILE: &str = "cargo-config.toml";
const CA_FILE: &str = "cargo-ca.pem";
const MIRROR: &str = "replace-with";

static CONFIG: Reader = Reader::new(&[&CARGO], collect_file)
    .decoding(Decoding::Strict)
    .aborts(&[&CARGO]);
static CREDENTIALS: Reader = Reader::new(&[&CARGO], collect_file)
    .decoding(Decoding::Strict)
    .credential_store()
    .aborts(&[&CARGO])
    .spared(Spared::WithoutPrivateLogin);
static VARIABLE: Reader = Reader::new(&[&CARGO], collect_variable);

const SETTINGS: Allowed = [
    &[
        ("http.cainfo", CaFile),
        ("net.git-fetch-with-cli", Flag),
        ("net.offline", Flag),
        ("http.check-revoke", Flag),
    ],
    &[],
];

fn find(scan: &mut Scan<'_>) {
    let cargo_home = scan.movable("CARGO_HOME", ".cargo");
    let machine = scan.machine;
    // Cargo looks in every folder above the workdir, whatever CARGO_HOME is.
    let mut folders: Vec<Location> = scan
        .above_workdir()
        .map(|folder| Location::new(folder.join(".cargo"), Place::User))
        .collect();
    if machine.workdir == machine.home {
        folders.insert(0, scan.home(".cargo"));
    }
    if !folders.iter().any(|folder| folder.path == cargo_home.path) {
        folders.push(cargo_home.clone());
    }
    for folder in folders.iter().rev() {
        read_pair(scan, &CONFIG, folder, "config");
    }
    read_pair(scan, &CREDENTIALS, &cargo_home, "credentials");
    read_pair(
        scan,
        &CREDENTIALS,
        &scan.home(".cargo").shadowed_if(true),
        "credentials",
    );
    if scan.usage.has_any(&[".cargo"]) {
        read_pair(
            scan,
            &CONFIG,
            &Location::new(machine.workdir.join(".cargo"), Place::Workdir),
            "config",
        );
    }
    scan.variables(&VARIABLE, |name| name.starts_with("CARGO_REGISTR"));
}

/// The file with no extension wins.
fn read_pair(scan: &mut Scan<'_>, format: &'static Reader, folder: &Location, name: &str) {
    let has_old_name = scan.file(format, folder.join(name));
    scan.file(
        format,
        folder
            .join(&format!("{name}.toml"))
            .shadowed_if(has_old_name),
    );
}

fn crates_io() -> Owner {
    Owner::of(Ecosystem::Cargo.default_host())
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = toml::parse(text)?;
    let mirror = mirror_of_crates_io(&root);
    for (table, key) in [("registries", "index"), ("source", "registry")] {
        for (name, registry) in root.entries_at(table) {
            let Some((line, url)) = registry
                .get(key)
                .and_then(|url| Some((url.line, url.text()?)))
            else {
                continue;
            };
            if table == "registries" {
                registry_mapping(out, line, "index", url, Reach::Some).named(Some(name));
            } else if mirror != Some(name) {
                out.inert_address(line, url);
            }
            if mirror == Some(name) {
                registry_mapping(out, line, MIRROR, url, Reach::All).named(Some(name));
            }
        }
    }
    for (name, registry) in root.entries_at("registries") {
        collect_login(registry, &Owner::named(name), out);
    }
    collect_login(
        root.get("registry").unwrap_or(&Node::EMPTY),
        &crates_io(),
        out,
    );
    if let Some(proxy) = root.at("http.proxy") {
        out.inert_address(proxy.line, proxy.text().unwrap_or_default());
    }
    for (key, node) in SETTINGS[0]
        .iter()
        .filter_map(|(key, _)| Some((key, root.at(key)?)))
    {
        match node
            .text()
            .filter(|_| *key == "http.cainfo")
            .and_then(|path| beside_cargo_folder(path, out))
        {
            Some(path) => out.setting(node.line, &SETTINGS, key, &[&path]),
            None => out.setting_from(&SETTINGS, key, node),
        };
    }
    Ok(())
}

/// Cargo takes a relative path from the folder that holds `.cargo`.
fn beside_cargo_folder(path: &str, out: &Collector<'_>) -> Option<String> {
    let base = out
        .path()?
        .parent()?
        .parent()
        .filter(|_| !path.is_empty())?;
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
    mapping.is_private &= !url
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .ends_with("://github.com/rust-lang/crates.io-index");
    mapping
}

/// The end of the chain of `replace-with` that starts at crates.io.
fn mirror_of_crates_io(root: &Node) -> Option<&str> {
    const MAX_CHAIN: usize = 16;
    let next = |name: &&str| root.get("source")?.get(name)?.text_at(MIRROR);
    std::iter::successors(Some("crates-io"), next)
        .take(MAX_CHAIN)
        .skip(1)
        .last()
}

fn collect_login(registry: &Node, owner: &Owner, out: &mut Collector<'_>) {
    out.credential_at(registry, "token", owner);
    out.credential_at(registry, "secret-key", owner);
    if let Some(provider) = registry.get("credential-provider").filter(|provider| {
        provider
            .items()
            .iter()
            .any(|word| word.text() != Some("cargo:token"))
    }) {
        out.credential_elsewhere(provider.line, owner.clone());
    }
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let variable = out.variable();
    let named = |suffix: &str| {
        variable
            .strip_prefix("CARGO_REGISTRIES_")?
            .strip_suffix(suffix)
    };
    if let Some(name) = named("_INDEX") {
        registry_mapping(out, 0, "index", value, Reach::Some).named(Some(name));
    } else if let Some(owner) = named("_TOKEN")
        .map(|name| Owner::named(name))
        .or_else(|| (variable == "CARGO_REGISTRY_TOKEN").then(crates_io))
    {
        out.credential(0, "token", value, owner);
    }
    Ok(())
}

fn project(builder: &mut PlanBuilder<'_, '_>) {
    let formats: &[&Format] = &[&CONFIG, &CREDENTIALS, &VARIABLE];
    let sources = builder.sources(formats);
    let slot = |mapping: &Mapping| {
        mapping
            .name
            .as_deref()
            .filter(|_| mapping.key != MIRROR)
            .map(env_name)
    };
    let (mirrors, registries): (Vec<&Mapping>, Vec<&Mapping>) = builder
        .winners(&sources, slot)
        .into_iter()
        .partition(|mapping| mapping.key == MIRROR);
    let tokens = builder.named_tokens(formats, Route::Exported, |_, _| true);
    let variable = |name: &str, key: &str| format!("CARGO_REGISTRIES_{}_{key}", env_name(name));
    // A variable would outrank the project's own address for the name. That is wanted only where a token follows the name.
    let has_token = |mapping: &Mapping| {
        tokens
            .iter()
            .any(|named| Some(env_name(named.name)) == slot(mapping))
    };
    for kept in builder.admit_each(&registries, Route::None) {
        if builder.hides(kept.mapping.entry)
            && !has_token(kept.mapping)
            && !builder.is_rebound(formats, kept.mapping)
        {
            builder.export_text(
                &variable(kept.mapping.name.as_deref().unwrap_or_default(), "INDEX"),
                kept.spelled(),
            );
        }
    }
    for named in &tokens {
        if let Some(url) = named.mapping.and_then(Mapping::url) {
            builder.export_text(&variable(named.name, "INDEX"), url.spelled());
        }
        builder.export(&variable(named.name, "TOKEN"), vec![named.token.part()]);
        builder.export_text(&variable(named.name, "CREDENTIAL_PROVIDER"), "cargo:token");
    }
    let hidden: Vec<&Source> = sources
        .into_iter()
        .filter(|source| builder.is_hidden(source))
        .collect();
    for (setting, values) in builder.settings(&hidden, CA_FILE) {
        builder.export_text(
            &format!("CARGO_{}", env_name(setting.key)),
            &values.concat(),
        );
    }
    project_mirror(builder, &mirrors);
}

fn project_mirror<'a>(builder: &mut PlanBuilder<'a, '_>, mirrors: &[&'a Mapping]) {
    let Some(kept) = builder
        .admit_each(mirrors, Route::Exported)
        .pop()
        .filter(|kept| builder.hides(kept.mapping.entry))
    else {
        return;
    };
    let name = quote(kept.mapping.name.as_deref().unwrap_or_default());
    let in_project = || {
        builder
            .project_sources(&[&CONFIG])
            .into_iter()
            .flat_map(|source| &source.mappings)
    };
    let project_has_own = in_project().any(|mapping| mapping.key == MIRROR);
    let is_rebound = builder.is_rebound(&[&CONFIG], kept.mapping);
    let mut text = format!("[source.crates-io]\n{MIRROR} = {name}\n");
    // A table may not repeat in the project's file.
    if is_rebound || !in_project().any(|mapping| mapping.name == kept.mapping.name) {
        text += &format!("\n[registries.{name}]\nindex = {}\n", quote(kept.spelled()));
    }
    builder.offer(FILE, &text, builder.uses(&CARGO) && !project_has_own);
    if !project_has_own {
        let path = builder.shown_path(FILE);
        let mut ways = vec![(
            format!("cargo --config {path} build"),
            "Gives the mirror to one command.".to_owned(),
        )];
        if !is_rebound {
            ways.push((
                format!("mkdir -p .cargo && cat {path} >> .cargo/config.toml"),
                "Adds the projected lines, which hold no secret, to the project's own file."
                    .to_owned(),
            ));
        }
        builder.unreached(
            &CARGO,
            (kept.mapping.entry, kept.mapping.host.as_ref()),
            "no variable sets a mirror of crates.io",
            ways,
        );
    }
}
