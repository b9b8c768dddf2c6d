//! The variables that set the default registry and its token for one client alone, Corepack's among them.

use super::{berry, bun, pnpm, yarn};
use crate::model::{Client, Owner, Reach};
use crate::plan::{ClientSpec, PlanBuilder, Route};
use crate::scan::Collector;
use crate::scan::Reader;
use crate::syntax::Problem;

pub static COREPACK: Client = Client {
    own_token_variables: Some("COREPACK_NPM_TOKEN"),
    ..super::client(&["corepack"], "Corepack", |_| false)
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&COREPACK],
    find: |scan| {
        for (format, registries, logins) in VARIABLES {
            scan.variables(format, |name| {
                registries.contains(&name) || logins.contains(&name)
            });
        }
    },
    project,
    files: &[],
    redirects: &[],
};

static FORMATS: [Reader; 5] = [
    Reader::new(&[&COREPACK], collect),
    Reader::new(&[&berry::BERRY], collect),
    Reader::new(&[&bun::BUN], collect),
    Reader::new(&[&yarn::YARN], collect),
    Reader::new(&[&pnpm::PNPM], collect),
];

/// Each client's variables for a registry, and for a login. The first of those takes a token.
static VARIABLES: [(&Reader, &[&str], &[&str]); 5] = [
    (
        &FORMATS[0],
        &["COREPACK_NPM_REGISTRY"],
        &["COREPACK_NPM_TOKEN", "COREPACK_NPM_PASSWORD"],
    ),
    (
        &FORMATS[1],
        &["YARN_NPM_REGISTRY_SERVER"],
        &["YARN_NPM_AUTH_TOKEN", "YARN_NPM_AUTH_IDENT"],
    ),
    (&FORMATS[2], &["BUN_CONFIG_REGISTRY"], &["BUN_CONFIG_TOKEN"]),
    (&FORMATS[3], &["YARN_REGISTRY"], &[]),
    (
        &FORMATS[4],
        &["PNPM_CONFIG_REGISTRY", "pnpm_config_registry"],
        &[],
    ),
];

fn collect(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    if out.variable().to_ascii_uppercase().contains("_REGISTRY") {
        out.mapping(0, "registry", value, Reach::All);
    } else {
        out.credential(0, "", value, Owner::Default);
    }
    Ok(())
}

/// No file ranks as high as these variables, so each is exported again without its secret.
fn project(builder: &mut PlanBuilder<'_, '_>) {
    for (format, _, logins) in VARIABLES {
        for source in builder.sources(&[format]) {
            let mappings: Vec<_> = source
                .mappings
                .iter()
                .filter(|mapping| mapping.is_private)
                .collect();
            for kept in builder.admit_each(
                &mappings,
                if logins.is_empty() {
                    Route::None
                } else {
                    Route::Exported
                },
            ) {
                builder.export_text(source.variable().unwrap_or_default(), kept.spelled());
                if let Some(token) = &kept.token {
                    builder.export(logins[0], vec![token.part()]);
                }
            }
        }
    }
}
