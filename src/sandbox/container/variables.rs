//! Tracks the environment variables that a container's flags and env files give it, in addition to
//! those of its image.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::mounts::FlagSource;
use crate::machine::Machine;
use crate::machine::raw::{RawFiles, RawVariables};
use crate::sandbox::Rule;
use crate::sandbox::budget::MOST_BYTES;
use crate::sandbox::words::Words;

/// The proxy variables that podman passes into a container by default.
#[rustfmt::skip]
const PROXIES: [&str; 8] = [
    "http_proxy", "https_proxy", "ftp_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY",
];

/// The maximum number of `--env-file` files to read.
const MOST_FILES: usize = 16;

/// How a container gets the value of one environment variable.
pub(super) enum Given {
    /// The variable has the same value as in the launcher's environment.
    Inherited,
    /// The variable is set to an explicit value. That may be a secret, so `rule` quotes only the
    /// variable's name.
    Assigned { value: String, rule: Rule },
}

/// The environment variables that a container's settings pass, set or unset.
#[derive(Default)]
pub(super) struct GivenVariables {
    given: BTreeMap<String, Given>,
    /// The name prefixes that podman passes through, from flags such as `-e 'NPM_*'`. `--env-host`
    /// adds the empty prefix.
    prefixes: Vec<String>,
    /// The image's variables that podman's `--unsetenv` removes.
    unset: BTreeSet<String>,
    unsets_all: bool,
    /// Whether an env file is a pipe. It is not read, because that would consume the lines before
    /// the engine gets them.
    pub has_piped_file: bool,
}

impl GivenVariables {
    /// Reads the flags that set environment variables. `-e` overrides `--env-file`, whatever their
    /// order.
    pub fn read_flags(&mut self, words: &Words, origin: &FlagSource<'_>, machine: &Machine) {
        let values = |names: &'static [&str]| {
            let flags = words.named(names);
            flags.filter_map(|flag| Some((flag.name.as_str(), flag.values.first()?.as_str())))
        };
        for (flag, file) in values(&["--env-file"]).take(MOST_FILES) {
            let path = machine.absolute((origin.expand)(file));
            self.read_file(&path, &(origin.rule)(flag, file), machine);
        }
        for (flag, text) in values(&["-e", "--env"]) {
            match text.split_once('=') {
                Some((name, value)) if is_hosts_value(name, value) => self.inherit(name),
                Some((name, _)) => self.add(text, (origin.rule)(flag, name), machine),
                None => self.add(text, (origin.rule)(flag, text), machine),
            }
        }
        self.unset
            .extend(values(&["--unsetenv"]).map(|(_, name)| name.to_owned()));
        self.unsets_all = words.is_on("--unsetenv-all");
        self.prefixes
            .extend(words.is_on("--env-host").then(String::new));
    }

    pub fn read_file(&mut self, path: &Path, rule: &Rule, machine: &Machine) {
        let bytes = machine.files.head(path, MOST_BYTES).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines = text
            .trim_start_matches('\u{FEFF}')
            .lines()
            .map(str::trim_start);
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            self.add(line, rule.clone(), machine);
        }
        self.has_piped_file |= path != Path::new("/dev/null")
            && (path.starts_with("/dev") || machine.files.exists(path))
            && !machine.files.is_file(path);
    }

    fn add(&mut self, text: &str, rule: Rule, machine: &Machine) {
        match text.split_once('=') {
            // Compare only values from the user's own settings. Otherwise a project could test
            // guesses against the user's secrets.
            Some((name, value)) if rule.is_users() && machine.env.raw(name) == Some(value) => {
                self.inherit(name)
            }
            Some((name, value)) => self.assign(name, value, rule),
            None => match text.strip_suffix('*') {
                Some(prefix) => self.prefixes.push(prefix.to_owned()),
                None => self.inherit(text),
            },
        }
    }

    pub fn inherit(&mut self, name: &str) {
        self.given.insert(name.to_owned(), Given::Inherited);
    }

    pub fn assign(&mut self, name: &str, value: &str, rule: Rule) {
        let value = value.to_owned();
        self.given
            .insert(name.to_owned(), Given::Assigned { value, rule });
    }

    pub fn inherit_proxies(&mut self) {
        for name in PROXIES {
            self.given
                .entry(name.to_owned())
                .or_insert(Given::Inherited);
        }
    }

    pub fn get(&self, name: &str) -> Option<&Given> {
        let has_prefix = self.prefixes.iter().any(|prefix| name.starts_with(prefix));
        self.given
            .get(name)
            .or(has_prefix.then_some(&Given::Inherited))
    }

    /// Returns the value that the container's settings give a variable, which overrides the
    /// image's. An unset variable yields an empty string.
    pub fn value<'a>(&'a self, name: &str, machine: &'a Machine) -> Option<&'a str> {
        let given = self.get(name).and_then(|given| match given {
            Given::Inherited => machine.env.raw(name),
            Given::Assigned { value, .. } => Some(value.as_str()),
        });
        given.or((self.unsets_all || self.unset.contains(name)).then_some(""))
    }

    /// Returns the names of the variables that get a non-empty value from the container's settings
    /// or its image, rather than from the host.
    pub fn supplied(&self, of_image: &BTreeMap<String, String>) -> BTreeSet<String> {
        let has_value = |name: &&String| match self.get(name) {
            Some(Given::Assigned { value, .. }) => !value.is_empty(),
            Some(Given::Inherited) => false,
            None => !of_image[*name].is_empty(),
        };
        let names = self.given.keys().chain(of_image.keys());
        names.filter(has_value).cloned().collect()
    }

    pub fn assigned(&self) -> impl Iterator<Item = &str> {
        self.given.values().filter_map(|given| match given {
            Given::Assigned { value, .. } => Some(value.as_str()),
            Given::Inherited => None,
        })
    }
}

/// Whether `value` is a `devcontainer.json` reference to the host's variable `name`, such as
/// `${localEnv:NAME}`.
pub(super) fn is_hosts_value(name: &str, value: &str) -> bool {
    let inner = value
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'));
    let mut words = inner.unwrap_or_default().split(':');
    matches!(words.next(), Some("localEnv" | "env")) && words.next() == Some(name)
}
