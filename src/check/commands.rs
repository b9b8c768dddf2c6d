//! The parts of the commands that a report advises.

use std::ffi::OsString;

use crate::plan::Inputs;

/// The words from which advised commands are put together.
#[derive(Default)]
pub struct Wording {
    /// The user's options that an advised `--project` or `--fix` needs too, as shell words.
    pub options: Vec<String>,
    /// Those of the options that an advised `run` needs. Its launcher replaces the others.
    pub run_options: Vec<String>,
    /// The launcher as the report shows it, without the user's arguments.
    pub launcher: String,
    /// The launcher's real arguments. None if `run` is not to be advised.
    pub run_words: Option<Vec<OsString>>,
    /// The user has given `--project`.
    pub is_projecting: bool,
    /// `--project` is offered as an alternative even where `run` fixes the finding.
    pub shows_alternatives: bool,
}

/// The options that select this profile. They name the sandbox, because several may be set up.
pub fn profile_options(inputs: &Inputs<'_>) -> String {
    let sandbox = inputs.sandbox;
    match sandbox.chosen_profile() {
        Some(path) => format!(
            "--sandbox {} --profile {}",
            sandbox.name,
            inputs.view.shown_path(path)
        ),
        None => format!("--sandbox {}", sandbox.name),
    }
}

/// The `--fix` command for the profile that was checked.
pub fn fix_command(inputs: &Inputs<'_>) -> String {
    format!("registry-preflight --fix {}", profile_options(inputs))
}
