//! Tests a registry host that serves several ecosystems with one login in netrc.

use super::desk::Desk;
use crate::rig::FILE_TOKEN;
use crate::rig::sandboxes::{CODEX, NONO, SRT};

#[test]
fn one_netrc_login_reaches_pip_uv_and_go() {
    for (sandbox, option) in [(&SRT, "--expose"), (&CODEX, "--login"), (&NONO, "--login")] {
        let mut desk = Desk::new(sandbox);
        let script = desk.add_projects(&["pip", "uv", "go"]);
        // go wants the port in the machine's name, and uv does not.
        let netrc = ["private.acme.test", "<HOST>"]
            .map(|machine| format!("machine {machine} login ada password {FILE_TOKEN}\n"));
        desk.file("~/.netrc", &netrc.concat())
            .registry
            .require(FILE_TOKEN);
        desk.run(&[option, "all"], &format!("{script}cat ~/.netrc; true"))
            .says("INSTALLED pip.")
            .says("INSTALLED uv.")
            .says("INSTALLED go.")
            .never_says(FILE_TOKEN);
    }
}
