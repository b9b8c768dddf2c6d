//! Tests Maven and Gradle in bubblewrap.

mod gradle;
mod maven;
