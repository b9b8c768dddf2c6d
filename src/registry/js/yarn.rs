//! Yarn 1. Its mappings go into `DIR/npmrc`, which it reads.

use super::berry::{self, BERRY};
use super::npmrc_reader::collect_pair;
use super::npmrc_writer::Npmrc;
use crate::plan::Draft;
use crate::registry::{Client, Collector, Format, Support};
use crate::syntax::{Pair, Problem, yarnrc};

pub static YARN: Client = super::client(&["yarn", "yarn1", "yarn-classic"], "Yarn 1", |usage| {
    !berry::is_shown_by(usage)
        && (usage.has_any(&["yarn.lock", ".yarnrc"]) || usage.pinned_version("yarn").is_some())
});

pub static SUPPORT: Support = Support {
    clients: &[&YARN],
    find: |scan| {
        scan.file(&YARNRC, scan.home(".yarnrc"));
        scan.project_file(&YARNRC, ".yarnrc");
    },
    project: |_| {},
    files: &[],
    redirects: &[],
};

pub(super) static YARNRC: Format = Format {
    aborts: &[&YARN],
    ..Format::new(&[&YARN], collect)
};

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let read = |pair: &Pair, out: &mut Collector<'_>| {
        // `--install.ignore-scripts true` is a flag for every install.
        let key = pair
            .key
            .trim_start_matches("--install.")
            .trim_start_matches("--");
        collect_pair(pair.line, key, &pair.value, None, out);
    };
    out.last_of_each(&yarnrc::parse(text)?, |pair| pair.key.as_str(), read);
    Ok(())
}

/// Yarn 1 takes no `ignore-scripts` from an npmrc. Berry stops at a `YARN_*` variable that it does not know.
pub(super) fn complete<'a>(draft: &mut Draft<'a, '_>, npmrc: &Npmrc<'a>) {
    let is_wanted = npmrc
        .ignores_scripts(draft)
        .is_some_and(|entry| draft.scene.source_of(entry).format == &YARNRC || draft.uses(&YARN));
    if is_wanted && !draft.uses(&BERRY) {
        draft.export_text("YARN_IGNORE_SCRIPTS", "true");
    }
}
