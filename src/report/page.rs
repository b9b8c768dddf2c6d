//! Lays out text for a terminal. All human output passes through here, so that control
//! characters are removed.

use owo_colors::Style;
use textwrap::{Options, WordSplitter};

use crate::check::{Finding, Severity};
use crate::text::printable;

/// A no-break space, which holds the words of a command together while the prose around it is
/// wrapped.
const GLUE: &str = "\u{A0}";
const MIN_WIDTH: usize = 40;

/// What the output device can show.
#[derive(Clone, Copy, Default)]
pub struct Terminal {
    pub is_coloured: bool,
    /// None for a file or a pipe, where nothing is wrapped.
    pub width: Option<usize>,
}

pub(super) struct Page {
    pub text: String,
    terminal: Terminal,
}

impl Page {
    pub fn new(terminal: Terminal) -> Self {
        Self {
            text: String::new(),
            terminal,
        }
    }

    pub fn prose(&mut self, indent: usize, text: &str) {
        self.wrapped(indent, indent, text, &[]);
    }

    /// Writes a list item: a styled lead, and prose whose later lines are indented further.
    pub fn item(&mut self, indent: usize, lead: &str, style: Style, rest: &str) {
        self.marked(
            indent,
            &format!("{lead} {rest}"),
            &[(lead.to_owned(), style)],
        );
    }

    /// Writes a list item in which each of the marked words is styled.
    pub fn marked(&mut self, indent: usize, text: &str, marks: &[(String, Style)]) {
        self.wrapped(indent, indent + 2, text.trim_end(), marks);
    }

    pub fn styled(&mut self, style: Style, text: &str) {
        for line in self.lines(0, 0, text) {
            self.text += &self.paint(style, &line);
            self.text.push('\n');
        }
    }

    /// A line to paste, which is never broken.
    pub fn code(&mut self, indent: usize, text: &str) {
        self.text += &format!("{:indent$}{}\n", "", printable(text));
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn wrapped(&mut self, first: usize, further: usize, text: &str, marks: &[(String, Style)]) {
        let mut text = self.lines(first, further, text).join("\n") + "\n";
        for (word, style) in marks {
            text = text.replacen(word, &self.paint(*style, word), 1);
        }
        self.text += &text;
    }

    fn lines(&self, first: usize, further: usize, text: &str) -> Vec<String> {
        let (first, further) = (" ".repeat(first), " ".repeat(further));
        let text = printable(text);
        let Some(width) = self.terminal.width else {
            return vec![format!("{first}{text}")];
        };
        let layout = Options::new(width.max(MIN_WIDTH))
            .initial_indent(&first)
            .subsequent_indent(&further)
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation);
        let glued = glue_commands(&text);
        let lines = textwrap::wrap(&glued, layout);
        lines.iter().map(|line| line.replace(GLUE, " ")).collect()
    }

    fn paint(&self, style: Style, text: &str) -> String {
        if self.terminal.is_coloured {
            style.style(text).to_string()
        } else {
            text.to_owned()
        }
    }
}

/// One line of what `--fix` prints.
#[derive(Clone)]
pub enum Line {
    /// Sentences, which are wrapped on a terminal.
    Prose(String),
    /// A line of a diff, a command or a list, which is never broken.
    Verbatim(String),
    Blank,
}

impl Line {
    /// A line to copy into a file or a shell.
    pub fn to_paste(text: &str) -> Self {
        Self::Verbatim(format!("  {text}"))
    }
}

pub fn lay_out(lines: &[Line], terminal: Terminal) -> String {
    let mut page = Page::new(terminal);
    for line in lines {
        match line {
            Line::Prose(text) => page.prose(0, text),
            Line::Verbatim(text) => page.code(0, &text.replace('\t', "    ")),
            Line::Blank => page.code(0, ""),
        }
    }
    page.text
}

/// Keeps each command between backquotes on one line.
fn glue_commands(text: &str) -> String {
    let mut parts: Vec<String> = text.split('`').map(str::to_owned).collect();
    for command in parts.iter_mut().skip(1).step_by(2) {
        *command = command.replace(' ', GLUE);
    }
    parts.join("`")
}

/// The finding's tag, such as `warning[mapping-hidden]`, and its colour.
pub(super) fn tag(finding: &Finding) -> (String, Style) {
    let style = match finding.level() {
        Severity::Error => Style::new().red(),
        Severity::Warning => Style::new().yellow(),
        Severity::Note => Style::new().cyan(),
    };
    (
        format!(
            "{}[{}]",
            finding.level().name(),
            finding.id().definition().name
        ),
        style.bold(),
    )
}
