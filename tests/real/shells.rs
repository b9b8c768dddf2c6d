//! Tests the exports and the completions in each real shell.

use crate::rig::home_with;
use crate::support::samples::SAMPLES;
use crate::support::{BINARY, Home, Run};

#[rustfmt::skip]
const NAMES: [&str; 18] = [
    "plain", "two  blanks", " edges ", "it's", "''", "say \"hi\"", "$(touch RAN)", "`touch RAN`", "a;touch RAN", "a * b",
    "? [a-z]", "back\\slash\\", "#hash", "!bang", "données-包", "{a,b}", "$HOME", "+(x) @(RAN)",
];

/// Returns a home with file names that an unquoted glob would turn into a command.
fn home() -> Home {
    let mut home = home_with(&[]);
    home.file("~/.npmrc", "@acme:registry=https://npm.acme.test/\n")
        .file("~/work/app/';touch RAN;'", "")
        .file("~/work/app/x", "");
    home
}

#[test]
fn any_dir_survives_eval() {
    let call = r#""$BIN" --project "$DIR""#;
    let posix = [
        ("dash", ""),
        ("bash", ""),
        ("bash", "shopt -s extglob failglob\n"),
        ("zsh", ""),
        ("zsh", "setopt rc_quotes;"),
    ];
    let posix = posix.into_iter().flat_map(|(shell, options)| {
        [
            format!("{options}eval $({call})"),
            format!("{options}eval \"$({call})\""),
        ]
        .map(|script| (shell, script))
    });
    let fish = [
        format!("{call} --shell fish | source"),
        format!("eval ({call} --shell fish)"),
    ]
    .map(|script| ("fish", script));
    let mut home = home();
    for (shell, script) in posix.chain(fish) {
        for name in NAMES {
            let run = home.set("DIR", &format!("<HOME>/.cache/rp/{name}")).shell(
                shell,
                &format!("{script} && printenv NPM_CONFIG_USERCONFIG"),
            );
            assert_eq!(
                run.stdout,
                format!("{}/npmrc\n", home.env["DIR"]),
                "{shell} -c {script}: {}",
                run.stderr
            );
        }
        home.shell(shell, &script.replace("--project", "--oops --project"))
            .fails();
    }
    assert!(!home.path("~/work/app/RAN").exists());
}

#[test]
fn a_second_run_restores_and_unsets_in_each_shell() {
    for shell in ["dash", "bash", "zsh", "fish"] {
        let mut home = home();
        home.file(
            "~/.m2/settings.xml",
            "<settings><offline>true</offline></settings>",
        )
        .set("MAVEN_OPTS", "-Dpassword=a*  b");
        let step = if shell == "fish" {
            "$BIN --project ~/.cache/rp --shell fish | source"
        } else {
            "eval $($BIN --project ~/.cache/rp)"
        };
        let script = format!(
            "{step}; {step}; printenv MAVEN_OPTS; rm ~/.npmrc ~/.m2/settings.xml; {step} && printenv MAVEN_OPTS NPM_CONFIG_USERCONFIG"
        );
        assert_eq!(
            home.shell(shell, &script).stdout,
            home.fill("-Dpassword=a*  b -Dmaven.conf=<HOME>/.cache/rp/maven\n-Dpassword=a*  b\n"),
            "{shell}"
        );
    }
}

#[test]
fn shellcheck_passes_the_code() {
    let mut home = home();
    SAMPLES
        .iter()
        .for_each(|sample| _ = home.file(sample.path, &sample.filled()));
    let code = home
        .set("T", "token")
        .project(&["--token", "cargo.acme.test=T", "--token", "a.acme.test=T"])
        .exits(0)
        .stdout
        .clone();
    assert!(code.lines().count() > 10);
    home.file("~/exports.sh", &code)
        .shell("sh", "shellcheck --shell=sh ~/exports.sh")
        .exits(0);
}

#[test]
fn the_completions_load_and_complete() {
    let mut home = home();
    let folder = home.path("~/completions");
    for (shell, name) in [
        ("bash", "registry-preflight.bash"),
        ("fish", "registry-preflight.fish"),
        ("zsh", "_registry-preflight"),
    ] {
        let script = home.run(&["--generate", shell]).exits(0).stdout.clone();
        home.file(&format!("~/completions/{name}"), &script);
    }
    home.set("C", folder.to_str().unwrap())
        .link("~/bin/registry-preflight", BINARY)
        .set("PATH", "<HOME>/bin:/usr/bin:/bin");
    let bash = r#". $C/registry-preflight.bash; COMP_WORDS=(registry-preflight --tru); COMP_CWORD=1
        $(complete -p registry-preflight | grep -o '_registry[^ ]*') registry-preflight --tru registry-preflight; echo "${COMPREPLY[@]}""#;
    home.shell("bash", bash).says("--trust-path");
    home.shell(
        "fish",
        "source $C/registry-preflight.fish; complete -C 'registry-preflight --sandbox n'",
    )
    .says("nono");
    Run::of(
        home.command("zsh")
            .arg("-n")
            .arg(folder.join("_registry-preflight")),
    )
    .exits(0);
}
