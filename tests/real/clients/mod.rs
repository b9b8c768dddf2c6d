//! Each client fetches a private package in bubblewrap, and reads a file as the tool does.

/// Makes a test of a scenario for each of these JavaScript clients, or for all.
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
