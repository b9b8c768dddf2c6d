//! NuGet. MSBuild's `RestoreConfigFile` replaces every `NuGet.Config`, so it is used only where the project has none.

use std::collections::BTreeMap;

use super::Kind::Choice;
use super::{Allowed, Client, Collector, Ecosystem, Format, Mapping, Owner, Reach, Scan, Source, Support};
use crate::machine::is_variable_name;
use crate::plan::{Draft, Kept, Part, Redirect, Route};
use crate::secret::template::Syntax;
use crate::syntax::text::{Decoding, lines};
use crate::syntax::xml::{self, Element, escape};
use crate::syntax::{Cause, Problem};

pub static NUGET: Client = Client {
    names: &["nuget", "dotnet"],
    title: "NuGet",
    ecosystem: Ecosystem::Nuget,
    is_shown_by: |usage| {
        usage
            .listing()
            .any(|name| [".csproj", ".fsproj", ".vbproj", ".sln", ".slnx"].iter().any(|ending| name.ends_with(ending)))
    },
    without_mapping: "will ask nuget.org instead, and get a 404 or a stranger's package",
    own_token_variables: Some("NuGetPackageSourceCredentials_<name>"),
};

pub static SUPPORT: Support =
    Support { clients: &[&NUGET], find, project, files: &[FILE], redirects: &[&RESTORE_CONFIG] };

const FILE: &str = "NuGet.Config";
const LOGIN_PREFIX: &str = "NuGetPackageSourceCredentials_";

static RESTORE_CONFIG: Redirect = Redirect::new("RestoreConfigFile", FILE);

static CONFIG: Format = Format {
    decoding: Decoding::AnyUnicode,
    syntax: Syntax::Nuget,
    is_credential_store: true,
    aborts: &[&NUGET],
    ..Format::new(&[&NUGET], collect_file)
};
static VARIABLE: Format = Format::new(&[&NUGET], collect_variable);

const SETTINGS: Allowed = [&[("signatureValidationMode", Choice(&["accept"]))], &[]];
const SOURCE_ATTRIBUTES: [&str; 2] = ["protocolVersion", "allowInsecureConnections"];

fn find(scan: &mut Scan<'_>) {
    // Mono's nuget keeps its file in the first place, and dotnet in the second.
    scan.file(&CONFIG, scan.config_home().join("NuGet/NuGet.Config"));
    scan.file(&CONFIG, scan.movable("DOTNET_CLI_HOME", "").join(".nuget/NuGet/NuGet.Config"));
    if let Some(named) = scan.named_by(RESTORE_CONFIG.variable) {
        scan.file(&CONFIG, named);
    }
    for name in scan.usage.listing().filter(|name| name.eq_ignore_ascii_case(FILE)) {
        scan.project_file(&CONFIG, name);
    }
    scan.variables(&VARIABLE, |name| name.starts_with(LOGIN_PREFIX));
}

/// The `<add>` elements of a section, and whether a later `<clear/>` or a repeat of its key undoes each.
fn additions<'a>(root: &'a Element, section: &str) -> Vec<(&'a Element, bool)> {
    let items = root.list(section);
    let cleared = items.iter().rposition(|item| item.name == "clear").unwrap_or(0);
    let key = |item: &Element| item.attribute("key").map(str::to_lowercase);
    let last: BTreeMap<_, usize> = items.iter().enumerate().map(|(at, item)| (key(item), at)).collect();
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
        let owner = Owner::Name(decode_element_name(&source.name));
        for (item, value) in source.children.iter().filter_map(|item| Some((item, item.attribute("value")?))) {
            match item.attribute("key").unwrap_or_default().to_ascii_lowercase().as_str() {
                "cleartextpassword" => _ = out.credential(item.line, "ClearTextPassword", value, owner.clone()),
                "password" => _ = out.credential(item.line, "", value, owner.clone()),
                "username" if out.is_reference(value) => {
                    _ = out.credential(item.line, "Username", value, owner.clone())
                }
                _ => {}
            }
        }
    }
    for (key, item) in
        root.list("apikeys").iter().chain(root.list("config")).filter_map(|item| Some((item.attribute("key")?, item)))
    {
        let value = item.attribute("value").unwrap_or_default();
        if key.contains("://") {
            let owner = out.address(item.line, key).host.map_or(Owner::Unknown, Owner::Host);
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
    let declaration = text.split_once("?>").map_or("", |(start, _)| start).to_ascii_lowercase();
    let is_utf8 = !declaration.contains("encoding") || declaration.contains("utf-8");
    let bad_line = lines(text).find(|(_, line)| is_utf8 && line.contains(char::REPLACEMENT_CHARACTER));
    bad_line.map_or(Ok(()), |(line, _)| Err(Cause::Encoding("not UTF-8, perhaps Latin-1").at(line)))
}

fn collect_sources(root: &Element, out: &mut Collector<'_>) {
    let (disabled, patterns) = (in_effect(root, "disabledPackageSources"), in_effect(root, "packageSourceMapping"));
    for (item, is_undone) in additions(root, "packageSources") {
        let (Some(name), Some(value)) = (item.attribute("key"), item.attribute("value")) else { continue };
        let patterns: Vec<&str> = patterns
            .get(name)
            .iter()
            .flat_map(|source| &source.children)
            .filter_map(|package| package.attribute("pattern"))
            .collect();
        out.is_ignored = is_undone || disabled.get(name).is_some_and(|item| item.attribute("value") == Some("true"));
        // Without source mapping, one source that answers 401 fails every restore.
        let reach = if patterns.is_empty() || patterns.contains(&"*") { Reach::All } else { Reach::Some };
        let mapping = out.mapping_or_word(item.line, "source", value, reach).named(Some(name));
        for key in SOURCE_ATTRIBUTES {
            mapping.with(
                key,
                item.attribute(key)
                    .filter(|value| ["2", "3", "true", "false"].contains(&value.to_ascii_lowercase().as_str())),
            );
        }
        patterns.into_iter().for_each(|pattern| _ = mapping.with("pattern", Some(pattern)));
    }
    out.is_ignored = false;
}

/// `Acme_x0020_Feed` is `Acme Feed`.
fn decode_element_name(name: &str) -> String {
    let mut parts = name.split("_x");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |decoded, part| {
        let code = part.split_once('_').filter(|(hex, _)| hex.len() == 4);
        match code.and_then(|(hex, rest)| Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, rest))) {
            Some((c, rest)) => format!("{decoded}{c}{rest}"),
            None => format!("{decoded}_x{part}"),
        }
    })
}

fn encode_element_name(name: &str) -> String {
    let is_plain = |at: usize, c: char| {
        c.is_ascii_alphabetic() || c == '_' || (at > 0 && (c.is_ascii_digit() || matches!(c, '.' | '-')))
    };
    name.chars()
        .enumerate()
        .map(|(at, c)| if is_plain(at, c) { c.to_string() } else { format!("_x{:04X}_", u32::from(c)) })
        .collect()
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let password = value.split(';').find_map(|part| part.trim().strip_prefix("Password="));
    out.credential(0, "", password.unwrap_or_default(), Owner::Name(out.variable()[LOGIN_PREFIX.len()..].to_owned()));
    Ok(())
}

/// For each source's name, its keys and their values.
type Logins<'a> = BTreeMap<&'a str, BTreeMap<&'static str, String>>;

fn project(draft: &mut Draft<'_, '_>) {
    let formats = [&CONFIG, &VARIABLE];
    let (sources, project) = (draft.sources(&[&CONFIG]), draft.project_sources(&[&CONFIG]));
    let mut logins = references(draft, &sources);
    let is_redirected = project.is_empty() && sources.iter().any(|source| draft.is_hidden(source));
    let route = if is_redirected { Route::Referenced } else { Route::Exported };
    let is_safe = |draft: &Draft<'_, '_>, mapping: &Mapping| {
        !draft.is_rebound(&formats, mapping) && (is_redirected || mapping.name.as_deref().is_some_and(is_variable_name))
    };
    for named in draft.named_tokens(&formats, route, is_safe) {
        let user = named.token.user_or("token");
        if is_redirected {
            logins.insert(
                named.name,
                BTreeMap::from([
                    ("Username", user.to_owned()),
                    ("ClearTextPassword", format!("%{}%", named.token.variable)),
                ]),
            );
        } else if is_variable_name(named.name) {
            draft.export(
                &format!("{LOGIN_PREFIX}{}", named.name),
                vec![Part::Text(format!("Username={user};Password=")), named.token.part()],
            );
        }
    }
    if !sources.iter().any(|source| draft.is_hidden(source)) || !draft.may_replace(&sources) {
        return;
    }
    let mappings = draft.winners(&sources, |mapping| mapping.name.as_deref().map(str::to_lowercase));
    let kept = draft.admit_list(&mappings, Route::None);
    let in_project = |kept: &&Kept<'_>| {
        project.iter().flat_map(|source| &source.mappings).any(|other| other.name == kept.mapping.name)
    };
    let Some(first) = kept.iter().filter(|kept| !in_project(kept)).find(|kept| kept.mapping.is_private) else { return };
    draft.offer(FILE, &render(&kept, &logins), is_redirected);
    if is_redirected {
        draft.redirect(&RESTORE_CONFIG);
    } else {
        let way = (
            format!("add the sources of {} to the project's own file", draft.shown_path(FILE)),
            "They hold no secret.".to_owned(),
        );
        draft.unreached(
            &NUGET,
            (first.mapping.entry, first.mapping.host.as_ref()),
            "a redirect would drop the project's NuGet.Config",
            vec![way],
        );
    }
}

fn references<'a>(draft: &mut Draft<'a, '_>, sources: &[&'a Source]) -> Logins<'a> {
    let mut logins = Logins::new();
    for login in sources
        .iter()
        .flat_map(|source| &source.credentials)
        .filter(|login| !login.key.is_empty() && !login.is_placed_by_workdir)
    {
        if let Some(name) = login.name().filter(|_| login.host.is_some())
            && let Some(variable) = draft.reference(login)
        {
            logins
                .entry(name)
                .or_insert_with(|| BTreeMap::from([("Username", "token".to_owned())]))
                .insert(login.key, format!("%{variable}%"));
        }
    }
    logins
}

fn render(kept: &[Kept<'_>], logins: &Logins<'_>) -> String {
    let (mut sources, mut patterns, mut credentials) = ("    <clear />\n".to_owned(), String::new(), String::new());
    for kept in kept {
        let name = escape(kept.mapping.name.as_deref().unwrap_or_default());
        let (packages, attributes): (Vec<_>, Vec<_>) =
            kept.mapping.details.iter().partition(|(key, _)| *key == "pattern");
        let attributes: String =
            attributes.iter().map(|(key, value)| format!(" {key}=\"{}\"", escape(value))).collect();
        sources += &format!("    <add key=\"{name}\" value=\"{}\"{attributes} />\n", escape(kept.spelled()));
        if !packages.is_empty() {
            let packages: String = packages
                .iter()
                .map(|(_, pattern)| format!("      <package pattern=\"{}\" />\n", escape(pattern)))
                .collect();
            patterns += &format!("    <packageSource key=\"{name}\">\n{packages}    </packageSource>\n");
        }
    }
    for (name, keys) in logins {
        let keys: String = keys
            .iter()
            .map(|(key, value)| format!("      <add key=\"{key}\" value=\"{}\" />\n", escape(value)))
            .collect();
        credentials += &format!("    <{0}>\n{keys}    </{0}>\n", encode_element_name(name));
    }
    let sections =
        [("packageSources", sources), ("packageSourceMapping", patterns), ("packageSourceCredentials", credentials)];
    let body: String = sections
        .iter()
        .filter(|(_, body)| !body.is_empty())
        .map(|(name, body)| format!("  <{name}>\n{body}  </{name}>\n"))
        .collect();
    format!("<configuration>\n{body}</configuration>\n")
}
