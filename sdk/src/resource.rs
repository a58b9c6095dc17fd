//! The one trait that a plugin implements.

use serde_json::Value;

use crate::signals::Message;
use crate::stacks::Child;
use crate::{
    Attributes, Capability, Claim, Draft, Effects, Error, Existing, Observation, Ordering, Outcome,
    Plan, Property, Result, State, Support, Verdict, select,
};

/// A resource type, implemented on the struct of its properties, under
/// [`#[resource]`](macro@crate::resource).
///
/// Only [`NAME`](Self::NAME), [`create`](Self::create) and [`delete`](Self::delete)
/// are required. The host calls another method only if the impl has it.
///
/// Each call runs in a fresh instance, so nothing stays in memory between two.
/// The methods from `validate` to `upgrade_state` are *queries*, which may read
/// but change nothing. The rest are *actions*, which survive a crash of the
/// host: it runs them again and answers each call from its journal.
#[allow(unused_variables)]
pub trait Resource: Property {
    /// The type's name in templates, such as `Acme::DNS::Record`.
    const NAME: &'static str;
    /// Older names for the same type.
    const ALIASES: &'static [&'static str] = &[];
    /// Whether the type is meant to be used.
    const SUPPORT: Support = Support::SUPPORTED;
    /// All that the type may reach beyond its own record.
    const CAPABILITIES: &'static [Capability] = &[];
    /// The catalog type of the service that it cannot do without. A cloud that lacks it is told so
    /// before anything is made, and its API does not list the type.
    const SERVICE: &'static str = "";
    /// The alias of that service's extension without which the API does not list the type.
    const EXTENSION: &'static str = "";
    /// It is for a cloud's administrators. `plugin inspect` says so, and the API lists it only to them.
    const FOR_ADMINS: bool = false;
    /// It holds users' data, so previews mark a replacement or a delete as destructive.
    const HOLDS_DATA: bool = false;
    /// The property whose value is the reference, whenever it is given. A preview can then tell
    /// that a replacement under the same name changes nothing for the resources that use it.
    const NAMED_BY: &'static str = "";
    /// `delete` honours the `Snapshot` [deletion policy](crate::context::snapshot_on_delete).
    const SNAPSHOT_POLICY: bool = false;
    /// `plan` is asked even when no property has changed.
    const ALWAYS_PLAN: bool = false;
    /// Properties beyond the struct's are accepted. A flattened
    /// [`Object`](crate::Object) field receives them all.
    const OPEN_PROPERTIES: bool = false;
    /// Attributes beyond [`Self::Attributes`] may be asked for.
    const OPEN_ATTRIBUTES: bool = false;

    /// A struct that derives [`Attributes`](macro@crate::Attributes). None, if left out.
    type Attributes: Attributes;
    /// A struct that derives [`Properties`](crate::Properties), for what the
    /// resource's [`update_policy`](crate::context::update_policy) takes. Nothing, if left out.
    type UpdatePolicy: Property;

    /// The name of the kind of a declared type. `#[resource]` fills it in.
    #[doc(hidden)]
    const OBJECT: &'static str = "";

    /// The optional exports. `#[resource]` fills it in.
    #[doc(hidden)]
    const EXPORTS: &'static [&'static str];

    /// Makes the resource, and returns when it is ready for use.
    fn create(&self) -> Result<Outcome>;

    /// Removes the resource. It also runs after a failed create, so any part may
    /// be missing, and what is already gone counts as deleted.
    fn delete(&self) -> Result<()>;

    /// Makes the checks that a schema cannot, and translates old property names.
    ///
    /// It runs before anything is made, and again once every value is known.
    /// Without a cloud, cloud calls fail as [`Unavailable`](crate::ErrorKind::Unavailable).
    fn validate(draft: &mut Draft) -> Result<()> {
        Ok(())
    }

    /// Decides what it takes to get from `self` to `plan.new`.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        Ok(plan.proposal.clone())
    }

    /// Says what an update in place from `self` to `plan.new` means for others. Without
    /// it, a preview must take every attribute for unknown.
    fn effects(&self, plan: &Plan) -> Result<Effects> {
        Ok(Effects::unknown())
    }

    /// States the [`claims`](crate::claims) that go with these properties. With `held`,
    /// they are the resource's own, and it gives what it holds now. Otherwise it gives
    /// what it will need, as far as that is known.
    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        Ok(Vec::new())
    }

    /// States dependencies that the template does not. No cloud is available here.
    fn order(draft: &Draft) -> Result<Ordering> {
        Ok(Ordering::new())
    }

    /// Reads the live state, for checks and drift.
    fn observe(&self) -> Result<Observation> {
        Ok(Observation::present())
    }

    /// Gives an attribute that is `live` or was not stored.
    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(Value::Null)
    }

    /// Gives the part of an attribute that keys and indexes lead to. Implement
    /// it in place of `attribute` when the path decides what must be fetched.
    fn attribute_at(&self, name: &str, path: &[Value]) -> Result<Value> {
        Ok(select(&self.attribute(name)?, path))
    }

    /// Gives the child stack ahead of time, for validation and previews, or none
    /// if it cannot be told yet.
    fn expand(draft: &Draft) -> Result<Option<Child>> {
        Ok(None)
    }

    /// Turns what an older version of the plugin stored into this version's form.
    fn upgrade_state(from_version: &str, state: &mut State) -> Result<()> {
        Ok(())
    }

    /// Brings the resource from `old` to `self` in place. In a converging
    /// update, `old` holds what `observe` saw.
    fn update(&self, old: &Self) -> Result<Outcome> {
        Err(Error::failed("the type cannot be updated in place"))
    }

    /// Takes over an object that exists already.
    ///
    /// A resource with an `external_id` need not give its required properties.
    /// Here, in `observe` and in `attribute`, those are then empty or zero.
    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Err(Error::failed("the type cannot take over an existing object"))
    }

    /// Pauses the resource.
    fn suspend(&self) -> Result<()> {
        Ok(())
    }

    /// Lets the resource run again.
    fn resume(&self) -> Result<()> {
        Ok(())
    }

    /// Saves the resource's data, and gives what `restore` needs. Objects made
    /// here belong to the snapshot.
    fn snapshot(&self) -> Result<Value> {
        Ok(Value::Null)
    }

    /// Puts saved data back. The resource has the snapshot's properties by now.
    fn restore(&self, saved: &Value) -> Result<Outcome> {
        Err(Error::failed("the type cannot be restored"))
    }

    /// Deletes what `snapshot` made. The ledger holds just that, and the
    /// resource itself may be gone.
    fn delete_snapshot(&self, saved: &Value) -> Result<()> {
        Ok(())
    }

    /// Lets go of the claims that are [at stake](crate::claims::at_stake). A type that
    /// states no claims is called whenever another incarnation takes its place.
    fn prepare_replace(&self) -> Result<()> {
        Ok(())
    }

    /// Takes back the claims that are at stake. Each may still be in effect.
    fn undo_replace(&self) -> Result<()> {
        Ok(())
    }

    /// Handles a signal to a resource at rest. A text becomes the reason of a
    /// `SIGNAL_COMPLETE` event.
    fn signal(&self, message: &Message) -> Result<Option<String>> {
        Ok(None)
    }
}
