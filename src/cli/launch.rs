//! `run`.

use anyhow::{Result, bail, ensure};

use super::Setup;
use super::analysis::{Analysis, Conclusion, Outcome, ensure_no_token};
use crate::apply::login::{Handover, Outputs};
use crate::apply::run::{Attempt, Rehearsal};
use crate::apply::verify;
use crate::check::Advice;
use crate::model::Control;
use crate::projection::logins::{Login, Selector, Wishes};
use crate::projection::{Changes, SandboxView};
use crate::report::Launching;
use crate::scan::Trust;

impl Analysis<'_> {
    pub(super) fn launch(&self, view: &SandboxView<'_>, trust: &Trust<'_>) -> Result<Outcome> {
        let Setup {
            options,
            machine,
            sandbox,
            dir,
            ..
        } = self.setup;
        ensure!(
            dir.is_none() || !sandbox.takes_overlay(),
            "run keeps its files in a folder of its own, so it takes no --project"
        );
        let mut rehearsal = Rehearsal::new(
            machine,
            sandbox,
            view,
            self.wishes(view),
            &options.allowed_hosts,
        );
        self.ensure_logins_exist(&rehearsal.logins)?;
        let root = &rehearsal.root;
        ensure!(
            trust.control_of(root) != Control::SandboxLink
                && root
                    .to_str()
                    .is_some_and(|path| !path.contains(char::is_control)),
            "XDG_STATE_HOME leads through a symlink that sandboxed code can change, or is no plain UTF-8 path"
        );
        let (mut attempt, outputs) = if self.writes {
            rehearsal.settle_with_commands(trust, options.command_timeout)?
        } else {
            (rehearsal.settle()?, Outputs::new())
        };
        let mut findings = rehearsal.findings(&mut attempt);
        let view = &attempt.view(&rehearsal);
        ensure_no_token(&attempt.plan, view)?;
        if self.writes {
            attempt.write(&rehearsal)?;
        }

        let changes = self.changes(&attempt, view, &outputs);
        let sandbox = attempt.sandbox(&rehearsal);
        if let Some(timeout) = options.verify {
            let probe = |script: &str| {
                attempt.departure(
                    &sandbox.probe_words(script)?,
                    &changes,
                    self.shells_env,
                    &outputs,
                )
            };
            findings.extend(verify::run(
                view,
                machine,
                Some(&attempt.plan),
                &probe,
                timeout,
            )?);
        }
        findings.retain(|finding| !options.ignores(finding));

        let words = attempt
            .launch()
            .map_or(&options.launcher, |launch| &launch.words);
        let mut departure = None;
        if options.starts_command() {
            departure = Some(attempt.departure(words, &changes, self.shells_env, &outputs)?);
        }
        let conclusion = Conclusion {
            view,
            sandbox,
            advice: &Advice::new(view, view.request.dir, &[]),
            findings,
            plan: Some(&attempt.plan),
            changes,
            deliveries: &attempt.routing.deliveries,
            launching: Some(Launching {
                overlay: &attempt.overlay,
                launch: attempt.launch(),
                words: words
                    .iter()
                    .map(|word| word.to_string_lossy().into_owned())
                    .collect(),
                injection: attempt.routing.injection,
                is_dry: options.is_dry,
            }),
        };
        Ok(Outcome {
            departure,
            ..self.conclude(conclusion)?
        })
    }

    pub(super) fn wishes<'a>(&'a self, view: &SandboxView<'a>) -> Wishes<'a> {
        let options = &self.setup.options;
        Wishes {
            login: &options.login,
            expose: &options.expose,
            tokens: view.request.tokens,
            configured: &options.registries,
        }
    }

    pub(super) fn ensure_logins_exist(&self, logins: &[Login<'_>]) -> Result<()> {
        let options = &self.setup.options;
        for selector in options.login.iter().chain(&options.expose) {
            if let Selector::Registry {
                host,
                path,
                is_typed: true,
            } = selector
                && !logins.iter().any(|login| login.overlaps(host, path))
            {
                // What was typed is not repeated, since it may be a pasted token.
                let mut hosts: Vec<&str> = logins.iter().map(|login| login.host.as_str()).collect();
                hosts.dedup();
                let known = if hosts.is_empty() {
                    "none".to_owned()
                } else {
                    hosts.join(", ")
                };
                bail!(
                    "your files hold no login for a host of --login or --expose; they hold: {known}"
                );
            }
        }
        Ok(())
    }

    fn changes(&self, attempt: &Attempt, view: &SandboxView<'_>, outputs: &Outputs) -> Changes {
        let mut changes = self
            .setup
            .earlier_run
            .for_one_command(&attempt.plan.exports, &view.outside);
        changes.unsets.extend(attempt.withdrawn(&Handover {
            env: self.shells_env,
            outputs,
        }));
        changes
    }
}
