//! Tests that NuGet gets its package sources and tokens in the sandbox.

use serde_json::json;

use crate::clients::scenarios::{
    WITH_TOKEN, aborts_as_predicted, assert_decodes_alike, assert_projection_restores,
    assert_token_arrives,
};
use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, home_with, tool};
use crate::support::Home;

const CONFIG: &str = "~/.nuget/NuGet/NuGet.Config";
const RESTORE: &str = "dotnet restore --force --disable-build-servers";

fn registry() -> Server {
    let server = Server::private();
    publish(&server);
    server
}

pub fn publish(server: &Server) {
    let packages = json!({"@id": server.url("/flat/"), "@type": "PackageBaseAddress/3.0.0"});
    server.serve(
        "/v3/index.json",
        json!({"version": "3.0.0", "resources": [packages]}).to_string(),
    );
    publish_package(server, "Widget");
}

pub fn publish_package(server: &Server, id: &str) {
    let mut scratch = home_with(&[]);
    let metadata = format!(
        "<id>{id}</id><version>1.0.0</version><authors>acme</authors><description>a</description>"
    );
    scratch.file(
        &format!("~/work/app/{id}.nuspec"),
        &format!("<package><metadata>{metadata}</metadata></package>"),
    );
    scratch.shell("sh", "zip ~/package.zip *.nuspec").exits(0);
    let id = id.to_lowercase();
    server.serve(
        &format!("/flat/{id}/index.json"),
        json!({"versions": ["1.0.0"]}).to_string(),
    );
    server.serve(
        &format!("/flat/{id}/1.0.0/{id}.1.0.0.nupkg"),
        std::fs::read(scratch.path("~/package.zip")).unwrap(),
    );
}

fn project() -> Home {
    let mut home = home_with(&[]);
    let root = tool("dotnet").join("lib/dotnet");
    add_project(home.set("PATH", &format!("{}:/usr/bin:/bin", root.display())));
    home
}

pub fn add_project(home: &mut Home) {
    for switch in [
        "DOTNET_CLI_TELEMETRY_OPTOUT",
        "DOTNET_NOLOGO",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT",
    ] {
        home.set(switch, "1");
    }
    home.set("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false")
        .set("NUGET_ENHANCED_MAX_NETWORK_TRY_COUNT", "1");
    home.file(
        "~/work/app/app.csproj",
        r#"<Project Sdk="Microsoft.NET.Sdk">
            <PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>
            <ItemGroup><PackageReference Include="Widget" Version="1.0.0" /></ItemGroup>
        </Project>"#,
    );
}

fn config(sections: &[&str]) -> String {
    format!(
        "<configuration><!-- é -->{}</configuration>",
        sections.concat()
    )
}

fn sources(private: &Server) -> String {
    let source = format!(
        r#"<add key="acme" value="{}" allowInsecureConnections="true" />"#,
        private.url("/v3/index.json")
    );
    format!("<packageSources><clear />{source}</packageSources>")
}

fn login(password: &str) -> String {
    let keys = format!(
        r#"<add key="Username" value="ada" /><add key="ClearTextPassword" value="{password}" />"#
    );
    format!("<packageSourceCredentials><acme>{keys}</acme></packageSourceCredentials>")
}

#[test]
fn a_source_is_restored_and_takes_a_token() {
    let (mut home, private) = (project(), registry());
    home.file(CONFIG, &config(&[&sources(&private)]));
    assert_projection_restores(&home, &private, RESTORE);
    home.file(CONFIG, &config(&[&sources(&private), &login(FILE_TOKEN)]));
    assert_token_arrives(&mut home, &private, WITH_TOKEN, RESTORE);
}

#[test]
fn a_reference_is_kept() {
    let (mut home, private) = (project(), registry());
    home.file(
        CONFIG,
        &config(&[&sources(&private), &login("%ACME_TOKEN%")]),
    );
    assert_token_arrives(&mut home, &private, "", RESTORE);
}

#[test]
fn a_projects_own_source_takes_a_token() {
    let (mut home, private) = (project(), registry());
    home.file(CONFIG, &config(&[&login(FILE_TOKEN)]))
        .file("~/work/app/nuget.config", &config(&[&sources(&private)]));
    assert_token_arrives(
        &mut home,
        &private,
        &format!("--token {}=ACME_TOKEN", private.host()),
        RESTORE,
    );
}

#[test]
fn the_tool_reads_the_same_encodings_as_nuget() {
    let private = registry();
    assert_decodes_alike(
        project,
        CONFIG,
        &config(&[&sources(&private)]),
        &private,
        RESTORE,
    );
}

#[test]
fn an_abort_on_an_unreadable_file_is_predicted() {
    let (mut home, private) = (project(), registry());
    aborts_as_predicted(
        home.file(CONFIG, &config(&[&sources(&private)])),
        CONFIG,
        "nuget",
        RESTORE,
    );
}

#[test]
fn an_additional_user_config_is_read_and_the_mono_config_is_not() {
    let (mut home, private, unused) = (project(), registry(), registry());
    home.file(CONFIG, "<configuration/>");
    home.file(
        "~/.nuget/NuGet/config/corp.config",
        &config(&[&sources(&private)]),
    );
    home.file(
        "~/.config/NuGet/NuGet.Config",
        &config(&[&sources(&unused)]),
    );
    assert_projection_restores(&home, &private, RESTORE);
    home.shell("sh", RESTORE).exits(0);
    assert!(unused.requests().is_empty());
}
