//! Tests that a projection keeps the config precedence of npm, pnpm and Yarn 1.

use super::{Case, LEVELS, Level, Subject, agrees};
use crate::clients::js::workspaces::make_member;
use crate::clients::js::{Project, UNSCOPED};
use crate::rig::npm_registry;

fn set_up(tool: &'static str, case: &Case) -> Subject {
    let mut project = Project::using(tool);
    make_member(project.depend_on(&[UNSCOPED]));
    for level in LEVELS {
        npm_registry::publish(&project.private, &format!("/{level:?}/"), UNSCOPED);
    }
    // Yarn 1 would try the unreachable default for minutes.
    let script = format!("timeout 20 {}", project.install);
    let mut subject = Subject::new(project.stage, &script);
    let system = subject
        .stage
        .home
        .path(&format!("{}/npmrc", case.system_folder()));
    subject
        .stage
        .set("NPM_CONFIG_GLOBALCONFIG", system.to_str().unwrap());
    for says in &case.levels {
        let npmrc = says.text("registry={url}\n", "ignore-scripts={safe}\n");
        let yarnrc = says.text("registry \"{url}\"\n", "ignore-scripts {safe}\n");
        let yaml = says.text("registry: {url}\n", "ignoreScripts: {safe}\n");
        let workspace = format!("packages: [app]\nupdateNotifier: false\n{yaml}");
        let (file, text) = match (says.level, tool) {
            (Level::System, _) => (system.to_str().unwrap(), npmrc),
            (Level::User, _) => ("~/.npmrc", npmrc),
            (Level::Root, _) => ("~/work/.npmrc", npmrc),
            (Level::Project, _) => ("~/work/app/.npmrc", npmrc),
            // npm reads neither of Yarn's files, and the projection must not change that.
            (Level::Own, "yarn1" | "npm") => ("~/.yarnrc", yarnrc),
            (Level::Own, "pnpm10") => ("~/.config/pnpm/rc", npmrc),
            (Level::Own, _) => ("~/.config/pnpm/config.yaml", yaml),
            (Level::ProjectsOwn, "npm") => continue,
            (Level::ProjectsOwn, "yarn1") => ("~/work/.yarnrc", yarnrc),
            (Level::ProjectsOwn, _) => ("~/work/pnpm-workspace.yaml", workspace),
            (Level::Variable, "pnpm11" | "pnpm12") => {
                subject.set(
                    says,
                    ("PNPM_CONFIG_REGISTRY", "{url}"),
                    "PNPM_CONFIG_IGNORE_SCRIPTS",
                );
                continue;
            }
            (Level::Variable, _) => {
                subject.set(
                    says,
                    ("npm_config_registry", "{url}"),
                    "npm_config_ignore_scripts",
                );
                continue;
            }
        };
        subject.stage.file(file, &text);
    }
    let is_npms = |level| matches!(level, Level::System | Level::User | Level::Variable);
    let npm_stops_scripts = case
        .levels
        .iter()
        .any(|says| is_npms(says.level) && says.is_safe == Some(true));
    subject.may_be_stricter = npm_stops_scripts && !["npm", "pnpm10"].contains(&tool);
    subject
}

#[test]
fn npm() {
    agrees(12, &LEVELS, |case| set_up("npm", case));
}

#[test]
fn pnpm10() {
    agrees(10, &LEVELS, |case| set_up("pnpm10", case));
}

#[test]
fn pnpm12() {
    agrees(16, &LEVELS, |case| set_up("pnpm12", case));
}

#[test]
fn yarn1() {
    agrees(12, &LEVELS, |case| set_up("yarn1", case));
}
