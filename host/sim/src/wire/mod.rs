//! What the services have in common: requests, replies, errors, body checks and paging.

mod fields;
pub(crate) mod metadata;
pub(crate) mod offers;
mod paging;
mod reply;
mod request;
pub(crate) mod schema;

pub(crate) use fields::Fields;
pub(crate) use paging::{Paging, tags_pass};
pub(crate) use reply::{Answer, Refusal, Reply};
pub(crate) use request::{Call, Caller, Request, parse_flag};
