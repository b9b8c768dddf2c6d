//! nono's session hook. nono runs one script outside the sandbox before each session, and gives the
//! commands the variables that the script lists in a file.

use super::Nono;
use crate::machine::Machine;
use crate::sandbox::{Edit, HookFormat, Notice, session_hook};
use crate::text::quote::Shell;

const SLOT: &str = "session_hooks.before.script";

/// The hook's answer is shell code, so that the hook itself never handles a token's value.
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

/// nono discards a hook's output, so warnings go to the terminal, if there is one.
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
    /// The script that nono will run. There is one slot, and a profile replaces its parents' entry.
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

    /// Why the hook of `--fix` cannot be added.
    pub(super) fn without_hooks(&self) -> Option<String> {
        (self.hook_script().is_some() && self.installed_hook().is_none()).then(|| {
            format!("the profile has a hook of your own in {SLOT}, and nono runs only one")
        })
    }
}

pub(super) fn installing(machine: &Machine, script: &str) -> Edit {
    let script = machine.abbreviate(script.as_ref());
    Edit::set(SLOT, script.replacen("~/", "$HOME/", 1))
}
