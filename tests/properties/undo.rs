//! Tests that `--fix` followed by `--undo` restores a profile's settings and comments, even if the
//! user edits the profile in between.

use std::path::Path;

use registry_preflight::apply::fix::Rewrite;
use registry_preflight::machine::{Disk, Machine};
use registry_preflight::sandbox::{Document, Edit, Query, Sandbox, apply_edits, to_json};
use serde_json::{Value, json};

use crate::support::dice::Dice;
use crate::support::profiles::{self, DIALECTS, Pen};
use crate::support::{Home, WORKDIR};

const SEEDS: u64 = 40;
const RECORDS: &str = "~/.local/state/registry-preflight/fixes";
const YAML: &str = "~/given.yaml";

/// One profile in a scratch home.
struct Case {
    home: Home,
    dialect: &'static str,
    file: &'static str,
}

impl Case {
    fn new(dialect: &'static str, file: &'static str) -> Self {
        Self {
            home: Home::new(),
            dialect,
            file,
        }
    }

    fn with_text(dialect: &'static str, file: &'static str, text: &str) -> Self {
        let mut case = Self::new(dialect, file);
        case.home.file(file, text);
        case
    }

    fn text(&self) -> String {
        self.home.read(self.file)
    }

    fn settings(&self) -> Value {
        let document = Document::parse(
            self.text().as_bytes(),
            Some(Path::new(self.file)),
            "".into(),
        );
        to_json(&document.unwrap().root)
    }

    fn edit_by_hand(&mut self, old: &str, new: &str) {
        let text = self.text();
        assert!(text.contains(old), "no {old} in {text}");
        self.home.file(self.file, &text.replacen(old, new, 1));
    }

    /// Reloads the profile, applies `change` and saves the result. Returns the diff, if anything
    /// changed.
    fn change(
        &self,
        change: impl FnOnce(&mut Rewrite) -> anyhow::Result<()>,
    ) -> anyhow::Result<Option<String>> {
        let machine = Machine {
            home: self.home.path("~"),
            workdir: self.home.path(WORKDIR),
            env: self.home.env.clone().into_iter().collect(),
            real_workdir: None,
            files: std::rc::Rc::new(Disk::default()),
            is_macos: false,
            is_root: false,
            programs: Default::default(),
        };
        let path = self.home.path(self.file);
        let mut dialects = registry_preflight::sandbox::DIALECTS.into_iter();
        let given = std::fs::read(&path).ok();
        let query = Query {
            given: given
                .map(|bytes| Document::parse(&bytes, Some(&path), self.file.into()).unwrap()),
            named: dialects.find(|dialect| dialect.name == self.dialect),
            ..Query::default()
        };
        let sandbox = Sandbox::load(query, &machine)?;
        let mut rewrite = Rewrite::of(&sandbox, &machine, true)?.unwrap();
        change(&mut rewrite)?;
        let diff = rewrite.diff()?.join("\n");
        rewrite.write(&machine)?;
        Ok(rewrite.has_changes().then_some(diff))
    }

    fn fix(&self, edits: &[Edit]) -> Option<String> {
        let outcome = self.change(|rewrite| {
            rewrite.take_out_hook_and_variables()?;
            rewrite.apply(edits)
        });
        outcome.unwrap_or_else(|error| panic!("{error:#}\n{}", self.text()))
    }

    fn undo(&self) -> Option<String> {
        let outcome = self.change(Rewrite::undo);
        outcome.unwrap_or_else(|error| panic!("{error:#}\n{}", self.text()))
    }

    /// Edits the profile as a user would, so that `--undo` has no record of the edits.
    fn edit_as_user(&mut self, edits: &[Edit]) {
        self.home.set("XDG_STATE_HOME", "<HOME>/other-state");
        self.change(|rewrite| rewrite.apply(edits)).unwrap();
        self.home.unset("XDG_STATE_HOME");
    }
}

fn without_whitespace(text: &str) -> String {
    text.replace(char::is_whitespace, "")
}

fn hook(command: &str) -> Edit {
    let entry = json!({"matcher": "*", "hooks": [{"type": "command", "command": command}]});
    Edit::append("hooks.SessionStart", entry)
}

/// Returns random edits of every kind: items for existing and new lists, a hook, new tables, and a
/// replaced value.
fn random_edits(dialect: &str, owner: &str, dice: &mut Dice) -> Vec<Edit> {
    let (lists, switch): (&[&str], _) = match dialect {
        "omac" | "nono" => (
            &[
                "filesystem.read",
                "network.allow_domain",
                "environment.allow_vars",
            ],
            Edit::set("workdir.access", "read"),
        ),
        "srt" => (
            &[
                "filesystem.denyRead",
                "filesystem.allowRead",
                "network.allowedDomains",
            ],
            Edit::set("filesystem.disabled", false),
        ),
        "claude" => (
            &[
                "sandbox.filesystem.allowRead",
                "sandbox.network.allowedDomains",
            ],
            Edit::set("sandbox.enabled", false),
        ),
        _ => (
            &[
                "shell_environment_policy.exclude",
                "shell_environment_policy.include_only",
            ],
            Edit::set("shell_environment_policy.inherit", "none"),
        ),
    };
    let mut edits = Vec::new();
    for number in 0..1 + dice.below(6) {
        let name = format!("{owner}{number}");
        edits.push(match dice.below(5) {
            0 => hook(&format!("'/opt/{name} x' hook \"#1\" // [")),
            1 => Edit::set(&format!("extra.deep.{name}"), format!("~/{name}, é")),
            2 if dialect == "codex" => {
                Edit::set(&format!("shell_environment_policy.set.{name}"), "1")
            }
            _ => Edit::append(dice.one_of(lists), format!("{name}.test")),
        });
    }
    if owner == "ours" && dice.one_in(2) {
        edits.push(switch);
    }
    edits
}

/// Appends a comment to random lines of the profile, including lines that `--fix` added. Returns
/// the comments.
fn add_comments(case: &mut Case, mark: &str, dice: &mut Dice) -> Vec<String> {
    let (mut text, mut comments) = (String::new(), Vec::new());
    for line in case.text().split_inclusive('\n') {
        let (code, end) = line.split_at(line.trim_end().len());
        text += code;
        if dice.one_in(3) {
            comments.push(format!("{mark} later, {}]", comments.len()));
            text += &format!(" {}", comments[comments.len() - 1]);
        }
        text += end;
    }
    case.home.file(case.file, &text);
    comments
}

/// Checks fix and undo on random profiles of one dialect. `mark` starts a comment, if the format
/// has comments.
fn assert_undo_restores(dialect: &'static str, file: &'static str, mark: Option<&'static str>) {
    for seed in 0..SEEDS {
        let mut dice = Dice(seed);
        let profile = profiles::random(dialect, &mut dice);
        let mut pen = Pen::new(&mut dice, mark);
        let mut before = match (file, dialect) {
            (YAML, _) => pen.yaml(&profile, ""),
            (_, "codex") => pen.toml(&profile, ""),
            _ => pen.json(&profile, ""),
        };
        let mut comments = pen.comments;
        if dice.one_in(6) {
            before = before.replace('\n', "\r\n");
        }
        let mut case = Case::with_text(dialect, file, &before);
        let mut expected = case.settings();

        let mut said = case.fix(&random_edits(dialect, "ours", &mut dice)).unwrap();
        if dice.one_in(2) {
            let edits = random_edits(dialect, "theirs", &mut dice);
            case.edit_as_user(&edits);
            apply_edits(&mut expected, &edits);
            comments.extend(
                mark.map(|mark| add_comments(&mut case, mark, &mut dice))
                    .unwrap_or_default(),
            );
        }
        if dice.one_in(2) {
            let edits = random_edits(dialect, "ours", &mut dice);
            said += &case.fix(&edits).unwrap_or_default();
            let fixed = case.text();
            assert_eq!((case.fix(&edits), case.text()), (None, fixed));
        }
        said += &case.home.text_below(RECORDS);
        let fixed = case.text();
        said += &case.undo().unwrap();

        let after = case.text();
        let story = format!("seed {seed}:\n{before}\n=>\n{fixed}\n=>\n{after}");
        assert_eq!(case.settings(), expected, "{story}");
        assert!(
            comments.iter().all(|comment| after.contains(comment)),
            "{story}"
        );
        assert!(!said.contains("SECRET"), "{said}");
        assert_eq!(case.home.text_below(RECORDS), "");
        assert_eq!((case.undo(), case.text()), (None, after));
    }
}

#[test]
fn undo_restores_json_and_toml_profiles() {
    for dialect in DIALECTS {
        let mark = match dialect {
            "codex" => Some("#"),
            "nono" => Some("//"),
            _ => None,
        };
        assert_undo_restores(dialect, profiles::place(dialect), mark);
    }
}

#[test]
fn undo_restores_yaml_profiles() {
    assert_undo_restores("omac", YAML, Some("#"));
}

#[test]
fn undo_restores_a_tidy_profile_exactly_except_for_whitespace() {
    let edits = [
        Edit::append("filesystem.read", "~/b"),
        Edit::append("filesystem.read", "~/c"),
        Edit::set("environment.set.A", "1"),
        hook("ours"),
    ];
    for (file, text) in [
        (YAML, "filesystem:\n  read: [~/a] # x\n"),
        (
            YAML,
            "filesystem:\n  read:\n  - ~/a # x\nenvironment: # none\n# y",
        ),
        (
            YAML,
            "filesystem: ~\nhooks:\n  SessionStart:\n    - matcher: a\n      hooks: []\n",
        ),
        (
            "~/p.json",
            "{\n  \"filesystem\": {\n    \"read\": [\"~/a\"] // x\n  }\n}\n",
        ),
        (
            "~/p.json",
            "{\n  \"filesystem\": {\n    \"read\": [\n      \"~/a\",\n    ],\n  },\n}\n",
        ),
        (
            "~/p.toml",
            "[filesystem] # x\nread = [\n  \"~/a\", # y\n]\n",
        ),
        (
            "~/p.toml",
            "filesystem.read = []\n\n[[hooks.SessionStart]]\nmatcher = 'a'\n\n[[hooks.SessionStart.hooks]]\ncommand = '''\n# ['''\n\n[meta]\n",
        ),
    ] {
        let case = Case::with_text("omac", file, text);
        assert!(case.fix(&edits).unwrap().contains("ours"));
        assert!(case.undo().unwrap().contains("ours"));
        assert_eq!(without_whitespace(&case.text()), without_whitespace(text));
    }
}

#[test]
fn undo_keeps_a_value_or_hook_that_the_user_changed() {
    let mut case = Case::with_text("omac", YAML, "workdir: {access: none}\n");
    case.fix(&[
        Edit::set("workdir.access", "readwrite"),
        hook("ours"),
        Edit::append("filesystem.read", "~/a"),
    ]);
    case.edit_by_hand("readwrite", "write");
    case.edit_by_hand("ours", "mine");
    case.undo();
    let mut expected = json!({"workdir": {"access": "write"}});
    apply_edits(&mut expected, &[hook("mine")]);
    assert_eq!(case.settings(), expected);
}

#[test]
fn undo_deletes_a_created_profile_and_its_folders_unless_the_user_added_to_it() {
    for (dialect, folder) in [
        ("omac", "~/.config"),
        ("claude", "~/.claude"),
        ("codex", "~/.codex"),
    ] {
        let mut case = Case::new(dialect, profiles::place(dialect));
        let edits = [Edit::append("filesystem.read", "~/a"), hook("ours")];
        case.fix(&edits[..1]);
        case.fix(&edits);
        assert!(
            case.undo().unwrap().contains("+++ /dev/null"),
            "{}",
            case.text()
        );
        assert!(!case.home.path(folder).exists());

        case.fix(&edits);
        case.edit_as_user(&[hook("mine")]);
        case.undo();
        assert!(case.text().contains("mine") && !case.text().contains("ours"));
    }
}

#[test]
fn a_value_that_may_be_a_secret_is_neither_recorded_nor_lost() {
    let text = "[shell_environment_policy.set]\nOPTS = \"-Dpassword=SECRETone\"\n";
    let case = Case::with_text("codex", profiles::place("codex"), text);
    let set = |value: &str| [Edit::set("shell_environment_policy.set.OPTS", value)];
    let refusal = case
        .change(|rewrite| rewrite.apply(&set("-Dours")))
        .unwrap_err();
    assert!(format!("{refusal:#}").contains("set.OPTS: its value may be a secret"));

    let diff = case.fix(&set("-Dours -Dpassword=SECRETone")).unwrap();
    let said = diff + &case.home.text_below(RECORDS) + &case.undo().unwrap();
    assert!(!said.contains("SECRET"), "{said}");
    assert_eq!(without_whitespace(&case.text()), without_whitespace(text));
}

#[test]
fn undo_removes_no_deny_rule_if_the_sandbox_can_write_the_record() {
    let case = Case::with_text("omac", YAML, "filesystem: {allow: [~/.local/state]}\n");
    case.fix(&[Edit::append("filesystem.deny", "~/notes")]);
    case.fix(&[Edit::append("filesystem.read", "~/a")]);
    assert!(case.change(Rewrite::undo).is_err());
    assert!(case.text().contains("~/notes"));
}

#[test]
fn a_record_of_version_1_stays_readable() {
    let mut case = Case::with_text("omac", YAML, "meta: {name: a}\n");
    case.fix(&[hook("ours")]);
    let record = std::fs::read_dir(case.home.path(RECORDS)).unwrap().next();
    let record = record.unwrap().unwrap().path();
    // This is the digest of `"a"`, including the quotes.
    let stored = r#"{"version": 1, "profile": "", "new_file": null, "steps": [
        {"keys": ["meta", "name"], "added": {"value": "DIGEST"}, "before": {"value": "b"}},
        {"keys": ["list"], "added": "container", "before": "nothing"},
        {"keys": ["list"], "added": {"item": "DIGEST"}, "before": "nothing"},
        {"keys": ["text"], "added": {"value": "DIGEST"}, "before": {"part": [0, 0]}}]}"#;
    let stored = stored.replace(
        "DIGEST",
        "ac8d8342bbb2362d13f0a559a3621bb407011368895164b628a54f7fc33fc43c",
    );
    case.home
        .file(YAML, "meta: {name: a}\nlist: [a]\ntext: a\n");
    std::fs::write(&record, stored.replace("1,", "2,")).unwrap();
    assert!(case.change(Rewrite::undo).is_err());
    std::fs::write(&record, stored).unwrap();
    case.undo();
    assert_eq!(case.text(), "meta: {name: b}\ntext: \"\"\n");
}

#[test]
fn a_second_fix_replaces_saved_variables_and_keeps_other_additions() {
    let text = "meta: {name: a}\n";
    let case = Case::with_text("omac", YAML, text);
    case.fix(&[
        Edit::set("environment.set.STALE", "1"),
        Edit::append("environment.allow_vars", "KEPT"),
    ]);
    let replaced = case.change(|rewrite| {
        rewrite.take_out_hook_and_variables()?;
        rewrite.apply(&[Edit::set("environment.set.FRESH", "1")])
    });
    assert!(replaced.unwrap().is_some());
    let expected = json!({"allow_vars": ["KEPT"], "set": {"FRESH": "1"}});
    assert_eq!(case.settings()["environment"], expected);
    case.undo();
    assert_eq!(without_whitespace(&case.text()), without_whitespace(text));
}
