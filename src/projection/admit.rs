//! Decides which mappings may be projected without making an install less safe.

use super::{Projector, Refusal, Status, Token, TokenInput};
use crate::model::{Credential, FailClosed, Mapping, Reach, Target};
use crate::secret::{CleanUrl, Host};
use crate::syntax::glob;

/// A mapping that was accepted for the projection, with the token that `--token` forwards to its
/// host.
pub struct Kept<'a> {
    pub mapping: &'a Mapping,
    target: &'a Target,
    pub token: Option<Token>,
    /// Whether the URL is replaced by an unusable one, because without a login the registry would
    /// serve public packages.
    pub is_dead_end: bool,
}

impl<'a> Kept<'a> {
    /// The URL to write: the mapping's own, or an unusable one if `is_dead_end` is set.
    pub fn url(&self) -> Option<&'a CleanUrl> {
        match self.is_dead_end {
            true => Some(CleanUrl::dead_end()),
            false => self.mapping.url(),
        }
    }

    /// Whether the projected mapping differs from its source, by a token or by an unusable URL.
    pub fn is_changed(&self) -> bool {
        self.token.is_some() || self.is_dead_end
    }

    pub fn spelled(&self) -> &'a str {
        match self.target {
            Target::Url(_) => self.url().map_or("", CleanUrl::spelled),
            Target::Word(word) => word,
        }
    }
}

impl<'a> Projector<'a> {
    /// Returns the mappings that may be projected, judging each one independently.
    pub fn admit_each(&mut self, mappings: &[&'a Mapping], channel: TokenInput) -> Vec<Kept<'a>> {
        mappings
            .iter()
            .flat_map(|mapping| self.admit_list(&[mapping], channel))
            .collect()
    }

    /// Returns the mappings that may be projected, from a list that the client queries together. If
    /// a private mapping is refused, the public ones are dropped so that they cannot answer in its
    /// place.
    pub fn admit_list(&mut self, mappings: &[&'a Mapping], channel: TokenInput) -> Vec<Kept<'a>> {
        let verdicts = Vec::from_iter(mappings.iter().map(|own| self.judge(own, channel)));
        let (mut any_is_refused, mut main_is_refused) = (false, false);
        for (mapping, verdict) in mappings.iter().zip(&verdicts) {
            if verdict.is_err() && mapping.is_private {
                any_is_refused = true;
                main_is_refused |= mapping.reach == Reach::All;
            }
        }
        let mut kept = Vec::new();
        for (mapping, verdict) in mappings.iter().zip(verdicts) {
            match verdict {
                Err(refusal) => self.record(mapping.entry, Status::Refused(refusal)),
                Ok(_) if any_is_refused && !mapping.is_private => {}
                Ok(_) if main_is_refused && mapping.reach == Reach::Rival => {
                    self.record(mapping.entry, Status::Refused(Refusal::BesidePublicIndex))
                }
                Ok(admitted) => {
                    if let Some(flaw) = mapping.replaced_for {
                        self.record(mapping.entry, Status::Refused(Refusal::Flawed(flaw)));
                    }
                    if admitted.is_dead_end {
                        self.record(mapping.entry, Status::Refused(Refusal::Forwards));
                        self.has_gain = true;
                    }
                    if mapping.reach != Reach::Some
                        && (self.view.hides(mapping.entry) || admitted.is_dead_end)
                        && self.is_shut(mapping)
                    {
                        self.plan.stopped.insert(mapping.entry.id);
                    }
                    self.carry(mapping.entry, mapping.is_private);
                    kept.push(admitted);
                }
            }
        }
        kept
    }

    /// Returns the first private registry that the client cannot use in the sandbox, if the
    /// `fail_closed` setting says that installs must then fail, and records all such registries in
    /// `plan.stopped`. The caller must keep its client from falling back to a public registry.
    /// Tokens that are passed to the sandbox after this call are not taken into account.
    pub fn stop_at_shut(&mut self, mappings: &[&'a Mapping]) -> Option<&'a Mapping> {
        let mut shut = mappings.to_vec();
        shut.retain(|mapping| match self.view.request.fail_closed {
            FailClosed::Never => false,
            FailClosed::ForSomePackages => {
                mapping.flaw().is_some() && self.view.hides(mapping.entry) && mapping.is_private
            }
            FailClosed::Always => self.is_shut(mapping),
        });
        self.stop_at(shut)
    }

    /// Whether `would_be_forwarded` is true of any of these mappings, which the sandbox can read.
    /// If so, the caller must make its client fail.
    pub fn stop_at_forwarding(&mut self, mappings: impl IntoIterator<Item = &'a Mapping>) -> bool {
        let mut forwarded = Vec::from_iter(mappings);
        forwarded.retain(|mapping| self.would_be_forwarded(mapping));
        self.stop_at(forwarded).is_some()
    }

    /// Records that the client stops at these mappings, and returns the first.
    fn stop_at(&mut self, mappings: Vec<&'a Mapping>) -> Option<&'a Mapping> {
        self.has_gain |= !mappings.is_empty();
        let ids = mappings.iter().map(|mapping| mapping.entry.id);
        self.plan.stopped.extend(ids);
        mappings.first().copied()
    }

    /// The hosts that a mapping refers to: its own host, or every host that has a token and matches
    /// its pattern.
    pub fn hosts_asked(&self, mapping: &'a Mapping) -> Vec<&'a Host> {
        let Some(pattern) = mapping.host_pattern() else {
            return Vec::from_iter(&mapping.host);
        };
        let mut hosts = self.hosts_with_a_spec();
        hosts.retain(|host| glob::matches_name(pattern, host.name()));
        hosts
    }

    /// Whether this is a private registry that will serve nothing to the sandboxed client.
    fn is_shut(&mut self, mapping: &'a Mapping) -> bool {
        let source = self.view.source_of(mapping.entry);
        match &mapping.host {
            _ if !mapping.is_private => false,
            _ if mapping.flaw().is_some() && self.view.is_hidden(source) => true,
            Some(host) => self.lacks_login(source, host),
            None => false,
        }
    }

    /// Whether the client would query this registry without a login and be forwarded to the public
    /// registry, which risks dependency confusion. Only tokens forwarded so far are counted.
    pub fn would_be_forwarded(&self, mapping: &'a Mapping) -> bool {
        const MAX_LOGINS: usize = 64;
        let (Some(host), Some(url)) = (&mapping.host, mapping.url()) else {
            return false;
        };
        // A JVM build asks each of its repositories for all packages.
        let is_closed = match self.ecosystem.is_jvm() {
            true => self.view.request.fail_closed == FailClosed::Always,
            false => self.fails_closed(mapping),
        };
        if !mapping.forwards_anonymous_requests() || !is_closed {
            return false;
        }
        let logins = self.view.logins(self.view.source_of(mapping.entry), host);
        let mut logins = Vec::from_iter(logins.take(MAX_LOGINS));
        let covers = |own: &CleanUrl| url.path().starts_with(own.path());
        logins.retain(|login| login.url.as_ref().is_none_or(covers));
        let is_sent = |login: &&Credential| {
            self.arrives(login) && self.plan.status(login.entry) != Status::Withheld
        };
        !logins.is_empty() && !logins.iter().any(is_sent)
    }

    fn judge(&mut self, mapping: &'a Mapping, channel: TokenInput) -> Result<Kept<'a>, Refusal> {
        let target = mapping
            .target
            .as_ref()
            .map_err(|&flaw| Refusal::Flawed(flaw))?;
        let source = self.view.source_of(mapping.entry);
        let is_real_url = mapping.url().is_some() && mapping.replaced_for.is_none();
        let token = self.token_for(mapping, channel);
        if let (Some(host), true) = (&mapping.host, is_real_url)
            && mapping.reach != Reach::Some
            && mapping.is_private
            && token.is_none()
            && !self.fails_closed(mapping)
            && self.view.is_hidden(source)
            && self.lacks_login(source, host)
        {
            return Err(Refusal::NeedsLogin);
        }
        Ok(Kept {
            mapping,
            target,
            is_dead_end: is_real_url && token.is_none() && self.would_be_forwarded(mapping),
            token,
        })
    }
}
