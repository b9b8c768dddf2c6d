//! What a plan's logins call for: a finding for each that was asked for and stays where it is, for
//! each copy that is left inside, and `launch-changed` for what their routes cost.

use std::collections::BTreeSet;

use super::{Finding, Fix, Id, Severity};
use crate::model::Ecosystem;
use crate::plan::{Login, Plan, Requested, Route};
use crate::projection::SandboxView;
use crate::secret::{Host, Label};
use crate::text::enumerate;

const FAILS: &str = "Installs that need it will fail with 401 or 403.";
const IS_READABLE: &str = "Any code in the sandbox can read it there.";

type Registries = BTreeSet<(Host, Ecosystem)>;

pub(super) fn check(view: &SandboxView<'_>, plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    let asked = || plan.logins.iter().filter(|login| login.requested.is_some());
    let reported = show_what_was_asked(plan, findings);
    show_stopped_clients(view, plan, findings);
    for login in asked() {
        let about = |finding: Finding| Finding {
            host: Some(login.host.clone()),
            ecosystem: Some(login.ecosystem),
            is_always_shown: true,
            ..finding
        };
        let is_reported = reported.contains(&(login.host.clone(), login.ecosystem));
        findings.extend(undelivered(view, plan, login, is_reported).map(about));
        findings.extend(copies_inside(view, plan, login).into_iter().map(about));
    }
    findings.extend(
        plan.logins
            .iter()
            .filter_map(|login| configured_and_unasked(view, login)),
    );
    findings.extend(launch_changed(plan));
}

pub(super) fn is_about_a_login(finding: &Finding) -> bool {
    finding.is_about_a_missing_login() || finding.id == Id::CredentialExposed
}

fn registries_of(finding: &Finding) -> Registries {
    let host = finding.host.as_ref().filter(|_| is_about_a_login(finding));
    let with_host = |ecosystem| Some((host?.clone(), ecosystem));
    finding.ecosystems().filter_map(with_host).collect()
}

/// Marks the findings on logins that an option named, and gives their registries.
fn show_what_was_asked(plan: &Plan<'_>, findings: &mut [Finding]) -> Registries {
    let with = |asked: Option<Requested>| -> Registries {
        let logins = plan.logins.iter().filter(|login| {
            asked.map_or(login.requested.is_some(), |asked| {
                login.requested == Some(asked)
            })
        });
        logins
            .map(|login| (login.host.clone(), login.ecosystem))
            .collect()
    };
    let (asked, exposed) = (with(None), with(Some(Requested::Expose)));
    let keeps_all_out = plan
        .inputs
        .choices
        .login
        .iter()
        .any(|selector| selector.place.is_none());
    let mut reported = Registries::new();
    for finding in findings {
        let registries = registries_of(finding);
        let is_in_variable = finding.id == Id::CredentialExposed
            && finding.file.is_none()
            && finding.variable.is_some();
        // A token in a variable is only a note, unless the user wants every token outside.
        if keeps_all_out && is_in_variable && registries.is_disjoint(&exposed) {
            finding.severity = Severity::Error;
        }
        if !registries.is_disjoint(&asked) && finding.level() > Severity::Note {
            finding.is_always_shown = true;
            reported.extend(registries);
        }
    }
    reported
}

/// Failing closed is the one way in which a launch may do less than it would without the tool.
fn show_stopped_clients(view: &SandboxView<'_>, plan: &Plan<'_>, findings: &mut [Finding]) {
    let mut stopped = Registries::new();
    for source in view.sources() {
        let stopping = source
            .mappings
            .iter()
            .filter(|mapping| plan.projection.stops(mapping.entry));
        stopped.extend(
            stopping.filter_map(|mapping| Some((mapping.host.clone()?, source.client().ecosystem))),
        );
    }
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.level() > Severity::Note)
    {
        if !registries_of(finding).is_disjoint(&stopped) && finding.id != Id::CredentialExposed {
            finding.is_always_shown = true;
            finding.consequence += " So will public ones, which --no-fail-closed lets go on.";
        }
    }
}

fn undelivered(
    view: &SandboxView<'_>,
    plan: &Plan<'_>,
    login: &Login<'_>,
    is_reported: bool,
) -> Option<Finding> {
    let (host, asked) = (&login.host, login.requested?);
    let heading = format!("The login for {host}");
    if let Some(why) = login
        .command()
        .and_then(|words| plan.inputs.observed.failed_commands.get(words))
    {
        let subject = format!("the token command for {host} gave no token: {why}");
        return Some(Finding::new(Id::TokenUnset, heading, subject, FAILS));
    }
    let is_where_it_may_be = login.works
        && (!login.is_readable || (asked == Requested::Expose && login.files.is_empty()));
    let is_refused = plan.inputs.sandbox.facts.refuses_tokens.is_some();
    let is_kept_out =
        asked == Requested::Login && plan.inputs.choices.login.iter().any(|own| own.is_typed);
    if login.new_route.is_some()
        || is_reported
        || (is_where_it_may_be && !login.is_replaced)
        || (login.has_typed_token() && !is_refused)
        || (login.given.is_some() && !is_refused && !is_kept_out)
    {
        return None;
    }
    Some(
        match login
            .supplying_variable()
            .filter(|name| !view.outside.is_set(name) && !is_refused)
        {
            Some(name) => {
                let fix = Fix::new(
                    format!("export {name} before this runs"),
                    "The login can then be delivered.",
                );
                let finding = Finding::new(
                    Id::TokenUnset,
                    heading,
                    format!("${name} is unset or empty"),
                    format!("The token for {host} was left out."),
                );
                Finding {
                    variable: Some(name.to_owned()),
                    ..finding
                }
                .fixed_by([Some(fix)])
            }
            None if (login.works || login.given.is_some()) && login.is_readable => {
                let why = login
                    .why_not_by_proxy()
                    .unwrap_or("it cannot be moved".to_owned());
                Finding::new(
                    Id::CredentialExposed,
                    heading,
                    format!("it stays inside, since {why}"),
                    IS_READABLE,
                )
                .fixed_by([Some(read_only())])
            }
            None => Finding::new(Id::CredentialHidden, heading, "it stays out", FAILS).fixed_by([]),
        },
    )
}

/// A login of the config file has no source, so no other check speaks of it.
fn configured_and_unasked(view: &SandboxView<'_>, login: &Login<'_>) -> Option<Finding> {
    let is_left = login.requested.is_none() && login.credentials.is_empty() && login.is_available;
    let is_forwarded = view
        .request
        .tokens
        .iter()
        .any(|token| token.host == login.host);
    (is_left && !is_forwarded && !login.works).then(|| {
        let finding = Finding::new(
            Id::CredentialHidden,
            "The config file",
            format!("its login for {} stays out", login.host),
            FAILS,
        );
        Finding {
            host: Some(login.host.clone()),
            ecosystem: Some(login.ecosystem),
            ..finding
        }
        .fixed_by([])
    })
}

fn read_only() -> Fix {
    Fix::new("use a read-only token", "It is all that the sandbox needs.")
}

/// The copies that are no sources, and that the plan cannot take away.
fn copies_inside(view: &SandboxView<'_>, plan: &Plan<'_>, login: &Login<'_>) -> Vec<Finding> {
    let (host, handover) = (&login.host, &plan.handover);
    let mut findings = Vec::new();
    if login.new_route == Some(Route::Variable) {
        return findings;
    }
    for file in &login.startup_files {
        let Some(exposure) = view.policy.exposure(file) else {
            continue;
        };
        let name = view.outside.abbreviate(file);
        let finding = Finding::new(
            Id::CredentialExposed,
            format!("{name} is readable in the sandbox"),
            format!("it holds the token for {host}"),
            IS_READABLE,
        );
        let moving = Fix::new(
            format!("take the token out of {name}"),
            "A token command in the config file can fetch it from a password manager.",
        );
        let hiding = Fix::editing(
            &exposure.closing,
            "The sandbox's shells then start without that file.",
        );
        findings.push(
            Finding {
                file: Some(file.clone()),
                field: Some(exposure.field),
                ..finding
            }
            .fixed_by([Some(moving), hiding]),
        );
    }
    let is_left = |name: &&String| {
        let is_replaced = handover.stand_ins.contains(*name)
            || plan
                .projection
                .exports
                .iter()
                .any(|export| export.name == **name);
        !is_replaced
            && view.policy.variable(name).is_none()
            && view.policy.masked_variable(name).is_none()
    };
    for name in login
        .variables
        .iter()
        .filter(|_| login.new_route.is_some())
        .filter(is_left)
    {
        let subject = format!("it holds the token for {host}, and another login needs it");
        let finding = Finding::new(
            Id::CredentialExposed,
            format!("${name} passes into the sandbox"),
            subject,
            IS_READABLE,
        );
        let fix = Fix::new(
            "give that other registry a token of its own",
            "This one then stays outside.",
        );
        findings.push(
            Finding {
                variable: Some(name.clone()),
                ..finding
            }
            .fixed_by([Some(fix)]),
        );
    }
    findings
}

fn launch_changed(plan: &Plan<'_>) -> Option<Finding> {
    let (before, handover) = (&plan.inputs.view, &plan.handover);
    plan.launch.as_ref()?;
    let mut changes = plan.inputs.sandbox.side_effects(&plan.overlay);
    let is_missed = |name: &&String| {
        before.policy.variable(name).is_none()
            && plan
                .projection
                .exports
                .iter()
                .all(|export| export.name != **name)
    };
    let shown = |name: &String| {
        Label::name(name).map_or("a variable".to_owned(), |name| format!("${name}"))
    };
    // Its client needs the proxy's CA in its place, so nothing is lost with it.
    let stale = handover.proxy.and_then(|proxy| proxy.stale_ca_variable);
    let is_missed = |name: &&String| is_missed(name) && Some(name.as_str()) != stale;
    for (names, change) in [
        (&handover.withdrawn, "taken away"),
        (&handover.stand_ins, "given a stand-in for the token"),
    ] {
        let names = Vec::from_iter(names.iter().filter(is_missed).map(shown));
        if !names.is_empty() {
            changes.push(format!(
                "{} {} {change}",
                enumerate(&names),
                if names.len() == 1 { "is" } else { "are" }
            ));
        }
    }
    let exposed = plan.logins.iter().filter(|login| {
        login.requested == Some(Requested::Expose)
            && login.new_route.is_some()
            && login.cannot_hide.is_none()
    });
    let losses = exposed.filter_map(|login| login.loss.as_ref());
    changes.extend(BTreeSet::from_iter(
        losses.map(|loss| format!("hiding {} will {}", loss.file, loss.effect)),
    ));
    if changes.is_empty() {
        return None;
    }
    let finding = Finding::new(
        Id::LaunchChanged,
        "This launch",
        changes.join("; "),
        "It comes with the option that you gave.",
    );
    let fix = Fix::new(
        "leave the option out, or accept that with --ignore launch-changed",
        "With no option, run only adds.",
    );
    Some(
        Finding {
            is_always_shown: true,
            ..finding
        }
        .fixed_by([Some(fix)]),
    )
}
