//! Plans, schedules and journals the operations on stacks. It knows no resource type.
//!
//! The modules stand in layers, and each uses only those before it:
//!
//! | Layer | Modules | Job |
//! |---|---|---|
//! | Records | `records`, `plan` | What is stored, and pure decisions about it |
//! | Budgets | `budget` | What each project may use of this host |
//! | State | `state`, `software` | One root stack in memory, under its lease |
//! | Tasks | `task` | Runs a plugin on one incarnation, and journals its calls |
//! | Questions | `evaluate`, `prepare`, `assess`, `history`, `survey` | What the template asks, and what that would take |
//! | Operations | `operation`, `snapshot` | Walks a stack's graph, commits and cleans up |
//! | The public face | [`Engine`] | Checks a request, stores an operation, and returns |

mod assess;
mod budget;
mod caller;
mod describe;
mod engine;
mod error;
mod evaluate;
mod graph;
mod history;
mod ids;
mod locks;
mod meters;
mod migration;
mod nesting;
mod observer;
mod operation;
mod options;
mod plan;
mod prepare;
mod records;
mod requests;
mod roles;
mod secrets;
mod snapshot;
mod software;
mod state;
mod status;
mod survey;
mod task;
mod text;
mod views;

pub use budget::{Account, Charge, give_way, step_aside};
pub use caller::{Caller, Delegate, Gateway, Guest, Heirloom, Tenant};
pub use engine::{
    Activity, Engine, Hints, Load, Outbox, Stalled, Usage, Used, check_record, tenants, unpinned,
};
pub use error::{Entity, Error, Failure, Result};
pub use ids::{ResourceId, SnapshotId, StackId};
pub use migration::migrate;
pub use observer::{Interference, Observer};
pub use options::{Options, Quotas};
pub use records::{
    Author, Doubt, Drift, Event, LogLine, Notice, Parent, Past, Phase, PluginLog, Provenance,
    Resizing, Revision, Snapshot, StackRecord, Stage, Transit,
};
pub use requests::{
    Arrival, Chosen, Leg, NewStack, ResourceAction, Settings, StackAction, StackUpdate, Submission,
};
pub use roles::{Deed, Roles};
pub use software::{ConfigHead, Software, SoftwareBundle, SoftwareConfig, SoftwareDeployment};
pub use state::Parts;
pub use status::{Action, State, Status};
pub use views::{
    Difference, EventQuery, Generated, GuestView, Listing, OutputView, PlanHead, Planned, Preview,
    Progress, Resolve, ResourceView, RevisionView, SavedPlan, Sources, StackPage, Step,
    VersionChange, Vigil,
};
