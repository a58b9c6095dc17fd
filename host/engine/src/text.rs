//! Small helpers for names, digests and messages.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

/// The longest message that is stored. A service can answer with megabytes.
const LONGEST_MESSAGE: usize = 2_000;

/// The longest name of a stack or of a cloud object.
const LONGEST_NAME: usize = 255;

/// 128 bits of the SHA-256 of a value's JSON form, in hex.
pub fn digest<T: Serialize + ?Sized>(value: &T) -> String {
    hex::encode(digest_bytes(value))
}

/// The same, as it is.
pub fn digest_bytes<T: Serialize + ?Sized>(value: &T) -> [u8; 16] {
    let hash = Sha256::digest(serde_json::to_vec(value).unwrap_or_default());
    std::array::from_fn(|at| hash[at])
}

/// A digest of properties in which the order of keys does not count.
pub fn digest_unordered(values: &cresset_contract::Object) -> String {
    let mut values = Value::from(values.clone());
    values.sort_all_objects();
    digest(&values)
}

/// Lets serde leave out a field that has its default value.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The length of a value's JSON form.
pub fn json_size<T: Serialize + ?Sized>(value: &T) -> u64 {
    struct Counter(u64);
    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(u64::MAX, |()| counter.0)
}

/// `N` secure random bytes, in hex.
pub fn random_hex<const N: usize>() -> Result<String> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::Internal(format!("no randomness: {error}")))?;
    Ok(hex::encode(bytes))
}

/// Milliseconds since the epoch.
pub fn millis(time: Timestamp) -> u64 {
    u64::try_from(time.as_millisecond()).unwrap_or(0)
}

/// The time now, as [`millis`] gives it.
pub fn now() -> u64 {
    millis(Timestamp::now())
}

/// A message that is short enough to store.
pub fn shorten(mut message: String) -> String {
    if message.len() > LONGEST_MESSAGE {
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        message.push_str("...");
    }
    message
}

/// A path that leads nowhere, with a hint if it looks like a name from a plan.
pub fn hinted(path: &str) -> String {
    let hint = if path.contains('.') { "; a path has / between its names" } else { "" };
    shorten(format!("{path}{hint}"))
}

/// The name that Heat would give a resource's cloud object or child stack.
pub fn physical_name(stack: &str, resource: &str, resource_id: &str) -> String {
    let name = format!("{stack}-{resource}-{}", &digest(resource_id)[..12]);
    if name.len() <= LONGEST_NAME {
        return name;
    }
    // The end is what tells objects apart, so the start gives way.
    let head = &name[..name.floor_char_boundary(2)];
    let tail = &name[name.ceil_char_boundary(name.len() - (LONGEST_NAME - 3))..];
    format!("{head}-{tail}")
}

/// Refuses a root stack's name unless Heat would take it.
pub fn check_stack_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic());
    if starts_well && name.len() <= LONGEST_NAME && name.chars().all(allowed) {
        return Ok(());
    }
    Err(Error::BadRequest(shorten(format!(
        "Invalid stack name {name:?}: it must start with a letter, hold only letters, digits, \
         \"_\", \"-\" and \".\", and have at most {LONGEST_NAME} characters"
    ))))
}

/// Every string among the values of a JSON tree, in no particular order.
pub fn strings<'a>(values: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = &'a str> {
    leaves(values).filter_map(Value::as_str)
}

/// Every value of a JSON tree that is neither a list nor a map.
pub fn leaves<'a>(values: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = &'a Value> {
    let mut pending: Vec<&Value> = values.into_iter().collect();
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Value::Array(items) => pending.extend(items),
                Value::Object(map) => pending.extend(map.values()),
                leaf => return Some(leaf),
            }
        }
    })
}

/// Splits a JSON pointer into properties into the property's name and the rest.
pub fn split_pointer(pointer: &str) -> (String, &str) {
    let pointer = pointer.strip_prefix('/').unwrap_or(pointer);
    let (name, rest) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
    (name.replace("~1", "/").replace("~0", "~"), rest)
}

/// The value at a JSON pointer into properties.
pub fn at_pointer<'a>(values: &'a cresset_contract::Object, pointer: &str) -> Option<&'a Value> {
    let (name, rest) = split_pointer(pointer);
    values.get(&name)?.pointer(rest)
}

/// Whether any of the pointers leads to a property or into it. The empty
/// pointer stands for all of them.
pub fn points_into(pointers: &[String], property: &str) -> bool {
    pointers.iter().any(|pointer| pointer.is_empty() || split_pointer(pointer).0 == property)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_physical_name_keeps_its_end() {
        let name = physical_name(&"é".repeat(200), "web", "id");
        assert!(name.len() <= LONGEST_NAME);
        assert!(name.ends_with(&format!("-web-{}", &digest("id")[..12])));
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let message = shorten(format!("a{}", "é".repeat(5_000)));
        assert!(message.len() <= LONGEST_MESSAGE + 3);
        assert!(message.ends_with("é..."));
    }

    #[test]
    fn a_pointer_names_a_property_with_a_slash_in_it() {
        assert_eq!(split_pointer("/a~1b/0/c"), ("a/b".to_owned(), "/0/c"));
    }
}
