//! Keeps secrets out of what users and operators read.
//!
//! The evaluator says which properties are built from a secret. Once a value has
//! been through a plugin or the cloud, only its text can tell, so both are used.

use cresset_contract::Object;
use cresset_template::{Diagnostic, Diagnostics};
use serde_json::Value;

use crate::text::{at_pointer, leaves, shorten, split_pointer, strings};

/// What stands for a secret, as in Heat.
pub const MASK: &str = "******";

/// A shorter secret is looked for as a whole word only, or a password such as
/// `a` would blank out every message.
const SHORTEST_INSIDE_WORDS: usize = 6;

/// A set of secret texts.
#[derive(Debug, Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Adds each text and number in a value.
    pub fn add(&mut self, value: &Value) {
        for leaf in leaves([value]) {
            match leaf {
                Value::String(text) => self.add_text(text),
                Value::Number(number) => self.add_text(&number.to_string()),
                _ => {}
            }
        }
    }

    /// Adds the values at these pointers.
    pub fn add_at(&mut self, values: &Object, pointers: &[String]) {
        for value in pointers.iter().filter_map(|pointer| at_pointer(values, pointer)) {
            self.add(value);
        }
    }

    pub fn add_text(&mut self, text: &str) {
        if !text.is_empty() && !self.0.iter().any(|known| known == text) {
            self.0.push(text.to_owned());
        }
    }

    pub fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|text| self.add_text(text));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_texts(self) -> Vec<String> {
        self.0
    }

    /// Whether a secret stands anywhere in the value.
    pub fn are_in(&self, value: &Value) -> bool {
        let in_text = |text| self.0.iter().any(|secret| places(text, secret).next().is_some());
        !self.is_empty() && strings([value]).any(in_text)
    }

    /// Those of the secrets that stand in the values.
    pub fn used_in<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> Self {
        if self.is_empty() {
            return Self::default();
        }
        let texts: Vec<_> = strings(values).collect();
        let is_used = |secret: &&String| texts.iter().any(|text| places(text, secret).count() > 0);
        Self(self.0.iter().filter(is_used).cloned().collect())
    }

    /// Whether the value holds a secret, or is a piece cut from one.
    pub fn overlap(&self, value: &Value) -> bool {
        let is_piece = |text: &str| self.0.iter().any(|secret| places(secret, text).count() > 0);
        self.are_in(value) || strings([value]).any(|text| !text.is_empty() && is_piece(text))
    }

    /// The text with each secret masked.
    pub fn scrub(&self, text: &str) -> String {
        let mut hidden: Vec<(usize, usize)> = Vec::new();
        for secret in &self.0 {
            // Messages often quote a value as JSON does.
            let quoted = Value::from(secret.as_str()).to_string();
            for form in [secret.as_str(), &quoted[1..quoted.len() - 1]] {
                hidden.extend(places(text, form).map(|start| (start, start + form.len())));
            }
        }
        hidden.sort_unstable();
        let (mut scrubbed, mut shown_to) = (String::new(), 0);
        for (start, end) in hidden {
            if start >= shown_to {
                scrubbed.push_str(&text[shown_to..start]);
                scrubbed.push_str(MASK);
            }
            shown_to = shown_to.max(end);
        }
        scrubbed + &text[shown_to..]
    }

    /// A message that is fit to store and to show.
    pub fn message(&self, text: &str) -> String {
        shorten(self.scrub(text))
    }

    /// Masks each secret in diagnostics, whose source lines hold them when a
    /// plugin has written the template.
    pub fn scrub_diagnostics(&self, diagnostics: Diagnostics) -> Diagnostics {
        if self.is_empty() {
            return diagnostics;
        }
        let scrub = |diagnostic: Diagnostic| diagnostic.map_text(|text| self.scrub(text));
        Diagnostics(diagnostics.0.into_iter().map(scrub).collect())
    }

    /// Masks each secret in the texts of a value.
    pub fn scrub_value(&self, value: &mut Value) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop().filter(|_| !self.is_empty()) {
            match value {
                Value::String(text) => *text = self.scrub(text),
                Value::Array(items) => pending.extend(items),
                Value::Object(map) => pending.extend(map.values_mut()),
                _ => {}
            }
        }
    }

    /// Properties with the values at the pointers masked, and any secret elsewhere.
    pub fn mask(&self, values: &Object, pointers: &[String]) -> Object {
        let mut masked = values.clone();
        for pointer in pointers {
            let (name, rest) = split_pointer(pointer);
            if let Some(value) = masked.get_mut(&name).and_then(|value| value.pointer_mut(rest)) {
                *value = MASK.into();
            }
        }
        masked.values_mut().for_each(|value| self.scrub_value(value));
        masked
    }
}

impl From<Vec<String>> for Secrets {
    fn from(texts: Vec<String>) -> Self {
        Self(texts)
    }
}

/// Where a secret stands in a text.
fn places<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_word = move |start: usize| {
        let before = text[..start].chars().next_back();
        let after = text[start + secret.len()..].chars().next();
        !before.is_some_and(char::is_alphanumeric) && !after.is_some_and(char::is_alphanumeric)
    };
    text.match_indices(secret)
        .map(|(start, _)| start)
        .filter(move |start| secret.len() >= SHORTEST_INSIDE_WORDS || is_word(*start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(texts: &[&str]) -> Secrets {
        Secrets(texts.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn overlapping_secrets_leave_nothing_showing() {
        assert_eq!(secrets(&["abcdef", "defghi"]).scrub("xabcdefghiy"), "x******y");
    }

    #[test]
    fn a_short_secret_is_masked_only_as_a_word() {
        assert_eq!(secrets(&["a"]).scrub("bad name 'a'"), "bad name '******'");
    }

    #[test]
    fn a_secret_is_masked_where_a_message_quotes_it() {
        assert_eq!(secrets(&["pa\"ss\n"]).scrub(r#"got "pa\"ss\n""#), r#"got "******""#);
    }
}
