//! npm, and `DIR/npmrc`, which pnpm and Yarn 1 read too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::clients::{BUN, DENO, NPM, NPM_LOCK_FILES, PNPM, YARN};
use super::npmrc::keys::VARIABLE_PREFIX;
use super::npmrc::sources::{
    BUN_NPMRC, CA_FILE, GLOBAL, LOWER_USERCONFIG, NPMRC, PNPM_RC, READERS, SHARED_FILE, UNMOVED,
    USERCONFIG, VARIABLE, YARNRC, may_share, user_layers,
};
use super::npmrc::writer::{Audience, Npmrc, render};
use crate::clients::manifest::{self, Fetcher};
use crate::clients::wrapper;
use crate::model::{Place, Source, SourceList};
use crate::projection::{ClientSpec, Projector};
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

static LOCK_FILE: Reader = Reader::new(READERS, collect_lock_file).names_hosts_only();

fn find(scan: &mut Scan<'_>) {
    // Of two spellings, npm takes the later.
    let spellings = [USERCONFIG.variable, LOWER_USERCONFIG.variable];
    let mut names = scan.machine.env.names();
    let variable = match names.rfind(|name| spellings.contains(name)) {
        Some(name) if name == LOWER_USERCONFIG.variable => LOWER_USERCONFIG.variable,
        _ => USERCONFIG.variable,
    };
    let user_file = scan.movable(variable, ".npmrc");
    if let Some(global) =
        global_file(scan, &user_file).filter(|global| global.path != user_file.path)
    {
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

/// Yarn 1 reads the file of every folder above. The others read a package's and a workspace's.
fn find_in_project(scan: &mut Scan<'_>) {
    for (depth, folder) in scan.usage.folders().iter().enumerate().rev() {
        let mut marks = [
            "package.json",
            "pnpm-workspace.yaml",
            "deno.json",
            "deno.jsonc",
        ]
        .iter();
        if folder.has(".npmrc")
            && (depth == 0 || marks.any(|name| folder.has(name)) || scan.may_run(&YARN))
        {
            scan.file(
                &NPMRC,
                Location::new(folder.path.join(".npmrc"), Place::Workdir),
            );
        }
    }
    for name in
        NPM_LOCK_FILES
            .iter()
            .chain(&["pnpm-lock.yaml", "yarn.lock", "bun.lock", "deno.lock"])
    {
        scan.nearest_file(&LOCK_FILE, name);
    }
}

/// The `npmrc` in npm's own folder, in which a distribution such as Homebrew moves the prefix.
fn built_in_file(scan: &Scan<'_>) -> Option<Location> {
    let folder = scan.program("npm")?.parent()?.parent()?.to_owned();
    // What stands in for /etc stands for the whole machine.
    let is_machines = folder.starts_with("/usr") && scan.has_stand_in_for_etc();
    (folder.ends_with("npm") && !is_machines)
        .then(|| Location::new(folder.join("npmrc"), Place::System))
}

/// The file that `globalconfig` names, or else `etc/npmrc` under the prefix.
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
    let in_variable = |lower, upper| scan.named_by(lower).or_else(|| scan.named_by(upper));
    let beside_node = || {
        let prefix: PathBuf = scan.program("node")?.parent()?.parent()?.to_owned();
        // Debian's npm keeps it in /etc, and what stands in for /etc stands for the whole machine.
        let is_machines = ["/usr", "/usr/local"]
            .iter()
            .any(|own| prefix == Path::new(own));
        if is_machines
            && (scan.has_stand_in_for_etc()
                || !scan.machine.files.exists(&prefix.join("etc/npmrc")))
        {
            return Some(scan.system("npmrc"));
        }
        Some(Location::new(prefix.join("etc/npmrc"), Place::System))
    };
    let named = in_variable("npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG")
        .or_else(|| in_files("globalconfig"));
    let prefix = || {
        in_variable("npm_config_prefix", "NPM_CONFIG_PREFIX")
            .or_else(|| in_files("prefix"))
            .or_else(|| scan.named_by("PREFIX"))
    };
    named
        .or_else(|| Some(prefix()?.join("etc/npmrc")))
        .or_else(beside_node)
}

fn collect_lock_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let is_buns = out.path().is_some_and(|path| path.ends_with("bun.lock"));
    let keys: &[&str] = if is_buns {
        &["*"]
    } else {
        &["resolved", "tarball"]
    };
    manifest::collect(text, keys, Fetcher::Client, out);
    Ok(())
}

/// What `DIR/npmrc` stands for, weakest first.
fn layers<'a>(projector: &Projector<'a>) -> Vec<&'a Source> {
    let mut layers = Vec::new();
    for (client, format) in [(&PNPM, &PNPM_RC), (&YARN, &YARNRC)] {
        if may_share(projector, client) {
            layers.extend(projector.view.hidden_sources(&[format]));
        }
    }
    layers.extend(user_layers(projector));
    if projector.view.uses(&BUN) {
        layers.extend(projector.view.users_sources(&[&BUN_NPMRC]));
    }
    layers
}

fn project(projector: &mut Projector<'_>) {
    let layers = layers(projector);
    // npm warns of `always-auth`, so a Yarn that the project does not show gets a file of its own.
    let audience = Audience {
        needs_exact_keys: projector.view.uses(&YARN) || projector.view.uses(&BUN),
        needs_always_auth: projector.view.uses(&YARN),
        ..Audience::default()
    };
    let Some(npmrc) = render(projector, &layers, audience) else {
        return;
    };
    let any_is_hidden = layers.iter().any(|layer| projector.view.is_hidden(layer));
    if projector.mends_authority(&layers) || !npmrc.logins.is_empty() || any_is_hidden {
        projector.write(SHARED_FILE, &npmrc.text);
        projector.redirect(&USERCONFIG);
        if projector.view.outside.is_defined(LOWER_USERCONFIG.variable) {
            projector.overwrite(&LOWER_USERCONFIG);
        }
    }
    keep_variables_on_top(projector, &npmrc);
}

/// A variable outranks the project's file, and `DIR/npmrc` does not.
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
        let action = "take the same key out of the project's .npmrc".to_owned();
        let ways = vec![(action, "The projected value then holds.".to_owned())];
        let why = "the project's .npmrc outranks it, and no shell can export that variable";
        projector.unreached(&NPM, entry, why, ways);
        projector.stop_unreached(entry, "NPM_CONFIG_OFFLINE", "true");
    }
}
