//! The metadata of a container or an account, which Swift takes and gives as headers.

use cresset_sdk::cloud::Response;
use cresset_sdk::prelude::*;

/// Keys that are not the template's: the plugin's own, and those that sign servers' URLs.
const FOREIGN: [&str; 3] = ["cresset-owner", "temp-url-key", "temp-url-key-2"];

/// A key as Swift gives it back.
fn plain(key: &str) -> String {
    key.to_ascii_lowercase().replace('_', "-")
}

/// Adds the headers that set `new`, and that clear what only `old` has.
pub fn set(request: Request, prefix: &str, old: &Object, new: &Object) -> Request {
    let is_dropped = |key: &&String| new.keys().all(|kept| plain(kept) != plain(key));
    let cleared = old.keys().filter(is_dropped).map(|key| (key, String::new()));
    let headers = cleared.chain(new.iter().map(|(key, value)| (key, python::str(value))));
    headers
        .fold(request, |request, (key, value)| request.header(&format!("{prefix}-{key}"), &value))
}

/// The metadata in an answer. What is as `wanted` is given as the template writes it.
pub fn live(answer: &Response, prefix: &str, wanted: &Object) -> Object {
    let prefix = plain(prefix) + "-";
    let entries = answer
        .headers
        .iter()
        .filter_map(|(header, value)| Some((plain(header.strip_prefix(&prefix)?), value.as_str())));
    let mut entries = Vec::from_iter(entries);
    let mut live = Object::new();
    for (key, written) in wanted {
        let position = entries.iter().position(|(name, _)| *name == plain(key));
        // Swift stores no empty value, and the host shows no key that signs URLs.
        let is_unseen = python::str(written).is_empty() || FOREIGN.contains(&&*plain(key));
        match position.map(|position| entries.remove(position).1) {
            Some(value) if value != python::str(written) => live.insert(key.clone(), value.into()),
            None if !is_unseen => None,
            _ => live.insert(key.clone(), written.clone()),
        };
    }
    entries.retain(|(key, _)| !FOREIGN.contains(&key.as_str()));
    live.extend(entries.into_iter().map(|(key, value)| (key, value.into())));
    live
}
