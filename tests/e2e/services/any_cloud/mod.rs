//! On the lab these need its groups `octavia`, `aodh`, `manila`, `designate`, `trove` and `ironic`.

mod administration;
mod balancers;
mod cloudformation;
mod production;
mod production_guide;
mod unlike_heat;
mod world;
