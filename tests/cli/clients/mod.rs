//! Tests which files each package client reads, and what its projection contains.

mod growth;
mod logins;
mod places;
mod rank;
mod reach;
mod settings;
mod stops;
mod subfolders;
mod untrusted;

use crate::support::{Home, PROFILE};

/// A home with these files. A name that does not start with `~` is in the workdir.
fn home(files: &[(&str, &str)]) -> Home {
    let mut home = Home::new();
    for (name, text) in files {
        match name.starts_with('~') {
            true => home.file(name, text),
            false => home.file(&format!("~/work/app/{name}"), text),
        };
    }
    home.set("T", "SECRETforwarded");
    home
}

/// The default test profile, with read access to `paths` added.
fn reading(paths: &str) -> String {
    PROFILE.replace("read: [", &format!("read: [{paths}, "))
}

fn maven_settings(body: &str) -> String {
    format!("<settings>{body}</settings>")
}

const MAVEN_MIRROR: &str = "<mirrors><mirror><id>co</id><mirrorOf>*</mirrorOf><url>https://m.test/all</url></mirror></mirrors>";
const NETRC: (&str, &str) = ("~/.netrc", "machine h.test login ada password SECRETone\n");
