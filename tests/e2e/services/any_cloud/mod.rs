//! On the lab these need its groups `octavia`, `aodh`, `manila` and `designate`.

mod balancers;
mod production;
mod unlike_heat;
mod world;
