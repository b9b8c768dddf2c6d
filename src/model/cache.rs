//! The folders that a client has to write, and how it gets others where the sandbox cannot.

/// Variables, each with a path below a folder.
type Variables = &'static [(&'static str, &'static str)];

/// A folder without which a client cannot install.
pub struct Cache {
    /// What a report calls it.
    pub title: &'static str,
    /// The variables that move it, strongest first, each with the path below its value.
    pub variables: Variables,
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
    pub own: OwnCache,
}

/// How a client gets a cache of the repository's own in the place of a read-only one.
pub struct OwnCache {
    /// Its name among the repository's caches.
    pub folder: &'static str,
    /// The variables that point the client there. With none, the client's own module does so.
    pub variables: Variables,
    /// Wrappers, and a variable that only they set because it would disturb other programs.
    pub in_wrappers: Option<(&'static [&'static str], &'static str)>,
    /// A variable and its value, which turn off a lesser cache that nothing moves.
    pub turns_off: Option<(&'static str, &'static str)>,
    /// Patterns for the entries of the user's cache that stay usable through links.
    pub links: &'static [&'static str],
    /// More patterns, for files that the client finds by itself from a workdir below the cache's
    /// parent. It would read them twice there.
    pub links_from_elsewhere: &'static [&'static str],
    /// The variable that names the user's cache as a second one to read.
    pub tail: Option<&'static str>,
    /// The client can work from the user's read-only cache, and cannot use all of it beside another.
    /// With the network off it therefore keeps the user's.
    pub is_for_downloads: bool,
    /// The client finds another place by itself, unless its cache is there and fails to open.
    pub is_for_forbidden: bool,
    /// A wrapper that copies from the user's cache what a symlink cannot stand for, and its lines.
    /// They find the repository's caches in `$caches` and the user's cache in `$users`.
    pub copying: Option<(&'static str, &'static str)>,
    /// For a cache in which only some commands make symlinks: their wrappers, and the lines that
    /// point those commands at `$caches`. The others can then use a folder that takes no symlink.
    pub linking_commands: Option<(&'static [&'static str], &'static str)>,
    /// A file in the project that names the cache, and ties the installed packages to it.
    pub named_in: Option<&'static str>,
}

impl Cache {
    pub const fn new(title: &'static str, usual: &'static str, own: OwnCache) -> Self {
        Self {
            title,
            variables: &[],
            setting: "",
            on_linux: usual,
            on_macos: usual,
            written: "",
            holds_sources: false,
            is_for_some_versions: false,
            own,
        }
    }

    /// `/tmp`, which nono lets a command write but not read. Only these wrappers get another, since
    /// its long path leaves other programs no room for the name of a socket.
    pub const fn temporary(wrappers: &'static [&'static str]) -> Self {
        let own = OwnCache {
            in_wrappers: Some((wrappers, "TMPDIR")),
            ..OwnCache::new("tmp", &[])
        };
        Self {
            variables: &[("TMPDIR", "")],
            ..Self::new("temporary folder", "/tmp", own)
        }
    }
}

impl OwnCache {
    pub const fn new(folder: &'static str, variables: Variables) -> Self {
        Self {
            folder,
            variables,
            in_wrappers: None,
            turns_off: None,
            links: &[],
            links_from_elsewhere: &[],
            tail: None,
            is_for_downloads: false,
            is_for_forbidden: false,
            copying: None,
            linking_commands: None,
            named_in: None,
        }
    }
}
