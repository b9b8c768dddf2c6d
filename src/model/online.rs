//! What `--online` asks a registry, and what comes back. Only `secret::gate` can send a question.

use std::net::IpAddr;
use std::time::Duration;

use super::{Client, Ecosystem, Entry, LoginValue};
use crate::secret::{Host, Label, Secret};

/// A private registry of the user's own files, and how its client reaches it.
pub struct Registry {
    pub host: Host,
    pub ecosystem: Ecosystem,
    /// The client whose login is tested. Another client may have another login for the same URL.
    pub client: &'static Client,
    /// The project uses another client, which has its own entry for this host.
    pub is_spare: bool,
    /// The mapping that names it, or else its login.
    pub entry: Entry,
    /// The entry that holds its login.
    pub login_entry: Option<Entry>,
    pub login: Sending,
    pub connection: Connection,
    /// The requests that may show whether the login counts, the most telling first. Each is below the
    /// registry's own URL.
    pub questions: Vec<Question>,
    /// The command that renews its login, where the vendor is known.
    pub renewal: Option<String>,
}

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
    /// No header.
    Stranger,
    /// A made-up login under a made-up name, to see how the registry answers a wrong one.
    WrongLogin,
}

/// The login that goes with the questions.
pub enum Sending {
    Login(LoginValue),
    /// The user's files hold none.
    Nothing,
    /// There is one, and this clause says why it is not sent.
    Withheld(&'static str),
}

/// What a client's own settings add to the machine's trust store and proxy rules.
#[derive(Default)]
pub struct Connection {
    /// In PEM. Empty where the machine's store is all that there is.
    pub authorities: String,
    pub skips_verification: bool,
    /// A URL, which may hold a password.
    pub proxy: Option<Secret>,
    /// The hosts that are asked with no proxy, joined by commas.
    pub no_proxy: Option<Label>,
}

/// All that is kept of an answer.
pub struct Answer {
    pub status: u16,
    /// Where it redirects to.
    pub redirect: Option<Host>,
    /// The registry's own address. None behind a proxy.
    pub address: Option<IpAddr>,
}

/// Why there is no usable answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Silence {
    NoAddress,
    NoConnection,
    NoAnswer,
    UnknownCertificate,
    NoTls,
    /// The status of the proxy's refusal, if it could be reached.
    Proxy(Option<u16>),
    ServerError(u16),
}

/// What the answers say of a registry and its login.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// It serves the login what it refuses to others.
    Accepted(u16),
    Rejected(u16),
    /// It answers, and nothing shows whether the login counts.
    Unproven(u16),
    /// It answers, and there is no login to test.
    Up(u16),
    Unreachable(Silence),
}

/// One registry's part of the report.
pub struct Reply {
    pub registry: Registry,
    pub verdict: Verdict,
    /// Of the first answer.
    pub time: Duration,
    pub address: Option<IpAddr>,
    /// The other host to which it sends downloads.
    pub download_host: Option<Host>,
}
