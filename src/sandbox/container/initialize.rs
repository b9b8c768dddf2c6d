//! Reads and edits a dev container's `initializeCommand`, which runs on the host before each start
//! and writes the projection. A team shares `devcontainer.json`, so the command contains no
//! machine-specific paths.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::machine::Machine;
use crate::sandbox::Edit;
use crate::text::digest;
use crate::text::quote::Shell;

pub(super) const KEY: &str = "initializeCommand";

/// The tool's executable name, which is also its key when `initializeCommand` is an object.
const TOOL: &str = "registry-preflight";

/// The key to which the project's existing command moves when `initializeCommand` is turned into an
/// object.
const OWN_ENTRY: &str = "project";

/// The parent folder of dev container projections, relative to the home folder. It ignores
/// `XDG_STATE_HOME`, which a colleague may have set differently.
const FOLDERS: &str = ".local/state/registry-preflight";

/// A dev container's `initializeCommand`, and the host paths to which it writes, or would write,
/// the generated files.
pub(super) struct Initialize {
    present: Value,
    /// The command in `initializeCommand` that already runs this tool, if there is one.
    pub saved: Option<SavedCommand>,
    /// The host folder to which the projection is written.
    pub dir: PathBuf,
    /// The path of the generated env file. It is outside `dir`, which holds only files that the
    /// tool itself writes.
    pub env_file: PathBuf,
}

/// A command in `initializeCommand` that runs this tool with `--project`.
pub(super) struct SavedCommand {
    /// The command's key path in `devcontainer.json`, or `None` if the command is an array, which
    /// is never edited.
    keys: Option<Vec<String>>,
    text: String,
}

impl SavedCommand {
    fn find(present: &Value) -> Option<Self> {
        let entries = present.as_object().into_iter().flatten();
        let entries = entries.map(|(name, command)| (vec![KEY, name], command));
        let mut commands = entries.chain([(vec![KEY], present)]);
        commands.find_map(|(keys, command)| {
            let words = command.as_array().into_iter().flatten();
            let text = match command.as_str() {
                Some(text) => text.to_owned(),
                None => Vec::from_iter(words.filter_map(Value::as_str)).join(" "),
            };
            (text.contains(TOOL) && text.contains("--project")).then(|| Self {
                keys: command
                    .is_string()
                    .then(|| keys.into_iter().map(str::to_owned).collect()),
                text,
            })
        })
    }

    /// Returns the argument after each occurrence of an option or shell operator in the command,
    /// without quotes.
    pub fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        let after = self.text.rsplit_once("--project").map_or(0, |(before, _)| {
            before.rfind(&format!("{TOOL} --")).unwrap_or(before.len())
        });
        let rests = self.text[after..].split(option).skip(1);
        let words = rests.filter_map(|rest| rest.trim_start_matches('=').split_whitespace().next());
        words.map(|word| word.trim_matches(['"', '\'', ';']))
    }

    fn path(&self, option: &str, machine: &Machine) -> Option<PathBuf> {
        let word = self.values(option).next()?.replace('"', "");
        let mut homes = ["~/", "$HOME/", "${HOME}/", "${localEnv:HOME}/"].into_iter();
        Some(match homes.find_map(|home| word.strip_prefix(home)) {
            Some(rest) => machine.absolute(machine.in_home(rest)),
            None => machine.absolute(&word),
        })
    }
}

impl Initialize {
    /// Parses the `initializeCommand` value `present`. The projection's folder is taken from the
    /// saved command if there is one, and otherwise derived from `file`, the path of
    /// `devcontainer.json`.
    pub fn read(present: Value, file: &Path, machine: &Machine) -> Self {
        let saved = SavedCommand::find(&present);
        let saved_path = |option: &str| {
            let path = saved.as_ref()?.path(option, machine)?;
            Some(path).filter(|path| !path.to_string_lossy().contains(char::is_control))
        };
        let name = &digest([file.as_os_str().as_encoded_bytes()])[..8];
        let new_dir = machine.in_home(&format!("{FOLDERS}/devcontainer-{name}"));
        let dir = saved_path("--project").unwrap_or(new_dir);
        Self {
            env_file: saved_path(">").unwrap_or(dir.with_added_extension("env")),
            dir,
            saved,
            present,
        }
    }

    /// Returns the edit that makes `initializeCommand` run the tool with these options, or `None`
    /// if it already does.
    ///
    /// The project's existing command may hold a secret, so the edit includes it only when
    /// `is_saved` says that the edit is written to the file rather than printed.
    pub fn running(
        &self,
        machine: &Machine,
        dir: &Path,
        options: &[String],
        is_saved: bool,
    ) -> Option<Edit> {
        if let Some(saved) = &self.saved {
            return extending(saved, options, is_saved);
        }
        let [dir, file] = [dir, &self.env_file].map(|path| Shell::Posix.path(&machine.home, path));
        let options = String::from_iter(options.iter().map(|option| format!(" {option}")));
        // The engine needs the folder and the env file to exist, even on a machine where the tool
        // is not installed.
        let command = format!(
            "mkdir -p {dir} && touch {file} || exit; command -v {TOOL} >/dev/null || exit 0; \
             {TOOL} --sandbox container --project {dir} --shell env-file >{file}{options}"
        );
        Some(match &self.present {
            Value::Object(_) | Value::Null => Edit::set(&format!("{KEY}.{TOOL}"), command),
            own if is_saved => Edit::set(KEY, serde_json::json!({OWN_ENTRY: own, TOOL: command})),
            _ => Edit::ByHand(format!(
                "turn {KEY} into an object that keeps your current command: {{\"{OWN_ENTRY}\": YOUR_COMMAND, \"{TOOL}\": {}}}",
                Value::from(command)
            )),
        })
    }
}

/// Returns the edit that adds the missing options to the saved command. A `--token` replaces an
/// earlier one for the same host or URL.
fn extending(saved: &SavedCommand, options: &[String], is_saved: bool) -> Option<Edit> {
    let parts = |token: &str| {
        let token = token.trim_matches('\'');
        let (place, variable) = token.split_once('=').unwrap_or(("", token));
        let place = place.rsplit('@').next().unwrap_or_default();
        (place.to_owned(), variable.to_owned())
    };
    let mut text = saved.text.clone();
    // A `--token` without a host applies to the only host, so it matches any saved `--token` with
    // the same variable.
    let is_there = |option: &str| match option.strip_prefix("--token ") {
        Some(token) => saved.values("--token").any(|old| {
            old == token.trim_matches('\'') || (!token.contains('=') && parts(old).1 == token)
        }),
        None => saved.text.contains(option),
    };
    for option in options.iter().filter(|own| !is_there(own)) {
        if let Some((place, variable)) = option.strip_prefix("--token ").map(parts) {
            let is_replaced = |old: &&str| match parts(old) {
                (old_place, old_variable) if old_place.is_empty() => old_variable == variable,
                (old_place, _) => old_place == place,
            };
            for old in saved.values("--token").filter(is_replaced) {
                for spelled in [format!(" --token {old}"), format!(" --token '{old}'")] {
                    text = (text + " ").replace(&(spelled + " "), " ");
                    text.pop();
                }
            }
        }
        text += &format!(" {option}");
    }
    let ends_with_ours = saved
        .text
        .rsplit(['&', ';', '|'])
        .next()?
        .contains("--project");
    match &saved.keys {
        _ if text == saved.text => None,
        Some(keys) if ends_with_ours && is_saved => Some(Edit::Set(keys.clone(), text.into())),
        _ => Some(Edit::ByHand(format!(
            "in {KEY}, add these options to the {TOOL} command: {}",
            options.join(" ")
        ))),
    }
}
