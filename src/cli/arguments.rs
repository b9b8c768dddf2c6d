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
const TESTING: &str = "Live tests";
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

    /// The kind of sandbox [default: detected from the launcher, the profile or your set-up]
    #[arg(help_heading = CHOOSING, global = true, long, value_name = "NAME", value_parser = PossibleValuesParser::new(DIALECTS.map(|dialect| dialect.name)))]
    pub(super) sandbox: Option<String>,

    /// The sandbox's settings file, or - for stdin [default: the sandbox's usual files]
    #[arg(help_heading = CHOOSING, global = true, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(super) profile: Option<PathBuf>,

    /// Where the sandboxed command will run [default: the current directory]
    #[arg(help_heading = CHOOSING, global = true, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(super) workdir: Option<PathBuf>,

    /// Package managers that will run in the sandbox, besides those detected in the workdir
    #[arg(help_heading = CHOOSING, global = true, long, value_name = "NAME,...", value_delimiter = ',', value_parser = client_names())]
    pub(super) client: Vec<String>,

    /// Check only these ecosystems
    #[arg(help_heading = CHOOSING, global = true,
        long,
        value_name = "ECOSYSTEM,...",
        value_enum,
        value_delimiter = ','
    )]
    pub(super) only: Vec<Ecosystem>,

    /// Lint the profile without reading the home directory
    #[arg(help_heading = CHOOSING, global = true, long)]
    pub(super) profile_only: bool,

    /// Do not read registry-preflight's config file
    #[arg(help_heading = CHOOSING, global = true, long)]
    pub(super) no_config: bool,

    /// Edit your sandbox profile so that private installs work, and print the diff
    #[arg(help_heading = ACTING, long)]
    pub(super) fix: bool,

    /// With --fix: remove what --fix added
    #[arg(help_heading = ACTING, long)]
    pub(super) undo: bool,

    /// Write secret-free configs into DIR, and print the shell code that points clients at
    /// them. DIR is for output; to name your project, use --workdir
    #[arg(help_heading = ACTING, global = true, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(super) project: Option<PathBuf>,

    /// The shell syntax for --project
    #[arg(help_heading = ACTING, global = true, long, value_name = "SHELL", value_enum, default_value_t = Shell::Posix)]
    pub(super) shell: Shell,

    /// With run or --fix: show what would happen, and change nothing
    #[arg(help_heading = ACTING, global = true, long)]
    pub(super) dry_run: bool,

    /// If the registry for all packages has no login, stop public installs too [default with
    /// run]
    #[arg(help_heading = ACTING, global = true, long, overrides_with = "no_fail_closed")]
    pub(super) fail_closed: bool,

    /// Let clients fall back to the public registry, which may serve a stranger's package
    #[arg(help_heading = ACTING, global = true, long, overrides_with = "fail_closed")]
    pub(super) no_fail_closed: bool,

    /// Copy HOST's URLs even if their paths look like tokens (repeatable)
    #[arg(help_heading = ACTING, global = true, long, value_name = "HOST")]
    pub(super) trust_path: Vec<String>,

    /// With run: have the sandbox's proxy add your login for HOST, or for `all`. The token
    /// stays outside (repeatable)
    #[arg(help_heading = LOGINS, global = true, long, value_name = "HOST", value_delimiter = ',')]
    pub(super) login: Vec<String>,

    /// Like --login, but if the proxy cannot add the login, pass the token into the sandbox in
    /// a variable (repeatable)
    #[arg(help_heading = LOGINS, global = true, long, value_name = "HOST", value_delimiter = ',')]
    pub(super) expose: Vec<String>,

    /// Use the token in the environment variable VAR instead of the one in your files. --fix
    /// saves the variable's name (repeatable)
    #[arg(help_heading = LOGINS, global = true, long, value_name = "[[USER@]HOST[/PATH]=]VAR")]
    pub(super) token: Vec<String>,

    /// With run or --fix: also allow HOST or *.DOMAIN, even if the sandbox's network is off
    /// (repeatable)
    #[arg(help_heading = LOGINS, global = true, long, value_name = "HOST", value_delimiter = ',')]
    pub(super) allow_host: Vec<String>,

    /// Ask each private registry whether it is up, and whether it accepts your login
    #[arg(help_heading = TESTING, global = true, long)]
    pub(super) online: bool,

    /// Start the real sandbox, and check that it behaves as predicted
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

    /// Exit with 1 if a finding has this level or a higher one [default: warning; never with
    /// --project or run]
    #[arg(help_heading = REPORTING, global = true, long, value_name = "LEVEL", value_enum)]
    pub(super) fail_on: Option<FailOn>,

    /// Leave out these findings (repeatable)
    #[arg(help_heading = REPORTING, global = true, long, value_name = "ID[:HOST]")]
    pub(super) ignore: Vec<String>,

    /// Also show notes, alternative fixes and the files that were read
    #[arg(help_heading = REPORTING, global = true, short, long, action = ArgAction::Count, overrides_with = "quiet")]
    pub(super) verbose: u8,

    /// Show errors only
    #[arg(help_heading = REPORTING, global = true, short, long, overrides_with = "verbose")]
    pub(super) quiet: bool,

    /// When to colour the report; auto honours NO_COLOR
    #[arg(help_heading = REPORTING, global = true, long, value_name = "WHEN", value_enum, default_value_t = ColorChoice::Auto)]
    pub(super) color: ColorChoice,

    /// Print the man page, completions for a shell, or the path of the native binary
    #[arg(long, value_name = "WHAT", value_enum, exclusive = true)]
    pub(super) generate: Option<Generated>,

    /// With --project: run this command with the variables set, instead of printing shell code
    #[arg(last = true, value_name = "COMMAND", value_hint = ValueHint::CommandName)]
    pub(super) command: Vec<OsString>,
}

#[derive(Clone, clap::Subcommand)]
pub(super) enum Subcommand {
    /// Start a sandbox in which private installs work, without editing any file
    Run {
        /// The command that starts the sandbox, with its own arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "LAUNCHER", value_hint = ValueHint::CommandWithArguments)]
        launcher: Vec<OsString>,
    },
    /// Refresh the set-up when an agent's session starts. --fix installs this hook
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
    Path,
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
