//! A program that stays open while a test writes to it and waits for its answers, as an editor does.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::Value;

/// A running child process with piped stdin and stdout, which is killed on drop.
pub struct Conversation {
    child: Child,
    output: Receiver<Vec<u8>>,
    /// The program's stdout so far. Its stderr goes to the test's stderr, because an editor does not show it.
    shown: Vec<u8>,
}

impl Conversation {
    pub fn start(mut command: Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut stdout, (sender, output)) = (child.stdout.take().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = stdout.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self {
            child,
            output,
            shown: Vec::new(),
        }
    }

    pub fn send(&mut self, message: Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    /// Waits until the output contains `text`, and returns the output. The command's own time limit ends the
    /// wait.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        self.wait_until(|shown| shown.contains(text).then(|| shown.to_owned()))
    }

    /// Sends a JSON-RPC request, and returns its result.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(serde_json::json!({"id": method, "method": method, "params": params}));
        let answer = self.wait_until(|shown| {
            let mut messages = shown.lines().flat_map(serde_json::from_str::<Value>);
            messages.find(|message| message["id"] == method)
        });
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].clone()
    }

    #[track_caller]
    fn wait_until<T>(&mut self, find: impl Fn(&str) -> Option<T>) -> T {
        loop {
            let shown = String::from_utf8_lossy(&self.shown);
            if let Some(found) = find(&shown) {
                return found;
            }
            let Ok(more) = self.output.recv() else {
                panic!("it ended after:\n{shown}")
            };
            self.shown.extend(more);
        }
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
