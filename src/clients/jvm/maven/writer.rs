//! Builds a `settings.xml`, which `-Dmaven.conf` puts in the global one's place. That suits Maven 3.8 and 3.9 alike.

use std::collections::BTreeMap;

use super::{MAVEN, POM, REPOSITORY_LISTS, SETTINGS_XML, TOKEN_HEADERS};
use crate::clients::TOKEN_USER;
use crate::model::{Credential, Mapping, Place, Source, Standing};
use crate::plan::{Kept, NamedToken, PlanBuilder, Redirect, Route, Style};
use crate::syntax::xml::escape;

const FILE: &str = "maven/settings.xml";
const LOGGING: &str = "maven/logging/simplelogger.properties";
pub(super) const FILES: &[&str] = &[FILE, LOGGING];

pub(super) static OPTIONS: Redirect = Redirect {
    variable: "MAVEN_OPTS",
    target: "maven",
    style: Style::Option {
        prefix: "-Dmaven.conf=",
        harmless: HARMLESS_OPTIONS,
    },
};

const HARMLESS_OPTIONS: &[&str] = &[
    "-Xm",
    "-Xss",
    "-XX:+",
    "-XX:-",
    "-XX:Max",
    "-XX:Tiered",
    "-Dfile.encoding=",
    "-Djava.awt.headless=",
    "-Dmaven.repo.local=",
];

/// Maven looks for its log format in the same folder.
const LOG_FORMAT: &str = "org.slf4j.simpleLogger.showThreadName=false
org.slf4j.simpleLogger.showLogName=false
org.slf4j.simpleLogger.logFile=System.out
org.slf4j.simpleLogger.levelInBrackets=true
org.slf4j.simpleLogger.warnLevelString=WARNING
";

/// A mirror in the global file that Maven ships. A user lifts it by reusing its id.
const HTTP_BLOCKER: &str = "maven-default-http-blocker";

/// For each server's id, its keys and their values.
type Servers<'a> = BTreeMap<&'a str, BTreeMap<&'static str, String>>;

pub(super) fn project(builder: &mut PlanBuilder<'_, '_>) {
    let all = builder.sources(&[&SETTINGS_XML]);
    let written: Vec<&Source> = all
        .iter()
        .copied()
        .filter(|source| source.place == Place::System || builder.is_hidden(source))
        .collect();
    if !builder.may_replace(&written) {
        return;
    }
    let tokens = builder.named_tokens(&[&SETTINGS_XML, &POM], Route::Referenced, |_, _| true);
    let servers = servers(builder, &written, &tokens);
    // The user's mirrors come before the global ones.
    let mappings = builder.ranked(&written, |mapping| {
        (mapping.key, &mapping.section, &mapping.name)
    });
    let kept = builder.admit_list(&mappings, Route::Referenced);
    let pinned = all
        .iter()
        .flat_map(|source| &source.mappings)
        .chain(tokens.iter().filter_map(|named| named.mapping));

    let mut body: String = builder
        .settings(&written, "")
        .iter()
        .map(|(setting, values)| leaf(setting.key, &values.concat()))
        .collect();
    body += &element(
        "servers",
        servers.iter().map(|(id, keys)| server(id, keys)).collect(),
    );
    body += &element(
        "mirrors",
        mirrors(
            &kept,
            pinned.filter(|mapping| {
                mapping
                    .name
                    .as_deref()
                    .is_some_and(|id| servers.contains_key(id))
            }),
        ),
    );
    body += &profiles(&kept);
    builder.write(FILE, &element("settings", body));
    if OPTIONS.fits(builder.view.request.dir) {
        builder.write(LOGGING, LOG_FORMAT);
        builder.redirect(&OPTIONS);
    } else if let Some(first) = kept
        .iter()
        .map(|kept| kept.mapping)
        .chain(tokens.iter().filter_map(|named| named.mapping))
        .next()
    {
        let ways = vec![
            (
                "choose a DIR with only letters, digits and ._- in its path".to_owned(),
                "MAVEN_OPTS can then point at it.".to_owned(),
            ),
            (
                format!("mvn -s {} ...", builder.shown_path(FILE)),
                "Gives the settings to one command.".to_owned(),
            ),
        ];
        builder.unreached(
            &MAVEN,
            (first.entry, first.host.as_ref()),
            "its launcher splits MAVEN_OPTS at blanks",
            ways,
        );
    }
}

fn servers<'a>(
    builder: &mut PlanBuilder<'a, '_>,
    sources: &[&'a Source],
    tokens: &[NamedToken<'a>],
) -> Servers<'a> {
    let mut servers = Servers::new();
    let logins = || {
        sources
            .iter()
            .flat_map(|source| &source.credentials)
            .filter(|login| login.standing != Standing::Inert)
    };
    for (id, login) in logins().filter_map(|login| Some((login.name()?, login))) {
        if !login.key.is_empty()
            && !tokens.iter().any(|named| named.name == id)
            && let Some(variable) = builder.reference(login)
        {
            servers
                .entry(id)
                .or_default()
                .insert(login.key, format!("${{env.{variable}}}"));
        }
    }
    for NamedToken { name, token, .. } in tokens {
        let header = |login: &Credential| {
            (login.name() == Some(name)
                && (login.key == "Bearer" || TOKEN_HEADERS.contains(&login.key)))
            .then_some(login.key)
        };
        let key = logins()
            .find_map(header)
            .filter(|_| token.user.is_none())
            .map_or("password", |key| {
                if key == "Authorization" {
                    "Bearer"
                } else {
                    key
                }
            });
        let keys = servers.entry(name).or_default();
        keys.insert(key, format!("${{env.{}}}", token.variable));
        keys.extend(token.user.clone().map(|user| ("username", user)));
    }
    servers
}

fn server(id: &str, keys: &BTreeMap<&'static str, String>) -> String {
    let mut body = leaf("id", id);
    if let Some(password) = keys.get("password") {
        body += &(leaf(
            "username",
            keys.get("username").map_or(TOKEN_USER, String::as_str),
        ) + &leaf("password", password));
    }
    let headers = keys
        .iter()
        .filter(|(key, _)| !["username", "password"].contains(key))
        .map(|(&key, value)| {
            let (name, value) = if key == "Bearer" {
                ("Authorization", &format!("Bearer {value}"))
            } else {
                (key, value)
            };
            element("property", leaf("name", name) + &leaf("value", value))
        });
    element(
        "server",
        body + &element("configuration", element("httpHeaders", headers.collect())),
    )
}

/// A token follows a server's id, so each id with one is mirrored to its own address: a pom cannot then move it.
fn mirrors<'a>(kept: &[Kept<'_>], with_token: impl Iterator<Item = &'a Mapping>) -> String {
    let mirror = |id: &str, of: &str, url: &str, more: &str| {
        element(
            "mirror",
            leaf("id", id) + &leaf("mirrorOf", of) + &leaf("url", url) + more,
        )
    };
    let own: Vec<&Kept<'_>> = kept
        .iter()
        .filter(|kept| kept.mapping.key == "mirror")
        .collect();
    let mut pins: BTreeMap<&str, &str> = with_token
        .filter_map(|mapping| Some((mapping.name.as_deref()?, mapping.url()?.spelled())))
        .collect();
    let mut text = String::new();
    for kept in &own {
        let (id, of) = (
            kept.mapping.name.as_deref().unwrap_or("mirror"),
            kept.mapping.detail("mirrorOf").unwrap_or_default(),
        );
        // `external:*` leaves out a repository on localhost.
        let needs_pin = pins.remove(id).is_some() && !covers(of, id, &["*"]);
        text += &mirror(
            id,
            &if needs_pin {
                format!("{of},{id}")
            } else {
                of.to_owned()
            },
            kept.spelled(),
            "",
        );
    }
    pins.retain(|id, _| {
        !own.iter().any(|kept| {
            covers(
                kept.mapping.detail("mirrorOf").unwrap_or_default(),
                id,
                &["*", "external:*"],
            )
        })
    });
    text.extend(pins.iter().map(|(id, url)| mirror(id, id, url, "")));
    if !own
        .iter()
        .any(|kept| kept.mapping.name.as_deref() == Some(HTTP_BLOCKER))
    {
        text += &mirror(
            HTTP_BLOCKER,
            "external:http:*",
            "http://0.0.0.0/",
            &leaf("blocked", "true"),
        );
    }
    text
}

fn covers(mirror_of: &str, id: &str, wildcards: &[&str]) -> bool {
    let parts = || mirror_of.split(',').map(str::trim);
    parts().any(|part| part == id || wildcards.contains(&part))
        && !parts().any(|part| part.strip_prefix('!') == Some(id))
}

fn profiles(kept: &[Kept<'_>]) -> String {
    let repositories: Vec<&Kept<'_>> = kept
        .iter()
        .filter(|kept| kept.mapping.key != "mirror")
        .collect();
    let (mut profiles, mut active) = (String::new(), String::new());
    for (number, members) in
        (1..).zip(repositories.chunk_by(|a, b| a.mapping.section == b.mapping.section))
    {
        let id = Some(members[0].mapping.section.to_string())
            .filter(|id| !id.is_empty())
            .unwrap_or_else(|| format!("profile-{number}"));
        let lists = REPOSITORY_LISTS.map(|(list, item)| {
            element(
                list,
                members
                    .iter()
                    .filter(|kept| kept.mapping.key == item)
                    .map(|kept| repository(kept))
                    .collect(),
            )
        });
        profiles += &element("profile", leaf("id", &id) + &lists.concat());
        active += &leaf("activeProfile", &id);
    }
    element("profiles", profiles) + &element("activeProfiles", active)
}

fn repository(kept: &Kept<'_>) -> String {
    let policy = |parent: &str| {
        let children = kept.mapping.details.iter().filter_map(|(path, value)| {
            Some(leaf(path.strip_prefix(parent)?.strip_prefix('/')?, value))
        });
        element(parent, children.collect())
    };
    let id = kept
        .mapping
        .name
        .as_deref()
        .map(|id| leaf("id", id))
        .unwrap_or_default();
    element(
        kept.mapping.key,
        id + &leaf("url", kept.spelled()) + &policy("releases") + &policy("snapshots"),
    )
}

fn leaf(name: &str, text: &str) -> String {
    ["<", name, ">", &escape(text), "</", name, ">\n"].concat()
}

/// Nothing, when the body is empty.
fn element(name: &str, body: String) -> String {
    if body.is_empty() {
        return body;
    }
    let mut parts = vec!["<", name, ">\n"];
    body.split_inclusive('\n')
        .for_each(|line| parts.extend(["  ", line]));
    parts.extend(["</", name, ">\n"]);
    parts.concat()
}
