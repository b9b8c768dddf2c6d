//! Which mappings may be projected.

use super::{Channel, Part, Projector, Refusal, Status, Token};
use crate::model::{FailClosed, Mapping, Reach, Target};

/// A mapping that may be written, with the token that `--token` forwards to its host.
pub struct Kept<'a> {
    pub mapping: &'a Mapping,
    target: &'a Target,
    pub token: Option<Token>,
}

impl Kept<'_> {
    pub fn spelled(&self) -> &str {
        match self.target {
            Target::Url(url) => url.spelled(),
            Target::Word(word) => word,
        }
    }

    /// The URL with a reference to the token as its password, if there is one.
    pub fn with_login(&self, default_user: &str) -> Vec<Part> {
        let (Target::Url(url), Some(token)) = (self.target, &self.token) else {
            return vec![Part::text(self.spelled())];
        };
        let (scheme, rest) = url.split_for_login();
        vec![
            Part::text(scheme),
            token.user_in_url(default_user),
            Part::text(":"),
            token.part(),
            Part::Text(format!("@{rest}")),
        ]
    }
}

impl<'a> Projector<'a, '_> {
    /// Judges mappings that have no bearing on each other.
    pub fn admit_each(&mut self, mappings: &[&'a Mapping], channel: Channel) -> Vec<Kept<'a>> {
        mappings
            .iter()
            .flat_map(|mapping| self.admit_list(&[mapping], channel))
            .collect()
    }

    /// Judges mappings that the client asks together. Once one is refused, no public one is kept to answer in its place.
    pub fn admit_list(&mut self, mappings: &[&'a Mapping], channel: Channel) -> Vec<Kept<'a>> {
        let verdicts: Vec<Result<Kept<'a>, Refusal>> = mappings
            .iter()
            .map(|mapping| self.judge(mapping, channel))
            .collect();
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
                    if mapping.reach != Reach::Some
                        && self.view.hides(mapping.entry)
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

    /// For a client that would skip a registry which gives it nothing, and ask a public one. Returns
    /// the first such registry among these, and the writer must then leave no public one beside it.
    /// It counts the tokens that have been forwarded so far.
    pub fn stop_at_shut(&mut self, mappings: &[&'a Mapping]) -> Option<&'a Mapping> {
        if self.view.request.fail_closed != FailClosed::Always {
            return None;
        }
        let mut shut = mappings.to_vec();
        shut.retain(|mapping| self.is_shut(mapping));
        self.plan
            .stopped
            .extend(shut.iter().map(|mapping| mapping.entry.id));
        self.has_gain |= !shut.is_empty();
        shut.first().copied()
    }

    /// Whether the client inside will get nothing from this private registry.
    fn is_shut(&mut self, mapping: &'a Mapping) -> bool {
        let source = self.view.source_of(mapping.entry);
        match &mapping.host {
            _ if !mapping.is_private => false,
            _ if mapping.flaw().is_some() && self.view.is_hidden(source) => true,
            Some(host) => self.lacks_login(source, host),
            None => false,
        }
    }

    fn judge(&mut self, mapping: &'a Mapping, channel: Channel) -> Result<Kept<'a>, Refusal> {
        let target = mapping
            .target
            .as_ref()
            .map_err(|&flaw| Refusal::Flawed(flaw))?;
        let source = self.view.source_of(mapping.entry);
        let is_real_url = mapping.url().is_some() && mapping.replaced_for.is_none();
        let (Some(host), true) = (&mapping.host, is_real_url) else {
            return Ok(Kept {
                mapping,
                target,
                token: None,
            });
        };
        let token = self.token_for(mapping, channel);
        if mapping.reach != Reach::Some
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
            token,
        })
    }
}
