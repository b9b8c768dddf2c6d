//! Maven and Gradle.

pub mod gradle;
mod gradle_script;
pub mod maven;

const WITHOUT_MAPPING: &str =
    "will ask Maven Central instead, and get a 404 or a stranger's artifact";
