//! The clients of PyPI.

pub mod pip;
pub mod poetry;
pub mod twine;
pub mod uv;

use crate::plan::{Part, Redirect, Style};

const WITHOUT_MAPPING: &str =
    "will ask PyPI instead, and get a 404 or install a stranger's package of the same name";
/// The user name that PyPI's clients send with a token.
const TOKEN_USER: &str = "__token__";

/// Adds a weakest layer for both pip and uv.
static CONFIG_DIRS: Redirect = Redirect {
    variable: "XDG_CONFIG_DIRS",
    target: "config-dir",
    style: Style::PathList {
        default: "/etc/xdg",
    },
};

fn join_with_blanks(values: impl Iterator<Item = Vec<Part>>) -> Vec<Part> {
    values.collect::<Vec<_>>().join(&Part::text(" "))
}
