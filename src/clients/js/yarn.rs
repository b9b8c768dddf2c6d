//! Yarn 1. Its mappings go into `DIR/npmrc`, which it reads.

use std::collections::BTreeSet;

use super::berry::{self, BERRY};
use super::npm::NPMRC;
use super::npmrc_reader::collect_plain;
use super::npmrc_writer::Npmrc;
use super::{bun, deno, npm, pnpm, yarn_preload};
use crate::model::{Client, Mapping, Source};
use crate::projection::{ClientSpec, Projector};
use crate::scan::{Collector, Reader};
use crate::syntax::{Pair, Problem, yarnrc};

pub static YARN: Client = Client {
    is_shown_by: |project| {
        let is_some_yarn =
            project.has_any(&["yarn.lock", ".yarnrc"]) || project.pinned_version("yarn").is_some();
        is_some_yarn && !berry::is_shown_by(project)
    },
    public_hosts: &["registry.yarnpkg.com"],
    root_files: &["yarn.lock"],
    ..super::client(&["yarn", "yarn1", "yarn-classic"], "Yarn 1")
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&YARN],
    find: |scan| {
        scan.file(&YARNRC, scan.home(".yarnrc"));
        scan.project_files(&YARNRC, ".yarnrc");
    },
    project: yarn_preload::project,
    files: &[
        yarn_preload::SCRIPT,
        yarn_preload::WRAPPERS[0],
        yarn_preload::WRAPPERS[1],
    ],
    redirects: &[&yarn_preload::NODE_OPTIONS],
};

pub(super) static YARNRC: Reader = Reader::new(&[&YARN], collect)
    .credential_store()
    .aborts(&[&YARN]);

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let read = |pair: &Pair, out: &mut Collector<'_>| {
        // `--install.ignore-scripts true` is a flag for every install.
        let key = pair
            .key
            .trim_start_matches("--install.")
            .trim_start_matches("--");
        collect_plain(pair.line, key, &pair.value, out);
    };
    out.last_of_each(&yarnrc::parse(text)?, |pair| pair.key.as_str(), read);
    Ok(())
}

/// The user's file, unless it would move a client in use that does not read it.
pub(super) fn shared_layers<'a>(projector: &mut Projector<'a, '_>) -> Vec<&'a Source> {
    let layers = projector.hidden_sources(&[&YARNRC]);
    let others = [&npm::NPM, &pnpm::PNPM, &bun::BUN, &deno::DENO];
    if !others.iter().any(|other| projector.uses(other)) {
        return layers;
    }
    for layer in layers {
        projector.pass_over(layer);
        if let Some(mapping) = layer.mappings.iter().find(|mapping| mapping.is_private) {
            let action = "move the mapping to ~/.npmrc".to_owned();
            let ways = vec![(
                action,
                "Every client then has it, inside and outside.".to_owned(),
            )];
            let why = "the project has another client too, which would follow it there";
            projector.unreached(&YARN, mapping.entry, mapping.host.as_ref(), why, ways);
        }
    }
    Vec::new()
}

/// Yarn ranks any npmrc above the project's `.yarnrc`, which outranks the user's.
pub(super) fn drop_outranked(projector: &mut Projector<'_, '_>, mappings: &mut Vec<&Mapping>) {
    let project = projector.above_user(&[&YARNRC]);
    let scopes: BTreeSet<_> = project
        .iter()
        .flat_map(|file| &file.mappings)
        .map(|own| &own.scope)
        .collect();
    mappings.retain(|mapping| {
        let is_outranked =
            projector.view.source_of(mapping.entry).is(&YARNRC) && scopes.contains(&mapping.scope);
        if is_outranked {
            projector.overridden(mapping.entry);
        }
        !is_outranked
    });
}

/// Yarn 1 takes no `ignore-scripts` from an npmrc, and its variable outranks every file. Berry
/// stops at a `YARN_*` variable that it does not know.
pub(super) fn complete<'a>(projector: &mut Projector<'a, '_>, npmrc: &Npmrc<'a>) {
    let last_setting = |sources: Vec<&'a Source>| {
        let mut settings = sources.into_iter().flat_map(|source| &source.settings);
        settings.rfind(|setting| setting.key == "ignore-scripts")
    };
    let is_decided = last_setting(projector.above_user(&[&YARNRC])).is_some()
        || projector.view.outside.is_set("YARN_IGNORE_SCRIPTS");
    if is_decided || projector.uses(&BERRY) {
        return;
    }
    let stops_scripts = match last_setting(projector.sources(&[&YARNRC])) {
        Some(own) => {
            own.is_on() && projector.hides(own.entry) && !projector.uses_only_others_than(&YARN)
        }
        // Whoever turns scripts off for npm does not expect them to run here.
        None => {
            projector.uses(&YARN)
                && npmrc.ignores_scripts(projector).is_some()
                && last_setting(projector.above_user(&[&NPMRC])).is_none()
        }
    };
    if stops_scripts {
        projector.export_text("YARN_IGNORE_SCRIPTS", "true");
    }
}
