//! Shell-style patterns for resource names: `*`, `?`, `[a-z]` and `[!a-z]`.

pub(super) fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// It only ever returns to the latest `*`, so the cost is at most the product of the lengths.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let (mut pattern, mut name) = (pattern, name);
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((rest, name));
            continue;
        }
        let Some((c, name_rest)) = split_first(name) else { return pattern.is_empty() };
        if let Some(rest) = step(pattern, c) {
            (pattern, name) = (rest, name_rest);
        } else if let Some((after_star, Some((_, later)))) = retry.map(|(p, n)| (p, split_first(n)))
        {
            (pattern, name) = (after_star, later);
            retry = Some((after_star, later));
        } else {
            return false;
        }
    }
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut chars = text.chars();
    Some((chars.next()?, chars.as_str()))
}

/// The rest of the pattern, if its first element takes the character.
fn step(pattern: &str, c: char) -> Option<&str> {
    match split_first(pattern)? {
        ('?', rest) => Some(rest),
        ('[', rest) => match class(rest, c) {
            Some((holds, after)) => holds.then_some(after),
            None => (c == '[').then_some(rest),
        },
        (literal, rest) => (literal == c).then_some(rest),
    }
}

/// Whether a class takes the character, and what follows it. `None` if it never closes.
fn class(text: &str, c: char) -> Option<(bool, &str)> {
    let body = text.strip_prefix('!').unwrap_or(text);
    let (end, _) = body.char_indices().skip(1).find(|(_, c)| *c == ']')?;
    let members: Vec<char> = body[..end].chars().collect();
    let (mut rest, mut holds) = (members.as_slice(), false);
    while let [low, '-', high, after @ ..] | [low @ high, after @ ..] = rest {
        holds |= (*low..=*high).contains(&c);
        rest = after;
    }
    Some((holds != (body.len() < text.len()), &body[end + 1..]))
}
