use crate::rig::server::Server;
use crate::rig::{FILE_TOKEN, bubblewrap, home_with, npm_registry};

#[test]
fn a_hidden_mapping_gives_404_until_it_is_projected() {
    let (public, private) = (Server::public(), Server::private());
    npm_registry::publish(&private, "/npm/", "@acme/widget");
    let mut home = home_with(&["npm", "node"]);
    home.file(
        "~/.npmrc",
        &format!("@acme:registry={}\n//{}/:_authToken={FILE_TOKEN}\n", private.url("/npm/"), private.host()),
    );
    home.file("~/work/app/.npmrc", &format!("registry={}\n", public.url("/")));
    let install = "npm install --no-audit @acme/widget";

    bubblewrap::bare(&home, install).fails().says("404");
    assert!(public.saw("@acme/widget") && private.requests().is_empty());

    bubblewrap::after_eval(&home, "", install).exits(0);
    assert!(home.read("~/work/app/node_modules/@acme/widget/index.js").contains("private"));
    assert!(!private.saw(FILE_TOKEN));
}
