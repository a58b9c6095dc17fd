//! Groups, wait conditions and software deployments.

mod child_rights;
mod groups;
mod waits;
