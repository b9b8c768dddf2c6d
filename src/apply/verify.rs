//! `--verify`: runs a probe script inside the real sandbox, and reports each file or environment
//! variable whose visibility differs from what the tool predicted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use crate::check::reason::{Heading, Reason};
use crate::check::{Draft, Finding};
use crate::machine::Machine;
use crate::machine::raw::RawFiles;
use crate::model::Source;
use crate::projection::{Export, Projection, SandboxView};
use crate::secret::gate::Process;
use crate::secret::gate::child::Failure;
use crate::text::is_variable_name;
use crate::text::quote::quote_posix;

const MARK: &str = "registry-preflight-probe";

/// How many lines of a file the probe measures. It compares their total length with the real
/// file's, because a sandbox may replace a hidden file with a marker file.
const LINES_MEASURED: usize = 200;

/// A file or an environment variable that the probe looks for inside the sandbox.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Probed {
    File(PathBuf),
    Variable(String),
}

/// One test in the probe script, with the result that the tool expects.
struct Prediction {
    subject: Probed,
    /// A silent shell command that succeeds if the subject is available inside the sandbox.
    test: String,
    is_predicted: bool,
}

/// Runs the probe in the sandbox, and returns a finding for each wrong prediction. `launch` builds
/// the process that runs a given shell script in the sandbox.
pub fn run(
    view: &SandboxView<'_>,
    machine: &Machine,
    plan: Option<&Projection>,
    launch: &dyn Fn(&str) -> Result<Process>,
    timeout: Duration,
) -> Result<Vec<Finding>> {
    let mut questions = file_questions(view, machine, plan);
    questions.extend(variable_questions(view, plan));

    let answers = ask(launch(&probe(&questions))?, timeout)?;
    if answers.len() != questions.len() {
        bail!(
            "--verify failed: its test script returned incomplete results from the sandbox. Run it again"
        );
    }
    let wrong = questions
        .iter()
        .zip(answers.bytes())
        .filter(|(question, answer)| question.is_predicted != (*answer == b'y'));
    Ok(wrong.map(|(question, _)| finding(view, question)).collect())
}

fn file_questions(
    view: &SandboxView<'_>,
    machine: &Machine,
    plan: Option<&Projection>,
) -> Vec<Prediction> {
    let sources: BTreeSet<&Path> = view.sources().iter().filter_map(Source::path).collect();
    let mut paths = BTreeSet::new();
    // A rule on a symlink can also hide its target, and checking the target's own path would not
    // reveal that.
    let mut hidden_targets = BTreeSet::new();
    for &path in &sources {
        let target = machine.files.resolve(path);
        if !sources.contains(target.as_path()) && view.policy.exposure(path).is_none() {
            hidden_targets.insert(target.clone());
        }
        paths.extend([path.to_owned(), target]);
    }
    if let Some(plan) = plan {
        let needed = plan.files.iter().filter(|file| file.is_needed);
        paths.extend(needed.map(|file| view.in_dir(file.name)));
    }

    let mut questions = Vec::new();
    for path in paths {
        let inside = view.policy.path_inside(&path);
        let barrier = view.policy.file(&path, &path).filter(|_| inside.is_none());
        // A masked file holds placeholders, so its length differs from the real file's.
        if view.policy.masked_file(&path).is_some()
            || barrier.as_ref().is_some_and(|barrier| barrier.is_soft)
        {
            continue;
        }
        if let Some(test) = test_of_file(&path, inside.as_ref().unwrap_or(&path), machine) {
            questions.push(Prediction {
                test,
                is_predicted: barrier.is_none() && !hidden_targets.contains(&path),
                subject: Probed::File(path),
            });
        }
    }
    questions
}

/// Returns the shell command that tests whether a file is readable at the path `inside`, or `None`
/// if the probe cannot test this file.
fn test_of_file(path: &Path, inside: &Path, machine: &Machine) -> Option<String> {
    let content = machine.files.read(path).ok()??;
    let name = inside.to_str()?;
    let lines = content.split(|&byte| byte == b'\n').take(LINES_MEASURED);
    let length: usize = lines.map(<[u8]>::len).sum();
    // An empty file looks the same as a masked one, and shells handle NUL bytes differently.
    if length == 0 || content.contains(&0) || name.contains(char::is_control) {
        return None;
    }
    Some(format!("has {} {length}", quote_posix(name)))
}

fn variable_questions(view: &SandboxView<'_>, plan: Option<&Projection>) -> Vec<Prediction> {
    // Maps each variable to its export, if the plan sets it.
    let mut variables: BTreeMap<&str, Option<&Export>> = BTreeMap::new();
    variables.extend(
        view.sources()
            .iter()
            .filter_map(Source::variable)
            .map(|name| (name, None)),
    );
    if let Some(plan) = plan {
        let tokens = plan
            .token_uses
            .iter()
            .filter(|used| used.is_read_inside && used.is_set);
        variables.extend(tokens.map(|used| (used.variable.as_str(), None)));
        variables.extend(
            plan.exports
                .iter()
                .map(|export| (export.name.as_str(), Some(export))),
        );
    }
    variables.retain(|name, _| is_variable_name(name));

    let dir = view.request.dir;
    let dir = view.policy.path_inside(dir).unwrap_or(dir.to_owned());
    let mut questions = Vec::new();
    for (name, export) in variables {
        let barrier = match export {
            Some(export) => export.barrier(&view.policy),
            // The launcher never receives this variable, so any value inside comes from the sandbox
            // itself.
            None if view.policy.withdrawn.contains(name) => continue,
            None => view.policy.variable(name),
        };
        let list = export
            .filter(|export| export.extends_list())
            .and_then(|export| export.redirect);
        // A secret must not appear on a command line, so the probe can only test that it is set.
        // That cannot distinguish it from a value that the sandbox sets.
        let test = match (list, export.and_then(Export::text)) {
            // A launcher or a script may extend a list, so look only for our item.
            (Some(redirect), _) => {
                format!(
                    "case ${{{name}-}} in *{}*) true ;; *) false ;; esac",
                    quote_posix(&redirect.piece(&dir))
                )
            }
            (_, Some(value)) => format!("test \"${{{name}-}}\" = {}", quote_posix(&value)),
            _ if barrier.as_ref().is_some_and(|barrier| barrier.overwrites) => continue,
            _ => format!("test -n \"${{{name}-}}\""),
        };
        questions.push(Prediction {
            subject: Probed::Variable(name.to_owned()),
            test,
            is_predicted: barrier.is_none(),
        });
    }
    questions
}

/// Builds the probe script: one line of POSIX shell that prints `y` or `n` for each question.
fn probe(questions: &[Prediction]) -> String {
    let has = format!(
        "has() {{ test -f \"$1\" || return 1; n=0; i=0; l=; {{ while test $i -lt {LINES_MEASURED} && {{ IFS= read -r l || test -n \"$l\"; }}; \
         do n=$((n + ${{#l}})); i=$((i + 1)); l=; done <\"$1\"; }} 2>/dev/null; test $n = \"$2\"; }}"
    );
    let tests: String = questions
        .iter()
        .map(|question| format!("if {}; then a=${{a}}y; else a=${{a}}n; fi; ", question.test))
        .collect();
    format!("LC_ALL=C; a=; {has}; {tests}echo; echo {MARK} \"$a.\"")
}

fn ask(launcher: Process, timeout: Duration) -> Result<String> {
    let output = launcher.output_within(timeout).map_err(|failure| {
        let hint = if matches!(failure, Failure::TimedOut(_)) {
            ". Allow more time with --verify-timeout"
        } else {
            ""
        };
        anyhow!("--verify failed: the sandbox command {failure}{hint}")
    })?;
    let output = String::from_utf8_lossy(&output);
    let mut lines = output.lines().filter_map(|line| {
        line.trim()
            .strip_prefix(MARK)?
            .trim_start()
            .strip_suffix('.')
    });
    let answers = lines.find(|answers| answers.bytes().all(|answer| b"yn".contains(&answer)));
    answers.map(str::to_owned).context("--verify failed: the sandbox command did not run the test script. After --, give a command that starts the sandbox and runs any arguments appended to it")
}

fn finding(view: &SandboxView<'_>, question: &Prediction) -> Finding {
    let about = |name, is_file| {
        let was_expected_inside = question.is_predicted;
        Draft::new(
            Heading::Verification,
            Reason::PredictionWrong {
                name,
                is_file,
                was_expected_inside,
            },
        )
    };
    let draft = match &question.subject {
        Probed::File(path) => about(view.outside.abbreviate(path), true).file(path),
        Probed::Variable(name) => about(format!("${name}"), false).variable(name),
    };
    Finding::from(draft.step(
        "put the command that starts your sandbox after --, or pass the --profile and --sandbox that it uses",
        "If those already match, registry-preflight is out of date for this sandbox version.",
    ))
}
