//! A mock of the model APIs on loopback, which makes the real Claude Code and Codex run a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::Home;

/// The script in the workdir that the model requests. Agents check a command's arguments against their rules,
/// so the model names only this file.
pub const SCRIPT: &str = "script.sh";

/// A running mock model server.
pub struct Model {
    pub port: u16,
    requests: Arc<Mutex<String>>,
}

impl Model {
    /// Starts a model that makes the agent run the script, and makes Claude Code read `files_to_read` with
    /// its Read tool. Its last message repeats the results, so that the agent prints them.
    pub fn start(files_to_read: Vec<String>) -> Self {
        Self::with(files_to_read, vec![format!("sh {SCRIPT}")])
    }

    /// Starts a model that makes Codex run `commands` in order.
    pub fn running(commands: Vec<String>) -> Self {
        Self::with(Vec::new(), commands)
    }

    fn with(files_to_read: Vec<String>, commands: Vec<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::<Mutex<String>>::default();
        let log = requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (files, commands, log) = (files_to_read.clone(), commands.clone(), log.clone());
                std::thread::spawn(move || answer(&stream, &files, &commands, &log));
            }
        });
        Self { port, requests }
    }

    /// Returns all request bodies that agents have sent since the last call.
    pub fn take_requests(&self) -> String {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    pub fn for_claude(&self, home: &mut Home) {
        home.set(
            "ANTHROPIC_BASE_URL",
            &format!("http://127.0.0.1:{}", self.port),
        )
        .set("ANTHROPIC_API_KEY", "made-up")
        .set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    }

    /// Returns the arguments of `codex exec` that select this model and give the prompt.
    pub fn for_codex(&self) -> Vec<String> {
        let provider = format!(
            r#"model_providers.own={{name="own",base_url="http://127.0.0.1:{}/v1",wire_api="responses"}}"#,
            self.port
        );
        let words = [
            "-c",
            "model_provider=own",
            "-c",
            "model=own",
            "-c",
            &provider,
            "--skip-git-repo-check",
            "go",
        ];
        words.map(str::to_owned).to_vec()
    }
}

fn answer(mut stream: &TcpStream, files: &[String], commands: &[String], log: &Mutex<String>) {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    let _ = reader.read_exact(&mut body);
    *log.lock().unwrap() += &String::from_utf8_lossy(&body);
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let events = if request["messages"].is_array() {
        claude_events(&request, files)
    } else if request["input"].is_array() {
        codex_events(&request, commands)
    } else {
        vec![json!({"type": "reached"})]
    };
    let mut text = String::new();
    for event in events {
        text += &format!(
            "event: {}\ndata: {event}\n\n",
            event["type"].as_str().unwrap()
        );
    }
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close";
    let _ = write!(
        stream,
        "{head}\r\nContent-Length: {}\r\n\r\n{text}",
        text.len()
    );
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn claude_events(request: &Value, files: &[String]) -> Vec<Value> {
    let blocks = items(&request["messages"]).flat_map(|message| items(&message["content"]));
    let mut results = String::new();
    for result in blocks.filter(|block| block["type"] == "tool_result") {
        let (id, content) = (result["tool_use_id"].as_str().unwrap(), &result["content"]);
        let text = content
            .as_str()
            .map_or_else(|| content.to_string(), str::to_owned);
        results += &match id.strip_prefix("read") {
            Some(number) => format!(
                "tool {number} {}\n",
                if result["is_error"] == true {
                    "refused"
                } else {
                    "read"
                }
            ),
            None => format!("{text}\n"),
        };
    }
    let mut blocks = Vec::new();
    let is_done = !results.is_empty() || !request["tools"].is_array();
    if is_done {
        blocks.push([
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": results + "."}),
        ]);
    } else {
        let call = |id: &str, name: &str, input: Value| {
            [
                json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            ]
        };
        for (number, file) in files.iter().enumerate() {
            blocks.push(call(
                &format!("read{number}"),
                "Read",
                json!({"file_path": file}),
            ));
        }
        blocks.push(call(
            "script",
            "Bash",
            json!({"command": format!("sh {SCRIPT}")}),
        ));
    }
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": "m", "type": "message", "role": "assistant", "model": "own", "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, [start, delta]) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = if is_done { "end_turn" } else { "tool_use" };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

/// Returns the response events for Codex. They name no shell, so Codex uses its default login shell.
fn codex_events(request: &Value, commands: &[String]) -> Vec<Value> {
    let results = items(&request["input"]).filter(|item| item["type"] == "function_call_output");
    let outputs: Vec<&str> = results
        .map(|item| item["output"].as_str().unwrap())
        .collect();
    let item = match commands.get(outputs.len()) {
        Some(command) => {
            let arguments = json!({"cmd": command, "yield_time_ms": 30_000});
            json!({"type": "function_call", "call_id": format!("c{}", outputs.len()), "name": "exec_command", "arguments": arguments.to_string()})
        }
        None => {
            json!({"type": "message", "role": "assistant", "id": "m", "content": [{"type": "output_text", "text": outputs.join("\n")}]})
        }
    };
    vec![
        json!({"type": "response.created", "response": {"id": "r"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "r"}}),
    ]
}

/// Returns a command prefix that mounts the scratch `etc` as `/etc`, and hides this machine's users and
/// processes.
pub fn isolation(home: &Home) -> Vec<String> {
    let etc = home.root().join("etc");
    std::fs::create_dir_all(etc.join("alternatives")).unwrap();
    for file in [
        "passwd",
        "group",
        "hosts",
        "nsswitch.conf",
        "debian_version",
    ] {
        if !etc.join(file).exists() {
            std::fs::copy(format!("/etc/{file}"), etc.join(file)).unwrap();
        }
    }
    let etc = etc.to_str().unwrap();
    #[rustfmt::skip]
    let words = [
        "timeout", "100", "bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--die-with-parent", "--proc", "/proc",
        "--tmpfs", "/root", "--tmpfs", "/home", "--tmpfs", "/run", "--tmpfs", "/tmp", "--bind", etc, "/etc",
        "--ro-bind", "/etc/alternatives", "/etc/alternatives",
        "unshare", "--pid", "--fork", "--mount-proc",
    ];
    words.map(str::to_owned).to_vec()
}
