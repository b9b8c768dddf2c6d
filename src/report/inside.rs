//! The report of a check that runs inside a sandbox. The user's set-up is not visible from
//! there, so the report says what this session has, and what to run outside.

use std::collections::BTreeMap;

use owo_colors::Style;

use super::page::Page;
use super::registries::{MappedRegistry, mapped_by};
use super::{ReportFormat, Terminal, json};
use crate::model::{Credential, Held, Importance, Place, Scheme, Source};
use crate::plan::{Route, Routes};
use crate::sandbox::Dialect;
use crate::scan::{Inventory, Outside};
use crate::secret::CleanUrl;
use crate::text::enumerate;

/// The registries and logins that can be observed from inside a sandbox.
pub struct Session<'a> {
    pub sandbox: &'a Dialect,
    pub inventory: &'a Inventory,
    pub outside: Outside<'a>,
    /// Requests go through a proxy, which may add a login that no command can see.
    pub has_proxy: bool,
}

impl Session<'_> {
    pub fn render(&self, format: ReportFormat, terminal: Terminal) -> String {
        let registries = mapped_by(self.inventory.sources.iter());
        let mut routes = Routes::new();
        let mut rows = BTreeMap::new();
        for registry in &registries {
            let (route, login) = self.login(registry);
            routes.insert((Some(registry.host.clone()), registry.ecosystem), route);
            let text = match CleanUrl::dead_end().normal().contains(registry.host.name()) {
                true => {
                    "installs are stopped on purpose, because the registry's URL or login could not be passed to the sandbox"
                }
                false => &login,
            };
            rows.insert(
                (registry.ecosystem, registry.host),
                format!("{}; {text}", registry.packages()),
            );
        }
        let opening = format!(
            "This check is running inside a sandbox ({}), so it shows only what this session has.",
            self.sandbox.title
        );
        let closing = self.closing(registries.is_empty());
        if format == ReportFormat::Json {
            let rows = rows
                .iter()
                .map(|((_, host), text)| format!("{host}: {text}"));
            let remarks = Vec::from_iter([opening].into_iter().chain(rows).chain(closing));
            return json::of_session(self.sandbox.name, &routes, &remarks);
        }
        let mut page = Page::new(terminal);
        page.prose(0, &opening);
        page.gap();
        for ((_, host), text) in &rows {
            page.item(2, &format!("{host}:"), Style::new().bold(), text);
        }
        for paragraph in closing {
            page.gap();
            page.prose(0, &paragraph);
        }
        page.text
    }

    fn login(&self, registry: &MappedRegistry<'_>) -> (Route, String) {
        let sources = &self.inventory.sources;
        let credentials = sources.iter().flat_map(|source| &source.credentials);
        let own = credentials.filter(|own| {
            own.host.as_ref() == Some(registry.host)
                && own.ecosystem == registry.ecosystem
                && own.importance != Importance::Inert
        });
        let state = |own: &Credential| {
            let source = &sources[own.entry.source];
            match (&own.held, source.path()) {
                (Held::Literal, _) if own.is_in_url() && own.scheme == Scheme::Pair => (
                    Route::Variable,
                    "the URL contains a login, or the user name for a keyring".to_owned(),
                ),
                (Held::Reference(name), _) if self.outside.is_set(name) => {
                    (Route::Variable, format!("the login is in ${name}"))
                }
                (Held::Reference(name), _) => (
                    Route::None,
                    format!("the login should be in ${name}, which is not set here"),
                ),
                (Held::Elsewhere, _) => (
                    Route::Variable,
                    "a helper program supplies the login".to_owned(),
                ),
                (_, Some(path)) => (
                    Route::File,
                    format!("the login is in {}", self.outside.abbreviate(path)),
                ),
                (_, None) => {
                    let name = source.shown_variable().unwrap_or_default();
                    (Route::Variable, format!("the login is in ${name}"))
                }
            }
        };
        let none = match self.has_proxy {
            true => {
                "no login is visible here, so a request has one only if the sandbox's proxy adds it"
            }
            false => "no login is visible here",
        };
        own.map(state)
            .max()
            .unwrap_or((Route::None, none.to_owned()))
    }

    fn closing(&self, has_no_registry: bool) -> Vec<String> {
        let is_hidden =
            |source: &&Source| source.problem.is_some() && source.place != Place::Workdir;
        let hidden = self.inventory.sources.iter().filter(is_hidden);
        let mut hidden = Vec::from_iter(
            hidden.filter_map(|source| Some(self.outside.abbreviate(source.path()?))),
        );
        hidden.dedup();
        let mut paragraphs = Vec::new();
        paragraphs.extend(has_no_registry.then(|| {
            "No private registry is visible here. If the project has private packages, do not install them in this session: the client would ask the public registry.".to_owned()
        }));
        paragraphs.extend((!hidden.is_empty()).then(|| {
            format!(
                "{} cannot be read from here. Sandboxes hide such files on purpose, so leave them as they are.",
                enumerate(&hidden)
            )
        }));
        paragraphs.push(format!(
            "If a registry or a login is missing, or an install is refused, run this outside the sandbox and then start a new session: `registry-preflight --sandbox {} --online`",
            self.sandbox.name
        ));
        paragraphs
    }
}
