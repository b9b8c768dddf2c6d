//! Reads and projects Yarn 1's configuration. Yarn 1 uses the shared npmrc, or gets a separate file
//! through a wrapper if it needs more.

mod preload;

use std::collections::BTreeSet;

use super::berry::writer::{YARN_1_ONLY, can_load_plugin};
use super::clients::{BERRY, YARN, YARN_WRAPPERS};
use super::npmrc::sources::{NPMRC, SHARED_FILE, YARNRC, may_share, user_layers, userconfig_lines};
use super::npmrc::writer::{Audience, Npmrc, render};
use crate::clients::wrapper;
use crate::model::{Source, SourceList};
use crate::projection::{ClientSpec, Projector};
use crate::secret::CleanUrl;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&YARN],
    find: |scan| {
        scan.file(&YARNRC, scan.home(".yarnrc"));
        scan.project_files(&YARNRC, ".yarnrc");
    },
    project,
    files: &[FILE, preload::SCRIPT, YARN_WRAPPERS[0], YARN_WRAPPERS[1]],
    redirects: &[&preload::NODE_OPTIONS],
};

const FILE: &str = "yarn-npmrc";

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    preload::project(projector);
    let own = view.hidden_sources(&[&YARNRC]);
    if own.is_empty() && projector.written(SHARED_FILE).is_none() {
        return;
    }
    let is_shared = may_share(view, &YARN);
    let may_run = view.may_run(&YARN);
    if !may_run && !is_shared {
        own.iter().for_each(|source| projector.pass_over(source));
        return;
    }
    if !may_run && own.is_empty() {
        return;
    }

    let layers = [own.clone(), user_layers(view)].concat();
    let audience = Audience {
        needs_exact_keys: true,
        needs_always_auth: true,
        ..Audience::default()
    };
    let Some(npmrc) = render(projector, &layers, audience) else {
        return;
    };
    stop_scripts(projector, &npmrc);
    let shared = BTreeSet::from_iter(projector.written(SHARED_FILE).unwrap_or_default().lines());
    let has_it_all = npmrc.text.lines().all(|line| shared.contains(line));
    if !may_run || has_it_all {
        return;
    }
    if wrapper::set_for(projector, YARN_WRAPPERS, &userconfig_lines(FILE)) {
        projector.write(FILE, &npmrc.text);
    } else if !is_shared && let Some(mapping) = own.mappings().find(|own| own.is_private) {
        wrapper::report_missing(projector, &YARN, mapping.entry);
        let dead_end = CleanUrl::dead_end().spelled();
        projector.stop_unreached(&YARN, mapping.entry, "YARN_REGISTRY", dead_end);
    }
}

/// Disables Yarn 1's install scripts through `YARN_IGNORE_SCRIPTS`, which overrides every file.
/// Yarn 1 does not read `ignore-scripts` from an npmrc.
fn stop_scripts<'a>(projector: &mut Projector<'a>, npmrc: &Npmrc<'a>) {
    let view = projector.view;
    let variable = YARN_1_ONLY;
    let last_setting =
        |sources: Vec<&'a Source>| sources.settings().rfind(|own| own.key == "ignore-scripts");
    if last_setting(view.above_user(&[&YARNRC])).is_some() || view.outside.is_set(variable) {
        return;
    }
    let stops_scripts = match last_setting(view.users_sources(&[&YARNRC])) {
        Some(own) => own.is_on() && view.hides(own.entry),
        // A user who disables install scripts for npm does not expect Yarn to run them.
        None => {
            npmrc.ignores_scripts(view).is_some()
                && last_setting(view.above_user(&[&NPMRC])).is_none()
        }
    };
    if stops_scripts && (!view.uses(&BERRY) || can_load_plugin(view)) {
        projector.export_text(variable, "true");
    }
}
