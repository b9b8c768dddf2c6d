//! Writes the startup files that make bash and zsh run our script before each command, for an
//! agent that can only assign variables. The agent's unsandboxed commands get those variables too.
//! So the script first restores the user's own values, and applies the projection only if it is
//! running inside the sandbox.

use std::collections::BTreeMap;
use std::path::Path;

use super::Inputs;
use crate::projection::{Export, Style};
use crate::sandbox::SAVED;
use crate::scan::Outside;
use crate::text::quote::Shell;

/// The script's path in the projection's folder.
pub const SCRIPT: &str = "run-shell/start.sh";

/// With a session's id, the name of the link in `DIR` that leads to that session's folder.
pub const SESSION_PREFIX: &str = "run-session-";

const FOLDER: &str = "run-shell";
/// The variables that have bash and zsh run the script.
const VARIABLES: [&str; 2] = ["BASH_ENV", "ZDOTDIR"];
const ZSH_FILES: [&str; 4] = [
    "run-shell/.zshenv",
    "run-shell/.zprofile",
    "run-shell/.zshrc",
    "run-shell/.zlogin",
];
/// The variable with the process id of the shell that ran the script. Nested shells read the
/// script too, and must keep the values that their command gave them.
const FIRST_SHELL: &str = "REGISTRY_PREFLIGHT_SHELL";

/// What the agent must assign so that the script in this folder runs.
pub(super) fn variables(folder: &Path) -> impl Iterator<Item = (String, String)> {
    let paths = [SCRIPT, FOLDER].map(|name| folder.join(name).to_string_lossy().into_owned());
    // A sandbox with no network refuses `getpeername`. A top-level bash then believes that sshd
    // started it, and skips `BASH_ENV`.
    let nested = ("SHLVL".to_owned(), "2".to_owned());
    VARIABLES
        .map(str::to_owned)
        .into_iter()
        .zip(paths)
        .chain([nested])
}

/// Whether the export is a fixed value, and the script could restore the user's own value
/// afterwards.
pub(super) fn can_take_back(export: &Export, outside: &Outside<'_>) -> bool {
    let is_options = export
        .redirect
        .is_some_and(|redirect| matches!(redirect.style, Style::Option { .. }));
    export.text().is_some()
        && !is_options
        && export.name != "PATH"
        && (!outside.is_set(&export.name) || users_value(outside, &export.name).is_some())
}

/// The user's own value as a shell word, if it consists of paths. Any other value may hold a
/// secret.
fn users_value(outside: &Outside<'_>, name: &str) -> Option<String> {
    let value = outside.paths_in(name)?;
    (!value.contains("://") && !value.contains(FOLDER)).then(|| Shell::Posix.word(&value))
}

/// The startup files, with their names. `assigned` has the values that the agent gives to every
/// command.
pub(super) fn files(
    inputs: &Inputs<'_>,
    folder: &Path,
    assigned: &BTreeMap<&str, String>,
    script: &str,
) -> Vec<(&'static str, String)> {
    let outside = &inputs.view.outside;
    let path = |path: &Path| Shell::Posix.word(&path.to_string_lossy());
    let restoring = |name: &str| match users_value(outside, name) {
        // The script must not depend on the depth of the shell that ran the tool, or it would look stale.
        _ if name == "SHLVL" => "export SHLVL=1".to_owned(),
        Some(value) => format!("export {name}={value}"),
        None => format!("unset {name}"),
    };
    let mut text = to_script_of_session(inputs, folder).unwrap_or_default();
    if let Some(own) = users_value(outside, "BASH_ENV") {
        text += &format!("[ -z \"${{BASH_VERSION-}}\" ] || . {own}\n");
    }
    text += &format!("[ \"${{{FIRST_SHELL}:-$$}}\" = $$ ] || return 0\n");
    // Keep a value that the user's own startup files have changed since.
    for (name, value) in assigned
        .iter()
        .filter(|(name, _)| !VARIABLES.contains(name))
    {
        let value = Shell::Posix.word(value);
        text += &format!("[ \"${{{name}-}}\" != {value} ] || {}\n", restoring(name));
    }
    let closed_inside = inputs.sandbox.facts.writable_outside.as_deref();
    text += &format!(
        "if [ -w {} ] && [ -w {} ]; then\n",
        path(folder),
        path(closed_inside.unwrap_or(outside.home))
    );
    text += &format!(
        "  case ${{BASH_ENV-}} in */{SCRIPT}) {} ;; esac\n",
        restoring("BASH_ENV")
    );
    let zdotdir = restoring("ZDOTDIR");
    text += &format!("  case ${{ZDOTDIR-}} in */{FOLDER}) {zdotdir} ;; esac\n");
    text += &format!("  unset {SAVED}\n  return 0\nfi\nexport {FIRST_SHELL}=$$\n{script}");

    let mut files = vec![(SCRIPT, text)];
    // zsh has nothing like `BASH_ENV`. Each of our zsh files runs the user's, and the last one
    // runs the script.
    let (ours, script) = (path(&folder.join(FOLDER)), path(&folder.join(SCRIPT)));
    let first_folder = users_value(outside, "ZDOTDIR").unwrap_or("$HOME".to_owned());
    for name in ZSH_FILES {
        let file = &name[FOLDER.len()..];
        let ending = match file {
            "/.zshenv" => format!("[[ -o login ]] || . {script}\n"),
            "/.zlogin" => format!(". {script}\n"),
            _ => String::new(),
        };
        files.push((name, format!(
            "ZDOTDIR=${{own_zdotdir:-{first_folder}}}\n[[ ! -r $ZDOTDIR{file} ]] || . \"$ZDOTDIR{file}\"\nown_zdotdir=$ZDOTDIR ZDOTDIR={ours}\n{ending}"
        )));
    }
    files
}

/// The lines that run the script which the hook made for this session, instead of the one for
/// all projects.
fn to_script_of_session(inputs: &Inputs<'_>, folder: &Path) -> Option<String> {
    let hook = inputs.sandbox.dialect.program.hook.as_ref()?;
    let variable = hook.session_variable.filter(|_| !inputs.has_own_folder())?;
    let link = Shell::Posix.word(&folder.join(SESSION_PREFIX).to_string_lossy());
    let script = format!("{link}\"${{{variable}-}}\"/{SCRIPT}");
    Some(format!(
        "if [ -r {script} ]; then\n. {script}\nreturn\nfi\n"
    ))
}
