//! Edits that people make to a live stack, one story to a test. Each checks one of the laws in
//! `docs/updates.md`.

mod addresses;
mod attributes;
mod claims;
mod crashes;
mod deletes;
mod drift;
mod groups;
mod health;
mod plans;
mod references;
mod retries;
mod rollbacks;
mod signals;
pub mod story;
mod superseding;
