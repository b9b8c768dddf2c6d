//! Reads and projects the channels and logins of conda, mamba and micromamba. `CONDARC` adds a
//! config file to those that they find by default.

use std::collections::BTreeMap;

use super::logins::TOKEN_USER;

use super::{manifest, url_list, wrapper};
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Folder, Names, Proxy, Text};
use crate::model::{
    Cache, Client, Ecosystem, Owner, ProxySupport, Quirk, Reach, Scheme, SourceList,
};
use crate::projection::{ClientSpec, Kept, Part, Projector, Redirect, TokenInput};
use crate::scan::{ANY_SWITCH, Allowed, Collector, Location, Reader, Scan};
use crate::secret::template::Syntax;
use crate::secret::{CleanUrl, Host};
use crate::syntax::json::quote;
use crate::syntax::text::Decoding;
use crate::syntax::{Node, Problem, json, yaml};
use crate::text::env_name;

pub static CONDA: Client = Client {
    is_shown_by: |project| project.has_any(&ENVIRONMENT_FILES),
    without_mapping: "will ask the public channels instead, and get a 404 or a stranger's package",
    public_hosts: &["conda.anaconda.org"],
    caches: &[Cache {
        variables: &[("CONDA_PKGS_DIRS", "")],
        setting: "pkgs_dirs",
        is_for_downloads: true,
        quirk: Quirk::TurnsOff("CONDA_NUMBER_CHANNEL_NOTICES", "0"),
        ..Cache::new("cache", ".conda/pkgs", "conda")
    }],
    proxy_support: ProxySupport::INJECTED,
    ..Client::new(&["conda", "mamba", "micromamba"], "conda", Ecosystem::Conda)
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&CONDA],
    find,
    project,
    files: &[
        FILE,
        MAMBA_FILE,
        CA_FILE,
        WRAPPERS[0],
        WRAPPERS[1],
        WRAPPERS[2],
    ],
    redirects: &[&CONDARC_PATH, &MAMBARC_PATH],
};

/// The name of the projected condarc. conda reads only files that have a known name or end in
/// `.yml`.
const FILE: &str = "condarc.yml";
const MAMBA_FILE: &str = "mambarc.yml";
const CA_FILE: &str = "conda-ca.certs";
const ENVIRONMENT_FILES: [&str; 2] = ["environment.yml", "environment.yaml"];
const MAX_DROP_INS: usize = 32;

const WRAPPERS: [&str; 3] = ["bin/conda", "bin/mamba", "bin/micromamba"];

/// The wrapper script that removes logins from conda's cache after each command. conda records URLs
/// with their logins, and the sandbox's cache is inside the repository.
const CLEAN_CACHE: &str = r#""$real" "$@"
status=$? login='://[^/"@]*@'
[ -n "${CONDA_PKGS_DIRS-}" ] && cd "$CONDA_PKGS_DIRS" 2>/dev/null || exit $status
grep -ls "$login" urls.txt cache/*.info.json cache/*.state.json ./*/info/repodata_record.json |
  while IFS= read -r file; do
    sed "s|$login|://|g" "$file" >"$file.$$" && mv -f "$file.$$" "$file"
  done
exit $status
"#;

static CONDARC_PATH: Redirect = Redirect::new("CONDARC", FILE);
static MAMBARC_PATH: Redirect = Redirect::new("MAMBARC", MAMBA_FILE);

/// The reader for condarc files. conda aborts on an unreadable file and micromamba does not, but
/// the workdir does not show which will run, so an abort is assumed.
static CONDARC: Reader = Reader::new(&[&CONDA], collect_file)
    .aborts(&[&CONDA])
    .skips_devices()
    .checks_existence()
    .credential_store()
    .decoding(Decoding::Strict)
    .syntax(Syntax::Shell);
static MAMBA_LOGINS: Reader = Reader::new(&[&CONDA], collect_mamba_logins).credential_store();
static ENVIRONMENT: Reader = Reader::new(&[&CONDA], collect_environment).names_hosts_only();
static VARIABLE: Reader = Reader::new(&[&CONDA], collect_variable);

const LISTS: [&str; 2] = ["channels", "default_channels"];
/// An alias of the `channels` key that conda knows and mamba does not.
const CONDAS_LIST: &str = "channel";
const ALIAS: &str = "channel_alias";
const CUSTOM: &str = "custom_channels";
const MULTI: &str = "custom_multichannels";
const CHANNEL_KEYS: [&str; 5] = [ALIAS, LISTS[0], LISTS[1], CUSTOM, MULTI];

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("channel_priority", Choice(&["strict", "flexible", "disabled", "true", "false"])),
        ("ssl_verify", Choice(&["true", "false", "truststore"])),
        ("safety_checks", Choice(&["enabled", "warn", "disabled"])),
        ("path_conflict", Choice(&["clobber", "warn", "prevent"])),
        ("extra_safety_checks offline override_channels_enabled use_only_tar_bz2", Flag),
        ("allowlist_channels denylist_channels pinned_packages create_default_packages", Names),
    ],
    &[
        ("auto_activate_base auto_activate auto_update_conda changeps1 always_yes", Flag),
        ("show_channel_urls report_errors notify_outdated_conda anaconda_upload", Flag),
        ("remote_connect_timeout_secs remote_read_timeout_secs remote_max_retries", Amount),
        ("remote_backoff_factor default_threads fetch_threads local_repodata_ttl", Amount),
        ("solver", Choice(&["classic", "libmamba"])),
        ("pkgs_dirs envs_dirs", Folder),
        ("proxy_servers", Proxy),
        ("env_prompt client_ssl_cert conda-build", Text),
    ],
];
const CA_SETTING: Allowed = [&[("ssl_verify", CaFile)], &[]];

fn find(scan: &mut Scan<'_>) {
    read_folder(scan, &scan.system("conda"));
    if let Some(root) = scan.named_by_any(&["CONDA_ROOT", "MAMBA_ROOT_PREFIX"]) {
        read_folder(scan, &Location::system(root.path));
    }
    read_folder(scan, &scan.config_home().join("conda"));
    read_folder(scan, &scan.home(".conda"));
    scan.file(&CONDARC, scan.home(".condarc"));
    scan.file(&CONDARC, scan.home(".mambarc"));
    if let Some(prefix) = scan.named_by("CONDA_PREFIX") {
        read_folder(scan, &prefix);
    }
    if let Some(named) = scan.named_by(CONDARC_PATH.variable) {
        scan.file(&CONDARC, named);
    }
    scan.file(&MAMBA_LOGINS, scan.home(".mamba/auth/authentication.json"));
    for name in ENVIRONMENT_FILES {
        scan.nearest_file(&ENVIRONMENT, name);
    }
    scan.variables_named(&VARIABLE, &["CONDA_CHANNELS", "CONDA_CHANNEL_ALIAS"]);
}

fn read_folder(scan: &mut Scan<'_>, folder: &Location) {
    scan.file(&CONDARC, folder.join(".condarc"));
    scan.file(&CONDARC, folder.join("condarc"));
    let drop_ins = scan.files_in(&folder.join("condarc.d"), &[".yml", ".yaml"]);
    for file in drop_ins.into_iter().take(MAX_DROP_INS) {
        scan.file(&CONDARC, file);
    }
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (key, node) in yaml::parse(text)?.entries() {
        match (key, CHANNEL_KEYS.into_iter().find(|known| *known == key)) {
            (CUSTOM | MULTI, Some(key)) => {
                for (name, channels) in node.entries() {
                    collect_channels(channels, key, Some(name), out);
                }
            }
            (_, Some(key)) => collect_channels(node, key, None, out),
            ("proxy_servers", _) => {
                for (_, proxy) in node.entries() {
                    out.setting_from(&SETTINGS, key, proxy);
                }
            }
            ("client_ssl_cert_key", _) => _ = out.credential_elsewhere(node.line, Owner::Default),
            ("ssl_verify", _) if node.text().is_some_and(|value| value.contains(['/', '.'])) => {
                out.setting_from(&CA_SETTING, key, node);
            }
            _ => _ = out.setting_from(&SETTINGS, key, node),
        }
    }
    Ok(())
}

/// Collects conda channels as mappings. A listed channel affects every package, because conda fails
/// if any of them answers 401.
fn collect_channels(node: &Node, key: &'static str, name: Option<&str>, out: &mut Collector<'_>) {
    let reach = Reach::all_if(name.is_none());
    for (line, channel) in url_list::rejoin_nodes(node) {
        out.mapping_or_word(line, key, &channel, reach).named(name);
    }
}

/// Collects the logins in mamba's `authentication.json`. Each key is a host, optionally followed by
/// a channel path.
fn collect_mamba_logins(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (place, login) in json::parse(text)?.entries() {
        let owner = Owner::of(place.split('/').next().and_then(Host::parse));
        let scheme = match login.text_at("type") {
            Some("BearerToken") => Scheme::Bearer,
            _ => Scheme::Unknown,
        };
        out.token_at(login, "token", &owner, scheme);
        if let Some(password) = out.password_at(login, "user", owner) {
            password.sent_as(Scheme::EncodedPassword);
        }
    }
    Ok(())
}

/// Collects the channel URLs in `environment.yml`, which are bare list items. A URL after an option
/// belongs to pip.
fn collect_environment(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    manifest::downloads(text, &["", "channels"], out)
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let is_list = out.variable() == "CONDA_CHANNELS";
    let key = if is_list { LISTS[0] } else { ALIAS };
    for channel in url_list::rejoin_in_line(value.split(',')) {
        out.mapping_or_word(0, key, channel.trim(), Reach::All);
    }
    Ok(())
}

fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    // The projection overrides every other file, so readable files are copied too, to preserve
    // their priority.
    let mut written = view.users_sources(&[&CONDARC]);
    written.extend(view.hidden_sources(&[&VARIABLE]));
    let mut displaced = written.clone();
    displaced.retain(|source| view.is_hidden(source) || source.is_moved_by(CONDARC_PATH.variable));
    if !projector.may_replace(&displaced) {
        return;
    }
    let mappings = projector.ranked(&written, |mapping| {
        let list_of = LISTS.contains(&mapping.key).then_some(mapping.entry.source);
        (mapping.key, &mapping.name, list_of)
    });
    let mut kept = projector.admit_list(&mappings, TokenInput::InUrl("+=:"));
    // The condarc of an environment that the sandbox can modify is not copied, so it ranks below
    // the projection. No public channel may end up above that file's private channels.
    let environment = view.project_sources(&[&CONDARC]);
    if environment.mappings().any(|own| own.is_private) {
        kept.retain(|kept| kept.mapping.is_private || kept.mapping.key != LISTS[0]);
    }
    let mut text = channels(projector, &kept);
    let settings = projector.settings(&written, CA_FILE);
    for (setting, values) in view.left_open_by_project(&[&CONDARC], settings) {
        text += &setting.yaml_line(&values);
    }
    projector.write(FILE, &text);
    let mut variables = BTreeMap::new();
    for kept in &kept {
        let Some(token) = &kept.token else { continue };
        variables.insert(variable(kept, "TOKEN"), token.part());
        if let user @ Part::Encoded(_) = token.user_in_url(TOKEN_USER) {
            variables.insert(variable(kept, "USER"), user);
        }
    }
    if !variables.is_empty() && view.request.cache.is_some() {
        let mut installed = WRAPPERS.to_vec();
        installed.retain(|name| view.outside.has_program(&name["bin/".len()..]));
        wrapper::wrap(projector, &installed, CLEAN_CACHE);
    }
    for (name, value) in variables {
        projector.export(&name, vec![value]);
    }
    projector.redirect(&CONDARC_PATH);
}

/// One condarc entry: the key, the channel name if that key holds a map, and the URL.
type Line<'a> = (&'static str, Option<&'a str>, String);

/// Renders the channels for the projected condarc.
///
/// `conda env export` prints the `channels` list verbatim, so a login goes into a `custom_channels`
/// entry for the same URL. mamba ignores logins there, so mamba gets the list in a separate file,
/// and conda gets it under a key that mamba does not know.
fn channels(projector: &mut Projector<'_>, kept: &[Kept<'_>]) -> String {
    let (list, others): (Vec<_>, Vec<_>) =
        kept.iter().partition(|kept| kept.mapping.key == LISTS[0]);
    fn line<'a>(kept: &&Kept<'a>) -> Line<'a> {
        let mapping = kept.mapping;
        (mapping.key, mapping.name.as_deref(), channel(kept))
    }
    let mut lines = Vec::from_iter(others.iter().map(line));
    let with_logins = Vec::from_iter(list.iter().map(line));
    if list.iter().all(|kept| kept.token.is_none())
        || projector.view.outside.is_set(MAMBARC_PATH.variable)
    {
        return render(&[with_logins, lines].concat());
    }
    for own in &list {
        let (path, with_login) = (own.url().map_or("", CleanUrl::path), channel(own));
        let name = path.strip_prefix('/').filter(|_| own.token.is_some());
        let is_free = |name: &&str| {
            lines.iter().all(|(_, other, _)| *other != Some(name))
                && list.iter().all(|other| other.spelled() != *name)
        };
        let base = with_login.trim_end_matches('/').strip_suffix(path);
        match name.filter(is_free).zip(base) {
            Some((name, base)) => lines.extend([
                (CUSTOM, Some(name), base.to_owned()),
                (CONDAS_LIST, None, own.spelled().to_owned()),
            ]),
            None => lines.push((CONDAS_LIST, None, with_login)),
        }
    }
    projector.provide(&MAMBARC_PATH, &render(&with_logins));
    render(&lines)
}

fn render(lines: &[Line<'_>]) -> String {
    let mut text = String::new();
    for key in CHANNEL_KEYS.into_iter().chain([CONDAS_LIST]) {
        let of_key = Vec::from_iter(lines.iter().filter(|(own, ..)| *own == key));
        if matches!(key, CUSTOM | MULTI) && !of_key.is_empty() {
            text += &format!("{key}:\n");
        }
        for group in of_key.chunk_by(|a, b| a.1 == b.1) {
            let urls: Vec<String> = group.iter().map(|(.., url)| quote(url)).collect();
            let label = match group[0].1 {
                Some(name) => format!("  {}", quote(name)),
                None => key.to_owned(),
            };
            text += &match key {
                ALIAS | CUSTOM => format!("{label}: {}\n", urls[0]),
                _ => format!("{label}: [{}]\n", urls.join(", ")),
            };
        }
    }
    text
}

/// Returns a channel's URL, with any login written as variable references that conda expands.
fn channel(kept: &Kept<'_>) -> String {
    let (Some(url), Some(token)) = (kept.mapping.url(), &kept.token) else {
        return kept.spelled().to_owned();
    };
    let user = match token.user_in_url(TOKEN_USER) {
        Part::Text(name) => name,
        _ => format!("${{{}}}", variable(kept, "USER")),
    };
    let (scheme, rest) = url.split_for_login();
    format!("{scheme}{user}:${{{}}}@{rest}", variable(kept, "TOKEN"))
}

/// Returns the name of the variable for a channel's percent-encoded user name or token. An
/// unencoded `/` makes conda fail and print the token.
fn variable(kept: &Kept<'_>, part: &str) -> String {
    let host = kept.mapping.host.as_ref().map_or("", Host::as_str);
    let path = kept.token.as_ref().map_or("", |token| &token.path);
    format!("CONDA_{part}_{}{}", env_name(host), env_name(path))
}
