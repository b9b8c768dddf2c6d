//! Finds and reads Gradle's repositories and logins. Properties can be set through environment
//! variables. Init scripts are code, and are never copied.

pub mod inside;
mod script;
mod tokens;
pub mod writer;

use std::collections::BTreeMap;

use super::inside::TRUST_STORE;
use super::{CENTRAL, PROXY_USE, WITHOUT_MAPPING, mentions_a_repository};
use crate::model::Kind::{Amount, Choice, Flag, Options, Path, Proxy, Text};
use crate::model::{Cache, Client, Ecosystem, OwnProxy, Owner, ProxyUse, Reach, Scheme};
use crate::scan::{ANY_SWITCH, Allowed, Collector, Reader, Scan};
use crate::secret::Label;
use crate::syntax::{Pair, Problem, properties};

pub static GRADLE: Client = Client {
    // `./gradlew` needs only a JVM.
    programs: &["gradle", "java"],
    is_shown_by: |project| project.has_any(&BUILD_FILES),
    without_mapping: WITHOUT_MAPPING,
    own_token_variables: Some("ORG_GRADLE_PROJECT_<property>"),
    public_hosts: CENTRAL,
    caches: &[
        in_home("caches", ".gradle/caches", &[(HOME, "caches")]),
        in_home("daemon's folder", ".gradle/daemon", &[(HOME, "daemon")]),
        in_home("native libraries", ".gradle/native", &[(HOME, "native")]),
        in_home("wrapper's folder", ".gradle/wrapper", &[(HOME, "wrapper")]),
    ],
    cache_advice: Some(
        "set GRADLE_USER_HOME to a folder that the sandbox can write, with symlinks to your gradle.properties and init.d",
    ),
    proxy_use: ProxyUse {
        by_hand: Some(
            "in the sandbox, add -Dhttps.proxyHost and -Dhttps.proxyPort from $HTTPS_PROXY to GRADLE_OPTS",
        ),
        variables: &["JAVA_TOOL_OPTIONS"],
        needs_own_sockets: true,
        ..PROXY_USE
    },
    root_files: &["settings.gradle", "settings.gradle.kts"],
    ..Client::new(&["gradle"], "Gradle", Ecosystem::Gradle)
};

const HOME: &str = "GRADLE_USER_HOME";

const fn in_home(
    title: &'static str,
    usual: &'static str,
    variables: &'static [(&'static str, &'static str)],
) -> Cache {
    Cache {
        variables,
        is_exported: false,
        ..Cache::new(title, usual, "gradle")
    }
}

/// The project's `./gradlew` script, as a client. It is not started through `PATH`, so no wrapper
/// reaches it.
static GRADLEW: Client = Client {
    is_shown_by: |project| project.has_any(&["gradlew"]),
    without_mapping: WITHOUT_MAPPING,
    ..Client::new(&[], "./gradlew", Ecosystem::Gradle)
};

const FILE: &str = "init.gradle";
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
static SCRIPT: Reader = Reader::new(&[&GRADLE], collect_init_script)
    .aborts(&[&GRADLE])
    .skips_devices();
static BUILD: Reader = Reader::new(&[&GRADLE], script::collect);
static VARIABLE: Reader = Reader::new(&[&GRADLE], collect_variable);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[ANY_SWITCH, ("org.gradle.dependency.verification", Choice(&["strict", "lenient", "off"]))],
    &[
        ("org.gradle.daemon org.gradle.parallel org.gradle.caching org.gradle.configuration-cache", Flag),
        ("org.gradle.configureondemand org.gradle.vfs.watch", Flag),
        ("org.gradle.workers.max org.gradle.daemon.idletimeout", Amount),
        ("org.gradle.console", Choice(&["auto", "plain", "rich", "verbose", "colored"])),
        ("org.gradle.warning.mode", Choice(&["all", "fail", "summary", "none"])),
        ("org.gradle.logging.level", Choice(&["quiet", "warn", "lifecycle", "info", "debug"])),
        ("org.gradle.priority", Choice(&["low", "normal"])),
        ("org.gradle.java.home org.gradle.java.installations.paths", Path),
        (TRUST_STORE, Path),
        ("org.gradle.jvmargs kotlin.daemon.jvmargs", Options(&[
            "-Xmx", "-Xms", "-Xss", "-XX:MaxMetaspaceSize=", "-XX:+UseParallelGC", "-XX:+UseG1GC",
            "-XX:+HeapDumpOnOutOfMemoryError", "-Dfile.encoding=",
        ])),
        ("systemProp.https.proxyHost systemProp.http.proxyHost", Proxy),
        ("build-logic", Text),
    ],
];

/// The suffixes of Gradle properties that hold a URL. The rest of the property's name is the
/// repository's name.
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
/// The suffixes of Gradle properties that hold a user name. The suffix found beside a password
/// becomes that credential's `key`.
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
/// The prefixes of Gradle properties that are unrelated to repositories.
const UNRELATED_STARTS: [&str; 4] = ["systemprop.", "org.gradle.", "signing", "sonar"];
/// The suffixes of the properties with which `./gradlew` logs in to download Gradle itself.
const WRAPPER_SECRETS: [&str; 2] = ["wrapperpassword", "wrappertoken"];

fn find(scan: &mut Scan<'_>) {
    let folder = scan.movable(HOME, ".gradle");
    scan.file(&SCRIPT, folder.join("init.gradle"));
    scan.file(&SCRIPT, folder.join("init.gradle.kts"));
    for file in scan.files_in(&folder.join("init.d"), &[".gradle", ".gradle.kts"]) {
        scan.file(&SCRIPT, file);
    }
    scan.file(&PROPERTIES, folder.join("gradle.properties"));
    let usual = scan.home(".gradle/gradle.properties");
    scan.file(&PROPERTIES, usual.shadowed_if(true));
    scan.project_files(&PROPERTIES, "gradle.properties");
    for name in BUILD_FILES {
        scan.project_files(&BUILD, name);
    }
    scan.variables(&VARIABLE, |name| name.starts_with(PREFIX));
}

/// Reads a Gradle init script. Only its repositories are projected, never its code.
fn collect_init_script(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    out.setting(1, &SETTINGS, "build-logic", &[]);
    script::collect(text, out)
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let pairs = properties::parse(text);
    let values = BTreeMap::from_iter(pairs.iter().map(|own| (own.key.as_str(), own.value.trim())));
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

/// Returns `key` without its suffix and separator, if it ends in one of `endings` (ignoring case).
fn stem<'a>(key: &'a str, endings: &[&str]) -> Option<&'a str> {
    let lower = key.to_ascii_lowercase();
    let stem = endings.iter().find_map(|own| lower.strip_suffix(own))?;
    Some(key[..stem.len()].trim_end_matches(['.', '_', '-']))
}

fn collect_property(pair: &Pair, others: &BTreeMap<&str, &str>, out: &mut Collector<'_>) {
    let (line, key, value) = (pair.line, pair.key.as_str(), pair.value.trim());
    let lower = key.to_ascii_lowercase();
    let is_unrelated = UNRELATED_STARTS.iter().any(|own| lower.starts_with(own))
        || !(out.is_trusted() || is_repository_property(&lower, value));
    let is_url = value.contains("://");
    match stem(key, &SECRET_ENDINGS) {
        _ if value.parse::<bool>().is_ok() => collect_setting(pair, others, out),
        Some(_) if WRAPPER_SECRETS.iter().any(|ending| lower.ends_with(ending)) => {
            out.credential(line, "", value, Owner::Unknown);
        }
        Some(_) if lower.ends_with("proxypassword") => {
            out.inert_secret(line, value, Owner::Unknown)
        }
        Some(_) if is_unrelated => {
            out.learn(value);
            out.leave_out(line);
        }
        // For example, a webhook URL.
        Some(_) if is_url => out.inert_secret(line, value, Owner::Unknown),
        Some(name) => collect_login(pair, name, others, out),
        None if is_url && is_unrelated => {
            out.inert_address(line, value);
            out.leave_out(line);
        }
        None if is_url => {
            let name = stem(key, &URL_ENDINGS).unwrap_or(key);
            out.mapping(line, "property", value, Reach::Some)
                .named(Some(name))
                .in_section(key);
        }
        // A user name is read with its password, and a proxy's other properties with its host.
        None if USER_ENDINGS.iter().any(|ending| key.ends_with(ending))
            || lower.ends_with("proxyport")
            || lower.ends_with("nonproxyhosts") => {}
        None => collect_setting(pair, others, out),
    }
}

fn collect_setting(pair: &Pair, others: &BTreeMap<&str, &str>, out: &mut Collector<'_>) {
    // Gradle reads the project's own properties anyway, so only a proxy among them matters here.
    if out.path().is_some() && (out.is_trusted() || pair.key.ends_with(".proxyHost")) {
        let setting = out.setting(pair.line, &SETTINGS, &pair.key, &[pair.value.trim()]);
        if let (Some(setting), Some(start)) = (setting, pair.key.strip_suffix("Host")) {
            let part = |ending: &str| others.get(format!("{start}{ending}").as_str()).copied();
            let exceptions = others.get("systemProp.http.nonProxyHosts").copied();
            let (host, login) = (pair.value.trim(), part("User").zip(part("Password")));
            setting.proxy = Some(OwnProxy::of_parts(host, part("Port"), login, exceptions));
        }
    }
}

fn collect_login(pair: &Pair, name: &str, others: &BTreeMap<&str, &str>, out: &mut Collector<'_>) {
    let with_user = |ending| Some((ending, *others.get(format!("{name}{ending}").as_str())?));
    let beside = USER_ENDINGS.into_iter().find_map(with_user);
    let (user_ending, user) = beside.unwrap_or_default();
    let (value, owner) = (pair.value.trim(), Owner::named(name));
    let Some(login) = out.password(pair.line, user_ending, user, value, owner) else {
        return;
    };
    login.property = Label::name(&pair.key);
    // Without a user name, only the build script knows how the secret is sent.
    if user.is_empty() {
        login.sent_as(Scheme::Unknown);
    }
}

/// Whether a project's Gradle property seems to concern a repository. Such files hold many other
/// URLs and keys, for example for a licence or a map service.
fn is_repository_property(key: &str, value: &str) -> bool {
    let is_login = key.ends_with("password") && !key.contains("store") && !key.contains("key");
    let is_address = value.contains("://") && mentions_a_repository(value);
    !key.starts_with("pom") && (mentions_a_repository(key) || is_login || is_address)
}
