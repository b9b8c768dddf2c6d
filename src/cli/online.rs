//! `--online`, for the report and for a launch: ask the registries, and add what they answer.

use std::io::{self, IsTerminal};

use super::analysis::Analysis;
use crate::apply::online::ask_all;
use crate::check::{Finding, Fix, online};
use crate::model::Supply;
use crate::model::online::{Reply, Sending};
use crate::plan::{self, Inputs, MOST_REGISTRIES};
use crate::projection::SandboxView;
use crate::report::Verbosity;
use crate::scan::Trust;
use crate::secret::gate::curl::Curl;
use crate::secret::gate::token_command::{self, Tokens};

impl Analysis<'_> {
    /// `view` is of the sandbox that will start, and `tokens` are those of the commands that have run.
    pub(super) fn ask_registries(
        &self,
        inputs: &Inputs<'_>,
        view: &SandboxView<'_>,
        trust: &Trust<'_>,
        mut tokens: Tokens,
        findings: &mut Vec<Finding>,
    ) -> Vec<Reply> {
        let (options, machine) = (&self.setup.options, &self.setup.machine);
        if !options.is_online {
            return Vec::new();
        }
        let mut registries = plan::registries(inputs);
        if registries.len() > MOST_REGISTRIES {
            registries.truncate(MOST_REGISTRIES);
            let fix = Fix::new("choose some with --only", "The others are then asked too.");
            findings.push(online::unasked(
                &format!(
                    "only the first {MOST_REGISTRIES} registries were asked, and there are more"
                ),
                fix,
            ));
        }
        let mut failed = Vec::from_iter(inputs.observed.failed_commands.keys());
        for registry in registries.iter().filter(|_| self.writes) {
            if let Sending::Login(value) = &registry.login
                && let Supply::Command(words) = &value.supply
                && !tokens.contains_key(words)
                && !failed.contains(&words)
            {
                match token_command::run(words, machine, trust, options.command_timeout) {
                    Ok(token) => _ = tokens.insert(words.clone(), token),
                    Err(why) => {
                        findings.push(online::command_failed(&registry.host, &why));
                        failed.push(words);
                    }
                }
            }
        }
        let replies =
            match Curl::find(machine, trust, &tokens) {
                Some(curl) => ask_all(&curl, registries, &|left| self.show_progress(left)),
                None => {
                    let fix = Fix::new(
                        "install curl",
                        "It is taken from no folder that the sandbox can write.",
                    );
                    findings.extend((!registries.is_empty()).then(|| {
                        online::unasked("no curl is on PATH, so no registry was asked", fix)
                    }));
                    Vec::new()
                }
            };
        online::add(view, &replies, findings);
        findings.retain(|finding| !options.ignores(finding));
        replies
    }

    /// One line that is rewritten, and gone at the end.
    fn show_progress(&self, left: usize) {
        if io::stderr().is_terminal() && self.setup.options.verbosity > Verbosity::Quiet {
            let text = match left {
                0 => String::new(),
                1 => "Waiting for 1 registry".to_owned(),
                _ => format!("Waiting for {left} registries"),
            };
            let _ = super::process::emit(false, &format!("\r{:30}\r{text}", ""));
        }
    }
}
