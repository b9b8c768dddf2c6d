//! `~/.netrc`, where Python's clients, go and conda look for logins.

use super::python::{pip, poetry, uv};
use super::{conda, go};
use crate::model::{Client, Owner};
use crate::plan::ClientSpec;
use crate::scan::Collector;
use crate::scan::Reader;
use crate::secret::Host;
use crate::syntax::{Problem, netrc};

const READERS: &[&Client] = &[&pip::PIP, &uv::UV, &poetry::POETRY, &go::GO, &conda::CONDA];

pub static SPEC: ClientSpec = ClientSpec {
    clients: READERS,
    find: |scan| scan.movable_file(&NETRC, "NETRC", ".netrc"),
    project: |_| {},
    files: &[],
    redirects: &[],
};

static NETRC: Reader = Reader::new(READERS, collect).credential_store();

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for entry in netrc::parse(text) {
        let owner = match entry.machine {
            Some(machine) => {
                Host::parse(&machine).map_or(Owner::Unknown, |host| Owner::Machine(Some(host)))
            }
            None => Owner::Machine(None),
        };
        let login_is_token =
            entry.password == "x-oauth-basic" || crate::secret::token_shape::is_token(&entry.login);
        let secret = if login_is_token {
            &entry.login
        } else {
            &entry.password
        };
        out.learn(&entry.password);
        match owner {
            Owner::Unknown => out.inert_secret(entry.line, secret, owner),
            _ => _ = out.credential(entry.line, "", secret, owner),
        }
    }
    Ok(())
}
