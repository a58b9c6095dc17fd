//! The simulator through its port. `tests/openstack/differential` compares its answers with a real
//! cloud's; these tests cover what that cannot: state, time, faults and scale.

#![allow(clippy::unwrap_used)]

mod client;
mod faults;
mod hostile;
mod identity;
mod lists;
mod networks;
mod servers;
mod state;
