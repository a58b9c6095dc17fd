//! A place in a pattern's text.

/// The error is the reason for which Python refuses the pattern.
pub(super) type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub fn new(pattern: &'a str) -> Self {
        Self(pattern)
    }

    pub fn rest(&self) -> &'a str {
        self.0
    }

    pub fn next(&mut self) -> Option<char> {
        let mut chars = self.0.chars();
        let next = chars.next();
        self.0 = chars.as_str();
        next
    }

    /// Passes over `text` if it comes next.
    pub fn eat(&mut self, text: &str) -> bool {
        self.0.strip_prefix(text).map(|rest| self.0 = rest).is_some()
    }

    /// Takes up to `most` digits.
    pub fn digits(&mut self, radix: u32, most: usize) -> &'a str {
        let count = self.0.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let digits;
        (digits, self.0) = self.0.split_at(count);
        digits
    }

    /// Takes the text before `end`, and passes over that.
    pub fn until(&mut self, end: char) -> Result<&'a str> {
        let text;
        (text, self.0) = self.0.split_once(end).ok_or_else(|| format!("a {end} is missing"))?;
        Ok(text)
    }

    /// Passes over a comment, in which a backslash hides the next character. Says whether it met `end`.
    pub fn skip_comment(&mut self, end: char) -> bool {
        while let Some(c) = self.next() {
            if c == end {
                return true;
            } else if c == '\\' {
                self.next();
            }
        }
        false
    }
}
