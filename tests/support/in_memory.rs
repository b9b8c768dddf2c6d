//! Runs the whole analysis in memory, without a process or a disk, for property tests and fuzzers.

use std::path::PathBuf;

use clap::Parser;
use registry_preflight::apply::earlier_run::EarlierRun;
use registry_preflight::cli::analysis::Analysis;
use registry_preflight::cli::{Cli, Config, Options, Setup, request};
use registry_preflight::machine::{Machine, Memory};
use registry_preflight::report::shell;
use registry_preflight::sandbox::{Document, Sandbox};

/// An omac profile that hides the home folder and blocks the network.
pub const HIDING: &str =
    "{workdir: {access: readwrite}, environment: {allow_vars: ['*']}, network: {mode: blocked}}";
/// An srt profile that leaves the home folder readable.
pub const EXPOSING: &str = r#"{"filesystem": {"denyRead": []}}"#;

#[derive(Default)]
pub struct Outputs {
    /// The text of the report, or the error message if the run failed.
    pub report: String,
    pub shell_code: String,
    pub files: Vec<(&'static str, String)>,
}

impl Outputs {
    pub fn everything(&self) -> String {
        [&self.report, &self.shell_code]
            .into_iter()
            .chain(self.files.iter().map(|(_, content)| content))
            .cloned()
            .collect()
    }
}

/// Runs the tool on an in-memory home that holds `files`, whose paths are relative to that home.
/// `$TOKEN` is set to a made-up secret.
pub fn run(files: &[(&str, &[u8])], profile: &[u8], arguments: &[&str]) -> Outputs {
    let home = PathBuf::from("/home/ada");
    let machine = Machine {
        real_workdir: None,
        files: std::rc::Rc::new(Memory(
            files
                .iter()
                .map(|(path, content)| (home.join(path), content.to_vec()))
                .collect(),
        )),
        env: [("TOKEN".to_owned(), "SECRETforwarded".to_owned())]
            .into_iter()
            .collect(),
        workdir: home.join("app"),
        home,
        is_macos: false,
        is_root: false,
        programs: Default::default(),
    };
    let cli = Cli::parse_from([&["registry-preflight"], arguments].concat());
    let options = Options::new(cli, Config::default(), &machine.env).unwrap();
    let language = options.shell;
    let mut outputs = Outputs::default();
    let outcome = Document::parse(profile, None, "profile".to_owned()).and_then(|profile| {
        let sandbox = Sandbox::load(request(&options, Some(profile)), &machine)?;
        outputs.report = sandbox.remarks.concat();
        let setup = Setup {
            dir: options.project.clone(),
            options,
            machine,
            sandbox,
            earlier_run: EarlierRun::default(),
        };
        let analysis = Analysis {
            setup: &setup,
            shells_env: &setup.machine.env,
            terminal: Default::default(),
            is_on_terminal: false,
            writes: false,
        };
        analysis.run()
    });
    match outcome {
        Ok(outcome) => {
            outputs.report += &outcome.report;
            outputs.shell_code = shell::code(language, &outcome.changes);
            let files = outcome.projection.into_iter().flat_map(|plan| plan.files);
            outputs
                .files
                .extend(files.map(|file| (file.name, file.content)));
        }
        Err(error) => outputs.report += &format!("{error:#}"),
    }
    outputs
}

/// Asserts what must hold for any input: the outputs have no terminal control characters and no
/// forwarded token, and the shell code is safe in an unquoted `eval`.
pub fn assert_harmless(outputs: &Outputs) {
    let all = outputs.everything();
    assert!(
        !all.contains(|c: char| c.is_control() && c != '\n'),
        "a control character in {all:?}"
    );
    assert!(
        !all.contains("SECRETforwarded"),
        "the forwarded token in {all:?}"
    );
    let code = &outputs.shell_code;
    assert!(
        !code.contains(['*', '?', '['])
            && !code.contains("  ")
            && code.lines().all(|line| line.ends_with(';')),
        "{code:?}"
    );
}
