//! Defines the Maven client and locates its settings files.

pub mod inside;
mod logins;
mod reader;
mod servers;
pub mod writer;

use std::path::Path;

use self::reader::{LOCAL_REPOSITORY, PROFILE};
use super::{CENTRAL, PROXY_USE, WITHOUT_MAPPING, last_option};
use crate::model::{Cache, Client, Ecosystem, Kind, Place, ProxySupport, ProxyUse, Spelling};
use crate::scan::{Allowed, Collector, Location, Reader, Scan};
use crate::secret::template::Syntax;
use crate::syntax::Problem;
use crate::syntax::text::Decoding;

pub static MAVEN: Client = Client {
    // `./mvnw` needs only a JVM.
    programs: &["mvn", "java"],
    is_shown_by: |project| project.has_any(&["pom.xml"]),
    without_mapping: WITHOUT_MAPPING,
    public_hosts: CENTRAL,
    caches: &[Cache {
        setting: LOCAL_REPOSITORY,
        ..Cache::new("local repository", ".m2/repository", "maven/repository")
    }],
    // `./mvnw` unpacks Maven in a folder from `mktemp`.
    minor_caches: &[Cache::temporary(&["bin/mktemp"])],
    cache_advice: Some(
        "add -Dmaven.repo.local=FOLDER to MAVEN_OPTS, for a folder that the sandbox can write",
    ),
    proxy_use: ProxyUse {
        by_hand: Some(
            "in the sandbox, add a <proxy> to Maven's settings with the host, port and login from $HTTPS_PROXY",
        ),
        ..PROXY_USE
    },
    proxy_support: ProxySupport::any(Spelling::AfterScheme),
    ..Client::new(&["maven", "mvn"], "Maven", Ecosystem::Maven)
};

const ARGUMENTS: &str = "MAVEN_ARGS";
/// The Maven option that names a global settings file, which `-Dmaven.conf` then cannot replace.
/// Also marks a source that uses the option.
const NAMES_GLOBAL_FILE: &str = "--global-settings";

const SETTINGS: Allowed = [
    &[],
    &[(PROFILE, Kind::Names), (LOCAL_REPOSITORY, Kind::Folder)],
];

const NEIGHBOURS: &[(&str, bool)] = &[("repository", true), ("wrapper", true)];
const READERS: &[&Client] = &[&MAVEN];

const fn in_xml(collect: fn(&str, &mut Collector<'_>) -> Result<(), Problem>) -> Reader {
    Reader::new(READERS, collect)
        .decoding(Decoding::AnyUnicode)
        .syntax(Syntax::Maven)
}

static SETTINGS_XML: Reader = in_xml(reader::collect_settings)
    .credential_store()
    .aborts(READERS)
    .checks_existence()
    .neighbours(NEIGHBOURS);
static SECURITY: Reader = in_xml(logins::collect_master_password)
    .credential_store()
    .neighbours(NEIGHBOURS);
static POM: Reader = in_xml(reader::collect_pom);
static PROJECT_OPTIONS: Reader = Reader::new(&[&MAVEN], collect_options);
static VARIABLE: Reader = Reader::new(&[&MAVEN], collect_profiles);

static JVM_OPTIONS: Reader = Reader::new(&[&MAVEN], collect_profiles);

fn find(scan: &mut Scan<'_>) {
    let options_file = scan.in_project(".mvn/maven.config").into_iter().next();
    let in_project = |scan: &Scan<'_>, spellings| {
        let file = options_file.as_ref()?;
        let root = file.path.parent()?.parent()?;
        let path = option_value(&scan.text_of(file)?, spellings)?;
        let path = path.replace("${maven.multiModuleProjectDirectory}", ".");
        let path = path.replace("${session.rootDirectory}", ".");
        Some(scan.named_in(file, &root.join(path)))
    };
    let in_variable = |scan: &Scan<'_>, spellings| {
        let path = option_value(scan.machine.env.setting(ARGUMENTS)?, spellings)?;
        Some(Location::new(scan.machine.absolute(path), Place::User).moved_by(ARGUMENTS))
    };
    let named = |scan: &Scan<'_>, spellings| {
        in_variable(scan, spellings).or_else(|| in_project(scan, spellings))
    };

    let global = named(scan, ["-gs", NAMES_GLOBAL_FILE]).unwrap_or_else(|| global_file(scan));
    let usual_user_file = scan.home(".m2/settings.xml");
    let named_user_file =
        named(scan, ["-s", "--settings"]).filter(|named| named.path != usual_user_file.path);
    // Options are read first, because they decide which Maven profiles are active.
    scan.variables(&VARIABLE, |name| name == ARGUMENTS);
    if let Some(file) = options_file {
        scan.file(&PROJECT_OPTIONS, file);
    }
    scan.file(&SETTINGS_XML, global);
    if let Some(named) = &named_user_file {
        scan.file(&SETTINGS_XML, named.clone());
    }
    let user_file = usual_user_file.shadowed_if(named_user_file.is_some());
    let in_effect = named_user_file.as_ref().unwrap_or(&user_file);
    let has_encrypted = scan
        .text_of(in_effect)
        .is_some_and(|text| logins::has_encrypted_password(&text));
    scan.file(&SETTINGS_XML, user_file);
    let security = scan.home(".m2/settings-security.xml");
    scan.file(&SECURITY, security.shadowed_if(!has_encrypted));

    scan.variables(&JVM_OPTIONS, |name| name == "MAVEN_OPTS");
    scan.project_files(&SETTINGS_XML, ".mvn/settings.xml");
    scan.project_files(&SETTINGS_XML, "settings.xml");
    scan.project_files(&POM, "pom.xml");
}

/// Returns the values of a Maven option, in any of the forms `-s FILE`, `-sFILE`, `--settings FILE`
/// and `--settings=FILE`.
fn option_values<'a>(options: &'a str, [short, long]: [&str; 2]) -> Vec<&'a str> {
    let lines = options.lines().filter(|line| !line.starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace);
    let mut values = Vec::new();
    while let Some(word) = words.next() {
        let value = match word.strip_prefix(long).or(word.strip_prefix(short)) {
            Some("") => words.next(),
            rest => rest.map(|rest| rest.trim_start_matches('=')),
        };
        values.extend(value.map(|value| value.trim_matches(['"', '\''])));
    }
    values
}

fn option_value(options: &str, spellings: [&str; 2]) -> Option<String> {
    let values = option_values(options, spellings);
    values.first().map(|&value| value.to_owned())
}

/// The `conf/settings.xml` of the Maven on `PATH`. Debian's is in /etc, and Homebrew's in
/// `libexec`.
fn global_file(scan: &Scan<'_>) -> Location {
    let options = scan.machine.env.setting("MAVEN_OPTS").unwrap_or_default();
    if let Some(folder) = last_option(options, "-Dmaven.conf=") {
        let file = scan.machine.absolute(folder).join("settings.xml");
        return Location::system(file).moved_by("MAVEN_OPTS");
    }
    let on_path = scan.installation("mvn");
    let on_path = on_path.filter(|folder| folder != Path::new("/usr/share/maven"));
    let [home, old_home] = ["MAVEN_HOME", "M2_HOME"].map(|name| scan.machine.path_in(name));
    for folder in [on_path, home, old_home].into_iter().flatten() {
        for place in ["conf/settings.xml", "libexec/conf/settings.xml"] {
            if scan.machine.files.exists(&folder.join(place)) {
                return Location::system(folder.join(place));
            }
        }
    }
    scan.system("maven/settings.xml")
}

fn collect_options(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if option_value(text, ["-gs", NAMES_GLOBAL_FILE]).is_some() {
        out.mark(NAMES_GLOBAL_FILE);
    }
    collect_profiles(text, out)
}

fn collect_profiles(options: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if let Some(folder) = last_option(options, "-Dmaven.repo.local=") {
        out.setting(0, &SETTINGS, LOCAL_REPOSITORY, &[folder]);
    }
    let lists = option_values(options, ["-P", "--activate-profiles"]);
    let ids = lists.iter().flat_map(|list| list.split(','));
    for id in ids.filter(|id| !id.starts_with(['!', '-'])) {
        out.setting(0, &SETTINGS, PROFILE, &[id.trim_start_matches(['+', '?'])]);
    }
    Ok(())
}
