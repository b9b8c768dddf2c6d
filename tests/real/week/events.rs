//! The random events of a simulated week, such as a revoked token or a new worktree.

use std::fs;

use super::user::{NPMRC, SANDBOXES, UV_TOML, User};
use crate::support::dice::Dice;

type Event = fn(&mut User, &mut Dice) -> Result<(), String>;

#[rustfmt::skip]
const EVENTS: [Event; 11] = [
    fix, fix, undo, second_sandbox, change_launch, new_registry, new_token, move_binary, clear_cache, worktree, monorepo,
];

/// Applies one day's random event. Most weeks start with `--fix`.
pub fn happen(user: &mut User, dice: &mut Dice, day: usize) -> Result<(), String> {
    user.note(&format!("--- Day {day}"));
    match day == 0 && !dice.one_in(4) {
        true => fix(user, dice),
        false => EVENTS[dice.below(EVENTS.len())](user, dice),
    }
}

fn must_work(user: &mut User, line: &str) -> Result<(), String> {
    match user.shell(line).status {
        Some(0) => Ok(()),
        _ => Err(user.story(&format!("`{line}` failed"))),
    }
}

fn fix(user: &mut User, dice: &mut Dice) -> Result<(), String> {
    let options = dice.one_of(&[
        "",
        "--token HOST=NPM_TOKEN",
        "--token ada@HOST=NPM_TOKEN",
        "--token ada@HOST=NPM_TOKEN --allow-host second.acme.test",
    ]);
    let options = options.replace("HOST", &user.registry.host());
    user.run_options = None;
    must_work(
        user,
        &format!(
            "registry-preflight --fix {} {options}",
            user.sandbox.options
        ),
    )
}

fn undo(user: &mut User, _: &mut Dice) -> Result<(), String> {
    must_work(
        user,
        &format!("registry-preflight --fix --undo {}", user.sandbox.options),
    )
}

fn second_sandbox(user: &mut User, dice: &mut Dice) -> Result<(), String> {
    user.sandbox = &SANDBOXES[dice.below(SANDBOXES.len())];
    user.note(&format!("The user turns to {}.", user.sandbox.name));
    if dice.one_in(2) {
        fix(user, dice)
    } else {
        Ok(())
    }
}

fn change_launch(user: &mut User, dice: &mut Dice) -> Result<(), String> {
    let ways = [None, Some(""), Some("--login all"), Some("--expose all")];
    user.run_options = ways[dice.below(ways.len())].map(str::to_owned);
    Ok(())
}

fn new_registry(user: &mut User, _: &mut Dice) -> Result<(), String> {
    let line = format!("@beta:registry={}\n", user.second_registry.url("/npm/"));
    let npmrc = user.home.read(NPMRC).replace(&line, "") + &line;
    let manifest = r#"{"dependencies": {"@acme/widget": "1.0.0", "@beta/gadget": "1.0.0"}}"#;
    user.home
        .file(NPMRC, &npmrc)
        .file(&format!("{}/package.json", user.workdir), manifest);
    user.note("The project takes @beta from a second registry.");
    Ok(())
}

/// Revokes the token. The user then updates all, some or none of the places that hold it.
fn new_token(user: &mut User, dice: &mut Dice) -> Result<(), String> {
    let number: u8 = user.token["SECRETtoken".len()..].parse().unwrap();
    user.token = format!("SECRETtoken{}", number + 1);
    user.registry.require(&user.token);
    user.note("The token is revoked.");
    let variables = user
        .home
        .env
        .iter()
        .filter(|(_, value)| value.starts_with("SECRETtoken"));
    let variables = Vec::from_iter(variables.map(|(name, _)| format!("${name}")));
    let (renews_files, renews_variables) = (dice.one_in(2), dice.one_in(2));
    for file in [NPMRC, UV_TOML].iter().filter(|_| renews_files) {
        user.renew(file);
    }
    for variable in variables.iter().filter(|_| renews_variables) {
        user.renew(variable);
    }
    Ok(())
}

fn move_binary(user: &mut User, _: &mut Dice) -> Result<(), String> {
    let path = user.home.env["PATH"].clone();
    let (folder, rest) = path.split_once(':').unwrap();
    fs::rename(folder, format!("{folder}-moved")).unwrap();
    user.home.set("PATH", &format!("{folder}-moved:{rest}"));
    user.note("The binary moves to another folder on PATH.");
    Ok(())
}

fn clear_cache(user: &mut User, dice: &mut Dice) -> Result<(), String> {
    let folders = dice.one_of(&[
        "~/.cache",
        "~/.cache ~/.npm ~/work/app/.git/registry-preflight",
        "~/.local/state",
    ]);
    must_work(
        user,
        &format!("chmod -R u+w {folders} 2>/dev/null; rm -rf {folders}"),
    )
}

fn worktree(user: &mut User, _: &mut Dice) -> Result<(), String> {
    if user.workdir == "~/work/app" {
        must_work(
            user,
            "git worktree add -q ../tree && cp package.json ../tree && { [ ! -d api ] || cp -r api ../tree; }",
        )?;
        user.workdir = "~/work/tree";
    }
    Ok(())
}

fn monorepo(user: &mut User, _: &mut Dice) -> Result<(), String> {
    let (token, host) = (&user.token, user.registry.host());
    let index = format!(
        "[[index]]\nname = \"corp\"\nurl = \"https://ada:{token}@{host}/simple/\"\ndefault = true\n"
    );
    let manifest =
        "[project]\nname = \"api\"\nversion = \"0\"\ndependencies = [\"widget\"]\n[tool.uv]\n";
    user.home
        .file(UV_TOML, &index)
        .file(&format!("{}/api/pyproject.toml", user.workdir), manifest);
    user.note("The repository gains a Python project in api/.");
    Ok(())
}
