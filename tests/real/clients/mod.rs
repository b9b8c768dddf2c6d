//! Tests that each client fetches a private package in bubblewrap, and that the tool parses config files as
//! the client does.

/// Generates one test of a scenario for each listed JavaScript client, or for all of them if none is listed.
macro_rules! for_clients {
    ($scenario:ident) => {
        for_clients!($scenario: npm pnpm10 pnpm11 pnpm12 yarn1 berry bun deno);
    };
    ($scenario:ident: $($client:ident)+) => {
        mod $scenario {
            $(#[test]
            fn $client() {
                super::$scenario(&mut crate::clients::js::Project::using(stringify!($client)));
            })+
        }
    };
}

mod aborts;
mod cargo;
pub mod conda;
mod decoding;
mod differential;
mod fail_closed;
mod git;
mod go;
mod js;
mod jvm;
mod npmrc_differential;
pub mod nuget;
mod python;
pub mod ruby;
mod scenarios;
