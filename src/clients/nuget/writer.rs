//! Builds a `NuGet.Config`.

use std::collections::BTreeMap;

use super::{CONFIG, FILE, LOGIN_PREFIX, NUGET, RESTORE_CONFIG, VARIABLE};
use crate::clients::TOKEN_USER;
use crate::model::Format;
use crate::model::{Mapping, Source};
use crate::plan::{Kept, Part, PlanBuilder, Route};
use crate::syntax::xml::escape;
use crate::text::is_variable_name;

/// For each source's name, its keys and their values.
type Logins<'a> = BTreeMap<&'a str, BTreeMap<&'static str, String>>;

pub(super) fn project(builder: &mut PlanBuilder<'_, '_>) {
    let formats: &[&Format] = &[&CONFIG, &VARIABLE];
    let (sources, project) = (
        builder.sources(&[&CONFIG]),
        builder.project_sources(&[&CONFIG]),
    );
    let mut logins = references(builder, &sources);
    let is_redirected =
        project.is_empty() && sources.iter().any(|source| builder.is_hidden(source));
    let route = if is_redirected {
        Route::Referenced
    } else {
        Route::Exported
    };
    let is_safe = |builder: &PlanBuilder<'_, '_>, mapping: &Mapping| {
        !builder.is_rebound(formats, mapping)
            && (is_redirected || mapping.name.as_deref().is_some_and(is_variable_name))
    };
    for named in builder.named_tokens(formats, route, is_safe) {
        let user = named.token.user_or(TOKEN_USER);
        if is_redirected {
            logins.insert(
                named.name,
                BTreeMap::from([
                    ("Username", user.to_owned()),
                    ("ClearTextPassword", format!("%{}%", named.token.variable)),
                ]),
            );
        } else if is_variable_name(named.name) {
            builder.export(
                &format!("{LOGIN_PREFIX}{}", named.name),
                vec![
                    Part::Text(format!("Username={user};Password=")),
                    named.token.part(),
                ],
            );
        }
    }
    if !sources.iter().any(|source| builder.is_hidden(source)) || !builder.may_replace(&sources) {
        return;
    }
    let mappings = builder.winners(&sources, |mapping| {
        mapping.name.as_deref().map(str::to_lowercase)
    });
    let kept = builder.admit_list(&mappings, Route::None);
    let in_project = |kept: &&Kept<'_>| {
        project
            .iter()
            .flat_map(|source| &source.mappings)
            .any(|other| other.name == kept.mapping.name)
    };
    let Some(first) = kept
        .iter()
        .filter(|kept| !in_project(kept))
        .find(|kept| kept.mapping.is_private)
    else {
        return;
    };
    builder.offer(FILE, &render(&kept, &logins), is_redirected);
    if is_redirected {
        builder.redirect(&RESTORE_CONFIG);
    } else {
        let way = (
            format!(
                "add the sources of {} to the project's own file",
                builder.shown_path(FILE)
            ),
            "They hold no secret.".to_owned(),
        );
        builder.unreached(
            &NUGET,
            (first.mapping.entry, first.mapping.host.as_ref()),
            "a redirect would drop the project's NuGet.Config",
            vec![way],
        );
    }
}

fn references<'a>(builder: &mut PlanBuilder<'a, '_>, sources: &[&'a Source]) -> Logins<'a> {
    let mut logins = Logins::new();
    for login in sources
        .iter()
        .flat_map(|source| &source.credentials)
        .filter(|login| !login.key.is_empty() && !login.is_placed_by_workdir)
    {
        if let Some(name) = login.name().filter(|_| login.host.is_some())
            && let Some(variable) = builder.reference(login)
        {
            logins
                .entry(name)
                .or_insert_with(|| BTreeMap::from([("Username", TOKEN_USER.to_owned())]))
                .insert(login.key, format!("%{variable}%"));
        }
    }
    logins
}

fn render(kept: &[Kept<'_>], logins: &Logins<'_>) -> String {
    let (mut sources, mut patterns, mut credentials) =
        ("    <clear />\n".to_owned(), String::new(), String::new());
    for kept in kept {
        let name = escape(kept.mapping.name.as_deref().unwrap_or_default());
        let (packages, attributes): (Vec<_>, Vec<_>) = kept
            .mapping
            .details
            .iter()
            .partition(|(key, _)| *key == "pattern");
        let attributes: String = attributes
            .iter()
            .map(|(key, value)| format!(" {key}=\"{}\"", escape(value)))
            .collect();
        sources += &format!(
            "    <add key=\"{name}\" value=\"{}\"{attributes} />\n",
            escape(kept.spelled())
        );
        if !packages.is_empty() {
            let packages: String = packages
                .iter()
                .map(|(_, pattern)| format!("      <package pattern=\"{}\" />\n", escape(pattern)))
                .collect();
            patterns +=
                &format!("    <packageSource key=\"{name}\">\n{packages}    </packageSource>\n");
        }
    }
    for (name, keys) in logins {
        let keys: String = keys
            .iter()
            .map(|(key, value)| {
                format!("      <add key=\"{key}\" value=\"{}\" />\n", escape(value))
            })
            .collect();
        credentials += &format!("    <{0}>\n{keys}    </{0}>\n", encode_element_name(name));
    }
    let sections = [
        ("packageSources", sources),
        ("packageSourceMapping", patterns),
        ("packageSourceCredentials", credentials),
    ];
    let body: String = sections
        .iter()
        .filter(|(_, body)| !body.is_empty())
        .map(|(name, body)| format!("  <{name}>\n{body}  </{name}>\n"))
        .collect();
    format!("<configuration>\n{body}</configuration>\n")
}

fn encode_element_name(name: &str) -> String {
    let is_plain = |at: usize, c: char| {
        c.is_ascii_alphabetic()
            || c == '_'
            || (at > 0 && (c.is_ascii_digit() || matches!(c, '.' | '-')))
    };
    name.chars()
        .enumerate()
        .map(|(at, c)| {
            if is_plain(at, c) {
                c.to_string()
            } else {
                format!("_x{:04X}_", u32::from(c))
            }
        })
        .collect()
}
