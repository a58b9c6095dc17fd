//! Plans, schedules and journals the operations on stacks. It knows no resource type.
//!
//! [`Engine`] takes a request, checks it (`survey`), stores an operation and returns.
//! The `operation` then walks the stack's graph, and gives each resource the `task`s
//! that its `plan` calls for. A task runs a plugin and journals its calls. All of
//! them work on the `state` of one root stack, under that stack's lease.

mod caller;
mod engine;
mod error;
mod evaluate;
mod graph;
mod inbox;
mod observer;
mod operation;
mod options;
mod plan;
mod prepare;
mod records;
mod requests;
mod secrets;
mod share;
mod snapshot;
mod software;
mod state;
mod status;
mod survey;
mod task;
mod text;
mod views;

pub use caller::{Caller, Delegate, Gateway, Guest, Tenant};
pub use engine::{Activity, Engine, Parts, Stalled};
pub use error::{Entity, Error, Failure, Result};
pub use observer::{Interference, Observer};
pub use options::{Options, Quotas};
pub use records::{Doubt, Drift, Event, Parent, Snapshot, StackRecord};
pub use requests::{NewStack, ResourceAction, Settings, StackAction, StackUpdate, Submission};
pub use software::{Software, SoftwareConfig, SoftwareDeployment};
pub use status::{Action, State, Status};
pub use views::{
    Difference, EventQuery, GuestView, Listing, OutputView, Planned, Preview, Progress, Resolve,
    ResourceView, StackPage, Step,
};
