//! A launcher's command line, split into flags and operands.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use super::rule::{Author, Rule};
use crate::text::quote::Shell;

/// What it takes to tell a launcher's flags from their values.
pub(super) struct Grammar {
    /// The flags that take one value.
    pub valued: &'static [&'static str],
    /// The flags that take every word up to the next flag.
    pub variadic: &'static [&'static str],
    /// Whether, after these operands, the next one starts the sandboxed command.
    pub command_follows: fn(&[String]) -> bool,
}

#[derive(Clone)]
pub(super) struct Flag {
    pub name: String,
    pub values: Vec<String>,
    /// The words that it takes up.
    pub span: Range<usize>,
}

#[derive(Clone)]
pub(super) struct Words {
    /// The launcher itself comes first. Empty when no launcher is known.
    pub all: Vec<OsString>,
    pub flags: Vec<Flag>,
    pub operands: Vec<String>,
    /// The index of the first operand, which is most launchers' subcommand.
    pub first_operand: Option<usize>,
    /// The index of `--`, of the sandboxed command, or past the last word.
    pub end: usize,
    pub author: Author,
}

impl Words {
    pub fn parse(all: &[OsString], grammar: &Grammar) -> Self {
        Self::parse_from(all, 1, grammar, &|name| grammar.valued.contains(&name))
    }

    /// The flags from `start` up to the first operand, where all but these take a value.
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

    /// Takes one long flag or one cluster of short ones, with its values.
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

    /// Whether the subcommand is one of these.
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

    /// Whether the flag is there, and not as `--flag=false`.
    pub fn is_on(&self, name: &str) -> bool {
        let last = self.flags.iter().rfind(|flag| flag.name == name);
        last.is_some_and(
            |flag| !matches!(&flag.values[..], [value] if ["false", "0"].contains(&value.as_str())),
        )
    }

    /// The value that counts, where a flag is given more than once.
    pub fn last(&self, names: &[&str]) -> Option<&str> {
        self.named(names).last()?.values.last().map(String::as_str)
    }

    pub fn rule(&self, flag: &str, value: &str) -> Rule {
        Rule::new(&format!("the launcher's {flag}"), value, self.author)
    }

    /// Every value of these flags.
    pub fn values(&self, names: &[&str]) -> impl Iterator<Item = &str> {
        let values = self.named(names).flat_map(|flag| &flag.values);
        values.map(String::as_str)
    }

    /// The values of these flags that are port numbers.
    pub fn ports(&self, names: &[&str]) -> impl Iterator<Item = u16> {
        self.values(names).filter_map(|port| port.parse().ok())
    }

    /// The rule for the first of these flags that take no value, if one is there.
    pub fn switch(&self, names: &[&str]) -> Option<Rule> {
        Some(self.rule("flags", &self.named(names).next()?.name))
    }

    /// A rule for each value of these flags.
    pub fn rules(&self, names: &[&str]) -> Vec<Rule> {
        let mut rules = Vec::new();
        for flag in self.named(names) {
            rules.extend(flag.values.iter().map(|value| self.rule(&flag.name, value)));
        }
        rules
    }

    /// The words without the flags of `dropped`, and with `added` before the word at `place`.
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

    /// Whether a flag asks for the help or the version, so that nothing starts.
    pub fn asks_for_help(&self) -> bool {
        self.has(&["-h", "--help", "-V", "--version"])
    }

    /// The words with a shell in front of the sandboxed command, which runs the script first.
    pub fn wrapped(self, script: Option<&Path>) -> Self {
        let code = script.map(|script| sourcing(script) + "exec \"$@\"");
        let shell = code.iter().flat_map(|code| ["/bin/sh", "-c", code, "sh"]);
        self.behind(shell.map(OsString::from).collect())
    }

    /// The words with these in front of the sandboxed command, if there is one.
    pub fn behind(mut self, mut front: Vec<OsString>) -> Self {
        let command =
            self.end + usize::from(self.all.get(self.end).is_some_and(|word| word == "--"));
        if !front.is_empty() && command < self.all.len() {
            front.insert(0, "--".into());
            self.all.splice(self.end..command, front);
        }
        self
    }

    /// The launcher's own words, and then `--` and a shell that runs the script.
    pub fn running(&self, script: &str) -> Vec<OsString> {
        [&self.all[..self.end], &in_shell(script)].concat()
    }
}

/// `--` and a shell that runs the script, for the end of a launcher's words.
pub(super) fn in_shell(script: &str) -> [OsString; 4] {
    ["--", "/bin/sh", "-c", script].map(OsString::from)
}

/// The start of a command line that runs the script in the same shell.
pub(super) fn sourcing(script: &Path) -> String {
    format!(". {}; ", Shell::Posix.word(&script.to_string_lossy()))
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// The flags in one word, each with the value that is attached to it.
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
    fn every_spelling_of_a_value_is_read() {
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
    fn the_commands_flags_are_not_the_launchers() {
        assert!(!parse("x run -- mkdir -p a").has(&["-p"]));
        assert!(!parse("x run mkdir -p a").has(&["-p"]));
    }

    #[test]
    fn rewriting_keeps_every_other_word() {
        let words = parse("x run -p a --read b -- sh -p");
        let rewritten = words.rewritten(&["-p"], words.end, vec!["-pc".into()]);
        assert_eq!(
            rewritten,
            ["x", "run", "--read", "b", "-pc", "--", "sh", "-p"]
        );
    }
}
