//! A whole run with no process and no disk, for property tests and fuzzers.

use std::path::PathBuf;

use clap::Parser;
use registry_preflight::apply::earlier_run::EarlierRun;
use registry_preflight::cli::analysis::Analysis;
use registry_preflight::cli::{Cli, Options};
use registry_preflight::machine::{Machine, Memory};
use registry_preflight::report::shell;
use registry_preflight::sandbox::{Document, Request, Sandbox};

pub const HIDING: &str =
    "{workdir: {access: readwrite}, environment: {allow_vars: ['*']}, network: {mode: blocked}}";
pub const EXPOSING: &str = r#"{"filesystem": {"denyRead": []}}"#;

#[derive(Default)]
pub struct Outputs {
    /// The report, or the error.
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

/// `files` are relative to the home. `$TOKEN` is set.
pub fn run(files: &[(&str, &[u8])], profile: &[u8], arguments: &[&str]) -> Outputs {
    let home = PathBuf::from("/home/ada");
    let machine = Machine {
        files: Box::new(Memory(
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
    };
    let options = Options::new(
        Cli::parse_from([&["registry-preflight"], arguments].concat()),
        &machine.env,
    )
    .unwrap();
    let mut outputs = Outputs::default();
    let outcome = Document::parse(profile, None, "profile".to_owned()).and_then(|profile| {
        let sandbox = Sandbox::load(
            Request {
                given: Some(profile),
                named: options.dialect,
                ..Request::default()
            },
            &machine,
        )?;
        outputs.report = sandbox.remarks.concat();
        let earlier_run = &EarlierRun::default();
        let analysis = Analysis {
            options: &options,
            machine: &machine,
            sandbox: &sandbox,
            earlier_run,
            dir: options.project.clone(),
            terminal: Default::default(),
            is_on_terminal: false,
        };
        analysis.run(&mut |_, plan, _| {
            let files = plan.iter().flat_map(|plan| &plan.files);
            outputs
                .files
                .extend(files.map(|file| (file.name, file.content.clone())));
            Ok(Vec::new())
        })
    });
    match outcome {
        Ok(outcome) => {
            outputs.report += &outcome.report;
            outputs.shell_code = shell::code(options.shell, &outcome.changes);
        }
        Err(error) => outputs.report += &format!("{error:#}"),
    }
    outputs
}

/// The promises that hold for any input: nothing can steer a terminal, and the shell code is safe unquoted.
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
