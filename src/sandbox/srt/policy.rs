//! Implements `Policy` for srt's rules. Claude Code's sandbox uses the same policy, and adds rules
//! of its own.

use std::net::IpAddr;
use std::path::Path;

use super::keys::{
    ALLOWED_DOMAINS, Flavour, PLAINTEXT, SECRET_VARIABLES, SYSTEM_TRUST, TLS_TERMINATE, is_domain,
};
use super::masks::Masking;
use super::{Engine, PROXY};
use crate::sandbox::{
    Barrier, Edit, Exposure, Interception, Loopback, MaskedFile, Policy, Rule, SandboxFacts, Swap,
};
use crate::secret::Host;

impl Policy for Engine {
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier> {
        self.file_barrier(path, grant)
    }

    fn exposure(&self, path: &Path) -> Option<Exposure> {
        self.file_exposure(path)
    }

    fn writer(&self, path: &Path) -> Option<Rule> {
        self.file_writer(path)
    }

    fn variable(&self, name: &str) -> Option<Barrier> {
        if name == "TMPDIR" {
            let reason = "the sandbox sets it to its own temporary folder";
            return Some(Barrier::of_environment(reason).overwriting());
        }
        if self.flavour == Flavour::Srt && self.rules.masked_variables.contains_key(name) {
            return None;
        }
        Barrier::denied_by(self.rules.denied_variables.matching(name), &[])
    }

    fn way_to_command(&self, name: &str) -> Option<String> {
        let mask = self.rules.masked_variables.get(name);
        let is_kept_out =
            mask.is_some_and(|mask| !mask.is_partial) || self.variable(name).is_some();
        (!is_kept_out).then(|| format!("{} does not mask it", self.flavour.key(SECRET_VARIABLES)))
    }

    fn host(&self, host: &Host) -> Option<Barrier> {
        if host.is_loopback() && self.rules.reaches_loopback {
            return None;
        }
        if self.rules.allowed_domains.has(host) {
            return self.denial(host, &[]);
        }
        let key = self.flavour.key(ALLOWED_DOMAINS);
        if self.flavour == Flavour::Srt && !is_domain(host.as_str()) {
            let reason = "srt cannot allow a host name without a dot";
            return Some(Barrier::new(reason, &key, Vec::new()));
        }
        let edits = vec![Edit::append(&key, host.as_str())];
        Some(match self.denial(host, &edits) {
            Some(barrier) => barrier,
            None if self.lists_no_host() => {
                Barrier::new(format!("the network is off ({key} is empty)"), &key, edits)
                    .deliberate()
            }
            None => Barrier::not_in(&key, edits),
        })
    }

    /// srt's proxy refuses a host that resolves to a loopback or link-local address, unless that
    /// address is also allowed.
    fn address(&self, host: &Host, address: IpAddr) -> Option<Barrier> {
        let (literal, is_link_local) = match address {
            IpAddr::V4(own) => (own.to_string(), own.is_link_local()),
            IpAddr::V6(own) => (format!("[{own}]"), own.is_unicast_link_local()),
        };
        let literal = format!("{literal}:{}", host.port());
        let is_listed = self.rules.allowed_domains.has(&Host::parse(&literal)?);
        let key = self.flavour.key(ALLOWED_DOMAINS);
        let edits = vec![Edit::append(&key, literal)];
        ((address.is_loopback() || is_link_local) && !is_listed && !host.is_loopback())
            .then(|| Barrier::new(format!("that address is not in {key}"), &key, edits))
    }

    fn masked_file(&self, path: &Path) -> Option<MaskedFile> {
        let Masking::Parts(mut file) = self.masking(path) else {
            return None;
        };
        file.swap.missing_key = self.missing_key();
        Some(*file)
    }

    fn masked_variable(&self, name: &str) -> Option<Swap> {
        let mut swap = self.rules.masked_variables.get(name)?.swap.clone();
        swap.missing_key = self.missing_key();
        Some(swap)
    }

    fn interception(&self, host: &Host) -> Option<Interception> {
        let is_left_alone = host.is_loopback() || self.rules.unterminated.has(host);
        let key = self.flavour.key(TLS_TERMINATE);
        (self.rules.terminates_tls && !is_left_alone).then(|| PROXY.interception(key, None))
    }

    fn can_hide_folder(&self, _: &Path) -> bool {
        true
    }

    fn reopening(&self, folder: &Path, is_writable: bool) -> Option<Vec<Edit>> {
        Some(vec![self.granting(folder, is_writable)])
    }
}

impl Engine {
    /// Returns the barrier from the `deniedDomains` rules that match `host`, if any.
    pub fn denial(&self, host: &Host, further: &[Edit]) -> Option<Barrier> {
        Barrier::denied_by(self.rules.denied_domains.matching(host), further)
    }

    /// Whether srt's network is off because `allowedDomains` is empty. Never true for Claude Code,
    /// which asks the user about unlisted hosts.
    fn lists_no_host(&self) -> bool {
        self.flavour == Flavour::Srt && self.rules.allowed_domains.is_empty()
    }

    /// Returns the network-related facts about the sandbox. `refuses_unlisted` is false if Claude
    /// Code may allow a host that is in neither list.
    pub fn network_facts(&self, refuses_unlisted: bool) -> SandboxFacts {
        let rules = &self.rules;
        let denies_all = rules.denied_domains.has_every_host();
        let has_proxy = denies_all || (refuses_unlisted && !rules.allowed_domains.has_every_host());
        let key = self.flavour.key(SYSTEM_TRUST);
        let untrusted = Barrier::new(format!("{key} is off"), &key, vec![Edit::set(&key, true)]);
        let lacks_trust = self.machine.is_macos && !rules.reaches_system_trust;
        SandboxFacts {
            is_offline: self.lists_no_host() && !denies_all,
            has_proxy,
            loopback: match has_proxy && !(rules.reaches_loopback && refuses_unlisted) {
                true => Loopback::ByProxy,
                false => Loopback::Open,
            },
            system_trust: lacks_trust.then(|| untrusted.deliberate()),
            ..SandboxFacts::default()
        }
    }

    /// Returns the key that the profile must set before the proxy can replace placeholders, or
    /// `None` if it already can.
    pub fn missing_key(&self) -> Option<String> {
        let can_swap = self.rules.terminates_tls || self.rules.swaps_in_plain_text;
        (!can_swap).then(|| self.flavour.key(TLS_TERMINATE))
    }

    /// Returns the reason why the proxy cannot, or must not, add a login for `host`.
    pub fn obstacle_to_mask(&self, host: &Host) -> Option<String> {
        if host.is_loopback() || host.address().is_some() {
            return Some("clients bypass the proxy for localhost and IP addresses".to_owned());
        }
        if self.rules.swaps_in_plain_text {
            let key = self.flavour.key(PLAINTEXT);
            return Some(format!(
                "{key} would also send the login over unencrypted HTTP"
            ));
        }
        Some(self.rules.unterminated.matching(host).first()?.clause())
    }
}
