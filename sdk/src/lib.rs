//! Write a Cresset resource type in Rust.
//!
//! A type is a struct of its properties. The schema that users see comes from the struct and its
//! doc comments. If a resource is one object of a REST service, declare that with [`Rest`], and
//! write no more. Otherwise implement [`Resource`]:
//!
//! ```
//! use cresset_sdk::prelude::*;
//!
//! const VOLUME: Kind = Kind::new("volume", "block-storage", "/volumes")
//!     .envelope("volume")
//!     .list_key("volumes")
//!     .list_path("/volumes/detail");
//!
//! /// An empty disk.
//! #[derive(Properties)]
//! struct Disk {
//!     /// Its size in GiB.
//!     #[property(default = 1, range(min = 1))]
//!     size: u64,
//! }
//!
//! #[derive(Attributes)]
//! struct DiskAttributes {
//!     /// Where the disk is.
//!     availability_zone: String,
//! }
//!
//! #[resource]
//! impl Resource for Disk {
//!     const NAME: &str = "Acme::Storage::Disk";
//!     const CAPABILITIES: &[Capability] = &[VOLUME.manage()];
//!     type Attributes = DiskAttributes;
//!
//!     fn create(&self) -> Result<Outcome> {
//!         let fields = |marker: &str| json!({"size": self.size, "description": marker});
//!         let (volume, _) = VOLUME.create("disk", fields)?;
//!         context::set_physical_id(volume.id())?;
//!         let body = volume.wait_until(&["available"], &["error"])?;
//!         Ok(Outcome::new().pick::<DiskAttributes>(&body))
//!     }
//!
//!     fn delete(&self) -> Result<()> {
//!         VOLUME.delete_owned()
//!     }
//! }
//! ```
//!
//! Write an action as straight-line code. The host journals each call, and after
//! a crash runs the action again with the same answers, so it must depend on
//! nothing but its arguments and what this crate returns.
//!
//! | Module | For |
//! |---|---|
//! | [`rest`] | the driver of declared types, and its parts |
//! | [`cloud`] | requests, waits and look-ups, and what to do when an answer is lost |
//! | [`context`] | names, the physical id, private data, time, randomness, the log |
//! | [`claims`] | things that have one holder at a time |
//! | [`stacks`] | a child stack |
//! | [`peers`] | resources that the properties refer to |
//! | [`signals`] | messages from users and guests |
//! | [`configs`] | software configs and deployments |
//!
//! These modules call the host, so they work only inside it. The rest of the
//! crate also works in native unit tests.

extern crate self as cresset_sdk;

mod attributes;
mod bindings;
mod capability;
pub mod claims;
pub mod cloud;
pub mod configs;
pub mod context;
#[cfg_attr(not(target_family = "wasm"), allow(dead_code))]
mod draft;
#[cfg_attr(not(target_family = "wasm"), allow(dead_code))]
mod effects;
mod error;
#[cfg(target_family = "wasm")]
mod exports;
mod handlers;
mod json;
mod manifest;
#[cfg_attr(not(target_family = "wasm"), allow(dead_code))]
mod outcome;
pub mod peers;
mod plan;
mod property;
mod resource;
pub mod rest;
mod schema;
pub mod signals;
pub mod stacks;
mod writer;

pub use attributes::Attributes;
pub use capability::Capability;
pub use claims::Claim;
pub use context::Health;
pub use draft::Draft;
pub use effects::Effects;
pub use error::{Error, ErrorKind, Result, ResultExt};
pub use json::{Object, ValueExt, parse_json, select};
pub use manifest::Support;
pub use outcome::{Existing, Observation, Ordering, Outcome, State};
pub use plan::{Change, Plan, Verdict};
pub use property::Property;
pub use resource::Resource;
pub use rest::Rest;
pub use serde_json::{self, Value, json};

/// Goes on an impl of [`Resource`] or [`Rest`], and makes the crate a plugin of that type.
///
/// It notes in the manifest which optional methods the impl has. For a plugin of
/// several types, see [`bundle!`].
pub use cresset_sdk_macros::resource;

/// Makes a struct a set of properties: those of a type, or the keys of a map in them.
///
/// Doc comments become descriptions, and each field's [type](Property) gives its
/// schema. `#[property(..)]` on a field says the rest:
///
/// | Option | Meaning |
/// |---|---|
/// | `rename = "binding:vnic_type"` | its name in templates |
/// | `default = 32`, `default = [{"min": 1}]` | its value when none is given |
/// | `required` | a list, a map or a `Value` must be given |
/// | `update_allowed` | a change is made by `update`, not by replacement |
/// | `immutable` | a change is refused |
/// | `sensitive` | it is kept out of events, previews, messages and logs |
/// | `range(min = 1, max = 9)`, `length(min = 1)`, `modulo(step = 2, offset = 0)` | constraints |
/// | `one_of = [4, 6]`, `pattern = "[a-z]+"`, `custom = "nova.flavor"` | more constraints |
/// | `message = "..."` | shown when the constraint before it is broken |
/// | `items(custom = "ip_addr")` | constraints, `type` or `default` for a list's items |
/// | `deprecated`, `hidden`, `unsupported`, each perhaps `= "why"` | its support status |
/// | `unimplemented` | a template that gives it is refused |
/// | `type = "list"` | this bare type, in place of the schema of the Rust type |
/// | `flatten` | the fields of another such struct, in place of this one |
///
/// These tell the driver of a [declared type](Rest) what a property is to the service:
///
/// | Option | Meaning |
/// |---|---|
/// | `field = "pool_id"` | its name in requests and answers, if another |
/// | `refers = POOL` | it names an object of that kind, whose id is sent. It gets the kind's constraint |
/// | `parent` | with `refers`: that object holds this one. Give the outermost first |
/// | `each = "content"` | each item of its list is sent as an object with this one key |
/// | `unset = 300` | what an update sends when the template stops giving it, and what a check then expects. Without it, that is what the object had when it was made without it, or else null |
/// | `generated` | it is a name, which is made from the stack's and the resource's if it is left out |
/// | `owner` | it is the id of the project that is to own the object |
/// | `extra` | it is a map of further fields, which are sent as they are |
/// | `local` | it is not sent: a hook deals with it |
/// | `unwatched` | a check does not compare it. Nor does it compare one that is `sensitive` |
/// | `fixed = "why"` | the schema says `update_allowed`, and yet a change is refused |
/// | `needs = "qos"` | it needs this extension of the service |
///
/// On the struct, `rename_all = "PascalCase"`, `update_allowed` and `immutable`
/// apply to each field.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// #[derive(Properties)]
/// #[property(rename_all = "PascalCase")]
/// struct Rule {
///     /// The port to open.
///     #[property(default = 22, range(min = 1, max = 65535))]
///     port: u16,
///     /// Who may connect.
///     #[property(items(custom = "net_cidr"))]
///     sources: Vec<String>,
/// }
///
/// let rule = Rule::from_value(&json!({"Sources": ["10.0.0.0/8"]}))?;
/// assert_eq!((rule.port, rule.sources.len()), (22, 1));
/// # Ok::<(), Error>(())
/// ```
pub use cresset_sdk_macros::Properties;

/// Makes an enum a string property with a fixed set of values, and gives it `as_str`.
///
/// The values are the variants' names in `snake_case`, unless the enum has
/// `#[property(rename_all = "..")]` or a variant `#[property(rename = "..")]`. The
/// cases are `lowercase`, `UPPERCASE`, `PascalCase`, `camelCase`, `kebab-case`
/// and `SCREAMING_SNAKE_CASE`.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// #[derive(Choice)]
/// #[property(rename_all = "SCREAMING_SNAKE_CASE")]
/// enum Policy {
///     Auto,
///     ReplaceAlways,
/// }
///
/// assert_eq!(Policy::ReplaceAlways.as_str(), "REPLACE_ALWAYS");
/// ```
pub use cresset_sdk_macros::Choice;

/// Makes a struct the attributes of a type.
///
/// Store a value of it with [`Outcome::attributes`], or let [`Outcome::pick`]
/// take each attribute from a cloud object's body. `#[attribute(..)]` on a field takes:
///
/// | Option | Meaning |
/// |---|---|
/// | `live` | it is never stored: [`Resource::attribute`] is asked at each read |
/// | `refreshed` | it is stored, and asked for again when an update changes a resource that the properties refer to |
/// | `from = "/fault/code"` | where `pick` finds it. The empty path is the whole body |
/// | `rename`, `sensitive`, `deprecated`, `hidden`, `unsupported`, `type` | as for [`Properties`] |
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// #[derive(Attributes)]
/// struct ServerAttributes {
///     /// Where it runs.
///     #[attribute(from = "OS-EXT-AZ:availability_zone")]
///     zone: String,
///     /// All that Nova says of it.
///     #[attribute(live, from = "")]
///     show: Object,
/// }
///
/// let body = json!({"OS-EXT-AZ:availability_zone": "nova"});
/// assert_eq!(ServerAttributes::pick(&body, "zone"), "nova");
/// ```
pub use cresset_sdk_macros::Attributes;

/// What nearly every plugin uses.
pub mod prelude {
    pub use std::time::Duration;

    pub use crate::cloud::{
        self, ActionPlace, Condition, Constraint, Handle, Kind, MadeBy, Marker, Method, Request,
        Update, Verb, Wire,
    };
    pub use crate::rest::{self, Changes, Drift, Fields, Rest};
    pub use crate::{
        Attributes, Capability, Change, Choice, Claim, Draft, Effects, Error, ErrorKind, Existing,
        Health, Object, Observation, Ordering, Outcome, Plan, Properties, Property, Resource,
        Result, ResultExt, State, Support, Value, ValueExt, Verdict, claims, configs, context,
        path, peers, signals, stacks,
    };
    pub use cresset_sdk_macros::resource;
    pub use serde_json::json;
}

/// What the macros' output refers to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::attributes::{Origin, never};
    pub use crate::cloud::path::{encode, encoded};
    pub use crate::handlers::Handlers;
    pub use crate::manifest::describe;
    pub use crate::property::{
        change_of, expect_map, merge, not_a_choice, read_field, write_field,
    };
    pub use crate::schema::{Details, Field, Schema};
}
