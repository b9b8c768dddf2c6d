//! The URL scrubber, which separates a registry URL from the credentials in it.
//!
//! Guarantee: a URL from a source becomes a `CleanUrl` only through `scrub`, which removes the
//! credentials and rejects a URL that may hold a secret elsewhere.

use std::sync::LazyLock;

use url::Url;

use super::template::{Piece, Syntax, Variables};
use super::{Host, Secret, token_shape};
use crate::text::encoding::{has_only_valid_escapes, percent_decode};

const MAX_URL_BYTES: usize = 2048;
/// The placeholder for an unexpanded variable while a URL is being parsed.
const HOLE: char = '\u{0}';

/// A URL that is safe to write to a projection: it has no credentials, query, fragment, variable or
/// token-like path segment. It has no `Display`, because reports show only hosts.
#[derive(Clone, PartialEq)]
pub struct CleanUrl {
    spelled: String,
    normal: String,
}

impl CleanUrl {
    /// A URL that never resolves, for a client that must not fall back to its default registry.
    pub fn dead_end() -> &'static Self {
        static DEAD_END: LazyLock<CleanUrl> = LazyLock::new(|| CleanUrl {
            spelled: "https://refused.invalid/".to_owned(),
            normal: "https://refused.invalid/".to_owned(),
        });
        &DEAD_END
    }

    /// The URL as the user wrote it, without the credentials.
    pub fn spelled(&self) -> &str {
        &self.spelled
    }

    /// The normalised URL: lower-case host, no default port, and a trailing slash.
    pub fn normal(&self) -> &str {
        &self.normal
    }

    /// Whether the URL uses an unencrypted scheme, `http` or `git`.
    pub fn is_plain_text(&self) -> bool {
        let scheme = self.normal.split(':').next().unwrap_or_default();
        matches!(scheme.rsplit('+').next(), Some("http" | "git"))
    }

    /// The URL's path without a trailing slash, so the root is the empty string.
    pub fn path(&self) -> &str {
        let rest = self.normal.split_once("://").map_or("", |(_, rest)| rest);
        rest.find('/')
            .map_or("", |at| rest[at..].trim_end_matches('/'))
    }

    /// Splits the URL after `://`, where credentials would be inserted.
    pub fn split_for_login(&self) -> (&str, &str) {
        self.spelled
            .split_at(self.spelled.find("://").map_or(0, |at| at + 3))
    }
}

/// The reason why a URL cannot safely be written to a projection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Malformed,
    Query,
    Fragment,
    UnsetVariable,
    VariableInPath,
    TokenInPath,
    HostInPath,
    HoldsSecret,
    /// The mapping has a name, or a keyword in place of a URL, that failed validation.
    BadName,
}

/// The result of `scrub`: a URL split into its safe parts and its secrets. It has no `Debug`,
/// because it holds secrets.
pub struct Scrubbed {
    pub host: Option<Host>,
    pub url: Result<CleanUrl, Flaw>,
    pub login: Option<UserInfo>,
    /// A probable token found in the path, in the query or in malformed credentials.
    pub stray_secret: Option<Secret>,
}

/// The `user:password` part of a URL, percent-decoded, with NUL in place of each variable.
pub struct UserInfo {
    pub user: String,
    pub password: String,
    /// The variable that supplies the whole password, or the whole user name if there is no
    /// password.
    pub variable: Option<String>,
    /// The part of the credentials that must be kept out of all output.
    pub secret: Secret,
}

impl Scrubbed {
    fn unusable(flaw: Flaw) -> Self {
        Self {
            host: None,
            url: Err(flaw),
            login: None,
            stray_secret: None,
        }
    }
}

/// Splits a URL into its host, a clean URL and any secrets. `env` has the variables that may be
/// expanded. `is_trusted` selects the hosts whose URL paths are not checked for tokens.
pub fn scrub(
    value: &str,
    syntax: Syntax,
    env: &dyn Variables,
    is_trusted: &dyn Fn(&Host) -> bool,
) -> Scrubbed {
    if value.len() > MAX_URL_BYTES * 4 || value.contains(HOLE) {
        return Scrubbed::unusable(Flaw::Malformed);
    }
    let (text, login_variable) = fill_host(&syntax.split(value), env);
    let Some((scheme, rest)) = text
        .split_once("://")
        .filter(|(scheme, _)| is_scheme(scheme))
    else {
        return Scrubbed::unusable(if text.contains(HOLE) {
            Flaw::UnsetVariable
        } else {
            Flaw::Malformed
        });
    };
    let (authority, tail) = rest.split_at(rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len()));
    if has_misplaced_at_sign(tail) {
        let before_host = rest.rsplit_once('@').map(|(login, _)| Secret::new(login));
        return Scrubbed {
            stray_secret: before_host,
            ..Scrubbed::unusable(Flaw::HostInPath)
        };
    }
    let (userinfo, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    // Over SSH the user name is part of the address, and `git` is no secret.
    let keeps_user = scheme.ends_with("ssh") && userinfo == "git";
    let login = (!keeps_user)
        .then(|| login(userinfo, address, login_variable))
        .flatten();
    let bare_scheme = scheme.rsplit('+').next().unwrap_or(scheme);
    let host = Host::of(bare_scheme, address);
    let is_local = bare_scheme == "file" && authority.is_empty();
    let (flaw, stray_secret) = match &host {
        None if address.contains(HOLE) => (Some(Flaw::UnsetVariable), None),
        None if !is_local => (Some(Flaw::Malformed), None),
        _ => inspect_tail(tail, host.as_ref(), host.as_ref().is_some_and(is_trusted)),
    };
    let spelled = [
        scheme,
        "://",
        if keeps_user { authority } else { address },
        tail,
    ]
    .concat();
    Scrubbed {
        url: flaw.map_or_else(|| finish(spelled), Err),
        host,
        login,
        stray_secret,
    }
}

/// Expands the variables in a URL's scheme and host, and replaces every other variable with `HOLE`.
/// Also returns the name of the last variable in the credentials.
fn fill_host<'a>(pieces: &[Piece<'a>], env: &dyn Variables) -> (String, Option<&'a str>) {
    let (mut text, mut login_variable) = (String::new(), None);
    let last_at_sign = pieces
        .iter()
        .rposition(|piece| matches!(piece, Piece::Text(text) if text.contains('@')));
    for (index, piece) in pieces.iter().enumerate() {
        let after_scheme = text.split_once("://").map(|(_, rest)| rest);
        let in_path = after_scheme.is_some_and(|rest| rest.contains(['/', '?', '#']));
        let login_goes_on = |piece: &Piece<'_>| matches!(piece, Piece::Text(text) if !text.split('@').next().unwrap_or_default().contains('/'));
        let in_login = after_scheme.is_some()
            && last_at_sign.is_some_and(|at| at > index && login_goes_on(&pieces[at]));
        match (piece, piece.expand(env)) {
            (Piece::Text(plain), _) => text.push_str(plain),
            (Piece::Variable { name, .. }, _) if in_login && !in_path => {
                login_variable = Some(*name);
                text.push(HOLE);
            }
            (_, Some(value)) if !in_path => match value.trim_end_matches('/').find(['/', '?', '#'])
            {
                // The variable supplies the host but continues into a path, which may be secret.
                Some(end) if after_scheme.is_some() && !value.contains('@') => {
                    text.extend([&value[..end], "/\0"])
                }
                _ => text.push_str(value),
            },
            _ => text.push(HOLE),
        }
    }
    (text, login_variable)
}

fn is_scheme(scheme: &str) -> bool {
    let transport = ["sparse+", "registry+", "git+"]
        .iter()
        .find_map(|kind| scheme.strip_prefix(kind))
        .unwrap_or(scheme);
    let known = [
        "https",
        "http",
        "file",
        "ssh",
        "git",
        "s3",
        "gcs",
        "gs",
        "oci",
        "artifactregistry",
    ];
    known
        .iter()
        .any(|known| known.eq_ignore_ascii_case(transport))
}

/// Whether an `@` follows the authority, which suggests a password with an unescaped `/`. An `@`
/// that marks an npm scope or an Azure feed's view does not count.
fn has_misplaced_at_sign(tail: &str) -> bool {
    let (path, query) = tail.split_once(['?', '#']).unwrap_or((tail, ""));
    let is_host = |(before, after): (&str, &str)| {
        let is_view = ["local", "prerelease", "release"]
            .iter()
            .any(|view| view.eq_ignore_ascii_case(after));
        after.contains(['.', ':', '@'])
            || !(before.is_empty() || is_view || path.contains("/_packaging/"))
    };
    query.contains('@')
        || path
            .split('/')
            .filter_map(|segment| segment.split_once('@'))
            .any(is_host)
}

fn login(userinfo: &str, address: &str, variable: Option<&str>) -> Option<UserInfo> {
    let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
    let user_is_token = ["", "x-oauth-basic"].contains(&password) || token_shape::is_token(user);
    let secret = if user_is_token && !user.is_empty() {
        user
    } else {
        password
    };
    if secret.is_empty() {
        return None;
    }
    let guarded = if password.is_empty() && address.to_lowercase().contains(&user.to_lowercase()) {
        // A user name that also appears in the host is public, and must not trigger the guard.
        String::new()
    } else if user_is_token && !password.is_empty() {
        format!("{password}:{user}")
    } else {
        secret.to_owned()
    };
    Some(UserInfo {
        user: percent_decode(user).into_owned(),
        password: percent_decode(password).into_owned(),
        variable: variable.filter(|_| secret == "\0").map(str::to_owned),
        secret: Secret::new(guarded),
    })
}

/// Checks the path, query and fragment of a URL. Returns the reason to reject the URL, and any
/// secret found there.
fn inspect_tail(
    tail: &str,
    host: Option<&Host>,
    is_trusted: bool,
) -> (Option<Flaw>, Option<Secret>) {
    if let Some((_, query)) = tail.split_once('?') {
        let names_a_secret = |key: &str| {
            ["token", "key", "secret", "pass", "auth", "sig"]
                .iter()
                .any(|word| key.to_lowercase().contains(word))
        };
        let secret = query
            .split('&')
            .filter_map(|pair| pair.split_once('='))
            .find(|(key, value)| names_a_secret(key) && !value.contains(HOLE));
        return (
            Some(Flaw::Query),
            secret.map(|(_, value)| Secret::new(value)),
        );
    }
    let path = percent_decode(tail);
    let segments: Vec<&str> = path
        .split('/')
        .filter(|segment| !segment.is_empty())
        .collect();
    let vendor_token = match host.and_then(|host| super::host::vendor_place(host, &segments)) {
        None => segments
            .iter()
            .copied()
            .find(|segment| token_shape::has_vendor_prefix(segment)),
        placed => placed,
    };
    let flaw = match vendor_token {
        _ if tail.contains('#') => Flaw::Fragment,
        _ if tail.contains([HOLE, '$']) => Flaw::VariableInPath,
        _ if tail.contains([';', '=']) => Flaw::Query,
        // NuGet expands `%NAME%`.
        _ if !has_only_valid_escapes(tail) => Flaw::VariableInPath,
        _ if tail.contains("://") || path.contains(char::is_control) => Flaw::Malformed,
        _ if is_trusted => return (None, None),
        Some(token) => return (Some(Flaw::TokenInPath), Some(Secret::new(token))),
        None if segments
            .iter()
            .any(|segment| token_shape::is_token(segment)) =>
        {
            Flaw::TokenInPath
        }
        None => return (None, None),
    };
    (Some(flaw), None)
}

fn finish(spelled: String) -> Result<CleanUrl, Flaw> {
    let is_unsafe =
        |c: char| c.is_control() || c.is_whitespace() || "\"'`\\<>{}|,^\u{FFFD}".contains(c);
    if spelled.len() > MAX_URL_BYTES || spelled.contains(is_unsafe) {
        return Err(Flaw::Malformed);
    }
    let mut normal = String::from(Url::parse(&spelled).map_err(|_| Flaw::Malformed)?);
    if !normal.ends_with('/') {
        normal.push('/');
    }
    Ok(CleanUrl { spelled, normal })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubbed(value: &str) -> Scrubbed {
        let env = [
            ("HOST", "h.test"),
            ("BASE", "https://h.test/a"),
            ("TAIL", "/secret"),
            ("PW", "a/b"),
        ];
        scrub(value, Syntax::Npm, &env, &|_| false)
    }

    #[test]
    fn urls_are_normalised_and_lose_their_credentials() {
        for (value, normal) in [
            ("HTTPS://ada:p@ss@H.test:443/a", "https://h.test/a/"),
            ("https://${HOST}/@acme/", "https://h.test/@acme/"),
            ("${BASE}/b", "https://h.test/a/b/"),
            ("https://ada:${PW}@h.test", "https://h.test/"),
            (
                "https://h.test/o/_packaging/feed@Local/",
                "https://h.test/o/_packaging/feed@Local/",
            ),
            ("ssh://git@h.test/index", "ssh://git@h.test/index/"),
        ] {
            assert_eq!(
                scrubbed(value).url.as_ref().map(CleanUrl::normal),
                Ok(normal)
            );
        }
    }

    #[test]
    fn a_rejected_url_reports_its_flaw_and_only_a_safe_host() {
        for (value, flaw, has_host) in [
            ("https://h.test/?k=v", Flaw::Query, true),
            ("https://h.test/a;jsessionid=1", Flaw::Query, true),
            ("https://h.test#x", Flaw::Fragment, true),
            ("https://h.test/${HOST}", Flaw::VariableInPath, true),
            ("https://h.test${TAIL}", Flaw::VariableInPath, true),
            ("https://${PW}/", Flaw::VariableInPath, true),
            ("https://h.test/t/abc/main", Flaw::TokenInPath, true),
            ("https://h.test/a\nb=c", Flaw::Query, true),
            ("https://${UNSET}/", Flaw::UnsetVariable, false),
            ("https://ada:12/x@h.test/", Flaw::HostInPath, false),
            ("https://tok#en@h.test/", Flaw::HostInPath, false),
            ("https://tok/en@nexus/", Flaw::HostInPath, false),
            ("h.test", Flaw::Malformed, false),
        ] {
            let found = scrubbed(value);
            assert_eq!(
                (found.url.err(), found.host.is_some()),
                (Some(flaw), has_host),
                "{value}"
            );
        }
    }
}
