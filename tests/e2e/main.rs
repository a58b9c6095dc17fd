//! End-to-end tests, through the built binary and the real components.
//!
//! They run against the simulator. Those in a module called `any_cloud` also run against a real
//! OpenStack: see `tests/openstack`.

#![allow(clippy::unwrap_used)]

mod api;
mod harness;
mod main_job;
mod networks;
mod plugins;
mod sandbox;
mod servers;
mod authoring;
mod basics;
mod volumes;
mod simulator;
mod apps;
mod reliability;
mod templates;
