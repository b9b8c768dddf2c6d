//! Works out where a client inside a container looks for config files that the host keeps in its
//! home folder.

use std::path::{Path, PathBuf};

use super::Container;
use super::mounts::Mount;
use crate::text::paths::rebase;

/// Paths in the home folder, each with an environment variable that relocates it. Images set these
/// too: the Rust image sets `CARGO_HOME`.
const MOVED_BY: [(&str, &str); 8] = [
    (".npmrc", "NPM_CONFIG_USERCONFIG"),
    (".npmrc", "npm_config_userconfig"),
    (".netrc", "NETRC"),
    (".cargo", "CARGO_HOME"),
    (".gradle", "GRADLE_USER_HOME"),
    (".config/pypoetry", "POETRY_CONFIG_DIR"),
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
];

/// The environment variables that pass options to a JVM, from highest to lowest precedence.
const JVM_OPTIONS: [&str; 5] = [
    "MAVEN_OPTS",
    "GRADLE_OPTS",
    "JAVA_OPTS",
    "JDK_JAVA_OPTIONS",
    "JAVA_TOOL_OPTIONS",
];

impl Container {
    /// Returns the container path at which a client looks for the file `~/<rest>`, or `None` if
    /// that is unknown.
    pub(super) fn usual_place(&self, rest: &Path) -> Option<PathBuf> {
        let value = |name: &str| self.value(name).filter(|value| !value.is_empty());
        let moved = MOVED_BY.iter().find_map(|(place, variable)| {
            let to = value(variable).filter(|path| !path.starts_with(self.mount_point()))?;
            rebase(rest, place.as_ref(), to.as_ref())
        });
        // A JVM ignores `HOME`.
        let home = match rest.starts_with(".m2") || rest.starts_with(".gradle") {
            true => self.jvm_home(),
            false => value("HOME").map(PathBuf::from),
        };
        moved.or_else(|| Some(home.or_else(|| self.home_of_user())?.join(rest)))
    }

    /// Whether `inside` is the container path at which a client looks for the file `~/<rest>`.
    pub(super) fn is_looked_at(&self, inside: &Path, rest: &Path, mount: &Mount) -> bool {
        if let Some(place) = self.usual_place(rest) {
            return inside == place;
        }
        // If the engine has not reported the image's user, assume that a mount into `/root` or
        // `/home/NAME` targets that user's home. A mount of the host's whole home folder at its own
        // path is no such evidence.
        let home = inside.ancestors().nth(rest.components().count());
        let is_meant = |home: &Path| {
            home == Path::new("/root")
                || (home.parent() == Some(Path::new("/home"))
                    && (home != self.machine.home || !home.starts_with(&mount.target)))
        };
        self.user().is_none() && inside.ends_with(rest) && home.is_some_and(is_meant)
    }

    fn user(&self) -> Option<&str> {
        // A dev container's features and image labels can override the image's user.
        let image = self.image.user.as_ref().filter(|_| self.dev.is_none());
        let user = self.user.as_ref().or(image);
        user?.split(':').next()
    }

    /// Returns the home folder of the container's user. Returns `None` for a numeric user id, whose
    /// home only the image's passwd file knows.
    fn home_of_user(&self) -> Option<PathBuf> {
        match self.user()? {
            "" | "root" | "0" => Some("/root".into()),
            name if name.parse::<u32>().is_err() => Some(Path::new("/home").join(name)),
            _ => None,
        }
    }

    fn jvm_home(&self) -> Option<PathBuf> {
        let variables = JVM_OPTIONS.iter();
        let variables = variables.filter_map(|name| self.value(name));
        let texts = self.command.inner_words().chain(variables);
        let mut options = texts.flat_map(str::split_whitespace);
        let home = options.find_map(|option| option.strip_prefix("-Duser.home="))?;
        Some(home.trim_matches(['"', '\'']).into())
    }
}
