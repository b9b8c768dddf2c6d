//! Builds srt's command line. `--settings` replaces the user's settings file, so an overlay is
//! passed as a merged copy of that file.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::{SET_BY_SANDBOX, Srt, logins, start};
use crate::sandbox::launcher::{Change, Launcher};
use crate::sandbox::words::{Grammar, Words, in_shell, sourcing};
use crate::sandbox::{
    Channel, Edit, Launch, LaunchFile, Overlay, Program, Proxy, SandboxFacts, edit, to_json,
};
use crate::secret::Host;
use crate::text::quote::Shell;

pub(super) const SETTINGS: &[&str] = &["-s", "--settings"];
const SCRIPT: &[&str] = &["-c"];
const OTHER_FLAGS: &[&str] = &["-d", "--debug", "--control-fd"];
const SUBCOMMANDS: [&str; 3] = ["proxy", "windows-install", "windows-uninstall"];
const FILE_NAME: &str = "srt-settings.json";

/// The syntax of srt's command line. srt takes its flags from anywhere before `--`, even among the
/// command's arguments.
pub(super) const GRAMMAR: Grammar = Grammar {
    valued: &["-s", "--settings", "-c", "--control-fd"],
    variadic: &[],
    command_follows: |_| false,
};

pub(super) const PROGRAM: Program = Program {
    package: Some("@anthropic-ai/sandbox-runtime"),
    // Earlier versions ignore `network.denyWrite`, and insert the token into the body of a write
    // request.
    oldest_with_proxy: Some([0, 0, 84]),
    helpers: &["bwrap", "socat", "rg", "which", "env", "sh", "bash", "node"],
    ..Program::new(&["srt"], |all| {
        let words = Words::parse(all, &GRAMMAR);
        Ok(all.len() > 1 && !words.has_subcommand(&SUBCOMMANDS) && !words.asks_for_help())
    })
};

impl Launcher for Srt {
    fn facts(&self) -> SandboxFacts {
        let obstacle = start::obstacle(&self.document, &self.engine);
        SandboxFacts {
            obstacle_to_start: obstacle.map(|why| format!("srt will not start: {why}")),
            takes_overlay: true,
            at_launch: Channel::WrappedCommand,
            sets_itself: SET_BY_SANDBOX,
            ..self.engine.network_facts(true)
        }
    }

    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        let edits = self.with_logins(change);
        let words = |settings: Option<OsString>| {
            let (own_flags, flag) = match settings {
                Some(path) => (OTHER_FLAGS.to_vec(), vec!["--settings".into(), path]),
                None => ([SETTINGS, OTHER_FLAGS].concat(), Vec::new()),
            };
            match &change.overlay.script {
                Some(script) => {
                    [self.own_words(&own_flags), flag, self.command_after(script)].concat()
                }
                None if flag.is_empty() => self.words.all.clone(),
                None => self.words.rewritten(SETTINGS, 1, flag),
            }
        };
        if edits.is_empty() {
            return Ok(words(None).into());
        }
        let original = to_json(&self.document.root);
        let mut settings = original.clone();
        edit::apply(&mut settings, &edits);
        let file = LaunchFile::json(FILE_NAME, &settings, &original);
        Ok(change.with_files(vec![file], |path| words(Some(path))))
    }

    fn probe(&self, script: &str) -> Result<Vec<OsString>> {
        let words = self.own_words(&[SETTINGS, OTHER_FLAGS].concat());
        Ok([&words[..], &in_shell(script)].concat())
    }

    fn own_edits(&self, overlay: &Overlay) -> Vec<Edit> {
        self.engine.granting_caches(overlay)
    }

    fn proxy(&self, host: &Host, _: bool) -> Result<Proxy, String> {
        self.obstacle_to_login(host).map_or(Ok(logins::PROXY), Err)
    }

    fn side_effects(&self, overlay: &Overlay) -> Vec<String> {
        self.side_effects_of_logins(overlay)
    }
}

impl Srt {
    /// Returns the launcher's name followed by those of `flags` that were given, with their values.
    fn own_words(&self, flags: &[&str]) -> Vec<OsString> {
        let mut spans = Vec::from_iter(self.words.named(flags).map(|flag| flag.span.clone()));
        spans.dedup();
        let indices = (0..1).chain(spans.into_iter().flatten());
        indices
            .filter_map(|index| self.words.all.get(index).cloned())
            .collect()
    }

    /// Returns `-c` and shell code that sources `script` and then runs the user's command. srt
    /// itself runs a command as shell code, which may start with `NAME=value`, so `-c` keeps its
    /// meaning.
    fn command_after(&self, script: &Path) -> Vec<OsString> {
        let quoted = |word: &OsString| Shell::Posix.word(&word.to_string_lossy());
        let code = match self.words.last(SCRIPT) {
            Some(code) => code.to_owned(),
            None => Vec::from_iter(self.command().iter().map(quoted)).join(" "),
        };
        vec!["-c".into(), (sourcing(script) + &code).into()]
    }

    fn command(&self) -> Vec<OsString> {
        let own_flags = [SETTINGS, OTHER_FLAGS].concat();
        let mut command = self.words.rewritten(&own_flags, 0, Vec::new()).split_off(1);
        // After an unknown flag, srt passes a `--` on to the command.
        let mut flags = self.words.flags.iter();
        if flags.all(|flag| own_flags.contains(&flag.name.as_str()))
            && let Some(dashes) = command.iter().position(|word| word == "--")
        {
            command.remove(dashes);
        }
        command
    }
}
