//! Computes the projection: secret-free config files and environment variables that give sandboxed
//! clients the settings that the sandbox hides. Nothing here writes to disk.
//!
//! Each client has a *writer*, the function `ClientSpec::project`, which adds that client's part.
//! An entry is *carried* when the projection passes it on to the sandboxed client.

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

/// The name of the projected POSIX shell script. If `Delivery::runs_script` is true, it is sourced
/// inside the sandbox before each command, where variables such as `HTTPS_PROXY` have the sandbox's
/// values.
pub const INSIDE: &str = "inside.sh";

/// Conditions that are assumed to hold while a projection is computed.
#[derive(Clone, Copy, Default)]
pub struct Assumptions {
    /// Every token variable is set, and the profile lets it through.
    pub tokens_arrive: bool,
    /// Set if the sandbox's proxy terminates TLS and gives clients its own CA. Names the launcher's
    /// environment variable from which the proxy reads a company CA.
    pub proxy_ca_variable: Option<&'static str>,
}

/// The files and environment variables that give sandboxed clients the settings that the sandbox
/// hides from them.
#[derive(Clone, Default)]
pub struct Projection {
    pub files: Vec<ProjectedFile>,
    /// The symlinks to create, each as a name in the projection folder and its target.
    pub links: Vec<(String, PathBuf)>,
    pub exports: Vec<Export>,
    /// The token variables that a projected file refers to.
    pub token_uses: Vec<TokenUse>,
    pub unreached: Vec<Unreached>,
    /// The indices of hidden sources that no longer make their clients abort.
    pub bypassed: Vec<usize>,
    /// Whether any client is pointed at the package caches in `Request::cache`.
    pub uses_cache: bool,
    /// The obstacles that the projection removes, each with its client.
    removed_obstacles: Vec<(&'static Client, Obstacle)>,
    /// The lines of the script that `INSIDE` runs, each part with the ecosystem that needs it.
    steps_inside: Vec<(Ecosystem, String)>,
    statuses: Vec<Status>,
    /// The ids of the mappings at which the client fails instead of falling back to a public
    /// registry.
    stopped: BTreeSet<usize>,
}

/// A secret-free file to write in the projection folder.
#[derive(Clone)]
pub struct ProjectedFile {
    pub name: &'static str,
    pub content: String,
    pub ecosystem: Ecosystem,
    /// Whether the sandbox has to read this file. If not, the file is there for the user to copy.
    pub is_needed: bool,
    pub is_executable: bool,
}

impl ProjectedFile {
    /// Whether this file is a copy of a CA bundle.
    pub fn is_bundle(&self) -> bool {
        self.name.ends_with(".certs")
    }
}

/// Something that keeps a client from installing although the client has the right registry.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    /// The client cannot write to the cache with this title.
    Cache(&'static str),
    /// The client ignores the sandbox's proxy, or its settings name another proxy.
    Proxy,
    /// The sandbox's `NO_PROXY` makes the client connect to a registry directly.
    NoProxy,
}

/// What the projection did with a mapping, a credential or a setting.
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
    /// A credential whose token is not forwarded, because the project could choose where it goes.
    Withheld,
    /// An entry left out because no client in use reads it, and projecting it would affect another
    /// client.
    Unneeded,
}

/// Why a mapping or another entry was left out of the projection.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    Flawed(Flaw),
    NeedsLogin,
    /// The login is missing, and the registry would forward the client to the public registry.
    Forwards,
    /// The main index was refused, so this extra index would be queried alongside the public one.
    BesidePublicIndex,
    /// Redirecting the client would cut it off from the readable source with this index.
    Displaces(usize),
    /// The client's environment variables would be too large for any program to start.
    TooLarge,
}

/// One use of a token variable by the projection, recorded so that checks can report tokens that
/// will not arrive.
#[derive(Clone)]
pub struct TokenUse {
    pub variable: String,
    pub host: Option<Host>,
    pub ecosystem: Ecosystem,
    /// The source entry that refers to the variable. `None` if `--token` named it.
    pub reference: Option<Entry>,
    pub is_set: bool,
    /// Whether the client reads this variable itself inside the sandbox, so that the sandbox must
    /// pass it through.
    pub is_read_inside: bool,
    /// The barrier that keeps the proxy from replacing the variable's placeholder with the real
    /// token.
    pub unswapped: Option<Barrier>,
}

/// A client in use that cannot be pointed at the projection by any environment variable.
#[derive(Clone)]
pub struct Unreached {
    pub client: &'static Client,
    pub entry: Entry,
    pub host: Option<Host>,
    pub why: String,
    /// The manual fixes to suggest, each as an action and its effect.
    pub ways: Vec<(String, String)>,
    /// The variable that keeps the client from going to the public registry.
    pub stopped_by: Option<&'static str>,
}

impl Projection {
    pub fn status(&self, entry: Entry) -> Status {
        self.statuses[entry.id]
    }

    /// Whether the client fails at this mapping instead of falling back to a public registry. Such
    /// a mapping covers all packages, and has no login or an unusable URL.
    pub fn stops(&self, entry: Entry) -> bool {
        self.stopped.contains(&entry.id)
    }

    pub fn removes_obstacle(&self, client: &Client, obstacle: Obstacle) -> bool {
        self.removed_obstacles.contains(&(client, obstacle))
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.name == name)
    }

    pub fn needed_exports(&self) -> impl Iterator<Item = &Export> {
        self.exports
            .iter()
            .filter(|export| export.ecosystem.is_some())
    }

    /// Whether any projected file or export contains a token. This final check keeps a bug in a
    /// writer from becoming a leak.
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

    /// Maps each variable whose value is copied into an unmasked export to that export's name.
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
