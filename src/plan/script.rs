//! Decides how each export reaches the sandboxed commands, and writes the script that sets some
//! of them. The script runs inside, after a login shell's startup files, so those cannot undo it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::startup::SCRIPT;
use super::{Handover, Inputs, startup};
use crate::model::Ecosystem;
use crate::projection::{Export, INSIDE, Part, ProjectedFile, Projection, Style, header};
use crate::sandbox::{Channel, LaunchPolicy, Overlay, SAVED};
use crate::scan::Outside;
use crate::text::is_variable_name;
use crate::text::quote::Shell;

/// A program that runs the script and then the command. It is called `env`, because omac then
/// grants the command that follows it.
const STARTER: &str = "run-shell/env";

/// The names of the exports, by how they reach the commands. An export may be in several sets.
#[derive(Default)]
pub(super) struct Ways {
    /// Inherited from the launcher's environment.
    pub inherited: BTreeSet<String>,
    /// Assigned by the sandbox's settings.
    pub assigned: BTreeSet<String>,
    pub scripted: BTreeSet<String>,
    /// Put together by the sandbox from the container's own value.
    pub composed: BTreeSet<String>,
    /// The exports that cannot reach a direct launch at all.
    pub unsaved: Vec<String>,
    /// The variables with tokens that a projected file or the script refers to.
    pub read_inside: BTreeSet<String>,
    pub script: String,
    /// The projection has the script as a file.
    has_script_file: bool,
}

/// The names of the variables that `--fix` has saved in this profile: those that it lists, and any
/// that leads to a projected file.
fn saved_variables<'p>(policy: &LaunchPolicy<'p>, outside: &Outside<'_>) -> BTreeSet<&'p str> {
    let mut names = policy.facts.saved_variables();
    for (name, value) in &policy.facts.assigned {
        if value.starts_with('/') && header::is_at(outside, Path::new(value)) {
            names.insert(name);
        }
    }
    names.retain(|name| is_variable_name(name));
    names
}

/// Decides how each export is delivered, and adds the script's files to the projection.
pub(super) fn ways(
    inputs: &Inputs<'_>,
    handover: &Handover,
    projection: &mut Projection,
    folder: &Path,
) -> Ways {
    let (policy, is_run) = (&inputs.view.policy, inputs.delivery().is_run());
    let channel = inputs.delivery().channel;
    // What `--fix` has saved is replaced or unset by the script.
    let saved = saved_variables(policy, &inputs.view.outside);
    let mut ways = Ways::default();
    let read_inside = projection
        .token_uses
        .iter()
        .filter(|used| used.is_read_inside);
    ways.read_inside
        .extend(read_inside.map(|used| used.variable.clone()));
    let proxys_bundle = handover
        .proxy
        .map(|proxy| proxy.ca_variable)
        .or(inputs.view.interception().map(|proxy| proxy.ca_variable));

    for export in &projection.exports {
        let name = &export.name;
        if inputs.delivery().is_for_container()
            && export.text().is_none()
            && (export.extends_list() || !is_run)
        {
            ways.composed.insert(name.clone());
            continue;
        }
        let holds_token = !export.extends_list() && export.text().is_none();
        let is_stale = saved.contains(name.as_str());
        // If the user has a rule for this very variable, the rule wins and the check reports it.
        let has_rule = || {
            export
                .barrier(policy)
                .is_some_and(|barrier| barrier.rule().is_some())
        };
        let is_users = !is_stale && !export.extends_list() && has_rule();
        let (inherited, assigned, scripted) = match channel {
            _ if is_run && proxys_bundle == Some(name) => (true, false, false),
            Channel::Environment => (true, false, false),
            Channel::WrappedCommand => (!is_stale, false, is_stale),
            Channel::SessionHook => (false, false, !is_users),
            Channel::ShellStartup if is_run && holds_token && !is_stale => (true, false, false),
            // The assigned values are for a shell that does not run the script.
            Channel::ShellStartup => {
                let can_assign = startup::can_take_back(export, &inputs.view.outside);
                (false, can_assign && !is_users, !is_users)
            }
            Channel::Settings if is_run => {
                (export.text().is_none(), export.text().is_some(), false)
            }
            Channel::Settings => {
                let can_save = can_be_saved(export, inputs, has_rule() && !is_stale);
                ways.unsaved.extend((!can_save).then(|| name.clone()));
                (!can_save, can_save && !is_users, false)
            }
            Channel::HookValues => {
                let is_stripped = export
                    .barrier(policy)
                    .is_some_and(|barrier| barrier.edits.is_empty());
                let arrives = !is_stripped && !is_users;
                ways.unsaved.extend(is_stripped.then(|| name.clone()));
                let can_save = can_be_saved(export, inputs, has_rule() && !is_stale);
                (false, arrives && can_save, arrives)
            }
        };
        ways.inherited.extend(inherited.then(|| name.clone()));
        ways.assigned.extend(assigned.then(|| name.clone()));
        if scripted && is_variable_name(name) {
            ways.scripted.insert(name.clone());
            ways.script += &assignment(export, folder);
            if holds_token && channel.runs_script() {
                ways.read_inside.extend(
                    export
                        .value
                        .iter()
                        .filter_map(Part::variable)
                        .map(str::to_owned),
                );
            }
        }
    }
    if matches!(channel, Channel::Environment | Channel::Settings) {
        return ways;
    }
    let is_gone = |name: &&&str| {
        let mut exports = projection.exports.iter();
        channel != Channel::ShellStartup && !exports.any(|export| export.name == **name)
    };
    ways.script.extend(
        saved
            .iter()
            .filter(is_gone)
            .map(|name| format!("unset {name}\n")),
    );
    ways.script.extend(
        projection
            .files
            .iter()
            .filter(|file| file.name == INSIDE)
            .map(|file| file.content.as_str()),
    );
    let files = match channel {
        // A later session may need the script, so what leads to it is saved even while it is empty.
        Channel::ShellStartup if !ways.script.is_empty() || !is_run || !saved.is_empty() => {
            let mut assigned: BTreeMap<&str, String> = BTreeMap::new();
            for (name, value) in &policy.facts.assigned {
                assigned.extend(
                    saved
                        .contains(name.as_str())
                        .then(|| (name.as_str(), value.to_owned())),
                );
            }
            for export in projection.exports.iter().filter(|_| is_run) {
                if ways.assigned.contains(&export.name) {
                    assigned.insert(&export.name, export.shown());
                }
            }
            startup::files(inputs, folder, &assigned, &ways.script)
        }
        // A hook hands the script over. The copy in the profile's folder serves a session whose hook fails.
        Channel::SessionHook | Channel::HookValues if !is_run => {
            ways.script += &listing_values(inputs, &ways.scripted).unwrap_or_default();
            Vec::from_iter((!inputs.has_own_folder()).then(|| (SCRIPT, ways.script.clone())))
        }
        _ => Vec::from_iter((!ways.script.is_empty()).then(|| (SCRIPT, ways.script.clone()))),
    };
    ways.has_script_file = !files.is_empty();
    let is_read_inside = is_run || channel == Channel::ShellStartup;
    add_files(projection, files, is_read_inside);
    if ways.has_script_file && inputs.sandbox.facts.grants_command {
        add_starter(projection);
    }
    ways
}

/// Whether the export's value can be saved in a profile as fixed text. A saved value no longer
/// follows the user's own, which rules out `PATH` and any option list that the user has set. No
/// path or option list is saved if a sandbox rule blocks the variable (`has_rule`), nor is any
/// value that contains `$`.
fn can_be_saved(export: &Export, inputs: &Inputs<'_>, has_rule: bool) -> bool {
    let is_fixed = match export.redirect.map(|redirect| &redirect.style) {
        Some(Style::PathList { .. }) => export.name != "PATH" && !has_rule,
        Some(Style::Option { .. }) => !inputs.view.outside.is_set(&export.name) && !has_rule,
        _ => true,
    };
    // Some profiles expand a `$`.
    is_fixed && !export.shown().contains('$')
}

/// The lines by which a script that runs outside hands these variables to the sandbox.
fn listing_values(inputs: &Inputs<'_>, names: &BTreeSet<String>) -> Option<String> {
    let file = inputs.sandbox.dialect.program.hook.as_ref()?.values_file?;
    Some(String::from_iter(names.iter().map(|name| {
        format!("[ -z \"${{{name}+set}}\" ] || printf '%s\\n' \"{name}=${name}\" >>\"${file}\"\n")
    })))
}

/// The line of the script that sets this export. A list keeps the value that the shell has by
/// then, and running the line twice changes nothing.
fn assignment(export: &Export, dir: &Path) -> String {
    let (name, word) = (&export.name, |text: &str| Shell::Posix.word(text));
    match export
        .redirect
        .map(|redirect| (&redirect.style, word(&redirect.piece(dir))))
    {
        Some((Style::PathList { default }, piece)) => {
            let rest = if default.is_empty() {
                format!("${{{name}:+:${name}}}")
            } else {
                format!(":${{{name}:-{default}}}")
            };
            format!(
                "case ${{{name}-}}: in {piece}:*) ;; *) export {name}={piece}\"{rest}\" ;; esac\n"
            )
        }
        Some((Style::Option { .. }, piece)) => {
            // Node does not start with a `--require` of a file that has disappeared.
            let target = export.redirect.map_or("", |redirect| redirect.target);
            let target = word(&dir.join(target).to_string_lossy());
            format!(
                "[ ! -e {target} ] || case \" ${{{name}-}} \" in *\" \"{piece}\" \"*) ;; *) export {name}=\"${{{name}:+${name} }}\"{piece} ;; esac\n"
            )
        }
        _ => {
            let spelled = |part: &Part| match (part, part.variable().unwrap_or_default()) {
                (Part::Text(text), _) => word(text),
                (Part::Encoded(_), variable) => format!(
                    r#""$(printf %s "${variable}" | od -An -v -tx1 | tr -d ' \n' | sed 's/../%&/g')""#
                ),
                (_, variable) => format!("\"${variable}\""),
            };
            let variables = export.value.iter().filter_map(Part::variable);
            let guards: String = variables
                .map(|variable| format!("[ -z \"${{{variable}-}}\" ] || "))
                .collect();
            format!(
                "{guards}export {name}={}\n",
                String::from_iter(export.value.iter().map(spelled))
            )
        }
    }
}

fn add_files(projection: &mut Projection, files: Vec<(&'static str, String)>, is_needed: bool) {
    let ecosystem = projection
        .needed_exports()
        .find_map(|export| export.ecosystem)
        .unwrap_or(Ecosystem::Npm);
    projection
        .files
        .extend(files.into_iter().map(|(name, text)| ProjectedFile {
            name,
            content: header::line(name, true) + &text,
            ecosystem,
            is_needed,
            is_executable: false,
        }));
}

/// Adds the program that runs the script and then its arguments.
fn add_starter(projection: &mut Projection) {
    let text = format!(". \"${{0%/*/*}}/{SCRIPT}\"\nexec \"$@\"\n");
    add_files(projection, vec![(STARTER, text)], true);
    if let Some(file) = projection.files.last_mut() {
        file.content.insert_str(0, "#!/bin/sh\n");
        file.is_executable = true;
    }
}

/// Makes the sandbox run the start-up script in `folder` before each command, if the projection has
/// that file. If `--fix` will save the plan, also lists the names in `overlay.assigned` in the
/// `SAVED` variable, to tell them from the user's own variables later.
pub(super) fn add_to(overlay: &mut Overlay, inputs: &Inputs<'_>, ways: &Ways, folder: &Path) {
    if ways.has_script_file {
        overlay.script = Some(folder.join(SCRIPT));
        if inputs.delivery().channel == Channel::ShellStartup {
            overlay.assigned.extend(startup::variables(folder));
        }
    }
    if inputs.is_saving() && !overlay.assigned.is_empty() {
        let names: Vec<&str> = overlay
            .assigned
            .iter()
            .map(|(name, _)| name.as_str())
            .collect();
        overlay.assigned.push((SAVED.to_owned(), names.join(",")));
    }
}
