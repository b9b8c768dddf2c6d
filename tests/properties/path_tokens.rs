//! Tests how many tokens in URL paths are detected, and that ordinary URLs are not mistaken for
//! tokens. `--nocapture` prints the figures of `docs/development.md`.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use registry_preflight::machine::Environment;
use registry_preflight::machine::raw::RawVariables;
use registry_preflight::secret::scrub;
use registry_preflight::secret::template::Syntax;

const EACH: usize = 2000;

/// Kinds of token. Each has a name, a URL with `{alphabet:length}` for random text, and the minimum
/// number per thousand that must be detected.
#[rustfmt::skip]
const TOKENS: &[(&str, &str, usize)] = &[
    ("npm", "https://h.test/npm_{base62:36}/", 1000),
    ("GitHub", "https://h.test/ghp_{base62:36}/", 1000),
    ("GitLab", "https://h.test/glpat-{base64:20}/", 1000),
    ("PyPI", "https://h.test/pypi-AgEIcHlwaS5vcmc{base64:120}/", 1000),
    ("RubyGems", "https://h.test/rubygems_{hex:48}/", 1000),
    ("Artifactory", "https://h.test/cmVmdGtu{base62:56}/", 1000),
    ("Nexus", "https://h.test/NpmToken.{guid}/", 1000),
    ("NuGet", "https://h.test/oy2{base32:43}/", 1000),
    ("JWT", "https://h.test/eyJ{base64:33}.eyJ{base64:60}.{base64:43}/", 1000),
    ("Gemfury", "https://npm-proxy.fury.io/{base64:20}/acme/", 1000),
    ("Cloudsmith", "https://dl.cloudsmith.io/{base62:16}/acme/repo/", 1000),
    ("conda", "https://h.test/t/ac-{guid}/main", 1000),
    ("Azure DevOps, 52 of base32", "https://h.test/{base32:52}/", 995),
    ("32 hex digits", "https://h.test/{hex:32}/", 1000),
    ("32 letters and digits", "https://h.test/{base62:32}/", 995),
    ("20 of base64url", "https://h.test/{base64:20}/", 990),
    ("20 letters and digits", "https://h.test/{base62:20}/", 990),
    ("20 letters", "https://h.test/{base52:20}/", 990),
    ("20 lower-case letters and digits", "https://h.test/{base36:20}/", 990),
    ("20 lower-case letters", "https://h.test/{base26:20}/", 930),
    ("18 of base64url", "https://h.test/{base64:18}/", 980),
    ("18 letters and digits", "https://h.test/{base62:18}/", 980),
    ("18 letters", "https://h.test/{base52:18}/", 980),
    ("18 lower-case letters and digits", "https://h.test/{base36:18}/", 980),
    ("16 letters and digits", "https://h.test/{base62:16}/", 980),
    ("a name, then 24 letters and digits", "https://h.test/{name}-{base62:24}/", 980),
];

/// Each vendor's URL patterns that hold no token. `{name}` stands for a typical project or
/// repository name.
#[rustfmt::skip]
const ORDINARY: &[(&str, &[&str])] = &[
    ("Artifactory", &["https://acme.jfrog.io/artifactory/api/npm/{name}/", "https://h.test/artifactory/api/pypi/{name}/simple"]),
    ("Nexus", &["https://h.test/repository/{name}/", "https://h.test/nexus/content/groups/{name}/"]),
    ("GitLab", &["https://h.test/api/v4/projects/{digit:8}/packages/npm/", "https://h.test/api/v4/groups/{name}%2F{name}/-/packages/maven"]),
    ("GitHub", &["https://npm.pkg.github.com/{name}", "https://maven.pkg.github.com/{name}/{name}"]),
    ("Azure Artifacts", &[
        "https://pkgs.dev.azure.com/{name}/{guid}/_packaging/{guid}/npm/registry/",
        "https://pkgs.dev.azure.com/{name}/{name}/_packaging/{name}@Local/nuget/v3/index.json",
        "https://acme.pkgs.visualstudio.com/_packaging/{guid}%40Release/pypi/simple/",
    ]),
    ("CodeArtifact", &["https://acme-{digit:12}.d.codeartifact.eu-west-1.amazonaws.com/npm/{name}/"]),
    ("Google Artifact Registry", &["https://europe-west4-npm.pkg.dev/{name}-{digit:6}/{name}/"]),
    ("Verdaccio", &["http://localhost:4873/", "https://h.test/{name}/@acme/"]),
];

/// Words from which repository names are generated. The list is model-written, from the vendors'
/// documentation and common naming habits.
const WORDS: &str = "npm pypi maven nuget cargo gems go conda libs release releases snapshot snapshots virtual local remote hosted \
    proxy group public private internal external shared platform team core infra frontend backend mobile data ml ai web api sdk \
    prod dev staging test qa ci cd cache mirror packages artifacts registry thirdparty 3rdparty engineering research payments \
    analytics scripts python java dotnet js ts k8s s3 ec2 e2e b2b i18n py311 jdk17 net8 v2 v3 x86 arm64 el9 2024 2026 eu us \
    acme contoso tngtech northwind rhythm vpc sre crm hr gcp aws stdlib pkgs builds workflow quickstart";

fn draw<S: Strategy>(strategy: &S, runner: &mut TestRunner) -> S::Value {
    strategy.new_tree(runner).unwrap().current()
}

fn is_refused(url: &str) -> bool {
    scrub(
        url,
        Syntax::None,
        Environment::default().for_templates(),
        &|_| false,
    )
    .url
    .is_err()
}

/// Replaces each `{…}` in a URL template with random text of that kind.
fn fill(template: &str, runner: &mut TestRunner) -> String {
    const BASE64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let Some((before, (hole, after))) = template
        .split_once('{')
        .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return template.to_owned();
    };
    let value = match hole.split_once(':') {
        Some((alphabet, length)) => {
            let alphabet = match alphabet {
                "digit" => &BASE64[52..62],
                "hex" => "0123456789abcdef",
                "base32" => "abcdefghijklmnopqrstuvwxyz234567",
                "base26" => &BASE64[26..52],
                "base36" => &BASE64[26..62],
                "base52" => &BASE64[..52],
                "base62" => &BASE64[..62],
                _ => BASE64,
            };
            let characters = proptest::sample::select(alphabet.chars().collect::<Vec<_>>());
            (0..length.parse().unwrap())
                .map(|_: u32| draw(&characters, runner))
                .collect()
        }
        None if hole == "guid" => fill("{hex:8}-{hex:4}-{hex:4}-{hex:4}-{hex:12}", runner),
        None => draw(&name(), runner),
    };
    [before, &value, &fill(after, runner)].concat()
}

#[test]
fn tokens_in_url_paths_are_detected() {
    let mut runner = TestRunner::deterministic();
    for (name, template, per_thousand) in TOKENS {
        let caught = (0..EACH)
            .filter(|_| is_refused(&fill(template, &mut runner)))
            .count();
        println!("{name}: {caught} of {EACH} caught");
        assert!(caught * 1000 >= EACH * per_thousand, "{name}");
    }
}

fn name() -> impl Strategy<Value = String> {
    let words = proptest::collection::vec(
        proptest::sample::select(WORDS.split(' ').collect::<Vec<_>>()),
        1..6,
    );
    let capital = |word: &&str| word[..1].to_uppercase() + &word[1..];
    (words, 0..9).prop_map(move |(words, style)| match style {
        0..=2 => words.join("-"),
        3 => words.join("_"),
        4 => words.iter().map(capital).collect::<Vec<_>>().join("."),
        5 => words.iter().take(3).map(capital).collect(),
        6 => words.join("_").to_uppercase(),
        7 => String::from_iter(words.iter().take(2).map(capital)) + "-" + &words.join("-"),
        _ => words[..words.len().min(3)].concat(),
    })
}

#[test]
fn ordinary_urls_are_kept() {
    let mut runner = TestRunner::deterministic();
    for (vendor, templates) in ORDINARY {
        let urls = templates
            .iter()
            .cycle()
            .take(EACH)
            .map(|template| fill(template, &mut runner));
        let refused: Vec<String> = urls.filter(|url| is_refused(url)).collect();
        println!("{vendor}: {} of {EACH} refused", refused.len());
        assert!(refused.is_empty(), "{refused:#?}");
    }
}
