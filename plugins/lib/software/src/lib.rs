//! Software configs, and their deployment to servers.

pub mod config;
pub mod deployment;
mod guest;
mod inputs;
mod outputs;
