//! The one type that every check produces and every report consumes.

use std::path::PathBuf;
use std::rc::Rc;

use crate::model::{Credential, Ecosystem, Origin, Source};
use crate::plan::SandboxView;
use crate::sandbox::{Barrier, Edit, Exposure, Rule, describe_edits};
use crate::scan::Sight;
use crate::secret::Host;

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

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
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
        use Severity::{Error, Note, Warning};
        #[rustfmt::skip]
        let (name, severity, summary, remedy) = match self {
            Self::MappingHidden => ("mapping-hidden", Warning, "A hidden source maps packages to a private registry.", "Run with --project, which restores the mapping with no secret on disk."),
            Self::CredentialHidden => ("credential-hidden", Warning, "A hidden source holds a credential for a private registry.", "Forward a read-only token by variable, with --project and --token."),
            Self::SettingHidden => ("setting-hidden", Note, "A hidden source holds a setting that changes installs or their safety.", "Run with --project, which carries the setting over."),
            Self::OverrideUngranted => ("override-ungranted", Warning, "The profile lifts a file's protection, but no grant covers it.", "Use --project instead, or grant the file too."),
            Self::CredentialExposed => ("credential-exposed", Error, "The sandbox can read a literal registry credential.", "Deny the file or narrow the grant, and use --project so that installs keep working."),
            Self::MappingRefused => ("mapping-refused", Warning, "The projection left a mapping out.", "Take the secret out of the URL, or forward the token that the registry needs."),
            Self::ReferenceHidden => ("reference-hidden", Warning, "A setting points at a file that the sandbox cannot read, and that could not be copied.", "Point the setting at a PEM bundle, or grant the file."),
            Self::ExportBlocked => ("export-blocked", Error, "The profile would strip or overwrite a variable that the projection needs.", "Let the variable through."),
            Self::ProjectionUnreadable => ("projection-unreadable", Error, "The sandbox cannot read a projected file.", "Grant read access to the projection's folder."),
            Self::ProjectionWritable => ("projection-writable", Warning, "The sandbox can change the projection's folder.", "Choose a folder that the sandbox can only read."),
            Self::TokenUnset => ("token-unset", Warning, "A token's variable is unset or empty.", "Export the variable before the run."),
            Self::HostBlocked => ("host-blocked", Warning, "The network rules deny a private registry's host.", "Allow the host, or its port on loopback."),
            Self::ClientUnreached => ("client-unreached", Warning, "A client in use has no safe redirect to the projection.", "Give it the projected file in the way that the finding names."),
            Self::ClientAborts => ("client-aborts", Error, "The way in which the sandbox hides a file makes a client in use stop.", "Take the secrets out of the file and let the sandbox read it."),
            Self::ConfigUnreadable => ("config-unreadable", Warning, "A registry file cannot be read or parsed, or is past a limit.", "Repair the file. Until then it is not checked."),
            Self::InstallBlocked => ("install-blocked", Note, "Public installs would fail too, for a client in use.", "Allow its default registry, and let it write its cache."),
            Self::PredictionWrong => ("prediction-wrong", Error, "The real sandbox did something other than what was predicted.", "Pass the profile that the launcher really uses."),
        };
        Definition {
            name,
            severity,
            summary,
            remedy,
        }
    }
}

/// Cheap to clone, since many findings share one.
#[derive(Clone, PartialEq)]
pub struct Fix {
    pub action: Rc<str>,
    /// One or more lines.
    pub effect: Rc<str>,
    /// What it changes in the profile.
    pub edits: Rc<[Edit]>,
    /// It works only with what the advised projection needs of the profile.
    pub needs_projection: bool,
}

impl Fix {
    pub fn new(action: impl Into<String>, effect: impl Into<String>) -> Self {
        Self {
            action: action.into().into(),
            effect: effect.into().into(),
            edits: Rc::default(),
            needs_projection: false,
        }
    }

    /// None when there are no edits, and so no such fix.
    pub fn editing(edits: &[Edit], effect: impl Into<String>) -> Option<Self> {
        (!edits.is_empty()).then(|| Self {
            edits: edits.into(),
            ..Self::new(describe_edits(edits), effect)
        })
    }
}

pub struct Finding {
    pub id: Id,
    pub severity: Severity,
    pub ecosystem: Option<Ecosystem>,
    pub file: Option<PathBuf>,
    pub line: Option<u32>,
    pub variable: Option<String>,
    pub host: Option<Host>,
    pub scopes: Vec<String>,
    pub field: Option<String>,
    /// The profile's entry that causes it.
    pub rule: Option<Rule>,
    /// The state of the file, which findings on one file share.
    pub heading: String,
    pub subject: String,
    pub consequence: String,
    /// Safest first.
    pub fixes: Vec<Fix>,
    pub is_projected: bool,
}

impl Finding {
    pub fn new(
        id: Id,
        heading: impl Into<String>,
        subject: impl Into<String>,
        consequence: impl Into<String>,
    ) -> Self {
        Self {
            id,
            severity: id.definition().severity,
            ecosystem: None,
            file: None,
            line: None,
            variable: None,
            host: None,
            scopes: Vec::new(),
            field: None,
            rule: None,
            heading: heading.into(),
            subject: subject.into(),
            consequence: consequence.into(),
            fixes: Vec::new(),
            is_projected: false,
        }
    }

    pub fn about(
        view: &SandboxView<'_>,
        source: &Source,
        id: Id,
        subject: impl Into<String>,
        consequence: impl Into<String>,
    ) -> Self {
        let (
            name,
            Sight {
                barrier, exposure, ..
            },
        ) = (label(view, source), view.sight(source));
        let heading = match (barrier, exposure) {
            (Some(barrier), _) => format!("{name} is hidden from the sandbox: {}", barrier.reason),
            (None, Some(exposure)) => exposed_heading(view, &name, exposure),
            (None, None) => format!("{name} is readable in the sandbox"),
        };
        Self {
            ecosystem: Some(source.client().ecosystem),
            file: source.path().map(Into::into),
            variable: source.shown_variable(),
            ..Self::new(id, heading, subject, consequence)
        }
        .behind(barrier.as_ref())
    }

    pub fn behind(self, barrier: Option<&Barrier>) -> Self {
        Self {
            field: barrier.map(|barrier| barrier.field.clone()),
            rule: barrier.and_then(Barrier::rule).cloned(),
            ..self
        }
    }

    pub fn lowered_if(self, condition: bool, severity: Severity) -> Self {
        Self {
            severity: if condition { severity } else { self.severity },
            ..self
        }
    }

    pub fn fixed_by(self, fixes: impl IntoIterator<Item = Option<Fix>>) -> Self {
        let mut fixes: Vec<Fix> = fixes.into_iter().flatten().collect();
        if fixes.is_empty() {
            let host = self
                .host
                .as_ref()
                .map(|host| format!(":{host}"))
                .unwrap_or_default();
            fixes.push(Fix::new(
                format!("--ignore {}{host}", self.id.definition().name),
                "No profile can cure this. Leave it out if the sandbox can do without.",
            ));
        }
        Self { fixes, ..self }
    }

    /// What counts for display and for `--fail-on`.
    pub fn level(&self) -> Severity {
        if self.is_projected {
            Severity::Note
        } else {
            self.severity
        }
    }

    pub fn message(&self) -> String {
        let joint = match self.line {
            Some(line) => format!(". Line {line}:"),
            None => if self.heading.contains(": ") {
                ";"
            } else {
                ":"
            }
            .to_owned(),
        };
        format!(
            "{}{joint} {}. {}",
            self.heading, self.subject, self.consequence
        )
    }
}

/// Says by which path and which grant the file named `name` is readable.
pub fn exposed_heading(view: &SandboxView<'_>, name: &str, exposure: &Exposure) -> String {
    let place = Some(view.outside.abbreviate(&exposure.path))
        .filter(|place| place != name)
        .map(|place| format!(" as {place}"));
    let reason = exposure
        .grant
        .as_ref()
        .map(|grant| format!("{} has {}", grant.key, grant.text));
    format!(
        "{name} is readable in the sandbox{}: {}",
        place.unwrap_or_default(),
        reason.as_deref().unwrap_or("nothing denies it")
    )
}

/// How reports name a source.
pub fn label(view: &SandboxView<'_>, source: &Source) -> String {
    match &source.origin {
        Origin::File(path) => view.outside.abbreviate(path),
        Origin::Variable(_) => format!("${}", source.shown_variable().unwrap_or_default()),
    }
}

pub fn credential_subject(login: &Credential) -> String {
    let whose = login.host.as_ref().map(Host::as_str).or(login.name());
    whose.map_or("a credential with no known host".to_owned(), |whose| {
        format!("the credential for {whose}")
    })
}

pub fn host_or_unknown(host: Option<&Host>) -> &str {
    host.map_or("an address that cannot be shown", Host::as_str)
}
