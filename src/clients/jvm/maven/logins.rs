//! Reads the logins in Maven's settings.

use crate::model::{Ecosystem, Owner, Scheme};
use crate::scan::Collector;
use crate::syntax::xml::Element;
use crate::syntax::{Problem, xml};

/// The HTTP headers whose value is a plain token.
pub(super) const TOKEN_HEADERS: [&str; 6] = [
    "Private-Token",
    "Deploy-Token",
    "Job-Token",
    "X-JFrog-Art-Api",
    "X-Api-Key",
    "Authorization",
];

fn is_encrypted(password: &str) -> bool {
    password.starts_with('{') && password.ends_with('}')
}

pub(super) fn has_encrypted_password(settings: &str) -> bool {
    let values = settings.split("<password>").skip(1);
    values
        .map(str::trim_start)
        .any(|value| value.starts_with('{'))
}

pub(super) fn collect_server(server: &Element, out: &mut Collector<'_>) {
    let owner = match server.child_text("id") {
        Some("ossrh") => Owner::Host(Ecosystem::Maven.default_host()),
        id => id.map_or(Owner::Unknown, Owner::named),
    };
    let user = server.child_text("username").unwrap_or_default();
    match server.child("password") {
        Some(password) if is_encrypted(&password.text) => {
            out.learn(&password.text);
            out.credential_elsewhere(password.line, owner.clone())
                .with_user(user);
        }
        Some(Element { line, text, .. }) => {
            _ = out.password(*line, "password", user, text, owner.clone())
        }
        None => {}
    }
    if let Some(key) = server.filled_child("privateKey") {
        out.credential_elsewhere(key.line, owner.clone());
    }
    if let Some(passphrase) = server.child("passphrase") {
        out.inert_secret(passphrase.line, &passphrase.text, owner.clone());
    }
    if let Some(configuration) = server.child("configuration") {
        for header in configuration.list("httpHeaders") {
            collect_header(header, &owner, out);
        }
    }
}

fn collect_header(header: &Element, owner: &Owner, out: &mut Collector<'_>) {
    let name = header.child_text("name").unwrap_or_default();
    let Some(value) = header.child("value") else {
        return;
    };
    let known = TOKEN_HEADERS
        .into_iter()
        .find(|known| known.eq_ignore_ascii_case(name));
    let (key, secret, scheme) = match (known, value.text.split_once(' ')) {
        (Some("Authorization"), Some(("Bearer", token))) => ("Bearer", token, Scheme::Bearer),
        (Some("Authorization"), Some(("Basic", pair))) => ("Basic", pair, Scheme::Pair),
        (Some(key @ "Authorization"), _) => (key, value.text.as_str(), Scheme::Verbatim),
        _ if ["user-agent", "accept"].contains(&name.to_ascii_lowercase().as_str()) => return,
        _ => (known.unwrap_or(""), value.text.as_str(), Scheme::Unknown),
    };
    if let Some(login) = out.credential(value.line, key, secret, owner.clone()) {
        login.sent_as(scheme);
    }
}

/// Collects the master password in `settings-security.xml`. It decrypts the other passwords, and is
/// itself encrypted with a publicly known key.
pub(super) fn collect_master_password(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if let Some(master) = xml::parse(text)?.child("master") {
        out.credential(master.line, "", &master.text, Owner::Default);
    }
    Ok(())
}
