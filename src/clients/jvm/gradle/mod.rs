//! Gradle. Properties have variables of their own. Init scripts are code, and are never copied.

mod script;
mod tokens;
mod writer;

use std::collections::BTreeMap;

use super::{CENTRAL, WITHOUT_MAPPING, mentions_a_repository};
use crate::model::{Cache, Client, Ecosystem, Owner, Reach, Scheme};
use crate::projection::ClientSpec;
use crate::scan::{Collector, Reader, Scan};
use crate::secret::{Flaw, Label};
use crate::syntax::{Pair, Problem, properties};
use crate::text::is_variable_name;

pub static GRADLE: Client = Client {
    // `./gradlew` needs only a JVM.
    programs: &["gradle", "java"],
    is_shown_by: |project| project.has_any(&BUILD_FILES),
    without_mapping: WITHOUT_MAPPING,
    own_token_variables: Some(
        "ORG_GRADLE_PROJECT_<property> (or, for one with a dot, -P<property>)",
    ),
    public_hosts: CENTRAL,
    caches: &[Cache {
        title: "cache",
        variables: &[("GRADLE_USER_HOME", "caches")],
        mark: "",
        on_linux: ".gradle/caches",
        on_macos: ".gradle/caches",
    }],
    root_files: &["settings.gradle", "settings.gradle.kts"],
    ..Client::new(&["gradle"], "Gradle", Ecosystem::Gradle)
};

/// The project's own launcher, which `PATH` does not lead to.
static GRADLEW: Client = Client {
    is_shown_by: |project| project.has_any(&["gradlew"]),
    without_mapping: WITHOUT_MAPPING,
    ..Client::new(&[], "./gradlew", Ecosystem::Gradle)
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&GRADLE, &GRADLEW],
    find,
    project: writer::project,
    files: &[FILE, WRAPPER],
    redirects: &[],
};

const FILE: &str = "init.gradle";
const WRAPPER: &str = "bin/gradle";
const PREFIX: &str = "ORG_GRADLE_PROJECT_";
const BUILD_FILES: [&str; 4] = [
    "settings.gradle",
    "settings.gradle.kts",
    "build.gradle",
    "build.gradle.kts",
];

static PROPERTIES: Reader = Reader::new(&[&GRADLE], collect_file)
    .credential_store()
    .aborts(&[&GRADLE])
    .skips_devices()
    .neighbours(&[
        ("caches", true),
        ("wrapper", true),
        ("daemon", true),
        ("native", true),
        ("jdks", true),
    ]);
static SCRIPT: Reader = Reader::new(&[&GRADLE], script::collect)
    .aborts(&[&GRADLE])
    .skips_devices();
static BUILD: Reader = Reader::new(&[&GRADLE], script::collect);
static VARIABLE: Reader = Reader::new(&[&GRADLE], collect_variable);

/// What a property's name ends in. The rest is the repository's name.
const URL_ENDINGS: [&str; 4] = ["contexturl", "repourl", "url", "uri"];
const SECRET_ENDINGS: [&str; 9] = [
    "authheadervalue",
    "password",
    "passwd",
    "pass",
    "token",
    "secret",
    "apikey",
    "key",
    "pat",
];
/// The one that stands beside a password is that credential's `key`.
const USER_ENDINGS: [&str; 9] = [
    "Username",
    "UserName",
    "User",
    "_username",
    "_user",
    "_USERNAME",
    "_USER",
    ".user",
    ".username",
];
/// Properties of other things than repositories.
const UNRELATED_STARTS: [&str; 4] = ["systemprop.", "org.gradle.", "signing", "sonar"];
/// With these, `./gradlew` logs in to download Gradle itself.
const WRAPPER_SECRETS: [&str; 2] = ["wrapperpassword", "wrappertoken"];

fn find(scan: &mut Scan<'_>) {
    let folder = scan.movable("GRADLE_USER_HOME", ".gradle");
    scan.file(&SCRIPT, folder.join("init.gradle"));
    scan.file(&SCRIPT, folder.join("init.gradle.kts"));
    let init_d = folder.join("init.d");
    for name in scan.machine.files.list(&init_d.path) {
        if name.ends_with(".gradle") || name.ends_with(".gradle.kts") {
            scan.file(&SCRIPT, init_d.join(&name));
        }
    }
    scan.file(&PROPERTIES, folder.join("gradle.properties"));
    scan.file(
        &PROPERTIES,
        scan.home(".gradle/gradle.properties").shadowed_if(true),
    );
    scan.project_files(&PROPERTIES, "gradle.properties");
    for name in BUILD_FILES {
        scan.project_files(&BUILD, name);
    }
    scan.variables(&VARIABLE, |name| name.starts_with(PREFIX));
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let pairs = properties::parse(text);
    let values: BTreeMap<&str, &str> = pairs
        .iter()
        .map(|pair| (pair.key.as_str(), pair.value.trim()))
        .collect();
    let read = |pair: &Pair, out: &mut Collector<'_>| collect_property(pair, &values, out);
    out.last_of_each(&pairs, |pair| pair.key.as_str(), read);
    Ok(())
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let pair = Pair {
        line: 0,
        key: out.variable()[PREFIX.len()..].to_owned(),
        value: value.to_owned(),
    };
    collect_property(&pair, &BTreeMap::new(), out);
    Ok(())
}

/// What stands before one of these endings of a key.
fn stem<'a>(key: &'a str, endings: &[&str]) -> Option<&'a str> {
    let lower = key.to_ascii_lowercase();
    let stem = endings
        .iter()
        .find_map(|ending| lower.strip_suffix(ending))?;
    Some(key[..stem.len()].trim_end_matches(['.', '_', '-']))
}

fn collect_property(pair: &Pair, others: &BTreeMap<&str, &str>, out: &mut Collector<'_>) {
    let (line, key, value) = (pair.line, pair.key.as_str(), pair.value.trim());
    let lower = key.to_ascii_lowercase();
    let is_unrelated = UNRELATED_STARTS
        .iter()
        .any(|start| lower.starts_with(start))
        || !(out.is_trusted() || speaks_of_a_repository(&lower, value));
    let is_url = value.contains("://");
    match stem(key, &SECRET_ENDINGS) {
        _ if value.parse::<bool>().is_ok() => {}
        Some(_) if WRAPPER_SECRETS.iter().any(|ending| lower.ends_with(ending)) => {
            out.credential(line, "", value, Owner::Unknown);
        }
        Some(_) if lower.ends_with("proxypassword") => {
            out.inert_secret(line, value, Owner::Unknown)
        }
        Some(_) if is_unrelated => out.learn(value),
        // A webhook's address, for one.
        Some(_) if is_url => out.inert_secret(line, value, Owner::Unknown),
        Some(name) => collect_login(pair, name, others, out),
        None if is_url && is_unrelated => out.inert_address(line, value),
        None if is_url => {
            let name = stem(key, &URL_ENDINGS).unwrap_or(key);
            let mapping = out
                .mapping(line, "property", value, Reach::Some)
                .named(Some(name))
                .in_section(key);
            if !is_variable_name(key) && mapping.target.is_ok() {
                mapping.target = Err(Flaw::Unexportable);
            }
        }
        None => {}
    }
}

fn collect_login(pair: &Pair, name: &str, others: &BTreeMap<&str, &str>, out: &mut Collector<'_>) {
    let with_user = |ending| Some((ending, *others.get(format!("{name}{ending}").as_str())?));
    let (user_ending, user) = USER_ENDINGS
        .into_iter()
        .find_map(with_user)
        .unwrap_or_default();
    let Some(login) = out.password(
        pair.line,
        user_ending,
        user,
        pair.value.trim(),
        Owner::named(name),
    ) else {
        return;
    };
    login.property = Label::name(&pair.key).filter(|key| is_variable_name(key));
    // Only the build's code says how it sends a secret that has no name beside it.
    if user.is_empty() {
        login.sent_as(Scheme::Unknown);
    }
}

/// A project's own file is full of other URLs and keys, such as its licence's and its map
/// service's.
fn speaks_of_a_repository(key: &str, value: &str) -> bool {
    let is_login = key.ends_with("password") && !key.contains("store") && !key.contains("key");
    let is_address = value.contains("://") && mentions_a_repository(value);
    !key.starts_with("pom") && (mentions_a_repository(key) || is_login || is_address)
}
