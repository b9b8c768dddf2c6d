//! Matches file paths against a profile's path and glob rules, following symlinks.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{MOST_ALIKE, in_order, push_capped};
use crate::machine::{Files, Machine};
use crate::sandbox::Rule;
use crate::syntax::glob;
use crate::text::paths::{clean, covers};

/// A profile rule resolved to an absolute path or glob, ready for matching.
#[derive(Clone)]
pub struct PathRule {
    pub rule: Rule,
    /// The rule's full path or, for a glob, the folder before its first wildcard.
    pub path: PathBuf,
    glob: Option<Glob>,
    real: OnceCell<PathBuf>,
    /// The file system used to resolve symlinks in the rule's path.
    files: Rc<dyn Files>,
}

#[derive(Clone)]
struct Glob {
    pattern: String,
    /// A literal substring that every matching path contains. Checking for it is cheaper than
    /// matching the glob.
    plain_run: String,
}

impl PathRule {
    pub fn exact(rule: Rule, path: PathBuf, machine: &Machine) -> Self {
        Self {
            rule,
            path,
            glob: None,
            real: OnceCell::new(),
            files: machine.files.clone(),
        }
    }

    /// Builds a rule from a glob `pattern`, which starts with `~` or is resolved against `base`.
    /// Wildcard characters in the home directory or in `base` are taken literally.
    pub fn globbed(rule: Rule, pattern: &str, base: &Path, machine: &Machine) -> Self {
        let pattern = match pattern.strip_suffix("/**") {
            Some("") => "/",
            Some(folder) => folder,
            None => pattern,
        };
        let glob_start = match pattern.find(['*', '?', '[']) {
            Some(wildcard) => pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1),
            None => pattern.len(),
        };
        let (fixed, glob) = pattern.split_at(glob_start);
        let path = if fixed == "~" || fixed.starts_with("~/") {
            machine.absolute(fixed)
        } else {
            clean(&base.join(fixed))
        };
        let mut rule = Self::exact(rule, path, machine);
        if !glob.is_empty() {
            rule.glob = Some(Glob {
                pattern: glob.trim_end_matches('/').to_owned(),
                plain_run: longest_plain_run(glob).to_owned(),
            });
        }
        rule
    }

    /// Builds a path rule from the rule's text, without interpreting wildcards.
    pub fn literal(rule: Rule, machine: &Machine) -> Self {
        let path = machine.absolute(&rule.written);
        Self::exact(rule, path, machine)
    }

    /// Builds a rule for each of a sandbox's built-in `paths`. Messages refer to these rules as
    /// `key`.
    pub fn built_in(key: &str, paths: &[&'static str], machine: &Machine) -> Vec<Self> {
        let rules = paths.iter().map(|path| Rule::built_in(key, path));
        rules.map(|rule| Self::literal(rule, machine)).collect()
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// Returns the rule's path with symlinks resolved.
    pub fn real(&self) -> &Path {
        self.real.get_or_init(|| self.files.resolve(&self.path))
    }

    /// Whether the last component of the rule's path is a symlink.
    pub fn is_link(&self) -> bool {
        !self.is_glob() && self.real() != self.path && self.files.link_target(&self.path).is_some()
    }

    /// Whether the rule matches exactly `path`, as written or after resolving the rule's symlinks.
    pub fn names(&self, path: &Path) -> bool {
        self.fits(&self.path, path) || self.fits(self.real(), path)
    }

    fn fits(&self, fixed: &Path, path: &Path) -> bool {
        let Some(glob) = &self.glob else {
            return fixed == path;
        };
        match path.strip_prefix(fixed).map(Path::to_string_lossy) {
            Ok(rest) => !rest.is_empty() && glob::matches_path(&glob.pattern, &rest),
            Err(_) => false,
        }
    }

    /// Whether the rule matches `path` or one of its parent folders.
    pub fn covers(&self, path: &Path) -> bool {
        if self.is_glob() {
            path.ancestors().any(|ancestor| self.names(ancestor))
        } else {
            covers(&self.path, path) || covers(self.real(), path)
        }
    }
}

/// Returns the longest part of a glob without a wildcard or slash. Anything after a `[` or a
/// backslash is ignored.
pub(super) fn longest_plain_run(glob: &str) -> &str {
    let before_class = glob.split(['[', '\\']).next().unwrap_or_default();
    before_class
        .split(['*', '?', '/'])
        .max_by_key(|run| run.len())
        .unwrap_or_default()
}

/// A list of path rules, indexed for fast lookup by path.
#[derive(Default)]
pub struct PathRules {
    rules: Vec<PathRule>,
    /// The lookup index. It is built on first use, because building it resolves symlinks.
    index: OnceCell<Index>,
}

/// A lookup table from paths to rules. Each rule is listed under its path both as written and with
/// symlinks resolved.
#[derive(Default)]
struct Index {
    exact: Places,
    globs: Places,
    /// A cache of the glob rules that match each path looked up so far.
    matches: RefCell<HashMap<OsString, Vec<usize>>>,
}

/// Rule indices keyed by path. Lookups happen thousands of times per run, so a parent folder is
/// looked up only if some rule's path has the same length.
#[derive(Default)]
struct Places {
    rules: HashMap<Vec<u8>, Vec<usize>>,
    lengths: BTreeSet<usize>,
}

impl Places {
    fn rules_at(&mut self, path: &Path) -> &mut Vec<usize> {
        let key = key_of(path).into_owned();
        self.lengths.insert(key.len());
        self.rules.entry(key).or_default()
    }

    /// Returns the indices of the rules for `path` and its parent folders, nearest first.
    fn rules_above(&self, path: &Path) -> Vec<usize> {
        if self.rules.is_empty() {
            return Vec::new();
        }
        let key = key_of(path);
        let ends_a_name =
            |&&length: &&usize| length == 1 || key.get(length).is_none_or(|&next| next == b'/');
        let lengths = self.lengths.range(..=key.len()).rev().filter(ends_a_name);
        lengths
            .filter_map(|&length| self.rules.get(&key[..length]))
            .flatten()
            .copied()
            .collect()
    }
}

/// Returns an absolute path as normalised bytes, so that paths which compare equal get the same
/// key.
fn key_of(path: &Path) -> Cow<'_, [u8]> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let is_untidy = |text: &str| {
        text.contains("//") || text.contains("/./") || text.ends_with('/') || text.ends_with("/.")
    };
    match path.to_str().is_none_or(is_untidy) {
        true => PathBuf::from_iter(path)
            .into_os_string()
            .into_encoded_bytes()
            .into(),
        false => bytes.into(),
    }
}

impl PathRules {
    pub fn extend(&mut self, rules: impl IntoIterator<Item = PathRule>) {
        self.rules.extend(rules);
        self.index.take();
    }

    pub fn push(&mut self, rule: PathRule) {
        self.extend([rule]);
    }

    pub fn retain(&mut self, keeps: impl Fn(&PathRule) -> bool) {
        self.rules.retain(keeps);
        self.index.take();
    }

    pub fn iter(&self) -> impl Iterator<Item = &PathRule> {
        self.rules.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (number, rule) in self.rules.iter().enumerate() {
                let mut places = vec![rule.path.as_path(), rule.real()];
                places.dedup();
                for place in places {
                    if rule.is_glob() {
                        index.globs.rules_at(place).push(number);
                    } else {
                        push_capped(index.exact.rules_at(place), number);
                    }
                }
            }
            index
        })
    }

    /// Returns the non-glob rules that match `path` or one of its parent folders.
    pub fn exactly_covering(&self, path: &Path) -> Vec<&PathRule> {
        in_order(&self.rules, self.index().exact.rules_above(path))
    }

    /// Returns the rules that match `path` or one of its parent folders.
    pub fn covering(&self, path: &Path) -> Vec<&PathRule> {
        let index = self.index();
        let mut numbers = index.exact.rules_above(path);
        if !index.globs.rules_above(path).is_empty() {
            numbers.extend(path.ancestors().flat_map(|place| self.globs_naming(place)));
        }
        in_order(&self.rules, numbers)
    }

    /// Returns the indices of the glob rules that match exactly `place`. Globs cannot be indexed,
    /// so the result is cached.
    fn globs_naming(&self, place: &Path) -> Vec<usize> {
        let index = self.index();
        let mut matches = index.matches.borrow_mut();
        let numbers = matches.entry(place.into()).or_insert_with(|| {
            let text = place.to_string_lossy();
            let fits = |number: &usize| {
                let rule = &self.rules[*number];
                let has_run = |glob: &Glob| text.contains(&glob.plain_run);
                rule.glob.as_ref().is_some_and(has_run) && rule.names(place)
            };
            let above = index.globs.rules_above(place).into_iter();
            above.filter(fits).take(MOST_ALIKE).collect()
        });
        numbers.clone()
    }

    /// Returns the rules that match `path` itself, rather than a parent folder.
    pub fn naming(&self, path: &Path) -> Vec<&PathRule> {
        let mut rules = self.covering(path);
        rules.retain(|rule| rule.names(path));
        rules
    }

    pub fn cover(&self, path: &Path) -> bool {
        !self.covering(path).is_empty()
    }
}

impl FromIterator<PathRule> for PathRules {
    fn from_iter<I: IntoIterator<Item = PathRule>>(rules: I) -> Self {
        Self {
            rules: rules.into_iter().collect(),
            index: OnceCell::new(),
        }
    }
}

impl IntoIterator for PathRules {
    type Item = PathRule;
    type IntoIter = std::vec::IntoIter<PathRule>;

    fn into_iter(self) -> Self::IntoIter {
        self.rules.into_iter()
    }
}

/// Returns the profile entries that these path rules were built from.
pub fn entries<'a>(rules: &[&'a PathRule]) -> Vec<&'a Rule> {
    rules.iter().map(|rule| &rule.rule).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lookup_matches_whole_components_of_normalised_paths() {
        let mut places = Places::default();
        for (number, path) in ["/", "/a", "/a/b/", "/a/bc", "/x/y"].iter().enumerate() {
            places.rules_at(Path::new(path)).push(number);
        }
        for path in ["/a/b", "/a/b/c", "/a//b/", "/a/./b/."] {
            assert_eq!(places.rules_above(Path::new(path)), [2, 1, 0], "{path}");
        }
        assert_eq!(places.rules_above(Path::new("/ab")), [0]);
    }
}
