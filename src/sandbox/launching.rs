//! Applies an overlay to a loaded sandbox, turning it into profile edits or into a command line
//! that starts the sandbox.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::launcher::Change;
use super::{Barrier, Composed, Edit, ImageQuery, Launch, Overlay, Passed, Proxy, Sandbox, words};
use crate::secret::Host;

impl Sandbox {
    /// Returns how the sandbox's proxy can add a login for `host`, or the reason it cannot.
    /// `is_opened` is true if `--allow-host` names the host.
    pub fn proxy(&self, host: &Host, is_opened: bool) -> Result<Proxy, String> {
        self.launcher.proxy(host, is_opened)
    }

    /// Whether an overlay can lift this barrier.
    pub fn can_lift(&self, barrier: &Barrier) -> bool {
        let mut edits = Vec::from_iter(&barrier.edits);
        edits.retain(|edit| !self.launcher.supersedes(edit));
        let fits = |edit: &Edit| edit.is_addition() && self.launcher.can_overlay(edit);
        !edits.is_empty() && edits.into_iter().all(fits)
    }

    /// Returns the overlay's side effects on the sandbox, each as a clause for messages.
    pub fn side_effects(&self, overlay: &Overlay) -> Vec<String> {
        self.launcher.side_effects(overlay)
    }

    /// Returns the commands that ask a container engine about the image, in the order to try them.
    pub fn image_queries(&self) -> Vec<ImageQuery> {
        self.launcher.image_queries()
    }

    /// Returns the edits that make a dev container run `--project` with these options before each
    /// start. Edits made for saving may copy text from the profile, and so must not be shown.
    pub fn running_first(
        &self,
        dir: &Path,
        options: &[String],
        is_saved: bool,
    ) -> Option<Vec<Edit>> {
        self.launcher.running_first(dir, options, is_saved)
    }

    /// Returns the additions to the user's profile that are equivalent to the overlay, apart from
    /// its logins.
    pub fn edits_for(&self, overlay: &Overlay) -> Vec<Edit> {
        self.additions(overlay, &|_| false)
    }

    /// Returns the edits, without duplicates, that grant what the overlay needs and hide the files
    /// it lists. `is_needless` selects edits that the caller can do without.
    fn additions(&self, overlay: &Overlay, is_needless: &dyn Fn(&Edit) -> bool) -> Vec<Edit> {
        let mut edits = Vec::new();
        for mut barrier in self.barriers_to(overlay) {
            barrier.edits.retain(|edit| !is_needless(edit));
            if barrier.is_liftable() {
                edits.extend(barrier.edits);
            }
        }
        let (hidden, mut emptied) = (overlay.hidden(), Vec::new());
        for file in &overlay.hidden_with_folder {
            if let Some(mut closing) = self.hiding_among_neighbours(file, &hidden) {
                closing.retain(|edit| !is_needless(edit));
                if closing.iter().all(Edit::is_addition) {
                    edits.extend(closing);
                    emptied.push(file.parent());
                }
            }
        }
        // Skip files whose folder is now hidden: Codex will not start with one deny rule nested
        // below another.
        let in_view = hidden
            .iter()
            .filter(|file| !emptied.contains(&file.parent()));
        for mut exposure in in_view.filter_map(|file| self.policy.exposure(file)) {
            exposure.closing.retain(|edit| !is_needless(edit));
            if exposure.is_closable() {
                edits.extend(exposure.closing);
            }
        }
        edits.extend(self.launcher.own_edits(overlay));
        let mut seen = HashSet::new();
        edits.retain(|edit| edit.is_addition() && seen.insert(edit.clone()));
        edits
    }

    fn barriers_to(&self, overlay: &Overlay) -> Vec<Barrier> {
        let (policy, mut barriers) = (&self.policy, Vec::new());
        for folder in &overlay.readable {
            barriers.extend(policy.file(&folder.join("file"), folder));
        }
        for Passed { name, value } in &overlay.passed {
            barriers.extend(match value {
                Some(value) => policy.export(name, value),
                None => policy.variable(name),
            });
        }
        for Composed { name, parts, .. } in &overlay.composed {
            barriers.extend(policy.composed(name, parts));
        }
        barriers.extend(overlay.hosts.iter().filter_map(|host| policy.host(host)));
        for mut barrier in overlay.opened.iter().filter_map(|host| policy.host(host)) {
            barrier.is_deliberate = false;
            barriers.push(barrier);
        }
        barriers
    }

    /// Builds the launch that starts the sandbox with the overlay. Its generated files belong in a
    /// subfolder of `root`.
    pub fn launch(&self, overlay: &Overlay, root: &Path) -> Result<Launch> {
        let mut launch = self.launcher.launch(&Change {
            overlay,
            edits: &self.additions(overlay, &|edit| self.launcher.supersedes(edit)),
            root,
        })?;
        launch.words = [self.runner(), &launch.words].concat();
        Ok(launch)
    }

    /// Returns the launcher's command line with its command replaced by a shell script. `first` is
    /// the overlay's script to source beforehand, for sandboxes whose command is wrapped.
    pub fn probe_words(&self, first: Option<&Path>, script: &str) -> Result<Vec<OsString>> {
        let first = first.map(words::sourcing).unwrap_or_default();
        let words = self.launcher.probe(&format!("{first}{script}"))?;
        Ok([self.runner(), &words].concat())
    }

    /// Loads the sandbox that `launch` would really start, by parsing its command line and
    /// generated files like any other settings.
    pub fn read_back(&self, launch: &Launch) -> Result<Self> {
        if launch.words == self.query.launcher {
            return Ok(self.clone());
        }
        let mut query = self.query.clone();
        query.given = None;
        query.launcher = launch.words.clone();
        let files = launch.files.iter();
        let files = files.map(|file| (launch.folder.join(&file.name), file.text.clone()));
        let launched = Self::load_with(query, self.machine.clone(), files.collect())?;
        Ok(Self {
            query: launched.query.clone(),
            ..self.with_rules_of(launched)
        })
    }
}
