//! Merges Claude Code's settings layers into one set of rules. Lists are concatenated, but a higher
//! layer can cancel the grants of a lower one.

use std::rc::Rc;

use anyhow::Result;

use super::layers::{Layer, Layers, Rank};
use super::layers::{any_layer, managed, not_the_project};
use super::permissions::{self, ToolRules};
use crate::machine::Machine;
use crate::sandbox::Rule;
use crate::sandbox::loading::Loading;
use crate::sandbox::matching::domains::Domains;
use crate::sandbox::matching::paths::{PathRule, PathRules};
use crate::sandbox::srt::{Engine, Flavour, SrtRules};
use crate::sandbox::words::Words;

pub(super) const READ_LOCK: &str = "sandbox.filesystem.allowManagedReadPathsOnly";
pub(super) const DOMAIN_LOCK: &str = "sandbox.network.allowManagedDomainsOnly";
pub(super) const RULE_LOCK: &str = "allowManagedPermissionRulesOnly";
const EXCLUDED: &str = "sandbox.excludedCommands";
const UNSANDBOXED: &str = "sandbox.allowUnsandboxedCommands";
const STRICT: &str = "sandbox.network.strictAllowlist";
const DISABLED: &str = "sandbox.filesystem.disabled";
const READ_BLOCK: &str = "permissions.blockReadsOutsideWorkingDirectories";
const DIRECTORIES: &str = "permissions.additionalDirectories";
const DENIED_HOSTS: &str = "sandbox.network.deny";
const BYPASS: &str = "bypassPermissions";
const PRESET: &str = "sandbox.credentials.preset";

/// The paths that Claude Code hides unless `sandbox.credentials.preset` is `none`.
#[rustfmt::skip]
const HIDDEN_BY_DEFAULT: &[&str] = &[
    "~/.ssh", "~/.aws", "~/.config/gcloud", "~/.azure", "~/.okta", "~/.vault-token", "~/.terraformrc",
    "~/.terraform.d/credentials.tfrc.json", "~/.gnupg",
];

/// What Claude Code does with a host that is neither allowed nor denied.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unlisted {
    Asked,
    Refused,
    Allowed,
}

/// Claude Code's effective rules, both for sandboxed commands and for its Read tool.
pub(super) struct Merged {
    pub engine: Engine,
    /// The display name of the managed file that sets `allowManagedReadPathsOnly`, which cancels
    /// other layers' read grants. `domain_lock` and `rule_lock` are the equivalents for allowed
    /// domains and permission rules.
    pub read_lock: Option<String>,
    pub domain_lock: Option<String>,
    pub rule_lock: Option<String>,
    pub unlisted: Unlisted,
    pub excluded: Vec<Rule>,
    /// The paths that the Read tool may not read. `tool_allowed` has the paths that it may read
    /// without asking.
    pub tool_denied: PathRules,
    pub tool_allowed: PathRules,
    pub working_folders: PathRules,
    pub blocks_outside_reads: bool,
    /// Whether `--settings` or a managed file forbids unsandboxed commands, which also cancels the
    /// project's grants.
    pub is_sealed: bool,
    /// Whether the project has `allowRead` entries in effect. Any read denial in `--settings` stops
    /// them from overriding other layers' denials.
    pub project_reopens_reads: bool,
}

impl Merged {
    pub fn of(
        layers: &Layers,
        words: &Words,
        is_scrubbed: bool,
        loading: &mut Loading<'_>,
    ) -> Result<Self> {
        let machine = &loading.judged.clone();
        let mut merged = Self::from_switches(layers, words, machine);
        let mut sections = Vec::new();
        for layer in &layers.all {
            sections.push((layer.rank, merged.rules_of(layer, loading)?));
        }
        let mut of_flags = SrtRules::default();
        merged.add_folders(words.rules(&["--add-dir"]), &mut of_flags, machine);
        sections.push((Rank::User, of_flags));
        merged.add_tool_flags(words, machine);

        let mut preset = PathRules::default();
        if !is_scrubbed && layers.value(PRESET, not_the_project) != Some("none") {
            let key = "Claude Code's default preset";
            preset.extend(PathRule::built_in(key, HIDDEN_BY_DEFAULT, machine));
        }
        let firm = merged.firm_denials(&sections, machine);
        let is_strict = layers.turned_on(STRICT, not_the_project).is_some();
        for (rank, mut rules) in sections {
            let (is_projects, is_managed) = (rank == Rank::Project, rank == Rank::Managed);
            if is_projects {
                restrain_project(&mut rules, &firm, &preset);
            }
            if is_projects && merged.is_sealed {
                rules.allow_write = PathRules::default();
            }
            if !is_managed && merged.read_lock.is_some() {
                rules.allow_read = PathRules::default();
            }
            let is_locked = !is_managed && merged.domain_lock.is_some();
            if is_locked || (is_projects && (merged.is_sealed || is_strict)) {
                rules.allowed_domains = Domains::default();
            }
            merged.project_reopens_reads |= is_projects && !rules.allow_read.is_empty();
            merged.engine.rules.add(rules);
        }
        merged.add_built_in(preset, machine);

        let is_managed = layers.all.iter().any(manages_files);
        let may_disable = if is_managed { managed } else { not_the_project };
        if !is_scrubbed && let Some(layer) = layers.turned_on(DISABLED, may_disable) {
            merged.engine.switch = Some(layer.changing(DISABLED, false));
        }
        Ok(merged)
    }

    fn from_switches(layers: &Layers, words: &Words, machine: &Rc<Machine>) -> Self {
        let lock = |key| Some(layers.turned_on(key, managed)?.document.label.clone());
        let is_strict =
            lock(DOMAIN_LOCK).is_some() || layers.turned_on(STRICT, not_the_project).is_some();
        let mode = permission_mode(layers, words);
        let unlisted = match mode {
            _ if is_strict => Unlisted::Refused,
            Some(BYPASS) => Unlisted::Allowed,
            Some("dontAsk") => Unlisted::Refused,
            _ if words.has(&["-p", "--print"]) => Unlisted::Refused,
            _ => Unlisted::Asked,
        };
        let bypass = Rule::built_in("the permission mode", BYPASS);
        let everything =
            (mode == Some(BYPASS)).then(|| PathRule::exact(bypass, "/".into(), machine));
        let blocks = |layer: &Layer| layer.document.root.text_at(READ_BLOCK) == Some("true");
        Self {
            engine: Engine::new(Flavour::Claude, machine.clone()),
            read_lock: lock(READ_LOCK),
            domain_lock: lock(DOMAIN_LOCK),
            rule_lock: lock(RULE_LOCK),
            unlisted,
            excluded: Vec::new(),
            tool_denied: PathRules::default(),
            tool_allowed: PathRules::from_iter(everything),
            working_folders: PathRules::default(),
            // Once any layer turns this on, no other layer can turn it off.
            blocks_outside_reads: layers.all.iter().any(blocks),
            is_sealed: layers.value(UNSANDBOXED, |rank| rank >= Rank::Flag) == Some("false"),
            project_reopens_reads: false,
        }
    }

    /// Converts one layer to srt rules. Settings that srt has no equivalent for are stored in
    /// `self`.
    fn rules_of(&mut self, layer: &Layer, loading: &mut Loading<'_>) -> Result<SrtRules> {
        let (document, base, machine) = (&layer.document, &layer.base, &loading.judged.clone());
        let mut rules = SrtRules::read(document, Flavour::Claude, base, loading)?;
        let mut denied = ToolRules::of(document.rules(permissions::DENY)?, base, machine);
        let allowed = ToolRules::of(document.rules(permissions::ALLOW)?, base, machine);
        for item in document.list(DENIED_HOSTS)? {
            let (label, line) = (&document.label, item.line);
            match item.text() {
                Some(host) => denied.domains.push(document.rule(DENIED_HOSTS, host, item)),
                None => loading.aside(format!(
                    "{label}: the rule on line {line} is not checked, so this report may be wrong"
                )),
            }
        }
        rules.deny_read.extend(denied.read);
        rules.deny_write.extend(denied.edit);
        rules.allow_write.extend(allowed.edit);
        rules.denied_domains.extend(denied.domains);
        rules.allowed_domains.extend(allowed.domains);
        self.add_folders(document.rules(DIRECTORIES)?, &mut rules, machine);
        if layer.rank == Rank::Managed || self.rule_lock.is_none() {
            self.tool_denied.extend(denied.read_by_tool);
            self.tool_allowed.extend(allowed.read_by_tool);
        }
        if !(layer.rank == Rank::Project && self.is_sealed) {
            self.excluded.extend(document.rules(EXCLUDED)?);
        }
        Ok(rules)
    }

    /// Adds working folders, which commands may write to and the Read tool may read without asking.
    fn add_folders(&mut self, folders: Vec<Rule>, rules: &mut SrtRules, machine: &Machine) {
        for rule in folders {
            let folder = PathRule::literal(rule, machine);
            rules.allow_write.push(folder.clone());
            self.working_folders.push(folder);
        }
    }

    /// Adds the rules from `--allowedTools` and `--disallowedTools`, which affect the Read tool but
    /// not the sandbox.
    fn add_tool_flags(&mut self, words: &Words, machine: &Machine) {
        let reads = |names: &[&str]| {
            let rules = words.values(names).flat_map(permissions::split_list);
            let rules = rules.map(|rule| words.rule(names[0], rule)).collect();
            ToolRules::of(rules, &machine.workdir, machine).read_by_tool
        };
        self.tool_denied
            .extend(reads(&["--disallowedTools", "--disallowed-tools"]));
        if self.rule_lock.is_none() {
            self.tool_allowed
                .extend(reads(&["--allowedTools", "--allowed-tools"]));
        }
    }

    fn add_built_in(&mut self, preset: PathRules, machine: &Machine) {
        const KEY: &str = "Claude Code's defaults";
        let rule = Rule::built_in(KEY, "the working directory");
        let workdir = PathRule::exact(rule, machine.workdir.clone(), machine);
        let rules = &mut self.engine.rules;
        self.working_folders.push(workdir.clone());
        rules.allow_write.push(workdir);
        rules.deny_read.extend(preset);
        if self.blocks_outside_reads {
            let of_git = PathRule::built_in(KEY, &["~/.gitconfig"], machine);
            rules.deny_read.push(read_block(machine));
            rules.allow_read.extend(of_git);
        }
    }

    /// Returns the read denials that a project's settings cannot override. Once `--settings` or a
    /// managed file denies any read, these are all the denials from outside the project.
    fn firm_denials(&self, sections: &[(Rank, SrtRules)], machine: &Machine) -> PathRules {
        let denies = |(rank, rules): &(Rank, SrtRules)| {
            *rank >= Rank::Flag && !(rules.deny_read.is_empty() && rules.denied_files.is_empty())
        };
        let mut firm = PathRules::default();
        if self.is_sealed || sections.iter().any(denies) {
            for (_, rules) in sections.iter().filter(|(rank, _)| *rank != Rank::Project) {
                firm.extend(rules.deny_read.iter().cloned());
            }
        }
        firm.extend(self.blocks_outside_reads.then(|| read_block(machine)));
        firm
    }
}

fn read_block(machine: &Machine) -> PathRule {
    let rule = Rule::built_in(READ_BLOCK, "true");
    PathRule::exact(rule, machine.home.clone(), machine)
}

/// Returns the effective permission mode. A project's settings cannot select `bypassPermissions`.
fn permission_mode<'a>(layers: &'a Layers, words: &'a Words) -> Option<&'a str> {
    const KEY: &str = "permissions.defaultMode";
    let mode = match layers.value(KEY, any_layer) {
        _ if words.has(&["--dangerously-skip-permissions"]) => Some(BYPASS),
        _ if words.has(&["--permission-mode"]) => words.last(&["--permission-mode"]),
        Some(BYPASS) => layers.value(KEY, not_the_project),
        mode => mode,
    };
    let ban = layers.value("permissions.disableBypassPermissionsMode", any_layer);
    mode.filter(|mode| *mode != BYPASS || ban.is_none())
}

fn manages_files(layer: &Layer) -> bool {
    let mut files = layer
        .document
        .root
        .items_at("sandbox.credentials.files")
        .iter();
    let denies_a_file = files.any(|entry| entry.text_at("mode") == Some("deny"));
    layer.rank == Rank::Managed && (layer.document.has("sandbox.filesystem") || denies_a_file)
}

/// Removes the grants, masks and TLS settings that Claude Code does not accept from a project.
fn restrain_project(rules: &mut SrtRules, firm: &PathRules, preset: &PathRules) {
    let stands = |grant: &PathRule| {
        let is_denied =
            |denials: &PathRules| denials.cover(&grant.path) || denials.cover(grant.real());
        let may_reach_a_denial = grant.is_glob() && !firm.is_empty();
        !(is_denied(firm) || is_denied(preset) || may_reach_a_denial)
    };
    rules.allow_read.retain(stands);
    rules.allow_write.retain(stands);
    rules.masked_files.clear();
    rules.masked_variables.clear();
    rules.terminates_tls = false;
    rules.swaps_in_plain_text = false;
}
