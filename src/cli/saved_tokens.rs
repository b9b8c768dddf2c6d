//! Saves and reads the names of token variables. `--fix --token` writes them to the config
//! file, where every command finds them.

use std::path::Path;

use anyhow::{Result, ensure};
use regex_lite::Regex;

use super::analysis::Analysis;
use super::{Config, TokenOption, config, saved};
use crate::apply::fix::Rewrite;
use crate::model::{Control, Credential, Supply};
use crate::plan::dir;
use crate::plan::{Configured, Inputs, LOGIN_PREFIX};
use crate::projection::{Part, SandboxView, TokenSpec};
use crate::report::Line;
use crate::sandbox::{Edit, Notation, apply_edits, render};
use crate::scan::Trust;
use crate::secret::Host;

/// How `--fix` will save the tokens that it is given.
#[derive(Default)]
pub(super) struct TokenSaving {
    pub config: Option<Rewrite>,
    /// The tokens that `--token` names, and those that an earlier `--fix` kept elsewhere.
    pub kept: Vec<TokenSpec>,
    /// The tokens that cannot be saved in the config file, and that the launch command has to
    /// name instead.
    pub unsaved: Vec<TokenSpec>,
    /// Lines for the report of `--fix`.
    pub lines: Vec<Line>,
}

impl Analysis<'_> {
    /// Completes the tokens of the command line with those that are saved. A saved one counts only
    /// where the sandbox already lets its variable through.
    pub(super) fn add_saved_tokens(&self, view: &SandboxView<'_>, tokens: &mut Vec<TokenSpec>) {
        let registries = &self.setup.options.registries;
        let configured = registries
            .iter()
            .filter_map(|registry| match &registry.supply {
                Some(Supply::Variable(variable)) => Some(TokenSpec {
                    path: registry.path.clone(),
                    ..TokenSpec::new(registry.host.clone(), variable.clone())
                }),
                _ => None,
            });
        let sources = || view.sources().iter();
        for token in self.tokens_of_hook(view).into_iter().chain(configured) {
            // One config file may serve many homes, so a host that no source here names is
            // skipped.
            let is_named = sources()
                .flat_map(|source| source.private_hosts())
                .any(|(host, _)| *host == token.host);
            let is_missed = || {
                let logins = sources().flat_map(|source| &source.credentials);
                let mut logins = logins
                    .filter(|login| login.host.as_ref() == Some(&token.host))
                    .peekable();
                logins.peek().is_none() || logins.any(|login| view.loses(login))
            };
            let passes = view.policy.variable(&token.variable).is_none();
            let is_given = tokens.iter().any(|given| given.place_is(&token));
            if is_named
                && passes
                && !is_given
                && (view.outside.is_set(&token.variable) || is_missed())
            {
                tokens.push(TokenSpec {
                    is_configured: true,
                    ..token
                });
            }
        }
        for token in tokens.iter_mut().filter(|token| token.user.is_none()) {
            token.user = table_for(registries, token)
                .and_then(|table| table.user.as_deref())
                .map(Part::text);
        }
    }

    /// The tokens that the saved hook's command names. Version 0.3.0 saved them there, and `--fix` still
    /// does where the config file cannot be edited.
    fn tokens_of_hook(&self, view: &SandboxView<'_>) -> Vec<TokenSpec> {
        let env = &self.setup.machine.env;
        let texts = self
            .setup
            .options
            .saved_hook
            .iter()
            .flat_map(|hook| hook.tokens());
        let options = texts.filter_map(|text| TokenOption::parse(text, env).ok());
        options
            .flat_map(|option| TokenOption::resolve_all(&[option], view.inventory, env))
            .flatten()
            .collect()
    }

    /// The tokens of a 0.3.0 set-up that has no hook. Only its projected npmrc names their
    /// variables.
    fn tokens_of_old_projection(&self, inputs: &Inputs<'_>) -> Option<Vec<TokenSpec>> {
        let (view, machine) = (&inputs.view, &self.setup.machine);
        let folder = saved::folder_of_values(&self.setup.sandbox)
            .unwrap_or_else(|| dir::usual_dir(&view.outside));
        let npmrc = folder.join("npmrc");
        if view.outside.control_of(&npmrc) != Control::User {
            return None;
        }
        let text = machine.own_file(&npmrc)?;
        let credentials = || view.sources().iter().flat_map(|source| &source.credentials);
        let mut tokens: Vec<TokenSpec> = Vec::new();
        for line in Regex::new(r"(?m)^//([^/]+)(\S*)/:_authToken=\$\{(\w+)\}$")
            .ok()?
            .captures_iter(&text)
        {
            let mut token = TokenSpec::new(Host::parse(&line[1])?, line[3].to_owned());
            let is_users_own = credentials()
                .filter_map(Credential::reference)
                .any(|name| name == token.variable);
            match tokens.iter().find(|other| other.place_is(&token)) {
                _ if is_users_own || token.variable.starts_with(LOGIN_PREFIX) => continue,
                Some(other) if other.variable == token.variable => continue,
                Some(_) => token.path = line[2].to_owned(),
                None => {}
            }
            tokens.push(token);
        }
        let (hosts, registries) = (
            view.inventory.trusted_hosts(),
            &self.setup.options.registries,
        );
        tokens
            .retain(|token| hosts.contains(&token.host) && table_for(registries, token).is_none());
        Some(tokens)
    }

    /// Plans the config file's new text. `was_fixed` says that `--fix` has edited the profile before.
    pub(super) fn save_tokens(
        &self,
        inputs: &Inputs<'_>,
        trust: &Trust<'_>,
        was_fixed: bool,
    ) -> Result<TokenSaving> {
        let (options, machine) = (&self.setup.options, &self.setup.machine);
        let mut tokens = Vec::from_iter(
            inputs
                .tokens
                .iter()
                .filter(|token| !token.is_configured)
                .cloned(),
        );
        let is_old = was_fixed
            && options.saved_hook.is_none()
            && !machine.files.exists(inputs.view.request.dir);
        let old = is_old
            .then(|| self.tokens_of_old_projection(inputs))
            .flatten();
        for token in self
            .tokens_of_hook(&inputs.view)
            .into_iter()
            .chain(old.unwrap_or_default())
        {
            if !tokens.iter().any(|given| given.place_is(&token)) {
                tokens.push(token);
            }
        }
        let mut saving = TokenSaving {
            kept: tokens.clone(),
            ..TokenSaving::default()
        };
        let (mut edits, mut has_command) = (Vec::new(), false);
        for token in &tokens {
            let (table, user) = (
                table_for(&options.registries, token),
                token.user.as_ref().and_then(Part::as_text),
            );
            ensure!(
                user != Some("USER") && token.host.as_str() != "host",
                "--token still has a placeholder: replace USER with your user name at the registry, and HOST with its host"
            );
            match table.and_then(|table| table.supply.as_ref()) {
                Some(Supply::Variable(old)) if *old != token.variable => saving.lines.push(Line::Prose(format!(
                    "Every sandbox now takes the token for {} from ${}, instead of ${old}. For each other sandbox that filters variables, run --fix --token {1}.",
                    token.host, token.variable
                ))),
                Some(Supply::Variable(_)) if user.is_none() || user == table.and_then(|table| table.user.as_deref()) => continue,
                Some(Supply::Command(_)) => has_command = true,
                _ => {}
            }
            let keys = |key: &str| {
                vec![
                    "registry".to_owned(),
                    format!("{}{}", token.host, token.path),
                    key.to_owned(),
                ]
            };
            edits.push(Edit::Set(keys("variable"), token.variable.as_str().into()));
            edits.extend(user.map(|user| Edit::Set(keys("user"), user.into())));
        }
        if edits.is_empty() {
            return Ok(saving);
        }
        let file = config::users_file(machine);
        match self.edit_config(&file, &edits, has_command, trust) {
            Ok(rewrite) => saving.config = Some(rewrite),
            Err(why) => {
                let mut table = serde_json::Value::Null;
                apply_edits(&mut table, &edits);
                let label = machine.abbreviate(&file);
                let lead = format!(
                    "{label} was not changed, because {why}. To let other sandboxes use the token too, add:"
                );
                let table = render(&table, Notation::Toml);
                saving.lines = vec![Line::Prose(lead), Line::Blank];
                saving
                    .lines
                    .extend(table.iter().map(|line| Line::to_paste(line)));
                saving.unsaved = tokens;
            }
        }
        Ok(saving)
    }

    fn edit_config(
        &self,
        file: &Path,
        edits: &[Edit],
        has_command: bool,
        trust: &Trust<'_>,
    ) -> Result<Rewrite> {
        ensure!(self.setup.options.reads_config, "--no-config is set");
        ensure!(
            trust.control_of(file) == Control::User,
            "sandboxed code can write to the file"
        );
        ensure!(
            !has_command,
            "it has a token command for this registry, which the variable would replace"
        );
        let mut rewrite = Rewrite::of_config(file, &self.setup.machine, trust)?;
        rewrite.ensure_writable()?;
        rewrite.apply(edits)?;
        Config::default().add(rewrite.text.as_bytes(), rewrite.label())?;
        Ok(rewrite)
    }
}

fn table_for<'a>(registries: &'a [Configured], token: &TokenSpec) -> Option<&'a Configured> {
    registries
        .iter()
        .find(|table| table.host == token.host && table.path == token.path)
}
