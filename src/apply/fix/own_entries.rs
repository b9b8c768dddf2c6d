//! Recognises the settings that `--fix` saved in a profile by their content. The undo record is not
//! enough, because it stays on one machine while the profile may be copied to another with the
//! user's dotfiles.

use std::path::Path;

use serde_json::Value;

use super::record::is_empty;
use crate::sandbox::SAVED;
use crate::sandbox::session_hook::{self, start_of_records};

/// JSON pointers to the tables in which sandbox profiles set environment variables.
const VARIABLE_TABLES: [&str; 3] = [
    "/shell_environment_policy/set",
    "/environment/set_vars",
    "/environment/set",
];
const SESSION_START: &str = "/hooks/SessionStart";
/// The JSON pointer to the table in which Codex records which hooks are trusted.
const HOOK_STATES: &str = "/hooks/state";
const NONO_HOOK: &str = "/session_hooks/before";

/// Removes the session hook and the environment variables that `--fix` saved. Returns the removed
/// keys and values.
pub(super) fn take_out_hook_and_variables(settings: &mut Value) -> Vec<Value> {
    let mut taken = Vec::new();
    for table in VARIABLE_TABLES {
        if let Some(Value::String(names)) = settings.pointer(&format!("{table}/{SAVED}")).cloned() {
            let is_saved =
                |key: &str, _: &Value| key == SAVED || names.split(',').any(|own| own == key);
            taken.extend(remove(settings, table, &is_saved));
        }
    }
    let is_ours = |text: &Value| text.as_str().is_some_and(session_hook::is_ours);
    // An entry that also contains one of the user's hooks belongs to the user.
    let is_our_entry = |_: &str, entry: &Value| {
        entry["hooks"][1].is_null() && is_ours(&entry["hooks"][0]["command"])
    };
    let entries = settings.pointer(SESSION_START).and_then(Value::as_array);
    if let Some(entry) = entries
        .into_iter()
        .flatten()
        .find(|own| is_our_entry("", own))
    {
        let command = entry["hooks"][0]["command"].as_str().unwrap_or_default();
        let hash = session_hook::codex_hash(command, None);
        let is_its_record = |_: &str, state: &Value| state["trusted_hash"] == hash;
        taken.extend(remove(settings, HOOK_STATES, &is_its_record));
        taken.extend(remove(settings, SESSION_START, &is_our_entry));
    }
    if is_ours(&settings["session_hooks"]["before"]["script"]) {
        taken.extend(remove(settings, NONO_HOOK, &|_, _| true));
    }
    taken
}

/// Removes the hook, the environment variables and the read grants for generated folders that
/// `--fix` saved. Returns the removed keys and values.
pub(super) fn take_out_all(settings: &mut Value) -> Vec<Value> {
    let mut taken = take_out_hook_and_variables(settings);
    let mut grants = vec![
        "/filesystem/read".to_owned(),
        "/filesystem/allowRead".to_owned(),
        "/sandbox/filesystem/allowRead".to_owned(),
    ];
    let profiles = settings["permissions"].as_object().into_iter().flatten();
    grants.extend(profiles.map(|(name, _)| format!("/permissions/{name}/filesystem")));
    let is_our_folder = |path: &str| path.contains("registry-preflight/profiles/");
    for list in grants {
        taken.extend(remove(settings, &list, &|key, item| {
            is_our_folder(item.as_str().unwrap_or_default()) || is_our_folder(key)
        }));
    }
    taken
}

/// Removes the table entries or list items at `pointer` that match `is_chosen`, and any parent that
/// becomes empty. Returns the removed keys and values.
fn remove(
    settings: &mut Value,
    pointer: &str,
    is_chosen: &dyn Fn(&str, &Value) -> bool,
) -> Vec<Value> {
    let mut taken = Vec::new();
    let mut keeps = |key: &str, value: &Value| {
        let is_taken = is_chosen(key, value);
        if is_taken {
            taken.extend([key.into(), value.clone()]);
        }
        !is_taken
    };
    match settings.pointer_mut(pointer) {
        Some(Value::Object(table)) => table.retain(|key, value| keeps(key, value)),
        Some(Value::Array(items)) => items.retain(|item| keeps("", item)),
        _ => {}
    }
    if !taken.is_empty()
        && settings.pointer(pointer).is_some_and(is_empty)
        && let Some((parent, own)) = pointer.rsplit_once('/')
    {
        remove(settings, parent, &|key, _| key == own);
    }
    taken
}

/// Renames Codex's hook trust records, which are keyed by list position, for hooks that have moved
/// between `before` and `after`. Otherwise Codex would stop running a hook that the user added
/// after ours. Returns the pairs of old and new keys.
pub(super) fn move_trust_records(
    file: &Path,
    before: &Value,
    after: &mut Value,
) -> Vec<(String, String)> {
    let hooks = |settings: &Value| settings.pointer(SESSION_START)?.as_array().cloned();
    let mut old_hooks = hooks(before).into_iter().flatten().enumerate();
    let new_hooks = hooks(after).into_iter().flatten().enumerate();
    let Some(Value::Object(records)) = after.pointer_mut(HOOK_STATES) else {
        return Vec::new();
    };
    let mut renamed = Vec::new();
    for (place, hook) in new_hooks {
        let found = old_hooks.find(|(_, old)| *old == hook);
        let Some((old_place, _)) = found.filter(|(old, _)| *old != place) else {
            continue;
        };
        for old in records.keys() {
            if let Some(rest) = old.strip_prefix(&start_of_records(file, old_place)) {
                renamed.push((old.clone(), start_of_records(file, place) + rest));
            }
        }
    }
    for (old, new) in &renamed {
        if let Some(record) = records.remove(old) {
            records.insert(new.clone(), record);
        }
    }
    renamed
}
