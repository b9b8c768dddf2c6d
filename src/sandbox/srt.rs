//! Anthropic's sandbox-runtime: everything is readable but what is denied.

use std::path::Path;

use anyhow::Result;

use super::path_rule::{PathRule, covering};
use super::{Barrier, Dialect, Document, Edit, Exposure, Loading, Mask, Notation, Policy, Rule};
use crate::machine::Machine;
use crate::secret::Host;

pub const DIALECT: Dialect = Dialect {
    name: "srt",
    places: &["srt-settings"],
    own_keys: KEYS,
    discover: |machine| {
        Ok(vec![Document::find_or(
            machine,
            &machine.in_home(".srt-settings.json"),
            Notation::Json,
            SMALLEST_PROFILE,
        )?])
    },
    load: |documents, loading| {
        documents[0].check_keys("srt", KEYS, &mut loading.remarks)?;
        let mut srt = Srt::default();
        srt.add(&documents[0], &loading.machine.workdir, loading)?;
        Ok(Box::new(srt))
    },
};

/// srt will not start without these keys.
const SMALLEST_PROFILE: &str = r#"{
    "network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}
}"#;

pub(super) const DENY_READ: &str = "filesystem.denyRead";
const ALLOW_READ: &str = "filesystem.allowRead";
const ALLOW_WRITE: &str = "filesystem.allowWrite";
const DENY_WRITE: &str = "filesystem.denyWrite";
const ALLOWED_DOMAINS: &str = "network.allowedDomains";
const DENIED_DOMAINS: &str = "network.deniedDomains";
const SECRET_FILES: &str = "credentials.files";
const SECRET_VARIABLES: &str = "credentials.envVars";

pub(super) const KEYS: &[&str] = &[
    DENY_READ,
    ALLOW_READ,
    ALLOW_WRITE,
    DENY_WRITE,
    ALLOWED_DOMAINS,
    DENIED_DOMAINS,
    SECRET_FILES,
    SECRET_VARIABLES,
];

/// Also the engine of Claude Code's sandbox.
#[derive(Default)]
pub struct Srt {
    /// What comes before each key, with its dot.
    pub prefix: &'static str,
    pub deny_read: Vec<PathRule>,
    pub allow_read: Vec<PathRule>,
    pub allow_write: Vec<PathRule>,
    pub deny_write: Vec<PathRule>,
    pub denied_files: Vec<PathRule>,
    /// The sandbox reads a stand-in, and the proxy puts the secret back.
    pub masked_files: Vec<PathRule>,
    pub denied_variables: Vec<Rule>,
    pub allowed_domains: Vec<Rule>,
    pub denied_domains: Vec<Rule>,
    pub asks: bool,
    pub reaches_loopback: bool,
}

impl Srt {
    fn key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    /// Merges in a document whose relative paths start from `base`.
    pub(super) fn add(
        &mut self,
        document: &Document,
        base: &Path,
        loading: &Loading<'_>,
    ) -> Result<()> {
        let (machine, prefix) = (loading.machine, self.prefix);
        let key = |key: &str| format!("{prefix}{key}");
        let paths = |name: &str, mode: Option<&str>| -> Result<Vec<PathRule>> {
            let key = key(name);
            let items = document.list(&key)?.iter().filter(|item| {
                mode.is_none_or(|mode| item.text_at("mode").unwrap_or("deny") == mode)
            });
            let rules = items.map(|item| {
                let rule = document.item(&key, item, "path")?;
                let text = rule.text.clone();
                Ok(match item.text_at("literal") {
                    Some("true") => PathRule::exact(rule, machine.absolute(&text)),
                    _ => PathRule::globbed(rule, &text, base, machine),
                })
            });
            rules.collect()
        };
        if document.flag(&key("filesystem.disabled"))? != Some(true) {
            self.deny_read.extend(paths(DENY_READ, None)?);
            self.allow_read.extend(paths(ALLOW_READ, None)?);
            self.allow_write.extend(
                paths(ALLOW_WRITE, None)?
                    .into_iter()
                    .filter(|rule| machine.is_macos || !rule.is_glob()),
            );
            self.deny_write.extend(paths(DENY_WRITE, None)?);
            self.denied_files.extend(paths(SECRET_FILES, Some("deny"))?);
            self.masked_files.extend(paths(SECRET_FILES, Some("mask"))?);
        }
        for item in document
            .list(&key(SECRET_VARIABLES))?
            .iter()
            .filter(|item| item.text_at("mode") != Some("mask"))
        {
            self.denied_variables
                .push(document.item(&key(SECRET_VARIABLES), item, "name")?);
        }
        self.allowed_domains
            .extend(document.rules(&key(ALLOWED_DOMAINS))?);
        self.denied_domains
            .extend(document.rules(&key(DENIED_DOMAINS))?);
        self.reaches_loopback |=
            machine.is_macos && document.flag(&key("network.allowLocalBinding"))? == Some(true);
        Ok(())
    }

    /// The nearest rule at or above the path, and whether it shows the path. On a tie, showing wins.
    fn nearest(&self, machine: &Machine, path: &Path) -> Option<(&PathRule, bool)> {
        path.ancestors().find_map(|place| {
            let naming =
                |rules| <&[PathRule]>::into_iter(rules).find(|rule| rule.names(machine, place));
            let grant = naming(&self.allow_read).or_else(|| naming(&self.allow_write));
            grant
                .map(|rule| (rule, true))
                .or_else(|| naming(&self.deny_read).map(|rule| (rule, false)))
        })
    }

    /// The denial of a folder above the path, which srt replaces with an empty one.
    fn emptied_folder(&self, machine: &Machine, path: &Path) -> Option<&PathRule> {
        let (rule, shows) = self.nearest(machine, path.parent()?)?;
        let is_writable = || {
            self.allow_write
                .iter()
                .any(|rule| rule.names(machine, path))
        };
        (!shows && !self.is_reopened(machine, path) && !is_writable()).then_some(rule)
    }

    /// Allowing a symlink does not allow its target.
    fn is_reopened(&self, machine: &Machine, path: &Path) -> bool {
        self.allow_read
            .iter()
            .any(|rule| rule.names(machine, path) && (rule.path == path || !rule.is_link(machine)))
    }

    /// What hides the content that `path` leads to. Denying a symlink hides its target too.
    fn content_barrier(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        let real = machine.files.resolve(path);
        let folder = self.emptied_folder(machine, &real);
        // An allowed symlink brings its target along, out of a denied folder that holds both.
        let is_mounted =
            |rule: &PathRule| rule.covers(machine, path) && self.is_reopened(machine, path);
        let in_folder = folder.filter(|rule| !is_mounted(rule)).map(|rule| {
            let grant = if real == path {
                grant.to_owned()
            } else {
                machine.files.resolve(grant)
            };
            self.reopening(
                machine,
                rule,
                if rule.covers(machine, &grant) {
                    &grant
                } else {
                    &real
                },
            )
        });
        let further = in_folder.as_ref().map_or(&[][..], |barrier| &barrier.edits);
        let [denied, masked] =
            [&self.denied_files, &self.masked_files].map(|rules| covering(rules, machine, &real));
        let is_there = masked.is_empty() && (machine.is_macos || folder.is_none());
        let mask = if is_there {
            mask_of_a_file(machine)
        } else {
            Mask::Missing
        };
        let on_file = Barrier::denied_by([denied, masked].concat(), further).or_else(|| {
            let names_file =
                |rule: &&PathRule| rule.names(machine, path) || rule.names(machine, &real);
            let denials: Vec<&PathRule> = self.deny_read.iter().filter(names_file).collect();
            match denials.iter().find(|rule| rule.is_glob()) {
                _ if self.is_reopened(machine, &real) => None,
                Some(glob) => Some(self.reopening(machine, glob, &real)),
                None => Barrier::denied_by(denials.iter().map(|denial| &denial.rule), further),
            }
        });
        on_file
            .map(|barrier| Barrier { mask, ..barrier })
            .or(in_folder)
    }

    /// A denial that stays, and is lifted for `place` alone.
    fn reopening(&self, machine: &Machine, denial: &PathRule, place: &Path) -> Barrier {
        let Rule { key, text, .. } = &denial.rule;
        let edit = Edit::append(&self.key(ALLOW_READ), machine.abbreviate(place));
        Barrier {
            mask: if machine.is_macos {
                Mask::Forbidden
            } else {
                Mask::Missing
            },
            ..Barrier::new(format!("{key} has {text}"), key, vec![edit])
        }
    }
}

impl Policy for Srt {
    fn file(&self, machine: &Machine, path: &Path, grant: &Path) -> Option<Barrier> {
        let at_path = self.emptied_folder(machine, path).map(|rule| {
            self.reopening(
                machine,
                rule,
                if rule.covers(machine, grant) {
                    grant
                } else {
                    path
                },
            )
        });
        match (self.content_barrier(machine, path, grant), at_path) {
            (Some(mut barrier), Some(at_path)) => {
                barrier.edits.extend(at_path.edits);
                barrier.edits.dedup();
                Some(Barrier {
                    mask: if at_path.mask == Mask::Missing {
                        Mask::Missing
                    } else {
                        barrier.mask
                    },
                    ..barrier
                })
            }
            (barrier, at_path) => barrier.or(at_path),
        }
    }

    fn exposure(&self, machine: &Machine, path: &Path) -> Option<Exposure> {
        if self.content_barrier(machine, path, path).is_some() {
            return None;
        }
        let real = machine.files.resolve(path);
        let grant = self.nearest(machine, &real).map(|(rule, _)| rule);
        let names_file = |rule: &PathRule| rule.names(machine, path) || rule.names(machine, &real);
        let reopenings = self
            .allow_read
            .iter()
            .filter(|rule| names_file(rule))
            .map(|rule| Edit::Remove(rule.rule.clone()));
        Some(Exposure {
            closed_mask: mask_of_a_file(machine),
            grant: grant.map(|grant| grant.rule.clone()),
            field: self.key(DENY_READ),
            is_opted_in: grant.is_some_and(|grant| !grant.is_glob() && names_file(grant)),
            closing: reopenings
                .chain([Edit::append(&self.key(DENY_READ), machine.abbreviate(path))])
                .collect(),
            path: if self.file(machine, path, path).is_some() {
                real
            } else {
                path.to_owned()
            },
        })
    }

    fn writer(&self, machine: &Machine, path: &Path) -> Option<Rule> {
        let real = machine.files.resolve(path);
        if self.content_barrier(machine, path, path).is_some() {
            return None;
        }
        let grant = covering(&self.allow_write, machine, &real).pop()?;
        covering(&self.deny_write, machine, &real)
            .is_empty()
            .then(|| grant.clone())
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        Barrier::denied_by(
            self.denied_variables
                .iter()
                .filter(|rule| rule.text == name),
            &[],
        )
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        if host.is_loopback() && self.reaches_loopback {
            return None;
        }
        let key = self.key(ALLOWED_DOMAINS);
        let is_allowed = self
            .allowed_domains
            .iter()
            .any(|rule| matches_domain(&rule.text, host));
        let edits = Vec::from_iter((!is_allowed).then(|| Edit::append(&key, host.name())));
        Barrier::denied_by(
            self.denied_domains
                .iter()
                .filter(|rule| matches_domain(&rule.text, host)),
            &edits,
        )
        .or_else(|| {
            (!is_allowed).then(|| Barrier {
                is_soft: self.asks,
                ..Barrier::new(format!("it is not in {key}"), &key, edits)
            })
        })
    }
}

pub(super) fn mask_of_a_file(machine: &Machine) -> Mask {
    if machine.is_macos {
        Mask::Forbidden
    } else {
        Mask::Device
    }
}

/// `*`, a name or `*.suffix`, which leaves out the suffix itself; each with an optional `:port`.
pub(super) fn matches_domain(pattern: &str, host: &Host) -> bool {
    let pattern = pattern.to_ascii_lowercase();
    let (name, port) = match pattern
        .rsplit_once(':')
        .and_then(|(name, port)| Some((name, port.parse::<u16>().ok()?)))
    {
        Some((name, port)) => (name, Some(port)),
        None => (pattern.as_str(), None),
    };
    let is_below =
        |suffix: &str| host.address().is_none() && host.is_within(suffix) && host.name() != suffix;
    port.is_none_or(|port| port == host.port())
        && (name == "*" || name == host.name() || name.strip_prefix("*.").is_some_and(is_below))
}
