//! Regular expressions.

use std::ops::Range;
use std::sync::Arc;

use super::super::machine::Machine;
use super::super::{fail, lexer};
use super::{Builtin, Call, Result, Val, function, method};
use crate::constraint::pattern::Pattern;

/// Running a pattern once costs as much as many plain operations.
const STEPS_PER_SEARCH: usize = 20;

pub(super) const ALL: &[Builtin] = &[
    function("regex", "pattern ignoreCase? multiLine? dotAll?", |c| {
        let mut flags = String::new();
        for (index, flag) in [(1, "(?i)"), (2, "(?m)"), (3, "(?s)")] {
            flags.push_str(if c.value(index)?.truthy() { flag } else { "" });
        }
        let text = flags + &c.text(0)?;
        compiled(c.machine, &text.as_str().into()).map(Val::Regex)
    }),
    function("escapeRegex", "text", |c| {
        let special = |c: char| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
        let text = c.text(0)?;
        c.machine.text(
            &text
                .chars()
                .flat_map(|c| special(c).then_some('\\').into_iter().chain([c]))
                .collect::<String>(),
        )
    }),
    method("matches", "regex string", |c| matches(c, 0, 1)),
    method("matches", "text regexp", |c| matches(c, 1, 0)),
    method("search", "regex string selector?", |c| Ok(search(c, 1)?.pop().unwrap_or_default())),
    method("searchAll", "regex string selector?", |c| {
        search(c, usize::MAX).and_then(|found| c.machine.stream(found))
    }),
    method("split", "regex string maxSplit?", |c| split(c, 0, 1)),
    method("replace replaceBy", "regex string repl count?", |c| replace(c, 0, 1)),
    method("replaceBy", "text regexp repl count?", |c| replace(c, 1, 0)),
];

/// The byte range of each group of one match. Group 0 is the whole.
type Groups = Vec<Option<Range<usize>>>;

fn compiled(machine: &mut Machine<'_>, pattern: &Val) -> Result<Arc<Pattern>> {
    machine.spend(STEPS_PER_SEARCH)?;
    match pattern {
        Val::Regex(regex) => Ok(regex.clone()),
        Val::Text(text) => machine.compile(text),
        other => fail(format!("expected a regex, but found {}", other.kind())),
    }
}

/// As in Python, an empty match may directly follow another match.
fn find(
    machine: &mut Machine<'_>,
    regex: &Pattern,
    text: &str,
    most: usize,
) -> Result<Vec<Groups>> {
    machine.spend(text.len() / 256)?;
    let mut search = regex.search(text, machine.limits())?;
    let (mut found, mut from) = (Vec::new(), 0);
    while found.len() < most && from <= text.len() {
        let captures = search.run(|regex| regex.captures_from_pos(text, from).ok())?;
        let Some(captures) = captures else { break };
        machine.spend(captures.len())?;
        let groups: Groups =
            captures.iter().map(|group| group.map(|group| group.range())).collect();
        let Range { start, end } = whole(&groups);
        from = if start < end {
            end
        } else {
            end + text[end..].chars().next().map_or(1, char::len_utf8)
        };
        found.push(groups);
    }
    Ok(found)
}

pub(crate) fn is_match(machine: &mut Machine<'_>, pattern: &Val, text: &str) -> Result<bool> {
    let regex = compiled(machine, pattern)?;
    Ok(!find(machine, &regex, text, 1)?.is_empty())
}

fn matches(c: &mut Call<'_, '_, '_>, pattern: usize, text: usize) -> Result<Val> {
    let (pattern, text) = (c.value(pattern)?, c.text(text)?);
    is_match(c.machine, &pattern, &text).map(Val::Bool)
}

fn regex(c: &mut Call<'_, '_, '_>, index: usize) -> Result<Arc<Pattern>> {
    let pattern = c.value(index)?;
    compiled(c.machine, &pattern)
}

/// A count in which 0 means no limit.
fn at_most(c: &mut Call<'_, '_, '_>, index: usize) -> Result<usize> {
    Ok(match c.int_or(index, 0)? {
        0 => usize::MAX,
        count => usize::try_from(count).unwrap_or(0),
    })
}

fn group_text(c: &mut Call<'_, '_, '_>, text: &str, group: &Option<Range<usize>>) -> Result<Val> {
    group.clone().map_or(Ok(Val::Null), |range| c.machine.text(&text[range]))
}

/// Gives a lambda the match as `$1` and its groups as `$2` and on, each with its place.
fn apply_to_match(
    c: &mut Call<'_, '_, '_>,
    lambda: usize,
    text: &str,
    groups: &Groups,
) -> Result<Val> {
    let mut records = Vec::new();
    for group in groups {
        c.machine.spend(text.len() / 1024)?;
        let place = |end: fn(&Range<usize>) -> usize| {
            super::found_at(group.as_ref().map(|range| text[..end(range)].chars().count()))
        };
        let fields = [
            ("value", group_text(c, text, group)?),
            ("start", place(|r| r.start)),
            ("end", place(|r| r.end)),
        ];
        records.push(c.machine.dict(fields.map(|(name, value)| (name.into(), value)))?);
    }
    c.apply(lambda, &records)
}

fn search(c: &mut Call<'_, '_, '_>, most: usize) -> Result<Vec<Val>> {
    let (regex, text) = (regex(c, 0)?, c.text(1)?);
    let result = |c: &mut Call<'_, '_, '_>, groups: &Groups| match c.has(2) {
        true => apply_to_match(c, 2, &text, groups),
        false => group_text(c, &text, &Some(whole(groups))),
    };
    find(c.machine, &regex, &text, most)?.iter().map(|groups| result(c, groups)).collect()
}

fn whole(groups: &Groups) -> Range<usize> {
    groups.first().cloned().flatten().unwrap_or_default()
}

/// As in Python, the groups of each separator are in the result too.
pub(super) fn split(c: &mut Call<'_, '_, '_>, pattern: usize, text: usize) -> Result<Val> {
    let (regex, text, most) = (regex(c, pattern)?, c.text(text)?, at_most(c, 2)?);
    let (mut parts, mut done) = (Vec::new(), 0);
    for groups in find(c.machine, &regex, &text, most)? {
        parts.push(c.machine.text(text.get(done..whole(&groups).start).unwrap_or_default())?);
        for group in groups.iter().skip(1) {
            parts.push(group_text(c, &text, group)?);
        }
        done = whole(&groups).end;
    }
    parts.push(c.machine.text(&text[done..])?);
    c.machine.list(parts)
}

pub(super) fn replace(c: &mut Call<'_, '_, '_>, pattern: usize, text: usize) -> Result<Val> {
    let (regex, text, most) = (regex(c, pattern)?, c.text(text)?, at_most(c, 3)?);
    let (mut result, mut done) = (String::new(), 0);
    for groups in find(c.machine, &regex, &text, most)? {
        result.push_str(text.get(done..whole(&groups).start).unwrap_or_default());
        if c.name == "replaceBy" {
            match apply_to_match(c, 2, &text, &groups)? {
                Val::Text(new) => c.machine.allocate(new.len()).map(|()| result.push_str(&new))?,
                other => return c.expected("its lambda to give a string", &other),
            }
        } else {
            let template = c.text(2)?;
            expand(
                c.machine,
                &template,
                &regex,
                &|group| Some(groups.get(group)?.clone().map_or("", |range| &text[range])),
                &mut result,
            )?;
        }
        done = whole(&groups).end;
    }
    c.machine.text(&(result + &text[done..]))
}

/// Writes out a replacement, in which `\1`, `\g<1>` and `\g<name>` stand for groups.
fn expand<'t>(
    machine: &mut Machine<'_>,
    mut rest: &str,
    regex: &Pattern,
    group: &dyn Fn(usize) -> Option<&'t str>,
    out: &mut String,
) -> Result<()> {
    machine.allocate(rest.len())?;
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        let digits = after.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let reference = match after.strip_prefix("g<") {
            Some(inner) => inner.split_once('>'),
            None => Some(after.split_at(digits)).filter(|_| digits > 0 && !after.starts_with('0')),
        };
        if let Some((name, following)) = reference {
            let index = name.parse().ok().or_else(|| regex.group_named(name));
            let Some(text) = index.and_then(group) else {
                return fail("the replacement names a group that the regex lacks");
            };
            machine.allocate(text.len())?;
            out.push_str(text);
            rest = following;
        } else {
            let (c, length) = lexer::escape(after).unwrap_or(('\\', 0));
            out.push(c);
            rest = &after[length..];
        }
    }
    out.push_str(rest);
    Ok(())
}
