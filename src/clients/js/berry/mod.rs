//! Finds and reads the configuration of Yarn Berry (Yarn 2 and later).

pub mod writer;

use super::clients::{BERRY, YARN};
use super::npmrc::reader::owner;
use super::scope_of;
use crate::clients::logins::is_named_like_a_secret;
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Folder, Names, Proxy, Text};
use crate::model::{Owner, Reach, Scheme};
use crate::scan::{ANY_SWITCH, Allowed, Collector, Location, Reader, Scan};
use crate::secret::template::Syntax;
use crate::secret::{CleanUrl, Label};
use crate::syntax::{Node, Problem, text, yaml};

/// The `.yarnrc.yml` section for per-host settings. Each such setting is named after its host
/// pattern.
const NETWORK: &str = "networkSettings";

pub(super) static YARNRC: Reader = Reader::new(&[&BERRY], collect)
    .syntax(Syntax::Berry)
    .credential_store()
    .aborts(&[&BERRY, &YARN]);
static DOTENV: Reader = Reader::new(&[&BERRY], collect_dotenv);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("enableScripts enableStrictSsl enableHardenedMode enableNetwork enableOfflineMode", Flag),
        ("enableImmutableInstalls enableImmutableCache enableGlobalCache enableMirror", Flag),
        ("httpsCaFilePath caFilePath", CaFile),
        ("npmMinimalAgeGate", Amount),
        ("npmPreapprovedPackages unsafeHttpWhitelist", Names),
        ("nodeLinker", Choice(&["pnp", "pnpm", "node-modules"])),
        ("checksumBehavior", Choice(&["throw", "update", "ignore", "reset"])),
        ("pnpMode", Choice(&["strict", "loose"])),
        ("npmPublishAccess", Choice(&["public", "restricted"])),
    ],
    &[
        ("enableTelemetry enableColors enableProgressBars enableTips preferInteractive", Flag),
        ("httpTimeout httpRetry networkConcurrency taskPoolConcurrency telemetryInterval", Amount),
        ("compressionLevel", Choice(&["mixed", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9"])),
        ("defaultSemverRangePrefix", Choice(&["", "~", "^"])),
        ("nmMode", Choice(&["classic", "hardlinks-local", "hardlinks-global"])),
        ("nmHoistingLimits", Choice(&["workspaces", "dependencies", "none"])),
        ("globalFolder cacheFolder", Folder),
        ("httpsProxy httpProxy", Proxy),
        ("npmPublishRegistry npmAuditRegistry httpsCertFilePath yarnPath plugins logFilters", Text),
        ("packageExtensions supportedArchitectures initScope initFields", Text),
    ],
];

fn find(scan: &mut Scan<'_>) {
    scan.file(&YARNRC, scan.home(".yarnrc.yml"));
    let machine = scan.machine;
    let above = machine
        .workdir
        .ancestors()
        .skip(1)
        .filter(|folder| *folder != machine.home);
    let mut above = Vec::from_iter(above.map(|folder| folder.join(".yarnrc.yml")));
    above.retain(|file| machine.files.exists(file) && scan.may_run(&BERRY));
    for file in above.into_iter().rev() {
        scan.file(&YARNRC, Location::project(file));
    }
    scan.project_files(&YARNRC, ".yarnrc.yml");
    scan.nearest_file(&DOTENV, ".env.yarn");
}

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = yaml::parse(text)?;
    collect_registry(&root, None, out);
    for (key, node) in root.entries() {
        match key {
            "npmScopes" => {
                for (scope, registry) in node.entries() {
                    collect_registry(registry, Some(&scope_of(scope)), out);
                }
            }
            "npmRegistries" => {
                for (key, registry) in node.entries() {
                    let (owner, url) = owner(registry.line, key, None, out);
                    collect_login(registry, &owner, url.as_ref(), out);
                }
            }
            NETWORK => {
                for (pattern, settings) in node.entries() {
                    collect_network(pattern, settings, out);
                }
            }
            "npmRegistryServer" | "npmAuthToken" | "npmAuthIdent" | "npmAlwaysAuth" => {}
            // Berry resolves a relative path from the config file's folder.
            "globalFolder" | "cacheFolder"
                if !node.text().is_some_and(|path| path.starts_with(['/', '$'])) =>
            {
                _ = out.setting(node.line, &SETTINGS, key, &[])
            }
            "httpsKeyFilePath" => _ = out.credential_elsewhere(node.line, Owner::Default),
            _ => _ = out.setting_from(&SETTINGS, key, node),
        }
    }
    Ok(())
}

/// Collects the registry and login of Berry's top level or of one scope. A scope's token belongs to
/// the scope's server, which another file may define.
fn collect_registry(table: &Node, scope: Option<&str>, out: &mut Collector<'_>) {
    let mut owner = scope.map_or(Owner::Default, Owner::named);
    let mut url = None;
    if let Some(server) = table.get("npmRegistryServer")
        && let Some(value) = server.text()
    {
        let mapping = out.mapping(
            server.line,
            "registry",
            value,
            Reach::all_if(scope.is_none()),
        );
        if let Some(scope) = scope {
            mapping.scoped(scope).named(Some(scope));
            owner = Owner::of(mapping.host.clone());
            url = mapping.url().cloned();
        }
    }
    collect_login(table, &owner, url.as_ref(), out);
}

fn collect_login(table: &Node, owner: &Owner, url: Option<&CleanUrl>, out: &mut Collector<'_>) {
    for (key, scheme) in [
        ("npmAuthToken", Scheme::Bearer),
        ("npmAuthIdent", Scheme::Pair),
    ] {
        if let Some(login) = out.token_at(table, key, owner, scheme) {
            login.url = url.cloned();
        }
    }
}

fn collect_network(pattern: &str, settings: &Node, out: &mut Collector<'_>) {
    let name = Label::names(pattern);
    for (key, node) in settings.entries() {
        if key.ends_with("Proxy") {
            out.inert_address(node.line, node.text_or_empty());
        } else if let Some(name) = &name
            && let Some(setting) = out.setting_from(&SETTINGS, key, node)
        {
            setting.section = NETWORK;
            setting.name = name.clone();
        }
    }
}

/// Collects the secrets in `.env.yarn`, from which Berry expands variables. The file is in the
/// project, so its secrets can leak but are never lost.
fn collect_dotenv(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (line, content) in text::lines(text) {
        let Some((name, value)) = content.split_once('=') else {
            continue;
        };
        let (name, value) = (name.trim(), value.trim().trim_matches(['"', '\'']));
        let is_secret = is_named_like_a_secret(name) || name.contains("AUTH");
        if is_secret && !name.starts_with('#') && !value.starts_with('$') {
            out.inert_secret(line, value, Owner::Unknown);
        }
    }
    Ok(())
}
