//! `--online`, for the report and for a launch: ask the registries, and add what they answer.

use std::io::{self, IsTerminal};

use super::analysis::Analysis;
use crate::apply::online::ask_all;
use crate::check::{Finding, online};
use crate::model::Supply;
use crate::model::online::{Reply, Sending};
use crate::plan::{self, Inputs, MOST_REGISTRIES};
use crate::report::Verbosity;
use crate::scan::Trust;
use crate::secret::gate::curl::Curl;
use crate::secret::gate::token_command;

impl Analysis<'_> {
    /// The answers, and a finding for each registry that could not be asked.
    pub(super) fn ask_registries(
        &self,
        inputs: &Inputs<'_>,
        trust: &Trust<'_>,
    ) -> (Vec<Reply>, Vec<Finding>) {
        let (options, machine) = (&self.setup.options, &self.setup.machine);
        if !options.is_online {
            return Default::default();
        }
        let mut findings = Vec::new();
        let mut registries = plan::registries(inputs);
        if registries.len() > MOST_REGISTRIES {
            registries.truncate(MOST_REGISTRIES);
            findings.push(online::too_many_registries(MOST_REGISTRIES));
        }
        let mut tokens = inputs.observed.tokens.clone();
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
                        findings.push(online::command_failed(&registry.host, why));
                        failed.push(words);
                    }
                }
            }
        }
        let replies = match Curl::find(machine, trust, &tokens) {
            Some(curl) => ask_all(&curl, registries, &|left| self.show_progress(left)),
            None => {
                findings.extend((!registries.is_empty()).then(online::curl_missing));
                Vec::new()
            }
        };
        (replies, self.unignored(findings))
    }

    /// Shows how many registries have not answered yet, on one line that is cleared at the end.
    fn show_progress(&self, left: usize) {
        if io::stderr().is_terminal() && self.setup.options.verbosity > Verbosity::Quiet {
            let text = match left {
                0 => String::new(),
                1 => "Waiting for 1 registry".to_owned(),
                _ => format!("Waiting for {left} registries"),
            };
            let _ = super::output::emit(false, &format!("\r{:30}\r{text}", ""));
        }
    }
}
