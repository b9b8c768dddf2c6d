//! Makes one trial projection in which every file that holds a login is hidden. The trial shows
//! which logins the proxy can really carry, and what hiding each file would break.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::handover::Hidings;
use super::login::Loss;
use super::obstacles::Clients;
use super::stage::Stage;
use super::{Handover, Inputs, Login, Requested, Route, overlay};
use crate::model::{COMMENTED, Client, Credential, Importance, Owner, Source};
use crate::projection::{Part, Projection, Refusal, SandboxView, Status, stops_at};
use crate::sandbox::Carrier;
use crate::secret::Host;
use crate::text::enumerate;

/// Hides the files in memory, with every login on its best route, and looks at the projection that results.
pub(super) fn try_hiding(
    inputs: &Inputs<'_>,
    clients: &Clients<'_>,
    logins: &mut [Login<'_>],
    hidings: &mut Hidings,
) -> Result<BTreeMap<usize, Loss>> {
    let best = |login: &Login<'_>| match login.proxy {
        _ if !login.is_available => None,
        Ok(_) => Some(Route::Proxy),
        Err(_) => Some(Route::Variable),
    };
    let routes: Vec<Option<Route>> = logins.iter().map(best).collect();
    let handover = Handover::new(
        inputs,
        logins,
        &routes,
        hidings.keys().map(|&index| (index, false)).collect(),
    );
    let stage = Stage::new(inputs, &overlay::for_logins(inputs, &handover), &handover)?;
    let folder = inputs.base_folder();
    let projection = stage.project(inputs, &handover, &folder);
    let trial = Trial {
        view: stage.view(inputs, &handover, &folder),
        projection,
        before: &inputs.view,
    };

    let clear_copies = trial.clear_copies(&handover);
    for (login, route) in logins.iter_mut().zip(&routes) {
        if *route == Some(Route::Proxy)
            && let Some(obstacle) = trial.obstacle(login, &clear_copies)
        {
            login.proxy = Err(obstacle);
        }
    }
    let entries = logins.iter().enumerate().flat_map(|(index, login)| {
        login
            .credentials
            .iter()
            .map(move |credential| (credential.entry.id, index))
    });
    let login_of: BTreeMap<usize, usize> = entries.collect();

    let mut losses = BTreeMap::new();
    for (&index, hiding) in hidings {
        let source = &inputs.view.sources()[index];
        let stopping = trial.stopped_clients(source);
        let installed = stopping
            .iter()
            .filter(|client| clients.is_installed(client));
        let mut stopped = Vec::from_iter(installed.map(|client| client.title));
        let beside = inputs
            .view
            .sources()
            .iter()
            .filter(|other| lies_beside(other, source) && !inputs.view.is_hidden(other));
        let beside = Vec::from_iter(beside);
        let login_of = |credential: &Credential| login_of.get(&credential.entry.id).copied();
        let lost_with = |source: &&Source| {
            let mut credentials = source.credentials.iter();
            trial.lost_entry(source).or_else(|| {
                credentials.find_map(|credential| {
                    trial.lost_login(credential, login_of(credential).map(|index| &logins[index]))
                })
            })
        };
        // If the client is not installed, the folder is hidden only when that breaks nothing.
        hiding.with_folder = !stopping.is_empty()
            && trial.can_hide_folder(source)
            && (!stopped.is_empty() || beside.iter().find_map(lost_with).is_none());
        let mut gone = vec![source];
        if hiding.with_folder {
            stopped.clear();
            gone.extend(beside);
        }
        hiding.logins = gone
            .iter()
            .flat_map(|source| &source.credentials)
            .filter_map(login_of)
            .collect();
        let effect = match stopped.is_empty() {
            false => Some(format!("stop {}", enumerate(&stopped))),
            true => gone.iter().find_map(lost_with),
        };
        let loss = effect.map(|effect| Loss {
            file: inputs.view.name_of(source),
            effect,
            stops_a_client: !stopped.is_empty(),
        });
        losses.extend(loss.map(|loss| (index, loss)));
    }
    Ok(losses)
}

fn lies_beside(other: &Source, source: &Source) -> bool {
    other.index != source.index
        && other.is_trusted()
        && other.path().and_then(Path::parent) == source.path().and_then(Path::parent)
}

struct Trial<'t> {
    before: &'t SandboxView<'t>,
    view: SandboxView<'t>,
    projection: Projection,
}

impl Trial<'_> {
    /// The hosts whose token an export would contain as part of a longer value, which the
    /// sandbox cannot mask.
    fn clear_copies<'h>(&self, handover: &'h Handover) -> BTreeSet<&'h Host> {
        let composed = self
            .projection
            .exports
            .iter()
            .filter(|export| !matches!(export.value[..], [Part::Variable(_)]));
        let names: BTreeSet<&str> = composed
            .flat_map(|export| &export.value)
            .filter_map(Part::variable)
            .collect();
        handover
            .for_proxy()
            .filter(|variable| names.contains(variable.name.as_str()))
            .map(|variable| &variable.host)
            .collect()
    }

    fn obstacle(&self, login: &Login<'_>, clear_copies: &BTreeSet<&Host>) -> Option<String> {
        let proxy = login.proxy.as_ref().ok()?;
        let is_sent = |credential: &&Credential| {
            self.projection.status(credential.entry) != Status::Untouched
        };
        let is_unsent = proxy.carrier == Carrier::Placeholder
            && !login.credentials.is_empty()
            && !login.credentials.iter().any(is_sent);
        if is_unsent || clear_copies.contains(&login.host) {
            return Some(
                "the client cannot send the placeholder that the sandbox's proxy would replace"
                    .to_owned(),
            );
        }
        let pins_a_bundle = |source: &&Source| {
            let keeps_it =
                source.path().is_some() || source.client().proxy_support.keeps_own_authority;
            source.is_trusted()
                && keeps_it
                && source.format.shares_a_client(login.format)
                && self
                    .view
                    .authority_in_effect(source, Some(&self.projection))
                    .is_some()
        };
        let source = self.view.sources().iter().find(pins_a_bundle)?;
        Some(format!(
            "{} sets its own CA file, so the client would reject the proxy's certificate",
            self.view.name_of(source)
        ))
    }

    fn stopped_clients(&self, source: &Source) -> &'static [&'static Client] {
        match &self.view.visibility(source).barrier {
            Some(barrier)
                if self
                    .projection
                    .stops_clients_at(&self.view, source, barrier.mask) =>
            {
                source.format.aborts
            }
            _ => &[],
        }
    }

    fn can_hide_folder(&self, source: &Source) -> bool {
        let exposure = self.before.visibility(source).exposure.as_ref();
        let goes_on = exposure.is_some_and(|exposure| {
            !stops_at(source.format, exposure.closed_mask.in_closed_folder())
        });
        goes_on
            && source
                .path()
                .is_some_and(|path| self.before.policy.sandbox.can_hide_with_folder(path))
    }

    /// Describes a mapping or setting of the source that works today, and that would be lost by
    /// hiding the source.
    fn lost_entry(&self, source: &Source) -> Option<String> {
        if self.before.is_hidden(source) || source.is_shadowed {
            return None;
        }
        let is_refused = |entry| {
            matches!(
                self.projection.status(entry),
                Status::Refused(Refusal::Flawed(_) | Refusal::NeedsLogin | Refusal::Forwards)
                    | Status::FileUnreachable
            )
        };
        if let Some(mapping) = source
            .mappings
            .iter()
            .find(|mapping| mapping.flaw().is_some() || is_refused(mapping.entry))
        {
            return Some(format!(
                "lose the registry on line {}",
                mapping.entry.line.unwrap_or(1)
            ));
        }
        let mut settings = source.lost_settings();
        settings.extend(
            source
                .settings
                .iter()
                .filter(|setting| is_refused(setting.entry))
                .map(|setting| setting.key.to_string()),
        );
        if !settings.is_empty() {
            return Some(format!("lose {}", enumerate(&settings)));
        }
        let ecosystem = Some(source.client().ecosystem);
        let exports = self
            .projection
            .exports
            .iter()
            .filter(|export| export.ecosystem == ecosystem && export.text().is_some());
        let mut barriers = exports
            .filter(|export| !export.extends_list())
            .filter_map(|export| Some((export, export.barrier(&self.view.policy)?)));
        let (export, _) =
            barriers.find(|(_, barrier)| barrier.rule().is_some() || barrier.edits.is_empty())?;
        Some(format!(
            "lose its registries, as the profile blocks {}",
            export.name
        ))
    }

    /// Describes the loss of this credential, if it works today and the proxy cannot carry it.
    fn lost_login(&self, credential: &Credential, login: Option<&Login<'_>>) -> Option<String> {
        let line = credential.entry.line.unwrap_or(1);
        let is_kept_by_reference =
            credential.reference().is_some() && !credential.is_in_url() && !credential.needs_name();
        // A project's file must not be able to keep a token readable.
        if is_kept_by_reference
            || credential.is_projects_copy
            || credential.is_placed_by_workdir
            || credential.key == COMMENTED
            || self.before.loses(credential)
            || self.before.source_of(credential.entry).is_shadowed
        {
            return None;
        }
        let Some(login) = login else {
            return Some(format!("lose the secret on line {line}"));
        };
        // curl and git read such a login too, and they cannot use a placeholder.
        let is_for_any_program = matches!(credential.owner, Owner::Machine(_))
            && credential.importance == Importance::Minor;
        let can_follow = login.proxy.as_ref().is_ok_and(|proxy| {
            proxy.gives_back.is_none()
                && login.is_available
                && !(is_for_any_program && proxy.is_read_only)
        });
        let is_exposed = login.requested == Some(Requested::Expose) && login.is_available;
        (login.is_reachable && !login.is_injected && !can_follow && !is_exposed)
            .then(|| format!("lose the login for {}", login.host))
    }
}
