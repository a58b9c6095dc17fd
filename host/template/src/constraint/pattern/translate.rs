//! Reads a pattern by the grammar of Python's `re`, and writes it for `fancy_regex`.
//!
//! No text is passed through, since the two give different meanings to much that both accept.

use super::characters::{self, Member};
use super::cursor::{Cursor, Result};
use super::piece::{Count, Greed, Piece, Reach};

/// It bounds the recursion here, and leaves room below `fancy_regex`'s own limit.
const MAX_DEPTH: usize = 30;
const MAX_COUNT: usize = u32::MAX as usize - 1;

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub ascii: bool,
    pub ignore_case: bool,
    pub dot_all: bool,
    multiline: bool,
    verbose: bool,
}

/// `final_break` says whether the text may end in a line break, before which `$` matches too.
pub(super) fn translate(pattern: &str, final_break: bool) -> Result<Piece> {
    let cursor = Cursor::new(pattern);
    let mut translator = Translator { cursor, final_break, groups: Vec::new(), depth: 0 };
    let whole = translator.alternatives(Flags::default())?;
    match translator.cursor.rest() {
        "" => Ok(whole),
        _ => Err("a ) closes no group".into()),
    }
}

struct Group<'a> {
    name: Option<&'a str>,
    /// None until it is closed.
    width: Option<(usize, usize)>,
}

struct Translator<'a> {
    cursor: Cursor<'a>,
    final_break: bool,
    groups: Vec<Group<'a>>,
    depth: usize,
}

impl<'a> Translator<'a> {
    fn alternatives(&mut self, mut flags: Flags) -> Result<Piece> {
        let mut all = self.sequence(&mut flags)?;
        while self.cursor.eat("|") {
            all = all.or(self.sequence(&mut flags)?);
        }
        Ok(all)
    }

    fn sequence(&mut self, flags: &mut Flags) -> Result<Piece> {
        let mut pieces = Vec::new();
        loop {
            self.skip_comments(*flags)?;
            if self.count()?.is_some() {
                return Err("a *, +, ? or count has nothing to repeat".into());
            } else if self.cursor.rest().is_empty() || self.cursor.rest().starts_with(['|', ')']) {
                return Ok(Piece::sequence(pieces));
            } else if let Some(place) = self.place(*flags) {
                pieces.push(Piece::assertion(place));
            } else if let Some(atom) = self.atom(flags)? {
                self.skip_comments(*flags)?;
                pieces.push(match self.count()? {
                    Some(count) => atom.repeated(count, self.greed()),
                    None => atom,
                });
            }
        }
    }

    fn skip_comments(&mut self, flags: Flags) -> Result<()> {
        let (cursor, spaces) = (&mut self.cursor, [' ', '\t', '\n', '\r', '\x0b', '\x0c']);
        loop {
            if cursor.eat("(?#") {
                cursor.skip_comment(')').then_some(()).ok_or("a comment is not closed")?;
            } else if flags.verbose && cursor.eat("#") {
                cursor.skip_comment('\n');
            } else if flags.verbose && cursor.rest().starts_with(spaces) {
                cursor.next();
            } else {
                return Ok(());
            }
        }
    }

    /// Takes a quantifier. Braces around anything but numbers are plain text.
    fn count(&mut self) -> Result<Option<Count>> {
        let mut ahead = self.cursor;
        let (min, max) = match ahead.next() {
            Some('*') => ("", ""),
            Some('+') => ("1", ""),
            Some('?') => ("", "1"),
            Some('{') if !ahead.eat("}") => {
                let min = ahead.digits(10, usize::MAX);
                let max = if ahead.eat(",") { ahead.digits(10, usize::MAX) } else { min };
                if !ahead.eat("}") {
                    return Ok(None);
                }
                (min, max)
            }
            _ => return Ok(None),
        };
        let number = |digits: &str, default| match digits {
            "" => Ok(default),
            _ => digits.parse().ok().filter(|it| *it <= MAX_COUNT).ok_or("a count is too large"),
        };
        let count = Count { min: number(min, 0)?, max: number(max, usize::MAX)? };
        if count.min > count.max {
            return Err(format!("the count {{{min},{max}}} runs backwards"));
        }
        self.cursor = ahead;
        Ok(Some(count))
    }

    fn greed(&mut self) -> Greed {
        if self.cursor.eat("?") {
            Greed::Lazy
        } else if self.cursor.eat("+") {
            Greed::Possessive
        } else {
            Greed::Greedy
        }
    }

    /// Takes an anchor or a word's boundary.
    fn place(&mut self, flags: Flags) -> Option<&'static str> {
        let written = ["^", "$", r"\A", r"\Z", r"\z", r"\b", r"\B"];
        Some(match written.into_iter().find(|text| self.cursor.eat(text))? {
            "^" if flags.multiline => "(?m:^)",
            "$" if flags.multiline => "(?m:$)",
            "$" if self.final_break => r"(?=\n?\z)",
            "^" | r"\A" => r"\A",
            r"\b" if flags.ascii => {
                "(?:(?<=[0-9A-Za-z_])(?![0-9A-Za-z_])|(?<![0-9A-Za-z_])(?=[0-9A-Za-z_]))"
            }
            r"\B" if flags.ascii => {
                "(?:(?<=[0-9A-Za-z_])(?=[0-9A-Za-z_])|(?<![0-9A-Za-z_])(?![0-9A-Za-z_]))"
            }
            boundary @ (r"\b" | r"\B") => boundary,
            _ => r"\z",
        })
    }

    /// Takes what can be repeated. None for a change of flags.
    fn atom(&mut self, flags: &mut Flags) -> Result<Option<Piece>> {
        Ok(Some(match self.cursor.next() {
            None => return Ok(None),
            Some('(') => return self.group(flags),
            Some('[') => characters::set(&mut self.cursor, *flags)?,
            Some('.') => characters::dot(*flags),
            Some('\\') => self.escape(*flags)?,
            Some(literal) => Member::literal(literal).piece(*flags),
        }))
    }

    /// Digits are a group's number, unless they begin with 0 or are three octal ones.
    fn escape(&mut self, flags: Flags) -> Result<Piece> {
        let mut ahead = self.cursor;
        let is_octal = ahead.digits(8, 3).len() == 3;
        if is_octal || !self.cursor.rest().starts_with(|c| matches!(c, '1'..='9')) {
            return Ok(Member::escaped(&mut self.cursor)?.piece(flags));
        }
        let number = self.cursor.digits(10, 2);
        self.reference(self.number_of(number)?, flags)
    }

    fn number_of(&self, group: &str) -> Result<usize> {
        let named = || Some(self.groups.iter().position(|it| it.name == Some(group))? + 1);
        let number = group.parse().ok().filter(|number| *number > 0).or_else(named);
        number.ok_or_else(|| format!("there is no group {group:?}"))
    }

    fn reference(&self, number: usize, flags: Flags) -> Result<Piece> {
        let width = self.groups.get(number - 1).and_then(|group| group.width);
        let width = width.ok_or_else(|| format!("group {number} is used before its end"))?;
        let piece =
            Piece { text: format!(r"\k<{number}>"), width, weight: 1, reach: Reach::over(width.1) };
        Ok(if flags.ignore_case { piece.within("(?i:") } else { piece })
    }

    /// Reads on after an opening parenthesis.
    fn group(&mut self, flags: &mut Flags) -> Result<Option<Piece>> {
        let openings = ["?P<", "?P=", "?(", "?=", "?!", "?<=", "?<!", "?>", "?"];
        Ok(Some(match openings.into_iter().find(|text| self.cursor.eat(text)) {
            None => self.capture(None, *flags)?,
            Some("?P<") => {
                let name = self.name('>')?;
                self.capture(Some(name), *flags)?
            }
            Some("?P=") => {
                let name = self.name(')')?;
                self.reference(self.number_of(name)?, *flags)?
            }
            Some("?(") => self.conditional(*flags)?,
            Some("?>") => self.body(*flags)?.within("(?>"),
            Some("?") => return self.with_flags(flags),
            Some(look) => {
                let body = self.body(*flags)?.within(&format!("({look}"));
                if look.starts_with("?<") && body.width.0 != body.width.1 {
                    return Err("a look-behind must have a fixed width".into());
                }
                body.into_look()
            }
        }))
    }

    fn name(&mut self, end: char) -> Result<&'a str> {
        let name = self.cursor.until(end)?;
        let is_valid = name.starts_with(|c: char| !c.is_numeric())
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        is_valid.then_some(name).ok_or_else(|| format!("{name:?} cannot name a group"))
    }

    fn body(&mut self, flags: Flags) -> Result<Piece> {
        self.enclosed(|this| this.alternatives(flags))
    }

    /// Reads a group's inside, and its closing parenthesis.
    fn enclosed(&mut self, read: impl FnOnce(&mut Self) -> Result<Piece>) -> Result<Piece> {
        if self.depth == MAX_DEPTH {
            return Err(format!("its groups are more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let inside = read(self)?;
        self.depth -= 1;
        if self.cursor.eat(")") { Ok(inside) } else { Err("a ( is not closed".into()) }
    }

    fn capture(&mut self, name: Option<&'a str>, flags: Flags) -> Result<Piece> {
        if let Some(name) = name.filter(|name| self.number_of(name).is_ok()) {
            return Err(format!("two groups are named {name:?}"));
        }
        let position = self.groups.len();
        self.groups.push(Group { name, width: None });
        let body = self.body(flags)?;
        self.groups[position].width = Some(body.width);
        Ok(body.within(&name.map_or("(".to_owned(), |name| format!("(?P<{name}>"))))
    }

    fn conditional(&mut self, mut flags: Flags) -> Result<Piece> {
        let group = self.cursor.until(')')?;
        let number = self.number_of(group)?;
        self.enclosed(|this| {
            let yes = this.sequence(&mut flags)?;
            let no = match this.cursor.eat("|") {
                true => this.sequence(&mut flags)?,
                false => Piece::assertion(""),
            };
            if this.cursor.eat("|") {
                return Err("a conditional has more than two branches".into());
            }
            // With both branches empty, `fancy_regex` would require the group to have matched.
            let yes = Piece::sequence(vec![Piece::assertion("(?=)"), yes]);
            Ok(yes.or(no).within(&format!("(?({number})")))
        })
    }

    /// Reads `(?i:...)`, or `(?i)`, which holds for the rest of the pattern.
    fn with_flags(&mut self, outer: &mut Flags) -> Result<Option<Piece>> {
        let (mut flags, mut is_on, mut has_letter) = (*outer, true, false);
        loop {
            let letter = self.cursor.next().ok_or("a ( is not closed")?;
            match letter {
                'i' => flags.ignore_case = is_on,
                'm' => flags.multiline = is_on,
                's' => flags.dot_all = is_on,
                'x' => flags.verbose = is_on,
                'a' | 'u' if is_on => flags.ascii = letter == 'a',
                '-' if is_on => is_on = false,
                ':' if is_on || has_letter => return Ok(Some(self.body(flags)?.within("(?:"))),
                ')' if is_on && has_letter => {
                    *outer = flags;
                    return Ok(None);
                }
                _ => return Err(format!("{letter:?} has no meaning after (? in Python")),
            }
            has_letter = letter != '-';
        }
    }
}
