//! A login: one registry's credential as its clients would use it outside, and what becomes of it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Route;
use crate::model::{Credential, Ecosystem, Format, Held, LoginValue, ProxySupport, Supply};
use crate::projection::{SandboxView, TokenSpec};
use crate::sandbox::Proxy;
use crate::secret::{Host, Secret};

/// A value of `--login` or `--expose`.
#[derive(Clone, PartialEq)]
pub struct Selector {
    /// A host and a path below it, which may be empty. None stands for `all`.
    pub place: Option<(Host, String)>,
    /// It is from the command line, so a host with no login is a mistake.
    pub is_typed: bool,
}

/// A `[registry]` table of the config file.
#[derive(Clone)]
pub struct Configured {
    pub host: Host,
    pub path: String,
    pub user: Option<String>,
    /// None where it gives only the name.
    pub supply: Option<Supply>,
}

/// The option that names a login.
#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    /// Behind the proxy, or not at all.
    Login,
    /// Behind the proxy, or else in a variable. `--token` asks for this too.
    Expose,
}

impl Asked {
    pub fn option(self) -> &'static str {
        match self {
            Self::Login => "--login",
            Self::Expose => "--expose",
        }
    }
}

pub struct Login<'a> {
    /// Or the name of a registry whose address no source gives.
    pub host: Host,
    pub has_address: bool,
    /// Empty, unless the host has several logins.
    pub path: String,
    pub ecosystem: Ecosystem,
    /// Of the source that its clients take it from.
    pub format: &'static Format,
    /// The entries of the user's sources that it stands for.
    pub credentials: Vec<&'a Credential>,
    /// None where the secret is with a helper or a keyring.
    pub value: Option<LoginValue>,
    /// `--token` or the config file gives another secret than the source's.
    pub is_replaced: bool,
    /// The variable that `--token` or the config file names for it, if that passes into the sandbox.
    pub given: Option<TokenSpec>,
    /// It is for a private registry that serves packages.
    pub is_private: bool,
    /// Only the project says which host it is for.
    pub is_placed_by_project: bool,
    pub asked: Option<Asked>,
    pub prospect: Prospect,
    /// The route that the plan gives it. None leaves it where it is.
    pub new_route: Option<Route>,
}

/// What each option would do for a login.
#[derive(Clone)]
pub struct Prospect {
    /// Its secret can be had, and the launcher may be given it.
    pub is_available: bool,
    pub is_reachable: bool,
    /// The proxy that can carry it, or why none can.
    pub proxy: Result<Proxy, String>,
    /// The user's sources in which the sandbox can read it, by their indices.
    pub files: BTreeSet<usize>,
    /// Why one of those cannot be hidden at all.
    pub stuck: Option<String>,
    /// What would be lost with them, which only `--expose` accepts.
    pub loss: Option<Loss>,
    /// The user's variables that hold it.
    pub variables: BTreeSet<String>,
    /// The startup files of shells that hold it.
    pub startup_files: Vec<PathBuf>,
    /// Its client gets it inside as things are.
    pub works: bool,
    /// The user's own profile already has the proxy add it.
    pub is_injected: bool,
    /// Code inside can read it as things are.
    pub is_readable: bool,
}

impl Default for Prospect {
    fn default() -> Self {
        Self {
            is_available: false,
            is_reachable: false,
            proxy: Err("no overlay is added".to_owned()),
            files: BTreeSet::new(),
            stuck: None,
            loss: None,
            variables: BTreeSet::new(),
            startup_files: Vec::new(),
            works: false,
            is_injected: false,
            is_readable: false,
        }
    }
}

/// What hiding a file would cost.
#[derive(Clone)]
pub struct Loss {
    pub file: String,
    /// A phrase that starts with a verb, such as "stop Cargo".
    pub effect: String,
    pub stops_a_client: bool,
}

impl Loss {
    /// As the reason why the file is not hidden.
    pub fn as_reason(&self) -> String {
        format!("hiding {} would {}", self.file, self.effect)
    }
}

impl Prospect {
    /// The route that this option gives the login, and whether its files are then hidden. This is the
    /// whole rule. `is_replaced` says that the secret is not the one in the user's files.
    fn outcome(&self, asked: Asked, is_replaced: bool) -> Option<(Route, bool)> {
        let hides = self.stuck.is_none() && (asked == Asked::Expose || self.loss.is_none());
        let is_lacking = !self.works || is_replaced;
        let by_proxy = self
            .proxy
            .as_ref()
            .is_ok_and(|proxy| asked == Asked::Expose || proxy.gives_back.is_none());
        if !self.is_available {
            None
        } else if self.is_injected && self.is_readable && hides && !is_replaced {
            Some((Route::Proxy, true))
        } else if by_proxy && (is_lacking || (self.is_readable && hides)) {
            Some((Route::Proxy, hides))
        } else if asked == Asked::Expose && (is_lacking || (!self.files.is_empty() && hides)) {
            Some((Route::Variable, hides))
        } else {
            None
        }
    }
}

impl Login<'_> {
    pub fn outcome(&self, asked: Asked) -> Option<(Route, bool)> {
        self.prospect.outcome(asked, self.is_replaced)
    }

    /// The safest option that gets it to its client, and out of the sandbox's files.
    pub fn safest_option(&self) -> Option<Asked> {
        let helps = |asked: &Asked| {
            self.outcome(*asked)
                .is_some_and(|(_, hides)| hides || !self.prospect.works)
        };
        [Asked::Login, Asked::Expose].into_iter().find(helps)
    }

    /// Why `--login` does nothing for it.
    pub fn why_not_by_proxy(&self) -> Option<String> {
        let prospect = &self.prospect;
        match &prospect.proxy {
            Err(why) => Some(why.clone()),
            Ok(proxy) => proxy
                .gives_back
                .map(str::to_owned)
                .or(prospect.stuck.clone())
                .or(prospect.loss.as_ref().map(Loss::as_reason)),
        }
    }

    /// Whether `--token` on this command line names it.
    pub fn has_typed_token(&self) -> bool {
        self.given
            .as_ref()
            .is_some_and(|token| !token.is_configured)
    }

    pub fn command(&self) -> Option<&Vec<String>> {
        match &self.value.as_ref()?.supply {
            Supply::Command(words) => Some(words),
            _ => None,
        }
    }

    pub fn supplying_variable(&self) -> Option<&str> {
        match &self.value.as_ref()?.supply {
            Supply::Variable(name) => Some(name),
            _ => None,
        }
    }

    pub(super) fn proxy_support(&self) -> ProxySupport {
        let own = self
            .format
            .clients
            .iter()
            .find(|client| client.ecosystem == self.ecosystem);
        own.unwrap_or(&self.format.clients[0]).proxy_support
    }

    /// The variables from which its sources take it.
    pub(super) fn own_variables<'l>(
        &'l self,
        view: &SandboxView<'l>,
    ) -> impl Iterator<Item = &'l str> {
        let of_sources = self.credentials.iter().filter_map(|credential| {
            credential
                .reference()
                .or(view.source_of(credential.entry).variable())
        });
        of_sources.chain(self.supplying_variable())
    }

    /// The tokens and passwords by which a copy of it is known.
    pub(super) fn secrets(&self, view: &SandboxView<'_>) -> BTreeSet<Secret> {
        let of_sources = self.credentials.iter().filter_map(|credential| {
            let referred = || view.outside.secret_in(credential.reference()?);
            Some(
                credential
                    .scheme
                    .core_of(&referred().or(credential.secret.clone())?),
            )
        });
        of_sources
            .chain(
                self.supplying_variable()
                    .and_then(|name| view.outside.secret_in(name)),
            )
            .collect()
    }

    /// Whether its client gets it, with no help but the projection's.
    pub(super) fn works(&self, view: &SandboxView<'_>) -> bool {
        let arrives = |credential: &&Credential| match credential.reference() {
            Some(variable)
                if !credential.is_in_url() || !view.is_hidden(view.source_of(credential.entry)) =>
            {
                (passes(view, variable) || view.policy.facts.supplied.contains(variable))
                    && view.unswapped(credential).is_none()
            }
            _ => !view.loses(credential),
        };
        self.credentials.iter().any(arrives) || view.is_injected(Some(&self.host), self.ecosystem)
    }
}

pub(super) fn passes(view: &SandboxView<'_>, variable: &str) -> bool {
    view.outside.is_set(variable) && view.policy.variable(variable).is_none()
}

/// Whether code inside can read this credential in its file.
pub(super) fn is_in_a_readable_file(view: &SandboxView<'_>, credential: &Credential) -> bool {
    let visibility = view.visibility(view.source_of(credential.entry));
    credential.held == Held::Literal
        && visibility.exposure.is_some()
        && !visibility.is_masked(credential)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::Carrier;

    /// A login with these properties, which are named as in the table below.
    fn prospect(properties: &str) -> Prospect {
        let has = |name: &str| properties.split(' ').any(|word| word == name);
        let proxy = Proxy {
            gives_back: has("leaky-proxy").then_some("the proxy can give a token back"),
            carrier: Carrier::Header,
            reads_pipe: false,
            is_read_only: false,
            refuses_writes: false,
            carries_scoped_npm: true,
            ca_variable: "",
            stale_ca_variable: None,
        };
        let loss = Loss {
            file: "~/.npmrc".to_owned(),
            effect: "lose a setting".to_owned(),
            stops_a_client: false,
        };
        Prospect {
            is_available: !has("no-secret"),
            proxy: Some(proxy)
                .filter(|_| has("proxy") || has("leaky-proxy"))
                .ok_or(String::new()),
            files: BTreeSet::from_iter(has("in-file").then_some(0)),
            stuck: has("stuck").then(String::new),
            loss: has("loss").then_some(loss),
            works: !has("hidden"),
            is_injected: has("injected"),
            is_readable: has("in-file") || has("in-variable"),
            ..Prospect::default()
        }
    }

    #[test]
    fn the_route_of_each_kind_of_login() {
        #[rustfmt::skip]
        let table = [
            // The login's properties, what --login does, and what --expose does.
            ("hidden",                   "stays",       "variable"),
            ("hidden proxy",             "proxy",       "proxy"),
            ("hidden leaky-proxy",       "stays",       "proxy"),
            ("hidden proxy no-secret",   "stays",       "stays"),
            ("in-file",                  "stays",       "variable"),
            ("in-file proxy",            "proxy",       "proxy"),
            ("in-file proxy loss",       "stays",       "proxy"),
            ("in-file proxy stuck",      "stays",       "stays"),
            ("in-file stuck",            "stays",       "stays"),
            ("in-file injected",         "proxy",       "proxy"),
            ("in-file replaced stuck",   "stays",       "variable, file stays"),
            ("in-file replaced proxy loss", "proxy, file stays", "proxy"),
            ("in-variable",              "stays",       "stays"),
            ("in-variable proxy",        "proxy",       "proxy"),
            ("injected",                 "stays",       "stays"),
        ];
        for (properties, by_login, by_expose) in table {
            let outcome = |asked| match prospect(properties)
                .outcome(asked, properties.contains("replaced"))
            {
                Some((route, true)) => route.name().to_owned(),
                Some((route, false)) => format!("{}, file stays", route.name()),
                None => "stays".to_owned(),
            };
            assert_eq!(
                [outcome(Asked::Login), outcome(Asked::Expose)],
                [by_login, by_expose],
                "{properties}"
            );
        }
    }
}
