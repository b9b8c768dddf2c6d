//! Finds packages that the project depends on, so that `--online` asks a registry for real names.
//!
//! Guarantee: a package name from the project cannot steer the request, which carries a login,
//! outside the registry's URL.

use super::{Outside, Project};
use crate::model::Ecosystem;
use crate::syntax::{Node, json, toml};
use crate::text::encoding::mark_capitals;

const MAX_BYTES: usize = 256 * 1024;
const MAX_PAGES: usize = 3;
const MAX_PAGE_BYTES: usize = 256;

impl Outside<'_> {
    /// A few paths, relative to a registry's URL, that an install of this project would request.
    /// For npm these are the packages in `scope`, or the unscoped packages if `scope` is `None`.
    pub fn dependency_pages(&self, ecosystem: Ecosystem, scope: Option<&str>) -> Vec<String> {
        let project = Project::new(self.machine, &[]);
        let read = |names: &[&str], pages: &dyn Fn(&str) -> Vec<String>| {
            let texts = names.iter().flat_map(|name| project.heads(name, MAX_BYTES));
            Vec::from_iter(texts.flat_map(|text| pages(&text)))
        };
        let requirements = |text: &str| text.lines().filter_map(python).collect();
        let mut pages = match ecosystem {
            Ecosystem::Npm => read(&["package.json"], &|text| npm(text, scope)),
            Ecosystem::Python => {
                let listed = read(&["requirements.txt"], &requirements);
                [listed, read(&["pyproject.toml"], &pyproject)].concat()
            }
            Ecosystem::Maven => read(&["pom.xml"], &maven),
            Ecosystem::Gradle => read(&["build.gradle", "build.gradle.kts"], &gradle),
            Ecosystem::Go => read(&["go.mod"], &go),
            _ => Vec::new(),
        };
        pages.retain(|page| is_plain(page));
        pages.dedup();
        pages.truncate(MAX_PAGES);
        pages
    }
}

/// Whether a request path is safe to send with a login. The project chose the package name, so the
/// path must not be able to leave the registry's URL or reach an API endpoint.
fn is_plain(page: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "@._-+!".contains(c);
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric() || "@!".contains(c))
            && part.chars().all(is_allowed)
    };
    let path = page.replacen("%2f", "/", 1);
    page.len() <= MAX_PAGE_BYTES && !page.contains("..") && path.split_terminator('/').all(is_name)
}

fn npm(manifest: &str, scope: Option<&str>) -> Vec<String> {
    let root = json::parse(manifest).unwrap_or(Node::EMPTY);
    let lists = ["dependencies", "devDependencies"].into_iter();
    let pages = lists
        .flat_map(|list| root.entries_at(list))
        .filter_map(|(name, version)| {
            // Path, URL and workspace dependencies do not come from a registry.
            let is_from_registry = !version.text()?.contains([':', '/']);
            match (name.split_once('/'), scope) {
                (None, None) if is_from_registry && !name.is_empty() => Some(name.to_owned()),
                (Some((own, rest)), Some(scope)) if is_from_registry && own.starts_with('@') => {
                    let fits = (scope.is_empty() || own == scope) && !rest.contains('/');
                    fits.then(|| format!("{own}%2f{rest}"))
                }
                _ => None,
            }
        });
    pages.collect()
}

/// The index page for one Python requirement, with the package name normalised.
fn python(requirement: &str) -> Option<String> {
    let requirement = requirement.trim_start();
    let end = requirement.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let (name, rest) = requirement.split_at(end.unwrap_or(requirement.len()));
    let is_named = !name.is_empty() && !rest.starts_with([':', '+', '/']) && !rest.contains('@');
    is_named.then(|| name.to_ascii_lowercase().replace(['.', '_'], "-") + "/")
}

fn pyproject(text: &str) -> Vec<String> {
    let root = toml::parse(text).unwrap_or(Node::EMPTY);
    let listed = root.items_at("project.dependencies").iter();
    let poetrys = root.entries_at("tool.poetry.dependencies");
    let poetrys = poetrys.map(|(name, _)| name).filter(|own| *own != "python");
    let names = listed.filter_map(Node::text).chain(poetrys);
    names.filter_map(python).collect()
}

fn maven(pom: &str) -> Vec<String> {
    let blocks = |tag: &str| {
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        let blocks = pom.split(&open).skip(1);
        Vec::from_iter(blocks.filter_map(|rest| Some(rest.split_once(&close)?.0)))
    };
    let page = |block: &str| {
        let field = |tag: &str| {
            let (_, rest) = block.split_once(&format!("<{tag}>"))?;
            Some(rest.split('<').next()?.trim())
        };
        let version = field("version").unwrap_or_default();
        Some(artifact(field("groupId")?, field("artifactId")?, version))
    };
    let all = [blocks("parent"), blocks("dependency")].concat();
    all.into_iter().filter_map(page).collect()
}

fn gradle(script: &str) -> Vec<String> {
    let page = |text: &str| match Vec::from_iter(text.split(':'))[..] {
        [group, name, version] => Some(artifact(group, name, version)),
        _ => None,
    };
    script.split(['"', '\'']).filter_map(page).collect()
}

/// The path of a Maven artifact's POM if the version is fixed, and otherwise of its version list.
fn artifact(group: &str, name: &str, version: &str) -> String {
    let folder = format!("{}/{name}", group.replace('.', "/"));
    match version.starts_with(|c: char| c.is_ascii_digit()) && !version.ends_with("SNAPSHOT") {
        true => format!("{folder}/{version}/{name}-{version}.pom"),
        false => format!("{folder}/maven-metadata.xml"),
    }
}

fn go(file: &str) -> Vec<String> {
    let page = |line: &str| {
        let line = line.trim_start().trim_start_matches("require ");
        let mut words = line.split_whitespace();
        let (module, version) = (words.next()?, words.next()?);
        // A Go module proxy encodes a capital letter as `!` and the lower-case letter.
        let module = mark_capitals(module, '!');
        (module.contains('.') && version.starts_with('v'))
            .then(|| format!("{module}/@v/{version}.info"))
    };
    file.lines().filter_map(page).collect()
}
