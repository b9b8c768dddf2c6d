//! Finds and reads the sources.

use std::path::{Path, PathBuf};

use super::{Collector, Format, Origin, Place, Source, Usage};
use crate::machine::paths::{covers, join};
use crate::machine::{Environment, Machine};
use crate::secret::{Guard, Host};
use crate::syntax::text::decode;
use crate::syntax::{Cause, Problem};

/// Each may become a finding, and the workdir's files are written by anyone.
const MAX_ENTRIES: usize = 50_000;

/// A place where a client looks for a file.
#[derive(Clone)]
pub struct Location {
    pub path: PathBuf,
    pub place: Place,
    pub locator: Option<(&'static str, bool)>,
    pub is_shadowed: bool,
}

impl Location {
    pub fn new(path: PathBuf, place: Place) -> Self {
        Self {
            path,
            place,
            locator: None,
            is_shadowed: false,
        }
    }

    pub fn join(&self, relative: &str) -> Self {
        Self {
            path: join(&self.path, relative),
            ..*self
        }
    }

    pub fn shadowed_if(self, is_shadowed: bool) -> Self {
        Self {
            is_shadowed: self.is_shadowed || is_shadowed,
            ..self
        }
    }
}

pub struct Scan<'a> {
    pub machine: &'a Machine,
    pub usage: &'a Usage<'a>,
    pub(super) trusted_paths: &'a [Host],
    pub(super) guard: Guard,
    pub(super) sources: Vec<Source>,
    /// Every place that was tried, with or without a file.
    pub(super) tried: Vec<(&'static Format, Location)>,
    pub(super) entry_count: usize,
}

impl<'a> Scan<'a> {
    pub fn home(&self, relative: &str) -> Location {
        Location::new(self.machine.in_home(relative), Place::User)
    }

    pub fn system(&self, relative_to_etc: &str) -> Location {
        Location::new(self.machine.in_etc(relative_to_etc), Place::System)
    }

    /// The place that a variable names, if it is set.
    pub fn named_by(&self, variable: &'static str) -> Option<Location> {
        let path = self.machine.absolute(self.machine.env.get(variable)?);
        Some(Location {
            locator: Some((variable, true)),
            ..Location::new(path, Place::User)
        })
    }

    /// The place that a variable names, or else the default one in the home.
    pub fn movable(&self, variable: &'static str, default: &str) -> Location {
        let default = Location {
            locator: Some((variable, false)),
            ..self.home(default)
        };
        self.named_by(variable)
            .filter(|moved| moved.path != default.path)
            .unwrap_or(default)
    }

    pub fn config_home(&self) -> Location {
        self.movable("XDG_CONFIG_HOME", ".config")
    }

    /// Where a client keeps its files that follows XDG on Linux, and uses a folder in `~/Library` on macOS.
    pub fn platform_config(&self, macos_folder: &str) -> Location {
        if self.machine.is_macos {
            self.home(macos_folder)
        } else {
            self.config_home()
        }
    }

    /// The folders of `XDG_CONFIG_DIRS`, strongest first.
    pub fn config_dirs(&self) -> Vec<Location> {
        let Some(list) = self.machine.env.get("XDG_CONFIG_DIRS") else {
            return vec![self.system("xdg")];
        };
        let folders = list.split(':').filter(|folder| folder.starts_with('/'));
        folders
            .map(|folder| Location::new(self.machine.absolute(folder), Place::System))
            .collect()
    }

    /// The folders above the workdir, nearest first.
    pub fn above_workdir(&self) -> impl Iterator<Item = &'a Path> + use<'a> {
        self.machine.workdir.ancestors().skip(1)
    }

    /// Reads a file of the project, if the workdir has its first component.
    pub fn project_file(&mut self, format: &'static Format, relative: &str) {
        if self
            .usage
            .has_any(&[relative.split('/').next().unwrap_or(relative)])
        {
            self.file(
                format,
                Location::new(self.machine.workdir.join(relative), Place::Workdir),
            );
        }
    }

    /// Reads the file at a place that a variable can move, and for its secrets the one at the default place.
    pub fn movable_file(&mut self, format: &'static Format, variable: &'static str, default: &str) {
        self.file(format, self.movable(variable, default));
        self.file(format, self.home(default).shadowed_if(true));
    }

    /// Reads a file, unless its place was tried before. Says whether it is there.
    pub fn file(&mut self, format: &'static Format, mut location: Location) -> bool {
        let is_same = |path: &Path| path.as_os_str() == location.path.as_os_str();
        if self
            .tried
            .iter()
            .any(|(tried_as, tried)| is_same(&tried.path) && tried_as.shares_a_client(format))
        {
            return self
                .sources
                .iter()
                .any(|source| source.path().is_some_and(is_same));
        }
        self.tried.push((format, location.clone()));
        // People point a variable at /dev/null to have no file at all.
        let Some(content) = self
            .machine
            .files
            .read(&location.path)
            .transpose()
            .filter(|_| !is_same(Path::new("/dev/null")))
        else {
            return false;
        };
        if self.is_in_project(&location.path) {
            location.place = Place::Workdir;
        }
        let read = |collector: &mut Collector<'_>| {
            (format.collect)(&decode(&content?, format.decoding)?, collector)
        };
        self.collect(format, Origin::File(location.path.clone()), &location, read);
        true
    }

    /// A workdir that holds the whole home does not make the home's files the project's.
    fn is_in_project(&self, path: &Path) -> bool {
        let Machine {
            workdir,
            home,
            files,
            ..
        } = self.machine;
        !covers(workdir, home)
            && (covers(workdir, path) || covers(&files.resolve(workdir), &files.resolve(path)))
    }

    /// Reads each variable that is set and has a name that fits.
    pub fn variables(&mut self, format: &'static Format, fits: impl Fn(&str) -> bool) {
        for (name, value) in self.machine.env.iter().filter(|(name, _)| fits(name)) {
            let location = Location::new(PathBuf::new(), Place::User);
            self.collect(
                format,
                Origin::Variable(name.to_owned()),
                &location,
                |collector| (format.collect)(value, collector),
            );
            self.sources.pop_if(|source| source.entry_count() == 0);
        }
    }

    fn collect(
        &mut self,
        format: &'static Format,
        origin: Origin,
        location: &Location,
        read: impl FnOnce(&mut Collector<'_>) -> Result<(), Problem>,
    ) {
        let mut source = Source {
            index: self.sources.len(),
            origin,
            format,
            place: location.place,
            locator: location.locator,
            is_shadowed: location.is_shadowed,
            problem: None,
            mappings: Vec::new(),
            credentials: Vec::new(),
            settings: Vec::new(),
            has_more: false,
        };
        let no_variables = Environment::default();
        let mut collector = Collector {
            env: if source.is_trusted() {
                &self.machine.env
            } else {
                &no_variables
            },
            source: &mut source,
            machine: self.machine,
            guard: &mut self.guard,
            trusted_paths: self.trusted_paths,
            next_id: &mut self.entry_count,
            is_ignored: location.is_shadowed,
            discarded: None,
        };
        let mut problem = read(&mut collector).err();
        if source.entry_count() > MAX_ENTRIES {
            (source.mappings, source.credentials, source.settings) = Default::default();
            problem = Some(Cause::TooManyValues.into());
        }
        source.mappings.shrink_to_fit();
        source.credentials.shrink_to_fit();
        source.has_more |= problem.is_some();
        self.sources.push(Source { problem, ..source });
    }
}
