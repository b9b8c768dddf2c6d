//! Describes TLS interception that the user's own profile turns on, which can affect downloads from
//! a registry.

/// How a sandbox's proxy treats a host for which the profile makes it terminate TLS.
#[derive(Clone)]
pub struct Interception {
    /// The profile key that turns TLS interception on.
    pub key: String,
    /// The launcher's environment variable that makes the proxy trust a company CA.
    pub ca_variable: &'static str,
    /// A client's CA environment variable that the sandbox does not override, so that the client
    /// rejects the proxy's certificate.
    pub stale_ca_variable: Option<&'static str>,
    /// Where the proxy gets the login from, if it adds one to each download.
    pub login: Option<LoginPlace>,
    /// Whether the proxy forwards URL paths containing `%2f`, which npm uses for scoped packages.
    pub carries_scoped_npm: bool,
}

/// Where a sandbox's proxy reads the login that it adds to requests.
#[derive(Clone)]
pub enum LoginPlace {
    Variable(String),
    /// The login comes from a file, a command or a keyring.
    Elsewhere,
}
