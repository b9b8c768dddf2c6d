//! Builds the options that every JVM needs in the sandbox: the proxy and the trusted CAs.

use std::path::Path;

use crate::model::{Cache, Client, Kind, Setting, SourceList};
use crate::projection::Projector;
use crate::text::quote::Shell;

/// The projected file with the certificates from a trust store that the sandbox cannot read.
pub(super) const CA_FILE: &str = "java-ca.certs";
/// The key under which Gradle's properties name a trust store.
pub(super) const TRUST_STORE: &str = "systemProp.javax.net.ssl.trustStore";

/// Shell code that chooses a scratch folder. Its path goes into option lists, so it must contain no
/// spaces. A folder in the shared temporary folder is used only if this user owns it.
const SCRATCH: &str = r#"scratch=${caches:+$caches/jvm}
if [ -z "$scratch" ] || ! is_plain "$scratch"; then
  scratch=${TMPDIR:-/tmp}/registry-preflight-$(id -u)-$(pwd | cksum | tr ' ' -)
  mkdir -m 700 "$scratch"
  [ -O "$scratch" ] && [ ! -L "$scratch" ] || scratch=$(mktemp -d "$scratch.XXXXXX")
fi
"#;

/// Adds shell code that sets `$scratch` to a folder for files generated inside the sandbox.
pub(super) fn define_scratch(projector: &mut Projector<'_>) {
    projector.with_caches("[ -d \"$caches/jvm\" ] || mkdir \"$caches/jvm\"\n");
    projector.inside(SCRATCH);
}

/// Points `java.io.tmpdir` at a folder among the caches if the sandbox blocks reading or writing in
/// `/tmp`, because the JVM ignores `TMPDIR`. A value already in `variable` or `JAVA_TOOL_OPTIONS`
/// is kept.
pub(super) fn give_temporary_folder(
    projector: &mut Projector<'_>,
    client: &Client,
    variable: &str,
) {
    const USUAL: Cache = Cache::new("", "/tmp", "tmp");
    if projector.closed_cache(client, &USUAL).is_some() {
        let own = format!("\"$caches/{}\"", USUAL.folder);
        projector.with_caches(&format!("[ -d {own} ] || mkdir -p {own}\ncase \"${{JAVA_TOOL_OPTIONS-}} ${{{variable}-}}\" in *java.io.tmpdir=*) ;; *) add_to_jvm {variable} -Djava.io.tmpdir={own} ;; esac\n"));
    }
}

/// Adds shell code that sets `$jvm` to the proxy and trust store options, each preceded by a space.
/// Returns whether there may be any such options.
pub fn define_options(projector: &mut Projector<'_>, has_proxy: bool) -> bool {
    let view = projector.view;
    let mut users = Vec::from_iter(view.sources());
    users.retain(|source| source.is_trusted() && source.client().ecosystem.is_jvm());
    let is_store = |setting: &&Setting| {
        (setting.kind == Kind::CaFile || setting.key == TRUST_STORE) && setting.can_be_carried()
    };

    let (mut bundles, mut readable_store) = (Vec::new(), String::new());
    if projector.proxy_ca_variable().is_some() {
        bundles.push("\"${SSL_CERT_FILE:-/dev/null}\"".to_owned());
    }
    if let Some(setting) = users.settings().rfind(is_store) {
        let path = Path::new(setting.values[0].as_str());
        if view.policy.file(path, path).is_none() {
            readable_store = Shell::Posix.word(&path.to_string_lossy());
            if view.hides(setting.entry) {
                bundles.push("/dev/null".to_owned());
                projector.restored(setting.entry);
            }
        } else if let Some(certificates) = view.outside.certificates(path) {
            projector.write(CA_FILE, &certificates);
            bundles.push(Shell::Posix.word(&view.path_of(CA_FILE)));
            projector.restored(setting.entry);
        }
    }

    if !has_proxy && bundles.is_empty() {
        return false;
    }
    projector.inside("jvm=\n");
    if has_proxy {
        projector.inside(include_str!("proxy.sh"));
    }
    if !bundles.is_empty() {
        define_scratch(projector);
        projector.inside(&format!(
            "users_store={readable_store}\nset -- {}\n{}",
            bundles.join(" "),
            include_str!("trust.sh")
        ));
    }
    true
}
