//! Restores the files that `--fix` of 0.3.0 saved, for upgrade tests.
//!
//! Each archive in `tests/released/0.3.0/fixed` holds the original profile (`before`), and then
//! every file that the release wrote, each below a line `==> PATH`. `«TEXT»` stands for the SHA-256
//! of a text that differs between homes.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Home;

/// Writes the files that 0.3.0 saved for `sandbox` into `home`, with the `~/.npmrc` that they were
/// made from. Returns the profile's text from before `--fix`.
pub fn restore(home: &mut Home, sandbox: &str, has_token: bool, host: &str, tools: &str) -> String {
    let suffix = if has_token { "-token" } else { "" };
    let name = format!("tests/released/0.3.0/fixed/{sandbox}{suffix}.txt");
    let archive = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap();
    let mut archive = home
        .fill(&archive)
        .replace("<ROOT>", home.root().to_str().unwrap())
        .replace("<HOST>", host)
        .replace("<TOOLS>", tools);
    while let Some((head, tail)) = archive.rsplit_once('«') {
        let (text, rest) = tail.split_once('»').unwrap();
        let digest = String::from_iter(
            Sha256::digest(text)
                .iter()
                .map(|byte| format!("{byte:02x}")),
        );
        archive = format!("{head}{digest}{rest}");
    }
    let mut files = archive
        .split("==> ")
        .skip(1)
        .map(|file| file.split_once('\n').unwrap());
    let (_, before) = files.next().unwrap();
    for (path, text) in files {
        home.file(path, text);
    }
    let mut npmrc = format!("@acme:registry=https://{host}/npm/\n");
    if has_token {
        npmrc += &format!("//{host}/:_authToken=SECRETfile\n");
    }
    home.file("~/.npmrc", &npmrc);
    before.to_owned()
}
