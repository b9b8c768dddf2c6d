//! The questions that every dialect answers.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use super::{Edit, ImageValue, Interception, MaskedFile, Rule, Swap};
use crate::machine::Machine;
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

/// What a client meets in a hidden file's place. Some do not survive an error.
#[derive(Clone, Copy, PartialEq)]
pub enum Mask {
    Missing,
    /// A device that fails to open with EACCES.
    Device,
    /// A regular file that fails to open.
    Forbidden,
    /// Every call on the path fails, `stat` too, as under Seatbelt.
    Sealed,
}

impl Mask {
    /// What a client meets instead when the file's whole folder is hidden.
    pub fn in_hidden_folder(self) -> Self {
        if self == Self::Sealed {
            self
        } else {
            Self::Missing
        }
    }

    /// The same, where nothing in the folder may be reopened.
    pub fn in_closed_folder(self) -> Self {
        if self == Self::Forbidden {
            Self::Sealed
        } else {
            self.in_hidden_folder()
        }
    }

    /// `self` on Linux. Seatbelt mounts nothing, so on macOS no file is ever missing.
    pub(super) fn or_sealed(self, machine: &Machine) -> Self {
        if machine.is_macos { Self::Sealed } else { self }
    }
}

/// What stands between the sandbox and a file, a variable or a host.
#[derive(Clone)]
pub struct Barrier {
    /// A clause such as "omac protects it".
    pub reason: String,
    /// The profile key to look at.
    pub field: String,
    /// Everything that it takes to lift the barrier. Empty when nothing can.
    pub edits: Vec<Edit>,
    /// The sandbox would ask, or some of its versions let it through.
    pub is_soft: bool,
    /// Lifting it undoes a choice of the user's, such as a network that is off, so only the user may.
    pub is_deliberate: bool,
    pub mask: Mask,
    /// The sandbox gives the variable a value of its own.
    pub overwrites: bool,
}

impl Barrier {
    pub fn new(reason: impl Into<String>, field: &str, edits: Vec<Edit>) -> Self {
        Self {
            reason: reason.into(),
            field: field.to_owned(),
            edits,
            is_soft: false,
            is_deliberate: false,
            mask: Mask::Missing,
            overwrites: false,
        }
    }

    /// The first of the deny rules is the reason, and all of them must go. `further` is what else it takes.
    pub fn denied_by<'a>(
        rules: impl IntoIterator<Item = &'a Rule>,
        further: &[Edit],
    ) -> Option<Self> {
        let mut rules = rules.into_iter().peekable();
        let first = *rules.peek()?;
        let mut edits = Vec::from_iter(rules.map(Edit::removing));
        edits.extend_from_slice(further);
        Some(Self::new(first.clause(), &first.key, edits))
    }

    /// The barrier to a variable that no edit lets through.
    pub(super) fn of_environment(reason: &str) -> Self {
        Self::new(reason, "environment", Vec::new())
    }

    pub fn withdrawn() -> Self {
        Self::of_environment("run keeps it outside")
    }

    /// An allow-list lacks the entry.
    pub(super) fn not_in(key: &str, edits: Vec<Edit>) -> Self {
        Self::new(format!("it is not in {key}"), key, edits)
    }

    pub(super) fn deliberate(mut self) -> Self {
        self.is_deliberate = true;
        self
    }

    pub(super) fn overwriting(mut self) -> Self {
        self.overwrites = true;
        self
    }

    pub(super) fn masked_as(self, mask: Mask) -> Self {
        Self { mask, ..self }
    }

    pub fn rule(&self) -> Option<&Rule> {
        self.edits.iter().find_map(|edit| match edit {
            Edit::Remove(rule) => Some(rule),
            _ => None,
        })
    }

    /// Whether an overlay or `--fix` may lift it.
    pub fn is_liftable(&self) -> bool {
        !self.is_deliberate && only_add(&self.edits)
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

fn only_add(edits: &[Edit]) -> bool {
    !edits.is_empty() && edits.iter().all(Edit::is_addition)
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
