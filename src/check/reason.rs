//! Why a finding is reported, as data. `report::wording` puts each value into words.

use super::Id;
use crate::model::Client;
use crate::model::online::Silence;
use crate::projection::Refusal;
use crate::sandbox::Rule;
use crate::secret::Host;
use crate::syntax::Cause;

/// What a finding is about. The report groups findings under their topic.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heading {
    /// A file or an environment variable, by the name that the report shows.
    Source(String, SourceState),
    /// The projection in this folder.
    Projection(String),
    Login(Host),
    ConfigFile,
    Launch,
    /// What `--fix` saved in this profile.
    SavedSetup(String),
    Online,
    Verification,
    /// Installs of public packages by the client of this title.
    PublicInstalls(&'static str),
    /// The cache that the launch gives to a client: the client's title, and the cache's.
    OwnCache(&'static str, &'static str),
}

/// How the sandbox treats a source.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceState {
    /// The sandbox hides the source, for this reason.
    Hidden(String),
    /// The sandbox would hide the file on a machine that has it.
    WouldBeHidden,
    /// The sandbox can read a file that holds a secret.
    Exposed {
        /// The path by which the sandbox reaches the file, if that is not the file's own.
        other_path: Option<String>,
        /// The key and the text of the rule that grants the file.
        grant: Option<(String, String)>,
    },
    Readable,
    /// The variable passes into the sandbox.
    Passed,
    /// The file could not be read or parsed.
    Unchecked,
    /// The finding holds whether or not the sandbox hides the source.
    Irrelevant,
}

/// Which packages a group of mappings sends to one registry.
pub struct Packages {
    pub client: &'static Client,
    pub is_all: bool,
    /// False if the mapping only names a registry that another file defines.
    pub has_address: bool,
    pub is_mirror: bool,
}

/// A login as a message names it.
pub struct LoginName {
    /// The registry's host, or its name if no source gives an address.
    pub registry: Option<String>,
    pub is_commented_out: bool,
}

/// Why a login does not arrive although the projection had a token for it.
#[derive(Clone, Copy)]
pub enum TokenLoss {
    /// The projection had no token.
    None,
    UserNameMissing,
    NeedsEncoding,
    HostChosenByProject,
    Divertible,
}

/// Why a hidden source's settings do not reach the client.
pub enum SettingsLoss {
    NoProjection,
    MayHoldSecret,
    NoClientReadsThem,
    UnusableInside,
}

/// What the sandbox's network rules do to a blocked host's requests.
pub enum Blocking {
    Asks,
    Registry,
    Downloads,
    /// The registry can be set up to redirect its downloads to the host.
    PossibleDownloads,
}

/// One problem. Each `why` is the sandbox's own account of the rule that causes it.
pub enum Reason {
    MappingHidden(Packages),
    /// The hidden mapping belongs to a client that the project does not use.
    MappingUnneeded(Packages),
    MappingProjected(Packages),
    MappingRestoredBySandbox(Packages),
    MappingRefused {
        packages: Packages,
        refusal: Refusal,
        /// The readable source that `Refusal::Displaces` is about.
        displaced: String,
        /// The client will ask the public registry instead.
        falls_open: bool,
    },

    LoginHidden(LoginName, TokenLoss),
    LoginProjected(LoginName),
    LoginAddedByProxy(LoginName),
    /// This client does not expand variables in a project's file.
    LoginIgnored(LoginName, &'static Client),
    /// The sandbox masks the login, and its proxy will not put the real one back.
    LoginMasked {
        name: LoginName,
        why: String,
        loss: TokenLoss,
    },
    LoginStripped {
        name: LoginName,
        variable: String,
        why: String,
        loss: TokenLoss,
    },
    /// An option named the login, and there is no way to deliver it.
    LoginUndelivered,
    /// The config file has a login that no option asked for.
    LoginUnrequested,

    LoginReadable(LoginName),
    LoginReadableByAgent {
        name: LoginName,
        asks_first: bool,
        why: String,
    },
    /// `--login` named the login, and it stays readable for this reason.
    LoginStaysInside(String),
    CopyInStartupFile,
    CopyNeededByOtherLogin,
    CopyUnmasked {
        variable: String,
        copy: String,
    },
    /// The profile does not hide a file in which this client can store a login.
    LoginStoreReadable(&'static Client),

    /// The names of the hidden settings.
    SettingsHidden(Vec<String>, SettingsLoss),
    SettingsProjected(Vec<String>),
    /// The profile lifts the file's protection under this key, and does not grant the file.
    OverrideUngranted(String),

    CaFileUncopied {
        key: String,
    },
    CaFileHidden {
        key: String,
        why: String,
    },
    CaVariableStripped,
    CaVariableFileHidden {
        why: String,
    },
    /// The client trusts only its own CA, and so not the proxy that this profile key turns on.
    CaPinned {
        key: String,
        proxy_key: String,
        client: &'static Client,
    },

    ExportBlocked {
        variable: String,
        why: String,
    },
    TokenStaysMasked {
        variable: String,
        why: String,
    },
    ProjectionUnreadable {
        file: &'static str,
        why: String,
        is_uncertain: bool,
    },
    ProjectionWritable {
        rule: Rule,
        is_mounted: bool,
    },
    TokenUnset(String),
    TokenCommandFailed(String),

    HostBlocked {
        blocking: Blocking,
        is_download_host: bool,
        why: String,
    },
    HostBypassesProxy(&'static Client),
    ProxyRefusesScopes {
        proxy_key: String,
    },
    DownloadHostBlocked {
        registry: Host,
        why: String,
    },
    AddressBlocked {
        why: String,
    },

    /// `loss` says what the client does without the projection.
    ClientUnreached {
        client: &'static Client,
        why: String,
        loss: ClientLoss,
    },
    ClientsAbort {
        clients: Vec<&'static str>,
        error: &'static str,
    },
    ConfigUnreadable(Cause),
    PredictionWrong {
        name: String,
        is_file: bool,
        was_expected_inside: bool,
    },

    PublicRegistryBlocked {
        hosts: Vec<Host>,
        why: String,
    },
    PublicDownloadsBlocked {
        registry: Host,
        why: String,
    },
    CacheReadOnly {
        cache: &'static str,
        folders: Vec<String>,
        key: Option<String>,
    },
    WorkspaceRootReadOnly(String),
    ProxyIgnored,
    ProxyReplaced {
        key: String,
        source: String,
    },
    SocketsRefused,
    SystemTrustRefused {
        why: String,
    },

    CacheChanged {
        client: &'static Client,
        cache: &'static str,
    },
    /// The side effects of the login options.
    LaunchChanged(Vec<String>),

    TokenExpired,
    LoginRejected {
        status: u16,
        was_sent: bool,
        client: &'static Client,
    },
    /// The answer says nothing about the login. `withheld` says why none was sent.
    LoginUnproven {
        status: u16,
        withheld: Option<&'static str>,
    },
    RegistryUnreachable(Silence),
    TooManyRegistries(usize),
    CurlMissing,

    /// Version 0.3.0 saved a cache for all projects in this variable.
    SharedCache(String),
    HookProgramMissing(String),
    /// The saved hook runs this file outside the sandbox.
    HookWritable(String),
    HookDisabled {
        why: String,
    },
}

/// What happens to a client that the projection cannot reach.
pub enum ClientLoss {
    Mapping,
    Login,
    Setting,
    /// This variable is set to keep the client from the public registry.
    Stopped(&'static str),
}

impl Reason {
    pub fn id(&self) -> Id {
        use Reason::*;
        match self {
            MappingHidden(_)
            | MappingUnneeded(_)
            | MappingProjected(_)
            | MappingRestoredBySandbox(_) => Id::MappingHidden,
            MappingRefused { .. } => Id::MappingRefused,
            LoginHidden(..)
            | LoginProjected(_)
            | LoginAddedByProxy(_)
            | LoginIgnored(..)
            | LoginMasked { .. }
            | LoginStripped { .. }
            | LoginUndelivered
            | LoginUnrequested => Id::CredentialHidden,
            LoginReadable(_)
            | LoginReadableByAgent { .. }
            | LoginStaysInside(_)
            | CopyInStartupFile
            | CopyNeededByOtherLogin
            | CopyUnmasked { .. }
            | LoginStoreReadable(_) => Id::CredentialExposed,
            SettingsHidden(..) | SettingsProjected(_) => Id::SettingHidden,
            OverrideUngranted(_) => Id::OverrideUngranted,
            CaFileUncopied { .. }
            | CaFileHidden { .. }
            | CaVariableStripped
            | CaVariableFileHidden { .. }
            | CaPinned { .. } => Id::ReferenceHidden,
            ExportBlocked { .. } | TokenStaysMasked { .. } => Id::ExportBlocked,
            ProjectionUnreadable { .. } => Id::ProjectionUnreadable,
            ProjectionWritable { .. } => Id::ProjectionWritable,
            TokenUnset(_) | TokenCommandFailed(_) => Id::TokenUnset,
            HostBlocked { .. }
            | HostBypassesProxy(_)
            | ProxyRefusesScopes { .. }
            | DownloadHostBlocked { .. }
            | AddressBlocked { .. } => Id::HostBlocked,
            ClientUnreached { .. } => Id::ClientUnreached,
            ClientsAbort { .. } => Id::ClientAborts,
            ConfigUnreadable(_) => Id::ConfigUnreadable,
            PredictionWrong { .. } => Id::PredictionWrong,
            PublicRegistryBlocked { .. }
            | PublicDownloadsBlocked { .. }
            | CacheReadOnly { .. }
            | WorkspaceRootReadOnly(_)
            | ProxyIgnored
            | ProxyReplaced { .. }
            | SocketsRefused
            | SystemTrustRefused { .. } => Id::InstallBlocked,
            CacheChanged { .. } | LaunchChanged(_) => Id::LaunchChanged,
            TokenExpired | LoginRejected { .. } => Id::LoginRejected,
            LoginUnproven { .. } | RegistryUnreachable(_) | TooManyRegistries(_) | CurlMissing => {
                Id::RegistryUnreachable
            }
            SharedCache(_) | HookProgramMissing(_) | HookWritable(_) | HookDisabled { .. } => {
                Id::SetupBroken
            }
        }
    }
}
