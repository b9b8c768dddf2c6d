//! What a loaded sandbox does with an overlay: the edits that it stands for, and the launch that has it.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::launcher::Change;
use super::overlay::distinct_additions;
use super::{Barrier, Edit, ImageQuery, Launch, Neighbour, Overlay, Proxy, Sandbox, hiding, words};
use crate::secret::Host;

impl Sandbox {
    /// How the sandbox's proxy adds a login for this host, or why it cannot. `is_opened` says that
    /// `--allow-host` names the host.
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

    /// What else the overlay changes, each as a clause.
    pub fn side_effects(&self, overlay: &Overlay) -> Vec<String> {
        self.launcher.side_effects(overlay)
    }

    /// The ways to ask a container engine about the image, in the order to try them.
    pub fn image_queries(&self) -> Vec<ImageQuery> {
        self.launcher.image_queries()
    }

    /// The edits that have a dev container run `--project` with these options before each start.
    /// Edits that are saved may repeat the profile's own text, and so must not be shown.
    pub fn running_first(
        &self,
        dir: &Path,
        options: &[String],
        is_saved: bool,
    ) -> Option<Vec<Edit>> {
        self.launcher.running_first(dir, options, is_saved)
    }

    /// The edits that hide the file's folder, and keep these entries of the folder in view.
    pub fn hiding_with_folder(&self, file: &Path, kept: &[Neighbour]) -> Option<Vec<Edit>> {
        hiding::with_folder(&*self.policy, &self.machine, file, kept)
    }

    /// Whether the file can be hidden along with its folder, while what lies beside it stays in view.
    pub fn can_hide_with_folder(&self, file: &Path) -> bool {
        hiding::among_neighbours(&*self.policy, &self.machine, file, &[], &|_| false).is_some()
    }

    /// The additions to the user's own profile that the overlay stands for, less its logins.
    pub fn edits_for(&self, overlay: &Overlay) -> Vec<Edit> {
        self.additions(overlay, &|_| false)
    }

    fn additions(&self, overlay: &Overlay, is_needless: &dyn Fn(&Edit) -> bool) -> Vec<Edit> {
        let lifting = overlay.edits(&self.machine, &*self.policy, is_needless);
        distinct_additions([lifting, self.launcher.own_edits(overlay)].concat())
    }

    /// The launch with the overlay. Its files go in a folder in `root`.
    pub fn launch(&self, overlay: &Overlay, root: &Path) -> Result<Launch> {
        let mut launch = self.launcher.launch(&Change {
            overlay,
            edits: &self.additions(overlay, &|edit| self.launcher.supersedes(edit)),
            root,
        })?;
        launch.words = [self.runner(), &launch.words].concat();
        Ok(launch)
    }

    /// The launcher's words, with a shell script in the place of its command. `first` is the
    /// overlay's script, where that wraps the command.
    pub fn probe_words(&self, first: Option<&Path>, script: &str) -> Result<Vec<OsString>> {
        let first = first.map(words::sourcing).unwrap_or_default();
        let words = self.launcher.probe(&format!("{first}{script}"))?;
        Ok([self.runner(), &words].concat())
    }

    /// The sandbox that the launch really starts, read from its words and files as any other is.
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
