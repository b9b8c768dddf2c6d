//! Defines, for `--online`, the requests that test a login in each ecosystem and the commands that
//! renew a login.

use crate::model::online::Topic::{Guess, Service};
use crate::model::online::{Question, Topic};
use crate::model::{Client, Ecosystem, Mapping, Setting};
use crate::secret::{CleanUrl, Host};
use crate::text::quote::Shell;

/// Returns the requests that test a registry's login without knowledge of the project, most
/// informative first, or `None` if the client would not use HTTP. Many registries show their front
/// page to anyone, so each list starts with a request that an install would make.
pub fn general(
    ecosystem: Ecosystem,
    url: &CleanUrl,
    mapping: Option<&Mapping>,
) -> Option<Vec<Question>> {
    let base = base_of(url)?;
    let scope = mapping.and_then(|mapping| mapping.scope.as_deref());
    let package = scope.map_or("npm".to_owned(), |scope| {
        format!("{scope}%2fregistry-preflight")
    });
    let paths: &[(&str, Topic)] = match ecosystem {
        _ if mapping.is_some_and(|mapping| mapping.key == super::git::INSTEAD_OF) => return None,
        // Some registries treat a wrong token as anonymous, and only an account endpoint reveals
        // that.
        Ecosystem::Npm => &[
            (&package, Guess),
            ("-/whoami", Service),
            ("-/npm/v1/user", Service),
        ],
        Ecosystem::Python => &[("pip/", Guess), ("", Guess)],
        Ecosystem::Cargo if is_git_index(ecosystem, url) => {
            &[("info/refs?service=git-upload-pack", Service)]
        }
        Ecosystem::Cargo => &[("config.json", Service), ("se/rd/serde", Guess)],
        Ecosystem::Maven | Ecosystem::Gradle => &[
            ("org/apache/maven/plugins/maven-metadata.xml", Guess),
            ("", Guess),
        ],
        Ecosystem::Go => &[("golang.org/x/text/@v/list", Guess)],
        Ecosystem::Ruby => &[("specs.4.8.gz", Guess), ("versions", Service)],
        Ecosystem::Conda => &[("noarch/repodata.json", Service)],
        // A feed's URL is that of its service index.
        Ecosystem::Nuget => {
            let url = base.trim_end_matches('/').to_owned();
            return Some(vec![Question {
                url,
                topic: Service,
            }]);
        }
    };
    let question = |&(path, topic): &(&str, Topic)| Question {
        url: format!("{base}{path}"),
        topic,
    };
    Some(paths.iter().map(question).collect())
}

/// Whether the client can have a login that no registry file shows: in a script's properties, a
/// keyring that it asks by default, or a plugin.
pub fn may_have_unseen_login(client: &Client) -> bool {
    matches!(client.ecosystem, Ecosystem::Gradle | Ecosystem::Nuget)
        || *client == super::python::poetry::POETRY
}

/// Returns a registry's HTTP base URL, with a trailing slash and without a prefix such as
/// `sparse+`.
pub fn base_of(url: &CleanUrl) -> Option<&str> {
    let normal = url.normal();
    let scheme = normal.split("://").next()?;
    let kind = scheme.rfind('+').map_or(0, |at| at + 1);
    Some(&normal[kind..]).filter(|base| base.starts_with("http"))
}

/// Whether the URL is a Cargo index that git fetches, using git's own login.
pub fn is_git_index(ecosystem: Ecosystem, url: &CleanUrl) -> bool {
    ecosystem == Ecosystem::Cargo && !url.normal().starts_with("sparse+")
}

/// The lock files that spell out the URLs of downloads.
pub fn lock_files(ecosystem: Ecosystem) -> &'static [&'static str] {
    match ecosystem {
        Ecosystem::Npm => &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "yarn.lock",
            "pnpm-lock.yaml",
            "bun.lock",
            "deno.lock",
        ],
        Ecosystem::Python => &["uv.lock", "pylock.toml", "pdm.lock"],
        Ecosystem::Conda => &["conda-lock.yml", "pixi.lock"],
        _ => &[],
    }
}

/// Whether the setting turns off TLS certificate verification for `host`. Returns `None` if it
/// leaves that to other settings.
pub fn skips_verification(setting: &Setting, host: &Host) -> Option<bool> {
    let values = setting.values.iter();
    let mut words = values.flat_map(|value| value.split([' ', ',', '\n']));
    match setting.key.as_str() {
        "strict-ssl" | "enableStrictSsl" | "ssl_verify" => Some(words.any(|word| word == "false")),
        "ssl_verify_mode" => Some(words.any(|word| word == "0")),
        "trusted-host" | "allow-insecure-host" => words
            .any(|word| word == host.as_str() || word == host.name())
            .then_some(true),
        _ => None,
    }
}

/// Returns the command that renews a login, if known. The command omits the registry's path, which
/// reports never show.
pub fn renewal(
    ecosystem: Ecosystem,
    host: &Host,
    mapping: Option<&Mapping>,
    shell: Shell,
) -> Option<String> {
    if let Some(command) = code_artifact(ecosystem, host) {
        return Some(command);
    }
    let scope = mapping.and_then(|mapping| mapping.scope.as_deref());
    let name = mapping.and_then(|mapping| mapping.name.as_deref());
    Some(match (ecosystem, scope, name) {
        _ if host.is_within("pkg.github.com") => {
            "gh auth refresh --scopes read:packages && gh auth token".to_owned()
        }
        _ if host.is_within("pkg.dev") => "gcloud auth print-access-token".to_owned(),
        // Azure's feeds do not know `npm login`.
        _ if host.is_within("dev.azure.com") || host.is_within("visualstudio.com") => return None,
        (Ecosystem::Npm, Some(scope), _) => format!("npm login --scope {}", shell.word(scope)),
        (Ecosystem::Npm, None, _) if mapping.is_some() => "npm login".to_owned(),
        (Ecosystem::Npm, None, _) => "npm login --registry URL".to_owned(),
        (Ecosystem::Cargo, _, Some(name)) => format!("cargo login --registry {}", shell.word(name)),
        _ => return None,
    })
}

/// Returns the renewal command for an AWS CodeArtifact host, which is named
/// `DOMAIN-OWNER.d.codeartifact.REGION.amazonaws.com` or `DOMAIN-OWNER.codeartifact.REGION.on.aws`.
fn code_artifact(ecosystem: Ecosystem, host: &Host) -> Option<String> {
    let (account, rest) = host.name().split_once(".codeartifact.")?;
    let (domain, owner) = account.trim_end_matches(".d").rsplit_once('-')?;
    let region = rest.split('.').next()?;
    let action = match ecosystem {
        Ecosystem::Npm => "login --tool npm --repository REPOSITORY",
        Ecosystem::Python => "login --tool pip --repository REPOSITORY",
        Ecosystem::Nuget => "login --tool dotnet --repository REPOSITORY",
        _ => "get-authorization-token",
    };
    Some(format!(
        "aws codeartifact {action} --domain {domain} --domain-owner {owner} --region {region}"
    ))
}
