//! Tests that a projection never changes which registry or setting wins. Each case puts a registry and a
//! safety setting at random config levels. The client runs once outside with the real home and once in the
//! sandbox with the projection, and must behave the same unless the tool warned.

mod js;
mod others;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::rig::stage::Stage;
use crate::support::{PROFILE, Run};

/// A place where a client can be configured. Each level's registry has the level's name as its URL path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    System,
    User,
    /// A second user-level config file, for clients that have one.
    Own,
    Root,
    Project,
    /// A second project-level config file, for clients that have one.
    ProjectsOwn,
    Variable,
}

const LEVELS: [Level; 7] = [
    Level::System,
    Level::User,
    Level::Own,
    Level::Root,
    Level::Project,
    Level::ProjectsOwn,
    Level::Variable,
];

/// The registry and safety setting that one config level defines.
#[derive(Clone, Copy, Debug)]
pub struct Says {
    pub level: Level,
    has_registry: bool,
    pub is_safe: Option<bool>,
}

impl Says {
    /// Renders this level's config from two templates, filling in `{url}` and `{safe}`.
    pub fn text(&self, registry: &str, setting: &str) -> String {
        let mut text = String::new();
        if self.has_registry {
            text += &registry.replace("{url}", &format!("<URL>/{:?}/", self.level));
        }
        if let Some(is_safe) = self.is_safe {
            text += &setting.replace("{safe}", &is_safe.to_string());
        }
        text
    }
}

#[derive(Debug)]
pub struct Case {
    pub levels: Vec<Says>,
    pub hides_system: bool,
    strips_variables: bool,
}

pub struct Subject {
    pub stage: Stage,
    pub script: String,
    /// The environment variables that the case has set.
    pub variables: Vec<&'static str>,
    /// Whether install scripts may run only outside the sandbox. A hidden `ignore-scripts` in npm's config is
    /// also applied to clients that would not read it.
    pub may_be_stricter: bool,
}

impl Subject {
    pub fn new(mut stage: Stage, script: &str) -> Self {
        stage.in_checkout();
        Self {
            stage,
            script: script.to_owned(),
            variables: Vec::new(),
            may_be_stricter: false,
        }
    }

    pub fn set(&mut self, says: &Says, registry: (&'static str, &str), setting: &'static str) {
        for (name, value) in [
            (registry.0, says.text(registry.1, "")),
            (setting, says.text("", "{safe}")),
        ] {
            if !value.is_empty() {
                self.stage.set(name, &value);
                self.variables.push(name);
            }
        }
    }
}

impl Case {
    /// Returns the folder for system-wide config files, either inside the hidden home or next to it.
    pub fn system_folder(&self) -> &'static str {
        if self.hides_system {
            "~/system"
        } else {
            "~/../system"
        }
    }
}

#[derive(Debug, PartialEq)]
struct Outcome {
    /// The level of the first registry that received a request.
    asked: Option<String>,
    asked_public: bool,
    succeeded: bool,
    ran_scripts: bool,
}

impl Outcome {
    fn of(stage: &Stage, run: &Run) -> Self {
        let first = stage.private.requests().into_iter().next();
        Self {
            asked: first.and_then(|request| Some(request.path.split('/').nth(1)?.to_owned())),
            asked_public: !stage.public.requests().is_empty(),
            succeeded: run.status == Some(0),
            ran_scripts: stage.home.path("~/work/app/postinstall-ran").exists(),
        }
    }
}

fn cases(levels: &[Level]) -> impl Strategy<Value = Case> {
    let says = |&level: &Level| {
        let setting = prop_oneof![3 => Just(None), 1 => any::<bool>().prop_map(Some)];
        (proptest::bool::weighted(0.4), setting).prop_map(move |(has_registry, is_safe)| Says {
            level,
            has_registry,
            is_safe,
        })
    };
    let levels: Vec<_> = levels.iter().map(says).collect();
    (levels, any::<bool>(), any::<bool>()).prop_map(
        |(mut levels, hides_system, strips_variables)| {
            levels.retain(|says| says.has_registry || says.is_safe.is_some());
            Case {
                levels,
                hides_system,
                strips_variables,
            }
        },
    )
}

/// Asserts that the client behaves the same inside and outside the sandbox in `count` random cases.
/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override the count and the seed.
#[track_caller]
fn agrees(count: u32, levels: &[Level], set_up: impl Fn(&Case) -> Subject) {
    let mut config = Config::default();
    if option_is_unset("PROPTEST_CASES") {
        config.cases = count;
    }
    if option_is_unset("PROPTEST_RNG_SEED") {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let (count, mut runner) = (config.cases, TestRunner::new(config));
    let mut differences = Vec::new();
    let mut silent_installs = 0;
    for _ in 0..count {
        let case = cases(levels).new_tree(&mut runner).unwrap().current();
        let mut subject = set_up(&case);
        let script = subject.prepare_sandbox(&case);
        if !subject.stage.report().loud().is_empty() {
            continue;
        }
        let stage = &subject.stage;
        stage.outside("cp -a ~/work ~/fresh").exits(0);
        let run = stage.after_eval(&script);
        let mut inside = Outcome::of(stage, &run);

        stage
            .home
            .shell("sh", "cd && rm -rf work && mv fresh work")
            .exits(0);
        stage.private.forget();
        stage.public.forget();
        let outside = Outcome::of(stage, &stage.outside(&subject.script));
        inside.ran_scripts |= subject.may_be_stricter && outside.ran_scripts;
        silent_installs += u32::from(outside.succeeded);
        if inside != outside {
            differences.push(format!(
                "{case:?}\noutside {outside:?}\ninside {inside:?}\n{:.400}",
                run.said()
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    assert!(
        silent_installs >= count / 4,
        "only {silent_installs} installs with no warning"
    );
}

fn option_is_unset(name: &str) -> bool {
    std::env::var_os(name).is_none()
}

impl Subject {
    /// Writes the profile, and returns the script as that sandbox would run it.
    fn prepare_sandbox(&mut self, case: &Case) -> String {
        let system = self.stage.home.root().join("system");
        let grants = format!(
            "filesystem: {{allow: [~/work], read: [{}, ",
            system.display()
        );
        let mut profile = PROFILE.replace("filesystem: {read: [", &grants);
        let mut script = self.script.clone();
        if case.strips_variables && !self.variables.is_empty() {
            profile = profile.replace(
                "['*']",
                &format!("['*'], deny_vars: [{}]", self.variables.join(", ")),
            );
            script = format!("unset {}; {script}", self.variables.join(" "));
        }
        self.stage.home.profile(&profile);
        script
    }
}
