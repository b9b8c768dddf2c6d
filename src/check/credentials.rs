//! `credential-hidden`.

use std::collections::BTreeSet;

use super::finding::{credential_subject, ecosystems_of};
use super::{Context, Finding, Fix, Id, Severity, group_by};
use crate::model::{Client, Credential, Importance, Source};
use crate::projection::{SandboxView, Status};
use crate::secret::Host;
use crate::text::env_name;

const READ_ONLY: &str = "The sandbox can read that token: use a read-only one.";

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Finding> {
    if source.credentials.is_empty() || context.is_covered_by_override(source) {
        return Vec::new();
    }
    let view = context.view;
    let distruster = distrusting_client(view, source);
    let is_lost = |login: &&Credential| {
        let is_ignored = distruster.is_some()
            && login.reference().is_some()
            && login.importance != Importance::Inert;
        is_ignored || view.loses(login)
    };
    let stand_ins = StandIns::for_source(context, source, distruster.is_some());
    let mut findings = Vec::new();
    for group in group_by(source.credentials.iter().filter(is_lost), |login| {
        login.host.as_ref()
    }) {
        if context.can_skip(group.iter().map(|login| login.entry)) {
            continue;
        }
        let is_minor =
            |login: &&Credential| login.importance == Importance::Minor || stand_ins.serve(login);
        let finding = finding(context, source, &group, distruster);
        findings.push(finding.lowered_if(group.iter().all(is_minor), Severity::Note));
    }
    findings
}

/// A client in use that expands no variable in this source, since it is the project's.
fn distrusting_client(view: &SandboxView<'_>, source: &Source) -> Option<&'static Client> {
    if source.is_trusted() {
        return None;
    }
    let mut clients = source.format.distrusted_by.iter().copied();
    clients.find(|client| view.usage.includes(client))
}

/// The logins that reach a source's clients in the sandbox by another way.
#[derive(Default)]
struct StandIns<'a> {
    hosts: BTreeSet<&'a Host>,
    names: BTreeSet<String>,
}

impl<'a> StandIns<'a> {
    /// Those in the clients' own variables, and with `from_files` those in the user's files too.
    fn for_source(context: &Context<'a>, source: &Source, from_files: bool) -> Self {
        let view = context.view;
        let mut stand_ins = Self::default();
        for other in view.sources() {
            let counts = other.variable().is_some() || (from_files && other.is_trusted());
            if !counts || !other.format.shares_a_client(source.format) {
                continue;
            }
            for login in other
                .credentials
                .iter()
                .filter(|login| login.importance != Importance::Inert)
            {
                if !view.loses(login) || (from_files && context.is_projected(login.entry)) {
                    stand_ins.hosts.extend(&login.host);
                    stand_ins.names.extend(login.name().map(env_name));
                }
            }
        }
        stand_ins
    }

    fn serve(&self, login: &Credential) -> bool {
        match (&login.host, login.name()) {
            (Some(host), _) => self.hosts.contains(host),
            (None, Some(name)) => self.names.contains(&env_name(name)),
            (None, None) => false,
        }
    }
}

fn finding(
    context: &Context<'_>,
    source: &Source,
    group: &[&Credential],
    distruster: Option<&Client>,
) -> Finding {
    let mut left_out = group.to_vec();
    left_out.retain(|login| !context.is_projected(login.entry));
    let unprojected = left_out.first().copied();
    let login = unprojected.unwrap_or(group[0]);
    let consequence = "Installs that need it will fail with 401 or 403.";
    let mut finding = Finding::about(
        context.view,
        source,
        Id::CredentialHidden,
        credential_subject(login),
        consequence,
    );
    finding.line = login.entry.line;
    finding.host = login.host.clone();
    finding.ecosystem = Some(login.ecosystem);
    finding.shared_by = ecosystems_of(left_out.into_iter());
    if context
        .view
        .is_injected(login.host.as_ref(), login.ecosystem)
    {
        finding.consequence = "The sandbox's proxy adds a login for that host.".to_owned();
        finding.is_projected = unprojected.is_none();
        return finding.lowered_if(true, Severity::Note);
    }
    if unprojected.is_none() {
        finding.consequence = "The projection takes it from a variable.".to_owned();
        finding.is_projected = true;
        return finding;
    }

    let own_fix = match distruster {
        Some(client) if login.reference().is_some() => {
            finding.subject += &format!(
                " is a variable, which {} ignores in a project's file",
                client.title
            );
            Some(by_token(context, login))
        }
        _ => {
            let by_barrier = explain_barrier(context, source, login, &mut finding);
            explain_status(context, login, &mut finding).or(by_barrier)
        }
    };
    let by_projection = || {
        if login.importance != Importance::Private {
            return None;
        }
        let entries = group.iter().map(|login| login.entry);
        let advised = context.advice.projection_for(source, entries);
        advised.or_else(|| login.is_placed_by_workdir.then(|| by_token(context, login)))
    };
    let fix = own_fix.or_else(by_projection).or_else(|| by_hand(source));
    finding.fixed_by([fix, context.advice.escape_hatch(source)])
}

/// Where the profile strips the login's variable, or masks the login for good.
fn explain_barrier(
    context: &Context<'_>,
    source: &Source,
    login: &Credential,
    finding: &mut Finding,
) -> Option<Fix> {
    let view = context.view;
    if let Some(barrier) = view.unswapped(login) {
        finding.subject += &format!(" does not arrive, since {}", barrier.reason);
        finding.blame(barrier);
        let fix = Fix::editing(&barrier.edits, "The proxy then puts the real one back.")?;
        return Some(Fix {
            needs_projection: view.is_hidden(source),
            ..fix
        });
    }
    let barrier = view.stripped_reference(login)?;
    finding.subject += &format!(" is in ${}, and {}", login.reference()?, barrier.reason);
    finding.blame(&barrier);
    if context.projection.is_none() && view.is_hidden(source) {
        return None;
    }
    let effect = "The sandbox can then read that variable: use a read-only token.";
    let mut fix = Fix::editing(&barrier.edits, effect)?;
    if source.is_trusted() {
        fix.needs_projection = view.is_hidden(source);
    } else {
        // What the project asks for stays out of the snippet, which people paste unread.
        fix.edits = Default::default();
    }
    Some(fix)
}

/// Where the projection had a token for the login, and could not hand it over whole.
fn explain_status(context: &Context<'_>, login: &Credential, finding: &mut Finding) -> Option<Fix> {
    match context.projection?.status(login.entry) {
        Status::TokenUnencoded => {
            finding.consequence +=
                " The forwarded token was left out, since this client needs it percent-encoded.";
            let action = "percent-encode the token, or run the command after --";
            Some(Fix::new(
                action,
                "In that form the token is encoded for you.",
            ))
        }
        Status::NameMissing => {
            finding.consequence =
                "The token arrives, but not the user name, which is never copied. \
                A registry that checks the name will answer 401 or 403."
                    .to_owned();
            Some(by_token(context, login))
        }
        Status::Withheld if login.is_placed_by_workdir => {
            finding.consequence +=
                " The token was left out, since only the project says where it would go.";
            Some(by_token(context, login))
        }
        Status::Withheld => {
            finding.consequence +=
                " The token was left out, since the project could send it elsewhere.";
            let action = "give that registry's name the same address in the project's files, and repair any that cannot be read";
            Some(Fix::new(action, "The token then stays with your registry."))
        }
        _ => None,
    }
}

/// The option for this one login. What people paste never has a host that the project chose.
fn by_token(context: &Context<'_>, login: &Credential) -> Fix {
    let view = context.view;
    let given = view
        .request
        .tokens
        .iter()
        .find(|spec| Some(&spec.host) == login.host.as_ref());
    let is_users = view.source_of(login.entry).is_trusted();
    let variable = match (given, login.reference()) {
        (Some(spec), _) => spec.variable.clone(),
        (None, Some(own)) if is_users => own.to_owned(),
        _ => login.ecosystem.usual_token_variable(),
    };
    let user = if login.needs_name() { "USER@" } else { "" };
    let is_projects_host = !is_users || login.is_placed_by_workdir;
    let host = match login.host.as_ref().map(Host::as_str).or(login.name()) {
        Some(host) if !is_projects_host => host,
        _ => "HOST",
    };
    let path = given.map_or("", |spec| &spec.path);
    let option = view
        .request
        .shell
        .word(&format!("{user}{host}{path}={variable}"));
    let mut effect = READ_ONLY.to_owned();
    if login.needs_name() {
        effect += " USER is your user name there.";
    }
    if is_projects_host {
        effect += " HOST is for you to give, since sandboxed code may have written the project's.";
    }
    Fix::new(format!("run with --project and --token {option}"), effect)
}

fn by_hand(source: &Source) -> Option<Fix> {
    source.path()?;
    let variables = source.client().own_token_variables?;
    Some(Fix::new(
        format!("set {variables} yourself, and let that through the sandbox"),
        READ_ONLY,
    ))
}
