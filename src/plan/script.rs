//! Which way each export takes to the sandboxed commands, and the shell code that sets those which
//! go by a script. That code runs inside, after a login shell's startup files, so nothing undoes it.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Handover, Purpose, SESSION_PREFIX, Site};
use crate::model::Ecosystem;
use crate::projection::{Export, INSIDE, Part, ProjectedFile, Projection, Style, header};
use crate::sandbox::{BoundPolicy, Overlay, Passage, SAVED};
use crate::scan::Outside;
use crate::text::is_variable_name;
use crate::text::quote::Shell;

const FOLDER: &str = "run-shell";
const SCRIPT: &str = "run-shell/start.sh";
/// The variables that have bash and zsh run the script.
pub(super) const STARTUP: [&str; 2] = ["BASH_ENV", "ZDOTDIR"];
const ZSH_FILES: [&str; 4] = [
    "run-shell/.zshenv",
    "run-shell/.zprofile",
    "run-shell/.zshrc",
    "run-shell/.zlogin",
];

/// The names of the exports, by the way that they take. One may take several.
#[derive(Default)]
pub(super) struct Ways {
    /// From the launcher's environment.
    pub inherited: BTreeSet<String>,
    /// From the sandbox's settings.
    pub assigned: BTreeSet<String>,
    pub scripted: BTreeSet<String>,
    /// Put together by the sandbox.
    pub composed: BTreeSet<String>,
    /// No way is left for these.
    pub unsaved: Vec<String>,
    /// The variables with tokens that a projected file or the script refers to.
    pub read_inside: BTreeSet<String>,
    pub script: String,
}

/// The names of the variables that `--fix` has saved in this profile: those that it lists, and any
/// that leads to a projected file.
fn saved_variables<'p>(policy: &BoundPolicy<'p>, outside: &Outside<'_>) -> BTreeSet<&'p str> {
    let mut names = policy.saved_variables();
    for (name, value) in policy.assigned() {
        if value.starts_with('/') && header::is_at(outside, Path::new(value)) {
            names.insert(name);
        }
    }
    names.retain(|name| is_variable_name(name));
    names
}

/// Sorts the exports, and adds the script's files to the projection.
pub(super) fn ways(site: &Site<'_, '_>, handover: &Handover, projection: &mut Projection) -> Ways {
    let (policy, is_run) = (&site.view.policy, site.inputs.purpose == Purpose::Run);
    // What `--fix` has saved leads to `DIR`, and so is replaced or unset where there is another folder.
    let saved = match is_run || site.has_own_folder() {
        true => saved_variables(policy, &site.view.outside),
        false => BTreeSet::new(),
    };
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
        .or(site.view.interception().map(|proxy| proxy.ca_variable));

    for export in &projection.exports {
        let name = &export.name;
        if site.apart.is_some() && export.text().is_none() && (export.extends_list() || !is_run) {
            ways.composed.insert(name.clone());
            continue;
        }
        let is_plain = export.text().is_some() && !export.extends_list();
        let holds_token = !export.extends_list() && export.text().is_none();
        let is_stale = saved.contains(name.as_str());
        // A rule of the user's on this very variable stands, and is reported.
        let has_rule = || {
            export
                .barrier(policy)
                .is_some_and(|barrier| barrier.rule().is_some())
        };
        let is_users = !is_stale && !export.extends_list() && has_rule();
        let (inherited, assigned, scripted) = match site.passage {
            _ if is_run && proxys_bundle == Some(name) => (true, false, false),
            Passage::Environment => (true, false, false),
            Passage::WrappedCommand => (!is_stale, false, is_stale),
            Passage::SessionHook => (false, false, !is_users),
            Passage::ShellStartup if is_run && holds_token && !is_stale => (true, false, false),
            Passage::ShellStartup => (false, is_plain && !is_users, !is_users),
            Passage::Settings if is_run => {
                (export.text().is_none(), export.text().is_some(), false)
            }
            // Some profiles expand a `$`.
            Passage::Settings => {
                let is_fixed =
                    is_plain || (is_settled_list(export, &site.view.outside) && !has_rule());
                let can_save = is_fixed && !export.shown().contains('$');
                ways.unsaved.extend((!can_save).then(|| name.clone()));
                (!can_save, can_save && !is_users, false)
            }
        };
        ways.inherited.extend(inherited.then(|| name.clone()));
        ways.assigned.extend(assigned.then(|| name.clone()));
        if scripted && is_variable_name(name) {
            ways.scripted.insert(name.clone());
            ways.script += &assignment(export, site.dir());
            if holds_token {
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
    if !site.passage.runs_script() {
        return ways;
    }
    let is_gone = |name: &&&str| {
        !projection
            .exports
            .iter()
            .any(|export| export.name == **name)
            && !STARTUP.contains(name)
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
    add_files(site, projection, &ways.script);
    ways
}

/// A saved list stays as it is today. That suits the folders where a client looks for its settings,
/// and options that the user does not have, but not `PATH`.
fn is_settled_list(export: &Export, outside: &Outside<'_>) -> bool {
    match export.redirect.map(|redirect| &redirect.style) {
        Some(Style::PathList { .. }) => export.name != "PATH",
        Some(Style::Option { .. }) => !outside.is_set(&export.name),
        _ => false,
    }
}

/// A list keeps what the shell has in it by then. Running the line twice changes nothing.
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
            format!(
                "case \" ${{{name}-}} \" in *\" \"{piece}\" \"*) ;; *) export {name}=\"${{{name}:+${name} }}\"{piece} ;; esac\n"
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

fn add_files(site: &Site<'_, '_>, projection: &mut Projection, script: &str) {
    // A saved hook hands the script to the agent.
    if script.is_empty()
        || (site.passage == Passage::SessionHook && site.inputs.purpose != Purpose::Run)
    {
        return;
    }
    let ecosystem = projection
        .needed_exports()
        .find_map(|export| export.ecosystem)
        .unwrap_or(Ecosystem::Npm);
    let mut add = |name: &'static str, text: &str| {
        let content = header::line(name, true) + text;
        projection.files.push(ProjectedFile {
            name,
            content,
            ecosystem,
            is_needed: true,
            is_executable: false,
        });
    };
    if site.passage != Passage::ShellStartup {
        return add(SCRIPT, script);
    }
    let outside = site.view.outside;
    let users = |name: &str| {
        outside
            .path_in(name)
            .filter(|path| !path.contains(FOLDER))
            .map(|path| Shell::Posix.word(&path))
    };
    let own_script =
        users("BASH_ENV").map(|path| format!("[ -z \"${{BASH_VERSION-}}\" ] || . {path}\n"));
    // The command's own shells read the file too, and must keep the values that it gives them.
    let shell = "REGISTRY_PREFLIGHT_SHELL";
    add(
        SCRIPT,
        &format!(
            "{}{}if [ \"${{{shell}:-$$}}\" = $$ ]; then\nexport {shell}=$$\n{script}fi\n",
            to_script_of_session(site).unwrap_or_default(),
            own_script.unwrap_or_default()
        ),
    );

    // zsh has no such variable. Each of our startup files runs the user's, and the last one the script.
    let (ours, script) = (
        Shell::Posix.word(&site.dir().join(FOLDER).to_string_lossy()),
        Shell::Posix.word(&site.dir().join(SCRIPT).to_string_lossy()),
    );
    let first_folder = users("ZDOTDIR").unwrap_or("$HOME".to_owned());
    for name in ZSH_FILES {
        let file = &name[FOLDER.len()..];
        let ending = match file {
            "/.zshenv" => format!("[[ -o login ]] || . {script}\n"),
            "/.zlogin" => format!(". {script}\n"),
            _ => String::new(),
        };
        add(
            name,
            &format!(
                "ZDOTDIR=${{own_zdotdir:-{first_folder}}}\n[[ ! -r $ZDOTDIR{file} ]] || . \"$ZDOTDIR{file}\"\nown_zdotdir=$ZDOTDIR ZDOTDIR={ours}\n{ending}"
            ),
        );
    }
}

/// `DIR` serves every project, so its script gives way to the one that the hook made for this session.
fn to_script_of_session(site: &Site<'_, '_>) -> Option<String> {
    let hook = site.inputs.sandbox.sandbox.dialect.program.hook.as_ref()?;
    let variable = hook.session_variable.filter(|_| !site.has_own_folder())?;
    let link = Shell::Posix.word(&site.dir().join(SESSION_PREFIX).to_string_lossy());
    let script = format!("{link}\"${{{variable}-}}\"/{SCRIPT}");
    Some(format!(
        "if [ -r {script} ]; then\n. {script}\nreturn\nfi\n"
    ))
}

/// Has the sandbox run the script, and marks what a profile saves.
pub(super) fn add_to(overlay: &mut Overlay, site: &Site<'_, '_>, ways: &Ways, folder: &Path) {
    if !ways.script.is_empty() {
        overlay.script = Some(folder.join(SCRIPT));
        if site.passage == Passage::ShellStartup {
            for (name, file) in STARTUP.into_iter().zip([SCRIPT, FOLDER]) {
                overlay.assigned.push((
                    name.to_owned(),
                    folder.join(file).to_string_lossy().into_owned(),
                ));
            }
        }
    }
    if site.inputs.purpose == Purpose::Fix && !overlay.assigned.is_empty() {
        let names: Vec<&str> = overlay
            .assigned
            .iter()
            .map(|(name, _)| name.as_str())
            .collect();
        overlay.assigned.push((SAVED.to_owned(), names.join(",")));
    }
}
