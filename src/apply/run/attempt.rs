//! One way to launch: its overlay, the policy that results, and what is found under that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Rehearsal, authority};
use crate::apply::state::{Contents, StateFile};
use crate::check::{self, Advice, Context, Finding};
use crate::model::Control;
use crate::projection::dir::RUN_PREFIX;
use crate::projection::logins::{LoginVariable, Routing, Way, Wish};
use crate::projection::{Assumptions, Delivery, Part, Projection, Request, SandboxView};
use crate::sandbox::{BoundPolicy, Carrier, Launch, Overlay, Passed, ProxyLogin, Sandbox};
use crate::scan::Visibility;
use crate::secret::Host;

pub struct Attempt {
    pub routing: Routing,
    pub overlay: Overlay,
    pub plan: Projection,
    pub findings: Vec<Finding>,
    world: World,
}

/// The sandbox as a launch would start it.
struct World {
    folder: PathBuf,
    /// None where the launcher takes no overlay.
    launch: Option<Launch>,
    /// None where the overlay changes nothing.
    sandbox: Option<Sandbox>,
    visibilities: Vec<Visibility>,
    provided: BTreeSet<String>,
}

impl Attempt {
    /// The folder is named for what it holds, and that holds its name. So a draft comes first,
    /// whose overlay lets everything through, and shows what the real one has to.
    pub(super) fn new(rehearsal: &Rehearsal<'_>) -> Result<Self> {
        let routing = Routing::new(
            rehearsal.view,
            &rehearsal.logins,
            &|host| rehearsal.sandbox.injection(host),
            &rehearsal.limits,
        );
        let mut overlay = draft_overlay(rehearsal, &routing);
        let folder = if rehearsal.sandbox.takes_overlay() {
            let draft = World::new(rehearsal, &routing, &overlay, rehearsal.folder(RUN_PREFIX))?;
            let plan = draft.plan(rehearsal, &routing);
            fit_to_plan(&mut overlay, &plan);
            let mut contents = draft.contents(&plan);
            let variables: Vec<String> = plan
                .exports
                .iter()
                .map(|export| format!("{}={}", export.name, export.shown()))
                .collect();
            let variables = format!(
                "{variables:?}{:?}",
                Vec::from_iter(overlay.variables.iter().map(|passed| &passed.name))
            );
            contents.files.push(StateFile {
                name: "",
                text: &variables,
                is_executable: false,
            });
            let folder = rehearsal.folder(&contents.folder_name());
            move_to(&mut overlay, &draft.folder, &folder);
            folder
        } else {
            rehearsal.view.request.dir.to_owned()
        };

        let world = World::new(rehearsal, &routing, &overlay, folder)?;
        let plan = world.plan(rehearsal, &routing);
        let view = world.view(rehearsal, &routing);
        let advice = Advice::new(&view, view.request.dir, &[]);
        let findings = check::run(&Context {
            view: &view,
            projection: Some(&plan),
            advice: &advice,
            skips_notes: false,
        });
        drop(advice);
        Ok(Self {
            routing,
            overlay,
            plan,
            findings,
            world,
        })
    }

    pub fn view<'a>(&'a self, rehearsal: &Rehearsal<'a>) -> SandboxView<'a> {
        self.world.view(rehearsal, &self.routing)
    }

    pub fn sandbox<'a>(&'a self, rehearsal: &Rehearsal<'a>) -> &'a Sandbox {
        self.world.sandbox.as_ref().unwrap_or(rehearsal.sandbox)
    }

    pub fn launch(&self) -> Option<&Launch> {
        self.world.launch.as_ref()
    }

    pub fn folder(&self) -> &Path {
        &self.world.folder
    }

    pub(super) fn contents(&self) -> Contents<'_> {
        self.world.contents(&self.plan)
    }

    /// For each host whose login is to go behind the proxy, what would let it out or keep it from working.
    pub(super) fn dangers(&self, rehearsal: &Rehearsal<'_>) -> BTreeMap<Host, String> {
        let policy = &self.sandbox(rehearsal).policy;
        let is_overlay_safe = rehearsal.view.outside.control_of(self.folder()) == Control::User;
        let pinned = authority::pinned_by(&self.plan, &self.view(rehearsal));
        let mut dangers = BTreeMap::new();
        for ProxyLogin { host, variable } in &self.overlay.logins {
            let danger = if !is_overlay_safe {
                Some("the sandbox can write the folder of its own overlay".to_owned())
            } else if let Some(barrier) = policy.host(host) {
                Some(format!("the host is blocked, since {}", barrier.reason))
            } else {
                policy
                    .way_to_command(variable)
                    .or_else(|| policy.obstacle_to_start(rehearsal.machine))
                    .or_else(|| pinned.clone())
            };
            dangers.extend(danger.map(|danger| (host.clone(), danger)));
        }
        let guarded: BTreeSet<&str> = self
            .overlay
            .logins
            .iter()
            .map(|login| login.variable.as_str())
            .collect();
        for delivery in self
            .for_proxy()
            .filter(|delivery| !guarded.contains(delivery.variable.as_str()))
        {
            dangers.insert(
                delivery.host.clone(),
                "the network rules block the host".to_owned(),
            );
        }
        let secret: BTreeMap<&str, &LoginVariable> = self
            .for_proxy()
            .map(|delivery| (delivery.variable.as_str(), delivery))
            .collect();
        for export in self
            .plan
            .exports
            .iter()
            .filter(|export| !guarded.contains(export.name.as_str()))
        {
            for delivery in export
                .value
                .iter()
                .filter_map(|part| secret.get(part.variable()?))
            {
                dangers.insert(
                    delivery.host.clone(),
                    format!("{} would hold it in the clear", export.name),
                );
            }
        }
        dangers
    }

    fn for_proxy(&self) -> impl Iterator<Item = &LoginVariable> {
        self.routing
            .deliveries
            .iter()
            .filter(|delivery| delivery.is_for_proxy)
    }
}

fn draft_overlay(rehearsal: &Rehearsal<'_>, routing: &Routing) -> Overlay {
    let view = rehearsal.view;
    let trusted = view.inventory.trusted_hosts();
    let mut hosts = view.private_hosts(&|ecosystem| view.usage.concerns(ecosystem));
    hosts.extend(
        rehearsal
            .logins
            .iter()
            .filter(|login| login.wish != Wish::None)
            .map(|login| &login.host),
    );
    hosts.retain(|host| trusted.contains(host));
    hosts.extend(rehearsal.allowed_hosts);

    let mut overlay = Overlay {
        readable: vec![rehearsal.folder(RUN_PREFIX)],
        hosts: hosts.iter().copied().cloned().collect(),
        ..Overlay::default()
    };
    for source in view.sources() {
        let is_open_to_a_tool = source.is_trusted()
            && view.visibility(source).tool_access.is_some()
            && view.is_hidden(source);
        if routing.hidden_files.contains(&source.index)
            || (is_open_to_a_tool && !source.format.does_other_work)
        {
            overlay
                .hidden_files
                .extend(source.path().map(PathBuf::from));
        }
    }
    for &index in rehearsal
        .hidden_with_folder
        .intersection(&routing.hidden_files)
    {
        overlay
            .hidden_with_folder
            .extend(view.sources()[index].path().map(PathBuf::from));
    }
    let is_header = routing
        .injection
        .is_some_and(|injection| injection.carrier == Carrier::Header);
    for LoginVariable {
        variable,
        host,
        is_for_proxy,
        ..
    } in &routing.deliveries
    {
        // A login alone must not open a host.
        let may_reach = hosts.contains(host) || view.policy.host(host).is_none();
        if *is_for_proxy && may_reach {
            overlay.logins.push(ProxyLogin {
                host: host.clone(),
                variable: variable.clone(),
            });
        }
        if !(*is_for_proxy && is_header) {
            overlay.variables.push(Passed {
                name: variable.clone(),
                value: None,
            });
        }
    }
    for (login, way) in rehearsal.logins.iter().zip(&routing.ways) {
        if let (Some(given), Way::Variable) = (login.given, way) {
            overlay.variables.push(Passed {
                name: given.variable.clone(),
                value: None,
            });
        }
    }
    overlay
}

/// Takes out of the overlay what the plan does not need, and adds the plan's own variables.
fn fit_to_plan(overlay: &mut Overlay, plan: &Projection) {
    if !plan.files.iter().any(|file| file.is_needed) {
        overlay.readable.clear();
    }
    let drafted: BTreeSet<String> = overlay
        .variables
        .drain(..)
        .map(|passed| passed.name)
        .collect();
    // A variable that the user's file refers to passes only if their profile says so.
    overlay.variables = plan.variables_to_pass(&|name| drafted.contains(name));
    let hosts: BTreeMap<String, Host> = overlay
        .logins
        .iter()
        .map(|login| (login.variable.clone(), login.host.clone()))
        .collect();
    for export in &plan.exports {
        if let [Part::Variable(name)] = &export.value[..]
            && let Some(host) = hosts.get(name)
        {
            overlay.logins.push(ProxyLogin {
                host: host.clone(),
                variable: export.name.clone(),
            });
        }
    }
}

fn move_to(overlay: &mut Overlay, draft: &Path, folder: &Path) {
    for readable in &mut overlay.readable {
        *readable = folder.to_owned();
    }
    let (from, to) = (
        format!("{}/", draft.display()),
        format!("{}/", folder.display()),
    );
    for value in overlay
        .variables
        .iter_mut()
        .filter_map(|passed| passed.value.as_mut())
    {
        *value = value.replace(&from, &to);
    }
}

impl World {
    fn new(
        rehearsal: &Rehearsal<'_>,
        routing: &Routing,
        overlay: &Overlay,
        folder: PathBuf,
    ) -> Result<Self> {
        let Rehearsal { machine, view, .. } = *rehearsal;
        let launch = rehearsal.sandbox.overlay(machine, overlay, &folder)?;
        let sandbox = match &launch {
            Some(launch) if launch.words != rehearsal.sandbox.words() => {
                Some(rehearsal.sandbox.read_back(machine, launch, &folder)?)
            }
            _ => None,
        };
        let policy = &*sandbox.as_ref().unwrap_or(rehearsal.sandbox).policy;
        let visibilities = view
            .sources()
            .iter()
            .map(|source| Visibility::at_launch(source, machine, policy, &routing.withdrawn));

        Ok(Self {
            visibilities: visibilities.collect(),
            provided: routing
                .deliveries
                .iter()
                .map(|delivery| delivery.variable.clone())
                .collect(),
            folder,
            launch,
            sandbox,
        })
    }

    fn view<'a>(&'a self, rehearsal: &Rehearsal<'a>, routing: &'a Routing) -> SandboxView<'a> {
        let policy = &*self.sandbox.as_ref().unwrap_or(rehearsal.sandbox).policy;
        let mut view: SandboxView<'a> = rehearsal.view.clone();
        view.outside = view.outside.providing(&self.provided);
        view.policy = BoundPolicy::new(policy, rehearsal.machine).withdrawing(&routing.withdrawn);
        view.visibilities = &self.visibilities;
        view.request = Request {
            dir: &self.folder,
            tokens: &routing.tokens,

            delivery: if self.launch.is_some() {
                Delivery::Overlay
            } else {
                Delivery::Command
            },
            ..view.request
        };
        view
    }

    fn plan(&self, rehearsal: &Rehearsal<'_>, routing: &Routing) -> Projection {
        let view = self.view(rehearsal, routing);
        let injection = routing
            .injection
            .filter(|_| routing.ways.contains(&Way::Proxy));
        let assumptions = Assumptions {
            proxy_ca_variable: injection.map(|injection| injection.ca_variable),
            ..Assumptions::default()
        };
        Projection::new(&view, assumptions)
    }

    fn contents<'a>(&'a self, plan: &'a Projection) -> Contents<'a> {
        let mut contents = Contents {
            files: Vec::new(),
            links: &plan.links,
        };
        for file in &plan.files {
            contents.files.push(StateFile {
                name: file.name,
                text: &file.content,
                is_executable: file.is_executable,
            });
        }
        for file in self
            .launch
            .iter()
            .flat_map(|launch| &launch.files)
            .filter(|file| !file.is_piped)
        {
            contents.files.push(StateFile {
                name: &file.name,
                text: &file.text,
                is_executable: false,
            });
        }
        contents
    }
}
