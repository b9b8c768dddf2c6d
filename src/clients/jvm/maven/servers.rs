//! Builds the `<server>` elements of a projected `settings.xml`.

use super::logins::TOKEN_HEADERS;
use crate::clients::logins::TOKEN_USER;
use crate::clients::xml::{element, leaf};
use crate::model::{Importance, Source, SourceList};
use crate::projection::{Form, NamedToken, Projector, Token};
use std::collections::{BTreeMap, BTreeSet};

/// Maps each Maven server id to its tokens, keyed by `password`, an authentication scheme or a
/// header name.
pub(super) type Servers<'a> = BTreeMap<&'a str, BTreeMap<&'static str, Token>>;

pub(super) fn servers<'a>(
    projector: &mut Projector<'a>,
    sources: &[&'a Source],
    tokens: &[NamedToken<'a>],
    is_safe: impl Fn(&str) -> bool,
) -> Servers<'a> {
    let mut servers = Servers::new();
    let mut headers = BTreeMap::new();
    let forwarded: BTreeSet<&str> = tokens.iter().map(|named| named.name).collect();
    for login in sources.credentials() {
        let Some(id) = login.name() else { continue };
        if login.key.is_empty() || login.importance == Importance::Inert {
            continue;
        }
        if login.key == "Bearer" || login.key == "Authorization" {
            headers.insert(id, "Bearer");
        } else if TOKEN_HEADERS.contains(&login.key) {
            headers.insert(id, login.key);
        }
        if forwarded.contains(id) || login.reference().is_none() {
            continue;
        }
        if !is_safe(id) {
            projector.withhold(login);
        } else if let Some(token) = projector.reference(login) {
            servers.entry(id).or_default().insert(login.key, token);
        }
    }
    for NamedToken { name, token, .. } in tokens {
        let key = match (token.form, headers.get(name)) {
            (Form::Basic, _) => "Basic",
            (Form::Bearer, _) => "Bearer",
            (_, Some(header)) if token.user.is_none() => header,
            _ => "password",
        };
        servers.entry(name).or_default().insert(key, token.clone());
    }
    servers
}

pub(super) fn server(id: &str, tokens: &BTreeMap<&'static str, Token>) -> String {
    let refer = |variable: &str| format!("${{env.{variable}}}");
    let header = |name: &str, value: &str| {
        element("property", &(leaf("name", name) + &leaf("value", value)))
    };
    let mut body = leaf("id", id);
    let mut headers = String::new();
    for (&key, token) in tokens {
        let value = refer(&token.variable);
        match key {
            "password" => {
                body +=
                    &(leaf("username", &token.user_in_file(TOKEN_USER, refer)) + &leaf(key, &value))
            }
            "Bearer" | "Basic" => headers += &header("Authorization", &format!("{key} {value}")),
            name => headers += &header(name, &value),
        }
    }
    body += &element("configuration", &element("httpHeaders", &headers));
    element("server", &body)
}
