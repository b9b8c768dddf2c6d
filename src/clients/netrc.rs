//! Reads `~/.netrc`, where Python's clients, go, conda and git look for logins.

use super::python::{pip, poetry, uv};
use super::{conda, git, go};
use crate::model::{Client, Owner, Scheme};
use crate::projection::ClientSpec;
use crate::scan::{Collector, Reader};
use crate::secret::{Host, token_shape};
use crate::syntax::{Problem, netrc};

const READERS: &[&Client] = &[
    &pip::PIP,
    &uv::UV,
    &poetry::POETRY,
    &go::GO,
    &conda::CONDA,
    &git::FOR_NPM,
    &git::FOR_CARGO,
    &git::FOR_RUBY,
];

pub static SPEC: ClientSpec = ClientSpec {
    clients: READERS,
    find: |scan| {
        scan.file(&NETRC, scan.movable("NETRC", ".netrc"));
        scan.file(&NETRC, scan.home(".netrc").shadowed_if(true));
    },
    project: |_| {},
    files: &[],
    redirects: &[],
};

static NETRC: Reader = Reader::new(READERS, collect).credential_store();

fn collect(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    for entry in netrc::parse(text) {
        let owner = match entry.machine.as_deref().map(Host::parse) {
            Some(None) => Owner::Unknown,
            Some(host) => Owner::Machine(host),
            None => Owner::Machine(None),
        };
        let is_unusable = owner == Owner::Unknown;
        out.ignoring_if(is_unusable, |out| collect_login(&entry, owner, out));
    }
    Ok(())
}

fn collect_login(entry: &netrc::NetrcLogin, owner: Owner, out: &mut Collector<'_>) {
    let name_is_token = entry.password == "x-oauth-basic" || token_shape::is_token(&entry.login);
    if !name_is_token {
        out.password(entry.line, "", &entry.login, &entry.password, owner);
        return;
    }
    out.learn(&entry.login);
    out.learn(&entry.password);
    let pair = format!("{}:{}", entry.login, entry.password);
    out.token(entry.line, &pair, owner, Scheme::Pair);
}
