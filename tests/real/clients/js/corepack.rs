//! Tests that Corepack fetches a package manager from the registry in `COREPACK_NPM_REGISTRY`.

use serde_json::json;

use crate::rig::npm_registry;
use crate::rig::stage::Stage;

const RUN: &str = "corepack pnpm";

#[test]
fn a_forwarded_token_replaces_the_login_in_the_variable() {
    let mut stage = Stage::with(&["corepack", "node"]);
    npm_registry::publish_with(
        &stage.private,
        "/npm/",
        "pnpm",
        json!({"main": "bin/pnpm.js"}),
    );
    stage.file(
        "~/work/app/package.json",
        r#"{"packageManager": "pnpm@1.0.0"}"#,
    );
    // The made-up package has no signature.
    stage
        .set("COREPACK_INTEGRITY_KEYS", "0")
        .set("NODE_USE_ENV_PROXY", "1")
        .bare(RUN)
        .fails();
    assert!(stage.public.saw("registry.npmjs.org"));
    stage
        .set("COREPACK_NPM_REGISTRY", "http://ada:<TOKEN>@<HOST>/npm")
        .forward_token();
    stage.after_eval(RUN).exits(0).says("private");
}
