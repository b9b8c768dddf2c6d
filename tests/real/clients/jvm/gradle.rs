//! Tests that Gradle gets its properties, init scripts and tokens in the sandbox.

use crate::clients::scenarios::{
    WITH_TOKEN, aborts_as_predicted, assert_projection_restores, assert_token_arrives, jvm_home,
};
use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, FORWARDED_TOKEN, bubblewrap};
use crate::support::Home;

const BUILD: &str = "gradle --no-daemon --quiet resolve";
const RESOLVE: &str = "
configurations { probe }
dependencies { probe 'acme:widget:1' }
tasks.register('resolve') { def files = configurations.probe; doLast { println files.singleFile.text } }
";

fn registry() -> Server {
    let server = Server::private();
    let coordinates = "<groupId>acme</groupId><artifactId>widget</artifactId><version>1</version>";
    server.serve(
        "/maven/acme/widget/1/widget-1.pom",
        format!("<project>{coordinates}</project>"),
    );
    server.serve("/maven/acme/widget/1/widget-1.jar", "private");
    server
}

fn project(settings: &str, repositories: &str) -> Home {
    let mut home = jvm_home(&["jvm"]);
    home.file("~/work/app/settings.gradle", settings)
        .file("~/work/app/build.gradle", &[repositories, RESOLVE].concat());
    home
}

#[test]
fn properties_are_restored_and_take_a_token() {
    let private = registry();
    let repositories = "repositories.maven {
        name = 'acme'; url = acmeUrl; allowInsecureProtocol = true
        if (providers.gradleProperty('acmePassword').present) credentials(PasswordCredentials)
    }";
    let mut home = project("", repositories);
    let properties = format!(
        "acmeUrl={}\nacmeUsername=ada\nacmePassword={FILE_TOKEN}\n",
        private.url("/maven")
    );
    home.file("~/.gradle/gradle.properties", &properties);
    assert_projection_restores(&home, &private, BUILD);
    assert_token_arrives(&mut home, &private, WITH_TOKEN, BUILD);
}

#[test]
fn a_builds_own_names_for_the_login_are_kept() {
    let private = registry();
    let login = "credentials { username = acmeUser; password = acmeToken }";
    let mut home = project(
        "",
        &format!("repositories.maven {{ url = acmeUrl; allowInsecureProtocol = true; {login} }}"),
    );
    let properties = format!(
        "acmeUrl={}\nacmeUser=ada\nacmeToken={FILE_TOKEN}\n",
        private.url("/maven")
    );
    assert_token_arrives(
        home.file("~/.gradle/gradle.properties", &properties),
        &private,
        WITH_TOKEN,
        BUILD,
    );
}

#[test]
fn an_init_script_arrives_by_the_advised_option() {
    let central_only =
        "dependencyResolutionManagement.repositoriesMode = RepositoriesMode.FAIL_ON_PROJECT_REPOS";
    for settings in ["", central_only] {
        let (mut home, private) = (project(settings, ""), registry());
        let script = format!(
            "allprojects {{ repositories.maven {{ url = '{}'; credentials {{ password = '{FILE_TOKEN}' }} }} }}",
            private.url("/maven")
        );
        let report = home
            .file("~/.gradle/init.d/acme.gradle", &script)
            .file("~/work/app/gradlew", "")
            .projected(&["--fail-closed"]);
        let fix = report.finding("client-unreached")["fixes"][0]
            .as_str()
            .unwrap();
        let advised = BUILD.replace(
            "gradle",
            &fix.split(" ...").next().unwrap().replace(
                "./gradlew",
                &format!("{}/bin/gradle", crate::rig::tool("jvm").display()),
            ),
        );
        assert_token_arrives(&mut home, &private, WITH_TOKEN, &advised);
    }
}

#[test]
fn an_abort_on_an_unreadable_file_is_predicted() {
    for (file, text) in [
        ("~/.gradle/gradle.properties", "a=b"),
        ("~/.gradle/init.d/acme.gradle", "// nothing"),
    ] {
        aborts_as_predicted(
            project("", "").file(file, text),
            file,
            "gradle",
            "gradle --no-daemon --quiet help",
        );
    }
}

#[test]
fn a_wrapper_restores_an_init_script_with_an_interpolated_url() {
    let (mut home, private) = (project("", ""), registry());
    let script = format!(
        "def base = '{}'\ndef name = 'maven'\nallprojects {{ repositories {{ maven {{ url = uri(\"${{base}}/${{name}}\") }} }} }}",
        private.url("")
    );
    home.file("~/.gradle/init.gradle", &script);
    bubblewrap::after_eval(&home, "", BUILD)
        .exits(0)
        .says("private");
}

#[test]
fn a_build_that_takes_the_repositorys_name_gets_no_token() {
    let (private, other) = (registry(), Server::public());
    let repositories = format!(
        "repositories.maven {{
            name = 'acme'; url = '{}'; allowInsecureProtocol = true
            if (providers.gradleProperty('acmePassword').present) credentials(PasswordCredentials)
        }}",
        other.url("/maven")
    );
    let mut home = project("", &repositories);
    let properties = format!(
        "acmeUrl={}\nacmePassword={FILE_TOKEN}\n",
        private.url("/maven")
    );
    home.file("~/.gradle/gradle.properties", &properties)
        .set("ACME_TOKEN", FORWARDED_TOKEN);
    other.require("nothing that is sent");
    bubblewrap::after_eval(&home, WITH_TOKEN, BUILD).fails();
    assert!(other.answered(401) && !other.saw("SECRET"));
}
