//! Detects settings that would stop srt from starting.

use std::collections::HashSet;

use super::Engine;
use super::keys::{
    ALLOW_WRITE, ALLOWED_DOMAINS, DENIED_DOMAINS, DENY_READ, DENY_WRITE, SECRET_FILES,
    SECRET_VARIABLES, is_domain,
};
use super::masks::{Masking, NoMatch};
use crate::sandbox::matching::domains::split_port;
use crate::sandbox::{Document, Notation};
use crate::syntax::Node;
use crate::text::enumerate;

const REQUIRED: [&str; 5] = [
    ALLOWED_DOMAINS,
    DENIED_DOMAINS,
    DENY_READ,
    ALLOW_WRITE,
    DENY_WRITE,
];

pub(super) fn obstacle(document: &Document, engine: &Engine) -> Option<String> {
    let label = &document.label;
    if document.is_loose {
        return Some(format!("{label} has a comment or a trailing comma"));
    }
    let mut missing = REQUIRED.to_vec();
    missing.retain(|key| document.root.at(key).is_none_or(Node::is_null));
    // Only registry-preflight reads srt profiles in YAML, and it lets them omit keys.
    if !missing.is_empty() && document.notation == Notation::Json {
        return Some(format!("{label} is missing {}", enumerate(&missing)));
    }
    let mut allowed = engine.rules.allowed_domains.rules.iter();
    if let Some(rule) = allowed.find(|rule| !is_domain(&rule.written)) {
        return Some(format!(
            "the {ALLOWED_DOMAINS} entry on line {} must be a host name or *.name.tld",
            rule.line
        ));
    }
    obstacle_of_masks(document, engine)
}

fn obstacle_of_masks(document: &Document, engine: &Engine) -> Option<String> {
    let allowed = engine.rules.allowed_domains.rules.iter();
    let allowed: HashSet<String> = allowed
        .map(|rule| split_port(&rule.written).0.to_ascii_lowercase())
        .collect();
    let is_allowed = |host: &str| {
        let host = host.to_ascii_lowercase();
        let is_below = |(dot, _)| allowed.contains(&format!("*{}", &host[dot..]));
        allowed.contains(&host) || host.match_indices('.').any(is_below)
    };
    let lists = [SECRET_FILES, SECRET_VARIABLES];
    for entry in lists.iter().flat_map(|key| document.root.items_at(key)) {
        let line = entry.line;
        if entry.text_at("mode") == Some("mask")
            && let Some(key) = engine.missing_key()
        {
            return Some(format!("the mask on line {line} requires {key} to be set"));
        }
        let hosts = entry.items_at("injectHosts").iter();
        if !hosts.filter_map(Node::text).all(is_allowed) {
            return Some(format!(
                "injectHosts on line {line} has a host that is not in {ALLOWED_DOMAINS}"
            ));
        }
    }
    let masks = engine.rules.masked_files.iter();
    let mut strict = masks.filter(|mask| mask.no_match == NoMatch::Stop);
    strict.find_map(|mask| match engine.masking(&mask.at.path) {
        Masking::Failed(rule) => Some(format!(
            "the extract pattern for {} matches nothing, and onExtractNoMatch is set to error",
            rule.text
        )),
        _ => None,
    })
}
