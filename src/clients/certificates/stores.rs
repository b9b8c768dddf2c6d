//! The variables that name certificates in a form that is not copied: a folder, or a Java trust store.

use super::{SETTINGS, has_private_registry};
use crate::clients::jvm::{gradle::GRADLE, maven::MAVEN};
use crate::clients::{cargo, go, python::uv, ruby::bundler};
use crate::projection::Projector;
use crate::scan::{Collector, Reader, Scan};
use crate::syntax::Problem;

const SYSTEM_FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];
const TRUST_STORE: &str = "-Djavax.net.ssl.trustStore=";

static STORES: [(Reader, &[&str]); 4] = [
    (
        Reader::new(
            &[&uv::UV, &go::GO, &cargo::CARGO, &bundler::BUNDLER],
            collect_folder,
        ),
        &["SSL_CERT_DIR"],
    ),
    (
        Reader::new(&[&MAVEN, &GRADLE], collect_options),
        &["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"],
    ),
    (Reader::new(&[&MAVEN], collect_options), &["MAVEN_OPTS"]),
    (Reader::new(&[&GRADLE], collect_options), &["GRADLE_OPTS"]),
];

pub(super) fn find(scan: &mut Scan<'_>) {
    for (reader, variables) in &STORES {
        scan.variables(reader, |name| variables.contains(&name));
    }
}

fn collect_folder(folders: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let mut folders = folders.split(':').map(|path| path.trim_end_matches('/'));
    if let Some(own) = folders.find(|path| !SYSTEM_FOLDERS.contains(path)) {
        out.setting(0, &SETTINGS, SETTINGS[1][0].0, &[own]);
    }
    Ok(())
}

fn collect_options(options: &str, out: &mut Collector<'_>) -> Result<(), Problem> {
    let mut words = options.split_whitespace().rev();
    if let Some(path) = words.find_map(|word| word.strip_prefix(TRUST_STORE)) {
        out.setting(0, &SETTINGS, SETTINGS[1][0].0, &[path]);
    }
    Ok(())
}

pub(super) fn judge(projector: &mut Projector<'_>) {
    let sources = projector.view.sources();
    for (reader, _) in &STORES {
        let mut ecosystems = reader.ecosystems();
        if ecosystems.any(|ecosystem| has_private_registry(sources, ecosystem)) {
            for source in projector.view.users_sources(&[reader]) {
                projector.leave_uncopied(&source.settings[0]);
            }
        }
    }
}
