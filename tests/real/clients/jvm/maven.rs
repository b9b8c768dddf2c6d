//! Tests that Maven gets its mirrors, profiles and tokens in the sandbox. Plugins are unavailable without
//! Maven Central, so each build only resolves a parent POM.

use crate::clients::scenarios::{
    WITH_TOKEN, aborts_as_predicted, assert_decodes_alike, assert_projection_restores,
    assert_token_arrives, jvm_home,
};
use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, FORWARDED_TOKEN, bubblewrap};
use crate::support::Home;

const SETTINGS: &str = "~/.m2/settings.xml";
const BUILD: &str = "mvn --batch-mode validate";
const PARENT: &str = "<groupId>acme</groupId><artifactId>parent</artifactId><version>1</version>";
/// Debian's Maven 3.8, and Maven 3.9.
const VERSIONS: [&[&str]; 2] = [&[], &["jvm"]];

fn pom(body: &str) -> String {
    format!("<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>{body}</project>")
}

/// Starts a registry on the host `name`. Maven allows plain HTTP only to `localhost` and to mirrors.
fn registry(name: &'static str) -> Server {
    let server = Server::start(name);
    server.serve("/maven/acme/parent/1/parent-1.pom", pom(PARENT));
    server
}

fn project(tools: &[&str], more: &str) -> Home {
    let mut home = jvm_home(tools);
    let body =
        format!("<parent>{PARENT}<relativePath/></parent><artifactId>app</artifactId>{more}");
    home.file("~/work/app/pom.xml", &pom(&body));
    home
}

fn settings(parts: &[&str]) -> String {
    format!("<settings><!-- é -->{}</settings>", parts.concat())
}

fn mirror(id: &str, of: &str, url: &str) -> String {
    format!(
        "<mirrors><mirror><id>{id}</id><mirrorOf>{of}</mirrorOf><url>{url}</url></mirror></mirrors>"
    )
}

fn repositories(server: &Server) -> String {
    format!(
        "<repositories><repository><id>acme</id><url>{}</url></repository></repositories>",
        server.url("/maven")
    )
}

fn profile(server: &Server) -> String {
    let active = "<activeProfiles><activeProfile>work</activeProfile></activeProfiles>";
    format!(
        "<profiles><profile><id>work</id>{}</profile></profiles>{active}",
        repositories(server)
    )
}

fn login(body: &str) -> String {
    format!("<servers><server><id>acme</id>{body}</server></servers>")
}

fn password(value: &str) -> String {
    login(&format!(
        "<username>ada</username><password>{value}</password>"
    ))
}

#[test]
fn a_mirror_is_restored() {
    for tools in VERSIONS {
        let (mut home, private) = (project(tools, ""), registry("private.acme.test"));
        home.file(
            SETTINGS,
            &settings(&[&mirror("acme", "*", &private.url("/maven"))]),
        );
        assert_projection_restores(&home, &private, BUILD);
    }
}

#[test]
fn a_profiles_repository_is_restored_and_takes_a_header_token() {
    let header =
        format!("<property><name>Private-Token</name><value>{FILE_TOKEN}</value></property>");
    let login = login(&format!(
        "<configuration><httpHeaders>{header}</httpHeaders></configuration>"
    ));
    for tools in VERSIONS {
        let (mut home, private) = (project(tools, ""), registry("localhost"));
        home.file(SETTINGS, &settings(&[&login, &profile(&private)]));
        assert_projection_restores(&home, &private, BUILD);
        assert_token_arrives(&mut home, &private, WITH_TOKEN, BUILD);
        assert!(private.saw("Private-Token: "));
    }
}

#[test]
fn a_profile_that_the_project_names_is_restored_for_that_project_alone() {
    for tools in VERSIONS {
        let (mut home, private) = (project(tools, ""), registry("localhost"));
        let profile = format!(
            "<profiles><profile><id>work</id>{}</profile></profiles>",
            repositories(&private)
        );
        home.file(SETTINGS, &settings(&[&profile]))
            .file("~/work/app/.mvn/maven.config", "-Pwork\n");
        let elsewhere =
            format!("rm .mvn/maven.config; ! {BUILD} && echo -Pwork >.mvn/maven.config");
        bubblewrap::after_eval(&home, "", &elsewhere).exits(0);
        assert_projection_restores(&home, &private, &format!("{BUILD} -U"));
    }
}

#[test]
fn a_reference_is_kept() {
    for tools in VERSIONS {
        let (mut home, private) = (project(tools, ""), registry("private.acme.test"));
        let mirror = mirror("acme", "*", &private.url("/maven"));
        home.file(
            SETTINGS,
            &settings(&[&password("${env.ACME_TOKEN}"), &mirror]),
        );
        assert_token_arrives(&mut home, &private, "", BUILD);
    }
}

#[test]
fn a_pom_that_reuses_the_servers_id_does_not_get_the_token() {
    for (tools, mirror_of) in VERSIONS
        .into_iter()
        .flat_map(|tools| [None, Some("external:*")].map(|of| (tools, of)))
    {
        let (private, second) = (registry("localhost"), registry("localhost"));
        second.require("any token at all");
        let mut home = project(tools, &repositories(&second));
        let mapping = mirror_of.map_or_else(
            || profile(&private),
            |of| mirror("acme", of, &private.url("/maven")),
        );
        home.file(SETTINGS, &settings(&[&password(FILE_TOKEN), &mapping]));
        assert_token_arrives(&mut home, &private, WITH_TOKEN, BUILD);
        assert!(second.requests().is_empty());
    }
}

#[test]
fn plain_http_stays_blocked_unless_the_user_lifted_that() {
    let (mut home, private) = (project(&["jvm"], ""), registry("private.acme.test"));
    home.file(SETTINGS, &settings(&[&profile(&private)]));
    bubblewrap::after_eval(&home, "", BUILD)
        .fails()
        .says("Blocked mirror");
    let lifted = mirror("maven-default-http-blocker", "nothing", "http://localhost/");
    home.file(SETTINGS, &settings(&[&lifted, &profile(&private)]));
    bubblewrap::after_eval(&home, "", BUILD)
        .exits(0)
        .says("[INFO] BUILD SUCCESS");
}

#[test]
fn the_tool_reads_the_same_encodings_as_maven() {
    let private = registry("private.acme.test");
    let text = settings(&[&mirror("acme", "*", &private.url("/maven"))]);
    assert_decodes_alike(|| project(&["jvm"], ""), SETTINGS, &text, &private, BUILD);
}

#[test]
fn an_abort_on_an_unreadable_file_is_predicted() {
    let (mut home, private) = (project(&["jvm"], ""), registry("private.acme.test"));
    home.file(
        SETTINGS,
        &settings(&[&mirror("acme", "*", &private.url("/maven"))]),
    );
    aborts_as_predicted(&mut home, SETTINGS, "maven", BUILD);
}

#[test]
fn project_settings_that_reuse_the_server_id_do_not_get_the_token() {
    let (private, other) = (registry("localhost"), registry("localhost"));
    other.require("nothing that is sent");
    let mut home = project(&["jvm"], "");
    home.file(
        SETTINGS,
        &settings(&[
            &password(FILE_TOKEN),
            &mirror("acme", "*", &private.url("/maven")),
        ]),
    );
    home.file("~/work/app/.mvn/maven.config", "--settings=.mvn/team.xml\n");
    home.file(
        "~/work/app/.mvn/team.xml",
        &settings(&[&mirror("acme", "*", &other.url("/maven"))]),
    );
    home.set("ACME_TOKEN", FORWARDED_TOKEN);
    bubblewrap::after_eval(
        &home,
        &format!("--token {}=ACME_TOKEN", private.host()),
        BUILD,
    )
    .fails();
    assert!(other.answered(401) && !other.saw("SECRET"));
}

#[test]
fn the_nexus_template_and_a_conditional_profile_are_restored() {
    let private = registry("localhost");
    let dummy = "<repositories><repository><id>central</id><url>http://central</url></repository></repositories>";
    let condition = "<activation><property><name>!noCorp</name></property></activation>";
    let by_property = format!(
        "<properties><repo.url>{}</repo.url></properties>\
        <repositories><repository><id>acme</id><url>${{repo.url}}/maven</url></repository></repositories>",
        private.url("")
    );
    for (mirrors, body) in [
        (mirror("nexus", "*", &private.url("/maven")), dummy),
        (String::new(), &by_property),
    ] {
        let mut home = project(&["jvm"], "");
        let profile =
            format!("<profiles><profile><id>p</id>{condition}{body}</profile></profiles>");
        private.forget();
        assert_projection_restores(
            home.file(SETTINGS, &settings(&[&mirrors, &profile])),
            &private,
            BUILD,
        );
    }
}
