//! A real registry program, behind TLS on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use super::tls::Front;
use crate::support::Home;

/// A running registry process and its TLS front. The process is killed on drop.
pub struct Daemon {
    child: Child,
    pub front: Front,
    /// The port on which the program itself listens, without TLS.
    pub port: u16,
    _home: Home,
}

impl Daemon {
    /// Starts a registry with `script`, which gets its port in `PORT` and the address that clients use in
    /// `URL`.
    pub fn start(home: Home, script: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let front = Front::of_port("private.acme.test", port);
        let mut command = home.command("sh");
        command
            .args(["-c", script])
            .env("PORT", port.to_string())
            .env("URL", format!("https://{}", front.host));
        let child = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let daemon = Self {
            child,
            front,
            port,
            _home: home,
        };
        let is_up = || {
            std::thread::sleep(Duration::from_millis(100));
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        };
        assert!((0..600).any(|_| is_up()), "the registry did not start");
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
