//! Bundler, whose keys spell `.` as `__` and `-` as `___`.

use std::collections::BTreeMap;

use super::WITHOUT_MAPPING;
use crate::model::Kind::{Amount, CaFile, Flag, Names};
use crate::model::{Client, Ecosystem, Owner, Reach, Source, Standing};
use crate::plan::{ClientSpec, Part, PlanBuilder, Redirect, Route};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Scan};
use crate::secret::{Flaw, Host};
use crate::syntax::json::quote;
use crate::syntax::text::{Decoding, lines};
use crate::syntax::{Problem, yaml};
use crate::text::encoding::percent_encode;
use crate::text::is_variable_name;

pub static BUNDLER: Client = Client {
    names: &["bundler", "bundle"],
    title: "Bundler",
    ecosystem: Ecosystem::Ruby,
    is_shown_by: |usage| usage.has_any(&["Gemfile", "gems.rb"]),
    without_mapping: WITHOUT_MAPPING,
    own_token_variables: Some("BUNDLE_<HOST>"),
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&BUNDLER],
    find,
    project,
    files: &[FILE, CA_FILE],
    redirects: &[&USER_CONFIG],
};

const FILE: &str = "bundle-config";
const CA_FILE: &str = "bundle-ca.pem";
const PREFIX: &str = "BUNDLE_";

static USER_CONFIG: Redirect = Redirect::new("BUNDLE_USER_CONFIG", FILE);

static CONFIG: Reader = Reader::new(&[&BUNDLER], collect_file)
    .decoding(Decoding::Strict)
    .credential_store();
static VARIABLE: Reader = Reader::new(&[&BUNDLER], collect_variable);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ("ssl_ca_cert", CaFile), ("ssl_verify_mode", Amount), ("frozen", Flag), ("deployment", Flag), ("cooldown", Amount),
        ("force_ruby_platform", Flag), ("disable_checksum_validation", Flag), ("without", Names), ("with", Names),
    ],
    &[("jobs", Amount), ("retry", Amount), ("timeout", Amount)],
];

/// Settings whose names have a dot, as a host's does.
#[rustfmt::skip]
const DOTTED_SETTINGS: [&str; 14] = [
    "build.", "local.", "path.", "github.https", "git.allow", "gem.ci", "gem.coc", "gem.linter", "gem.mit", "gem.test",
    "gem.changelog", "gem.rubocop", "gem.push_key", "gem.bundle",
];

fn find(scan: &mut Scan<'_>) {
    let in_user_home = scan.movable("BUNDLE_USER_HOME", ".bundle").join("config");
    scan.file(
        &CONFIG,
        scan.named_by(USER_CONFIG.variable)
            .filter(|named| named.path != in_user_home.path)
            .unwrap_or(in_user_home),
    );
    scan.file(&CONFIG, scan.home(".bundle/config").shadowed_if(true));
    scan.project_file(&CONFIG, ".bundle/config");
    scan.variables(&VARIABLE, |name| {
        name.starts_with(PREFIX) && name.contains("__")
    });
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    // Bundler's own reader takes what YAML would not, such as a bare value that starts with `@`.
    let plain_pairs = || {
        lines(text).filter_map(|(at, line)| {
            line.split_once(": ")
                .map(|(key, value)| (at, key, value.trim().trim_matches(['"', '\''])))
        })
    };
    let root = yaml::parse(text);
    let pairs: Vec<(u32, &str, &str)> = match &root {
        Ok(root) => root
            .entries()
            .filter_map(|(key, node)| Some((node.line, key, node.text()?)))
            .collect(),
        Err(problem)
            if plain_pairs().next().is_none()
                || !matches!(problem.cause, crate::syntax::Cause::Syntax(_)) =>
        {
            return Err(problem.clone());
        }
        Err(_) => plain_pairs().collect(),
    };
    out.last_of_each(
        &pairs,
        |&(_, key, _)| key,
        |&(line, key, value), out| collect_pair(line, key, value, out),
    );
    Ok(())
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    collect_pair(0, &out.variable(), value, out);
    Ok(())
}

fn decode_key(key: &str) -> String {
    key.replace("___", "-")
        .replace("__", ".")
        .to_ascii_lowercase()
}

fn encode_key(key: &str) -> String {
    format!(
        "{PREFIX}{}",
        key.replace('.', "__")
            .replace('-', "___")
            .to_ascii_uppercase()
    )
}

fn collect_pair(line: u32, key: &str, value: &str, out: &mut Collector<'_>) {
    let Some(key) = key.strip_prefix(PREFIX).map(decode_key) else {
        return;
    };
    let is_setting = DOTTED_SETTINGS
        .iter()
        .any(|start| key == *start || (start.ends_with('.') && key.starts_with(start)))
        || value.parse::<bool>().is_ok();
    match key.strip_prefix("mirror.") {
        Some(source) if source.ends_with(".fallback_timeout") => out.skip(),
        Some(source) => collect_mirror(line, source, value, out),
        None if key == "ssl_client_cert" => _ = out.credential_elsewhere(line, Owner::Default),
        None if !is_setting && (key.contains(['.', ':']) || key == "localhost") => {
            let host = if key.contains("://") {
                out.address(line, &key).host
            } else {
                Host::parse(&key)
            };
            out.credential(
                line,
                "",
                value,
                host.map_or(Owner::Unknown, |host| {
                    if host.has_own_port() {
                        Owner::Host(host)
                    } else {
                        Owner::HostName(host)
                    }
                }),
            );
        }
        None => _ = out.setting(line, &SETTINGS, &key, &[value]),
    }
}

fn collect_mirror(line: u32, source: &str, value: &str, out: &mut Collector<'_>) {
    let (host, flaw) = match source.contains("://").then(|| out.address(line, source)) {
        Some(address) => (
            address.host,
            address
                .url
                .err()
                .or(source.contains('@').then_some(Flaw::HoldsSecret)),
        ),
        None => (Host::parse(source), None),
    };
    let is_for_all = source == "all" || host.is_some_and(|host| !Ecosystem::Ruby.is_private(&host));
    let mapping = out.mapping(
        line,
        "mirror",
        value,
        if is_for_all { Reach::All } else { Reach::Some },
    );
    match flaw {
        Some(flaw) => mapping.target = Err(flaw),
        None => _ = mapping.in_section(source),
    }
}

fn project(builder: &mut PlanBuilder<'_, '_>) {
    export_tokens(builder);
    let all = builder.sources(&[&CONFIG, &VARIABLE]);
    let written: Vec<&Source> = all
        .into_iter()
        .filter(|source| source.path().is_some() || builder.is_hidden(source))
        .collect();
    if !written.iter().any(|source| builder.is_hidden(source)) || !builder.may_replace(&written) {
        return;
    }
    let mirrors = builder.winners(&written, |mapping| &mapping.section);
    let kept = builder.admit_each(&mirrors, Route::None);
    let mut lines: Vec<(String, String)> = kept
        .iter()
        .map(|kept| {
            (
                format!("mirror.{}", kept.mapping.section),
                kept.spelled().to_owned(),
            )
        })
        .collect();
    lines.extend(
        builder
            .settings(&written, CA_FILE)
            .into_iter()
            .map(|(setting, values)| (setting.key.to_owned(), values.concat())),
    );
    if !lines.is_empty() {
        builder.write(
            FILE,
            &lines
                .iter()
                .map(|(key, value)| format!("{}: {}\n", encode_key(key), quote(value)))
                .collect::<String>(),
        );
        builder.redirect(&USER_CONFIG);
    }
}

/// A Gemfile names its own sources, so a login needs no mirror.
fn export_tokens(builder: &mut PlanBuilder<'_, '_>) {
    let mut hosts: BTreeMap<&Host, &Source> = BTreeMap::new();
    for source in [
        builder.project_sources(&[&CONFIG]),
        builder.sources(&[&CONFIG, &VARIABLE]),
    ]
    .concat()
    {
        let of_logins = source
            .credentials
            .iter()
            .filter(|login| login.standing != Standing::Inert)
            .map(|login| &login.host);
        hosts.extend(
            source
                .mappings
                .iter()
                .map(|mapping| &mapping.host)
                .chain(of_logins)
                .flatten()
                .map(|host| (host, source)),
        );
    }
    for (host, source) in hosts {
        let variable = encode_key(host.name());
        if is_variable_name(&variable)
            && let Some(token) = builder.token(source, host, Route::InUrl(":="))
        {
            let user = token
                .user
                .as_ref()
                .map(|user| Part::Text(percent_encode(user) + ":"));
            builder.export(&variable, user.into_iter().chain([token.part()]).collect());
        }
    }
}
