//! NuGet. MSBuild's `RestoreConfigFile` replaces every `NuGet.Config`, so it is used only where the project has none.

mod writer;

use std::collections::BTreeMap;

use crate::model::Kind::Choice;
use crate::model::{Client, Ecosystem, Owner, Reach};
use crate::plan::{ClientSpec, Redirect};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Scan};
use crate::secret::template::Syntax;
use crate::syntax::text::{Decoding, lines};
use crate::syntax::xml::Element;
use crate::syntax::{Cause, Problem, xml};

pub static NUGET: Client = Client {
    names: &["nuget", "dotnet"],
    title: "NuGet",
    ecosystem: Ecosystem::Nuget,
    is_shown_by: |usage| {
        usage.listing().iter().any(|name| {
            [".csproj", ".fsproj", ".vbproj", ".sln", ".slnx"]
                .iter()
                .any(|ending| name.ends_with(ending))
        })
    },
    without_mapping: "will ask nuget.org instead, and get a 404 or a stranger's package",
    own_token_variables: Some("NuGetPackageSourceCredentials_<name>"),
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&NUGET],
    find,
    project: writer::project,
    files: &[FILE],
    redirects: &[&RESTORE_CONFIG],
};

const FILE: &str = "NuGet.Config";
const LOGIN_PREFIX: &str = "NuGetPackageSourceCredentials_";

static RESTORE_CONFIG: Redirect = Redirect::new("RestoreConfigFile", FILE);

static CONFIG: Reader = Reader::new(&[&NUGET], collect_file)
    .decoding(Decoding::AnyUnicode)
    .syntax(Syntax::Nuget)
    .credential_store()
    .aborts(&[&NUGET]);
static VARIABLE: Reader = Reader::new(&[&NUGET], collect_variable);

const SETTINGS: Allowed = [&[("signatureValidationMode", Choice(&["accept"]))], &[]];
const SOURCE_ATTRIBUTES: [&str; 2] = ["protocolVersion", "allowInsecureConnections"];

fn find(scan: &mut Scan<'_>) {
    // Mono's nuget keeps its file in the first place, and dotnet in the second.
    scan.file(&CONFIG, scan.config_home().join("NuGet/NuGet.Config"));
    scan.file(
        &CONFIG,
        scan.movable("DOTNET_CLI_HOME", "")
            .join(".nuget/NuGet/NuGet.Config"),
    );
    if let Some(named) = scan.named_by(RESTORE_CONFIG.variable) {
        scan.file(&CONFIG, named);
    }
    for name in scan
        .usage
        .listing()
        .iter()
        .filter(|name| name.eq_ignore_ascii_case(FILE))
    {
        scan.project_file(&CONFIG, name);
    }
    scan.variables(&VARIABLE, |name| name.starts_with(LOGIN_PREFIX));
}

/// The `<add>` elements of a section, and whether a later `<clear/>` or a repeat of its key undoes each.
fn additions<'a>(root: &'a Element, section: &str) -> Vec<(&'a Element, bool)> {
    let items = root.list(section);
    let cleared = items
        .iter()
        .rposition(|item| item.name == "clear")
        .unwrap_or(0);
    let key = |item: &Element| item.attribute("key").map(str::to_lowercase);
    let last: BTreeMap<_, usize> = items
        .iter()
        .enumerate()
        .map(|(at, item)| (key(item), at))
        .collect();
    items
        .iter()
        .enumerate()
        .filter(|(_, item)| item.name != "clear")
        .map(|(at, item)| (item, at < cleared || last[&key(item)] != at))
        .collect()
}

fn in_effect<'a>(root: &'a Element, section: &str) -> BTreeMap<&'a str, &'a Element> {
    additions(root, section)
        .into_iter()
        .filter(|(_, is_undone)| !is_undone)
        .filter_map(|(item, _)| Some((item.attribute("key")?, item)))
        .collect()
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    check_encoding(text)?;
    let root = xml::parse(text)?;
    collect_sources(&root, out);
    for source in root.list("packageSourceCredentials") {
        let owner = Owner::named(&decode_element_name(&source.name));
        for (item, value) in source
            .children
            .iter()
            .filter_map(|item| Some((item, item.attribute("value")?)))
        {
            match item
                .attribute("key")
                .unwrap_or_default()
                .to_ascii_lowercase()
                .as_str()
            {
                "cleartextpassword" => {
                    _ = out.credential(item.line, "ClearTextPassword", value, owner.clone())
                }
                "password" => _ = out.credential(item.line, "", value, owner.clone()),
                "username" if out.is_reference(value) => {
                    _ = out.credential(item.line, "Username", value, owner.clone())
                }
                _ => {}
            }
        }
    }
    for (key, item) in root
        .list("apikeys")
        .iter()
        .chain(root.list("config"))
        .filter_map(|item| Some((item.attribute("key")?, item)))
    {
        let value = item.attribute("value").unwrap_or_default();
        if key.contains("://") {
            let owner = Owner::of(out.address(item.line, key).host);
            out.inert_secret(item.line, value, owner);
        } else if key.ends_with("_proxy.password") {
            out.inert_secret(item.line, value, Owner::Unknown);
        } else if value.contains("://") {
            out.inert_address(item.line, value);
        } else {
            out.setting(item.line, &SETTINGS, key, &[value]);
        }
    }
    Ok(())
}

/// NuGet stops at a byte that is not UTF-8, unless the file declares another encoding.
fn check_encoding(text: &str) -> Result<(), Problem> {
    let declaration = text
        .split_once("?>")
        .map_or("", |(start, _)| start)
        .to_ascii_lowercase();
    let is_utf8 = !declaration.contains("encoding") || declaration.contains("utf-8");
    let bad_line =
        lines(text).find(|(_, line)| is_utf8 && line.contains(char::REPLACEMENT_CHARACTER));
    bad_line.map_or(Ok(()), |(line, _)| {
        Err(Cause::Encoding("not UTF-8, perhaps Latin-1").at(line))
    })
}

fn collect_sources(root: &Element, out: &mut Collector<'_>) {
    let (disabled, patterns) = (
        in_effect(root, "disabledPackageSources"),
        in_effect(root, "packageSourceMapping"),
    );
    for (item, is_undone) in additions(root, "packageSources") {
        let Some(name) = item.attribute("key") else {
            continue;
        };
        let patterns: Vec<&str> = patterns
            .get(name)
            .iter()
            .flat_map(|source| &source.children)
            .filter_map(|package| package.attribute("pattern"))
            .collect();
        let is_disabled = disabled
            .get(name)
            .is_some_and(|item| item.attribute("value") == Some("true"));
        out.ignoring_if(is_undone || is_disabled, |out| {
            collect_source(item, name, &patterns, out)
        });
    }
}

fn collect_source(item: &Element, name: &str, patterns: &[&str], out: &mut Collector<'_>) {
    let Some(value) = item.attribute("value") else {
        return;
    };
    // Without source mapping, one source that answers 401 fails every restore.
    let reach = if patterns.is_empty() || patterns.contains(&"*") {
        Reach::All
    } else {
        Reach::Some
    };
    let mapping = out
        .mapping_or_word(item.line, "source", value, reach)
        .named(Some(name));
    for key in SOURCE_ATTRIBUTES {
        mapping.with(
            key,
            item.attribute(key).filter(|value| {
                ["2", "3", "true", "false"].contains(&value.to_ascii_lowercase().as_str())
            }),
        );
    }
    patterns
        .iter()
        .for_each(|pattern| _ = mapping.with("pattern", Some(pattern)));
}

/// `Acme_x0020_Feed` is `Acme Feed`.
fn decode_element_name(name: &str) -> String {
    let mut parts = name.split("_x");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |decoded, part| {
        let code = part.split_once('_').filter(|(hex, _)| hex.len() == 4);
        match code.and_then(|(hex, rest)| {
            Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, rest))
        }) {
            Some((c, rest)) => format!("{decoded}{c}{rest}"),
            None => format!("{decoded}_x{part}"),
        }
    })
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let password = value
        .split(';')
        .find_map(|part| part.trim().strip_prefix("Password="));
    out.credential(
        0,
        "",
        password.unwrap_or_default(),
        Owner::named(&out.variable()[LOGIN_PREFIX.len()..]),
    );
    Ok(())
}
