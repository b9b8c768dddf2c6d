//! The `Policy` trait, through which the rest of the program asks any sandbox what it allows.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use super::barrier::{Barrier, Mask, only_add};
use super::{Edit, ImageValue, Interception, MaskedFile, Rule, Swap};
use crate::model::Part;
use crate::secret::Host;

/// Answers which files, environment variables and hosts a sandbox allows. A new sandbox needs to
/// implement only the five methods that have no default.
pub trait Policy {
    /// Returns the barrier that stops the sandbox from reading `path`, if any. Edits that grant
    /// access name `grant`, which is the file or a folder above it.
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier>;

    /// Returns how the sandbox can read the file's content, through any path. `None` if the content
    /// is hidden.
    fn exposure(&self, path: &Path) -> Option<Exposure>;

    /// Returns the rule that lets the sandbox write to `path`. Returns `None` for a masked file,
    /// and also if file access is not confined at all, because there is then no boundary to
    /// protect.
    fn writer(&self, path: &Path) -> Option<Rule>;

    fn variable(&self, name: &str) -> Option<Barrier>;

    /// Returns the barrier that stops a variable with a known, non-secret value from reaching
    /// commands. Unlike with `variable`, the profile may assign such a value itself.
    fn export(&self, name: &str, _value: &str) -> Option<Barrier> {
        self.variable(name)
    }

    fn host(&self, host: &Host) -> Option<Barrier>;

    /// Returns the barrier that blocks an allowed host because its name resolves to this IP
    /// address.
    fn address(&self, _host: &Host, _address: IpAddr) -> Option<Barrier> {
        None
    }

    /// Returns the barrier for an environment variable whose value is assembled from these parts.
    fn composed(&self, name: &str, _parts: &[Part]) -> Option<Barrier> {
        self.variable(name)
    }

    /// Returns the barrier that stops a client from reading its registry config file, which may
    /// have a different path inside the sandbox.
    fn source(&self, path: &Path) -> Option<Barrier> {
        self.file(path, path)
    }

    /// Returns the path of a registry config file or the projection inside the sandbox, if it
    /// differs from the host path.
    fn path_inside(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// Returns the value that the container image gives an environment variable.
    fn image_value(&self, _name: &str) -> ImageValue<'_> {
        ImageValue::Unset
    }

    /// Whether the user's own command line mounts this path read-write in a container.
    fn is_shared_by_user(&self, _path: &Path) -> bool {
        false
    }

    /// Explains how the real value of one of the launcher's environment variables could reach a
    /// sandboxed command. `None` if it cannot.
    fn way_to_command(&self, _name: &str) -> Option<String> {
        Some("this sandbox cannot restrict an environment variable to its proxy".to_owned())
    }

    /// Returns a rule that overrides this file's built-in protection but has no matching grant, and
    /// so has no effect.
    fn ungranted_override(&self, _path: &Path) -> Option<UngrantedOverride> {
        None
    }

    /// Returns the file with its masked parts, if the sandbox replaces parts of it with
    /// placeholders.
    fn masked_file(&self, _path: &Path) -> Option<MaskedFile> {
        None
    }

    /// Returns when the proxy restores an environment variable's real value, if commands get a
    /// placeholder for it.
    fn masked_variable(&self, _name: &str) -> Option<Swap> {
        None
    }

    /// Returns how the sandbox's proxy treats this host, if it terminates TLS for the host.
    fn interception(&self, _host: &Host) -> Option<Interception> {
        None
    }

    /// Returns how the agent can read the file with a built-in tool that runs outside the sandbox,
    /// if it can.
    fn tool_access(&self, _path: &Path) -> Option<ToolAccess> {
        None
    }

    /// Whether denying the folder makes its files appear missing without stopping the sandbox from
    /// starting.
    fn can_hide_folder(&self, _folder: &Path) -> bool {
        false
    }

    /// Returns the edits that keep a path readable, and optionally writable, in a folder that is
    /// about to be hidden. `None` if that is impossible.
    fn reopening(&self, _path: &Path, _is_writable: bool) -> Option<Vec<Edit>> {
        None
    }
}

/// Describes why a sandbox can read a file, and how to hide it. Used to report and fix leaked
/// logins.
pub struct Exposure {
    /// The path at which the sandbox can read the content: the file itself, or its target if it is
    /// a symlink.
    pub path: PathBuf,
    /// The rule that makes the file readable. `None` if the sandbox allows everything that it does
    /// not deny.
    pub grant: Option<Rule>,
    pub field: String,
    /// Whether the user's profile grants this exact file by name.
    pub is_opted_in: bool,
    /// Whether the sandbox, or its file restrictions, are turned off.
    pub is_unconfined: bool,
    /// The edits that would hide the file.
    pub closing: Vec<Edit>,
    /// How the file would appear to clients once hidden.
    pub closed_mask: Mask,
}

impl Exposure {
    /// Builds the exposure of a file that `grant` makes readable. The caller adds the edits that
    /// would hide the file.
    pub(super) fn through(grant: &Rule, path: &Path, closed_mask: Mask) -> Self {
        Self {
            grant: Some(grant.clone()),
            ..Self::by_default(&grant.key, path, closed_mask)
        }
    }

    /// Builds the exposure of a file that is readable because no rule under the key `field` hides
    /// it.
    pub(super) fn by_default(field: &str, path: &Path, closed_mask: Mask) -> Self {
        Self {
            path: path.to_owned(),
            grant: None,
            field: field.to_owned(),
            is_opted_in: false,
            is_unconfined: false,
            closing: Vec::new(),
            closed_mask,
        }
    }

    /// Whether an overlay or `--fix` may hide the file.
    pub fn is_closable(&self) -> bool {
        !self.is_opted_in && !self.is_unconfined && only_add(&self.closing)
    }
}

/// Describes how an agent's built-in tool can read a file that its sandboxed commands cannot.
pub struct ToolAccess {
    /// Why the tool can read the file, as a clause such as "its Read tool runs outside the
    /// sandbox".
    pub reason: String,
    pub field: String,
    /// Whether the agent must ask the user before reading the file.
    pub asks: bool,
    pub closing: Vec<Edit>,
}

/// A rule that overrides a file's built-in protection but has no effect, because no rule grants the
/// file.
pub struct UngrantedOverride {
    pub rule: Rule,
    pub grant: Edit,
    /// Whether the profile grants nothing at all, which suggests that it is part of a larger
    /// profile.
    pub is_fragment: bool,
}
