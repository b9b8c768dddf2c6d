//! Tests that no token ends up in the project after an install and the client's lock or export commands.

use std::fs;
use std::path::{Path, PathBuf};

use registry_preflight::text::encoding::{base64_encode, percent_decode};

use super::clients::Client;
use super::for_every_group;
use super::world::{TOKEN, Way, World};
use crate::support::WORKDIR;

/// The clients to skip. gem takes no token, and Corepack's is in a user's variable that the tool does not set
/// here.
const WITHOUT_TOKEN: [&str; 2] = ["gem", "corepack"];

#[test]
fn no_client_writes_its_token_into_the_project() {
    for_every_group(|clients| {
        let mut clients = clients.to_vec();
        clients.retain(|client| !WITHOUT_TOKEN.contains(&client.name));
        let world = World::new(&clients, true);
        [
            (Way::RunClaude, "--expose <HOST>"),
            (Way::Eval, "--token ada@<HOST>=READ_TOKEN"),
        ]
        .into_iter()
        .flat_map(|(way, options)| launch(&world, &clients, way, options))
        .collect()
    });
}

fn launch(world: &World, clients: &[&Client], way: Way, options: &str) -> Vec<String> {
    let mut user = world.user(false);
    if way == Way::Eval {
        user.set("READ_TOKEN", TOKEN);
    }
    let line = |client: &&Client| {
        format!(
            "({} && {}) && echo RECORDED {}.\n",
            client.install, client.record, client.name
        )
    };
    let said = user
        .launch(way, options, &String::from_iter(clients.iter().map(line)))
        .said();
    let mut faults = Vec::new();
    for client in clients {
        if !said.contains(&format!("RECORDED {}.", client.name))
            || !World::has_served(&world.private, client)
        {
            faults.push(format!("FAULT: {} failed ({way:?})\n{said}", client.name));
        }
    }
    let leaks = files_with_token(&user.home.path(WORKDIR)).into_iter();
    faults.extend(leaks.map(|file| format!("FAULT: {} has the token ({way:?})", file.display())));
    faults
}

/// Whether a text has the token plain, percent-encoded, or in base64 after a prefix of any length.
fn has_token(text: &str) -> bool {
    let in_base64 = |skipped: usize| text.contains(&base64_encode(&TOKEN[skipped..skipped + 30]));
    percent_decode(text).contains(TOKEN) || (0..3).any(in_base64)
}

fn files_with_token(path: &Path) -> Vec<PathBuf> {
    let kind = fs::symlink_metadata(path).unwrap();
    if kind.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries
            .flat_map(|entry| files_with_token(&entry.unwrap().path()))
            .collect();
    }
    let is_leak = kind.is_file() && has_token(&String::from_utf8_lossy(&fs::read(path).unwrap()));
    Vec::from_iter(is_leak.then(|| path.to_owned()))
}

#[test]
fn the_search_finds_each_encoding_of_the_token() {
    let encoded = String::from_iter(TOKEN.bytes().map(|byte| format!("%{byte:02x}")));
    let in_base64 = ["", "a:", "ada:"].map(|user| base64_encode(format!("{user}{TOKEN}")));
    for text in in_base64.iter().chain([&encoded, &TOKEN.to_owned()]) {
        assert!(has_token(&format!("100% {text}")), "{text}");
    }
}
