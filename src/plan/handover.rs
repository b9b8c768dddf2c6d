//! Turns each login's route into what the launcher gets: variables for the proxy or for the
//! commands, files to hide, and variables to remove.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use super::login::passes;
use super::{Inputs, Login, Requested, Route};
use crate::model::{Credential, Destination, LoginPart, LoginValue, LoginVariable, Spelling};
use crate::projection::{Form, Part, Projection, TokenSpec};
use crate::sandbox::{Carrier, Proxy};
use crate::secret::{CleanUrl, Host};

/// The prefix of the variables that carry logins. Codex and Claude Code strip names that
/// contain `TOKEN` or `KEY`.
pub const PREFIX: &str = "RP_LOGIN_";

/// The first file descriptor for passing a login through a pipe. It is far above those that a
/// shell passes on.
const FIRST_PIPE: i32 = 64;

/// What else is affected when one of the user's files is hidden.
#[derive(Default)]
pub(super) struct Hiding {
    /// The whole folder is hidden, because the clients would stop if only the file were.
    pub with_folder: bool,
    /// The indices of the logins in the file, and in the other files that are hidden with its
    /// folder.
    pub logins: BTreeSet<usize>,
}

/// The effects of hiding each file, by the index of its source.
pub(super) type Hidings = BTreeMap<usize, Hiding>;

/// How the logins of a plan reach the sandbox.
#[derive(Default)]
pub struct Handover {
    /// What the projection's writers are told of the logins.
    pub tokens: Vec<TokenSpec>,
    pub variables: Vec<LoginVariable>,
    /// The proxy, if it carries any login.
    pub proxy: Option<Proxy>,
    /// For each host behind the proxy, the paths that get its login.
    pub paths: BTreeMap<Host, BTreeSet<String>>,
    /// The sources to hide, by their indices, each with whether its folder goes too.
    pub hidden: BTreeMap<usize, bool>,
    /// The user's variables that the launcher does not get.
    pub withdrawn: BTreeSet<String>,
    /// The user's variables that the launcher gets with a placeholder for their value.
    pub stand_ins: BTreeSet<String>,
    /// The user's variables that hold a token which `--login` moves to the proxy.
    kept_out: BTreeSet<String>,
}

impl Handover {
    /// Gives each login the route that its option calls for.
    pub(super) fn choose(inputs: &Inputs<'_>, logins: &mut [Login<'_>], hidings: &Hidings) -> Self {
        let mut hidden = BTreeMap::new();
        let mut following: BTreeSet<usize> = BTreeSet::new();
        for login in logins.iter_mut() {
            let is_needed = inputs.view.usage.concerns(login.ecosystem) || !login.files.is_empty();
            if inputs.choices.is_advice
                && is_needed
                && login.is_private
                && !login.is_placed_by_project
            {
                login.requested = login.requested.or(login.safest_option());
            }
            let Some((route, hides)) = login.requested.and_then(|asked| login.outcome(asked))
            else {
                continue;
            };
            login.new_route = Some(route);
            // A saved set-up can replace a hidden file's login only with the variable of
            // `--token`.
            if hides && (login.has_typed_token() || !inputs.delivery().edits_profile) {
                for (index, hiding) in login
                    .files
                    .iter()
                    .filter_map(|index| Some((index, hidings.get(index)?)))
                {
                    if hidden.insert(*index, hiding.with_folder).is_none() {
                        following.extend(&hiding.logins);
                    }
                }
            }
        }
        // The other logins of a hidden file go behind the proxy too, where it keeps them outside.
        // No option named them, so a login whose host the project chose must stay behind.
        for index in following {
            let login = &mut logins[index];
            let is_in_the_file = login
                .credentials
                .iter()
                .any(|credential| credential.reference().is_none() || credential.is_in_url());
            let can_follow = login.is_available && login.works && !login.is_placed_by_project;
            if login.has_safe_proxy() && is_in_the_file && can_follow {
                login.new_route.get_or_insert(Route::Proxy);
            }
        }
        let routes: Vec<Option<Route>> = logins.iter().map(|login| login.new_route).collect();
        Self::new(inputs, logins, &routes, hidden)
    }

    pub(super) fn new(
        inputs: &Inputs<'_>,
        logins: &[Login<'_>],
        routes: &[Option<Route>],
        hidden: BTreeMap<usize, bool>,
    ) -> Self {
        let kept_out = logins.iter().zip(routes).filter(|(login, route)| {
            **route == Some(Route::Proxy) && login.requested == Some(Requested::Login)
        });
        let mut handover = Self {
            hidden,
            kept_out: BTreeSet::from_iter(kept_out.flat_map(|(login, _)| login.variables.clone())),
            ..Self::default()
        };
        handover.keep_given_tokens(inputs, logins, routes);
        for (login, route) in logins.iter().zip(routes) {
            match (route, &login.value, &login.proxy) {
                _ if inputs.view.is_injected(Some(&login.host), login.ecosystem) => {}
                (Some(Route::Proxy), Some(value), Ok(proxy)) => {
                    handover.behind_proxy(login, value, proxy)
                }
                (Some(Route::Variable), Some(value), _) if login.given.is_none() => {
                    handover.in_variable(login, value)
                }
                _ => {}
            }
        }
        if inputs.delivery().is_run() {
            handover.withdraw_copies(inputs, logins, routes);
        }
        handover
    }

    /// Whether the login must do without the variable that `--token` or the config file gives it,
    /// because `--login` moves that token to the proxy for another ecosystem. Otherwise a project
    /// could keep any such token readable, by adding a client that the proxy cannot serve.
    pub fn takes_variable_of(&self, login: &Login<'_>) -> bool {
        let is_kept_out = |name: &str| self.kept_out.contains(name);
        login.is_due_to_project()
            && login.is_replaced
            && login.requested != Some(Requested::Expose)
            && login.supplying_variable().is_some_and(is_kept_out)
    }

    /// Keeps the `--token` options for the writers. One that the proxy carries is kept only for
    /// the ecosystems that the proxy cannot serve.
    fn keep_given_tokens(
        &mut self,
        inputs: &Inputs<'_>,
        logins: &[Login<'_>],
        routes: &[Option<Route>],
    ) {
        if inputs.sandbox.facts.refuses_tokens.is_some() {
            for token in &inputs.tokens {
                match token.is_configured {
                    true => self.tokens.push(token.clone()),
                    false => _ = self.withdrawn.insert(token.variable.clone()),
                }
            }
            return;
        }
        let given = || {
            logins
                .iter()
                .zip(routes)
                .filter_map(|(login, route)| Some((login, login.given.as_ref()?, *route)))
        };
        let proxied = given().filter(|(_, _, route)| *route == Some(Route::Proxy));
        let proxied: BTreeSet<(&Host, &str)> = proxied
            .map(|(_, token, _)| (&token.host, token.path.as_str()))
            .collect();
        let is_proxied = |token: &TokenSpec| proxied.contains(&(&token.host, token.path.as_str()));
        self.tokens.extend(
            inputs
                .tokens
                .iter()
                .filter(|token| !is_proxied(token))
                .cloned(),
        );
        for (login, token, route) in given() {
            if is_proxied(token) && route != Some(Route::Proxy) && !self.takes_variable_of(login) {
                self.tokens.push(TokenSpec {
                    ecosystem: Some(login.ecosystem),
                    ..token.clone()
                });
            }
        }
    }

    fn behind_proxy(&mut self, login: &Login<'_>, value: &LoginValue, proxy: &Proxy) {
        self.proxy = Some(*proxy);
        let destination = match proxy.reads_pipe {
            true => Destination::Pipe(FIRST_PIPE + self.paths.len() as i32),
            false => Destination::Proxy,
        };
        // The logins are sorted by host, and a proxy that sets the header takes one for each.
        let earlier = self.variables.last().filter(|earlier| {
            earlier.host == login.host && earlier.destination != Destination::Sandbox
        });
        let earlier = earlier.map(|earlier| earlier.name.clone());
        let mut add = |part| self.add_variable(login, value, part, destination);
        let (form, variable) = match proxy.carrier {
            Carrier::Placeholder if login.proxy_support().spelling == Spelling::WholeHeader => {
                (Form::Token, add(LoginPart::Header))
            }
            Carrier::Placeholder => (form_of(value), add(LoginPart::AfterScheme)),

            Carrier::Header => (
                Form::Injected,
                earlier.unwrap_or_else(|| add(LoginPart::Header)),
            ),
        };
        self.tokens.push(spec_of(login, variable, form));
        // A login with no URL, as in netrc, is for its whole host. A credential that the project
        // placed there must not widen the paths of the user's own.
        let paths = self.paths.entry(login.host.clone()).or_default();
        let urls = login
            .credentials
            .iter()
            .filter(|credential| login.is_placed_by_project || !credential.is_placed_by_workdir)
            .map(|credential| credential.url.as_ref().map_or("", CleanUrl::path));
        for path in urls.chain(login.credentials.is_empty().then_some(login.path.as_str())) {
            paths.extend(login.ecosystem.paths_served(&login.host, path));
        }
    }

    /// Passes the login in variables: in the form of its header, and as a plain token for
    /// clients that take no other form.
    fn in_variable(&mut self, login: &Login<'_>, value: &LoginValue) {
        let mut add = |part| self.add_variable(login, value, part, Destination::Sandbox);
        let spelling = login.proxy_support().spelling;
        if spelling == Spelling::WholeHeader {
            let spec = spec_of(login, add(LoginPart::Header), Form::Token);
            return self.tokens.push(spec);
        }
        let mut spec = spec_of(
            login,
            add(if value.is_basic() {
                LoginPart::Password
            } else {
                LoginPart::Raw
            }),
            Form::Token,
        );
        spec.user = value
            .is_basic()
            .then(|| Part::Variable(add(LoginPart::User)));
        if spelling == Spelling::AfterScheme || !value.is_basic() {
            spec = TokenSpec {
                plain: Some(Box::new(spec)),
                ..spec_of(login, add(LoginPart::AfterScheme), form_of(value))
            };
        }
        self.tokens.push(spec);
    }

    fn add_variable(
        &mut self,
        login: &Login<'_>,
        value: &LoginValue,
        part: LoginPart,
        destination: Destination,
    ) -> String {
        // The same in every project and release, so that a profile can name it.
        let digest = Sha256::digest(format!(
            "{} {} {} {}",
            login.host,
            login.path,
            login.ecosystem.name(),
            part as u8
        ));
        let name = format!(
            "{PREFIX}{}",
            String::from_iter(digest[..5].iter().map(|byte| format!("{byte:02X}")))
        );
        self.add_named(name.clone(), login, value, part, destination);
        name
    }

    fn add_named(
        &mut self,
        name: String,
        login: &Login<'_>,
        value: &LoginValue,
        part: LoginPart,
        destination: Destination,
    ) {
        let may_get_in = destination == Destination::Sandbox
            || self.proxy.is_some_and(|proxy| proxy.gives_back.is_some());
        let is_exposed = may_get_in && login.requested == Some(Requested::Expose);
        self.variables.push(LoginVariable {
            name,
            part,
            value: value.clone(),
            host: login.host.clone(),
            destination,
            is_exposed,
        });
    }

    /// Removes each variable that holds a token which must stay outside, unless another login
    /// needs that variable.
    fn withdraw_copies(
        &mut self,
        inputs: &Inputs<'_>,
        logins: &[Login<'_>],
        routes: &[Option<Route>],
    ) {
        let view = &inputs.view;
        let mut needed: BTreeSet<String> = BTreeSet::new();
        let mut copies: BTreeMap<&str, &Login<'_>> = BTreeMap::new();
        for (login, route) in logins.iter().zip(routes) {
            needed.extend(view.proxys_variable(&login.host));
            if *route != Some(Route::Proxy) {
                let variables = login
                    .own_variables(view)
                    .filter(|_| !self.takes_variable_of(login));
                needed.extend(variables.map(str::to_owned));
            } else if login.requested.is_some() || login.is_private {
                copies.extend(login.variables.iter().map(|name| (name.as_str(), login)));
            }
        }
        let credentials = view.sources().iter().flat_map(|source| &source.credentials);
        let referred_to: BTreeSet<&str> = credentials.filter_map(Credential::reference).collect();
        for (name, login) in copies
            .into_iter()
            .filter(|(name, _)| !needed.contains(*name))
        {
            // Some clients stop at a file that refers to an unset variable, and any subfolder may have such a file.
            match (&login.value, self.proxy) {
                (Some(value), Some(proxy)) if referred_to.contains(name) && passes(view, name) => {
                    let (part, destination) = match proxy.carrier {
                        Carrier::Placeholder => (LoginPart::Raw, Destination::Proxy),
                        Carrier::Header => (LoginPart::Dummy, Destination::Sandbox),
                    };
                    self.add_named(name.to_owned(), login, value, part, destination);
                    self.stand_ins.insert(name.to_owned());
                }
                _ => _ = self.withdrawn.insert(name.to_owned()),
            }
        }
        let stale = match self.proxy {
            Some(proxy) => proxy.stale_ca_variable,
            None => view.interception().and_then(|own| own.stale_ca_variable),
        };
        self.withdrawn.extend(
            stale
                .filter(|name| view.outside.is_set(name))
                .map(str::to_owned),
        );
    }

    pub fn for_proxy(&self) -> impl Iterator<Item = &LoginVariable> {
        let is_for_proxy = |variable: &&LoginVariable| {
            matches!(
                variable.destination,
                Destination::Proxy | Destination::Pipe(_)
            )
        };
        self.variables.iter().filter(is_for_proxy)
    }

    /// Drops the variables that no client uses. Each login was offered in several forms, and
    /// commands get only those that are read inside.
    pub(super) fn keeping_what_is_used(
        mut self,
        projection: &Projection,
        read_inside: &BTreeSet<String>,
    ) -> Self {
        let used: BTreeSet<&str> = projection
            .token_uses
            .iter()
            .map(|used| used.variable.as_str())
            .collect();
        self.variables.retain_mut(|variable| {
            if variable.destination != Destination::Sandbox
                || self.stand_ins.contains(&variable.name)
            {
                return true;
            }
            if !read_inside.contains(&variable.name) {
                variable.destination = Destination::Exports;
            }
            used.contains(variable.name.as_str())
        });
        self
    }
}

fn form_of(value: &LoginValue) -> Form {
    if value.is_basic() {
        Form::Basic
    } else {
        Form::Bearer
    }
}

fn spec_of(login: &Login<'_>, variable: String, form: Form) -> TokenSpec {
    TokenSpec {
        // A registry that has only a name takes its ecosystem as the path.
        path: if login.has_address {
            login.path.clone()
        } else {
            format!("/{}", login.ecosystem.name())
        },
        ecosystem: Some(login.ecosystem),
        form,
        ..TokenSpec::new(login.host.clone(), variable)
    }
}
