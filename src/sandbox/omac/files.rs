//! Models omac's filesystem rules: which host files are visible inside the sandbox, and at which
//! paths.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::folders::{PROJECT_FOLDER, config_folder};
use super::keys::{DENY, OVERRIDE, PROTECTED_PATHS, READ, WORKDIR};
use crate::machine::Machine;
use crate::sandbox::expansion;
use crate::sandbox::loading::Loading;
use crate::sandbox::matching::names::{NameSyntax, Names};
use crate::sandbox::matching::paths::{PathRule, PathRules, entries};
use crate::sandbox::words::Words;
use crate::sandbox::{Barrier, Document, Edit, Exposure, Mask, Rule, UngrantedOverride};
use crate::text::paths::{covers, rebase};

/// The name under which reports show omac's built-in rules, in place of a profile key.
const BUILT_IN: &str = "omac's baseline";

const BASELINE: &[&str] = &[
    "/bin",
    "/sbin",
    "/usr",
    "/lib",
    "/lib64",
    "/etc",
    "~/.local/bin",
];

#[rustfmt::skip]
const MACOS_BASELINE: &[&str] = &[
    "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/share", "/usr/local/bin", "/usr/local/lib",
    "/usr/local/Cellar", "/usr/local/opt", "/System", "/Library", "/etc", "/private/etc", "/opt", "/Applications",
    "~/.local/bin",
];

/// The paths that omac hides by default, relative to the home folder.
#[rustfmt::skip]
const PROTECTED: &[&str] = &[
    ".npmrc", ".netrc", ".docker", ".git-credentials", ".ssh", ".gnupg", ".aws", ".azure", ".config/gcloud", ".gcloud",
    ".kube", ".vault-token", ".credentials", ".secrets", ".keys", ".pki", ".terraform.d", ".config/op", ".env", ".envrc",
    ".bash_history", ".zsh_history", ".history", ".python_history", ".zshrc", ".zprofile", ".zshenv", ".zlogin",
    ".zlogout", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".profile", ".config/fish", ".password-store",
    ".local/share/keyrings", ".config/keyrings", ".mozilla",
];

/// File names that omac masks in every granted folder, as if they matched a `deny` glob.
const PROTECTED_NAMES: [&str; 2] = [".env", ".envrc"];

/// The folders in which dotfile managers put symlinks to registry config files, relative to the
/// home folder.
#[rustfmt::skip]
const DOTFILE_FOLDERS: &[&str] = &[
    "", ".config", ".config/pip", ".config/uv", ".config/pypoetry", ".config/pnpm", ".config/go", ".config/git", ".pip",
    ".cargo", ".m2", ".gradle", ".gradle/init.d", ".bundle", ".gem", ".nuget/NuGet",
];

/// The filesystem grants and denials of an omac sandbox, from its profile, flags and built-in
/// defaults.
pub(super) struct OmacFiles {
    pub machine: Rc<Machine>,
    read_only: PathRules,
    read_write: PathRules,
    /// Write-only grants. Only macOS has them, because on Linux a write grant also allows reading.
    write_only: PathRules,
    /// The system folders that omac always grants for reading. Deny globs on file names do not
    /// apply inside them.
    baseline: PathRules,
    lists_no_grant: bool,
    denied_paths: PathRules,
    denied_names: Names,
    protected: PathRules,
    overrides: PathRules,
    /// Whether the sandbox may share the host's `/tmp`, as it does up to omac 0.9.0 and on macOS.
    may_share_tmp: bool,
}

struct OmacMount<'a> {
    at: &'a PathRule,
    is_writable: bool,
    is_baseline: bool,
}

/// A path inside the sandbox at which a mount makes a host file visible.
struct Appearance<'a> {
    mount: OmacMount<'a>,
    place: PathBuf,
}

/// Returns the rules for `path` or one of its ancestors. Paths are compared as written, because
/// omac does not resolve symlinks in rules.
fn above<'a>(rules: &'a PathRules, path: &Path) -> Vec<&'a PathRule> {
    let mut found = rules.exactly_covering(path);
    found.retain(|rule| covers(&rule.path, path));
    found
}

impl OmacFiles {
    pub fn load(document: &Document, words: &Words, loading: &Loading<'_>) -> Result<Self> {
        let machine = &*loading.judged;
        let expand = |rule: Rule| {
            let path = expansion::as_omac(&rule.written, loading.machine);
            (!path.is_empty()).then(|| PathRule::exact(rule, machine.absolute(path), machine))
        };
        let listed = |key: &str, flags: &[&str]| -> Result<Vec<Rule>> {
            Ok([document.rules(key)?, words.rules(flags)].concat())
        };
        let paths = |key: &str, flags: &[&str]| -> Result<PathRules> {
            Ok(listed(key, flags)?.into_iter().filter_map(expand).collect())
        };
        let baseline = match machine.is_macos {
            true => MACOS_BASELINE,
            false => BASELINE,
        };
        let protection = |name: &&'static str| {
            PathRule::exact(
                Rule::built_in(BUILT_IN, name),
                machine.in_home(name),
                machine,
            )
        };
        let is_path =
            |rule: &Rule| rule.written.contains('/') || rule.written.starts_with(['~', '$']);
        let (denied_paths, denied_names): (Vec<Rule>, Vec<Rule>) =
            listed(DENY, &["--deny"])?.into_iter().partition(is_path);
        let mut files = Self {
            machine: loading.judged.clone(),
            read_only: paths(READ, &["--read"])?,
            read_write: paths("filesystem.allow", &["--allow", "--allow-file"])?,
            write_only: PathRules::default(),
            baseline: PathRules::from_iter(PathRule::built_in(BUILT_IN, baseline, machine)),
            lists_no_grant: false,
            denied_paths: denied_paths.into_iter().filter_map(expand).collect(),
            denied_names: Names::new(NameSyntax::Glob, denied_names),
            protected: PROTECTED.iter().map(protection).collect(),
            overrides: paths(OVERRIDE, &[])?,
            may_share_tmp: true,
        };
        files.protected.extend(paths(PROTECTED_PATHS, &[])?);
        files
            .read_write
            .extend(paths("filesystem.allow_unix_dir", &["--allow-unix-dir"])?);
        files
            .written_to()
            .extend(paths("filesystem.write", &["--write"])?);
        files.lists_no_grant = files.read_only.is_empty()
            && files.read_write.is_empty()
            && files.write_only.is_empty();

        let in_profile = document.choice(WORKDIR, &["none", "read", "write", "readwrite"])?;
        if let Some(access) = words.rules(&["--workdir-access"]).pop().or(in_profile) {
            let grant = PathRule::exact(access.clone(), machine.workdir.clone(), machine);
            match access.written.as_str() {
                "read" => files.read_only.push(grant),
                "write" => files.written_to().push(grant),
                "readwrite" => files.read_write.push(grant),
                _ => {}
            }
        }
        Ok(files)
    }

    fn written_to(&mut self) -> &mut PathRules {
        match self.machine.is_macos {
            true => &mut self.write_only,
            false => &mut self.read_write,
        }
    }

    pub fn add_harness(&mut self, folders: &[&'static str]) {
        let folders = [folders, &["~/.cache/omac"]].concat();
        let grants = PathRule::built_in("omac start", &folders, &self.machine);
        self.read_write.extend(grants);
    }

    /// Applies the behaviour of omac after 0.9.0, which hides its own config folders and, on Linux,
    /// gives the sandbox a private `/tmp`.
    pub fn follow_later_release(&mut self, machine: &Machine) {
        let own = [config_folder(machine), machine.workdir.join(PROJECT_FOLDER)];
        let rule = Rule::built_in(BUILT_IN, "its own folder");
        let own = own.map(|folder| PathRule::exact(rule.clone(), folder, &self.machine));
        self.protected.extend(own);
        self.may_share_tmp = machine.is_macos;
    }

    /// Finds a symlink that omac would try to mask, which makes bubblewrap fail at startup. omac
    /// searches whole trees for denied names, but this looks only at the top level of each grant
    /// and in the usual dotfile folders.
    pub fn masked_link(&self) -> Option<PathBuf> {
        let machine = &*self.machine;
        if machine.is_macos {
            return None;
        }
        let grants = self.read_only.iter().chain(self.read_write.iter());
        let mut folders: Vec<PathBuf> = grants.map(|grant| grant.path.clone()).collect();
        let mut places = Vec::new();
        for name in PROTECTED_NAMES {
            places.extend(folders.iter().map(|folder| folder.join(name)));
        }
        if !self.denied_names.rules.is_empty() {
            folders.extend(DOTFILE_FOLDERS.iter().map(|name| machine.in_home(name)));
            for folder in folders {
                let mut names = machine.files.list(&folder);
                names.retain(|name| self.denied_names.has(name));
                places.extend(names.iter().map(|name| folder.join(name)));
            }
        }
        places.retain(|place| self.override_of(place).is_none());
        let protected = self.protected.iter();
        let masked = protected
            .filter(|entry| self.override_of(&entry.path).is_none())
            .chain(self.denied_paths.iter());
        places.extend(masked.map(|entry| entry.path.clone()));
        // If only the symlink itself is granted, its target is mounted at that path, and masking
        // works.
        let mut folders = Vec::from_iter(places.iter().filter_map(|place| place.parent()));
        folders.dedup();
        folders.retain(|folder| self.mount_over(folder).is_some());
        let folders: HashSet<&Path> = HashSet::from_iter(folders);
        let is_in_a_grant = |place: &Path| place.parent().is_some_and(|up| folders.contains(up));
        let mut places = places.iter().filter(|place| is_in_a_grant(place));
        places
            .find(|place| machine.files.link_target(place).is_some())
            .cloned()
    }

    /// Returns the grants that cover `path`, either as written or with their symlinks resolved.
    fn mounts(&self, path: &Path) -> Vec<OmacMount<'_>> {
        let mut mounts = Vec::new();
        for (rules, is_writable, is_baseline) in [
            (&self.read_only, false, false),
            (&self.read_write, true, false),
            (&self.baseline, false, true),
        ] {
            let covering = rules.exactly_covering(path).into_iter();
            mounts.extend(covering.map(|at| OmacMount {
                at,
                is_writable,
                is_baseline,
            }));
        }
        mounts
    }

    fn mount_over(&self, path: &Path) -> Option<OmacMount<'_>> {
        let mounts = self.mounts(path).into_iter();
        let mounts = mounts.filter(|mount| covers(&mount.at.path, path));
        mounts.max_by_key(|mount| (mount.at.path.as_os_str().len(), mount.is_writable))
    }

    fn override_of(&self, path: &Path) -> Option<&PathRule> {
        above(&self.overrides, path)
            .into_iter()
            .find(|entry| entry.path == path)
    }

    /// Returns the protected paths that cover `path` and are not lifted by `override_deny`.
    fn protections(&self, path: &Path) -> Vec<&Path> {
        let entries = above(&self.protected, path).into_iter();
        let mut protected = Vec::from_iter(entries.map(|entry| entry.path.as_path()));
        protected.retain(|protected| self.override_of(protected).is_none());
        protected.dedup();
        protected
    }

    /// Returns the deny rules that hide `path`. `new_grant` is treated as granted already, because
    /// deny globs apply only inside grants.
    fn denials(&self, path: &Path, new_grant: Option<&Path>) -> Vec<&Rule> {
        let mut denials = entries(&above(&self.denied_paths, path));
        if self.denied_names.rules.is_empty() {
            denials.dedup();
            return denials;
        }
        let granted = self.mounts(path).into_iter().filter(|own| !own.is_baseline);
        let mut roots: Vec<&Path> = granted.map(|mount| mount.at.path.as_path()).collect();
        roots.extend(new_grant);
        for entry in path.ancestors() {
            let is_above = |root: &&Path| *root != entry && covers(root, entry);
            if roots.iter().any(is_above)
                && self.override_of(entry).is_none()
                && let Some(name) = entry.file_name()
            {
                denials.extend(self.denied_names.matching(&name.to_string_lossy()));
            }
        }
        denials.dedup();
        denials
    }

    fn is_masked(&self, path: &Path) -> bool {
        !self.protections(path).is_empty() || !self.denials(path, None).is_empty()
    }

    /// Returns the paths inside the sandbox at which the host file `real` is visible. Mounting a
    /// symlink makes its target visible at the symlink's path.
    fn appearances(&self, real: &Path) -> Vec<Appearance<'_>> {
        let mut appearances = Vec::new();
        for mount in self.mounts(real) {
            let place = if covers(&mount.at.path, real) {
                Some(real.to_owned())
            } else if mount.is_baseline {
                None
            } else {
                rebase(real, mount.at.real(), &mount.at.path)
            };
            if let Some(place) = place.filter(|place| !self.is_masked(place)) {
                appearances.push(Appearance { mount, place });
            }
        }
        appearances.sort_by_key(|appearance| appearance.place != real);
        appearances
    }

    pub fn barrier(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        let machine = &*self.machine;
        let protections = self.protections(path);
        let is_mounted = self.mount_over(path).is_some();
        let real = machine.files.resolve(path);
        let leads_outside = is_mounted
            && real != path
            && !self.is_masked(path)
            && self.appearances(&real).is_empty();
        let is_in_workdir =
            covers(&machine.workdir, grant) && !covers(&machine.workdir, &machine.home);

        let listing = |key, place: &Path| Edit::append(key, machine.abbreviate(place));
        let mut edits = Vec::from_iter(protections.iter().map(|own| listing(OVERRIDE, own)));
        if leads_outside {
            edits.push(listing(READ, &machine.files.resolve(grant)));
        } else if !is_mounted && is_in_workdir {
            edits.push(Edit::set(WORKDIR, "readwrite"));
        } else if !is_mounted {
            edits.push(listing(READ, grant));
        }
        let denials = self.denials(path, (!is_mounted).then_some(grant));
        let barrier = if let Some(barrier) = Barrier::denied_by(denials, &edits) {
            barrier
        } else if edits.is_empty() {
            return None;
        } else if !protections.is_empty() {
            Barrier::new("omac lists it as a protected path", OVERRIDE, edits).deliberate()
        } else if leads_outside {
            let reason = "it is a symlink to a path that the sandbox cannot read";
            Barrier::new(reason, READ, edits)
        } else if is_in_workdir {
            Barrier::new(
                "the profile does not grant access to the working directory",
                WORKDIR,
                edits,
            )
            .deliberate()
        } else {
            Barrier {
                is_soft: self.may_share_tmp && is_temporary(machine, path),
                ..Barrier::new("no rule in the profile allows reading it", READ, edits)
            }
        };
        Some(barrier.masked_as(Mask::Missing.or_sealed(machine)))
    }

    pub fn exposure(&self, path: &Path) -> Option<Exposure> {
        let machine = &*self.machine;
        let appearances = self.appearances(&machine.files.resolve(path));
        let Appearance { mount, place } = appearances.first()?;
        let is_named = |file: &Path| {
            let grants = self.mounts(file).into_iter().map(|mount| mount.at);
            grants
                .chain(self.override_of(file))
                .any(|entry| entry.path == file && entry.rule.is_users())
        };
        let mut exposure =
            Exposure::through(&mount.at.rule, place, Mask::Missing.or_sealed(machine));
        exposure.is_opted_in = is_named(path) || is_named(place);
        exposure.closing = vec![Edit::append(DENY, machine.abbreviate(place))];
        if mount.is_baseline {
            exposure.field = DENY.to_owned();
        }
        Some(exposure)
    }

    pub fn writer(&self, path: &Path) -> Option<Rule> {
        let real = self.machine.files.resolve(path);
        if let Some(grant) = self.write_only.covering(&real).pop()
            && !self.is_masked(&real)
        {
            return Some(grant.rule.clone());
        }
        let appearances = self.appearances(&real).into_iter();
        let mut mounts = appearances.filter_map(|own| self.mount_over(&own.place));
        Some(mounts.find(|mount| mount.is_writable)?.at.rule.clone())
    }

    pub fn ungranted_override(&self, path: &Path) -> Option<UngrantedOverride> {
        let entry = self.override_of(path)?;
        if entry.rule.is_projects() || self.mount_over(path).is_some() {
            return None;
        }
        Some(UngrantedOverride {
            rule: entry.rule.clone(),
            grant: Edit::append(READ, self.machine.abbreviate(path)),
            is_fragment: self.lists_no_grant,
        })
    }
}

/// Whether the path is in a temporary folder. Early omac versions share those with the sandbox, and
/// later ones do not.
fn is_temporary(machine: &Machine, path: &Path) -> bool {
    let is_in = |folder: PathBuf| covers(&folder, path);
    is_in("/tmp".into())
        || is_in("/private/tmp".into())
        || machine.path_in("TMPDIR").is_some_and(is_in)
}
