//! A finding, which every check produces and every report shows, and the builder that makes one.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use super::fix::{Fix, FixKind};
use super::id::{Id, Severity};
use super::reason::{Heading, LoginName, Reason, SourceState};
use crate::model::{COMMENTED, Client, Credential, Ecosystem, Entry, Source};
use crate::projection::SandboxView;
use crate::sandbox::{Barrier, Exposure, Rule};
use crate::secret::Host;

/// One problem with its fixes. Only `Draft::finish` makes one, and nothing changes it afterwards.
pub struct Finding {
    pub heading: Heading,
    pub reason: Reason,
    pub severity: Severity,
    pub at: Position,
    /// The safest fix comes first.
    pub fixes: Vec<Fix>,
    /// The projection has dealt with the problem, so the finding counts as a note.
    pub is_projected: bool,
    pub remarks: Remarks,
}

/// The file, the registry and the profile rule that a finding is about, as far as it has them.
#[derive(Default)]
pub struct Position {
    /// The index of the source in the inventory.
    pub source: Option<usize>,
    pub file: Option<PathBuf>,
    pub line: Option<u32>,
    pub variable: Option<String>,
    pub host: Option<Host>,
    pub scopes: Vec<String>,
    /// Several ecosystems can share one login, as in netrc. The JSON report shows the first.
    pub ecosystems: Vec<Ecosystem>,
    /// The key of the profile that causes the problem.
    pub field: Option<String>,
    pub rule: Option<Rule>,
}

/// What the rest of the check adds to a finding.
#[derive(Default)]
pub struct Remarks {
    /// Only the project's files name the host, so sandboxed code may have chosen it.
    pub is_projects_host: bool,
    /// The missing login also stops installs of public packages.
    pub stops_public_installs: bool,
    /// An option failed or a client was stopped, so the finding is shown whatever the project uses.
    pub is_always_shown: bool,
}

impl Finding {
    pub fn id(&self) -> Id {
        self.reason.id()
    }

    /// The severity that counts for display and for `--fail-on`.
    pub fn level(&self) -> Severity {
        if self.is_projected {
            Severity::Note
        } else {
            self.severity
        }
    }

    /// Whether the user has something to do. `install-blocked` is a note, but installs do fail.
    pub fn needs_action(&self) -> bool {
        self.level() > Severity::Note || self.id() == Id::InstallBlocked
    }

    pub fn is_about_a_missing_login(&self) -> bool {
        matches!(
            self.id(),
            Id::CredentialHidden | Id::MappingRefused | Id::TokenUnset
        )
    }

    pub fn is_about_a_login(&self) -> bool {
        self.is_about_a_missing_login() || self.id() == Id::CredentialExposed
    }
}

/// The builder of a finding.
pub struct Draft {
    finding: Finding,
    /// The finding's file holds a secret, so the first fix must not grant that file.
    holds_secret: bool,
}

impl Deref for Draft {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}

impl Draft {
    pub fn new(heading: Heading, reason: Reason) -> Self {
        let finding = Finding {
            heading,
            severity: reason.id().definition().severity,
            reason,
            at: Position::default(),
            fixes: Vec::new(),
            is_projected: false,
            remarks: Remarks::default(),
        };
        Self {
            finding,
            holds_secret: false,
        }
    }

    /// Starts a finding on a source, under a heading that says how the sandbox treats the source.
    pub fn about(view: &SandboxView<'_>, source: &Source, reason: Reason) -> Self {
        let (name, visibility) = (view.name_of(source), view.visibility(source));
        let state = match (&visibility.barrier, &visibility.exposure) {
            (Some(barrier), _) => SourceState::Hidden(barrier.reason.clone()),
            (None, Some(exposure)) => exposed(view, &name, exposure),
            (None, None) if source.variable().is_some() => SourceState::Passed,
            (None, None) => SourceState::Readable,
        };
        let mut draft = Self::new(Heading::Source(name, state), reason).of_source(source);
        draft.holds_secret = source.path().is_some() && source.literals().next().is_some();
        draft.finding.at.source = Some(source.index);
        draft.ecosystem(source.client().ecosystem)
    }

    /// Starts a finding on a source that is a problem because the sandbox hides the source.
    pub fn about_hidden(view: &SandboxView<'_>, source: &Source, reason: Reason) -> Self {
        let draft = Self::about(view, source, reason);
        match &view.visibility(source).barrier {
            Some(barrier) => draft.behind(barrier),
            None => draft,
        }
    }

    /// Starts a finding on a client's installs of public packages.
    pub fn about_client(client: &Client, reason: Reason) -> Self {
        Self::new(Heading::PublicInstalls(client.title), reason).ecosystem(client.ecosystem)
    }

    /// Starts a finding on one entry of a source.
    pub fn at_entry(view: &SandboxView<'_>, entry: Entry, reason: Reason) -> Self {
        Self::about(view, view.source_of(entry), reason).line(entry.line)
    }

    /// Replaces what the heading says about the source.
    pub fn state(mut self, new: SourceState) -> Self {
        if let Heading::Source(_, state) = &mut self.finding.heading {
            *state = new;
        }
        self
    }

    pub fn of_source(mut self, source: &Source) -> Self {
        self.finding.at.file = source.path().map(Into::into);
        self.finding.at.variable = source.shown_variable();
        self
    }

    pub fn file(mut self, path: &Path) -> Self {
        self.finding.at.file = Some(path.to_owned());
        self
    }

    pub fn line(mut self, line: Option<u32>) -> Self {
        self.finding.at.line = line;
        self
    }

    pub fn variable(mut self, name: &str) -> Self {
        self.finding.at.variable = Some(name.to_owned());
        self
    }

    pub fn host<'h>(mut self, host: impl Into<Option<&'h Host>>) -> Self {
        self.finding.at.host = host.into().cloned();
        self
    }

    pub fn scopes(mut self, scopes: Vec<String>) -> Self {
        self.finding.at.scopes = scopes;
        self
    }

    pub fn ecosystem(mut self, ecosystem: impl Into<Option<Ecosystem>>) -> Self {
        self.finding.at.ecosystems = Vec::from_iter(ecosystem.into());
        self
    }

    /// Places the finding at the first of these logins, which are for one host.
    pub fn logins(mut self, logins: &[&Credential]) -> Self {
        let first = logins[0];
        let mut others = BTreeSet::from_iter(logins.iter().map(|login| login.ecosystem));
        others.remove(&first.ecosystem);
        self.finding.at.ecosystems = [first.ecosystem].into_iter().chain(others).collect();
        self.line(first.entry.line).host(&first.host)
    }

    /// Names the profile's key and rule that cause the problem.
    pub fn caused_by(mut self, field: &str, rule: Option<&Rule>) -> Self {
        self.finding.at.field = Some(field.to_owned());
        self.finding.at.rule = rule.cloned();
        self
    }

    pub fn behind(self, barrier: &Barrier) -> Self {
        self.caused_by(&barrier.field, barrier.rule())
    }

    /// Names the grant through which the sandbox can read the file.
    pub fn through(self, exposure: &Exposure) -> Self {
        self.caused_by(&exposure.field, exposure.grant.as_ref())
            .note_if(exposure.is_opted_in)
    }

    pub fn severity_if(mut self, condition: bool, severity: Severity) -> Self {
        if condition {
            self.finding.severity = severity;
        }
        self
    }

    pub fn note_if(self, condition: bool) -> Self {
        self.severity_if(condition, Severity::Note)
    }

    pub fn projected(mut self, is_projected: bool) -> Self {
        self.finding.is_projected = is_projected;
        self
    }

    pub fn always_shown(mut self, is_always_shown: bool) -> Self {
        self.finding.remarks.is_always_shown = is_always_shown;
        self
    }

    pub fn holds_secret(&self) -> bool {
        self.holds_secret
    }

    /// Adds a fix after those that the finding has, if there is one to add.
    pub fn fix(mut self, fix: impl Into<Option<Fix>>) -> Self {
        self.finding.fixes.extend(fix.into());
        self
    }

    /// Adds a fix that the user carries out by hand.
    pub fn step(self, action: impl Into<String>, effect: impl Into<String>) -> Self {
        self.fix(Fix::new(action, effect))
    }

    /// Makes the finding. `first_fix` is the advised launch or option, if that fixes the problem.
    pub fn finish(self, first_fix: Option<Fix>, remarks: Remarks) -> Finding {
        let mut finding = Finding {
            remarks,
            ..self.finding
        };
        finding.fixes.splice(0..0, first_fix);
        let grants_file = |fix: &Fix| fix.kind == FixKind::EscapeHatch;
        if self.holds_secret && finding.fixes.first().is_some_and(grants_file) {
            finding.fixes.insert(0, Fix::without_secret());
        }
        if finding.fixes.is_empty() && finding.needs_action() {
            finding
                .fixes
                .push(Fix::ignoring(finding.id(), finding.at.host.as_ref()));
        }
        finding
    }
}

impl From<Draft> for Finding {
    /// For a finding that no other launch or option could fix.
    fn from(mut draft: Draft) -> Self {
        let remarks = std::mem::take(&mut draft.finding.remarks);
        draft.finish(None, remarks)
    }
}

/// The state of the file called `name`, which the sandbox can read.
pub(super) fn exposed(view: &SandboxView<'_>, name: &str, exposure: &Exposure) -> SourceState {
    let grant = exposure.grant.as_ref();
    SourceState::Exposed {
        other_path: Some(view.outside.abbreviate(&exposure.path)).filter(|path| path != name),
        grant: grant.map(|grant| (grant.key.clone(), grant.text.clone())),
    }
}

impl From<&Credential> for LoginName {
    fn from(login: &Credential) -> Self {
        let registry = login.host.as_ref().map(Host::as_str).or(login.name());
        Self {
            registry: registry.map(str::to_owned),
            is_commented_out: login.key == COMMENTED,
        }
    }
}
