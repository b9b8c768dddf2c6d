//! The first fix at a launch through `run` or a hook: the safest option that would work for the
//! login or host.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::commands::fix_command;
use super::finding::Finding;
use super::fix::{Fix, FixKind};
use super::id::Id;
use crate::model::{Ecosystem, Reach};
use crate::plan::{Login, Plan, Requested};
use crate::projection::SandboxView;
use crate::sandbox::{Edit, Sandbox};
use crate::secret::Host;

/// Limits how many logins of one host are compared for each finding.
const MOST_ON_A_HOST: usize = 64;

/// Finds the option that fixes a finding of this launch.
pub(super) struct OptionFixes<'p> {
    plan: &'p Plan<'p>,
    /// The logins that the plan leaves where they are.
    logins: BTreeMap<(&'p Host, Ecosystem), &'p Login<'p>>,
    /// The logins that have only a name, such as a Gradle property, by their source and line.
    named: BTreeMap<(usize, Option<u32>), &'p Login<'p>>,
    offline: OnceCell<Vec<Host>>,
}

impl<'p> OptionFixes<'p> {
    pub fn new(plan: &'p Plan<'p>) -> Self {
        let (mut logins, mut named) = (BTreeMap::new(), BTreeMap::new());
        for login in plan.logins.iter().filter(|login| login.new_route.is_none()) {
            logins.insert((&login.host, login.ecosystem), login);
            for credential in login.credentials.iter().filter(|_| !login.has_address) {
                named.insert((credential.entry.source, credential.entry.line), login);
            }
        }
        Self {
            plan,
            logins,
            named,
            offline: OnceCell::new(),
        }
    }

    pub fn fix_for(&self, finding: &Finding, is_projects_host: bool) -> Option<Fix> {
        let plan = self.plan;
        let offline = self
            .offline
            .get_or_init(|| hosts_to_open(&plan.inputs.view, plan.inputs.sandbox));
        let login = self
            .login_of(finding)
            .filter(|login| plan.launch.is_some() || login.requested.is_none());
        login
            .and_then(|login| for_login(plan, login, finding, offline))
            .or_else(|| for_host(plan, finding, offline, is_projects_host))
            .or_else(|| for_profile(plan, finding).filter(|_| !is_projects_host))
    }

    fn login_of(&self, finding: &Finding) -> Option<&'p Login<'p>> {
        let (at, sources) = (&finding.at, self.plan.inputs.view.sources());
        let is_users = at.source.is_none_or(|index| sources[index].is_trusted());
        let logins = at
            .ecosystems
            .iter()
            .filter_map(|&own| self.logins.get(&(at.host.as_ref()?, own)).copied());
        // Of logins that share an entry, the one that the proxy cannot carry decides the option.
        let login = logins.min_by_key(|login| login.proxy.is_ok());
        let login = login.or_else(|| self.named.get(&(at.source?, at.line)).copied());
        login.filter(|_| finding.is_about_a_login() && is_users)
    }
}

/// The hosts that `--allow-host` must name if the sandbox's network is off: the user's
/// registries and the public ones, for the ecosystems in use.
pub(super) fn hosts_to_open(view: &SandboxView<'_>, sandbox: &Sandbox) -> Vec<Host> {
    let trusted = view.inventory.trusted_hosts();
    let mut hosts: Vec<Host> = view
        .private_hosts(&|ecosystem| view.usage.concerns(ecosystem))
        .into_iter()
        .filter(|host| trusted.contains(host))
        .cloned()
        .collect();
    let mut clients = view.usage.in_use.clone();
    if clients.is_empty() {
        clients.extend(
            view.sources()
                .iter()
                .filter(|source| source.private_hosts().next().is_some())
                .map(|source| source.client()),
        );
    }
    let mirrored: BTreeSet<_> = view
        .sources()
        .iter()
        .filter(|source| {
            source
                .mappings
                .iter()
                .any(|mapping| mapping.is_private && mapping.reach == Reach::All)
        })
        .map(|source| source.client().ecosystem)
        .collect();
    let public = clients
        .iter()
        .filter(|client| !mirrored.contains(&client.ecosystem))
        .flat_map(|client| client.public_hosts);
    hosts.extend(
        BTreeSet::from_iter(public)
            .into_iter()
            .map(|name| Host::fixed(name)),
    );
    hosts.retain(|host| {
        view.policy
            .host(host)
            .is_some_and(|barrier| barrier.is_deliberate && sandbox.can_lift(&barrier))
    });
    hosts
}

pub(super) fn allowing(view: &SandboxView<'_>, hosts: &[Host]) -> String {
    let names = Vec::from_iter(hosts.iter().map(Host::as_str));
    format!("--allow-host {}", view.request.shell.word(&names.join(",")))
}

fn opening(plan: &Plan<'_>, hosts: &[Host]) -> Fix {
    Fix::new(
        format!("add {}", allowing(&plan.inputs.view, hosts)),
        "Any code in the sandbox can then reach those hosts.",
    )
}

fn for_login(
    plan: &Plan<'_>,
    login: &Login<'_>,
    finding: &Finding,
    offline: &[Host],
) -> Option<Fix> {
    if plan.inputs.failure_of_command(login).is_some() {
        return Some(Fix::running_token_command());
    }
    if let Some(why) = &plan.inputs.sandbox.facts.refuses_tokens {
        return Some(Fix::new(
            format!("start the session in the foreground, because {why}"),
            "--expose can then pass the token to it.",
        ));
    }
    if plan.launch.is_some() && !login.is_reachable && offline.contains(&login.host) {
        // No login option can help while the host is blocked.
        return Some(opening(plan, offline));
    }
    if login.value.is_none() && finding.id() != Id::CredentialExposed {
        let action = "set `variable` or `command` for this registry in ~/.config/registry-preflight/config.toml, then add --expose";
        return Some(Fix::new(
            action,
            match login.is_placed_by_project {
                true => {
                    "The token in your file is not used, because only the project says that it belongs to this host."
                }
                false => "Your file does not hold the token itself, so there is none to pass on.",
            },
        ));
    }
    let option = login.safest_option().filter(|option| {
        login.requested != Some(*option) && login.requested != Some(Requested::Expose)
    })?;
    // The project must not choose the host in an option that people paste.
    let host = if login.is_placed_by_project {
        "HOST".to_owned()
    } else {
        plan.inputs.view.request.shell.word(login.host.as_str())
    };
    let action = match &plan.launch {
        Some(_) if login.requested.is_some() => format!(
            "add {} {host}, which overrides --login for that host",
            option.option()
        ),
        Some(_) => format!("add {} {host}", option.option()),
        None if plan.inputs.sandbox.facts.takes_overlay => format!(
            "launch through `registry-preflight run {} {host}`",
            option.option()
        ),
        None => {
            format!("run `registry-preflight --fix --expose {host}` once, then add --expose {host}")
        }
    };
    Some(match option {
        Requested::Login => Fix::new(action, BY_PROXY),
        Requested::Expose => {
            let (why, price) = cost_of_exposing(plan, login);
            Fix::new(action, format!("{price} {why}").trim_end()).of_kind(FixKind::Expose)
        }
    })
}

pub(super) const BY_PROXY: &str =
    "With --login the sandbox's proxy adds the token, which stays outside.";

/// Returns why `--login` is not enough, as a sentence, and what `--expose` costs. The option
/// names a whole host, so any login there that the proxy cannot keep outside decides both.
pub(super) fn cost_of_exposing(plan: &Plan<'_>, login: &Login<'_>) -> (String, String) {
    let first = plan.logins.partition_point(|other| other.host < login.host);
    let of_host = plan.logins[first..]
        .iter()
        .take_while(|other| other.host == login.host);
    let exposed = of_host
        .take(MOST_ON_A_HOST)
        .chain([login])
        .find(|other| other.is_available && !other.has_safe_proxy());
    let why = exposed.unwrap_or(login).why_not_by_proxy();
    let why = why
        .map(|why| format!("--login cannot be used, because {why}."))
        .unwrap_or_default();
    if exposed.is_none() {
        return (why, "With --expose the file is hidden anyway.".to_owned());
    }
    let advice = plan
        .inputs
        .sandbox
        .facts
        .advice_on_exposing
        .map(|advice| format!(" {advice}"));
    let price = "--expose hides the rest of the file, but the sandbox can read that token: use a read-only one.";
    (why + &advice.unwrap_or_default(), price.to_owned())
}

fn for_host(
    plan: &Plan<'_>,
    finding: &Finding,
    offline: &[Host],
    is_projects_host: bool,
) -> Option<Fix> {
    plan.launch.as_ref()?;
    let host = finding
        .at
        .host
        .as_ref()
        .filter(|_| matches!(finding.id(), Id::HostBlocked | Id::InstallBlocked))?;
    if offline.contains(host) {
        return Some(opening(plan, offline));
    }
    let barrier = plan.inputs.view.policy.host(host)?;
    let is_named = plan.overlay.opened.iter().any(|hosts| hosts.covers(host));
    let mut fix = (plan.inputs.sandbox.can_lift(&barrier) && !is_named)
        .then(|| opening(plan, std::slice::from_ref(host)))?;
    if is_projects_host {
        fix.action = format!("{}, but only if you know that host", fix.action).into();
    }
    Some(fix)
}

/// Advises `--fix` for a launch that has no overlay, because only the profile can then allow
/// anything.
fn for_profile(plan: &Plan<'_>, finding: &Finding) -> Option<Fix> {
    let first = finding
        .fixes
        .first()
        .filter(|fix| fix.kind != FixKind::EscapeHatch)?;
    let only_adds = !first.edits.is_empty() && first.edits.iter().all(Edit::is_addition);
    if !only_adds || plan.launch.is_some() || finding.id() == Id::CredentialExposed {
        return None;
    }
    let word = |text: &str| plan.inputs.view.request.shell.word(text);
    let mut words = vec![fix_command(&plan.inputs)];
    for login in plan
        .logins
        .iter()
        .filter(|login| login.requested == Some(Requested::Expose))
    {
        words.push(match &login.given {
            Some(given) => given.option(plan.inputs.view.request.shell),
            None => format!("--expose {}", word(login.host.as_str())),
        });
    }
    words.dedup();
    Some(Fix::new(
        format!("run `{}` once", words.join(" ")),
        "This launcher can only be configured through its profile.",
    ))
}
