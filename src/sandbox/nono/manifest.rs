//! Converts the capability manifest of `nono run -c` to an equivalent profile, so that one reader
//! handles both.

use super::keys::{ALLOW_DOMAIN, BLOCK, DENY, OPEN_PORT, READ};
use crate::sandbox::Document;
use crate::syntax::{Node, Value};

pub(super) fn as_profile(manifest: &Document) -> Document {
    let root = &manifest.root;
    let mut profile = manifest.with_root(Node::EMPTY);
    for grant in root.items_at("filesystem.grants") {
        let key = match grant.text_at("access") {
            Some("read") => READ,
            Some("write") => "filesystem.write",
            _ => "filesystem.allow",
        };
        profile.append(key, grant);
    }
    for (from, to) in [
        ("filesystem.deny", DENY),
        ("network.allow_domains", ALLOW_DOMAIN),
        ("network.endpoints", ALLOW_DOMAIN),
        ("network.ports.connect", OPEN_PORT),
        ("network.ports.localhost", OPEN_PORT),
    ] {
        for item in root.items_at(from) {
            profile.append(to, item.get("host").unwrap_or(item));
        }
    }
    if let Some(mode) = root.at("network.mode")
        && mode.text() == Some("blocked")
    {
        let block = profile.slot(BLOCK);
        (block.line, block.value) = (mode.line, Value::Literal("true".to_owned()));
    }
    profile
}
