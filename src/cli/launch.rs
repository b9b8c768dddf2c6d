//! `run`: plans the launch, checks it, has the gate approve it, and starts the launcher.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::Setup;
use super::analysis::{Analysis, Outcome};
use crate::apply::{launcher, state, verify, writer};
use crate::check::{Advice, Context};
use crate::model::Control;
use crate::plan::{Inputs, Plan};
use crate::projection::{Changes, Export};
use crate::report::notice::notice;
use crate::sandbox::{Channel, Launch, Overlay};
use crate::scan::Trust;
use crate::secret::gate::token_command;
use crate::secret::{ensure_no_token, gate};

impl Analysis<'_> {
    pub(super) fn launch(&self, mut inputs: Inputs<'_>, trust: &Trust<'_>) -> Result<Outcome> {
        let Setup {
            options,
            machine,
            sandbox,
            ..
        } = self.setup;
        self.ensure_a_folder(trust)?;
        if !options.login.is_empty() || !options.expose.is_empty() || !options.tokens.is_empty() {
            inputs.observed.doubt = launcher::doubt(sandbox, machine, trust);
        }

        let plan = self.plan_with_tokens(inputs, trust)?;
        let (view, wording) = (&plan.view(), self.wording(&plan.inputs.view));
        let advice = &Advice::of_launch(&plan, &wording);
        let (replies, unasked) = self.ask_registries(&plan.inputs, trust);
        let context = &Context {
            replies: &replies,
            ..self.context(view, Some(&plan), advice)
        };
        let mut findings = self.check(context);
        findings.extend(unasked);
        let shown_changes = &self.changes(&plan, &plan.projection.exports);

        let hook = sandbox.dialect.program.hook.as_ref();
        let launch = &match &plan.launch {
            None => Launch::from(options.launcher.clone()),
            Some(_) if hook.is_some_and(|hook| hook.values_file.is_none()) => {
                let notice = self.with_report(context, shown_changes, &findings, notice);
                // The notice may travel on the launcher's command line.
                ensure_no_token(&[notice.warnings.as_str(), &notice.note].concat())?;
                let overlay = Overlay {
                    notice,
                    ..plan.overlay.clone()
                };
                sandbox.launch(&overlay, &machine.state_root())?
            }
            Some(launch) => launch.clone(),
        };
        let proposal = gate::Proposal {
            variables: &plan.handover.variables,
            exports: &plan.launcher_exports,
            launch,
        };
        let approved = gate::approve(
            proposal,
            &self.consent(),
            sandbox,
            &plan.inputs.observed.tokens,
        )?;

        match &plan.launch {
            _ if !self.writes => {}
            Some(_) => state::write(&plan, launch)?,
            None => writer::write(view, &plan.projection)?,
        }
        let changes = self.changes(&plan, &plan.launcher_exports);
        if let Some(timeout) = options.verify {
            // The probe replaces the launcher's command, and with it the script that ran in
            // front of that command.
            let script = plan
                .overlay
                .script
                .as_deref()
                .filter(|_| plan.inputs.sandbox.facts.at_launch != Channel::Environment);
            let probe = |code: &str| {
                approved.process(
                    &plan.sandbox().probe_words(script, code)?,
                    &changes,
                    self.shells_env,
                )
            };
            let wrong = verify::run(view, machine, Some(&plan.projection), &probe, timeout)?;
            findings.extend(self.unignored(wrong));
        }
        let process = options
            .starts_command()
            .then(|| approved.process(&launch.words, &changes, self.shells_env))
            .transpose()?;
        Ok(Outcome {
            process,
            ..self.conclude(context, shown_changes, findings)
        })
    }

    fn consent(&self) -> gate::Consent<'_> {
        let options = &self.setup.options;
        let places = options
            .expose
            .iter()
            .map(|selector| selector.place.as_ref());
        gate::Consent {
            hosts: places.map(|place| place.map(|(host, _)| host)).collect(),
            variables: options
                .tokens
                .iter()
                .map(|token| token.variable.as_str())
                .collect(),
        }
    }

    fn ensure_a_folder(&self, trust: &Trust<'_>) -> Result<()> {
        let Setup {
            machine,
            sandbox,
            dir,
            ..
        } = self.setup;
        ensure!(
            dir.is_none() || !sandbox.facts.takes_overlay,
            "run cannot be used with --project, because run chooses its own folder. Leave out --project"
        );
        let root = machine.state_root();
        ensure!(
            trust.control_of(&root) != Control::SandboxLink,
            "XDG_STATE_HOME goes through a symlink that sandboxed code can change. Set it to a real path"
        );
        Ok(())
    }

    /// Plans the launch, and plans it again after each new observation. A token command runs only
    /// for a login that the plan uses. The next plan then keeps out the copies of its token, or
    /// hides no file for a command that failed. A container image's CA bundles are read once.
    fn plan_with_tokens<'a>(&self, mut inputs: Inputs<'a>, trust: &Trust<'_>) -> Result<Plan<'a>> {
        let Setup {
            options, machine, ..
        } = self.setup;
        let mut plan = self.plan(inputs.clone())?;
        ensure_logins_exist(&plan)?;
        if !self.writes {
            return Ok(plan);
        }
        inputs.observed.image_bundles = super::image::certificates(&plan, machine, trust);
        let mut is_stale = inputs.observed.image_bundles.is_some();
        loop {
            let observed = &mut inputs.observed;
            let used = plan.logins.iter().filter(|login| login.new_route.is_some());
            for words in used.filter_map(|login| login.command()) {
                if observed.tokens.contains_key(words)
                    || observed.failed_commands.contains_key(words)
                {
                    continue;
                }
                match token_command::run(words, machine, trust, options.command_timeout) {
                    Ok(token) => _ = observed.tokens.insert(words.clone(), token),
                    Err(why) => _ = observed.failed_commands.insert(words.clone(), why),
                }
                is_stale = true;
            }
            if !is_stale {
                return Ok(plan);
            }
            (plan, is_stale) = (self.plan(inputs.clone())?, false);
        }
    }

    /// The changes to the environment: set these exports, undo an earlier `eval`, and remove
    /// the variables that the plan withdraws.
    fn changes(&self, plan: &Plan<'_>, exports: &[Export]) -> Changes {
        let mut changes = self
            .setup
            .earlier_run
            .for_one_command(exports, &plan.inputs.view.outside);
        let is_exported = |name: &&String| exports.iter().any(|export| export.name == **name);
        changes.unsets.extend(
            plan.handover
                .withdrawn
                .iter()
                .filter(|name| !is_exported(name))
                .cloned(),
        );
        changes
    }
}

/// Fails if `--login` or `--expose` names a host that has no login. A host in the config file
/// may be meant for another home, so that is no error.
pub(super) fn ensure_logins_exist(plan: &Plan<'_>) -> Result<()> {
    let choices = &plan.inputs.choices;
    let typed = choices
        .login
        .iter()
        .chain(&choices.expose)
        .filter(|selector| selector.is_typed);
    for (host, path) in typed.filter_map(|selector| selector.place.as_ref()) {
        if !plan.logins.iter().any(|login| login.overlaps(host, path)) {
            // What was typed is not repeated, because it may be a pasted token.
            let hosts = Vec::from_iter(BTreeSet::from_iter(
                plan.logins.iter().map(|login| login.host.as_str()),
            ));
            let known = if hosts.is_empty() {
                "none".to_owned()
            } else {
                hosts.join(", ")
            };
            bail!(
                "--login or --expose names a host for which your files have no login. Hosts with a login: {known}"
            );
        }
    }
    Ok(())
}
