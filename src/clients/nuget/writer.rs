//! Builds the projected `NuGet.Config` and NuGet's login variables.

use std::collections::BTreeMap;
use std::path::Path;

use super::{
    CLEARS, CONFIG, FILE, LOGIN_PREFIX, MACHINE_FOLDER, NUGET, RESTORE_CONFIG, VARIABLE, find,
};
use crate::clients::logins::TOKEN_USER;
use crate::clients::xml::{element, list};
use crate::model::{FailClosed, Format, Mapping, Setting, Source, SourceList};
use crate::projection::{ClientSpec, Kept, Part, ProjectNames, Projector, Token, TokenInput};
use crate::syntax::xml::escape;
use crate::text::is_variable_name;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&NUGET],
    find,
    project,
    files: &[FILE, MACHINE_FILE],
    redirects: &[&RESTORE_CONFIG, &MACHINE_FOLDER],
};

const MACHINE_FILE: &str = "nuget/NuGet/Config/projection.Config";

/// Maps the name of each NuGet package source to its token.
type Logins<'a> = BTreeMap<&'a str, Token>;

/// The only package source in the default config that NuGet creates if the user has none.
const DEFAULT_SOURCE: &str = "nuget.org";

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let mut sources = view.users_sources(&[&CONFIG]);
    let project = view.project_sources(&[&CONFIG]);
    let names = ProjectNames::of(&project);
    let has_hidden = view.hides_any(&sources);
    // A variable overrides the project's own login, but only a file can express every source name.
    let mut all = sources.mappings();
    let needs_file =
        all.any(|own| own.is_private && !own.name.as_deref().is_some_and(is_variable_name));
    let are_logins_in_file = has_hidden && (project.is_empty() || needs_file);
    let logins = logins(projector, &sources, &names, are_logins_in_file);
    if !has_hidden || !projector.may_replace(&sources) {
        return;
    }

    // `<clear/>` drops the package sources of every lower-priority file.
    let workdir = view.outside.workdir;
    let clears_all = |source: &&Source| {
        let folder = source.path().and_then(Path::parent);
        source.has_mark(CLEARS) && folder.is_some_and(|own| workdir.starts_with(own))
    };
    let cleared = match project.iter().any(clears_all) {
        true => sources.len(),
        false => sources
            .iter()
            .rposition(|own| own.has_mark(CLEARS))
            .unwrap_or(0),
    };
    let settings = projector.settings(&sources, "");
    for mapping in sources.drain(..cleared).flat_map(|source| &source.mappings) {
        projector.overridden(mapping.entry);
    }
    let mappings = projector.winners(&sources, |mapping| {
        mapping.name.as_deref().map(str::to_lowercase)
    });
    let kept = projector.admit_list(&mappings, TokenInput::None);

    // `RestoreConfigFile` replaces every other file, so without a source it would leave NuGet none.
    if project.is_empty() && !kept.is_empty() {
        projector.provide(&RESTORE_CONFIG, &render(&kept, &logins, &settings, false));
    }
    let is_default = |own: &Mapping| !own.is_private && own.name.as_deref() == Some(DEFAULT_SOURCE);
    let shuts_out_default = view.request.fail_closed != FailClosed::Never
        && !names.defines(DEFAULT_SOURCE)
        && !mappings.iter().any(|own| is_default(own))
        && kept.len() == mappings.len();
    let text = render(&kept, &logins, &settings, shuts_out_default);
    projector.write(MACHINE_FILE, &text);
    projector.redirect(&MACHINE_FOLDER);
    if shuts_out_default && project.mappings().any(|own| own.is_private) {
        projector.keep();
    }
}

/// Returns the logins for the projected `NuGet.Config` if `are_in_file`. Otherwise exports them as
/// NuGet's variables and returns none.
fn logins<'a>(
    projector: &mut Projector<'a>,
    sources: &[&'a Source],
    names: &ProjectNames<'_>,
    are_in_file: bool,
) -> Logins<'a> {
    let formats: &[&Format] = &[&CONFIG, &VARIABLE];
    let is_safe = |name: &str, mapping: Option<&Mapping>| {
        !names.diverts(name, mapping) && (are_in_file || is_variable_name(name))
    };
    let addresses = BTreeMap::from_iter(sources.mappings().map(|own| (own.name.as_deref(), own)));
    let mut logins = Logins::new();
    for login in sources.credentials() {
        if (are_in_file || projector.view.hides(login.entry))
            && !login.key.is_empty()
            && login.host.is_some()
            && let Some(name) = login.name()
            && (login.is_placed_by_workdir || is_safe(name, addresses.get(&Some(name)).copied()))
            && let Some(token) = projector.reference(login)
        {
            logins.insert(name, token);
        }
    }
    let channel = if are_in_file {
        TokenInput::Referenced
    } else {
        TokenInput::Exported
    };
    for named in projector.named_tokens(formats, channel, is_safe) {
        logins.insert(named.name, named.token);
    }
    if are_in_file {
        return logins;
    }
    for (name, token) in logins {
        let value = vec![
            Part::text("Username="),
            token.user_or(TOKEN_USER),
            Part::text(";Password="),
            token.part(),
        ];
        projector.export(&format!("{LOGIN_PREFIX}{name}"), value);
    }
    Logins::new()
}

fn add(key: &str, value: &str, attributes: &str) -> String {
    let (key, value) = (escape(key), escape(value));
    format!("<add key=\"{key}\" value=\"{value}\"{attributes} />\n")
}

/// Renders a `NuGet.Config`. `shuts_out_default` disables the nuget.org source that NuGet adds by
/// default, and renames a user's mirror that has the same name.
fn render(
    kept: &[Kept<'_>],
    logins: &Logins<'_>,
    settings: &[(&Setting, Vec<String>)],
    shuts_out_default: bool,
) -> String {
    let written_name = |name: &str| match shuts_out_default && name == DEFAULT_SOURCE {
        true => format!("{name}-mirror"),
        false => name.to_owned(),
    };
    let (mut sources, mut patterns) = ("<clear />\n".to_owned(), String::new());
    for kept in kept {
        let name = &written_name(kept.mapping.name.as_deref().unwrap_or_default());
        let (mut packages, mut attributes) = (String::new(), String::new());
        for (key, value) in &kept.mapping.details {
            match *key {
                "pattern" => packages += &format!("  <package pattern=\"{}\" />\n", escape(value)),
                _ => attributes += &format!(" {key}=\"{}\"", escape(value)),
            }
        }
        sources += &add(name, kept.spelled(), &attributes);
        if !packages.is_empty() {
            let key = escape(name);
            patterns += &format!("<packageSource key=\"{key}\">\n{packages}</packageSource>\n");
        }
    }
    let mut credentials = String::new();
    let refer = |variable: &str| format!("%{variable}%");
    for (name, token) in logins {
        let user = add("Username", &token.user_in_file(TOKEN_USER, refer), "");
        let login = user + &add("ClearTextPassword", &refer(&token.variable), "");
        credentials += &element(&encode_element_name(&written_name(name)), &login);
    }
    let mut body = list("config", settings, |(setting, values)| {
        add(&setting.key, &values.concat(), "")
    });
    body += &element("packageSources", &sources);
    if shuts_out_default {
        body += &element("disabledPackageSources", &add(DEFAULT_SOURCE, "true", ""));
    }
    body += &element("packageSourceMapping", &patterns);
    body += &element("packageSourceCredentials", &credentials);
    element("configuration", &body)
}

fn encode_element_name(name: &str) -> String {
    let mut encoded = String::new();
    for (at, c) in name.chars().enumerate() {
        let may_follow = c.is_ascii_digit() || matches!(c, '.' | '-');
        if c.is_ascii_alphabetic() || c == '_' || (at > 0 && may_follow) {
            encoded.push(c);
        } else {
            encoded += &format!("_x{:04X}_", u32::from(c));
        }
    }
    encoded
}
