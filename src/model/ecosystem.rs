//! The supported package ecosystems, and facts about their registries.

use crate::secret::Host;

/// A family of clients and registries that share a package format, such as npm or Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Ecosystem {
    Npm,
    Python,
    Cargo,
    Maven,
    Gradle,
    Go,
    Ruby,
    Nuget,
    Conda,
}

impl Ecosystem {
    pub fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Python => "python",
            Self::Cargo => "cargo",
            Self::Maven => "maven",
            Self::Gradle => "gradle",
            Self::Go => "go",
            Self::Ruby => "ruby",
            Self::Nuget => "nuget",
            Self::Conda => "conda",
        }
    }

    /// The hosts of the default registry, the main one first.
    pub fn default_hosts(self) -> &'static [&'static str] {
        match self {
            Self::Npm => &["registry.npmjs.org", "registry.yarnpkg.com"],
            Self::Python => &[
                "pypi.org",
                "upload.pypi.org",
                "test.pypi.org",
                "pypi.python.org",
                "files.pythonhosted.org",
            ],
            Self::Cargo => &["crates.io", "index.crates.io", "static.crates.io"],
            Self::Maven | Self::Gradle => &[
                "repo.maven.apache.org",
                "repo1.maven.org",
                "central.sonatype.com",
                "plugins.gradle.org",
                "plugins-artifacts.gradle.org",
            ],
            Self::Go => &["proxy.golang.org", "sum.golang.org"],
            Self::Ruby => &["rubygems.org", "index.rubygems.org"],
            Self::Nuget => &["api.nuget.org", "www.nuget.org", "nuget.org"],
            Self::Conda => &["conda.anaconda.org", "repo.anaconda.com"],
        }
    }

    /// The environment variable name that messages suggest for this ecosystem's token.
    pub fn usual_token_variable(self) -> String {
        match self {
            Self::Python => "PYPI_TOKEN".to_owned(),
            _ => format!("{}_TOKEN", self.name().to_ascii_uppercase()),
        }
    }

    /// Whether this ecosystem's clients run on a JVM.
    pub fn is_jvm(self) -> bool {
        matches!(self, Self::Maven | Self::Gradle)
    }

    pub fn default_host(self) -> Host {
        Host::fixed(self.default_hosts()[0])
    }

    pub fn is_private(self, host: &Host) -> bool {
        let name = host.as_str().trim_end_matches('.');
        !self.default_hosts().contains(&name)
    }

    /// Whether this ecosystem's client uses only the system trust store on macOS, and so rejects
    /// the certificate of any sandbox's proxy.
    pub fn ignores_ca_variables_on_macos(self) -> bool {
        matches!(self, Self::Go | Self::Nuget)
    }

    /// The paths below which a registry at `path` serves its metadata and its downloads.
    pub fn paths_served(self, host: &Host, path: &str) -> Vec<String> {
        let path = path.trim_end_matches('/');
        // Azure replaces a feed's name with its id.
        let is_azure = host.is_within("dev.azure.com") || host.is_within("visualstudio.com");
        let index = path
            .strip_suffix("/simple")
            .or_else(|| path.strip_suffix("/+simple"));
        match (self, index) {
            // Cargo and NuGet indexes can put downloads at any path.
            _ if is_azure || matches!(self, Self::Cargo | Self::Nuget) => vec!["/".to_owned()],
            (Self::Python, Some("")) => [path, "/packages", "/files"]
                .map(|path| format!("{path}/"))
                .to_vec(),
            (Self::Python, Some(parent)) => vec![format!("{parent}/")],
            _ => vec![format!("{path}/")],
        }
    }
}
