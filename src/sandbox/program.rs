//! A launcher as a program: how it is told from a command line, and which version it is.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::Notice;
use super::loading::read_tree;
use super::words::Grammar;
use crate::machine::Machine;

pub type Version = [u32; 3];

/// The programs that fetch or select another one, each with the subcommands that run it.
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

/// The runners' own flags whose value is the next word.
const VALUED_FLAGS: [&str; 6] = [
    "-p",
    "--package",
    "--registry",
    "--cache",
    "-w",
    "--workspace",
];

pub struct Program {
    /// The names of its executables.
    pub(super) names: &'static [&'static str],
    /// Its name in the npm registry.
    pub package: Option<&'static str>,
    /// False for words such as `nono ps`, which `run` passes on as they are. An error refuses words
    /// that would start a sandbox which `run` cannot serve.
    pub(super) starts_sandbox: fn(&[OsString]) -> Result<bool>,
    /// The first version whose proxy was seen to keep a token outside.
    pub oldest_with_proxy: Option<Version>,
    /// What it starts from `PATH`, outside the sandbox and with its own variables.
    pub helpers: &'static [&'static str],
    pub hook: Option<HookFormat>,
    /// The flags that move the command to another folder, and the grammar by which they are found.
    pub(super) workdir_flags: Option<(&'static [&'static str], Grammar)>,
}

/// How a sandbox wants the answer of `registry-preflight hook`.
pub struct HookFormat {
    /// What goes to stdout, given the notice and the script.
    pub answer: fn(&Notice, &str) -> String,
    /// Shell code that runs the hook's command, and if that fails uses the script at this path.
    /// The path is a shell word.
    pub with_fallback: fn(&str, &str, &Notice) -> String,
    /// The variable that names a file of shell code for the session's commands, and the lines that
    /// go round our code there so that sandboxed commands alone run it.
    pub script_file: Option<(&'static str, [&'static str; 2])>,
    /// For an agent with no such file, the variable in which a command finds its session's id.
    pub session_variable: Option<&'static str>,
    /// The variable that names a file of `NAME=value` lines. Such a sandbox takes a script file as its hook.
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

    /// Whether the word is its path or its package, perhaps with `@version`.
    pub(super) fn is_named_by(&self, word: &OsString) -> bool {
        let word = word.to_string_lossy();
        let name = without_version(&word);
        let file_name = Path::new(&*word).file_name().unwrap_or_default();
        let is_its_name = |own: &&str| *own == name || file_name == *own;
        self.package == Some(name) || self.names.iter().any(is_its_name)
    }

    /// Told without running it: npm keeps a `package.json` above the program, and other installers
    /// name a folder for the version.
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

    /// The version that a runner is told to fetch, as in `npx package@1.2.3` or `mise x name@1.2.3`.
    pub fn pinned_version(&self, words: &[OsString]) -> Option<Version> {
        words.iter().find_map(|word| {
            let (name, version) = word.to_str()?.rsplit_once('@')?;
            let mut own = self.names.iter().chain(&self.package);
            parse_version(version).filter(|_| own.any(|own| name.ends_with(own)))
        })
    }
}

/// `1.2.3`, perhaps with a suffix such as `-alpha.1`.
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

/// The index of the launcher's own name, past a runner such as `npx` and its flags.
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
