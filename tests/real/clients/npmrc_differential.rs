//! Tests that the tool and `npm config get` read the same mappings from generated npmrc files.

use crate::rig::stage::Stage;

const SEED: u64 = 0x5EED;
const FILES: usize = 40;
/// The number of scopes in each file. npm is slow to start, so each file has many.
const SCOPES: usize = 16;

/// A xorshift random number generator.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 16) as usize % limit
    }

    /// Picks a random choice. The first is picked at least half of the time, so that most lines have few
    /// oddities.
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(2) * self.below(choices.len())]
    }
}

fn line(dice: &mut Dice, number: usize) -> String {
    if dice.below(8) == 0 {
        return dice
            .pick(&[
                "",
                " [indented]",
                "[commented] ; x",
                "# @s0:registry=x",
                "word",
                "=",
                "[section]",
                "[]",
            ])
            .into();
    }
    let scope = dice.below(SCOPES + 1);
    let key = match scope {
        SCOPES => dice.pick(&["registry", "REGISTRY"]).to_owned(),
        _ => dice
            .pick(&[
                "@s%:registry",
                "@${LETTER}%:registry",
                "@S%:registry",
                "@s%:Registry",
            ])
            .into(),
    };
    let key = dice
        .pick(&["%", "\"%\"", "'%'", " \t%", ";%", " #%", "% ;x"])
        .replace('%', &key.replace('%', &scope.to_string()));
    let url = dice.pick(&[
        "https://h%.acme.test/npm/",
        "https://h%.acme.test",
        "http://h%.acme.test:4873/a/b",
        "https://${HOST}/%/",
        "https://h%.acme.test${UNSET?}/",
        "${WHOLE}",
    ]);
    let value = dice.pick(&[
        "%",
        "\"%\"",
        "'%'",
        "% ; note",
        "%# note",
        "%;x=y",
        "\"%\" ; note",
        "% \t",
        "'\"%\"'",
        "\"%",
    ]);
    let equals = dice.pick(&["=", " = ", "\t=", "=\t "]);
    format!(
        "{key}{equals}{}",
        value.replace('%', &url.replace('%', &number.to_string()))
    )
}

fn file(dice: &mut Dice) -> String {
    let start = dice.pick(&["", "\u{FEFF}"]).to_owned();
    (0..2 * SCOPES).fold(start, |text, number| {
        text + &line(dice, number) + dice.pick(&["\n", "\r\n", "\r"])
    })
}

#[test]
fn the_mappings_are_those_that_npm_reads() {
    let mut stage = Stage::with(&["npm", "node"]);
    stage
        .set("LETTER", "s")
        .set("HOST", "named.acme.test")
        .set("WHOLE", "https://whole.acme.test/x/");
    let keys: Vec<String> = (0..SCOPES)
        .map(|scope| format!("@s{scope}:registry"))
        .chain(["registry".into()])
        .collect();
    let (mut dice, mut compared) = (Dice(SEED), 0);
    for _ in 0..FILES {
        let text = file(&mut dice);
        stage
            .file("~/.npmrc", &text)
            .option("--no-fail-closed")
            .report();
        let run = stage.outside(&format!(
            "npm config get --no-update-notifier {}",
            keys.join(" ")
        ));
        // The tool refuses a value that is not a URL, such as one that kept its quotes.
        let urls = run
            .exits(0)
            .stdout
            .lines()
            .filter(|line| line.contains("=http") && line.contains(".acme.test"));
        let mut by_npm: Vec<String> = urls
            .map(|line| format!("{}/", line.trim_end_matches('/')))
            .collect();
        let projection = stage.home.projection();
        let mut by_tool: Vec<&str> = projection
            .lines()
            .filter(|line| keys.iter().any(|key| line.starts_with(key)))
            .collect();
        by_npm.sort();
        by_tool.sort();
        assert_eq!(by_tool, by_npm, "{text:?}");
        compared += by_npm.len();
    }
    assert!(
        compared > 4 * FILES,
        "only {compared} mappings were compared"
    );
}
