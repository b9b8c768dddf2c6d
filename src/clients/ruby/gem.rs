//! The `gem` command: its sources in `~/.gemrc`, and its keys for pushing.

use super::WITHOUT_MAPPING;
use crate::clients::url_list;
use crate::model::Kind::{Amount, CaFile, Flag, Proxy, Text};
use crate::model::{Client, Ecosystem, Owner, Place, Reach, Scheme};
use crate::projection::{Channel, ClientSpec, Projector, Redirect};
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
/// Its keys are for pushing, so they have no bearing on the sources that `gem` installs from.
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
    let has_gemrc = scan.file(&GEMRC, scan.home(".gemrc"));
    scan.file(
        &GEMRC,
        scan.config_home().join("gem/gemrc").shadowed_if(has_gemrc),
    );
    let machine = scan.machine;
    let list = machine.env.setting(GEMRC_LIST.variable).unwrap_or_default();
    for path in list.split(':').filter(|path| !path.is_empty()) {
        let mut location = Location::new(machine.absolute(path), Place::User);
        location.locator = Some((GEMRC_LIST.variable, true));
        scan.file(&GEMRC, location);
    }
    let has_keys = scan.file(&KEYS, scan.home(".gem/credentials"));
    scan.file(
        &KEYS,
        scan.movable("XDG_DATA_HOME", ".local/share")
            .join("gem/credentials")
            .shadowed_if(has_keys),
    );
}

fn collect_gemrc(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for (key, node) in yaml::parse(text)?.entries() {
        match key.trim_start_matches(':') {
            "sources" => {
                let reach = if node.items().len() == 1 {
                    Reach::All
                } else {
                    Reach::Rival
                };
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
            "rubygems_api_key" => Owner::of(Ecosystem::Ruby.default_host()),
            url if url.contains("://") => Owner::of(out.address(node.line, url).host),
            name => Owner::named(name),
        };
        if let Some(key) = out.credential(node.line, "", node.text().unwrap_or_default(), owner) {
            key.sent_as(Scheme::Upload);
        }
    }
    Ok(())
}

/// gem takes a login only from a source's URL, and expands no variable there.
fn project(projector: &mut Projector<'_>) {
    if !GEMRC_LIST.fits(projector.view.request.dir) {
        return;
    }
    let sources = projector.view.users_sources(&[&GEMRC]);
    let mut mappings = projector.winners(&sources, |mapping| mapping.key);
    // gem skips a source that gives it nothing.
    let is_closed =
        mappings.iter().any(|own| !own.is_private) && projector.stop_at_shut(&mappings).is_some();
    mappings.retain(|mapping| {
        if is_closed {
            mapping.is_private
        } else {
            projector.view.hides(mapping.entry)
        }
    });
    let kept = projector.admit_list(&mappings, Channel::None);
    let urls: Vec<String> = kept.iter().map(|kept| quote(kept.spelled())).collect();
    let mut text = String::new();
    if !urls.is_empty() {
        text += &format!(":sources: [{}]\n", urls.join(", "));
    }
    for (setting, values) in projector.settings(&sources, CA_FILE) {
        if projector.view.hides(setting.entry) {
            text += &format!(":{}", setting.yaml_line(&values));
        }
    }
    projector.write(FILE, &text);
    projector.redirect(&GEMRC_LIST);
}
