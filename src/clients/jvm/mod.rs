//! The JVM clients, Maven and Gradle, and the definitions that they share.

pub mod gradle;
pub mod inside;
pub mod maven;

use crate::model::ProxyUse;

/// How JVM clients use a proxy. The JVM reads neither `HTTPS_PROXY` nor `NO_PROXY`.
const PROXY_USE: ProxyUse = ProxyUse {
    reads_ranges: false,
    ..ProxyUse::USUAL
};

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

/// An invalid JVM option that stops a build deliberately. The JVM's error quotes the name, which
/// explains why.
const STOP_OPTION: &str = "-XX:+StoppedByRegistryPreflightSinceYourPrivateRepositoryIsHidden";

/// Returns the value of the last JVM option that begins with `start`.
pub fn last_option<'a>(options: &'a str, start: &str) -> Option<&'a str> {
    let mut words = options.split_whitespace().rev();
    words.find_map(|word| word.strip_prefix(start))
}
