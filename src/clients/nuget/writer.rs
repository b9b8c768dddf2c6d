//! Builds a `NuGet.Config`.

use std::collections::BTreeMap;

use super::{CLEARS, CONFIG, FILE, LOGIN_PREFIX, NUGET, RESTORE_CONFIG, VARIABLE};
use crate::clients::TOKEN_USER;
use crate::model::{Format, Mapping, Setting, Source};
use crate::projection::{Channel, Kept, Part, ProjectNames, Projector, Token};
use crate::syntax::xml::escape;
use crate::text::is_variable_name;

/// The token for each source's name.
type Logins<'a> = BTreeMap<&'a str, Token>;

pub(super) fn project(projector: &mut Projector<'_, '_>) {
    let mut sources = projector.view.users_sources(&[&CONFIG]);
    let project = projector.view.project_sources(&[&CONFIG]);
    let names = ProjectNames::of(&project);
    let has_hidden = sources
        .iter()
        .any(|source| projector.view.is_hidden(source));
    let is_redirected = has_hidden && project.is_empty();
    let logins = logins(projector, &sources, &names, is_redirected);
    if !has_hidden || !projector.may_replace(&sources) {
        return;
    }

    // A file that clears the sources undoes those of every weaker one.
    let workdir = projector.view.outside.workdir;
    let is_above = |source: &Source| {
        source
            .path()
            .and_then(|path| path.parent())
            .is_some_and(|own| workdir.starts_with(own))
    };
    let cleared = if project
        .iter()
        .any(|source| source.has_mark(CLEARS) && is_above(source))
    {
        sources.len()
    } else {
        sources
            .iter()
            .rposition(|source| source.has_mark(CLEARS))
            .unwrap_or(0)
    };
    for mapping in sources.drain(..cleared).flat_map(|source| &source.mappings) {
        projector.overridden(mapping.entry);
    }
    let mappings = projector.winners(&sources, |mapping| {
        mapping.name.as_deref().map(str::to_lowercase)
    });
    let kept = projector.admit_list(&mappings, Channel::None);
    let is_lost =
        |own: &&Mapping| own.is_private && !names.defines(own.name.as_deref().unwrap_or_default());
    let first = kept.iter().map(|kept| kept.mapping).find(is_lost);
    // The file takes the place of all others, so without a source it would leave NuGet none.
    if first.is_none() && (!is_redirected || kept.is_empty()) {
        return;
    }
    let settings = if is_redirected {
        projector.settings(&sources, "")
    } else {
        Vec::new()
    };
    projector.offer(FILE, &render(&kept, &logins, &settings), is_redirected);
    let Some(first) = first.filter(|_| !is_redirected) else {
        return projector.redirect(&RESTORE_CONFIG);
    };
    let action = format!(
        "add the sources of {} to the project's own file",
        projector.view.shown_file(FILE)
    );
    let effect = "They hold no secret, and outside they mean what they meant before.";
    let why = "a redirect would drop the project's NuGet.Config";
    projector.unreached(
        &NUGET,
        first.entry,
        first.host.as_ref(),
        why,
        vec![(action, effect.to_owned())],
    );
}

/// The logins for the projected file. Where that is not in effect, they go into NuGet's variables.
fn logins<'a>(
    projector: &mut Projector<'a, '_>,
    sources: &[&'a Source],
    names: &ProjectNames<'_>,
    is_redirected: bool,
) -> Logins<'a> {
    let formats: &[&Format] = &[&CONFIG, &VARIABLE];
    let is_safe = |name: &str, mapping: Option<&Mapping>| {
        !names.diverts(name, mapping) && (is_redirected || is_variable_name(name))
    };
    let mappings = sources.iter().flat_map(|source| &source.mappings);
    let addresses: BTreeMap<_, _> = mappings
        .map(|mapping| (mapping.name.as_deref(), mapping))
        .collect();
    let mut logins = Logins::new();
    for source in sources
        .iter()
        .filter(|source| is_redirected || projector.view.is_hidden(source))
        .collect::<Vec<_>>()
    {
        for login in source
            .credentials
            .iter()
            .filter(|login| !login.key.is_empty() && login.host.is_some())
        {
            if let Some(name) = login.name()
                && (login.is_placed_by_workdir
                    || is_safe(name, addresses.get(&Some(name)).copied()))
                && let Some(token) = projector.reference(login)
            {
                logins.insert(name, token);
            }
        }
    }
    let channel = if is_redirected {
        Channel::Referenced
    } else {
        Channel::Exported
    };
    for named in projector.named_tokens(formats, channel, is_safe) {
        logins.insert(named.name, named.token);
    }
    if is_redirected {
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

fn add(indent: &str, key: &str, value: &str, attributes: &str) -> String {
    format!(
        "{indent}<add key=\"{}\" value=\"{}\"{attributes} />\n",
        escape(key),
        escape(value)
    )
}

fn render(kept: &[Kept<'_>], logins: &Logins<'_>, settings: &[(&Setting, Vec<String>)]) -> String {
    let config = settings
        .iter()
        .map(|(setting, values)| add("    ", &setting.key, &values.concat(), ""));
    let mut sources = "    <clear />\n".to_owned();
    let mut patterns = String::new();
    for kept in kept {
        let name = kept.mapping.name.as_deref().unwrap_or_default();
        let (mut packages, mut attributes) = (String::new(), String::new());
        for (key, value) in &kept.mapping.details {
            match *key {
                "pattern" => {
                    packages += &format!("      <package pattern=\"{}\" />\n", escape(value))
                }
                _ => attributes += &format!(" {key}=\"{}\"", escape(value)),
            }
        }
        sources += &add("    ", name, kept.spelled(), &attributes);
        if !packages.is_empty() {
            patterns += &format!(
                "    <packageSource key=\"{}\">\n{packages}    </packageSource>\n",
                escape(name)
            );
        }
    }
    let mut credentials = String::new();
    let refer = |variable: &str| format!("%{variable}%");
    for (name, token) in logins {
        let user = add(
            "      ",
            "Username",
            &token.user_in_file(TOKEN_USER, refer),
            "",
        );
        let password = add("      ", "ClearTextPassword", &refer(&token.variable), "");
        credentials += &format!(
            "    <{0}>\n{user}{password}    </{0}>\n",
            encode_element_name(name)
        );
    }
    let mut text = "<configuration>\n".to_owned();
    for (name, body) in [
        ("config", config.collect()),
        ("packageSources", sources),
        ("packageSourceMapping", patterns),
        ("packageSourceCredentials", credentials),
    ] {
        if !body.is_empty() {
            text += &format!("  <{name}>\n{body}  </{name}>\n");
        }
    }
    text + "</configuration>\n"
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
