//! The `--project` command that the report advises. It is planned in full, so that no fix is offered
//! that would not work.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::Path;

use super::{Fix, FixKind, suggest};
use crate::model::{Ecosystem, Entry, Source};
use crate::plan::{Choices, Inputs, Plan, plan};
use crate::projection::{Needs, Projection, Start, TokenSpec, dir};
use crate::sandbox::{Edit, Overlay, describe_edits};
use crate::secret::Host;
use crate::text::quote::Shell;
use crate::text::{enumerate, is_variable_name};

/// Each finding repeats the command, so it must not grow without bound.
const MAX_TOKENS: usize = 24;

/// What follows the edits of a profile that runs the advised command itself.
pub const REBUILD: &str =
    "Then rebuild the container, since it takes mounts and variables only when it is made.";

/// Which ecosystems a piece of advice is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    InUse,
    All,
}

/// How advised commands are spelled for this user.
#[derive(Default)]
pub struct Wording {
    /// The options of this run that an advised `--project` or `--fix` needs too, as shell words.
    pub options: Vec<String>,
    /// Those of them that an advised `run` needs. Its launcher stands for the others.
    pub run_options: Vec<String>,
    /// The launcher, as advice shows it.
    pub launcher: String,
    /// Its real words. None where `run` is not to be offered.
    pub run_words: Option<Vec<OsString>>,
    /// This run is `--project` itself.
    pub is_projecting: bool,
}

pub struct Advice<'a> {
    /// With a folder that is fit to be advised.
    inputs: Inputs<'a>,
    wording: &'a Wording,
    /// The projection of a launch that is under way. No other command is then advised.
    of_launch: Option<&'a Projection>,
    /// The advised command differs from this run's by its folder.
    has_other_dir: bool,
    advised: OnceCell<Advised>,
    commands: [OnceCell<Command>; 2],
    /// One for each source.
    projections: Vec<OnceCell<Option<Fix>>>,
    hatches: Vec<OnceCell<Option<Fix>>>,
}

struct Advised {
    projection: Projection,
    overlay: Overlay,
    /// Beyond those of `--token`.
    tokens: Vec<TokenSpec>,
}

/// The advised command, in shell words.
#[derive(Default)]
pub struct Command {
    pub dir: String,
    /// All but `--project`.
    pub options: Vec<String>,
    /// The variables that it takes tokens from.
    pub variables: Vec<String>,
    pub tokens: Vec<TokenSpec>,
    pub asks_for_user: bool,
}

impl Command {
    pub fn line(&self) -> String {
        let mut words = vec!["registry-preflight", "--project", &self.dir];
        words.extend(self.options.iter().map(String::as_str));
        words.join(" ")
    }

    /// The whole line that starts the launcher with the exports.
    pub fn launching(&self, shell: Shell, launcher: &str) -> String {
        match shell {
            // The parentheses keep the exports out of the user's own shell, and fish has no such thing.
            Shell::Posix => format!("(eval $({}) && {launcher})", self.line()),
            Shell::Fish | Shell::EnvFile => format!("{} -- {launcher}", self.line()),
        }
    }
}

/// The `--fix` command for this profile. It names the sandbox, since several may be set up.
pub fn fix_command(inputs: &Inputs<'_>) -> String {
    let sandbox = inputs.sandbox;
    let profile = sandbox
        .chosen_profile()
        .map(|path| inputs.view.shown_path(path));
    let option = profile.map(|path| format!(" --profile {path}"));
    format!(
        "registry-preflight --fix --sandbox {}{}",
        sandbox.name,
        option.unwrap_or_default()
    )
}

impl<'a> Advice<'a> {
    pub fn new(mut inputs: Inputs<'a>, usual_dir: &'a Path, wording: &'a Wording) -> Self {
        let request = &mut inputs.view.request;
        let has_other_dir = request.dir != usual_dir
            && !dir::is_fit(request.dir, &inputs.view.outside, request.specs);
        if has_other_dir {
            request.dir = usual_dir;
        }
        let count = inputs.view.sources().len();
        Self {
            inputs,
            wording,
            of_launch: None,
            has_other_dir,
            advised: OnceCell::new(),
            commands: Default::default(),
            projections: vec![OnceCell::new(); count],
            hatches: vec![OnceCell::new(); count],
        }
    }

    pub fn of_launch(plan: &'a Plan<'a>, wording: &'a Wording) -> Self {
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

    pub(super) fn is_of_launch(&self) -> bool {
        self.of_launch.is_some()
    }

    /// The projection that the advised command would write.
    pub fn plan(&self) -> &Projection {
        self.of_launch.unwrap_or_else(|| &self.advised().projection)
    }

    pub(super) fn inputs(&self) -> &Inputs<'a> {
        &self.inputs
    }

    /// Whether the profile has the hook already.
    pub fn has_hook(&self) -> bool {
        self.inputs.sandbox.facts.has_hook()
    }

    /// The `--fix` command for the profile that was checked.
    pub fn fix_command(&self) -> String {
        fix_command(&self.inputs)
    }

    pub fn wording(&self) -> &'a Wording {
        self.wording
    }

    pub fn dir(&self) -> &Path {
        self.inputs.view.request.dir
    }

    pub fn needs(&self, focus: Focus) -> Needs {
        Needs::of(&self.inputs.view, self.plan(), &|ecosystem| {
            self.is_in(focus, ecosystem)
        })
    }

    /// Whether `--fix`, with the advised options, makes each of these edits.
    pub fn are_made_by_fix(&self, edits: &[Edit]) -> bool {
        let made: HashSet<Edit> = self
            .inputs
            .sandbox
            .edits_for(&self.advised().overlay)
            .into_iter()
            .collect();
        edits.iter().all(|edit| made.contains(edit))
    }

    fn is_in(&self, focus: Focus, ecosystem: Ecosystem) -> bool {
        focus == Focus::All || self.inputs.view.usage.concerns(ecosystem)
    }

    fn advised(&self) -> &Advised {
        self.advised.get_or_init(|| {
            let tokens = suggest::tokens(&self.inputs.view);
            let inputs = Inputs {
                tokens: [self.inputs.view.request.tokens, &tokens].concat(),
                choices: Choices::default(),
                ..self.inputs.clone()
            };
            let start = match inputs.delivery().starts_launcher() {
                true => Start::Command,
                false => Start::Shell,
            };
            let Plan {
                projection,
                overlay,
                ..
            } = plan(inputs.editing_for(start)).expect("only a launch can fail to be planned");
            Advised {
                projection,
                overlay,
                tokens,
            }
        })
    }

    pub fn command(&self, focus: Focus) -> &Command {
        self.commands[focus as usize].get_or_init(|| self.new_command(focus))
    }

    /// The edits that have the profile itself run the advised command. None where it cannot.
    pub fn running_first(&self, focus: Focus) -> Option<Vec<Edit>> {
        let sandbox = &self.inputs.sandbox;
        sandbox
            .facts
            .initializer
            .is_some()
            .then(|| sandbox.running_first(self.dir(), &self.command(focus).options, false))?
    }

    fn new_command(&self, focus: Focus) -> Command {
        let Advised {
            projection, tokens, ..
        } = self.advised();
        let uses = || {
            projection
                .token_uses
                .iter()
                .filter(|used| used.reference.is_none())
        };
        // A host that nothing names may be a pasted secret.
        let named: BTreeSet<&Host> = uses().filter_map(|used| used.host.as_ref()).collect();
        let in_focus = uses().filter(|used| self.is_in(focus, used.ecosystem));
        let wanted: BTreeSet<&str> = in_focus.map(|used| used.variable.as_str()).collect();
        let given = self
            .inputs
            .view
            .request
            .tokens
            .iter()
            .filter(|token| !token.is_configured && named.contains(&token.host))
            .filter(|token| !tokens.iter().any(|better| better.place_is(token)));
        let suggested = tokens
            .iter()
            .filter(|token| wanted.contains(token.variable.as_str()));
        let tokens: Vec<&TokenSpec> = given.chain(suggested).collect();

        let hosts = self.inputs.view.inventory.own_private_hosts();
        let only_host = if hosts.len() == 1 {
            hosts.first().copied()
        } else {
            None
        };
        let mut command = Command {
            dir: self.inputs.view.shown_path(self.dir()),
            options: self.wording.options.clone(),
            variables: Vec::new(),
            tokens: tokens.iter().copied().cloned().collect(),
            asks_for_user: false,
        };
        for token in tokens.iter().take(MAX_TOKENS) {
            let value = suggest::option_value(token, only_host);
            command.asks_for_user |= value.starts_with(&format!("{}@", suggest::USER));
            command.options.push(format!(
                "--token {}",
                self.inputs.view.request.shell.word(&value)
            ));
            if !command.variables.contains(&token.variable) {
                command.variables.push(token.variable.clone());
            }
        }
        if tokens.len() > MAX_TOKENS {
            command.options.push("--token HOST=VAR...".to_owned());
        }
        command
    }

    /// The advised run, if it restores all of these entries of the source.
    pub fn projection_for(
        &self,
        source: &Source,
        mut entries: impl Iterator<Item = Entry>,
    ) -> Option<Fix> {
        if self.of_launch.is_some() || !entries.all(|entry| self.plan().carries(entry)) {
            return None;
        }
        self.projections[source.index]
            .get_or_init(|| self.projection_fix(source))
            .clone()
    }

    fn projection_fix(&self, source: &Source) -> Option<Fix> {
        let mut ecosystems = source
            .credentials
            .iter()
            .map(|login| login.ecosystem)
            .chain([source.client().ecosystem]);
        let is_in_use = ecosystems.all(|ecosystem| self.inputs.view.usage.concerns(ecosystem));
        let focus = if is_in_use { Focus::InUse } else { Focus::All };
        // The command that was just run is no fix, though what it lacks in the profile is one.
        if self.wording.is_projecting && !self.has_other_dir && self.advised().tokens.is_empty() {
            let fix = Fix::editing(
                &self.needs(focus).edits,
                "The projection then arrives whole.",
            )?;
            return Some(Fix {
                needs_projection: true,
                ..fix
            });
        }
        let command = self.command(focus);
        // An `eval` would lose to the values that `--fix` has saved, so the token goes the same way as they did.
        if self.inputs.delivery().is_saved() && !self.advised().tokens.is_empty() {
            let options = command.options.iter();
            let tokens = options.filter(|option| option.starts_with("--token "));
            let words = Vec::from_iter([self.fix_command()].into_iter().chain(tokens.cloned()));
            let mut effect = format!(
                "Export {} before each launch. The sandbox can read it, so use a read-only token.",
                enumerate(&command.variables)
            );
            if command.asks_for_user {
                effect += &format!(" Put your user name in the place of {}.", suggest::USER);
            }
            return Some(Fix::command(words.join(" "), effect));
        }
        let in_profile = self
            .running_first(focus)
            .map(|first| [first, self.needs(focus).edits].concat());
        let action = match self.inputs.view.request.shell {
            _ if let Some(edits) = in_profile.filter(|edits| !edits.is_empty()) => {
                describe_edits(&edits)
            }
            Shell::EnvFile => format!("{} --shell env-file", command.line()),
            Shell::Posix => format!("eval $({})", command.line()),
            Shell::Fish => format!("{} --shell fish | source", command.line()),
        };

        let mut effect = if source.mappings.iter().any(|mapping| mapping.is_private) {
            "Restores the mapping with no secret on disk.".to_owned()
        } else if source.settings.is_empty() {
            "Puts no secret on disk.".to_owned()
        } else {
            "Restores the settings with no secret on disk.".to_owned()
        };
        if source
            .credentials
            .iter()
            .any(|login| self.plan().carries(login.entry))
        {
            effect +=
                "\nThe token comes from a variable that the sandbox can read: use a read-only one.";
            if command.asks_for_user {
                effect += &format!(" {} is your user name there.", suggest::USER);
            }
        }
        for step in self.further_steps(|entry| entry.source == source.index) {
            effect += &format!("\n{}: {}", step.effect, step.action);
        }
        Some(Fix {
            needs_projection: true,
            kind: FixKind::Projection,
            ..Fix::command(action, effect)
        })
    }

    /// What the advised run still leaves to do, for clients that no variable reaches.
    pub fn further_steps(&self, concerns: impl Fn(Entry) -> bool) -> Vec<Fix> {
        let mut steps = Vec::new();
        for unreached in self
            .plan()
            .unreached
            .iter()
            .filter(|unreached| concerns(unreached.entry))
        {
            if let Some((action, _)) = unreached.ways.first() {
                steps.push(Fix::command(
                    action,
                    format!("{} needs one more step", unreached.client.title),
                ));
            }
        }
        steps
    }

    /// Letting the sandbox have the source itself.
    pub fn escape_hatch(&self, source: &Source) -> Option<Fix> {
        let fix = || {
            let barrier = self.inputs.view.visibility(source).barrier.as_ref()?;
            let whole = match source.variable() {
                Some(name) if !is_variable_name(name) => return None,
                Some(_) => "value",
                None => "file",
            };
            let effect = format!("Everything in the sandbox can then read the whole {whole}.");
            Some(Fix {
                kind: FixKind::EscapeHatch,
                ..Fix::editing(&barrier.edits, effect)?
            })
        };
        self.hatches[source.index].get_or_init(fix).clone()
    }
}
