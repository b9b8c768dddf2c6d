//! The one type that every check produces and every report consumes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Fix, FixKind, Id, Severity};
use crate::model::{COMMENTED, Credential, Ecosystem, Origin, Source};
use crate::projection::SandboxView;
use crate::sandbox::{Barrier, Exposure, Rule};
use crate::scan::Visibility;
use crate::secret::Host;

pub struct Finding {
    /// Its place in the inventory.
    pub source: Option<usize>,
    pub id: Id,
    pub severity: Severity,
    pub ecosystem: Option<Ecosystem>,
    /// The ecosystems that share the login which it is about, as they can in netrc.
    pub shared_by: Vec<Ecosystem>,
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
    /// Only files that are not trusted name the host.
    pub is_projects_host: bool,
    /// It is shown whatever the project uses: the tool has stopped a client, or an option has failed.
    pub is_always_shown: bool,
    /// Its file holds a secret, so its first fix must not grant that file.
    pub holds_secret: bool,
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
            shared_by: Vec::new(),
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
            is_projects_host: false,
            is_always_shown: false,
            holds_secret: false,
            source: None,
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
            Visibility {
                barrier, exposure, ..
            },
        ) = (label(view, source), view.visibility(source));
        let heading = match (barrier, exposure) {
            (Some(barrier), _) => format!("{name} is hidden from the sandbox: {}", barrier.reason),
            (None, Some(exposure)) => exposed_heading(view, &name, exposure),
            (None, None) => format!("{name} is readable in the sandbox"),
        };
        Self {
            source: Some(source.index),
            ecosystem: Some(source.client().ecosystem),
            file: source.path().map(Into::into),
            variable: source.shown_variable(),
            holds_secret: source.path().is_some() && source.literals().next().is_some(),
            ..Self::new(id, heading, subject, consequence)
        }
        .behind(barrier.as_ref())
    }

    pub fn ecosystems(&self) -> impl Iterator<Item = Ecosystem> {
        self.ecosystem.iter().chain(&self.shared_by).copied()
    }

    /// Names the profile's key and rule that cause it.
    pub fn blame(&mut self, barrier: &Barrier) {
        self.field = Some(barrier.field.clone());
        self.rule = barrier.rule().cloned();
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
        if self.holds_secret
            && fixes
                .first()
                .is_some_and(|fix| fix.kind == FixKind::EscapeHatch)
        {
            fixes.insert(0, Fix::without_secret());
        }
        if fixes.is_empty() {
            let host = self
                .host
                .as_ref()
                .map(|host| format!(":{host}"))
                .unwrap_or_default();
            let action = format!("--ignore {}{host}", self.id.definition().name);
            let effect = "No profile can cure this. Leave it out if the sandbox can do without.";
            fixes.push(Fix {
                kind: FixKind::Ignore,
                ..Fix::new(action, effect)
            });
        }
        Self { fixes, ..self }
    }

    pub fn is_about_a_missing_login(&self) -> bool {
        matches!(
            self.id,
            Id::CredentialHidden | Id::MappingRefused | Id::TokenUnset
        )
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

/// Each ecosystem once.
pub(super) fn ecosystems_of<'a>(logins: impl Iterator<Item = &'a Credential>) -> Vec<Ecosystem> {
    Vec::from_iter(BTreeSet::from_iter(logins.map(|login| login.ecosystem)))
}

pub(super) fn credential_subject(login: &Credential) -> String {
    let whose = login.host.as_ref().map(Host::as_str).or(login.name());
    if login.key == COMMENTED {
        let whose = whose.map(|whose| format!(" for {whose}"));
        return format!("a token{} that is commented out", whose.unwrap_or_default());
    }
    whose.map_or("a credential with no known host".to_owned(), |whose| {
        format!("the credential for {whose}")
    })
}

pub fn host_or_unknown(host: Option<&Host>) -> &str {
    host.map_or("an address that cannot be shown", Host::as_str)
}
