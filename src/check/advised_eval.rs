//! `--project` as a fix: the command for an `eval` wrapper, and the edits that its profile needs.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::commands::{Wording, fix_command};
use super::fix::{Fix, FixKind};
use super::suggest;
use crate::model::{Ecosystem, Entry, Source};
use crate::plan::{Choices, Inputs, Needs, Plan, dir, plan};
use crate::projection::{Projection, Start, TokenSpec};
use crate::sandbox::{Edit, Overlay, describe_edits};
use crate::secret::Host;
use crate::text::enumerate;
use crate::text::quote::Shell;

/// Each finding repeats the command, so it must not grow without bound.
const MAX_TOKENS: usize = 24;

/// What the user must do after editing a dev container's file, which runs the command itself.
pub const REBUILD: &str =
    "Then rebuild the dev container, which picks up mounts and variables only when it is created.";

/// Which ecosystems the advice is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    InUse,
    All,
}

/// The advised `--project` launch. Each part is worked out when it is first needed.
pub struct AdvisedEval<'a> {
    pub(super) inputs: Inputs<'a>,
    pub(super) wording: &'a Wording,
    /// The projection of a launch that is under way.
    of_launch: Option<&'a Projection>,
    /// The user's folder is unfit for a projection, so the advice names another.
    has_other_dir: bool,
    plan: OnceCell<EvalPlan>,
    /// For each `Focus`.
    commands: [OnceCell<EvalCommand>; 2],
    /// For each source.
    fixes: Vec<OnceCell<Option<Fix>>>,
}

struct EvalPlan {
    projection: Projection,
    overlay: Overlay,
    /// The `--token` options that the user has to add.
    suggested: Vec<TokenSpec>,
}

/// A `--project` command, in shell words.
#[derive(Default)]
pub struct EvalCommand {
    pub dir: String,
    /// The options other than `--project` and `--token`.
    pub options: Vec<String>,
    pub token_options: Vec<String>,
    /// The variables that the command takes tokens from.
    pub variables: Vec<String>,
    /// A `--token` option has the placeholder `USER`.
    pub asks_for_user: bool,
}

impl EvalCommand {
    /// All options but `--project`.
    pub fn all_options(&self) -> Vec<String> {
        [&self.options[..], &self.token_options].concat()
    }

    pub fn line(&self) -> String {
        let start = format!("registry-preflight --project {}", self.dir);
        [vec![start], self.all_options()].concat().join(" ")
    }

    /// The whole line that starts the launcher with the exports.
    pub fn launching(&self, shell: Shell, launcher: &str) -> String {
        match shell {
            // The parentheses keep the exports out of the user's own shell. fish has no subshells.
            Shell::Posix => format!("(eval $({}) && {launcher})", self.line()),
            Shell::Fish | Shell::EnvFile => format!("{} -- {launcher}", self.line()),
        }
    }
}

impl<'a> AdvisedEval<'a> {
    pub(super) fn new(mut inputs: Inputs<'a>, usual_dir: &'a Path, wording: &'a Wording) -> Self {
        let request = &mut inputs.view.request;
        let has_other_dir =
            request.dir != usual_dir && !dir::is_fit(request.dir, &inputs.view.outside);
        if has_other_dir {
            request.dir = usual_dir;
        }
        Self {
            fixes: vec![OnceCell::new(); inputs.view.sources().len()],
            inputs,
            wording,
            of_launch: None,
            has_other_dir,
            plan: OnceCell::new(),
            commands: Default::default(),
        }
    }

    pub(super) fn of_launch(plan: &'a Plan<'a>, wording: &'a Wording) -> Self {
        let inputs = Inputs {
            view: plan.view(),
            ..plan.inputs.clone()
        };
        let dir = inputs.view.request.dir;
        Self {
            of_launch: Some(&plan.projection),
            ..Self::new(inputs, dir, wording)
        }
    }

    pub fn dir(&self) -> &Path {
        self.inputs.view.request.dir
    }

    fn plan(&self) -> &EvalPlan {
        self.plan.get_or_init(|| {
            let suggested = suggest::tokens(&self.inputs.view);
            let inputs = Inputs {
                tokens: [self.inputs.view.request.tokens, &suggested].concat(),
                choices: Choices::default(),
                ..self.inputs.clone()
            };
            let start = match inputs.delivery().starts_launcher() {
                true => Start::Command,
                false => Start::Shell,
            };
            let plan = plan(inputs.editing_for(start)).expect("only `run` can fail to be planned");
            EvalPlan {
                projection: plan.projection,
                overlay: plan.overlay,
                suggested,
            }
        })
    }

    /// The projection of the launch that is under way, or else of the advised `--project`.
    pub(super) fn projection(&self) -> &Projection {
        self.of_launch.unwrap_or_else(|| &self.plan().projection)
    }

    /// What the profile lacks for the advised command to work.
    pub fn needs(&self, focus: Focus) -> Needs {
        Needs::of(&self.inputs.view, self.projection(), &|ecosystem| {
            self.is_in(focus, ecosystem)
        })
    }

    /// Whether `--fix`, with the advised options, makes each of these edits.
    pub fn are_made_by_fix(&self, edits: &[Edit]) -> bool {
        let made = self.inputs.sandbox.edits_for(&self.plan().overlay);
        let made: HashSet<&Edit> = made.iter().collect();
        edits.iter().all(|edit| made.contains(edit))
    }

    fn is_in(&self, focus: Focus, ecosystem: Ecosystem) -> bool {
        focus == Focus::All || self.inputs.view.usage.concerns(ecosystem)
    }

    pub fn command(&self, focus: Focus) -> &EvalCommand {
        self.commands[focus as usize].get_or_init(|| self.new_command(focus))
    }

    /// The edits that make a dev container run the advised command. None for other sandboxes.
    pub fn running_first(&self, focus: Focus) -> Option<Vec<Edit>> {
        let sandbox = &self.inputs.sandbox;
        let edits = || sandbox.running_first(self.dir(), &self.command(focus).all_options(), false);
        sandbox.facts.initializer.is_some().then(edits)?
    }

    fn new_command(&self, focus: Focus) -> EvalCommand {
        let (view, plan) = (&self.inputs.view, self.plan());
        let uses = plan
            .projection
            .token_uses
            .iter()
            .filter(|used| used.reference.is_none());
        // A host that no source names may be a pasted secret.
        let named: BTreeSet<&Host> = uses.clone().filter_map(|used| used.host.as_ref()).collect();
        let in_focus = uses.filter(|used| self.is_in(focus, used.ecosystem));
        let wanted: BTreeSet<&str> = in_focus.map(|used| used.variable.as_str()).collect();
        let given = view
            .request
            .tokens
            .iter()
            .filter(|token| !token.is_configured && named.contains(&token.host))
            .filter(|token| !plan.suggested.iter().any(|better| better.place_is(token)));
        let suggested = plan
            .suggested
            .iter()
            .filter(|token| wanted.contains(token.variable.as_str()));
        let tokens: Vec<&TokenSpec> = given.chain(suggested).collect();

        let hosts = view.inventory.own_private_hosts();
        let only_host = hosts.first().copied().filter(|_| hosts.len() == 1);
        let mut command = EvalCommand {
            dir: view.shown_path(self.dir()),
            options: self.wording.options.clone(),
            ..EvalCommand::default()
        };
        for token in tokens.iter().take(MAX_TOKENS) {
            command.asks_for_user |= suggest::has_placeholder(token);
            let value = view
                .request
                .shell
                .word(&suggest::option_value(token, only_host));
            command.token_options.push(format!("--token {value}"));
            if !command.variables.contains(&token.variable) {
                command.variables.push(token.variable.clone());
            }
        }
        if tokens.len() > MAX_TOKENS {
            command.token_options.push("--token HOST=VAR...".to_owned());
        }
        command
    }

    /// The advised command as the fix for a source's findings.
    pub(super) fn fix_for(&self, source: &Source) -> Option<Fix> {
        self.fixes[source.index]
            .get_or_init(|| self.new_fix(source))
            .clone()
    }

    fn new_fix(&self, source: &Source) -> Option<Fix> {
        let of_logins = source.credentials.iter().map(|login| login.ecosystem);
        let mut ecosystems = of_logins.chain([source.client().ecosystem]);
        let is_in_use = ecosystems.all(|ecosystem| self.is_in(Focus::InUse, ecosystem));
        let focus = if is_in_use { Focus::InUse } else { Focus::All };
        let lacks_tokens = !self.plan().suggested.is_empty();
        // The command that was just run is no fix, but the edits that it lacks are.
        if self.wording.is_projecting && !self.has_other_dir && !lacks_tokens {
            let fix = Fix::editing(
                &self.needs(focus).edits,
                "The secret-free configs then reach the client.",
            )?;
            return Some(Fix {
                needs_projection: true,
                ..fix
            });
        }
        let command = self.command(focus);
        // The values that `--fix` saved would override an `eval`, so the token has to be saved too.
        if self.inputs.delivery().is_saved() && lacks_tokens {
            let words = [&[fix_command(&self.inputs)], &command.token_options[..]].concat();
            let mut effect = format!(
                "Export {} before each launch. Use a read-only token, because the sandbox can read it.",
                enumerate(&command.variables)
            );
            if command.asks_for_user {
                effect += suggest::REPLACE_USER;
            }
            return Some(Fix::command(words.join(" "), effect));
        }
        let in_profile = self
            .running_first(focus)
            .map(|first| [first, self.needs(focus).edits].concat());
        let edits = in_profile.unwrap_or_default();
        let action = match self.inputs.view.request.shell {
            _ if !edits.is_empty() => describe_edits(&edits),
            Shell::EnvFile => format!("{} --shell env-file", command.line()),
            Shell::Posix => format!("eval $({})", command.line()),
            Shell::Fish => format!("{} --shell fish | source", command.line()),
        };
        let fix = Fix::command(action, self.effect_on(source, command));
        Some(Fix {
            needs_projection: true,
            ..fix.of_kind(FixKind::Projection)
        })
    }

    fn effect_on(&self, source: &Source, command: &EvalCommand) -> String {
        let mut effect = if source.mappings.iter().any(|mapping| mapping.is_private) {
            "This gives the sandbox a secret-free copy of your registry settings.".to_owned()
        } else if source.settings.is_empty() {
            "This writes no secret to disk.".to_owned()
        } else {
            "This gives the sandbox a secret-free copy of these settings.".to_owned()
        };
        let mut logins = source.credentials.iter();
        if logins.any(|login| self.projection().carries(login.entry)) {
            effect += " The sandbox can read the variable of --token, so use a read-only token.";
            if command.asks_for_user {
                effect += suggest::REPLACE_USER;
            }
        }
        for step in self.further_steps(|entry| entry.source == source.index) {
            effect += &format!(" {}: {}", step.effect, step.action);
        }
        effect
    }

    /// What the advised command leaves to do, for clients that no variable reaches.
    pub fn further_steps(&self, concerns: impl Fn(Entry) -> bool) -> Vec<Fix> {
        let unreached = self.projection().unreached.iter();
        unreached
            .filter(|unreached| concerns(unreached.entry))
            .filter_map(|unreached| {
                let effect = format!("{} needs this extra step", unreached.client.title);
                Some(Fix::command(&unreached.ways.first()?.0, effect))
            })
            .collect()
    }
}
