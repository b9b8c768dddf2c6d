//! A proxy that the profile itself has end TLS for a host.

#[derive(Clone)]
pub struct Interception {
    /// The profile key that turns it on.
    pub key: String,
    /// The launcher's variable through which the proxy trusts a company's CA.
    pub ca_variable: &'static str,
    /// A client's CA variable that the sandbox does not replace, so that the client refuses the proxy.
    pub stale_ca_variable: Option<&'static str>,
    /// Where the proxy takes a login from, if it adds one to each download.
    pub login: Option<LoginPlace>,
    /// Whether a path with `%2f` gets through, as npm asks for a scoped package.
    pub carries_scoped_npm: bool,
}

#[derive(Clone)]
pub enum LoginPlace {
    Variable(String),
    /// A file, a command or a keyring.
    Elsewhere,
}
