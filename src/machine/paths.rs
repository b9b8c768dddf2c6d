//! Path arithmetic that never touches the disk. It works on bytes, since `Path::components` would be a tenth of a run.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Removes `.`, `..` and doubled or trailing slashes from an absolute path.
pub fn clean(path: &Path) -> PathBuf {
    let mut cleaned = Vec::with_capacity(bytes(path).len());
    for name in bytes(path).split(|&byte| byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." => cleaned.truncate(cleaned.iter().rposition(|&byte| byte == b'/').unwrap_or(0)),
            _ => [b"/", name]
                .iter()
                .for_each(|part| cleaned.extend_from_slice(part)),
        }
    }
    if cleaned.is_empty() {
        "/".into()
    } else {
        OsString::from_vec(cleaned).into()
    }
}

/// `Path::join`, in one allocation.
pub fn join(folder: &Path, relative: &str) -> PathBuf {
    let mut joined = PathBuf::with_capacity(bytes(folder).len() + 1 + relative.len());
    joined.extend([folder, Path::new(relative)]);
    joined
}

/// What comes before the last slash of an absolute path. The root has none.
pub fn parent(path: &Path) -> Option<&Path> {
    let slash = bytes(path)
        .iter()
        .rposition(|&byte| byte == b'/')
        .filter(|_| bytes(path) != b"/")?;
    Some(Path::new(OsStr::from_bytes(&bytes(path)[..slash.max(1)])))
}

/// `Path::to_string_lossy`, which is slow on valid text.
pub fn text(path: &Path) -> Cow<'_, str> {
    path.to_str()
        .map_or_else(|| path.to_string_lossy(), Cow::Borrowed)
}

/// The rest of `path`, if it is `folder` or lies below it. Both must be clean.
pub fn below<'a>(folder: &Path, path: &'a Path) -> Option<&'a Path> {
    let rest = match bytes(path).strip_prefix(bytes(folder))? {
        [b'/', rest @ ..] => rest,
        rest if rest.is_empty() || bytes(folder) == b"/" => rest,
        _ => return None,
    };
    Some(Path::new(OsStr::from_bytes(rest)))
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// Whether `path` is `folder` or lies below it. Both must be clean.
#[inline(always)]
pub fn covers(folder: &Path, path: &Path) -> bool {
    // Most folders differ from the path in their last byte, which is cheaper to see than a whole comparison.
    bytes(folder).last() == bytes(path).get(bytes(folder).len().wrapping_sub(1))
        && below(folder, path).is_some()
}

/// Where `path` is when its ancestor `from` is seen at `to`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    below(from, path).map(|rest| clean(&to.join(rest)))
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
    fn parents_end_at_the_root() {
        let parents: Vec<&Path> =
            std::iter::successors(Some(Path::new("/a/b")), |path| parent(path)).collect();
        assert_eq!(parents, ["/a/b", "/a", "/"]);
    }

    #[test]
    fn cleaning_stops_at_the_root() {
        assert_eq!(clean(Path::new("/a/../../b//./c/")).as_os_str(), "/b/c");
    }
}
