//! The run that the report advises. It is planned in full, so that no fix is offered that would not work.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::Fix;
use crate::model::{Credential, Ecosystem, Entry, Source, Standing};
use crate::plan::{Needs, Plan, Premise, SandboxView, TokenSpec};
use crate::secret::Host;
use crate::text::quote::Shell;
use crate::text::{enumerate, env_name, is_variable_name};

/// Each finding repeats the command, so it must not grow without bound.
const MAX_SUGGESTED: usize = 24;

pub struct Advice<'a> {
    view: &'a SandboxView<'a>,
    /// The options of this run that the advised one needs too.
    options: &'a [String],
    shell: Shell,
    advised: OnceCell<Advised>,
    /// For each source, the advised run and the escape hatch.
    fixes: Vec<(OnceCell<Fix>, OnceCell<Option<Fix>>)>,
}

struct Advised {
    plan: Plan,
    /// Beyond those of `--token`.
    tokens: Vec<TokenSpec>,
    command: String,
}

impl<'a> Advice<'a> {
    pub fn new(view: &'a SandboxView<'a>, options: &'a [String], shell: Shell) -> Self {
        Self {
            view,
            options,
            shell,
            advised: OnceCell::new(),
            fixes: vec![Default::default(); view.sources().len()],
        }
    }

    pub fn plan(&self) -> &Plan {
        &self.advised().plan
    }

    pub fn needs(&self) -> Needs {
        Needs::of(self.view, self.plan())
    }

    fn advised(&self) -> &Advised {
        self.advised.get_or_init(|| {
            let premise = Premise {
                tokens_arrive: true,
                more_tokens: &[],
                leaks_are_closed: true,
            };
            let mut tokens = self.suggest_tokens();
            let plan = Plan::new(
                self.view,
                Premise {
                    more_tokens: &tokens,
                    ..premise
                },
            );
            let used: BTreeSet<&str> = plan
                .token_uses
                .iter()
                .filter(|used| used.reference.is_none())
                .map(|used| used.variable.as_str())
                .collect();
            tokens.retain(|token| used.contains(token.variable.as_str()));
            Advised {
                command: self.command(&plan, &tokens),
                plan,
                tokens,
            }
        })
    }

    /// A token for each host whose login would be lost, and that has no reference to keep.
    fn suggest_tokens(&self) -> Vec<TokenSpec> {
        let view = self.view;
        let at_stake = view
            .sources()
            .iter()
            .filter(|source| source.is_trusted() && (view.is_hidden(source) || view.leaks(source)));
        let logins = at_stake
            .flat_map(|source| &source.credentials)
            .filter(|login| login.standing == Standing::Private);
        let mut lacking: BTreeMap<Host, &Credential> = BTreeMap::new();
        for login in logins.filter(|login| login.reference().is_none() || login.is_in_url()) {
            if let Some(host) = token_host(login) {
                lacking.entry(host).or_insert(login);
            }
        }
        lacking.retain(|host, _| !view.request.tokens.iter().any(|given| given.host == *host));
        let references = view
            .sources()
            .iter()
            .flat_map(|source| &source.credentials)
            .filter_map(Credential::reference);
        let mut taken: BTreeSet<String> = references
            .chain(
                view.request
                    .tokens
                    .iter()
                    .map(|given| given.variable.as_str()),
            )
            .map(str::to_owned)
            .collect();
        let mut counts: BTreeMap<Ecosystem, usize> = BTreeMap::new();
        lacking
            .values()
            .for_each(|login| *counts.entry(login.ecosystem).or_default() += 1);
        let name = |(host, login): (Host, &Credential)| {
            let usual = Some(login.ecosystem.usual_token_variable())
                .filter(|usual| counts[&login.ecosystem] == 1 && !taken.contains(usual));
            let mut variable = login
                .reference()
                .map(str::to_owned)
                .or(usual)
                .unwrap_or_else(|| format!("TOKEN_{}", env_name(host.as_str())));
            while !taken.insert(variable.clone()) && login.reference().is_none() {
                variable.push('_');
            }
            TokenSpec {
                host,
                user: None,
                variable,
            }
        };
        lacking.into_iter().map(name).collect()
    }

    fn command(&self, plan: &Plan, tokens: &[TokenSpec]) -> String {
        let mut words = vec![
            "registry-preflight --project".to_owned(),
            self.view.shown_path(self.view.request.dir),
        ];
        words.extend(self.options.iter().cloned());
        let hosts = self.view.inventory.own_private_hosts();
        // A host that nothing names may be a pasted secret.
        let given = self.view.request.tokens.iter().filter(|token| {
            plan.token_uses
                .iter()
                .any(|used| used.host.as_ref() == Some(&token.host))
        });
        for TokenSpec {
            host,
            user,
            variable,
        } in given.chain(tokens.iter().take(MAX_SUGGESTED))
        {
            words.push(match user {
                None if hosts.len() == 1 && hosts.contains(host) => format!("--token {variable}"),
                None => format!("--token {host}={variable}"),
                Some(user) => format!("--token {user}@{host}={variable}"),
            });
        }
        if tokens.len() > MAX_SUGGESTED {
            words.push("--token HOST=VAR...".to_owned());
        }
        match self.shell {
            Shell::Posix => format!("eval $({})", words.join(" ")),
            Shell::Fish => format!("{} --shell fish | source", words.join(" ")),
        }
    }

    /// The advised run, if it restores all of these entries of the source.
    pub fn projection_for(
        &self,
        source: &Source,
        mut entries: impl Iterator<Item = Entry>,
    ) -> Option<Fix> {
        let Advised { plan, command, .. } = self.advised();
        let fix = || Fix {
            needs_projection: true,
            ..Fix::new(command, self.effect(source) + &self.further_steps(source))
        };
        entries
            .all(|entry| plan.carries(entry))
            .then(|| self.fixes[source.index].0.get_or_init(fix).clone())
    }

    /// The same for each finding on one source, so that the report can say it once.
    fn effect(&self, source: &Source) -> String {
        const MAX_NAMED: usize = 3;
        let Advised { plan, tokens, .. } = self.advised();
        let restored = match (
            source.mappings.iter().any(|mapping| mapping.is_private),
            source.settings.is_empty(),
        ) {
            (true, _) => "Restores the mapping with no secret on disk",
            (false, false) => "Restores the settings with no secret on disk",
            (false, true) => "Puts no secret on disk",
        };
        let variable_of = |login: &'a Credential| {
            let suggested = token_host(login)
                .and_then(|host| tokens.binary_search_by(|token| token.host.cmp(&host)).ok());
            suggested
                .map(|at| tokens[at].variable.as_str())
                .or(login.reference())
                .filter(|_| plan.carries(login.entry))
        };
        let logins = &self.view.sources()[source.index].credentials;
        let variables: BTreeSet<&str> = logins
            .iter()
            .take(MAX_NAMED + 1)
            .filter_map(variable_of)
            .collect();
        match variables
            .iter()
            .map(|variable| format!("${variable}"))
            .collect::<Vec<_>>()
        {
            names if names.is_empty() => format!("{restored}."),
            _ if logins.len() > MAX_NAMED => format!(
                "{restored}, and takes the tokens from those variables.\nThe sandbox can read them: use read-only ones."
            ),
            names => format!(
                "{restored}, and takes the token from {}.\nThe sandbox can read that token: use a read-only one.",
                enumerate(&names)
            ),
        }
    }

    fn further_steps(&self, source: &Source) -> String {
        let unreached = self
            .plan()
            .unreached
            .iter()
            .filter(|unreached| unreached.entry.source == source.index);
        unreached
            .filter_map(|unreached| {
                Some(format!(
                    "\n{} needs one more step: {}",
                    unreached.client.title,
                    unreached.ways.first()?.0
                ))
            })
            .collect()
    }

    /// Letting the sandbox have the source itself.
    pub fn escape_hatch(&self, source: &Source) -> Option<Fix> {
        let fix = || {
            let barrier = self
                .view
                .sight(source)
                .barrier
                .as_ref()
                .filter(|_| source.variable().is_none_or(is_variable_name))?;
            let whole = if source.path().is_some() {
                "file"
            } else {
                "value"
            };
            Fix::editing(
                &barrier.edits,
                format!("Everything in the sandbox can then read the whole {whole}."),
            )
        };
        self.fixes[source.index].1.get_or_init(fix).clone()
    }
}

/// What `--token` calls the credential's registry: its host, or else its name.
fn token_host(login: &Credential) -> Option<Host> {
    login.host.clone().or_else(|| Host::parse(login.name()?))
}
