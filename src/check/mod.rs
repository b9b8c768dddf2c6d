//! Turns a view and a plan into findings. The checks know no client and no sandbox by name.

mod aborts;
mod advice;
mod advised_eval;
mod advised_run;
mod commands;
mod context;
mod credentials;
mod exposure;
mod finding;
mod fix;
mod id;
mod install;
mod logins;
mod mappings;
mod network;
pub mod online;
mod options;
mod overrides;
pub mod profile_only;
mod projection;
mod proxy;
pub mod reason;
mod settings;
mod setup;
mod suggest;
mod unreadable;

use std::collections::BTreeSet;
use std::path::Path;

pub use advice::Advice;
pub use advised_eval::{EvalCommand, Focus, REBUILD};
pub use commands::{Wording, fix_command, profile_options};
pub use context::Context;
pub use finding::{Draft, Finding};
pub use fix::{Fix, FixKind};
pub use id::{Id, Severity};
pub use suggest::REPLACE_USER;

use self::advised_eval::AdvisedEval;
use self::finding::Remarks;
use self::logins::Registries;
use self::options::OptionFixes;
use crate::model::Source;
use crate::plan::{Inputs, Plan};
use crate::secret::Host;

type SourceCheck = fn(&Context<'_>, &Source) -> Vec<Draft>;

/// In the order in which a source's findings are reported.
const SOURCE_CHECKS: [SourceCheck; 10] = [
    unreadable::check,
    exposure::check,
    overrides::check,
    mappings::check,
    credentials::check,
    online::expired,
    settings::check,
    aborts::check,
    network::check,
    proxy::check,
];

/// The advice for a command that is not itself a launch. `usual_dir` is the folder to advise if the
/// user's is unfit.
pub fn advice<'a>(inputs: Inputs<'a>, usual_dir: &'a Path, wording: &'a Wording) -> Advice<'a> {
    let eval = AdvisedEval::new(inputs, usual_dir, wording);
    Advice::new(eval, Some(drafts_of_launch))
}

fn drafts_of_launch(plan: &Plan<'_>, wording: &Wording) -> Vec<Draft> {
    drafts(&Context {
        view: &plan.view(),
        plan: Some(plan),
        advice: &Advice::of_launch(plan, wording),
        replies: &[],
        skips_notes: true,
    })
}

/// Runs every check, and gives each finding the advised launch or option as its first fix.
pub fn run(context: &Context<'_>) -> Vec<Finding> {
    let projects_hosts = projects_hosts(context);
    let (requested, stopped) = match context.plan {
        Some(plan) => (
            logins::requested(plan, |_| true),
            logins::stopped(context.view, plan),
        ),
        None => Default::default(),
    };
    let options = context
        .plan
        .filter(|plan| plan.is_launch() && context.advice.is_of_launch());
    let options = options.map(OptionFixes::new);

    let finish = |draft: Draft| {
        let concerns = |registries: &Registries| {
            draft.level() > Severity::Note && logins::concerns(&draft, registries)
        };
        let stops_public_installs = draft.is_about_a_missing_login() && concerns(&stopped);
        let remarks = Remarks {
            is_projects_host: draft
                .at
                .host
                .as_ref()
                .is_some_and(|host| projects_hosts.contains(host)),
            stops_public_installs,
            is_always_shown: draft.remarks.is_always_shown
                || stops_public_installs
                || concerns(&requested),
        };
        let first_fix = match &options {
            _ if !draft.needs_action() => None,
            Some(options) => options.fix_for(&draft, remarks.is_projects_host),
            None => context.advice.run_fixing(&draft),
        };
        draft.finish(first_fix, remarks)
    };
    let mut findings = Vec::from_iter(drafts(context).into_iter().map(finish));
    findings.extend(setup::check(context).map(Finding::from));
    online::add(context, &mut findings);
    findings
}

/// The findings that `run` could fix, before they are given that fix.
fn drafts(context: &Context<'_>) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for source in context.view.sources() {
        let checks: &[SourceCheck] = match context.view.is_hidden_link_to_users(source) {
            // The user's file has the same entries, and gets their findings.
            true => &[aborts::check],
            false => &SOURCE_CHECKS,
        };
        for check in checks {
            drafts.extend(check(context, source));
        }
    }
    if let Some(projection) = context.projection() {
        drafts.extend(projection::check(context.view, projection));
    }
    drafts.extend(install::check(context));
    if let Some(plan) = context.plan {
        drafts.extend(logins::check(context.view, plan, &drafts));
    }
    drafts
}

/// The hosts that only the project names. Sandboxed code may have put one there, so that the user
/// would allow the host or send it a token.
fn projects_hosts<'a>(context: &Context<'a>) -> BTreeSet<&'a Host> {
    let trusted = context.view.inventory.trusted_hosts();
    let projects = context
        .view
        .sources()
        .iter()
        .filter(|source| !source.is_trusted());
    let hosts = projects
        .flat_map(Source::private_hosts)
        .map(|(host, _)| host);
    hosts.filter(|host| !trusted.contains(host)).collect()
}
