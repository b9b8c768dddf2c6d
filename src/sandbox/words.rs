//! Parses a launcher's command line into flags and operands, and rewrites it to add an overlay.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use super::rule::{Author, Rule};
use crate::text::quote::Shell;

/// The syntax of a launcher's command line: enough to tell flags, their values and the sandboxed
/// command apart.
pub(super) struct Grammar {
    /// The flags that take one value.
    pub valued: &'static [&'static str],
    /// The flags that take every argument up to the next flag.
    pub variadic: &'static [&'static str],
    /// Given the operands so far, returns whether the next operand begins the sandboxed command.
    pub command_follows: fn(&[String]) -> bool,
}

/// One flag on a launcher's command line, with its values.
#[derive(Clone)]
pub(super) struct Flag {
    pub name: String,
    pub values: Vec<String>,
    /// The indices of the arguments that the flag and its values occupy.
    pub span: Range<usize>,
}

/// A launcher's parsed command line.
#[derive(Clone)]
pub(super) struct Words {
    /// All arguments, starting with the launcher's name. Empty if no launcher was given.
    pub all: Vec<OsString>,
    pub flags: Vec<Flag>,
    pub operands: Vec<String>,
    /// The index of the first operand, which is most launchers' subcommand.
    pub first_operand: Option<usize>,
    /// The index where the launcher's own arguments end: at `--`, at the sandboxed command, or
    /// after the last argument.
    pub end: usize,
    pub author: Author,
}

impl Words {
    pub fn parse(all: &[OsString], grammar: &Grammar) -> Self {
        Self::parse_from(all, 1, grammar, &|name| grammar.valued.contains(&name))
    }

    /// Parses the flags from index `start` up to the first operand. Every flag not in `switches`
    /// takes a value.
    pub fn parse_switches(all: &[OsString], start: usize, switches: &[&str]) -> Self {
        let grammar = Grammar {
            valued: &[],
            variadic: &[],
            command_follows: |_| true,
        };
        Self::parse_from(all, start, &grammar, &|name| !switches.contains(&name))
    }

    fn parse_from(
        all: &[OsString],
        start: usize,
        grammar: &Grammar,
        is_valued: &dyn Fn(&str) -> bool,
    ) -> Self {
        let texts = Vec::from_iter(all.iter().map(|word| word.to_string_lossy().into_owned()));
        let mut words = Self {
            all: all.to_vec(),
            flags: Vec::new(),
            operands: Vec::new(),
            first_operand: None,
            end: all.len().min(start),
            author: Author::User,
        };
        while let Some(text) = texts.get(words.end) {
            if text == "--" {
                break;
            }
            if is_flag(text) {
                words.take_flags(&texts, grammar, is_valued);
            } else if (grammar.command_follows)(&words.operands) {
                break;
            } else {
                words.first_operand.get_or_insert(words.end);
                words.operands.push(text.clone());
                words.end += 1;
            }
        }
        words
    }

    /// Consumes one long flag or one cluster of short flags, with its values.
    fn take_flags(
        &mut self,
        texts: &[String],
        grammar: &Grammar,
        is_valued: &dyn Fn(&str) -> bool,
    ) {
        let start = self.end;
        self.end += 1;
        for (name, attached) in split_flags(&texts[start], is_valued) {
            let mut values = Vec::from_iter(attached);
            if values.is_empty() {
                let rest = texts[self.end..].iter().cloned();
                if grammar.variadic.contains(&name.as_str()) {
                    values.extend(rest.take_while(|word| !is_flag(word)));
                } else if is_valued(&name) {
                    values.extend(rest.take(1));
                }
                self.end += values.len();
            }
            self.flags.push(Flag {
                name,
                values,
                span: start..self.end,
            });
        }
    }

    pub fn is_known(&self) -> bool {
        !self.all.is_empty()
    }

    pub fn subcommand(&self) -> Option<&str> {
        self.operands.first().map(String::as_str)
    }

    pub fn has_subcommand(&self, names: &[&str]) -> bool {
        self.subcommand().is_some_and(|word| names.contains(&word))
    }

    pub fn named<'a>(&'a self, names: &[&str]) -> impl Iterator<Item = &'a Flag> {
        let flags = self.flags.iter();
        flags.filter(|flag| names.contains(&flag.name.as_str()))
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.named(names).next().is_some()
    }

    /// Whether the boolean flag `name` is given, and not turned off as in `--flag=false`.
    pub fn is_on(&self, name: &str) -> bool {
        let last = self.flags.iter().rfind(|flag| flag.name == name);
        last.is_some_and(
            |flag| !matches!(&flag.values[..], [value] if ["false", "0"].contains(&value.as_str())),
        )
    }

    /// Returns the last value given for any of these flags, which is the one that takes effect.
    pub fn last(&self, names: &[&str]) -> Option<&str> {
        self.named(names).last()?.values.last().map(String::as_str)
    }

    pub fn rule(&self, flag: &str, value: &str) -> Rule {
        Rule::new(&format!("the launcher's {flag}"), value, self.author)
    }

    /// Returns every value given for any of these flags.
    pub fn values(&self, names: &[&str]) -> impl Iterator<Item = &str> {
        let values = self.named(names).flat_map(|flag| &flag.values);
        values.map(String::as_str)
    }

    /// Returns the values of these flags that are valid port numbers.
    pub fn ports(&self, names: &[&str]) -> impl Iterator<Item = u16> {
        self.values(names).filter_map(|port| port.parse().ok())
    }

    /// Returns a rule for the first of these valueless flags on the command line, if any.
    pub fn switch(&self, names: &[&str]) -> Option<Rule> {
        Some(self.rule("flags", &self.named(names).next()?.name))
    }

    /// Returns one rule for each value given for any of these flags.
    pub fn rules(&self, names: &[&str]) -> Vec<Rule> {
        let mut rules = Vec::new();
        for flag in self.named(names) {
            rules.extend(flag.values.iter().map(|value| self.rule(&flag.name, value)));
        }
        rules
    }

    /// Returns the command line without the `dropped` flags, and with `added` inserted before index
    /// `place`.
    pub fn rewritten(&self, dropped: &[&str], place: usize, added: Vec<OsString>) -> Vec<OsString> {
        let spans: Vec<&Range<usize>> = self.named(dropped).map(|flag| &flag.span).collect();
        let kept = |range: Range<usize>| {
            let indices = range.filter(|index| !spans.iter().any(|span| span.contains(index)));
            indices.map(|index| self.all[index].clone())
        };
        let mut words: Vec<OsString> = kept(0..place).collect();
        words.extend(added);
        words.extend(kept(place..self.all.len()));
        words
    }

    /// Whether a flag asks for help or the version, in which case no sandbox starts.
    pub fn asks_for_help(&self) -> bool {
        self.has(&["-h", "--help", "-V", "--version"])
    }

    /// Wraps the sandboxed command in a shell that sources `script` first. Changes nothing if
    /// `script` is `None`.
    pub fn wrapped(self, script: Option<&Path>) -> Self {
        let code = script.map(|script| sourcing(script) + "exec \"$@\"");
        let shell = code.iter().flat_map(|code| ["/bin/sh", "-c", code, "sh"]);
        self.behind(shell.map(OsString::from).collect())
    }

    /// Inserts the arguments `front` before the sandboxed command, if there is such a command.
    pub fn behind(mut self, mut front: Vec<OsString>) -> Self {
        let command =
            self.end + usize::from(self.all.get(self.end).is_some_and(|word| word == "--"));
        if !front.is_empty() && command < self.all.len() {
            front.insert(0, "--".into());
            self.all.splice(self.end..command, front);
        }
        self
    }

    /// Returns the command line with the sandboxed command replaced by a shell that runs `script`.
    pub fn running(&self, script: &str) -> Vec<OsString> {
        [&self.all[..self.end], &in_shell(script)].concat()
    }
}

/// Returns `--` and a shell command that runs `script`, for appending to a launcher's arguments.
pub(super) fn in_shell(script: &str) -> [OsString; 4] {
    ["--", "/bin/sh", "-c", script].map(OsString::from)
}

/// Returns shell code that sources `script`, to be followed by another command.
pub(super) fn sourcing(script: &Path) -> String {
    format!(". {}; ", Shell::Posix.word(&script.to_string_lossy()))
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// Splits one argument into its flags, each with its attached value if it has one.
fn split_flags(word: &str, is_valued: &dyn Fn(&str) -> bool) -> Vec<(String, Option<String>)> {
    if word.starts_with("--") {
        return match word.split_once('=') {
            Some((name, value)) => vec![(name.to_owned(), Some(value.to_owned()))],
            None => vec![(word.to_owned(), None)],
        };
    }
    let mut flags = Vec::new();
    for (at, letter) in word.char_indices().skip(1) {
        let name = format!("-{letter}");
        let rest = &word[at + letter.len_utf8()..];
        if (is_valued(&name) && !rest.is_empty()) || rest.starts_with('=') {
            let value = rest.strip_prefix('=').unwrap_or(rest);
            flags.push((name, Some(value.to_owned())));
            break;
        }
        flags.push((name, None));
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRAMMAR: Grammar = Grammar {
        valued: &["-p", "--read"],
        variadic: &["--dirs"],
        command_follows: |operands| !operands.is_empty(),
    };

    fn parse(line: &str) -> Words {
        let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        Words::parse(&words, &GRAMMAR)
    }

    #[test]
    fn flag_values_are_parsed_in_every_form() {
        for line in [
            "x run -p a",
            "x run -pa",
            "x run -p=a",
            "x -sp a run",
            "x run -p b -p a",
        ] {
            assert_eq!(parse(line).last(&["-p"]), Some("a"), "{line}");
        }
        let words = parse("x run --read=a --dirs b c --read d");
        let values: Vec<String> = words
            .rules(&["--read", "--dirs"])
            .into_iter()
            .map(|rule| rule.text)
            .collect();
        assert_eq!(values, ["a", "b", "c", "d"]);
    }

    #[test]
    fn flags_of_the_sandboxed_command_are_ignored() {
        assert!(!parse("x run -- mkdir -p a").has(&["-p"]));
        assert!(!parse("x run mkdir -p a").has(&["-p"]));
    }

    #[test]
    fn rewriting_keeps_unrelated_arguments() {
        let words = parse("x run -p a --read b -- sh -p");
        let rewritten = words.rewritten(&["-p"], words.end, vec!["-pc".into()]);
        assert_eq!(
            rewritten,
            ["x", "run", "--read", "b", "-pc", "--", "sh", "-p"]
        );
    }
}
