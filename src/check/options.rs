//! The fixes for someone who launches through `run` or a hook: the safest option that would really
//! work for this login or host.

use std::collections::{BTreeMap, BTreeSet};

use super::logins::is_about_a_login;
use super::{Finding, Fix, FixKind, Id, Severity};
use crate::model::Reach;
use crate::plan::{Login, Plan, Requested};
use crate::projection::SandboxView;
use crate::sandbox::{Edit, Sandbox};
use crate::secret::Host;

/// Each finding looks at these logins of its host.
const MOST_ON_A_HOST: usize = 64;

pub(super) fn offer(plan: &Plan<'_>, findings: &mut [Finding]) {
    let unmoved = plan.logins.iter().filter(|login| login.new_route.is_none());
    // A login that has only a name, such as a Gradle property, is found by its place in its file.
    let named = unmoved.clone().filter(|login| !login.has_address);
    let named = BTreeMap::from_iter(named.flat_map(|login| {
        let entries = login.credentials.iter().map(|credential| credential.entry);
        entries.map(move |entry| ((Some(entry.source), entry.line), login))
    }));
    let logins: BTreeMap<_, &Login<'_>> = unmoved
        .map(|login| ((Some(&login.host), login.ecosystem), login))
        .collect();
    let offline = hosts_to_open(&plan.inputs.view, &plan.inputs.sandbox);
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.level() > Severity::Note || finding.id == Id::InstallBlocked)
    {
        let is_users = finding
            .source
            .is_none_or(|index| plan.inputs.view.sources()[index].is_trusted());
        // Of logins that share an entry, the one that the proxy cannot carry decides the option.
        let login = finding
            .ecosystems()
            .filter_map(|ecosystem| logins.get(&(finding.host.as_ref(), ecosystem)))
            .min_by_key(|login| login.proxy.is_ok())
            .or(named.get(&(finding.source, finding.line)))
            .filter(|_| is_about_a_login(finding) && is_users);
        let fix = match login {
            Some(login) if plan.launch.is_some() || login.requested.is_none() => {
                for_login(plan, login, finding, &offline)
            }
            _ => None,
        };
        let fix = fix
            .or_else(|| for_host(plan, finding, &offline))
            .or_else(|| for_profile(plan, finding));
        if let Some(fix) = fix {
            finding.fixes.retain(|fix| fix.kind != FixKind::Ignore);
            finding.fixes.insert(0, fix);
        }
    }
}

/// Where the network is off: the user's registries and the public ones, for the ecosystems in use.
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
            .filter_map(|name| Host::parse(name)),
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
        "Everything in the sandbox can then reach that.",
    )
}

fn for_login(
    plan: &Plan<'_>,
    login: &Login<'_>,
    finding: &Finding,
    offline: &[Host],
) -> Option<Fix> {
    if login
        .command()
        .is_some_and(|words| plan.inputs.observed.failed_commands.contains_key(words))
    {
        return Some(Fix::new(
            "run the token command by hand, and log in again if it asks",
            "Its output is not shown here, since it may be a secret.",
        ));
    }
    if let Some(why) = &plan.inputs.sandbox.facts.refuses_tokens {
        return Some(Fix::new(
            format!("launch it in the foreground, since {why}"),
            "--expose then gives it the token.",
        ));
    }
    if plan.launch.is_some() && !login.is_reachable && offline.contains(&login.host) {
        // No option for the login could help before that.
        return Some(opening(plan, offline));
    }
    if login.value.is_none() && finding.id != Id::CredentialExposed {
        let action = "give this registry a command or a variable in registry-preflight's config file, and add --expose";
        return Some(Fix::new(
            action,
            "The file holds no secret that could be handed over.",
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
        Some(_) => format!("add {} {host}", option.option()),
        None if plan.inputs.sandbox.facts.takes_overlay => format!(
            "launch through registry-preflight run {} {host}",
            option.option()
        ),
        None => {
            format!("run `registry-preflight --fix --expose {host}` once, and add --expose {host}")
        }
    };
    Some(match option {
        Requested::Login => Fix::new(action, BY_PROXY),
        Requested::Expose => {
            let (why, price) = price_of_exposing(plan, login);
            Fix {
                kind: FixKind::Expose,
                ..Fix::new(action + &why, price)
            }
        }
    })
}

pub(super) const BY_PROXY: &str = "The sandbox's proxy adds the login, so the token stays outside.";

/// Why it takes `--expose`, as a clause, and what that costs. The option names a whole host, so
/// any login there that the proxy cannot keep outside decides both.
pub(super) fn price_of_exposing(plan: &Plan<'_>, login: &Login<'_>) -> (String, String) {
    let first = plan.logins.partition_point(|other| other.host < login.host);
    let of_host = plan.logins[first..]
        .iter()
        .take_while(|other| other.host == login.host);
    let exposed = of_host.take(MOST_ON_A_HOST).chain([login]).find(|other| {
        let proxy = other.proxy.as_ref();
        other.is_available && !proxy.is_ok_and(|proxy| proxy.gives_back.is_none())
    });
    let why = exposed.unwrap_or(login).why_not_by_proxy();
    let why = why.map(|why| format!(", since {why}")).unwrap_or_default();
    if exposed.is_none() {
        return (why, "The file is then hidden all the same.".to_owned());
    }
    let advice = plan
        .inputs
        .sandbox
        .facts
        .advice_on_exposing
        .map(|advice| format!(" {advice}"));
    let price = format!(
        "The sandbox can then read that one token, so use a read-only one.{}",
        advice.unwrap_or_default()
    );
    (why, price)
}

fn for_host(plan: &Plan<'_>, finding: &Finding, offline: &[Host]) -> Option<Fix> {
    plan.launch.as_ref()?;
    let host = finding
        .host
        .as_ref()
        .filter(|_| matches!(finding.id, Id::HostBlocked | Id::InstallBlocked))?;
    if offline.contains(host) {
        return Some(opening(plan, offline));
    }
    let barrier = plan.inputs.view.policy.host(host)?;
    let is_named = plan.overlay.opened.iter().any(|hosts| hosts.covers(host));
    let mut fix = (plan.inputs.sandbox.can_lift(&barrier) && !is_named)
        .then(|| opening(plan, std::slice::from_ref(host)))?;
    if finding.is_projects_host {
        fix.action = format!("{}, if you know that host", fix.action).into();
    }
    Some(fix)
}

/// With no overlay, the profile itself has to change.
fn for_profile(plan: &Plan<'_>, finding: &Finding) -> Option<Fix> {
    let first = finding
        .fixes
        .first()
        .filter(|fix| fix.kind != FixKind::EscapeHatch)?;
    let only_adds = !first.edits.is_empty() && first.edits.iter().all(Edit::is_addition);
    if !only_adds
        || plan.launch.is_some()
        || finding.is_projects_host
        || finding.id == Id::CredentialExposed
    {
        return None;
    }
    let word = |text: &str| plan.inputs.view.request.shell.word(text);
    let mut words = vec![super::fix_command(&plan.inputs)];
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
        "This launch takes no overlay, so its profile has to change.",
    ))
}
