//! Yarn 2 and later.

mod writer;

use super::npmrc_reader::owner;
use super::yarn::YARN;
use super::{reach_of, scope_of};
use crate::clients::is_named_like_a_secret;
use crate::model::Kind::{Amount, CaFile, Flag, Names};
use crate::model::{Cache, Client, OwnProxy, Owner, Place, ProjectFiles, Scheme};
use crate::projection::{ClientSpec, Redirect};
use crate::scan::{Allowed, Collector, Location, Reader, Scan};
use crate::secret::template::Syntax;
use crate::secret::{CleanUrl, Label};
use crate::syntax::{Node, Problem, text, yaml};

pub static BERRY: Client = Client {
    is_shown_by,
    public_hosts: &["registry.yarnpkg.com"],
    caches: &[
        Cache {
            title: "cache",
            variables: &[("YARN_GLOBAL_FOLDER", ""), ("XDG_DATA_HOME", "yarn/berry")],
            mark: GLOBAL_FOLDER,
            on_linux: ".yarn/berry",
            on_macos: ".yarn/berry",
        },
        Cache {
            title: "temporary folder",
            variables: &[("TMPDIR", "")],
            mark: "",
            on_linux: "/tmp",
            on_macos: "/tmp",
        },
    ],
    root_files: &["yarn.lock"],
    own_proxy: Some(OwnProxy {
        setting: PROXY,
        variables: &["YARN_HTTPS_PROXY", PLUGINS.variable],
    }),
    ..super::client(&["berry", "yarn-berry"], "Yarn Berry")
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&BERRY],
    find,
    project: writer::project,
    files: &[FILE, PLUGIN, CA_FILE],
    redirects: &[&PLUGINS],
};

const FILE: &str = "yarnrc.yml";
const PLUGIN: &str = "yarn-plugin.cjs";
const CA_FILE: &str = "yarn-ca.pem";

const PROXY: &str = "httpsProxy";
const GLOBAL_FOLDER: &str = "globalFolder";
/// The section of the settings for one pattern of hosts, which is their name.
const NETWORK: &str = "networkSettings";

static PLUGINS: Redirect = Redirect::new("YARN_PLUGINS", PLUGIN);

pub(super) static YARNRC: Reader = Reader::new(&[&BERRY], collect)
    .syntax(Syntax::Berry)
    .credential_store()
    .aborts(&[&BERRY, &YARN]);
static DOTENV: Reader = Reader::new(&[&BERRY], collect_dotenv);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ("enableScripts", Flag), ("enableStrictSsl", Flag), ("enableHardenedMode", Flag),
        ("enableNetwork", Flag), ("httpsCaFilePath", CaFile), ("caFilePath", CaFile),
        ("npmMinimalAgeGate", Amount), ("npmPreapprovedPackages", Names),
        ("unsafeHttpWhitelist", Names),
    ],
    &[("httpTimeout", Amount), ("httpRetry", Amount), ("enableTelemetry", Flag)],
];

pub(super) fn is_shown_by(project: &dyn ProjectFiles) -> bool {
    match project.pinned_version("yarn") {
        Some(version) => version >= 2,
        None => {
            project.has_any(&[".yarnrc.yml"])
                || project.head("yarn.lock", 512).contains("__metadata")
        }
    }
}

fn find(scan: &mut Scan<'_>) {
    scan.file(&YARNRC, scan.home(".yarnrc.yml"));
    if scan.usage.includes(&BERRY) {
        let above: Vec<_> = scan.above_workdir().collect();
        for folder in above.into_iter().rev() {
            scan.file(
                &YARNRC,
                Location::new(folder.join(".yarnrc.yml"), Place::Workdir),
            );
        }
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
            PROXY | "httpProxy" | "npmPublishRegistry" => {
                if key == PROXY {
                    out.mark(PROXY);
                }
                out.inert_address(node.line, node.text().unwrap_or_default());
            }
            GLOBAL_FOLDER => out.mark(GLOBAL_FOLDER),
            "httpsKeyFilePath" => _ = out.credential_elsewhere(node.line, Owner::Default),
            _ => _ = out.setting_from(&SETTINGS, key, node),
        }
    }
    Ok(())
}

/// A scope's token goes to its server, which another file may give.
fn collect_registry(table: &Node, scope: Option<&str>, out: &mut Collector<'_>) {
    let mut owner = scope.map_or(Owner::Default, Owner::named);
    let mut url = None;
    if let Some(server) = table.get("npmRegistryServer")
        && let Some(value) = server.text()
    {
        let mapping = out.mapping(server.line, "registry", value, reach_of(scope));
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
        if let Some(login) = out.credential_at(table, key, owner) {
            login.sent_as(scheme).url = url.cloned();
        }
    }
}

fn collect_network(pattern: &str, settings: &Node, out: &mut Collector<'_>) {
    let name = Label::names(pattern);
    for (key, node) in settings.entries() {
        if key.ends_with("Proxy") {
            out.inert_address(node.line, node.text().unwrap_or_default());
        } else if let Some(name) = &name
            && let Some(setting) = out.setting_from(&SETTINGS, key, node)
        {
            setting.section = NETWORK;
            setting.name = name.clone();
        }
    }
}

/// Berry fills in the variables of its files from here. The file is in the project, so what it
/// holds can only leak.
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
