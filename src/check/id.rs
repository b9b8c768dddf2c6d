//! The finding ids, with their default severities. Scripts depend on these names.

/// How serious a finding is. `--fail-on` compares with this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// The kind of a finding, as `--ignore` and the reports name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Id {
    MappingHidden,
    CredentialHidden,
    SettingHidden,
    OverrideUngranted,
    CredentialExposed,
    MappingRefused,
    ReferenceHidden,
    ExportBlocked,
    ProjectionUnreadable,
    ProjectionWritable,
    TokenUnset,
    HostBlocked,
    ClientUnreached,
    ClientAborts,
    ConfigUnreadable,
    PredictionWrong,
    InstallBlocked,
    LaunchChanged,
    LoginRejected,
    RegistryUnreachable,
    SetupBroken,
}

/// The documented name, severity and description of a finding id.
pub struct Definition {
    pub name: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
    pub remedy: &'static str,
}

impl Id {
    pub fn definition(self) -> Definition {
        match self {
            Self::MappingHidden => Definition {
                name: "mapping-hidden",
                severity: Severity::Warning,
                summary: "The sandbox hides a file or variable that says where private packages come from.",
                remedy: "Launch through `registry-preflight run`, or set up once with `registry-preflight --fix`.",
            },
            Self::CredentialHidden => Definition {
                name: "credential-hidden",
                severity: Severity::Warning,
                summary: "The sandbox hides the login for a private registry.",
                remedy: "Launch through `registry-preflight run --login HOST`, or save a read-only token with `registry-preflight --fix --token VARIABLE`.",
            },
            Self::SettingHidden => Definition {
                name: "setting-hidden",
                severity: Severity::Note,
                summary: "The sandbox hides a setting that changes how packages are installed.",
                remedy: "Launch through `registry-preflight run`, which copies the setting into the sandbox.",
            },
            Self::OverrideUngranted => Definition {
                name: "override-ungranted",
                severity: Severity::Warning,
                summary: "The profile lifts a file's protection, but does not grant access to the file.",
                remedy: "Remove the override and launch with --project, or grant access to the file too.",
            },
            Self::CredentialExposed => Definition {
                name: "credential-exposed",
                severity: Severity::Error,
                summary: "Code in the sandbox can read a registry login.",
                remedy: "Launch through `registry-preflight run --login HOST`, or deny the file and pass a read-only token with --token.",
            },
            Self::MappingRefused => Definition {
                name: "mapping-refused",
                severity: Severity::Warning,
                summary: "A registry's URL could not be copied into the sandbox.",
                remedy: "Remove the secret from the URL, or pass the registry's token with --token.",
            },
            Self::ReferenceHidden => Definition {
                name: "reference-hidden",
                severity: Severity::Warning,
                summary: "A client will not get the CA certificates that one of its settings names.",
                remedy: "Point the setting at a PEM file that the sandbox can read.",
            },
            Self::ExportBlocked => Definition {
                name: "export-blocked",
                severity: Severity::Error,
                summary: "The profile removes or overwrites an environment variable that installs need.",
                remedy: "Allow the variable in the profile.",
            },
            Self::ProjectionUnreadable => Definition {
                name: "projection-unreadable",
                severity: Severity::Error,
                summary: "The sandbox cannot read the secret-free configs that --project wrote.",
                remedy: "Grant read access to the folder of --project.",
            },
            Self::ProjectionWritable => Definition {
                name: "projection-writable",
                severity: Severity::Warning,
                summary: "Code in the sandbox can change the configs that --project wrote.",
                remedy: "Give --project a folder that the sandbox can only read.",
            },
            Self::TokenUnset => Definition {
                name: "token-unset",
                severity: Severity::Warning,
                summary: "A token's environment variable is unset, or its token command failed.",
                remedy: "Export the variable before you launch.",
            },
            Self::HostBlocked => Definition {
                name: "host-blocked",
                severity: Severity::Warning,
                summary: "The sandbox's network rules block a private registry.",
                remedy: "Allow the host in the profile, or give --allow-host.",
            },
            Self::ClientUnreached => Definition {
                name: "client-unreached",
                severity: Severity::Warning,
                summary: "A client that the project uses cannot be pointed at the secret-free configs.",
                remedy: "Follow the extra step that the finding gives for that client.",
            },
            Self::ClientAborts => Definition {
                name: "client-aborts",
                severity: Severity::Error,
                summary: "A client that the project uses will not start, because the sandbox hides one of its files.",
                remedy: "Remove the secrets from the file, and let the sandbox read it.",
            },
            Self::ConfigUnreadable => Definition {
                name: "config-unreadable",
                severity: Severity::Warning,
                summary: "A registry file cannot be read or parsed, or is too large.",
                remedy: "Repair the file. Until then it is not checked.",
            },
            Self::InstallBlocked => Definition {
                name: "install-blocked",
                severity: Severity::Note,
                summary: "A client that the project uses cannot install even public packages in the sandbox.",
                remedy: "Allow the client's public registry, and let the client write its cache.",
            },
            Self::LaunchChanged => Definition {
                name: "launch-changed",
                severity: Severity::Warning,
                summary: "This launch has a side effect inside the sandbox.",
                remedy: "Leave out the option that causes it, or accept it with --ignore launch-changed.",
            },
            Self::LoginRejected => Definition {
                name: "login-rejected",
                severity: Severity::Warning,
                summary: "The registry refused the login, or the token has expired.",
                remedy: "Get a new token, and launch again.",
            },
            Self::RegistryUnreachable => Definition {
                name: "registry-unreachable",
                severity: Severity::Warning,
                summary: "A private registry gave no usable answer to --online.",
                remedy: "Check your VPN, your proxy and your company's CA certificate.",
            },
            Self::SetupBroken => Definition {
                name: "setup-broken",
                severity: Severity::Warning,
                summary: "The set-up that --fix saved in the profile is unsafe, or no longer works.",
                remedy: "Run `registry-preflight --fix` again.",
            },
            Self::PredictionWrong => Definition {
                name: "prediction-wrong",
                severity: Severity::Error,
                summary: "The real sandbox behaved differently from its profile under --verify.",
                remedy: "Give --profile the file that the launcher really uses.",
            },
        }
    }
}
