//! Path arithmetic that never touches the disk.

use std::path::{Component, Path, PathBuf};

/// Removes `.`, `..` and doubled or trailing slashes from an absolute path.
pub fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::from("/");
    for component in path.components() {
        match component {
            Component::Normal(name) => cleaned.push(name),
            Component::ParentDir => _ = cleaned.pop(),
            _ => {}
        }
    }
    cleaned
}

/// The rest of `path`, if it is `folder` or lies below it.
pub fn below<'a>(folder: &Path, path: &'a Path) -> Option<&'a Path> {
    path.strip_prefix(folder).ok()
}

/// Whether `path` is `folder` or lies below it.
pub fn covers(folder: &Path, path: &Path) -> bool {
    path.starts_with(folder)
}

/// Where `path` is when its ancestor `from` is seen at `to`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    below(from, path).map(|rest| clean(&to.join(rest)))
}

/// The path as people write it, with `~` for the home.
pub fn abbreviate(home: &Path, path: &Path) -> String {
    match below(home, path) {
        Some(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
        Some(rest) if home != Path::new("/") => format!("~/{}", rest.display()),
        _ => path.display().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn covering_goes_by_whole_names() {
        assert!(covers(Path::new("/a/b"), Path::new("/a/b/c")));
        assert!(covers(Path::new("/"), Path::new("/a")));
        assert!(!covers(Path::new("/a/b"), Path::new("/a/bc")));
    }

    #[test]
    fn cleaning_stops_at_the_root() {
        assert_eq!(clean(Path::new("/a/../../b//./c/")).as_os_str(), "/b/c");
    }
}
