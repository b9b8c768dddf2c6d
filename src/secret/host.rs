//! A registry's host, which is the only part of its URL that reports show.
//!
//! Guarantee: a `Host` holds only a validated name or IP address and a port, with no credentials,
//! path or query.

use std::cmp::Ordering;
use std::fmt;
use std::net::IpAddr;

use super::token_shape;

const MAX_LENGTH: usize = 260;

/// A validated host name and port that is safe to print. Hosts are compared by their printed form,
/// so `http://h` and `https://h` have the same host.
#[derive(Clone, Debug)]
pub struct Host {
    /// The printed form: the lower-case name, with `:port` unless the port is the scheme's default.
    label: String,
    name_length: usize,
    port: u16,
}

impl Host {
    pub(super) fn of(scheme: &str, authority: &str) -> Option<Self> {
        if token_shape::is_misplaced_token(authority) {
            return None;
        }
        let url = url::Url::parse(&format!("{scheme}://{authority}/")).ok()?;
        let name = url.host_str()?.to_ascii_lowercase();
        let is_plain = name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._[]:".contains(&byte));
        if name.is_empty() || name.len() > MAX_LENGTH || !is_plain {
            return None;
        }
        let name_length = name.len();
        let port = url
            .port_or_known_default()
            .unwrap_or(if url.scheme() == "ssh" { 22 } else { 443 });
        let label = match url.port() {
            Some(port) => format!("{name}:{port}"),
            None => name,
        };
        Some(Self {
            label,
            name_length,
            port,
        })
    }

    /// Parses `name` or `name:port`. There is no scheme, so both 80 and 443 count as the default
    /// port.
    pub fn parse(authority: &str) -> Option<Self> {
        if authority.contains(['/', '\\', '@', '?', '#', '%'])
            || authority.contains(char::is_whitespace)
        {
            return None;
        }
        let scheme = if authority.ends_with(":80") {
            "http"
        } else {
            "https"
        };
        Self::of(scheme, authority)
    }

    /// Wraps a lower-case host name that is a constant of this program, and needs no check.
    pub fn fixed(name: &'static str) -> Self {
        Self {
            label: name.to_owned(),
            name_length: name.len(),
            port: 443,
        }
    }

    /// Parses a host, or a wildcard `*.domain` that matches every subdomain.
    pub fn parse_pattern(text: &str) -> Option<Self> {
        let Some(domain) = text.strip_prefix("*.") else {
            return Self::parse(text);
        };
        let domain = Self::parse(domain)?;
        Some(Self {
            label: format!("*.{domain}"),
            name_length: domain.name_length + 2,
            port: domain.port,
        })
    }

    /// Whether this name or wildcard matches `host`. Without an explicit port, it matches every
    /// port.
    pub fn covers(&self, host: &Self) -> bool {
        let has_name = match self.name().strip_prefix('*') {
            Some(suffix) => host.name().ends_with(suffix),
            None => host.name() == self.name(),
        };
        has_name && (!self.has_own_port() || self.port == host.port)
    }

    pub fn as_str(&self) -> &str {
        &self.label
    }

    pub fn name(&self) -> &str {
        &self.label[..self.name_length]
    }

    /// The port that a client connects to.
    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn has_own_port(&self) -> bool {
        self.label.len() > self.name_length
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.name().trim_matches(['[', ']']).parse().ok()
    }

    pub fn is_loopback(&self) -> bool {
        self.is_within("localhost") || self.address().is_some_and(|address| address.is_loopback())
    }

    /// Whether the host is a private or link-local IPv4 address. Sandboxes put these ranges in
    /// `NO_PROXY`.
    pub fn is_private_address(&self) -> bool {
        matches!(self.address(), Some(IpAddr::V4(address)) if address.is_private() || address.is_link_local())
    }

    /// Whether the host is `domain` or one of its subdomains.
    pub fn is_within(&self, domain: &str) -> bool {
        let rest = self.name().trim_end_matches('.').strip_suffix(domain);
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.label)
    }
}

impl PartialEq for Host {
    fn eq(&self, other: &Self) -> bool {
        self.label == other.label
    }
}

impl Eq for Host {}

impl PartialOrd for Host {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Host {
    fn cmp(&self, other: &Self) -> Ordering {
        self.label.cmp(&other.label)
    }
}

/// Returns the URL path segment in which a known registry vendor puts its token, if the URL has
/// that layout.
pub(super) fn vendor_place<'a>(host: &Host, segments: &[&'a str]) -> Option<&'a str> {
    let is_api = |word: &str| {
        [
            "simple", "pypi", "npm", "ruby", "go", "maven", "nuget", "cargo", "v3",
        ]
        .contains(&word)
    };
    match *segments {
        // Gemfury: /TOKEN/account. The account alone is public.
        [token, account, ..] if host.is_within("fury.io") && !is_api(token) && !is_api(account) => {
            Some(token)
        }
        // Cloudsmith: /TOKEN/owner/repository, where `public` and `basic` mean that there is no
        // token.
        [token, _, ..]
            if host.name() == "dl.cloudsmith.io" && !["public", "basic"].contains(&token) =>
        {
            Some(token)
        }
        [_, _, "auth", token, ..] if host.is_within("myget.org") => Some(token),
        ["priv", token, ..] if host.is_within("packagecloud.io") => Some(token),
        // conda: /t/TOKEN/channel, possibly after a path prefix.
        _ => segments
            .windows(2)
            .find(|pair| pair[0] == "t")
            .map(|pair| pair[1]),
    }
}
