//! The Python clients (pip, uv, Poetry and twine) and the definitions that they share.

pub mod pip;
pub mod poetry;
pub mod twine;
pub mod uv;

use super::manifest;
use crate::model::{Client, Ecosystem, NetrcRule, ProjectFiles, ProxySupport};
use crate::projection::{Projector, Redirect, Token};
use crate::scan::Collector;
use crate::syntax::Problem;

/// The user name that PyPI's clients send with a token.
const TOKEN_USER: &str = "__token__";

/// The `XDG_CONFIG_DIRS` redirect, which adds a lowest-priority config file for both pip and uv.
static CONFIG_DIRS: Redirect =
    Redirect::new("XDG_CONFIG_DIRS", "config-dir").first_in_list("/etc/xdg");

const fn installer(names: &'static [&'static str], title: &'static str) -> Client {
    Client {
        without_mapping: "will ask PyPI instead, and get a 404 or install a stranger's package of the same name",
        netrc: NetrcRule::AnyPortOrDefault,
        public_hosts: &["pypi.org", "files.pythonhosted.org"],
        proxy_support: ProxySupport::INJECTED,
        ..Client::new(names, title, Ecosystem::Python)
    }
}

fn pyproject_mentions(project: &dyn ProjectFiles, table: &str) -> bool {
    project.mentions("pyproject.toml", 64 * 1024, table)
}

fn collect_lock_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    manifest::downloads(text, &["registry", "url"], out)
}

/// Blanks every line of a `pyproject.toml` except its git dependencies, because other lines may
/// name the package's own repository.
pub(super) fn git_requirements_in(pyproject: &str) -> String {
    let mut text = String::new();
    for line in pyproject.lines() {
        if line.contains("git+") || line.replace(' ', "").contains("git=") {
            text += line;
        }
        text.push('\n');
    }
    text
}

/// Exports a token as `PREFIX_USERNAME` and `PREFIX_PASSWORD`.
fn export_login(projector: &mut Projector<'_>, prefix: &str, token: &Token) {
    let user = token.user_or(TOKEN_USER);
    projector.export(&format!("{prefix}_USERNAME"), vec![user]);
    projector.export(&format!("{prefix}_PASSWORD"), vec![token.part()]);
}
