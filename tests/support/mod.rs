//! Helpers shared by all test targets, chiefly a scratch home in which the binary runs with a clean
//! environment.

// Each test target uses only some of these helpers.
#![allow(dead_code)]

pub mod dice;
pub mod in_memory;
pub mod profiles;
pub mod released;
pub mod samples;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_registry-preflight");
/// The folder that tests pass to `--project`. `PROFILE` lets the sandbox read it.
pub const DIR: &str = "~/.cache/rp";
pub const WORKDIR: &str = "~/work/app";
/// The default omac profile of the tests, which hides the home folder and blocks nothing else.
pub const PROFILE: &str = "workdir: {access: readwrite}
filesystem: {read: [~/.cache/rp]}
network: {mode: open}
environment: {allow_vars: ['*']}
";

/// A temporary home folder and the environment variables for commands that run in it.
pub struct Home {
    root: TempDir,
    pub env: BTreeMap<String, String>,
}

impl Home {
    /// Creates a scratch home in `/var/tmp`. Sandboxes treat `/tmp` specially, and the checkout's
    /// parent folders may hold registry configs.
    pub fn new() -> Self {
        let base = fs::canonicalize("/var/tmp").unwrap();
        let root = tempfile::Builder::new()
            .prefix("rp-")
            .tempdir_in(base)
            .unwrap();
        let mut home = Self {
            root,
            env: BTreeMap::new(),
        };
        fs::create_dir_all(home.path(WORKDIR)).unwrap();
        home.set("HOME", "<HOME>")
            .set("PATH", "/usr/bin:/bin")
            .set("REGISTRY_PREFLIGHT_PROFILE", "<HOME>/profile.yaml");
        // A test gives the same result on a Mac, unless it asks for the macOS rules.
        home.set("REGISTRY_PREFLIGHT_PLATFORM", "linux");
        // Keeps the machine's own registry settings out of every test.
        home.set("REGISTRY_PREFLIGHT_ETC", "<HOME>/../etc")
            .profile(PROFILE);
        home
    }

    /// Returns the temporary folder that contains the home, where a test can put other files.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let home = self.root().join("home");
        if name == "~" {
            home
        } else {
            home.join(name.trim_start_matches("~/"))
        }
    }

    /// Replaces `<HOME>` in `text` with the home's path.
    pub fn fill(&self, text: &str) -> String {
        text.replace("<HOME>", self.path("~").to_str().unwrap())
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.env.insert(name.to_owned(), self.fill(value));
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.env.remove(name);
        self
    }

    pub fn bytes(&mut self, name: &str, content: &[u8]) -> &mut Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn file(&mut self, name: &str, text: &str) -> &mut Self {
        self.bytes(name, self.fill(text).as_bytes())
    }

    pub fn link(&mut self, name: &str, target: &str) -> &mut Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(self.fill(target), self.path(name)).unwrap();
        self
    }

    pub fn profile(&mut self, text: &str) -> &mut Self {
        self.file("~/profile.yaml", text)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Builds a command that runs `program` in the workdir, with only this home's environment
    /// variables.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(self.path(WORKDIR))
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(
            self.command(BINARY)
                .args(arguments.iter().map(|argument| self.fill(argument))),
        )
    }

    pub fn project(&self, arguments: &[&str]) -> Run {
        self.run(&[&["--project", DIR], arguments].concat())
    }

    /// Runs a script in which `$BIN` is the binary.
    pub fn shell(&self, shell: &str, script: &str) -> Run {
        Run::of(self.command(shell).args(["-c", script]).env("BIN", BINARY))
    }

    /// Runs the binary with `--json` and parses its report.
    pub fn report(&self, arguments: &[&str]) -> Report {
        let run = self.run(&[&["--json"], arguments].concat());
        Report(
            serde_json::from_str(&run.stdout)
                .unwrap_or_else(|_| panic!("no report: {}", run.stderr)),
        )
    }

    /// Runs the binary with `--project` and `--json`, and parses its report.
    pub fn projected(&self, arguments: &[&str]) -> Report {
        self.report(&[&["--project", DIR], arguments].concat())
    }

    /// Returns the concatenated text of every file at or below the path `name`.
    pub fn text_below(&self, name: &str) -> String {
        text_below(&self.path(name))
    }

    /// Returns the concatenated text of every projected file.
    pub fn projection(&self) -> String {
        text_below(&self.path(DIR))
    }
}

fn text_below(path: &Path) -> String {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::read_dir(path)
            .unwrap()
            .map(|entry| text_below(&entry.unwrap().path()))
            .collect(),
        Ok(found) if found.is_file() => {
            String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
        }
        _ => String::new(),
    }
}

/// The exit status and output of a finished command, with chainable assertions.
#[derive(Debug)]
pub struct Run {
    /// The exit code, or `None` if a signal ended the process.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
            .into()
    }

    /// Returns stdout followed by stderr.
    pub fn said(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{}", self.said());
        self
    }

    #[track_caller]
    pub fn fails(&self) -> &Self {
        assert_ne!(self.status, Some(0), "{}", self.said());
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.said().contains(text),
            "no {text:?} in:\n{}",
            self.said()
        );
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.said().contains(text), "{text:?} in:\n{}", self.said());
        self
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// A parsed `--json` report.
pub struct Report(pub Value);

impl Report {
    pub fn findings(&self) -> &[Value] {
        self.0["findings"].as_array().unwrap()
    }

    /// Returns the warnings and errors that the projection does not fix, each as `ID` or `ID HOST`,
    /// sorted.
    pub fn loud(&self) -> Vec<String> {
        self.labels(true)
    }

    /// Returns the notes and the findings that the projection fixes, each as `ID` or `ID HOST`,
    /// sorted.
    pub fn notes(&self) -> Vec<String> {
        self.labels(false)
    }

    fn labels(&self, loud: bool) -> Vec<String> {
        let chosen = self.findings().iter().filter(|finding| {
            (finding["severity"] != "note" && finding["projected"] == false) == loud
        });
        let label = |finding: &Value| {
            [&finding["id"], &finding["host"]]
                .iter()
                .filter_map(|part| part.as_str())
                .collect::<Vec<_>>()
                .join(" ")
        };
        let mut labels: Vec<String> = chosen.map(label).collect();
        labels.sort();
        labels
    }

    #[track_caller]
    pub fn finding(&self, id: &str) -> &Value {
        self.findings()
            .iter()
            .find(|finding| finding["id"] == id)
            .unwrap_or_else(|| panic!("no {id} in {:#}", self.0))
    }

    pub fn export(&self, name: &str) -> Option<&str> {
        self.0["exports"][name].as_str()
    }
}
