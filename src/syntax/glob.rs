//! Globs with `*`, `?`, `[…]` and `**`, and no braces.

pub fn has_wildcard(pattern: &str) -> bool {
    pattern
        .bytes()
        .any(|byte| matches!(byte, b'*' | b'?' | b'['))
}

/// Whether a glob matches a single name. Wildcards also match a leading dot.
pub fn matches_name(pattern: &str, name: &str) -> bool {
    // Fast path: most names already differ from the pattern's literal prefix.
    let mut start = pattern
        .bytes()
        .take_while(|byte| !matches!(byte, b'*' | b'?' | b'[' | b'\\'))
        .enumerate();
    if start.any(|(at, byte)| name.as_bytes().get(at) != Some(&byte)) {
        return false;
    }
    if !has_wildcard(pattern) {
        return pattern == name;
    }
    let (pattern, name): (Vec<char>, Vec<char>) =
        (pattern.chars().collect(), name.chars().collect());
    matches(
        &pattern,
        &name,
        |&c| c == '*',
        |pattern, &c| match pattern[0] {
            '?' => Some(1),
            '[' => match_class(pattern, c),
            '\\' if pattern.len() > 1 => (pattern[1] == c).then_some(2),
            literal => (literal == c).then_some(1),
        },
    )
}

/// Whether a glob matches a whole path. `**` matches zero or more folders.
pub fn matches_path(pattern: &str, path: &str) -> bool {
    let (pattern, path): (Vec<&str>, Vec<&str>) =
        (pattern.split('/').collect(), path.split('/').collect());
    matches(
        &pattern,
        &path,
        |&part| part == "**",
        |pattern, name| matches_name(pattern[0], name).then_some(1),
    )
}

/// Matches a sequence against a pattern with stars. `step` returns how much of the pattern one item
/// consumes. Only the last star is retried, so time is quadratic at worst.
fn matches<T>(
    pattern: &[T],
    items: &[T],
    is_star: fn(&T) -> bool,
    step: fn(&[T], &T) -> Option<usize>,
) -> bool {
    let (mut at, mut item, mut retry) = (0, 0, None);
    while item < items.len() {
        if pattern.get(at).is_some_and(is_star) {
            at += 1;
            retry = Some((at, item));
        } else if let Some(used) = pattern
            .get(at)
            .and_then(|_| step(&pattern[at..], &items[item]))
        {
            (at, item) = (at + used, item + 1);
        } else if let Some((after_star, swallowed)) = retry {
            (at, item) = (after_star, swallowed + 1);
            retry = Some((at, item));
        } else {
            return false;
        }
    }
    pattern[at..].iter().all(is_star)
}

fn match_class(pattern: &[char], c: char) -> Option<usize> {
    let Some(close) = pattern.iter().position(|&own| own == ']') else {
        return (c == '[').then_some(1);
    };
    let is_negated = matches!(pattern[1], '^' | '!');
    let mut members = &pattern[1 + usize::from(is_negated)..close];
    let mut is_member = false;
    while let [low, rest @ ..] = members {
        let (high, after) = if let ['-', high, after @ ..] = rest {
            (high, after)
        } else {
            (low, rest)
        };
        is_member |= (*low..=*high).contains(&c);
        members = after;
    }
    (is_member != is_negated).then_some(close + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_and_classes_match_names() {
        for pattern in [".*rc", "*", ".npm[a-r]?", ".[^x]pmrc", "*n*c"] {
            assert!(matches_name(pattern, ".npmrc"), "{pattern}");
        }
        for pattern in ["*.toml", ".npm[!r]c", "{.npmrc,x}", "[", "[]", "[^]"] {
            assert!(!matches_name(pattern, ".npmrc"), "{pattern}");
        }
    }

    #[test]
    fn only_a_double_star_matches_across_folders() {
        assert!(matches_path("/h/**/.npmrc", "/h/.npmrc"));
        assert!(matches_path("/h/**/.npmrc", "/h/a/b/.npmrc"));
        assert!(!matches_path("/h/*", "/h/a/b"));
    }
}
