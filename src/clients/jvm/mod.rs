//! Maven and Gradle.

pub mod gradle;
mod inside;
pub mod maven;

use crate::model::{Client, ProxyUse};
use crate::projection::Projector;

/// The JVM reads neither `HTTPS_PROXY` nor `NO_PROXY`.
const PROXY_USE: ProxyUse = ProxyUse {
    reads_ranges: false,
    ..ProxyUse::USUAL
};

pub(super) fn is_client(client: &Client) -> bool {
    [&maven::MAVEN, &gradle::GRADLE].contains(&client)
}

/// Gives those of `clients` that run on a JVM the proxy, its CA, and folders that they can write.
/// It is all done through variables, so `./mvnw` and `./gradlew` get it too.
pub(super) fn prepare(projector: &mut Projector<'_>, clients: &[&Client], has_proxy: bool) {
    let Some(first) = clients.iter().find(|client| is_client(client)) else {
        return;
    };
    projector.serve(first.ecosystem);
    let has_options = inside::define_options(projector, has_proxy, is_client);
    if clients.contains(&&maven::MAVEN) {
        maven::inside::prepare(projector, has_proxy, has_options);
    }
    if clients.contains(&&gradle::GRADLE) {
        gradle::inside::prepare(projector, has_proxy, has_options);
    }
}

const WITHOUT_MAPPING: &str =
    "will ask Maven Central instead, and get a 404 or a stranger's artifact";
const CENTRAL: &[&str] = &["repo.maven.apache.org"];

/// Whether a property's name or value is about a repository, and not a licence or a service.
fn mentions_a_repository(text: &str) -> bool {
    const WORDS: [&str; 9] = [
        "repo", "maven", "nexus", "artifact", "registry", "packages", "pkg", "gpr", "ossrh",
    ];
    let text = text.to_ascii_lowercase();
    WORDS.iter().any(|word| text.contains(word))
}

/// An option with which no JVM starts. Its error quotes the name.
const STOP_OPTION: &str = "-XX:+StoppedByRegistryPreflightSinceYourPrivateRepositoryIsHidden";
