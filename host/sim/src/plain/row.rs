//! What is said of one collection, and of the service that it belongs to.

use serde_json::Value;

use super::Plain;
use crate::dispatch::Service;
use crate::state::Db;
use crate::wire::schema::Field;
use crate::wire::{Call, Refusal};

/// How a service treats all of its collections.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub service: Service,
    /// An object stands under its singular in a body.
    pub wraps: bool,
    pub listing: Listing,
    /// The field that has the status, or empty.
    pub status: &'static str,
    /// The status at rest.
    pub ready: &'static str,
    /// The status during a create, an update and a delete. With none, or an empty one, it is done at once.
    pub pending: Option<[&'static str; 3]>,
    /// The status after each of these has failed.
    pub failed: [&'static str; 3],
    /// The status with which each of these is answered.
    pub answers: [u16; 3],
    /// A change locks the object at the top, and is refused while that is not ready.
    pub locks: bool,
}

impl Manner {
    /// A service whose objects are bare and have no status.
    pub const fn of(service: Service) -> Self {
        Self {
            service,
            wraps: false,
            listing: Listing::Next,
            status: "",
            ready: "ACTIVE",
            pending: None,
            failed: ["ERROR"; 3],
            answers: [201, 200, 204],
            locks: false,
        }
    }
}

/// The form of a list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Listing {
    /// The next page is among `PLURAL_links`.
    Links,
    /// It is at `links.next`.
    Next,
    /// It is at `next`, and a page has ten objects unless it asks for up to 100.
    Offset,
    /// An array, whole.
    Bare,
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
    pub(super) plural: &'static str,
    /// The field that has an object's id, or a URL that ends in it.
    pub(super) id_field: &'static str,
    pub(super) singular: &'static str,
    pub(super) manner: &'static Manner,
    /// What messages call an object.
    pub(super) noun: &'static str,
    pub(super) updated_by: &'static str,
    /// Only an administrator changes them, at once, and everyone sees them.
    pub is_public: bool,
    /// Its name addresses an object as well as its id does.
    pub(super) by_name: bool,
    pub(super) fields: &'static [Field],
    /// Any other field is kept as it comes.
    pub(super) is_open: bool,
    /// A JSON object with what a new one has, and what a null brings back. Other fields are null.
    pub(super) defaults: &'static str,
    pub(super) links: &'static [Link],
    /// Parameters of a list that are taken, and narrow nothing here.
    pub(super) ignored_filters: &'static [&'static str],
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
            id_field: "id",
            singular,
            manner,
            noun,
            updated_by: "PUT",
            is_public: false,
            by_name: false,
            fields: &[],
            is_open: false,
            defaults: "{}",
            links: &[],
            ignored_filters: &[],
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

    /// The key that holds a list, unless a list is a bare array.
    pub fn list_key(&self) -> Option<&'static str> {
        (self.manner.listing != Listing::Bare).then_some(self.plural)
    }

    /// Whether each project has exactly one, at its own id, and there may be no list.
    pub fn is_quota(&self) -> bool {
        self.plural == "quotas"
    }

    /// What follows the path in a request for whole objects.
    pub fn list_suffix(&self) -> &'static str {
        if self.manner.service == Service::Share && !self.is_public { "/detail" } else { "" }
    }

    /// The id of the object that a body shows.
    pub fn id_of<'a>(&self, body: &'a Value) -> &'a str {
        body[self.id_field].as_str().and_then(|id| id.rsplit('/').next()).unwrap_or_default()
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
