//! The variables that set the default registry and its token for one client alone, Corepack's
//! among them.

use super::clients::{BERRY, BUN, COREPACK, PNPM, YARN};
use crate::model::Kind::Flag;
use crate::model::{Mapping, Owner, Reach, Scheme};
use crate::projection::{Channel, ClientSpec, Projector};
use crate::scan::{Allowed, Collector, Reader, Scan};
use crate::syntax::Problem;

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&COREPACK],
    find,
    project,
    files: &[],
    redirects: &[],
};

struct Variables {
    reader: Reader,
    registries: &'static [&'static str],
    /// The first takes a token.
    logins: &'static [&'static str],
}

static VARIABLES: [Variables; 5] = [
    Variables {
        reader: Reader::new(&[&COREPACK], collect),
        registries: &["COREPACK_NPM_REGISTRY"],
        logins: &["COREPACK_NPM_TOKEN", "COREPACK_NPM_PASSWORD"],
    },
    Variables {
        reader: Reader::new(&[&BERRY], collect),
        registries: &["YARN_NPM_REGISTRY_SERVER"],
        logins: &["YARN_NPM_AUTH_TOKEN", "YARN_NPM_AUTH_IDENT"],
    },
    Variables {
        reader: Reader::new(&[&BUN], collect),
        registries: &["BUN_CONFIG_REGISTRY"],
        logins: &["BUN_CONFIG_TOKEN"],
    },
    Variables {
        reader: Reader::new(&[&YARN], collect),
        registries: &["YARN_REGISTRY"],
        logins: &[],
    },
    Variables {
        reader: Reader::new(&[&PNPM], collect),
        registries: &["PNPM_CONFIG_REGISTRY", "pnpm_config_registry"],
        logins: &[],
    },
];

/// Both Yarns take their guard against scripts from a variable too.
static SCRIPTS: Reader = Reader::new(&[&YARN, &BERRY], collect_setting);
const SETTINGS: Allowed = [
    &[("YARN_IGNORE_SCRIPTS", Flag), ("YARN_ENABLE_SCRIPTS", Flag)],
    &[],
];

fn find(scan: &mut Scan<'_>) {
    scan.variables(&SCRIPTS, |name| {
        SETTINGS[0].iter().any(|(key, _)| *key == name)
    });
    for own in &VARIABLES {
        scan.variables(&own.reader, |name| {
            own.registries.contains(&name) || own.logins.contains(&name)
        });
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

/// No file ranks as high as these variables, so each is exported again without its secret.
fn project(projector: &mut Projector<'_>) {
    let stripped = projector.view.hidden_sources(&[&SCRIPTS]);
    for (setting, values) in projector.settings(&stripped, "") {
        projector.export_text(&setting.key, &values.concat());
    }
    for own in &VARIABLES {
        for source in projector.view.users_sources(&[&own.reader]) {
            for mapping in source.mappings.iter().filter(|mapping| mapping.is_private) {
                let mut channel = if own.logins.is_empty() {
                    Channel::None
                } else {
                    Channel::Exported
                };
                if let Some(host) = &mapping.host
                    && is_diverted(projector, &own.reader, mapping)
                {
                    projector.withhold_all(source, host);
                    channel = Channel::None;
                }
                for kept in projector.admit_each(&[mapping], channel) {
                    projector.export_text(source.variable().unwrap_or_default(), kept.spelled());
                    if let Some(token) = &kept.token {
                        projector.export(own.logins[0], vec![token.part()]);
                    }
                }
            }
        }
    }
}

/// A token in such a variable is bound to no host, and would follow a scope that the project maps.
fn is_diverted(projector: &Projector<'_>, reader: &Reader, own: &Mapping) -> bool {
    let in_the_clear = |mapping: &Mapping| mapping.url().map(|url| url.is_plain_text());
    let leads_elsewhere =
        |other: &Mapping| other.host != own.host || in_the_clear(other) != in_the_clear(own);
    let mut project = projector.view.sources().iter().filter(|source| {
        !source.is_trusted()
            && !source.format.names_hosts_only
            && source.format.shares_a_client(reader)
    });
    project.any(|source| source.problem.is_some() || source.mappings.iter().any(leads_elsewhere))
}
