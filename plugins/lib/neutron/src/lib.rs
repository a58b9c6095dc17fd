//! What the types that use Neutron share: its kinds of object, the life of one,
//! and the parts that several types have, such as rules and floating IPs.

pub mod addresses;
pub mod agents;
pub mod attempt;
pub mod binding;
mod changes;
pub mod claims;
pub mod defaults;
pub mod delegation;
mod drift;
pub mod extensions;
mod fields;
pub mod floating;
pub mod gateway;
pub mod group;
mod kinds;
pub mod marks;
pub mod object;
pub mod order;
pub mod ports;
pub mod range;
pub mod references;
pub mod rules;

pub use changes::{Changes, effects};
pub use drift::{Drift, observe, satisfies};
pub use fields::Fields;
pub use kinds::*;
