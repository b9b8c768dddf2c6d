//! Scenarios that Maven, Gradle, Bundler, gem, NuGet and conda share.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, FORWARDED_TOKEN, bubblewrap, home_with};
use crate::support::{DIR, Home, Run};

pub const WITH_TOKEN: &str = "--token ACME_TOKEN";

/// Returns a scratch home with `user.home` set, because the JVM otherwise takes its home from the passwd
/// entry.
pub fn jvm_home(tools: &[&str]) -> Home {
    let mut home = home_with(tools);
    home.set(
        "JAVA_TOOL_OPTIONS",
        "-Duser.home=<HOME> -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    );
    home
}

/// Asserts that the script fails without contacting the registry, and works once the home's files are
/// projected.
#[track_caller]
pub fn assert_projection_restores(home: &Home, private: &Server, script: &str) {
    bubblewrap::bare(home, script).fails();
    assert!(private.requests().is_empty());
    bubblewrap::after_eval(home, "", script).exits(0);
    assert!(private.answered(200) && !private.saw(FILE_TOKEN));
}

/// Asserts that the script works against a registry that requires the token in `ACME_TOKEN`.
#[track_caller]
pub fn assert_token_arrives(home: &mut Home, private: &Server, options: &str, script: &str) {
    private.require(FORWARDED_TOKEN);
    home.set("ACME_TOKEN", FORWARDED_TOKEN);
    bubblewrap::after_eval(home, options, script).exits(0);
    assert!(private.saw(FORWARDED_TOKEN) && !private.saw(FILE_TOKEN));
}

/// Asserts that in each encoding the tool finds the file's mapping exactly when the client does. `text` must
/// have an `é` in a comment.
#[track_caller]
pub fn assert_decodes_alike(
    new_home: impl Fn() -> Home,
    file: &str,
    text: &str,
    private: &Server,
    script: &str,
) {
    let encodings: [(&str, Vec<u8>); 3] = [
        ("a BOM", format!("\u{FEFF}{text}").into()),
        (
            "UTF-16",
            format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
        ),
        ("Latin-1", text.chars().map(|c| c as u8).collect()),
    ];
    let (mut by_client, mut by_tool) = (Vec::new(), Vec::new());
    for (encoding, bytes) in encodings {
        let (mut home, earlier) = (new_home(), private.requests().len());
        let loud = home.bytes(file, &bytes).report(&[]).loud();
        by_tool.extend(
            loud.contains(&format!("mapping-hidden {}", private.host()))
                .then_some(encoding),
        );
        home.shell("sh", script);
        by_client.extend((private.requests().len() > earlier).then_some(encoding));
    }
    assert_eq!(
        by_tool, by_client,
        "the encodings that the tool reads, and those that the client does"
    );
}

/// Projects `file`, makes it unreadable as Codex and nono do, and asserts that the script fails exactly when
/// the tool predicts it.
#[track_caller]
pub fn aborts_as_predicted(home: &mut Home, file: &str, client: &str, script: &str) {
    let denial = format!("filesystem: {{read: [{DIR}], deny: [{file}]}}");
    let report = home
        .profile(&denial)
        .projected(&["--sandbox", "nono", "--client", client]);
    for (name, value) in report.0["exports"].as_object().unwrap() {
        home.set(name, value.as_str().unwrap());
    }
    fs::set_permissions(home.path(file), Permissions::from_mode(0o000)).unwrap();
    let without_root = [
        "--dev-bind",
        "/",
        "/",
        "--tmpfs",
        "/tmp",
        "--cap-drop",
        "ALL",
        "sh",
        "-c",
        script,
    ];
    let run = Run::of(home.command("bwrap").args(without_root));
    let is_predicted = report
        .findings()
        .iter()
        .any(|finding| finding["id"] == "client-aborts");
    assert_eq!(run.status != Some(0), is_predicted, "{}", run.said());
}
