//! The image of a container: how the engine is asked about it, and what the engine answers.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::Value;

/// The commands that ask one engine about one image. They are the same for docker and podman.
pub struct ImageQuery {
    /// Prints the image's configuration, and fails if the engine does not have the image.
    pub inspect: Vec<OsString>,
    pub pull: Vec<OsString>,
    pub pull_policy: PullPolicy,
    shell: Vec<OsString>,
}

/// When the user's own command pulls the image.
#[derive(Clone, Copy, PartialEq)]
pub enum PullPolicy {
    Never,
    IfMissing,
    Always,
}

/// What an image gives its containers. The variables may hold secrets, so they are never shown.
#[derive(Clone, Default)]
pub struct Image {
    /// None where the engine has not described the image.
    pub(super) user: Option<String>,
    pub(super) variables: BTreeMap<String, String>,
    /// Followed by a script, these words run it in a throwaway container with no network and no mounts.
    pub(super) shell: Vec<OsString>,
    /// The engine was asked at a launch, and gave no answer. Otherwise an image that it has not
    /// described is taken to have no variables.
    pub(super) is_unknown: bool,
}

/// The value that an image gives a variable.
#[derive(Clone, Copy, PartialEq)]
pub enum ImageValue<'a> {
    Set(&'a str),
    /// The image gives none, or the container's own settings replace it.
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

    /// The words that run a script in a throwaway container. None unless the engine described the image.
    pub fn running(&self, script: &str) -> Option<Vec<OsString>> {
        (!self.shell.is_empty()).then(|| [self.shell.as_slice(), &[script.into()]].concat())
    }
}

impl ImageQuery {
    /// None for a name that the engine would take for a flag.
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

    /// Reads what `inspect` printed.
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

/// What `--shell env-file` says about the container that will read its output.
#[derive(Clone)]
pub struct EnvFileUse {
    pub dir: PathBuf,
    pub token_variables: Vec<String>,
}
