//! Gives pip its tokens. No token goes into an index URL, because pip-compile and `pip config list`
//! print those URLs.
//!
//! pip expands variables in a constraints file, and reuses a URL's login for the whole host. The
//! projected constraints file therefore names one `find-links` page per host, which need not exist,
//! and every version of pip then sends the login with its first request. That matters because some
//! registries answer an anonymous request with a public package. Commands that read no constraints,
//! such as pip-compile, get the token from a `keyring` script after a 401.

use std::collections::BTreeMap;

use super::{CONF, CONSTRAINT, KEYRING, PIPFILE, REQUIREMENTS, VENV_CONF};
use crate::clients::python::TOKEN_USER;
use crate::clients::wrapper;
use crate::model::{Mapping, Scheme, SourceList};
use crate::projection::{Kept, Part, Projector, SandboxView, Token, TokenInput};
use crate::secret::{CleanUrl, Host};
use crate::text::env_name;
use crate::text::quote::quote_posix;

/// The start of the `keyring` script, which answers `keyring [--mode=creds --output=json] get
/// SERVICE [USER]` from `$login`, a percent-encoded `USER:PASSWORD`.
const KEYRING_START: &str = r#"decode() {
  while [ "$1" != "${1#*%??}" ]; do
    rest=${1#*%}
    printf "%s\\$(printf %o "0x${rest%"${rest#??}"}")" "${1%%\%*}"
    set -- "${rest#??}"
  done
  printf '%s\n' "$1"
}
service= login=
case "${1-} ${3-}" in "get "*) service=$2 ;; "--mode=creds get") service=$4 ;; esac
case $service/ in
"#;
const KEYRING_END: &str = r#"esac
if [ -n "$login" ] && [ "$1" = get ]; then
  decode "${login#*:}"
  exit
elif [ -n "$login" ]; then
  printf '{"username": "%s", "password": "%s"}\n' "${login%%:*}" "${login#*:}" | sed 's/%/\\u00/g'
  exit
fi
"#;

/// Returns how tokens can be passed to pip, which needs either a constraints file or a wrapper.
pub(super) fn channel(view: &SandboxView<'_>) -> TokenInput {
    match CONSTRAINT.fits(view.request.dir) || wrapper::can_wrap(view) {
        true => TokenInput::InUrl("@:+="),
        false => TokenInput::None,
    }
}

/// Returns an index URL with the login's user name, which pip before 26 needs to query a keyring.
/// The name is omitted if it may be the secret.
pub(super) fn url_with_user<'a>(view: &SandboxView<'a>, kept: &Kept<'a>) -> Vec<Part> {
    let (Some(url), Some(host), Some(token)) = (kept.url(), &kept.mapping.host, &kept.token) else {
        return vec![Part::text(kept.spelled())];
    };
    let mut logins = view.logins(view.source_of(kept.mapping.entry), host);
    let user = token.user_in_url(TOKEN_USER);
    if user.variable().is_some() && logins.any(|login| login.scheme != Scheme::Password) {
        return vec![Part::text(kept.spelled())];
    }
    let (scheme, rest) = url.split_for_login();
    vec![Part::text(scheme), user, Part::Text(format!("@{rest}"))]
}

/// A token for pip, with its host and the first index URL that uses it.
struct IndexLogin<'a> {
    host: &'a Host,
    url: &'a CleanUrl,
    token: Token,
}

impl IndexLogin<'_> {
    fn variable(&self) -> String {
        let (host, path) = (env_name(self.host.as_str()), env_name(&self.token.path));
        format!("PYPI_LOGIN_{host}{path}")
    }

    /// Returns the URL of `path` on this host, with the login as a variable reference for a
    /// constraints file.
    fn in_url(&self, path: &str) -> String {
        let (scheme, _) = self.url.split_for_login();
        format!("{scheme}${{{}}}@{}{path}/", self.variable(), self.host)
    }
}

/// Exports the logins for the user's indexes and the project's.
pub(super) fn export<'a>(projector: &mut Projector<'a>, kept: &[Kept<'a>]) {
    let view = projector.view;
    let mut tokens = Vec::from_iter(kept.iter().map(|kept| (kept.mapping, kept.token.clone())));
    for mapping in projects_indexes(view) {
        tokens.push((mapping, projector.token_for(mapping, channel(view))));
    }
    let mut logins: BTreeMap<(&Host, String), IndexLogin<'_>> = BTreeMap::new();
    for (mapping, token) in tokens {
        if let (Some(host), Some(url), Some(token)) = (&mapping.host, mapping.url(), token) {
            let place = logins.entry((host, token.path.clone()));
            place.or_insert(IndexLogin { host, url, token });
        }
    }
    let logins = Vec::from_iter(logins.into_values());
    if logins.is_empty() {
        return;
    }
    for login in &logins {
        let user = login.token.user_in_url(TOKEN_USER);
        let value = vec![user, Part::text(":"), login.token.part()];
        projector.export(&login.variable(), value);
    }
    if CONSTRAINT.fits(view.request.dir)
        && let Some(users) = users_constraints(view)
    {
        projector.provide(&CONSTRAINT, &(users + &pages(&logins)));
    }
    if wrapper::answer_before(projector, KEYRING, &keyring_script(&logins)) {
        projector.export_text("PIP_KEYRING_PROVIDER", "subprocess");
    }
}

/// The private indexes that the project's files name.
pub(super) fn projects_indexes<'a>(view: &SandboxView<'a>) -> Vec<&'a Mapping> {
    let sources = view.project_sources(&[&VENV_CONF, &REQUIREMENTS, &PIPFILE]);
    sources.mappings().filter(|own| own.is_private).collect()
}

/// Renders the constraints lines that give pip its logins. pip keeps one login per host, so if a
/// host has several, each index is listed again with its own.
fn pages(logins: &[IndexLogin<'_>]) -> String {
    let mut text = String::new();
    for of_host in logins.chunk_by(|a, b| a.host == b.host) {
        let page = format!("{}/registry-preflight", of_host[0].token.path);
        text += &format!("--find-links {}\n", of_host[0].in_url(&page));
        for login in of_host.iter().filter(|_| of_host.len() > 1) {
            text += &format!("--extra-index-url {}\n", login.in_url(login.url.path()));
        }
    }
    text
}

/// Renders lines that include the user's own constraints files, because `PIP_CONSTRAINT` overrides
/// that setting. Returns `None` if pip would lose a file whose path cannot be projected.
fn users_constraints(view: &SandboxView<'_>) -> Option<String> {
    let mut sources = view.users_sources(&[&CONF]);
    sources.extend(view.project_sources(&[&VENV_CONF]));
    let setting = sources.settings().rfind(|own| own.key == "constraint");
    let Some(setting) = setting.filter(|_| !view.outside.is_set(CONSTRAINT.variable)) else {
        return Some(String::new());
    };
    let workdir = view.outside.workdir;
    let paths = setting.values.iter().map(|own| workdir.join(own.as_str()));
    let readable = paths.filter(|path| view.policy.file(path, path).is_none());
    let lines =
        readable.map(|path| format!("--constraint {}\n", quote_posix(&path.to_string_lossy())));
    (setting.can_be_carried() || view.hides(setting.entry)).then(|| lines.collect())
}

/// Builds the `keyring` script. pip queries it for an index URL and then for the host, so longer
/// paths are matched first.
fn keyring_script(logins: &[IndexLogin<'_>]) -> String {
    let mut cases = String::new();
    for login in logins.iter().rev() {
        let (scheme, host) = (login.url.split_for_login().0, login.host);
        let place = quote_posix(&format!("{host}{}/", login.token.path));
        let variable = login.variable();
        cases += &format!("  {scheme}{place}* | {place}) login=${{{variable}-}} ;;\n");
    }
    [KEYRING_START, &cases, KEYRING_END].concat()
}
