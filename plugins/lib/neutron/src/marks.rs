//! The host's markers, as they stand in descriptions and tags.

use cresset_sdk::prelude::*;

/// How many characters tell apart the markers of one resource.
const SUFFIX: usize = 12;

/// The marker of the resource's one object.
pub fn own() -> String {
    cloud::marker(rest::object::MARKER_KEY)
}

/// Recognises the markers of all resources, which have one prefix and one length.
pub struct Markers(String);

impl Default for Markers {
    fn default() -> Self {
        Self(own())
    }
}

impl Markers {
    /// Whether the text is a marker.
    pub fn is_one(&self, text: &str) -> bool {
        let prefix = self.0.split_inclusive('-').next().unwrap_or_default();
        text.len() == self.0.len() && text.starts_with(prefix)
    }

    /// The rest of a description that ends in a marker.
    pub fn strip<'a>(&self, description: &'a str) -> Option<&'a str> {
        let (rest, last) = description.rsplit_once(' ').unwrap_or(("", description));
        self.is_one(last).then_some(rest)
    }

    /// A marker of this resource by which any other can tell what it is about.
    pub fn about(&self, subject: &str) -> String {
        let head = self.0.get(..self.0.len().saturating_sub(SUFFIX)).unwrap_or_default();
        head.to_owned() + &digest(subject)
    }

    /// Whether the text is some resource's marker [`about`](Self::about) this subject.
    pub fn is_about(&self, text: &str, subject: &str) -> bool {
        self.is_one(text) && text.ends_with(&digest(subject))
    }
}

/// FNV-1a. Clouds hold what it gave, so it must never change.
fn digest(text: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:012x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step) >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_resources_marker_is_recognised() {
        let (own, other) =
            (Markers("cresset-aa-000000000000".into()), Markers("cresset-bb-111111111111".into()));
        let tag = other.about("a");
        assert_eq!(tag, "cresset-bb-af63dc4c8601");
        assert!(own.is_about(&tag, "a") && !own.is_about(&tag, "b"));
        assert_eq!(own.strip(&format!("for web {tag}")), Some("for web"));
    }
}
