//! What a profile implies by itself, for a home that has every file.

use super::{Finding, Fix, Id, exposure, overrides};
use crate::plan::Scene;
use crate::registry::{Format, Location, Place};

pub fn run(scene: &Scene<'_>) -> Vec<Finding> {
    let in_home = scene
        .inventory
        .tried
        .iter()
        .filter(|(_, location)| location.place == Place::User);
    in_home
        .filter_map(|(format, location)| check(scene, format, location))
        .collect()
}

fn check(scene: &Scene<'_>, format: &Format, location: &Location) -> Option<Finding> {
    let (
        Scene {
            machine, policy, ..
        },
        path,
    ) = (scene, &location.path);
    let name = machine.abbreviate(path);
    let placed = |finding: Finding| Finding {
        file: Some(path.clone()),
        ecosystem: Some(format.clients[0].ecosystem),
        ..finding
    };
    if let Some(ungranted) = policy.ungranted_override(machine, path) {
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
        .exposure(machine, path)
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
    Some(exposure::through(scene, placed(finding), &name, &exposure).fixed_by([deny]))
}
