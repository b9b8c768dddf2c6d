//! What Maven and `./mvnw` need under `run`: the proxy, and folders that they can write.

use std::path::Path;

use super::writer::{FILE, OPTIONS, PROPERTIES, write_defaults, write_properties};
use super::{ARGUMENTS, MAVEN, NAMES_GLOBAL_FILE, PROJECT_OPTIONS, SETTINGS_XML};
use crate::clients::jvm::inside::{define_scratch, give_temporary_folder};
use crate::model::{Cache, Place};
use crate::projection::{Obstacle, Projector};
use crate::text::quote::{Shell, is_plain};

/// Where `./mvnw` keeps the versions of Maven that it has downloaded.
const WRAPPER_HOME: Cache = Cache {
    variables: &[("MAVEN_USER_HOME", "")],
    written: "wrapper",
    is_exported: false,
    ..Cache::new("", ".m2", "maven/user-home")
};

/// `./mvnw` downloads with wget, which takes a CA from its own file alone.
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
    steer_round_hidden_settings(projector);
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
    let global = projector
        .view
        .users_sources(&[&SETTINGS_XML])
        .into_iter()
        .find(|source| source.place == Place::System && !projector.view.is_hidden(source));
    let base = match global {
        _ if projector.has_exported(OPTIONS.variable) => projector.view.path_of(FILE),
        // The step copies the file, and no secret may be written to disk.
        Some(global) if global.literals().next().is_some() => return,
        Some(global) => global
            .path()
            .unwrap_or(Path::new(""))
            .to_string_lossy()
            .into_owned(),
        None if projector.written(FILE).is_some() => return,
        None => {
            write_defaults(projector);
            projector.view.path_of(FILE)
        }
    };
    let has_local_registry = !view.hosts_past_proxy(&MAVEN).is_empty();
    let direct = if has_local_registry {
        "none.invalid"
    } else {
        "'localhost|127.*'"
    };
    write_properties(projector);
    define_scratch(projector);
    projector.inside(&format!(
        "base={} properties={} direct={direct}\n{}",
        Shell::Posix.word(&base),
        Shell::Posix.word(&projector.view.path_of(PROPERTIES)),
        include_str!("proxy.sh")
    ));

    // The user's proxies come before the global ones, but for TLS Maven prefers one for `https`.
    let is_outranked = view.own_proxy_setting(&MAVEN).is_some_and(|setting| {
        setting.section == "https" && view.source_of(setting.entry).place != Place::System
    });
    let names_global = projector
        .view
        .project_sources(&[&PROJECT_OPTIONS])
        .iter()
        .any(|source| source.has_mark(NAMES_GLOBAL_FILE));
    if !is_outranked && !names_global {
        projector.mend(&MAVEN, Obstacle::Proxy);
        projector.mend(&MAVEN, Obstacle::NoProxy);
    }
}

/// From 3.9 on, Maven reads a second local repository, and takes options from `MAVEN_ARGS`.
fn is_before_3_9(projector: &Projector<'_>) -> bool {
    let outside = projector.view.outside;
    let mut pins = outside
        .workdir
        .ancestors()
        .map(|folder| folder.join(".mvn/wrapper/maven-wrapper.properties"));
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
    // An older Maven keeps the repository that it can work from, and a newer one beside it is served.
    if is_warm && is_before_3_9(projector) {
        return projector.with_caches(&format!(
            "! is_plain {own} || add {ARGUMENTS} {own}' {tail}'\n"
        ));
    }
    projector.with_caches(&format!("add_to_jvm {} {own}\n", OPTIONS.variable));
    if is_warm {
        projector.with_caches(&format!("add {} {tail}\n", OPTIONS.variable));
    }
    projector.mend(&MAVEN, Obstacle::Cache(cache.title));
}

/// Maven stops at a `~/.m2/settings.xml` that it may not open. So it gets a home that links to
/// everything else in the real one.
fn steer_round_hidden_settings(projector: &mut Projector<'_>) {
    let home = projector.view.outside.home;
    let mut stopping = projector.stopping_sources(&[&SETTINGS_XML]);
    stopping.retain(|source| source.path() == Some(&home.join(".m2/settings.xml")));
    if stopping.is_empty() || projector.view.request.cache.is_none() {
        return;
    }
    let own = "maven/home";
    projector.mirror(
        &home.join(".m2"),
        &format!("{own}/.m2"),
        &["repository", "wrapper", "toolchains.xml", "extensions.xml"],
    );
    projector.mirror(home, own, &["*", ".[!.]*"]);
    projector.with_caches(&format!(
        "add_to_jvm MAVEN_OPTS \"-Duser.home=$caches/{own}\"\n"
    ));
    projector.bypass(&stopping);
}
