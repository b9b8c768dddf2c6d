//! Tests that an overlay grants access only to the projection, its variables and the named hosts.

use std::path::PathBuf;

use registry_preflight::machine::{Disk, Machine};
use registry_preflight::sandbox::{Launch, Overlay, Passed, ProxyLogin, Query, Sandbox};
use registry_preflight::secret::Host;

use crate::support::dice::Dice;
use crate::support::profiles::{self, DIALECTS, PRIVATE_HOSTS, PROJECTS_HOST, Pen};
use crate::support::{Home, WORKDIR};

const SEEDS: u64 = 120;
const FOLDER: &str = "~/.local/state/registry-preflight/run-1";
const LOGIN: &str = "RP_LOGIN_1";
const PASSED: [&str; 3] = ["NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "FEED_LOGIN"];

#[rustfmt::skip]
const PLACES: &[&str] = &[
    "~/.npmrc", "~/.config/pip/pip.conf", "~/.m2/settings.xml", "~/.m2/repository/kept", "~/notes", "~/.ssh/key", "~/.cache/x",
    "~/.local/state/other", "~/work/app/file", "~/work/other", "/tmp/file", "~/.local/state/registry-preflight/run-1/npmrc",
];

fn host(name: &str) -> Host {
    Host::parse(name).unwrap()
}

fn requested_overlay(home: &Home) -> Overlay {
    let passed = |name: &str| Passed {
        name: name.to_owned(),
        value: (name != "FEED_LOGIN").then(|| "/a/path".to_owned()),
    };
    Overlay {
        readable: vec![home.path(FOLDER)],
        passed: PASSED.map(passed).to_vec(),
        hosts: PRIVATE_HOSTS.map(host).to_vec(),
        hidden_files: vec![home.path("~/.npmrc")],
        hidden_with_folder: vec![home.path("~/.m2/settings.xml")],
        ..Overlay::default()
    }
}

/// The differences in access between `before` and `after` that the overlay did not request.
fn unrequested_changes(before: &Sandbox, after: &Sandbox, machine: &Machine) -> Vec<String> {
    let (old, new) = (&before.policy, &after.policy);
    let mut faults = Vec::new();
    for place in PLACES {
        let path: PathBuf = machine.absolute(place);
        let (was, is) = (old.file(&path, &path), new.file(&path, &path));
        let may_open = place.starts_with(FOLDER);
        let may_close = ["~/.npmrc", "~/.m2/settings.xml"].contains(place);
        if (was.is_some() && is.is_none() && !may_open)
            || (was.is_none() && is.is_some() && !may_close)
        {
            faults.push(format!("reading {place}"));
        }
        if old.writer(&path).is_some() != new.writer(&path).is_some() {
            faults.push(format!("writing {place}"));
        }
    }
    for name in [
        "CLOUD_LOGIN",
        "EDITOR",
        "PATH",
        "AWS_SECRET_ACCESS_KEY",
        "API_LOGIN",
    ] {
        if old.variable(name).is_some() != new.variable(name).is_some() {
            faults.push(format!("the variable {name}"));
        }
    }
    for name in [
        "registry.npmjs.org",
        "pypi.org",
        "evil.example.test",
        PROJECTS_HOST,
    ] {
        if old.host(&host(name)).is_some() != new.host(&host(name)).is_some() {
            faults.push(format!("the host {name}"));
        }
    }
    for name in PRIVATE_HOSTS {
        let stays_closed = old.host(&host(name)).is_some_and(|barrier| {
            barrier.is_deliberate
                || barrier.reason.contains("deny")
                || barrier.reason.contains("denied")
        });
        if stays_closed && new.host(&host(name)).is_none() {
            faults.push(format!("the denied host {name}"));
        }
    }
    faults
}

fn text_of(launch: &Launch) -> String {
    let written = launch.files.iter().filter(|file| !file.is_piped);
    format!(
        "{:?} {}",
        launch.words,
        written.map(|file| file.text.as_str()).collect::<String>()
    )
}

#[test]
fn an_overlay_grants_nothing_extra_and_keeps_every_setting() {
    for dialect in DIALECTS {
        let (mut delivered, mut guarded) = (0, 0);
        for seed in 0..SEEDS {
            let (mut home, mut dice) = (Home::new(), Dice(seed));
            profiles::furnish(&mut home);
            let (profile, _) =
                Pen::for_dialect(dialect, &profiles::random(dialect, &mut dice), &mut dice);
            home.file(profiles::place(dialect), &profile);
            let request = Query {
                launcher: profiles::launcher(dialect, &mut home, &mut dice),
                named: registry_preflight::sandbox::DIALECTS
                    .into_iter()
                    .find(|known| known.name == dialect),
                is_run: true,
                ..Query::default()
            };
            let machine = Machine {
                home: home.path("~"),
                workdir: home.path(WORKDIR),
                env: home.env.clone().into_iter().collect(),
                real_workdir: None,
                files: std::rc::Rc::new(Disk::default()),
                is_macos: false,
                is_root: false,
                programs: Default::default(),
            };
            let before = Sandbox::load(request, &machine).unwrap();
            let folder = home.path(FOLDER);
            let mut overlay = requested_overlay(&home);
            let registry = host("npm.acme.test");
            let proxy = before.proxy(&registry, false).ok();
            let proxy = proxy.filter(|proxy| {
                proxy.gives_back.is_none()
                    && before
                        .policy
                        .host(&registry)
                        .is_none_or(|barrier| barrier.is_liftable())
            });
            overlay.logins.extend(proxy.map(|proxy| ProxyLogin {
                host: registry,
                paths: vec!["/".to_owned()],
                variable: LOGIN.to_owned(),
                pipe: proxy.reads_pipe.then_some(64),
            }));
            let launch = before.launch(&overlay, folder.parent().unwrap()).unwrap();
            let after = before.read_back(&launch).unwrap();
            let text = text_of(&launch);
            let case = format!("{dialect}, seed {seed}:\n{profile}\n{text}");
            assert_eq!(
                unrequested_changes(&before, &after, &machine),
                [""; 0],
                "{case}"
            );
            assert!(!text.contains("SECRET"), "{case}");
            // A login may be in the overlay only if the sandboxed command cannot read it.
            if let Some(proxy) = proxy {
                assert!(
                    proxy.reads_pipe || after.policy.way_to_command(LOGIN).is_none(),
                    "{case}"
                );
                guarded += 1;
            }
            let file = folder.join("npmrc");
            delivered += u64::from(
                after.policy.file(&file, &folder).is_none()
                    && after.policy.export("PIP_CONFIG_FILE", "/a/path").is_none(),
            );
        }
        assert!(
            delivered * 2 > SEEDS,
            "{dialect} got the projection {delivered} times"
        );
        assert_eq!(
            guarded > 10,
            !["omac", "claude"].contains(&dialect),
            "{dialect} took a login {guarded} times"
        );
    }
}

#[test]
fn run_hides_a_file_with_its_folder_where_its_client_would_stop() {
    let mut home = crate::run::home_under_srt(&[]);
    home.file(
        "~/.cargo/config.toml",
        "[registries.acme]\nindex = 'sparse+https://cargo.acme.test/'\n",
    )
    .file(
        "~/.cargo/credentials.toml",
        "[registries.acme]\ntoken = 'SECRETcargo'\n",
    )
    .file("~/.cargo/registry/CACHEDIR.TAG", "");
    crate::run::run(&home, "--client cargo --login all srt -- true")
        .says("\"~/.cargo\"")
        .says("\"~/.cargo/registry\"")
        .never_says("client-aborts")
        .never_says("credential-exposed");
}
