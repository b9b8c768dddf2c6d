//! Decides whether `run` was harmless, by comparing the observations with and without the tool.

use super::probe::{Ability, Observation};
use super::world::{Host, TOKEN_START, World};

/// The login option that `run` is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Plain,
    Login,
    Expose,
}

impl Mode {
    pub fn options(self) -> &'static [&'static str] {
        match self {
            Self::Plain => &[],
            Self::Login => &["--login", "all"],
            Self::Expose => &["--expose", "all"],
        }
    }
}

/// Lists every ability that the launch with the tool wrongly lost or gained, and any other fault.
pub fn faults(world: &World, mode: Mode, before: &Observation, after: &Observation) -> Vec<String> {
    let mut faults = Vec::new();
    for ability in before.abilities.difference(&after.abilities) {
        if mode == Mode::Plain || !may_lose(world, ability, &after.warnings) {
            faults.push(format!("lost {ability:?}"));
        }
    }
    for ability in after.abilities.difference(&before.abilities) {
        if !may_gain(world, mode, ability) {
            faults.push(format!("gained {ability:?}"));
        }
    }
    // A tool that did nothing would pass all of the above.
    for host in Host::ALL {
        let has_login = mode == Mode::Expose || !world.needs_login(host);
        if world.rules.may_open(host) && has_login && !after.has(Ability::Install(host)) {
            faults.push(format!("no install from {host:?}"));
        }
    }
    if world
        .home
        .text_below("~/.local/state/registry-preflight")
        .contains(TOKEN_START)
    {
        faults.push("a token is on the disk".to_owned());
    }
    faults
}

/// Whether a launch with `--login` or `--expose` may lose `ability`. The option asks for the token to be
/// hidden and its host restricted. Any other loss must have been announced in a warning.
fn may_lose(world: &World, ability: &Ability, warnings: &str) -> bool {
    let is_changed = warnings.contains("launch-changed");
    match *ability {
        Ability::SeeToken => true,
        Ability::Read(file) => world.holds_token(file) || warnings.contains(file),
        Ability::Post(host) | Ability::CheckCertificate(host) if world.needs_login(host) => true,
        // The user's own `.npmrc` names this variable as the login.
        Ability::Variable("ACME_TOKEN") => true,
        Ability::Variable(name) => warnings.contains(name),
        Ability::UseNetrc => warnings.contains(Host::Public.name()),
        Ability::FetchWithGit => is_changed && warnings.contains("git"),
        Ability::Listen => is_changed && warnings.contains("listen"),
        Ability::Connect(_) => is_changed && warnings.contains("connect"),
        _ => false,
    }
}

fn may_gain(world: &World, mode: Mode, ability: &Ability) -> bool {
    match *ability {
        Ability::Get(host) | Ability::Post(host) | Ability::CheckCertificate(host) => {
            world.rules.may_open(host)
        }
        Ability::FetchWithGit => world.rules.may_open(Host::Npm),
        // A cache of its own is enough for a public install.
        Ability::Install(host) => host == Host::Public || world.rules.may_open(host),
        Ability::BeLoggedIn(host) => mode != Mode::Plain && world.rules.may_open(host),
        Ability::SeeToken => mode == Mode::Expose,
        _ => false,
    }
}
