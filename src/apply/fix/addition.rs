//! Groups profile edits by key, in the form that the JSON, TOML and YAML editors take.

use serde_json::Value;

use crate::sandbox::Edit;

/// Everything that is to be added to a profile under one key path.
pub(super) struct Addition {
    pub keys: Vec<String>,
    pub value: Value,
    /// Whether `value` holds items to append to an existing list, rather than a replacement for it.
    pub extends_list: bool,
}

impl Addition {
    /// Creates an addition that sets the key path `keys` to `value`.
    pub fn setting(keys: &[String], value: Value) -> Self {
        Self {
            keys: keys.to_vec(),
            value,
            extends_list: false,
        }
    }

    /// Converts edits into additions, leaving out list items that the settings in `root` already
    /// contain.
    pub fn all(edits: &[Edit], root: &Value) -> Vec<Self> {
        let mut additions: Vec<Self> = Vec::new();
        for edit in edits {
            match edit.change() {
                Edit::Set(keys, value) => additions.push(Self::setting(keys, value.clone())),
                Edit::Append(keys, item) => {
                    let list = keys.iter().fold(root, |node, key| &node[key]);
                    if list.as_array().is_some_and(|items| items.contains(item)) {
                        continue;
                    }
                    let earlier = additions.iter_mut().find(|own| own.keys == *keys);
                    match earlier.and_then(|own| own.value.as_array_mut()) {
                        Some(items) => items.push(item.clone()),
                        None => additions.push(Self {
                            extends_list: true,
                            ..Self::setting(keys, vec![item.clone()].into())
                        }),
                    }
                }
                _ => {}
            }
        }
        additions
    }

    pub fn items(&self) -> &[Value] {
        self.value.as_array().map_or(&[], Vec::as_slice)
    }

    /// Returns the value wrapped in one nested object for each key from index `depth` on.
    pub fn nested_from(&self, depth: usize) -> Value {
        let wrap = |inner: Value, key: &String| Value::from_iter([(key.as_str(), inner)]);
        self.keys[depth..]
            .iter()
            .rev()
            .fold(self.value.clone(), wrap)
    }
}
