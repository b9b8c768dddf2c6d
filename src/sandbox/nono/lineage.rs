//! Finds the profile that nono would load, and every profile that it extends.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{builtin, manifest, rules, schema};
use crate::machine::Machine;
use crate::sandbox::loading::{Loading, ProfileTarget, require_a_key};
use crate::sandbox::rule::{Author, shown};
use crate::sandbox::words::Words;
use crate::sandbox::{Document, Notation, Repeats, merge_repeats};

pub(super) const PROFILE_FLAGS: &[&str] = &["-p", "--profile"];
const MAX_ANCESTORS: usize = 32;

/// How the command line or environment selects nono's profile, which decides how an overlay can
/// extend it.
pub(super) enum Choice {
    Nothing,
    /// A profile that nono looks up by name. Another profile can extend it directly.
    Named(String),
    /// A profile given by path, with the parent profiles found in the same folder.
    File {
        main: Box<Document>,
        siblings: Vec<(String, Document)>,
    },
    Manifest,
}

/// The selected nono profile and all its ancestors, and the file that fixes should edit.
pub(super) struct Lineage {
    /// The loaded profiles, with each parent before its children.
    pub documents: Vec<Document>,
    pub choice: Choice,
    pub has_profile: bool,
    pub target: ProfileTarget,
    pub obstacle: Option<String>,
    ancestors: usize,
}

pub(super) fn config_folder(machine: &Machine) -> PathBuf {
    machine.path_from("XDG_CONFIG_HOME", ".config").join("nono")
}

fn profile_folder(machine: &Machine) -> PathBuf {
    config_folder(machine).join("profiles")
}

fn is_pack(reference: &str) -> bool {
    reference.split('/').count() == 2
        && !reference.starts_with(['.', '~', '/'])
        && !reference.ends_with(".json")
}

fn is_path(reference: &str) -> bool {
    !is_pack(reference)
        && (reference.contains('/')
            || reference.ends_with(".json")
            || reference.ends_with(".jsonc"))
}

impl Lineage {
    pub fn load(loading: &mut Loading<'_>, words: &Words) -> Result<Self> {
        let machine = loading.machine;
        let default_file = profile_folder(machine).join("default.json");
        let mut lineage = Self {
            documents: Vec::new(),
            choice: Choice::Nothing,
            has_profile: true,
            target: ProfileTarget::new_file(machine, &default_file, builtin::DEFAULT_PROFILE),
            obstacle: None,
            ancestors: 0,
        };
        for name in words.rules(&["--extends"]) {
            let parent = lineage.find_named(&name.written, None, loading)?;
            lineage.inherit(parent, loading)?;
        }
        let reference = words
            .last(PROFILE_FLAGS)
            .or(machine.env.setting("NONO_PROFILE"));
        let main = if let Some(given) = loading.given {
            lineage.choose_file(given.clone())
        } else if let Some(path) = words.last(&["-c", "--config"]) {
            let manifest = loading.require(&machine.absolute(path))?;
            lineage.choice = Choice::Manifest;
            lineage.target = ProfileTarget::instead_of("a profile", &manifest);
            manifest::as_profile(&manifest)
        } else if let Some(path) = reference.filter(|reference| is_path(reference)) {
            lineage.choose_file(loading.require(&machine.absolute(path))?.by(words.author))
        } else if let Some(name) = reference {
            lineage.choose_name(name, loading)?
        } else if words.is_known() {
            lineage.choose_nothing(loading);
            return Ok(lineage);
        } else {
            lineage.choose_name("default", loading)?
        };
        lineage.inherit(main, loading)?;
        Ok(lineage)
    }

    fn choose_file(&mut self, document: Document) -> Document {
        self.target = match document.author {
            Author::Project => ProfileTarget::instead_of("a profile of your own,", &document),
            _ => ProfileTarget::of(&document),
        };
        self.choice = Choice::File {
            main: Box::new(document.clone()),
            siblings: Vec::new(),
        };
        document
    }

    fn choose_name(&mut self, name: &str, loading: &mut Loading<'_>) -> Result<Document> {
        let document = self.find_named(name, None, loading)?;
        self.choice = Choice::Named(name.to_owned());
        if document.path.is_some() && !is_pack(name) {
            self.target = ProfileTarget::of(&document);
        } else if name != "default" {
            let label = format!("a new profile that extends {}, for --profile", shown(name));
            self.target = ProfileTarget::by_hand(label, Notation::Json);
        }
        if name == "default" && document.path.is_some() && !document.has("groups.include") {
            let text = format!(
                "{} replaces nono's default profile but has no groups.include, so programs may fail to start; rename the file",
                document.label
            );
            match loading.launcher.is_empty() {
                true => loading.aside(text),
                false => loading.remark(text),
            }
        }
        Ok(document)
    }

    fn choose_nothing(&mut self, loading: &mut Loading<'_>) {
        self.has_profile = false;
        self.target =
            ProfileTarget::by_hand("a profile that you name with --profile", Notation::Json);
        if let Ok(Some(unused)) = find_in(&profile_folder(loading.machine), "default", loading) {
            loading.remark(format!(
                "nono does not load {} by itself; pass --profile default, or set NONO_PROFILE",
                unused.label
            ));
        }
    }

    /// Adds a profile's parents to the lineage, recursively, and then the profile itself.
    fn inherit(&mut self, mut document: Document, loading: &mut Loading<'_>) -> Result<()> {
        let keys = rules::keys();
        require_a_key(&document, "nono", &keys)?;
        let repeated = merge_repeats(&mut document.root, Repeats::LastCounts);
        let repeated = repeated
            .first()
            .map(|key| format!("the key {key} is repeated"));
        let label = document.label.clone();
        if let Some(refusal) = repeated.or_else(|| schema::refused_key(&document.root)) {
            self.obstacle
                .get_or_insert(format!("in {label}, {refusal}"));
        }
        loading.take_in(&mut document, &keys, Repeats::LastCounts);
        for item in document.root.items_at("extends") {
            self.ancestors += 1;
            if self.ancestors > MAX_ANCESTORS {
                bail!(
                    "the profile {label} extends itself, or more than {MAX_ANCESTORS} other profiles; check its `extends`"
                );
            }
            let name = document.item("extends", item, "")?.written;
            let parent = self.find_named(&name, Some(&document), loading)?;
            self.inherit(parent, loading)?;
        }
        let key = format!("platform_overrides.{}", builtin::platform(loading.machine));
        let overrides = document.section(&key)?.cloned();
        let overrides = overrides.map(|root| document.with_root(root));
        self.documents.push(document);
        self.documents.extend(overrides);
        Ok(())
    }

    /// Finds a profile by name: in a pack, next to the child profile, in the user's profile folder,
    /// or among the built-in profiles.
    fn find_named(
        &mut self,
        name: &str,
        child: Option<&Document>,
        loading: &mut Loading<'_>,
    ) -> Result<Document> {
        let own_path = child.and_then(|child| child.path.as_deref());
        let is_other = |found: &Document| found.path.as_deref() != own_path;
        let usual = profile_folder(loading.machine);
        let mut found = None;
        if is_pack(name) {
            found = self.find_pack(name, loading)?;
        } else if !is_path(name) {
            if let Some(folder) = child.and_then(Document::folder)
                && folder != usual
                && let Some(mut sibling) = find_in(folder, name, loading)?.filter(is_other)
            {
                sibling.author = child.map_or(Author::User, |child| child.author);
                if let Choice::File { siblings, .. } = &mut self.choice {
                    siblings.push((format!("{name}.json"), sibling.clone()));
                }
                return Ok(sibling);
            }
            found = find_in(&usual, name, loading)?.filter(is_other);
        }
        let shown = shown(name);
        match (found, builtin::profile(name), child.map(|own| &own.label)) {
            (Some(document), _, _) => Ok(document),
            (None, Some(text), _) => Document::built_in(&text, name),
            (None, None, Some(child)) => {
                bail!("the profile {child} extends {shown}, but nono has no profile of that name")
            }
            (None, None, None) => {
                bail!("nono has no profile named {shown}; check the name, or give the file's path")
            }
        }
    }

    /// Loads the public profile of an installed nono pack. That profile has the same name as the
    /// pack.
    fn find_pack(
        &mut self,
        reference: &str,
        loading: &mut Loading<'_>,
    ) -> Result<Option<Document>> {
        let store = config_folder(loading.machine).join("packages");
        let name = reference.rsplit('/').next().unwrap_or_default();
        let document = find_in(&store.join(reference).join("profiles"), name, loading)?;
        let lockfile = loading.find(&store.join("lockfile.json")).ok().flatten();
        let entry = lockfile
            .as_ref()
            .and_then(|file| file.root.get("packages")?.get(reference));
        if document.is_some() && entry.is_none() {
            let obstacle = format!(
                "the pack {} is not in nono's lockfile.json",
                shown(reference)
            );
            self.obstacle.get_or_insert(obstacle);
        }
        Ok(document)
    }
}

fn find_in(folder: &Path, name: &str, loading: &Loading<'_>) -> Result<Option<Document>> {
    match loading.find(&folder.join(format!("{name}.jsonc")))? {
        Some(document) => Ok(Some(document)),
        None => loading.find(&folder.join(format!("{name}.json"))),
    }
}
