//! The folders that a client has to write, and how it gets others where the sandbox cannot.

/// A folder without which a client cannot install. Where the user's is read-only, the client gets
/// one among the repository's caches.
pub struct Cache {
    /// What a report calls it.
    pub title: &'static str,
    /// The variables that move it, strongest first, each with the path below its value.
    pub variables: &'static [(&'static str, &'static str)],
    /// The key of the setting that moves it.
    pub setting: &'static str,
    /// Its usual place, from the home.
    pub on_linux: &'static str,
    pub on_macos: &'static str,
    /// The part of it that the client writes, where that is not all of it.
    pub written: &'static str,
    /// It is a home that has the client's own files too, which its variable would move with it.
    pub holds_sources: bool,
    /// Only some versions need it, so it is reported along with another cache or not at all.
    pub is_for_some_versions: bool,
    /// Its name among the repository's caches.
    pub folder: &'static str,
    /// Whether the first of `variables` is exported to point the client there. Otherwise wrappers
    /// or the client's own module do so.
    pub is_exported: bool,
    /// Wrappers, and a variable that only they set because it would disturb other programs.
    pub in_wrappers: Option<(&'static [&'static str], &'static str)>,
    /// Patterns for the entries of the user's cache that stay usable through links.
    pub links: &'static [&'static str],
    /// The client can work from the user's read-only cache, and cannot use all of it beside another.
    /// With the network off it therefore keeps the user's.
    pub is_for_downloads: bool,
    pub quirk: Quirk,
}

/// The one further thing that some clients need when their cache is replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Quirk {
    None,
    /// A second variable, which is pointed at this subfolder of the new cache.
    AlsoMoves(&'static str, &'static str),
    /// A variable and its value, which turn off a lesser cache that nothing moves.
    TurnsOff(&'static str, &'static str),
    /// One more pattern to link, for files that the client finds by itself from a workdir below
    /// the cache's parent. It would read them twice there.
    LinksFromElsewhere(&'static str),
    /// The variable that names the user's cache as a second one to read.
    Fallback(&'static str),
    /// The client finds another place by itself, unless its cache is there and fails to open.
    OnlyIfForbidden,
    /// A wrapper that copies from the user's cache what a symlink cannot stand for, and its lines.
    /// They find the repository's caches in `$caches` and the user's cache in `$users`.
    Copies(&'static str, &'static str),
    /// Only some commands make symlinks in the cache. These are their wrappers, and the lines that
    /// point those commands at `$caches`. The others can then use a folder that takes no symlink.
    LinkingCommands(&'static [&'static str], &'static str),
    /// A file in the project that names the cache, and ties the installed packages to it.
    NamedIn(&'static str),
}

impl Cache {
    /// A cache that is usually at `usual` in the home, and gets `folder` among the repository's.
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

    /// `/tmp`, which nono lets a command write but not read. Only these wrappers get another, since
    /// its long path leaves other programs no room for the name of a socket.
    pub const fn temporary(wrappers: &'static [&'static str]) -> Self {
        Self {
            variables: &[("TMPDIR", "")],
            is_exported: false,
            in_wrappers: Some((wrappers, "TMPDIR")),
            ..Self::new("temporary folder", "/tmp", "tmp")
        }
    }
}
