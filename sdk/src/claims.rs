//! Things that have one holder at a time: a volume's attachment, an address, a unique name.
//!
//! A type states them in [`Resource::claims`](crate::Resource::claims). When an update
//! moves one to another resource, the host has the old holder let go first, or hands it
//! over untouched if both want the same of it. A rollback moves it back.

use serde_json::{Value, json};

use crate::bindings::host::context as host;
use crate::json::answer;
use crate::{Result, ValueExt, context};

/// One thing that a resource holds or wants.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// let (volume, server) = ("d9f705e9", "a5f055ba");
/// let attached = Claim::new(format!("cinder:attachment:{volume}"), server).on(volume);
/// assert_eq!(attached.key(), "cinder:attachment:d9f705e9");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Claim {
    key: String,
    value: String,
    on: Vec<String>,
    is_whole: bool,
    is_fixed: bool,
}

impl Claim {
    /// `key` names the thing by ids, in the same words for every type that can hold it.
    /// One that ends in `*` also covers each key that starts like it. `value` is what
    /// the holder makes of the thing.
    pub fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        let (key, value) = (key.into(), value.into());
        Self { key, value, on: Vec::new(), is_whole: false, is_fixed: false }
    }

    /// The object with this id cannot be deleted while the claim is held.
    pub fn on(mut self, id: &str) -> Self {
        self.on.push(id.to_owned());
        self
    }

    /// The claim is all that the resource is. A resource of the same type that wants it
    /// takes over the incarnation, so a rename changes nothing in the cloud.
    pub fn whole(mut self) -> Self {
        self.is_whole = true;
        self
    }

    /// Only deleting the resource lets go of it.
    pub fn fixed(mut self) -> Self {
        self.is_fixed = true;
        self
    }

    /// Its key.
    pub fn key(&self) -> &str {
        &self.key
    }

    #[cfg_attr(not(target_family = "wasm"), allow(dead_code))]
    pub(crate) fn into_json(self) -> Value {
        json!({
            "key": self.key,
            "value": self.value,
            "on": self.on,
            "whole": self.is_whole,
            "fixed": self.is_fixed,
        })
    }
}

fn listed(name: &str) -> Vec<String> {
    context::fact("claims").read(name).unwrap_or_default()
}

/// In `prepare_replace` and `undo_replace`: the keys to let go of, or to take back.
pub fn at_stake() -> Vec<String> {
    listed("at_stake")
}

/// The keys that another resource has handed over. They are in effect already.
pub fn inherited() -> Vec<String> {
    listed("inherited")
}

/// The keys that the resource has let go of or handed over. They may be another's by
/// now, so `update` and `delete` must not undo them. An update takes anew those that
/// its new properties need.
pub fn yielded() -> Vec<String> {
    listed("yielded")
}

/// Whether another resource of the root stack's tree holds this key too, and is to stay. For a thing
/// that several can want at once, such as a user's role, only the last holder undoes it.
pub fn is_shared(key: &str) -> bool {
    context::fact(&format!("is-shared:{key}")) == true
}

/// The objects that the resource's claims are [on](Claim::on), and that the stack's
/// update is going to delete. `update` must move off them.
pub fn departing() -> Vec<String> {
    listed("departing")
}

/// What other resources hold on the objects that a resource [watches](watch).
#[derive(Debug, Clone, Default)]
pub struct Watchlist(Value);

impl Watchlist {
    /// Whether a resource in the root stack's tree owns the object with this id.
    pub fn is_own(&self, id: &str) -> bool {
        self.0[id]["is_own"] == true
    }

    /// The keys of the claims [on](Claim::on) that object, of the resources which name it in
    /// their properties and are ordered before this one.
    pub fn earlier(&self, id: &str) -> impl Iterator<Item = &str> {
        self.0[id].items("earlier").iter().filter_map(Value::as_str)
    }
}

/// Asks what others hold on these objects, for attributes that show it.
///
/// In an action, they become the objects that the resource watches, in place of any others.
/// Each update renews the answer, and asks for `refreshed` attributes again if it has changed.
/// A query gets the last answer. In a preview, what is made from an answer that may change
/// counts as not known yet, so ask only for the values that need it.
pub fn watch(ids: &[String]) -> Result<Watchlist> {
    answer(host::watch(ids)).map(Watchlist)
}
