//! Interprets the keys of an npmrc as mappings, logins and settings.

use std::collections::{HashMap, HashSet};

use super::keys::{ALWAYS_AUTH, SETTINGS, VARIABLE_PREFIX, is_known};
use crate::clients::logins::is_named_like_a_secret;
use crate::model::{Mapping, Owner, Reach, Scheme};
use crate::scan::{Collector, keys_of};
use crate::secret::{CleanUrl, Flaw, Label};
use crate::syntax::{Problem, npmrc, yarnrc};

const SECRET_FIELDS: [(&str, Scheme); 5] = [
    ("_authToken", Scheme::Bearer),
    ("_auth", Scheme::Pair),
    ("_password", Scheme::EncodedPassword),
    ("password", Scheme::Unknown),
    ("key", Scheme::Unknown),
];

/// One npmrc key and its value. The value may be a secret, so the type does not implement `Debug`.
#[derive(Default)]
struct NpmrcPair<'a> {
    pub line: u32,
    pub key: &'a str,
    pub value: &'a str,
    /// All of the key's values, if the key is a list.
    pub list: Option<&'a [&'a str]>,
    /// The `username` that is set for the same registry.
    pub user: &'a str,
}

pub fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let entries: Vec<npmrc::NpmrcLine<'_>> = npmrc::parse(text).collect();
    let in_effect = in_effect(&entries, out);
    let mut lists: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut users: HashMap<&str, &str> = HashMap::new();
    for entry in entries.iter().filter(|entry| !entry.in_section) {
        if entry.is_list_item || lists.contains_key(entry.key.as_str()) {
            lists.entry(&entry.key).or_default().push(&entry.value);
        }
        if let Some(prefix) = entry.key.strip_suffix("username") {
            users.insert(prefix, &entry.value);
        }
    }
    for (index, entry) in entries.iter().enumerate() {
        // npm treats a key without a value as `true`, but the key may be a pasted token.
        if entry.raw_value.is_empty() && entry.value == "true" && !is_known(&entry.key) {
            out.ignoring_if(entry.in_section, |out| out.leave_out(entry.line));
            continue;
        }
        let registry = entry.key.strip_suffix("_password");
        let user = registry.and_then(|prefix| users.get(prefix));
        let repaired = with_rest_of_login(entry);
        let pair = NpmrcPair {
            line: entry.line,
            key: &entry.key,
            value: repaired.as_deref().unwrap_or(&entry.value),
            list: lists.get(entry.key.as_str()).map(Vec::as_slice),
            user: user.copied().unwrap_or_default(),
        };
        out.ignoring_if(!in_effect.contains(&index), |out| collect_pair(&pair, out));
    }
    Ok(())
}

/// Restores the rest of a URL that a `#` or `;` in its password cut short, so that half of the
/// login is not mistaken for the host.
fn with_rest_of_login(entry: &npmrc::NpmrcLine<'_>) -> Option<String> {
    let rest = entry.raw_value.strip_prefix(&entry.value)?;
    let cut_off = rest.split(char::is_whitespace).next()?;
    let is_login = cut_off.contains('@') && entry.value.contains("://");
    is_login.then(|| format!("{}#{cut_off}", entry.value))
}

/// Returns the indexes of the npmrc entries that take effect. For a repeated key, the last entry
/// wins. Among keys that are equal after variable expansion, the one whose first occurrence is
/// latest wins.
fn in_effect(entries: &[npmrc::NpmrcLine<'_>], out: &mut Collector<'_>) -> HashSet<usize> {
    let mut last_of_spelling: HashMap<&str, usize> = HashMap::new();
    let mut spellings: HashMap<String, &str> = HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        if !entry.in_section && last_of_spelling.insert(&entry.key, index).is_none() {
            let expanded = out.expand(&entry.key).unwrap_or_else(|| entry.key.clone());
            spellings.insert(expanded, &entry.key);
        }
    }
    HashSet::from_iter(spellings.values().map(|own| last_of_spelling[own]))
}

pub fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let name = out.variable();
    let mut key = name[VARIABLE_PREFIX.len()..].to_owned();
    if !key.starts_with("//") {
        // An underscore at the start stays, as in `_auth`.
        let (start, rest) = key.split_at(usize::from(key.starts_with('_')));
        key = format!("{start}{}", rest.replace('_', "-").to_ascii_lowercase());
    }
    // `npm run` sets many minor settings as variables itself, so those are ignored.
    if !keys_of(SETTINGS[1]).any(|(minor, kind)| minor == key && !kind.is_about_a_proxy()) {
        collect_plain(0, &key, value.trim(), out);
    }
    Ok(())
}

pub fn collect_plain(line: u32, key: &str, value: &str, out: &mut Collector<'_>) {
    let pair = NpmrcPair {
        line,
        key,
        value,
        ..NpmrcPair::default()
    };
    collect_pair(&pair, out);
}

fn collect_pair(pair: &NpmrcPair<'_>, out: &mut Collector<'_>) {
    let (line, key, value) = (pair.line, pair.key, pair.value);
    let (prefix, field) = key.rsplit_once(':').unwrap_or(("", key));
    let scope = out
        .expand(prefix)
        .filter(|prefix| prefix.starts_with('@') && !prefix.contains(['/', ':']));
    let secret_field = SECRET_FIELDS
        .into_iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(field));
    match (field, scope.as_deref(), secret_field) {
        ("registry", ..) if value.is_empty() => {}
        ("registry", ..) if key == field => _ = out.mapping(line, "registry", value, Reach::All),
        ("registry", Some(scope), _) => _ = scoped_mapping(line, "registry", scope, value, out),
        ("keyfile" | "tokenHelper" | "tokenhelper", scope, _) if !value.is_empty() => {
            let (owner, url) = owner(line, prefix, scope, out);
            out.credential_elsewhere(line, owner).url = url;
        }
        (ALWAYS_AUTH, ..) if prefix.starts_with("//") => collect_keyed_flag(pair, prefix, out),
        // The user name is read with its password, and no client reads the other keys from a file.
        ("username" | "email" | "lastUpdateCheck" | "userconfig" | "globalconfig", ..) => {}
        (_, scope, Some((known, scheme))) => {
            let (owner, url) = owner(line, prefix, scope, out);
            if known != field || known == "password" || owner == Owner::Unknown {
                out.inert_secret(line, value, owner);
            } else if let Some(login) = out.password(line, known, pair.user, value, owner) {
                login.sent_as(scheme).url = url;
            }
        }
        _ => collect_other(pair, out),
    }
}

fn collect_keyed_flag(pair: &NpmrcPair<'_>, prefix: &str, out: &mut Collector<'_>) {
    let (_, url) = owner(pair.line, prefix, None, out);
    let Some(key) = url.and_then(|url| Label::name(key_of(&url))) else {
        return out.leave_out(pair.line);
    };
    if let Some(setting) = out.setting(pair.line, &SETTINGS, ALWAYS_AUTH, &[pair.value]) {
        setting.name = key;
    }
}

/// Returns the `//host/path/` prefix under which an npmrc stores a registry's login.
pub fn key_of(url: &CleanUrl) -> &str {
    url.normal().split_once(':').map_or("", |(_, key)| key)
}

/// Records a mapping for `scope`, which starts with `@`. The mapping is marked as flawed if the
/// scope cannot be written back as an npmrc key.
pub fn scoped_mapping<'a>(
    line: u32,
    key: &'static str,
    scope: &str,
    url: &str,
    out: &'a mut Collector<'_>,
) -> &'a mut Mapping {
    let mapping = out.mapping(line, key, url, Reach::Some);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if scope[1..].chars().all(is_plain) {
        mapping.scoped(scope).named(Some(scope));
    } else {
        mapping.target = Err(Flaw::BadName);
    }
    mapping
}

/// Returns the owner of the credential under an npmrc key such as `//host/path/:_authToken`, and
/// the URL in that key.
pub fn owner(
    line: u32,
    prefix: &str,
    scope: Option<&str>,
    out: &mut Collector<'_>,
) -> (Owner, Option<CleanUrl>) {
    if prefix.is_empty() {
        return (Owner::Default, None);
    }
    let bare = prefix
        .trim_start_matches("https:")
        .trim_start_matches("http:");
    let keyed = bare.split(":@").next().unwrap_or_default();
    let Some(rest) = keyed.strip_prefix("//") else {
        return (scope.map_or(Owner::Unknown, Owner::named), None);
    };
    let authority = rest.split('/').next().unwrap_or_default();
    let is_plain_text = authority.ends_with(":80");
    let scheme = if is_plain_text { "http" } else { "https" };
    let address = out.address(line, &format!("{scheme}://{rest}"));
    (Owner::of(address.host), address.url.ok())
}

fn collect_other(pair: &NpmrcPair<'_>, out: &mut Collector<'_>) {
    let (line, key, value, list) = (pair.line, pair.key, pair.value, pair.list);

    if (is_named_like_a_secret(key) && value.parse::<bool>().is_err()) || key == "otp" {
        out.learn(value);
    }
    if let Some(setting) = out.setting(line, &SETTINGS, key, list.unwrap_or(&[value])) {
        setting.is_list = list.is_some();
    } else if value.contains("://") {
        out.inert_address(line, value);
    }
}

/// Reads Yarn 1's `.yarnrc`, which has npm's keys in a different syntax.
pub fn collect_yarnrc(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let read = |pair: &crate::syntax::Pair, out: &mut Collector<'_>| {
        // `--install.ignore-scripts true` is a flag for every install. No npmrc can give Yarn a flag.
        let key = pair.key.trim_start_matches("--install.");
        let key = key.trim_start_matches("--");
        let is_unknown_flag = key != pair.key && !is_known(key);
        if is_unknown_flag {
            out.leave_out(pair.line);
        }
        out.ignoring_if(is_unknown_flag, |out| {
            collect_plain(pair.line, key, &pair.value, out)
        });
    };
    out.last_of_each(&yarnrc::parse(text)?, |pair| pair.key.as_str(), read);
    Ok(())
}
