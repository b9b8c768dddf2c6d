//! Finds and reads NuGet's configuration. The projection replaces the machine-wide settings, which
//! rank below the project's files. If the project has none, `RestoreConfigFile` names the
//! projection too, for older SDKs.

pub mod writer;

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::model::Kind::{Amount, Choice, Folder, NoProxy, Proxy, Text};
use crate::model::{Cache, Client, Ecosystem, Owner, ProxySupport, Quirk, Reach};
use crate::projection::Redirect;
use crate::scan::{ANY_SWITCH, Allowed, Collector, Location, Reader, Scan};
use crate::secret::template::Syntax;
use crate::syntax::text::Decoding;
use crate::syntax::xml::Element;
use crate::syntax::{Problem, xml};

pub static NUGET: Client = Client {
    is_shown_by: |project| {
        const ENDINGS: [&str; 5] = [".csproj", ".fsproj", ".vbproj", ".sln", ".slnx"];
        project.has_name_that(&|name| ENDINGS.iter().any(|ending| name.ends_with(ending)))
    },
    without_mapping: "will ask nuget.org instead, and get a 404 or a stranger's package",
    own_token_variables: Some("NuGetPackageSourceCredentials_<name>"),
    public_hosts: &["api.nuget.org"],
    caches: &[
        Cache {
            variables: &[("NUGET_PACKAGES", "")],
            setting: "globalPackagesFolder",
            quirk: Quirk::Fallback("NUGET_FALLBACK_PACKAGES"),
            ..Cache::new("cache", ".nuget/packages", "nuget/packages")
        },
        Cache {
            variables: &[
                ("NUGET_HTTP_CACHE_PATH", ""),
                ("XDG_DATA_HOME", "NuGet/http-cache"),
            ],
            ..Cache::new("HTTP cache", ".local/share/NuGet/http-cache", "nuget/http")
        },
    ],
    proxy_support: ProxySupport::INJECTED,
    ..Client::new(&["nuget", "dotnet"], "NuGet", Ecosystem::Nuget)
};

const FILE: &str = "NuGet.Config";
const LOGIN_PREFIX: &str = "NuGetPackageSourceCredentials_";
/// NuGet's `<clear/>` element. Also marks a file that drops the package sources of all
/// lower-priority files.
const CLEARS: &str = "clear";
/// The limit on folders per level when searching two levels below the workdir for `NuGet.Config`
/// files.
const MAX_FOLDERS_BELOW: usize = 128;

static RESTORE_CONFIG: Redirect = Redirect::new("RestoreConfigFile", FILE);
static MACHINE_FOLDER: Redirect = Redirect::new("NUGET_COMMON_APPLICATION_DATA", "nuget");

static CONFIG: Reader = Reader::new(&[&NUGET], collect_file)
    .decoding(Decoding::StrictXml)
    .syntax(Syntax::Nuget)
    .credential_store()
    .aborts(&[&NUGET])
    .checks_existence();
static VARIABLE: Reader = Reader::new(&[&NUGET], collect_variable);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    // `require` would reject every package, because the trusted signers are not projected.
    &[ANY_SWITCH, ("signatureValidationMode", Choice(&["accept"]))],
    &[
        ("dependencyVersion", Choice(&["Lowest", "HighestPatch", "HighestMinor", "Highest"])),
        ("maxHttpRequestsPerSource", Amount),
        ("globalPackagesFolder repositoryPath", Folder),
        ("http_proxy", Proxy),
        ("no_proxy", NoProxy),
        ("defaultPushSource trustedSigners auditSources fallbackPackageFolders", Text),
    ],
];
const SOURCE_ATTRIBUTES: [&str; 2] = ["protocolVersion", "allowInsecureConnections"];

fn find(scan: &mut Scan<'_>) {
    let named = scan.named_by(RESTORE_CONFIG.variable);
    // Only Mono's nuget reads this one.
    let monos = scan.config_home().join("NuGet/NuGet.Config");
    scan.file(&CONFIG, monos.shadowed_if(true));
    let machine_wide = scan.named_by(MACHINE_FOLDER.variable).unwrap_or_else(|| {
        match scan.machine.is_macos && !scan.has_stand_in_for_etc() {
            true => Location::system("/Library/Application Support"),
            false => scan.system("opt"),
        }
    });
    let machine_wide = machine_wide.shadowed_if(named.is_some());
    read_folder(scan, &machine_wide.join("NuGet/Config"));
    let home = scan.movable("DOTNET_CLI_HOME", "");
    let folder = home.join(".nuget/NuGet").shadowed_if(named.is_some());
    if let Some(named) = named {
        scan.file(&CONFIG, named);
    }
    read_folder(scan, &folder.join("config"));
    let has_own = scan.file(&CONFIG, folder.join(FILE));

    let mut files = Vec::new();
    for folder in scan.usage.folders().iter().rev() {
        let names = folder.names.iter().filter(|name| is_config(name));
        files.extend(names.map(|name| folder.path.join(name)));
    }
    if scan.usage.includes(&NUGET) || (has_own && scan.may_run(&NUGET)) {
        files.extend(files_below(scan));
    }
    for path in files {
        scan.file(&CONFIG, Location::project(path));
    }
    scan.variables(&VARIABLE, |name| name.starts_with(LOGIN_PREFIX));
}

fn read_folder(scan: &mut Scan<'_>, folder: &Location) {
    for name in scan.machine.files.list(&folder.path).iter().rev() {
        if name.to_ascii_lowercase().ends_with(".config") {
            scan.file(&CONFIG, folder.join(name));
        }
    }
}

fn is_config(name: &str) -> bool {
    name.eq_ignore_ascii_case(FILE)
}

/// Finds the NuGet config files of a solution's projects below the workdir, such as
/// `src/app/nuget.config`.
fn files_below(scan: &Scan<'_>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut level = vec![scan.machine.workdir.clone()];
    for depth in 0..=2 {
        let mut next = Vec::new();
        for folder in &level {
            for name in scan.machine.files.list(folder) {
                let path = folder.join(&name);
                let is_passed_over = name.starts_with('.')
                    || ["bin", "obj", "node_modules"].contains(&name.as_str());
                if is_config(&name) && depth > 0 {
                    files.push(path);
                } else if depth < 2
                    && !is_passed_over
                    && next.len() < MAX_FOLDERS_BELOW
                    && !scan.machine.files.is_file(&path)
                {
                    next.push(path);
                }
            }
        }
        level = next;
    }
    files
}

/// Returns a section's `<add>` elements, each with whether a later `<clear/>` or a repeated key
/// cancels it.
fn additions<'a>(root: &'a Element, section: &str) -> Vec<(&'a Element, bool)> {
    let items = root.list(section);
    let cleared = items.iter().rposition(|item| item.name == CLEARS);
    let key = |item: &Element| item.attribute("key").map(str::to_lowercase);
    let last: BTreeMap<_, usize> = items.iter().map(key).zip(0..).collect();
    let added = items.iter().zip(0..).filter(|(own, _)| own.name != CLEARS);
    added
        .map(|(item, at)| (item, Some(at) < cleared || last[&key(item)] != at))
        .collect()
}

fn in_effect<'a>(root: &'a Element, section: &str) -> BTreeMap<&'a str, &'a Element> {
    let mut items = BTreeMap::new();
    for (item, is_undone) in additions(root, section) {
        if !is_undone && let Some(key) = item.attribute("key") {
            items.insert(key, item);
        }
    }
    items
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = xml::parse(text)?;
    collect_sources(&root, out);
    for source in root.list("packageSourceCredentials") {
        collect_login(source, out);
    }
    for item in root.list("apikeys").iter().chain(root.list("config")) {
        let key = item.attribute("key").unwrap_or_default();
        let value = item.attribute("value").unwrap_or_default();

        if key.contains("://") {
            let owner = Owner::of(out.address(item.line, key).host);
            out.inert_secret(item.line, value, owner);
        } else if key.ends_with("_proxy.password") {
            out.inert_secret(item.line, value, Owner::Unknown);
        } else if key != "http_proxy.user"
            && out.setting(item.line, &SETTINGS, key, &[value]).is_none()
            && value.contains("://")
        {
            out.inert_address(item.line, value);
        }
    }
    for name in ["trustedSigners", "auditSources", "fallbackPackageFolders"] {
        if let Some(first) = root.list(name).first() {
            out.setting(first.line, &SETTINGS, name, &[]);
        }
    }
    Ok(())
}

fn collect_login(source: &Element, out: &mut Collector<'_>) {
    let owner = Owner::named(&decode_element_name(&source.name));
    let has_key = |item: &Element, key: &str| {
        item.attribute("key")
            .is_some_and(|own| own.eq_ignore_ascii_case(key))
    };
    let user = source.children.iter().rfind(|own| has_key(own, "Username"));
    let user = user.and_then(|item| item.attribute("value"));
    let user = user.filter(|user| user.len() <= 256).unwrap_or_default();
    for item in &source.children {
        let value = item.attribute("value").unwrap_or_default();
        if has_key(item, "ClearTextPassword") {
            out.password(item.line, "ClearTextPassword", user, value, owner.clone());
        } else if has_key(item, "Password") {
            out.credential(item.line, "", value, owner.clone());
        }
    }
}

fn collect_sources(root: &Element, out: &mut Collector<'_>) {
    let items = root.list("packageSources");
    if items.iter().any(|item| item.name == CLEARS) {
        out.mark(CLEARS);
    }
    let disabled = in_effect(root, "disabledPackageSources");
    let patterns = in_effect(root, "packageSourceMapping");
    for (item, is_undone) in additions(root, "packageSources") {
        let Some(name) = item.attribute("key") else {
            continue;
        };
        let is_disabled = disabled.get(name).and_then(|own| own.attribute("value")) == Some("true");
        let packages = match patterns.get(name) {
            Some(source) if !is_undone => source.children.as_slice(),
            _ => &[],
        };
        out.ignoring_if(is_undone || is_disabled, |out| {
            collect_source(item, name, packages, out)
        });
    }
}

fn collect_source(item: &Element, name: &str, packages: &[Element], out: &mut Collector<'_>) {
    let Some(value) = item.attribute("value").filter(|value| !value.is_empty()) else {
        return;
    };
    let patterns = Vec::from_iter(packages.iter().filter_map(|own| own.attribute("pattern")));
    // Without source mapping, one source that answers 401 fails every restore.
    let reach = Reach::all_if(patterns.is_empty() || patterns.contains(&"*"));
    let mapping = out.mapping_or_word(item.line, "source", value, reach);
    mapping.named(Some(name));
    let is_known =
        |value: &&str| ["2", "3", "true", "false"].contains(&value.to_ascii_lowercase().as_str());
    for key in SOURCE_ATTRIBUTES {
        mapping.with(key, item.attribute(key).filter(is_known));
    }
    for pattern in patterns {
        mapping.with("pattern", Some(pattern));
    }
}

/// Decodes the escapes in an XML element name: `Acme_x0020_Feed` becomes `Acme Feed`.
fn decode_element_name(name: &str) -> String {
    let decode = |part: &str| {
        let hex = part.get(..5)?.strip_suffix('_')?;
        char::from_u32(u32::from_str_radix(hex, 16).ok()?)
    };
    let mut parts = name.split("_x");
    let mut decoded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match decode(part) {
            Some(c) => decoded.extend([c.encode_utf8(&mut [0; 4]), &part[5..]]),
            None => decoded.extend(["_x", part]),
        }
    }
    decoded
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let field = |key: &str| {
        let mut parts = value.split(';').map(str::trim);
        parts.find_map(|part| part.strip_prefix(key)).unwrap_or("")
    };
    let owner = Owner::named(&out.variable()[LOGIN_PREFIX.len()..]);
    out.password(0, "", field("Username="), field("Password="), owner);
    Ok(())
}
