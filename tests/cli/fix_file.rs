//! Tests that `--fix` preserves the profile's links, permissions and attributes, or changes
//! nothing.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::fs::XattrFlags;

use crate::support::{BINARY, Home};
use crate::{MAPPING, with_npmrc};

const FILE: &str = "~/profile.yaml";
const PROFILE: &str = "network: {mode: filtered, allow_domain: [a.test]}\n";
const RECORDS: &str = "~/.local/state/registry-preflight/fixes";

fn home() -> Home {
    let mut home = with_npmrc(&[MAPPING]);
    home.profile(PROFILE);
    home
}

#[track_caller]
fn assert_fix_is_refused(home: &Home, reason: &str) {
    home.run(&["--fix"]).exits(2).says(reason);
    assert_eq!(home.read(FILE), PROFILE);
    assert_eq!(home.text_below(RECORDS), "");
}

fn attribute(home: &Home, name: &str) -> Option<Vec<u8>> {
    let mut value = [0_u8; 256];
    let length = rustix::fs::getxattr(home.path(FILE), name, &mut value[..]).ok()?;
    Some(value[..length].to_vec())
}

#[test]
fn a_hard_linked_profile_is_not_replaced() {
    let home = home();
    fs::hard_link(home.path(FILE), home.path("~/dotfiles.yaml")).unwrap();
    assert_fix_is_refused(&home, "hard link");
}

#[test]
fn a_read_only_profile_is_not_replaced() {
    let home = home();
    fs::set_permissions(home.path(FILE), Permissions::from_mode(0o444)).unwrap();
    assert_fix_is_refused(&home, "read-only");
    home.run(&["--fix", "--dry-run"]).exits(0).says("+++");
}

#[test]
fn an_extended_attribute_is_preserved() {
    let home = home();
    rustix::fs::setxattr(home.path(FILE), "user.note", b"mine", XattrFlags::empty()).unwrap();
    home.run(&["--fix"]).exits(0).says("Changed");
    assert_eq!(attribute(&home, "user.note").unwrap(), b"mine");
}

#[cfg(target_os = "linux")]
#[test]
fn an_acl_is_preserved_and_none_is_inherited_from_the_folder() {
    const ACL: &str = "system.posix_acl_access";
    // The owner and user 1234 may read and write, and the group and the others may not.
    let entries = [
        (1, 6, !0),
        (2, 6, 1234),
        (4, 0, !0),
        (16, 6, !0),
        (32, 0, !0),
    ];
    let words = entries.map(|(tag, rights, id): (u32, u32, u32)| [tag | rights << 16, id]);
    let words = [&[2], words.as_flattened()].concat();
    let acl: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    for (place, name, after) in [
        (FILE, ACL, Some(acl.clone())),
        ("~", "system.posix_acl_default", None),
    ] {
        let home = home();
        rustix::fs::setxattr(home.path(place), name, &acl, XattrFlags::empty()).unwrap();
        let mode = || home.path(FILE).metadata().unwrap().permissions().mode();
        let before = mode();
        home.run(&["--fix"]).exits(0).says("Changed");
        assert_eq!((attribute(&home, ACL), mode()), (after, before));
    }
}

/// A file size limit kills the process while it writes the new profile.
#[cfg(target_os = "linux")]
#[test]
fn a_kill_leaves_no_temporary_file() {
    let mut home = home();
    home.profile(&format!("# {}\n{PROFILE}", "long ".repeat(9000)));
    let run = home.shell("sh", "ulimit -c 0; ulimit -f 16; exec \"$BIN\" --fix");
    assert_eq!(run.status, None, "{}", run.said());
    let left = home.shell("sh", "find ~ -name '.registry-preflight-tmp-*'");
    assert_eq!(left.exits(0).stdout, "");
}

#[test]
fn concurrent_fixes_lose_no_successful_change() {
    for _ in 0..10 {
        let home = home();
        let runs = ["h1.test", "h2.test", "h3.test", "h4.test"].map(|host| {
            let mut command = home.command(BINARY);
            command.args(["--fix", "--allow-host", host]);
            let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
            (host, child.unwrap())
        });
        let outcomes = runs.map(|(host, mut child)| (host, child.wait().unwrap().success()));
        assert!(outcomes.iter().any(|(_, has_succeeded)| *has_succeeded));
        for (host, has_succeeded) in outcomes {
            assert_eq!(home.read(FILE).contains(host), has_succeeded, "{host}");
        }
    }
}
