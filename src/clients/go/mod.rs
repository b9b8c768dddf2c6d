//! Reads and projects go's proxies, private modules and logins. `GOENV` replaces the user's env
//! file, and `GOAUTH` runs a script that builds a header from an environment variable.

pub mod caches;

use std::collections::BTreeMap;

use super::logins::user_in_script;
use super::{git, url_list};
use crate::model::Kind::{Choice, Folder, Names, Path, Text};
use crate::model::{
    Cache, Client, Ecosystem, Mapping, NetrcRule, Owner, ProxySupport, Reach, Role, Spelling,
};
use crate::projection::{ClientSpec, Form, Kept, Projector, Redirect, Token, TokenInput};
use crate::scan::{ANY_SWITCH, Allowed, Collector, Reader, Scan, keys_of};
use crate::secret::{Host, Label};
use crate::syntax::text::Decoding;
use crate::syntax::{Cause, Problem, glob};
use crate::text::quote::quote_posix;

pub static GO: Client = Client {
    is_shown_by: |project| project.has_any(&["go.mod", "go.work"]),
    without_mapping: "will send private module names to the public proxy, and get a 404",
    netrc: NetrcRule::ExactPort,
    public_hosts: &["proxy.golang.org", "sum.golang.org"],
    caches: &CACHES,
    // go compiles in the temporary folder.
    minor_caches: &[Cache::temporary(&["bin/go"])],
    proxy_support: ProxySupport::any(Spelling::AfterScheme),
    ..Client::new(&["go"], "go", Ecosystem::Go)
};

static CACHES: [Cache; 3] = [
    Cache {
        variables: &[("GOMODCACHE", ""), ("GOPATH", "pkg/mod")],
        setting: "GOMODCACHE",
        is_exported: false,
        ..Cache::new("module cache", "go/pkg/mod", "go/pkg/mod")
    },
    Cache {
        variables: &[("GOPATH", "")],
        setting: "GOPATH",
        written: "pkg/sumdb",
        is_exported: false,
        ..Cache::new("checksums", "go", "go")
    },
    Cache {
        variables: &[("GOCACHE", ""), ("XDG_CACHE_HOME", "go-build")],
        setting: "GOCACHE",
        on_macos: "Library/Caches/go-build",
        ..Cache::new("build cache", ".cache/go-build", "go-build")
    },
];

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&GO],
    find,
    project,
    files: &[FILE, AUTH_SCRIPT],
    redirects: &[&GOENV],
};

const FILE: &str = "go.env";
const AUTH_SCRIPT: &str = "go-auth.sh";

pub(super) const PROXY: &str = "GOPROXY";
/// The go settings that list modules to fetch directly from their own hosts, usually through git.
const DIRECT: [&str; 2] = ["GOPRIVATE", "GONOPROXY"];

static GOENV: Redirect = Redirect::new("GOENV", FILE);

const READERS: &[&Client] = &[&GO, &git::FOR_GO];
static ENV_FILE: Reader = Reader::new(READERS, collect_file)
    .decoding(Decoding::LenientWithBom)
    .credential_store();
static VARIABLE: Reader = Reader::new(READERS, collect_variable);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("GONOSUMDB GOINSECURE GOVCS", Names),
        ("GONOSUMCHECK", Choice(&["0", "1"])),
        ("GONOPROXY", Choice(&["none"])),
        ("GOSUMDB", Choice(&["off", "sum.golang.org", "sum.golang.google.cn"])),
        ("GOFLAGS", Choice(&["-mod=mod", "-mod=readonly", "-mod=vendor", "-modcacherw", "-buildvcs=false", "-trimpath"])),
    ],
    &[
        ("GOTOOLCHAIN GOOS GOARCH GOAMD64 GOARM GOARM64 GOEXPERIMENT GOFIPS140", Names),
        ("GO111MODULE", Choice(&["on", "off", "auto"])),
        ("CGO_ENABLED", Choice(&["0", "1"])),
        ("GOAUTH", Choice(&["netrc", "off"])),
        ("GOMODCACHE GOCACHE GOPATH GOBIN GOTMPDIR", Folder),
        ("CC CXX", Path),
        ("CGO_CFLAGS CGO_CPPFLAGS CGO_CXXFLAGS CGO_LDFLAGS GODEBUG GOCACHEPROG", Text),
    ],
];
/// Allows `GOPROXY=direct` and `off` as settings: they name no private host, but keep module names
/// away from the public proxy. They are written out as part of the proxy list.
const NO_PROXY: Allowed = [&[(PROXY, Choice(&["direct", "off"]))], &[]];

fn find(scan: &mut Scan<'_>) {
    let default = match scan.machine.is_macos {
        true => scan.home("Library/Application Support/go/env"),
        false => scan.config_home().join("go/env"),
    };
    let is_off = scan.machine.env.setting(GOENV.variable) == Some("off");
    let named = scan
        .named_by(GOENV.variable)
        .filter(|named| !is_off && named.path != default.path);
    scan.file(&ENV_FILE, default.shadowed_if(is_off || named.is_some()));
    if let Some(named) = named {
        scan.file(&ENV_FILE, named);
    }
    scan.variables(&VARIABLE, |name| {
        name == PROXY || DIRECT.contains(&name) || keys_of(SETTINGS[0]).any(|(key, _)| key == name)
    });
}

/// Reads go's env file. go splits lines at LF only, and treats a BOM as part of the first line,
/// which it then skips.
fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let is_setting = |line: &str| line.starts_with(|c: char| c.is_ascii_uppercase());
    let after_bom = text.strip_prefix('\u{FEFF}');
    let loses_first = after_bom.is_some_and(is_setting);
    let mut assignments = Vec::new();
    for (line, content) in (1..).zip(after_bom.unwrap_or(text).lines()) {
        if is_setting(content)
            && let Some((key, value)) = content.split_once('=')
        {
            assignments.push((line, key, value.trim()));
        }
    }
    let mut pairs = assignments.iter().map(|&(_, key, value)| (key, value));
    let proxies_all = pairs.any(|pair| pair == ("GONOPROXY", "none"));
    let read = |&(line, key, value): &_, out: &mut Collector<'_>| {
        out.ignoring_if(loses_first && line == 1, |out| {
            collect_assignment(line, key, value, proxies_all, out)
        });
    };
    out.last_of_each(&assignments, |(_, key, _)| key, read);
    if loses_first {
        return Err(Cause::Encoding("UTF-8 with a BOM").at(1));
    }
    Ok(())
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let proxies_all = out.variable_is("GONOPROXY", "none");
    collect_assignment(0, &out.variable(), value, proxies_all, out);
    Ok(())
}

fn collect_assignment(
    line: u32,
    key: &str,
    value: &str,
    proxies_all: bool,
    out: &mut Collector<'_>,
) {
    let direct_key = DIRECT.into_iter().find(|known| *known == key);
    let is_built_in = |way: &str| ["netrc", "off"].contains(&way.trim());
    match (key, direct_key) {
        _ if value.is_empty() => {}
        (PROXY, _) => {
            collect_proxies(line, value, out);
            if ["direct", "off"].contains(&value) {
                out.setting(line, &NO_PROXY, key, &[value]);
            }
        }
        (_, Some(key)) if value != "none" => {
            for pattern in value
                .split(',')
                .map(str::trim)
                .filter(|own| !own.is_empty())
            {
                place_private_modules(out.word(line, key, pattern), pattern, proxies_all);
            }
        }
        ("GOAUTH", _) if !value.split(';').all(is_built_in) => {
            out.credential_elsewhere(line, Owner::Default);
        }
        ("GOFLAGS", _) => {
            let flags = Vec::from_iter(value.split_whitespace());
            out.setting(line, &SETTINGS, key, &flags);
        }
        _ => _ = out.setting(line, &SETTINGS, key, &[value]),
    }
}

/// Sets the host of a private-module pattern's mapping. No host is set if `proxies_all`, because go
/// then never contacts the module's own host.
fn place_private_modules(mapping: &mut Mapping, pattern: &str, proxies_all: bool) {
    mapping.is_private = true;
    let host = pattern.split('/').next().unwrap_or_default();
    if proxies_all || mapping.target.is_err() {
        return;
    }
    if glob::has_wildcard(host) {
        mapping.role = Role::Pattern;
    } else {
        mapping.host = Host::parse(host);
    }
}

fn collect_proxies(line: u32, list: &str, out: &mut Collector<'_>) {
    for item in url_list::rejoin_in_line(list.split_inclusive([',', '|'])) {
        let (proxy, separator) = item.split_at(item.trim_end_matches([',', '|']).len());
        let mapping = match proxy.trim() {
            "" => continue,
            word @ ("direct" | "off") => out.word(line, PROXY, word),
            url if url.contains("://") => out.mapping(line, PROXY, url, Reach::All),
            bare => out.mapping(line, PROXY, &format!("https://{bare}"), Reach::All),
        };
        mapping.with("separator", Some(separator));
    }
}

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let all = view.users_sources(&[&ENV_FILE, &VARIABLE]);
    let mut written = all.clone();
    written.retain(|source| source.path().is_some() || view.is_hidden(source));
    if !projector.may_replace(&written) {
        return;
    }
    let winners = projector.winners(&all, |mapping| mapping.key);
    let (proxies, direct): (Vec<&Mapping>, Vec<&Mapping>) =
        winners.into_iter().partition(|own| own.key == PROXY);
    let mut kept = projector.admit_list(&proxies, TokenInput::AsPasswordIfNamed);
    // go tries the next proxy after a 404, which is how many registries answer an anonymous
    // request.
    let is_closed =
        proxies.iter().any(|own| !own.is_private) && projector.stop_at_shut(&proxies).is_some();
    kept.retain(|kept| kept.mapping.is_private || !is_closed);
    kept.extend(projector.admit_each(&direct, TokenInput::None));

    let mut text = String::new();
    for key in [PROXY, DIRECT[0], DIRECT[1]] {
        let mut list = String::new();
        for kept in kept.iter().filter(|kept| kept.mapping.key == key) {
            list += kept.spelled();
            list += kept.mapping.detail("separator").unwrap_or(",");
        }
        let list = list.trim_end_matches([',', '|']);
        if !list.is_empty() {
            text += &format!("{key}={list}\n");
        }
        // A variable that reaches the sandbox overrides the file.
        if key == PROXY && is_closed && view.outside.is_set(PROXY) {
            projector.export_text(PROXY, if list.is_empty() { "off" } else { list });
        }
    }
    for (setting, values) in projector.settings(&written, "") {
        if setting.key != PROXY {
            text += &format!("{}={}\n", setting.key, values.join(" "));
        }
    }
    let script = auth_script(projector, &kept);
    if !script.is_empty() {
        projector.write(AUTH_SCRIPT, &script);
        let path = view.path_of(AUTH_SCRIPT);
        let quote = if path.contains('\'') { '"' } else { '\'' };
        text += &format!("GOAUTH=netrc;sh {quote}{path}{quote}\n");
    }
    projector.write(FILE, &text);
    if !view.is_for_a_container() {
        return projector.redirect(&GOENV);
    }
    // `go env -w` writes the file that GOENV names, and the container may have such a file of its own.
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
        let value = match view.policy.image_value(name).text() {
            Some(own) if DIRECT.contains(&name) => match Label::names(own) {
                Some(own) => format!("{value},{own}"),
                None => value.to_owned(),
            },
            Some(_) if name != PROXY => continue,
            _ => value.to_owned(),
        };
        if !projector.has_exported(name) {
            projector.export_text(name, &value);
        }
    }
}

/// Builds the `GOAUTH` script, which prints an `Authorization` header for each URL. go sends the
/// header only to that URL, and only over TLS. Module hosts are included, because go asks them for
/// a module's location before git fetches it.
fn auth_script<'a>(projector: &mut Projector<'a>, kept: &[Kept<'a>]) -> String {
    let mut tokens: BTreeMap<String, Token> = BTreeMap::new();
    for kept in kept {
        let mapping = kept.mapping;
        if let (Some(host), Some(token)) = (&mapping.host, &kept.token) {
            tokens.insert(format!("https://{host}{}", token.path), token.clone());
        }
        if mapping.key == PROXY {
            continue;
        }
        let source = projector.view.source_of(mapping.entry);
        for host in projector.hosts_asked(mapping) {
            for spec in projector.specs_of(host) {
                let token = projector.token(source, spec, TokenInput::AsPasswordIfNamed);
                tokens.extend(token.map(|token| (format!("https://{host}{}", spec.path), token)));
            }
        }
    }
    let mut script = String::new();
    for (url, token) in &tokens {
        let (url, header) = (quote_posix(url), header(token));
        script += &format!("printf '%s\\n\\nAuthorization: %s\\n\\n' {url} \"{header}\"\n");
    }
    script
}

/// Returns the `Authorization` header's value, for use between double quotes in the `GOAUTH`
/// script.
fn header(token: &Token) -> String {
    let variable = &token.variable;
    let user = match (&token.user, token.form) {
        (_, Form::Basic) => return format!("Basic ${variable}"),
        (None, _) | (_, Form::Bearer) => return format!("Bearer ${variable}"),
        _ => user_in_script(token),
    };
    format!("Basic $(printf %s:%s {user} \"${variable}\" | base64 | tr -d '\\n')")
}
