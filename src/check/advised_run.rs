//! `run` as a fix. The launch is planned and checked in memory, with the safest option for each
//! login, so that it is offered only for the findings that it mends.

use std::collections::BTreeSet;

use anyhow::Result;

use super::options::{BY_PROXY, allowing, hosts_to_open, price_of_exposing};
use super::{Advice, Context, Finding, Fix, FixKind, Id, Severity};
use crate::model::FailClosed;
use crate::plan::{Choices, Inputs, Plan, Requested, plan};
use crate::projection::Start;
use crate::sandbox::LaunchPolicy;
use crate::secret::Host;

/// With more hosts than this, the advised command says `all`.
const MAX_NAMED: usize = 2;

fn is_loud(finding: &Finding) -> bool {
    finding.level() > Severity::Note || finding.id == Id::InstallBlocked
}

pub(super) fn offer(advice: &Advice<'_>, findings: &mut [Finding]) {
    if !findings.iter().any(is_loud) {
        return;
    }
    // A launch that cannot be planned is not offered.
    let Ok(Some((fix, remaining))) = try_launch(advice) else {
        return;
    };
    let same: BTreeSet<_> = remaining.iter().flat_map(identities).collect();
    let stands_alone = |id| {
        matches!(
            id,
            Id::CredentialHidden
                | Id::CredentialExposed
                | Id::HostBlocked
                | Id::InstallBlocked
                | Id::LaunchChanged
                | Id::LoginRejected
        )
    };
    let others = remaining.iter().filter(|finding| !stands_alone(finding.id));
    let in_its_place: BTreeSet<_> = others
        .map(|finding| (finding.source, finding.ecosystem))
        .collect();
    for finding in findings.iter_mut().filter(|finding| is_loud(finding)) {
        let remains = identities(finding).any(|identity| same.contains(&identity));
        let is_replaced = [finding.source, None]
            .iter()
            .any(|&source| in_its_place.contains(&(source, finding.ecosystem)));
        let is_mended = match finding.id {
            Id::TokenUnset => false,
            Id::CredentialExposed | Id::HostBlocked | Id::InstallBlocked => !remains,
            _ => !remains && !is_replaced,
        };
        if is_mended {
            finding.fixes.retain(|fix| fix.kind != FixKind::Ignore);
            finding.fixes.insert(0, fix.clone());
        }
    }
}

/// What makes two findings the same, once for each of its ecosystems.
fn identities(finding: &Finding) -> impl Iterator<Item = impl Ord + use<>> {
    let shared = finding.shared_by.iter().copied().map(Some);
    let ecosystems = shared.chain([finding.ecosystem]);
    ecosystems.map(|own| {
        (
            finding.id as usize,
            finding.source,
            finding.host.clone(),
            own,
        )
    })
}

/// The fix, and the findings that it leaves. None where the launcher takes no overlay.
fn try_launch(advice: &Advice<'_>) -> Result<Option<(Fix, Vec<Finding>)>> {
    let own = advice.inputs();
    let Some(words) = advice.wording().run_words.clone() else {
        return Ok(None);
    };
    let started = own.sandbox.started_by(words)?;
    let sandbox = &started;
    if !sandbox.facts.takes_overlay {
        return Ok(None);
    }
    let nothing = BTreeSet::new();
    let sources = own.view.sources().iter();
    let visibilities = Vec::from_iter(sources.map(|source| {
        own.view
            .outside
            .visibility(source, &*started.policy, &nothing)
    }));
    let mut view = own.view.clone();
    (view.policy, view.visibilities) = (LaunchPolicy::new(sandbox), &visibilities);
    if view.request.fail_closed != FailClosed::Never {
        view.request.fail_closed = FailClosed::Always;
    }
    let opened = hosts_to_open(&view, sandbox);
    let choices = Choices {
        allow_host: opened
            .iter()
            .cloned()
            .chain(own.choices.allow_host.clone())
            .collect(),
        asks_safest: true,
        ..own.choices.clone()
    };
    let plan = plan(
        Inputs {
            view,
            sandbox,
            caches: None,
            tokens: Vec::new(),
            choices,
            observed: Default::default(),
        }
        .started_by(Start::Run),
    )?;
    let view = plan.view();
    let of_launch = Advice::of_launch(&plan, advice.wording());
    let mut remaining = super::find(&Context {
        plan: Some(&plan),
        view: &view,
        projection: Some(&plan.projection),
        advice: &of_launch,
        skips_notes: true,
    });
    remaining.retain(is_loud);
    let fix = Fix {
        kind: FixKind::Run,
        ..Fix::command(command(advice, &plan, &opened), effect(&plan, &opened))
    };
    Ok(Some((fix, remaining)))
}

fn command(advice: &Advice<'_>, plan: &Plan<'_>, opened: &[Host]) -> String {
    let (view, wording) = (&plan.inputs.view, advice.wording());
    let mut words = vec!["registry-preflight run".to_owned()];
    words.extend_from_slice(&wording.run_options);
    words.extend((!opened.is_empty()).then(|| allowing(view, opened)));
    for option in [Requested::Login, Requested::Expose] {
        let hosts: BTreeSet<&Host> = plan
            .logins
            .iter()
            .filter(|login| login.requested == Some(option))
            .map(|login| &login.host)
            .collect();
        let mut private = plan.logins.iter().filter(|login| login.is_private);
        // `--expose all` must expose nothing that the project can do without.
        if hosts.len() > MAX_NAMED
            && (option == Requested::Login || private.all(|login| login.requested.is_some()))
        {
            words.push(format!("{} all", option.option()));
        } else {
            words.extend(hosts.iter().map(|host| {
                format!(
                    "{} {}",
                    option.option(),
                    view.request.shell.word(host.as_str())
                )
            }));
        }
    }
    words.push(wording.launcher.clone());
    words.join(" ")
}

fn effect(plan: &Plan<'_>, opened: &[Host]) -> String {
    let asked = |option| {
        plan.logins
            .iter()
            .find(|login| login.requested == Some(option))
    };
    let mut sentences = Vec::new();
    sentences.extend(
        (!opened.is_empty()).then(|| "It opens those hosts alone, for that launch.".to_owned()),
    );
    sentences.extend(asked(Requested::Login).map(|_| BY_PROXY.to_owned()));
    if let Some(login) = asked(Requested::Expose) {
        let (why, price) = price_of_exposing(plan, login);
        sentences.push(format!("It takes --expose{why}. {price}"));
    }
    if sentences.is_empty() {
        return "It changes the sandbox for that launch alone.".to_owned();
    }
    sentences.join("\n")
}
