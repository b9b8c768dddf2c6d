//! What a client's writer remembers about tokens, so that thousands of mappings stay cheap.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{SandboxView, Token, TokenInput, TokenSpec};
use crate::model::{Credential, Format};
use crate::secret::Host;

pub(super) type LoginsByPath<'a> = BTreeMap<Option<&'a str>, Vec<&'a Credential>>;

/// What one client's writer has worked out so far, so that nothing is done for each mapping again.
#[derive(Default)]
pub(super) struct Forwarding<'a> {
    /// By host, then by path. Those of `--token` come first.
    pub specs: BTreeMap<&'a Host, BTreeMap<&'a str, Vec<&'a TokenSpec>>>,
    pub tokens: HashMap<(*const Format, *const TokenSpec, TokenInput), Option<Token>>,
    /// The logins that a format's clients have for a host, by the path of the spec that serves
    /// them.
    pub logins: BTreeMap<(*const Format, &'a Host), LoginsByPath<'a>>,
    pub lacks_login: BTreeMap<(*const Format, &'a Host), bool>,
    /// For each host that the user's sources map, whether they do so in the clear or not, or both.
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
