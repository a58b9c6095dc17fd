//! Declared types: one driver does all that a resource of one REST object needs.
//!
//! [`Rest`] is the declaration. The functions here are the driver's steps, for a type that replaces
//! one of them and wants to begin with it. [`Fields`], [`Changes`], [`Drift`] and [`object`] are
//! their parts, which a hand-written [`Resource`](crate::Resource) can use too.

mod changes;
mod claims;
pub mod defaults;
mod drift;
mod driver;
mod fields;
mod gate;
mod mapping;
mod marks;
pub mod names;
pub mod needs;
pub mod object;
pub mod references;
pub(crate) mod rights;
mod spelling;

pub use changes::{Changes, effects_of};
pub use claims::claims;
#[doc(hidden)]
pub use claims::has_claims;
pub use drift::Drift;
#[doc(hidden)]
pub use driver::validate;
pub use driver::{
    attribute, create, delete, effects, import, keep_properties_out_of_extra, observe, plan,
    prepare_replace, undo_replace, update,
};
pub use fields::Fields;
#[doc(hidden)]
pub use mapping::{Mapped, Mapping, Role};
pub use spelling::satisfies;

use crate::cloud::{Handle, Kind};
use crate::{Attributes, Draft, Property, Result};

/// A resource type that is one object of a [`Kind`], under [`#[resource]`](macro@crate::resource).
///
/// The driver derives the create, the update, the delete, checks, plans, imports, claims, attributes
/// and the rights from the kind and from the [options](macro@crate::Properties) on the properties.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// const DNS: Kind = Kind::service("acme-dns").marker(Marker::Text("comment"));
/// const ZONE: Kind = DNS.kind("zone", "/zones");
/// const RECORD: Kind = ZONE.child("record", "/records").changed_by(Update::Patch);
///
/// /// One record of a zone.
/// #[derive(Properties)]
/// struct Record {
///     /// The name or id of the zone.
///     #[property(refers = ZONE, parent)]
///     zone: String,
///     /// What it says.
///     #[property(update_allowed, field = "content")]
///     value: String,
/// }
///
/// #[resource]
/// impl Rest for Record {
///     const NAME: &str = "Acme::DNS::Record";
///     const KIND: Kind = RECORD;
/// }
/// ```
///
/// The methods below are hooks, which add to a step. The impl may also hold anything that an impl of
/// [`Resource`](crate::Resource) does: a method there replaces the driver's, and `CAPABILITIES` adds
/// to the driver's rights.
#[allow(unused_variables)]
pub trait Rest: Property {
    /// The kind of its object.
    const KIND: Kind;

    /// Fields that only the `extra` property can set, and that a check compares with their defaults.
    const EXTRA_FIELDS: &'static [&'static str] = &[];

    /// What [`Resource::Attributes`](crate::Resource::Attributes) is. `#[resource]` fills it in.
    #[doc(hidden)]
    type Picked: Attributes;

    /// Makes the checks that a schema cannot, and translates old property names.
    fn validate(draft: &mut Draft) -> Result<()> {
        Ok(())
    }

    /// Edits what a create is about to send. The fields still have the properties' names.
    fn creating(&self, fields: &mut Fields) -> Result<()> {
        Ok(())
    }

    /// Finishes an object that has been made, and is ready.
    fn created(&self, object: &Handle) -> Result<()> {
        Ok(())
    }

    /// Strikes the changes that only say the same in other words, or refuses some.
    fn planning(&self, changes: &mut Changes) -> Result<()> {
        Ok(())
    }

    /// Edits what an update is about to send, and makes the changes that take other requests. The
    /// fields are those that have changed, by the properties' names.
    fn updating(&self, old: &Self, fields: &mut Fields) -> Result<()> {
        Ok(())
    }

    /// Compares what the driver does not: `local` and `unwatched` properties.
    fn observing(&self, drift: &mut Drift) -> Result<()> {
        Ok(())
    }
}
