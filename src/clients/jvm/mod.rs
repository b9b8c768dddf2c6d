//! Maven and Gradle.

pub mod gradle;
pub mod maven;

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
