//! Everything that the engine stores, and the keys that it is stored under.
//!
//! These types are the stored format. A new field needs a default. Any other change takes a
//! new format version and a step in `migration`.

mod claims;
mod delegation;
mod doubt;
mod event;
mod holder;
pub(crate) mod keys;
mod ledger;
mod life;
mod notice;
mod overrides;
mod plugin_log;
mod resource;
mod revision;
mod stack;
mod steering;
mod task;
pub(crate) mod texts;
mod transit;

pub(crate) use claims::{ClaimFacts, Claims, Parting, Watched, Watchlist};
pub(crate) use delegation::{Delegation, Grant, SpareTrust};
pub use doubt::Doubt;
pub(crate) use doubt::{Contents, Target};
pub use event::Event;
pub(crate) use holder::{Holder, Holding};
pub(crate) use ledger::Ledger;
pub(crate) use life::{Condition, Departure, Life, Standing, Transition};
pub use notice::{Notice, Resizing};
pub(crate) use overrides::Overrides;
pub use plugin_log::{LogLine, PluginLog};
pub(crate) use resource::BeforeUpgrade;
pub use resource::Drift;
pub(crate) use resource::{
    Baseline, Birthplace, Driver, HolderState, Imported, Kept, Location, MetadataEntry, PluginPin,
    ResourceRecord, Spec,
};
pub(crate) use revision::{Archive, ArchivedText, Released};
pub use revision::{Author, Provenance, Revision};
pub(crate) use stack::{Definition, HookState, Operation, Source};
pub use stack::{Parent, Snapshot, StackRecord};
pub(crate) use steering::{Harm, Move, Steering, Unsettled, before_moves, within};
pub(crate) use task::{Cause, Entry, Goal, Running, Task, Update};
pub use transit::{Past, Phase, Stage, Transit};
