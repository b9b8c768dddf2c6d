//! End-to-end tests of the binary. Each runs in a temporary home with an empty environment.

#[path = "../support/mod.rs"]
mod support;

mod clients;
mod config;
mod containers;
mod dialects;
mod docs;
mod ecosystems;
mod exec;
mod faults;
mod fix;
mod fix_file;
mod formats;
mod gate;
mod generated;
mod hook;
mod hook_program;
mod layers;
mod logins;
mod npm;
mod omac;
mod online;
mod overlay;
mod proxies;
mod report;
mod rerun;
mod run;
mod sandbox_layers;
mod snapshots;
mod tokens;
mod trust;
mod upgrade;
mod usage;
mod variants;
mod verify;
mod writer;

use support::Home;

const MAPPING: &str = "@acme:registry=https://npm.acme.test/\n";
const LOGIN: &str = "//npm.acme.test/:_authToken=SECRETone\n";
const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n";
const NONE: [&str; 0] = [];

fn home_with(file: &str, text: &str) -> Home {
    let mut home = Home::new();
    home.file(file, text);
    home
}

fn with_npmrc(lines: &[&str]) -> Home {
    home_with("~/.npmrc", &lines.concat())
}
