//! Paths in which users' text stays text.

use std::fmt::{self, Write as _};

/// A percent-encoded path below a service's root. Make one from a literal, or
/// with [`path!`](crate::path).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Path(String);

impl Path {
    /// Appends a slash and one segment, whatever the text holds.
    #[must_use]
    pub fn join(mut self, segment: &str) -> Self {
        self.0.push('/');
        self.0.push_str(&encode(segment));
        self
    }

    /// Appends an id that has this many segments.
    pub(crate) fn join_id(self, id: &str, length: usize) -> Self {
        id.splitn(length, '/').fold(self, Self::join)
    }

    pub(crate) fn append(mut self, other: &Self) -> Self {
        self.0.push_str(&other.0);
        self
    }

    /// The path as it is sent.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The path for a text that is encoded already.
pub fn encoded(path: String) -> Path {
    Path(path)
}

impl From<&'static str> for Path {
    fn from(literal: &'static str) -> Self {
        Self(literal.to_owned())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Percent-encodes all but the characters that mean nothing in a URL.
pub fn encode(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}

/// A [`Path`](crate::cloud::Path) with each `{}` replaced by one percent-encoded argument.
///
/// ```
/// let name = "a/b c?";
/// assert_eq!(cresset_sdk::path!("/keys/{}", name).as_str(), "/keys/a%2Fb%20c%3F");
/// ```
///
/// A variable cannot be named inside the braces, where it would escape encoding:
///
/// ```compile_fail
/// let name = "../admin";
/// cresset_sdk::path!("/keys/{name}");
/// ```
#[macro_export]
macro_rules! path {
    ($pattern:literal $(, $segment:expr)* $(,)?) => {
        $crate::__private::encoded(
            ::std::format!(::std::concat!($pattern) $(, $crate::__private::encode(&$segment))*)
        )
    };
}
