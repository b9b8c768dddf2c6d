//! The other hosts to which vendors' registries redirect their downloads.

use super::Ecosystem;
use crate::secret::Host;

/// Who controls the host that serves a registry's downloads.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// The host serves only that vendor's registry.
    Vendors,
    /// Anyone can rent storage on the host, so only the user may decide to allow it.
    Shared,
    /// Shared storage that only some of the vendor's registries use.
    SharedIfEnabled,
}

/// A host or wildcard that serves a registry's downloads. If it is blocked, metadata loads but
/// packages do not.
pub struct DownloadHost {
    pub host: Host,
    pub storage: Storage,
}

impl DownloadHost {
    pub fn of(registry: &Host, ecosystem: Ecosystem) -> Option<Self> {
        let name = registry.name();
        let in_region = |(_, rest): (&str, &str)| format!("*.s3.{rest}");
        let code_artifact = name
            .split_once(".d.codeartifact.")
            .filter(|_| registry.is_within("amazonaws.com"))
            .map(in_region);
        let (pattern, storage) = match (name, &code_artifact) {
            (_, Some(buckets)) => (buckets.as_str(), Storage::Shared),
            ("npm.pkg.github.com", _) => ("pkg-npm.githubusercontent.com", Storage::Vendors),
            ("maven.pkg.github.com", _) => (
                "github-registry-files.githubusercontent.com",
                Storage::Vendors,
            ),
            ("nuget.pkg.github.com", _) => {
                ("nugetregistryv2prod.blob.core.windows.net", Storage::Shared)
            }
            ("rubygems.pkg.github.com", _) => (
                "rubygemsregistryv2prod.blob.core.windows.net",
                Storage::Shared,
            ),
            ("plugins.gradle.org", _) if ecosystem == Ecosystem::Gradle => {
                ("plugins-artifacts.gradle.org", Storage::Shared)
            }
            _ if name == "pkgs.dev.azure.com" || registry.is_within("pkgs.visualstudio.com") => {
                ("*.vsblob.vsassets.io", Storage::Shared)
            }
            _ if registry.is_within("jfrog.io") => ("*.s3.amazonaws.com", Storage::SharedIfEnabled),
            _ => return None,
        };
        Some(Self {
            host: Host::parse_pattern(pattern)?,
            storage,
        })
    }
}
