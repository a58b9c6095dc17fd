//! A translated part of a pattern, and the ways in which parts are put together.

/// The weight of a counted repetition past which it is run as a loop, and not written out.
const MOST_WRITTEN_OUT: usize = 4000;

/// Text in `fancy_regex`'s syntax that a quantifier may follow.
pub(super) struct Piece {
    pub text: String,
    /// The fewest and the most characters that it matches.
    pub width: (usize, usize),
    /// A rough count of the states that it compiles to.
    pub weight: usize,
    pub reach: Reach,
}

/// How much of a text a piece reads beyond what it matches, apart from backtracking.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Near,
    /// Perhaps all the rest, as `(?=.*x)` does.
    Scans,
    /// It does so in a loop.
    Rescans,
}

impl Reach {
    /// That of a look at text of up to this width.
    pub fn over(width: usize) -> Self {
        if width > 256 { Self::Scans } else { Self::Near }
    }
}

/// How often a piece is repeated. `max` is `usize::MAX` for no limit.
#[derive(Clone, Copy)]
pub(super) struct Count {
    pub min: usize,
    pub max: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Greed {
    Greedy,
    Lazy,
    Possessive,
}

impl Piece {
    /// What matches one character.
    pub fn single(text: String, weight: usize) -> Self {
        Self { text, width: (1, 1), weight, reach: Reach::Near }
    }

    /// What matches a place.
    pub fn assertion(text: impl Into<String>) -> Self {
        Self { text: text.into(), width: (0, 0), weight: 1, reach: Reach::Near }
    }

    /// A look-ahead or a look-behind, as what matches a place.
    pub fn into_look(self) -> Self {
        Self { width: (0, 0), reach: self.reach.max(Reach::over(self.width.1)), ..self }
    }

    /// It must be put in a group before it is repeated.
    pub fn sequence(pieces: Vec<Self>) -> Self {
        pieces.into_iter().fold(Self::assertion(""), |all, next| Self {
            text: all.text + &next.text,
            width: (
                all.width.0.saturating_add(next.width.0),
                all.width.1.saturating_add(next.width.1),
            ),
            weight: all.weight.saturating_add(next.weight),
            reach: all.reach.max(next.reach),
        })
    }

    /// It must be put in a group before it is repeated.
    pub fn or(self, other: Self) -> Self {
        Self {
            text: format!("{}|{}", self.text, other.text),
            width: (self.width.0.min(other.width.0), self.width.1.max(other.width.1)),
            weight: self.weight.saturating_add(other.weight),
            reach: self.reach.max(other.reach),
        }
    }

    /// Puts it in the group that `opening` begins.
    pub fn within(self, opening: &str) -> Self {
        Self { text: format!("{opening}{})", self.text), ..self }
    }

    pub fn repeated(self, Count { min, max }: Count, greed: Greed) -> Self {
        let Self { text, width, weight, reach } = self;
        let reach = if reach == Reach::Scans && max > 1 { Reach::Rescans } else { reach };
        let copies = if max == usize::MAX { min.max(1) } else { max };
        let written_out = weight.saturating_mul(copies);
        // A loop over what may be empty backtracks at each turn, so it is the last resort.
        let most = if width.0 == 0 { 25 * MOST_WRITTEN_OUT } else { MOST_WRITTEN_OUT };
        let is_loop = copies > 1 && written_out > most;
        let lazy = if greed == Greed::Lazy { "?" } else { "" };
        let text = match (min, max) {
            // Its groups keep their numbers, though they never match.
            (_, 0) => format!("(?:(?!){text}|)"),
            // `fancy_regex` refuses to repeat a place, and once is as good as often.
            (0, _) if width.1 == 0 && greed == Greed::Lazy => format!("(?:|{text})"),
            (0, _) if width.1 == 0 => format!("(?:{text}|)"),
            _ if width.1 == 0 => text,
            _ => {
                // A look-ahead, even one that always holds, is left to the backtracking machine.
                let text = if is_loop { format!("(?:(?=){text})") } else { text };
                let max = if max == usize::MAX { String::new() } else { max.to_string() };
                format!("{text}{{{min},{max}}}{lazy}")
            }
        };
        let width = (width.0.saturating_mul(min), width.1.saturating_mul(max));
        let repeated =
            Self { text, width, weight: if is_loop { weight } else { written_out }, reach };
        if greed == Greed::Possessive { repeated.within("(?>") } else { repeated }
    }
}
