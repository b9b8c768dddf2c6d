//! Describes the caches that a client must write to, and how to replace them when the sandbox makes
//! them read-only.

/// A folder that a client must write to in order to install. If the user's folder is read-only, the
/// client gets one among the repository's caches.
pub struct Cache {
    /// The cache's name in reports.
    pub title: &'static str,
    /// The environment variables that relocate the cache, highest priority first, each with the
    /// subpath appended to its value.
    pub variables: &'static [(&'static str, &'static str)],
    /// The config key that relocates the cache.
    pub setting: &'static str,
    /// The cache's default location on Linux, relative to the home folder.
    pub on_linux: &'static str,
    pub on_macos: &'static str,
    /// The subfolder that the client writes to. Empty if it writes to the whole cache.
    pub written: &'static str,
    /// Whether the folder also holds the client's config files, so that relocating it would
    /// relocate them too.
    pub holds_sources: bool,
    /// Whether only some client versions need this cache. If so, it is reported only together with
    /// another cache.
    pub is_for_some_versions: bool,
    /// The name of the replacement folder among the repository's caches.
    pub folder: &'static str,
    /// Whether the first of `variables` is exported to point the client at the replacement. If not,
    /// wrappers or the client's own module do that.
    pub is_exported: bool,
    /// Wrapper scripts, and a variable that is set only in them because it would disturb other
    /// programs.
    pub in_wrappers: Option<(&'static [&'static str], &'static str)>,
    /// Patterns for the entries of the user's cache that are symlinked into the replacement.
    pub links: &'static [&'static str],
    /// Whether to keep the user's read-only cache when the network is off. The client can work from
    /// that cache, but cannot use all of it beside another.
    pub is_for_downloads: bool,
    pub quirk: Quirk,
}

/// An extra step that some clients need when their cache is replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Quirk {
    None,
    /// A second variable, which is pointed at this subfolder of the new cache.
    AlsoMoves(&'static str, &'static str),
    /// A variable and value that disable a secondary cache which cannot be relocated.
    TurnsOff(&'static str, &'static str),
    /// An extra pattern to symlink, except when the workdir is below the cache's parent. There the
    /// client finds the files itself and would read them twice.
    LinksFromElsewhere(&'static str),
    /// The variable that names the user's cache as a read-only fallback.
    Fallback(&'static str),
    /// The client finds another location itself, unless its cache exists and cannot be opened.
    OnlyIfForbidden,
    /// The name and shell lines of a wrapper that copies the cache entries which cannot be
    /// symlinked. `$caches` is the repository's cache folder and `$users` is the user's cache.
    Copies(&'static str, &'static str),
    /// Wrappers for the only commands that create symlinks in the cache, and the shell lines that
    /// point them at `$caches`. Other commands can then use a folder that forbids symlinks.
    LinkingCommands(&'static [&'static str], &'static str),
    /// A file in the project that names the cache, and ties the installed packages to it.
    NamedIn(&'static str),
}

impl Cache {
    /// Creates a cache whose default location is `usual` in the home folder, and whose replacement
    /// is `folder` among the repository's caches.
    pub const fn new(title: &'static str, usual: &'static str, folder: &'static str) -> Self {
        Self {
            title,
            variables: &[],
            setting: "",
            on_linux: usual,
            on_macos: usual,
            written: "",
            holds_sources: false,
            is_for_some_versions: false,
            folder,
            is_exported: true,
            in_wrappers: None,
            links: &[],
            is_for_downloads: false,
            quirk: Quirk::None,
        }
    }

    /// Describes `/tmp` as a cache to replace, because nono lets commands write it but not read it.
    /// `TMPDIR` is set only in the wrapper scripts `wrappers`, such as `bin/go`, because the
    /// replacement's long path would push other programs past the socket path limit.
    pub const fn temporary(wrappers: &'static [&'static str]) -> Self {
        Self {
            variables: &[("TMPDIR", "")],
            is_exported: false,
            in_wrappers: Some((wrappers, "TMPDIR")),
            ..Self::new("temporary folder", "/tmp", "tmp")
        }
    }
}
