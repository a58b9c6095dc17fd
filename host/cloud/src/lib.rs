//! The OpenStack client. A [`Client`] holds what a process shares: connections,
//! limits and pollers. A [`Session`] is one credential on one cloud, and makes
//! the calls. Nothing here knows a resource type or checks a plugin's rights.

mod catalog;
mod client;
mod config;
mod constraints;
mod discovery;
mod ec2;
mod elsewhere;
mod endpoints;
mod error;
mod fence;
mod headers;
mod keystone;
mod message;
mod meters;
mod objects;
mod options;
mod origin;
mod paging;
mod renewal;
mod retry;
mod send;
mod services;
mod session;
mod sign_in;
mod slots;
mod tls;
mod token;
mod transport;
mod trusts;
mod wait;

pub use client::Client;
pub use config::{
    AskPassword, CloudConfig, Credentials, Domain, Named, Scope, Secret, ServiceConfig, Tls,
};
pub use elsewhere::Place;
pub use endpoints::{Auth, Credential, NamedEndpoint, Vault, sharing_note};
pub use error::Error;
pub use fence::Fence;
pub use message::error_message;
pub use options::Options;
pub use send::Sent;
pub use services::is_openstack;
pub use session::{Identity, Session};
pub use sign_in::{Project, Proof, SignIn};
pub use slots::Slots;
pub use token::{AccessRule, Token};
pub use transport::cause_of;

/// The target of the spans that make up a trace. They are for an exporter, and not for the log.
pub const SPANS: &str = "spans";
