//! Merges Claude Code's layers. Lists add up, but a stronger layer can void what a weaker one opens.

use anyhow::Result;

use super::layers::{Layer, Layers, Rank};
use super::permissions::{self, Permissions};
use super::{EXCLUDED, UNSANDBOXED, any_layer, not_the_project};
use crate::machine::Machine;
use crate::sandbox::Rule;
use crate::sandbox::loading::Loading;
use crate::sandbox::matching::paths::{PathRule, PathRules};
use crate::sandbox::srt::{Engine, Flavour, Section};
use crate::sandbox::words::Words;

pub(super) const READ_LOCK: &str = "sandbox.filesystem.allowManagedReadPathsOnly";
pub(super) const DOMAIN_LOCK: &str = "sandbox.network.allowManagedDomainsOnly";
pub(super) const RULE_LOCK: &str = "allowManagedPermissionRulesOnly";
const STRICT: &str = "sandbox.network.strictAllowlist";
const DISABLED: &str = "sandbox.filesystem.disabled";
const READ_BLOCK: &str = "permissions.blockReadsOutsideWorkingDirectories";
const DIRECTORIES: &str = "permissions.additionalDirectories";
const PRESET: &str = "sandbox.credentials.preset";

/// Hidden unless the preset is `none`.
#[rustfmt::skip]
const HIDDEN_BY_DEFAULT: &[&str] = &[
    "~/.ssh", "~/.aws", "~/.config/gcloud", "~/.azure", "~/.okta", "~/.vault-token", "~/.terraformrc",
    "~/.terraform.d/credentials.tfrc.json", "~/.gnupg",
];

/// What becomes of a host that no list has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unlisted {
    Asked,
    Refused,
    Allowed,
}

/// The managed files that void other layers' entries, by their labels.
pub(super) struct Locks {
    pub read: Option<String>,
    pub domains: Option<String>,
    pub rules: Option<String>,
}

pub(super) struct Merged {
    pub engine: Engine,
    pub locks: Locks,
    pub unlisted: Unlisted,
    pub excluded: Vec<Rule>,
    /// What the Read tool may not read, and what it may read unasked.
    pub tool_denied: PathRules,
    pub tool_allowed: PathRules,
    pub working_folders: PathRules,
    pub blocks_outside_reads: bool,
    /// A stronger layer forbids unsandboxed commands, which also voids what the project opens.
    pub is_sealed: bool,
    /// The project reopens reads, which any denial in `--settings` voids.
    pub project_reopens_reads: bool,
}

fn is_above_project(rank: Rank) -> bool {
    rank >= Rank::Flag
}

impl Merged {
    pub fn of(
        layers: &Layers,
        words: &Words,
        is_scrubbed: bool,
        loading: &mut Loading<'_>,
    ) -> Result<Self> {
        let machine = loading.machine;
        let mut merged = Self::from_switches(layers, words, machine);
        let mut sections = Vec::new();
        for layer in &layers.all {
            sections.push((layer.rank, merged.section_of(layer, loading)?));
        }
        sections.push((Rank::User, merged.section_of_flags(words, machine)));

        let firm = firm_denials(
            &sections,
            merged.is_sealed,
            merged.blocks_outside_reads,
            machine,
        );
        let preset = preset_denials(layers, is_scrubbed, machine);
        let is_strict = layers.turned_on(STRICT, not_the_project).is_some();
        for (rank, mut section) in sections {
            if rank == Rank::Project {
                restrain_project(&mut section, &firm, &preset, machine);
                if merged.is_sealed {
                    section.allow_write.clear();
                }
                if merged.is_sealed || is_strict {
                    section.allowed_domains.clear();
                }
            }
            if rank != Rank::Managed && merged.locks.read.is_some() {
                section.allow_read.clear();
            }
            if rank != Rank::Managed && merged.locks.domains.is_some() {
                section.allowed_domains.clear();
            }
            merged.project_reopens_reads |= rank == Rank::Project && !section.allow_read.is_empty();
            merged.engine.add(section);
        }
        merged.add_built_in(&preset, machine);

        let may_disable: fn(Rank) -> bool = if layers.all.iter().any(manages_files) {
            |rank| rank == Rank::Managed
        } else {
            not_the_project
        };
        if !is_scrubbed && let Some(layer) = layers.turned_on(DISABLED, may_disable) {
            merged
                .engine
                .files
                .switch_off(layer.changing(DISABLED, false));
        }
        Ok(merged)
    }

    fn from_switches(layers: &Layers, words: &Words, machine: &Machine) -> Self {
        let lock = |key| {
            Some(
                layers
                    .turned_on(key, |rank| rank == Rank::Managed)?
                    .document
                    .label
                    .clone(),
            )
        };
        let locks = Locks {
            read: lock(READ_LOCK),
            domains: lock(DOMAIN_LOCK),
            rules: lock(RULE_LOCK),
        };
        let mode = permission_mode(layers, words);
        let unlisted =
            if locks.domains.is_some() || layers.turned_on(STRICT, not_the_project).is_some() {
                Unlisted::Refused
            } else if mode == Some("bypassPermissions") {
                Unlisted::Allowed
            } else if mode == Some("dontAsk") || words.has(&["-p", "--print"]) {
                Unlisted::Refused
            } else {
                Unlisted::Asked
            };
        let mut tool_allowed = PathRules::default();
        if mode == Some("bypassPermissions") {
            tool_allowed.push(PathRule::exact(
                Rule::built_in("the permission mode", "bypassPermissions"),
                "/".into(),
            ));
        }
        Self {
            engine: Engine::new(Flavour::Claude, machine),
            locks,
            unlisted,
            excluded: Vec::new(),
            tool_denied: PathRules::default(),
            tool_allowed,
            working_folders: PathRules::default(),
            // No layer can turn it off again.
            blocks_outside_reads: layers
                .all
                .iter()
                .any(|layer| layer.document.root.text_at(READ_BLOCK) == Some("true")),
            is_sealed: matches!(
                layers.setting(UNSANDBOXED, is_above_project),
                Some((_, "false"))
            ),
            project_reopens_reads: false,
        }
    }

    /// One layer in srt's terms. What concerns Claude Code alone goes into `self`.
    fn section_of(&mut self, layer: &Layer, loading: &mut Loading<'_>) -> Result<Section> {
        let Layer {
            document,
            rank,
            base,
        } = layer;
        let machine = loading.machine;
        let mut section = Section::read(document, Flavour::Claude, base, loading)?;
        let denied = Permissions::of(document.rules(permissions::DENY)?, base, machine);
        let allowed = Permissions::of(document.rules(permissions::ALLOW)?, base, machine);
        section.deny_read.extend(denied.read);
        section.deny_write.extend(denied.edit);
        section.allow_write.extend(allowed.edit);
        section.denied_domains.extend(denied.domains);
        section.allowed_domains.extend(allowed.domains);
        for item in document.list("sandbox.network.deny")? {
            match item.text() {
                Some(host) => {
                    section
                        .denied_domains
                        .push(document.rule("sandbox.network.deny", host, item))
                }
                None => loading.asides.push(format!(
                    "{}: the rule in line {} is not modelled",
                    document.label, item.line
                )),
            }
        }
        let folders = working_folders(document.rules(DIRECTORIES)?, machine);
        section.allow_write.extend(folders.iter().cloned());
        self.working_folders.extend(folders);
        if *rank == Rank::Managed || self.locks.rules.is_none() {
            self.tool_denied.extend(denied.read_by_tool);
            self.tool_allowed.extend(allowed.read_by_tool);
        }
        if !(*rank == Rank::Project && self.is_sealed) {
            self.excluded.extend(document.rules(EXCLUDED)?);
        }
        Ok(section)
    }

    fn section_of_flags(&mut self, words: &Words, machine: &Machine) -> Section {
        let tools = |names: &[&str]| {
            let mut rules = Vec::new();
            for list in words.rules(names) {
                let split = permissions::split_list(&list.written);
                rules.extend(split.into_iter().map(|rule| words.rule(names[0], rule)));
            }
            Permissions::of(rules, &machine.workdir, machine)
        };
        // These bind the tool alone.
        self.tool_denied
            .extend(tools(&["--disallowedTools", "--disallowed-tools"]).read_by_tool);
        if self.locks.rules.is_none() {
            self.tool_allowed
                .extend(tools(&["--allowedTools", "--allowed-tools"]).read_by_tool);
        }
        let folders = working_folders(words.rules(&["--add-dir"]), machine);
        self.working_folders.extend(folders.iter().cloned());
        Section {
            allow_write: folders,
            ..Section::default()
        }
    }

    fn add_built_in(&mut self, preset: &PathRules, machine: &Machine) {
        let workdir = PathRule::exact(
            Rule::built_in("Claude Code's defaults", "the workdir"),
            machine.workdir.clone(),
        );
        let files = &mut self.engine.files;
        self.working_folders.push(workdir.clone());
        files.allow_write.push(workdir);
        files.deny_read.extend(preset.iter().cloned());
        if self.blocks_outside_reads {
            files.deny_read.push(read_block(machine));
            files
                .allow_read
                .push(built_in("Claude Code's defaults", "~/.gitconfig", machine));
        }
    }
}

fn built_in(key: &str, path: &str, machine: &Machine) -> PathRule {
    PathRule::exact(Rule::built_in(key, path), machine.absolute(path))
}

fn read_block(machine: &Machine) -> PathRule {
    PathRule::exact(Rule::built_in(READ_BLOCK, "true"), machine.home.clone())
}

fn working_folders(rules: Vec<Rule>, machine: &Machine) -> Vec<PathRule> {
    let folder = |rule: Rule| {
        let path = machine.absolute(&rule.written);
        PathRule::exact(rule, path)
    };
    rules.into_iter().map(folder).collect()
}

/// A project cannot choose `bypassPermissions`.
fn permission_mode<'a>(layers: &'a Layers, words: &'a Words) -> Option<&'a str> {
    const KEY: &str = "permissions.defaultMode";
    let mode = match layers.setting(KEY, any_layer) {
        _ if words.has(&["--dangerously-skip-permissions"]) => Some("bypassPermissions"),
        _ if words.has(&["--permission-mode"]) => words.last(&["--permission-mode"]),
        Some((_, "bypassPermissions")) => {
            layers.setting(KEY, not_the_project).map(|(_, mode)| mode)
        }
        setting => setting.map(|(_, mode)| mode),
    };
    let is_forbidden = layers
        .setting("permissions.disableBypassPermissionsMode", any_layer)
        .is_some();
    mode.filter(|mode| !(is_forbidden && *mode == "bypassPermissions"))
}

fn manages_files(layer: &Layer) -> bool {
    let root = &layer.document.root;
    let denies_a_file = root
        .items_at("sandbox.credentials.files")
        .iter()
        .any(|entry| entry.text_at("mode") == Some("deny"));
    layer.rank == Rank::Managed && (root.at("sandbox.filesystem").is_some() || denies_a_file)
}

fn preset_denials(layers: &Layers, is_scrubbed: bool, machine: &Machine) -> PathRules {
    if is_scrubbed || matches!(layers.setting(PRESET, not_the_project), Some((_, "none"))) {
        return PathRules::default();
    }
    HIDDEN_BY_DEFAULT
        .iter()
        .map(|path| built_in("Claude Code's default preset", path, machine))
        .collect()
}

/// The denials that a project cannot reopen. Once `--settings` or a managed file denies any read, those are all but its own.
fn firm_denials(
    sections: &[(Rank, Section)],
    is_sealed: bool,
    blocks_outside_reads: bool,
    machine: &Machine,
) -> PathRules {
    let denies =
        |section: &Section| !section.deny_read.is_empty() || !section.denied_files.is_empty();
    let mut firm = PathRules::default();
    if is_sealed
        || sections
            .iter()
            .any(|(rank, section)| is_above_project(*rank) && denies(section))
    {
        for (_, section) in sections.iter().filter(|(rank, _)| *rank != Rank::Project) {
            firm.extend(section.deny_read.iter().cloned());
        }
    }
    if blocks_outside_reads {
        firm.push(read_block(machine));
    }
    firm
}

fn restrain_project(
    section: &mut Section,
    firm: &PathRules,
    preset: &PathRules,
    machine: &Machine,
) {
    let stands = |grant: &PathRule| {
        let is_denied = |denials: &PathRules| {
            denials.cover(machine, &grant.path) || denials.cover(machine, grant.real(machine))
        };
        let may_reach_a_denial = grant.is_glob() && !firm.is_empty();
        !(is_denied(firm) || is_denied(preset) || may_reach_a_denial)
    };
    section.allow_read.retain(stands);
    section.allow_write.retain(stands);
    section.masked_files.clear();
    section.masked_variables.clear();
    section.terminates_tls = false;
    section.swaps_in_plain_text = false;
}
