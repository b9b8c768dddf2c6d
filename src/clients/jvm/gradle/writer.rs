//! Gradle's variables, and an init script with the repositories of the hidden ones.

use std::collections::BTreeMap;

use super::{
    BUILD, FILE, GRADLE, GRADLEW, PREFIX, PROPERTIES, SCRIPT, USER_ENDINGS, VARIABLE, WRAPPER,
};
use crate::clients::{TOKEN_USER, wrapper};
use crate::model::{Credential, Format, Importance, Mapping};
use crate::projection::{Channel, Kept, Part, ProjectNames, Projector};
use crate::text::{env_name, is_variable_name};

/// A build that forbids repositories in projects gets them in its settings.
const ADD_REPOSITORIES: &str = "settingsEvaluated { settings ->
    def management = settings.dependencyResolutionManagement
    if (management.repositories.isEmpty() && management.repositoriesMode.get().name() == 'PREFER_PROJECT') {
        settings.gradle.beforeProject { project -> addTo(project.repositories) }
    } else {
        addTo(management.repositories)
    }
}
";

pub(super) fn project(projector: &mut Projector<'_, '_>) {
    let sources = projector.sources(&[&PROPERTIES, &VARIABLE]);
    let mut properties = projector.winners(&sources, |mapping| &mapping.section);
    properties.retain(|mapping| projector.hides(mapping.entry));
    for kept in projector.admit_each(&properties, Channel::None) {
        projector.export_text(&format!("{PREFIX}{}", kept.mapping.section), kept.spelled());
    }
    project_scripts(projector);
    export_tokens(projector);
}

fn project_scripts(projector: &mut Projector<'_, '_>) {
    let hidden = projector.hidden_sources(&[&SCRIPT]);
    let mappings: Vec<&Mapping> = hidden.iter().flat_map(|source| &source.mappings).collect();
    let kept = projector.admit_list(&mappings, Channel::Referenced);
    let Some(first) = kept
        .iter()
        .map(|kept| kept.mapping)
        .find(|mapping| mapping.is_private)
    else {
        return;
    };
    let is_wrapped = projector.view.outside.has_program("gradle")
        && wrapper::wrap(
            projector,
            &[WRAPPER],
            "exec \"$real\" -I \"$dir/init.gradle\" \"$@\"\n",
        );
    projector.offer(
        FILE,
        &init_script(&kept),
        is_wrapped || projector.uses(&GRADLE),
    );
    let has_own_launcher = projector.uses(&GRADLEW);
    if is_wrapped && !has_own_launcher {
        return;
    }
    let program = if has_own_launcher {
        "./gradlew"
    } else {
        "gradle"
    };
    let mut ways = vec![wrapper::for_one_command(format!(
        "{program} -I {} ...",
        projector.shown_path(FILE)
    ))];
    if !has_own_launcher {
        ways.push(wrapper::by_run());
    }
    let why = "an init script is code, and no variable adds one";
    projector.unreached(&GRADLE, first.entry, first.host.as_ref(), why, ways);
}

/// Sets the very properties that the user's file has for the name, or else the pair that Gradle
/// itself looks up. A property such as `gpr.key` has no variable, and no other would be read.
fn export_tokens(projector: &mut Projector<'_, '_>) {
    let formats: &[&Format] = &[&SCRIPT, &PROPERTIES, &VARIABLE, &BUILD];
    let mut logins: BTreeMap<String, &Credential> = BTreeMap::new();
    for source in projector.sources(&[&PROPERTIES, &VARIABLE]) {
        for login in source
            .credentials
            .iter()
            .filter(|login| login.importance != Importance::Inert)
        {
            if let Some(name) = login.name() {
                logins.entry(env_name(name)).or_insert(login);
            }
        }
    }
    let property_of = |name: &str| match logins.get(&env_name(name)) {
        Some(login) => login.property.as_ref().map(ToString::to_string),
        None => Some(format!("{name}Password")).filter(|usual| is_variable_name(usual)),
    };
    let names = ProjectNames::of(&projector.project_sources(formats));
    let is_safe = |name: &str, mapping: Option<&Mapping>| {
        property_of(name).is_some() && !names.diverts(name, mapping)
    };
    for named in projector.named_tokens(formats, Channel::Exported, is_safe) {
        let property = property_of(named.name).unwrap_or_default();
        projector.export(&format!("{PREFIX}{property}"), vec![named.token.part()]);
        let user_property = match logins.get(&env_name(named.name)) {
            Some(login) if !login.key.is_empty() => {
                login.name().map(|name| format!("{name}{}", login.key))
            }
            _ => property
                .strip_suffix("Password")
                .map(|name| format!("{name}{}", USER_ENDINGS[0])),
        };
        if let Some(user_property) = user_property.filter(|name| is_variable_name(name)) {
            projector.export(
                &format!("{PREFIX}{user_property}"),
                vec![named.token.user_or(TOKEN_USER)],
            );
        }
    }
}

fn init_script(kept: &[Kept<'_>]) -> String {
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
