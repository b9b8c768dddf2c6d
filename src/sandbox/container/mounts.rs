//! Parses a container's mounts, and maps host files to the paths at which they appear inside.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::machine::Machine;
use crate::sandbox::Rule;
use crate::text::paths::{clean, rebase};

/// The origin of a container's flags (command line, `devcontainer.json` or Compose file), which
/// decides how their values are expanded and how reports quote them.
pub(super) struct FlagSource<'a> {
    /// Expands placeholders such as `${localEnv:HOME}` in a flag's value.
    pub expand: &'a dyn Fn(&str) -> String,
    /// Builds the `Rule` that reports cite for a flag and its value.
    pub rule: &'a dyn Fn(&str, &str) -> Rule,
}

/// One bind mount, volume or tmpfs of a container.
pub(super) struct Mount {
    /// The host path of a bind mount. It is `None` for a volume or a tmpfs, which exposes no host
    /// files and hides whatever is under its target.
    source: Option<PathBuf>,
    /// The host path with symlinks resolved, which is what the engine mounts. Computed on first
    /// use.
    real_source: OnceCell<PathBuf>,
    pub target: PathBuf,
    pub is_writable: bool,
    pub rule: Rule,
}

impl Mount {
    pub fn bind(source: PathBuf, target: &str, rule: Rule) -> Self {
        Self {
            source: Some(source),
            is_writable: true,
            ..Self::empty(target, rule)
        }
    }

    pub fn empty(target: &str, rule: Rule) -> Self {
        Self {
            source: None,
            real_source: OnceCell::new(),
            target: clean(Path::new(target)),
            is_writable: false,
            rule,
        }
    }

    pub fn source(&self, machine: &Machine) -> Option<&Path> {
        let source = self.source.as_ref()?;
        let resolve = || machine.files.resolve(source);
        Some(self.real_source.get_or_init(resolve))
    }
}

/// All the mounts of a container, for looking up where a host file is visible inside.
pub(super) struct Mounts {
    machine: Rc<Machine>,
    all: Vec<Mount>,
}

impl Mounts {
    pub fn new(machine: Rc<Machine>) -> Self {
        let all = Vec::new();
        Self { machine, all }
    }

    pub fn add(&mut self, mount: Mount) {
        self.all.push(mount);
    }

    /// Adds the mount for a `-v SOURCE:TARGET:OPTIONS` value. A source that is not a path names a
    /// volume.
    pub fn add_volume(&mut self, flag: &str, text: &str, origin: &FlagSource<'_>) {
        let (rule, text) = ((origin.rule)(flag, text), (origin.expand)(text));
        let mut parts = text.split(':');
        let source = parts.next().unwrap_or_default();
        let mount = match parts.next() {
            Some(target) if source.starts_with(['/', '.']) => {
                let mut options = parts.flat_map(|options| options.split(','));
                Mount {
                    // With podman's `O` option, writes go to a temporary layer and never reach the
                    // host.
                    is_writable: !options.any(|option| ["ro", "O"].contains(&option)),
                    ..Mount::bind(self.machine.absolute(source), target, rule)
                }
            }
            target => Mount::empty(target.unwrap_or(source), rule),
        };
        self.add(mount);
    }

    /// Adds the mount for a `--mount` value such as `type=bind,source=…,target=…`, which is parsed
    /// as CSV.
    pub fn add_fields(&mut self, key: &str, text: &str, origin: &FlagSource<'_>) {
        let fields = csv_fields(text);
        let pairs = fields
            .iter()
            .map(|own| own.split_once('=').unwrap_or((own, "true")));
        self.add_pairs(key, pairs, origin);
    }

    pub fn add_pairs<'t>(
        &mut self,
        key: &str,
        pairs: impl Iterator<Item = (&'t str, &'t str)>,
        origin: &FlagSource<'_>,
    ) {
        let (mut kind, mut source, mut target, mut is_writable) = ("volume", "", "", true);
        for (name, value) in pairs {
            let is_on = !["false", "0"].contains(&value);
            match name.trim().to_ascii_lowercase().as_str() {
                "type" => kind = value,
                "source" | "src" => source = value,
                "target" | "dst" | "dest" | "destination" => target = value,
                "readonly" | "ro" => is_writable = !is_on,
                "rw" => is_writable = is_on,
                _ => {}
            }
        }
        let rule = (origin.rule)(key, source);
        let (source, target) = ((origin.expand)(source), (origin.expand)(target));
        self.add(match kind.eq_ignore_ascii_case("bind") {
            true => Mount {
                is_writable,
                ..Mount::bind(self.machine.absolute(source), &target, rule)
            },
            false => Mount::empty(&target, rule),
        });
    }

    /// Returns the innermost mount that contains the container path `inside`.
    pub fn at(&self, inside: &Path) -> Option<&Mount> {
        let above = self.iter().filter(|own| inside.starts_with(&own.target));
        above.max_by_key(|mount| mount.target.as_os_str().len())
    }

    /// Whether a new mount at `inside` would neither collide with an existing one nor create a
    /// folder on the host.
    pub fn is_free(&self, inside: &Path) -> bool {
        self.at(inside).is_none_or(|mount| {
            mount.target != inside && (mount.source.is_none() || mount.target == Path::new("/"))
        })
    }

    /// Returns each container path at which a host file's content is visible, with the mount that
    /// provides it.
    pub fn places(&self, path: &Path) -> Vec<(PathBuf, &Mount)> {
        // Limit the work: each path is compared with every mount, and a project's file may define
        // thousands.
        const MOST_PLACES: usize = 32;
        let real = self.machine.files.resolve(path);
        let places = self.all.iter().filter_map(|mount| {
            Some((
                rebase(&real, mount.source(&self.machine)?, &mount.target)?,
                mount,
            ))
        });
        let is_uncovered = |(inside, mount): &(PathBuf, &Mount)| {
            self.at(inside)
                .is_some_and(|top| top.target == mount.target)
        };
        // A place beyond the limit counts as visible, so that the limit cannot conceal a leak.
        let checked = places.enumerate().take(MOST_PLACES + 1);
        checked
            .filter(|(index, place)| *index == MOST_PLACES || is_uncovered(place))
            .map(|(_, place)| place)
            .collect()
    }

    /// Returns the container paths that lead to a host file: those from `places`, plus the path of
    /// the symlink if `path` is one that also resolves inside the container.
    pub fn ways_to(&self, path: &Path) -> Vec<(PathBuf, &Mount)> {
        let mut places = self.places(path);
        if let Some(link) = self.machine.files.link_target(path)
            && let Some((folder, name)) = path.parent().zip(path.file_name())
        {
            let leads_there = |folder: &Path| {
                places
                    .iter()
                    .any(|(at, _)| *at == clean(&folder.join(&link)))
            };
            let mut folders = self.places(folder);
            folders.retain(|(folder, _)| leads_there(folder));
            places.extend(
                folders
                    .into_iter()
                    .map(|(at, mount)| (at.join(name), mount)),
            );
        }
        places
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mount> {
        self.all.iter()
    }
}

fn csv_fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let (mut field, mut is_quoted) = (String::new(), false);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if is_quoted && characters.next_if_eq(&'"').is_some() => field.push('"'),
            '"' => is_quoted = !is_quoted,
            ',' if !is_quoted => fields.push(std::mem::take(&mut field)),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

/// Returns the source and the target of a `--mount` value.
pub(super) fn source_and_target(fields: &str) -> (String, String) {
    let fields = csv_fields(fields);
    let value = |keys: &[&str]| {
        let mut pairs = fields.iter().filter_map(|field| field.split_once('='));
        let pair = pairs.rfind(|(key, _)| keys.contains(&key.trim().to_ascii_lowercase().as_str()));
        pair.unwrap_or_default().1.to_owned()
    };
    (
        value(&["source", "src"]),
        value(&["target", "dst", "dest", "destination"]),
    )
}

/// Builds the `--mount` value for a read-only bind mount.
pub(super) fn read_only_fields(source: &str, target: &str) -> String {
    let field = |text: String| match text.contains([',', '"']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    };
    let (source, target) = (format!("source={source}"), format!("target={target}"));
    format!("type=bind,{},{},readonly", field(source), field(target))
}
