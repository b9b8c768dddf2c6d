//! TLS in front of a `Server`, with a made-up certificate authority.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Arc;

use super::server::Server;
use crate::support::Home;

const MAKE_CERTIFICATES: &str =
    "cd && new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2' &&
    $new -subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign &&
    $new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext 'subjectAltName=DNS:localhost,DNS:*.acme.test,DNS:*.example.test'$PUBLIC";

/// The hosts of the clients' default registries.
#[rustfmt::skip]
pub const PUBLIC_HOSTS: [&str; 12] = [
    "registry.npmjs.org", "registry.yarnpkg.com", "pypi.org", "index.crates.io", "proxy.golang.org", "rubygems.org",
    "index.rubygems.org", "api.nuget.org", "conda.anaconda.org", "repo.anaconda.com", "repo.maven.apache.org", "repo1.maven.org",
];

const ANY_PORT: &str = "0,bind=127.0.0.1";

fn new_keys() -> Arc<Home> {
    let mut keys = Home::new();
    keys.set(
        "PUBLIC",
        &PUBLIC_HOSTS.map(|host| format!(",DNS:{host}")).concat(),
    );
    keys.shell("sh", MAKE_CERTIFICATES).exits(0);
    Arc::new(keys)
}

/// A socat process that terminates TLS for a server.
pub struct Front {
    /// The host name and port that clients connect to.
    pub host: String,
    keys: Arc<Home>,
    socat: Child,
}

impl Front {
    pub fn of(server: &Server) -> Self {
        Self::of_port(server.host().split(':').next().unwrap(), server.port)
    }

    pub fn of_port(name: &str, port: u16) -> Self {
        Self::listening(new_keys(), name, port, ANY_PORT)
    }

    /// A front for another server, with the same authority.
    pub fn beside(&self, server: &Server) -> Self {
        let host = server.host();
        let name = host.split(':').next().unwrap();
        Self::listening(self.keys.clone(), name, server.port, ANY_PORT)
    }

    /// Starts a front at `code.acme.test:443`, for a client whose addresses cannot have a port. Only one test
    /// may use it.
    pub fn on_the_usual_port(server: &Server) -> Self {
        let mut front = Self::listening(new_keys(), "", server.port, "443,bind=127.0.0.3");
        front.host = "code.acme.test".to_owned();
        front
    }

    /// Starts a front on port 443 of `address`, with the same certificate authority.
    pub fn beside_at(&self, address: &str, server: &Server) -> Self {
        let place = format!("443,reuseaddr,bind={address}");
        Self::listening(self.keys.clone(), address, server.port, &place)
    }

    fn listening(keys: Arc<Home>, name: &str, port: u16, place: &str) -> Self {
        let listen = keys.fill(&format!(
            "OPENSSL-LISTEN:{place},fork,verify=0,cert=<HOME>/server.pem,key=<HOME>/server.key"
        ));
        let mut command = keys.command("socat");
        command
            .args(["-d", "-d", &listen, &format!("TCP:127.0.0.1:{port}")])
            .stderr(Stdio::piped());
        let mut socat = command.spawn().unwrap();
        let mut log = BufReader::new(socat.stderr.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let listening = log
            .find(|line| line.contains("listening on"))
            .expect("socat did not start");
        std::thread::spawn(move || log.count());
        let host = format!("{name}:{}", listening.rsplit(':').next().unwrap());
        Self { host, keys, socat }
    }

    /// The authority's certificate, which the sandbox can read.
    pub fn authority(&self) -> PathBuf {
        self.keys.path("~/ca.pem")
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        let _ = self.socat.kill();
        let _ = self.socat.wait();
    }
}
