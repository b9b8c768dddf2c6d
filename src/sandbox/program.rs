//! Recognises a sandbox's launcher on a command line, and finds its version without running it.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::Notice;
use super::loading::read_tree;
use super::words::Grammar;
use crate::machine::Machine;

/// A version number: major, minor and patch.
pub type Version = [u32; 3];

/// Programs such as `npx` that fetch or select another program and run it, each with the
/// subcommands that do so.
const RUNNERS: [(&str, &[&str]); 8] = [
    ("npx", &[]),
    ("bunx", &[]),
    ("pnpx", &[]),
    ("npm", &["exec", "x"]),
    ("pnpm", &["dlx", "exec"]),
    ("yarn", &["dlx"]),
    ("bun", &["x"]),
    ("mise", &["x", "exec"]),
];

/// The flags of `RUNNERS` programs that take the next argument as their value.
const VALUED_FLAGS: [&str; 6] = [
    "-p",
    "--package",
    "--registry",
    "--cache",
    "-w",
    "--workspace",
];

/// Describes a sandbox's launcher executable, so that it can be recognised and started safely.
pub struct Program {
    /// The file names of the launcher's executables.
    pub(super) names: &'static [&'static str],
    /// The launcher's package name in the npm registry.
    pub package: Option<&'static str>,
    /// Returns whether a command line starts a sandbox. `run` passes others, such as `nono ps`,
    /// through unchanged. An error means that the command would start a sandbox that `run` cannot
    /// support.
    pub(super) starts_sandbox: fn(&[OsString]) -> Result<bool>,
    /// The oldest launcher version whose proxy was verified to keep tokens outside the sandbox.
    pub oldest_with_proxy: Option<Version>,
    /// The programs that the launcher runs from `PATH`, outside the sandbox and with the launcher's
    /// environment.
    pub helpers: &'static [&'static str],
    pub hook: Option<HookFormat>,
    /// The launcher's flags that change the command's working directory, and the grammar needed to
    /// parse them.
    pub(super) workdir_flags: Option<(&'static [&'static str], Grammar)>,
}

/// The output format that a sandbox expects from `registry-preflight hook`.
pub struct HookFormat {
    /// Builds the hook's stdout from the notice and the script.
    pub answer: fn(&Notice, &str) -> String,
    /// Builds shell code that runs the hook's command and, if that fails, uses the script at the
    /// given path. The path must already be shell-quoted.
    pub with_fallback: fn(&str, &str, &Notice) -> String,
    /// The environment variable that names a shell file run by the session's commands, and the two
    /// lines that wrap our code in that file so that only sandboxed commands run it.
    pub script_file: Option<(&'static str, [&'static str; 2])>,
    /// The environment variable that gives commands their session id, for an agent that has no
    /// `script_file`.
    pub session_variable: Option<&'static str>,
    /// The environment variable that names a file where the hook writes `NAME=value` lines. A
    /// sandbox that uses one takes a script file, not a command, as its hook.
    pub values_file: Option<&'static str>,
}

impl Program {
    pub(super) const fn new(
        names: &'static [&'static str],
        starts_sandbox: fn(&[OsString]) -> Result<bool>,
    ) -> Self {
        Self {
            names,
            package: None,
            starts_sandbox,
            oldest_with_proxy: None,
            helpers: &[],
            hook: None,
            workdir_flags: None,
        }
    }

    /// Whether a command-line argument is this launcher's path or package name, optionally followed
    /// by `@version`.
    pub(super) fn is_named_by(&self, word: &OsString) -> bool {
        let word = word.to_string_lossy();
        let name = without_version(&word);
        let file_name = Path::new(&*word).file_name().unwrap_or_default();
        let is_its_name = |own: &&str| *own == name || file_name == *own;
        self.package == Some(name) || self.names.iter().any(is_its_name)
    }

    /// Returns the installed launcher's version without running it. npm leaves a `package.json`
    /// above the executable, and other installers name a folder after the version.
    pub fn installed_version(&self, program: &Path, machine: &Machine) -> Option<Version> {
        let real = machine.files.resolve(program);
        let in_package = |folder: &Path| {
            let root = read_tree(machine, &folder.join("package.json"));
            let is_its_own = root.text_at("name")?.starts_with(self.package?);
            parse_version(root.text_at("version").filter(|_| is_its_own)?)
        };
        let in_name = |folder: &Path| {
            let owner = folder.parent()?.file_name()?.to_string_lossy();
            let is_its_own = self.names.iter().any(|name| owner.contains(name));
            parse_version(folder.file_name()?.to_str().filter(|_| is_its_own)?)
        };
        let mut folders = real.ancestors().skip(1).take(4);
        folders.find_map(|folder| in_package(folder).or_else(|| in_name(folder)))
    }

    /// Returns the launcher version that the command line requests, as in `npx package@1.2.3` or
    /// `mise x name@1.2.3`.
    pub fn pinned_version(&self, words: &[OsString]) -> Option<Version> {
        words.iter().find_map(|word| {
            let (name, version) = word.to_str()?.rsplit_once('@')?;
            let mut own = self.names.iter().chain(&self.package);
            parse_version(version).filter(|_| own.any(|own| name.ends_with(own)))
        })
    }
}

/// Parses a version such as `1.2.3`, ignoring any suffix such as `-alpha.1`.
pub fn parse_version(text: &str) -> Option<Version> {
    let numbers = text.split(['-', '+']).next()?.split('.');
    let numbers: Option<Vec<u32>> = numbers.map(|number| number.parse().ok()).collect();
    numbers?.try_into().ok()
}

fn without_version(word: &str) -> &str {
    word.rfind('@')
        .filter(|&at| at > 0)
        .map_or(word, |at| &word[..at])
}

/// Returns the index of the launcher's name in a command line, skipping a runner such as `npx` and
/// its flags.
pub(super) fn start_of_launcher(words: &[OsString]) -> usize {
    let name = words.first().and_then(|word| Path::new(word).file_name());
    let is_named = |(runner, _): &&(&str, _)| name == Some(runner.as_ref());
    let Some((runner, subcommands)) = RUNNERS.iter().find(is_named) else {
        return 0;
    };
    let is_subcommand = |word: &OsString| subcommands.iter().any(|own| word == own);
    let dashes = words.iter().position(|word| word == "--");
    let mut index = match *runner {
        _ if subcommands.is_empty() => 1,
        _ if !words.get(1).is_some_and(is_subcommand) => return 0,
        // mise lists tools first, and takes the command after `--`.
        "mise" => dashes.unwrap_or(words.len()),
        _ => 2,
    };
    while let Some(word) = words.get(index).map(|word| word.to_string_lossy()) {
        if !word.starts_with('-') {
            return index;
        }
        index += if VALUED_FLAGS.contains(&&*word) { 2 } else { 1 };
    }
    0
}
