//! Version 1 of the JSON report. Fields may be added here, and none removed or changed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Report, sentence, wording};
use crate::check::Finding;
use crate::plan::Needs;
use crate::plan::{Plan, Routes};
use crate::text::{printable, steers};

#[derive(Default, Serialize)]
struct ReportV1<'a> {
    version: u32,
    sandbox: &'a str,
    profile: Option<Cow<'a, str>>,
    findings: Vec<FindingV1<'a>>,
    needs: NeedsV1,
    exports: BTreeMap<&'a str, String>,
    unsets: &'a [String],
    remarks: &'a [String],
    logins: Vec<LoginV1<'a>>,
    launch: Option<LaunchV1<'a>>,
    registries: Vec<super::online::RegistryV1<'a>>,
}

#[derive(Serialize)]
struct LoginV1<'a> {
    host: Option<&'a str>,
    ecosystem: &'a str,
    route: &'a str,
}

#[derive(Serialize)]
struct LaunchV1<'a> {
    command: Vec<String>,
    hidden: Vec<Cow<'a, str>>,
    /// The overlay's files by name. The text is null for a file that is passed through a pipe.
    files: BTreeMap<&'a str, Option<&'a str>>,
}

#[derive(Serialize)]
struct FindingV1<'a> {
    id: &'a str,
    severity: &'a str,
    ecosystem: Option<&'a str>,
    file: Option<Cow<'a, str>>,
    line: Option<u32>,
    variable: Option<&'a str>,
    host: Option<&'a str>,
    scopes: &'a [String],
    field: Option<&'a str>,
    message: String,
    fixes: Vec<String>,
    projected: bool,
}

#[derive(Default, Serialize)]
struct NeedsV1 {
    read: Vec<String>,
    env: BTreeSet<String>,
    hosts: BTreeSet<String>,
    ports: BTreeSet<u16>,
}

pub(super) fn render(report: &Report<'_>) -> String {
    let needs = Needs::of_any_projection(report.view);
    let document = ReportV1 {
        version: 1,
        sandbox: report.sandbox.name,
        profile: report
            .sandbox
            .profile
            .as_ref()
            .map(|path| path.to_string_lossy()),
        findings: report.findings.iter().map(finding).collect(),
        needs: NeedsV1 {
            read: needs
                .read
                .iter()
                .map(|path| path.display().to_string())
                .collect(),
            env: needs.env,
            hosts: needs.hosts,
            ports: needs.ports,
        },
        exports: report
            .changes
            .exports
            .iter()
            .map(|export| (export.name.as_str(), export.shown()))
            .collect(),
        unsets: &report.changes.unsets,
        remarks: &report.sandbox.remarks,
        logins: logins(report.logins),
        registries: report.replies.iter().map(super::online::for_json).collect(),
        launch: report
            .plan
            .filter(|plan| plan.inputs.delivery().is_run())
            .map(|plan| launch(report, plan)),
    };
    pretty(&document)
}

fn logins(routes: &Routes) -> Vec<LoginV1<'_>> {
    let mut logins = Vec::new();
    for ((host, ecosystem), route) in routes {
        logins.push(LoginV1 {
            host: host.as_ref().map(|host| host.as_str()),
            ecosystem: ecosystem.name(),
            route: route.name(),
        });
    }
    logins
}

/// The report from inside a sandbox, which has no findings.
pub(super) fn of_session(sandbox: &str, routes: &Routes, remarks: &[String]) -> String {
    pretty(&ReportV1 {
        version: 1,
        sandbox,
        logins: logins(routes),
        remarks,
        ..ReportV1::default()
    })
}

/// The report of a launcher command that starts no sandbox.
pub(super) fn untouched(sandbox: &str, command: Vec<String>) -> String {
    let launch = Some(LaunchV1 {
        command,
        hidden: Vec::new(),
        files: BTreeMap::new(),
    });
    pretty(&ReportV1 {
        version: 1,
        sandbox,
        launch,
        ..ReportV1::default()
    })
}

fn launch<'a>(report: &Report<'_>, plan: &'a Plan<'_>) -> LaunchV1<'a> {
    let files = plan.launch.iter().flat_map(|launch| &launch.files);
    let hidden = plan
        .overlay
        .hidden_files
        .iter()
        .chain(&plan.overlay.hidden_with_folder);
    LaunchV1 {
        command: report.shown_command(plan),
        hidden: hidden.map(|path| path.to_string_lossy()).collect(),
        files: files
            .map(|file| {
                (
                    file.name.as_str(),
                    (!file.is_piped).then_some(file.text.as_str()),
                )
            })
            .collect(),
    }
}

/// Formats the document, and escapes the C1 and bidi controls that serde_json leaves for a
/// terminal to obey.
pub(super) fn pretty(document: &impl Serialize) -> String {
    let mut text = String::new();
    for c in serde_json::to_string_pretty(document)
        .unwrap_or_default()
        .chars()
    {
        if c != '\n' && steers(c) {
            text += &format!("\\u{:04x}", u32::from(c));
        } else {
            text.push(c);
        }
    }
    text + "\n"
}

fn finding(finding: &Finding) -> FindingV1<'_> {
    FindingV1 {
        id: finding.id().definition().name,
        severity: finding.severity.name(),
        ecosystem: finding
            .at
            .ecosystems
            .first()
            .map(|ecosystem| ecosystem.name()),
        file: finding.at.file.as_ref().map(|path| path.to_string_lossy()),
        line: finding.at.line,
        variable: finding.at.variable.as_deref(),
        host: finding.at.host.as_ref().map(|host| host.as_str()),
        scopes: &finding.at.scopes,
        field: finding.at.field.as_deref(),
        message: printable(&wording::in_one_text(finding)).into_owned(),
        fixes: finding.fixes.iter().map(sentence).collect(),
        projected: finding.is_projected,
    }
}
