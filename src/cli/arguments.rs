//! The command line as clap parses it. The help, the man page and the completions all come from `Cli`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{ArgAction, ColorChoice, Parser, ValueEnum, ValueHint};

use crate::clients;
use crate::model::{Client, Ecosystem};
use crate::report::ReportFormat;
use crate::sandbox::DIALECTS;
use crate::text::quote::Shell;

const VERIFY_TIMEOUT: u32 = 10;

const CHOOSING: &str = "What to check";
const LOGINS: &str = "Logins and hosts";
const ACTING: &str = "Setting up and launching";
const TESTING: &str = "Testing for real";
const REPORTING: &str = "The report";

/// Predicts and fixes the private-registry failures that a sandbox causes by hiding ~/.npmrc and files like it
#[derive(Clone, Parser)]
#[command(
    name = "registry-preflight",
    version,
    args_override_self = true,
    disable_help_subcommand = true,
    subcommand_value_name = "run",
    subcommand_help_heading = "Commands"
)]
pub struct Cli {
    #[command(subcommand)]
    pub(super) subcommand: Option<Subcommand>,

    /// The sandbox [default: told from the launcher, the profile, or what is set up]
    #[arg(help_heading = CHOOSING, global = true, long, value_name = "NAME", value_parser = PossibleValuesParser::new(DIALECTS.map(|dialect| dialect.name)))]
    pub(super) sandbox: Option<String>,

    /// The sandbox's profile; - is stdin [default: the sandbox's usual files]
    #[arg(help_heading = CHOOSING, global = true, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(super) profile: Option<PathBuf>,

    /// Where the sandboxed command will run [default: the current directory]
    #[arg(help_heading = CHOOSING, global = true, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(super) workdir: Option<PathBuf>,

    /// Clients that will run inside, besides those that the workdir shows
    #[arg(help_heading = CHOOSING, global = true, long, value_name = "NAME,...", value_delimiter = ',', value_parser = client_names())]
    pub(super) client: Vec<String>,

    /// Look at these ecosystems alone
    #[arg(help_heading = CHOOSING, global = true,
        long,
        value_name = "ECOSYSTEM,...",
        value_enum,
        value_delimiter = ','
    )]
    pub(super) only: Vec<Ecosystem>,

    /// Lint the profile by itself; needs no home
    #[arg(help_heading = CHOOSING, global = true, long)]
    pub(super) profile_only: bool,

    /// Do not read the config file
    #[arg(help_heading = CHOOSING, global = true, long)]
    pub(super) no_config: bool,

    /// Save in your own profile what a launch needs, and print the diff
    #[arg(help_heading = ACTING, long)]
    pub(super) fix: bool,

    /// With --fix: take out what it added
    #[arg(help_heading = ACTING, long)]
    pub(super) undo: bool,

    /// Write configs with no secret in them into the output folder DIR, and print the exports. Your project's own folder is --workdir
    #[arg(help_heading = ACTING, global = true, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(super) project: Option<PathBuf>,

    /// The language of the exports
    #[arg(help_heading = ACTING, global = true, long, value_name = "SHELL", value_enum, default_value_t = Shell::Posix)]
    pub(super) shell: Shell,

    /// With run or --fix: show what would be done, and do nothing
    #[arg(help_heading = ACTING, global = true, long)]
    pub(super) dry_run: bool,

    /// Stop public installs too, where a registry for all packages lacks its login [default with run]
    #[arg(help_heading = ACTING, global = true, long, overrides_with = "no_fail_closed")]
    pub(super) fail_closed: bool,

    /// Let a client fall back to a public registry, where it may get a stranger's package
    #[arg(help_heading = ACTING, global = true, long, overrides_with = "fail_closed")]
    pub(super) no_fail_closed: bool,

    /// HOST's URL paths hold no secret, whatever they look like (repeatable)
    #[arg(help_heading = ACTING, global = true, long, value_name = "HOST")]
    pub(super) trust_path: Vec<String>,

    /// With run: have the sandbox's proxy add your login for HOST, or for `all`, so that no token is inside (repeatable)
    #[arg(help_heading = LOGINS, global = true, long, value_name = "HOST", value_delimiter = ',')]
    pub(super) login: Vec<String>,

    /// As --login, but where the proxy cannot, put the token in a variable inside (repeatable)
    #[arg(help_heading = LOGINS, global = true, long, value_name = "HOST", value_delimiter = ',')]
    pub(super) expose: Vec<String>,

    /// Take HOST's token from the variable VAR, and not from your files; --fix saves the name (repeatable)
    #[arg(help_heading = LOGINS, global = true, long, value_name = "[[USER@]HOST[/PATH]=]VAR")]
    pub(super) token: Vec<String>,

    /// With run or --fix: allow HOST or *.DOMAIN too, even where the network is off (repeatable)
    #[arg(help_heading = LOGINS, global = true, long, value_name = "HOST", value_delimiter = ',')]
    pub(super) allow_host: Vec<String>,

    /// Ask each private registry whether it is up, and whether it accepts your login
    #[arg(help_heading = TESTING, global = true, long)]
    pub(super) online: bool,

    /// Run a probe through the launcher, and compare it with the prediction
    #[arg(help_heading = TESTING, global = true, long)]
    pub(super) verify: bool,

    /// How long the launcher may take under --verify
    #[arg(help_heading = TESTING, global = true, long, value_name = "SECONDS", default_value_t = VERIFY_TIMEOUT)]
    pub(super) verify_timeout: u32,

    /// The report's format
    #[arg(help_heading = REPORTING, global = true, long, value_name = "FORMAT", value_enum, default_value_t = ReportFormat::Human, overrides_with = "json")]
    pub(super) format: ReportFormat,

    /// Short for --format json
    #[arg(help_heading = REPORTING, global = true, long, overrides_with = "format")]
    pub(super) json: bool,

    /// Exit with 1 on a finding of this level or above [default: warning; never with --project or run]
    #[arg(help_heading = REPORTING, global = true, long, value_name = "LEVEL", value_enum)]
    pub(super) fail_on: Option<FailOn>,

    /// Leave out these findings (repeatable)
    #[arg(help_heading = REPORTING, global = true, long, value_name = "ID[:HOST]")]
    pub(super) ignore: Vec<String>,

    /// Show notes, and the files looked at
    #[arg(help_heading = REPORTING, global = true, short, long, action = ArgAction::Count, overrides_with = "quiet")]
    pub(super) verbose: u8,

    /// Show errors only
    #[arg(help_heading = REPORTING, global = true, short, long, overrides_with = "verbose")]
    pub(super) quiet: bool,

    /// When to colour the report; auto honours NO_COLOR
    #[arg(help_heading = REPORTING, global = true, long, value_name = "WHEN", value_enum, default_value_t = ColorChoice::Auto)]
    pub(super) color: ColorChoice,

    /// Print the man page, or completions for a shell
    #[arg(long, value_name = "WHAT", value_enum, exclusive = true)]
    pub(super) generate: Option<Generated>,

    /// Run this with the exports set, in place of printing them
    #[arg(last = true, value_name = "COMMAND", value_hint = ValueHint::CommandName)]
    pub(super) command: Vec<OsString>,
}

#[derive(Clone, clap::Subcommand)]
pub(super) enum Subcommand {
    /// Start a sandbox so that private installs work in it, with no file edited
    Run {
        /// The command that starts the sandbox, with its own flags
        #[arg(required = true, trailing_var_arg = true, value_name = "LAUNCHER", value_hint = ValueHint::CommandWithArguments)]
        launcher: Vec<OsString>,
    },
    /// What a sandbox runs when a session starts; --fix installs it
    Hook,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum FailOn {
    Error,
    Warning,
    Note,
    Never,
}

fn client_names() -> PossibleValuesParser {
    let mut clients: Vec<&Client> = Vec::new();
    for client in clients::all() {
        if !clients.contains(&client) {
            clients.push(client);
        }
    }
    PossibleValuesParser::new(clients.into_iter().map(|client| {
        PossibleValue::new(client.names[0]).aliases(client.names[1..].iter().copied())
    }))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Generated {
    Man,
    Bash,
    Zsh,
    Fish,
}

/// The command that the arguments ask for.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Report,
    ProfileOnly,
    /// A command follows `--`.
    Exec,
    Run,
    Fix,
    Hook,
}

impl Mode {
    pub(super) fn can_go_online(self) -> bool {
        matches!(self, Self::Report | Self::Exec | Self::Run)
    }
}
