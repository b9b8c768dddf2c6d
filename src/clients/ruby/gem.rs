//! Reads and projects the `gem` command's sources in `~/.gemrc`, and reads its API keys for
//! pushing.

use super::WITHOUT_MAPPING;
use crate::clients::url_list;
use crate::model::Kind::{Amount, CaFile, Flag, Proxy, Text};
use crate::model::{Client, Ecosystem, Owner, Place, Reach, Scheme};
use crate::projection::{ClientSpec, Projector, Redirect, TokenInput};
use crate::scan::{ANY_SWITCH, Allowed, Collector, Location, Reader, Scan};
use crate::syntax::json::quote;
use crate::syntax::text::Decoding;
use crate::syntax::{Problem, yaml};

pub static GEM: Client = Client {
    without_mapping: WITHOUT_MAPPING,
    public_hosts: &["rubygems.org", "index.rubygems.org"],
    ..Client::new(&["gem"], "gem", Ecosystem::Ruby)
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&GEM],
    find,
    project,
    files: &[FILE, CA_FILE],
    redirects: &[&GEMRC_LIST],
};

const FILE: &str = "gemrc";
const CA_FILE: &str = "gem-ca.certs";

static GEMRC_LIST: Redirect = Redirect::new("GEMRC", FILE).first_in_list("");

static GEMRC: Reader = Reader::new(&[&GEM], collect_gemrc)
    .decoding(Decoding::StrictNoBom)
    .credential_store()
    .checks_existence();
/// `gem push` as a separate client, because its API keys have no effect on installs.
static PUSHER: Client = Client {
    own_token_variables: Some("GEM_HOST_API_KEY"),
    ..Client::new(&[], "gem push", Ecosystem::Ruby)
};
static KEYS: Reader = Reader::new(&[&PUSHER], collect_keys).credential_store();

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[ANY_SWITCH, ("ssl_ca_cert", CaFile), ("ssl_verify_mode", Amount)],
    &[
        ("backtrace update_sources verbose benchmark", Flag),
        ("bulk_threshold concurrent_downloads", Amount),
        ("http_proxy http-proxy", Proxy),
        ("gem install update gemhome gempath", Text),
    ],
];

fn find(scan: &mut Scan<'_>) {
    let files = [scan.home(".gemrc"), scan.config_home().join("gem/gemrc")];
    scan.first_file(&GEMRC, files);
    let machine = scan.machine;
    let list = machine.env.setting(GEMRC_LIST.variable).unwrap_or_default();
    for path in list.split(':').filter(|path| !path.is_empty()) {
        let file = Location::new(machine.absolute(path), Place::User);
        scan.file(&GEMRC, file.moved_by(GEMRC_LIST.variable));
    }
    let data_home = scan.movable("XDG_DATA_HOME", ".local/share");
    let files = [
        scan.home(".gem/credentials"),
        data_home.join("gem/credentials"),
    ];
    scan.first_file(&KEYS, files);
}

fn collect_gemrc(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (key, node) in yaml::parse(text)?.entries() {
        match key.trim_start_matches(':') {
            "sources" => {
                let is_alone = node.items().len() == 1;
                let reach = if is_alone { Reach::All } else { Reach::Rival };
                for (line, url) in url_list::rejoin_nodes(node) {
                    out.mapping(line, "sources", &url, reach);
                }
            }

            "ssl_client_cert" => _ = out.credential_elsewhere(node.line, Owner::Default),
            key => _ = out.setting_from(&SETTINGS, key, node),
        }
    }
    Ok(())
}

fn collect_keys(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (key, node) in yaml::parse(text)?.entries() {
        let owner = match key.trim_start_matches(':') {
            "rubygems_api_key" => Owner::Host(Ecosystem::Ruby.default_host()),
            url if url.contains("://") => Owner::of(out.address(node.line, url).host),
            name => Owner::named(name),
        };
        out.token(node.line, node.text_or_empty(), owner, Scheme::Upload);
    }
    Ok(())
}

/// Builds the projected gemrc, without logins: gem reads a login only from a source's URL, and
/// expands no variables there.
fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    if !GEMRC_LIST.fits(view.request.dir) {
        return;
    }
    let sources = view.users_sources(&[&GEMRC]);
    let mut mappings = projector.winners(&sources, |mapping| mapping.key);
    // gem skips a source that fails, and would fall back to a public one.
    let is_closed =
        mappings.iter().any(|own| !own.is_private) && projector.stop_at_shut(&mappings).is_some();
    mappings.retain(|mapping| match is_closed {
        true => mapping.is_private,
        false => view.hides(mapping.entry),
    });
    let kept = projector.admit_list(&mappings, TokenInput::None);
    let urls: Vec<String> = kept.iter().map(|kept| quote(kept.spelled())).collect();
    let mut text = String::new();
    if !urls.is_empty() {
        text += &format!(":sources: [{}]\n", urls.join(", "));
    }
    for (setting, values) in projector.settings(&sources, CA_FILE) {
        if view.hides(setting.entry) {
            text += &format!(":{}", setting.yaml_line(&values));
        }
    }
    projector.provide(&GEMRC_LIST, &text);
}
