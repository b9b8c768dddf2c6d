//! `credential-exposed`: code in the sandbox can read a registry login.

use super::aborts::stopped_clients;
use super::context::Context;
use super::finding::{Draft, exposed};
use super::fix::Fix;
use super::logins;
use super::reason::Reason;
use crate::model::{Credential, Place, Source};
use crate::sandbox::{Edit, Exposure, Overlay, ToolAccess, describe_edits};
use crate::text::{enumerate, group_by};

pub(super) fn check(context: &Context<'_>, source: &Source) -> Vec<Draft> {
    let (view, visibility) = (context.view, context.view.visibility(source));
    let by_tool = visibility
        .tool_access
        .as_ref()
        .filter(|_| visibility.exposure.is_none());
    let logins = source
        .literals()
        .filter(|login| by_tool.is_some() || !visibility.is_masked(login));
    let groups = group_by(logins, |login| login.host.as_ref()).into_iter();
    let readable = |group: Vec<&Credential>| {
        Draft::about(view, source, Reason::LoginReadable(group[0].into())).logins(&group)
    };

    if let Some(exposure) = &visibility.exposure {
        // The client may miss a file that other code can still read.
        let state = exposed(view, &view.name_of(source), exposure);
        let drafts = groups.map(|group| readable(group).state(state.clone()).through(exposure));
        drafts
            .map(|draft| with_fixes(context, source, exposure, draft))
            .collect()
    } else if let Some(access) = by_tool {
        groups
            .map(|group| read_by_agent(context, source, &group, access))
            .collect()
    } else if source.variable().is_some() && visibility.barrier.is_none() {
        // A variable is the advised way to pass a token, unless `--login all` wants every token outside.
        let exposed = context.plan.and_then(logins::exposed_despite_login_all);
        let is_wanted_out = |draft: &Draft| {
            exposed
                .as_ref()
                .is_some_and(|exposed| !logins::concerns(draft, exposed))
        };
        let in_variable = |draft: Draft| {
            let is_note = !is_wanted_out(&draft);
            draft.note_if(is_note).fix(Fix::read_only_token())
        };
        groups.map(readable).map(in_variable).collect()
    } else {
        Vec::new()
    }
}

/// Sandboxed commands cannot read the login, but the agent's own file tool can.
fn read_by_agent(
    context: &Context<'_>,
    source: &Source,
    group: &[&Credential],
    access: &ToolAccess,
) -> Draft {
    let reason = Reason::LoginReadableByAgent {
        name: group[0].into(),
        asks_first: access.asks,
        why: access.reason.clone(),
    };
    let draft = Draft::about(context.view, source, reason)
        .logins(group)
        .caused_by(&access.field, None)
        .note_if(access.asks);
    let deny = Fix::editing(
        &access.closing,
        "The agent's own file tool then cannot read the file either.",
    );
    match source.is_trusted() {
        true => draft.fix(deny).fix(moving_out()),
        false => draft.fix(moving_out()).fix(deny),
    }
}

fn moving_out() -> Fix {
    Fix::new(
        "delete the token from the file, and pass a read-only token in an environment variable",
        "Revoke the old token if the sandbox has already run with this file.",
    )
}

fn with_fixes(context: &Context<'_>, source: &Source, exposure: &Exposure, draft: Draft) -> Draft {
    let mut closing = exposure.closing.clone();
    let mut stopped = stopped_clients(context, source, exposure.closed_mask);
    if stopped.is_some()
        && let Some(edits) = with_its_folder(context, source, exposure)
    {
        (closing, stopped) = (edits, None);
    }
    // A file of the user's that the sandbox can write is trusted again once that grant is gone.
    let only_removes =
        matches!(closing.first(), Some(Edit::Remove(_))) && !closing.iter().any(Edit::is_addition);
    let can_hide = source.is_trusted() || (source.place == Place::User && only_removes);
    if closing.is_empty() || !can_hide {
        return draft.fix(moving_out());
    }
    let launch = (!exposure.is_opted_in).then(|| launch_after_hiding(context, source));
    let hiding = |warning: &str| {
        let alone = "This hides the file. Then launch through `registry-preflight run` or with --project, so that installs still find your registries.";
        let alone = Fix::editing(&closing, format!("{alone}{warning}"))?;
        let Some(launch) = launch.flatten() else {
            return Some(alone);
        };
        Some(Fix {
            action: format!("{}, then {}", describe_edits(&closing), launch.action).into(),
            effect: format!("This hides the file. {}{warning}", launch.effect).into(),
            edits: alone.edits,
            ..launch
        })
    };
    match stopped {
        Some(clients) => {
            let warning = format!(
                " Warning: {} will not start while the file is hidden.",
                enumerate(&clients)
            );
            draft.fix(moving_out()).fix(hiding(&warning))
        }
        None if context.advice.projection().bypassed.contains(&source.index) => draft
            .fix(hiding(
                " The file's client will then start only in a launch through `registry-preflight run` or with --project.",
            ))
            .fix(moving_out()),
        None => draft.fix(hiding("")).fix(moving_out()),
    }
}

/// The edits that hide the file's whole folder, if the clients that stop at the file go on then.
fn with_its_folder(
    context: &Context<'_>,
    source: &Source,
    exposure: &Exposure,
) -> Option<Vec<Edit>> {
    if exposure.is_opted_in
        || !context
            .view
            .policy
            .sandbox
            .can_hide_with_folder(source.path()?)
        || stopped_clients(context, source, exposure.closed_mask.in_closed_folder()).is_some()
    {
        return None;
    }
    let overlay = Overlay {
        hidden_with_folder: vec![source.path()?.to_owned()],
        ..Overlay::default()
    };
    Some(context.view.policy.sandbox.edits_for(&overlay)).filter(|edits| !edits.is_empty())
}

/// The advised `--project` launch, if it would restore a part of the file once the file is hidden.
fn launch_after_hiding(context: &Context<'_>, source: &Source) -> Option<Fix> {
    let advice = context.advice;
    if advice.is_of_launch() || advice.advises_only_run() {
        return None;
    }
    let mappings = source.mappings.iter().filter(|mapping| mapping.is_private);
    let mut entries = mappings
        .map(|mapping| mapping.entry)
        .chain(source.credentials.iter().map(|login| login.entry))
        .chain(source.settings.iter().map(|setting| setting.entry));
    entries
        .any(|entry| advice.eval.projection().carries(entry))
        .then(|| advice.eval.fix_for(source))?
}
