//! Deno reads `~/.npmrc` and the project's, and no variable moves either.

use super::npm::{FILE, NPMRC};
use super::npmrc_writer::Npmrc;
use crate::model::Client;
use crate::plan::{ClientSpec, PlanBuilder};

pub static DENO: Client = super::client(&["deno"], "Deno", |usage| {
    usage.has_any(&["deno.json", "deno.jsonc", "deno.lock"])
});

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&DENO],
    find: |_| {},
    project: |_| {},
    files: &[],
    redirects: &[],
};

pub(super) fn complete<'a>(builder: &mut PlanBuilder<'a, '_>, npmrc: &Npmrc<'a>) {
    if let Some(missing) = npmrc.missing_from_project(builder, &[&NPMRC]) {
        builder.unreached(
            &DENO,
            missing,
            "it ignores NPM_CONFIG_USERCONFIG",
            vec![npmrc.way_into_project(builder, FILE)],
        );
    }
}
