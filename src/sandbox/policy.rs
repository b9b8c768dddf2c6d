//! The questions that every dialect answers.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use super::barrier::{Barrier, Mask, only_add};
use super::{Edit, ImageValue, Interception, MaskedFile, Rule, Swap};
use crate::model::Part;
use crate::secret::Host;

/// What a sandbox lets through. The first five questions are all that a new dialect must answer.
pub trait Policy {
    /// What keeps the file from being read at this path. A grant among the edits names `grant`: it or a folder above.
    fn file(&self, path: &Path, grant: &Path) -> Option<Barrier>;

    /// Where the file's content can be read, by any path.
    fn exposure(&self, path: &Path) -> Option<Exposure>;

    /// The rule that lets the sandbox change this path. None for a file that it masks,
    /// and where no file is confined at all: there is then no outside to protect.
    fn writer(&self, path: &Path) -> Option<Rule>;

    fn variable(&self, name: &str) -> Option<Barrier>;

    /// As `variable`, for a value that is known and is no secret. A profile can deliver such a value itself.
    fn export(&self, name: &str, _value: &str) -> Option<Barrier> {
        self.variable(name)
    }

    fn host(&self, host: &Host) -> Option<Barrier>;

    /// What refuses an allowed host, once its name turns out to have this address.
    fn address(&self, _host: &Host, _address: IpAddr) -> Option<Barrier> {
        None
    }

    /// As `variable`, for a value that is put together from these parts.
    fn composed(&self, name: &str, _parts: &[Part]) -> Option<Barrier> {
        self.variable(name)
    }

    /// As `file`, for a registry file, which its client may find under another path inside.
    fn source(&self, path: &Path) -> Option<Barrier> {
        self.file(path, path)
    }

    /// The path that a registry file or the projection has inside, where that is another.
    fn path_inside(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// The value that a container's image gives the variable.
    fn image_value(&self, _name: &str) -> ImageValue<'_> {
        ImageValue::Unset
    }

    /// Whether the user's own command shares this path with a container, to read and to write.
    fn is_shared_by_user(&self, _path: &Path) -> bool {
        false
    }

    /// Why the real value of this variable of the launcher's could reach a command. None if it cannot.
    fn way_to_command(&self, _name: &str) -> Option<String> {
        Some("this sandbox keeps no variable for its proxy".to_owned())
    }

    /// An override of this file's protection that no grant backs.
    fn ungranted_override(&self, _path: &Path) -> Option<UngrantedOverride> {
        None
    }

    /// The parts of a readable file that the sandbox replaces with placeholders.
    fn masked_file(&self, _path: &Path) -> Option<MaskedFile> {
        None
    }

    /// Where the proxy puts a variable's value back, if the command gets a placeholder.
    fn masked_variable(&self, _name: &str) -> Option<Swap> {
        None
    }

    /// What the sandbox's proxy does with this host, if it ends TLS there.
    fn interception(&self, _host: &Host) -> Option<Interception> {
        None
    }

    /// How the agent can read the file with a tool of its own, outside the sandbox.
    fn tool_access(&self, _path: &Path) -> Option<ToolAccess> {
        None
    }

    /// Whether denying the folder makes its files missing, and the sandbox still starts.
    fn can_hide_folder(&self, _folder: &Path) -> bool {
        false
    }

    /// What keeps a path readable, or also writable, in a folder that is about to be hidden. None if nothing can.
    fn reopening(&self, _path: &Path, _is_writable: bool) -> Option<Vec<Edit>> {
        None
    }
}

pub struct Exposure {
    /// The file's own path, or a symlink's target.
    pub path: PathBuf,
    /// The grant that shows it. None where the sandbox shows whatever it does not deny.
    pub grant: Option<Rule>,
    pub field: String,
    /// The user's profile names this very file.
    pub is_opted_in: bool,
    /// The sandbox, or its rules for files, are switched off.
    pub is_unconfined: bool,
    /// What hides it.
    pub closing: Vec<Edit>,
    /// What is then in its place.
    pub closed_mask: Mask,
}

impl Exposure {
    /// The exposure of a file that this grant shows. It has no edits yet that would hide the file.
    pub(super) fn through(grant: &Rule, path: &Path, closed_mask: Mask) -> Self {
        Self {
            grant: Some(grant.clone()),
            ..Self::by_default(&grant.key, path, closed_mask)
        }
    }

    /// The exposure of a file that the sandbox shows because no rule under `field` hides it.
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

/// An agent's own tool can read a file that its commands cannot.
pub struct ToolAccess {
    /// A clause such as "its Read tool runs outside the sandbox".
    pub reason: String,
    pub field: String,
    /// The agent has to ask first.
    pub asks: bool,
    pub closing: Vec<Edit>,
}

pub struct UngrantedOverride {
    pub rule: Rule,
    pub grant: Edit,
    /// The profile grants nothing at all, so it is a part of a larger one.
    pub is_fragment: bool,
}
