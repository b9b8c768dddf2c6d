//! Expands environment variable references in profile paths, following each sandbox's own syntax.
//!
//! An expanded string may contain a secret. It is only compared with paths and values, and never
//! shown or written.

use std::path::Path;

use crate::machine::Machine;
use crate::machine::raw::RawVariables;

/// The length at which expansion stops. No real path is longer, and a project's file must not make
/// us build a huge string.
const LONGEST_EXPANSION: usize = 4096;

/// Expands `$NAME` and `${NAME}` as omac does. An unset variable expands to nothing.
pub(super) fn as_omac(text: &str, machine: &Machine) -> String {
    let home = machine.home.to_string_lossy();
    let value = |name: &str| match name {
        "HOME" => Some(&*home),
        _ => Some(machine.env.raw(name).unwrap_or_default()),
    };
    shellexpand::env_with_context_no_errors(text, value).into_owned()
}

/// Expands `$NAME`, `${NAME}` and `${NAME:-DEFAULT}` as Docker Compose does.
pub(super) fn as_compose(text: &str, machine: &Machine) -> String {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$')
        && filled.len() < LONGEST_EXPANSION
    {
        let braced = after.strip_prefix('{').and_then(|own| own.split_once('}'));
        let bare = || after.split_at(after.find(|c| !is_in_name(c)).unwrap_or(after.len()));
        let (inner, after) = braced.unwrap_or_else(bare);
        let (name, tail) = inner.split_at(inner.find(|c| !is_in_name(c)).unwrap_or(inner.len()));
        let default = tail.trim_start_matches(':').strip_prefix('-');
        filled += before;
        filled += machine.env.get(name).or(default).unwrap_or_default();
        rest = after;
    }
    filled + rest
}

/// Expands the `devcontainer.json` variables that refer to the host, such as `${localEnv:NAME}`.
pub(super) fn as_devcontainer(text: &str, workspace: &Path, machine: &Machine) -> String {
    let name = workspace.file_name().unwrap_or_default().to_string_lossy();
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inner, after)) = after.split_once('}')
        && expanded.len() < LONGEST_EXPANSION
    {
        expanded += before;
        expanded += &match Vec::from_iter(inner.splitn(3, ':'))[..] {
            ["localEnv" | "env", "HOME", ..] => machine.home.to_string_lossy(),
            ["localEnv" | "env", variable, ref default @ ..] => {
                let value = machine.env.raw(variable).or(default.first().copied());
                value.unwrap_or_default().into()
            }
            ["localWorkspaceFolder"] => workspace.to_string_lossy(),
            ["localWorkspaceFolderBasename" | "containerWorkspaceFolderBasename"] => name.clone(),
            ["containerWorkspaceFolder"] => "/workspaces/app".into(),
            _ => "unknown".into(),
        };
        rest = after;
    }
    expanded + rest
}
