//! Memoises token lookups, so that projecting thousands of mappings stays fast.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{SandboxView, Token, TokenInput, TokenSpec};
use crate::model::{Credential, Format};
use crate::secret::Host;

pub(super) type LoginsByPath<'a> = BTreeMap<Option<&'a str>, Vec<&'a Credential>>;

/// Caches which tokens and logins apply to each host while one client's settings are written, so
/// that they are not looked up again for each registry entry.
#[derive(Default)]
pub(super) struct Forwarding<'a> {
    /// The token specs by host, then by path. Specs from `--token` come first.
    pub specs: BTreeMap<&'a Host, BTreeMap<&'a str, Vec<&'a TokenSpec>>>,
    pub tokens: HashMap<(*const Format, *const TokenSpec, TokenInput), Option<Token>>,
    /// The logins that a format's clients have for a host, by the path of the spec that serves
    /// them.
    pub logins: BTreeMap<(*const Format, &'a Host), LoginsByPath<'a>>,
    pub lacks_login: BTreeMap<(*const Format, &'a Host), bool>,
    /// For each host that the user's sources map, the schemes they use: `true` for plain HTTP,
    /// `false` for HTTPS.
    pub users_schemes: Option<BTreeMap<&'a Host, BTreeSet<bool>>>,
    /// The project's URLs that have been given a token.
    pub projects_urls: BTreeSet<&'a str>,
}

impl<'a> Forwarding<'a> {
    pub(super) fn new(view: &'a SandboxView<'a>) -> Self {
        let mut forwarding = Self::default();
        for spec in [view.request.tokens, &view.injected].into_iter().flatten() {
            let of_host = forwarding.specs.entry(&spec.host).or_default();
            of_host.entry(&spec.path).or_default().push(spec);
        }
        forwarding
    }
}
