//! Works out what each option would do for each login: where its copies are, whether the proxy can
//! carry it, and what hiding its files would cost.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::handover::{Hiding, Hidings};
use super::login::{is_in_a_readable_file, passes};
use super::obstacles::{Clients, find_proxies};
use super::trial::try_hiding;
use super::{Inputs, Login};
use crate::model::{Place, Source, Supply};
use crate::secret::Secret;

pub(super) fn survey(inputs: &Inputs<'_>, logins: &mut [Login<'_>]) -> Result<Hidings> {
    find_copies(inputs, logins);
    let wanted = |login: &Login<'_>| {
        login.requested.is_some() || (login.is_private && !inputs.delivery().edits_profile)
    };
    let has_to_move = |login: &Login<'_>| {
        login.is_readable || (inputs.takes_overlay() && (!login.works || login.is_replaced))
    };
    if !logins
        .iter()
        .any(|login| wanted(login) && has_to_move(login))
    {
        return Ok(Hidings::new());
    }
    let clients = Clients::of(&inputs.view);
    find_proxies(inputs, &clients, logins);

    let files = logins
        .iter()
        .filter(|login| wanted(login) && login.cannot_hide.is_none())
        .flat_map(|login| &login.files);
    let mut hidings: Hidings = files.map(|&index| (index, Hiding::default())).collect();
    if hidings.is_empty() && logins.iter().all(|login| login.proxy.is_err()) {
        return Ok(hidings);
    }
    let losses = try_hiding(inputs, &clients, logins, &mut hidings)?;
    for login in logins {
        for index in &login.files {
            match losses.get(index) {
                // A saved deny rule applies to every launch, including those that cannot
                // redirect the client.
                Some(loss) if loss.stops_a_client && inputs.delivery().edits_profile => {
                    login.cannot_hide = Some(loss.as_reason())
                }
                Some(loss) => login.losses.push(loss.clone()),
                None => {}
            }
        }
    }
    Ok(hidings)
}

fn find_copies(inputs: &Inputs<'_>, logins: &mut [Login<'_>]) {
    let view = &inputs.view;
    let mut files_with: BTreeMap<Secret, BTreeSet<usize>> = BTreeMap::new();
    for source in view.sources().iter().filter(|source| source.is_trusted()) {
        for credential in source
            .credentials
            .iter()
            .filter(|credential| is_in_a_readable_file(view, credential))
        {
            let secret = credential
                .secret
                .iter()
                .map(|secret| credential.scheme.core_of(secret));
            secret
                .for_each(|secret| _ = files_with.entry(secret).or_default().insert(source.index));
        }
    }
    let is_asked = inputs.takes_overlay()
        && logins
            .iter()
            .any(|login| login.requested.is_some() || inputs.choices.is_advice);
    let variables = if is_asked {
        view.outside.variables_to_search()
    } else {
        Vec::new()
    };
    let startup_files = if is_asked {
        view.outside.startup_files_to_search()
    } else {
        Vec::new()
    };
    let own_hosts = view.inventory.trusted_hosts();

    for login in logins {
        let mut secrets = login.secrets(view);
        let printed = login
            .command()
            .and_then(|words| inputs.observed.tokens.get(words));
        secrets.extend(printed.cloned());
        let holds_it = |text: &Secret| secrets.iter().any(|secret| secret.is_in(text));
        let own_files = login
            .credentials
            .iter()
            .filter(|credential| is_in_a_readable_file(view, credential));
        let mut files: BTreeSet<usize> = own_files
            .map(|credential| credential.entry.source)
            .collect();
        files.extend(
            secrets
                .iter()
                .filter_map(|secret| files_with.get(secret))
                .flatten(),
        );
        let copies = variables
            .iter()
            .filter(|(_, text)| holds_it(text))
            .map(|(name, _)| *name);
        let names = login
            .own_variables(view)
            .filter(|name| view.outside.is_set(name))
            .chain(copies);
        let names: BTreeSet<String> = names.map(str::to_owned).collect();
        let is_open =
            |name: &String| passes(view, name) && view.policy.masked_variable(name).is_none();

        login.is_readable = !files.is_empty() || names.iter().any(is_open);
        login.works = login.works(view);
        login.is_injected = view.is_injected(Some(&login.host), login.ecosystem);
        login.is_available = is_available(inputs, login);
        login.is_reachable = inputs.reaches(&login.host, own_hosts.contains(&login.host));
        login.cannot_hide = files
            .iter()
            .find_map(|&index| why_unhidable(inputs, &view.sources()[index]));
        login.startup_files = startup_files
            .iter()
            .filter(|(_, text)| holds_it(text))
            .map(|(file, _)| file.clone())
            .collect();
        login.files = files;
        login.variables = names;
    }
}

fn is_available(inputs: &Inputs<'_>, login: &Login<'_>) -> bool {
    let has_value = match login.value.as_ref().map(|value| &value.supply) {
        None => false,
        // A profile is edited for later launches, in which the variable may be set.
        Some(Supply::Variable(name)) => {
            inputs.view.outside.is_set(name) || inputs.delivery().edits_profile
        }
        Some(Supply::Command(words)) => !inputs.observed.failed_commands.contains_key(words),
        Some(Supply::Source(_)) => true,
    };
    has_value && inputs.sandbox.facts.refuses_tokens.is_none()
}

fn why_unhidable(inputs: &Inputs<'_>, source: &Source) -> Option<String> {
    let exposure = inputs.view.visibility(source).exposure.as_ref()?;
    let why = if !inputs.takes_overlay() && !inputs.delivery().edits_profile {
        "this launcher can only be configured through its profile"
    } else if source.format.does_other_work || source.place == Place::Workdir {
        "the sandbox needs its other settings"
    } else if exposure.is_opted_in {
        "your profile grants access to that file by name"
    } else if exposure.is_unconfined {
        "the sandbox is turned off"
    } else if !exposure.is_closable() {
        "one of your own rules grants access to it"
    } else {
        return None;
    };
    Some(format!(
        "{} cannot be hidden, as {why}",
        inputs.view.name_of(source)
    ))
}
