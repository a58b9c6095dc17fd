//! What the types that use Neutron share: its kinds of object, and the parts that several types
//! have, such as rules and floating IPs.

pub mod addresses;
pub mod agents;
pub mod attempt;
pub mod binding;
pub mod blockers;
pub mod claims;
pub mod delegation;
mod extensions;
pub mod external;
pub mod floating;
pub mod gateway;
pub mod group;
pub mod home;
mod kinds;
pub mod link;
pub mod marks;
mod names;
pub mod order;
pub mod ports;
pub mod range;
pub mod rules;
pub mod wiring;

pub use extensions::*;
pub use kinds::*;
pub use names::{given, is_within_reach, own_group, require_either_name};
