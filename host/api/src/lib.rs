//! Heat's REST API over the engine, and the [`ApiServer`] that puts the two together.
//!
//! Three kinds of caller come in by three routers: users with Keystone tokens, guests with one
//! resource's credentials, and the local command line, which is trusted.
//!
//! The modules point one way. `server` builds the `routes`, which lead to the handlers in `heat`,
//! `extensions`, `plugins`, `cloudformation`, `guest`, `sign_in`, `console` and `observe`. Those learn who is asking from `auth`, and reach
//! the engine through `app`. The other modules know nothing of the handlers.

mod accounts;
mod app;
mod auth;
mod body;
mod budget;
mod cloudformation;
mod config;
mod console;
mod credentials;
mod described;
mod error;
mod extensions;
mod fetch;
mod global;
mod guest;
mod guest_keys;
mod guest_url;
mod heat;
mod links;
mod listen;
mod metrics;
mod notify;
mod observe;
mod openapi;
mod origin;
mod passing;
mod plugins;
mod projects;
mod query;
mod queues;
mod rate;
mod routes;
mod segments;
mod server;
mod sign_in;
mod upkeep;
mod watches;
pub mod wire;

pub use accounts::{CLOUD_HEADER, cloud_header};
pub use auth::REQUEST_HEADER;
pub use config::{
    BaseUrl, Broker, Config, ConfigError, GuestConfig, HeatConfig, IdentityConfig, LogConfig,
    Network, NotificationConfig, ServerConfig, StackConfig, TlsConfig, Transport,
};
pub use console::pages as console_pages;
pub use credentials::check_record;
pub use listen::TlsError;
pub use server::{ApiServer, Dependencies, StartError};
