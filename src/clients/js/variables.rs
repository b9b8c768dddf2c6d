//! Reads and projects the client-specific environment variables for the default registry and its
//! token, including Corepack's.

use super::clients::{BERRY, BUN, COREPACK, PNPM, YARN};
use crate::model::Kind::Flag;
use crate::model::{Mapping, Owner, Reach, Scheme, SourceList};
use crate::projection::{ClientSpec, Projector, SandboxView, TokenInput};
use crate::scan::{Allowed, Collector, Reader, Scan};
use crate::syntax::Problem;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&COREPACK],
    find,
    project,
    files: &[],
    redirects: &[],
};

/// Each client's registry and login variables. A name's suffix tells which of the two it holds.
static VARIABLES: [(Reader, &[&str]); 5] = [
    (
        Reader::new(&[&COREPACK], collect),
        &[
            "COREPACK_NPM_REGISTRY",
            "COREPACK_NPM_TOKEN",
            "COREPACK_NPM_PASSWORD",
        ],
    ),
    (
        Reader::new(&[&BERRY], collect),
        &[
            "YARN_NPM_REGISTRY_SERVER",
            "YARN_NPM_AUTH_TOKEN",
            "YARN_NPM_AUTH_IDENT",
        ],
    ),
    (
        Reader::new(&[&BUN], collect),
        &["BUN_CONFIG_REGISTRY", "BUN_CONFIG_TOKEN"],
    ),
    (Reader::new(&[&YARN], collect), &["YARN_REGISTRY"]),
    (
        Reader::new(&[&PNPM], collect),
        &["PNPM_CONFIG_REGISTRY", "pnpm_config_registry"],
    ),
];

/// The reader for the variables that disable install scripts in Yarn 1 and Yarn Berry.
static SCRIPTS: Reader = Reader::new(&[&YARN, &BERRY], collect_setting);
const SETTINGS: Allowed = [&[("YARN_IGNORE_SCRIPTS YARN_ENABLE_SCRIPTS", Flag)], &[]];

fn find(scan: &mut Scan<'_>) {
    scan.variables_named(&SCRIPTS, &["YARN_IGNORE_SCRIPTS", "YARN_ENABLE_SCRIPTS"]);
    for (reader, names) in &VARIABLES {
        scan.variables_named(reader, names);
    }
}

fn collect(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let name = out.variable().to_ascii_uppercase();
    if name.contains("_REGISTRY") {
        out.mapping(0, "registry", value, Reach::All);
    } else if let Some(login) = out.credential(0, "", value, Owner::Default) {
        login.sent_as(match name.rsplit('_').next() {
            Some("TOKEN") => Scheme::Bearer,
            Some("IDENT") => Scheme::Pair,
            _ => Scheme::Unknown,
        });
    }
    Ok(())
}

fn collect_setting(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    out.setting(0, &SETTINGS, &out.variable(), &[value]);
    Ok(())
}

/// Re-exports each client-specific variable without its secret, because no config file has the same
/// priority.
fn project(projector: &mut Projector<'_>) {
    let view = projector.view;
    let stripped = view.hidden_sources(&[&SCRIPTS]);
    for (setting, values) in projector.settings(&stripped, "") {
        projector.export_text(&setting.key, &values.concat());
    }
    for (reader, names) in &VARIABLES {
        let token_variable = names.iter().find(|name| name.ends_with("_TOKEN"));
        let mappings = view.users_sources(&[reader]).mappings();
        for mapping in mappings.filter(|mapping| mapping.is_private) {
            let source = view.source_of(mapping.entry);
            let mut channel = token_variable.map_or(TokenInput::None, |_| TokenInput::Exported);
            if let Some(host) = &mapping.host
                && is_diverted(view, reader, mapping)
            {
                projector.withhold_all(source, host);
                channel = TokenInput::None;
            }
            for kept in projector.admit_each(&[mapping], channel) {
                projector.export_text(source.variable().unwrap_or_default(), kept.spelled());
                if let Some((variable, token)) = token_variable.zip(kept.token) {
                    projector.export(variable, vec![token.part()]);
                }
            }
        }
    }
}

/// Whether the project could divert the token in a client's variable. The token is not bound to a
/// host, so it would be sent to any registry that the project maps a scope to.
fn is_diverted(view: &SandboxView<'_>, reader: &Reader, own: &Mapping) -> bool {
    let in_the_clear = |mapping: &Mapping| mapping.url().map(|url| url.is_plain_text());
    let leads_elsewhere =
        |other: &Mapping| other.host != own.host || in_the_clear(other) != in_the_clear(own);
    let mut project = view.sources().iter().filter(|source| {
        !source.is_trusted()
            && !source.format.names_hosts_only
            && source.format.shares_a_client(reader)
    });
    project.any(|source| source.problem.is_some() || source.mappings.iter().any(leads_elsewhere))
}
