//! Gradle. Properties have variables of their own. Init scripts are code, and are never copied.

use std::collections::{BTreeMap, BTreeSet};

use super::{WITHOUT_MAPPING, gradle_script};
use crate::clients::TOKEN_USER;
use crate::model::{Client, Credential, Ecosystem, Format, Mapping, Owner, Reach, Standing};
use crate::plan::{ClientSpec, Kept, PlanBuilder, Route};
use crate::scan::Reader;
use crate::scan::{Collector, Scan};
use crate::secret::Flaw;
use crate::secret::Label;
use crate::syntax::{Pair, Problem, properties};
use crate::text::{env_name, is_variable_name};

pub static GRADLE: Client = Client {
    names: &["gradle"],
    title: "Gradle",
    ecosystem: Ecosystem::Gradle,
    is_shown_by: |usage| {
        usage.has_any(&[
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ])
    },
    without_mapping: WITHOUT_MAPPING,
    own_token_variables: Some("ORG_GRADLE_PROJECT_<property>"),
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&GRADLE],
    find,
    project,
    files: &[FILE],
    redirects: &[],
};

const FILE: &str = "init.gradle";
const PREFIX: &str = "ORG_GRADLE_PROJECT_";

static PROPERTIES: Reader = Reader::new(&[&GRADLE], collect_file)
    .credential_store()
    .aborts(&[&GRADLE])
    .skips_devices();
static SCRIPT: Reader = Reader::new(&[&GRADLE], gradle_script::collect)
    .aborts(&[&GRADLE])
    .skips_devices();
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
const USER_ENDINGS: [&str; 7] = [
    "Username",
    "UserName",
    "User",
    "_username",
    "_user",
    "_USERNAME",
    "_USER",
];
/// Properties of other things than repositories.
const UNRELATED_STARTS: [&str; 4] = ["systemprop.", "org.gradle.", "signing", "sonar"];
const REPOSITORY_WORDS: [&str; 9] = [
    "repo", "maven", "nexus", "artifact", "registry", "packages", "pkg", "gpr", "ossrh",
];

fn find(scan: &mut Scan<'_>) {
    let folder = scan.movable("GRADLE_USER_HOME", ".gradle");
    let in_init_d = scan
        .machine
        .files
        .list(&folder.join("init.d").path)
        .into_iter();
    let in_init_d =
        in_init_d.filter(|name| name.ends_with(".gradle") || name.ends_with(".gradle.kts"));
    let scripts = ["init.gradle", "init.gradle.kts"]
        .map(str::to_owned)
        .into_iter();
    for script in scripts.chain(in_init_d.map(|name| format!("init.d/{name}"))) {
        scan.file(&SCRIPT, folder.join(&script));
    }
    scan.file(&PROPERTIES, folder.join("gradle.properties"));
    scan.file(
        &PROPERTIES,
        scan.home(".gradle/gradle.properties").shadowed_if(true),
    );
    scan.project_file(&PROPERTIES, "gradle.properties");
    scan.variables(&VARIABLE, |name| name.starts_with(PREFIX));
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let pairs = properties::parse(text);
    let keys: BTreeSet<&str> = pairs.iter().map(|pair| pair.key.as_str()).collect();
    let read = |pair: &Pair, out: &mut Collector<'_>| {
        collect_property(
            pair.line,
            &pair.key,
            pair.value.trim(),
            &|key| keys.contains(key),
            out,
        )
    };
    out.last_of_each(&pairs, |pair| pair.key.as_str(), read);
    Ok(())
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    collect_property(0, &out.variable()[PREFIX.len()..], value, &|_| false, out);
    Ok(())
}

fn collect_property(
    line: u32,
    key: &str,
    value: &str,
    has_key: &dyn Fn(&str) -> bool,
    out: &mut Collector<'_>,
) {
    let lower = key.to_ascii_lowercase();
    let stem = |endings: &[&str]| {
        endings
            .iter()
            .find_map(|ending| lower.strip_suffix(ending))
            .map(|stem| key[..stem.len()].trim_end_matches(['.', '_', '-']))
    };
    let is_unrelated = UNRELATED_STARTS
        .iter()
        .any(|start| lower.starts_with(start))
        || !(out.is_trusted() || speaks_of_a_repository(&lower, value));
    match (stem(&SECRET_ENDINGS), value.contains("://")) {
        (Some(_), _) if lower.ends_with("proxypassword") => {
            out.inert_secret(line, value, Owner::Unknown)
        }
        (Some(_), _) if is_unrelated || value.parse::<bool>().is_ok() => out.learn(value),
        (Some(name), false) => {
            let user_ending = USER_ENDINGS
                .into_iter()
                .find(|ending| has_key(&format!("{name}{ending}")));
            let login = out.credential(
                line,
                user_ending.unwrap_or_default(),
                value,
                Owner::named(name),
            );
            login.into_iter().for_each(|login| {
                login.property = Label::name(key).filter(|key| is_variable_name(key))
            });
        }
        (_, true) if is_unrelated => out.inert_address(line, value),
        (_, true) => {
            let mapping = out
                .mapping(line, "property", value, Reach::Some)
                .named(Some(stem(&URL_ENDINGS).unwrap_or(key)))
                .in_section(key);
            if !is_variable_name(key) && mapping.target.is_ok() {
                mapping.target = Err(Flaw::Unexportable);
            }
        }
        (None, false) => {}
    }
}

/// A project's own file is full of other URLs and keys, such as its licence's and its map service's.
fn speaks_of_a_repository(key: &str, value: &str) -> bool {
    let mentions = |text: &str| REPOSITORY_WORDS.iter().any(|word| text.contains(word));
    let is_login = key.ends_with("password") && !key.contains("store") && !key.contains("key");
    !key.starts_with("pom")
        && (mentions(key) || is_login || (value.contains("://") && mentions(value)))
}

fn project(builder: &mut PlanBuilder<'_, '_>) {
    let sources = builder.sources(&[&PROPERTIES, &VARIABLE]);
    let mut properties = builder.winners(&sources, |mapping| &mapping.section);
    properties.retain(|mapping| builder.hides(mapping.entry));
    for kept in builder.admit_each(&properties, Route::None) {
        builder.export_text(&format!("{PREFIX}{}", kept.mapping.section), kept.spelled());
    }
    export_tokens(builder);

    let in_scripts: Vec<&Mapping> = builder
        .hidden_sources(&[&SCRIPT])
        .into_iter()
        .flat_map(|source| &source.mappings)
        .collect();
    let kept = builder.admit_list(&in_scripts, Route::Referenced);
    if let Some(first) = kept
        .iter()
        .map(|kept| kept.mapping)
        .find(|mapping| mapping.is_private)
    {
        builder.offer(FILE, &init_script(&kept), builder.uses(&GRADLE));
        let effect = "Adds the script's repositories, in its order, and none of its other code.";
        let ways = vec![(
            format!("gradle -I {} ...", builder.shown_path(FILE)),
            effect.to_owned(),
        )];
        builder.unreached(
            &GRADLE,
            (first.entry, first.host.as_ref()),
            "an init script is code, and no variable adds one",
            ways,
        );
    }
}

/// Sets the very properties that the user's file has for the name, or else the pair that Gradle itself looks up.
fn export_tokens(builder: &mut PlanBuilder<'_, '_>) {
    let formats: &[&Format] = &[&SCRIPT, &PROPERTIES, &VARIABLE];
    let mut logins: BTreeMap<String, &Credential> = BTreeMap::new();
    for login in builder
        .sources(&formats[1..])
        .into_iter()
        .flat_map(|source| &source.credentials)
    {
        if let Some(name) = login.name().filter(|_| login.standing != Standing::Inert) {
            logins.entry(env_name(name)).or_insert(login);
        }
    }
    let is_exportable = |name: &str| {
        is_variable_name(name)
            && logins
                .get(&env_name(name))
                .is_none_or(|login| login.property.is_some())
    };
    let is_safe = |builder: &PlanBuilder<'_, '_>, mapping: &Mapping| {
        mapping.name.as_deref().is_some_and(is_exportable) && !builder.is_rebound(formats, mapping)
    };
    for named in builder.named_tokens(formats, Route::Exported, is_safe) {
        let usual = format!("{}Password", named.name);
        let login = logins.get(&env_name(named.name));
        let property = login
            .and_then(|login| login.property.as_deref())
            .unwrap_or(&usual);
        if is_variable_name(property) {
            builder.export(&format!("{PREFIX}{property}"), vec![named.token.part()]);
        }
        let own_user = login
            .and_then(|login| Some((login.name()?, login.key)))
            .filter(|(_, key)| !key.is_empty());
        let usual_user = || Some((property.strip_suffix("Password")?, USER_ENDINGS[0]));
        if let Some((stem, ending)) = own_user
            .or_else(usual_user)
            .filter(|_| is_variable_name(property))
        {
            builder.export_text(
                &format!("{PREFIX}{stem}{ending}"),
                named.token.user_or(TOKEN_USER),
            );
        }
    }
}

/// A build that forbids repositories in projects gets them in its settings.
fn init_script(kept: &[Kept<'_>]) -> String {
    let mut repositories = String::new();
    for kept in kept {
        repositories += &format!(
            "    repositories.maven {{ repository ->\n        repository.url = '{}'\n",
            kept.spelled()
        );
        if kept.spelled().starts_with("http:") {
            repositories += "        repository.allowInsecureProtocol = true\n";
        }
        if let Some(token) = &kept.token {
            repositories += &format!(
                "        repository.credentials.username = '{}'\n",
                token.user_or(TOKEN_USER)
            );
            repositories += &format!(
                "        repository.credentials.password = System.getenv('{}')\n",
                token.variable
            );
        }
        repositories += "    }\n";
    }
    format!(
        "def addTo = {{ repositories ->\n{repositories}}}
settingsEvaluated {{ settings ->
    def management = settings.dependencyResolutionManagement
    if (management.repositories.isEmpty() && management.repositoriesMode.get().name() == 'PREFER_PROJECT') {{
        settings.gradle.beforeProject {{ project -> addTo(project.repositories) }}
    }} else {{
        addTo(management.repositories)
    }}
}}
"
    )
}
