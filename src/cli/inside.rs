//! The check when it is started inside a sandbox, as an agent will do after a failed install.

use anyhow::Result;

use super::analysis::Outcome;
use super::setup::this_machine;
use super::{Mode, Options};
use crate::clients;
use crate::machine::{Environment, Machine};
use crate::model::FailClosed;
use crate::report::inside::Session;
use crate::report::{ReportFormat, Terminal};
use crate::sandbox::{Dialect, Unconfined, enclosing_sandbox};
use crate::scan::{Inventory, Outside, Search, Trust};

/// Reports on the current session if this is a plain check inside a sandbox. Returns `None`
/// otherwise.
pub(super) fn explain(
    options: &Options,
    env: &Environment,
    terminal: Terminal,
) -> Result<Option<Outcome>> {
    let is_plain_check = options.mode == Mode::Report
        && options.project.is_none()
        && options.profile.is_none()
        && matches!(options.format, ReportFormat::Human | ReportFormat::Json);
    if !is_plain_check {
        return Ok(None);
    }
    let machine = this_machine(options, env.clone())?;
    let sandbox = enclosing_sandbox(&machine);
    Ok(sandbox.map(|sandbox| of_session(sandbox, &machine, options, terminal)))
}

/// Builds the report from the session's own variables, so that the projected files are read just as
/// the clients read them.
fn of_session(
    sandbox: &Dialect,
    machine: &Machine,
    options: &Options,
    terminal: Terminal,
) -> Outcome {
    let trust = Trust::without_sandbox(machine);
    let search = Search {
        finders: clients::finders(),
        named_clients: &options.clients,
        only: &options.only,
        trusted_paths: &options.trusted_paths,
        token_variables: Vec::new(),
        fail_closed: FailClosed::Never,
    };
    let inventory = Inventory::take(machine, &Unconfined::default(), &trust, &search);
    let session = Session {
        sandbox,
        inventory: &inventory,
        outside: Outside::new(machine, &trust, &inventory),
        has_proxy: ["HTTPS_PROXY", "https_proxy"]
            .iter()
            .any(|name| machine.env.is_set(name)),
    };
    Outcome {
        report: session.render(options.format, terminal),
        ..Outcome::default()
    }
}
