//! The texts by which an incarnation's objects are found again. Clouds hold them, so their form
//! must never change.

use crate::text::digest;

/// The name of the fact that gives a short marker. Its key follows.
pub(super) const SHORT_FACT: &str = "short-marker:";

/// What each of an incarnation's markers starts with, and how many characters follow.
struct Form {
    prefix: String,
    suffix: usize,
}

impl Form {
    /// It fits in a Nova tag.
    fn long(resource_id: &str) -> Self {
        Self { prefix: format!("cresset-{}-", resource_id.replace('-', "")), suffix: 12 }
    }

    /// It has 24 letters and digits.
    fn short(resource_id: &str) -> Self {
        Self { prefix: format!("cr{}", &digest(resource_id)[..16]), suffix: 6 }
    }

    fn with(self, key: &str) -> String {
        self.prefix + &digest(key)[..self.suffix]
    }

    fn first_in(&self, text: &str) -> Option<String> {
        let start = text.find(&self.prefix)?;
        text.get(start..start + self.prefix.len() + self.suffix).map(str::to_owned)
    }
}

pub(super) fn marker(resource_id: &str, key: &str) -> String {
    Form::long(resource_id).with(key)
}

pub(super) fn short_marker(resource_id: &str, key: &str) -> String {
    Form::short(resource_id).with(key)
}

/// The first of an incarnation's markers that stands in a text.
pub(super) fn marker_in(resource_id: &str, text: &str) -> Option<String> {
    Form::long(resource_id).first_in(text).or_else(|| Form::short(resource_id).first_in(text))
}
