//! Forwarding tokens by the name of their variable.

use std::collections::BTreeMap;

use super::Handover;
use super::{Fate, Part, PlanBuilder, TokenUse};
use crate::model::{Credential, Entry, Format, Mapping, Source, Standing};
use crate::secret::Host;
use crate::text::env_name;

/// One `--token`.
#[derive(Clone)]
pub struct TokenSpec {
    /// Or the name of a registry whose address no source gives.
    pub host: Host,
    pub user: Option<String>,
    pub variable: String,
}

/// How a client gets a token.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    None,
    /// A projected file refers to the variable, which must reach the sandbox.
    Referenced,
    /// It is exported under a name of the client's own.
    Exported,
    /// As `Exported`, but decoded like a URL's password. These characters pass as they are.
    InUrl(&'static str),
}

#[derive(Clone)]
pub struct Token {
    pub variable: String,
    pub user: Option<String>,
    must_encode: bool,
}

impl Token {
    pub fn part(&self) -> Part {
        if self.must_encode {
            Part::Encoded(self.variable.clone())
        } else {
            Part::Variable(self.variable.clone())
        }
    }

    pub fn user_or<'a>(&'a self, default: &'a str) -> &'a str {
        self.user.as_deref().unwrap_or(default)
    }
}

/// A token for a client that binds logins to a registry's name.
pub struct NamedToken<'a> {
    pub name: &'a str,
    pub mapping: Option<&'a Mapping>,
    pub token: Token,
}

impl<'a> PlanBuilder<'a, '_> {
    pub fn spec_for(&self, host: &Host) -> Option<&'a TokenSpec> {
        let more = self.premise.more_tokens;
        let suggested = || {
            more.binary_search_by(|spec| spec.host.cmp(host))
                .ok()
                .map(|at| &more[at])
        };
        self.view
            .request
            .tokens
            .iter()
            .find(|spec| spec.host == *host)
            .or_else(suggested)
    }

    /// Whether the client inside gets this credential, by itself or through what is planned so far.
    pub(super) fn arrives(&self, credential: &Credential) -> bool {
        self.plan.carries(credential.entry)
            || !(self.hides(credential.entry) || self.view.loses(credential))
    }

    /// The token that `--token` gives for this host, if it can take the route. It stands in for the source's logins there.
    pub fn token(&mut self, source: &'a Source, host: &Host, route: Route) -> Option<Token> {
        let spec = self.spec_for(host)?;
        let logins: Vec<&Credential> = self.view.logins(source, host).collect();
        self.forward(spec, &logins, route)
    }

    fn forward(
        &mut self,
        spec: &TokenSpec,
        replaced: &[&Credential],
        route: Route,
    ) -> Option<Token> {
        if route == Route::None
            || !self.use_variable(
                &spec.variable,
                Some(&spec.host),
                None,
                route == Route::Referenced,
            )
        {
            return None;
        }
        let must_encode = matches!(route, Route::InUrl(raw) if !self.view.outside.is_fit_for_a_url(&spec.variable, raw));
        let is_usable = !must_encode || self.view.request.handover != Handover::Eval;
        for credential in replaced {
            self.settle(
                credential.entry,
                if is_usable {
                    Fate::Carried
                } else {
                    Fate::TokenUnencoded
                },
            );
        }
        self.has_gain |= is_usable;
        is_usable.then(|| Token {
            variable: spec.variable.clone(),
            user: spec.user.clone(),
            must_encode,
        })
    }

    /// The variable that a credential refers to, if a projected file may refer to it too.
    pub fn reference(&mut self, credential: &'a Credential) -> Option<&'a str> {
        let variable = credential
            .reference()
            .filter(|_| credential.standing != Standing::Inert)?;
        if !self.use_variable(
            variable,
            credential.host.as_ref(),
            Some(credential.entry),
            true,
        ) {
            return None;
        }
        self.carry(credential.entry, true);
        Some(variable)
    }

    /// Records the use, and says whether the variable will have its value.
    fn use_variable(
        &mut self,
        variable: &str,
        host: Option<&Host>,
        reference: Option<Entry>,
        is_read_inside: bool,
    ) -> bool {
        let is_set = self.view.outside.is_set(variable);
        self.plan.token_uses.push(TokenUse {
            variable: variable.to_owned(),
            host: host.cloned(),
            ecosystem: self.ecosystem,
            reference,
            is_set,
            is_read_inside,
        });
        self.premise.tokens_arrive
            || (is_set && !(is_read_inside && self.view.policy.variable(variable).is_some()))
    }

    /// Whether a file in the workdir gives the mapping's name to another host, which would then get its token.
    pub fn is_rebound(&self, formats: &[&Format], mapping: &Mapping) -> bool {
        let name = mapping.name.as_deref().map(env_name);
        let mut in_project = self
            .project_sources(formats)
            .into_iter()
            .flat_map(|source| &source.mappings);
        in_project
            .any(|other| other.name.as_deref().map(env_name) == name && other.host != mapping.host)
    }

    /// A token for each registry name that `--token` covers, by its host or, where it has none, by the name itself.
    pub fn named_tokens(
        &mut self,
        formats: &[&Format],
        route: Route,
        is_safe: impl Fn(&Self, &Mapping) -> bool,
    ) -> Vec<NamedToken<'a>> {
        if self.view.request.tokens.is_empty() && self.premise.more_tokens.is_empty() {
            return Vec::new();
        }
        let (own, project) = (self.sources(formats), self.project_sources(formats));
        // A later insertion wins, so the user's own sources decide what a name stands for.
        let mappings = project
            .iter()
            .chain(&own)
            .flat_map(|source| &source.mappings);
        let by_name: BTreeMap<String, &Mapping> = mappings
            .filter_map(|mapping| Some((env_name(mapping.name.as_ref()?), mapping)))
            .collect();
        let mut tokens = Vec::new();
        for mapping in by_name.into_values() {
            let (Some(name), Some(host), true) =
                (&mapping.name, &mapping.host, mapping.target.is_ok())
            else {
                continue;
            };
            if self.spec_for(host).is_some() && is_safe(self, mapping) {
                let token = self.token(self.view.source_of(mapping.entry), host, route);
                tokens.extend(token.map(|token| NamedToken {
                    name,
                    mapping: Some(mapping),
                    token,
                }));
            }
        }
        for credential in own
            .iter()
            .flat_map(|source| &source.credentials)
            .filter(|credential| credential.host.is_none())
        {
            let Some(name) = credential
                .name()
                .filter(|_| credential.standing != Standing::Inert)
            else {
                continue;
            };
            let spec = Host::parse(name).and_then(|name| self.spec_for(&name));
            let token = spec.and_then(|spec| self.forward(spec, &[credential], route));
            tokens.extend(token.map(|token| NamedToken {
                name,
                mapping: None,
                token,
            }));
        }
        tokens
    }
}
