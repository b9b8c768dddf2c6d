//! `run` as a fix. The launch is planned and checked in memory, with the safest option for each
//! login, so that it is offered only for the findings that it fixes.

use std::collections::BTreeSet;

use super::commands::Wording;
use super::finding::{Draft, Finding};
use super::fix::{Fix, FixKind};
use super::id::Id;
use super::options::{BY_PROXY, allowing, cost_of_exposing, hosts_to_open};
use crate::model::{Ecosystem, FailClosed};
use crate::plan::{Inputs, Plan, Requested, plan};
use crate::projection::{Projection, Start};
use crate::sandbox::LaunchPolicy;
use crate::secret::Host;

/// With more hosts than this, the advised command says `all`.
const MAX_NAMED: usize = 2;

/// The id, the source, the host and one ecosystem of a finding.
type Identity = (Id, Option<usize>, Option<Host>, Option<Ecosystem>);

/// Returns the findings that a launch would have.
pub(super) type CheckLaunch = fn(&Plan<'_>, &Wording) -> Vec<Draft>;

/// The advised `run` command, with what a check of that launch has found.
pub(super) struct AdvisedRun {
    pub fix: Fix,
    pub projection: Projection,
    remaining: BTreeSet<Identity>,
    /// The sources and ecosystems whose mappings or settings would still not arrive.
    unrestored: BTreeSet<(Option<usize>, Option<Ecosystem>)>,
}

impl AdvisedRun {
    /// None if the launcher takes no overlay, or the launch cannot be planned.
    pub fn plan(own: &Inputs<'_>, wording: &Wording, check: CheckLaunch) -> Option<Self> {
        let started = own.sandbox.started_by(wording.run_words.clone()?).ok()?;
        let sandbox = &started;
        if !sandbox.facts.takes_overlay {
            return None;
        }
        let (outside, nothing) = (own.view.outside, BTreeSet::new());
        let sources = own.view.sources().iter();
        let visibilities = Vec::from_iter(
            sources.map(|source| outside.visibility(source, &*started.policy, &nothing)),
        );
        let mut inputs = Inputs {
            sandbox,
            tokens: Vec::new(),
            observed: Default::default(),
            ..own.clone()
        };
        let view = &mut inputs.view;
        (view.policy, view.visibilities) = (LaunchPolicy::new(sandbox), &visibilities);
        if view.request.fail_closed != FailClosed::Never {
            view.request.fail_closed = FailClosed::Always;
        }
        let opened = hosts_to_open(view, sandbox);
        inputs.choices.allow_host.extend_from_slice(&opened);
        inputs.choices.is_advice = true;
        let plan = plan(inputs.started_by(Start::Run)).ok()?;

        let mut drafts = check(&plan, wording);
        drafts.retain(|draft| draft.needs_action());
        let of_projection = drafts
            .iter()
            .filter(|draft| !is_apart_from_projection(draft.id()));
        Some(Self {
            fix: Fix::command(command(&plan, wording, &opened), effect(&plan, &opened))
                .of_kind(FixKind::Run),
            remaining: drafts.iter().flat_map(|draft| identities(draft)).collect(),
            unrestored: of_projection
                .map(|draft| (draft.at.source, draft.at.ecosystems.first().copied()))
                .collect(),
            projection: plan.projection,
        })
    }

    pub fn fixes(&self, finding: &Finding) -> bool {
        let remains = identities(finding)
            .iter()
            .any(|own| self.remaining.contains(own));
        let ecosystem = finding.at.ecosystems.first().copied();
        let is_unrestored = |source| self.unrestored.contains(&(source, ecosystem));
        match finding.id() {
            Id::TokenUnset => false,
            Id::CredentialExposed | Id::HostBlocked | Id::InstallBlocked => !remains,
            _ => !remains && !is_unrestored(finding.at.source) && !is_unrestored(None),
        }
    }
}

/// Whether such a finding says nothing about the mappings and settings of its source.
fn is_apart_from_projection(id: Id) -> bool {
    use Id::*;
    matches!(
        id,
        CredentialHidden
            | CredentialExposed
            | HostBlocked
            | InstallBlocked
            | LaunchChanged
            | LoginRejected
    )
}

fn identities(finding: &Finding) -> Vec<Identity> {
    let at = &finding.at;
    let identity = |ecosystem| (finding.id(), at.source, at.host.clone(), ecosystem);
    match at.ecosystems.is_empty() {
        true => vec![identity(None)],
        false => Vec::from_iter(at.ecosystems.iter().map(|&own| identity(Some(own)))),
    }
}

fn command(plan: &Plan<'_>, wording: &Wording, opened: &[Host]) -> String {
    let view = &plan.inputs.view;
    let mut words = vec!["registry-preflight run".to_owned()];
    words.extend_from_slice(&wording.run_options);
    words.extend((!opened.is_empty()).then(|| allowing(view, opened)));
    let mut private = plan.logins.iter().filter(|login| login.is_private);
    let needs_every_login = private.all(|login| login.requested.is_some());
    for asked in [Requested::Login, Requested::Expose] {
        let logins = plan
            .logins
            .iter()
            .filter(|login| login.requested == Some(asked));
        let mut hosts = BTreeSet::from_iter(logins.map(|login| login.host.as_str()));
        // `--expose all` must expose nothing that the project can do without.
        if hosts.len() > MAX_NAMED && (asked == Requested::Login || needs_every_login) {
            hosts = BTreeSet::from(["all"]);
        }
        let option = |host| format!("{} {}", asked.option(), view.request.shell.word(host));
        words.extend(hosts.into_iter().map(option));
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
    if !opened.is_empty() {
        sentences.push("--allow-host opens only those hosts, and only for that launch.".to_owned());
    }
    sentences.extend(asked(Requested::Login).map(|_| BY_PROXY.to_owned()));
    if let Some(login) = asked(Requested::Expose) {
        let (why, cost) = cost_of_exposing(plan, login);
        sentences.extend([cost, why].into_iter().filter(|text| !text.is_empty()));
    }
    if sentences.is_empty() {
        return "`run` gives the sandbox what installs need, for that launch only.".to_owned();
    }
    sentences.join(" ")
}
