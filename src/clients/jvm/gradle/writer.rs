//! Builds Gradle's projection: environment variables, and an init script with the repositories from
//! hidden init scripts.

use crate::text::quote::Shell;
use std::collections::BTreeMap;

use super::{
    BUILD, FILE, GRADLE, GRADLEW, PREFIX, PROPERTIES, SCRIPT, USER_ENDINGS, VARIABLE, find,
};
use crate::clients::jvm::STOP_OPTION;
use crate::clients::logins::TOKEN_USER;
use crate::clients::wrapper;
use crate::model::{Credential, Format, Mapping, SourceList};
use crate::projection::{ClientSpec, Kept, Part, ProjectNames, Projector, TokenInput};
use crate::text::{env_name, is_variable_name};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&GRADLE, &GRADLEW],
    find,
    project,
    files: &[FILE, WRAPPER],
    redirects: &[],
};

const WRAPPER: &str = "bin/gradle";

/// Groovy code that adds the repositories to each project, or to the settings if the build manages
/// repositories there.
const ADD_REPOSITORIES: &str = "settingsEvaluated { settings ->
    def management = settings.dependencyResolutionManagement
    if (management.repositories.isEmpty() && management.repositoriesMode.get().name() == 'PREFER_PROJECT') {
        settings.gradle.beforeProject { project -> addTo(project.repositories) }
    } else {
        addTo(management.repositories)
    }
}
";

/// The Gradle properties whose names are not valid variable names, such as `gpr.key`, each with the
/// variable that holds its value.
type Dotted = Vec<(String, String)>;

/// Groovy code that sets the properties with dotted names, unless the command line sets them.
const SET_PROPERTIES: &str = "dotted.findAll { name, value -> value != null && !startParameter.projectProperties.containsKey(name) }.each { name, value ->
    gradle.beforeSettings { settings -> settings.ext.set(name, value) }
    gradle.beforeProject { project -> project.ext.set(name, value) }
}
";

/// Groovy code that fails dependency resolution, because Gradle would skip a repository that
/// answers 401 and ask the next. Offline builds ask none, and are exempt.
const STOP: &str = "def stop = { configuration ->
    configuration.incoming.beforeResolve { incoming ->
        if (!startParameter.offline && incoming.dependencies.any { it instanceof ExternalModuleDependency }) {
            throw new GradleException('registry-preflight: the login of a private repository is hidden, and a public one could answer in its place')
        }
    }
}
gradle.beforeProject { project ->
    project.buildscript.configurations.configureEach(stop)
    project.configurations.configureEach(stop)
}
";

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let (dotted, login) = export_tokens(projector);
    let sources = view.users_sources(&[&PROPERTIES, &VARIABLE]);
    let mut properties = projector.winners(&sources, |mapping| &mapping.section);
    properties.retain(|mapping| view.hides(mapping.entry));
    let mut options = Vec::new();
    let mut lost = None;
    for kept in projector.admit_each(&properties, TokenInput::None) {
        let name = &kept.mapping.section;
        if is_variable_name(name) {
            projector.export_text(&format!("{PREFIX}{name}"), kept.spelled());
        } else {
            options.push(option(name, kept.spelled()));
            lost = lost.or(Some(kept.mapping));
        }
    }
    let hidden = view.hidden_sources(&[&PROPERTIES]);
    let mut has_setting = false;
    for (setting, values) in projector.settings(&hidden, "") {
        has_setting |= !setting.is_minor;
        options.push(option(&setting.key, &values.concat()));
    }

    let hidden = view.hidden_sources(&[&SCRIPT]);
    let mappings: Vec<&Mapping> = hidden.mappings().collect();
    let mut repositories = projector.admit_list(&mappings, TokenInput::Referenced);
    let mut admitted = repositories.iter().map(|kept| kept.mapping);
    let first = admitted.find(|mapping| mapping.is_private);
    if first.is_none() {
        repositories.clear();
    }
    let mut script = init_script(&repositories, &dotted);
    let builds = view.project_sources(&[&BUILD]);
    let scripts = view.users_sources(&[&SCRIPT]);
    let mut all = Vec::from_iter(scripts.mappings().chain(builds.mappings()));
    // A flawed URL is replaced by a dead end, which already stops Gradle.
    all.retain(|mapping| mapping.flaw().is_none());
    if projector.stop_at_shut(&all).is_some() {
        script += STOP;
    }
    let is_needed = lost.is_some() || has_setting;
    let is_delivered = deliver(projector, &options.join(" "), &script, is_needed);
    let entry = first
        .or(lost)
        .map(|own| own.entry)
        .or(login.map(|own| own.entry));
    let Some(entry) = entry.filter(|_| !is_delivered) else {
        return;
    };
    let has_own_launcher = view.uses(&GRADLEW);
    let mut words = vec![if has_own_launcher {
        "./gradlew"
    } else {
        "gradle"
    }];
    let file = view.shown_file(FILE);
    if !script.is_empty() {
        words.extend(["-I", &file]);
    }
    words.extend(options.iter().map(String::as_str));
    let command = format!("GRADLE_OPTS= {} ...", words.join(" "));
    let why =
        "an init script or a property with a dot needs a wrapper script, which cannot be used here";
    let ways = vec![wrapper::for_one_command(command), wrapper::by_run()];
    projector.unreached(&GRADLE, entry, why, ways);
    projector.stop_unreached(&GRADLE, entry, "GRADLE_OPTS", STOP_OPTION);
}

/// Formats a Gradle property as a JVM option, quoted for Gradle's start script.
fn option(key: &str, value: &str) -> String {
    let name = match key.strip_prefix("systemProp.") {
        Some(name) => name.to_owned(),
        None if key.starts_with("org.gradle.") => key.to_owned(),
        None => format!("org.gradle.project.{key}"),
    };
    Shell::Posix.word(&format!("-D{name}={value}"))
}

/// Passes the options and the init script to Gradle. Returns whether they reach both `gradle` and
/// `./gradlew`, where used. Minor settings alone do not justify a wrapper.
fn deliver(projector: &mut Projector<'_>, options: &str, script: &str, is_needed: bool) -> bool {
    let view = projector.view;
    if options.is_empty() && script.is_empty() {
        return true;
    }
    let quoted = Shell::Posix.word(options);
    let is_under_run = view.has_step_inside();
    if is_under_run && !options.is_empty() {
        projector.inside(&format!("add GRADLE_OPTS {quoted}\n"));
    }
    // Gradle then gets a separate home, which contains the script.
    let has_home = is_under_run && view.request.cache.is_some();
    if is_under_run && (has_home || script.is_empty()) {
        if !script.is_empty() {
            projector.write(FILE, script);
        }
        return true;
    }
    let mut body = String::new();
    if !is_under_run && !options.is_empty() {
        body += &format!("export GRADLE_OPTS=\"${{GRADLE_OPTS-}} \"{quoted}\n");
    }
    body += if script.is_empty() {
        "exec \"$real\" \"$@\"\n"
    } else {
        "exec \"$real\" -I \"$dir/init.gradle\" \"$@\"\n"
    };
    let has_own_launcher = view.uses(&GRADLEW);
    let may_run = view.outside.has_program("gradle") || (view.uses(&GRADLE) && !has_own_launcher);
    let is_wrapped =
        may_run && (is_needed || !script.is_empty()) && wrapper::wrap(projector, &[WRAPPER], &body);
    if !script.is_empty() {
        projector.offer(FILE, script, is_wrapped || view.uses(&GRADLE));
    }
    is_wrapped && !has_own_launcher
}

/// Exports each token as the properties that the user's file has for its repository, or else as
/// Gradle's default pair. Returns the properties that the init script must set, and the first login
/// among them.
fn export_tokens<'a>(projector: &mut Projector<'a>) -> (Dotted, Option<&'a Credential>) {
    let (mut dotted, mut first) = (Dotted::new(), None);
    let formats: &[&Format] = &[&SCRIPT, &PROPERTIES, &VARIABLE, &BUILD];
    let mut logins: BTreeMap<String, &Credential> = BTreeMap::new();
    for source in projector.view.users_sources(&[&PROPERTIES, &VARIABLE]) {
        for login in source.logins() {
            if let Some(name) = login.name() {
                logins.entry(env_name(name)).or_insert(login);
            }
        }
    }
    let property_of = |name: &str| match logins.get(&env_name(name)) {
        Some(login) => login.property.as_ref().map(ToString::to_string),
        None => Some(format!("{name}Password")).filter(|usual| is_variable_name(usual)),
    };
    let names = ProjectNames::of(&projector.view.project_sources(formats));
    let is_safe = |name: &str, mapping: Option<&Mapping>| {
        property_of(name).is_some() && !names.diverts(name, mapping)
    };
    for named in projector.named_tokens(formats, TokenInput::Exported, is_safe) {
        let property = property_of(named.name).unwrap_or_default();
        if !is_variable_name(&property) {
            first = first.or(logins.get(&env_name(named.name)).copied());
        }
        set_property(projector, &property, named.token.part(), &mut dotted);
        let user_property = match logins.get(&env_name(named.name)) {
            Some(login) if !login.key.is_empty() => {
                login.name().map(|name| format!("{name}{}", login.key))
            }
            _ => property
                .strip_suffix("Password")
                .map(|name| format!("{name}{}", USER_ENDINGS[0])),
        };
        if let Some(name) = user_property {
            let user = named.token.user_or(TOKEN_USER);
            set_property(projector, &name, user, &mut dotted);
        }
    }
    (dotted, first)
}

/// Exports a Gradle property as a variable. A dotted property's value goes into a variable too, so
/// that it never appears on a command line.
fn set_property(projector: &mut Projector<'_>, name: &str, value: Part, dotted: &mut Dotted) {
    let mut variable = format!("{PREFIX}{name}");
    if !is_variable_name(name) {
        variable = format!("GRADLE_PROPERTY_{}", env_name(name));
        dotted.push((name.to_owned(), variable.clone()));
    }
    projector.export(&variable, vec![value]);
}

fn init_script(repositories: &[Kept<'_>], dotted: &Dotted) -> String {
    let mut script = String::new();
    if !repositories.is_empty() {
        script = render_repositories(repositories);
    }
    if !dotted.is_empty() {
        let pair = |(name, variable): &_| format!("'{name}': System.getenv('{variable}')");
        let pairs = Vec::from_iter(dotted.iter().map(pair)).join(", ");
        script += &format!("def dotted = [{pairs}]\n{SET_PROPERTIES}");
    }
    script
}

/// Renders the part of the init script that adds the repositories.
fn render_repositories(kept: &[Kept<'_>]) -> String {
    let mut script = "def addTo = { repositories ->\n".to_owned();
    for kept in kept {
        let mut fields = vec![("url", format!("'{}'", kept.spelled()))];
        if kept.spelled().starts_with("http:") {
            fields.push(("allowInsecureProtocol", "true".to_owned()));
        }
        if let Some(token) = &kept.token {
            let getenv = |variable: &str| format!("System.getenv('{variable}')");
            let user = match token.user_or(TOKEN_USER) {
                Part::Text(name) => format!("'{name}'"),
                other => getenv(other.variable().unwrap_or_default()),
            };
            fields.push(("credentials.username", user));
            fields.push(("credentials.password", getenv(&token.variable)));
        }
        script += "    repositories.maven { repository ->\n";
        for (field, value) in fields {
            script += &format!("        repository.{field} = {value}\n");
        }
        script += "    }\n";
    }
    script + "}\n" + ADD_REPOSITORIES
}
