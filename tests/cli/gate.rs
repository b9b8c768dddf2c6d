//! Tests the gate, the final check before a token is delivered, with proposals that no correct plan
//! would make.

use registry_preflight::machine::{Machine, Memory};
use registry_preflight::model::{
    Destination, LoginPart, LoginValue, LoginVariable, Scheme, Supply, UserName,
};
use registry_preflight::projection::{Export, Part};
use registry_preflight::sandbox::{Document, Launch, LaunchFile, Query, Sandbox};
use registry_preflight::secret::Host;
use registry_preflight::secret::gate::{self, Consent, Proposal};

/// An srt profile that masks `MASKED` and passes every other variable through.
const PROFILE: &str = r#"{
    "network": {"allowedDomains": ["npm.acme.test"], "deniedDomains": [], "tlsTerminate": {}},
    "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
    "credentials": {"envVars": [{"name": "MASKED", "mode": "mask", "injectHosts": ["npm.acme.test"]}]}
}"#;

fn host(name: &str) -> Host {
    Host::parse(name).unwrap()
}

fn login(name: &str, destination: Destination, is_exposed: bool) -> LoginVariable {
    LoginVariable {
        name: name.to_owned(),
        part: LoginPart::Raw,
        value: LoginValue {
            supply: Supply::Variable("T".to_owned()),
            scheme: Scheme::Bearer,
            user: UserName::None,
        },
        host: host("npm.acme.test"),
        destination,
        is_exposed,
    }
}

/// Returns "approved", or the gate's reason for refusing. The overlay file is placed in `folder`.
fn verdict(
    login: LoginVariable,
    exports: &[Export],
    folder: &str,
    consent: &Consent<'_>,
) -> String {
    let machine = Machine {
        home: "/home/ada".into(),
        workdir: "/home/ada/app".into(),
        real_workdir: None,
        env: Default::default(),
        files: std::rc::Rc::new(Memory(Default::default())),
        is_macos: false,
        is_root: false,
        programs: Default::default(),
    };
    let query = Query {
        given: Some(Document::parse(PROFILE.as_bytes(), None, "profile".to_owned()).unwrap()),
        ..Query::default()
    };
    let sandbox = Sandbox::load(query, &machine).unwrap();
    let launch = Launch {
        folder: folder.into(),
        files: vec![LaunchFile {
            name: "settings.json".to_owned(),
            text: PROFILE.to_owned(),
            is_piped: false,
            must_be_regular: false,
        }],
        ..Launch::default()
    };
    let proposal = Proposal {
        variables: &[login],
        exports,
        launch: &launch,
    };
    match gate::approve(proposal, consent, &sandbox, &Default::default()) {
        Ok(_) => "approved".to_owned(),
        Err(refusal) => refusal.to_string(),
    }
}

#[test]
fn a_token_enters_the_sandbox_only_if_both_options_and_plan_expose_it() {
    let (own, other) = (host("npm.acme.test"), host("other.acme.test"));
    for (hosts, variables, is_planned, expected) in [
        (vec![], vec![], true, "no --expose or --token"),
        (
            vec![Some(&other)],
            vec!["OTHER"],
            true,
            "no --expose or --token",
        ),
        (vec![Some(&own)], vec![], false, "no --expose or --token"),
        (vec![Some(&own)], vec![], true, "approved"),
        (vec![None], vec![], true, "approved"),
        (vec![], vec!["T"], true, "approved"),
    ] {
        let login = login("INSIDE", Destination::Sandbox, is_planned);
        let verdict = verdict(login, &[], "/state", &Consent { hosts, variables });
        assert!(verdict.contains(expected), "{verdict}, and not {expected}");
    }
}

#[test]
fn a_token_for_the_proxy_must_be_unreadable_to_sandboxed_commands() {
    let copy = [Export {
        name: "COPY".to_owned(),
        value: vec![Part::Variable("MASKED".to_owned())],
        ecosystem: None,
        redirect: None,
    }];
    for (name, exports, folder, expected) in [
        ("MASKED", &[][..], "/state", "approved"),
        ("UNMASKED", &[], "/state", "could reach a command"),
        ("MASKED", &copy, "/state", "environment variable COPY"),
        (
            "MASKED",
            &[],
            "/home/ada/app",
            "change the sandbox settings",
        ),
    ] {
        let login = login(name, Destination::Proxy, false);
        let verdict = verdict(login, exports, folder, &Consent::default());
        assert!(verdict.contains(expected), "{verdict}, and not {expected}");
    }
}
