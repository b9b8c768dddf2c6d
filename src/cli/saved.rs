//! Reads back the set-up that `--fix` saved in a profile, so that every command takes it into
//! account.

use std::path::{Path, PathBuf};

use clap::Parser;

use super::{Cli, Mode};
use crate::clients;
use crate::machine::Machine;
use crate::model::Control;
use crate::plan::SCRIPT;
use crate::plan::dir;
use crate::sandbox::session_hook::HOOK_SCRIPT;
use crate::sandbox::{Channel, Sandbox};
use crate::scan::Outside;

/// The hook that `--fix` saved in a profile.
pub struct SavedHook {
    /// The file that the sandbox runs: the tool, or a script that no longer exists.
    pub program: PathBuf,
    /// The script that starts `program`, if the sandbox's hook must be a file.
    script: Option<PathBuf>,
    /// The hook's options. `None` if its script is gone, or this version does not know the
    /// options.
    options: Option<Cli>,
}

impl SavedHook {
    pub fn of(sandbox: &Sandbox, machine: &Machine) -> Option<Self> {
        let mut code = sandbox.facts.hook_command.clone()?;
        let script = code.ends_with(HOOK_SCRIPT).then(|| machine.absolute(&code));
        if let Some(script) = &script {
            let Some(text) = machine.own_file(script) else {
                return Some(Self {
                    program: script.clone(),
                    script: None,
                    options: None,
                });
            };
            code = text;
        }
        let words = code
            .lines()
            .filter_map(shlex::split)
            .find(|words| words.iter().any(|word| word == "hook"))?;
        let start = words
            .iter()
            .position(|word| word == "hook")?
            .checked_sub(1)?;
        let own_words = words[start..]
            .iter()
            .take_while(|word| !["&&", "||"].contains(&word.as_str()));
        let program = words[start].replacen("$HOME/", "~/", 1);
        Some(Self {
            program: match program.contains('/') {
                true => machine.absolute(program),
                false => machine.program(&program).unwrap_or(program.into()),
            },
            script,
            options: Cli::try_parse_from(own_words).ok(),
        })
    }

    /// A file of the hook that sandboxed code can change. There is none to report if the sandbox
    /// can write the whole home, because such code can already change the shell's startup files.
    pub fn writable_file(&self, outside: &Outside<'_>, machine: &Machine) -> Option<PathBuf> {
        let is_open = |path: &PathBuf| outside.control_of(path) != Control::User;
        let mut files = self.script.iter().chain([&self.program]).cloned();
        files
            .find(is_open)
            .filter(|_| !is_open(&machine.in_home(".profile")))
    }

    /// The values of the hook's `--token` options, which name the tokens that are not in the
    /// config file.
    pub fn tokens(&self) -> &[String] {
        self.options.as_ref().map_or(&[], |options| &options.token)
    }

    /// Adds the hook's options to a command line that leaves them out, and returns whether
    /// anything was added.
    pub fn complete(&self, cli: &mut Cli, mode: Mode) -> bool {
        let Some(saved) = &self.options else {
            return false;
        };
        let mut has_changed = false;
        for (typed, saved) in [
            (&mut cli.client, &saved.client),
            (&mut cli.trust_path, &saved.trust_path),
        ] {
            let missing =
                Vec::from_iter(saved.iter().filter(|value| !typed.contains(value)).cloned());
            has_changed |= !missing.is_empty();
            typed.extend(missing);
        }
        // These options narrow what is checked, so only a new `--fix` inherits them.
        if mode == Mode::Fix {
            let narrowing = |cli: &Cli| {
                (
                    cli.only.clone(),
                    cli.fail_closed,
                    cli.no_fail_closed,
                    cli.no_config,
                )
            };
            let before = narrowing(cli);
            if cli.only.is_empty() {
                cli.only = saved.only.clone();
            }
            if !cli.fail_closed && !cli.no_fail_closed {
                (cli.fail_closed, cli.no_fail_closed) = (saved.fail_closed, saved.no_fail_closed);
            }
            cli.no_config |= saved.no_config;
            has_changed |= before != narrowing(cli);
        }
        has_changed
    }
}

/// The folder of the set-up's projection. `--fix` moves a set-up into the profile's own folder, unless
/// the user chose one. Other commands use the folder that the profile leads to now.
pub(super) fn folder(
    sandbox: &Sandbox,
    hook: Option<&SavedHook>,
    outside: &Outside<'_>,
    machine: &Machine,
    mode: Mode,
) -> PathBuf {
    let named = hook.and_then(|hook| hook.options.as_ref()?.project.as_ref());
    let named = named.map(|folder| machine.absolute(folder));
    let own = || dir::of_profile(sandbox, outside);
    if mode == Mode::Fix {
        return named
            .filter(|folder| !dir::is_of_a_profile(folder))
            .unwrap_or_else(own);
    }
    named
        .or_else(|| folder_of_values(sandbox))
        .unwrap_or_else(|| {
            // A hook of 0.3.0 or of an administrator names no folder, and the profile may grant only the usual one.
            Some(own())
                .filter(|folder| can_read(sandbox, folder))
                .unwrap_or_else(|| dir::usual_dir(outside))
        })
}

/// The folder for an advised `--project`. If the profile has only a grant of its own folder,
/// that folder is used, as `--fix` advised.
pub(super) fn folder_for_eval(sandbox: &Sandbox, outside: &Outside<'_>) -> PathBuf {
    let own = dir::of_profile(sandbox, outside);
    let is_set_up = outside.exists(&own)
        && sandbox.facts.from_profile == Channel::Environment
        && can_read(sandbox, &own);
    match is_set_up {
        true => own,
        false => dir::usual_dir(outside),
    }
}

fn can_read(sandbox: &Sandbox, folder: &Path) -> bool {
    sandbox.policy.file(&folder.join("file"), folder).is_none()
}

/// The folder that the profile's saved variables lead to.
pub(super) fn folder_of_values(sandbox: &Sandbox) -> Option<PathBuf> {
    let redirects = clients::ALL.iter().flat_map(|spec| spec.redirects);
    let (saved, assigned) = (sandbox.facts.saved_variables(), &sandbox.facts.assigned);
    let mut targets = [("BASH_ENV", SCRIPT)]
        .into_iter()
        .chain(redirects.map(|redirect| (redirect.variable, redirect.target)));
    targets.find_map(|(variable, target)| {
        let value = assigned
            .get(variable)
            .filter(|_| saved.contains(variable))?;
        let (folder, _) = value.rsplit_once(&format!("/{target}"))?;
        Some(Path::new(folder).to_owned()).filter(|folder| folder.is_absolute())
    })
}
