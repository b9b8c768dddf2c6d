//! `--fix` saves a plan in the user's own profile. The profile serves every project, so the
//! plan is made for an empty one. Only the closing report looks at the current project.

use anyhow::Result;

use super::Setup;
use super::analysis::{Analysis, Outcome};
use super::fix_report::{Saving, outcome};
use super::hook::stale_notice;
use super::launch::ensure_logins_exist;
use crate::apply::fix::Rewrite;
use crate::apply::hook_program::HookProgram;
use crate::apply::{state, writer};
use crate::model::{Control, Ecosystem};
use crate::plan::dir;
use crate::plan::{Inputs, SCRIPT};
use crate::projection::{ProjectedFile, Start, TokenSpec, header};
use crate::report::Line::{self, Blank, Prose, Verbatim};
use crate::sandbox::session_hook::HOOK_SCRIPT;
use crate::scan::Trust;
use crate::text::quote::Shell;

impl Analysis<'_> {
    pub(super) fn fix(&self) -> Result<Outcome> {
        let Setup {
            options,
            machine,
            sandbox,
            ..
        } = self.setup;
        let Some(mut rewrite) = Rewrite::of(sandbox, machine, options.profile.is_some())? else {
            return self.without_a_file();
        };
        if options.undoes {
            return self.undo(rewrite);
        }
        rewrite.take_out_hook_and_variables()?;
        let was_fixed = rewrite.has_record() || rewrite.has_changes();
        let saving = self.scan_for_any_project(Some(&rewrite.text), |inputs, trust| {
            self.saving(inputs, trust, was_fixed)
        })?;
        rewrite.apply(&Vec::from_iter(
            saving
                .edits
                .iter()
                .filter(|edit| edit.is_addition())
                .cloned(),
        ))?;

        let mut lines = Vec::new();
        for file in saving
            .tokens
            .config
            .iter()
            .chain([&rewrite])
            .filter(|file| file.has_changes())
        {
            lines.extend(file.diff()?.into_iter().map(Verbatim));
        }
        let fixed = sandbox.with_profile(machine, &rewrite.text)?;
        let outcome = self.scan(&fixed, |inputs, _| {
            let plan = self.plan(after_fix(inputs, &saving))?;
            if !options.is_dry {
                lines.extend(self.summary(&rewrite, &saving, &plan));
            }
            lines.extend(self.unused_options(&plan).into_iter().map(Prose));
            if !options.is_dry {
                lines.extend(self.left_undone(&plan));
            }
            outcome(&lines, self.terminal)
        })?;
        if self.writes {
            // The projection is written first, so that a failure never leaves a file hidden with
            // no replacement.
            self.write_projection(&rewrite.text, &saving)?;
            if let Some(copy) = &saving.program_copy {
                copy.write()?;
            }
            saving
                .tokens
                .config
                .iter()
                .try_for_each(|config| config.write(machine))?;
            rewrite.write(machine)?;
        }
        Ok(outcome)
    }

    fn write_projection(&self, profile: &str, saving: &Saving) -> Result<()> {
        self.scan_for_any_project(Some(profile), |inputs, _| {
            let mut plan = self.plan(after_fix(inputs, saving))?;
            plan.projection.files.extend(saving.hook_script.clone());
            writer::write(&plan.view(), &plan.projection)?;
            Ok(state::mark_refreshed(&plan.folder, None)?)
        })
    }

    fn saving(&self, mut inputs: Inputs<'_>, trust: &Trust<'_>, was_fixed: bool) -> Result<Saving> {
        let facts = &*inputs.sandbox.facts;
        let mut saving = Saving {
            tokens: self.save_tokens(&inputs, trust, was_fixed)?,
            ..Saving::default()
        };
        if facts.initializer.is_some() {
            saving.edits = self.devcontainer_edits(inputs)?;
            saving.launch = vec![Prose(crate::check::REBUILD.to_owned())];
            return Ok(saving);
        }
        // A proxy login cannot be saved. Where `run` can add an overlay, `--expose` needs no
        // edit either.
        inputs.choices.login.clear();
        if facts.takes_overlay {
            inputs.choices.expose.clear();
        }
        add_kept_tokens(&mut inputs, &saving.tokens.kept);
        let view = &inputs.view;
        let usual = self
            .setup
            .dir
            .is_none()
            .then(|| dir::usual_dir(&view.outside));
        inputs.choices.eval_folder = usual.filter(|usual| dir::is_fit(usual, &view.outside));
        let program = HookProgram::choose(&self.setup.machine, trust);
        if let Some((hook, script)) =
            self.hook_for(program.as_ref(), &inputs, trust, &saving.tokens.unsaved)
        {
            saving.program_copy = program.and_then(|program| program.copy);
            (inputs.choices.hook, saving.hook_script) = (Some(hook), script);
        }
        let plan = self.plan(inputs)?;
        ensure_logins_exist(&plan)?;
        let folders = plan
            .overlay
            .hidden_with_folder
            .iter()
            .filter_map(|file| file.parent());
        let hidden = plan
            .overlay
            .hidden_files
            .iter()
            .map(AsRef::as_ref)
            .chain(folders);
        let hidden = Vec::from_iter(hidden.map(|path| self.setup.machine.abbreviate(path)));
        Ok(Saving {
            edits: plan.edits(),
            losses: plan.losses(),
            hidden,
            launch: self.how_to_launch(&plan, &saving.tokens.unsaved),
            ..saving
        })
    }

    /// Returns the hook's entry for the profile, and the script to write if the entry must be a
    /// file. If this program is gone or fails, the hook falls back on the last good projection.
    fn hook_for(
        &self,
        program: Option<&HookProgram>,
        inputs: &Inputs<'_>,
        trust: &Trust<'_>,
        tokens: &[TokenSpec],
    ) -> Option<(String, Option<ProjectedFile>)> {
        let Setup {
            options,
            machine,
            sandbox,
            ..
        } = self.setup;
        let (format, dir) = (
            sandbox.dialect.program.hook.as_ref()?,
            inputs.view.request.dir,
        );
        let earlier = options.saved_hook.as_ref();
        // A hook that was saved stays, even while hooks are turned off.
        if inputs.sandbox.facts.without_hooks.is_some() && earlier.is_none() {
            return None;
        }
        let earlier_program = earlier
            .map(|hook| hook.program.clone())
            .filter(|program| !program.ends_with(HOOK_SCRIPT));
        let program = program
            .map(|program| program.path.clone())
            .or(earlier_program)?;
        let path = |path: &std::path::Path| Shell::Posix.path(&machine.home, path);
        let mut words = vec![format!(
            "{} hook --sandbox {} --project {}",
            path(&program),
            sandbox.name,
            path(dir)
        )];
        // nono does not tell its hook which profile is in use.
        let profile = sandbox
            .target
            .path
            .as_ref()
            .filter(|_| format.values_file.is_some());
        words.extend(profile.map(|profile| format!("--profile {}", path(profile))));
        words.extend(options.repeated_for_hook.iter().cloned());
        words.extend(tokens.iter().map(|token| token.option(Shell::Posix)));
        // A crash can leave the program empty, and an empty file runs as a script that succeeds.
        words.push(format!("&& test -s {}", path(&program)));
        let code = (format.with_fallback)(
            &words.join(" "),
            &path(&dir.join(SCRIPT)),
            &stale_notice("the hook failed"),
        );
        if format.values_file.is_none() {
            return Some((code, None));
        }
        let script = ProjectedFile {
            name: HOOK_SCRIPT,
            content: format!("#!/bin/sh\n{}{code}", header::line(HOOK_SCRIPT, true)),
            ecosystem: Ecosystem::Npm,
            is_needed: false,
            is_executable: true,
        };
        // The script runs outside the sandbox.
        (trust.control_of(dir) == Control::User)
            .then(|| (dir.join(HOOK_SCRIPT).display().to_string(), Some(script)))
    }

    fn without_a_file(&self) -> Result<Outcome> {
        let sandbox = &self.setup.sandbox;
        self.scan(sandbox, |inputs, trust| {
            let label = &sandbox.profile_label;
            let mut lines = vec![Prose(format!("Nothing was changed, because --fix edits only your own profile. These changes belong in {label}."))];
            if !self.setup.options.undoes {
                let saving = self.saving(inputs.clone(), trust, false)?;
                let snippet = sandbox.snippet(&saving.edits);
                lines.extend((!snippet.is_empty()).then_some(Blank));
                lines.extend(snippet.iter().map(|line| Line::to_paste(line)));
                lines.extend(saving.program_copy.iter().map(|copy| Prose(copy.manual_step(&self.setup.machine))));
                lines.extend(self.left_undone(&self.plan(after_fix(inputs.clone(), &saving))?));
            }
            outcome(&lines, self.terminal)
        })
    }
}

/// The inputs of the launch that follows `--fix`, which uses the saved set-up.
fn after_fix<'a>(mut inputs: Inputs<'a>, saving: &Saving) -> Inputs<'a> {
    inputs.choices.login.clear();
    inputs.choices.expose.clear();
    add_kept_tokens(&mut inputs, &saving.tokens.kept);
    inputs.started_by(Start::Saved)
}

/// Adds the tokens that `--fix` is about to save, which the config file did not have when it
/// was read.
fn add_kept_tokens(inputs: &mut Inputs<'_>, kept: &[TokenSpec]) {
    for token in kept {
        let passes = inputs.view.policy.variable(&token.variable).is_none();
        if passes && !inputs.tokens.iter().any(|given| given.place_is(token)) {
            inputs.tokens.push(TokenSpec {
                is_configured: true,
                ..token.clone()
            });
        }
    }
}
