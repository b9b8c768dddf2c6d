//! Usage errors. clap's own messages repeat the arguments, and one of those may be a pasted token.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};

pub fn describe(error: &clap::Error) -> String {
    let context = |kind: ContextKind| match error.get(kind) {
        Some(ContextValue::String(text)) => text.clone(),
        Some(ContextValue::Strings(texts)) => texts.join(", "),
        _ => String::new(),
    };
    let (argument, choices, suggestion) = (
        context(ContextKind::InvalidArg),
        context(ContextKind::ValidValue),
        context(ContextKind::SuggestedArg),
    );
    let problem = match error.kind() {
        ErrorKind::UnknownArgument => {
            let flag = argument.split('=').next().unwrap_or_default();
            let is_flag = flag.starts_with('-')
                && flag.len() <= 24
                && flag
                    .bytes()
                    .all(|byte| byte.is_ascii_lowercase() || byte == b'-');
            let hint = if suggestion.is_empty() {
                String::new()
            } else {
                format!("; did you mean {suggestion}?")
            };
            if is_flag {
                format!("unknown option {flag}{hint}")
            } else {
                "unexpected argument. To run a command, put it after --".to_owned()
            }
        }
        ErrorKind::InvalidSubcommand => {
            "unexpected argument. To start a sandbox, put `run` in front of its command".to_owned()
        }
        ErrorKind::InvalidValue if !choices.is_empty() => {
            format!("{argument} takes one of {choices}")
        }
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => {
            format!("{argument} needs a valid value")
        }
        ErrorKind::TooManyValues => format!("{argument} takes no value"),
        ErrorKind::ArgumentConflict => format!(
            "{argument} cannot be used with {}",
            context(ContextKind::PriorArg)
        ),
        ErrorKind::MissingRequiredArgument => {
            "run needs a launcher, as in `registry-preflight run claude`".to_owned()
        }
        kind => kind.as_str().unwrap_or("invalid arguments").to_owned(),
    };
    format!("{problem} (see --help)")
}

/// Whether stdout is probably about to be `eval`ed, judged from arguments that may not parse.
pub fn asks_for_shell_code(arguments: &[OsString]) -> bool {
    let words: Vec<_> = arguments
        .iter()
        .skip(1)
        .map(|argument| argument.to_string_lossy())
        .collect();
    let words: Vec<&str> = words.iter().flat_map(|word| word.splitn(2, '=')).collect();
    let has_command = words
        .iter()
        .position(|word| *word == "--")
        .is_some_and(|at| at + 1 < words.len());
    let has_document = words.contains(&"--json")
        || words.windows(2).any(|pair| pair == ["--shell", "env-file"])
        || words
            .windows(2)
            .any(|pair| matches!(pair, ["--format", "json" | "sarif" | "github"]));
    let is_other_mode = words.contains(&"--fix") || words.first() == Some(&"run");
    words.contains(&"--project") && !is_other_mode && !has_command && !has_document
}
