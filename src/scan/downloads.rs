//! Finds a package download URL in the project's lock files, for `--online` to request.
//!
//! Guarantee: the URL is under the registry's own URL, so a lock file cannot send the login
//! elsewhere.

use url::Url;

use super::{Outside, Project};
use crate::text::encoding::percent_decode;

const MAX_BYTES: usize = 4 * 1024 * 1024;
const MAX_CANDIDATES: usize = 256;
const MAX_URL_BYTES: usize = 2048;
const ARCHIVES: [&str; 6] = [".tgz", ".whl", ".tar.gz", ".zip", ".conda", ".tar.bz2"];

impl Outside<'_> {
    /// The first download URL in the lock files that is under `base`, which must end in a slash.
    pub fn download_below(&self, base: &str, lock_files: &[&str]) -> Option<String> {
        let project = Project::new(self.machine, &[]);
        let mut texts = lock_files
            .iter()
            .flat_map(|name| project.heads(name, MAX_BYTES));
        texts.find_map(|text| {
            let words = text.split(|c: char| c.is_whitespace() || "\"',#{}".contains(c));
            let below = words.filter(|word| word.starts_with(base) && word.len() <= MAX_URL_BYTES);
            below
                .take(MAX_CANDIDATES)
                .find_map(|word| download(word, base))
        })
    }
}

/// Returns the URL if it is a package download under `base`. The project chose the URL and the
/// request carries a login, so anything that could escape the registry's path is rejected.
fn download(word: &str, base: &str) -> Option<String> {
    let rest = percent_decode(&word[base.len()..]);
    let is_plain = rest
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/@._-+~!".contains(c))
        && !rest.contains("..");
    let is_download =
        ARCHIVES.iter().any(|ending| rest.ends_with(ending)) || rest.starts_with("download/");
    let url = String::from(Url::parse(word).ok()?);
    (is_plain && is_download && url.starts_with(base)).then_some(url)
}
