//! Heat's REST API over the engine, and the [`Host`] that puts the two together.
//!
//! Three kinds of caller come in by three routers: users with Keystone tokens, guests with one
//! resource's credentials, and the local command line, which is trusted.

mod auth;
mod body;
mod config;
mod error;
mod extensions;
mod guest;
mod heat;
mod host;
mod links;
mod listen;
mod observe;
mod origin;
mod plugins;
mod query;
mod rate;
mod routes;
mod turns;
mod upkeep;
pub mod wire;

pub use auth::{CLOUD_HEADER, REQUEST_HEADER, cloud_header};
pub use config::{
    BaseUrl, Config, ConfigError, GuestConfig, IdentityConfig, LogConfig, Network, ServerConfig,
    StackConfig, TlsConfig,
};
pub use host::{Host, HostError, Parts};
