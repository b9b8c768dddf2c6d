//! Builds the projected `.yarnrc.yml`. No variable redirects the user's file without also dropping
//! the project's, so a plugin loads the projection as Berry's lowest-priority file.

use std::collections::BTreeMap;

use super::{BERRY, NETWORK, YARNRC, find};
use crate::clients::js::npmrc::reader::key_of;
use crate::clients::js::npmrc::writer::first_loss;
use crate::clients::logins::REFUSED_TOKEN;
use crate::clients::wrapper;
use crate::model::{Credential, Entry, Mapping, Setting, Source, SourceList};
use crate::projection::{
    ClientSpec, Form, Kept, Projector, Redirect, SandboxView, Token, TokenInput,
};
use crate::secret::{CleanUrl, Host};
use crate::syntax::json::quote;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&BERRY],
    find,
    project,
    files: &[FILE, PLUGIN, CA_FILE],
    redirects: &[&PLUGINS],
};

const FILE: &str = "yarnrc.yml";
const CA_FILE: &str = "yarn-ca.certs";
static PLUGINS: Redirect = Redirect::new("YARN_PLUGINS", PLUGIN);
const PLUGIN: &str = "yarn-plugin.cjs";

/// The Berry plugin that adds the projected file. Berry rereads its configuration for each command
/// after loading plugins. From version 4 on, the lowest-priority file comes first.
const PLUGIN_CODE: &str = r#"const path = require("path").join(__dirname, "yarnrc.yml");
module.exports = {
  name: "registry-preflight",
  factory(require) {
    delete process.env.YARN_IGNORE_SCRIPTS;
    const { Configuration } = require("@yarnpkg/core");
    const { parseSyml } = require("@yarnpkg/parsers");
    const findRcFiles = Configuration.findRcFiles;
    Configuration.findRcFiles = async (folder) => {
      const files = (await findRcFiles.call(Configuration, folder)).filter((file) => file.path !== path);
      const ours = { path, cwd: __dirname, data: parseSyml(require("fs").readFileSync(path, "utf8")) };
      return Configuration.findHomeRcFile ? [...files, ours] : [ours, ...files];
    };
    return {};
  },
};
"#;

/// A Yarn 1 environment variable that makes Berry abort, so the plugin unsets it.
pub const YARN_1_ONLY: &str = "YARN_IGNORE_SCRIPTS";

/// The `.yarnrc.yml` field that holds a `user:password` login.
const IDENT: &str = "npmAuthIdent";

/// Maps each `npmRegistries` key to the field name and value of its login.
type RegistryLogins = BTreeMap<String, (&'static str, String)>;

pub fn can_load_plugin(view: &SandboxView<'_>) -> bool {
    !view.outside.is_set(PLUGINS.variable)
        && !view.path_of(PLUGIN).contains(';')
        && wrapper::may_run_our_code(view)
}

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let layers = view.hidden_sources(&[&YARNRC]);
    let must_shield = projector.has_exported(YARN_1_ONLY);
    if layers.is_empty() && !must_shield && !projector.forwards_tokens() {
        return;
    }
    let may_run = view.may_run(&BERRY);
    if layers.is_empty() && !may_run {
        return;
    }
    let settings = projector.settings(&layers, CA_FILE);
    let mut tokens = references(projector, &layers);
    let winners = projector.winners(&layers, |mapping| &mapping.scope);
    let kept = projector.admit_each(&winners, TokenInput::InHeader);
    let mappings: Vec<&Mapping> = kept.iter().map(|kept| kept.mapping).collect();
    let logins = add_forwarded(projector, &mappings, &mut tokens);
    let text = render_registries(&kept, &tokens) + &render_settings(&settings);

    let matters = |own: &&Setting| !own.is_minor || view.is_under_run();
    let lost_setting = settings.iter().map(|(own, _)| *own).find(matters);
    let loss = first_loss(view, &mappings, &logins, &[&YARNRC]);
    let loss = loss.or(lost_setting.map(|setting| setting.entry));
    let is_loaded = may_run && (loss.is_some() || must_shield) && can_load_plugin(view);
    projector.offer(FILE, &text, is_loaded);
    if is_loaded {
        projector.provide(&PLUGINS, PLUGIN_CODE);
        projector.keep();
    } else if may_run && let Some(entry) = loss {
        stop_scripts(projector, settings);
        let file = view.shown_file(FILE);
        let action = format!("copy the settings in {file} to the project's .yarnrc.yml");
        let ways = vec![(action, "Those settings contain no secrets.".to_owned())];
        let why = "it needs a plugin, and YARN_PLUGINS is already set or the --project folder is unsafe for scripts";
        projector.unreached(&BERRY, entry, why, ways);
        let dead_end = CleanUrl::dead_end().spelled();
        projector.stop_unreached(&BERRY, entry, "YARN_NPM_REGISTRY_SERVER", dead_end);
    }
}

/// Disables Berry's install scripts through `YARN_ENABLE_SCRIPTS`, for when the plugin cannot be
/// loaded.
fn stop_scripts<'a>(projector: &mut Projector<'a>, settings: Vec<(&'a Setting, Vec<String>)>) {
    let settings = projector.view.left_open_by_project(&[&YARNRC], settings);
    let is_off = settings
        .iter()
        .any(|(setting, values)| setting.key == "enableScripts" && *values == ["false"]);
    if is_off && !projector.view.outside.is_set("YARN_ENABLE_SCRIPTS") {
        projector.export_text("YARN_ENABLE_SCRIPTS", "false");
    }
}

/// Returns a Berry reference to an environment variable. The `:-` keeps Berry from aborting if the
/// variable is unset.
fn refer(variable: &str) -> String {
    format!("${{{variable}:-}}")
}

fn registry_key(url: &CleanUrl) -> &str {
    key_of(url).trim_end_matches('/')
}

/// Collects the Berry logins that refer to environment variables. All go under `npmRegistries`,
/// because a token anywhere else would follow a project that changes the registry.
fn references<'a>(projector: &mut Projector<'a>, layers: &[&'a Source]) -> RegistryLogins {
    let mut tokens = RegistryLogins::new();
    for login in layers.credentials() {
        let field = match login.key {
            field @ ("npmAuthToken" | "npmAuthIdent") => field,
            _ => continue,
        };
        if login.is_placed_by_workdir {
            projector.reference(login);
        } else if let Some(url) = &login.url
            && let Some(token) = projector.reference(login)
        {
            let key = registry_key(url).to_owned();
            tokens.insert(key, (field, refer(&token.variable)));
        }
    }
    tokens
}

/// Adds the forwarded token of each registry in effect to `tokens`. Returns one entry for each host
/// that has a token.
fn add_forwarded<'a>(
    projector: &mut Projector<'a>,
    projected: &[&'a Mapping],
    tokens: &mut RegistryLogins,
) -> BTreeMap<&'a Host, Entry> {
    let view = projector.view;
    let readable = view.readable_sources(&[&YARNRC]);
    let project = view.project_sources(&[&YARNRC]);
    let in_effect = readable.mappings().chain(project.mappings());
    let mut logins = BTreeMap::new();
    let downgraded = projector.downgraded_hosts(&project);
    for mapping in projected.iter().copied().chain(in_effect) {
        let (Some(host), Some(url)) = (&mapping.host, mapping.url()) else {
            continue;
        };
        let key = registry_key(url);
        if url.is_plain_text() && !projector.is_users_scheme(host, url) {
            continue;
        }
        if let Some(token) = projector.token_for(mapping, TokenInput::InHeader) {
            let field = field_for(view, mapping, &token);
            tokens.insert(key.to_owned(), (field, refer(&token.variable)));
        } else if !view.hides(mapping.entry) && projector.would_be_forwarded(mapping) {
            tokens.insert(key.to_owned(), ("npmAuthToken", REFUSED_TOKEN.to_owned()));
            projector.keep();
        }
        // Unlike npm, Berry sends no token that is keyed to a parent of the registry's path.
        let mut parents = key_of(url)
            .rmatch_indices('/')
            .map(|(at, _)| &key_of(url)[..at]);
        if let Some(nearest) = parents.find_map(|parent| tokens.get(parent)).cloned() {
            tokens.insert(key.to_owned(), nearest);
            logins.insert(host, mapping.entry);
        }
    }
    // A key has no scheme, so its token would be sent to the project's plain HTTP URL.
    tokens.retain(|key, _| {
        let host = key.split('/').nth(2).and_then(Host::parse);
        host.is_some_and(|host| !downgraded.contains(&host))
    });
    for host in downgraded {
        logins.remove(host);
        projector.withhold_all(project[0], host);
    }
    logins
}

/// Chooses `npmAuthIdent` or `npmAuthToken` for a token. The user's file may already use the
/// token's variable as a `user:password` pair.
fn field_for<'a>(view: &SandboxView<'a>, mapping: &'a Mapping, token: &Token) -> &'static str {
    const MAX_SEARCHED: usize = 64;
    let source = view.source_of(mapping.entry);
    let logins = mapping
        .host
        .iter()
        .flat_map(|host| view.logins(source, host));
    let is_pair = |own: &Credential| own.key == IDENT && own.reference() == Some(&token.variable);
    match token.form == Form::Basic || logins.take(MAX_SEARCHED).any(is_pair) {
        true => IDENT,
        false => "npmAuthToken",
    }
}

fn render_registries(kept: &[Kept<'_>], tokens: &RegistryLogins) -> String {
    let mut text = String::new();
    let mut scopes = String::new();
    for kept in kept {
        let Some(url) = kept.url() else { continue };
        let url = quote(url.normal().trim_end_matches('/'));
        let server = format!("npmRegistryServer: {url}\n");
        match &kept.mapping.scope {
            Some(scope) => scopes += &format!("  {}:\n    {server}", quote(&scope[1..])),
            None => text = server,
        }
    }
    if !scopes.is_empty() {
        text += &format!("npmScopes:\n{scopes}");
    }
    if !tokens.is_empty() {
        text += "npmRegistries:\n";
    }
    for (key, (field, value)) in tokens {
        text += &format!("  {}:\n    npmAlwaysAuth: true\n", quote(key));
        text += &format!("    {field}: \"{value}\"\n");
    }
    text
}

fn render_settings(settings: &[(&Setting, Vec<String>)]) -> String {
    let mut text = String::new();
    let mut by_pattern: BTreeMap<&str, String> = BTreeMap::new();
    for (setting, values) in settings {
        let line = setting.yaml_line(values);
        match setting.section {
            NETWORK => *by_pattern.entry(&setting.name).or_default() += &format!("    {line}"),
            _ => text += &line,
        }
    }
    if !by_pattern.is_empty() {
        text += &format!("{NETWORK}:\n");
    }
    for (pattern, lines) in by_pattern {
        text += &format!("  {}:\n{lines}", quote(pattern));
    }
    text
}
