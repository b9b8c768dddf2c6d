//! Matches hosts against a profile's domain allow-lists and deny-lists.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{in_order, push_capped};
use crate::sandbox::Rule;
use crate::secret::Host;

#[derive(Clone, PartialEq, Eq, Hash)]
enum HostNames<'a> {
    Any,
    Exactly(Cow<'a, str>),
    Below(Cow<'a, str>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Pattern<'a> {
    names: HostNames<'a>,
    port: Option<u16>,
}

/// The wildcard and port syntax of a sandbox's domain rules.
#[derive(Clone, Copy, Default)]
pub enum DomainSyntax {
    /// The common syntax: `*`, an exact name, `*.x` (subdomains only) or `**.x` (`x` and its
    /// subdomains). Each may have a `:port`.
    #[default]
    Usual,
    /// omac's syntax: an exact name, or `*.x` (`x` and its subdomains). Ports are ignored.
    Omac,
}

/// A list of domain rules, indexed for fast lookup by host.
#[derive(Clone, Default)]
pub struct Domains {
    syntax: DomainSyntax,
    /// The rules in insertion order. Change them only through `extend`, which keeps the index up to
    /// date.
    pub rules: Vec<Rule>,
    index: HashMap<Pattern<'static>, Vec<usize>>,
}

impl Domains {
    pub fn new(syntax: DomainSyntax, rules: impl IntoIterator<Item = Rule>) -> Self {
        let mut domains = Self {
            syntax,
            ..Self::default()
        };
        domains.extend(rules);
        domains
    }

    pub fn extend(&mut self, rules: impl IntoIterator<Item = Rule>) {
        for rule in rules {
            for pattern in patterns_of_rule(&rule.written, self.syntax) {
                push_capped(self.index.entry(pattern).or_default(), self.rules.len());
            }
            self.rules.push(rule);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn matching(&self, host: &Host) -> Vec<&Rule> {
        if self.is_empty() {
            return Vec::new();
        }
        let index: &HashMap<Pattern<'_>, Vec<usize>> = &self.index;
        let found = patterns_of_host(host).filter_map(|pattern| index.get(&pattern));
        in_order(&self.rules, found.flatten().copied().collect())
    }

    /// Whether some rule, such as `*`, matches every host on the HTTPS port.
    pub fn has_every_host(&self) -> bool {
        [None, Some(443)].into_iter().any(|port| {
            let names = HostNames::Any;
            self.index.contains_key(&Pattern { names, port })
        })
    }

    pub fn has(&self, host: &Host) -> bool {
        !self.matching(host).is_empty()
    }
}

impl From<Vec<Rule>> for Domains {
    fn from(rules: Vec<Rule>) -> Self {
        Self::new(DomainSyntax::Usual, rules)
    }
}

/// Whether `host` matches the pattern `text`, read as `DomainSyntax::Usual`.
pub fn is_within_pattern(text: &str, host: &Host) -> bool {
    let of_rule = patterns_of_rule(text, DomainSyntax::Usual);
    patterns_of_host(host).any(|pattern| of_rule.contains(&pattern))
}

/// Splits a domain rule into its name and optional port.
pub fn split_port(text: &str) -> (&str, Option<u16>) {
    if let Some((name, port)) = text.rsplit_once(':')
        && let Ok(port) = port.parse()
    {
        return (name, Some(port));
    }
    (text, None)
}

fn patterns_of_rule(text: &str, syntax: DomainSyntax) -> Vec<Pattern<'static>> {
    let text = text.trim().to_ascii_lowercase();
    let (name, port) = split_port(&text);
    let name = name.trim_end_matches('.');
    let (port, inclusive_prefix) = match syntax {
        DomainSyntax::Usual => (port, "**."),
        DomainSyntax::Omac => (None, "*."),
    };
    let pattern = |names| Pattern { names, port };
    let exactly = |name: &str| pattern(HostNames::Exactly(name.to_owned().into()));
    let below = |name: &str| pattern(HostNames::Below(name.to_owned().into()));
    if let Some(suffix) = name.strip_prefix(inclusive_prefix) {
        vec![exactly(suffix), below(suffix)]
    } else if let Some(suffix) = name.strip_prefix("*.") {
        vec![below(suffix)]
    } else if name == "*" && matches!(syntax, DomainSyntax::Usual) {
        vec![pattern(HostNames::Any)]
    } else {
        vec![exactly(name)]
    }
}

/// Returns every pattern that would match `host`, for lookup in the index.
fn patterns_of_host(host: &Host) -> impl Iterator<Item = Pattern<'_>> {
    let name = host.name().trim_end_matches('.');
    let domain = if host.address().is_none() { name } else { "" };
    let above = domain
        .match_indices('.')
        .map(|(dot, _)| HostNames::Below(domain[dot + 1..].into()));
    let all = [HostNames::Any, HostNames::Exactly(name.into())].into_iter();
    all.chain(above).flat_map(|names| {
        [None, Some(host.port())].map(|port| Pattern {
            names: names.clone(),
            port,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_syntaxes_differ_on_the_suffix_and_the_port() {
        for (pattern, host, usual, omac) in [
            ("*.Acme.test", "npm.acme.test", true, true),
            ("*.acme.test", "acme.test", false, true),
            ("*.acme.test", "notacme.test", false, false),
            ("acme.test:8443", "acme.test", false, true),
            ("acme.test:443", "acme.test", true, true),
            ("*", "acme.test", true, false),
            ("*.0.0.1", "10.0.0.1", false, false),
        ] {
            let has = |syntax| {
                Domains::new(syntax, [Rule::built_in("", pattern)]).has(&Host::parse(host).unwrap())
            };
            assert_eq!(
                (has(DomainSyntax::Usual), has(DomainSyntax::Omac)),
                (usual, omac),
                "{pattern} {host}"
            );
        }
    }
}
