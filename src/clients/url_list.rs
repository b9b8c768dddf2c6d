//! Lists of URLs whose separator may also stand in a password.

/// The URLs among the items of a list, each with its line.
///
/// A blank or a comma in a password splits a URL, and leaves half a login where the host would be.
/// So the items up to one with an `@` and no scheme belong to the URL before them. They are joined
/// by `#`, at which the scrubber refuses the URL and learns the login.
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

/// The same for items that are all on one line.
pub(super) fn rejoin_in_line<'a>(items: impl Iterator<Item = &'a str>) -> Vec<String> {
    let urls = rejoin(items.map(|item| (0, item)));
    urls.into_iter().map(|(_, url)| url).collect()
}

/// The same for a list of a YAML file.
pub(super) fn rejoin_nodes(list: &crate::syntax::Node) -> Vec<(u32, String)> {
    let items = list.items().iter();
    rejoin(items.map(|item| (item.line, item.text_or_empty())))
}
