//! The step inside the sandbox, for what depends on values that only the sandbox knows, such as its
//! proxy's address.
//!
//! The user's shell sources `INSIDE`, which runs the steps in a plain `sh` and takes over the exports
//! that they print. So no step can fail that shell, meet its aliases or leave anything else in it.
//! The file stands alone, since a hook hands over its text.

use std::path::Path;

use super::{INSIDE, Obstacle, ProjectedFile, Projection, Projector, header};
use crate::model::Client;
use crate::text::quote::Shell;

/// The functions that steps may call, and the parts of the proxy's address.
const START: &str = include_str!("inside_start.sh");

impl Projector<'_, '_> {
    /// Adds lines of POSIX shell to the step inside, unless it has them. They run before each
    /// command, and may use what `inside_start.sh` defines.
    pub fn inside(&mut self, lines: &str) {
        if !self
            .plan
            .steps_inside
            .iter()
            .any(|(_, known)| known == lines)
        {
            self.plan
                .steps_inside
                .push((self.ecosystem, lines.to_owned()));
        }
        self.keep();
    }

    /// Sets a variable that holds no secret, in the place of an earlier export. One that the sandbox always strips is set inside.
    pub fn export_or_give(&mut self, name: &str, value: &str) {
        self.plan.exports.retain(|earlier| earlier.name != name);
        if self.view.has_step_inside()
            && self
                .view
                .policy
                .export(name, value)
                .is_some_and(|barrier| !barrier.is_liftable())
        {
            self.inside(&format!("give {name} {}\n", Shell::Posix.word(value)));
        } else {
            self.export_text(name, value);
        }
    }

    /// Keeps the entries of a read-only folder that fit these patterns usable from another folder.
    pub fn mirror(&mut self, from: &Path, to: &str, patterns: &[&str]) {
        let from = from.to_string_lossy();
        let words: Vec<String> = [&from, to]
            .iter()
            .chain(patterns)
            .map(|word| Shell::Posix.word(word))
            .collect();
        self.inside(&format!("mirror {}\n", words.join(" ")));
    }

    /// Says that what was written takes this obstacle out of the client's way.
    pub fn mend(&mut self, client: &'static Client, obstacle: Obstacle) {
        self.plan.mended.push((client, obstacle));
        self.keep();
    }

    /// The path of a folder among the project's caches, which the sandbox will be able to write.
    pub fn own_cache(&mut self, folder: &str) -> Option<String> {
        let path = self.view.request.cache?.join(folder).to_str()?.to_owned();
        self.plan.uses_cache = true;
        Some(path)
    }
}

impl Projection {
    pub(super) fn add_inside_file(&mut self) {
        let Some(&(ecosystem, _)) = self.steps_inside.first() else {
            return;
        };
        let steps = self
            .steps_inside
            .iter()
            .map(|(_, lines)| format!("\n{lines}"));
        let script = Shell::Posix.word(&(START.to_owned() + &String::from_iter(steps)));
        let body = format!("eval \"$(/bin/sh -c {script} </dev/null 2>/dev/null || :)\"\n");
        self.files.push(ProjectedFile {
            name: INSIDE,
            content: header::line(INSIDE, false) + &body,
            ecosystem,
            is_needed: true,
            is_executable: false,
        });
    }
}
