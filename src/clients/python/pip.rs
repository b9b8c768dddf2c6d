//! pip.

use std::collections::BTreeMap;

use super::{CONFIG_DIRS, TOKEN_USER, WITHOUT_MAPPING, join_with_blanks};
use crate::model::Kind::{Amount, CaFile, Choice, Flag, Names};
use crate::model::{Client, Ecosystem, Owner, Place, Reach, Source};
use crate::plan::{ClientSpec, Kept, PlanBuilder, Redirect, Route};
use crate::scan::Reader;
use crate::scan::{Allowed, Collector, Scan};
use crate::syntax::text::Decoding;
use crate::syntax::{Problem, ini};
use crate::text::env_name;

pub static PIP: Client = Client {
    names: &["pip"],
    title: "pip",
    ecosystem: Ecosystem::Python,
    is_shown_by: |usage| usage.has_any(&["requirements.txt"]),
    without_mapping: WITHOUT_MAPPING,
    own_token_variables: None,
};

pub static SPEC: ClientSpec = ClientSpec {
    clients: &[&PIP],
    find,
    project,
    files: &[FILE, WEAK_FILE, CA_FILE],
    redirects: &[&CONFIG_FILE],
};

const FILE: &str = "pip.conf";
const WEAK_FILE: &str = "config-dir/pip/pip.conf";
const CA_FILE: &str = "pip-ca.pem";

static CONFIG_FILE: Redirect = Redirect::new("PIP_CONFIG_FILE", FILE);

static CONF: Reader = Reader::new(&[&PIP], collect_file).decoding(Decoding::StrictNoBom);
static VENV_CONF: Reader = Reader::new(&[&PIP], collect_file).decoding(Decoding::StrictNoBom);
static VARIABLE: Reader = Reader::new(&[&PIP], collect_variable);

/// `global`, and the commands that ask an index.
const SECTIONS: [&str; 7] = [
    "global", "install", "download", "wheel", "index", "list", "lock",
];
const INDEX_KEYS: [(&str, Reach); 3] = [
    ("index-url", Reach::All),
    ("extra-index-url", Reach::Rival),
    ("find-links", Reach::Rival),
];

#[rustfmt::skip]
const SETTINGS: Allowed = [
    &[
        ("trusted-host", Names), ("cert", CaFile), ("no-index", Flag), ("require-hashes", Flag), ("only-binary", Names),
        ("no-binary", Names), ("prefer-binary", Flag), ("pre", Flag), ("require-virtualenv", Flag),
        ("uploaded-prior-to", Amount), ("use-feature", Choice(&["truststore", "fast-deps"])),
    ],
    &[
        ("timeout", Amount), ("default-timeout", Amount), ("retries", Amount), ("disable-pip-version-check", Flag),
        ("no-input", Flag), ("no-cache-dir", Flag), ("break-system-packages", Flag), ("user", Flag),
    ],
];

fn find(scan: &mut Scan<'_>) {
    for folder in scan.config_dirs() {
        scan.file(&CONF, folder.join("pip/pip.conf"));
    }
    scan.file(&CONF, scan.system("pip.conf"));
    let named = scan.named_by(CONFIG_FILE.variable);
    let is_replaced =
        |path| path == std::path::Path::new("/dev/null") || scan.machine.files.is_file(path);
    let skips_user_files = named.as_ref().is_some_and(|named| is_replaced(&named.path));
    let macos = scan
        .machine
        .is_macos
        .then(|| scan.home("Library/Application ClientSpec/pip/pip.conf"));
    for file in [
        scan.home(".pip/pip.conf"),
        scan.config_home().join("pip/pip.conf"),
    ]
    .into_iter()
    .chain(macos)
    {
        if named.as_ref().is_none_or(|named| named.path != file.path) {
            scan.file(&CONF, file.shadowed_if(skips_user_files));
        }
    }
    if let Some(venv) = scan.named_by("VIRTUAL_ENV") {
        scan.file(
            &VENV_CONF,
            crate::scan::Location::new(venv.path.join("pip.conf"), Place::Workdir),
        );
    }
    for venv in [".venv/pip.conf", "venv/pip.conf"] {
        scan.project_file(&VENV_CONF, venv);
    }
    if let Some(named) = named {
        scan.file(&CONF, named);
    }
    scan.variables(&VARIABLE, |name| name.starts_with("PIP_"));
}

fn normalise(key: &str) -> String {
    key.to_ascii_lowercase()
        .replace('_', "-")
        .trim_start_matches("--")
        .to_owned()
}

fn collect_file(text: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    out.last_of_each(
        &ini::parse(text)?,
        |entry| (entry.section, normalise(&entry.key)),
        collect_entry,
    );
    Ok(())
}

fn collect_entry(entry: &ini::Entry<'_>, out: &mut Collector<'_>) {
    let section = SECTIONS.into_iter().find(|&section| {
        section == entry.section || (section, entry.section) == ("global", "DEFAULT")
    });
    if section.is_none() {
        out.skip();
    }
    let (key, words) = (normalise(&entry.key), Vec::from_iter(entry.words()));
    out.ignoring_if(section.is_none(), |out| {
        collect_option(entry.line, section.unwrap_or_default(), &key, &words, out)
    });
}

fn collect_variable(value: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let key = normalise(&out.variable()["PIP_".len()..]);
    if !SETTINGS[1].iter().any(|(minor, _)| *minor == key) {
        collect_option(
            0,
            "global",
            &key,
            &value
                .split_whitespace()
                .map(|word| (0, word))
                .collect::<Vec<_>>(),
            out,
        );
    }
    Ok(())
}

fn collect_option(
    line: u32,
    section: &'static str,
    key: &str,
    words: &[(u32, &str)],
    out: &mut Collector<'_>,
) {
    let values: Vec<&str> = words.iter().map(|(_, word)| *word).collect();
    match (key, INDEX_KEYS.into_iter().find(|(known, _)| *known == key)) {
        _ if words.is_empty() => {}
        // pip takes the whole value for one URL, with any comment after it.
        (_, Some((key, Reach::All))) => {
            _ = out
                .mapping(words[0].0, key, &values.join(" "), Reach::All)
                .in_section(section)
        }
        (_, Some((key, reach))) => words.iter().for_each(|&(line, word)| {
            _ = out
                .mapping_or_word(line, key, word, reach)
                .in_section(section)
        }),
        ("client-cert", _) => _ = out.credential_elsewhere(line, Owner::Default),
        ("proxy", _) => {
            out.skip();
            out.inert_address(
                line,
                &if values[0].contains("://") {
                    values[0].to_owned()
                } else {
                    format!("http://{}", values[0])
                },
            );
        }
        _ => {
            let joined = values.join(" ");
            if let Some(setting) = out.setting(line, &SETTINGS, key, &[&joined]) {
                setting.section = section;
            }
        }
    }
}

fn project(builder: &mut PlanBuilder<'_, '_>) {
    let sources = builder.sources(&[&CONF, &VARIABLE]);
    // A variable beats every section of every file.
    let set_by_variable: Vec<&str> = builder
        .sources(&[&VARIABLE])
        .iter()
        .flat_map(|source| &source.mappings)
        .map(|mapping| mapping.key)
        .collect();
    let winners = builder.winners(&sources, |mapping| {
        (
            if set_by_variable.contains(&mapping.key) {
                "global"
            } else {
                &mapping.section
            },
            mapping.key,
        )
    });
    let kept = builder.admit_list(&winners, Route::InUrl("@:+="));

    // PIP_CONFIG_FILE takes the place of the user's files, so the readable ones are written out too.
    let is_written = |source: &Source| {
        builder.is_hidden(source) || (source.place == Place::User && source.path().is_some())
    };
    let written: Vec<&Source> = sources
        .into_iter()
        .filter(|source| is_written(source))
        .collect();
    let mut sections: BTreeMap<&str, BTreeMap<&str, Vec<String>>> = BTreeMap::new();
    for kept in kept.iter().filter(|kept| {
        written
            .iter()
            .any(|source| source.index == kept.mapping.entry.source)
    }) {
        sections
            .entry(&kept.mapping.section)
            .or_default()
            .entry(kept.mapping.key)
            .or_default()
            .push(kept.spelled().to_owned());
    }
    for (setting, values) in builder.settings(&written, CA_FILE) {
        sections
            .entry(setting.section)
            .or_default()
            .insert(setting.key, values);
    }
    if written.iter().any(|source| builder.is_hidden(source)) && !sections.is_empty() {
        // PIP_CONFIG_FILE would outrank a venv's file, and cut pip off from what cannot be written out.
        let outranks_venv = builder
            .project_sources(&[&VENV_CONF])
            .iter()
            .any(|source| !source.mappings.is_empty());
        let loses_some = written
            .iter()
            .any(|source| !builder.is_hidden(source) && !source.is_reproducible());
        let goes_last = (outranks_venv || loses_some)
            && CONFIG_DIRS.fits(builder.view.request.dir)
            && !builder.view.outside.is_macos;
        builder.write(if goes_last { WEAK_FILE } else { FILE }, &render(&sections));
        builder.redirect(if goes_last {
            &CONFIG_DIRS
        } else {
            &CONFIG_FILE
        });
    }
    for (key, _) in INDEX_KEYS {
        export_logins(builder, key, &kept);
    }
}

fn render(sections: &BTreeMap<&str, BTreeMap<&str, Vec<String>>>) -> String {
    let mut text = String::new();
    for (section, options) in sections {
        text += &format!("[{section}]\n");
        text.extend(
            options
                .iter()
                .map(|(key, values)| format!("{key} = {}\n", values.join("\n    "))),
        );
    }
    text
}

/// pip expands no variable in a file, so a token can only go into a URL in its own variable.
fn export_logins(builder: &mut PlanBuilder<'_, '_>, key: &str, kept: &[Kept<'_>]) {
    let in_section = |section: &'static str| {
        kept.iter()
            .filter(move |kept| kept.mapping.key == key && kept.mapping.section == section)
    };
    let effective = ["install"]
        .into_iter()
        .chain(SECTIONS)
        .find(|section| in_section(section).next().is_some());
    if let Some(section) =
        effective.filter(|section| in_section(section).any(|kept| kept.token.is_some()))
    {
        builder.export(
            &format!("PIP_{}", env_name(key)),
            join_with_blanks(in_section(section).map(|kept| kept.with_login(TOKEN_USER))),
        );
    }
}
