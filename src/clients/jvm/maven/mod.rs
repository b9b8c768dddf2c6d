//! Where Maven's settings are, and what they mean.

mod writer;

use super::WITHOUT_MAPPING;
use crate::model::Kind::{Flag, Withheld};
use crate::model::{Client, Ecosystem, Owner, Place, Reach};
use crate::plan::ClientSpec;
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Location, Scan};
use crate::secret::Host;
use crate::secret::template::Syntax;
use crate::syntax::text::Decoding;
use crate::syntax::xml::Element;
use crate::syntax::{Problem, xml};

pub static MAVEN: Client = Client {
    names: &["maven", "mvn"],
    title: "Maven",
    ecosystem: Ecosystem::Maven,
    is_shown_by: |usage| usage.has_any(&["pom.xml"]),
    without_mapping: WITHOUT_MAPPING,
    own_token_variables: None,
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&MAVEN],
    find,
    project: writer::project,
    files: writer::FILES,
    redirects: &[&writer::OPTIONS],
};

const READERS: &[&Client] = &[&MAVEN];

const fn xml_format(collect: fn(&str, &mut Collector<'_>) -> Result<(), Problem>) -> Reader {
    Reader::new(READERS, collect)
        .decoding(Decoding::AnyUnicode)
        .syntax(Syntax::Maven)
}

static SETTINGS_XML: Reader = xml_format(collect_settings)
    .credential_store()
    .aborts(&[&MAVEN]);
static POM: Reader = xml_format(collect_pom);

/// The lists of a profile that hold repositories, and the name of their items.
const REPOSITORY_LISTS: [(&str, &str); 2] = [
    ("repositories", "repository"),
    ("pluginRepositories", "pluginRepository"),
];
/// The parts of a repository that are kept, as `parent/child`.
#[rustfmt::skip]
const POLICIES: [&str; 6] = [
    "releases/enabled", "releases/updatePolicy", "releases/checksumPolicy",
    "snapshots/enabled", "snapshots/updatePolicy", "snapshots/checksumPolicy",
];
/// Headers that carry a token as it is. Any other is written as `Authorization: Bearer`.
const TOKEN_HEADERS: [&str; 6] = [
    "Private-Token",
    "Deploy-Token",
    "Job-Token",
    "X-JFrog-Art-Api",
    "X-Api-Key",
    "Authorization",
];

const SETTINGS: Allowed = [&[("offline", Flag), ("username", Withheld)], &[]];

fn find(scan: &mut Scan<'_>) {
    let user_file = scan.home(".m2/settings.xml");
    // The global file matters only because the redirect takes its place.
    if scan.machine.files.is_file(&user_file.path) {
        let installation = scan
            .named_by("MAVEN_HOME")
            .or_else(|| scan.named_by("M2_HOME"));
        let global = installation.map_or_else(
            || scan.system("maven/settings.xml"),
            |home| Location::new(home.path.join("conf/settings.xml"), Place::System),
        );
        scan.file(&SETTINGS_XML, global);
    }
    scan.file(&SETTINGS_XML, user_file);
    scan.project_file(&SETTINGS_XML, ".mvn/settings.xml");
    scan.project_file(&SETTINGS_XML, "settings.xml");
    scan.project_file(&POM, "pom.xml");
}

fn collect_settings(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = xml::parse(text)?;
    for mirror in root
        .list("mirrors")
        .iter()
        .filter(|mirror| mirror.child_text("blocked") != Some("true"))
    {
        let Some(url) = mirror.child("url") else {
            continue;
        };
        let mirror_of = mirror.child_text("mirrorOf").unwrap_or_default();
        let covers_central = mirror_of
            .split(',')
            .any(|part| ["*", "external:*", "central"].contains(&part.trim()))
            && !mirror_of.contains("!central");
        let mapping = out.mapping(
            url.line,
            "mirror",
            &url.text,
            if covers_central {
                Reach::All
            } else {
                Reach::Some
            },
        );
        mapping
            .named(mirror.child_text("id"))
            .with("mirrorOf", Some(mirror_of));
    }
    collect_profiles(&root, out);
    root.list("servers")
        .iter()
        .for_each(|server| collect_server(server, out));
    for proxy in root.list("proxies") {
        out.skip();
        if let Some(password) = proxy.child("password") {
            out.inert_secret(
                password.line,
                &password.text,
                Owner::of(proxy.child_text("host").and_then(Host::parse)),
            );
        }
    }
    if let Some(offline) = root.child("offline") {
        out.setting(offline.line, &SETTINGS, "offline", &[&offline.text]);
    }
    Ok(())
}

fn collect_profiles(root: &Element, out: &mut Collector<'_>) {
    let is_listed = |profile: &Element| {
        root.list("activeProfiles")
            .iter()
            .any(|active| Some(active.text.as_str()) == profile.child_text("id"))
    };
    for profile in root.list("profiles") {
        let by_default = profile
            .child("activation")
            .and_then(|activation| activation.child_text("activeByDefault"))
            == Some("true");
        let is_active = by_default || is_listed(profile);
        if !is_active || profile.child("properties").is_some() {
            out.skip();
        }
        out.ignoring_if(!is_active, |out| collect_repositories(profile, out));
        for property in profile.list("properties") {
            if ["password", "token", "secret", "passphrase"]
                .iter()
                .any(|word| property.name.to_ascii_lowercase().ends_with(word))
            {
                out.learn(&property.text);
            }
        }
    }
}

fn collect_repositories(holder: &Element, out: &mut Collector<'_>) {
    for (list, item) in REPOSITORY_LISTS {
        for repository in holder.list(list) {
            let Some(url) = repository.child("url") else {
                continue;
            };
            let id = repository.child_text("id");
            let mapping = out.mapping(
                url.line,
                item,
                &url.text,
                if id == Some("central") {
                    Reach::All
                } else {
                    Reach::Some
                },
            );
            mapping
                .named(id)
                .in_section(holder.child_text("id").unwrap_or_default());
            for policy in POLICIES {
                let value = policy
                    .split_once('/')
                    .and_then(|(parent, child)| repository.child(parent)?.child_text(child));
                mapping.with(
                    policy,
                    value.filter(|value| {
                        [
                            "true", "false", "always", "daily", "never", "fail", "warn", "ignore",
                        ]
                        .contains(value)
                    }),
                );
            }
        }
    }
}

fn collect_server(server: &Element, out: &mut Collector<'_>) {
    let owner = match (server.child_text("id"), Ecosystem::Maven.default_host()) {
        (Some("ossrh"), Some(central)) => Owner::Host(central),
        (id, _) => id.map_or(Owner::Unknown, |id| Owner::named(id)),
    };
    if let Some(password) = server.child("password") {
        let is_encrypted = password.text.starts_with('{') && password.text.ends_with('}');
        if is_encrypted {
            out.learn(&password.text);
            out.credential_elsewhere(password.line, owner.clone());
        } else if out
            .credential(password.line, "password", &password.text, owner.clone())
            .is_some_and(|login| login.reference().is_some())
        {
            collect_user_name(server, &owner, out);
        }
    }
    if let Some(key) = server.child("privateKey") {
        out.credential_elsewhere(key.line, owner.clone());
    }
    if let Some(passphrase) = server.child("passphrase") {
        out.inert_secret(passphrase.line, &passphrase.text, owner.clone());
    }
    for header in server
        .child("configuration")
        .map_or(&[][..], |configuration| configuration.list("httpHeaders"))
    {
        let (name, Some(value)) = (
            header.child_text("name").unwrap_or_default(),
            header.child("value"),
        ) else {
            continue;
        };
        let known = TOKEN_HEADERS
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(name));
        match (known, value.text.strip_prefix("Bearer ")) {
            (Some("Authorization"), Some(token)) => {
                _ = out.credential(value.line, "Bearer", token, owner.clone())
            }
            (Some(header), _) => _ = out.credential(value.line, header, &value.text, owner.clone()),
            _ if ["user-agent", "accept"].contains(&name.to_ascii_lowercase().as_str()) => {}
            _ => _ = out.credential(value.line, "", &value.text, owner.clone()),
        }
    }
}

/// The name beside a password that is a reference. It is kept only if it is a reference too.
fn collect_user_name(server: &Element, owner: &Owner, out: &mut Collector<'_>) {
    let Some(user) = server.child("username") else {
        return;
    };
    if out.is_reference(&user.text) {
        out.credential(user.line, "username", &user.text, owner.clone());
    } else {
        out.setting(user.line, &SETTINGS, "username", &[&user.text]);
    }
}

fn collect_pom(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if text.contains("epositories>") {
        collect_repositories(&xml::parse(text)?, out);
    }
    Ok(())
}
