//! A server on loopback whose answers a test writes by hand.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Mock {
    pub port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    /// Starts a server that calls `answer` with each request's first line and headers.
    pub fn start(answer: impl Fn(&str, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            port: listener.local_addr().unwrap().port(),
            heads: Arc::default(),
        };
        let (heads, answer) = (mock.heads.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (heads, answer) = (heads.clone(), answer.clone());
                std::thread::spawn(move || {
                    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
                    heads.lock().unwrap().push(head.clone());
                    answer(&head, &mut stream);
                });
            }
        });
        mock
    }

    /// Starts a server that replies with the status that `status` returns, which may be followed by header
    /// lines.
    pub fn answering(status: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self::start(move |head, stream| reply(stream, &status(head)))
    }

    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

pub fn reply(stream: &mut TcpStream, status: &str) {
    let _ = write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Length: 12\r\nConnection: close\r\n\r\nSERVERS-TEXT"
    );
}
