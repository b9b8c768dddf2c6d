//! Tests Maven's and Gradle's logins, hidden files and trust stores under `run`.

use super::desk::Desk;
use super::projects::{MIRROR, RESOLVE};
use crate::rig::FILE_TOKEN;
use crate::rig::sandboxes::{CODEX, NONO, SRT};

#[test]
fn maven_logs_in_through_each_proxy_and_trusts_its_ca() {
    for sandbox in [&SRT, &CODEX, &NONO] {
        let mut desk = Desk::new(sandbox);
        let script = desk.add_projects(&["maven"]);
        let server = format!(
            "<servers><server><id>acme</id><username>ada</username><password>{FILE_TOKEN}</password></server></servers>"
        );
        desk.file(
            "~/.m2/settings.xml",
            &format!("<settings>{server}{MIRROR}</settings>"),
        )
        .registry
        .require(FILE_TOKEN);
        // `./mvnw` downloads Maven itself with wget, which has to get through TLS too.
        let download = format!(
            "wget -O- {}",
            desk.registry.url("/maven/acme/parent/1/parent-1.pom")
        );
        desk.run(
            &["--login", "all"],
            &format!("{script}{download}; env; cat ~/.m2/settings.xml; true"),
        )
        .says("INSTALLED maven.")
        .says("Proxy request sent")
        .never_says("libjansi")
        .never_says(FILE_TOKEN);
    }
}

#[test]
fn mvnw_can_unpack_its_download_where_tmp_is_write_only() {
    let mut desk = Desk::new(&NONO);
    desk.add_projects(&["maven"]);
    let script = r#"folder=$(mktemp -d) && echo maven >"$folder/zip" && cat "$folder/zip" && rm -r "$folder" && echo "unpacked, TMPDIR=${TMPDIR-}.""#;
    desk.without_the_tool(script).says("Permission denied");
    desk.run(&[], script).says("unpacked, TMPDIR=.");
}

#[test]
fn maven_3_8_gets_the_proxy_and_a_repository_too() {
    let mut desk = Desk::new(&SRT);
    let script = desk.add_projects(&["maven"]);
    // Debian's Maven has its own files in the machine's /etc, which the test does not see.
    desk.home
        .shell("sh", "mkdir -p ~/../etc && cp -RL /etc/maven ~/../etc")
        .exits(0);
    desk.file(
        "maven/mvnw",
        "/usr/bin/mvn -v && exec /usr/bin/mvn \"$@\"\n",
    );
    desk.run(&[], &script)
        .says("Apache Maven 3.8")
        .says("INSTALLED maven.");
}

#[test]
fn gradle_gets_a_hidden_dotted_login_and_a_hidden_trust_store() {
    let mut desk = Desk::new(&SRT);
    let script = desk.add_projects(&["gradle"]);
    let login =
        "credentials { username = findProperty('gpr.user'); password = findProperty('gpr.key') }";
    desk.file(
        "gradle/build.gradle",
        &format!("repositories.maven {{ url = property('gpr.url'); {login} }}\n{RESOLVE}"),
    );
    desk.file("~/.gradle/init.d/acme.gradle", "println 'my own script'\n");
    desk.file(
        "~/.gradle/gradle.properties",
        &format!(
            "org.gradle.daemon=false\ngpr.url=<URL>/maven\ngpr.user=ada\ngpr.key={FILE_TOKEN}\n"
        ),
    );
    desk.registry.require(FILE_TOKEN);
    desk.change(
        r#""denyRead": []"#,
        r#""denyRead": ["~/.gradle/gradle.properties", "<HOME>/../company/trust.jks"]"#,
    );
    desk.run(
        &["--expose", "all"],
        &script.replace("grep private", "grep -c 'private\\|my own script' | grep 2"),
    )
    .says("INSTALLED gradle.");
}

#[test]
fn maven_does_not_go_on_to_central_from_a_repository_whose_login_is_hidden() {
    let mut desk = Desk::new(&SRT);
    let script = desk.add_projects(&["maven"]);
    let server = format!(
        "<servers><server><id>acme</id><password>{FILE_TOKEN}</password></server></servers>"
    );
    let profile = "<profiles><profile><id>p</id><activation><activeByDefault>true</activeByDefault></activation>\
        <repositories><repository><id>acme</id><url><URL>/maven</url></repository></repositories></profile></profiles>";
    desk.file(
        "~/.m2/settings.xml",
        &format!("<settings>{server}{profile}</settings>"),
    )
    .registry
    .require(FILE_TOKEN);
    desk.change(r#""denyRead": []"#, r#""denyRead": ["~/.m2/settings.xml"]"#);
    desk.run(&[], &script)
        .says("--login")
        .says("from central: https://refused.invalid")
        .never_says("from central: https://repo");
    assert!(desk.registry.answered(401));
}
