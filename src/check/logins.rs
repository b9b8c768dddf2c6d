//! Checks the logins that an option named: each that could not be delivered, each copy of a token
//! that is left inside, and `launch-changed` for the side effects of delivering them.

use std::collections::BTreeSet;

use super::finding::{Draft, Finding};
use super::fix::Fix;
use super::id::Severity;
use super::reason::{Heading, Reason, SourceState};
use crate::model::Ecosystem;
use crate::plan::{Login, Plan, Requested, Route};
use crate::projection::SandboxView;
use crate::secret::{Host, Label};
use crate::text::enumerate;

pub(super) type Registries = BTreeSet<(Host, Ecosystem)>;

/// `earlier` are the findings on sources, which may already report a login.
pub(super) fn check(view: &SandboxView<'_>, plan: &Plan<'_>, earlier: &[Draft]) -> Vec<Draft> {
    let loud = earlier
        .iter()
        .filter(|draft| draft.level() > Severity::Note);
    let reported = Registries::from_iter(loud.flat_map(|draft| registries_of(draft)));
    let mut drafts = Vec::new();
    for login in plan.logins.iter().filter(|login| login.requested.is_some()) {
        let is_reported = reported.contains(&(login.host.clone(), login.ecosystem));
        let own = undelivered(view, plan, login, is_reported)
            .into_iter()
            .chain(copies_inside(view, plan, login));
        drafts.extend(own.map(|draft| {
            draft
                .host(&login.host)
                .ecosystem(login.ecosystem)
                .always_shown(true)
        }));
    }
    drafts.extend(
        plan.logins
            .iter()
            .filter_map(|login| unrequested(view, login)),
    );
    drafts.extend(launch_changed(plan));
    drafts
}

fn registries_of(finding: &Finding) -> impl Iterator<Item = (Host, Ecosystem)> {
    let host = finding
        .at
        .host
        .as_ref()
        .filter(|_| finding.is_about_a_login());
    finding
        .at
        .ecosystems
        .iter()
        .filter_map(move |&ecosystem| Some((host?.clone(), ecosystem)))
}

/// Whether the finding is about the login of one of these registries.
pub(super) fn concerns(finding: &Finding, registries: &Registries) -> bool {
    registries_of(finding).any(|registry| registries.contains(&registry))
}

/// The registries whose logins were named by one of these options.
pub(super) fn requested(plan: &Plan<'_>, counts: fn(Requested) -> bool) -> Registries {
    let logins = plan
        .logins
        .iter()
        .filter(|login| login.requested.is_some_and(counts));
    logins
        .map(|login| (login.host.clone(), login.ecosystem))
        .collect()
}

/// The registries whose tokens may be inside although `--login all` is given. None without that option.
pub(super) fn exposed_despite_login_all(plan: &Plan<'_>) -> Option<Registries> {
    let keeps_all_out = plan
        .inputs
        .choices
        .login
        .iter()
        .any(|selector| selector.place.is_none());
    keeps_all_out.then(|| requested(plan, |asked| asked == Requested::Expose))
}

/// The registries at which the projection stops a client. Failing closed is the one way in which a
/// launch can do less than it would without the tool.
pub(super) fn stopped(view: &SandboxView<'_>, plan: &Plan<'_>) -> Registries {
    let mut stopped = Registries::new();
    for source in view.sources() {
        let stopping = source
            .mappings
            .iter()
            .filter(|mapping| plan.projection.stops(mapping.entry));
        let hosts = stopping.filter_map(|mapping| mapping.host.clone());
        stopped.extend(hosts.map(|host| (host, source.client().ecosystem)));
    }
    stopped
}

fn undelivered(
    view: &SandboxView<'_>,
    plan: &Plan<'_>,
    login: &Login<'_>,
    is_reported: bool,
) -> Option<Draft> {
    let asked = login.requested?;
    let about = |reason| Draft::new(Heading::Login(login.host.clone()), reason);
    if let Some(why) = plan.inputs.failure_of_command(login) {
        return Some(about(Reason::TokenCommandFailed(why.to_owned())));
    }
    let is_where_it_may_be = login.works
        && (!login.is_readable || (asked == Requested::Expose && login.files.is_empty()));
    let is_refused = plan.inputs.sandbox.facts.refuses_tokens.is_some();
    let is_kept_out =
        login.is_kept_out(&plan.inputs.choices.login) || plan.handover.takes_variable_of(login);
    if login.new_route.is_some()
        || is_reported
        || (is_where_it_may_be && !login.is_replaced)
        || (login.has_typed_token() && !is_refused)
        || (login.given.is_some() && !is_refused && !is_kept_out)
    {
        return None;
    }
    let unset = login
        .supplying_variable()
        .filter(|name| !view.outside.is_set(name) && !is_refused);
    Some(match unset {
        Some(name) => about(Reason::TokenUnset(name.to_owned()))
            .variable(name)
            .fix(Fix::exporting(name)),
        None if (login.works || login.given.is_some()) && plan.leaves_readable(login) => {
            let why = login
                .why_not_by_proxy()
                .unwrap_or("the token cannot be moved out of the sandbox".to_owned());
            about(Reason::LoginStaysInside(why)).fix(Fix::read_only_token())
        }
        None => about(Reason::LoginUndelivered),
    })
}

/// A login of the config file has no source, so no other check reports it.
fn unrequested(view: &SandboxView<'_>, login: &Login<'_>) -> Option<Draft> {
    let is_left = login.requested.is_none() && login.credentials.is_empty() && login.is_available;
    let is_forwarded = || {
        view.request
            .tokens
            .iter()
            .any(|token| token.host == login.host)
    };
    (is_left && !login.works && !is_forwarded()).then(|| {
        Draft::new(Heading::ConfigFile, Reason::LoginUnrequested)
            .host(&login.host)
            .ecosystem(login.ecosystem)
    })
}

/// The copies of a token that are in no source, and that the plan cannot take away.
fn copies_inside(view: &SandboxView<'_>, plan: &Plan<'_>, login: &Login<'_>) -> Vec<Draft> {
    let mut drafts = Vec::new();
    if login.new_route == Some(Route::Variable) {
        return drafts;
    }
    for file in &login.startup_files {
        let Some(exposure) = view.policy.exposure(file) else {
            continue;
        };
        let name = view.outside.abbreviate(file);
        let moving = Fix::new(
            format!("remove the token from {name}"),
            "Keep it in a password manager, and export it only when you launch.",
        );
        let hiding = Fix::editing(
            &exposure.closing,
            "Shells in the sandbox then start without that file.",
        );
        let draft = Draft::new(
            Heading::Source(name, SourceState::Readable),
            Reason::CopyInStartupFile,
        );
        drafts.push(
            draft
                .file(file)
                .caused_by(&exposure.field, None)
                .fix(moving)
                .fix(hiding),
        );
    }
    let is_left = |name: &&String| {
        login.new_route.is_some()
            && !plan.handover.stand_ins.contains(*name)
            && !is_exported(plan, name)
            && view.policy.variable(name).is_none()
            && view.policy.masked_variable(name).is_none()
    };
    for name in login.variables.iter().filter(is_left) {
        let topic = Heading::Source(format!("${name}"), SourceState::Passed);
        let draft = Draft::new(topic, Reason::CopyNeededByOtherLogin).variable(name);
        drafts.push(draft.step(
            format!("search your registry files for {name}, and give the other registry its own variable"),
            "This variable can then be kept out of the sandbox.",
        ));
    }
    drafts
}

fn is_exported(plan: &Plan<'_>, name: &str) -> bool {
    plan.projection
        .exports
        .iter()
        .any(|export| export.name == name)
}

fn launch_changed(plan: &Plan<'_>) -> Option<Draft> {
    let (before, handover) = (&plan.inputs.view, &plan.handover);
    plan.launch.as_ref()?;
    let mut changes = plan.inputs.sandbox.side_effects(&plan.overlay);
    // The client needs the proxy's CA in place of this variable, so nothing is lost with it.
    let stale = handover.proxy.and_then(|proxy| proxy.stale_ca_variable);
    let is_missed = |name: &&String| {
        before.policy.variable(name).is_none()
            && !is_exported(plan, name)
            && Some(name.as_str()) != stale
    };
    let shown = |name: &String| {
        Label::name(name).map_or("a variable".to_owned(), |name| format!("${name}"))
    };
    for (names, change) in [
        (
            &handover.withdrawn,
            "removed from the sandbox's environment",
        ),
        (
            &handover.stand_ins,
            "set to a placeholder instead of the token",
        ),
    ] {
        let names = Vec::from_iter(names.iter().filter(is_missed).map(shown));
        let verb = if names.len() == 1 { "is" } else { "are" };
        changes
            .extend((!names.is_empty()).then(|| format!("{} {verb} {change}", enumerate(&names))));
    }
    changes.extend(plan.losses());
    (!changes.is_empty()).then(|| {
        Draft::new(Heading::Launch, Reason::LaunchChanged(changes))
            .always_shown(true)
            .step(
                "add --ignore launch-changed to accept this, or launch without --login, --expose and --token",
                "Without those options, `run` takes nothing away from the sandbox.",
            )
    })
}
