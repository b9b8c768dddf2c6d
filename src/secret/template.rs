//! Parses and expands environment variable references in config values, in each client's syntax.
//!
//! Guarantee: expansion reads only the `Variables` that the caller passes, so an untrusted source
//! can be given none.

use super::token_shape;
use crate::text::is_variable_name;

/// A lookup of environment variables by name, for expanding references.
pub trait Variables {
    fn value(&self, name: &str) -> Option<&str>;
}

impl<const N: usize> Variables for [(&str, &str); N] {
    fn value(&self, name: &str) -> Option<&str> {
        self.iter().find(|pair| pair.0 == name).map(|pair| pair.1)
    }
}

/// The syntax that a client uses for environment variable references in its config files.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// The client expands nothing.
    None,
    /// npm's syntax: `${VAR}` and `${VAR?}`, which a backslash escapes.
    Npm,
    /// Yarn Berry's syntax: `${VAR}`, `${VAR-default}` and `${VAR:-default}`.
    Berry,
    /// Shell syntax: `$VAR` and `${VAR}`.
    Shell,
    /// Maven's syntax: `${env.VAR}` and `${VAR}`.
    Maven,
    /// NuGet's syntax: `%VAR%`.
    Nuget,
}

/// One part of a config value: literal text or a variable reference. It may hold a secret, so it
/// has no `Debug`.
#[derive(Clone)]
pub enum Piece<'a> {
    Text(&'a str),
    Variable {
        name: &'a str,
        fallback: Option<&'a str>,
    },
}

impl Syntax {
    pub fn split(self, value: &str) -> Vec<Piece<'_>> {
        let opener = if self == Self::Nuget { '%' } else { '$' };
        let (mut pieces, mut start, mut from) = (Vec::new(), 0, 0);
        while let Some(found) = value[from..].find(opener) {
            let at = from + found;
            from = at + 1;
            let Some((variable, length)) = self.variable_at(&value[from..]) else {
                continue;
            };
            let before = &value[start..at];
            let backslashes = if self == Self::Npm {
                before.len() - before.trim_end_matches('\\').len()
            } else {
                0
            };
            pieces.push(Piece::Text(
                &before[..before.len() - backslashes.div_ceil(2)],
            ));
            from += length;
            pieces.push(if backslashes % 2 == 1 {
                Piece::Text(&value[at..from])
            } else {
                variable
            });
            start = from;
        }
        pieces.push(Piece::Text(&value[start..]));
        pieces.retain(|piece| !matches!(piece, Piece::Text("")));
        pieces
    }

    /// Parses the variable reference that follows a `$` or `%`, and returns it with its length in
    /// bytes.
    fn variable_at(self, rest: &str) -> Option<(Piece<'_>, usize)> {
        let braced = || {
            let inside = rest.strip_prefix('{')?;
            inside
                .find(['$', '{', '}'])
                .filter(|&end| inside[end..].starts_with('}'))
                .map(|end| &inside[..end])
        };
        let (name, fallback, length) = match (self, braced()) {
            (Self::Npm, Some(inside)) => (
                inside.trim_end_matches('?'),
                inside.ends_with('?').then_some(""),
                inside.len() + 2,
            ),
            (Self::Berry, Some(inside)) => match inside.split_once('-') {
                Some((name, fallback)) => {
                    (name.trim_end_matches(':'), Some(fallback), inside.len() + 2)
                }
                None => (inside, None, inside.len() + 2),
            },
            (Self::Maven, Some(inside)) => (
                inside.strip_prefix("env.").unwrap_or(inside),
                None,
                inside.len() + 2,
            ),
            (Self::Shell, Some(inside)) => (inside, None, inside.len() + 2),
            (Self::Shell, None) => {
                let name = rest
                    .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .next()?;
                (name, None, name.len())
            }
            (Self::Nuget, _) => {
                let name = rest.split_once('%').filter(|(name, _)| name.len() > 2)?.0;
                (name, None, name.len() + 1)
            }
            _ => return None,
        };
        is_variable_name(name).then_some((Piece::Variable { name, fallback }, length))
    }

    /// The variable's name, when the value is a reference and nothing else.
    pub fn reference<'a>(self, value: &'a str, env: &dyn Variables) -> Option<&'a str> {
        let [
            Piece::Variable {
                name,
                fallback: None | Some(""),
            },
        ] = self.split(value)[..]
        else {
            return None;
        };
        // `$3cret` and `${ghp_…}` are secrets that only look like references.
        let is_bare_and_odd =
            !value.ends_with(['}', '%']) && name.contains(|c: char| c.is_ascii_lowercase());
        (env.value(name).is_some() || !(is_bare_and_odd || token_shape::is_token(name)))
            .then_some(name)
    }

    /// Expands the variable references in a value. Returns `None` if a variable is unset and has no
    /// default.
    pub fn expand(self, value: &str, env: &dyn Variables) -> Option<String> {
        self.split(value)
            .iter()
            .map(|piece| piece.expand(env))
            .collect()
    }
}

/// Whether a value is only a variable reference, in any client's syntax. If the client does not
/// expand it, the value is a mistake or another tool's template, and not a secret.
pub fn is_placeholder(value: &str) -> bool {
    let value = value.trim_start_matches('\\');
    if let Some(name) = value
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'))
    {
        let is_name_part = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        return name.chars().all(is_name_part) && !token_shape::is_token(name);
    }
    // A real password may start with `$`, so require a name that is clearly a variable's.
    let in_percent_signs = value
        .strip_prefix('%')
        .and_then(|rest| rest.strip_suffix('%'));
    value
        .strip_prefix('$')
        .or(in_percent_signs)
        .is_some_and(|name| {
            let is_upper_case = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
            is_upper_case
                && ["TOKEN", "PASSWORD", "_PAT", "_KEY"]
                    .iter()
                    .any(|end| name.ends_with(end))
        })
}

impl<'a> Piece<'a> {
    pub fn expand(&self, env: &'a dyn Variables) -> Option<&'a str> {
        match *self {
            Self::Text(text) => Some(text),
            Self::Variable { name, fallback } => match env.value(name) {
                None => fallback,
                Some("") => fallback.or(Some("")),
                value => value,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env() -> [(&'static str, &'static str); 1] {
        [("V", "x")]
    }

    #[test]
    fn npm_syntax_expands_references_and_honours_escapes() {
        for (value, expanded) in [
            ("a${V}b", "axb"),
            (r"\${V}", "${V}"),
            (r"\\${V}", r"\x"),
            ("${U?}$V", "$V"),
            ("${V:-d}", "${V:-d}"),
        ] {
            assert_eq!(
                Syntax::Npm.expand(value, &env()).as_deref(),
                Some(expanded),
                "{value}"
            );
        }
        assert_eq!(Syntax::Npm.expand("${U}", &env()), None);
    }

    #[test]
    fn only_a_whole_value_is_a_reference() {
        let references = [
            (Syntax::Npm, "${T?}"),
            (Syntax::Berry, "${T:-}"),
            (Syntax::Shell, "$T"),
            (Syntax::Maven, "${env.T}"),
        ];
        assert!(
            references
                .iter()
                .all(|(syntax, value)| syntax.reference(value, &env()) == Some("T"))
        );
        let literals = [
            (Syntax::Npm, "a${T}"),
            (Syntax::Berry, "${T:-secret}"),
            (Syntax::Shell, "$ecret"),
            (Syntax::None, "${T}"),
        ];
        assert!(
            literals
                .iter()
                .all(|(syntax, value)| syntax.reference(value, &env()).is_none())
        );
    }
}
