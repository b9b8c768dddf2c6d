//! Decides what a projection holds. Nothing here writes.

mod admit;
mod caches;
mod delivery;
mod projector;

mod diversion;
mod export;
mod forwarding;
pub mod header;
mod inside;
mod memo;
mod names;
mod obstacles;
mod own_proxy;
mod questions;
mod settings;
mod stops;
mod token;
mod token_spec;
mod verdicts;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use crate::model::Part;
pub use admit::Kept;
pub use caches::{CACHES_IN_GIT, CACHES_IN_WORKDIR};
pub use delivery::{Caches, Delivery, Start};
pub use diversion::ProjectNames;
pub use export::{Changes, Export, Redirect, Style};
pub use names::NamedToken;
pub use projector::{ClientSpec, Projector};
pub use stops::stops_at;
pub use token::{Token, TokenInput};
pub use token_spec::{Form, TokenSpec};
pub use view::{Request, SandboxView};

use crate::model::{Client, Ecosystem, Entry};
use crate::sandbox::Barrier;
use crate::secret::{Flaw, Host, ensure_no_token};

/// A projected file of POSIX shell. Where `Delivery::runs_script`, it is sourced inside the sandbox,
/// before the command, where the sandbox's own variables such as `HTTPS_PROXY` have their values.
pub const INSIDE: &str = "inside.sh";

/// What a plan takes for granted.
#[derive(Clone, Copy, Default)]
pub struct Assumptions {
    /// Every token variable is set, and the profile lets it through.
    pub tokens_arrive: bool,
    /// The sandbox's proxy ends TLS, and gives the clients an authority of its own. It takes a
    /// company's from this variable of the launcher's.
    pub proxy_ca_variable: Option<&'static str>,
}

/// The files and variables that give the clients inside what the sandbox hides from them.
#[derive(Clone, Default)]
pub struct Projection {
    pub files: Vec<ProjectedFile>,
    /// Names in `DIR`, and what they point at.
    pub links: Vec<(String, PathBuf)>,
    pub exports: Vec<Export>,
    /// The token variables that a projected file refers to.
    pub token_uses: Vec<TokenUse>,
    pub unreached: Vec<Unreached>,
    /// The hidden sources at which their clients no longer stop, by their indices.
    pub bypassed: Vec<usize>,
    /// A client is pointed at `Request::cache`.
    pub uses_cache: bool,
    /// What no longer keeps a client from installing.
    mended: Vec<(&'static Client, Obstacle)>,
    /// The lines of the script that `INSIDE` runs, each part with the ecosystem that needs it.
    steps_inside: Vec<(Ecosystem, String)>,
    statuses: Vec<Status>,
    /// The ids of the mappings that `stops` is true of.
    stopped: BTreeSet<usize>,
}

#[derive(Clone)]
pub struct ProjectedFile {
    pub name: &'static str,
    pub content: String,
    pub ecosystem: Ecosystem,
    /// The sandbox has to read it. Otherwise it is there to be copied by hand.
    pub is_needed: bool,
    pub is_executable: bool,
}

impl ProjectedFile {
    /// Whether it is a copy of a CA bundle.
    pub fn is_bundle(&self) -> bool {
        self.name.ends_with(".certs")
    }
}

/// Something that keeps a client from installing although the client has the right registry.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    /// The cache of this title.
    Cache(&'static str),
    /// It ignores the sandbox's proxy, or its settings name another.
    Proxy,
    /// The sandbox's `NO_PROXY` has it ask a registry directly.
    NoProxy,
}

/// What became of a mapping, a credential or a setting.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Status {
    #[default]
    Untouched,
    Carried,
    Refused(Refusal),
    /// A setting whose file could not be copied.
    FileUnreachable,
    /// A credential whose forwarded token would need percent-encoding.
    TokenUnencoded,
    /// A credential whose token arrives without the user name that went with it.
    NameMissing,
    /// A credential whose token would go where the project says.
    Withheld,
    /// No client in use reads it, and it would reach one that does not.
    Unneeded,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    Flawed(Flaw),
    NeedsLogin,
    /// Its login is missing, and the registry would forward the client to the public one.
    Forwards,
    /// The main index beside it was refused, and the public one would take its place.
    BesidePublicIndex,
    /// A redirect would cut the client off from this readable source.
    Displaces(usize),
    /// Its client's variables would be too large for any program to start with.
    TooLarge,
}

#[derive(Clone)]
pub struct TokenUse {
    pub variable: String,
    pub host: Option<Host>,
    pub ecosystem: Ecosystem,
    /// The reference in a source, where `--token` did not name it.
    pub reference: Option<Entry>,
    pub is_set: bool,
    /// The client reads this very variable inside the sandbox.
    pub is_read_inside: bool,
    /// The client reads a placeholder there, and this keeps the proxy from swapping it.
    pub unswapped: Option<Barrier>,
}

/// A client in use that no variable can point at the projection.
#[derive(Clone)]
pub struct Unreached {
    pub client: &'static Client,
    pub entry: Entry,
    pub host: Option<Host>,
    pub why: String,
    /// Each an action and its effect.
    pub ways: Vec<(String, String)>,
    /// The variable that keeps the client from going to the public registry.
    pub stopped_by: Option<&'static str>,
}

impl Projection {
    pub fn status(&self, entry: Entry) -> Status {
        self.statuses[entry.id]
    }

    /// Whether the client stops at this mapping, where it could have gone on to a public registry.
    /// The mapping is asked for all packages, and has no login or is a dead end.
    pub fn stops(&self, entry: Entry) -> bool {
        self.stopped.contains(&entry.id)
    }

    pub fn mends(&self, client: &Client, obstacle: Obstacle) -> bool {
        self.mended.contains(&(client, obstacle))
    }

    pub fn needed_exports(&self) -> impl Iterator<Item = &Export> {
        self.exports
            .iter()
            .filter(|export| export.ecosystem.is_some())
    }

    /// The last guard, on the finished texts: a writer's fault must not become a leak.
    pub fn holds_a_token(&self) -> bool {
        let mut exports = self
            .exports
            .iter()
            .map(|export| format!("{}={}", export.name, export.shown()));
        self.files
            .iter()
            .any(|file| ensure_no_token(&file.content).is_err())
            || exports.any(|export| ensure_no_token(&export).is_err())
    }

    /// Each variable whose value is copied into an export that the sandbox does not mask, with that
    /// export's name.
    pub fn bare_copies(&self, view: &SandboxView<'_>) -> BTreeMap<&str, &str> {
        let mut copies = BTreeMap::new();
        for export in &self.exports {
            if view.policy.masked_variable(&export.name).is_none() {
                let variables = export.value.iter().filter_map(Part::variable);
                copies.extend(variables.map(|variable| (variable, export.name.as_str())));
            }
        }
        copies
    }

    pub fn carries(&self, entry: Entry) -> bool {
        self.status(entry) == Status::Carried
    }
}
