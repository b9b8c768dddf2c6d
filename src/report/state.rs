//! What a clean check shows on a terminal: each registry with its login, and how to launch.

use owo_colors::Style;

use super::Report;
use super::page::Page;
use super::registries::{MappedRegistry, mapped_by};
use crate::model::{Credential, Importance};
use crate::plan::Route;
use crate::text::enumerate;

pub(super) fn write(page: &mut Page, report: &Report<'_>) {
    let (view, sandbox) = (report.view, report.sandbox.dialect.title);
    let registries = mapped_by(view.sources().iter());
    page.gap();
    for registry in &registries {
        let mut text = format!("{}; {}", registry.packages(), login(report, registry));
        if view.policy.host(registry.host).is_some() {
            text += "; the sandbox will ask before it connects";
        }
        page.item(
            2,
            &format!("{}:", registry.host),
            Style::new().bold(),
            &text,
        );
    }
    let verdict = match registries.len() {
        0 => "Ready: your files name no private registry, and the sandbox can read no registry login.".to_owned(),
        1 => format!("Ready: 1 private registry is set up for {sandbox}."),
        count => format!("Ready: {count} private registries are set up for {sandbox}."),
    };
    page.gap();
    page.styled(Style::new().green(), &verdict);
    let launch = match report.sandbox.name == "container" && report.sandbox.profile.is_some() {
        true => "Open the dev container as usual.".to_owned(),
        false => format!(
            "Launch as usual, with `{}`.",
            report.advice.wording.launcher
        ),
    };
    let mut sentences = vec![launch];
    if report.replies.is_empty() && !registries.is_empty() {
        sentences.push("Add --online to test the logins too.".to_owned());
    }
    sentences.extend(report.count_of_notes());
    page.prose(0, &sentences.join(" "));
}

/// Names the ecosystems of the project that the report says nothing about.
pub(super) fn write_unchecked(page: &mut Page, report: &Report<'_>) {
    let names = &report.view.inventory.unchecked;
    if !names.is_empty() {
        let names = enumerate(names);
        page.gap();
        page.prose(
            0,
            &format!(
                "This project also uses {names}. registry-preflight does not check those registries and logins."
            ),
        );
    }
}

/// Describes where the registry's login is, and whether the sandbox can read it.
fn login(report: &Report<'_>, registry: &MappedRegistry<'_>) -> String {
    let view = report.view;
    let route = report
        .logins
        .get(&(Some(registry.host.clone()), registry.ecosystem));
    let credentials = view.sources().iter().flat_map(|source| &source.credentials);
    let own = Vec::from_iter(credentials.filter(|own| {
        own.host.as_ref() == Some(registry.host) && own.ecosystem == registry.ecosystem
    }));
    let place_of = |credential: &&Credential| {
        let source = view.source_of(credential.entry);
        let variable = credential
            .reference()
            .map(str::to_owned)
            .or(source.shown_variable());
        let file = source.path().map(|path| view.outside.abbreviate(path));
        variable.map(|name| format!("${name}")).or(file)
    };
    let is_readable = |own: &&&Credential| {
        own.reference().is_none()
            && view
                .visibility(view.source_of(own.entry))
                .exposure
                .is_some()
    };
    let given = view
        .request
        .tokens
        .iter()
        .find(|token| token.host == *registry.host);
    let given = given.map(|token| format!("${}", token.variable));
    let in_effect = own.iter().rfind(|own| own.importance != Importance::Inert);
    let place = match route {
        Some(Route::File) => own.iter().rfind(is_readable).and_then(place_of),
        _ => given.or(in_effect.and_then(place_of)),
    };
    let place = place
        .map(|place| format!(" in {place}"))
        .unwrap_or_default();
    match route {
        None => "no login".to_owned(),
        Some(Route::File | Route::Variable) => format!("login{place}, which the sandbox can read"),
        Some(Route::Proxy) => {
            format!("login{place}, which the sandbox's proxy adds and commands cannot read")
        }
        Some(Route::None) => format!("login{place}, whose secret the sandbox cannot read"),
    }
}
