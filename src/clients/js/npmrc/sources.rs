//! Defines the sources that use npmrc keys, and which of them the shared projected npmrc replaces.

use super::reader::{collect_file, collect_variable, collect_yarnrc};
use crate::clients::js::clients::{BERRY, BUN, DENO, NPM, PNPM, RECENT_PNPM, YARN};
use crate::model::{Client, Source, Unopened};
use crate::projection::{Redirect, SandboxView};
use crate::scan::Reader;
use crate::secret::template::Syntax;

/// The name of the projected npmrc that npm, pnpm and Yarn 1 share.
pub const SHARED_FILE: &str = "npmrc";
pub const CA_FILE: &str = "npm-ca.certs";

pub static USERCONFIG: Redirect = Redirect::new("NPM_CONFIG_USERCONFIG", SHARED_FILE);
pub static LOWER_USERCONFIG: Redirect = Redirect::new("npm_config_userconfig", SHARED_FILE);

pub const READERS: &[&Client] = &[&NPM, &PNPM, &YARN, &BUN, &DENO];

const STOPPING: &[&Client] = &[&YARN];

pub const fn npmrc(clients: &'static [&'static Client]) -> Reader {
    Reader::new(clients, collect_file).syntax(Syntax::Npm)
}

const fn in_home(clients: &'static [&'static Client]) -> Reader {
    npmrc(clients)
        .credential_store()
        .aborts(STOPPING)
        .unopened(Unopened::ByRedirect(USERCONFIG.variable))
}

pub static NPMRC: Reader = in_home(READERS).distrusted_by(&[&RECENT_PNPM]);
/// The reader for `~/.npmrc` when a variable has redirected every client except Deno and Bun to
/// another file.
pub static UNMOVED: Reader = in_home(&[&DENO, &BUN]);
pub static GLOBAL: Reader = npmrc(&[&NPM, &PNPM, &YARN]);
pub static VARIABLE: Reader = Reader::new(READERS, collect_variable).syntax(Syntax::Npm);
/// The reader for `pnpm/rc`, the user config file of pnpm 10.
pub static PNPM_RC: Reader = npmrc(&[&PNPM]).credential_store();
/// The reader for Bun's `.npmrc` in `XDG_CONFIG_HOME`. Newer versions of Bun read
/// `NPM_CONFIG_USERCONFIG` instead.
pub static BUN_NPMRC: Reader = npmrc(&[&BUN]).credential_store();
pub static YARNRC: Reader = Reader::new(&[&YARN], collect_yarnrc)
    .credential_store()
    .aborts(&[&YARN]);

/// Returns the sources that npm's projection must reproduce, lowest priority first. The user's
/// npmrc is included even if readable, because the projection replaces it.
pub fn user_layers<'a>(view: &SandboxView<'a>) -> Vec<&'a Source> {
    let mut layers = view.hidden_sources(&[&GLOBAL]);
    layers.extend(view.users_sources(&[&NPMRC]));
    layers.extend(view.hidden_sources(&[&VARIABLE]));
    layers
}

/// Whether the client's own config may be merged into the shared npmrc. Merging redirects every
/// other client too, and cuts them off from a readable `~/.npmrc`. If not, a wrapper gives the
/// client a separate file.
pub fn may_share(view: &SandboxView<'_>, client: &Client) -> bool {
    let all = [&NPM, &PNPM, &YARN, &BERRY, &BUN, &DENO];
    let is_other = |other: &Client| other != client && view.uses(other);
    let readable = view.readable_sources(&[&NPMRC]);
    !all.into_iter().any(is_other) && readable.into_iter().all(Source::is_reproducible)
}

/// Returns wrapper lines that point a client at the projected file `name` instead of the shared
/// npmrc.
pub fn userconfig_lines(name: &str) -> String {
    format!(
        "export {}=\"$dir/{name}\"\nunset {}\n",
        USERCONFIG.variable, LOWER_USERCONFIG.variable
    )
}
