//! Path arithmetic that never touches the disk.

use std::path::{Component, Path, PathBuf};

/// Removes `.`, `..` and doubled or trailing slashes from an absolute path.
pub fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = cleaned.pop(),
            other => cleaned.push(other),
        }
    }
    cleaned
}

/// Whether `path` is `folder` or lies below it. Both must be clean.
pub fn covers(folder: &Path, path: &Path) -> bool {
    let folder = folder.as_os_str().as_encoded_bytes();
    let rest = path.as_os_str().as_encoded_bytes().strip_prefix(folder);
    rest.is_some_and(|rest| folder == b"/" || rest.first().is_none_or(|&byte| byte == b'/'))
}

/// Where `path` is when its ancestor `from` is seen at `to`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    covers(from, path).then(|| to.components().chain(path.components().skip(from.components().count())).collect())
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
