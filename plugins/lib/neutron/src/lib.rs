//! What the types that use Neutron share: its kinds of object, the life of one,
//! and the parts that several types have, such as rules and floating IPs.

pub mod agents;
pub mod attempt;
pub mod claims;
mod drift;
pub mod extensions;
mod fields;
pub mod floating;
mod kinds;
pub mod object;
pub mod order;
pub mod ports;
pub mod range;
pub mod rules;

pub use drift::{Drift, observe, satisfies};
pub use fields::Fields;
pub use kinds::*;
