//! Tests what the check shows for a working set-up, on a terminal outside and to an agent inside each
//! sandbox.

use super::user::User;
use crate::sandboxes::agent::SCRIPT;
use crate::support::dice::Dice;

#[test]
fn the_check_shows_the_registry_and_its_login_outside_and_inside() {
    // The seed chooses the sandbox. srt has no hook, so it is always started through `run`.
    for seed in 0..4 {
        let mut user = User::new(&mut Dice(seed), seed);
        let (host, sandbox) = (user.registry.host(), user.sandbox);
        let row = format!("{host}: the npm packages of @acme;");
        let tool = user.home.root().join("bin/registry-preflight");
        user.home
            .bytes(
                "~/../company/registry-preflight",
                &std::fs::read(tool).unwrap(),
            )
            .file("~/work/app/php/composer.json", "{}")
            .file(
                &format!("~/work/app/{SCRIPT}"),
                "~/../company/registry-preflight\n",
            );
        user.shell("chmod +x ~/../company/registry-preflight")
            .exits(0);
        let mut launch = format!("registry-preflight run --expose all {}", user.launcher());
        if sandbox.name != "srt" {
            user.shell(&format!(
                "registry-preflight --fix {} --token NPM_TOKEN",
                sandbox.options
            ));
            let check = format!("registry-preflight {}", sandbox.options);
            assert_eq!(user.shell(&check).exits(0).said(), "");
            user.shell(&format!(
                "script -qec 'stty cols 200; {check} --color never' /dev/null"
            ))
            .says(&format!(
                "{row} login in $NPM_TOKEN, which the sandbox can read"
            ))
            .says("Ready: 1 private registry")
            .says("Launch as usual")
            .says("also uses Composer");
            launch = user.launcher();
        }
        user.shell(&launch)
            .says(&format!("inside a sandbox ({})", sandbox.title))
            .says(&format!("{row} the login is in $"))
            .never_says("repair")
            .never_says("SECRET");
    }
}
