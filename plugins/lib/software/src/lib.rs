//! Software configs, and their deployment to servers.

pub mod config;
pub mod deployment;
mod inputs;
mod outputs;
