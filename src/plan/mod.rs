//! Decides what a projection holds. Nothing here writes.

mod admit;
mod draft;
pub mod earlier_run;
mod export;
pub mod header;
mod needs;
mod scene;
mod token;

use std::path::PathBuf;

pub use admit::Kept;
pub use draft::Draft;
pub use export::{Export, Part, Redirect, Style};
pub use needs::{Needs, private_hosts};
pub use scene::Scene;
pub use token::{NamedToken, Route, Token, TokenSpec};

use crate::registry::{Client, Ecosystem, Entry, SUPPORTED};
use crate::secret::{Flaw, Host};

/// What a plan takes for granted.
#[derive(Clone, Copy, Default)]
pub struct Premise<'a> {
    /// Every token variable is set, and the profile lets it through.
    pub tokens_arrive: bool,
    /// Forwarded besides those of `--token`, and sorted by host.
    pub more_tokens: &'a [TokenSpec],
    /// The files that leak have been denied.
    pub leaks_are_closed: bool,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub files: Vec<ProjectedFile>,
    /// Names in `DIR`, and what they point at.
    pub links: Vec<(String, PathBuf)>,
    pub exports: Vec<Export>,
    /// The token variables that a projected file refers to.
    pub token_uses: Vec<TokenUse>,
    pub unreached: Vec<Unreached>,
    fates: Vec<Fate>,
}

#[derive(Clone)]
pub struct ProjectedFile {
    pub name: &'static str,
    pub content: String,
    pub ecosystem: Ecosystem,
    /// The sandbox has to read it. Otherwise it is there to be copied by hand.
    pub is_needed: bool,
}

/// What became of a mapping, a credential or a setting.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fate {
    #[default]
    Untouched,
    Carried,
    Refused(Refusal),
    /// A setting whose file could not be copied.
    FileUnreachable,
    /// A credential whose forwarded token would need percent-encoding.
    TokenUnencoded,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    Flawed(Flaw),
    NeedsLogin,
    /// The main index beside it was refused, and the public one would take its place.
    BesidePublicIndex,
    /// A redirect would cut the client off from this readable source.
    Displaces(usize),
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
}

impl Plan {
    pub fn new(scene: &Scene<'_>, premise: Premise<'_>) -> Self {
        let mut plan = Self {
            fates: vec![Fate::Untouched; scene.inventory.entry_count],
            ..Self::default()
        };
        for support in SUPPORTED {
            let ecosystem = support.clients[0].ecosystem;
            if scene
                .inventory
                .sources
                .iter()
                .any(|source| source.client().ecosystem == ecosystem)
            {
                Draft::run(scene, premise, &mut plan, support);
            }
        }
        plan
    }

    pub fn fate(&self, entry: Entry) -> Fate {
        self.fates[entry.id]
    }

    pub fn needed_exports(&self) -> impl Iterator<Item = &Export> {
        self.exports
            .iter()
            .filter(|export| export.ecosystem.is_some())
    }

    pub fn carries(&self, entry: Entry) -> bool {
        self.fate(entry) == Fate::Carried
    }
}
