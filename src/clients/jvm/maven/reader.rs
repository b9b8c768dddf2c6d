//! Interprets Maven's `settings.xml` and `pom.xml` as mappings, logins and settings.

use std::collections::{BTreeMap, BTreeSet};

use super::logins::collect_server;

use crate::clients::jvm::mentions_a_repository;
use crate::clients::logins::is_named_like_a_secret;
use crate::model::Kind::{Flag, Folder, Names, Proxy};
use crate::model::{Mapping, OwnProxy, Owner, Reach, Role};
use crate::scan::{ANY_SWITCH, Allowed, Collector};
use crate::secret::{Host, Label};
use crate::syntax::xml::Element;
use crate::syntax::{Problem, xml};

/// The mapping key for a Maven mirror. The constants below and `REPOSITORY_LISTS` give the other
/// keys.
pub(super) const MIRROR: &str = "mirror";
pub(super) const BLOCKER: &str = "blocker";
/// The id of Maven's built-in mirror that blocks plain HTTP. A user disables it by reusing the id.
pub(super) const HTTP_BLOCKER: &str = "maven-default-http-blocker";
pub(super) const PROPERTY: &str = "property";
pub(super) const FOR_UPLOADS: &str = "distributionManagement";

pub(super) const LOCAL_REPOSITORY: &str = "localRepository";
/// The setting key for a Maven profile that a command-line option activates.
pub(super) const PROFILE: &str = "-P";

/// The lists of a profile that hold repositories, and the name of their items.
pub(super) const REPOSITORY_LISTS: [(&str, &str); 2] = [
    ("repositories", "repository"),
    ("pluginRepositories", "pluginRepository"),
];
/// The paths of the child elements of a `<repository>` that are projected.
#[rustfmt::skip]
const POLICIES: [&str; 6] = [
    "releases/enabled", "releases/updatePolicy", "releases/checksumPolicy",
    "snapshots/enabled", "snapshots/updatePolicy", "snapshots/checksumPolicy",
];
const POLICY_VALUES: [&str; 8] = [
    "true", "false", "always", "daily", "never", "fail", "warn", "ignore",
];
/// The activation conditions of a Maven profile that are projected. Maven evaluates them itself.
#[rustfmt::skip]
const CONDITIONS: [&str; 8] = [
    "activation/jdk", "activation/property/name", "activation/property/value", "activation/os/family",
    "activation/os/name", "activation/os/arch", "activation/file/exists", "activation/file/missing",
];

/// The `mirrorOf` wildcards. A file whose `mirrorOf` is exactly one of them is marked with it.
pub(super) const WILDCARDS: [&str; 2] = ["*", "external:*"];
pub(super) const PLUGIN_GROUPS: &str = "pluginGroups";
#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[ANY_SWITCH, ("offline", Flag)],
    &[("interactiveMode usePluginRegistry", Flag), (LOCAL_REPOSITORY, Folder), (PLUGIN_GROUPS, Names), ("proxies", Proxy)],
];
/// The limit on Maven mirrors, because every repository is checked against each one.
pub(super) const MAX_MIRRORS: usize = 64;

/// Whether a `mirrorOf` value matches the repository `id`, by name or by one of `wildcards`.
pub(super) fn covers(mirror_of: &str, id: &str, wildcards: &[&str]) -> bool {
    let parts = || mirror_of.split(',').map(str::trim);
    let is_excepted = parts().any(|part| part.strip_prefix('!') == Some(id));
    !is_excepted && parts().any(|part| part == id || wildcards.contains(&part))
}

fn text_at<'a>(element: &'a Element, path: &str) -> Option<&'a str> {
    let found = path.split('/').try_fold(element, Element::child)?;
    Some(found.text.as_str()).filter(|text| !text.is_empty())
}

pub(super) fn collect_settings(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let root = xml::parse(text)?;
    let mut mirrored = Vec::new();
    for mirror in root.list("mirrors") {
        mirrored.extend(collect_mirror(mirror, out));
    }
    mirrored.truncate(MAX_MIRRORS);
    for wildcard in WILDCARDS {
        if mirrored.contains(&wildcard) {
            out.mark(wildcard);
        }
    }
    mirrored.extend(wildcards_of_earlier_files(out));
    let by_user = out.earlier_values(PROFILE, true);
    let by_project = out.earlier_values(PROFILE, false);
    let listed = root.list("activeProfiles").iter().map(|own| &*own.text);
    let always_on = BTreeSet::from_iter(listed.chain(by_user.iter().map(Label::as_str)));
    let by_project = BTreeSet::from_iter(by_project.iter().map(Label::as_str));
    for profile in root.list("profiles") {
        collect_profile(profile, &always_on, &by_project, &mirrored, out);
    }
    for server in root.list("servers") {
        collect_server(server, out);
    }
    for proxy in root.list("proxies") {
        collect_proxy(proxy, out);
    }
    for leaf in &root.children {
        if leaf.children.is_empty() && !leaf.text.is_empty() {
            let value = leaf.text.replace("${user.home}", "~");
            out.setting(leaf.line, &SETTINGS, &leaf.name, &[&value]);
        }
    }
    if let groups @ [first, ..] = root.list(PLUGIN_GROUPS) {
        let names = Vec::from_iter(groups.iter().map(|own| own.text.as_str()));
        out.setting(first.line, &SETTINGS, PLUGIN_GROUPS, &names);
    }
    Ok(())
}

fn collect_proxy(proxy: &Element, out: &mut Collector<'_>) {
    let part = |name| proxy.child_text(name);
    if part("active") != Some("false")
        && let Some(host) = part("host")
        && let Some(setting) = out.setting(proxy.line, &SETTINGS, "proxies", &[host])
    {
        let port = part("port").or(Some("8080"));
        let login = part("username").zip(part("password"));
        setting.proxy = Some(OwnProxy::of_parts(host, port, login, part("nonProxyHosts")));
        let is_for_tls = part("protocol") == Some("https");
        setting.section = if is_for_tls { "https" } else { "http" };
    }
    if let Some(password) = proxy.child("password") {
        let owner = Owner::of(part("host").and_then(Host::parse));
        out.inert_secret(password.line, &password.text, owner);
    }
}

fn wildcards_of_earlier_files(out: &Collector<'_>) -> Vec<&'static str> {
    WILDCARDS
        .into_iter()
        .filter(|wildcard| out.is_marked_by_user(wildcard))
        .collect()
}

/// Collects one `<mirror>`, and returns its `mirrorOf` value unless it is a blocker.
fn collect_mirror<'a>(mirror: &'a Element, out: &mut Collector<'_>) -> Option<&'a str> {
    let url = mirror.filled_child("url")?;
    let id = mirror.child_text("id");
    let mirror_of = mirror.child_text("mirrorOf").unwrap_or_default();
    let is_blocked = mirror.child_text("blocked") == Some("true");
    // Users disable Maven's HTTP blocker with a dummy mirror that has the same id.
    let is_lifted =
        id == Some(HTTP_BLOCKER) && !mirror_of.contains('*') || url.text.contains("://0.0.0.0");
    if is_blocked || is_lifted {
        out.inert_address(url.line, &url.text);
        let word = if is_blocked { "blocked" } else { "lifted" };
        let blocker = out.word(url.line, BLOCKER, word).named(id);
        blocker.with("mirrorOf", Some(mirror_of)).is_private = false;
        return None;
    }
    let reach = Reach::all_if(covers(mirror_of, "central", &WILDCARDS));
    let mapping = out.mapping(url.line, MIRROR, &url.text, reach);
    mapping.named(id).with("mirrorOf", Some(mirror_of));
    if mirror_of == "central" {
        mapping.role = Role::Mirror;
    }
    Some(mirror_of)
}

/// The Maven profile or pom that contains a list of repositories.
struct Holder<'a> {
    id: &'a str,
    properties: BTreeMap<&'a str, &'a str>,
    conditions: Vec<(&'static str, &'a str)>,
    mirrored: &'a [&'a str],
}

impl<'a> Holder<'a> {
    fn of(element: &'a Element, mirrored: &'a [&'a str]) -> Self {
        let properties = element.list("properties").iter();
        Self {
            id: element.child_text("id").unwrap_or_default(),
            properties: properties
                .map(|own| (own.name.as_str(), own.text.as_str()))
                .collect(),
            conditions: Vec::new(),
            mirrored,
        }
    }

    /// Expands a `${property}` at the start of a URL, if this profile or pom defines it.
    fn fill(&self, url: &str) -> String {
        const MAX_BYTES: usize = 2048;
        let reference = url.strip_prefix("${").and_then(|rest| rest.split_once('}'));
        match reference.and_then(|(name, rest)| Some((self.properties.get(name)?, rest))) {
            Some((value, rest)) if value.len() <= MAX_BYTES => format!("{value}{rest}"),
            _ => url.to_owned(),
        }
    }

    fn place(&self, mapping: &mut Mapping) {
        mapping.in_section(self.id);
        for (path, value) in &self.conditions {
            mapping.with(path, Some(value));
        }
    }
}

/// Collects one Maven `<profile>`. `always_on` and `by_project` hold the profile ids that the user
/// and the project activate by name.
fn collect_profile(
    profile: &Element,
    always_on: &BTreeSet<&str>,
    by_project: &BTreeSet<&str>,
    mirrored: &[&str],
    out: &mut Collector<'_>,
) {
    let mut holder = Holder::of(profile, mirrored);
    let is_always_on = always_on.contains(holder.id)
        || text_at(profile, "activation/activeByDefault") == Some("true");
    if !is_always_on {
        let condition = |path| Some((path, text_at(profile, path)?));
        holder.conditions = CONDITIONS.into_iter().filter_map(condition).collect();
    }
    // A profile that needs a `-D` property counts as inactive, like one that needs `-P`.
    let needs_an_option = text_at(profile, "activation/property/name").is_some_and(|name| {
        let is_negated = text_at(profile, "activation/property/value")
            .is_some_and(|value| value.starts_with('!'));
        !is_negated && !name.starts_with('!') && !name.starts_with("env.")
    });
    let is_projects_choice = !is_always_on && by_project.contains(holder.id);
    let may_be_on =
        is_always_on || is_projects_choice || (!holder.conditions.is_empty() && !needs_an_option);
    if is_projects_choice {
        // The profile must stay inactive for other projects that share this projection.
        holder
            .conditions
            .push(("activation/activeByDefault", "false"));
    }
    if !may_be_on {
        out.leave_out(profile.line);
    }
    out.ignoring_if(!may_be_on, |out| {
        collect_repositories(profile, &holder, out);
        for property in profile.list("properties") {
            collect_property(property, &holder, out);
        }
    });
}

/// Collects one property of a Maven profile, because a pom may take a repository's URL from it.
fn collect_property(property: &Element, holder: &Holder<'_>, out: &mut Collector<'_>) {
    let (name, value) = (&property.name, &property.text);
    let is_repository = value.starts_with("http")
        && !name.starts_with("sonar")
        && (mentions_a_repository(name) || mentions_a_repository(value));
    if value.parse::<bool>().is_ok() && Label::names(name).is_some() {
        let flag = out.word(property.line, PROPERTY, value);
        return holder.place(flag.with(PROPERTY, Some(name)));
    } else if is_named_like_a_secret(name) {
        out.learn(value);
    } else if is_repository {
        let mapping = out.mapping(property.line, PROPERTY, value, Reach::Some);
        return holder.place(mapping.with(PROPERTY, Some(name)));
    } else if value.starts_with("http") {
        out.inert_address(property.line, value);
    }
    out.leave_out(property.line);
}

fn collect_repositories(element: &Element, holder: &Holder<'_>, out: &mut Collector<'_>) {
    for (list, item) in REPOSITORY_LISTS {
        for repository in element.list(list) {
            collect_repository(repository, item, holder, out);
        }
    }
}

fn collect_repository(
    repository: &Element,
    key: &'static str,
    holder: &Holder<'_>,
    out: &mut Collector<'_>,
) {
    let Some(url) = repository.filled_child("url") else {
        return;
    };
    let id = repository.child_text("id");
    let reach = Reach::all_if(id == Some("central"));
    let mapping = out.mapping(url.line, key, &holder.fill(&url.text), reach);
    holder.place(mapping.named(id));
    for policy in POLICIES {
        let value = text_at(repository, policy);
        mapping.with(policy, value.filter(|value| POLICY_VALUES.contains(value)));
    }
    if key == FOR_UPLOADS {
        mapping.is_private = false;
        mapping.role = Role::Dormant;
        return;
    }
    // A mirrored repository's URL is never requested, and Nexus's template puts a dummy there.
    let is_local = mapping.host.as_ref().is_some_and(Host::is_loopback);
    let wildcards: &[&str] = if is_local { &["*"] } else { &WILDCARDS };
    let mut mirrored = holder.mirrored.iter();
    let is_mirrored = mirrored.any(|of| covers(of, id.unwrap_or_default(), wildcards));
    let is_dummy = mapping.host.as_ref().map(Host::as_str) == Some("central");
    if (is_mirrored || is_dummy) && mapping.target.is_ok() {
        mapping.is_private = false;
        mapping.host = None;
        mapping.reach = Reach::Some;
    }
}

pub(super) fn collect_pom(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if !text.contains("epository") {
        return Ok(());
    }
    let root = xml::parse(text)?;
    let mirrored = wildcards_of_earlier_files(out);
    let mut holder = Holder::of(&root, &mirrored);
    holder.id = "";
    collect_repositories(&root, &holder, out);
    for repository in root.list(FOR_UPLOADS) {
        collect_repository(repository, FOR_UPLOADS, &holder, out);
    }
    Ok(())
}
