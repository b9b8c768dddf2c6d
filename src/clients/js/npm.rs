//! Finds npm's sources and builds the projection's shared `npmrc`, which pnpm and Yarn 1 read too.

use std::collections::BTreeSet;

use super::clients::{BUN, DENO, NPM, NPM_LOCK_FILES, PNPM, YARN};
use super::npmrc::keys::VARIABLE_PREFIX;
use super::npmrc::sources::{
    BUN_NPMRC, CA_FILE, GLOBAL, LOWER_USERCONFIG, NPMRC, PNPM_RC, READERS, SHARED_FILE, UNMOVED,
    USERCONFIG, VARIABLE, YARNRC, may_share, user_layers,
};
use super::npmrc::writer::{Audience, Npmrc, render};

use crate::clients::{manifest, wrapper};
use crate::model::{Source, SourceList};
use crate::projection::{ClientSpec, Projector, SandboxView};
use crate::scan::{Collector, Location, Reader, Scan};
use crate::secret::CleanUrl;
use crate::syntax::{Problem, npmrc};
use crate::text::is_variable_name;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&NPM],
    find,
    project,
    files: &[SHARED_FILE, CA_FILE],
    redirects: &[&USERCONFIG, &LOWER_USERCONFIG, &wrapper::PATH],
};

/// The files that mark a folder as a package or a workspace.
const PACKAGE_FILES: [&str; 4] = [
    "package.json",
    "pnpm-workspace.yaml",
    "deno.json",
    "deno.jsonc",
];

static LOCK_FILE: Reader = Reader::new(READERS, collect_lock_file).names_hosts_only();

fn find(scan: &mut Scan<'_>) {
    // If both the upper-case and lower-case variables are set, npm uses the later one.
    let spellings = [USERCONFIG.variable, LOWER_USERCONFIG.variable];
    let mut names = scan.machine.env.names();
    let variable = match names.rfind(|name| spellings.contains(name)) {
        Some(name) if name == LOWER_USERCONFIG.variable => LOWER_USERCONFIG.variable,
        _ => USERCONFIG.variable,
    };
    let user_file = scan.movable(variable, ".npmrc");
    let global = global_file(scan, &user_file);
    if let Some(global) = global.filter(|global| global.path != user_file.path) {
        scan.file(&GLOBAL, global);
    }
    if user_file.locator.is_some_and(|(_, is_moved)| is_moved) {
        let usual = scan.home(".npmrc");
        if scan.machine.files.exists(&usual.path) && (scan.may_run(&BUN) || scan.may_run(&DENO)) {
            scan.file(&UNMOVED, usual);
        } else {
            scan.file(&NPMRC, usual.shadowed_if(true));
        }
    }
    scan.file(&NPMRC, user_file);
    find_in_project(scan);
    scan.variables(&VARIABLE, |name| {
        let prefix = name.get(..VARIABLE_PREFIX.len());
        prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(VARIABLE_PREFIX))
    });
}

/// Reads the project's `.npmrc` and lock files. Yarn 1 reads `.npmrc` in every parent folder, and
/// the other clients only in a package or workspace.
fn find_in_project(scan: &mut Scan<'_>) {
    for (depth, folder) in scan.usage.folders().iter().enumerate().rev() {
        let is_package = depth == 0 || PACKAGE_FILES.iter().any(|name| folder.has(name));
        if folder.has(".npmrc") && (is_package || scan.may_run(&YARN)) {
            scan.file(&NPMRC, Location::project(folder.path.join(".npmrc")));
        }
    }
    let others = ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "deno.lock"];
    for name in NPM_LOCK_FILES.iter().chain(&others) {
        scan.nearest_file(&LOCK_FILE, name);
    }
}

/// Locates the `npmrc` in npm's installation, where a distribution such as Homebrew changes the
/// prefix.
fn built_in_file(scan: &Scan<'_>) -> Option<Location> {
    let folder = scan.installation("npm")?;
    // When a substitute for /etc is given, other system-wide files are ignored too.
    let is_machines = folder.starts_with("/usr") && scan.has_stand_in_for_etc();
    (folder.ends_with("npm") && !is_machines).then(|| Location::system(folder.join("npmrc")))
}

/// Locates npm's global config: the file that `globalconfig` names, or else `etc/npmrc` under the
/// prefix.
fn global_file(scan: &Scan<'_>, user_file: &Location) -> Option<Location> {
    let built_in = built_in_file(scan);
    let files = [user_file].into_iter().chain(&built_in);
    let texts = Vec::from_iter(files.filter_map(|file| Some((file, scan.text_of(file)?))));
    let in_files = |key: &str| {
        texts.iter().find_map(|(file, text)| {
            let entries = npmrc::parse(text).filter(|entry| entry.key == key && !entry.in_section);
            scan.named_in_npmrc(file, &entries.last()?.value)
        })
    };
    let prefix = || {
        scan.named_by_any(&["npm_config_prefix", "NPM_CONFIG_PREFIX"])
            .or_else(|| in_files("prefix"))
            .or_else(|| scan.named_by("PREFIX"))
    };
    scan.named_by_any(&["npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG"])
        .or_else(|| in_files("globalconfig"))
        .or_else(|| Some(prefix()?.join("etc/npmrc")))
        .or_else(|| beside_node(scan))
}

/// Locates the global npmrc under Node's installation prefix.
fn beside_node(scan: &Scan<'_>) -> Option<Location> {
    let prefix = scan.installation("node")?;
    let file = prefix.join("etc/npmrc");
    // Debian's npm keeps the file in /etc. A substitute for /etc replaces all system-wide files.
    let is_machines = matches!(prefix.to_str(), Some("/usr" | "/usr/local"));
    if is_machines && (scan.has_stand_in_for_etc() || !scan.machine.files.exists(&file)) {
        return Some(scan.system("npmrc"));
    }
    Some(Location::system(file))
}

fn collect_lock_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let keys: &[&str] = match out.path() {
        Some(path) if path.ends_with("bun.lock") => &["*"],
        _ => &["resolved", "tarball"],
    };
    manifest::downloads(text, keys, out)
}

/// Returns the sources that the shared projected npmrc replaces, lowest priority first.
fn layers<'a>(view: &SandboxView<'a>) -> Vec<&'a Source> {
    let mut layers = Vec::new();
    for (client, format) in [(&PNPM, &PNPM_RC), (&YARN, &YARNRC)] {
        if may_share(view, client) {
            layers.extend(view.hidden_sources(&[format]));
        }
    }
    layers.extend(user_layers(view));
    if view.uses(&BUN) {
        layers.extend(view.users_sources(&[&BUN_NPMRC]));
    }
    layers
}

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let layers = layers(view);
    // npm warns about `always-auth`, so Yarn 1 gets a separate file unless the project uses Yarn 1.
    let audience = Audience {
        needs_exact_keys: view.uses(&YARN) || view.uses(&BUN),
        needs_always_auth: view.uses(&YARN),
        ..Audience::default()
    };
    let Some(npmrc) = render(projector, &layers, audience) else {
        return;
    };

    if projector.repairs_ca_setting(&layers) || !npmrc.logins.is_empty() || view.hides_any(&layers)
    {
        projector.provide(&USERCONFIG, &npmrc.text);
        if view.outside.is_defined(LOWER_USERCONFIG.variable) {
            projector.overwrite(&LOWER_USERCONFIG);
        }
    }
    keep_variables_on_top(projector, &npmrc);
}

/// Re-exports the npm variables that conflict with the project's `.npmrc`. A variable overrides
/// that file, but the projected npmrc does not.
fn keep_variables_on_top<'a>(projector: &mut Projector<'a>, npmrc: &Npmrc<'a>) {
    let project = projector.view.above_user(&[&NPMRC]);
    let scopes = BTreeSet::from_iter(project.mappings().map(|own| &own.scope));
    let keys = BTreeSet::from_iter(project.settings().map(|own| &own.key));
    let mut contested = Vec::new();
    for mapping in &npmrc.mappings {
        if scopes.contains(&mapping.scope) {
            let url = mapping.url().map_or("", CleanUrl::normal);
            contested.push((mapping.entry, url.to_owned()));
        }
    }
    for (setting, values) in &npmrc.settings {
        if keys.contains(&setting.key) {
            contested.push((setting.entry, values.concat()));
        }
    }
    for (entry, value) in contested {
        let Some(variable) = projector.view.source_of(entry).variable() else {
            continue;
        };
        if is_variable_name(variable) && !value.contains('\n') {
            projector.export_text(variable, &value);
            continue;
        }
        let action = "remove that key from the project's .npmrc".to_owned();
        let ways = vec![(action, "npm then uses your own value.".to_owned())];
        let why = "the project's .npmrc sets the same key, and a shell cannot export your variable to override it";
        projector.unreached(&NPM, entry, why, ways);
        projector.stop_unreached(&NPM, entry, "NPM_CONFIG_OFFLINE", "true");
    }
}
