//! `-h` is one screen for a newcomer. `--help` has each option of the command, grouped by task.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command, CommandFactory};

use super::Cli;

const WIDTH: usize = 80;

const SHORT: &str = "\
Makes private package installs work inside a sandbox that hides ~/.npmrc.

Usage:
  registry-preflight                        Show what will break, and the fix
  registry-preflight --fix                  Edit the profile once, for all uses
  registry-preflight run LAUNCHER...        Fix one launch, and edit no file
  registry-preflight --profile-only         Lint a profile, for example in CI
  eval $(registry-preflight --project DIR)  In a wrapper: write configs to DIR

A hidden login reaches the sandbox only if an option names it:
  --token VAR      Pass in the read-only token from the variable VAR
  --login HOST     With run: the sandbox's proxy adds the login from your files
  --expose HOST    Like --login, but pass the token in if there is no proxy

Common options:
  --sandbox NAME   omac, srt, claude, nono, codex or container
  --profile FILE   The sandbox's profile, if it is not in its usual place
  --online         Ask each registry whether it accepts your login
  --dry-run        With run or --fix: show what would happen
  -v, --json       Show more detail, or print the report as JSON

For every option, use --help or `run --help`.
";

const SHORT_OF_RUN: &str = "\
Starts a sandbox in which private installs work, without editing any file.

Usage: registry-preflight run [OPTIONS] [--] LAUNCHER...

  registry-preflight run claude
  registry-preflight run --login all srt -- npm install
  registry-preflight run --expose npm.acme.test docker run --rm -it node:22

Options:
  --login HOST       The sandbox's proxy adds the login; the token stays outside
  --expose HOST      Like --login, but pass the token in if there is no proxy
  --allow-host HOST  Allow a host that your own files do not name
  --online           First ask each registry whether it accepts your login
  --dry-run          Show the launch, and start nothing

Without a login option, run hides nothing. For every option, use `run --help`.
";

const USAGE: &str = "\
registry-preflight [OPTIONS] [-- COMMAND...]
       registry-preflight run [OPTIONS] [--] LAUNCHER...
       registry-preflight hook [OPTIONS]";

const ON_LOGINS: &str = "A hidden login is passed to the sandbox only if an option names it. With run, --login keeps the token outside and has the sandbox's proxy add it. --expose does the same if it can, and otherwise passes the token in, where sandboxed code can read it. --token is like --expose, but takes the token from an environment variable. It also works with --project, and --fix saves it. --fix --expose prepares a profile for run --expose, for a launcher such as `omac start` that takes no extra settings.";

/// The options that `run` refuses, or has no use for.
const NOT_OF_RUN: [&str; 7] = [
    "fix",
    "undo",
    "project",
    "profile_only",
    "generate",
    "command",
    "shell",
];

const OF_HOOK: [&str; 10] = [
    "sandbox",
    "project",
    "token",
    "client",
    "only",
    "trust_path",
    "fail_closed",
    "no_fail_closed",
    "ignore",
    "no_config",
];

/// The help that these arguments ask for.
pub fn text(arguments: &[OsString]) -> String {
    let asks = |word: &&OsString| *word == "-h" || *word == "--help";
    let before = &arguments[..arguments
        .iter()
        .position(|word| asks(&word))
        .unwrap_or(arguments.len())];
    let is_short = arguments.iter().find(asks).is_none_or(|word| word == "-h");
    let has = |name: &str| before.iter().any(|word| word == name);
    let page = match (has("run"), has("hook")) {
        (true, _) if is_short => return SHORT_OF_RUN.to_owned(),
        (true, _) => of_subcommand("run", "[OPTIONS] [--] LAUNCHER...", |id| {
            !NOT_OF_RUN.contains(&id)
        })
        .after_help(ON_LOGINS),
        (_, true) => of_subcommand("hook", "[OPTIONS]", |id| OF_HOOK.contains(&id)),
        _ if is_short => return SHORT.to_owned(),
        _ => Cli::command().override_usage(USAGE).after_help(ON_LOGINS),
    };
    page.term_width(WIDTH).render_help().to_string()
}

fn of_subcommand(name: &'static str, usage: &str, takes: fn(&str) -> bool) -> Command {
    let whole = Cli::command();
    let about = whole
        .find_subcommand(name)
        .and_then(Command::get_about)
        .cloned();
    Command::new(name)
        .about(about.unwrap_or_default())
        .override_usage(format!("registry-preflight {name} {usage}"))
        .args(
            whole
                .get_arguments()
                .filter(|option| takes(option.get_id().as_str())),
        )
        .disable_help_flag(true)
        .arg(
            Arg::new("help")
                .long("help")
                .action(ArgAction::Help)
                .hide(true),
        )
}
