//! `credential-hidden`: a login that the client has outside the sandbox does not reach it inside.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::context::Context;
use super::finding::Draft;
use super::fix::Fix;
use super::reason::{LoginName, Reason, TokenLoss};
use super::suggest::REPLACE_USER;
use crate::model::{Client, Credential, Importance, Source};
use crate::projection::{SandboxView, Status};
use crate::secret::Host;
use crate::text::{env_name, group_by};

const READ_ONLY: &str = "The sandbox can read that token, so use a read-only one.";

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    if source.credentials.is_empty() || context.is_covered_by_override(source) {
        return Vec::new();
    }
    let view = context.view;
    let distruster = distrusting_client(view, source);
    let ignorer = |login: &Credential| distruster.filter(|_| login.reference().is_some());
    let is_lost = |login: &&Credential| {
        (ignorer(login).is_some() && login.importance != Importance::Inert) || view.loses(login)
    };
    let substitutes = Substitutes::for_source(context, source, distruster.is_some());
    let is_minor =
        |login: &&Credential| login.importance == Importance::Minor || substitutes.serve(login);
    let unset = LazyCell::new(|| unset_tokens(context));
    let mut drafts = Vec::new();
    for group in group_by(source.credentials.iter().filter(is_lost), |login| {
        login.host.as_ref()
    }) {
        if context.can_skip(group.iter().map(|login| login.entry)) {
            continue;
        }
        let mut missing = group.clone();
        missing.retain(|login| !context.is_projected(login.entry));
        let login = *missing.first().unwrap_or(&group[0]);
        let about = |reason| {
            let logins = if missing.is_empty() {
                &group[..1]
            } else {
                &missing
            };
            Draft::about_hidden(view, source, reason)
                .logins(logins)
                .projected(missing.is_empty())
                .note_if(group.iter().all(is_minor))
        };
        drafts.push(if view.is_injected(login.host.as_ref(), login.ecosystem) {
            about(Reason::LoginAddedByProxy(login.into())).note_if(true)
        } else if missing.is_empty() {
            about(Reason::LoginProjected(login.into()))
        } else if let Some(client) = ignorer(login) {
            about(Reason::LoginIgnored(login.into(), client))
                .fix(by_token(view, login))
                .fix(context.advice.escape_hatch(source))
        } else if let Some(variable) = login.host.as_ref().and_then(|host| unset.get(host))
            && view.stripped_reference(login).is_none()
        {
            about(Reason::LoginHidden(login.into(), TokenLoss::None)).fix(Fix::exporting(variable))
        } else {
            hidden(context, source, login, &group, about)
        });
    }
    drafts
}

/// For each host, the variable that should hold its token, if that variable is not set.
/// Setting the variable is then the whole fix.
fn unset_tokens<'a>(context: &Context<'a>) -> BTreeMap<&'a Host, &'a str> {
    let uses = context
        .projection()
        .into_iter()
        .flat_map(|own| &own.token_uses);
    uses.filter(|used| !used.is_set)
        .filter_map(|used| Some((used.host.as_ref()?, used.variable.as_str())))
        .collect()
}

/// A client in use that expands no variable in this source, because the source is the project's.
fn distrusting_client(view: &SandboxView<'_>, source: &Source) -> Option<&'static Client> {
    let mut clients = source.format.distrusted_by.iter().copied();
    clients.find(|client| !source.is_trusted() && view.usage.includes(client))
}

/// The logins that reach a source's clients in the sandbox from another source.
#[derive(Default)]
struct Substitutes<'a> {
    hosts: BTreeSet<&'a Host>,
    names: BTreeSet<String>,
}

impl<'a> Substitutes<'a> {
    /// Looks in the clients' own variables, and with `from_files` in the user's files too.
    fn for_source(context: &Context<'a>, source: &Source, from_files: bool) -> Self {
        let view = context.view;
        let counts = |other: &&Source| {
            (other.variable().is_some() || (from_files && other.is_trusted()))
                && other.format.shares_a_client(source.format)
        };
        let mut substitutes = Self::default();
        for login in view
            .sources()
            .iter()
            .filter(counts)
            .flat_map(|other| &other.credentials)
        {
            let arrives = !view.loses(login) || (from_files && context.is_projected(login.entry));
            if arrives && login.importance != Importance::Inert {
                substitutes.hosts.extend(&login.host);
                substitutes.names.extend(login.name().map(env_name));
            }
        }
        substitutes
    }

    fn serve(&self, login: &Credential) -> bool {
        match &login.host {
            Some(host) => self.hosts.contains(host),
            None => login
                .name()
                .is_some_and(|name| self.names.contains(&env_name(name))),
        }
    }
}

/// The finding for a login whose file is hidden, whose variable is stripped, or that is masked.
fn hidden(
    context: &Context<'_>,
    source: &Source,
    login: &Credential,
    group: &[&Credential],
    about: impl Fn(Reason) -> Draft,
) -> Draft {
    let (view, advice) = (context.view, context.advice);
    let loss = match context
        .projection()
        .map(|projection| projection.status(login.entry))
    {
        Some(Status::NameMissing) => TokenLoss::UserNameMissing,
        Some(Status::TokenUnencoded) => TokenLoss::NeedsEncoding,
        Some(Status::Withheld) if login.is_placed_by_workdir => TokenLoss::HostChosenByProject,
        Some(Status::Withheld) => TokenLoss::Divertible,
        _ => TokenLoss::None,
    };
    let (name, is_hidden) = (LoginName::from(login), view.is_hidden(source));
    let (draft, lifting) = if let Some(barrier) = view.unswapped(login) {
        let why = barrier.reason.clone();
        let fix = Fix::lifting(
            barrier,
            is_hidden,
            "The sandbox's proxy then replaces the placeholder with the real token.",
        );
        (
            about(Reason::LoginMasked { name, why, loss }).behind(barrier),
            fix,
        )
    } else if let Some((barrier, variable)) = view.stripped_reference(login).zip(login.reference())
    {
        let (variable, why) = (variable.to_owned(), barrier.reason.clone());
        let effect = "The sandbox can then read that variable, so use a read-only token.";
        let fix = match source.is_trusted() {
            _ if context.plan.is_none() && is_hidden => None,
            true => Fix::lifting(&barrier, is_hidden, effect),
            false => Fix::editing_by_hand(&barrier.edits, effect),
        };
        (
            about(Reason::LoginStripped {
                name,
                variable,
                why,
                loss,
            })
            .behind(&barrier),
            fix,
        )
    } else {
        (about(Reason::LoginHidden(name, loss)), None)
    };
    let by_launch = || {
        let entries = Vec::from_iter(group.iter().map(|login| login.entry));
        let launch = advice.restoring(&draft, source, &entries);
        launch.or_else(|| login.is_placed_by_workdir.then(|| by_token(view, login)))
    };
    let fix = for_loss(view, login, loss)
        .or(lifting)
        .or_else(|| (login.importance == Importance::Private).then(by_launch)?)
        .or_else(|| by_hand(source).filter(|_| !advice.is_left_to_run(&draft)));
    draft.fix(fix).fix(advice.escape_hatch(source))
}

/// The fix where the projection had a token for the login, and could not deliver all of the login.
fn for_loss(view: &SandboxView<'_>, login: &Credential, loss: TokenLoss) -> Option<Fix> {
    match loss {
        TokenLoss::NeedsEncoding => Some(Fix::new(
            "end this registry-preflight command with `--` and the command that starts your sandbox",
            "registry-preflight then encodes the token for you. With eval, percent-encode it yourself.",
        )),
        TokenLoss::UserNameMissing | TokenLoss::HostChosenByProject => Some(by_token(view, login)),
        TokenLoss::Divertible => Some(Fix::new(
            "check the project's files: each must be readable, and must give this registry the same URL as your own file",
            "The token is passed on only when it cannot be sent to another host.",
        )),
        TokenLoss::None => None,
    }
}

/// The `--token` option for this one login. A command to paste never has a host that the project chose.
fn by_token(view: &SandboxView<'_>, login: &Credential) -> Fix {
    let given = view
        .request
        .tokens
        .iter()
        .find(|spec| Some(&spec.host) == login.host.as_ref());
    let variable = match (given, login.reference()) {
        (Some(spec), _) => spec.variable.clone(),
        (None, Some(own)) if view.source_of(login.entry).is_trusted() => own.to_owned(),
        _ => login.ecosystem.usual_token_variable(),
    };
    let user = if login.needs_name() { "USER@" } else { "" };
    let is_projects_host = view.project_chooses_host(login);
    let host = LoginName::from(login)
        .registry
        .filter(|_| !is_projects_host);
    let host = host.as_deref().unwrap_or("HOST");
    let path = given.map_or("", |spec| &spec.path);
    let option = view
        .request
        .shell
        .word(&format!("{user}{host}{path}={variable}"));
    let mut effect = READ_ONLY.to_owned();
    if login.needs_name() {
        effect += REPLACE_USER;
    }
    if is_projects_host {
        effect += " Replace HOST with the registry's host, after checking it: sandboxed code may have changed the project's files.";
    }
    Fix::new(
        format!(
            "put `registry-preflight run --token {option}` before the command that starts your sandbox, or add that --token to your --fix or --project command"
        ),
        effect,
    )
}

fn by_hand(source: &Source) -> Option<Fix> {
    let variables = source.path().and(source.client().own_token_variables)?;
    Some(Fix::new(
        format!("set {variables} yourself, and allow that variable in the profile"),
        READ_ONLY,
    ))
}
