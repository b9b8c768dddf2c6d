//! Lexical path operations that never access the file system.

use std::path::{Component, Path, PathBuf};

/// The initial capacity of a path buffer, enough for most paths to avoid reallocation.
const USUAL_LENGTH: usize = 112;

/// Removes `.`, `..` and doubled or trailing slashes from an absolute path.
pub fn clean(path: &Path) -> PathBuf {
    joined(Path::new("/"), path.components())
}

/// Appends components to a normalised folder path, resolving `.` and `..` lexically.
pub fn joined<'a>(folder: &Path, components: impl Iterator<Item = Component<'a>>) -> PathBuf {
    let mut path = PathBuf::with_capacity(USUAL_LENGTH);
    path.push(folder);
    for component in components {
        match component {
            Component::ParentDir => _ = path.pop(),
            Component::CurDir => {}
            other => path.push(other),
        }
    }
    path
}

/// The rest of `path`, if it is `folder` or lies below it.
pub fn below<'a>(folder: &Path, path: &'a Path) -> Option<&'a Path> {
    path.strip_prefix(folder).ok()
}

/// Whether `path` is `folder` or lies below it.
pub fn covers(folder: &Path, path: &Path) -> bool {
    path.starts_with(folder)
}

/// Replaces the prefix `from` of `path` with `to`. Returns `None` if `path` is not below `from`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    below(from, path).map(|rest| clean(&to.join(rest)))
}

/// Formats a path for display, with `~` for the home folder.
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
    fn covers_compares_whole_path_components() {
        assert!(covers(Path::new("/a/b"), Path::new("/a/b/c")));
        assert!(covers(Path::new("/"), Path::new("/a")));
        assert!(!covers(Path::new("/a/b"), Path::new("/a/bc")));
    }

    #[test]
    fn cleaning_stops_at_the_root() {
        assert_eq!(clean(Path::new("/a/../../b//./c/")).as_os_str(), "/b/c");
    }
}
