//! Software configs, and their deployment to servers.

pub mod config;
pub mod deployment;
pub mod fleet;
mod guest;
mod inputs;
mod outputs;
