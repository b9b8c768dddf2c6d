//! Tests the architecture: the import order of the modules, and which ones may access the system.

use std::fs;
use std::path::{Path, PathBuf};

/// The modules in dependency order. Each may import only the modules listed before it.
#[rustfmt::skip]
const ORDER: [&str; 15] = [
    "text", "syntax", "secret", "model", "machine", "sandbox", "scan", "projection", "clients", "plan", "check",
    "report", "gate", "apply", "cli",
];
/// The modules that may not import `machine`, so they never see a raw variable or file.
const SEALED: [&str; 4] = ["projection", "plan", "check", "report"];
/// The files outside `machine` that can read any file or any variable.
const RAW_READERS: &[&str] = &[
    "apply/earlier_run.rs",
    "apply/fix/mod.rs",
    "apply/verify.rs",
    "cli/config.rs",
    "cli/setup.rs",
    "sandbox/codex/rules.rs",
    "sandbox/container/variables.rs",
    "sandbox/expansion.rs",
    "sandbox/loading.rs",
    "sandbox/srt/masks.rs",
    "scan/collector/mod.rs",
    "scan/copies.rs",
    "scan/finder.rs",
    "scan/outside.rs",
    "scan/project.rs",
    "scan/visibility.rs",
    "secret/gate/process.rs",
    "secret/gate/spelling.rs",
];

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_below(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// The imports of `code` that break the rules, for a file `depth` modules below the crate's root.
fn violations(module: &str, depth: usize, code: &str) -> Vec<String> {
    let rank = |name: &str| ORDER.iter().position(|known| *known == name);
    let mut found = Vec::new();
    for root in ["crate::".to_owned(), "super::".repeat(depth)] {
        for rest in code.split(&root).skip(1) {
            if rest.starts_with('{') && root == "crate::" {
                found.push("a group, which hides its modules from this test".to_owned());
            }
            // `gate` is inside `secret`, but has its own position in `ORDER`.
            let name = rest
                .strip_prefix("secret::")
                .filter(|rest| rest.starts_with("gate"))
                .unwrap_or(rest)
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()
                .unwrap();
            let is_unsealing = name == "machine" && SEALED.contains(&module);
            if rank(name) > rank(module) || is_unsealing {
                found.push(name.to_owned());
            }
        }
    }
    found
}

#[test]
fn each_module_imports_only_those_before_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files_below(&src) {
        let path = file.strip_prefix(&src).unwrap();
        let module = if path.starts_with("secret/gate") {
            "gate"
        } else {
            path.iter().next().unwrap().to_str().unwrap()
        };
        if ["lib.rs", "main.rs"].contains(&module) {
            continue;
        }
        assert!(
            ORDER.contains(&module),
            "{module} has no place in the order"
        );
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        let found = violations(module, depth, &fs::read_to_string(&file).unwrap());
        assert!(found.is_empty(), "{} imports {found:?}", path.display());
    }
}

#[test]
fn an_import_against_the_order_is_noticed() {
    assert_eq!(violations("model", 2, "use crate::plan::Plan;"), ["plan"]);
    assert_eq!(violations("model", 2, "super::super::cli::main()"), ["cli"]);
    assert_eq!(
        violations("plan", 2, "use crate::machine::Machine;"),
        ["machine"]
    );
    assert!(violations("plan", 2, "use crate::scan::Outside;").is_empty());
    assert_eq!(
        violations("plan", 2, "use crate::secret::gate::Process;"),
        ["gate"]
    );
}

#[test]
fn only_apply_cli_and_gate_print_write_or_start_programs() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files_below(&src) {
        let path = file.strip_prefix(&src).unwrap();
        let code = fs::read_to_string(&file).unwrap();
        let code = code.split("#[cfg(test)]").next().unwrap();
        let is_edge = ["apply", "cli", "secret/gate", "main.rs"]
            .iter()
            .any(|edge| path.starts_with(edge));
        for call in [
            "std::process",
            "println!",
            "io::stdout",
            "io::stderr",
            "fs::write",
            "File::create",
            "std::net::Tcp",
        ] {
            assert!(
                is_edge || !code.contains(call),
                "{} has {call}",
                path.display()
            );
        }
    }
}

/// The compiler lets only a file that imports from `machine::raw` read any file or variable.
#[test]
fn only_the_listed_files_have_raw_access() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for file in files_below(&src) {
        let path = file.strip_prefix(&src).unwrap();
        let code = fs::read_to_string(&file).unwrap();
        let code = code.split("#[cfg(test)]").next().unwrap();
        // A glob import from a module could bring in the raw traits unnoticed. Enum globs are fine.
        let glob = regex_lite::Regex::new(r"\b[a-z_]+::\*").unwrap();
        assert!(!glob.is_match(code), "{} has a glob", path.display());
        let marks = ["RawFiles", "RawVariables", "read_named"];
        if !path.starts_with("machine") && marks.iter().any(|mark| code.contains(mark)) {
            found.push(path.display().to_string());
        }
    }
    found.sort();
    assert_eq!(found, RAW_READERS, "others must use the narrow methods");
}

/// Also checks the finders, which get a file's text to follow the paths in it.
#[test]
fn the_documented_core_has_every_file_with_raw_access() {
    let guide = include_str!("../../docs/development.md");
    let core = guide.split_once("## The core").unwrap().1;
    let table = String::from_iter(
        core.lines()
            .take_while(|line| !line.starts_with("Those files rely")),
    );
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut finders = files_below(&src.join("clients"));
    finders.retain(|file| fs::read_to_string(file).unwrap().contains(".text_of("));
    assert!(!finders.is_empty());
    let finders = finders.iter().map(|file| file.strip_prefix(&src).unwrap());
    for file in finders.chain(RAW_READERS.iter().map(Path::new)) {
        let mut places = file.ancestors();
        let is_listed = places.any(|place| table.contains(&format!(" `{}`", place.display())));
        assert!(is_listed, "{}", file.display());
    }
    for listed in table
        .split('`')
        .skip(1)
        .step_by(2)
        .filter(|name| name.contains('/'))
    {
        assert!(src.join(listed).exists(), "{listed}");
    }
}
