//! The run that the report advises. It is planned in full, so that no fix is offered that would not work.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;

use super::{Fix, FixKind, suggest};
use crate::model::{Ecosystem, Entry, Source};
use crate::projection::{Assumptions, Needs, Projection, SandboxView, TokenSpec, dir};
use crate::secret::Host;
use crate::text::is_variable_name;
use crate::text::quote::Shell;

/// Each finding repeats the command, so it must not grow without bound.
const MAX_TOKENS: usize = 24;

/// Which ecosystems a piece of advice is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Focus {
    InUse,
    All,
}

pub struct Advice<'a> {
    /// With a folder that is fit to be advised.
    view: SandboxView<'a>,
    /// The options of this run that the advised one needs too.
    options: &'a [String],
    advised: OnceCell<Advised>,
    commands: [OnceCell<Command>; 2],
    /// One for each source.
    projections: Vec<OnceCell<Fix>>,
    hatches: Vec<OnceCell<Option<Fix>>>,
}

struct Advised {
    plan: Projection,
    /// Beyond those of `--token`.
    tokens: Vec<TokenSpec>,
}

/// The advised command, in shell words.
pub struct Command {
    pub dir: String,
    /// All but `--project`.
    pub options: Vec<String>,
    /// The variables that it takes tokens from.
    pub variables: Vec<String>,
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
            Shell::Fish => format!("{} -- {launcher}", self.line()),
        }
    }
}

impl<'a> Advice<'a> {
    pub fn new(view: &SandboxView<'a>, usual_dir: &'a Path, options: &'a [String]) -> Self {
        let mut view = view.clone();
        if !dir::is_fit(view.request.dir, &view.outside, view.request.specs) {
            view.request.dir = usual_dir;
        }
        Self {
            options,
            advised: OnceCell::new(),
            commands: Default::default(),
            projections: vec![OnceCell::new(); view.sources().len()],
            hatches: vec![OnceCell::new(); view.sources().len()],
            view,
        }
    }

    pub fn plan(&self) -> &Projection {
        &self.advised().plan
    }

    /// The view that the advised plan was made for.
    pub(super) fn view(&self) -> &SandboxView<'a> {
        &self.view
    }

    pub fn dir(&self) -> &Path {
        self.view.request.dir
    }

    pub fn needs(&self, focus: Focus) -> Needs {
        Needs::of(&self.view, self.plan(), &|ecosystem| {
            self.is_in(focus, ecosystem)
        })
    }

    fn is_in(&self, focus: Focus, ecosystem: Ecosystem) -> bool {
        focus == Focus::All || self.view.usage.concerns(ecosystem)
    }

    fn advised(&self) -> &Advised {
        self.advised.get_or_init(|| {
            let tokens = suggest::tokens(&self.view);
            let assumptions = Assumptions {
                tokens_arrive: true,
                more_tokens: &tokens,
                leaks_are_closed: true,
                ..Assumptions::default()
            };
            let plan = Projection::new(&self.view, assumptions);
            Advised { plan, tokens }
        })
    }

    pub fn command(&self, focus: Focus) -> &Command {
        self.commands[focus as usize].get_or_init(|| self.new_command(focus))
    }

    fn new_command(&self, focus: Focus) -> Command {
        let Advised { plan, tokens } = self.advised();
        let uses = || {
            plan.token_uses
                .iter()
                .filter(|used| used.reference.is_none())
        };
        // A host that nothing names may be a pasted secret.
        let named: BTreeSet<&Host> = uses().filter_map(|used| used.host.as_ref()).collect();
        let in_focus = uses().filter(|used| self.is_in(focus, used.ecosystem));
        let wanted: BTreeSet<&str> = in_focus.map(|used| used.variable.as_str()).collect();
        let given = self
            .view
            .request
            .tokens
            .iter()
            .filter(|token| named.contains(&token.host))
            .filter(|token| !tokens.iter().any(|better| better.place_is(token)));
        let suggested = tokens
            .iter()
            .filter(|token| wanted.contains(token.variable.as_str()));
        let tokens: Vec<&TokenSpec> = given.chain(suggested).collect();

        let hosts = self.view.inventory.own_private_hosts();
        let only_host = if hosts.len() == 1 {
            hosts.first().copied()
        } else {
            None
        };
        let mut command = Command {
            dir: self.view.shown_path(self.dir()),
            options: self.options.to_vec(),
            variables: Vec::new(),
            asks_for_user: false,
        };
        for token in tokens.iter().take(MAX_TOKENS) {
            let value = suggest::option_value(token, only_host);
            command.asks_for_user |= value.starts_with(&format!("{}@", suggest::USER));
            command
                .options
                .push(format!("--token {}", self.view.request.shell.word(&value)));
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
        if !entries.all(|entry| self.plan().carries(entry)) {
            return None;
        }
        Some(
            self.projections[source.index]
                .get_or_init(|| self.projection_fix(source))
                .clone(),
        )
    }

    fn projection_fix(&self, source: &Source) -> Fix {
        let mut ecosystems = source
            .credentials
            .iter()
            .map(|login| login.ecosystem)
            .chain([source.client().ecosystem]);
        let is_in_use = ecosystems.all(|ecosystem| self.view.usage.concerns(ecosystem));
        let command = self.command(if is_in_use { Focus::InUse } else { Focus::All });
        let action = match self.view.request.shell {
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
        Fix {
            needs_projection: true,
            kind: FixKind::Projection,
            ..Fix::command(action, effect)
        }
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
            let barrier = self.view.visibility(source).barrier.as_ref()?;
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
