//! `--generate`: the man page and the completions, from the one definition in `Cli`.

use std::collections::BTreeSet;

use anyhow::Result;
use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;

use super::arguments::{Cli, Generated};
use crate::check::Id;
use crate::clients;
use crate::machine::{Environment, Machine, Memory};
use crate::scan;

const TEMPLATE: &str = include_str!("../../man/template.roff");
/// mandoc warns about longer lines of text.
const MAN_WIDTH: usize = 78;

pub fn text(what: Generated) -> Result<String> {
    let shell = match what {
        Generated::Man => return man_page(),
        Generated::Path => return Ok(format!("{}\n", std::env::current_exe()?.display())),
        Generated::Bash => Shell::Bash,
        Generated::Zsh => Shell::Zsh,
        Generated::Fish => Shell::Fish,
    };
    let mut script = Vec::new();
    let mut command = Cli::command();
    if shell == Shell::Fish {
        // With a subcommand, clap's script for fish completes no option's value. `run` takes the same options.
        script.extend(b"complete -c registry-preflight -n __fish_use_subcommand -a 'run hook'\n");
        command = clap::Command::new(env!("CARGO_PKG_NAME")).args(command.get_arguments());
    }
    clap_complete::generate(shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    Ok(String::from_utf8(script)?)
}

fn man_page() -> Result<String> {
    let page = TEMPLATE
        .replace("@OPTIONS@\n", &options()?)
        .replace("@FINDINGS@\n", &findings())
        .replace("@FILES@\n", &files())
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    Ok(page.lines().map(wrap).collect())
}

fn options() -> Result<String> {
    let mut section = Vec::new();
    clap_mangen::Man::new(Cli::command()).render_options_section(&mut section)?;
    // clap_mangen's spacing requests trip `mandoc -T lint`.
    let section = String::from_utf8(section)?;
    let lines = section.lines().filter(|line| !["", ".br"].contains(line));
    Ok(lines.map(|line| format!("{}\n", line.trim_end())).collect())
}

fn findings() -> String {
    let mut text = String::new();
    for id in Id::value_variants() {
        let finding = id.definition();
        text += &format!(
            ".TP\n\\fB{}\\fR ({})\n",
            roff(finding.name),
            finding.severity.name()
        );
        text += &format!("{}\n{}\n", finding.summary, roff(finding.remedy));
    }
    text
}

/// The registry files outside the project that are read on Linux, as roff.
fn files() -> String {
    let machine = Machine {
        home: "/home/user".into(),
        workdir: "/project".into(),
        env: Environment::default(),
        real_workdir: None,
        files: std::rc::Rc::new(Memory::default()),
        is_macos: false,
        is_root: false,
        programs: Default::default(),
    };
    let places = scan::usual_places(&machine, &clients::finders());
    let names = places.iter().map(|path| machine.abbreviate(path));
    let outside: BTreeSet<String> = names
        .filter(|name| name.starts_with('~') || name.starts_with("/etc"))
        .collect();
    outside.iter().map(|name| roff(name) + "\n").collect()
}

fn roff(text: &str) -> String {
    text.replace('-', r"\-")
}

fn wrap(line: &str) -> String {
    if line.starts_with('.') || line.len() <= MAN_WIDTH {
        return format!("{line}\n");
    }
    let layout = textwrap::Options::new(MAN_WIDTH)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let mut text = String::new();
    for part in textwrap::wrap(line, layout) {
        let escape = if part.starts_with(['.', '\'']) {
            r"\&"
        } else {
            ""
        };
        text += &format!("{escape}{part}\n");
    }
    text
}
