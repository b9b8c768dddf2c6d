//! A scratch home to run the binary in, from an empty environment. Shared by all the test targets.

// Each target uses a part of this.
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
/// Where tests project to, as the default profile names it.
pub const DIR: &str = "~/.cache/rp";
pub const WORKDIR: &str = "~/work/app";
/// Hides the home, and stands in the way of nothing else.
pub const PROFILE: &str = "workdir: {access: readwrite}
filesystem: {read: [~/.cache/rp]}
network: {mode: open}
environment: {allow_vars: ['*']}
";

pub struct Home {
    root: TempDir,
    pub env: BTreeMap<String, String>,
}

impl Home {
    /// Not in `/tmp`, which sandboxes treat specially, and not in the checkout, whose parents may have configs.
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
        // Keeps the machine's own registry settings out of every test.
        home.set("REGISTRY_PREFLIGHT_ETC", "<HOME>/../etc")
            .profile(PROFILE);
        home
    }

    /// The folder that holds the home, for whatever else a test needs.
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

    /// Puts the home's path in the place of `<HOME>`.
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

    /// Any program, in the workdir and with this home's variables alone.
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

    /// The JSON report of a run.
    pub fn report(&self, arguments: &[&str]) -> Report {
        let run = self.run(&[&["--json"], arguments].concat());
        Report(
            serde_json::from_str(&run.stdout)
                .unwrap_or_else(|_| panic!("no report: {}", run.stderr)),
        )
    }

    pub fn projected(&self, arguments: &[&str]) -> Report {
        self.report(&[&["--project", DIR], arguments].concat())
    }

    pub fn text_below(&self, name: &str) -> String {
        text_below(&self.path(name))
    }

    /// The text of every file in the projection.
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

#[derive(Debug)]
pub struct Run {
    /// None when a signal ended it.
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

pub struct Report(pub Value);

impl Report {
    pub fn findings(&self) -> &[Value] {
        self.0["findings"].as_array().unwrap()
    }

    /// The warnings and errors that are not projected, each as `ID` or `ID HOST`, sorted.
    pub fn loud(&self) -> Vec<String> {
        self.labels(true)
    }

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
