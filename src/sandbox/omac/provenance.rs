//! Converts the output of `omac provenance --json`, which describes the resolved profile, into an
//! ordinary omac profile.

use super::keys::{ALLOW_VARS, DENY, DENY_VARS, OVERRIDE, PROTECTED_PATHS, READ, WORKDIR};
use super::network;
use crate::sandbox::Document;
use crate::syntax::Node;

pub(super) const OWN_KEY: &str = "filesystem.workdir_access";

pub(super) fn is_provenance(document: &Document) -> bool {
    document.has(OWN_KEY) || document.has("filesystem.entries")
}

pub(super) fn as_profile(provenance: &Document) -> Document {
    let root = &provenance.root;
    let mut profile = provenance.with_root(Node::EMPTY);
    for (from, to) in [
        (OWN_KEY, WORKDIR),
        ("network.mode", "network.mode"),
        ("network.prompt_enabled", "network.network_prompt.enabled"),
    ] {
        if let Some(node) = root.at(from) {
            *profile.slot(to) = node.clone();
        }
    }
    for section in ["filesystem", "network", "environment"] {
        for item in root.items_at(&format!("{section}.entries")) {
            let source = item.text_at("source").unwrap_or_default();
            if let Some(key) = key_for(section, item.text_at("action").unwrap_or_default(), source)
                && let Some(entry) = item.get("entry")
            {
                profile.append(key, entry);
            }
        }
    }
    profile
}

/// Returns the profile key for a provenance entry, or `None` if the entry is unknown or is a
/// built-in rule that the model already has.
fn key_for(section: &str, action: &str, source: &str) -> Option<&'static str> {
    let is_built_in = source.starts_with("builtin") || source == "blocklist";
    Some(match (section, action) {
        ("filesystem", "deny") if is_built_in => PROTECTED_PATHS,
        _ if is_built_in => return None,
        ("filesystem", "read") => READ,
        ("filesystem", "write") => "filesystem.write",
        ("filesystem", "allow") => "filesystem.allow",
        ("filesystem", "deny") => DENY,
        ("filesystem", "override-deny") => OVERRIDE,
        ("network", "allow") if source == "learned" => network::LEARNED,
        ("network", "allow") => network::ALLOW,
        ("network", "deny") => network::DENY,
        ("environment", "allow") => ALLOW_VARS,
        ("environment", "deny") => DENY_VARS,
        _ => return None,
    })
}
