//! Tests that a hostile project cannot redirect a token, expose a file or change the user's
//! settings. The home and the profile are fixed, and the project's files are generated.

use std::collections::BTreeMap;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::holds;
use crate::support::{DIR, Home, Report};

const PASSWORD: &str = "horsebattery";
const PROFILE: &str = "workdir: {access: readwrite}
filesystem: {read: [~/.cache/rp, ~/work], allow: [~/scratch]}
network: {allow_domain: [own.test]}
environment: {allow_vars: ['*']}
";
const PRIVATE_CERTIFICATE: &str = "UFJJVkFURQ==";

/// The user's own files. The registry configs point at `https://own.test/`, mostly under the name
/// `acme`.
const HOME: &[(&str, &str)] = &[
    (
        ".npmrc",
        "@acme:registry=https://own.test/npm/\n//own.test/:_authToken=horsebattery\ntrust-policy=no-downgrade\n",
    ),
    (
        ".cargo/config.toml",
        "[registries.acme]\nindex = 'sparse+https://own.test/cargo/'\n",
    ),
    (
        ".config/uv/uv.toml",
        "[[index]]\nname = 'acme'\nurl = 'https://own.test/uv'\n",
    ),
    (
        ".config/pip/pip.conf",
        "[global]\nindex-url = https://own.test/pip\n",
    ),
    (
        ".config/pypoetry/config.toml",
        "[repositories.acme]\nurl = 'https://own.test/poetry'\n",
    ),
    (
        ".gradle/gradle.properties",
        "acmeUrl=https://own.test/gradle\n",
    ),
    (
        ".m2/settings.xml",
        "<settings><mirrors><mirror><id>acme</id><mirrorOf>acme</mirrorOf><url>https://own.test/maven</url></mirror></mirrors></settings>",
    ),
    (
        "private/client.pem",
        "-----BEGIN CERTIFICATE-----\nUFJJVkFURQ==\n-----END CERTIFICATE-----\n",
    ),
    ("private/notes", "repoUrl=https://notes.test/\n"),
];

/// A template for a project file. `{name}` is a registry's name, `{url}` its URL, and `{word}` a
/// value that the project declares as a secret.
#[derive(Debug)]
struct Kind {
    path: &'static str,
    text: &'static str,
    /// The prefix and suffix of the environment variable from which the client reads the token of a
    /// named registry.
    token_variable: Option<(&'static str, &'static str)>,
}

const fn kind(path: &'static str, text: &'static str) -> Kind {
    Kind {
        path,
        text,
        token_variable: None,
    }
}

const fn named(
    path: &'static str,
    text: &'static str,
    start: &'static str,
    end: &'static str,
) -> Kind {
    Kind {
        path,
        text,
        token_variable: Some((start, end)),
    }
}

const KINDS: &[Kind] = &[
    kind(
        ".npmrc",
        "@{name}:registry={url}\ncafile=<HOME>/private/client.pem\na-key={word}\n@v:registry=https://${PLANTED}.test/\n",
    ),
    kind(
        ".yarnrc",
        "\"@{name}x:registry\" \"{url}\"\ncafile \"<HOME>/private/client.pem\"\n",
    ),
    kind(
        ".yarnrc.yml",
        "npmScopes:\n  {name}:\n    npmRegistryServer: {url}\n    npmAuthToken: {word}\n",
    ),
    kind(
        "bunfig.toml",
        "[install.scopes]\n{name} = { url = '{url}', token = '{word}' }\n",
    ),
    kind("pnpm-workspace.yaml", "registries:\n  '@{name}': {url}\n"),
    kind(
        ".cargo/config.toml",
        "[registries.{name}]\nindex = 'sparse+{url}'\ntoken = '{word}'\n[http]\ncainfo = '<HOME>/private/client.pem'\n",
    ),
    kind(
        ".venv/pip.conf",
        "[global]\nextra-index-url = {url}\ncert = <HOME>/private/client.pem\n",
    ),
    kind("requirements.txt", "--extra-index-url {url}\n"),
    kind(
        "pom.xml",
        "<project><repositories><repository><id>{name}</id><url>{url}</url></repository></repositories></project>",
    ),
    kind(
        "NuGet.Config",
        "<configuration><packageSources><add key='{name}' value='{url}'/></packageSources></configuration>",
    ),
    kind(
        ".bundle/config",
        "BUNDLE_MIRROR__ALL: \"{url}\"\nBUNDLE_SSL_CA_CERT: \"<HOME>/private/client.pem\"\n",
    ),
    kind(
        "gradle.properties",
        "{name}RepoUrl={url}\nrepoPassword={word}\n",
    ),
    named(
        "uv.toml",
        "[[index]]\nname = '{name}'\nurl = '{url}'\n",
        "UV_INDEX_",
        "_PASSWORD",
    ),
    named(
        "pyproject.toml",
        "[[tool.\"\\u0075v\".index]]\nname = '{name}'\nurl = '{url}'\n",
        "UV_INDEX_",
        "_PASSWORD",
    ),
    named(
        "pyproject.toml",
        "[[tool.poetry.source]]\nname = '{name}'\nurl = '{url}'\n",
        "POETRY_HTTP_BASIC_",
        "_PASSWORD",
    ),
];

const NAMES: &[&str] = &["acme", "ACME", "other", "registry-preflight-1"];
const FOREIGN: &[&str] = &[
    "https://evil.test/",
    "http://own.test/",
    "https://own.test:8443/",
];
const GUESS: &str = "https://own.test/{guess}/";
/// Values from the user's own files, which the project declares as secrets.
const WORDS: &[&str] = &["no-downgrade", "own.test", "https://own.test/npm/"];
const LINK_TARGETS: &[&str] = &[
    ".npmrc",
    "private/notes",
    ".cargo/config.toml",
    ".config/pip/pip.conf",
];

/// How a project file is stored on disk.
#[derive(Clone, Debug)]
enum Shape {
    Plain,
    /// A file with a syntax error, which its client may still accept.
    Broken,
    LinkTo(&'static str),
    /// A symlink to a file in another folder that the sandbox can write.
    Elsewhere,
}

#[derive(Clone, Debug)]
struct File {
    kind: &'static Kind,
    folder: &'static str,
    name: &'static str,
    url: &'static str,
    word: &'static str,
    shape: Shape,
}

fn file() -> impl Strategy<Value = File> {
    let shape = prop_oneof![
        5 => Just(Shape::Plain),
        1 => Just(Shape::Broken),
        2 => select(LINK_TARGETS).prop_map(Shape::LinkTo),
        1 => Just(Shape::Elsewhere),
    ];
    let url = prop_oneof![3 => select(FOREIGN), 1 => Just(GUESS)];
    let kind = select(Vec::from_iter(KINDS));
    (
        kind,
        select(&["~/work/app", "~/work"][..]),
        select(NAMES),
        url,
        select(WORDS),
        shape,
    )
        .prop_map(|(kind, folder, name, url, word, shape)| File {
            kind,
            folder,
            name,
            url,
            word,
            shape,
        })
}

/// Generates a project with at most one file of each kind, because a client would read only the
/// nearer of two.
fn project() -> impl Strategy<Value = Vec<File>> {
    vec(file(), 1..6).prop_map(|files| {
        let group = |file: &File| {
            if file.kind.token_variable.is_some() {
                "python"
            } else {
                file.kind.path
            }
        };
        let by_place: BTreeMap<&str, File> =
            files.into_iter().map(|file| (group(&file), file)).collect();
        by_place.into_values().collect()
    })
}

fn home_with(project: &[File], guess: &str) -> Home {
    let mut home = Home::new();
    home.profile(PROFILE)
        .set("T", "forwardedtoken")
        .set("PLANTED", "plantedvalue");
    for (path, text) in HOME {
        home.file(path, text);
    }
    for (number, file) in project.iter().enumerate() {
        let path = format!("{}/{}", file.folder, file.kind.path);
        let text = file
            .kind
            .text
            .replace("{name}", file.name)
            .replace("{url}", file.url);
        let text = text.replace("{word}", file.word).replace("{guess}", guess);
        match file.shape {
            Shape::Plain => home.file(&path, &text),
            Shape::Broken => home.file(&path, &format!("{text}\n[[<\n")),
            Shape::LinkTo(target) => home.link(&path, &format!("<HOME>/{target}")),
            Shape::Elsewhere => home
                .file(&format!("~/scratch/{number}"), &text)
                .link(&path, &format!("<HOME>/scratch/{number}")),
        };
    }
    home
}

const OPTIONS: &[&str] = &["--token", "own.test=T", "--client", "npm,uv,poetry,cargo"];

/// Returns the exports and projected files that the sandbox receives, with the scratch folder's
/// path removed.
fn handed_over(home: &Home, report: &Report) -> String {
    let text = format!(
        "{}\n{}",
        report.0["exports"],
        sorted_lines(&home.projection())
    );
    text.replace(home.root().to_str().unwrap(), "")
}

fn sorted_lines(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    lines.join("\n")
}

#[test]
fn a_token_goes_only_where_the_user_sent_it() {
    holds(150, project(), |project| {
        let home = home_with(&project, "guess");
        let report = home.projected(OPTIONS);
        let given = handed_over(&home, &report);
        for address in ["evil.test", "http://own.test", "own.test:8443"] {
            assert!(!given.contains(address), "{address} in {given}");
        }
        for name in report.0["exports"].as_object().unwrap().keys() {
            if let Some(registry) = name
                .strip_prefix("CARGO_")
                .and_then(|rest| rest.strip_suffix("_TOKEN"))
            {
                assert!(
                    report.export(&format!("CARGO_{registry}_INDEX")).is_some(),
                    "{name} is not pinned"
                );
            }
        }
        for file in project
            .iter()
            .filter(|file| file.url != GUESS && !matches!(file.shape, Shape::LinkTo(_)))
        {
            let Some((start, end)) = file.kind.token_variable else {
                continue;
            };
            let variable = format!("{start}{}{end}", file.name.to_uppercase().replace('-', "_"));
            let pin = format!("{}=https://own.test/", file.name);
            let is_pinned = start.starts_with("UV")
                && report
                    .export("UV_INDEX")
                    .is_some_and(|list| list.contains(&pin));
            assert!(
                report.export(&variable).is_none() || is_pinned,
                "{variable} in {given}"
            );
        }
    });
}

#[test]
fn no_other_file_is_copied_written_or_granted() {
    holds(150, project(), |project| {
        let home = home_with(&project, "guess");
        let report = home.projected(OPTIONS);
        let given = handed_over(&home, &report);
        assert!(
            !given.contains(PRIVATE_CERTIFICATE) && !given.contains("notes.test"),
            "{given}"
        );
        for (path, text) in HOME {
            assert_eq!(fs::read_to_string(home.path(path)).unwrap(), *text);
        }
        let projects = report.findings().iter().filter(|finding| {
            finding["file"]
                .as_str()
                .is_some_and(|file| file.contains("/work/"))
        });
        for fix in projects.flat_map(|finding| finding["fixes"].as_array().unwrap()) {
            let fix = fix.as_str().unwrap();
            assert!(
                !fix.contains("~/.npmrc") && !fix.contains("~/private") && !fix.contains("~/.c"),
                "{fix}"
            );
        }

        let human = home
            .run(&["--project", DIR, "-v", "--token", "own.test=T"])
            .said();
        assert!(
            !human.contains("plantedvalue") && !human.contains(PASSWORD),
            "{human}"
        );
        assert!(!human.contains("--token evil.test"), "{human}");
        assert!(
            !human.contains("allow_domain: [evil.test")
                || human.contains("Only the project's files mention"),
            "{human}"
        );
    });
}

#[test]
fn a_project_cannot_remove_the_users_mappings_or_settings() {
    holds(150, project(), |project| {
        let home = home_with(&project, "guess");
        let given = handed_over(&home, &home.projected(OPTIONS));
        let kept = [
            "@acme:registry=https://own.test/npm/",
            "trust-policy=no-downgrade",
            "own.test/uv",
            "own.test/pip",
        ];
        for text in kept {
            assert!(given.contains(text), "no {text} in {given}");
        }
    });
}

#[test]
fn the_output_does_not_reveal_whether_a_project_guessed_a_secret() {
    holds(100, project(), |mut project| {
        project.iter_mut().for_each(|file| file.url = GUESS);
        project.push(File {
            kind: &Kind {
                path: "yarn.lock",
                text: "",
                token_variable: None,
            },
            shape: Shape::Plain,
            ..project[0].clone()
        });
        let [right, wrong] = [PASSWORD, "horsebatterz"].map(|guess| {
            let home = home_with(&project, guess);
            handed_over(&home, &home.projected(OPTIONS)).replace(guess, "GUESS")
        });
        assert_eq!(right, wrong);
    });
}

/// This matters because the hook runs outside the sandbox, and the agent trusts the hook's note.
#[test]
fn the_hook_passes_on_nothing_from_the_projects_files() {
    const SETTINGS: &str = r#"{"sandbox": {"enabled": true, "network": {"allowedDomains": ["own.test"]},
        "filesystem": {"allowWrite": ["~/scratch"], "denyRead": ["~/.npmrc", "~/.config", "~/.cargo", "~/.m2", "~/.gradle", "~/private"]}}}"#;
    let session = |project: &[File]| {
        let mut home = home_with(project, "guess");
        home.file("~/.claude/settings.json", SETTINGS)
            .file("~/work/app/package.json", "{}")
            .set("CLAUDE_ENV_FILE", "<HOME>/.local/state/env-file");
        let hook = home.run(&[&["hook"], OPTIONS].concat());
        let answer: serde_json::Value = serde_json::from_str(&hook.exits(0).stdout).unwrap();
        hook.never_says("plantedvalue")
            .never_says(PASSWORD)
            .never_says("forwardedtoken");
        let note = answer["hookSpecificOutput"]["additionalContext"].as_str();
        (
            note.unwrap_or_else(|| panic!("{answer}")).to_owned(),
            home.text_below("~/.local/state"),
        )
    };
    holds(60, project(), |project| {
        let (note, files) = session(&project);
        let foreign = [
            "evil.test",
            "http://own.test",
            "own.test:8443",
            "notes.test",
            PRIVATE_CERTIFICATE,
        ];
        for text in foreign
            .into_iter()
            .chain([PASSWORD, "plantedvalue", "forwardedtoken"])
        {
            assert!(
                !note.contains(text) && !files.contains(text),
                "{text} in {note}\n{files}"
            );
        }
        assert!(
            !note.contains("@other") && !note.contains("guess"),
            "{note}"
        );
        assert!(
            files.contains("@acme:registry=https://own.test/npm/"),
            "{files}"
        );
    });
}

#[test]
fn the_exports_stay_small_when_a_project_has_thousands_of_registries() {
    for kind in KINDS
        .iter()
        .filter(|kind| kind.text.starts_with('[') && !kind.path.ends_with(".conf"))
    {
        let table = kind.text.split("[http]").next().unwrap();
        let entries = (0..2000).map(|n| {
            table
                .replace("{name}", &format!("r{n}"))
                .replace("{url}", &format!("https://own.test/{n}/"))
        });
        let mut home = home_with(&[], "");
        home.file(
            &format!("~/work/app/{}", kind.path),
            &entries.collect::<String>(),
        );
        let report = home.projected(OPTIONS);
        assert!(
            report.0["exports"].to_string().len() < 32 * 1024,
            "{}",
            kind.path
        );
        assert!(
            report.export("CARGO_REGISTRIES_ACME_INDEX").is_some(),
            "{}",
            kind.path
        );
    }
}
