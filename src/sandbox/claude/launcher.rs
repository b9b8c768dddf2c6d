//! Claude Code's command line. Only its last `--settings` counts, so an overlay takes in the user's own.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::layers::{Rank, SETTINGS};
use super::{Claude, ENABLED, FAIL_IF_UNAVAILABLE, UNSANDBOXED};
use crate::sandbox::overlay::{Change, Launcher};
use crate::sandbox::srt::{self, Flavour};
use crate::sandbox::words::Grammar;
use crate::sandbox::{Edit, Injection, Launch, LaunchFile, edit, to_json};
use crate::secret::Host;

const FILE_NAME: &str = "claude-settings.json";

#[rustfmt::skip]
pub(super) const GRAMMAR: Grammar = Grammar {
    valued: &[
        "--settings", "--setting-sources", "--permission-mode", "--agent", "--agents", "--append-system-prompt",
        "--system-prompt", "--model", "--fallback-model", "-n", "--name", "--json-schema", "--plugin-dir",
    ],
    variadic: &["--add-dir", "--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools"],
    command_follows: |_| false,
};

impl Launcher for Claude {
    fn launch(&self, change: &Change<'_>) -> Result<Launch> {
        if let Some(obstacle) = &self.layers.obstacle {
            bail!("{obstacle}");
        }
        let mut edits = srt::masking_edits(change, &self.rules.engine, Flavour::Claude);
        if !change.logins.is_empty() {
            edits.extend(self.sealing(change));
        }
        let users = self
            .layers
            .all
            .iter()
            .find(|layer| layer.rank == Rank::Flag);
        let original = users.map_or_else(|| json!({}), |layer| to_json(&layer.document.root));
        let mut settings = original.clone();
        let is_inline = users.is_some_and(|layer| layer.document.path.is_none());
        if let Some(layer) = users.filter(|_| !is_inline) {
            anchor_paths(&mut settings, &layer.base);
        }
        edit::apply(&mut settings, &edits);

        let mut files = Vec::new();
        // What was on the command line stays there, and off the disk.
        let value: OsString = if is_inline {
            settings.to_string().into()
        } else {
            files.push(LaunchFile {
                must_be_regular: true,
                ..LaunchFile::json(FILE_NAME, &settings, &original)
            });
            change.folder.join(FILE_NAME).into()
        };
        let words = self
            .words
            .rewritten(SETTINGS, 1, vec!["--settings".into(), value]);
        Ok(Launch { words, files })
    }

    fn injection(&self, host: &Host) -> Result<Injection, String> {
        match self
            .lasting_way_out()
            .or_else(|| self.rules.engine.obstacle_to_injection(host))
        {
            Some(obstacle) => Err(obstacle),
            None => Ok(Injection {
                is_read_only: false,
                ..srt::PLACEHOLDER_INJECTION
            }),
        }
    }

    fn probe(&self, _: &str) -> Result<Vec<OsString>> {
        bail!(
            "Claude Code runs a command in its sandbox only when the model asks, so --verify cannot stand for it"
        )
    }
}

impl Claude {
    /// Keeps every command inside the sandbox, where the mask holds.
    fn sealing(&self, change: &Change<'_>) -> Vec<Edit> {
        let mut edits = vec![
            Edit::set(ENABLED, true),
            Edit::set(FAIL_IF_UNAVAILABLE, true),
            Edit::set(UNSANDBOXED, false),
        ];
        // That last key voids the hosts and folders of the project's settings, on which public installs may depend.
        let domains = Flavour::Claude.key(srt::ALLOWED_DOMAINS);
        edits.extend(
            self.rules
                .projects_domains
                .iter()
                .map(|rule| Edit::append(&domains, rule.written.as_str())),
        );
        let files = &self.rules.engine.files;
        for folder in &self.rules.projects_folders {
            let real = folder.real(change.machine);
            let is_risky =
                files.deny_read.cover(change.machine, real) || change.folder.starts_with(real);
            if !folder.is_glob() && real == folder.path && !is_risky {
                edits.push(files.granting(change.machine, real, true));
            }
        }
        edits
    }
}

/// Paths in a `--settings` file start at its folder, so a copy elsewhere has to spell them out.
fn anchor_paths(settings: &mut Value, base: &Path) {
    let base = base.to_string_lossy();
    let anchor = |entry: &mut Value| {
        if let Some(path) = entry.as_str().filter(|path| !path.starts_with(['/', '~'])) {
            *entry = format!("{base}/{path}").into();
        }
    };
    for key in [
        srt::DENY_READ,
        srt::ALLOW_READ,
        srt::DENY_WRITE,
        srt::ALLOW_WRITE,
    ] {
        items(settings, &Flavour::Claude.key(key)).for_each(anchor);
    }
    items(settings, &Flavour::Claude.key(srt::SECRET_FILES))
        .filter_map(|entry| entry.get_mut("path"))
        .for_each(anchor);
    for key in ["permissions.deny", "permissions.ask", "permissions.allow"] {
        for entry in items(settings, key) {
            if let Some((tool @ ("Read" | "Edit" | "Write"), rest)) =
                entry.as_str().and_then(|rule| rule.split_once("(/"))
                && !rest.starts_with('/')
            {
                *entry = format!("{tool}(/{base}/{rest}").into();
            }
        }
    }
}

fn items<'a>(settings: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    let list = settings.pointer_mut(&format!("/{}", key.replace('.', "/")));
    list.and_then(Value::as_array_mut).into_iter().flatten()
}
