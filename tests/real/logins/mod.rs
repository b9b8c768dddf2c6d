//! Tests every cell of the table in docs/logins.md, which gives the route of `run` for each sandbox and
//! client.

mod clients;
mod lab;
mod launchers;
mod own_proxy;
mod prying;
mod real_registries;

use crate::lint::in_checkout;
use crate::rig::sandboxes::{CLAUDE, CODEX, NONO, SRT, Sandbox};
use crate::rig::server::Request;
use clients::{Client, Scheme};
use lab::Lab;

/// Returns the route that docs/logins.md gives for this launcher, client and scheme.
fn documented_route(launcher: &Sandbox, client: &Client, scheme: Scheme) -> String {
    let page = std::fs::read_to_string(in_checkout("docs/logins.md")).unwrap();
    let rows: Vec<Vec<&str>> = page
        .lines()
        .map(|line| line.split('|').map(str::trim).collect())
        .collect();
    let head = rows
        .iter()
        .find(|row| row.get(1) == Some(&"client"))
        .unwrap();
    let column = head
        .iter()
        .position(|title| *title == launcher.title)
        .unwrap();
    let lists = |cell: &str, word: &str| cell.split(", ").any(|item| item == word);
    let is_ours = |row: &&Vec<&str>| {
        row.len() == head.len()
            && lists(row[1], client.title)
            && lists(row[2], &format!("{scheme:?}"))
    };
    rows.iter()
        .find(is_ours)
        .unwrap_or_else(|| panic!("no row for {} with {scheme:?}", client.title))[column]
        .to_owned()
}

fn table_holds(launcher: &'static Sandbox, tool: &str) {
    let client = clients::named(tool);
    for &scheme in client.schemes {
        let mut lab = Lab::new(launcher, client.tools);
        (client.prepare)(&mut lab, scheme);
        lab.registry.require(&scheme.header());
        println!("with {scheme:?}");
        match documented_route(launcher, client, scheme).as_str() {
            "proxy" => {
                assert_eq!(lab.routes("--login"), ["proxy"]);
                lab::is_clean(&lab.launch("--login", client.install));
                // Only nono adds the login to a write.
                let is_write = |request: &Request| {
                    !["GET", "HEAD"].contains(&request.method.as_str())
                        && request.headers.contains(lab::TOKEN)
                };
                let has_written = lab.registry.requests().iter().any(is_write);
                assert_eq!(has_written, launcher.name == "nono");
            }
            "variable" => {
                assert_ne!(lab.routes("--login"), ["proxy"]);
                assert_eq!(lab.routes("--expose"), ["variable"]);
                // The variable route does not depend on the sandbox, so two sandboxes split the schemes
                // between them.
                let left_to_the_other = if launcher.name == "claude" {
                    Scheme::Basic
                } else {
                    Scheme::Bearer
                };
                if client.schemes.len() > 1 && launcher.name != "srt" && scheme == left_to_the_other
                {
                    continue;
                }
                // This also shows that the search can find a token.
                lab.launch("--expose", client.install)
                    .says("FOUND in variables")
                    .never_says("FOUND in files");
            }
            other => panic!("{other} is no route"),
        }
        assert!(lab.has_served_a_package());
    }
}

macro_rules! column {
    ($column:ident, $launcher:ident) => {
        mod $column {
            column!(@ $launcher: npm pnpm10 pnpm11 pnpm12 yarn1 berry bun deno pip uv poetry cargo go bundler nuget conda);
        }
    };
    (@ $launcher:ident: $($client:ident)*) => {$(
        #[test]
        fn $client() {
            super::table_holds(&super::$launcher, stringify!($client));
        }
    )*};
}

column!(srt, SRT);
column!(claude, CLAUDE);
column!(nono, NONO);
column!(codex, CODEX);

#[test]
fn a_readable_token_stays_until_an_option_moves_it_behind_the_proxy() {
    let mut lab = Lab::new(&SRT, &["npm", "node"]);
    clients::npmrc(&mut lab, Scheme::Bearer);
    lab.launch("", "true")
        .says("FOUND in files")
        .says("credential-exposed");
    lab.launch("--login", "true").never_says("FOUND");
}

#[test]
fn a_token_in_the_clients_own_variable_moves_behind_the_proxy() {
    let cargo = clients::named("cargo");
    for launcher in [&SRT, &NONO, &CODEX] {
        let mut lab = Lab::new(launcher, cargo.tools);
        (cargo.prepare)(&mut lab, Scheme::Bearer);
        let _ = std::fs::remove_file(lab.home.path("~/.cargo/credentials.toml"));
        let header = Scheme::Bearer.header();
        lab.home.set("CARGO_REGISTRIES_ACME_TOKEN", &header);
        lab.registry.require(&header);
        lab::is_clean(&lab.launch("--login", cargo.install));
        assert!(lab.has_served_a_package());
        lab.verify().exits(0).never_says("prediction-wrong");
    }
}

#[test]
fn yarn_installs_when_started_by_its_path() {
    let by_its_path = clients::YARN_INSTALL.replacen("yarn", "node $(command -v yarn)", 1);
    for (launcher, option) in [(&SRT, "--login"), (&CLAUDE, "--expose")] {
        let mut lab = Lab::new(launcher, &["yarn1", "node"]);
        clients::yarn(&mut lab, Scheme::Bearer);
        lab.home.set("NODE_OPTIONS", "--no-deprecation");
        lab.registry.require(&Scheme::Bearer.header());
        let keeps_options = "node -e 'process.exit(process.noDeprecation ? 0 : 1)'";
        lab.launch(option, &format!("{keeps_options} && {by_its_path}"))
            .never_says("FOUND in files");
    }
}

#[test]
fn a_token_that_a_readable_file_refers_to_moves_behind_the_proxy() {
    for launcher in [&SRT, &NONO] {
        let mut lab = Lab::new(launcher, &["npm", "node"]);
        clients::npmrc(&mut lab, Scheme::Bearer);
        lab.home.set("ACME_LOGIN", lab::TOKEN);
        lab.open_file(
            "~/.npmrc",
            "@acme:registry=<URL>/npm/\n//<HOST>/npm/:_authToken=${ACME_LOGIN}\n",
        );
        lab.registry.require(&Scheme::Bearer.header());
        lab.launch("--login", clients::NPM_INSTALL)
            .never_says("FOUND");
    }
}

#[test]
fn poetry_keeps_its_readable_settings_beside_a_hidden_login() {
    let mut lab = Lab::new(&CODEX, &["conda"]);
    clients::poetry(&mut lab, Scheme::Basic);
    let config = lab.home.read("~/.config/pypoetry/config.toml") + "[installer]\nmax-workers = 7\n";
    lab.home.file("~/.config/pypoetry/config.toml", &config);
    lab.launch("--login", "test $(poetry config installer.max-workers) = 7")
        .never_says("FOUND");
}

#[test]
fn a_cafile_in_the_npmrc_goes_to_the_proxy() {
    for launcher in [&SRT, &NONO] {
        let mut lab = Lab::new(launcher, &["npm", "node"]);
        clients::npmrc(&mut lab, Scheme::Bearer);
        lab.registry.require(&Scheme::Bearer.header());
        let npmrc = format!(
            "{}cafile={}\n",
            lab.home.read("~/.npmrc"),
            lab.home.env["SSL_CERT_FILE"]
        );
        lab.home
            .file("~/.npmrc", &npmrc)
            .unset("SSL_CERT_FILE")
            .unset("NODE_EXTRA_CA_CERTS");
        lab.launch("--login", clients::NPM_INSTALL)
            .never_says("FOUND");
    }
}
