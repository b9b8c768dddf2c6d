//! What the keys of an npmrc mean.

use std::collections::{HashMap, HashSet};

use crate::model::Kind::{Amount, CaFile, Choice, Flag, Names, Pem};
use crate::model::{Mapping, Owner, Reach};
use crate::scan::{Allowed, Collector};
use crate::secret::{CleanUrl, Flaw};
use crate::syntax::{Problem, npmrc};

#[rustfmt::skip]
pub(super) const SETTINGS: Allowed = [
    &[
        ("ignore-scripts", Flag), ("strict-ssl", Flag), ("cafile", CaFile), ("ca", Pem), ("before", Amount),
        ("min-release-age", Amount), ("minimum-release-age", Amount), ("minimum-release-age-exclude", Names),
        ("allow-git", Choice(&["all", "none", "root"])), ("allow-remote", Choice(&["all", "none", "root"])),
        ("allow-scripts", Names), ("trust-policy", Choice(&["off", "no-downgrade"])), ("block-exotic-subdeps", Flag),
        ("strict-dep-builds", Flag), ("engine-strict", Flag), ("legacy-peer-deps", Flag), ("strict-peer-deps", Flag),
        ("strict-peer-dependencies", Flag), ("auto-install-peers", Flag), ("shamefully-hoist", Flag),
        ("node-linker", Choice(&["isolated", "hoisted", "pnp"])), ("omit-lockfile-registry-resolved", Flag),
        ("replace-registry-host", Choice(&["npmjs", "never", "always"])), ("package-lock", Flag), ("save-exact", Flag),
    ],
    &[
        ("always-auth", Flag), ("audit", Flag), ("fund", Flag), ("progress", Flag), ("update-notifier", Flag),
        ("prefer-offline", Flag), ("fetch-retries", Amount), ("fetch-timeout", Amount), ("maxsockets", Amount),
        ("fetch-retry-mintimeout", Amount), ("fetch-retry-maxtimeout", Amount), ("network-timeout", Amount),
        ("save-prefix", Choice(&["", "~", "^"])), ("audit-level", Choice(&["info", "low", "moderate", "high", "critical", "none"])),
        ("loglevel", Choice(&["silent", "error", "warn", "notice", "http", "info", "verbose", "silly"])),
    ],
];

const SECRET_FIELDS: [&str; 5] = ["_authToken", "_auth", "_password", "password", "key"];

pub(super) fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let entries: Vec<npmrc::Entry<'_>> = npmrc::parse(text).collect();
    let in_effect = in_effect(&entries, out);
    let mut lists: HashMap<&str, Vec<&str>> = HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        let key = entry.key.as_str();
        if !entry.in_section && (entry.is_list_item || lists.contains_key(key)) {
            lists.entry(key).or_default().push(&entry.value);
        }
        // A `#` or `;` in a password cuts the value short, and leaves half a login where the host would be.
        let cut_off = entry.raw_value.strip_prefix(&entry.value).and_then(|rest| {
            rest.split_whitespace()
                .next()
                .filter(|word| rest.starts_with(word))
        });
        let value = match cut_off {
            Some(rest) if rest.contains('@') && entry.value.contains("://") => {
                &format!("{}#{rest}", entry.value)
            }
            _ => &entry.value,
        };
        let list = lists.get(key).map(Vec::as_slice);
        out.ignoring_if(!in_effect.contains(&index), |out| {
            collect_pair(entry.line, key, value, list, out)
        });
    }
    Ok(())
}

/// The indexes of the entries that count. Of a repeated key that is the last. Of keys that are the same once their
/// variables are filled in, it is the one that first appears latest.
fn in_effect(entries: &[npmrc::Entry<'_>], out: &mut Collector<'_>) -> HashSet<usize> {
    let mut last_of_spelling: HashMap<&str, usize> = HashMap::new();
    let mut spellings: HashMap<String, &str> = HashMap::new();
    for (index, entry) in entries
        .iter()
        .enumerate()
        .filter(|(_, entry)| !entry.in_section)
    {
        if last_of_spelling.insert(&entry.key, index).is_none() {
            spellings.insert(
                out.expand(&entry.key).unwrap_or_else(|| entry.key.clone()),
                &entry.key,
            );
        }
    }
    spellings
        .values()
        .map(|spelling| last_of_spelling[spelling])
        .collect()
}

pub(super) fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let name = out.variable();
    let key = match &name["npm_config_".len()..] {
        key if key.starts_with("//") => key.to_owned(),
        key => key
            .chars()
            .enumerate()
            .map(|(at, c)| {
                if at > 0 && c == '_' {
                    '-'
                } else {
                    c.to_ascii_lowercase()
                }
            })
            .collect(),
    };
    // `npm run` sets minor ones by itself.
    if !SETTINGS[1].iter().any(|(minor, _)| *minor == key) {
        collect_pair(0, &key, value.trim(), None, out);
    }
    Ok(())
}

pub(super) fn collect_pair(
    line: u32,
    key: &str,
    value: &str,
    list: Option<&[&str]>,
    out: &mut Collector<'_>,
) {
    let (prefix, field) = key.rsplit_once(':').unwrap_or(("", key));
    let scope = out
        .expand(prefix)
        .filter(|prefix| prefix.starts_with('@') && !prefix.contains(['/', ':']));
    match (field, scope) {
        ("registry", _) if value.is_empty() => {}
        ("registry", _) if key == field => _ = out.mapping(line, "registry", value, Reach::All),
        ("registry", Some(scope)) => _ = scoped_mapping(line, "registry", &scope, value, out),
        ("keyfile" | "tokenHelper" | "tokenhelper", scope) if !value.is_empty() => {
            let (owner, url) = owner(line, prefix, scope, out);
            out.credential_elsewhere(line, owner).url = url;
        }
        ("username", scope) if out.is_reference(value) => {
            let (owner, url) = owner(line, prefix, scope, out);
            out.credential(line, "username", value, owner)
                .into_iter()
                .for_each(|login| login.url.clone_from(&url));
        }
        (_, scope) => match SECRET_FIELDS
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(field))
        {
            Some(known) => {
                let (owner, url) = owner(line, prefix, scope, out);
                if known != field || known == "password" || owner == Owner::Unknown {
                    out.inert_secret(line, value, owner);
                } else if let Some(credential) = out.credential(line, known, value, owner) {
                    credential.url = url;
                }
            }
            None => collect_other(line, key, value, list, out),
        },
    }
}

/// `scope` starts with `@`. One that could not be written back as a key spoils the mapping.
pub(super) fn scoped_mapping<'a>(
    line: u32,
    key: &'static str,
    scope: &str,
    url: &str,
    out: &'a mut Collector<'_>,
) -> &'a mut Mapping {
    let mapping = out.mapping(line, key, url, Reach::Some);
    if scope[1..]
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    {
        mapping.scoped(scope).named(Some(scope));
    } else {
        mapping.target = Err(Flaw::Malformed);
    }
    mapping
}

/// Whose credential a key such as `//host/path/:_authToken` holds, and the URL that it is keyed to.
pub(super) fn owner(
    line: u32,
    prefix: &str,
    scope: Option<String>,
    out: &mut Collector<'_>,
) -> (Owner, Option<CleanUrl>) {
    let keyed = prefix
        .trim_start_matches("https:")
        .trim_start_matches("http:")
        .split(":@")
        .next()
        .unwrap_or_default();
    let Some(rest) = keyed.strip_prefix("//") else {
        return (
            if prefix.is_empty() {
                Owner::Default
            } else {
                scope.as_deref().map_or(Owner::Unknown, Owner::named)
            },
            None,
        );
    };
    let scheme = if rest
        .split('/')
        .next()
        .is_some_and(|authority| authority.ends_with(":80"))
    {
        "http"
    } else {
        "https"
    };
    let address = out.address(line, &format!("{scheme}://{rest}"));
    (Owner::of(address.host), address.url.ok())
}

fn collect_other(
    line: u32,
    key: &str,
    value: &str,
    list: Option<&[&str]>,
    out: &mut Collector<'_>,
) {
    if let Some(setting) = out.setting(line, &SETTINGS, key, list.unwrap_or(&[value])) {
        setting.is_list = list.is_some();
    } else if value.contains("://") {
        out.inert_address(line, value);
    } else if ["token", "secret", "password", "key"]
        .iter()
        .any(|word| key.to_ascii_lowercase().ends_with(word))
    {
        out.learn(value);
    }
}
