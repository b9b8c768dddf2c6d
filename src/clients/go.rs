//! go. `GOENV` takes the place of its user file, and `GOAUTH` runs a script that prints a header from a variable.

use std::collections::BTreeMap;

use crate::model::Kind::{Choice, Names};
use crate::model::{Client, Ecosystem, Mapping, Owner, Reach, Source};
use crate::plan::{ClientSpec, Kept, PlanBuilder, Redirect, Route, Token};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Scan};
use crate::secret::Host;
use crate::syntax::text::Decoding;
use crate::syntax::{Cause, Problem};
use crate::text::quote::quote_posix;

pub static GO: Client = Client {
    names: &["go"],
    title: "go",
    ecosystem: Ecosystem::Go,
    is_shown_by: |usage| usage.has_any(&["go.mod", "go.work"]),
    without_mapping: "will send private module names to the public proxy, and get a 404",
    own_token_variables: None,
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&GO],
    find,
    project,
    files: &[FILE, AUTH_SCRIPT],
    redirects: &[&GOENV],
};

const FILE: &str = "go.env";
const AUTH_SCRIPT: &str = "go-auth.sh";

static GOENV: Redirect = Redirect::new("GOENV", FILE);

static ENV_FILE: Reader = Reader::new(&[&GO], collect_file).decoding(Decoding::LenientWithBom);
static VARIABLE: Reader = Reader::new(&[&GO], collect_variable);

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ("GONOSUMDB", Names), ("GONOSUMCHECK", Choice(&["0", "1"])), ("GONOPROXY", Names), ("GOINSECURE", Names), ("GOVCS", Names),
        ("GOSUMDB", Choice(&["off", "sum.golang.org", "sum.golang.google.cn"])),
        ("GOFLAGS", Choice(&["-mod=mod", "-mod=readonly", "-mod=vendor", "-modcacherw", "-buildvcs=false", "-trimpath"])),
    ],
    &[("GOTOOLCHAIN", Names), ("GO111MODULE", Choice(&["on", "off", "auto"])), ("CGO_ENABLED", Choice(&["0", "1"]))],
];
/// It is not private, but keeps every module's name from the public proxy. It is written as the list that it is.
const NO_PROXY: Allowed = [&[("GOPROXY", Choice(&["direct", "off"]))], &[]];

fn find(scan: &mut Scan<'_>) {
    let default = scan
        .platform_config("Library/Application ClientSpec")
        .join("go/env");
    let is_off = scan.machine.env.get(GOENV.variable) == Some("off");
    let named = scan
        .named_by(GOENV.variable)
        .filter(|named| !is_off && named.path != default.path);
    scan.file(&ENV_FILE, default.shadowed_if(is_off || named.is_some()));
    if let Some(named) = named {
        scan.file(&ENV_FILE, named);
    }
    scan.variables(&VARIABLE, |name| {
        ["GOPROXY", "GOPRIVATE"].contains(&name) || SETTINGS[0].iter().any(|(key, _)| *key == name)
    });
}

/// go ends a line at LF alone, and takes a BOM for a part of the first line, which it then skips.
fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let (has_bom, text) = text
        .strip_prefix('\u{FEFF}')
        .map_or((false, text), |rest| (true, rest));
    let is_setting = |line: &str| line.starts_with(|c: char| c.is_ascii_uppercase());
    let settings = (1..).zip(text.lines()).filter(|(_, line)| is_setting(line));
    let pairs: Vec<(u32, (&str, &str))> = settings
        .filter_map(|(at, line)| Some((at, line.split_once('=')?)))
        .collect();
    let loses_first = has_bom && is_setting(text);
    out.last_of_each(
        &pairs,
        |&(_, (key, _))| key,
        |&(line, (key, value)), out| {
            out.ignoring_if(loses_first && line == 1, |out| {
                collect_pair(line, key, value.trim(), out)
            })
        },
    );
    if loses_first {
        Err(Cause::Encoding("UTF-8 with a BOM").at(1))
    } else {
        Ok(())
    }
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    collect_pair(0, &out.variable(), value, out);
    Ok(())
}

fn collect_pair(line: u32, key: &str, value: &str, out: &mut Collector<'_>) {
    match key {
        _ if value.is_empty() => {}
        "GOPROXY" => {
            collect_proxies(line, value, out);
            if ["direct", "off"].contains(&value) {
                out.setting(line, &NO_PROXY, key, &[value]);
            }
        }
        "GOAUTH"
            if value
                .split(';')
                .any(|way| !["netrc", "off"].contains(&way.trim())) =>
        {
            out.credential_elsewhere(line, Owner::Default);
        }
        "GOPRIVATE" => {
            for pattern in value
                .split(',')
                .map(str::trim)
                .filter(|pattern| !pattern.is_empty())
            {
                let mapping = out.word(line, "GOPRIVATE", pattern);
                mapping.is_private = true;
                mapping.host = pattern
                    .split('/')
                    .next()
                    .and_then(Host::parse)
                    .filter(|_| mapping.target.is_ok());
            }
        }
        _ => {
            let words: Vec<&str> = if key == "GOFLAGS" {
                value.split_whitespace().collect()
            } else {
                vec![value]
            };
            out.setting(line, &SETTINGS, key, &words);
        }
    }
}

fn collect_proxies(line: u32, list: &str, out: &mut Collector<'_>) {
    let mut items = list.split_inclusive([',', '|']).peekable();
    while let Some(item) = items.next() {
        // A separator in a password splits a URL, and leaves half a login where the host would be.
        let mut item = item.to_owned();
        while let Some(rest) = items.next_if(|_| {
            item.contains("://") && !item.contains('@') && continues_a_login(list, &item)
        }) {
            item = format!("{item}#{rest}");
        }
        let (proxy, separator) = item.split_at(item.trim_end_matches([',', '|']).len());
        let mapping = match proxy.trim() {
            "" => continue,
            word @ ("direct" | "off") => out.word(line, "GOPROXY", word),
            url if url.contains("://") => out.mapping(line, "GOPROXY", url, Reach::All),
            bare => out.mapping(line, "GOPROXY", &format!("https://{bare}"), Reach::All),
        };
        mapping.with("separator", Some(separator));
    }
}

/// Whether an `@` follows this item before the next URL starts.
fn continues_a_login(list: &str, item: &str) -> bool {
    let start = item.split('#').next().unwrap_or(item);
    list.split_once(start).is_some_and(|(_, rest)| {
        rest.split("://")
            .next()
            .is_some_and(|before| before.contains('@'))
    })
}

fn project(builder: &mut PlanBuilder<'_, '_>) {
    let all = builder.sources(&[&ENV_FILE, &VARIABLE]);
    let written: Vec<&Source> = all
        .iter()
        .copied()
        .filter(|source| source.path().is_some() || builder.is_hidden(source))
        .collect();
    if !builder.may_replace(&written) {
        return;
    }
    let (proxies, private): (Vec<&Mapping>, Vec<&Mapping>) = builder
        .winners(&all, |mapping| mapping.key)
        .into_iter()
        .partition(|mapping| mapping.key == "GOPROXY");
    let (proxies, private) = (
        builder.admit_list(&proxies, Route::Referenced),
        builder.admit_each(&private, Route::None),
    );
    let mut text = String::new();
    for (key, list) in [("GOPROXY", &proxies), ("GOPRIVATE", &private)]
        .into_iter()
        .filter(|(_, list)| !list.is_empty())
    {
        let items: String = list
            .iter()
            .flat_map(|kept| {
                [
                    kept.spelled(),
                    kept.mapping.detail("separator").unwrap_or(","),
                ]
            })
            .collect();
        text += &format!("{key}={}\n", items.trim_end_matches([',', '|']));
    }
    let settings = builder
        .settings(&written, "")
        .into_iter()
        .filter(|(setting, _)| setting.key != "GOPROXY");
    text.extend(
        settings.map(|(setting, values)| format!("{}={}\n", setting.key, values.join(" "))),
    );
    let script = auth_script(builder, &proxies, &private);
    if !script.is_empty() {
        builder.write(AUTH_SCRIPT, &script);
        let path = builder.path(AUTH_SCRIPT);
        let quote = if path.contains('\'') { '"' } else { '\'' };
        text += &format!("GOAUTH=netrc;sh {quote}{path}{quote}\n");
    }
    builder.write(FILE, &text);
    builder.redirect(&GOENV);
}

/// go sends what the script prints to that host alone, and only over TLS.
fn auth_script<'a>(
    builder: &mut PlanBuilder<'a, '_>,
    proxies: &[Kept<'a>],
    private: &[Kept<'a>],
) -> String {
    let mut tokens: BTreeMap<&Host, Token> = proxies
        .iter()
        .filter_map(|kept| kept.mapping.host.as_ref().zip(kept.token.clone()))
        .collect();
    for (entry, host) in private
        .iter()
        .filter_map(|kept| Some((kept.mapping.entry, kept.mapping.host.as_ref()?)))
    {
        tokens.extend(
            builder
                .token(builder.view.source_of(entry), host, Route::Referenced)
                .map(|token| (host, token)),
        );
    }
    let commands = tokens.iter().map(|(host, Token { variable, user, .. })| {
        let header = match user {
            Some(user) => {
                format!(
                    "\"Basic $(printf %s:%s {} \"${variable}\" | base64 | tr -d '\\n')\"",
                    quote_posix(user)
                )
            }
            None => format!("\"Bearer ${variable}\""),
        };
        format!("printf '%s\\n\\nAuthorization: %s\\n\\n' 'https://{host}' {header}\n")
    });
    commands.collect()
}
