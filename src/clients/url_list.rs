//! Repairs lists of URLs that were split at a separator inside a password.

/// Rejoins the list items that belong to one URL, and returns each result with its line number.
///
/// A space or comma in a password splits a URL, so that half of the login looks like the host.
/// Items up to one with an `@` and no scheme therefore belong to the preceding URL. They are joined
/// with `#`, which makes the scrubber reject the URL and record the login as a secret.
pub(super) fn rejoin<'a>(items: impl IntoIterator<Item = (u32, &'a str)>) -> Vec<(u32, String)> {
    let items = Vec::from_iter(items);
    let mut urls = Vec::new();
    for run in items.chunk_by(|_, (_, next)| !next.contains("://")) {
        let last_of_login = match run.iter().rposition(|(_, item)| item.contains('@')) {
            Some(at) if run[0].1.contains("://") => at,
            _ => 0,
        };
        let (first, rest) = run.split_at(last_of_login + 1);
        let parts: Vec<&str> = first.iter().map(|(_, part)| *part).collect();
        urls.push((first[0].0, parts.join("#")));
        urls.extend(rest.iter().map(|&(line, item)| (line, item.to_owned())));
    }
    urls
}

/// Rejoins split URLs as `rejoin` does, for items without line numbers.
pub(super) fn rejoin_in_line<'a>(items: impl Iterator<Item = &'a str>) -> Vec<String> {
    let urls = rejoin(items.map(|item| (0, item)));
    urls.into_iter().map(|(_, url)| url).collect()
}

/// Rejoins split URLs as `rejoin` does, for the items of a YAML list.
pub(super) fn rejoin_nodes(list: &crate::syntax::Node) -> Vec<(u32, String)> {
    let items = list.items().iter();
    rejoin(items.map(|item| (item.line, item.text_or_empty())))
}
