//! Reads the files and environment variables that each client's finder asks for.
//!
//! Guarantee: a source's trust is decided before it is parsed, and the amount that a project can
//! make the tool read is limited.

use super::{Collector, Location, Reader, Trust};
use crate::machine::raw::{RawFiles, RawVariables};
use crate::machine::{Environment, Machine};
use crate::model::{Client, Control, Credential, Format, Origin, Place, ProjectFiles, Source};
use crate::secret::template::Syntax;
use crate::secret::{Host, Secret, Secrets};
use crate::syntax::text::{Decoding, decode, lossy};
use crate::syntax::{Cause, Problem};
use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

/// The limit on entries per source. Each entry may become a finding, and anyone may have written
/// the workdir's files.
const MAX_ENTRIES: usize = 50_000;
/// The limit on secrets per source, because each costs the guard time and memory.
const MAX_SECRETS: usize = 100_000;

/// The limit on the total size of all project files read, because a project can have many.
const MAX_PROJECT_BYTES: usize = 32 * 1024 * 1024;
const MAX_PROJECT_ENTRIES: usize = 2 * MAX_ENTRIES;
/// How much of a lock file is read. A large lock file is not an error, but reading all of it would
/// delay every launch.
const MAX_LOCK_BYTES: usize = 2 * 1024 * 1024;

/// A scan in progress. Each client's finder calls its methods to locate and read that client's
/// sources.
pub struct Scan<'a> {
    pub machine: &'a Machine,
    pub usage: &'a dyn ProjectFiles,
    pub(super) trust: &'a Trust<'a>,
    trusted_paths: &'a [Host],
    pub(super) users_secrets: Secrets,
    pub(super) projects_secrets: Secrets,
    /// The indexes of the sources that are the user's files but were reached through a project's
    /// symlink. Their secrets are in `borrowed_secrets`.
    pub(super) borrowed: HashSet<usize>,
    pub(super) borrowed_secrets: Secrets,
    pub(super) sources: Vec<Source>,
    /// Every location that was tried, whether or not a file exists there.
    pub(super) tried: Vec<(&'static Format, Location)>,
    /// For each path tried, the formats it was tried as, each with whether sandboxed code chose the
    /// path.
    tried_as: HashMap<PathBuf, Vec<(&'static Format, bool)>>,
    project_bytes: Cell<usize>,
    project_entries: usize,
    pub(super) entry_count: usize,
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        machine: &'a Machine,
        usage: &'a dyn ProjectFiles,
        trust: &'a Trust<'a>,
        trusted_paths: &'a [Host],
    ) -> Self {
        Self {
            machine,
            usage,
            trust,
            trusted_paths,
            users_secrets: Secrets::default(),
            projects_secrets: Secrets::default(),
            borrowed: HashSet::new(),
            borrowed_secrets: Secrets::default(),
            sources: Vec::new(),
            tried: Vec::new(),
            tried_as: HashMap::new(),
            project_bytes: Cell::new(0),
            project_entries: 0,
            entry_count: 0,
        }
    }

    /// Whether the client might be run: the project uses it, `--client` names it, or it is on
    /// `PATH`.
    pub fn may_run(&self, client: &Client) -> bool {
        let is_on_path = |name| self.machine.program(name).is_some();
        self.usage.includes(client) || client.programs.iter().any(is_on_path)
    }

    /// Returns a file's text, for a finder that must follow paths named in the file.
    pub fn text_of(&self, location: &Location) -> Option<String> {
        let bytes = self.bytes_of(location, false)?.ok()?;
        Some(decode(&bytes, Decoding::AnyUnicode).ok()?.into_owned())
    }

    /// The location that a value in an npmrc names, with its `${NAME}` references expanded. A file
    /// that sandboxed code can write may refer only to `HOME`, because messages show the path.
    pub fn named_in_npmrc(&self, origin: &Location, value: &str) -> Option<Location> {
        let env = &self.machine.env;
        let path = match self.is_users(origin) {
            true => Syntax::Npm.expand(value, env.for_templates())?,
            false => Syntax::Npm.expand(value, &[("HOME", env.get("HOME")?)])?,
        };
        Some(self.named_in(origin, Path::new(&path)))
    }

    /// Registers an environment variable's value as a secret, to keep it out of all output.
    pub(super) fn learn_variable(&mut self, name: &str) {
        let value = self.machine.env.get(name).unwrap_or_default();
        self.users_secrets.learn(&Secret::new(value));
    }

    /// Reads a file as a source, unless its location was already tried. Returns whether the file
    /// exists.
    pub fn file(&mut self, reader: &'static Reader, mut location: Location) -> bool {
        if !self.claim(reader, &location) {
            return self.machine.files.exists(&location.path);
        }
        self.tried.push((reader, location.clone()));
        // Users point a variable at /dev/null to disable a config file.
        if location.path == Path::new("/dev/null") {
            return false;
        }
        let Some(content) = self.bytes_of(&location, reader.names_hosts_only) else {
            return false;
        };
        let mut control = self.trust.control_of_source(&location.path);
        if control == Control::User && location.place == Place::Workdir {
            control = Control::Sandbox;
        }
        if self.trust.leads_into_project(&location.path) {
            location.place = Place::Workdir;
        } else if location.is_sandboxs_choice {
            control = Control::SandboxLink;
        }
        let origin = Origin::File(location.path.clone());
        let source = self.new_source(reader, origin, &location, control);
        self.collect(reader, source, |collector| {
            let bytes = content?;
            let text = if reader.names_hosts_only {
                lossy(&bytes)
            } else {
                decode(&bytes, reader.decoding)?
            };
            let outcome = (reader.collect)(&text, collector);
            if !reader.names_hosts_only {
                collector.commented_tokens(&text);
            }
            outcome
        });
        true
    }

    /// Marks a location as tried, and returns whether it is new to the reader's clients. Paths
    /// chosen by sandboxed code are tracked separately. Otherwise a project could name a user's
    /// file to stop it from being read as the user's.
    fn claim(&mut self, reader: &'static Reader, location: &Location) -> bool {
        let earlier = self.tried_as.entry(location.path.clone()).or_default();
        let is_known = earlier.iter().any(|&(format, was_chosen)| {
            let is_same_kind =
                was_chosen == location.is_sandboxs_choice && format.shares_a_client(reader);
            is_same_kind || (location.is_sandboxs_choice && *format == **reader)
        });
        if !is_known {
            earlier.push((reader, location.is_sandboxs_choice));
        }
        !is_known
    }

    /// Reads a file's bytes. A file that the project owns or chose counts against
    /// `MAX_PROJECT_BYTES`.
    fn bytes_of(
        &self,
        location: &Location,
        only_its_start: bool,
    ) -> Option<Result<Vec<u8>, Problem>> {
        let (files, path) = (&self.machine.files, &location.path);
        let is_projects = location.place == Place::Workdir || location.is_sandboxs_choice;
        if is_projects && self.project_bytes.get() > MAX_PROJECT_BYTES {
            return files.exists(path).then(|| Err(Cause::TooManyValues.into()));
        }
        let content = if only_its_start {
            files.head(path, MAX_LOCK_BYTES).map(Ok)
        } else {
            files.read(path).transpose()
        };
        if is_projects && let Some(Ok(bytes)) = &content {
            self.project_bytes.update(|total| total + bytes.len());
        }
        content
    }

    /// Reads as a source each non-empty environment variable whose name `fits` accepts.
    pub fn variables(&mut self, reader: &'static Reader, fits: impl Fn(&str) -> bool) {
        let location = Location::new(PathBuf::new(), Place::User);
        for (name, value) in self.machine.env.iter().filter(|(name, _)| fits(name)) {
            let origin = Origin::Variable(name.to_owned());
            let source = self.new_source(reader, origin, &location, Control::User);
            self.collect(reader, source, |out| (reader.collect)(value, out));
            self.sources.pop_if(|source| source.entry_count() == 0);
        }
    }

    fn new_source(
        &self,
        format: &'static Format,
        origin: Origin,
        location: &Location,
        control: Control,
    ) -> Source {
        Source {
            index: self.sources.len(),
            origin,
            format,
            place: location.place,
            control,
            locator: location.locator,
            is_shadowed: location.is_shadowed,
            problem: None,
            mappings: Vec::new(),
            credentials: Vec::new(),
            settings: Vec::new(),
            download_hosts: Vec::new(),
            marks: Vec::new(),
            unknown_lines: Vec::new(),
        }
    }

    fn collect(
        &mut self,
        reader: &Reader,
        mut source: Source,
        read: impl FnOnce(&mut Collector<'_>) -> Result<(), Problem>,
    ) {
        let no_variables = Environment::default();
        let (trust, path) = (self.trust, source.path().map(Path::to_owned));
        let is_shared = source.place == Place::User
            && source.control == Control::Sandbox
            && path
                .as_ref()
                .is_some_and(|path| trust.is_shared_source(path));
        if is_shared {
            source.control = Control::User;
        }
        let mut secrets = Secrets::default();
        let mut collector = Collector {
            env: if source.is_trusted() && !is_shared {
                &self.machine.env
            } else {
                &no_variables
            },
            is_ignored: source.is_shadowed,
            source: &mut source,
            earlier: &self.sources,
            syntax: reader.syntax,
            machine: self.machine,
            secrets: &mut secrets,
            trusted_paths: self.trusted_paths,
            next_id: &mut self.entry_count,
            discarded: None,
            bytes_taken: 0,
        };
        let problem = read(&mut collector).err();
        let is_exhausted = collector.is_exhausted();
        source.problem = problem;
        // A container may have written a shared file, so the file is trusted only if its
        // credentials refer to no variable.
        let refers = |own: &Credential| own.reference().is_some() || own.user_variable.is_some();
        if is_shared && source.credentials.iter().any(refers) {
            source.control = Control::Sandbox;
        }
        let mut is_too_much =
            is_exhausted || source.entry_count() > MAX_ENTRIES || secrets.count() > MAX_SECRETS;
        if !source.is_trusted() {
            self.project_entries += source.entry_count();
            if self.project_entries > MAX_PROJECT_ENTRIES {
                is_too_much = true;
                self.project_bytes.set(MAX_PROJECT_BYTES + 1);
            }
        }
        let is_users_file =
            |path: PathBuf| trust.control_of(&self.machine.files.resolve(&path)) == Control::User;
        if is_too_much {
            source.mappings = Vec::new();
            source.credentials = Vec::new();
            source.settings = Vec::new();
            source.download_hosts = Vec::new();
            source.problem = Some(Cause::TooManyValues.into());
        } else if source.is_trusted() {
            self.users_secrets.append(secrets);
        } else if path.is_some_and(is_users_file) {
            self.borrowed.insert(source.index);
            self.borrowed_secrets.append(secrets);
        } else {
            self.projects_secrets.append(secrets);
        }

        self.sources.push(source);
    }
}
