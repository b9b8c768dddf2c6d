//! GitHub Actions' workflow commands, which show up as annotations.

use super::{CodeLocation, Report, full_text};
use crate::check::{Finding, Severity};

pub(super) fn render(report: &Report<'_>) -> String {
    report
        .shown()
        .map(|finding| annotation(report, finding))
        .collect()
}

fn annotation<'a>(report: &Report<'a>, finding: &'a Finding) -> String {
    let command = if finding.level() == Severity::Note {
        "notice"
    } else {
        finding.level().name()
    };
    let mut properties = Vec::new();
    if let Some(CodeLocation { file, line }) = report.location(finding) {
        properties.push(format!("file={}", escape_property(&file.to_string_lossy())));
        properties.extend(line.map(|line| format!("line={line}")));
    }
    properties.push(format!("title={}", finding.id().definition().name));
    format!(
        "::{command} {}::{}\n",
        properties.join(","),
        escape_data(&full_text(finding))
    )
}

fn escape_data(text: &str) -> String {
    crate::text::printable(
        &text
            .replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A"),
    )
    .into_owned()
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
