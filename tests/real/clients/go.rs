//! Tests that go gets its module proxy, token and private-module settings in the sandbox.

use crate::rig::go_proxy;
use crate::rig::stage::Stage;
use crate::rig::tls::Front;

const ENV_FILE: &str = "~/.config/go/env";
const GET: &str = "go get git.acme.test/lib@v1.0.0";

pub fn project() -> Stage {
    let mut stage = Stage::with(&["conda"]);
    go_proxy::publish(&stage.private, "git.acme.test/lib");
    stage.file("~/work/app/go.mod", "module app\n");
    stage
}

#[test]
fn a_hidden_proxy_sends_go_to_the_public_one_until_it_is_projected() {
    let mut stage = project();
    stage
        .file(
            ENV_FILE,
            "GOPROXY=<URL>/empty,<URL>/go|off\nGONOSUMDB=*.acme.test\n",
        )
        .bare(GET)
        .fails();
    assert!(stage.public.saw("proxy.golang.org") && stage.private.requests().is_empty());
    stage
        .after_eval(GET)
        .exits(0)
        .says("added git.acme.test/lib");
    assert!(stage.public.requests().is_empty());
}

#[test]
fn goauth_sends_a_forwarded_token() {
    const TOKEN: &str = "SECRETa@b/c:d+e=%41$x#?\\n";
    for (user, header) in [
        ("", format!("Bearer {TOKEN}")),
        ("ada@", format!("ada:{TOKEN}")),
    ] {
        let mut stage = project();
        let front = Front::of(&stage.private);
        let host = &front.host;
        stage.private.require(&header);
        stage.file(
            ENV_FILE,
            &format!("GOPROXY=<PUBLIC>,https://{host}/go\nGONOSUMDB=*.acme.test\n"),
        );
        stage.file(
            "~/.netrc",
            &format!("machine {host} login ada password <TOKEN>\n"),
        );
        stage
            .set("SSL_CERT_FILE", front.authority().to_str().unwrap())
            .set("READ_TOKEN", TOKEN);
        stage.option(&format!("--token {user}{host}=READ_TOKEN"));
        stage
            .after_eval(GET)
            .exits(0)
            .says("added git.acme.test/lib");
    }
}

#[test]
fn a_private_module_comes_from_its_own_host() {
    let mut stage = project();
    stage.file(ENV_FILE, "GOPRIVATE=*.corp.test,other.test/team\n");
    // This host is not in `no_proxy`, so the request shows up at the HTTPS proxy.
    let get = "go get git.corp.test/lib";
    stage.bare(get).fails();
    assert!(stage.public.saw("proxy.golang.org"));
    stage.after_eval(get).fails();
    assert!(stage.public.saw("git.corp.test:443") && !stage.public.saw("proxy.golang.org"));
}
