//! The CA settings with which a client would refuse a proxy that ends TLS.

use crate::model::Source;
use crate::projection::{Projection, SandboxView};

/// A source that the sandbox reads as it is, and that has a client in use trust one bundle alone.
pub(super) fn pinned_by<'a>(plan: &Projection, view: &SandboxView<'a>) -> Option<String> {
    let pins = |source: &&'a Source| {
        let mut clients = view.clients_in_use(source);
        clients.any(|client| source.path().is_some() || client.proxy_support.keeps_own_authority)
            && view.authority_in_effect(source, Some(plan)).is_some()
    };
    let source = view.sources().iter().find(pins)?;
    let name = match source.path() {
        Some(path) => view.outside.abbreviate(path),
        None => source.shown_variable()?,
    };
    Some(format!(
        "{name} names a CA bundle, so its client would refuse the proxy"
    ))
}
