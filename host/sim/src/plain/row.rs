//! What is said of one collection, and of the service that it belongs to.

use serde_json::Value;

use super::Plain;
use crate::dispatch::Service;
use crate::state::Db;
use crate::wire::schema::Field;
use crate::wire::{Call, Refusal};

/// How a service treats all of its collections.
pub(super) struct Manner {
    pub service: Service,
    /// An object stands under its singular in a body.
    pub wraps: bool,
    /// The field that has the status.
    pub status: &'static str,
    /// The status during a create, an update and a delete.
    pub pending: [&'static str; 3],
    /// What each of these is answered with. A 204 has no body.
    pub answers: [u16; 3],
    /// A change locks the object at the top, and is refused while that is not `ACTIVE`.
    pub locks: bool,
}

/// A field that holds the id of another object.
pub(super) struct Link {
    pub field: &'static str,
    /// The other's kind.
    pub to: &'static str,
    /// The other holds this one: it lists it under this one's plural, and shows as a list of one.
    pub holds: bool,
}

pub(super) type Hook = fn(&mut Db, &Call, &mut Plain) -> Result<(), Refusal>;

/// A plain collection of the simulator.
pub struct Row {
    /// Its name in the [inventory](crate::Inventory).
    pub kind: &'static str,
    /// The kind of the object below which it is, or empty.
    pub parent: &'static str,
    /// Below the API's version, or below the parent.
    pub path: &'static str,
    /// The key that holds a list.
    pub plural: &'static str,
    pub(super) singular: &'static str,
    pub(super) manner: &'static Manner,
    /// What messages call an object.
    pub(super) noun: &'static str,
    pub(super) updated_by: &'static str,
    /// Only an administrator changes them, at once, and everyone sees them.
    pub(super) is_public: bool,
    pub(super) fields: &'static [Field],
    /// A JSON object with what a new one has, and what a null brings back. Other fields are null.
    pub(super) defaults: &'static str,
    pub(super) links: &'static [Link],
    /// The fields that no two objects in one parent share, and the refusal.
    pub(super) unique: (&'static [&'static str], &'static str),
    /// Runs on a new object before it is stored.
    pub(super) creating: Hook,
    /// Runs on a new or changed object before it is stored.
    pub(super) saving: Hook,
    /// May refuse a delete.
    pub(super) deleting: Hook,
    /// Runs when an object has gone.
    pub(super) gone: fn(&mut Db, &Plain),
    /// Adds to what is shown.
    pub(super) showing: fn(&Db, &Plain, &mut Value),
}

impl Row {
    /// A collection whose path ends in its plural.
    pub(super) const fn new(
        manner: &'static Manner,
        (singular, plural): (&'static str, &'static str),
        noun: &'static str,
        path: &'static str,
    ) -> Self {
        Self {
            kind: plural,
            parent: "",
            path,
            plural,
            singular,
            manner,
            noun,
            updated_by: "PUT",
            is_public: false,
            fields: &[],
            defaults: "{}",
            links: &[],
            unique: (&[], ""),
            creating: |_, _, _| Ok(()),
            saving: |_, _, _| Ok(()),
            deleting: |_, _, _| Ok(()),
            gone: |_, _| {},
            showing: |_, _, _| {},
        }
    }

    /// The catalog type of its service.
    pub fn service(&self) -> &'static str {
        self.manner.service.name()
    }

    pub(super) fn named(kind: &str) -> &'static Self {
        super::collections().find(|row| row.kind == kind).expect("a kind comes from the table")
    }

    pub(super) fn defaults(&self) -> Value {
        let mut all = Value::from_iter(self.fields.iter().map(|field| (field.name, Value::Null)));
        let given = serde_json::from_str(self.defaults).expect("the table's defaults are JSON");
        crate::wire::Fields::merge(&mut all, given);
        all
    }
}
