//! The requests that `--online` sends to a registry, and their results. Only `secret::gate` can
//! send a request.

use std::net::IpAddr;
use std::time::Duration;

use super::{Client, Ecosystem, Entry, LoginValue};
use crate::secret::{Host, Label, Secret};

/// A private registry from the user's own files that `--online` tests, and how its client connects
/// to it.
pub struct Registry {
    pub host: Host,
    pub ecosystem: Ecosystem,
    /// The client whose login is tested. Another client may have another login for the same URL.
    pub client: &'static Client,
    /// Whether the project uses a different client, which has its own entry for this host.
    pub is_spare: bool,
    /// The mapping that names the registry, or its login if there is no mapping.
    pub entry: Entry,
    /// The entry that holds the registry's login.
    pub login_entry: Option<Entry>,
    pub login: Sending,
    pub connection: Connection,
    /// The requests that may show whether the login is accepted, the most informative first. Each
    /// is below the registry's own URL.
    pub questions: Vec<Question>,
    /// The command that renews the registry's login, if the vendor is known.
    pub renewal: Option<String>,
}

/// One HTTP request that `--online` may send to test a login.
pub struct Question {
    pub url: String,
    pub topic: Topic,
}

/// What a request asks for, which decides what a refusal means.
#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    /// A file that the project's lock file takes from this very registry.
    Download,
    /// A package that the project depends on. It may come from another registry.
    Dependency,
    /// A package or a listing that the user may never ask for, and may have no right to.
    Guess,
    /// A page that names no package, such as the account's or the registry's own description.
    Service,
}

/// Which `Authorization` header a request has.
#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    User,
    /// The request is anonymous, with no `Authorization` header.
    Stranger,
    /// A made-up login under a made-up name, to see how the registry answers a wrong one.
    WrongLogin,
}

/// The login that `--online` sends to a registry, or why it sends none.
pub enum Sending {
    Login(LoginValue),
    /// The user's files have no login for the registry.
    Nothing,
    /// A login exists but is not sent. The text is a clause that says why.
    Withheld(&'static str),
}

/// What a client's own settings add to the machine's trust store and proxy rules.
#[derive(Default)]
pub struct Connection {
    /// Extra CA certificates in PEM format. Empty if only the machine's trust store is used.
    pub authorities: String,
    pub skips_verification: bool,
    /// The proxy's URL, which may contain a password.
    pub proxy: Option<Secret>,
    /// The comma-separated hosts that bypass the proxy.
    pub no_proxy: Option<Label>,
}

/// The parts of a registry's HTTP response that are kept.
pub struct Answer {
    pub status: u16,
    /// The host that the response redirects to.
    pub redirect: Option<Host>,
    /// The registry's IP address. `None` if the request went through a proxy.
    pub address: Option<IpAddr>,
}

/// Why a request to a registry got no usable response.
#[derive(Clone, Copy, PartialEq)]
pub enum Silence {
    NoAddress,
    NoConnection,
    NoAnswer,
    UnknownCertificate,
    NoTls,
    /// The proxy failed. Holds the HTTP status of its refusal, or `None` if it was unreachable.
    Proxy(Option<u16>),
    ServerError(u16),
}

/// The conclusion of `--online` about a registry and its login.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// The registry serves a request with the login that it refuses without it.
    Accepted(u16),
    Rejected(u16),
    /// The registry responds, but nothing shows whether it accepts the login.
    Unproven(u16),
    /// The registry responds, and there is no login to test.
    Up(u16),
    Unreachable(Silence),
}

/// The result of `--online` for one registry.
pub struct Reply {
    pub registry: Registry,
    pub verdict: Verdict,
    /// How long the registry's first response took.
    pub time: Duration,
    pub address: Option<IpAddr>,
    /// The other host to which the registry redirects downloads.
    pub download_host: Option<Host>,
}
