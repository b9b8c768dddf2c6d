//! Sets up Maven and `./mvnw` under `run`: the proxy, and writable folders.

use std::path::Path;

use super::writer::{FILE, OPTIONS, PROPERTIES, write_defaults, write_properties};
use super::{ARGUMENTS, MAVEN, NAMES_GLOBAL_FILE, PROJECT_OPTIONS, SETTINGS_XML};
use crate::clients::jvm::inside::{define_scratch, give_temporary_folder};
use crate::model::{Cache, Place, SourceList};
use crate::projection::{Obstacle, Projector, SandboxView};
use crate::text::quote::{Shell, is_plain};

/// Where `./mvnw` keeps the versions of Maven that it has downloaded.
const WRAPPER_HOME: Cache = Cache {
    variables: &[("MAVEN_USER_HOME", "")],
    written: "wrapper",
    is_exported: false,
    ..Cache::new("", ".m2", "maven/user-home")
};

/// Shell code that gives the proxy's CA to wget. `./mvnw` downloads with wget, which reads a CA
/// only from its own config file.
const WGET_CA: &str = r#"if [ -n "${SSL_CERT_FILE-}" ] && [ -z "${WGETRC-}" ] && [ ! -e "$HOME/.wgetrc" ]; then
  wgetrc=$scratch/wgetrc-$(echo "$SSL_CERT_FILE" | cksum | tr ' ' -)
  [ -s "$wgetrc" ] || echo "ca_certificate = $SSL_CERT_FILE" >"$wgetrc"
  [ ! -s "$wgetrc" ] || give WGETRC "$wgetrc"
fi
"#;

pub fn prepare(projector: &mut Projector<'_>, has_proxy: bool, has_options: bool) {
    projector.serve(MAVEN.ecosystem);
    if has_options {
        projector.inside("[ -z \"$jvm\" ] || add MAVEN_OPTS \"${jvm# }\"\n");
    }
    if projector.proxy_ca_variable().is_some() {
        projector.inside(WGET_CA);
    }
    if has_proxy {
        give_proxy(projector);
    }
    give_repository(projector);
    give_temporary_folder(projector, &MAVEN, OPTIONS.variable);
    bypass_hidden_settings(projector);
    if let Some(users) = projector.closed_cache(&MAVEN, &WRAPPER_HOME) {
        let own = WRAPPER_HOME.folder;
        if projector.view.is_warm(&users.join("wrapper")) {
            projector.mirror(&users, own, &["wrapper/dists/*/*"]);
        }
        projector.give_cache("MAVEN_USER_HOME", own);
    }
}

fn give_proxy(projector: &mut Projector<'_>) {
    let view = projector.view;
    let mut readable = view.readable_sources(&[&SETTINGS_XML]).into_iter();
    let global = readable.find(|source| source.place == Place::System);
    let base = match global {
        _ if projector.has_exported(OPTIONS.variable) => view.in_dir(FILE),
        // The script in the sandbox would copy this file, and no secret may be written to disk.
        Some(global) if global.literals().next().is_some() => return,
        Some(global) => global.path().unwrap_or(Path::new("")).to_owned(),
        None if projector.written(FILE).is_some() => return,
        None => {
            write_defaults(projector);
            view.in_dir(FILE)
        }
    };
    let direct = match view.hosts_past_proxy(&MAVEN).is_empty() {
        true => "'localhost|127.*'",
        false => "none.invalid",
    };
    write_properties(projector);
    define_scratch(projector);
    projector.inside(&format!(
        "base={} properties={} direct={direct}\n{}",
        Shell::Posix.word(&base.to_string_lossy()),
        Shell::Posix.word(&view.path_of(PROPERTIES)),
        include_str!("proxy.sh")
    ));

    // The user's proxies come before the global ones, but for TLS Maven prefers one for `https`.
    let is_outranked = view.own_proxy_setting(&MAVEN).is_some_and(|setting| {
        setting.section == "https" && view.source_of(setting.entry).place != Place::System
    });
    let options = view.project_sources(&[&PROJECT_OPTIONS]);
    if !is_outranked && !options.has_mark(NAMES_GLOBAL_FILE) {
        projector.remove_obstacle(&MAVEN, Obstacle::Proxy);
        projector.remove_obstacle(&MAVEN, Obstacle::NoProxy);
    }
}

/// Whether the project's Maven is older than 3.9, which added a second local repository and
/// `MAVEN_ARGS`.
fn is_before_3_9(view: &SandboxView<'_>) -> bool {
    let outside = view.outside;
    let folders = outside.workdir.ancestors();
    let mut pins = folders.map(|folder| folder.join(".mvn/wrapper/maven-wrapper.properties"));
    match pins.find(|pin| outside.is_file(pin)) {
        Some(pin) => {
            (0..9).any(|minor| outside.mentions(&pin, &format!("apache-maven-3.{minor}.")))
        }
        None => outside.program("mvn").is_some_and(|program| {
            // Homebrew's `mvn` only starts Maven's own script in `libexec`. Other shims show no version.
            let scripts = [program.with_file_name("../libexec/bin/mvn"), program];
            scripts.iter().any(|script| {
                outside.mentions(script, "classworlds") && !outside.mentions(script, ARGUMENTS)
            })
        }),
    }
}

fn give_repository(projector: &mut Projector<'_>) {
    let cache = &MAVEN.caches[0];
    let Some(users) = projector.closed_cache(&MAVEN, cache) else {
        return;
    };
    let (is_warm, users) = (projector.view.is_warm(&users), users.to_string_lossy());
    if is_warm && (!is_plain(&users) || users.contains(',')) {
        return;
    }
    let own = format!("\"-Dmaven.repo.local=$caches/{}\"", cache.folder);
    let tail = format!("-Dmaven.repo.local.tail={users}");
    // An older Maven keeps using the user's filled repository. Only a newer one reads MAVEN_ARGS
    // and gets the new repository.
    if is_warm && is_before_3_9(projector.view) {
        return projector.with_caches(&format!(
            "! is_plain {own} || add {ARGUMENTS} {own}' {tail}'\n"
        ));
    }
    projector.with_caches(&format!("add_to_jvm {} {own}\n", OPTIONS.variable));
    if is_warm {
        projector.with_caches(&format!("add {} {tail}\n", OPTIONS.variable));
    }
    projector.remove_obstacle(&MAVEN, Obstacle::Cache(cache.title));
}

/// Gives Maven a substitute home with symlinks to everything but `~/.m2/settings.xml`, because
/// Maven aborts if that file is unreadable.
fn bypass_hidden_settings(projector: &mut Projector<'_>) {
    let home = projector.view.outside.home;
    let mut stopping = projector.stopping_sources(&[&SETTINGS_XML]);
    stopping.retain(|source| source.path() == Some(&home.join(".m2/settings.xml")));
    if stopping.is_empty() || projector.view.request.cache.is_none() {
        return;
    }
    let own = "maven/home";
    let kept = ["repository", "wrapper", "toolchains.xml", "extensions.xml"];
    projector.mirror(&home.join(".m2"), &format!("{own}/.m2"), &kept);
    projector.mirror(home, own, &["*", ".[!.]*"]);
    projector.with_caches(&format!(
        "add_to_jvm MAVEN_OPTS \"-Duser.home=$caches/{own}\"\n"
    ));
    projector.bypass(&stopping);
}
