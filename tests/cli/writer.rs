//! Tests how files are written to and removed from the `--project` folder.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::{MAPPING, with_npmrc};

const MIRROR: &str = "<settings><mirrors><mirror><id>a</id><mirrorOf>*</mirrorOf><url>https://m.test/</url></mirror></mirrors></settings>";

#[test]
fn files_are_read_only_and_rewritten_only_on_a_change() {
    let mut home = with_npmrc(&[MAPPING]);
    let file = home.path("~/.cache/rp/npmrc");
    home.project(&[]).exits(0);
    let first = fs::metadata(&file).unwrap();
    assert_eq!(first.permissions().mode() & 0o777, 0o444);
    home.project(&[]).exits(0);
    assert_eq!(fs::metadata(&file).unwrap().ino(), first.ino());
    home.file("~/.npmrc", "@b:registry=https://b.test/")
        .project(&[])
        .exits(0);
    assert_ne!(fs::metadata(&file).unwrap().ino(), first.ino());
}

#[test]
fn files_written_by_the_first_release_are_replaced_or_removed() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file(
        "~/.cache/rp/npmrc",
        "# Written by registry-preflight as npmrc (rebuilt at each run)\nold=1\n",
    );
    home.file(
        "~/.cache/rp/maven/settings.xml",
        "<!-- Written by registry-preflight as maven/settings.xml (rebuilt at each run) -->\n",
    );
    home.project(&[]).exits(0);
    assert!(home.projection().contains(MAPPING) && !home.path("~/.cache/rp/maven").exists());
}

#[test]
fn a_foreign_file_stops_the_run_before_any_change() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file("~/.m2/settings.xml", MIRROR)
        .file("~/.cache/rp/maven/settings.xml", "mine");
    assert_eq!(
        home.project(&[]).exits(2).says("did not create it").stdout,
        "false;\n"
    );
    assert_eq!(home.projection(), "mine");
}

#[test]
fn files_that_the_tool_did_not_write_are_never_removed() {
    let mut home = with_npmrc(&[MAPPING]);
    home.project(&[]).exits(0);
    let copy = home.read("~/.cache/rp/npmrc");
    home.file("~/.cache/rp/pip.conf", &copy)
        .file("~/.npmrc", "")
        .project(&[])
        .exits(0);
    assert_eq!(home.projection(), copy);
}

#[test]
fn no_symlink_in_the_projection_folder_is_followed() {
    for (link, target) in [
        ("npmrc", "<HOME>/outside/file"),
        ("maven", "<HOME>/outside"),
    ] {
        let mut home = with_npmrc(&[MAPPING]);
        home.file("~/.m2/settings.xml", MIRROR)
            .file("~/outside/keep", "")
            .link(&format!("~/.cache/rp/{link}"), target)
            .project(&[])
            .exits(2);
        assert_eq!(fs::read_dir(home.path("~/outside")).unwrap().count(), 1);
    }
}

#[test]
fn the_config_home_for_bun_links_to_the_real_one() {
    let mut home = with_npmrc(&[MAPPING]);
    home.file("~/.config/git/config", "mine")
        .file("~/.config/gone/x", "")
        .project(&["--client", "bun"])
        .exits(0);
    fs::remove_dir_all(home.path("~/.config/gone")).unwrap();
    home.project(&["--client", "bun"]).exits(0);
    assert_eq!(home.read("~/.cache/rp/config-home/git/config"), "mine");
    assert!(!home.path("~/.cache/rp/config-home/gone").is_symlink());
    home.project(&[]).exits(0);
    assert_eq!(home.read("~/.cache/rp/config-home/git/config"), "mine");
    home.file("~/.npmrc", "").project(&[]).exits(0);
    assert!(
        !home.path("~/.cache/rp/config-home").exists()
            && home.read("~/.config/git/config") == "mine"
    );
}
