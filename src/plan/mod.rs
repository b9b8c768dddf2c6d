//! Decides what a launch gets. The report prints the plan, `--fix` saves it, and `run` and
//! `hook` carry it out. Nothing here writes a file, starts a program or reads a secret's text.
//!
//! Unless an option names a login, a plan takes nothing away from the sandbox.

mod cache;
mod container;
pub mod dir;
mod gather;
mod handover;
mod inputs;
mod login;
mod needs;
mod obstacles;
mod overlay;
mod registries;
mod routes;
mod script;
mod stage;
mod startup;
mod survey;
mod trial;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::handover::{Handover, PREFIX as LOGIN_PREFIX};
pub use self::inputs::{Choices, Inputs, Observations};
pub use self::login::{Configured, Login, Requested, Route, Selector};
pub use self::needs::Needs;
pub use self::registries::{MOST_REGISTRIES, registries};
pub use self::routes::{Routes, routes};
pub use self::startup::{SCRIPT, SESSION_PREFIX};

use self::stage::Stage;
use crate::projection::{Export, Projection, SandboxView, Start};
use crate::sandbox::{Channel, Edit, Launch, Overlay, Sandbox, folder_name};

/// Everything that one launch gets: its files, variables and logins, and what the sandbox must allow.
pub struct Plan<'a> {
    pub inputs: Inputs<'a>,
    pub logins: Vec<Login<'a>>,
    pub handover: Handover,
    pub projection: Projection,
    /// Where the projection goes.
    pub folder: PathBuf,
    pub overlay: Overlay,
    /// The exports that the launcher itself gets. The overlay or the script sets the others.
    pub launcher_exports: Vec<Export>,
    /// The shell code that runs inside the sandbox. Empty if there is none.
    pub script: String,
    /// The names of the exports that cannot be saved in the profile, so that a direct launch
    /// lacks them.
    pub unsaved: Vec<String>,
    /// The launch with the overlay, where the launcher takes one.
    pub launch: Option<Launch>,
    stage: Stage,
}

pub fn plan(mut inputs: Inputs<'_>) -> Result<Plan<'_>> {
    inputs.view.request.delivery.channel = inputs.channel();
    inputs.view.request.delivery.mount_point = inputs.mount_point();
    inputs.caches = cache::folders(&inputs);

    // Which logins there are, what each could do, and which route each takes.
    let mut logins = gather::logins(&inputs);
    let hidings = survey::survey(&inputs, &mut logins)?;
    let handover = Handover::choose(&inputs, &mut logins, &hidings);

    // What the sandbox loses once those files are hidden, and what restores it.
    let mut overlay = overlay::for_logins(&inputs, &handover);
    let draft = Stage::new(&inputs, &overlay, &handover)?;
    let project = |folder: &Path| {
        let mut projection = draft.project(&inputs, &handover, folder);
        container::adapt(&inputs, &mut projection);
        let ways = script::ways(&inputs, &handover, &mut projection, folder);
        (projection, ways)
    };
    let mut folder = inputs.base_folder();
    let (mut projection, mut ways) = project(&folder);
    // An advised launch writes no folder, and so needs no name for one.
    if inputs.has_own_folder() && !inputs.choices.is_advice {
        folder.push(name_for(&inputs, &projection));
        if !inputs.delivery().is_for_container() {
            (projection, ways) = project(&folder);
        }
    }

    // What the sandbox must allow so that the projection reaches the commands, and they reach the registries.
    let handover = handover.keeping_what_is_used(&projection, &ways.read_inside);
    overlay::add_projection(
        &mut overlay,
        &inputs,
        &handover,
        &projection,
        &ways,
        &folder,
    );
    let (launch, launched) = stage::launch(&inputs, &overlay)?.unzip();
    let mut scripted = ways.scripted;
    // After `eval`, the values that `--fix` saved win. The hook keeps those current, so nothing is lost.
    let (delivery, facts) = (inputs.delivery(), &inputs.sandbox.facts);
    if matches!(delivery.start, Start::Shell | Start::Command)
        && !delivery.edits_profile
        && facts.has_hook()
    {
        scripted.extend(facts.saved_variables().into_iter().map(str::to_owned));
    }
    let stage = draft.finished(&inputs, launched, &handover, scripted);

    let mut launcher_exports = projection.exports.clone();
    launcher_exports.retain(|export| ways.inherited.contains(&export.name));
    inputs.caches.take_if(|_| !projection.uses_cache);
    Ok(Plan {
        inputs,
        logins,
        handover,
        projection,
        folder,
        overlay,
        launcher_exports,
        script: ways.script,
        unsaved: ways.unsaved,
        launch,
        stage,
    })
}

/// Names the folder of a launch or a session after its content, so that equal launches share a folder.
/// Except in a container, the files contain their folder's path, so the name comes from a projection
/// for the parent folder.
fn name_for(inputs: &Inputs<'_>, projection: &Projection) -> String {
    let files = projection
        .files
        .iter()
        .flat_map(|file| [file.name.as_bytes(), file.content.as_bytes()]);
    let links = projection
        .links
        .iter()
        .flat_map(|(name, target)| [name.as_bytes(), target.as_os_str().as_encoded_bytes()]);
    // Such a folder is never removed, because no process shows whether it is still in use.
    let ending = if inputs.sandbox.facts.outlives_launcher {
        "-kept"
    } else {
        ""
    };
    folder_name(files.chain(links)) + ending
}

impl Plan<'_> {
    /// The sources as the sandbox will see them.
    pub fn view(&self) -> SandboxView<'_> {
        // A session's folder is in `DIR`, which is what a profile grants and a finding names.
        let dir = match self.inputs.delivery().start {
            Start::Session => self.inputs.view.request.dir,
            _ => &self.folder,
        };
        self.stage.view(&self.inputs, &self.handover, dir)
    }

    /// Whether the tool itself starts the sandbox, or runs as its hook.
    pub fn is_launch(&self) -> bool {
        let delivery = self.inputs.delivery();
        delivery.is_run() || (delivery.is_saved() && self.inputs.sandbox.facts.has_hook())
    }

    pub fn sandbox(&self) -> &Sandbox {
        self.stage.sandbox.as_ref().unwrap_or(self.inputs.sandbox)
    }

    /// Whether a direct launch gets every export, from a hook or from the profile's own values.
    pub fn is_saved(&self) -> bool {
        (self.inputs.sandbox.facts.has_hook() && self.runs_script_of_hook())
            || (self.launcher_exports.is_empty() && self.has_saved_values())
    }

    /// Whether the commands of a direct launch would run the script that a hook writes.
    pub fn runs_script_of_hook(&self) -> bool {
        match self.inputs.sandbox.facts.from_profile {
            Channel::ShellStartup => {
                let saved = &self.inputs.sandbox.facts.assigned;
                let mut wanted = startup::variables(self.inputs.view.request.dir).take(1);
                wanted.all(|(name, value)| saved.get(&name) == Some(&value))
            }
            channel => matches!(channel, Channel::SessionHook | Channel::HookValues),
        }
    }

    fn has_saved_values(&self) -> bool {
        let saved = &self.inputs.sandbox.facts.assigned;
        let mut wanted = self.overlay.assigned.iter();
        wanted.all(|(name, value)| saved.get(name) == Some(value))
    }

    /// The additions to the user's own sandbox profile that would give this plan the files,
    /// variables and hosts that it needs (`self.overlay`). Logins for the proxy are left out.
    pub fn edits(&self) -> Vec<Edit> {
        self.inputs.sandbox.edits_for(&self.overlay)
    }

    /// Whether sandboxed code can still read a login that got no new route.
    pub fn leaves_readable(&self, login: &Login<'_>) -> bool {
        let handover = &self.handover;
        let is_hidden = |file: &usize| handover.hidden.contains_key(file);
        let is_taken =
            |name: &String| handover.withdrawn.contains(name) || handover.stand_ins.contains(name);
        login.is_readable
            && !(login.files.iter().all(is_hidden) && login.variables.iter().all(is_taken))
    }

    /// Describes what is lost with each file that is hidden for an exposed login, as clauses.
    pub fn losses(&self) -> BTreeSet<String> {
        let exposed = self.logins.iter().filter(|login| {
            login.requested == Some(Requested::Expose)
                && login.new_route.is_some()
                && login.cannot_hide.is_none()
        });
        exposed
            .flat_map(|login| &login.losses)
            .map(|loss| format!("hiding {} will {}", loss.file, loss.effect))
            .collect()
    }
}
