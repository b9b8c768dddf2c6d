//! `--fix --undo` removes from a profile what `--fix` saved there.

use anyhow::Result;

use super::analysis::{Analysis, Outcome};
use super::fix_report::{describe, outcome};
use super::{Setup, config};
use crate::apply::fix::Rewrite;
use crate::check::{self, Id};
use crate::report::Line::{self, Blank, Prose, Verbatim};
use crate::scan::Trust;

impl Analysis<'_> {
    pub(super) fn undo(&self, mut profile: Rewrite) -> Result<Outcome> {
        let Setup {
            options,
            machine,
            sandbox,
            ..
        } = self.setup;
        profile.undo()?;
        let mut files = vec![profile];
        // The config file's tokens serve every sandbox, so they are removed only with the last
        // set-up.
        let trust = Trust::new(machine, &*sandbox.policy);
        if let Ok(mut config) = Rewrite::of_config(&config::users_file(machine), machine, &trust)
            && config.has_record()
            && files[0].has_record()
            && !Rewrite::has_other_records([&files[0], &config], machine)
            && config.undo().is_ok()
        {
            files.push(config);
        }

        let (mut lines, mut summary) = (Vec::new(), vec![Blank]);
        for file in files.iter().filter(|file| file.has_changes()) {
            lines.extend(file.diff()?.into_iter().map(Verbatim));
            summary.push(Prose(match file.removes_file() {
                true => format!("Removed {}, which --fix had created.", file.label()),
                false => format!("Removed from {} what --fix had added.", file.label()),
            }));
        }
        if lines.is_empty() {
            summary = vec![Prose(format!("Nothing to undo in {}.", files[0].label()))];
        }
        lines.extend(summary.into_iter().filter(|_| !options.is_dry));
        let outcome = match files[0].has_changes() && !files[0].has_record() {
            true => self.naming_what_stays(&files[0], lines),
            // The scan finds the tokens that the diff must not show.
            false => self.scan(sandbox, |_, _| outcome(&lines, self.terminal)),
        }?;
        if self.writes {
            files.iter().try_for_each(|file| file.write(machine))?;
        }
        Ok(outcome)
    }

    /// Reports the rules that stay. Without a record, a deny rule of `--fix` cannot be told
    /// from one of the user's.
    fn naming_what_stays(&self, profile: &Rewrite, mut lines: Vec<Line>) -> Result<Outcome> {
        let Setup {
            machine, sandbox, ..
        } = self.setup;
        self.scan(&sandbox.with_profile(machine, &profile.text)?, |inputs, _| {
            let (view, wording) = (&inputs.view, self.wording(&inputs.view));
            let advice = check::advice(inputs.clone(), view.request.dir, &wording);
            let findings = self.check(&self.context(view, None, &advice));
            let hidden = findings.iter().filter(|finding| finding.id() == Id::MappingHidden);
            lines.push(Prose("This machine has no record of that --fix, so the allowed hosts and deny rules that it added are still in the profile.".to_owned()));
            let mut hidden = hidden.map(|finding| Verbatim(describe(view, finding))).peekable();
            if hidden.peek().is_some() {
                lines.push(Prose("Remove the deny rules for these files, or installs will ask the public registry:".to_owned()));
            }
            lines.extend(hidden);
            outcome(&lines, self.terminal)
        })
    }
}
