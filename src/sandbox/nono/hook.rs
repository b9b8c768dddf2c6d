//! Installs and checks nono's session hook. Before each session, nono runs one script outside the
//! sandbox, and gives commands the environment variables that the script writes to a file.

use super::Nono;
use crate::machine::Machine;
use crate::sandbox::{Edit, HookFormat, Notice, session_hook};
use crate::text::quote::Shell;

const SLOT: &str = "session_hooks.before.script";

/// The format of nono's session hook. This tool answers with shell code for the script to evaluate,
/// so that the tool never handles a token's value.
pub(super) const FORMAT: HookFormat = HookFormat {
    answer: |notice, script| showing(notice) + script,
    with_fallback: |command, script, notice| {
        format!(
            "if answer=$(\n{command}\n); then\neval \"$answer\"\nexit 0\nfi\n{}. {script}\nexit 1\n",
            showing(notice)
        )
    },
    script_file: None,
    session_variable: None,
    values_file: Some("NONO_ENV_FILE"),
};

/// Returns shell code that prints the notice's warnings to the terminal, if there is one. nono
/// discards a hook's normal output.
fn showing(notice: &Notice) -> String {
    match notice.warnings.as_str() {
        "" => String::new(),
        text => format!(
            "(printf '%s\\n' {} >/dev/tty) 2>/dev/null\n",
            Shell::Posix.word(text)
        ),
    }
}

impl Nono {
    /// Returns the hook script that nono will run. nono supports only one, and a profile's script
    /// replaces its parents'.
    fn hook_script(&self) -> Option<&str> {
        let mut documents = self.lineage.documents.iter().rev();
        documents.find_map(|document| document.root.text_at(SLOT))
    }

    pub(super) fn installed_hook(&self) -> Option<String> {
        let script = self
            .hook_script()
            .filter(|own| session_hook::is_ours(own))?;
        Some(script.replacen("$HOME/", "~/", 1))
    }

    /// Returns the reason why `--fix` cannot install its hook, or `None` if it can.
    pub(super) fn without_hooks(&self) -> Option<String> {
        (self.hook_script().is_some() && self.installed_hook().is_none())
            .then(|| format!("your profile already has a hook in {SLOT}, and nono runs only one"))
    }
}

pub(super) fn installing(machine: &Machine, script: &str) -> Edit {
    let script = machine.abbreviate(script.as_ref());
    Edit::set(SLOT, script.replacen("~/", "$HOME/", 1))
}
