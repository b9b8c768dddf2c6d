//! Merges nono's profiles, flags and `NONO_*` environment variables into one set of rules.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::builtin;
use super::keys::{
    ALLOW_DOMAIN, ALLOW_VARS, BLOCK, BYPASS, DENY, DENY_VARS, NETWORK_PROFILE, OPEN_PORT, READ,
    READ_FILE, SET_VARS,
};
use super::routes::CredentialRoutes;
use crate::machine::Machine;
use crate::sandbox::assignments::Assignments;
use crate::sandbox::loading::Loading;
use crate::sandbox::matching::domains::Domains;
use crate::sandbox::matching::names::{NameSyntax, Names};
use crate::sandbox::matching::paths::{PathRule, PathRules};
use crate::sandbox::rule::Author;
use crate::sandbox::words::Words;
use crate::sandbox::{Document, Interception, Rule};
use crate::secret::Host;
use crate::syntax::Node;

const GROUPS: &str = "groups.include";

struct GrantKey {
    key: &'static str,
    flags: &'static [&'static str],
    reads: bool,
    writes: bool,
}

#[rustfmt::skip]
const GRANTS: [GrantKey; 6] = [
    GrantKey { key: READ, flags: &["-r", "--read"], reads: true, writes: false },
    GrantKey { key: READ_FILE, flags: &["--read-file"], reads: true, writes: false },
    GrantKey { key: "filesystem.allow", flags: &["-a", "--allow"], reads: true, writes: true },
    GrantKey { key: "filesystem.allow_file", flags: &["--allow-file"], reads: true, writes: true },
    GrantKey { key: "filesystem.write", flags: &["-w", "--write"], reads: false, writes: true },
    GrantKey { key: "filesystem.write_file", flags: &["--write-file"], reads: false, writes: true },
];

#[rustfmt::skip]
pub(super) fn keys() -> Vec<&'static str> {
    let others = [
        "meta", "extends", "security", "workdir.access", GROUPS, "groups.exclude", DENY, BYPASS, BLOCK, NETWORK_PROFILE,
        ALLOW_DOMAIN, "network.deny_domain", OPEN_PORT, ALLOW_VARS, DENY_VARS, SET_VARS,
    ];
    GRANTS.iter().map(|grant| grant.key).chain(others).collect()
}

/// Pairs of a nono flag and the environment variable that nono reads when the flag is absent.
const FLAG_VARIABLES: [(&str, &str); 4] = [
    ("--allow", "NONO_ALLOW"),
    ("--allow-domain", "NONO_ALLOW_DOMAIN"),
    ("--deny-domain", "NONO_DENY_DOMAIN"),
    ("--network-profile", "NONO_NETWORK_PROFILE"),
];

/// nono's effective rules for files, environment variables and the network.
#[derive(Default)]
pub(super) struct NonoRules {
    pub read: PathRules,
    pub write: PathRules,
    /// Whether a profile or a flag grants any path.
    pub lists_a_grant: bool,
    pub denied: PathRules,
    pub protected: PathRules,
    pub bypassed: PathRules,
    /// The allow-list of environment variables. An empty list allows none, and `None` allows all.
    pub allow_vars: Option<Names>,
    pub deny_vars: Names,
    pub set_vars: Assignments,
    pub block: Option<Rule>,
    pub is_filtered: bool,
    /// Whether a credential route is enabled. nono then runs its proxy, and commands can reach only
    /// the proxy and the open ports.
    pub has_routes: bool,
    pub routes: BTreeMap<Host, Interception>,
    pub allowed_domains: Domains,
    pub denied_domains: Domains,
    pub open_ports: BTreeSet<u16>,
}

impl NonoRules {
    /// Builds the effective rules from the profiles and the command line. `profiles` lists parents
    /// before their children.
    pub fn read(
        profiles: &[Document],
        has_no_profile: bool,
        words: &Words,
        loading: &mut Loading<'_>,
    ) -> Result<Self> {
        let machine = loading.machine;
        let mut sum = RulesBuilder {
            machine,
            judged: &loading.judged,
            remarks: &mut loading.remarks,
            workdir: machine.absolute(words.last(&["--workdir"]).unwrap_or(".")),
            rules: Self::default(),
            network_profile: None,
            routes: CredentialRoutes::default(),
        };
        sum.add_files(profiles, has_no_profile, words)?;
        sum.add_variables(profiles)?;
        for profile in profiles {
            sum.add_network(profile)?;
        }
        sum.add_network_flags(words);
        Ok(sum.finish())
    }

    /// Whether commands connect to the network directly, without nono's proxy.
    pub fn is_open(&self) -> bool {
        self.block.is_none() && !self.is_filtered && !self.has_routes
    }
}

/// A builder that accumulates `NonoRules` from profiles and flags.
struct RulesBuilder<'a> {
    machine: &'a Machine,
    judged: &'a Machine,
    remarks: &'a mut Vec<String>,
    workdir: PathBuf,
    rules: NonoRules,
    network_profile: Option<Rule>,
    routes: CredentialRoutes,
}

impl RulesBuilder<'_> {
    /// Expands a leading `$VARIABLE` in a profile's path, and returns the path rule. nono supports
    /// only a fixed set of variables, and not the `${NAME}` form.
    fn expand(&self, rule: &Rule, text: &str) -> Option<PathRule> {
        let machine = self.machine;
        let (first, rest) = text.split_once('/').unwrap_or((text, ""));
        let base = match first.strip_prefix('$') {
            None if text.is_empty() => return None,
            None => machine.workdir.clone(),
            Some("HOME") => machine.home.clone(),
            Some("WORKDIR") => self.workdir.clone(),
            Some(name @ "XDG_CONFIG_HOME") => machine.path_from(name, ".config"),
            Some(name @ "XDG_DATA_HOME") => machine.path_from(name, ".local/share"),
            Some(name @ "XDG_STATE_HOME") => machine.path_from(name, ".local/state"),
            Some(name @ "XDG_CACHE_HOME") => machine.path_from(name, ".cache"),
            Some(name @ ("TMPDIR" | "XDG_RUNTIME_DIR")) => machine.path_in(name)?,
            Some(_) => return None,
        };
        let pattern = if first.starts_with('$') { rest } else { text };
        Some(PathRule::globbed(rule.clone(), pattern, &base, self.judged))
    }

    fn paths(&self, rules: Vec<Rule>) -> Vec<PathRule> {
        let expand = |rule: &Rule| self.expand(rule, &rule.written);
        rules.iter().filter_map(expand).collect()
    }

    fn defaults(&self, paths: &[&'static str]) -> Vec<PathRule> {
        let rule = |path: &&'static str| Rule::built_in("nono's defaults", path);
        self.paths(paths.iter().map(rule).collect())
    }

    /// Returns the entries of a list, except those that a condition such as `"when": "linux"` or
    /// `"when": ["!macos"]` limits to another platform.
    fn listed(&self, profile: &Document, key: &str, inner_key: &str) -> Result<Vec<Rule>> {
        let platform = builtin::platform(self.machine);
        let holds = |condition: &str| match condition.strip_prefix('!') {
            Some(other) => !other.starts_with(platform),
            None => condition.starts_with(platform),
        };
        let is_met = |when: &Node| when.items().iter().filter_map(Node::text).any(holds);
        let items = profile.list(key)?.iter();
        let items = items.filter(|item| item.get("when").is_none_or(is_met));
        items
            .map(|item| profile.item(key, item, inner_key))
            .collect()
    }

    /// Returns a flag's values as rules. If the flag is absent, uses the equivalent environment
    /// variable.
    fn flag_rules(&self, words: &Words, flags: &[&str]) -> Vec<Rule> {
        let mut rules = words.rules(flags);
        let variable = FLAG_VARIABLES.iter().find(|(flag, _)| flags.contains(flag));
        if rules.is_empty()
            && let Some((_, name)) = variable
            && let Some(value) = self.machine.env.setting(name)
        {
            rules.push(Rule::new(&format!("${name}"), value, Author::User));
        }
        rules
    }

    fn switch(&self, words: &Words, flag: &str, variable: &str) -> Option<Rule> {
        words.switch(&[flag]).or_else(|| {
            let value = self.machine.env.setting(variable)?.to_ascii_lowercase();
            let is_on = ["1", "true", "yes", "on", "y", "t"].contains(&value.as_str());
            is_on.then(|| Rule::new("the environment", variable, Author::User))
        })
    }

    fn grant(&mut self, grants: Vec<PathRule>, reads: bool, writes: bool) {
        if reads {
            self.rules.read.extend(grants.iter().cloned());
        }
        if writes {
            self.rules.write.extend(grants);
        }
    }

    fn add_files(
        &mut self,
        profiles: &[Document],
        has_no_profile: bool,
        words: &Words,
    ) -> Result<()> {
        let mut workdir_access = None;
        for profile in profiles {
            for kind in &GRANTS {
                let grants = self.paths(self.listed(profile, kind.key, "path")?);
                self.grant(grants, kind.reads, kind.writes);
            }
            let denied = self.paths(self.listed(profile, DENY, "path")?);
            let bypassed = self.paths(self.listed(profile, BYPASS, "path")?);
            self.rules.denied.extend(denied);
            self.rules.bypassed.extend(bypassed);
            let access =
                profile.choice("workdir.access", &["none", "read", "write", "readwrite"])?;
            workdir_access = access
                .filter(|own| own.written != "none")
                .or(workdir_access);
        }
        self.add_file_flags(words);
        self.rules.lists_a_grant = !self.rules.read.is_empty() || !self.rules.write.is_empty();
        self.add_groups(profiles)?;
        self.grant(self.defaults(builtin::baseline(self.machine)), true, false);
        self.grant(self.defaults(builtin::TEMPORARY), false, true);
        self.rules.protected = self.defaults(builtin::PROTECTED).into_iter().collect();
        // nono prompts for access to the workdir, unless `--allow-cwd` has already granted it.
        if has_no_profile {
            workdir_access = Some(Rule::built_in(
                "nono's default for the working directory",
                "read",
            ));
        }
        if let Some(access) = workdir_access {
            let reads = access.written.starts_with("read");
            let writes = access.written.ends_with("write");
            let grant = PathRule::exact(access, self.workdir.clone(), self.judged);
            self.grant(vec![grant], reads, writes);
        }
        Ok(())
    }

    fn add_file_flags(&mut self, words: &Words) {
        for kind in &GRANTS {
            // Only `--allow` accepts a comma-separated list of paths.
            let is_separator = |c| c == ',' && kind.flags.contains(&"--allow");
            for rule in self.flag_rules(words, kind.flags) {
                let paths = rule.written.split(is_separator);
                let rules = paths.map(|path| Rule::new(&rule.key, path, rule.author));
                let grants = rules.map(|rule| PathRule::literal(rule, self.judged));
                self.grant(grants.collect(), kind.reads, kind.writes);
            }
        }
        let bypassed = self.paths(words.rules(&["--bypass-protection"]));
        self.rules.bypassed.extend(bypassed);
    }

    fn add_groups(&mut self, profiles: &[Document]) -> Result<()> {
        const MOST_NAMED: usize = 8;
        let (mut groups, mut excluded, mut unknown) = (Vec::new(), HashSet::new(), Vec::new());
        for profile in profiles {
            groups.extend(self.listed(profile, GROUPS, "name")?);
            groups.extend(self.listed(profile, "security.groups", "name")?);
            let names = self.listed(profile, "groups.exclude", "name")?;
            excluded.extend(names.into_iter().map(|rule| rule.written));
        }
        let (platform, other) = match self.machine.is_macos {
            true => ("_macos", "_linux"),
            false => ("_linux", "_macos"),
        };
        groups.retain(|rule| !rule.written.ends_with(other) && !excluded.contains(&rule.written));
        for mut rule in groups {
            // Including a group does not count as the user choosing to expose a particular file.
            rule.author = Author::Sandbox;
            let name = rule.written.as_str();
            if let Some(group) = builtin::GROUPS.iter().find(|group| group.name == name) {
                for (paths, reads) in [(group.read, true), (group.write, false)] {
                    let grants = paths.iter().filter_map(|path| self.expand(&rule, path));
                    self.grant(grants.collect(), reads, !reads);
                }
            } else if !builtin::UNRELATED_GROUPS.contains(&name.trim_end_matches(platform)) {
                unknown.push(rule.text);
            }
        }
        let remark = |name| {
            format!("nono's group {name} is not recognised, so this check ignores what it grants")
        };
        self.remarks
            .extend(unknown.iter().take(MOST_NAMED).map(remark));
        Ok(())
    }

    fn add_variables(&mut self, profiles: &[Document]) -> Result<()> {
        let (mut allowed, mut denied, mut syntax) =
            (None::<Vec<Rule>>, Vec::new(), NameSyntax::Glob);
        for profile in profiles {
            if profile.node(ALLOW_VARS)?.is_some() {
                allowed
                    .get_or_insert_default()
                    .extend(profile.rules(ALLOW_VARS)?);
            }
            if profile.is_on("environment.case_insensitive_vars")? {
                syntax = NameSyntax::GlobInAnyCase;
            }
            denied.extend(profile.rules(DENY_VARS)?);
            self.rules.set_vars.read(profile, SET_VARS);
        }
        self.rules.allow_vars = allowed.map(|rules| Names::new(syntax, rules));
        self.rules.deny_vars = Names::new(syntax, denied);
        Ok(())
    }

    fn add_network(&mut self, profile: &Document) -> Result<()> {
        if profile.is_on(BLOCK)? {
            self.rules.block = profile.choice(BLOCK, &["true"])?;
        }
        if let Some(node) = profile.root.at(NETWORK_PROFILE) {
            let rule = |name| profile.rule(NETWORK_PROFILE, name, node);
            self.network_profile = node.text().map(rule);
        }
        self.routes.add_profile(profile)?;
        for key in [ALLOW_DOMAIN, "network.proxy_allow", "network.allow_proxy"] {
            let allowed = self.listed(profile, key, "domain")?;
            self.rules.allowed_domains.extend(allowed);
        }
        let denied = self.listed(profile, "network.deny_domain", "domain")?;
        self.rules.denied_domains.extend(denied);
        for name in ["open_port", "connect_port", "port_allow", "allow_port"] {
            let ports = profile.ports(&format!("network.{name}"))?;
            self.rules.open_ports.extend(ports);
        }
        Ok(())
    }

    fn add_network_flags(&mut self, words: &Words) {
        let routes = words.values(&["--credential"]).map(str::to_owned);
        self.routes.enabled.extend(routes);
        if self
            .switch(words, "--allow-net", "NONO_ALLOW_NET")
            .is_some()
        {
            (self.rules.block, self.network_profile) = (None, None);
            self.rules.allowed_domains = Domains::default();
            self.routes = CredentialRoutes::default();
        }
        if let Some(rule) = self.switch(words, "--block-net", "NONO_BLOCK_NET") {
            self.rules.block = Some(rule);
        }
        if let Some(rule) = self.flag_rules(words, &["--network-profile"]).pop() {
            self.network_profile = Some(rule);
        }
        let allowed = self.flag_rules(words, &["--allow-domain"]);
        let denied = self.flag_rules(words, &["--deny-domain"]);
        let ports = words.ports(&["--open-port", "--allow-connect-port"]);
        self.rules.allowed_domains.extend(allowed);
        self.rules.denied_domains.extend(denied);
        self.rules.open_ports.extend(ports);
    }

    fn finish(self) -> NonoRules {
        let mut rules = self.rules;
        rules.is_filtered = self.network_profile.is_some() || !rules.allowed_domains.is_empty();
        if let Some(name) = &self.network_profile {
            let rule = |host: &&'static str| Rule::built_in(NETWORK_PROFILE, host);
            match builtin::network_profile(&name.written) {
                Some(hosts) => rules.allowed_domains.extend(hosts.iter().map(rule)),
                None => self.remarks.push(format!(
                    "nono's network profile {} is not recognised, so this check assumes that it allows no hosts",
                    name.text
                )),
            }
        }
        rules.allowed_domains.extend(self.routes.allowed_domains());
        rules.has_routes = !self.routes.enabled.is_empty();
        rules.routes = self.routes.by_host();
        rules
    }
}
