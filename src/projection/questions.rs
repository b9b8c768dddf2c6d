//! Read-only queries about the sources and the request, for clients' writers. No answer depends on
//! the projection so far, which only `Projector` holds.

use std::collections::BTreeSet;

use super::SandboxView;
use crate::model::{Client, Ecosystem, Entry, Format, Place, Setting, Source};
use crate::secret::Host;

impl<'a> SandboxView<'a> {
    /// The user's and the system's sources, in the order of `formats`.
    pub fn users_sources(&self, formats: &[&Format]) -> Vec<&'a Source> {
        self.select(formats, |source| source.is_trusted())
    }

    pub fn hidden_sources(&self, formats: &[&Format]) -> Vec<&'a Source> {
        self.select(formats, |source| {
            source.is_trusted() && self.is_hidden(source)
        })
    }

    /// The user's and the system's sources that the sandbox can read.
    pub fn readable_sources(&self, formats: &[&Format]) -> Vec<&'a Source> {
        self.select(formats, |own| own.is_trusted() && !self.is_hidden(own))
    }

    /// Whether the sandbox hides at least one of these sources.
    pub fn hides_any(&self, sources: &[&Source]) -> bool {
        sources.iter().any(|source| self.is_hidden(source))
    }

    pub fn project_sources(&self, formats: &[&Format]) -> Vec<&'a Source> {
        self.select(formats, |source| !source.is_trusted())
    }

    /// Whether a project's source is a symlink to a hidden file of the user's, which its client
    /// reads as well.
    pub fn is_hidden_link_to_users(&self, source: &Source) -> bool {
        let file = |source: &Source| source.path().map(|path| self.outside.resolve(path));
        let is_target = |own: &Source| {
            own.is_trusted()
                && !own.is_shadowed
                && own.format.shares_a_client(source.format)
                && file(own) == file(source)
        };
        source.path().is_some()
            && !source.is_trusted()
            && self.is_hidden(source)
            && self.sources().iter().any(is_target)
    }

    fn select(&self, formats: &[&Format], is_wanted: impl Fn(&Source) -> bool) -> Vec<&'a Source> {
        let of_format = formats.iter().flat_map(|format| {
            self.sources()
                .iter()
                .filter(move |source| source.format == *format)
        });
        of_format
            .filter(|source| !source.is_shadowed && is_wanted(source))
            .collect()
    }

    pub fn hides(&self, entry: Entry) -> bool {
        self.is_hidden(self.source_of(entry))
    }

    /// Whether the client was detected in the project or named by `--client`. This may decide whose
    /// ordering a shared file follows, but never whether a client gets a projection.
    pub fn uses(&self, client: &Client) -> bool {
        self.usage.includes(client)
    }

    /// The path of a projected file.
    pub fn path_of(&self, name: &str) -> String {
        self.in_dir(name).to_string_lossy().into_owned()
    }

    /// The path of a projected file, quoted for pasting into a shell.
    pub fn shown_file(&self, name: &str) -> String {
        self.shown_path(&self.in_dir(name))
    }

    /// The project's sources that take precedence over the user's files.
    pub fn above_user(&self, formats: &[&Format]) -> Vec<&'a Source> {
        let mut sources = self.project_sources(formats);
        sources.retain(|source| source.place == Place::Workdir);
        sources
    }

    /// Drops the settings that the project's files also set. Use this when the projected value
    /// would override those files, which only a setting from the user's environment may do.
    pub fn left_open_by_project(
        &self,
        formats: &[&Format],
        mut settings: Vec<(&'a Setting, Vec<String>)>,
    ) -> Vec<(&'a Setting, Vec<String>)> {
        let project = self.above_user(formats);
        let taken: BTreeSet<(&str, &str)> = project
            .iter()
            .flat_map(|source| &source.settings)
            .map(|setting| (setting.name.as_str(), setting.key.as_str()))
            .collect();
        settings.retain(|(setting, _)| {
            let is_variable = self.source_of(setting.entry).variable().is_some();
            is_variable || !taken.contains(&(setting.name.as_str(), setting.key.as_str()))
        });
        settings
    }

    /// Whether the exports are for the sandboxed commands alone.
    pub fn is_under_run(&self) -> bool {
        self.request.delivery.stays_inside()
    }

    /// Whether the exports are for a container, whose image has files and variables of its own.
    pub fn is_for_a_container(&self) -> bool {
        self.request.delivery.is_for_container()
    }

    /// Whether the projection's script, `INSIDE`, runs in the sandbox before each command.
    pub fn has_step_inside(&self) -> bool {
        self.request.delivery.runs_script()
    }
}

impl<'a> SandboxView<'a> {
    /// The private hosts that any source names for these ecosystems.
    pub fn private_hosts(&self, counts: &dyn Fn(Ecosystem) -> bool) -> BTreeSet<&'a Host> {
        let mut hosts = BTreeSet::new();
        for source in self.sources() {
            // A login file shared by several ecosystems takes its hosts from their mappings.
            let mut ecosystems = source.format.clients.iter().map(|client| client.ecosystem);
            if ecosystems.all(counts) {
                hosts.extend(source.private_hosts().map(|(host, _)| host));
            }
        }
        hosts
    }
}
