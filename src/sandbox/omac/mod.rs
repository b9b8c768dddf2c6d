//! omac: nothing is visible but what is granted, and each grant is a bind mount.

mod network;
pub(super) mod variables;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::network::Network;
use self::variables::{ALLOW_VARS, DENY_VARS, Variables};
use super::path_rule::PathRule;
use super::{
    Barrier, Dialect, Document, Edit, Exposure, Loading, Mask, Notation, Policy, Rule,
    UngrantedOverride,
};
use crate::machine::Machine;
use crate::secret::Host;
use crate::syntax::glob;
use crate::text::paths::{below, covers, rebase};

pub const DIALECT: Dialect = Dialect {
    name: "omac",
    places: &["/omac/sandbox-profiles/"],
    own_keys: &[
        OVERRIDE,
        "filesystem.protected_paths",
        "filesystem.registry_config",
        "network.mode",
        "network.network_prompt",
    ],
    discover: |machine| {
        let path = machine.in_home(".config/omac/sandbox-profiles/default.json");
        Ok(vec![Document::find_or(
            machine,
            &path,
            Notation::Json,
            DEFAULT_PROFILE,
        )?])
    },
    load,
};

const READ: &str = "filesystem.read";
const DENY: &str = "filesystem.deny";
const OVERRIDE: &str = "filesystem.override_deny";
const WORKDIR: &str = "workdir.access";

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "meta", WORKDIR, READ, "filesystem.write", "filesystem.allow", "filesystem.allow_unix_dir", DENY, OVERRIDE,
    "filesystem.protected_paths", "filesystem.registry_config", ALLOW_VARS, DENY_VARS, "network.mode",
    "network.allow_domain", "network.deny_domain", "network.open_port", "network.network_prompt.enabled",
];

const DEFAULT_PROFILE: &str = r#"{
    "workdir": {"access": "readwrite"},
    "filesystem": {"read": ["~/.gitconfig", "~/.gitignore_global", "~/.nvm", "~/.bun/bin", "~/.cargo/bin", "~/.rustup",
        "~/go/bin", "~/.config/agents/skills", "~/.agents/skills"]},
    "network": {"network_prompt": {"enabled": true}}
}"#;

const BASELINE: &[&str] = &[
    "/bin",
    "/sbin",
    "/usr",
    "/lib",
    "/lib64",
    "/etc",
    "~/.local/bin",
];
const MACOS_BASELINE: &[&str] = &[
    "/System",
    "/Library",
    "/opt",
    "/Applications",
    "/private/etc",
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

struct Grant {
    at: PathRule,
    is_writable: bool,
    /// Name globs reach only into what the profile grants.
    is_baseline: bool,
}

struct Omac {
    grants: Vec<Grant>,
    lists_no_grant: bool,
    denied_paths: Vec<PathRule>,
    denied_names: Vec<Rule>,
    protected: Vec<PathRule>,
    overrides: Vec<PathRule>,
    restores_npmrc: bool,
    variables: Variables,
    network: Network,
}

fn load(documents: &[Document], loading: &mut Loading<'_>) -> Result<Box<dyn Policy>> {
    let (document, machine) = (&documents[0], loading.machine);
    document.check_keys("omac", KEYS, &mut loading.remarks)?;
    let paths = |rules: Vec<Rule>| {
        rules
            .into_iter()
            .filter_map(|rule| expand(rule, machine))
            .collect::<Vec<_>>()
    };
    let mut grants = Vec::new();
    for key in [
        READ,
        "filesystem.write",
        "filesystem.allow",
        "filesystem.allow_unix_dir",
    ] {
        grants.extend(paths(document.rules(key)?).into_iter().map(|at| Grant {
            at,
            is_writable: key != READ,
            is_baseline: false,
        }));
    }
    let lists_no_grant = grants.is_empty();
    if let Some(access) = document
        .choice(WORKDIR, &["none", "read", "write", "readwrite"])?
        .filter(|access| access.text != "none")
    {
        let is_writable = access.text != "read";
        grants.push(Grant {
            at: PathRule::exact(access, machine.workdir.clone()),
            is_writable,
            is_baseline: false,
        });
    }
    grants.extend(
        BASELINE
            .iter()
            .chain(if machine.is_macos {
                MACOS_BASELINE
            } else {
                &[]
            })
            .map(|path| Grant {
                at: PathRule::exact(
                    Rule::built_in("omac's baseline", path),
                    machine.absolute(path),
                ),
                is_writable: false,
                is_baseline: true,
            }),
    );
    let (denied_paths, denied_names) = document
        .rules(DENY)?
        .into_iter()
        .partition(|rule| rule.text.contains('/') || rule.text.starts_with(['~', '$']));
    Ok(Box::new(Omac {
        grants,
        lists_no_grant,
        denied_paths: paths(denied_paths),
        denied_names,
        protected: paths(document.rules("filesystem.protected_paths")?),
        overrides: paths(document.rules(OVERRIDE)?),
        restores_npmrc: document
            .rules("filesystem.registry_config")?
            .iter()
            .any(|rule| rule.text == "npm"),
        variables: Variables::load(document)?,
        network: Network::load(document, loading)?,
    }))
}

fn expand(rule: Rule, machine: &Machine) -> Option<PathRule> {
    let home = machine.home.to_string_lossy();
    let value = |name: &str| {
        Some(if name == "HOME" {
            &home
        } else {
            machine.env.raw(name).unwrap_or_default()
        })
    };
    let expanded = shellexpand::env_with_context_no_errors(&rule.text, value);
    let path = (!expanded.is_empty()).then(|| machine.absolute(&*expanded))?;
    Some(PathRule::exact(rule, path))
}

impl Omac {
    fn override_of(&self, path: &Path) -> Option<&PathRule> {
        self.overrides.iter().find(|entry| entry.path == path)
    }

    /// The protected paths at or above this one that no override lifts.
    fn protections(&self, machine: &Machine, path: &Path) -> Vec<PathBuf> {
        let in_home = below(&machine.home, path).unwrap_or(Path::new(""));
        let built_in = PROTECTED
            .iter()
            .filter(|name| covers(Path::new(name), in_home))
            .map(|name| machine.in_home(name));
        let listed = self
            .protected
            .iter()
            .filter(|entry| covers(&entry.path, path))
            .map(|entry| entry.path.clone());
        built_in
            .chain(listed)
            .filter(|protected| self.override_of(protected).is_none())
            .collect()
    }

    /// The deny rules that hide the path. `new_grant` counts as granted too.
    fn denials(&self, path: &Path, new_grant: Option<&Path>) -> Vec<&Rule> {
        let roots = || {
            self.grants
                .iter()
                .filter(|grant| !grant.is_baseline)
                .map(|grant| grant.at.path.as_path())
                .chain(new_grant)
        };
        let is_searched = |entry: &&Path| {
            roots().any(|root| root != *entry && covers(root, entry))
                && self.override_of(entry).is_none()
        };
        let by_name = self.denied_names.iter().filter(|rule| {
            let has_name = |entry: &&Path| {
                entry
                    .file_name()
                    .is_some_and(|name| glob::matches_name(&rule.text, &name.to_string_lossy()))
            };
            path.ancestors()
                .filter(has_name)
                .any(|entry| is_searched(&entry))
        });
        self.denied_paths
            .iter()
            .filter(|entry| covers(&entry.path, path))
            .map(|entry| &entry.rule)
            .chain(by_name)
            .collect()
    }

    fn is_masked(&self, machine: &Machine, path: &Path) -> bool {
        !self.protections(machine, path).is_empty() || !self.denials(path, None).is_empty()
    }

    fn grant_over(&self, path: &Path) -> Option<&Grant> {
        self.grants
            .iter()
            .filter(|grant| covers(&grant.at.path, path))
            .max_by_key(|grant| (grant.at.path.as_os_str().len(), grant.is_writable))
    }

    /// The places at which a mount shows this real path. A mount of a symlink shows its target at the link's place.
    fn appearances<'a>(
        &'a self,
        machine: &'a Machine,
        real: &'a Path,
    ) -> impl Iterator<Item = (&'a Grant, PathBuf)> {
        let as_written = self
            .grants
            .iter()
            .filter(|grant| covers(&grant.at.path, real))
            .map(|grant| (grant, real.to_owned()));
        let linked = self
            .grants
            .iter()
            .filter(|grant| !grant.is_baseline)
            .filter_map(|grant| {
                Some((grant, rebase(real, grant.at.real(machine), &grant.at.path)?))
            });
        as_written
            .chain(linked)
            .filter(|(_, place)| !self.is_masked(machine, place))
    }
}

impl Policy for Omac {
    fn file(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        let protections = self.protections(machine, path);
        let is_mounted = self.grant_over(path).is_some();
        let real = is_mounted
            .then(|| machine.files.resolve(path))
            .filter(|real| real.as_os_str() != path.as_os_str());
        let leads_outside = real.is_some_and(|real| {
            !self.is_masked(machine, path) && self.appearances(machine, &real).next().is_none()
        });
        let mut edits: Vec<Edit> = protections
            .iter()
            .map(|protected| Edit::append(OVERRIDE, machine.abbreviate(protected)))
            .collect();
        let in_workdir =
            covers(&machine.workdir, grant) && !covers(&machine.workdir, &machine.home);
        if leads_outside {
            edits.push(Edit::append(
                READ,
                machine.abbreviate(&machine.files.resolve(grant)),
            ));
        } else if !is_mounted {
            edits.push(if in_workdir {
                Edit::set(WORKDIR, "readwrite")
            } else {
                Edit::append(READ, machine.abbreviate(grant))
            });
        }
        let is_temporary = || {
            let mut shared = ["/tmp", "/private/tmp"]
                .into_iter()
                .chain(machine.env.get("TMPDIR"));
            shared.any(|shared| covers(&machine.absolute(shared), path))
        };
        Barrier::denied_by(self.denials(path, (!is_mounted).then_some(grant)), &edits).or_else(
            || match () {
                () if edits.is_empty() => None,
                () if !protections.is_empty() => {
                    Some(Barrier::new("omac protects it", OVERRIDE, edits))
                }
                () if leads_outside => Some(Barrier::new(
                    "it is a symlink to a place that the sandbox cannot read",
                    READ,
                    edits,
                )),
                () if in_workdir => {
                    Some(Barrier::new("the workdir is not granted", WORKDIR, edits))
                }
                () => Some(Barrier {
                    is_soft: is_temporary(),
                    ..Barrier::new("no grant covers it", READ, edits)
                }),
            },
        )
    }

    fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure> {
        let real = machine.files.resolve(path);
        let places: Vec<(&Grant, PathBuf)> = self.appearances(machine, &real).collect();
        let (grant, place) = places.first()?;
        let is_named = |file: &Path| {
            self.override_of(file).is_some()
                || self.grants.iter().any(|grant| grant.at.path == file)
        };
        Some(Exposure {
            closed_mask: Mask::Missing,
            path: place.clone(),
            grant: Some(grant.at.rule.clone()),
            field: if grant.is_baseline {
                DENY.to_owned()
            } else {
                grant.at.rule.key.clone()
            },
            is_opted_in: is_named(path) || is_named(place),
            closing: vec![Edit::append(DENY, machine.abbreviate(place))],
        })
    }

    fn writer(&self, machine: &Machine, path: &Path) -> Option<Rule> {
        let real = machine.files.resolve(path);
        self.grants
            .iter()
            .find(|grant| grant.is_writable && grant.at.covers(machine, &real))?;
        let mut mounts = self
            .appearances(machine, &real)
            .filter_map(|(_, place)| self.grant_over(&place));
        mounts
            .find(|grant| grant.is_writable)
            .map(|grant| grant.at.rule.clone())
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        self.variables.barrier(name)
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        self.network.barrier(host)
    }

    fn ungranted_override(&self, machine: &Machine, path: &Path) -> Option<UngrantedOverride> {
        let entry = self
            .override_of(path)
            .filter(|_| self.grant_over(path).is_none())?;
        let grant = Edit::append(READ, machine.abbreviate(path));
        Some(UngrantedOverride {
            rule: entry.rule.clone(),
            grant,
            is_fragment: self.lists_no_grant,
        })
    }

    fn restores_mappings(&self, machine: &Machine, path: &Path) -> bool {
        self.restores_npmrc && path == machine.in_home(".npmrc")
    }
}
