//! Checks the types of Claude Code's settings, because one value of the wrong type makes Claude
//! Code ignore the whole file.

use crate::syntax::{Node, Value};

#[derive(Clone, Copy)]
enum Type {
    Section,
    Boolean,
    Number,
    Text,
    OneOf(&'static [&'static str]),
    Texts,
    /// A list of permission rules. Claude Code drops items that are not strings, and still loads
    /// the file.
    Permissions,
    /// A list of objects that each have the given key and a `mode`.
    Secrets(&'static str),
    /// A list whose items may be strings or rule objects.
    List,
}

const MODES: &[&str] = &[
    "default",
    "manual",
    "acceptEdits",
    "plan",
    "auto",
    "dontAsk",
    "bypassPermissions",
];

/// The settings that affect the sandbox, with their types. Each section is listed before its keys.
const SANDBOX_KEYS: &[(&str, Type)] = &[
    ("env", Type::Section),
    ("allowManagedPermissionRulesOnly", Type::Boolean),
    ("permissions", Type::Section),
    ("permissions.allow", Type::Permissions),
    ("permissions.ask", Type::Permissions),
    ("permissions.deny", Type::Permissions),
    ("permissions.defaultMode", Type::OneOf(MODES)),
    ("permissions.additionalDirectories", Type::Texts),
    (
        "permissions.blockReadsOutsideWorkingDirectories",
        Type::Boolean,
    ),
    ("sandbox", Type::Section),
    ("sandbox.enabled", Type::Boolean),
    ("sandbox.failIfUnavailable", Type::Boolean),
    ("sandbox.autoAllowBashIfSandboxed", Type::Boolean),
    ("sandbox.allowUnsandboxedCommands", Type::Boolean),
    ("sandbox.enableWeakerNestedSandbox", Type::Boolean),
    ("sandbox.excludedCommands", Type::Texts),
    ("sandbox.filesystem", Type::Section),
    ("sandbox.filesystem.denyRead", Type::Texts),
    ("sandbox.filesystem.allowRead", Type::Texts),
    ("sandbox.filesystem.denyWrite", Type::Texts),
    ("sandbox.filesystem.allowWrite", Type::Texts),
    ("sandbox.filesystem.disabled", Type::Boolean),
    (
        "sandbox.filesystem.allowManagedReadPathsOnly",
        Type::Boolean,
    ),
    ("sandbox.network", Type::Section),
    ("sandbox.network.allowedDomains", Type::Texts),
    ("sandbox.network.deniedDomains", Type::Texts),
    ("sandbox.network.deny", Type::List),
    ("sandbox.network.allowManagedDomainsOnly", Type::Boolean),
    ("sandbox.network.strictAllowlist", Type::Boolean),
    ("sandbox.network.allowLocalBinding", Type::Boolean),
    ("sandbox.network.allowAllUnixSockets", Type::Boolean),
    ("sandbox.network.allowUnixSockets", Type::Texts),
    ("sandbox.network.httpProxyPort", Type::Number),
    ("sandbox.network.socksProxyPort", Type::Number),
    ("sandbox.network.tlsTerminate", Type::Section),
    ("sandbox.network.tlsTerminate.excludeDomains", Type::Texts),
    ("sandbox.credentials", Type::Section),
    ("sandbox.credentials.preset", Type::Text),
    ("sandbox.credentials.allowPlaintextInject", Type::Boolean),
    ("sandbox.credentials.files", Type::Secrets("path")),
    ("sandbox.credentials.envVars", Type::Secrets("name")),
];

/// Common settings that do not affect the sandbox, but invalidate the file if they have the wrong
/// type.
const OTHERS: &[(&str, Type)] = &[
    ("model", Type::Text),
    ("apiKeyHelper", Type::Text),
    ("outputStyle", Type::Text),
    ("cleanupPeriodDays", Type::Number),
    ("includeCoAuthoredBy", Type::Boolean),
    ("disableAllHooks", Type::Boolean),
    ("enableAllProjectMcpServers", Type::Boolean),
    ("statusLine", Type::Section),
];

/// Returns the sandbox keys that this tool reads, used to warn about likely misspellings.
pub(super) fn keys() -> Vec<&'static str> {
    // A section is known through its keys, but those of `env` are the user's to choose.
    let is_leaf = |(key, kind): &&(&str, Type)| !matches!(kind, Type::Section) || *key == "env";
    let leaves = SANDBOX_KEYS.iter().filter(is_leaf);
    leaves.map(|(key, _)| *key).collect()
}

/// Removes every value of the wrong type, and returns a description of the first one. In YAML,
/// which this tool reads but Claude Code does not, a key with no value counts as empty.
pub(super) fn remove_wrong_types(root: &mut Node, is_yaml: bool) -> Option<String> {
    let mut fault = None;
    for &(key, expected) in SANDBOX_KEYS.iter().chain(OTHERS) {
        let Some(node) = at_mut(root, key) else {
            continue;
        };
        if let (Type::Permissions, Value::List(items)) = (expected, &mut node.value) {
            items.retain(is_text);
        }
        if !(expected.fits(node) || (is_yaml && node.is_null())) {
            let (line, name) = (node.line, expected.name());
            fault.get_or_insert(format!("{key} (line {line}) must be {name}"));
            node.value = Value::Null;
        }
    }
    fault
}

fn at_mut<'a>(root: &'a mut Node, key: &str) -> Option<&'a mut Node> {
    let mut node = root;
    for name in key.split('.') {
        let Value::Map(entries) = &mut node.value else {
            return None;
        };
        node = &mut entries.iter_mut().find(|(own, _)| own == name)?.1;
    }
    Some(node)
}

fn is_text(node: &Node) -> bool {
    matches!(node.value, Value::Text(_) | Value::Tilde)
}

impl Type {
    fn fits(self, node: &Node) -> bool {
        match (self, &node.value) {
            (Self::Section, Value::Map(_)) | (Self::Text, Value::Text(_)) => true,
            (Self::Permissions | Self::List, Value::List(_)) => true,
            (Self::Boolean, Value::Literal(text)) => text == "true" || text == "false",
            (Self::Number, Value::Literal(text)) => text.parse::<f64>().is_ok(),
            (Self::OneOf(choices), Value::Text(text)) => choices.contains(&text.as_str()),
            (Self::Texts, Value::List(items)) => items.iter().all(is_text),
            (Self::Secrets(key), Value::List(items)) => items.iter().all(|item| {
                item.get(key).is_some_and(is_text)
                    && matches!(item.text_at("mode"), Some("deny" | "mask"))
            }),
            _ => false,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Section => "an object",
            Self::Boolean => "true or false",
            Self::Number => "a number",
            Self::Text => "a string",
            Self::OneOf(_) => "a valid permission mode",
            Self::Texts | Self::Permissions | Self::List => "a list of strings",
            Self::Secrets(_) => "a list of entries with a mode of deny or mask",
        }
    }
}
