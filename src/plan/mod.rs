//! The one function that decides. The report prints its plan, `--fix` saves it, and `run` and `hook`
//! carry it out. Nothing here writes a file, starts a program or reads a secret's text.
//!
//! The rule behind it: unless an option names a login, a plan only adds.

mod apart;
mod cache;
mod folders;
mod gather;
mod handover;
mod login;
mod obstacles;
mod overlay;
mod registries;
mod routes;
mod script;
mod stage;
mod startup;
mod survey;
mod trial;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::apart::Apart;
pub use self::folders::SESSION_PREFIX;
pub use self::handover::{Handover, PREFIX as LOGIN_PREFIX};
pub use self::login::{Asked, Configured, Login, Selector};
pub use self::registries::{MOST_REGISTRIES, registries};
pub use self::routes::{Route, Routes, routes};
pub use self::script::SCRIPT;

use self::stage::Stage;
use crate::projection::{Caches, Export, Projection, SandboxView, TokenSpec};
use crate::sandbox::{Channel, Edit, Launch, Overlay, Sandbox, SandboxFacts};
use crate::secret::Host;

/// How a plan is handed over. It changes what can be done, and not what is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// `--project`: exports for a shell or a command, under the profile as it is.
    Project,
    /// A launch with no prefix, under the profile as it is: for `hook`, and after `--fix`.
    Saved,
    /// `--fix`: edits of the profile.
    Fix,
    /// The edits that `--project` needs, for the report.
    Advice,
    /// `run`: an overlay for one launch.
    Run,
}

/// What the options and the config file ask for.
#[derive(Clone, Default)]
pub struct Choices {
    pub login: Vec<Selector>,
    pub expose: Vec<Selector>,
    pub allow_host: Vec<Host>,
    pub configured: Vec<Configured>,
    /// Each login that a project needs is asked for by the safest option that works, for the report.
    pub asks_safest: bool,
    /// The command or script of the hook that `--fix` installs.
    pub hook: Option<String>,
    /// The folder of the documented `eval` lines, which `--fix` lets the sandbox read too.
    pub eval_folder: Option<PathBuf>,
    /// The hook makes this plan for one session, so it gets a folder that no other session changes.
    pub is_for_one_session: bool,
}

/// What was learnt outside the plan, by looking at programs or by running them.
#[derive(Clone, Default)]
pub struct Facts {
    /// The file that the saved hook runs, if it no longer exists.
    pub missing_program: Option<PathBuf>,
    /// Why this launcher's proxy may not be given a token.
    pub doubt: Option<String>,
    /// Why a token command gave no token, by its words.
    pub failed_commands: BTreeMap<Vec<String>, String>,
    /// The CA bundles of a container's image. The text is empty if they could not be read.
    pub image_bundles: Option<String>,
}

#[derive(Clone)]
pub struct Inputs<'a> {
    /// The sources, under the user's own policy.
    pub view: SandboxView<'a>,
    pub sandbox: &'a Sandbox,
    pub purpose: Purpose,
    pub tokens: Vec<TokenSpec>,
    pub choices: Choices,
    pub facts: Facts,
}

pub struct Plan<'a> {
    pub inputs: Inputs<'a>,
    pub abilities: &'a SandboxFacts,
    pub logins: Vec<Login<'a>>,
    pub handover: Handover,
    pub projection: Projection,
    /// Where the projection goes.
    pub folder: PathBuf,
    /// Where this project's caches go, if a client is pointed there.
    pub cache: Option<Caches>,
    pub overlay: Overlay,
    /// The exports that the launcher itself gets. The others go by the overlay or the script.
    pub launcher_exports: Vec<Export>,
    /// Shell code for inside. Empty where there is none.
    pub script: String,
    /// The names of the exports that a launch with no prefix goes without.
    pub unsaved: Vec<String>,
    /// The launch with the overlay, where the launcher takes one.
    pub launch: Option<Launch>,
    stage: Stage,
}

pub fn plan(inputs: Inputs<'_>) -> Result<Plan<'_>> {
    let site = Site::new(&inputs);

    // Which logins there are, what each could do, and which way each takes.
    let mut logins = gather::logins(&site);
    let copies = survey::prospects(&site, &mut logins)?;
    let handover = Handover::choose(&site, &mut logins, &copies);

    // What the sandbox loses once those files are hidden and those hosts allowed, and what restores it.
    let mut overlay = overlay::for_logins(&site, &handover);
    let draft = Stage::new(&site, &overlay, &handover)?;
    let mut projection = draft.project(&site, &handover);
    apart::adapt(&site, &mut projection);
    let ways = script::ways(&site, &handover, &mut projection);
    let (folder, script) = folders::place(&site, &mut projection, ways.script.clone());

    // How that gets inside.
    let handover = handover.keeping_what_is_used(&projection, &ways);
    overlay::add_projection(&mut overlay, &site, &handover, &projection, &ways, &folder);
    let launch = site
        .takes_overlay()
        .then(|| inputs.sandbox.launch(&overlay, &site.root))
        .transpose()?;
    let launched = launch
        .as_ref()
        .map(|launch| inputs.sandbox.read_back(launch))
        .transpose()?;
    let mut scripted = ways.scripted;
    // After `eval`, the values that `--fix` saved win. The hook keeps those current, so nothing is lost.
    if inputs.purpose == Purpose::Project && site.abilities.has_hook() {
        scripted.extend(
            inputs
                .view
                .policy
                .facts
                .saved_variables()
                .into_iter()
                .map(str::to_owned),
        );
    }
    let stage = draft.finished(&site, launched, &handover, scripted);

    Ok(Plan {
        launcher_exports: projection
            .exports
            .iter()
            .filter(|export| ways.inherited.contains(&export.name))
            .cloned()
            .collect(),
        unsaved: ways.unsaved,
        cache: site.cache.filter(|_| projection.uses_cache),
        abilities: site.abilities,
        inputs,
        logins,
        handover,
        projection,
        folder,
        overlay,
        script,
        launch,
        stage,
    })
}

impl<'a> Plan<'a> {
    /// The sources as the sandbox will see them.
    pub fn view(&self) -> SandboxView<'_> {
        // A session's folder is in `DIR`, which is what a profile grants and a finding names.
        let dir = match self.inputs.choices.is_for_one_session {
            true => self.inputs.view.request.dir,
            false => &self.folder,
        };
        self.stage
            .view(&self.inputs, &self.handover, dir, self.cache.as_ref())
    }

    /// Whether the tool itself starts the sandbox, or runs as its hook.
    pub fn is_launch(&self) -> bool {
        self.inputs.purpose == Purpose::Run
            || (self.inputs.purpose == Purpose::Saved && self.abilities.has_hook())
    }

    pub fn sandbox(&self) -> &Sandbox {
        self.stage.sandbox.as_ref().unwrap_or(self.inputs.sandbox)
    }

    /// Whether a launch with no prefix gets each export, from a hook or from the profile's own values.
    pub fn is_saved(&self) -> bool {
        (self.abilities.has_hook() && self.runs_script_of_hook())
            || (self.launcher_exports.is_empty() && self.has_saved_values())
    }

    /// Whether the commands of a launch with no prefix would run the script that a hook writes.
    pub fn runs_script_of_hook(&self) -> bool {
        match self.abilities.from_profile {
            Channel::ShellStartup => {
                let saved = &self.abilities.assigned;
                let mut wanted = startup::variables(self.inputs.view.request.dir).take(1);
                wanted.all(|(name, value)| saved.get(&name) == Some(&value))
            }
            channel => matches!(channel, Channel::SessionHook | Channel::HookValues),
        }
    }

    fn has_saved_values(&self) -> bool {
        let saved = &self.abilities.assigned;
        let mut wanted = self.overlay.assigned.iter();
        wanted.all(|(name, value)| saved.get(name) == Some(value))
    }

    /// The additions to the user's own profile that do what the overlay would.
    pub fn edits(&self) -> Vec<Edit> {
        self.inputs.sandbox.edits_for(&self.overlay)
    }
}

/// The inputs, with what follows from them at once. Each step of a plan starts from this.
struct Site<'a, 'i> {
    inputs: &'i Inputs<'a>,
    view: &'i SandboxView<'a>,
    abilities: &'a SandboxFacts,
    channel: Channel,
    /// Where the folders of `run` are.
    root: PathBuf,
    /// The projection's folder. Under `run` its name is not known yet.
    folder: PathBuf,
    cache: Option<Caches>,
    apart: Option<Apart>,
}

impl<'a, 'i> Site<'a, 'i> {
    fn new(inputs: &'i Inputs<'a>) -> Self {
        let abilities = &*inputs.sandbox.facts;
        let mut site = Self {
            inputs,
            view: &inputs.view,
            channel: match inputs.purpose {
                Purpose::Run => abilities.at_launch,
                Purpose::Saved | Purpose::Fix => abilities.from_profile,
                Purpose::Project | Purpose::Advice => Channel::Environment,
            },
            apart: Apart::of(inputs, abilities),
            abilities,
            root: inputs.view.outside.state_root(),
            folder: PathBuf::new(),
            cache: None,
        };
        site.folder = folders::unnamed(&site);
        // Unsandboxed commands run the script too, so the sandbox must be unable to change it.
        let can_write = |path: PathBuf| inputs.view.policy.writer(&path).is_some();
        let is_unusable = match site.channel {
            Channel::ShellStartup => {
                can_write(site.folder.join("entry"))
                    && !can_write(inputs.view.outside.home.join(".profile"))
            }
            Channel::HookValues => !site.abilities.has_hook() && inputs.choices.hook.is_none(),
            _ => false,
        };
        if is_unusable {
            site.channel = Channel::Settings;
        }
        site.cache = cache::folders(&site);
        site
    }

    fn takes_overlay(&self) -> bool {
        self.inputs.purpose == Purpose::Run && self.abilities.takes_overlay
    }

    /// Whether the projection serves one launch or session alone, in a folder named for its content.
    fn has_own_folder(&self) -> bool {
        self.takes_overlay() || self.inputs.choices.is_for_one_session
    }

    fn edits_profile(&self) -> bool {
        matches!(self.inputs.purpose, Purpose::Fix | Purpose::Advice)
    }

    fn is_opened(&self, host: &Host) -> bool {
        self.inputs
            .choices
            .allow_host
            .iter()
            .any(|hosts| hosts.covers(host))
    }

    /// Whether the sandbox will reach the host. `is_own` says that it is one of the user's registries.
    fn reaches(&self, host: &Host, is_own: bool) -> bool {
        self.view.policy.host(host).is_none_or(|barrier| {
            let may_lift = self.is_opened(host) || (is_own && !barrier.is_deliberate);
            may_lift && self.inputs.sandbox.can_lift(&barrier)
        })
    }

    fn dir(&self) -> &Path {
        &self.folder
    }

    /// The projection's folder, as its files and exports spell it.
    fn dir_inside(&self) -> &Path {
        self.apart.as_ref().map_or(&self.folder, |apart| &apart.dir)
    }
}
