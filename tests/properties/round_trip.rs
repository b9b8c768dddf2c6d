//! Tests that a projected file, when read as a source, gives the same mappings and the same
//! projection again.

use proptest::collection::vec;

use crate::holds;
use crate::support::in_memory::{HIDING, run};

/// A template for a registry file whose projection has the same format.
pub struct Shape {
    pub source: &'static str,
    pub projected: &'static str,
    pub start: &'static str,
    /// The text of one registry entry, with `{n}` for its number and `{url}` for its URL.
    pub item: &'static str,
    pub end: &'static str,
}

#[rustfmt::skip]
pub const SHAPES: &[Shape] = &[
    Shape { source: ".npmrc", projected: "npmrc", start: "", item: "@s{n}:registry=\"{url}\"\n", end: "" },
    Shape { source: ".yarnrc.yml", projected: "yarnrc.yml", start: "npmScopes:\n", item: "  s{n}: {npmRegistryServer: \"{url}\"}\n", end: "" },
    Shape { source: ".config/pip/pip.conf", projected: "pip.conf", start: "[global]\nextra-index-url =\n", item: "  {url}\n", end: "" },
    Shape { source: ".config/uv/uv.toml", projected: "config-dir/uv/uv.toml", start: "", item: "[[index]]\nname = \"s{n}\"\nurl = \"{url}\"\n", end: "" },
    Shape { source: ".config/go/env", projected: "go.env", start: "GOPROXY=", item: "{url}|", end: "direct\n" },
    Shape { source: ".bundle/config", projected: "bundle-config", start: "", item: "BUNDLE_MIRROR__S{n}__TEST: \"{url}\"\n", end: "" },
    Shape { source: ".gemrc", projected: "gemrc", start: ":sources:\n", item: "- \"{url}\"\n", end: "" },
    Shape { source: ".condarc", projected: "condarc.yml", start: "channels:\n", item: "- \"{url}\"\n", end: "" },
    Shape { source: ".gradle/init.gradle", projected: "init.gradle", start: "", item: "maven { url \"{url}\" }\n", end: "" },
    Shape {
        source: ".m2/settings.xml", projected: "maven/settings.xml", start: "<settings><mirrors>",
        item: "<mirror><id>s{n}</id><mirrorOf>r{n}</mirrorOf><url>{url}</url></mirror>", end: "</mirrors></settings>",
    },
    Shape {
        source: ".nuget/NuGet/NuGet.Config", projected: "NuGet.Config", start: "<configuration><packageSources>",
        item: "<add key=\"s{n}\" value=\"{url}\"/>", end: "</packageSources></configuration>",
    },
];

impl Shape {
    pub fn text(&self, urls: &[String]) -> String {
        let items = urls.iter().enumerate().map(|(n, url)| {
            self.item
                .replace("{n}", &n.to_string())
                .replace("{url}", url)
        });
        [self.start, &items.collect::<String>(), self.end].concat()
    }

    /// Runs `--project` on `text`. Returns the host and scopes of each projected mapping, in order,
    /// and the projected file.
    pub fn project(&self, text: &str) -> (Vec<String>, Option<String>) {
        let outputs = run(
            &[(self.source, text.as_bytes())],
            HIDING.as_bytes(),
            &["--json", "--project", "/dir"],
        );
        let report: serde_json::Value = serde_json::from_str(&outputs.report).unwrap();
        let mappings = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["id"] == "mapping-hidden" && finding["projected"] == true);
        let file = outputs
            .files
            .into_iter()
            .find(|(name, _)| *name == self.projected);
        (
            mappings
                .map(|finding| format!("{} {}", finding["host"], finding["scopes"]))
                .collect(),
            file.map(|(_, content)| content),
        )
    }
}

#[test]
fn a_projected_file_has_the_same_mappings_as_its_source() {
    let url =
        "https?://[a-z]{1,8}\\.acme\\.test(:[1-9][0-9]{3})?(/[a-z]{2,8}(-[a-z]{2,6})?){0,4}/?";
    for shape in SHAPES {
        holds(24, vec(url, 1..6), |urls| {
            let (mappings, projection) = shape.project(&shape.text(&urls));
            let projection = projection.unwrap();
            let places: Vec<Option<usize>> = urls
                .iter()
                .map(|url| projection.find(url.trim_end_matches('/')))
                .collect();
            assert!(
                places.iter().all(Option::is_some),
                "{}: {urls:?} against {projection}",
                shape.source
            );
            assert_eq!(
                shape.project(&projection),
                (mappings, Some(projection.clone())),
                "{}",
                shape.source
            );
        });
    }
}
