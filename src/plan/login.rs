//! A login, which is one registry's credential as its clients use it outside, and the rule that
//! gives it a route.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::model::{Credential, Ecosystem, Format, Held, LoginValue, ProxySupport, Supply};
use crate::projection::{SandboxView, TokenSpec};
use crate::sandbox::Proxy;
use crate::secret::{Host, Secret};

/// The way by which a login reaches its registry, from the least to the most exposed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    None,
    Proxy,
    Variable,
    File,
}

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Proxy => "proxy",
            Self::Variable => "variable",
            Self::File => "file",
        }
    }
}

/// A value of `--login` or `--expose`.
#[derive(Clone, PartialEq)]
pub struct Selector {
    /// A host and a path below it, which may be empty. None stands for `all`.
    pub place: Option<(Host, String)>,
    /// The value is from the command line, so a host with no login is a mistake.
    pub is_typed: bool,
}

/// A `[registry]` table of the config file.
#[derive(Clone)]
pub struct Configured {
    pub host: Host,
    pub path: String,
    pub user: Option<String>,
    /// Where the token comes from. `None` if the table gives only a user name.
    pub supply: Option<Supply>,
}

/// The option that names a login.
#[derive(Clone, Copy, PartialEq)]
pub enum Requested {
    /// `--login`: the proxy adds the login, or the login is not passed at all.
    Login,
    /// `--expose` or `--token`: the proxy adds the login, or else it is passed in a variable.
    Expose,
}

impl Requested {
    pub fn option(self) -> &'static str {
        match self {
            Self::Login => "--login",
            Self::Expose => "--expose",
        }
    }
}

/// One registry's login: where its secret is, what the user asked for, and which route it gets.
pub struct Login<'a> {
    /// The registry's host, or its name if no source gives an address.
    pub host: Host,
    pub has_address: bool,
    /// Empty, unless the host has several logins.
    pub path: String,
    pub ecosystem: Ecosystem,
    /// The format of the source from which its clients take the login.
    pub format: &'static Format,
    /// The entries of the user's sources that hold the login.
    pub credentials: Vec<&'a Credential>,
    /// None if the secret is with a helper program or a keyring.
    pub value: Option<LoginValue>,
    /// `--token` or the config file gives another secret than the source's.
    pub is_replaced: bool,
    /// The variable that `--token` or the config file names, if that passes into the sandbox.
    pub given: Option<TokenSpec>,
    /// The login is for a private registry that serves packages.
    pub is_private: bool,
    /// Only the project says which host the login is for.
    pub is_placed_by_project: bool,
    /// Only the project uses this host in this ecosystem, and the user's files have no login for it.
    pub(super) is_wanted_only_by_project: bool,
    pub requested: Option<Requested>,

    // `survey` fills in the state of things without the tool.
    /// The secret can be had, and the launcher may be given it.
    pub is_available: bool,
    pub is_reachable: bool,
    /// The client already gets the login inside.
    pub works: bool,
    /// The user's own profile already has the proxy add the login.
    pub is_injected: bool,
    /// Code inside can read the secret.
    pub is_readable: bool,
    /// The user's sources in which the sandbox can read the secret, by their indices.
    pub files: BTreeSet<usize>,
    /// The user's variables that hold the secret.
    pub variables: BTreeSet<String>,
    /// The shell startup files that hold the secret.
    pub startup_files: Vec<PathBuf>,
    /// The proxy that can carry the login, or why none can.
    pub proxy: Result<Proxy, String>,
    /// Why one of `files` cannot be hidden, if there is such a file.
    pub cannot_hide: Option<String>,
    /// What would be lost by hiding `files`. Only `--expose` accepts a loss.
    pub losses: Vec<Loss>,

    /// The route that the plan gives the login. None leaves the login where it is.
    pub new_route: Option<Route>,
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
    /// Words the loss as the reason why the file is not hidden.
    pub fn as_reason(&self) -> String {
        format!("hiding {} would {}", self.file, self.effect)
    }
}

impl Login<'_> {
    /// A login with no secret yet.
    pub(super) fn new(
        host: Host,
        path: String,
        ecosystem: Ecosystem,
        format: &'static Format,
    ) -> Self {
        Self {
            is_private: ecosystem.is_private(&host),
            host,
            has_address: true,
            path,
            ecosystem,
            format,
            credentials: Vec::new(),
            value: None,
            is_replaced: false,
            given: None,
            is_placed_by_project: false,
            is_wanted_only_by_project: false,
            requested: None,
            is_available: false,
            is_reachable: false,
            works: false,
            is_injected: false,
            is_readable: false,
            files: BTreeSet::new(),
            variables: BTreeSet::new(),
            startup_files: Vec::new(),
            proxy: Err("the login cannot be given to a proxy in this launch".to_owned()),
            cannot_hide: None,
            losses: Vec::new(),
            new_route: None,
        }
    }

    /// Whether the proxy can carry the login with no way for code inside to get the token.
    pub fn has_safe_proxy(&self) -> bool {
        self.proxy
            .as_ref()
            .is_ok_and(|proxy| proxy.gives_back.is_none())
    }

    /// Returns the route that the login would take if the user named it with the option `requested`
    /// (`--login` or `--expose`), and whether the files that hold it would then be hidden. Returns
    /// `None` if the login is unavailable, or if that option cannot or need not change how the
    /// sandbox gets it.
    pub fn outcome(&self, requested: Requested) -> Option<(Route, bool)> {
        let is_exposed = requested == Requested::Expose;
        let hides = self.cannot_hide.is_none() && (is_exposed || self.losses.is_empty());
        let is_lacking = !self.works || self.is_replaced;
        let by_proxy = self.has_safe_proxy() || (is_exposed && self.proxy.is_ok());
        if !self.is_available {
            None
        } else if self.is_injected && self.is_readable && hides && !self.is_replaced {
            Some((Route::Proxy, true))
        } else if by_proxy && (is_lacking || (self.is_readable && hides)) {
            Some((Route::Proxy, hides))
        } else if is_exposed && (is_lacking || (!self.files.is_empty() && hides)) {
            Some((Route::Variable, hides))
        } else {
            None
        }
    }

    /// The safest option that gets the login to its client, and out of the files that the
    /// sandbox can read.
    pub fn safest_option(&self) -> Option<Requested> {
        let helps = |asked: &Requested| {
            self.outcome(*asked)
                .is_some_and(|(_, hides)| hides || !self.works)
        };
        [Requested::Login, Requested::Expose]
            .into_iter()
            .find(helps)
    }

    /// Why `--login` would not keep this login outside, as a clause.
    pub fn why_not_by_proxy(&self) -> Option<String> {
        match &self.proxy {
            Err(why) => Some(why.clone()),
            Ok(proxy) => proxy
                .gives_back
                .map(str::to_owned)
                .or(self.cannot_hide.clone())
                .or(self.losses.first().map(Loss::as_reason)),
        }
    }

    /// Whether `--login` on the command line asks for this login to stay outside.
    pub fn is_kept_out(&self, login_options: &[Selector]) -> bool {
        self.requested == Some(Requested::Login) && login_options.iter().any(|own| own.is_typed)
    }

    /// Whether the login exists, or is for its host, only because of the project's files.
    pub(super) fn is_due_to_project(&self) -> bool {
        let mut credentials = self.credentials.iter();
        let is_copy = !self.credentials.is_empty() && credentials.all(|own| own.is_projects_copy);
        self.is_wanted_only_by_project || self.is_placed_by_project || is_copy
    }

    /// Whether `--token` on this command line names the login.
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

    /// The variables from which the login's sources take the secret.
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

    /// The tokens and passwords by which a copy of the login is recognised.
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

    /// Whether the client gets the login inside, if only the projection is added.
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
    use crate::scan::Reader;

    static READER: Reader = Reader::new(&[], |_, _| Ok(()));

    /// A login with these properties, which are named as in the table below.
    fn login(properties: &str) -> Login<'static> {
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
        Login {
            is_replaced: has("replaced"),
            is_available: !has("no-secret"),
            proxy: Some(proxy)
                .filter(|_| has("proxy") || has("leaky-proxy"))
                .ok_or(String::new()),
            files: BTreeSet::from_iter(has("in-file").then_some(0)),
            cannot_hide: has("stuck").then(String::new),
            losses: Vec::from_iter(has("loss").then_some(loss)),
            works: !has("hidden"),
            is_injected: has("injected"),
            is_readable: has("in-file") || has("in-variable"),
            ..Login::new(
                Host::parse("npm.acme.test").unwrap(),
                String::new(),
                Ecosystem::Npm,
                &READER,
            )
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
            let outcome = |asked| match login(properties).outcome(asked) {
                Some((route, true)) => route.name().to_owned(),
                Some((route, false)) => format!("{}, file stays", route.name()),
                None => "stays".to_owned(),
            };
            assert_eq!(
                [outcome(Requested::Login), outcome(Requested::Expose)],
                [by_login, by_expose],
                "{properties}"
            );
        }
    }
}
