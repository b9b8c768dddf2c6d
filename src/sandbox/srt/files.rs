//! Decides which files srt's rules let a command read and write.

use std::path::Path;

use serde_json::{Value, json};

use super::Engine;
use super::keys::{ALLOW_READ, ALLOW_WRITE, DENY_READ, DISABLED, Flavour, SECRET_FILES};
use super::masks::Masking;
use crate::sandbox::matching::paths::{PathRule, PathRules, entries};
use crate::sandbox::{Barrier, Edit, Exposure, Mask, Overlay, Rule};
use crate::syntax::glob;

impl Engine {
    /// Returns the nearest rule at or above `path`, and whether that rule allows reading. On a tie,
    /// an allow rule wins.
    fn nearest(&self, path: &Path) -> Option<(&PathRule, bool)> {
        let lists = [
            (&self.rules.allow_read, true),
            (&self.rules.allow_write, true),
            (&self.rules.deny_read, false),
        ];
        let above = lists.map(|(rules, shows)| (rules.covering(path), shows));
        if above.iter().all(|(rules, _)| rules.is_empty()) {
            return None;
        }
        path.ancestors().find_map(|place| {
            above.iter().find_map(|(rules, shows)| {
                Some((*rules.iter().find(|rule| rule.names(place))?, *shows))
            })
        })
    }

    /// Returns the effect of the `credentials.files` masks on a file. If several masks name the
    /// file, the last one wins.
    pub(super) fn masking(&self, path: &Path) -> Masking<'_> {
        if self.switch.is_some() || self.rules.masked_files.is_empty() {
            return Masking::None;
        }
        let real = self.machine.files.resolve(path);
        let mut masks = self.rules.masked_files.iter();
        let mask = masks.rfind(|mask| !mask.at.is_glob() && mask.at.names(&real));
        mask.map_or(Masking::None, |mask| mask.effect(&self.machine))
    }

    /// Returns the rule that hides `path` by denying a parent folder, which srt replaces with an
    /// empty one.
    fn emptied_folder(&self, path: &Path) -> Option<&PathRule> {
        let (rule, shows) = self.nearest(path.parent()?)?;
        let is_writable = || !self.rules.allow_write.naming(path).is_empty();
        (!shows && !self.is_reopened(path) && !is_writable()).then_some(rule)
    }

    /// Whether an `allowRead` rule names `path`. Allowing a symlink does not allow its target.
    fn is_reopened(&self, path: &Path) -> bool {
        let grants = self.rules.allow_read.naming(path);
        grants
            .iter()
            .any(|rule| rule.path == path || !rule.is_link())
    }

    /// Returns the barrier that hides the content of `path`, after following symlinks. Denying a
    /// symlink also hides its target.
    fn content_barrier(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        let machine = &*self.machine;
        let real = machine.files.resolve(path);
        let folder = self.emptied_folder(&real);
        let mut in_folder = None;
        // If a denied folder contains both a symlink and its target, allowing the symlink makes the
        // target readable too.
        if let Some(denial) = folder
            && !(denial.covers(path) && self.is_reopened(path))
        {
            let grant = match real == path {
                true => grant.to_owned(),
                false => machine.files.resolve(grant),
            };
            in_folder = Some(self.lifting(denial, &real, &grant));
        }
        let further = in_folder.as_ref().map_or(&[][..], |barrier| &barrier.edits);
        let missing = Mask::Missing.or_sealed(machine);
        let mask = folder.map_or(Mask::Device.or_sealed(machine), |_| missing);

        let secrets = self.rules.denied_files.covering(&real);
        if let Some(barrier) = Barrier::denied_by(entries(&secrets), further) {
            // A `credentials.files` denial also cancels any grant that would make the file visible
            // in a denied folder.
            let above = real.parent().and_then(|folder| self.nearest(folder));
            let is_there = above.is_none_or(|(_, shows)| shows)
                && secrets.iter().all(|rule| rule.names(&real));
            return Some(barrier.masked_as(if is_there { mask } else { missing }));
        }
        let on_file = self.denial_of_file(path, &real, further);
        let on_file = on_file.map(|barrier| barrier.masked_as(mask));
        if self.flavour == Flavour::Claude && on_file.is_some() {
            return on_file;
        }
        match self.masking(path) {
            Masking::Whole(rule) => Barrier::denied_by([rule], further),
            Masking::Denied(rule) => Some(Barrier::denied_by([rule], further)?.masked_as(mask)),
            Masking::Parts(_) => in_folder,
            Masking::None | Masking::Failed(_) => on_file.or(in_folder),
        }
    }

    fn denial_of_file(&self, path: &Path, real: &Path, further: &[Edit]) -> Option<Barrier> {
        if self.is_reopened(real) {
            return None;
        }
        let denials = naming_file(&self.rules.deny_read, path, real);
        match denials.iter().find(|rule| rule.is_glob()) {
            Some(glob) => Some(self.lifting(glob, real, real)),
            None => Barrier::denied_by(entries(&denials), further),
        }
    }

    /// Builds the barrier for a deny rule that is lifted by adding an exception: for `grant` if the
    /// rule covers all of it, and otherwise for `file` alone.
    fn lifting(&self, denial: &PathRule, file: &Path, grant: &Path) -> Barrier {
        let place = if denial.covers(grant) { grant } else { file };
        let rule = &denial.rule;
        // A project's rule must never cause a file to be granted in the user's own profile.
        let edit = if rule.is_projects() && place == file {
            Edit::removing(rule)
        } else {
            self.granting(place, false)
        };
        let barrier = Barrier::new(rule.clause(), &rule.key, vec![edit]);
        barrier.masked_as(Mask::Missing.or_sealed(&self.machine))
    }

    pub fn granting(&self, place: &Path, is_writable: bool) -> Edit {
        let key = if is_writable { ALLOW_WRITE } else { ALLOW_READ };
        Edit::append(&self.flavour.key(key), self.entry(place))
    }

    /// Returns the edits that let the sandbox write to the overlay's cache folders.
    pub fn granting_caches(&self, overlay: &Overlay) -> Vec<Edit> {
        let caches = overlay.writable.iter();
        caches.map(|folder| self.granting(folder, true)).collect()
    }

    fn entry(&self, path: &Path) -> Value {
        let text = self.machine.abbreviate(path);
        if self.flavour == Flavour::Srt && glob::has_wildcard(&text) {
            json!({"path": text, "literal": true})
        } else {
            text.into()
        }
    }

    pub(super) fn file_barrier(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        if self.switch.is_some() {
            return None;
        }
        let of_content = self.content_barrier(path, grant);
        let Some(denial) = self.emptied_folder(path) else {
            return of_content;
        };
        let at_path = self.lifting(denial, path, grant);
        let Some(mut barrier) = of_content else {
            return Some(at_path);
        };
        barrier.edits.extend(at_path.edits);
        barrier.edits.dedup();
        Some(barrier.masked_as(at_path.mask))
    }

    pub(super) fn file_exposure(&self, path: &Path) -> Option<Exposure> {
        let real = self.machine.files.resolve(path);
        let would_be_hidden = self.content_barrier(path, path).is_some();
        let mask = Mask::Device.or_sealed(&self.machine);
        let mut exposure = Exposure::by_default(&self.flavour.key(DENY_READ), path, mask);
        if let Some(undoing) = &self.switch {
            exposure = Exposure::through(
                &Rule::built_in(&self.flavour.key(DISABLED), "true"),
                path,
                mask,
            );
            exposure.is_unconfined = true;
            exposure.closing.push(undoing.clone());
        } else if would_be_hidden {
            return None;
        } else if let Some((grant, _)) = self.nearest(&real) {
            let names_file = grant.names(path) || grant.names(&real);
            exposure.is_opted_in = grant.rule.is_users() && !grant.is_glob() && names_file;
            exposure.grant = Some(grant.rule.clone());
        }
        if !would_be_hidden {
            let closing = self.closing(path, &real, exposure.is_opted_in);
            exposure.closing.extend(closing);
        }
        if self.file_barrier(path, path).is_some() {
            exposure.path = real;
        }
        Some(exposure)
    }

    fn closing(&self, path: &Path, real: &Path, is_opted_in: bool) -> Vec<Edit> {
        let reopenings = naming_file(&self.rules.allow_read, path, real);
        let mut edits = Vec::new();
        if self.flavour == Flavour::Srt
            && let Masking::Parts(file) = self.masking(path)
        {
            // In srt a mask overrides a denial, so the mask has to be removed.
            edits.push(Edit::Remove(file.swap.rule));
        }
        if is_opted_in {
            edits.extend(entries(&reopenings).into_iter().map(Edit::removing));
        } else if !reopenings.is_empty() {
            let denial = json!({"path": self.machine.abbreviate(path), "mode": "deny"});
            edits.push(Edit::append(&self.flavour.key(SECRET_FILES), denial));
            return edits;
        }
        // Claude Code gets its own kind of deny rule instead, which also restricts its Read tool.
        if self.flavour == Flavour::Srt {
            edits.push(Edit::append(DENY_READ, self.entry(path)));
        }
        edits
    }

    pub(super) fn file_writer(&self, path: &Path) -> Option<Rule> {
        if self.switch.is_some() {
            return None;
        }
        let real = self.machine.files.resolve(path);
        let depth = |rule: &&PathRule| real.ancestors().position(|place| rule.names(place));
        let grants = self.rules.allow_write.covering(&real);
        let grant = grants.into_iter().min_by_key(depth)?;
        // A path that `allowRead` allows in a denied folder is read-only, even below an
        // `allowWrite` folder.
        let is_nearer = |denial: &&PathRule| depth(denial) < depth(&grant) && !denial.names(&real);
        let is_read_only = self.rules.deny_read.covering(&real).iter().any(is_nearer)
            || !matches!(self.masking(path), Masking::None)
            || self.rules.deny_write.cover(&real)
            || self.content_barrier(path, path).is_some();
        (!is_read_only).then(|| grant.rule.clone())
    }
}

/// Returns the rules that match a file by its given `path` or by its symlink-resolved path, `real`.
fn naming_file<'a>(rules: &'a PathRules, path: &Path, real: &Path) -> Vec<&'a PathRule> {
    let mut named = rules.naming(path);
    if real != path {
        named.extend(
            rules
                .naming(real)
                .into_iter()
                .filter(|rule| !rule.names(path)),
        );
    }
    named
}
