//! npm, and `DIR/npmrc`, which pnpm and Yarn 1 read too.

use super::npmrc_writer::render;
use super::{bun, deno, npmrc_reader, pnpm, yarn};
use crate::model::{Client, Place, Source, Spared};
use crate::plan::{ClientSpec, PlanBuilder, Redirect};
use crate::scan::Reader;
use crate::scan::{Location, Scan};
use crate::secret::template::Syntax;

pub static NPM: Client = super::client(&["npm"], "npm", |usage| {
    usage.has_any(&["package-lock.json", "npm-shrinkwrap.json"])
});

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&NPM],
    find,
    project,
    files: &[FILE, CA_FILE],
    redirects: &[&USERCONFIG, &LOWER_USERCONFIG],
};

pub(super) const FILE: &str = "npmrc";
pub(super) const CA_FILE: &str = "npm-ca.pem";

static USERCONFIG: Redirect = Redirect::new("NPM_CONFIG_USERCONFIG", FILE);
static LOWER_USERCONFIG: Redirect = Redirect::new("npm_config_userconfig", FILE);

const READERS: &[&Client] = &[&NPM, &pnpm::PNPM, &yarn::YARN, &bun::BUN, &deno::DENO];

pub(super) const fn npmrc(clients: &'static [&'static Client]) -> Reader {
    Reader::new(clients, npmrc_reader::collect_file).syntax(Syntax::Npm)
}

pub(super) static NPMRC: Reader = npmrc(READERS)
    .credential_store()
    .aborts(&[&yarn::YARN])
    .spared(Spared::ByRedirect(USERCONFIG.variable));
static VARIABLE: Reader = Reader::new(READERS, npmrc_reader::collect_variable).syntax(Syntax::Npm);

fn find(scan: &mut Scan<'_>) {
    // Of two spellings, npm takes the later.
    let spellings = scan.machine.env.iter().filter_map(|(name, _)| {
        SPEC.redirects
            .iter()
            .find(|redirect| redirect.variable == name)
    });
    let variable = spellings
        .last()
        .map_or(USERCONFIG.variable, |redirect| redirect.variable);
    let user_file = scan.movable(variable, ".npmrc");
    if user_file.locator.is_some_and(|(_, is_moved)| is_moved) {
        let is_still_read = scan.usage.includes(&bun::BUN) || scan.usage.includes(&deno::DENO);
        scan.file(&NPMRC, scan.home(".npmrc").shadowed_if(!is_still_read));
    }
    scan.file(&NPMRC, user_file);
    scan.project_file(&NPMRC, ".npmrc");
    if let Some(root) = project_root(scan) {
        scan.file(&NPMRC, root);
    }
    scan.variables(&VARIABLE, |name| {
        name.get(..11)
            .is_some_and(|prefix| prefix.eq_ignore_ascii_case("npm_config_"))
    });
}

/// The `.npmrc` of the project or workspace that the workdir is a part of.
fn project_root(scan: &Scan<'_>) -> Option<Location> {
    let machine = scan.machine;
    let mut folders = scan
        .above_workdir()
        .take_while(|folder| !machine.home.starts_with(folder));
    let root = folders.find(|folder| {
        [".npmrc", "package.json"]
            .iter()
            .all(|name| machine.files.is_file(&folder.join(name)))
    })?;
    Some(Location::new(root.join(".npmrc"), Place::Workdir))
}

/// What `DIR/npmrc` stands for, weakest first. The user file is among them even when it is readable, since it is replaced.
fn layers<'a>(builder: &PlanBuilder<'a, '_>) -> Vec<&'a Source> {
    let of_bun = if builder.uses(&bun::BUN) {
        bun::own_npmrc(builder)
    } else {
        Vec::new()
    };
    [common_layers(builder), of_bun].concat()
}

pub(super) fn common_layers<'a>(builder: &PlanBuilder<'a, '_>) -> Vec<&'a Source> {
    let mut others =
        builder.hidden_sources(&[&pnpm::RC, &yarn::YARNRC, &pnpm::AUTH, &pnpm::CONFIG]);
    others.extend(user_layers(builder));
    others
}

pub(super) fn user_layers<'a>(builder: &PlanBuilder<'a, '_>) -> Vec<&'a Source> {
    [
        builder.sources(&[&NPMRC]),
        builder.hidden_sources(&[&VARIABLE]),
    ]
    .concat()
}

fn project(builder: &mut PlanBuilder<'_, '_>) {
    let layers = layers(builder);
    let Some(npmrc) = render(builder, &layers) else {
        return;
    };
    builder.write(FILE, &npmrc.text);
    builder.redirect(&USERCONFIG);
    if builder.view.outside.is_defined(LOWER_USERCONFIG.variable) {
        builder.overwrite(&LOWER_USERCONFIG);
    }
    pnpm::complete(builder, &npmrc);
    yarn::complete(builder, &npmrc);
    deno::complete(builder, &npmrc);
}
