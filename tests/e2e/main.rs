//! End-to-end tests, through the built binary and the real components.
//!
//! They run against the simulator. Those in a module called `any_cloud` also run against a real
//! OpenStack: see `tests/openstack`.

#![allow(clippy::unwrap_used)]

mod api;
mod apps;
mod authoring;
mod basics;
mod compatibility;
mod day_two;
mod editor;
mod examples;
mod harness;
mod laws;
mod main_job;
mod networks;
mod plugins;
mod reliability;
mod sandbox;
mod servers;
mod services;
mod simulator;
mod templates;
mod updates;
mod volumes;
