//! Maven and Gradle.

pub mod gradle;
mod gradle_script;
pub mod maven;

const WITHOUT_MAPPING: &str = "will ask Maven Central instead, and get a 404 or a stranger's artifact";
/// Sent with a token where `--token` gives no name. Most registries then look at the token alone.
const TOKEN_USER: &str = "token";
