//! Follows a report's printed fix to the letter, as someone who knows nothing else would.

use super::user::User;

/// Returns the word that follows each occurrence of `phrase` in `text`.
fn words_after<'a>(text: &'a str, phrase: &'a str) -> impl Iterator<Item = &'a str> {
    let words = text
        .split(phrase)
        .skip(1)
        .filter_map(|rest| rest.split_whitespace().next());
    words.map(|word| word.trim_end_matches(['.', ',']))
}

/// Follows all the advice in one report, and returns whether the install then works.
pub fn follow(user: &mut User) -> bool {
    let report = user.check().replace("USER@", "ada@");
    words_after(&report, "and put it in ").for_each(|place| user.renew(place));
    for phrase in ["Export ", "export "] {
        for rest in report.split(phrase).skip(1) {
            let names = rest
                .split([' ', ','])
                .filter(|word| !["", "and"].contains(word));
            let names = names.take_while(|word| word.contains("TOKEN"));
            names.for_each(|name| user.renew(&format!("${name}")));
        }
    }
    let steps = report
        .lines()
        .filter_map(|line| line.trim().strip_prefix("fix: "));
    let commands = report.split('`').skip(1).step_by(2).chain(steps);
    for command in commands.filter(|command| command.starts_with("registry-preflight --fix")) {
        user.shell(command);
    }
    if let Some(own) = &mut user.run_options {
        for option in ["--login", "--expose", "--allow-host"] {
            for host in words_after(&report, &format!("fix: add {option} ")) {
                *own += &format!(" {option} {host}");
            }
        }
    }

    // The report ends such a line with a placeholder for the user's own launcher.
    let name = format!(" {}", user.sandbox.name);
    let mut lines = report.lines().map(str::trim);
    let launch = lines
        .find(|line| line.starts_with("registry-preflight run ") || line.starts_with("(eval "));
    let launch = launch.map(|line| match line.split_once(" && ") {
        Some((setting_up, _)) => format!("{setting_up} && {})", user.launcher()),
        None => format!("{} {}", line.split(&name).next().unwrap(), user.launcher()),
    });
    // A line with `run` becomes the user's usual launch.
    let own = launch
        .as_deref()
        .and_then(|line| line.strip_prefix("registry-preflight run"));
    if let Some(options) = own.and_then(|rest| rest.strip_suffix(&user.launcher())) {
        user.run_options = Some(options.trim().to_owned());
    }
    user.install(launch.as_deref())
}
