//! What srt's rules let a command read and write.

use std::path::Path;

use serde_json::{Value, json};

use super::masks::{FileMask, Masking};
use super::{ALLOW_READ, ALLOW_WRITE, DENY_READ, DISABLED, Flavour, SECRET_FILES};
use crate::machine::Machine;
use crate::sandbox::matching::paths::{PathRule, PathRules, entries};
use crate::sandbox::{Barrier, Edit, Exposure, Mask, Rule};
use crate::syntax::glob;

/// Writable whatever the profile says.
const ALWAYS_WRITABLE: [&str; 3] = ["/tmp/claude", "~/.npm/_logs", "~/.claude/debug"];

pub struct Files {
    flavour: Flavour,
    /// What turns the rules back on, if they are off.
    pub(super) switch: Option<Edit>,
    pub deny_read: PathRules,
    pub allow_read: PathRules,
    pub allow_write: PathRules,
    pub deny_write: PathRules,
    /// The denials of `credentials.files`, which nothing reopens.
    pub denied: PathRules,
    pub masks: Vec<FileMask>,
}

/// The rule that decides a place.
struct Nearest<'a> {
    rule: &'a PathRule,
    shows: bool,
}

impl Files {
    pub fn new(flavour: Flavour, machine: &Machine) -> Self {
        let built_in = |path: &str| {
            PathRule::exact(
                Rule::built_in("the sandbox's defaults", path),
                machine.absolute(path),
            )
        };
        Self {
            flavour,
            switch: None,
            deny_read: PathRules::default(),
            allow_read: PathRules::default(),
            allow_write: ALWAYS_WRITABLE.into_iter().map(built_in).collect(),
            deny_write: PathRules::default(),
            denied: PathRules::default(),
            masks: Vec::new(),
        }
    }

    pub fn switch_off(&mut self, undoing: Edit) {
        self.switch = Some(undoing);
    }

    /// The nearest rule at or above the path. On a tie, showing wins.
    fn nearest(&self, machine: &Machine, path: &Path) -> Option<Nearest<'_>> {
        let lists = [
            (&self.allow_read, true),
            (&self.allow_write, true),
            (&self.deny_read, false),
        ];
        let above = lists.map(|(rules, shows)| (rules.covering(machine, path), shows));
        if above.iter().all(|(rules, _)| rules.is_empty()) {
            return None;
        }
        for place in path.ancestors() {
            for (rules, shows) in &above {
                if let Some(rule) = rules.iter().find(|rule| rule.names(machine, place)) {
                    return Some(Nearest {
                        rule,
                        shows: *shows,
                    });
                }
            }
        }
        None
    }

    /// The denial of a folder above the path, which srt replaces with an empty one.
    fn emptied_folder(&self, machine: &Machine, path: &Path) -> Option<&PathRule> {
        let nearest = self.nearest(machine, path.parent()?)?;
        if nearest.shows
            || self.is_reopened(machine, path)
            || !self.allow_write.naming(machine, path).is_empty()
        {
            return None;
        }
        Some(nearest.rule)
    }

    /// Allowing a symlink does not allow its target.
    fn is_reopened(&self, machine: &Machine, path: &Path) -> bool {
        let grants = self.allow_read.naming(machine, path);
        grants
            .iter()
            .any(|rule| rule.path == path || !rule.is_link(machine))
    }

    /// The rules of the list that name the file, by either of its paths.
    fn naming_file<'a>(
        rules: &'a PathRules,
        machine: &Machine,
        path: &Path,
        real: &Path,
    ) -> Vec<&'a PathRule> {
        let mut named = rules.naming(machine, path);
        if real != path {
            let by_target = rules.naming(machine, real).into_iter();
            named.extend(by_target.filter(|rule| !rule.names(machine, path)));
        }
        named
    }

    /// What hides the content that `path` leads to. Denying a symlink hides its target too.
    fn content_barrier(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        let real = machine.files.resolve(path);
        let folder = self.emptied_folder(machine, &real);
        let mut in_folder = None;
        // An allowed symlink brings its target along, out of a denied folder that holds both.
        if let Some(denial) = folder
            && !(denial.covers(machine, path) && self.is_reopened(machine, path))
        {
            let grant = if real == path {
                grant.to_owned()
            } else {
                machine.files.resolve(grant)
            };
            in_folder = Some(self.reopening(machine, denial, &real, &grant));
        }
        let further = in_folder.as_ref().map_or(&[][..], |barrier| &barrier.edits);
        let mask = if folder.is_some() {
            Mask::Missing
        } else {
            Mask::Device
        }
        .or_sealed(machine);

        let secrets = self.denied.covering(machine, &real);
        if let Some(barrier) = Barrier::denied_by(entries(&secrets), further) {
            // Such a denial also voids the grant that would bring the file out of a denied folder.
            let above = real
                .parent()
                .and_then(|folder| self.nearest(machine, folder));
            let is_there = above.is_none_or(|above| above.shows)
                && secrets.iter().all(|rule| rule.names(machine, &real));
            return Some(barrier.masked_as(if is_there {
                mask
            } else {
                Mask::Missing.or_sealed(machine)
            }));
        }
        let on_file = self
            .denial_of_file(machine, path, &real, further)
            .map(|barrier| barrier.masked_as(mask));
        if self.flavour == Flavour::Claude && on_file.is_some() {
            return on_file;
        }
        match self.masking(machine, path) {
            Masking::Whole(rule) => Barrier::denied_by([rule], further),
            Masking::Denied(rule) => Some(Barrier::denied_by([rule], further)?.masked_as(mask)),
            Masking::Parts(_) => in_folder,
            Masking::None | Masking::Failed(_) => on_file.or(in_folder),
        }
    }

    fn denial_of_file(
        &self,
        machine: &Machine,
        path: &Path,
        real: &Path,
        further: &[Edit],
    ) -> Option<Barrier> {
        if self.is_reopened(machine, real) {
            return None;
        }
        let denials = Self::naming_file(&self.deny_read, machine, path, real);
        match denials.iter().find(|rule| rule.is_glob()) {
            Some(glob) => Some(self.reopening(machine, glob, real, real)),
            None => Barrier::denied_by(entries(&denials), further),
        }
    }

    /// A denial that stays, and is lifted for the file alone, or for `grant` if it hides all of that.
    fn reopening(
        &self,
        machine: &Machine,
        denial: &PathRule,
        file: &Path,
        grant: &Path,
    ) -> Barrier {
        let place = if denial.covers(machine, grant) {
            grant
        } else {
            file
        };
        let rule = &denial.rule;
        // What a project writes never leads to a grant of a file in the user's own profile.
        let edit = if rule.is_projects() && place == file {
            Edit::Remove(rule.clone())
        } else {
            self.granting(machine, place, false)
        };
        let barrier = Barrier::new(rule.clause(), &rule.key, vec![edit]);
        barrier.masked_as(Mask::Missing.or_sealed(machine))
    }

    pub fn granting(&self, machine: &Machine, place: &Path, is_writable: bool) -> Edit {
        let key = self
            .flavour
            .key(if is_writable { ALLOW_WRITE } else { ALLOW_READ });
        Edit::append(&key, self.entry(machine, place))
    }

    fn entry(&self, machine: &Machine, path: &Path) -> Value {
        let text = machine.abbreviate(path);
        if self.flavour == Flavour::Srt && glob::has_wildcard(&text) {
            json!({"path": text, "literal": true})
        } else {
            text.into()
        }
    }

    pub fn barrier(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        if self.switch.is_some() {
            return None;
        }
        let of_content = self.content_barrier(machine, path, grant);
        let Some(denial) = self.emptied_folder(machine, path) else {
            return of_content;
        };
        let at_path = self.reopening(machine, denial, path, grant);
        let Some(mut barrier) = of_content else {
            return Some(at_path);
        };
        barrier.edits.extend(at_path.edits);
        barrier.edits.dedup();
        Some(barrier.masked_as(at_path.mask))
    }

    pub fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure> {
        let real = machine.files.resolve(path);
        let would_be_hidden = self.content_barrier(machine, path, path).is_some();
        let mut exposure = Exposure {
            path: path.to_owned(),
            grant: None,
            field: self.flavour.key(DENY_READ),
            is_opted_in: false,
            is_unconfined: self.switch.is_some(),
            closing: Vec::from_iter(self.switch.clone()),
            closed_mask: Mask::Device.or_sealed(machine),
        };
        if self.switch.is_some() {
            exposure.field = self.flavour.key(DISABLED);
            exposure.grant = Some(Rule::built_in(&exposure.field, "true"));
        } else if would_be_hidden {
            return None;
        } else if let Some(Nearest { rule: grant, .. }) = self.nearest(machine, &real) {
            let names_file = grant.names(machine, path) || grant.names(machine, &real);
            exposure.is_opted_in = grant.rule.is_users() && !grant.is_glob() && names_file;
            exposure.grant = Some(grant.rule.clone());
        }
        if !would_be_hidden {
            exposure
                .closing
                .extend(self.closing(machine, path, &real, exposure.is_opted_in));
        }
        if self.barrier(machine, path, path).is_some() {
            exposure.path = real;
        }
        Some(exposure)
    }

    fn closing(&self, machine: &Machine, path: &Path, real: &Path, is_opted_in: bool) -> Vec<Edit> {
        let reopenings = Self::naming_file(&self.allow_read, machine, path, real);
        let mut edits = Vec::new();
        if self.flavour == Flavour::Srt
            && let Masking::Parts(file) = self.masking(machine, path)
        {
            // A mask beats a denial.
            edits.push(Edit::Remove(file.swap.rule));
        }
        if is_opted_in {
            edits.extend(
                reopenings
                    .iter()
                    .map(|grant| Edit::Remove(grant.rule.clone())),
            );
        } else if !reopenings.is_empty() {
            let denial = json!({"path": machine.abbreviate(path), "mode": "deny"});
            edits.push(Edit::append(&self.flavour.key(SECRET_FILES), denial));
            return edits;
        }
        // Claude Code's own rule for this binds its Read tool too.
        if self.flavour == Flavour::Srt {
            edits.push(Edit::append(DENY_READ, self.entry(machine, path)));
        }
        edits
    }

    pub fn writer(&self, machine: &Machine, path: &Path) -> Option<Rule> {
        if self.switch.is_some() {
            return None;
        }
        let real = machine.files.resolve(path);
        let depth = |rule: &&PathRule| {
            real.ancestors()
                .position(|place| rule.names(machine, place))
        };
        let grant = self
            .allow_write
            .covering(machine, &real)
            .into_iter()
            .min_by_key(depth)?;
        // What `allowRead` reopens in a denied folder is read-only, even below a grant to write.
        if self
            .deny_read
            .covering(machine, &real)
            .iter()
            .any(|denial| depth(denial) < depth(&grant) && !denial.names(machine, &real))
        {
            return None;
        }
        let is_masked = !matches!(self.masking(machine, path), Masking::None);
        if is_masked
            || self.deny_write.cover(machine, &real)
            || self.content_barrier(machine, path, path).is_some()
        {
            return None;
        }
        Some(grant.rule.clone())
    }
}
