//! A client that would skip an index gets no public one beside it, when everything is to fail closed.

use super::{NETRC, home, maven_settings, reading};

const PIP: &str = "~/.config/pip/pip.conf";

#[test]
fn pip_gets_the_index_with_no_login_in_pypis_place() {
    for (text, index, extra) in [
        (
            "extra-index-url = https://h.test/s",
            Some("https://h.test/s"),
            None,
        ),
        (
            "index-url = https://pypi.org/simple\nfind-links = https://h.test/s",
            Some("https://h.test/s"),
            None,
        ),
        (
            "extra-index-url = https://other.test/?k=SECRETtwo",
            Some("https://refused.invalid/"),
            None,
        ),
        (
            "index-url = https://h.test/s\nextra-index-url = https://pypi.org/simple",
            None,
            Some("https://h.test/s"),
        ),
    ] {
        let home = home(&[(PIP, &format!("[global]\n{text}\n")), NETRC]);
        let report = home.projected(&["--fail-closed"]);
        assert_eq!(
            (
                report.export("PIP_INDEX_URL"),
                report.export("PIP_EXTRA_INDEX_URL")
            ),
            (index, extra),
            "{text}"
        );
        assert!(!home.projection().contains("pypi.org"));
        assert_eq!(home.projected(&[]).export("PIP_INDEX_URL"), None);
    }
}

#[test]
fn so_it_does_when_only_the_login_is_hidden() {
    let mut home = home(&[
        (PIP, "[global]\nextra-index-url = https://h.test/s\n"),
        NETRC,
    ]);
    let report = home.profile(&reading(PIP)).projected(&["--fail-closed"]);
    assert_eq!(report.export("PIP_INDEX_URL"), Some("https://h.test/s"));
    let served = home.projected(&["--fail-closed", "--token", "ada@h.test=T"]);
    assert_eq!(served.export("PIP_INDEX_URL"), None);
}

#[test]
fn the_other_clients_that_skip_lose_their_public_registry_too() {
    let maven = maven_settings(
        "<servers><server><id>a</id><password>SECRETone</password></server></servers>\
<profiles><profile><id>p</id><repositories><repository><id>a</id><url>https://h.test/m</url></repository></repositories></profile></profiles>\
<activeProfiles><activeProfile>p</activeProfile></activeProfiles>",
    );
    for (file, text, closed) in [
        (
            "~/.config/uv/uv.toml",
            "index-strategy = 'unsafe-best-match'\n[[index]]\nurl = 'https://h.test/s'\n",
            "refused.invalid/\"\ndefault = true",
        ),
        (
            "~/.config/go/env",
            "GOPROXY=https://h.test|https://proxy.golang.org,direct\n",
            "GOPROXY=https://h.test\n",
        ),
        (
            "~/.gemrc",
            ":sources: ['https://rubygems.org', 'https://ada:SECRETone@h.test']\n",
            ":sources: [\"https://h.test\"]",
        ),
        ("~/.m2/settings.xml", &maven, "<mirrorOf>central</mirrorOf>"),
    ] {
        let home = home(&[(file, text), NETRC]);
        home.project(&[]);
        assert!(!home.projection().contains(closed), "{file}");
        home.project(&["--fail-closed"]);
        assert!(home.projection().contains(closed), "{}", home.projection());
    }
}
