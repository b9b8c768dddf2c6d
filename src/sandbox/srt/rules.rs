//! Reads srt's rules from a settings file. Claude Code has the same keys under `sandbox`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use regex_lite::Regex;

use super::keys::{
    ALLOW_READ, ALLOW_WRITE, ALLOWED_DOMAINS, DENIED_DOMAINS, DENY_READ, DENY_WRITE, Flavour,
    PLAINTEXT, SECRET_FILES, SECRET_VARIABLES, SYSTEM_TRUST, TLS_TERMINATE,
};
use super::masks::{FileMask, NoMatch};
use crate::sandbox::loading::Loading;
use crate::sandbox::matching::domains::Domains;
use crate::sandbox::matching::names::Names;
use crate::sandbox::matching::paths::{PathRule, PathRules};
use crate::sandbox::{Document, Rule, Swap};
use crate::syntax::Node;

/// An entry of `credentials.envVars` that gives commands a placeholder instead of an environment
/// variable's value.
pub struct VariableMask {
    pub swap: Swap,
    /// Whether only part of the value is replaced, such as the text that a pattern matches.
    pub is_partial: bool,
}

/// The srt rules from one settings file, or merged from several.
#[derive(Default)]
pub struct SrtRules {
    pub deny_read: PathRules,
    pub allow_read: PathRules,
    pub allow_write: PathRules,
    pub deny_write: PathRules,
    /// The files denied in `credentials.files`, which no allow rule can override.
    pub denied_files: PathRules,
    pub masked_files: Vec<FileMask>,
    pub denied_variables: Names,
    pub masked_variables: HashMap<String, VariableMask>,
    pub allowed_domains: Domains,
    pub denied_domains: Domains,
    /// The hosts that are excluded from TLS interception.
    pub unterminated: Domains,
    pub terminates_tls: bool,
    pub swaps_in_plain_text: bool,
    pub reaches_loopback: bool,
    pub reaches_system_trust: bool,
}

impl SrtRules {
    /// Reads the rules in one settings file. Relative paths are resolved against `base`.
    pub(in crate::sandbox) fn read(
        document: &Document,
        flavour: Flavour,
        base: &Path,
        loading: &mut Loading<'_>,
    ) -> Result<Self> {
        let machine = &loading.judged.clone();
        let path_rule = |key: &str, item: &Node| -> Result<PathRule> {
            let rule = document.item(key, item, "path")?;
            Ok(match item.text_at("literal") {
                Some("true") => PathRule::literal(rule, machine),
                _ => PathRule::globbed(rule.clone(), &rule.written, base, machine),
            })
        };
        let paths = |name: &str| -> Result<PathRules> {
            let key = flavour.key(name);
            let items = document.list(&key)?.iter();
            items.map(|item| path_rule(&key, item)).collect()
        };
        let domains = |name: &str| document.rules(&flavour.key(name)).map(Domains::from);
        let is_on = |name: &str| document.is_on(&flavour.key(name));
        let mut rules = Self {
            deny_read: paths(DENY_READ)?,
            allow_read: paths(ALLOW_READ)?,
            allow_write: paths(ALLOW_WRITE)?,
            deny_write: paths(DENY_WRITE)?,
            allowed_domains: domains(ALLOWED_DOMAINS)?,
            denied_domains: domains(DENIED_DOMAINS)?,
            terminates_tls: document.section(&flavour.key(TLS_TERMINATE))?.is_some(),
            unterminated: domains("network.tlsTerminate.excludeDomains")?,
            swaps_in_plain_text: is_on(PLAINTEXT)?,
            reaches_system_trust: is_on(SYSTEM_TRUST)?,
            reaches_loopback: machine.is_macos && is_on("network.allowLocalBinding")?,
            ..Self::default()
        };
        if !machine.is_macos {
            // bubblewrap does not support globs, and srt expands them only in read rules.
            rules.allow_write.retain(|rule| !rule.is_glob());
            rules.deny_write.retain(|rule| !rule.is_glob());
        }
        let key = flavour.key(SECRET_FILES);
        for item in document.list(&key)? {
            let at = path_rule(&key, item)?;
            if item.text_at("mode") != Some("mask") {
                rules.denied_files.push(at);
            } else if let Some(mask) = file_mask(at, item) {
                rules.masked_files.push(mask);
            } else {
                let (label, line) = (&document.label, item.line);
                loading.remark(format!("{label}: the mask on line {line} cannot be checked, so its file is assumed to be readable"));
            }
        }
        let key = flavour.key(SECRET_VARIABLES);
        for item in document.list(&key)? {
            let rule = document.item(&key, item, "name")?;
            if item.text_at("mode") == Some("mask") {
                let is_partial = item.get("extract").is_some() || item.get("decode").is_some();
                let swap = swap(&rule, item);
                let mask = VariableMask { swap, is_partial };
                rules.masked_variables.insert(rule.written, mask);
            } else {
                rules.denied_variables.extend([rule]);
            }
        }
        Ok(rules)
    }

    /// Merges in the rules of a file with higher precedence.
    pub fn add(&mut self, more: Self) {
        self.deny_read.extend(more.deny_read);
        self.allow_read.extend(more.allow_read);
        self.allow_write.extend(more.allow_write);
        self.deny_write.extend(more.deny_write);
        self.denied_files.extend(more.denied_files);
        self.masked_files.extend(more.masked_files);
        self.denied_variables.extend(more.denied_variables.rules);
        self.masked_variables.extend(more.masked_variables);
        self.allowed_domains.extend(more.allowed_domains.rules);
        self.denied_domains.extend(more.denied_domains.rules);
        self.unterminated.extend(more.unterminated.rules);
        self.terminates_tls |= more.terminates_tls;
        self.swaps_in_plain_text |= more.swaps_in_plain_text;
        self.reaches_loopback |= more.reaches_loopback;
        self.reaches_system_trust |= more.reaches_system_trust;
    }
}

fn swap(rule: &Rule, item: &Node) -> Swap {
    let names = |hosts: &Node| {
        let names = hosts.items().iter().filter_map(Node::text);
        names.map(str::to_owned).collect()
    };
    Swap {
        rule: rule.clone(),
        hosts: item.get("injectHosts").map(names),
        missing_key: None,
    }
}

/// Parses a mask entry of `credentials.files`. Returns `None` if we cannot predict its effect.
fn file_mask(at: PathRule, item: &Node) -> Option<FileMask> {
    let extract = item.text_at("extract").map(Regex::new).transpose().ok()?;
    let no_match = match item.text_at("onExtractNoMatch") {
        Some("deny") => NoMatch::Deny,
        Some("error") => NoMatch::Stop,
        _ => NoMatch::Show,
    };
    item.get("decode").is_none().then(|| FileMask {
        swap: swap(&at.rule, item),
        at,
        extract,
        no_match,
    })
}
