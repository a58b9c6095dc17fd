//! Building, reading and signing plugin files.

pub mod build;
pub mod file;
pub mod sign;
