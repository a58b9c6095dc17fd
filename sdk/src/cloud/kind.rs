//! Kinds of cloud object: how a service lays them out, and how they behave.

use super::{Verb, Wire};

type Texts = &'static [&'static str];

/// A collection in a REST service: a request to `path` makes an object, and `path/ID`
/// reads and deletes it.
///
/// Once a [capability](crate::Capability) has declared it, the host keeps such
/// objects in the resource's ledger, and can find, poll and sweep them. A type that is one such
/// object needs no code of its own: see [`Rest`](crate::Rest).
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// const SERVER: Kind = Kind::new("server", "compute", "/servers")
///     .microversion("2.79")
///     .envelope("server")
///     .list_key("servers")
///     .list_path("/servers/detail")
///     .marker_query(&[("tags", "{marker}")])
///     .fault_field("/fault/message");
///
/// // What the kinds of one service share is said once.
/// const OCTAVIA: Kind = Kind::service("load-balancer")
///     .enveloped()
///     .marker(Marker::Tag("tags"))
///     .status_field("/provisioning_status")
///     .ready(&["ACTIVE"])
///     .failed(&["ERROR"]);
/// const POOL: Kind = OCTAVIA.kind("pool", "/lbaas/pools");
/// const MEMBER: Kind = POOL.child("member", "/members");
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Kind {
    pub(crate) name: &'static str,
    pub(crate) service: &'static str,
    /// What a child inherits: the kind that [`service`](Self::service) began.
    origin: Option<&'static Kind>,
    pub(crate) parent: Option<&'static Kind>,
    /// Below the parent, if there is one.
    pub(crate) path: &'static str,
    pub(crate) list_path: &'static str,
    pub(super) microversion: &'static str,
    is_enveloped: bool,
    pub(super) envelope: &'static str,
    pub(super) list_key: &'static str,
    pub(crate) id_field: &'static str,
    pub(crate) id_fields: Texts,
    pub(crate) id_is_url: bool,
    pub(crate) name_field: &'static str,
    pub(crate) name_filter: &'static str,
    pub(crate) is_named_within_project: bool,
    pub(crate) made_by: MadeBy,
    pub(crate) changed_by: Update,
    pub(crate) marker: Option<Marker>,
    pub(super) marker_query: &'static [(&'static str, &'static str)],
    pub(crate) natural_key: Texts,
    pub(crate) key_repeats: bool,
    pub(crate) renamable: bool,
    pub(crate) unique: Texts,
    pub(crate) exclusive: &'static str,
    pub(crate) ignores_case: bool,
    pub(super) belongs_to: Texts,
    pub(super) source_field: &'static str,
    pub(crate) constraint: Option<Constraint>,
    pub(crate) extension: &'static str,
    pub(crate) vendor: &'static str,
    pub(crate) privileges: Texts,
    pub(super) sent_as: &'static [(Verb, Wire)],
    pub(crate) status_field: &'static str,
    pub(super) fault_field: &'static str,
    pub(crate) ready: Texts,
    pub(crate) pending: Texts,
    pub(crate) failed: Texts,
    pub(crate) degraded: Texts,
    pub(super) delete_failures: Texts,
    pub(super) deleted_at_once: bool,
    pub(crate) busy: Texts,
    pub(crate) is_gate: bool,
    pub(crate) gate: Option<(&'static Kind, &'static str)>,
    pub(crate) tags_path: &'static str,
    pub(crate) unordered: Texts,
    pub(crate) varying: Texts,
    pub(crate) usual: &'static [(&'static str, &'static str)],
}

/// The request that makes an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MadeBy {
    /// A POST to the collection, whose answer has the id.
    Post,
    /// The same with PUT.
    Put,
    /// A PUT to `path/ID`, where the id is made of the object's own fields. The host sends it only
    /// if nothing is there yet.
    PutAtId,
}

/// The request that changes an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Update {
    /// A PUT of the fields that change.
    Put,
    /// A PUT of all its fields.
    PutAll,
    /// A PATCH of the fields that change.
    Patch,
    /// A PATCH with a list of JSON Patch's operations, of this media type.
    JsonPatch(&'static str),
    /// The same for a service that wants `replace`, and refuses `add` for a field that is there.
    JsonReplace(&'static str),
}

/// The field in which a new object gets its marker. Attributes and checks do not show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Marker {
    /// A text, such as a description. If the template gives it a value, that is set afterwards.
    Text(&'static str),
    /// The same with a marker of 24 characters, for a narrow column.
    ShortText(&'static str),
    /// One item of a list of texts.
    Tag(&'static str),
    /// One entry of a map of texts.
    Entry(&'static str),
}

/// A custom constraint that asks whether an object exists.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Constraint {
    pub(crate) name: &'static str,
    pub(super) noun: &'static str,
    pub(super) is_by_id: bool,
    pub(super) takes_empty: bool,
}

impl Constraint {
    /// One that takes a name or an id. What templates call it has a dot: `acme.zone`.
    pub const fn new(name: &'static str) -> Self {
        Self { name, noun: "", is_by_id: false, takes_empty: false }
    }

    /// It takes only an id.
    pub const fn by_id(mut self) -> Self {
        self.is_by_id = true;
        self
    }

    /// It takes the empty text too.
    pub const fn or_empty(mut self) -> Self {
        self.takes_empty = true;
        self
    }

    setters! {
        /// What messages call an object, if not what the name ends in.
        noun: &'static str;
    }
}

macro_rules! flags {
    ($($(#[$doc:meta])* $method:ident => $field:ident;)*) => {$(
        $(#[$doc])*
        pub const fn $method(mut self) -> Self {
            self.$field = true;
            self
        }
    )*};
}

/// Where its objects are.
impl Kind {
    /// A kind with a name of your choice, at a path of a catalog type or a named endpoint.
    pub const fn new(name: &'static str, service: &'static str, path: &'static str) -> Self {
        Self { name, path, ..Self::service(service) }
    }

    /// What the kinds of one service have in common. Make each of them with [`kind`](Self::kind).
    pub const fn service(service: &'static str) -> Self {
        Self {
            name: "",
            service,
            origin: None,
            parent: None,
            path: "",
            list_path: "",
            microversion: "",
            is_enveloped: false,
            envelope: "",
            list_key: "",
            id_field: "",
            id_fields: &[],
            id_is_url: false,
            name_field: "",
            name_filter: "",
            is_named_within_project: false,
            made_by: MadeBy::Post,
            changed_by: Update::Put,
            marker: None,
            marker_query: &[],
            natural_key: &[],
            key_repeats: false,
            renamable: false,
            unique: &[],
            exclusive: "",
            ignores_case: false,
            belongs_to: &[],
            source_field: "",
            constraint: None,
            extension: "",
            vendor: service,
            privileges: &[],
            sent_as: &[],
            status_field: "/status",
            fault_field: "",
            ready: &[],
            pending: &[],
            failed: &[],
            degraded: &[],
            delete_failures: &[],
            deleted_at_once: false,
            busy: &[],
            is_gate: false,
            gate: None,
            tags_path: "",
            unordered: &[],
            varying: &[],
            usual: &[],
        }
    }

    /// A kind of this service, with all that has been said of that.
    pub const fn kind(&'static self, name: &'static str, path: &'static str) -> Self {
        let mut kind = Self { name, path, origin: Some(self), ..*self };
        if self.is_enveloped {
            let mut start = path.len();
            while start > 0 && path.as_bytes()[start - 1] != b'/' {
                start -= 1;
            }
            (kind.envelope, kind.list_key) = (name, path.split_at(start).1);
        }
        kind
    }

    /// A kind of the same service, whose collection is at this path below each of this kind's objects.
    pub const fn child(&'static self, name: &'static str, path: &'static str) -> Self {
        let kind = match self.origin {
            Some(service) => service.kind(name, path),
            None => Self::new(name, self.service, path),
        };
        Self { parent: Some(self), ..kind }
    }

    /// The name that it was given.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    #[doc(hidden)]
    pub const fn is_renamable(&self) -> bool {
        self.renamable
    }

    #[doc(hidden)]
    pub const fn extension_alias(&self) -> &'static str {
        self.extension
    }

    setters! {
        /// The microversion for its requests.
        microversion: &'static str;
        /// The key that wraps one object in a body: `server`.
        envelope: &'static str;
        /// The key that holds a page's array: `servers`.
        list_key: &'static str;
        /// Where whole objects are listed, if not at the kind's path.
        list_path: &'static str;
        /// The field that addresses an object, if not `id`.
        id_field: &'static str;
        /// Several fields that address an object together, as `path/NAME/TYPE`. Its id is their
        /// values, joined by slashes.
        id_fields: Texts;
        /// The field that [`find`](Self::find) compares, if not `name`.
        name_field: &'static str;
        /// The query parameter that narrows a list to a name, if the service has
        /// one that takes the name literally.
        name_filter: &'static str;
        /// Pointers to the fields that hold the id of what an object belongs to, or a list of such ids.
        /// They decide what `{related:KIND}` matches.
        belongs_to: Texts;
        /// The alias of the service's extension without which there are no such objects.
        extension: &'static str;
        /// What messages call the service, if not by its type.
        vendor: &'static str;
        /// The [privileges](crate::Capability::privileges) that each of its requests takes.
        privileges: Texts;
        /// How the service really takes some of the kind's requests, if it is not REST.
        sent_as: &'static [(Verb, Wire)];
    }

    flags! {
        /// For a service: each kind's name is its envelope, and the end of its path is its list key.
        enveloped => is_enveloped;
        /// The id field holds a URL, whose last segment is the id. Templates know an object by that URL.
        id_is_url => id_is_url;
        /// Of several objects with one name, only the one of the stack's own project counts.
        named_within_project => is_named_within_project;
    }

    /// Provides a custom constraint to all templates. A property that `refers` to the kind gets it.
    pub const fn constraint(mut self, constraint: Constraint) -> Self {
        self.constraint = Some(constraint);
        self
    }
}

/// How its objects are made, found again and changed.
impl Kind {
    setters! {
        /// The request that makes one, if not a POST.
        made_by: MadeBy;
        /// The request that changes one, if not a PUT of what changes.
        changed_by: Update;
        /// The query that narrows a list to a marker, for which `{marker}` stands.
        marker_query: &'static [(&'static str, &'static str)];
        /// Fields that no two objects have the same values in, and that so find an object in place
        /// of a marker. The host sends a create only if no object has its key.
        natural_key: Texts;
        /// The same for a kind that has a marker. An update that moves the values to another object
        /// deletes the old one first.
        unique: Texts;
        /// A value of the last of those fields that rules out any other beside it, as `CNAME` does.
        exclusive: &'static str;
        /// A pointer to the field that holds the id of what an object was filled from. It
        /// tells a user's copy, which has the marker too, from a twin.
        source_field: &'static str;
        /// The path below an object to which its `tags` are PUT, if no other request takes them.
        tags_path: &'static str;
        /// The lists whose order the service does not keep.
        unordered: Texts;
        /// The fields whose default differs from one object to the next, and so must be noted when
        /// one is made. With none, all that an update can change are noted.
        varying: Texts;
        /// Fields that no property stands for, each with its default as JSON text.
        usual: &'static [(&'static str, &'static str)];
    }

    flags! {
        /// The service takes capital and small letters in a key for the same.
        ignores_case => ignores_case;
        /// Several objects may have one natural key. The host notes those that have it before a
        /// create, and after a lost answer takes the one that is new.
        key_repeats => key_repeats;
        /// Its `name` is [unique](Self::unique), and an update can change it. An object whose name
        /// another needs then [steps aside](crate::rest::names), and need not be deleted first.
        renamable => renamable;
    }

    /// Where a new object gets its marker.
    pub const fn marker(mut self, marker: Marker) -> Self {
        self.marker = Some(marker);
        self
    }
}

/// How its objects take their time.
impl Kind {
    setters! {
        /// The pointer to the field that waits look at, if not `/status`.
        status_field: &'static str;
        /// The pointer to the text that says why an object has failed.
        fault_field: &'static str;
        /// The statuses that a create or an update waits for.
        ready: Texts;
        /// The statuses that it waits out, for a kind that has too many to be ready in.
        pending: Texts;
        /// The statuses of an object that is beyond repair.
        failed: Texts;
        /// The statuses of one that is out of service, and may recover.
        degraded: Texts;
        /// The statuses that mean that a delete has failed.
        delete_failures: Texts;
        /// Words in a 409 that mean that the service is busy with another change, which is waited out.
        busy: Texts;
    }

    flags! {
        /// An object is gone by the time its DELETE is answered, so nothing waits for that.
        deleted_at_once => deleted_at_once;
        /// An object takes one change at a time, to itself or to anything in it or
        /// [behind](Self::behind) it. Resources queue for it, and wait until it is ready.
        one_change_at_a_time => is_gate;
    }

    /// A change to an object is a change to the one of another kind whose id is at this pointer.
    /// That one may be behind a third.
    pub const fn behind(mut self, gate: &'static Self, pointer: &'static str) -> Self {
        self.gate = Some((gate, pointer));
        self
    }
}

impl Kind {
    /// How many segments an id takes.
    pub(crate) const fn id_length(&self) -> usize {
        if self.id_fields.is_empty() { 1 } else { self.id_fields.len() }
    }

    /// The fields that make an id.
    pub(crate) const fn id_names(&self) -> &[&'static str] {
        match (self.id_fields, self.id_field) {
            ([], field) if field.is_empty() => &["id"],
            ([], _) => std::slice::from_ref(&self.id_field),
            (fields, _) => fields,
        }
    }

    /// The fields that no two objects share, if it has such.
    pub(crate) const fn unique_fields(&self) -> &[&'static str] {
        match (self.made_by, self.natural_key) {
            (MadeBy::PutAtId, _) => self.id_names(),
            (_, []) => self.unique,
            _ if self.key_repeats => self.unique,
            (_, key) => key,
        }
    }

    /// Whether a read finds an object by its natural key, so that no list is needed.
    pub(crate) const fn is_keyed_by_id(&self) -> bool {
        let (mut key, mut id) = (self.natural_key, self.id_names());
        while let ([one, more_key @ ..], [other, more_id @ ..]) = (key, id) {
            if !crate::writer::is_same(one, other) {
                break;
            }
            (key, id) = (more_key, more_id);
        }
        matches!(self.made_by, MadeBy::PutAtId) || (key.is_empty() && id.is_empty())
    }
}
