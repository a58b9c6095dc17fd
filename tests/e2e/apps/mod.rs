//! Groups, wait conditions, software deployments, and third-party types in updates.

mod child_rights;
mod deployments;
mod fleet;
mod foresight;
mod groups;
mod named_objects;
mod removals;
mod retried_waits;
mod rolling;
mod scaling;
mod temp_urls;
mod waits;
