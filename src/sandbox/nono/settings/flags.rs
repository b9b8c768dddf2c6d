//! What nono's flags, and the variables that stand for them, add to its profile.

use super::{GRANTS, Settings};
use crate::machine::raw::RawVariables;
use crate::sandbox::Rule;
use crate::sandbox::matching::paths::PathRule;
use crate::sandbox::nono::routes::Routes;
use crate::sandbox::rule::Author;
use crate::sandbox::words::Words;

/// The variable that stands for a flag when that is not given.
const FLAG_VARIABLES: [(&str, &str); 4] = [
    ("--allow", "NONO_ALLOW"),
    ("--allow-domain", "NONO_ALLOW_DOMAIN"),
    ("--deny-domain", "NONO_DENY_DOMAIN"),
    ("--network-profile", "NONO_NETWORK_PROFILE"),
];

impl Settings<'_> {
    /// The flag's values, or else those of the variable that stands for it.
    fn flag_rules(&self, words: &Words, flags: &[&str]) -> Vec<Rule> {
        let mut rules = words.rules(flags);
        let variable = FLAG_VARIABLES.iter().find(|(flag, _)| flags.contains(flag));
        if rules.is_empty()
            && let Some((_, name)) = variable
            && let Some(value) = self.machine.env.get(name)
        {
            rules.push(Rule::new(&format!("${name}"), value, Author::User));
        }
        if !flags.contains(&"--allow") {
            return rules;
        }
        let mut split = Vec::new();
        for rule in rules {
            split.extend(
                rule.written
                    .split(',')
                    .map(|path| Rule::new(&rule.key, path, rule.author)),
            );
        }
        split
    }

    fn switch(&self, words: &Words, flag: &str, variable: &str) -> Option<Rule> {
        if words.has(&[flag]) {
            return Some(words.rule("flags", flag));
        }
        let value = self.machine.env.get(variable)?.to_ascii_lowercase();
        let is_on = ["1", "true", "yes", "on", "y", "t"].contains(&value.as_str());
        is_on.then(|| Rule::new("the environment", variable, Author::User))
    }

    pub fn add_flags(&mut self, words: &Words, has_no_profile: bool) {
        let machine = self.machine;
        let literal = |rule: Rule| {
            let path = machine.absolute(&rule.written);
            PathRule::exact(rule, path)
        };
        for kind in &GRANTS {
            self.grant(
                kind,
                self.flag_rules(words, kind.flags)
                    .into_iter()
                    .map(literal)
                    .collect(),
            );
        }
        self.lists
            .bypassed
            .extend(self.paths(words.rules(&["--bypass-protection"])));
        for name in words.rules(&["--credential"]) {
            self.lists.routes.enable(name.written);
        }
        // nono asks for the workdir where `--allow-cwd` does not answer.
        if has_no_profile {
            self.lists.workdir_access =
                Some(Rule::built_in("nono's default for the workdir", "read"));
        }
        if self
            .switch(words, "--allow-net", "NONO_ALLOW_NET")
            .is_some()
        {
            self.lists.block = None;
            self.lists.network_profile = None;
            self.lists.allowed_domains.clear();
            self.lists.routes = Routes::default();
        }
        if let Some(rule) = self.switch(words, "--block-net", "NONO_BLOCK_NET") {
            self.lists.block = Some(rule);
        }
        if let Some(rule) = self.flag_rules(words, &["--network-profile"]).pop() {
            self.lists.network_profile = Some(rule);
        }
        self.lists
            .allowed_domains
            .extend(self.flag_rules(words, &["--allow-domain"]));
        self.lists
            .denied_domains
            .extend(self.flag_rules(words, &["--deny-domain"]));
        let ports = words.rules(&["--open-port", "--allow-connect-port"]);
        self.lists.open_ports.extend(
            ports
                .iter()
                .filter_map(|port| port.written.parse::<u16>().ok()),
        );
    }
}
