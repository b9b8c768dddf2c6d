//! The command line. Help, the man page and the completions all come from `Cli`.

pub mod analysis;
mod generate;
mod options;
mod process;
mod token;
pub mod usage;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{ArgAction, ColorChoice, Parser, ValueEnum, ValueHint};

pub use options::{Mode, Options};
pub use process::main;
pub use token::TokenOption;

use crate::clients;
use crate::model::Ecosystem;
use crate::report::Format;
use crate::sandbox::DIALECTS;
use crate::text::quote::Shell;

const VERIFY_TIMEOUT: u32 = 10;

const EXAMPLES: &str = "Examples:
  registry-preflight                                         Say what will break
  registry-preflight --project DIR -- LAUNCHER...            Fix it for one command
  eval $(registry-preflight --project DIR)                   Fix it for this shell
  registry-preflight --project DIR --verify -- LAUNCHER...   Check against the real sandbox";

/// Predicts and fixes the private-registry failures that a sandbox causes by hiding ~/.npmrc and files like it
#[derive(Parser)]
#[command(name = "registry-preflight", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Cli {
    /// The sandbox's profile; - is stdin [default: $REGISTRY_PREFLIGHT_PROFILE, else the sandbox's usual files]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    profile: Option<PathBuf>,

    /// The profile's dialect [default: told from the file, else omac]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(DIALECTS.map(|dialect| dialect.name)))]
    sandbox: Option<String>,

    /// Where the sandboxed command will run [default: the current directory]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    workdir: Option<PathBuf>,

    /// Write configs with no secret in them to DIR, and print the exports
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    project: Option<PathBuf>,

    /// Take HOST's token from the variable VAR, which sandboxed code can then read (repeatable)
    #[arg(long, value_name = "[[USER@]HOST=]VAR")]
    token: Vec<String>,

    /// Clients that will run inside, besides those that the workdir shows
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = client_names())]
    client: Vec<String>,

    /// HOST's URL paths hold no secret, whatever they look like (repeatable)
    #[arg(long, value_name = "HOST")]
    trust_path: Vec<String>,

    /// Never let a client fall back to a public registry: fail the install instead
    #[arg(long)]
    fail_closed: bool,

    /// The report's format
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t = Format::Human, overrides_with = "json")]
    format: Format,

    /// Short for --format json
    #[arg(long, overrides_with = "format")]
    json: bool,

    /// The language of the exports
    #[arg(long, value_name = "SHELL", value_enum, default_value_t = Shell::Posix)]
    shell: Shell,

    /// Exit with 1 on a finding of this level or above [default: warning; never with --project]
    #[arg(long, value_name = "LEVEL", value_enum)]
    fail_on: Option<FailOn>,

    /// Look at these ecosystems alone
    #[arg(long, value_name = "ECOSYSTEM,...", value_enum, value_delimiter = ',')]
    only: Vec<Ecosystem>,

    /// Leave out these findings (repeatable)
    #[arg(long, value_name = "ID[:HOST]")]
    ignore: Vec<String>,

    /// Lint the profile by itself; needs no home
    #[arg(long, conflicts_with_all = ["project", "verify", "token", "command"])]
    profile_only: bool,

    /// Run a probe through the launcher after --, and compare it with the prediction
    #[arg(long, requires = "command")]
    verify: bool,

    /// How long the launcher may take under --verify
    #[arg(long, value_name = "SECONDS", default_value_t = VERIFY_TIMEOUT)]
    verify_timeout: u32,

    /// Print the man page, or completions for a shell
    #[arg(long, value_name = "WHAT", value_enum, exclusive = true)]
    generate: Option<generate::Generated>,

    /// Show notes, and the files looked at
    #[arg(short, long, action = ArgAction::Count, overrides_with = "quiet")]
    verbose: u8,

    /// Show errors only
    #[arg(short, long, overrides_with = "verbose")]
    quiet: bool,

    /// When to colour the report; auto honours NO_COLOR
    #[arg(long, value_name = "WHEN", value_enum, default_value_t = ColorChoice::Auto)]
    color: ColorChoice,

    /// Run this with the exports set, in place of printing them
    #[arg(last = true, value_name = "COMMAND", value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Note,
    Never,
}

fn client_names() -> PossibleValuesParser {
    let mut clients: Vec<&crate::model::Client> = Vec::new();
    for client in clients::all() {
        if !clients.contains(&client) {
            clients.push(client);
        }
    }
    PossibleValuesParser::new(clients.into_iter().map(|client| {
        PossibleValue::new(client.names[0]).aliases(client.names[1..].iter().copied())
    }))
}
