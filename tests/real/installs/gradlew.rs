//! Tests the real `./gradlew`, which downloads and starts a Gradle that is not on `PATH`.

use std::fs;

use super::desk::Desk;
use crate::rig::sandboxes::{CLAUDE, CODEX, SRT, Sandbox};
use crate::rig::tool;

const ARCHIVE: &str = "/distributions/gradle-9.3.1-bin.zip";

/// Returns a project with a `gradlew` that Gradle generated, and the script that builds it.
fn desk_with_gradlew(sandbox: &'static Sandbox) -> (Desk, String) {
    let mut desk = Desk::new(sandbox);
    let script = desk.add_projects(&["gradle"]);
    let archive = desk.home.root().join("gradle.zip");
    let pack = format!(
        "cd {}/share && zip -qr0 {} gradle-9.3.1",
        tool("jvm").display(),
        archive.display()
    );
    desk.home.shell("sh", &pack).exits(0);
    desk.registry.serve(ARCHIVE, fs::read(archive).unwrap());
    desk.outside(&format!(
        "cd gradle && gradle wrapper --no-validate-url --gradle-distribution-url {} && rm -r ~/.gradle/caches",
        desk.registry.url(ARCHIVE)
    ))
    .exits(0);
    (
        desk,
        script.replace("| grep private", ">log; cat log; grep private log"),
    )
}

#[test]
fn gradlew_downloads_gradle_through_each_proxy_and_builds() {
    for sandbox in [&SRT, &CLAUDE, &CODEX] {
        let (mut desk, script) = desk_with_gradlew(sandbox);
        desk.without_the_tool(&script)
            .never_says("INSTALLED gradle.");
        desk.run(&[], &script)
            .says("Downloading https://")
            .says("INSTALLED gradle.");
    }
}

#[test]
fn gradlew_starts_the_gradle_that_the_user_has_downloaded() {
    let (mut desk, script) = desk_with_gradlew(&SRT);
    desk.outside("cd gradle && sh gradlew --version")
        .says("Downloading https://");
    desk.run(&[], &script)
        .never_says("Downloading")
        .says("INSTALLED gradle.");
}
