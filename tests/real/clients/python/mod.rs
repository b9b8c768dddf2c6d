//! Tests the Python clients: pip, Poetry and uv.

mod pip;
mod poetry;
mod uv;

use crate::rig::python_index;
use crate::rig::stage::Stage;

/// A token with characters that mean something in a URL.
const AWKWARD_TOKEN: &str = "SECRETa@b/c:d+e=%41 $x#?";

/// Returns a `Stage` whose private index at `/simple/` serves `widget`.
pub fn stage() -> Stage {
    let stage = Stage::with(&["conda"]);
    python_index::publish(&stage.private, "/simple/", "widget", "private");
    stage
}

fn forward_awkward_token(stage: &mut Stage) {
    stage
        .forward_token()
        .set("READ_TOKEN", AWKWARD_TOKEN)
        .private
        .require(AWKWARD_TOKEN);
}
