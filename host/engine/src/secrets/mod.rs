//! Keeps secrets out of what users and operators read.
//!
//! The evaluator says which properties are built from a secret. Once a value has
//! been through a plugin or the cloud, only its text can tell, so both are used.

mod set;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use cresset_contract::Object;
use cresset_template::{Diagnostic, Diagnostics};
use indexmap::IndexSet;
use serde_json::Value;

use self::set::{Set, places, quoted};
use crate::text::{at_pointer, shorten, split_pointer};

/// What stands for a secret, as in Heat.
pub const MASK: &str = "******";

/// Secret texts. Each resource of a stack has the stack's, so sets are shared and never copied.
#[derive(Debug, Clone, Default)]
pub struct Secrets {
    sets: Vec<Arc<Set>>,
    /// The keys of secret maps. Most are everyday words, so they are not masked where they stand,
    /// but they show that a value was made from such a map.
    keys: HashSet<String>,
}

/// One part of a value that can give a secret away.
enum Piece<'a> {
    Text(&'a str),
    Key(&'a str),
    Number(String),
}

fn pieces<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<Piece<'a>> {
    let (mut pending, mut pieces) = (Vec::from_iter(values), Vec::new());
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => pieces.push(Piece::Text(text)),
            Value::Number(number) => pieces.push(Piece::Number(number.to_string())),
            Value::Array(items) => pending.extend(items),
            Value::Object(map) => {
                pieces.extend(map.keys().map(|key| Piece::Key(key)));
                pending.extend(map.values());
            }
            Value::Null | Value::Bool(_) => {}
        }
    }
    pieces
}

impl Secrets {
    /// Adds each text and number in a value.
    pub fn add(&mut self, value: &Value) {
        for piece in pieces([value]) {
            match piece {
                Piece::Text(text) => self.add_text(text),
                Piece::Number(text) => self.add_text(&text),
                Piece::Key(key) => drop(self.keys.insert(key.to_owned())),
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
        if text.is_empty() || self.has(text) {
            return;
        }
        if self.sets.last_mut().and_then(Arc::get_mut).is_none() {
            self.sets.push(Arc::default());
        }
        if let Some(own) = self.sets.last_mut().and_then(Arc::get_mut) {
            own.insert(text);
        }
    }

    /// Adds another's texts.
    pub fn extend(&mut self, other: &Self) {
        self.sets.extend(other.sets.iter().cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    pub fn into_texts(self) -> Vec<String> {
        let all: IndexSet<_> = self.sets.iter().flat_map(|set| set.texts()).collect();
        all.into_iter().map(str::to_owned).collect()
    }

    fn has(&self, text: &str) -> bool {
        self.sets.iter().any(|set| set.contains(text))
    }

    fn candidates<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.sets.iter().flat_map(|set| set.candidates(text))
    }

    fn found_in<'a>(&'a self, piece: &'a Piece<'_>) -> Vec<&'a str> {
        match piece {
            Piece::Text(text) | Piece::Key(text) => {
                self.candidates(text).filter(|it| places(text, it).next().is_some()).collect()
            }
            Piece::Number(text) => Vec::from_iter(self.has(text).then_some(text.as_str())),
        }
    }

    /// Whether a secret stands anywhere in the value.
    pub fn are_in(&self, value: &Value) -> bool {
        !self.is_empty() && pieces([value]).iter().any(|piece| !self.found_in(piece).is_empty())
    }

    /// Those of the secrets that stand in the values.
    pub fn used_in<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut used = Self::default();
        if !self.is_empty() {
            let pieces = pieces(values);
            pieces.iter().flat_map(|piece| self.found_in(piece)).for_each(|it| used.add_text(it));
        }
        used
    }

    /// Whether the value holds a secret, or is a piece cut from one.
    pub fn overlap(&self, value: &Value) -> bool {
        if self.is_empty() && self.keys.is_empty() {
            return false;
        }
        let secrets = || self.sets.iter().flat_map(|set| set.texts());
        let is_cut_from_one = |piece: &Piece<'_>| match piece {
            Piece::Text(text) | Piece::Key(text) if self.keys.contains(*text) => true,
            Piece::Text(text) => {
                !text.is_empty() && secrets().any(|secret| places(secret, text).next().is_some())
            }
            Piece::Key(_) | Piece::Number(_) => false,
        };
        self.are_in(value) || pieces([value]).iter().any(is_cut_from_one)
    }

    /// The text with each secret masked.
    pub fn scrub(&self, text: &str) -> String {
        let mut hidden: Vec<(usize, usize)> = Vec::new();
        for secret in self.candidates(text).filter(|secret| secret.len() <= text.len()) {
            for form in [Cow::from(secret), quoted(secret).into()] {
                hidden.extend(places(text, &form).map(|start| (start, start + form.len())));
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

    /// Masks each secret in the texts, keys and numbers of a value.
    pub fn scrub_value(&self, value: &mut Value) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop().filter(|_| !self.is_empty()) {
            if value.as_number().is_some_and(|number| self.has(&number.to_string())) {
                *value = MASK.into();
                continue;
            }
            match value {
                Value::String(text) => *text = self.scrub(text),
                Value::Array(items) => pending.extend(items),
                Value::Object(map) => {
                    let entries = std::mem::take(map).into_iter();
                    *map = entries.map(|(key, value)| (self.scrub(&key), value)).collect();
                    pending.extend(map.values_mut());
                }
                _ => {}
            }
        }
    }

    /// Properties with the values at the pointers masked, and any secret elsewhere.
    pub fn mask(&self, values: &Object, pointers: &[String]) -> Object {
        let mut masked = values.clone();
        mask_at(&mut masked, pointers);
        masked.values_mut().for_each(|value| self.scrub_value(value));
        masked
    }
}

/// Masks the properties' values at the pointers. The empty one stands for all of them.
pub fn mask_at<'a>(values: &mut Object, pointers: impl IntoIterator<Item = &'a String>) {
    for pointer in pointers {
        let (name, rest) = split_pointer(pointer);
        if pointer.is_empty() {
            values.values_mut().for_each(|value| *value = MASK.into());
        } else if let Some(value) = values.get_mut(&name).and_then(|it| it.pointer_mut(rest)) {
            *value = MASK.into();
        }
    }
}

impl<'a> FromIterator<&'a String> for Secrets {
    fn from_iter<T: IntoIterator<Item = &'a String>>(texts: T) -> Self {
        let mut secrets = Self::default();
        texts.into_iter().for_each(|text| secrets.add_text(text));
        secrets
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The secrets alone, and among enough others to be looked for together.
    fn secrets(texts: &[&str]) -> [Secrets; 2] {
        [0, 50].map(|others| {
            let others = (0..others).map(|number| format!("other-{number}"));
            Secrets::from_iter(&Vec::from_iter(others.chain(texts.iter().map(|it| it.to_string()))))
        })
    }

    #[test]
    fn overlapping_secrets_leave_nothing_showing() {
        for secrets in secrets(&["abcdef", "defghi"]) {
            assert_eq!(secrets.scrub("xabcdefghiy"), "x******y");
        }
    }

    #[test]
    fn a_short_secret_is_masked_only_as_a_word() {
        for secrets in secrets(&["a"]) {
            assert_eq!(secrets.scrub("bad name 'a'"), "bad name '******'");
        }
    }

    #[test]
    fn a_secret_is_masked_where_a_message_quotes_it() {
        for secrets in secrets(&["pa\"ss\n"]) {
            assert_eq!(secrets.scrub(r#"got "pa\"ss\n""#), r#"got "******""#);
        }
    }

    #[test]
    fn long_secrets_that_start_alike_are_told_apart() {
        let [used, unused] = ["1", "2"].map(|end| "é".repeat(100) + end);
        for secrets in secrets(&[&used, &unused]) {
            assert_eq!(secrets.used_in([&json!([format!("<{used}>")])]).into_texts(), [&*used]);
        }
    }

    #[test]
    fn a_secret_is_masked_as_a_number_and_as_a_key() {
        for secrets in secrets(&["7391", "s3cret"]) {
            let mut value = json!({"port": 7391, "size": 73910, "s3cret": true});
            assert!(secrets.are_in(&json!(7391)) && secrets.are_in(&json!({"s3cret": true})));
            secrets.scrub_value(&mut value);
            assert_eq!(value, json!({"port": MASK, "size": 73910, MASK: true}));
        }
    }

    #[test]
    fn the_key_of_a_secret_map_marks_a_value_and_is_left_in_messages() {
        let mut secrets = Secrets::default();
        secrets.add(&json!({"alice": true}));
        assert!(secrets.overlap(&json!({"alice": false})) && secrets.overlap(&json!(["alice"])));
        assert_eq!(secrets.scrub("no user alice"), "no user alice");
    }
}
