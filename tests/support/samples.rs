//! A sample registry file of each format, at its path in a home folder. `SECRET` marks each place
//! that can hold a secret.

macro_rules! samples {
    ($($name:ident: $path:literal),*; $($other:ident: $other_path:literal),*) => {
        /// Samples of git's files. They are kept out of `SAMPLES` because a profile cannot simply
        /// hide them.
        pub const OF_GIT: &[Sample] = &[$(Sample { name: stringify!($other), path: $other_path, text: include_str!(concat!("../samples/", $other_path)) }),*];
        pub const SAMPLES: &[Sample] = &[$(Sample { name: stringify!($name), path: $path, text: include_str!(concat!("../samples/", $path)) }),*];

        /// Generates one test per sample, which passes the sample to the given function.
        #[allow(unused_macros)]
        macro_rules! for_each_sample {
            ($check:path) => {$(
                #[test]
                fn $name() {
                    $check(crate::support::samples::sample(stringify!($name)));
                }
            )* $(
                #[test]
                fn $other() {
                    $check(crate::support::samples::sample(stringify!($other)));
                }
            )*};
        }
        #[allow(unused_imports)]
        pub(crate) use for_each_sample;
    };
}

samples! {
    npmrc: ".npmrc",
    yarnrc: ".yarnrc",
    berry: ".yarnrc.yml",
    bunfig: ".bunfig.toml",
    pnpm_auth: ".config/pnpm/auth.ini",
    pnpm_config: ".config/pnpm/config.yaml",
    pip: ".config/pip/pip.conf",
    uv: ".config/uv/uv.toml",
    uv_store: ".local/share/uv/credentials/credentials.toml",
    poetry: ".config/pypoetry/auth.toml",
    pypirc: ".pypirc",
    netrc: ".netrc",
    cargo_config: ".cargo/config.toml",
    cargo_credentials: ".cargo/credentials.toml",
    maven: ".m2/settings.xml",
    gradle_properties: ".gradle/gradle.properties",
    gradle_script: ".gradle/init.d/acme.gradle",
    go_env: ".config/go/env",
    bundler: ".bundle/config",
    gemrc: ".gemrc",
    gem_credentials: ".gem/credentials",
    nuget: ".nuget/NuGet/NuGet.Config",
    condarc: ".condarc";
    gitconfig: ".gitconfig",
    git_credentials: ".git-credentials"
}

/// A sample registry file from `tests/samples`.
pub struct Sample {
    pub name: &'static str,
    /// The file's path, relative to the home folder.
    pub path: &'static str,
    pub text: &'static str,
}

impl Sample {
    /// Counts the places in the file that can hold a secret.
    pub fn places(&self) -> usize {
        self.text.matches("SECRET").count()
    }

    /// Returns the text with each `SECRET` replaced by the next of `secrets`.
    pub fn planted(&self, secrets: &[String]) -> String {
        let ends = secrets[..self.places()]
            .iter()
            .map(String::as_str)
            .chain([""]);
        self.text
            .split("SECRET")
            .zip(ends)
            .flat_map(|(text, secret)| [text, secret])
            .collect()
    }

    /// Returns the text with a distinct secret in each place. Every secret starts with `SECRET`.
    pub fn filled(&self) -> String {
        self.planted(
            &(0..self.places())
                .map(|place| format!("SECRETnumber{place}x"))
                .collect::<Vec<_>>(),
        )
    }
}

pub fn sample(name: &str) -> &'static Sample {
    SAMPLES
        .iter()
        .chain(OF_GIT)
        .find(|sample| sample.name == name)
        .unwrap()
}
