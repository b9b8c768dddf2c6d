//! Works out what each option would do for each login: where its copies are, whether the proxy can
//! carry it, and what hiding its files would cost. The costs come from one trial projection, in
//! which every login has moved and every such file is hidden.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::login::{is_in_a_readable_file, passes};
use super::obstacles::{Clients, find_proxies};
use super::stage::Stage;
use super::{Handover, Login, Route, Site, overlay};
use crate::model::{Credential, Importance, Owner, Place, Source, Supply};
use crate::projection::{Part, Projection, Refusal, SandboxView, Status, stops_at};
use crate::sandbox::Carrier;
use crate::secret::{Host, Secret};
use crate::text::enumerate;

/// What goes with a file of the user's when it is hidden.
#[derive(Default)]
pub(super) struct Hiding {
    /// Its clients would stop at the file alone, so its folder is hidden.
    pub with_folder: bool,
    /// The logins in it, and in the files that go with its folder, by their indices.
    pub logins: BTreeSet<usize>,
}

/// By the index of the source.
pub(super) type Hidings = BTreeMap<usize, Hiding>;

pub(super) fn prospects(site: &Site<'_, '_>, logins: &mut [Login<'_>]) -> Result<Hidings> {
    find_copies(site, logins);
    let wanted =
        |login: &Login<'_>| login.asked.is_some() || (login.is_private && !site.edits_profile());
    let has_to_move = |login: &Login<'_>| {
        login.prospect.is_readable
            || (site.takes_overlay() && (!login.prospect.works || login.is_replaced))
    };
    if !logins
        .iter()
        .any(|login| wanted(login) && has_to_move(login))
    {
        return Ok(Hidings::new());
    }
    let clients = Clients::of(site);
    find_proxies(site, &clients, logins);

    let files = logins
        .iter()
        .filter(|login| wanted(login) && login.prospect.stuck.is_none())
        .flat_map(|login| &login.prospect.files);
    let mut hidings: Hidings = files.map(|&index| (index, Hiding::default())).collect();
    let losses = try_hiding(site, &clients, logins, &mut hidings)?;
    for login in logins {
        for index in &login.prospect.files {
            match losses.get(index) {
                // No later launch could steer the client round a file that the profile hides for good.
                Some(loss) if loss.stops_a_client && site.edits_profile() => {
                    login.prospect.stuck = Some(loss.what.clone())
                }
                Some(loss) => login.prospect.loss = Some(loss.what.clone()),
                None => {}
            }
        }
    }
    Ok(hidings)
}

fn find_copies(site: &Site<'_, '_>, logins: &mut [Login<'_>]) {
    let view = site.view;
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
    let is_asked = site.takes_overlay()
        && logins
            .iter()
            .any(|login| login.asked.is_some() || site.inputs.choices.asks_safest);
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
        let secrets = login.secrets(view);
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

        login.prospect.is_readable = !files.is_empty() || names.iter().any(is_open);
        login.prospect.works = login.works(view);
        login.prospect.is_available = is_available(site, login);
        login.prospect.is_reachable = site.reaches(&login.host, own_hosts.contains(&login.host));
        login.prospect.stuck = files
            .iter()
            .find_map(|&index| why_stuck(site, &view.sources()[index]));
        login.prospect.startup_files = startup_files
            .iter()
            .filter(|(_, text)| holds_it(text))
            .map(|(file, _)| file.clone())
            .collect();
        login.prospect.files = files;
        login.prospect.variables = names;
    }
}

fn is_available(site: &Site<'_, '_>, login: &Login<'_>) -> bool {
    let has_value = match login.value.as_ref().map(|value| &value.supply) {
        None => false,
        // A profile is edited for later launches, which may have the variable.
        Some(Supply::Variable(name)) => site.view.outside.is_set(name) || site.edits_profile(),
        Some(Supply::Command(words)) => !site.inputs.facts.failed_commands.contains_key(words),
        Some(Supply::Source(_)) => true,
    };
    has_value && site.abilities.refuses_tokens.is_none()
}

fn why_stuck(site: &Site<'_, '_>, source: &Source) -> Option<String> {
    let exposure = site.view.visibility(source).exposure.as_ref()?;
    let why = if !site.takes_overlay() && !site.edits_profile() {
        "this launcher takes no overlay"
    } else if source.format.does_other_work || source.place == Place::Workdir {
        "it does other work too"
    } else if exposure.is_opted_in {
        "the profile grants that very file"
    } else if exposure.is_unconfined {
        "the sandbox is off"
    } else if !exposure.is_closable() {
        "a grant of yours would have to go"
    } else {
        return None;
    };
    Some(format!(
        "{} cannot be hidden: {why}",
        name_of(site.view, source)
    ))
}

fn name_of(view: &SandboxView<'_>, source: &Source) -> String {
    source.path().map_or_else(
        || source.shown_variable().unwrap_or_default(),
        |path| view.outside.abbreviate(path),
    )
}

/// What hiding one file would cost.
struct Loss {
    what: String,
    stops_a_client: bool,
}

/// Hides the files in memory, with every login on its best route, and looks at the projection that results.
fn try_hiding(
    site: &Site<'_, '_>,
    clients: &Clients<'_>,
    logins: &mut [Login<'_>],
    hidings: &mut Hidings,
) -> Result<BTreeMap<usize, Loss>> {
    let best = |login: &Login<'_>| match login.prospect.proxy {
        _ if !login.prospect.is_available => None,
        Ok(_) => Some(Route::Proxy),
        Err(_) => Some(Route::Variable),
    };
    let routes: Vec<Option<Route>> = logins.iter().map(best).collect();
    let handover = Handover::new(
        site,
        logins,
        &routes,
        hidings.keys().map(|&index| (index, false)).collect(),
    );
    let stage = Stage::new(site, &overlay::for_logins(site, &handover), &handover)?;
    let projection = stage.project(site, &handover);
    let trial = Trial {
        view: stage.view(site.inputs, &handover, site.dir(), None),
        projection,
        before: site.view,
        clients,
    };

    let clear_copies = trial.clear_copies(&handover);
    for (login, route) in logins.iter_mut().zip(&routes) {
        if *route == Some(Route::Proxy)
            && let Some(obstacle) = trial.obstacle(login, &clear_copies)
        {
            login.prospect.proxy = Err(obstacle);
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
        let source = &site.view.sources()[index];
        let mut stopped = trial.stopped_clients(source);
        hiding.with_folder = !stopped.is_empty() && trial.can_hide_folder(source);
        let mut gone = vec![source];
        if hiding.with_folder {
            stopped.clear();
            gone.extend(
                site.view
                    .sources()
                    .iter()
                    .filter(|other| lies_beside(other, source) && !site.view.is_hidden(other)),
            );
        }
        let credentials = || gone.iter().flat_map(|source| &source.credentials);
        hiding.logins = credentials()
            .filter_map(|credential| login_of.get(&credential.entry.id))
            .copied()
            .collect();
        let lost_login = || {
            credentials().find_map(|credential| {
                trial.lost_login(
                    credential,
                    login_of
                        .get(&credential.entry.id)
                        .map(|&index| &logins[index]),
                )
            })
        };
        let what = match stopped.is_empty() {
            false => Some(format!("stop {}", enumerate(&stopped))),
            true => gone
                .iter()
                .find_map(|source| trial.lost_entry(source))
                .or_else(lost_login),
        };
        if let Some(what) = what {
            let what = format!("hiding {} would {what}", name_of(site.view, source));
            losses.insert(
                index,
                Loss {
                    what,
                    stops_a_client: !stopped.is_empty(),
                },
            );
        }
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
    clients: &'t Clients<'t>,
}

impl Trial<'_> {
    /// The hosts whose login an export would hold inside a longer text, where no mask can reach it.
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
        let proxy = login.prospect.proxy.as_ref().ok()?;
        let is_sent = |credential: &&Credential| {
            self.projection.status(credential.entry) != Status::Untouched
        };
        let is_unsent = proxy.carrier == Carrier::Placeholder
            && !login.credentials.is_empty()
            && !login.credentials.iter().any(is_sent);
        if is_unsent || clear_copies.contains(&login.host) {
            return Some("its client cannot be made to send the proxy's placeholder".to_owned());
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
            "{} names a CA bundle, so its client would refuse the proxy",
            name_of(&self.view, source)
        ))
    }

    fn stopped_clients(&self, source: &Source) -> Vec<&'static str> {
        let barrier = self.view.visibility(source).barrier.as_ref();
        if !barrier.is_some_and(|barrier| {
            self.projection
                .stops_clients_at(&self.view, source, barrier.mask)
        }) {
            return Vec::new();
        }
        let installed = source
            .format
            .aborts
            .iter()
            .filter(|client| self.clients.is_installed(client));
        installed.map(|client| client.title).collect()
    }

    fn can_hide_folder(&self, source: &Source) -> bool {
        let exposure = self.before.visibility(source).exposure.as_ref();
        let goes_on = exposure.is_some_and(|exposure| {
            !stops_at(source.format, exposure.closed_mask.in_closed_folder())
        });
        goes_on
            && source
                .path()
                .is_some_and(|path| self.before.policy.can_hide_with_folder(path))
    }

    /// A mapping or a setting that works today, and that no projection would restore.
    fn lost_entry(&self, source: &Source) -> Option<String> {
        if self.before.is_hidden(source) || source.is_shadowed {
            return None;
        }
        let is_refused = |entry| {
            matches!(
                self.projection.status(entry),
                Status::Refused(Refusal::Flawed(_) | Refusal::NeedsLogin) | Status::FileUnreachable
            )
        };
        if let Some(mapping) = source
            .mappings
            .iter()
            .find(|mapping| mapping.flaw().is_some() || is_refused(mapping.entry))
        {
            return Some(format!(
                "lose the mapping in line {}",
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
            "lose its registries, since the profile blocks {}",
            export.name
        ))
    }

    /// A secret that works today, and that the proxy cannot take along.
    fn lost_login(&self, credential: &Credential, login: Option<&Login<'_>>) -> Option<String> {
        let line = credential.entry.line.unwrap_or(1);
        let is_kept_by_reference =
            credential.reference().is_some() && !credential.is_in_url() && !credential.needs_name();
        if is_kept_by_reference
            || self.before.loses(credential)
            || self.before.source_of(credential.entry).is_shadowed
        {
            return None;
        }
        let Some(login) = login else {
            return Some(format!("lose the secret in line {line}"));
        };
        // curl and git read such a login too, and no placeholder serves them.
        let is_for_any_program = matches!(credential.owner, Owner::Machine(_))
            && credential.importance == Importance::Minor;
        let can_follow = login.prospect.proxy.as_ref().is_ok_and(|proxy| {
            proxy.gives_back.is_none()
                && login.prospect.is_available
                && !(is_for_any_program && proxy.is_read_only)
        });
        (login.prospect.is_reachable && !can_follow)
            .then(|| format!("lose the login for {}", login.host))
    }
}
