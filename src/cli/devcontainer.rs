//! What the check and `--fix` do for a dev container, whose own file runs `--project` at each start.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::TokenOption;
use super::analysis::Analysis;
use crate::plan::Needs;
use crate::plan::{Inputs, Plan};
use crate::sandbox::Edit;
use crate::text::quote::Shell;

impl Analysis<'_> {
    /// Adds the tokens that the dev container's `--project` command names. Returns `None` if
    /// the file has no such command.
    ///
    /// The file belongs to the project, so these tokens are only used for planning. They are never
    /// sent anywhere.
    pub(super) fn with_saved_tokens<'a>(&self, inputs: &Inputs<'a>) -> Option<Inputs<'a>> {
        let (env, inventory) = (&self.setup.machine.env, inputs.view.inventory);
        let hosts = inventory.trusted_hosts();
        let mut inputs = inputs.clone();
        for text in inputs.sandbox.facts.initializer.as_ref()?.tokens.as_ref()? {
            let option = TokenOption::parse(text, env);
            let specs = option.and_then(|own| TokenOption::resolve_all(&[own], inventory, env));
            for spec in specs.unwrap_or_default() {
                inputs
                    .tokens
                    .retain(|own| !own.is_configured || !own.place_is(&spec));
                if hosts.contains(&spec.host)
                    && !inputs.tokens.iter().any(|own| own.place_is(&spec))
                {
                    inputs.tokens.push(spec);
                }
            }
        }
        Some(inputs)
    }

    /// The edits of `--fix`, with the steps that are left to the user. They pass a token to the
    /// container only if `--token` names it, now or in the file's command.
    pub(super) fn devcontainer_edits(&self, mut inputs: Inputs<'_>) -> Result<Vec<Edit>> {
        let options = &self.setup.options;
        ensure!(
            !options.expose.iter().any(|selector| selector.is_typed),
            "a dev container takes a token from an environment variable, so use --token VARIABLE instead of --expose"
        );
        inputs.choices.expose.clear();
        inputs.tokens.retain(|token| !token.is_configured);
        let mut words = options.repeated_for_hook.clone();
        words.extend(inputs.tokens.iter().map(|token| token.option(Shell::Posix)));

        let plan: Plan<'_> = self.plan(self.with_saved_tokens(&inputs).unwrap_or(inputs))?;
        let view = &plan.inputs.view;
        let is_saved = options.profile.is_some();
        let first = plan
            .inputs
            .sandbox
            .running_first(view.request.dir, &words, is_saved);
        let mut edits = Needs::of(view, &plan.projection, &|_| true).edits;
        let named = plan
            .inputs
            .tokens
            .iter()
            .map(|token| token.variable.as_str());
        let named = BTreeSet::from_iter(named.chain(["HOME"]));
        edits.retain(|edit| {
            let mut passed = edit.passed_variables().iter();
            passed.all(|name| named.contains(name.as_str()))
        });
        Ok([first.unwrap_or_default(), edits].concat())
    }
}
