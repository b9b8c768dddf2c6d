//! Decides which way each login takes, and what is hidden from the sandbox in return.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use super::obstacle::obstacles;
use super::visibility::passes;
use super::{Content, Login, LoginVariable, Recipe, Way, Wish};
use crate::model::{Control, Credential, Held, Place, Source, Spelling};
use crate::projection::{Form, Part, SandboxView, TokenSpec};
use crate::sandbox::{Carrier, Injection};
use crate::secret::Host;

/// Codex and Claude Code strip variables whose names speak of tokens or keys.
const PREFIX: &str = "RP_LOGIN_";
/// nono leaves this as it is, and Cargo would then refuse its proxy. Without it Cargo takes the sandbox's bundle.
const CARGO_CA_VARIABLE: &str = "CARGO_HTTP_CAINFO";

/// What earlier attempts at a launch have shown not to work.
#[derive(Default)]
pub struct Limits {
    /// Why the proxy cannot have a host's logins.
    pub unproxied: BTreeMap<Host, String>,
    /// The sources that an install cannot do without, by their indices.
    pub unhidden: BTreeSet<usize>,
    /// Why a login has no value, by its index.
    pub failed: BTreeMap<usize, String>,
    /// The logins whose clients take a password from a variable, and no header.
    pub as_password: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Routing {
    /// One for each login.
    pub ways: Vec<Way>,
    /// For each login, why the proxy cannot have it.
    pub obstacles: Vec<Option<String>>,
    pub injection: Option<Injection>,
    pub tokens: Vec<TokenSpec>,
    pub deliveries: Vec<LoginVariable>,
    /// By their indices.
    pub hidden_files: BTreeSet<usize>,
    /// Those, and the files that stay readable only for a login in them.
    pub hideable: BTreeSet<usize>,
    /// The user's variables that the launcher does not get.
    pub withdrawn: BTreeSet<String>,
}

impl Routing {
    /// `injection_for` says how the sandbox's proxy adds a login for a host, or why it cannot.
    pub fn new(
        view: &SandboxView<'_>,
        logins: &[Login<'_>],
        injection_for: &dyn Fn(&Host) -> Result<Injection, String>,
        limits: &Limits,
    ) -> Self {
        let obstacles = obstacles(view, logins, injection_for, limits);
        let injection = logins
            .iter()
            .find_map(|login| injection_for(&login.host).ok());
        let mut routing = Self {
            obstacles,
            injection,
            ..Self::default()
        };
        for (index, login) in logins.iter().enumerate() {
            let has_value = login.has_value(view) && !limits.failed.contains_key(&index);
            routing.ways.push(way(
                view,
                login,
                has_value,
                routing.obstacles[index].is_none(),
            ));
        }
        routing.choose_hidden_files(view, logins, limits);
        routing.tokens.extend(view.request.tokens.iter().cloned());
        for (index, login) in logins.iter().enumerate() {
            match (routing.ways[index], &injection, &login.recipe) {
                (Way::Proxy, Some(injection), Some(recipe)) => {
                    routing.behind_proxy(login, recipe, injection)
                }
                (Way::Variable, _, Some(recipe)) if login.given.is_none() => {
                    routing.in_variable(login, recipe, limits.as_password.contains(&index));
                }
                _ => {}
            }
        }
        routing.withdraw_variables(view, logins, injection.as_ref());
        let stale = if routing.ways.contains(&Way::Proxy) {
            Some(CARGO_CA_VARIABLE)
        } else {
            view.interception().and_then(|own| own.stale_ca_variable)
        };
        let stale = stale.filter(|name| view.outside.is_set(name));
        routing.withdrawn.extend(stale.map(str::to_owned));
        routing
    }

    /// A file stays readable for one login that has to, and then all of its logins stay in it.
    fn choose_hidden_files(
        &mut self,
        view: &SandboxView<'_>,
        logins: &[Login<'_>],
        limits: &Limits,
    ) {
        let can_hide =
            |source: &&Source| can_hide(view, source) && !limits.unhidden.contains(&source.index);
        self.hidden_files = view
            .sources()
            .iter()
            .filter(can_hide)
            .map(|source| source.index)
            .collect();
        self.hideable = self.hidden_files.clone();
        loop {
            let before = self.hidden_files.len();
            for (login, way) in logins.iter().zip(&mut self.ways) {
                let in_view = |credential: &&&Credential| {
                    let is_in_file = view.source_of(credential.entry).path().is_some();
                    is_in_file && credential.held == Held::Literal && !view.loses(credential)
                };
                let files: Vec<usize> = login
                    .credentials
                    .iter()
                    .filter(in_view)
                    .map(|credential| credential.entry.source)
                    .collect();
                if login.given.is_none()
                    && files.iter().any(|file| !self.hidden_files.contains(file))
                {
                    *way = Way::Left;
                }
                if *way == Way::Left && (login.is_needed || login.wish != Wish::None) {
                    self.hidden_files.retain(|file| !files.contains(file));
                }
            }
            if self.hidden_files.len() == before {
                return;
            }
        }
    }

    fn deliver(
        &mut self,
        login: &Login<'_>,
        recipe: &Recipe,
        content: Content,
        is_for_proxy: bool,
    ) -> String {
        // The same in every project, so that a profile can name it.
        let digest = Sha256::digest(format!(
            "{} {} {} {}",
            login.host,
            login.path,
            login.ecosystem.name(),
            content as u8
        ));
        let variable = format!(
            "{PREFIX}{}",
            String::from_iter(digest[..5].iter().map(|byte| format!("{byte:02X}")))
        );
        self.deliveries.push(LoginVariable {
            variable: variable.clone(),
            content,
            recipe: recipe.clone(),
            host: login.host.clone(),
            is_for_proxy,
        });
        variable
    }

    fn behind_proxy(&mut self, login: &Login<'_>, recipe: &Recipe, injection: &Injection) {
        let (form, variable) = if injection.carrier == Carrier::Header {
            // The deliveries are sorted by host, and the proxy takes one header for each.
            let earlier = self
                .deliveries
                .last()
                .filter(|earlier| earlier.is_for_proxy && earlier.host == login.host);
            let earlier = earlier.map(|earlier| earlier.variable.clone());
            (
                Form::Injected,
                earlier.unwrap_or_else(|| self.deliver(login, recipe, Content::Header, true)),
            )
        } else if login.proxy_support().spelling == Spelling::WholeHeader {
            (
                Form::Token,
                self.deliver(login, recipe, Content::Header, true),
            )
        } else {
            (
                recipe.form(),
                self.deliver(login, recipe, Content::AfterScheme, true),
            )
        };
        self.add_token(login, variable, form, None);
    }

    fn in_variable(&mut self, login: &Login<'_>, recipe: &Recipe, as_password: bool) {
        let is_basic = recipe.form() == Form::Basic;
        let (form, content) = match login.proxy_support().spelling {
            Spelling::WholeHeader => (Form::Token, Content::Header),
            Spelling::AfterScheme if !as_password => (recipe.form(), Content::AfterScheme),
            _ if is_basic => (Form::Token, Content::Password),
            _ if as_password => (Form::Token, Content::Raw),
            _ => (Form::Bearer, Content::AfterScheme),
        };
        let variable = self.deliver(login, recipe, content, false);
        let user = (content == Content::Password)
            .then(|| Part::Variable(self.deliver(login, recipe, Content::User, false)));
        self.add_token(login, variable, form, user);
    }

    /// It goes before the `--token` that it stands for, which may still serve another ecosystem.
    fn add_token(&mut self, login: &Login<'_>, variable: String, form: Form, user: Option<Part>) {
        let path = if login.has_address {
            login.path.clone()
        } else {
            format!("/{}", login.ecosystem.name())
        };
        self.tokens.push(TokenSpec {
            host: login.host.clone(),
            path,
            user,
            variable,
            ecosystem: Some(login.ecosystem),
            form,
        });
    }

    fn withdraw_variables(
        &mut self,
        view: &SandboxView<'_>,
        logins: &[Login<'_>],
        injection: Option<&Injection>,
    ) {
        let mut staying: BTreeSet<&str> = BTreeSet::new();
        let mut proxied: BTreeMap<&str, &Login<'_>> = BTreeMap::new();
        let mut idle: BTreeSet<&str> = BTreeSet::new();
        for (login, way) in logins.iter().zip(&self.ways) {
            let is_idle = !view.usage.concerns(login.ecosystem)
                || view.is_injected(Some(&login.host), login.ecosystem);
            let of_proxy = view.proxys_variable(&login.host);
            for variable in variables_of(view, login) {
                match way {
                    _ if of_proxy.as_deref() == Some(variable) => _ = staying.insert(variable),
                    Way::Proxy => _ = proxied.insert(variable, login),
                    Way::Out if is_idle => _ = idle.insert(variable),
                    _ => _ = staying.insert(variable),
                }
            }
        }
        self.replace_given_tokens(logins);

        let mut referred_to: BTreeSet<&str> = BTreeSet::new();
        for source in view.sources() {
            if !view.is_hidden(source) && !self.hidden_files.contains(&source.index) {
                referred_to.extend(source.credentials.iter().filter_map(Credential::reference));
            }
        }
        for variable in idle {
            if !staying.contains(variable) && !referred_to.contains(variable) {
                self.withdrawn.insert(variable.to_owned());
            }
        }
        for (variable, login) in proxied {
            match (&login.recipe, injection) {
                _ if staying.contains(variable) => {}
                (Some(recipe), Some(injection))
                    if referred_to.contains(variable) && passes(view, variable) =>
                {
                    self.stand_in_for(variable, login, recipe, injection);
                }
                _ => _ = self.withdrawn.insert(variable.to_owned()),
            }
        }
    }

    /// A file that the sandbox reads refers to the variable, so that keeps a value which is no secret.
    fn stand_in_for(
        &mut self,
        variable: &str,
        login: &Login<'_>,
        recipe: &Recipe,
        injection: &Injection,
    ) {
        let is_masked = injection.carrier == Carrier::Placeholder;
        self.deliveries.push(LoginVariable {
            variable: variable.to_owned(),
            content: if is_masked {
                Content::Raw
            } else {
                Content::Dummy
            },
            recipe: recipe.clone(),
            host: login.host.clone(),
            is_for_proxy: is_masked,
        });
    }

    /// A `--token` that the proxy carries is left only to the ecosystems where it does not.
    fn replace_given_tokens(&mut self, logins: &[Login<'_>]) {
        for (login, way) in logins.iter().zip(&self.ways) {
            let Some(given) = login.given.filter(|_| *way == Way::Proxy) else {
                continue;
            };
            let is_given = |spec: &TokenSpec| spec.host == given.host && spec.path == given.path;
            self.tokens
                .retain(|spec| spec.ecosystem.is_some() || !is_given(spec));
            for (other, way) in logins.iter().zip(&self.ways) {
                if *way == Way::Variable && other.given.is_some_and(is_given) {
                    self.tokens.push(TokenSpec {
                        ecosystem: Some(other.ecosystem),
                        ..given.clone()
                    });
                }
            }
        }
    }
}

fn way(view: &SandboxView<'_>, login: &Login<'_>, has_value: bool, proxy_can: bool) -> Way {
    let is_moved_unasked =
        login.is_needed && login.is_readable(view) && !login.is_placed_by_project;
    let is_in_a_variable = login.given.is_none() && !variables_of(view, login).is_empty();
    let is_exposed =
        login.wish == Wish::Expose && has_value && !(is_in_a_variable && login.works_already(view));
    let is_idle = match login.given {
        Some(_) => !view.usage.concerns(login.ecosystem),
        None => view.is_injected(Some(&login.host), login.ecosystem),
    };
    if is_idle {
        Way::Out
    } else if has_value && proxy_can && (login.wish != Wish::None || is_moved_unasked) {
        Way::Proxy
    } else if login.given.is_some() || is_exposed {
        Way::Variable
    } else if (login.is_needed || login.wish != Wish::None) && login.works_already(view) {
        Way::Left
    } else {
        Way::Out
    }
}

/// The user's variables that hold the login.
fn variables_of<'l>(view: &SandboxView<'l>, login: &'l Login<'_>) -> BTreeSet<&'l str> {
    let mut variables = BTreeSet::from_iter(login.supplying_variable());
    for credential in &login.credentials {
        variables.extend(
            credential
                .reference()
                .or(view.source_of(credential.entry).variable()),
        );
    }
    variables.retain(|variable| view.outside.is_set(variable));
    variables
}

fn can_hide(view: &SandboxView<'_>, source: &Source) -> bool {
    let leaks = view
        .visibility(source)
        .exposure
        .as_ref()
        .is_some_and(|exposure| exposure.is_closable());
    // Nothing could stand in for a file that is not trusted.
    let is_replaceable = match source.control {
        Control::User => true,
        Control::Sandbox => !source
            .format
            .clients
            .iter()
            .any(|client| view.usage.concerns(client.ecosystem)),
        Control::SandboxLink => false,
    };
    leaks && is_replaceable && source.place != Place::Workdir && !source.format.does_other_work
}
