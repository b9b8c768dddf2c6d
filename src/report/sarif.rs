//! The report in SARIF 2.1.0, for code scanning.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::{CodeLocation, Report, full_text};
use crate::check::{Finding, Id};
use crate::text::encoding::percent_encode_path;

pub(super) fn render(report: &Report<'_>) -> String {
    let rules: Vec<Value> = Id::value_variants().iter().map(|&id| rule(id)).collect();
    let results: Vec<Value> = report
        .findings
        .iter()
        .map(|finding| result(report, finding))
        .collect();
    let driver = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    super::json::pretty(&json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }))
}

fn rule(id: Id) -> Value {
    let definition = id.definition();
    json!({
        "id": definition.name,
        "shortDescription": {"text": definition.summary},
        "fullDescription": {"text": format!("{} {}", definition.summary, definition.remedy)},
        "help": {"text": definition.remedy},
        "defaultConfiguration": {"level": definition.severity.name()},
    })
}

fn physical(location: CodeLocation<'_>) -> Value {
    let scheme = if location.file.is_absolute() {
        "file://"
    } else {
        ""
    };
    let path = percent_encode_path(location.file.as_os_str().as_encoded_bytes());
    json!({"physicalLocation": {
        "artifactLocation": {"uri": format!("{scheme}{path}")},
        "region": {"startLine": location.line.unwrap_or(1).max(1)},
    }})
}

/// Escapes text for SARIF, in which brackets make a link and braces a placeholder.
fn escape(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]")
        .replace('{', "{{")
        .replace('}', "}}")
}

fn result<'a>(report: &Report<'a>, finding: &'a Finding) -> Value {
    let location = report.location(finding).map(physical);
    json!({
        "ruleId": finding.id().definition().name,
        "ruleIndex": finding.id() as usize,
        "level": finding.level().name(),
        "message": {"text": escape(&full_text(finding))},
        "locations": Vec::from_iter(location),
    })
}
