//! Seeded random profiles, each checked by `--verify` in the real sandbox.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::rig::sandboxes::Sandbox;
use crate::rig::{FILE_TOKEN, FORWARDED_TOKEN};
pub use crate::support::dice::Dice;
use crate::support::{DIR, Home, Report, Run};

pub const ABOVE_WORKDIR: &[&str] = &["~", "~/work"];
pub const FOLDERS: &[&str] = &[
    "~/.m2",
    "~/.nuget",
    "~/.config",
    "~/.config/pip",
    "~/dotfiles",
    "~/.cache",
    DIR,
];
#[rustfmt::skip]
pub const FILES: &[&str] = &[
    "~/.npmrc", "~/dotfiles/npmrc", "~/.m2/settings.xml", "~/.nuget/NuGet/NuGet.Config", "~/.config/pip/pip.conf",
    "~/.cache/rp/npmrc", "~/work/app/.npmrc",
];
pub const STAR_GLOBS: &[&str] = &[
    "~/.npm*",
    "~/.m2/*.xml",
    "~/.nuget/**",
    "~/**/pip.conf",
    "~/**/.npmrc",
    "~/dotfiles/*",
    "~/.cache/*/npmrc",
];
pub const OTHER_GLOBS: &[&str] = &["~/.m?", "~/.c[ao]*"];
pub const VARIABLES: &[&str] = &[
    "NPM_TOKEN",
    "NPM_CONFIG_USERCONFIG",
    "PIP_INDEX_URL",
    "MAVEN_OPTS",
];

/// The files whose clients stop when they find one and cannot open it.
const FRAGILE: [&str; 2] = ["~/.m2/settings.xml", "~/.nuget/NuGet/NuGet.Config"];
const USUAL_SEEDS: u64 = 25;

/// Returns the seeds to try. `REAL_SEEDS` sets how many.
pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("REAL_SEEDS").map_or(USUAL_SEEDS, |count| count.parse().unwrap())
}

pub fn predictions_hold(sandbox: &Sandbox, profile: fn(&mut Dice) -> Value) {
    let cases = seeds()
        .map(Dice)
        .map(|mut dice| (dice.one_in(2), profile(&mut dice)));
    predictions_hold_for(sandbox, &cases.collect::<Vec<_>>());
}

/// Checks each case with `--verify`. A case says whether `~/.npmrc` is a symlink, and gives a profile.
pub fn predictions_hold_for(sandbox: &Sandbox, cases: &[(bool, Value)]) {
    let (mut faults, mut started) = (Vec::new(), 0);
    for (number, (is_linked, profile)) in cases.iter().enumerate() {
        let mut home = furnished_home(sandbox, *is_linked);
        sandbox.install(&mut home, profile);
        let run = verify(sandbox, &home, &[]);
        started += usize::from(run.status != Some(2));
        let case = format!("case {number}, symlink {is_linked}: {profile}");
        faults.extend(fault(&home, &run).map(|fault| format!("{case}\n  {fault}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(
        started * 2 > cases.len(),
        "{} started for only {started} of {} profiles",
        sandbox.name,
        cases.len()
    );
}

/// The sandbox runs with `real`, while the tool is shown `claimed`. They must differ on `~/.m2/settings.xml`.
pub fn a_wrong_profile_is_caught(sandbox: &Sandbox, real: &Value, claimed: &Value) {
    let mut home = furnished_home(sandbox, false);
    sandbox.install(&mut home, real);
    home.file("~/claimed", &sandbox.render(claimed));
    let run = verify(sandbox, &home, &["--profile", "~/claimed"]);
    let report = Report(serde_json::from_str(&run.exits(1).stdout).unwrap());
    assert_eq!(
        report.finding("prediction-wrong")["file"],
        home.fill("<HOME>/.m2/settings.xml")
    );
}

fn furnished_home(sandbox: &Sandbox, is_linked: bool) -> Home {
    let mut home = sandbox.home();
    let npmrc = format!(
        "@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken={FILE_TOKEN}\n"
    );
    match is_linked {
        true => home
            .file("~/dotfiles/npmrc", &npmrc)
            .link("~/.npmrc", "dotfiles/npmrc"),
        false => home.file("~/dotfiles/npmrc", "\n").file("~/.npmrc", &npmrc),
    };
    let mirror =
        "<mirror><id>acme</id><mirrorOf>*</mirrorOf><url>https://maven.acme.test/</url></mirror>";
    home.file(
        "~/.m2/settings.xml",
        &format!("<settings><mirrors>{mirror}</mirrors></settings>\n"),
    )
    .file("~/.nuget/NuGet/NuGet.Config", "<configuration />\n")
    .file(
        "~/.config/pip/pip.conf",
        "[global]\nextra-index-url = https://pypi.acme.test/simple\n",
    )
    .file(
        "~/work/app/.npmrc",
        "@team:registry=https://npm.acme.test/\n",
    )
    .set("PIP_INDEX_URL", "https://pypi.acme.test/main")
    .set("NPM_TOKEN", FORWARDED_TOKEN);
    home
}

/// Runs `--verify`. Before the probe starts, the sandbox prints the `FRAGILE` files that exist but cannot be
/// opened.
fn verify(sandbox: &Sandbox, home: &Home, options: &[&str]) -> Run {
    let files = FRAGILE
        .map(|name| home.path(name).display().to_string())
        .join(" ");
    let name_refused = format!(
        "for f in {files}; do test -e $f && ! cat $f >/dev/null 2>&1 && echo refused $f >&2; done; exec \"$@\""
    );
    #[rustfmt::skip]
    let usual = [
        "--json", "--sandbox", sandbox.name, "--client", "maven,nuget", "--token", "npm.acme.test=NPM_TOKEN", "--verify",
        "--",
    ];
    home.project(
        &[
            options,
            &usual,
            sandbox.launcher(),
            &["/bin/sh", "-c", &name_refused, "sh"],
        ]
        .concat(),
    )
}

fn fault(home: &Home, run: &Run) -> Option<String> {
    let has_started = run.status != Some(2);
    if has_started == run.stderr.contains("will not start") {
        return Some(format!("started: {has_started}, but: {}", run.stderr));
    }
    let report = Report(serde_json::from_str(&run.stdout).ok()?);
    let values = |id: &str, field: &str| -> BTreeSet<&str> {
        let findings = report
            .findings()
            .iter()
            .filter(|finding| finding["id"] == id);
        findings
            .filter_map(|finding| finding[field].as_str())
            .collect()
    };
    let refused: BTreeSet<&str> = run
        .stderr
        .lines()
        .filter_map(|line| line.strip_prefix("refused "))
        .collect();
    let (wrong, aborts) = (
        &values("prediction-wrong", "file") | &values("prediction-wrong", "variable"),
        values("client-aborts", "file"),
    );
    let fault =
        format!("wrong about {wrong:?}; EACCES predicted for {aborts:?}, seen for {refused:?}");
    (!wrong.is_empty() || aborts != refused).then(|| fault.replace(&home.fill("<HOME>"), "~"))
}
