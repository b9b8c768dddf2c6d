//! What a profile implies by itself, for a home that has every file.

use super::{Finding, Fix, Id, exposure, overrides};
use crate::model::{Format, Place};
use crate::plan::SandboxView;
use crate::scan::Location;

pub fn run(view: &SandboxView<'_>) -> Vec<Finding> {
    let in_home = view
        .inventory
        .tried
        .iter()
        .filter(|(_, location)| location.place == Place::User);
    in_home
        .filter_map(|(format, location)| check(view, format, location))
        .collect()
}

fn check(view: &SandboxView<'_>, format: &Format, location: &Location) -> Option<Finding> {
    let (policy, path) = (view.policy, &location.path);
    let name = view.outside.abbreviate(path);
    let placed = |finding: Finding| Finding {
        file: Some(path.clone()),
        ecosystem: Some(format.clients[0].ecosystem),
        ..finding
    };
    if let Some(ungranted) = policy.ungranted_override(path) {
        let finding = Finding::new(
            Id::OverrideUngranted,
            format!("{name} would be hidden from the sandbox: no grant covers it"),
            "",
            "",
        );
        let project = Fix::new(
            "remove the override, and launch with registry-preflight --project",
            "Restores the file's mappings with no secret on disk.",
        );
        return Some(overrides::describe(
            placed(finding),
            &ungranted,
            Some(project),
        ));
    }
    let exposure = policy
        .exposure(path)
        .filter(|_| format.is_credential_store)?;
    let subject = format!("{} keeps its credentials there", format.clients[0].title);
    let finding = Finding::new(
        Id::CredentialExposed,
        "",
        subject,
        "On a machine that has the file, any code in the sandbox can read them.",
    );
    let deny = Fix::editing(
        &exposure.closing,
        "Hides the file. Launch with registry-preflight --project to keep installs working.",
    );
    Some(exposure::through(view, placed(finding), &name, &exposure).fixed_by([deny]))
}
