//! Runs the README's before-and-after example, and compares the output.

use super::clients::GROUPS;
use super::world::World;
use crate::rig::sandboxes::{SRT, USUAL, Wishes};
use crate::rig::{npm_registry, user};

const README: &str = include_str!("../../../README.md");

#[test]
fn the_before_and_after_shows_what_npm_prints() {
    let world = World::new(&[&GROUPS[0][0]], true);
    npm_registry::publish(&world.private, "/", "@acme/utils");
    let mut user = world.user(false);
    let npmrc = user.fill("@acme:registry=<URL>/\n//<HOST>/:_authToken=<TOKEN>\n");
    user.home
        .file("~/.npmrc", &npmrc)
        .file("~/.npm/CACHEDIR.TAG", "")
        .file("~/work/app/package.json", "{}");
    let wishes = Wishes {
        hosts: &["registry.npmjs.org", &world.address],
        hidden: &["~/.npmrc"],
        writable: &["~/.npm"],
        ..USUAL
    };
    SRT.write_profile(&mut user.home, &wishes);

    let example = README.split("```console\n").nth(1).unwrap();
    let steps = Vec::from_iter(example.split("```").next().unwrap().split("$ ").skip(1));
    assert_eq!(steps.len(), 2);
    for step in steps {
        let (command, output) = step.split_once('\n').unwrap();
        let command = command.replace("npm.acme.test", &world.private.host());
        user::run(
            &user.home,
            &["sh", "-c", user::AS_USER, "sh", "sh", "-c", &command],
        )
        .says(output.trim_end());
    }
}
