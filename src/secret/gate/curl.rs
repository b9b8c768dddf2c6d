//! Sends the requests of `--online` with the system's `curl`, so that this program needs no TLS
//! stack.
//!
//! Guarantee: the login reaches curl on stdin and never in its arguments, and no redirect is
//! followed.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};

use super::process::filled_pipe;
use super::token_command::{Tokens, trusted_command};
use super::{child, spelling};
use crate::machine::{Environment, Machine};
use crate::model::online::{Answer, Asker, Connection, Registry, Sending, Silence};
use crate::model::{LoginPart, Supply};
use crate::scan::Trust;
use crate::secret::Host;

/// The curl options for every request. Only the headers are needed: the output path is a folder,
/// which cannot be written, so curl stops at the first byte of the body.
const SETTINGS: &str = r#"silent
globoff
proto = "=http,https"
output = "/"
dump-header = "-"
suppress-connect-headers
write-out = "\n%{http_code} %{http_connect} %{remote_port} %{remote_ip}"
"#;

/// Extra time before curl is killed, so that it hits its own timeout first and reports how far it
/// got.
const GRACE: Duration = Duration::from_millis(500);

/// An HTTP client for registries: a `curl` that sandboxed code cannot have changed, and the tokens
/// that it may send.
pub struct Curl<'a> {
    program: PathBuf,
    /// The `PATH` without folders that the sandbox can write, in case `program` is a script.
    search_path: OsString,
    home: &'a std::path::Path,
    env: &'a Environment,
    tokens: &'a Tokens,
}

impl<'a> Curl<'a> {
    pub fn find(machine: &'a Machine, trust: &Trust<'_>, tokens: &'a Tokens) -> Option<Self> {
        let program = trusted_command("curl".as_ref(), machine, trust)?
            .get_program()
            .into();
        Some(Self {
            program,
            search_path: trust.search_path(),
            home: &machine.home,
            env: &machine.env,
            tokens,
        })
    }

    /// Marks the registry's login as withheld if its token command gave no token, or if its header
    /// would contain a line break or another control character.
    pub fn vet(&self, registry: &mut Registry) {
        let Sending::Login(value) = &registry.login else {
            return;
        };
        if matches!(&value.supply, Supply::Command(words) if !self.tokens.contains_key(words)) {
            registry.login = Sending::Withheld("the login's token command gave no token");
        } else if self.header(registry).iter().any(u8::is_ascii_control) {
            registry.login =
                Sending::Withheld("the login contains a line break or another control character");
        }
    }

    fn header(&self, registry: &Registry) -> Vec<u8> {
        let Sending::Login(value) = &registry.login else {
            return Vec::new();
        };
        let text = spelling::part_of(value, LoginPart::Header, self.env, self.tokens);
        [b"Authorization: ", text.trim_ascii_end()].concat()
    }

    /// Requests `url`, which must belong to `registry`. `asker` selects the user's login, a
    /// deliberately wrong login, or none.
    pub fn get(
        &self,
        registry: &Registry,
        url: &str,
        asker: Asker,
        limit: Duration,
    ) -> Result<Answer, Silence> {
        let mut config = CurlConfig(SETTINGS.into());
        config.add("url", url.as_bytes());
        config.add(
            "max-time",
            format!("{:.3}", limit.as_secs_f64().max(0.001)).as_bytes(),
        );
        config.add(
            "user-agent",
            concat!("registry-preflight/", env!("CARGO_PKG_VERSION")).as_bytes(),
        );
        match (asker, &registry.login) {
            (Asker::User, Sending::Login(_)) => config.add("header", &self.header(registry)),
            (Asker::WrongLogin, Sending::Login(value)) if value.is_basic() => {
                config.add("user", b"registry-preflight:no-such-login")
            }
            (Asker::WrongLogin, _) => config.add("header", b"Authorization: Bearer no-such-login"),
            _ => {}
        }
        let output = self.run(config, &registry.connection, limit + GRACE);
        let (status, printed) = output.map_err(|_| Silence::NoAnswer)?;
        answer(&registry.host, status, &String::from_utf8_lossy(&printed))
    }

    fn run(
        &self,
        mut config: CurlConfig,
        connection: &Connection,
        limit: Duration,
    ) -> anyhow::Result<(Option<i32>, Vec<u8>)> {
        if connection.skips_verification {
            config.0.extend(b"insecure\n");
        }
        if let Some(proxy) = &connection.proxy {
            config.add("proxy", proxy.0.as_bytes());
        }
        if let Some(hosts) = &connection.no_proxy {
            config.add("noproxy", hosts.replace("*.", ".").as_bytes());
        }
        // The CA bundle goes in an unnamed temporary file, so that no other process can replace it.
        let bundle = (!connection.authorities.is_empty())
            .then(tempfile::tempfile)
            .transpose()?;
        if let Some(mut file) = bundle.as_ref() {
            file.write_all(connection.authorities.as_bytes())?;
            file.rewind()?;
            fcntl_setfd(file, FdFlags::empty())?;
            config.add("cacert", format!("/dev/fd/{}", file.as_raw_fd()).as_bytes());
        }
        let mut command = Command::new(&self.program);
        // `--disable` makes curl ignore `~/.curlrc`, but only as the first argument.
        command
            .args(["--disable", "--config", "-"])
            .env("PATH", &self.search_path)
            .current_dir(self.home);
        command
            .stdin(filled_pipe(&config.0)?)
            .stderr(std::process::Stdio::null());
        let (status, printed) = child::ending_within(&mut command, limit, None)
            .map_err(|failure| anyhow::anyhow!("{failure}"))?;
        Ok((status.code(), printed))
    }
}

/// The text of curl's config file.
struct CurlConfig(Vec<u8>);

impl CurlConfig {
    /// Appends an option. The value is quoted and stripped of control characters, so it cannot
    /// inject another option.
    fn add(&mut self, key: &str, value: &[u8]) {
        self.0.extend(format!("{key} = \"").bytes());
        for &byte in value.iter().filter(|byte| !byte.is_ascii_control()) {
            self.0.extend(b"\\\"".contains(&byte).then_some(b'\\'));
            self.0.push(byte);
        }
        self.0.extend(b"\"\n");
    }
}

/// Interprets curl's result. `printed` is the response headers followed by the `write-out` line.
fn answer(host: &Host, exit_code: Option<i32>, printed: &str) -> Result<Answer, Silence> {
    let (headers, summary) = printed.rsplit_once('\n').unwrap_or_default();
    let fields = Vec::from_iter(summary.split(' '));
    let number = |place: usize| {
        fields
            .get(place)
            .and_then(|field| field.parse::<u16>().ok())
            .filter(|&number| number > 0)
    };
    let (status, tunnel, port) = (number(0), number(1), number(2));
    let status = match (status, exit_code) {
        _ if tunnel.is_some_and(|status| status >= 300) => return Err(Silence::Proxy(tunnel)),
        (Some(407), _) => return Err(Silence::Proxy(status)),
        (Some(status @ 200..500), _) => status,
        (Some(status @ 500..), _) => return Err(Silence::ServerError(status)),
        (_, Some(5 | 97)) => return Err(Silence::Proxy(None)),
        (_, Some(6)) => return Err(Silence::NoAddress),
        (_, Some(7)) => return Err(Silence::NoConnection),
        (_, Some(35)) => return Err(Silence::NoTls),
        (_, Some(51 | 60 | 77)) => return Err(Silence::UnknownCertificate),
        _ => return Err(Silence::NoAnswer),
    };
    let mut pairs = headers.lines().filter_map(|line| line.split_once(':'));
    let location = pairs.find(|(name, _)| name.eq_ignore_ascii_case("location"));
    let is_direct = tunnel.is_none() && port == Some(host.port());
    Ok(Answer {
        status,
        redirect: location
            .filter(|_| (300..400).contains(&status))
            .and_then(|(_, url)| host_of(url.trim())),
        address: fields
            .get(3)
            .filter(|_| is_direct)
            .and_then(|field| field.parse().ok()),
    })
}

/// The host in a `Location` header, or `None` for a relative URL, which stays on the same host.
fn host_of(location: &str) -> Option<Host> {
    let url = url::Url::parse(
        &location
            .strip_prefix("//")
            .map_or(location.to_owned(), |rest| format!("https://{rest}")),
    )
    .ok()?;
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    Host::of(url.scheme(), &format!("{}{port}", url.host_str()?))
}
