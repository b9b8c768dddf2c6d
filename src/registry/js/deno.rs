//! Deno reads `~/.npmrc` and the project's, and no variable moves either.

use super::npm::{FILE, NPMRC};
use super::npmrc_writer::Npmrc;
use crate::plan::Draft;
use crate::registry::{Client, Support};

pub static DENO: Client = super::client(&["deno"], "Deno", |usage| {
    usage.has_any(&["deno.json", "deno.jsonc", "deno.lock"])
});

pub static SUPPORT: Support = Support {
    clients: &[&DENO],
    find: |_| {},
    project: |_| {},
    files: &[],
    redirects: &[],
};

pub(super) fn complete<'a>(draft: &mut Draft<'a, '_>, npmrc: &Npmrc<'a>) {
    if let Some(missing) = npmrc.missing_from_project(draft, &[&NPMRC]) {
        draft.unreached(
            &DENO,
            missing,
            "it ignores NPM_CONFIG_USERCONFIG",
            vec![npmrc.way_into_project(draft, FILE)],
        );
    }
}
