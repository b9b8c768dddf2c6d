//! Which files omac shows, and where.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::later::PROJECT_FOLDER;
use super::start::Harness;
use super::{DENY, OVERRIDE, PROTECTED_PATHS, READ, WORKDIR, config_folder};
use crate::machine::Machine;
use crate::machine::raw::RawVariables;
use crate::sandbox::matching::names::{Names, Syntax};
use crate::sandbox::matching::paths::{PathRule, PathRules, entries};
use crate::sandbox::words::Words;
use crate::sandbox::{Barrier, Document, Edit, Exposure, Mask, Rule, UngrantedOverride};
use crate::text::paths::{covers, rebase};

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

/// Relative to the home.
#[rustfmt::skip]
const PROTECTED: &[&str] = &[
    ".npmrc", ".netrc", ".docker", ".git-credentials", ".ssh", ".gnupg", ".aws", ".azure", ".config/gcloud", ".gcloud",
    ".kube", ".vault-token", ".credentials", ".secrets", ".keys", ".pki", ".terraform.d", ".config/op", ".env", ".envrc",
    ".bash_history", ".zsh_history", ".history", ".python_history", ".zshrc", ".zprofile", ".zshenv", ".zlogin",
    ".zlogout", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".profile", ".config/fish", ".password-store",
    ".local/share/keyrings", ".config/keyrings", ".mozilla",
];

/// Names that omac masks in every granted folder, as it does those of a `deny` glob.
const PROTECTED_NAMES: [&str; 2] = [".env", ".envrc"];

/// The folders in which dotfile managers put links to registry files, relative to the home.
#[rustfmt::skip]
const DOTFILE_FOLDERS: &[&str] = &[
    "", ".config", ".config/pip", ".config/uv", ".config/pypoetry", ".config/pnpm", ".config/go", ".config/git", ".pip",
    ".cargo", ".m2", ".gradle", ".gradle/init.d", ".bundle", ".gem", ".nuget/NuGet",
];

pub(super) struct Files {
    read_only: PathRules,
    read_write: PathRules,
    /// On Linux a write grant shows the file too, so only macOS has these.
    write_only: PathRules,
    /// Name globs do not reach into it.
    baseline: PathRules,
    lists_no_grant: bool,
    denied_paths: PathRules,
    denied_names: Names,
    protected: PathRules,
    overrides: PathRules,
    /// Early releases share `/tmp` with the sandbox.
    may_share_tmp: bool,
}

struct Mount<'a> {
    at: &'a PathRule,
    is_writable: bool,
    is_baseline: bool,
}

/// A place at which a mount shows a file.
struct Appearance<'a> {
    mount: Mount<'a>,
    place: PathBuf,
}

/// Expands `$VAR` and `${VAR}`. A variable that is not set is empty.
pub(super) fn with_variables(text: &str, machine: &Machine) -> String {
    let home = machine.home.to_string_lossy();
    let value = |name: &str| {
        Some(if name == "HOME" {
            &home
        } else {
            machine.env.raw(name).unwrap_or_default()
        })
    };
    shellexpand::env_with_context_no_errors(text, value).into_owned()
}

fn expand(rule: Rule, machine: &Machine) -> Option<PathRule> {
    let expanded = with_variables(&rule.written, machine);
    if expanded.is_empty() {
        return None;
    }
    let path = machine.absolute(expanded);
    Some(PathRule::exact(rule, path))
}

/// The rules at or above the path as they are written, since omac follows no symlink in a rule.
fn above<'a>(rules: &'a PathRules, machine: &Machine, path: &Path) -> Vec<&'a PathRule> {
    let mut found = rules.exactly_covering(machine, path);
    found.retain(|rule| covers(&rule.path, path));
    found
}

impl Files {
    pub fn load(document: &Document, words: &Words, machine: &Machine) -> Result<Self> {
        let paths = |rules: Vec<Rule>| rules.into_iter().filter_map(|rule| expand(rule, machine));
        let listed = |key: &str, flags: &[&str]| -> Result<Vec<Rule>> {
            Ok([document.rules(key)?, words.rules(flags)].concat())
        };
        let baseline = if machine.is_macos {
            MACOS_BASELINE
        } else {
            BASELINE
        };
        let built_in =
            |path: &str, place| PathRule::exact(Rule::built_in("omac's baseline", path), place);
        let is_path =
            |rule: &Rule| rule.written.contains('/') || rule.written.starts_with(['~', '$']);
        let (denied_paths, denied_names): (Vec<Rule>, Vec<Rule>) =
            listed(DENY, &["--deny"])?.into_iter().partition(is_path);
        let mut files = Self {
            read_only: paths(listed(READ, &["--read"])?).collect(),
            read_write: paths(listed("filesystem.allow", &["--allow", "--allow-file"])?).collect(),
            write_only: PathRules::default(),
            baseline: baseline
                .iter()
                .map(|path| built_in(path, machine.absolute(path)))
                .collect(),
            lists_no_grant: false,
            denied_paths: paths(denied_paths).collect(),
            denied_names: Names::new(Syntax::Glob, denied_names),
            protected: PROTECTED
                .iter()
                .map(|name| built_in(name, machine.in_home(name)))
                .collect(),
            overrides: paths(document.rules(OVERRIDE)?).collect(),
            may_share_tmp: true,
        };
        files
            .protected
            .extend(paths(document.rules(PROTECTED_PATHS)?));
        files.read_write.extend(paths(listed(
            "filesystem.allow_unix_dir",
            &["--allow-unix-dir"],
        )?));
        files
            .written_to(machine)
            .extend(paths(listed("filesystem.write", &["--write"])?));
        files.lists_no_grant = files.read_only.is_empty()
            && files.read_write.is_empty()
            && files.write_only.is_empty();

        let in_profile = document.choice(WORKDIR, &["none", "read", "write", "readwrite"])?;
        if let Some(access) = words.rules(&["--workdir-access"]).pop().or(in_profile) {
            let grant = PathRule::exact(access.clone(), machine.workdir.clone());
            match access.written.as_str() {
                "read" => files.read_only.push(grant),
                "write" => files.written_to(machine).push(grant),
                "readwrite" => files.read_write.push(grant),
                _ => {}
            }
        }
        Ok(files)
    }

    fn written_to(&mut self, machine: &Machine) -> &mut PathRules {
        if machine.is_macos {
            &mut self.write_only
        } else {
            &mut self.read_write
        }
    }

    pub fn add_harness(&mut self, harness: &Harness, machine: &Machine) {
        for folder in harness.folders.iter().chain(&["~/.cache/omac"]) {
            self.read_write.push(PathRule::exact(
                Rule::built_in("omac start", folder),
                machine.absolute(folder),
            ));
        }
    }

    /// After 0.9.0 omac hides its own folders, and on Linux gives the sandbox a `/tmp` of its own.
    pub fn follow_later_release(&mut self, machine: &Machine) {
        let own = [config_folder(machine), machine.workdir.join(PROJECT_FOLDER)];
        let rule = || Rule::built_in("omac's baseline", "its own folder");
        self.protected
            .extend(own.map(|folder| PathRule::exact(rule(), folder)));
        self.may_share_tmp = machine.is_macos;
    }

    /// A symlink that omac would try to mask, at which bubblewrap stops. omac searches whole trees for the names
    /// that it denies; this looks only at the top of each grant and in the usual folders of dotfiles.
    pub fn masked_link(&self, machine: &Machine) -> Option<PathBuf> {
        if machine.is_macos {
            return None;
        }
        let grants = self.read_only.iter().chain(self.read_write.iter());
        let mut folders: Vec<PathBuf> = grants.map(|grant| grant.path.clone()).collect();
        let mut places = Vec::new();
        for name in PROTECTED_NAMES {
            places.extend(folders.iter().map(|folder| folder.join(name)));
        }
        if !self.denied_names.rules().is_empty() {
            folders.extend(DOTFILE_FOLDERS.iter().map(|name| machine.in_home(name)));
            for folder in folders {
                let mut names = machine.files.list(&folder);
                names.retain(|name| self.denied_names.has(name));
                places.extend(names.iter().map(|name| folder.join(name)));
            }
        }
        places.retain(|place| self.override_of(machine, place).is_none());
        let protected = self.protected.iter();
        let masked = protected
            .filter(|entry| self.override_of(machine, &entry.path).is_none())
            .chain(self.denied_paths.iter());
        places.extend(masked.map(|entry| entry.path.clone()));
        // A grant of the link alone puts its target there, which can be masked.
        let is_in_a_grant = |place: &Path| {
            let folder = place.parent();
            folder.is_some_and(|folder| self.mount_over(machine, folder).is_some())
        };
        places
            .into_iter()
            .find(|place| is_in_a_grant(place) && machine.files.link_target(place).is_some())
    }

    /// The grants at or above the path, as written or by their real paths.
    fn mounts(&self, machine: &Machine, path: &Path) -> Vec<Mount<'_>> {
        let mut mounts = Vec::new();
        for (rules, is_writable, is_baseline) in [
            (&self.read_only, false, false),
            (&self.read_write, true, false),
            (&self.baseline, false, true),
        ] {
            let covering = rules.exactly_covering(machine, path).into_iter();
            mounts.extend(covering.map(|at| Mount {
                at,
                is_writable,
                is_baseline,
            }));
        }
        mounts
    }

    fn mount_over(&self, machine: &Machine, path: &Path) -> Option<Mount<'_>> {
        let mounts = self
            .mounts(machine, path)
            .into_iter()
            .filter(|mount| covers(&mount.at.path, path));
        mounts.max_by_key(|mount| (mount.at.path.as_os_str().len(), mount.is_writable))
    }

    fn override_of(&self, machine: &Machine, path: &Path) -> Option<&PathRule> {
        above(&self.overrides, machine, path)
            .into_iter()
            .find(|entry| entry.path == path)
    }

    /// The protected paths at or above this one that no override lifts.
    fn protections(&self, machine: &Machine, path: &Path) -> Vec<&Path> {
        let mut protected: Vec<&Path> = above(&self.protected, machine, path)
            .into_iter()
            .map(|entry| entry.path.as_path())
            .collect();
        protected.retain(|protected| self.override_of(machine, protected).is_none());
        protected.dedup();
        protected
    }

    /// The deny rules that hide the path. `new_grant` counts as granted too.
    fn denials(&self, machine: &Machine, path: &Path, new_grant: Option<&Path>) -> Vec<&Rule> {
        let mut denials = entries(&above(&self.denied_paths, machine, path));
        let granted = self
            .mounts(machine, path)
            .into_iter()
            .filter(|mount| !mount.is_baseline);
        let mut roots: Vec<&Path> = granted.map(|mount| mount.at.path.as_path()).collect();
        roots.extend(new_grant);
        for entry in path.ancestors() {
            let is_searched = roots
                .iter()
                .any(|root| *root != entry && covers(root, entry));
            if is_searched
                && self.override_of(machine, entry).is_none()
                && let Some(name) = entry.file_name()
            {
                denials.extend(self.denied_names.matching(&name.to_string_lossy()));
            }
        }
        denials.dedup();
        denials
    }

    fn is_masked(&self, machine: &Machine, path: &Path) -> bool {
        !self.protections(machine, path).is_empty() || !self.denials(machine, path, None).is_empty()
    }

    /// Where the mounts show this real path. A mount of a symlink shows its target at the link's place.
    fn appearances(&self, machine: &Machine, real: &Path) -> Vec<Appearance<'_>> {
        let mut appearances = Vec::new();
        for mount in self.mounts(machine, real) {
            let place = if covers(&mount.at.path, real) {
                Some(real.to_owned())
            } else if mount.is_baseline {
                None
            } else {
                rebase(real, mount.at.real(machine), &mount.at.path)
            };
            if let Some(place) = place.filter(|place| !self.is_masked(machine, place)) {
                appearances.push(Appearance { mount, place });
            }
        }
        appearances.sort_by_key(|appearance| appearance.place != real);
        appearances
    }

    pub fn barrier(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        let protections = self.protections(machine, path);
        let is_mounted = self.mount_over(machine, path).is_some();
        let real = machine.files.resolve(path);
        let leads_outside = is_mounted
            && real != path
            && !self.is_masked(machine, path)
            && self.appearances(machine, &real).is_empty();
        let is_in_workdir =
            covers(&machine.workdir, grant) && !covers(&machine.workdir, &machine.home);

        let mut edits: Vec<Edit> = protections
            .iter()
            .map(|protected| Edit::append(OVERRIDE, machine.abbreviate(protected)))
            .collect();
        if leads_outside {
            edits.push(Edit::append(
                READ,
                machine.abbreviate(&machine.files.resolve(grant)),
            ));
        } else if !is_mounted && is_in_workdir {
            edits.push(Edit::set(WORKDIR, "readwrite"));
        } else if !is_mounted {
            edits.push(Edit::append(READ, machine.abbreviate(grant)));
        }
        let denials = self.denials(machine, path, (!is_mounted).then_some(grant));
        let barrier = if let Some(barrier) = Barrier::denied_by(denials, &edits) {
            barrier
        } else if edits.is_empty() {
            return None;
        } else if !protections.is_empty() {
            Barrier::new("omac protects it", OVERRIDE, edits).deliberate()
        } else if leads_outside {
            Barrier::new(
                "it is a symlink to a place that the sandbox cannot read",
                READ,
                edits,
            )
        } else if is_in_workdir {
            Barrier::new("the workdir is not granted", WORKDIR, edits).deliberate()
        } else {
            Barrier {
                is_soft: self.may_share_tmp && is_temporary(machine, path),
                ..Barrier::new("no grant covers it", READ, edits)
            }
        };
        Some(barrier.masked_as(Mask::Missing.or_sealed(machine)))
    }

    pub fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure> {
        let appearances = self.appearances(machine, &machine.files.resolve(path));
        let Appearance { mount, place } = appearances.first()?;
        let is_named = |file: &Path| {
            let grants = self.mounts(machine, file).into_iter().map(|mount| mount.at);
            grants
                .chain(self.override_of(machine, file))
                .any(|entry| entry.path == file && entry.rule.is_users())
        };
        Some(Exposure {
            path: place.clone(),
            grant: Some(mount.at.rule.clone()),
            field: if mount.is_baseline {
                DENY.to_owned()
            } else {
                mount.at.rule.key.clone()
            },
            is_opted_in: is_named(path) || is_named(place),
            is_unconfined: false,
            closing: vec![Edit::append(DENY, machine.abbreviate(place))],
            closed_mask: Mask::Missing.or_sealed(machine),
        })
    }

    pub fn writer(&self, machine: &Machine, path: &Path) -> Option<Rule> {
        let real = machine.files.resolve(path);
        if let Some(grant) = self.write_only.covering(machine, &real).pop()
            && !self.is_masked(machine, &real)
        {
            return Some(grant.rule.clone());
        }
        let appearances = self.appearances(machine, &real);
        let mut mounts = appearances
            .iter()
            .filter_map(|appearance| self.mount_over(machine, &appearance.place));
        mounts
            .find(|mount| mount.is_writable)
            .map(|mount| mount.at.rule.clone())
    }

    pub fn ungranted_override(&self, machine: &Machine, path: &Path) -> Option<UngrantedOverride> {
        let entry = self.override_of(machine, path)?;
        if entry.rule.is_projects() || self.mount_over(machine, path).is_some() {
            return None;
        }
        Some(UngrantedOverride {
            rule: entry.rule.clone(),
            grant: Edit::append(READ, machine.abbreviate(path)),
            is_fragment: self.lists_no_grant,
        })
    }
}

/// Early versions share these folders with the sandbox, and later ones do not.
fn is_temporary(machine: &Machine, path: &Path) -> bool {
    let mut shared = ["/tmp", "/private/tmp"]
        .map(PathBuf::from)
        .into_iter()
        .chain(machine.path_in("TMPDIR"));
    shared.any(|folder| covers(&folder, path))
}
