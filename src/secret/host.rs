//! A registry's host: the one part of its URL that reports show.

use std::cmp::Ordering;
use std::fmt;
use std::net::IpAddr;

use super::token_shape;

const MAX_LENGTH: usize = 260;

/// Two hosts are the same when they read the same, so `http://h` and `https://h` are one.
#[derive(Clone, Debug)]
pub struct Host {
    /// Lower case, with `:port` unless it is the scheme's default.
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

    /// From `name` or `name:port`. With no scheme to tell, both 80 and 443 count as the default.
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

    /// As `parse`, or `*.` and a domain, which stands for every name below that domain.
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

    /// Whether this name or wildcard stands for the host. With no port of its own, it has every port.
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

    /// Whether it is an address of the ranges that sandboxes put into `NO_PROXY`.
    pub fn is_private_address(&self) -> bool {
        matches!(self.address(), Some(IpAddr::V4(address)) if address.is_private() || address.is_link_local())
    }

    /// Whether the name is `domain` or one below it.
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

/// The segment of the path that is in a place where the vendor puts a token.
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
        // Cloudsmith: /TOKEN/owner/repository, where `public` and `basic` stand for none.
        [token, _, ..]
            if host.name() == "dl.cloudsmith.io" && !["public", "basic"].contains(&token) =>
        {
            Some(token)
        }
        [_, _, "auth", token, ..] if host.is_within("myget.org") => Some(token),
        ["priv", token, ..] if host.is_within("packagecloud.io") => Some(token),
        // conda: /t/TOKEN/channel, also below a prefix.
        _ => segments
            .windows(2)
            .find(|pair| pair[0] == "t")
            .map(|pair| pair[1]),
    }
}
