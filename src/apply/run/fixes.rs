//! `run` as a fix: offered to those who do not use it, and with its own options to those who do.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Attempt, Rehearsal};
use crate::check::{Finding, Fix, FixKind, Id, Severity};
use crate::model::Ecosystem;
use crate::projection::logins::{Login, Routing, Supply, Way, Wish};
use crate::sandbox::Edit;
use crate::secret::Host;

/// With more hosts than this, the advised command says `all`.
const MAX_NAMED: usize = 2;

/// The indices of the logins that are neither behind the proxy nor in a variable.
type Unsettled<'a> = BTreeMap<(&'a Host, Ecosystem), usize>;

/// The login whose absence, or presence in a file, the finding is about.
fn login_of(finding: &Finding, unsettled: &Unsettled<'_>) -> Option<usize> {
    let registry = (finding.host.as_ref()?, finding.ecosystem?);
    let is_about_a_login = matches!(
        finding.id,
        Id::CredentialHidden | Id::MappingRefused | Id::CredentialExposed
    );
    unsettled
        .get(&registry)
        .copied()
        .filter(|_| is_about_a_login)
}

impl Rehearsal<'_> {
    /// Puts `run` first among the fixes of each finding that it is seen to mend.
    pub fn offer(
        mut self,
        findings: &mut [Finding],
        options: &[String],
        launcher: &str,
    ) -> Result<()> {
        let routing = Routing::new(
            self.view,
            &self.logins,
            &|host| self.sandbox.injection(host),
            &self.limits,
        );
        for (index, login) in self.logins.iter_mut().enumerate() {
            let is_lacking =
                login.is_needed && !login.is_placed_by_project && login.has_value(self.view);
            if is_lacking
                && login.wish == Wish::None
                && routing.ways[index] == Way::Out
                && routing.obstacles[index].is_none()
            {
                login.wish = Wish::Proxy;
            }
        }
        let attempt = self.settle()?;
        let remaining = attempt
            .findings
            .iter()
            .filter(|finding| finding.level() > Severity::Note);
        let remaining: Vec<&Finding> = remaining.collect();
        let fix = Fix {
            kind: FixKind::Run,
            ..Fix::command(
                self.command(&attempt, options, launcher),
                self.effect(&attempt, &remaining),
            )
        };

        let same: BTreeSet<_> = remaining
            .iter()
            .map(|finding| (finding.id as usize, finding.source, &finding.host))
            .collect();
        let in_place: BTreeSet<_> = remaining
            .iter()
            .filter(|finding| {
                !matches!(
                    finding.id,
                    Id::CredentialHidden | Id::CredentialExposed | Id::HostBlocked
                )
            })
            .map(|finding| (finding.source, finding.ecosystem))
            .collect();
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.level() > Severity::Note)
        {
            let remains = same.contains(&(finding.id as usize, finding.source, &finding.host));
            let is_replaced = in_place.contains(&(finding.source, finding.ecosystem))
                || in_place.contains(&(None, finding.ecosystem));
            let is_mended = match finding.id {
                Id::PredictionWrong | Id::TokenUnset => false,
                Id::CredentialExposed | Id::HostBlocked => !remains,
                _ => !remains && !is_replaced,
            };
            if is_mended {
                finding.fixes.insert(0, fix.clone());
            }
        }
        Ok(())
    }

    fn command(&self, attempt: &Attempt, options: &[String], launcher: &str) -> String {
        let mut words = vec!["registry-preflight run".to_owned()];
        words.extend_from_slice(options);
        let mut asked: BTreeSet<&Host> = BTreeSet::new();
        for (login, way) in self.logins.iter().zip(&attempt.routing.ways) {
            if login.wish == Wish::Proxy && *way == Way::Proxy {
                asked.insert(&login.host);
            }
        }
        if asked.len() > MAX_NAMED {
            words.push("--login all".to_owned());
        } else {
            words.extend(
                asked
                    .iter()
                    .map(|host| format!("--login {}", self.word(host))),
            );
        }
        words.push(launcher.to_owned());
        words.join(" ")
    }

    /// What the advised command does, and the option for the first login that it leaves.
    fn effect(&self, attempt: &Attempt, remaining: &[&Finding]) -> String {
        let mut sentences = Vec::new();
        if attempt.routing.ways.contains(&Way::Proxy) {
            sentences
                .push("The sandbox's proxy adds the login, so the token stays outside.".to_owned());
        }
        let unsettled = self.unsettled_logins(attempt);
        let for_the_rest = remaining.iter().find_map(|finding| {
            let index = login_of(finding, &unsettled)?;
            self.fix_for_login(finding, index, attempt)
                .filter(|_| self.logins[index].is_needed)
        });
        if let Some(fix) = for_the_rest {
            sentences.push(format!("For the rest, {}. {}", fix.action, fix.effect));
        }
        if sentences.is_empty() {
            return "It changes the sandbox for that launch alone.".to_owned();
        }
        sentences.join("\n")
    }

    fn unsettled_logins(&self, attempt: &Attempt) -> Unsettled<'_> {
        let mut logins = Unsettled::new();
        for (index, login) in self.logins.iter().enumerate() {
            if !matches!(attempt.routing.ways[index], Way::Proxy | Way::Variable) {
                logins.insert((&login.host, login.ecosystem), index);
            }
        }
        logins
    }

    fn word(&self, host: &Host) -> String {
        self.view.request.shell.word(host.as_str())
    }

    /// The attempt's findings, with the fixes that suit someone who launches through `run`.
    pub fn findings(&self, attempt: &mut Attempt) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut attempt.findings);
        let unsettled = self.unsettled_logins(attempt);
        let mut reported = BTreeSet::new();
        for finding in findings.iter_mut().filter(|finding| !finding.is_projected) {
            finding.fixes.retain(|fix| fix.kind != FixKind::Projection);
            let fix = match login_of(finding, &unsettled) {
                Some(index) => {
                    reported.insert(index);
                    self.fix_for_login(finding, index, attempt)
                }
                None => self.fix_for_profile(finding, attempt),
            };
            finding.fixes.splice(0..0, fix);
            if finding.fixes.is_empty() {
                finding.fixes.push(Fix::new(
                    "run registry-preflight by itself",
                    "Its report has the fixes.",
                ));
            }
        }
        for (index, login) in self.logins.iter().enumerate() {
            findings.extend(self.undelivered(login, index, attempt, reported.contains(&index)));
        }
        findings
    }

    fn fix_for_login(&self, finding: &Finding, index: usize, attempt: &Attempt) -> Option<Fix> {
        let login = &self.logins[index];
        let is_exposed = finding.id == Id::CredentialExposed;
        if login.recipe.is_none() && !is_exposed {
            let action = "give this registry a command or a variable in registry-preflight's config file, and add --login";
            return Some(Fix::new(
                action,
                "The file holds no secret that could be handed over.",
            ));
        }
        let is_in_vain = is_exposed
            && finding
                .source
                .is_none_or(|source| !attempt.routing.hideable.contains(&source));
        if !login.has_value(self.view)
            || login.wish == Wish::Expose
            || is_in_vain
            || self.limits.failed.contains_key(&index)
        {
            return None;
        }
        // The project must not choose the host in an option that people paste.
        let host = if login.is_placed_by_project {
            "HOST".to_owned()
        } else {
            self.word(&login.host)
        };
        match &attempt.routing.obstacles[index] {
            None if is_exposed && !login.is_placed_by_project => None,
            None => Some(Fix::new(
                format!("add --login {host}"),
                "The sandbox's proxy then adds it, and the token stays outside.",
            )),
            Some(why) => Some(Fix::new(
                format!("add --expose {host}, since {why}"),
                "The sandbox can then read that one token, and not the file.",
            )),
        }
    }

    fn fix_for_profile(&self, finding: &Finding, attempt: &Attempt) -> Option<Fix> {
        let first = finding.fixes.first()?;
        let only_adds = !first.edits.is_empty() && first.edits.iter().all(Edit::is_addition);
        if !only_adds || first.kind == FixKind::EscapeHatch {
            return None;
        }
        match &finding.host {
            Some(host)
                if finding.is_projects_host
                    && finding.id == Id::HostBlocked
                    && attempt.launch().is_some() =>
            {
                Some(Fix::new(
                    format!(
                        "add --allow-host {}, if you know that host",
                        self.word(host)
                    ),
                    "Everything in the sandbox can then reach it.",
                ))
            }
            _ if attempt.launch().is_none() && !finding.is_projects_host => {
                let mut words = vec!["registry-preflight --fix".to_owned()];
                for login in self
                    .logins
                    .iter()
                    .filter(|login| login.wish == Wish::Expose)
                {
                    words.push(match login.given {
                        Some(given) => format!(
                            "--token {}",
                            self.view.request.shell.word(&format!(
                                "{}={}",
                                given.place(),
                                given.variable
                            ))
                        ),
                        None => format!("--expose {}", self.word(&login.host)),
                    });
                }
                words.dedup();
                Some(Fix::new(
                    format!("run `{}` once", words.join(" ")),
                    "This launcher takes no overlay, so its profile has to change.",
                ))
            }
            _ => None,
        }
    }

    /// A login of the config file has no source, so no check speaks of it.
    fn undelivered(
        &self,
        login: &Login<'_>,
        index: usize,
        attempt: &Attempt,
        is_reported: bool,
    ) -> Option<Finding> {
        let (host, heading) = (&login.host, "The config file");
        let supply = &login.recipe.as_ref()?.supply;
        let mut finding = if let Some(why) = self.limits.failed.get(&index) {
            let fix = Fix::new(
                "run the command by hand, and log in again if it asks",
                "Its output is not shown here, since it may be a secret.",
            );
            Finding::new(
                Id::TokenUnset,
                heading,
                format!("the token command for {host} gave no token: {why}"),
                "Installs that need it will fail with 401 or 403.",
            )
            .fixed_by([Some(fix)])
        } else if attempt.routing.ways[index] != Way::Out
            || login.given.is_some()
            || !(login.is_needed || login.wish != Wish::None)
        {
            return None;
        } else if let (Supply::Variable(name), false, true) =
            (supply, login.has_value(self.view), login.wish != Wish::None)
        {
            if login
                .credentials
                .iter()
                .any(|credential| credential.reference() == Some(name))
            {
                return None;
            }
            let fix = Fix::new(
                format!("export {name} before this runs"),
                "The login can then be delivered.",
            );
            let finding = Finding::new(
                Id::TokenUnset,
                heading,
                format!("${name} is unset or empty"),
                format!("The token for {host} was left out."),
            );
            Finding {
                variable: Some(name.clone()),
                ..finding
            }
            .fixed_by([Some(fix)])
        } else if !is_reported && login.credentials.is_empty() && login.has_value(self.view) {
            let finding = Finding::new(
                Id::CredentialHidden,
                heading,
                format!("its login for {host} stays out"),
                "Installs that need it will fail with 401 or 403.",
            );
            let fix = self.fix_for_login(&finding, index, attempt);
            finding.fixed_by([fix])
        } else {
            return None;
        };
        finding.host = Some(host.clone());
        finding.ecosystem = Some(login.ecosystem);
        Some(finding)
    }
}
