//! Finds and reads pip's configuration, requirements files and environment variables.

mod logins;
pub mod writer;

use std::collections::VecDeque;

use super::{collect_lock_file, installer, poetry, uv};

use crate::clients::{manifest, url_list};
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Folder, Names, Path, Proxy, Text};
use crate::model::{Client, ForLoopback, Owner, ProjectFiles, ProxyUse, Reach};
use crate::projection::Redirect;
use crate::scan::{ANY_SWITCH, Allowed, Collector, Location, Reader, Scan, keys_of};
use crate::secret::template::Syntax;
use crate::syntax::text::{self, Decoding};
use crate::syntax::{Problem, ini};

pub static PIP: Client = Client {
    is_shown_by,
    programs: &["pip", "pip3", "python3"],
    proxy_use: ProxyUse {
        variables: &["PIP_PROXY"],
        for_loopback: ForLoopback::OwnProxy,
        ..ProxyUse::USUAL
    },
    ..installer(&["pip"], "pip")
};

const FILE: &str = "pip.conf";
const CONSTRAINTS_FILE: &str = "pip-logins.txt";
const KEYRING: &str = "bin/keyring";
const MAX_REQUIREMENTS_FILES: usize = 16;

static CONFIG_FILE: Redirect = Redirect::new("PIP_CONFIG_FILE", FILE);
static CONSTRAINT: Redirect =
    Redirect::new("PIP_CONSTRAINT", CONSTRAINTS_FILE).last_option("", &["/"]);

const READERS: &[&Client] = &[&PIP];
const ANY_CONF: Reader = Reader::new(READERS, collect_file).decoding(Decoding::StrictNoBom);
static CONF: Reader = ANY_CONF.credential_store();
static VENV_CONF: Reader = ANY_CONF;
static VARIABLE: Reader = Reader::new(&[&PIP], collect_variable);
pub(super) static REQUIREMENTS: Reader = Reader::new(&[&PIP, &uv::UV], collect_requirements)
    .syntax(Syntax::Shell)
    .names_hosts_only();
static CONDA_ENVIRONMENT: Reader = Reader::new(READERS, collect_conda_environment)
    .syntax(Syntax::Shell)
    .names_hosts_only();
/// The reader for Pipenv's files, which belong to pip because Pipenv installs with it.
static PIPFILE: Reader = Reader::new(&[&PIP], collect_lock_file).names_hosts_only();

/// The `pip.conf` sections that are read: `global` and the commands that use an index, most
/// important first.
const SECTIONS: [&str; 7] = [
    "install", "global", "download", "wheel", "index", "list", "lock",
];
const FIND_LINKS: &str = "find-links";
const INDEX_KEYS: [(&str, Reach); 3] = [
    ("index-url", Reach::All),
    ("extra-index-url", Reach::Rival),
    (FIND_LINKS, Reach::Rival),
];

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ANY_SWITCH,
        ("no-index require-hashes prefer-binary pre require-virtualenv require-venv", Flag),
        ("no-deps no-dependencies no-build-isolation ignore-requires-python", Flag),
        ("trusted-host only-binary no-binary", Names),
        ("cert", CaFile),
        ("uploaded-prior-to", Amount),
        ("constraint build-constraint", Path),
        ("use-feature", Choice(&["truststore", "fast-deps"])),
        ("use-deprecated", Choice(&["legacy-resolver", "legacy-certs"])),
        ("upgrade-strategy", Choice(&["only-if-needed", "eager"])),
    ],
    &[
        ("disable-pip-version-check no-input no-cache-dir break-system-packages user", Flag),
        ("no-color no-compile compile no-warn-script-location upgrade ignore-installed", Flag),
        ("use-pep517 force-reinstall no-clean no-python-version-warning", Flag),
        ("timeout default-timeout retries resume-retries quiet verbose", Amount),
        ("cache-dir target prefix src log", Folder),
        ("progress-bar", Choice(&["auto", "on", "off", "raw"])),
        ("root-user-action", Choice(&["warn", "ignore"])),
        ("format", Choice(&["columns", "freeze", "json"])),
        ("exists-action", Choice(&["s", "i", "w", "b", "a"])),
        ("keyring-provider", Choice(&["auto", "disabled"])),
        ("proxy", Proxy),
        ("config-settings global-option", Text),
    ],
];

fn is_requirements(name: &str) -> bool {
    name.ends_with(".txt") && (name.contains("requirements") || name.starts_with("constraints"))
}

fn is_shown_by(project: &dyn ProjectFiles) -> bool {
    let has_other_installer = || project.includes(&uv::UV) || project.includes(&poetry::POETRY);
    project.has_name_that(&is_requirements)
        || project.has_any(&["Pipfile"])
        || (project.has_any(&["pyproject.toml", "setup.py"]) && !has_other_installer())
}

fn find(scan: &mut Scan<'_>) {
    for file in system_files(scan) {
        scan.file(&CONF, file);
    }
    let named = scan.named_by(CONFIG_FILE.variable);
    let named_path = named.as_ref().map(|named| named.path.as_path());
    let skips_user_files = named_path.is_some_and(|path| {
        path == std::path::Path::new("/dev/null") || scan.machine.files.is_file(path)
    });
    for file in user_files(scan) {
        if named_path != Some(&file.path) {
            scan.file(&CONF, file.shadowed_if(skips_user_files));
        }
    }
    if let Some(prefix) = scan.named_by_any(&["VIRTUAL_ENV", "CONDA_PREFIX"]) {
        scan.file(&VENV_CONF, Location::project(prefix.path.join("pip.conf")));
    }
    scan.nearest_file(&VENV_CONF, ".venv/pip.conf");
    scan.nearest_file(&VENV_CONF, "venv/pip.conf");
    if let Some(named) = named {
        scan.file(&CONF, named);
    }
    scan.variables(&VARIABLE, |name| name.starts_with("PIP_"));
    let mut pending = requirements_files(scan);
    for _ in 0..MAX_REQUIREMENTS_FILES {
        let Some(file) = pending.pop_front() else {
            break;
        };
        if scan.file(&REQUIREMENTS, file.clone()) {
            pending.extend(included_by(scan, &file));
        }
    }
    scan.nearest_file(&CONDA_ENVIRONMENT, "environment.yml");
    scan.nearest_file(&PIPFILE, "Pipfile");
    scan.nearest_file(&PIPFILE, "Pipfile.lock");
}

fn system_files(scan: &Scan<'_>) -> Vec<Location> {
    if scan.machine.is_macos {
        // Homebrew's Python reads the first too.
        let homebrew = scan.machine.path_in("HOMEBREW_PREFIX");
        let homebrew = Location::system(homebrew.unwrap_or("/opt/homebrew".into()));
        let library = Location::system("/Library/Application Support/pip/pip.conf");
        return vec![homebrew.join("share/pip/pip.conf"), library];
    }
    let mut files = scan.in_config_dirs("pip/pip.conf");
    files.push(scan.system("pip.conf"));
    files
}

/// Returns pip's user config files. On macOS pip reads the folder in `XDG_DATA_HOME` or `~/Library`
/// if that exists, and otherwise `~/.config/pip`.
fn user_files(scan: &Scan<'_>) -> Vec<Location> {
    let legacy = scan.home(".pip/pip.conf");
    if !scan.machine.is_macos {
        return vec![legacy, scan.config_home().join("pip/pip.conf")];
    }
    let data_home = scan.movable("XDG_DATA_HOME", "Library/Application Support");
    let library = data_home.join("pip");
    let has_library = scan.machine.files.exists(&library.path);
    let in_config = scan.home(".config/pip/pip.conf").shadowed_if(has_library);
    // Older versions of pip ignore `XDG_DATA_HOME` on macOS. If it is unset, this is the same file
    // again.
    let unmoved = scan.home("Library/Application Support/pip/pip.conf");
    let unmoved = unmoved.shadowed_if(has_library);
    vec![legacy, in_config, library.join("pip.conf"), unmoved]
}

/// Returns the files that a requirements file includes with `-r` and `-c`.
fn included_by(scan: &Scan<'_>, file: &Location) -> Vec<Location> {
    let text = scan.text_of(file).unwrap_or_default();
    let mut included = Vec::new();
    let options = text.lines().filter(|line| line.starts_with('-'));
    for line in options.take(MAX_REQUIREMENTS_FILES) {
        let (option, path) = line.split_once([' ', '=']).unwrap_or_default();
        if ["-r", "-c", "--requirement", "--constraint"].contains(&option) {
            included.extend(scan.named_beside(file, path.trim()));
        }
    }
    // An include can name any file, and files outside the project must not be reported on.
    let mut folders = scan.usage.folders().iter();
    let outermost = folders.next_back().map(|folder| folder.path.as_path());
    included.retain(|named| outermost.is_some_and(|folder| named.path.starts_with(folder)));
    included
}

fn requirements_files(scan: &Scan<'_>) -> VecDeque<Location> {
    let mut files = VecDeque::new();
    for folder in scan.usage.folders() {
        let place = Location::project(folder.path.clone());
        let names = folder.names.iter().filter(|name| is_requirements(name));
        files.extend(names.map(|name| place.join(name)));
        if folder.has("requirements") {
            files.extend(scan.files_in(&place.join("requirements"), &[".txt"]));
        }
    }
    files.truncate(MAX_REQUIREMENTS_FILES);
    files
}

/// One pip option, with the whitespace-separated items of its value and their line numbers.
struct PipOption<'a> {
    line: u32,
    section: &'static str,
    key: String,
    words: Vec<(u32, &'a str)>,
}

fn index_key(key: &str) -> Option<(&'static str, Reach)> {
    // This is the only alias that pip has for an index option.
    let key = if key == "pypi-url" { "index-url" } else { key };
    INDEX_KEYS.into_iter().find(|(known, _)| *known == key)
}

fn normalise(key: &str) -> String {
    key.trim_start_matches("--")
        .to_ascii_lowercase()
        .replace('_', "-")
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let mut entries = ini::parse(text)?;
    // A keyring applies to the indexes, so the indexes must be read first.
    entries.sort_by_key(|entry| normalise(&entry.key) == "keyring-provider");
    let slot = |entry: &ini::IniOption<'_>| (section_of(entry), normalise(&entry.key));
    out.last_of_each(&entries, slot, collect_entry);
    Ok(())
}

fn section_of(entry: &ini::IniOption<'_>) -> Option<&'static str> {
    match entry.section {
        "DEFAULT" => Some("global"),
        name => SECTIONS.into_iter().find(|&known| known == name),
    }
}

fn collect_entry(entry: &ini::IniOption<'_>, out: &mut Collector<'_>) {
    let section = section_of(entry);
    if section.is_none() {
        out.leave_out(entry.line);
    }
    let option = PipOption {
        line: entry.line,
        section: section.unwrap_or_default(),
        key: normalise(&entry.key),
        words: entry.words().collect(),
    };
    out.ignoring_if(section.is_none(), |out| collect_option(&option, out));
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let option = PipOption {
        line: 0,
        section: "global",
        key: normalise(&out.variable()["PIP_".len()..]),
        words: value.split_whitespace().map(|word| (0, word)).collect(),
    };
    if option.key != "config-file"
        && !keys_of(SETTINGS[1]).any(|(minor, kind)| {
            minor == option.key && kind != Proxy && minor != "keyring-provider"
        })
    {
        collect_option(&option, out);
    }
    Ok(())
}

fn collect_option(option: &PipOption<'_>, out: &mut Collector<'_>) {
    let Some(&(first_line, first_word)) = option.words.first() else {
        return;
    };
    let words: Vec<&str> = option.words.iter().map(|(_, word)| *word).collect();
    let value = words.join(" ");
    match (option.key.as_str(), index_key(&option.key)) {
        // pip treats the whole value as one URL, including any trailing comment.
        (_, Some((key, Reach::All))) => {
            out.mapping(first_line, key, &value, Reach::All)
                .in_section(option.section);
        }
        (_, Some((key, reach))) => {
            for (line, word) in url_list::rejoin(option.words.iter().copied()) {
                out.mapping_or_word(line, key, &word, reach)
                    .in_section(option.section);
            }
        }
        ("client-cert", _) => _ = out.credential_elsewhere(option.line, Owner::Default),
        ("keyring-provider", _) if ["import", "subprocess"].contains(&first_word) => {
            out.provider(option.line)
        }

        (key, None) => {
            if let Some(setting) = out.setting(option.line, &SETTINGS, key, &[&value]) {
                setting.section = option.section;
            }
        }
    }
}

/// Collects the index options and direct download URLs in a requirements file.
fn collect_requirements(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let mut direct = String::new();
    for (line, content) in text::lines(text) {
        let content = content.trim();
        let (option, rest) = content
            .split_once([' ', '\t', '='])
            .unwrap_or((content, ""));
        let key = match option {
            "-i" => "index-url",
            "-f" => FIND_LINKS,
            long => long.trim_start_matches("--"),
        };
        let words = rest
            .trim_start_matches([' ', '\t', '='])
            .split_whitespace()
            .take_while(|word| !word.starts_with('#'));
        let urls = url_list::rejoin_in_line(words);
        let url = urls.first().map_or("", String::as_str);
        match index_key(key) {
            Some((key, reach)) if url.contains("://") => {
                out.mapping(line, key, url.trim_matches(['"', '\'']), reach);
            }
            _ => direct += content.split(" #").next().unwrap_or_default(),
        }
        direct.push('\n');
    }
    manifest::downloads(&direct, &["*"], out)
}

/// Collects pip's indexes from a conda `environment.yml`. conda passes the items under `pip:` to
/// pip, and only options among them can name an index.
fn collect_conda_environment(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let mut options = String::new();
    for (_, line) in text::lines(text) {
        let item = line.trim_start().strip_prefix("- ").unwrap_or_default();
        let item = item.trim_start_matches(['"', '\'']);
        if item.starts_with('-') {
            options += item;
        }
        options.push('\n');
    }
    collect_requirements(&options, out)
}
