//! A registry on loopback: it serves files, may ask for a token, and remembers each request.
//! Below `/stored/` anyone may write, and read back what was written, as a package's author can.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use registry_preflight::text::encoding::{base64_decode, percent_decode};

/// A request that the server received, with the status of its response.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// All request headers, followed by the decoded form of any base64 value.
    pub headers: String,
    pub status: u16,
}

#[derive(Default)]
struct State {
    files: BTreeMap<String, Vec<u8>>,
    token: Option<String>,
    requests: Vec<Request>,
}

/// A mock HTTP registry on loopback.
pub struct Server {
    name: &'static str,
    pub port: u16,
    /// The port of the TLS front that clients go through.
    front_port: Option<u16>,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// Starts a server on the host `name`, which must be listed in `tests/real/hosts`.
    pub fn start(name: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            name,
            port: listener.local_addr().unwrap().port(),
            front_port: None,
            state: Arc::default(),
        };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || answer(&stream, &state));
            }
        });
        server
    }

    pub fn private() -> Self {
        Self::start("private.acme.test")
    }

    /// Starts a server that plays the ecosystem's default registry.
    pub fn public() -> Self {
        Self::start("public.example.test")
    }

    /// Makes `host` and `url` return the address of the TLS front.
    pub fn move_behind(&mut self, front: &super::tls::Front) {
        self.front_port = front.host.rsplit(':').next().unwrap().parse().ok();
    }

    pub fn host(&self) -> String {
        format!("{}:{}", self.name, self.front_port.unwrap_or(self.port))
    }

    pub fn url(&self, path: &str) -> String {
        let scheme = if self.front_port.is_some() {
            "https"
        } else {
            "http"
        };
        format!("{scheme}://{}{path}", self.host())
    }

    pub fn serve(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.state
            .lock()
            .unwrap()
            .files
            .insert(path.to_owned(), content.into());
    }

    /// Serves the files below the path `from` below `to` as well.
    pub fn copy(&self, from: &str, to: &str) {
        let files = self.state.lock().unwrap().files.clone();
        for (path, content) in files {
            if let Some(rest) = path.strip_prefix(from) {
                self.serve(&format!("{to}{rest}"), content);
            }
        }
    }

    /// From now on, a request must have this token in a header, plain or as Basic.
    pub fn require(&self, token: &str) {
        self.state.lock().unwrap().token = Some(token.to_owned());
    }

    pub fn requires_token(&self) -> bool {
        self.state.lock().unwrap().token.is_some()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn forget(&self) {
        self.state.lock().unwrap().requests.clear();
    }

    pub fn answered(&self, status: u16) -> bool {
        self.requests()
            .iter()
            .any(|request| request.status == status)
    }

    pub fn saw(&self, text: &str) -> bool {
        self.requests()
            .iter()
            .any(|request| request.headers.contains(text) || request.path.contains(text))
    }
}

fn answer(mut stream: &TcpStream, state: &Mutex<State>) {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let [method, target, ..] = head
        .first()
        .map_or(Vec::new(), |line| line.split(' ').collect())[..]
    else {
        return;
    };
    let path = percent_decode(target.split('?').next().unwrap()).into_owned();
    let decoded = head[1..]
        .iter()
        .filter_map(|line| base64_decode(line.rsplit(' ').next()?));
    let headers = head[1..]
        .iter()
        .cloned()
        .chain(decoded)
        .collect::<Vec<_>>()
        .join("\n");
    let is_stored = path.starts_with("/stored/");
    let written = if is_stored {
        body_of(&mut reader, &head)
    } else {
        Vec::new()
    };
    let is_wheel = path.ends_with(".whl");
    let (status, body) = {
        let mut state = state.lock().unwrap();
        if is_stored {
            let content = state.files.entry(path.clone()).or_default();
            content.extend([target.as_bytes(), &written].concat());
        }
        let (status, body) = match state.files.get(&path) {
            Some(content) if is_stored => (200, content.clone()),
            _ if state
                .token
                .as_ref()
                .is_some_and(|token| !headers.contains(token)) =>
            {
                (401, b"{}".to_vec())
            }
            Some(content) => (200, content.clone()),
            None => (404, b"{}".to_vec()),
        };
        state.requests.push(Request {
            method: method.to_owned(),
            path,
            headers,
            status,
        });
        (status, body)
    };
    let kind = match body.first() {
        Some(b'{') => "application/json",
        Some(b'<') => "text/html",
        _ => "application/octet-stream",
    };
    let extra = match status {
        401 => "WWW-Authenticate: Basic realm=\"test\"\r\n",
        // PyPI sends this header too. Without it, uv downloads a wheel again.
        200 if is_wheel => "Cache-Control: max-age=365000000, immutable\r\n",
        _ => "",
    };
    let head = format!(
        "HTTP/1.1 {status} -\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n{extra}Connection: close\r\n\r\n",
        body.len()
    );
    let _ =
        stream.write_all(&[head.as_bytes(), if method == "HEAD" { &[] } else { &body }].concat());
}

/// Reads a request's body. A proxy that changes a body may send it in chunks.
fn body_of(reader: &mut impl BufRead, head: &[String]) -> Vec<u8> {
    let header = |name: &str| {
        let mut lines = head.iter().map(|line| line.to_lowercase());
        lines.find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
    };
    let mut body = Vec::new();
    if header("transfer-encoding:").is_none() {
        let length = header("content-length:").map_or(0, |length| length.parse().unwrap());
        let _ = reader.take(length).read_to_end(&mut body);
        return body;
    }
    loop {
        let mut line = String::new();
        let _ = reader.read_line(&mut line);
        match u64::from_str_radix(line.trim(), 16) {
            Ok(0) | Err(_) => return body,
            Ok(length) => _ = reader.take(length).read_to_end(&mut body),
        }
        let _ = reader.read_line(&mut line);
    }
}
