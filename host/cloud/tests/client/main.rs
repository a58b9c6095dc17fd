//! The client against small HTTP servers that misbehave on request.

mod constraints;
mod login;
mod mock;
mod objects;
mod sending;
mod tls;
mod waiting;
