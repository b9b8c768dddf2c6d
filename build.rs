//! Links the release binary statically on Linux with glibc, where the dynamic loader would take most of a run.
//!
//! `+crt-static` cannot be set for one crate, and `cargo install` reads no `.cargo/config.toml`. So linker scripts
//! named like the shared libraries lead to the static ones. Without those, or with
//! `REGISTRY_PREFLIGHT_DYNAMIC` set, the binary is linked as usual.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const OPT_OUT: &str = "REGISTRY_PREFLIGHT_DYNAMIC";
/// Puts the code of a usual run side by side, so that fewer pages are mapped. Not every linker reads it.
const LAYOUT: &str = "src/layout.ld";
/// At a page fault Linux maps the 64 KiB around it. Segments that start at such a boundary take fewer faults.
const ALIGNMENT: &str = "-Wl,-z,max-page-size=65536,-z,separate-loadable-segments";
const SHARED_LIBRARIES: [&str; 7] = ["c", "m", "dl", "pthread", "rt", "util", "gcc_s"];
const STAND_IN: &str = "GROUP ( -l:libc.a -l:libm.a -l:libgcc_eh.a -l:libgcc.a )\n";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={LAYOUT}");
    println!("cargo::rerun-if-env-changed={OPT_OUT}");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let applies = setting("PROFILE") == "release"
        && setting("TARGET").ends_with("-linux-gnu")
        && setting("TARGET") == setting("HOST")
        && setting("CARGO_ENCODED_RUSTFLAGS").is_empty()
        && setting("RUSTC_LINKER").is_empty()
        && setting(OPT_OUT).is_empty();
    if !applies {
        return Ok(());
    }
    let folder = PathBuf::from(setting("OUT_DIR"));
    for library in SHARED_LIBRARIES {
        fs::write(folder.join(format!("lib{library}.so")), STAND_IN)?;
    }
    // A position-independent binary would spend a twentieth of a run on relocations.
    let statically = vec![
        format!("-L{}", folder.display()),
        "-static".to_owned(),
        "-no-pie".to_owned(),
    ];
    let script = format!("-T{}/{LAYOUT}", setting("CARGO_MANIFEST_DIR"));
    let laid_out = [statically.clone(), vec![script, ALIGNMENT.to_owned()]].concat();
    for flags in [laid_out, statically] {
        if a_trial_program_runs(&folder, &flags)? {
            flags
                .iter()
                .for_each(|flag| println!("cargo::rustc-link-arg-bins={flag}"));
            break;
        }
    }
    Ok(())
}

fn a_trial_program_runs(folder: &Path, flags: &[String]) -> io::Result<bool> {
    let (source, program) = (folder.join("trial.rs"), folder.join("trial"));
    fs::write(
        &source,
        "fn main() { std::thread::spawn(|| ()).join().unwrap() }\n",
    )?;
    let succeeds =
        |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    rustc
        .arg(&source)
        .arg("-o")
        .arg(&program)
        .args(flags.iter().map(|flag| format!("-Clink-arg={flag}")));
    Ok(succeeds(&mut rustc) && succeeds(&mut Command::new(&program)))
}
