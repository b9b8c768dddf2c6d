//! Tests that the work grows linearly with the number of entries in user and project files.

use super::home;

/// A template for a file: its name, header, one entry with `#` for the entry's number, and footer.
type Shape = [&'static str; 4];

#[rustfmt::skip]
const PAIRS: [[Shape; 2]; 6] = [
    [
        ["~/.npmrc", "", "@s#:registry=https://h.test/#/\n//h.test/#/:_authToken=SECRET#x\n", ""],
        ["pnpm-workspace.yaml", "registries:\n", "  '@p#': https://h.test/p#\n", ""],
    ],
    [
        ["~/.config/uv/uv.toml", "", "[[index]]\nname='n#'\nurl='https://a:SECRET#x@h.test/#'\n", ""],
        ["pyproject.toml", "", "[[tool.uv.index]]\nname='n#'\nurl='https://h.test/p#'\n", ""],
    ],
    [
        ["~/.config/pypoetry/auth.toml", "", "[http-basic.n#]\npassword='SECRET#x'\n", ""],
        ["pyproject.toml", "", "[[tool.poetry.source]]\nname='n#'\nurl='https://h.test/#'\n", ""],
    ],
    [
        ["~/.cargo/config.toml", "", "[registries.n#]\nindex='https://h.test/#'\ntoken='SECRET#x'\n", ""],
        [".cargo/config.toml", "", "[source.n#]\nregistry='https://h.test/#'\n", ""],
    ],
    [
        ["~/.m2/settings.xml", "<settings><servers>", "<server><id>n#</id><password>SECRET#x</password></server>", "</servers></settings>"],
        ["pom.xml", "<project><repositories>", "<repository><id>n#</id><url>https://h.test/#</url></repository>", "</repositories></project>"],
    ],
    [
        ["~/.gradle/gradle.properties", "", "n#Url=https://h.test/#\nn#Password=SECRET#x\n", ""],
        ["build.gradle", "", "maven { name 'n#'; url 'https://h.test/#' }\n", ""],
    ],
];

/// The CPU time of one run with `count` entries per file. Parallel tests would distort wall time.
fn seconds(shapes: [Shape; 2], count: usize) -> f64 {
    let texts = shapes.map(|[_, start, entry, end]| {
        let entries: String = (0..count)
            .map(|n| entry.replace('#', &n.to_string()))
            .collect();
        [start, &entries, end].concat()
    });
    let home = home(&[(shapes[0][0], &texts[0]), (shapes[1][0], &texts[1])]);
    let script = r#"TIMEFORMAT='%U %S'; time "$BIN" --json --project ~/.cache/rp --token h.test=T >/dev/null 2>&1"#;
    let run = home.shell("bash", script);
    run.exits(0)
        .stderr
        .split_whitespace()
        .map(|time| time.parse::<f64>().unwrap())
        .sum()
}

#[test]
fn the_cost_is_linear() {
    for shapes in PAIRS {
        let (few, many) = (seconds(shapes, 500), seconds(shapes, 4000));
        assert!(
            many < 20.0 * few.max(0.01),
            "{}: {few} s, then {many} s",
            shapes[0][0]
        );
    }
}

#[test]
fn a_long_value_that_is_expanded_many_times_is_refused() {
    let long = "a".repeat(2000);
    for (name, text) in [
        (
            "pnpm-workspace.yaml",
            format!(
                "registries:\n  ? https://h.test/{long}\n  : scopes: [{}]\n",
                "'@a',".repeat(20_000)
            ),
        ),
        (
            "build.gradle",
            format!(
                "def a = 'https://h.test/{long}'\n{}",
                "b = a\n".repeat(20_000)
            ),
        ),
        (
            ".npmrc",
            format!(
                "username={}\n{}",
                long.repeat(100),
                "_password=b\n".repeat(20_000)
            ),
        ),
        ("build.gradle", "+".repeat(600_000)),
    ] {
        home(&[(name, &text)])
            .run(&[])
            .exits(1)
            .says("too many values");
    }
}

#[test]
fn the_projects_files_share_one_size_limit() {
    let mut home = home(&[("a.sln", "")]);
    let filler = format!(
        "<configuration><!--{}--></configuration>",
        "a".repeat(12 * 1024 * 1024)
    );
    home.file("~/work/app/filler", &filler);
    for folder in 0..100 {
        home.link(&format!("~/work/app/{folder}/nuget.config"), "../filler");
    }
    assert_eq!(home.report(&[]).loud().len(), 97);
}
