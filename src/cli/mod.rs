//! The command line: options, the config file, and the order of the steps of each command.

pub mod analysis;
mod arguments;
mod config;
mod devcontainer;
mod fix;
mod fix_report;
mod generate;
mod help;
mod hook;
mod hook_event;
mod image;
mod inside;
mod launch;
mod online;
mod options;
mod output;
mod process;
mod project;
mod saved;
mod saved_tokens;
mod setup;
mod token;
mod undo;
pub mod usage;
mod values;

pub use arguments::{Cli, Mode};
pub use config::Config;
pub use options::Options;
pub use process::main;
pub use setup::{Setup, request};
pub use token::TokenOption;
