//! The findings that there are. Scripts depend on their names.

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

/// What is fixed about an id.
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
                summary: "A hidden source maps packages to a private registry.",
                remedy: "Launch through run, or with --project. Both restore the mapping with no secret on disk.",
            },
            Self::CredentialHidden => Definition {
                name: "credential-hidden",
                severity: Severity::Warning,
                summary: "A hidden source holds a credential for a private registry.",
                remedy: "Name the host in --login or --expose under run, or give a read-only token with --token.",
            },
            Self::SettingHidden => Definition {
                name: "setting-hidden",
                severity: Severity::Note,
                summary: "A hidden source holds a setting that changes installs or their safety.",
                remedy: "Run with --project, which carries the setting over.",
            },
            Self::OverrideUngranted => Definition {
                name: "override-ungranted",
                severity: Severity::Warning,
                summary: "The profile lifts a file's protection, but no grant covers it.",
                remedy: "Use --project instead, or grant the file too.",
            },
            Self::CredentialExposed => Definition {
                name: "credential-exposed",
                severity: Severity::Error,
                summary: "The sandbox can read a literal registry credential.",
                remedy: "Deny the file or narrow the grant, and use --project so that \
                    installs keep working.",
            },
            Self::MappingRefused => Definition {
                name: "mapping-refused",
                severity: Severity::Warning,
                summary: "The projection left a mapping out.",
                remedy: "Take the secret out of the URL, or forward the token that the \
                    registry needs.",
            },
            Self::ReferenceHidden => Definition {
                name: "reference-hidden",
                severity: Severity::Warning,
                summary: "A setting points at a file that the sandbox cannot read, and that \
                    could not be copied.",
                remedy: "Point the setting at a PEM bundle, or grant the file.",
            },
            Self::ExportBlocked => Definition {
                name: "export-blocked",
                severity: Severity::Error,
                summary: "The profile would strip or overwrite a variable that the projection \
                    needs.",
                remedy: "Let the variable through.",
            },
            Self::ProjectionUnreadable => Definition {
                name: "projection-unreadable",
                severity: Severity::Error,
                summary: "The sandbox cannot read a projected file.",
                remedy: "Grant read access to the projection's folder.",
            },
            Self::ProjectionWritable => Definition {
                name: "projection-writable",
                severity: Severity::Warning,
                summary: "The sandbox can change the projection's folder.",
                remedy: "Choose a folder that the sandbox can only read.",
            },
            Self::TokenUnset => Definition {
                name: "token-unset",
                severity: Severity::Warning,
                summary: "A token's variable is unset or empty.",
                remedy: "Export the variable before the run.",
            },
            Self::HostBlocked => Definition {
                name: "host-blocked",
                severity: Severity::Warning,
                summary: "The network rules deny a private registry's host.",
                remedy: "Allow the host, or its port on loopback.",
            },
            Self::ClientUnreached => Definition {
                name: "client-unreached",
                severity: Severity::Warning,
                summary: "A client in use has no safe redirect to the projection.",
                remedy: "Give it the projected file in the way that the finding names.",
            },
            Self::ClientAborts => Definition {
                name: "client-aborts",
                severity: Severity::Error,
                summary: "The way in which the sandbox hides a file makes a client in use stop.",
                remedy: "Take the secrets out of the file and let the sandbox read it.",
            },
            Self::ConfigUnreadable => Definition {
                name: "config-unreadable",
                severity: Severity::Warning,
                summary: "A registry file cannot be read or parsed, or is past a limit.",
                remedy: "Repair the file. Until then it is not checked.",
            },
            Self::InstallBlocked => Definition {
                name: "install-blocked",
                severity: Severity::Note,
                summary: "Public installs would fail too, for a client in use.",
                remedy: "Allow its default registry, and let it write its cache.",
            },
            Self::LaunchChanged => Definition {
                name: "launch-changed",
                severity: Severity::Warning,
                summary: "What an option asked for changes something else in the sandbox.",
                remedy: "Leave the option out, or accept the change with --ignore launch-changed.",
            },
            Self::LoginRejected => Definition {
                name: "login-rejected",
                severity: Severity::Warning,
                summary: "The registry refused the login, or the token says that it has expired.",
                remedy: "Renew the login, and launch again.",
            },
            Self::RegistryUnreachable => Definition {
                name: "registry-unreachable",
                severity: Severity::Warning,
                summary: "A private registry gave no usable answer under --online.",
                remedy: "Check the VPN, the proxy and the company's CA.",
            },
            Self::SetupBroken => Definition {
                name: "setup-broken",
                severity: Severity::Warning,
                summary: "What --fix saved in the profile is unsafe, or no longer works.",
                remedy: "Run --fix again.",
            },
            Self::PredictionWrong => Definition {
                name: "prediction-wrong",
                severity: Severity::Error,
                summary: "The real sandbox did something other than what was predicted.",
                remedy: "Pass the profile that the launcher really uses.",
            },
        }
    }
}
