//! Writes JSON during constant evaluation, so that a manifest costs no code.

/// Appends to a buffer. With an empty one it only counts.
pub struct Writer<'a> {
    buffer: &'a mut [u8],
    length: usize,
    /// Whether the next member or item needs a comma before it.
    separate: bool,
}

impl<'a> Writer<'a> {
    pub const fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, length: 0, separate: false }
    }

    pub const fn length(&self) -> usize {
        self.length
    }

    const fn bytes(&mut self, bytes: &[u8]) {
        if !self.buffer.is_empty() {
            let free = self.buffer.split_at_mut(self.length).1;
            free.split_at_mut(bytes.len()).0.copy_from_slice(bytes);
        }
        self.length += bytes.len();
    }

    /// Text that is JSON already, with whatever commas it needs.
    pub const fn raw(&mut self, json: &str) {
        self.bytes(json.as_bytes());
    }

    /// Starts an object or an array with its bracket.
    pub const fn open(&mut self, bracket: &str) {
        if self.separate {
            self.raw(",");
        }
        self.raw(bracket);
        self.separate = false;
    }

    /// Ends an object or an array with its bracket.
    pub const fn close(&mut self, bracket: &str) {
        self.raw(bracket);
        self.separate = true;
    }

    /// Starts a member of an object.
    pub const fn key(&mut self, key: &str) -> &mut Self {
        self.string(key);
        self.raw(":");
        self.separate = false;
        self
    }

    pub const fn string(&mut self, text: &str) {
        self.open("\"");
        self.piece(text);
        self.close("\"");
    }

    /// Part of a string whose quote has been opened.
    pub const fn piece(&mut self, text: &str) {
        let (bytes, mut index) = (text.as_bytes(), 0);
        while index < bytes.len() {
            match bytes[index] {
                byte @ (b'"' | b'\\' | ..b' ') => {
                    let (hex, byte) = (b"0123456789abcdef", byte as usize);
                    self.bytes(&[b'\\', b'u', b'0', b'0', hex[byte / 16], hex[byte % 16]]);
                }
                byte => self.bytes(&[byte]),
            }
            index += 1;
        }
    }

    pub const fn strings(&mut self, mut texts: &[&str]) {
        self.open("[");
        while let [text, rest @ ..] = texts {
            self.string(text);
            texts = rest;
        }
        self.close("]");
    }

    pub const fn pairs(&mut self, mut pairs: &[(&str, &str)]) {
        self.open("[");
        while let [(name, value), rest @ ..] = pairs {
            self.strings(&[name, value]);
            pairs = rest;
        }
        self.close("]");
    }

    /// A member that is left out when the text is empty.
    pub const fn text(&mut self, key: &str, text: &str) {
        if !text.is_empty() {
            self.key(key).string(text);
        }
    }

    /// A member that is left out when it is false.
    pub const fn flag(&mut self, key: &str, flag: bool) {
        if flag {
            self.key(key).close("true");
        }
    }
}

/// Whether two texts are the same, where `==` cannot be used.
pub const fn is_same(one: &str, other: &str) -> bool {
    matches!(after(one, other), Some(rest) if rest.is_empty())
}

/// What follows a prefix, where `strip_prefix` cannot be used.
pub const fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let Some((head, rest)) = text.split_at_checked(prefix.len()) else { return None };
    let (head, prefix, mut index) = (head.as_bytes(), prefix.as_bytes(), 0);
    while index < head.len() {
        if head[index] != prefix[index] {
            return None;
        }
        index += 1;
    }
    Some(rest)
}
