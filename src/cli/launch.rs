//! The few flags of a usual launch, read without clap, whose set-up is a tenth of a run. Anything else is left to clap.

use std::ffi::OsString;

use clap::ColorChoice;

use super::{Cli, VERIFY_TIMEOUT};
use crate::output::shell::Shell;
use crate::report::Format;
use crate::sandbox::DIALECTS;

impl Cli {
    /// `arguments` start with the program's name.
    pub fn of_a_usual_launch(arguments: &[OsString]) -> Option<Self> {
        let mut cli = Self::with_no_flags();
        let mut rest = arguments.get(1..)?;
        while let [flag, value, after @ ..] = rest {
            let text = || {
                value
                    .to_str()
                    .filter(|text| !text.is_empty() && !text.starts_with('-'))
            };
            match flag.to_str()? {
                "--" => {
                    return Some(Self {
                        command: rest[1..].to_vec(),
                        ..cli
                    });
                }
                "--profile" => cli.profile = Some(text()?.into()),
                "--project" => cli.project = Some(text()?.into()),
                "--workdir" => cli.workdir = Some(text()?.into()),
                "--token" => cli.token.push(text()?.to_owned()),
                "--sandbox" => {
                    cli.sandbox = Some(
                        DIALECTS
                            .iter()
                            .find(|dialect| value == dialect.name)?
                            .name
                            .to_owned(),
                    )
                }
                "--fail-on" => cli.fail_on = Some(clap::ValueEnum::from_str(text()?, false).ok()?),
                _ => return None,
            }
            rest = after;
        }
        rest.is_empty().then_some(cli)
    }

    fn with_no_flags() -> Self {
        Self {
            profile: None,
            sandbox: None,
            workdir: None,
            project: None,
            token: Vec::new(),
            client: Vec::new(),
            trust_path: Vec::new(),
            format: Format::Human,
            json: false,
            shell: Shell::Posix,
            fail_on: None,
            only: Vec::new(),
            ignore: Vec::new(),
            profile_only: false,
            verify: false,
            verify_timeout: VERIFY_TIMEOUT,
            verbose: 0,
            quiet: false,
            color: ColorChoice::Auto,
            command: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn it_agrees_with_clap_on_every_short_command_line_that_it_takes() {
        let words = [
            "--",
            "--profile",
            "--project",
            "--workdir",
            "--token",
            "--sandbox",
            "--fail-on",
            "-v",
            "srt",
            "note",
            "-",
            "",
        ];
        let mut lines = vec![vec![OsString::from("registry-preflight")]];
        let mut taken = 0;
        for _ in 0..=4 {
            for (line, quick) in lines
                .iter()
                .filter_map(|line| Some((line, Cli::of_a_usual_launch(line)?)))
            {
                assert!(
                    Cli::try_parse_from(line).is_ok_and(|cli| cli == quick),
                    "{line:?}"
                );
                taken += 1;
            }
            lines = lines
                .iter()
                .flat_map(|line| words.map(|word| [line.as_slice(), &[word.into()]].concat()))
                .collect();
        }
        assert!(taken > 100);
    }
}
