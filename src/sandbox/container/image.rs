//! Builds the commands that ask docker or podman about an image, and parses the image's user and
//! environment variables from the answer.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::Value;

/// The commands that inspect and pull one image with one container engine. docker and podman use
/// the same syntax.
pub struct ImageQuery {
    /// The command that prints the image's configuration. It fails if the engine does not have the
    /// image.
    pub inspect: Vec<OsString>,
    pub pull: Vec<OsString>,
    pub pull_policy: PullPolicy,
    shell: Vec<OsString>,
}

/// When the user's `docker run` or `podman run` command would pull the image, according to its
/// `--pull` flag.
#[derive(Clone, Copy, PartialEq)]
pub enum PullPolicy {
    Never,
    IfMissing,
    Always,
}

/// The user and the environment variables that an image gives its containers. The variables may
/// hold secrets, so they are never shown.
#[derive(Clone, Default)]
pub struct Image {
    /// The image's default user, or `None` if the engine has not described the image.
    pub(super) user: Option<String>,
    pub(super) variables: BTreeMap<String, String>,
    /// A command that runs a script, appended as its last argument, in a throwaway container with
    /// no network and no mounts.
    pub(super) shell: Vec<OsString>,
    /// Whether the engine was asked about the image at launch and gave no answer. If it was not
    /// asked, the image is assumed to set no variables.
    pub(super) is_unknown: bool,
}

/// The value that a container image gives an environment variable, as far as it is known.
#[derive(Clone, Copy, PartialEq)]
pub enum ImageValue<'a> {
    Set(&'a str),
    /// The image does not set the variable, or the container's own settings override it.
    Unset,
    Unknown,
}

impl<'a> ImageValue<'a> {
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Set(value) => Some(value).filter(|value| !value.is_empty()),
            _ => None,
        }
    }
}

impl Image {
    pub fn unknown() -> Self {
        Self {
            is_unknown: true,
            ..Self::default()
        }
    }

    /// Returns the command that runs a script in a throwaway container, or `None` if the engine has
    /// not described the image.
    pub fn running(&self, script: &str) -> Option<Vec<OsString>> {
        (!self.shell.is_empty()).then(|| [self.shell.as_slice(), &[script.into()]].concat())
    }
}

impl ImageQuery {
    /// Builds the commands for `image`. Returns `None` if its name starts with a dash, which the
    /// engine would parse as a flag.
    pub(super) fn new(engine: &[OsString], variant: &[OsString], image: &str) -> Option<Self> {
        let command = |before: &[&str], flags: &[OsString], after: &[&str]| {
            let mut words = engine.to_vec();
            words.extend(before.iter().map(OsString::from));
            words.extend_from_slice(flags);
            words.extend([image].iter().chain(after).map(OsString::from));
            words
        };
        let inspect = ["image", "inspect", "--format", "{{json .Config}}"];
        let shell = ["run", "--rm", "--network=none", "--entrypoint=/bin/sh"];
        (!image.starts_with('-')).then(|| Self {
            inspect: command(&inspect, &[], &[]),
            pull: command(&["pull"], variant, &[]),
            pull_policy: PullPolicy::Never,
            shell: command(&shell, variant, &["-c"]),
        })
    }

    /// Parses the output of the `inspect` command.
    pub fn image(&self, answer: &[u8]) -> Option<Image> {
        let config: Value = serde_json::from_slice(answer).ok()?;
        let pairs = config["Env"].as_array().into_iter().flatten();
        let pairs = pairs.filter_map(|pair| pair.as_str()?.split_once('='));
        config.is_object().then(|| Image {
            user: Some(config["User"].as_str().unwrap_or_default().to_owned()),
            variables: pairs
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
            shell: self.shell.clone(),
            is_unknown: false,
        })
    }
}

/// What `--shell env-file` assumes about the container that will read its output: the folder that
/// it mounts, and the token variables that it is passed.
#[derive(Clone)]
pub struct EnvFileUse {
    pub dir: PathBuf,
    pub token_variables: Vec<String>,
}
