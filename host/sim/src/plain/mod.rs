//! Collections that need no code of their own. Each is a [`Row`], written from its service's source.

mod designate;
mod example;
mod life;
mod octavia;
mod route;
mod row;

pub(crate) use life::{Plain, finish};
pub(crate) use route::route;
pub use row::Row;

/// Every such collection. A parent stands before its children.
pub fn collections() -> impl Iterator<Item = &'static Row> {
    [octavia::ROWS, designate::ROWS, example::ROWS].into_iter().flatten()
}
