//! Yarn 1. Its mappings go into `DIR/npmrc`, which it reads.

use super::berry;
use super::berry::BERRY;
use super::npmrc_reader::collect_pair;
use super::npmrc_writer::Npmrc;
use crate::model::Client;
use crate::plan::{ClientSpec, PlanBuilder};
use crate::scan::Collector;
use crate::scan::Reader;
use crate::syntax::{Pair, Problem, yarnrc};

pub static YARN: Client = super::client(&["yarn", "yarn1", "yarn-classic"], "Yarn 1", |usage| {
    !berry::is_shown_by(usage)
        && (usage.has_any(&["yarn.lock", ".yarnrc"]) || usage.pinned_version("yarn").is_some())
});

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&YARN],
    find: |scan| {
        scan.file(&YARNRC, scan.home(".yarnrc"));
        scan.project_file(&YARNRC, ".yarnrc");
    },
    project: |_| {},
    files: &[],
    redirects: &[],
};

pub(super) static YARNRC: Reader = Reader::new(&[&YARN], collect).aborts(&[&YARN]);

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
pub(super) fn complete<'a>(builder: &mut PlanBuilder<'a, '_>, npmrc: &Npmrc<'a>) {
    let is_wanted = npmrc
        .ignores_scripts(builder)
        .is_some_and(|entry| builder.view.source_of(entry).is(&YARNRC) || builder.uses(&YARN));
    if is_wanted && !builder.uses(&BERRY) {
        builder.export_text("YARN_IGNORE_SCRIPTS", "true");
    }
}
