//! Finds the hosts and logins in the URLs of manifests and lock files. These files are large and
//! come in many formats, so they are searched for URLs instead of parsed.

use std::collections::BTreeSet;

use memchr::memmem::Finder;

use crate::model::Reach;
use crate::scan::Collector;
use crate::syntax::Problem;
use crate::syntax::text::lines;
use crate::text::encoding::percent_decode;

/// The key of the mappings found in manifests and lock files.
pub(super) const KEY: &str = "manifest";
/// The limit on hosts per file, because each can become a finding if the network is restricted.
const MAX_HOSTS: usize = 64;
/// Berry pins a tarball by its URL in percent-encoding, after this text.
const PIN: &str = "__archiveUrl=";
const CRATES_IO_INDEX: &str = "github.com/rust-lang/crates.io-index";

#[derive(Clone, Copy, PartialEq)]
enum Fetcher {
    Client,
    Git,
}

/// Collects the URLs that follow one of `keys` and that the client downloads itself. The key `""`
/// matches a URL with no key before it, and `"*"` matches any URL.
pub(super) fn downloads(text: &str, keys: &[&str], out: &mut Collector<'_>) -> Result<(), Problem> {
    collect(text, keys, Fetcher::Client, out);
    Ok(())
}

/// Collects the URLs that follow `key` and that git fetches. `key` is matched as in `downloads`.
pub(super) fn repositories(text: &str, key: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    collect(text, &[key], Fetcher::Git, out);
    Ok(())
}

fn collect(text: &str, keys: &[&str], fetcher: Fetcher, out: &mut Collector<'_>) {
    let mut seen = BTreeSet::new();
    let mut in_git_block = false;
    let (has_pins, scheme_end) = (text.contains(PIN), Finder::new("://"));
    for (line, content) in lines(text) {
        in_git_block = match content {
            "GIT" | "type = \"git\"" => true,
            "" => false,
            _ => in_git_block,
        };
        let pin = has_pins.then(|| content.split_once(PIN)).flatten();
        let pinned = pin.map(|(_, rest)| {
            let url = rest.split('&').next().unwrap_or(rest);
            format!("resolved {}", percent_decode(url))
        });
        let content = pinned.as_deref().unwrap_or(content);
        let Some(at) = scheme_end.find(content.as_bytes()) else {
            continue;
        };
        let after_scheme = &content[at + scheme_end.needle().len()..];
        // Nearly every URL of a lock file is on the public registry.
        let is_public = out.is_on_default_host(after_scheme) && !after_scheme.contains("://");
        if is_public || content.trim_start().starts_with('#') {
            continue;
        }
        for (key, url) in urls_with_keys(content) {
            let is_git = in_git_block || key == "git" || is_repository(url);
            let is_wanted = keys.contains(&key) || keys.contains(&"*");
            if !is_wanted || is_git != (fetcher == Fetcher::Git) || url.contains(CRATES_IO_INDEX) {
                continue;
            }
            if let Some(origin) = origin(url)
                && seen.len() < MAX_HOSTS
                && seen.insert(origin.clone())
            {
                out.mapping(line, KEY, &origin, Reach::Some);
                // Some vendors put the token in a registry's path.
                if !url.contains('@') && fetcher == Fetcher::Client {
                    out.inert_address(line, url);
                }
            }
        }
    }
}

/// Returns each URL in a line, with the key that precedes it.
fn urls_with_keys(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut last_word = "";
    let ends_word = |c: char| c.is_whitespace() || "\"',()[]".contains(c);
    line.split(ends_word).filter_map(move |word| {
        let Some(scheme_end) = word.find("://") else {
            // TOML needs no spaces in `name={git="…"}`.
            let key = word.rsplit('{').find(|part| !part.is_empty()).unwrap_or("");
            let bare = key.trim_matches(|c: char| !c.is_ascii_alphanumeric());
            if !bare.is_empty() {
                last_word = bare;
            }
            return None;
        };
        let is_in_scheme = |c: char| c.is_ascii_alphanumeric() || c == '+';
        let start = word[..scheme_end].trim_end_matches(is_in_scheme).len();
        Some((std::mem::take(&mut last_word), &word[start..]))
    })
}

fn is_repository(url: &str) -> bool {
    let address = url.split(['#', '?']).next().unwrap_or(url);
    url.starts_with("git") || address.ends_with(".git") || address.contains(".git@")
}

/// Reduces an HTTP or HTTPS URL to its scheme, login and host.
fn origin(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let scheme = scheme.rsplit('+').next()?;
    if !["http", "https"].contains(&scheme) {
        return None;
    }
    // A slash in a password would make half of the login look like the host. The scrubber detects
    // that from the rest of the URL, so the URL is kept whole.
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let port = authority.rsplit_once(':').map_or("", |(_, port)| port);
    if !authority.contains('@')
        && !port.is_empty()
        && path.contains('@')
        && port.parse::<u16>().is_err()
    {
        return Some(format!("{scheme}://{rest}"));
    }
    // A login that is a variable reference is not a secret, and a host that is one is unknown.
    let (login, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    match (login.contains(['$', '{']), host.contains(['$', '{', '#'])) {
        (_, true) => None,
        (true, _) => Some(format!("{scheme}://{host}/")),
        _ => Some(format!("{scheme}://{authority}/")),
    }
}
