//! npm, and `DIR/npmrc`, which pnpm and Yarn 1 read too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::npmrc_reader::{self, CACHE};
use super::npmrc_writer::{Audience, Npmrc, render};
use super::{berry, bun, deno, pnpm, yarn};
use crate::clients::manifest::{self, Fetcher};
use crate::clients::wrapper;
use crate::model::{Cache, Client, Place, ProjectFiles, Source, Unopened};
use crate::projection::{ClientSpec, Projector, Redirect};
use crate::scan::{Collector, Location, Reader, Scan};
use crate::secret::template::Syntax;
use crate::syntax::{Problem, npmrc};
use crate::text::is_variable_name;

pub static NPM: Client = Client {
    is_shown_by,
    caches: &[Cache {
        title: "cache",
        variables: &[("npm_config_cache", ""), ("NPM_CONFIG_CACHE", "")],
        mark: CACHE,
        on_linux: ".npm",
        on_macos: ".npm",
    }],
    root_files: LOCK_FILES,
    ..super::client(&["npm"], "npm")
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&NPM],
    find,
    project,
    files: &[
        FILE,
        CA_FILE,
        pnpm::OWN_FILE,
        pnpm::TOKEN_HELPER,
        deno::NPMRC_FILE,
        deno::WRAPPER,
    ],
    redirects: &[&USERCONFIG, &LOWER_USERCONFIG, &wrapper::PATH],
};

const FILE: &str = "npmrc";
pub(super) const CA_FILE: &str = "npm-ca.pem";
const LOCK_FILES: &[&str] = &["package-lock.json", "npm-shrinkwrap.json"];
pub(super) const VARIABLE_PREFIX: &str = "npm_config_";

static USERCONFIG: Redirect = Redirect::new("NPM_CONFIG_USERCONFIG", FILE);
static LOWER_USERCONFIG: Redirect = Redirect::new("npm_config_userconfig", FILE);

const READERS: &[&Client] = &[&NPM, &pnpm::PNPM, &yarn::YARN, &bun::BUN, &deno::DENO];

pub(super) const fn npmrc(clients: &'static [&'static Client]) -> Reader {
    Reader::new(clients, npmrc_reader::collect_file).syntax(Syntax::Npm)
}

pub(super) static NPMRC: Reader = npmrc(READERS)
    .credential_store()
    .aborts(&[&yarn::YARN])
    .unopened(Unopened::ByRedirect(USERCONFIG.variable))
    .distrusted_by(&[&pnpm::RECENT_PNPM]);
static GLOBAL: Reader = npmrc(&[&NPM, &pnpm::PNPM, &yarn::YARN]);
static VARIABLE: Reader = Reader::new(READERS, npmrc_reader::collect_variable).syntax(Syntax::Npm);
static LOCK_FILE: Reader = Reader::new(READERS, collect_lock_file).names_hosts_only();

fn is_shown_by(project: &dyn ProjectFiles) -> bool {
    let others = [
        &pnpm::PNPM,
        &yarn::YARN,
        &berry::BERRY,
        &bun::BUN,
        &deno::DENO,
    ];
    project.has_any(LOCK_FILES)
        || (project.has_any(&["package.json"])
            && !others.iter().any(|other| project.includes(other)))
}

fn find(scan: &mut Scan<'_>) {
    // Of two spellings, npm takes the later.
    let mut variable = USERCONFIG.variable;
    for (name, _) in scan.machine.env.iter() {
        for spelling in [USERCONFIG.variable, LOWER_USERCONFIG.variable] {
            if name == spelling {
                variable = spelling;
            }
        }
    }
    let user_file = scan.movable(variable, ".npmrc");
    if let Some(global) =
        global_file(scan, &user_file).filter(|global| global.path != user_file.path)
    {
        scan.file(&GLOBAL, global);
    }
    if user_file.locator.is_some_and(|(_, is_moved)| is_moved) {
        let is_still_read = scan.usage.includes(&bun::BUN) || scan.usage.includes(&deno::DENO);
        scan.file(&NPMRC, scan.home(".npmrc").shadowed_if(!is_still_read));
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
    let reads_all = scan.usage.includes(&yarn::YARN);
    for (depth, folder) in scan.usage.folders().iter().enumerate().rev() {
        let mut marks = [
            "package.json",
            "pnpm-workspace.yaml",
            "deno.json",
            "deno.jsonc",
        ]
        .iter();
        let is_read = depth == 0 || reads_all || marks.any(|name| folder.has(name));
        if is_read && folder.has(".npmrc") {
            scan.file(
                &NPMRC,
                Location::new(folder.path.join(".npmrc"), Place::Workdir),
            );
        }
    }
    for name in LOCK_FILES
        .iter()
        .chain(&["pnpm-lock.yaml", "yarn.lock", "bun.lock", "deno.lock"])
    {
        scan.nearest_file(&LOCK_FILE, name);
    }
}

/// The file that `globalconfig` names, or else `etc/npmrc` under the prefix.
fn global_file(scan: &Scan<'_>, user_file: &Location) -> Option<Location> {
    let text = scan.text_of(user_file).unwrap_or_default();
    let in_user_file = |key: &str| {
        let entries = npmrc::parse(&text).filter(|entry| entry.key == key && !entry.in_section);
        let path = Syntax::Npm.expand(&entries.last()?.value, &scan.machine.env)?;
        Some(scan.named_in(user_file, Path::new(&path)))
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
        .or_else(|| in_user_file("globalconfig"));
    let prefix = || {
        in_variable("npm_config_prefix", "NPM_CONFIG_PREFIX")
            .or_else(|| in_user_file("prefix"))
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

/// What npm itself loses, weakest first. The user file is among them even when it is readable,
/// since it is replaced.
pub(super) fn user_layers<'a>(projector: &Projector<'a, '_>) -> Vec<&'a Source> {
    let mut layers = projector.hidden_sources(&[&GLOBAL]);
    layers.extend(projector.sources(&[&NPMRC]));
    layers.extend(projector.hidden_sources(&[&VARIABLE]));
    layers
}

/// What `DIR/npmrc` stands for, weakest first. Every client reads it, so the files of one alone
/// are left out where the project uses another.
fn layers<'a>(projector: &mut Projector<'a, '_>) -> Vec<&'a Source> {
    let mut layers = pnpm::shared_layers(projector);
    layers.extend(yarn::shared_layers(projector));
    layers.extend(user_layers(projector));
    if projector.uses(&bun::BUN) {
        layers.extend(bun::own_npmrc(projector));
    }
    layers
}

fn project(projector: &mut Projector<'_, '_>) {
    let layers = layers(projector);
    let audience = Audience {
        needs_exact_keys: projector.uses(&yarn::YARN) || projector.uses(&bun::BUN),
        ..Audience::default()
    };
    let shared = render(projector, &layers, audience);
    if let Some(npmrc) = &shared {
        let any_is_hidden = layers.iter().any(|layer| projector.is_hidden(layer));
        if projector.mends_authority(&layers) || !npmrc.logins.is_empty() || any_is_hidden {
            projector.write(FILE, &npmrc.text);
            projector.redirect(&USERCONFIG);
            if projector.view.outside.is_defined(LOWER_USERCONFIG.variable) {
                projector.overwrite(&LOWER_USERCONFIG);
            }
        }
        keep_variables_on_top(projector, npmrc);
        yarn::complete(projector, npmrc);
        deno::complete(projector);
    }
    pnpm::complete(projector, shared.as_ref());
}

/// A variable outranks the project's file, and `DIR/npmrc` does not.
fn keep_variables_on_top<'a>(projector: &mut Projector<'a, '_>, npmrc: &Npmrc<'a>) {
    let project = projector.above_user(&[&NPMRC]);
    let scopes: BTreeSet<_> = project
        .iter()
        .flat_map(|file| &file.mappings)
        .map(|own| &own.scope)
        .collect();
    let keys: BTreeSet<_> = project
        .iter()
        .flat_map(|file| &file.settings)
        .map(|own| own.key)
        .collect();
    let mut contested = Vec::new();
    for mapping in npmrc
        .mappings
        .iter()
        .filter(|mapping| scopes.contains(&mapping.scope))
    {
        let url = mapping.url().map(|url| url.normal().to_owned());
        contested.push((
            mapping.entry,
            mapping.host.as_ref(),
            url.unwrap_or_default(),
        ));
    }
    for (setting, values) in npmrc
        .settings
        .iter()
        .filter(|(setting, _)| keys.contains(setting.key))
    {
        contested.push((setting.entry, None, values.concat()));
    }
    for (entry, host, value) in contested {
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
        projector.unreached(&NPM, entry, host, why, ways);
    }
}
