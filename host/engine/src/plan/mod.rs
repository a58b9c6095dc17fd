//! Decides what an update does. Everything here is a pure function of records and of what
//! the caller has read, so a preview and the update itself cannot disagree.

mod claims;
mod difference;
mod health;
mod incarnations;
mod order;
mod verdict;

pub(crate) use claims::{Yielding, shares_object, yielding};
pub(crate) use difference::{changed, differences};
pub(crate) use health::{
    Health, Observed, Reading, health, is_deleted_in_part, needs_reading, starting_point,
};
pub(crate) use incarnations::{is_deleted_in_cloud, is_doomed, preference};
pub(crate) use order::{Leaver, deletion_order, graph_of};
pub(crate) use verdict::{Mode, Plan, Wanted, conclude, foregone, is_let_go, propose};

#[cfg(test)]
mod tests;
