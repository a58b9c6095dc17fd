//! Calls to cloud services. The host adds the credentials, and checks each
//! request against the type's [capabilities](crate::Capability).
//!
//! # Requests in doubt
//!
//! When the answer to a mutating request is lost, to a crash, a time-out or a
//! 5xx, nobody knows whether it took effect. Send each request in the way that
//! can find out:
//!
//! | The request | Send it with | Settled by |
//! |---|---|---|
//! | makes an object | [`Kind::create`] | looking for the marker in it |
//! | deletes one | [`Handle::delete`], [`Request::remove`] | sending it again; 404 is success |
//! | can be repeated | [`Handle::update`], [`Request::repeatable`] | sending it again |
//! | has a natural key, or changes a state | [`Request::ensure`] | a check that you supply |
//! | none of these | [`Request::call`] | nothing: the action fails, and the user is shown the doubt |

macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub const fn $field(mut self, $field: $type) -> Self {
            self.$field = $field;
            self
        }
    )*};
}

mod collection;
mod declaration;
mod handle;
mod kind;
pub(crate) mod path;
mod request;
mod response;
mod wait;
mod wire;

pub use collection::Collection;
pub use handle::Handle;
pub use kind::{Constraint, Kind, MadeBy, Marker, Update};
pub use path::Path;
pub use request::{Method, Request, pause};
pub use response::Response;
pub use wait::Condition;
pub use wire::{ActionPlace, Verb, Wire};

use crate::bindings::host::cloud as host;
use crate::json::answer;
use crate::{Properties, Property, Result};

/// A text unique to this incarnation of the resource and to `key`, of lower-case
/// letters, digits and hyphens.
pub fn marker(key: &str) -> String {
    host::marker(key)
}

/// A [`marker`] of 24 letters and digits, for a field that is too narrow for the other.
pub fn short_marker(key: &str) -> String {
    crate::context::fact(&format!("short-marker:{key}")).as_str().unwrap_or_default().to_owned()
}

/// Whether a text is a marker, of this resource or of any other.
pub fn is_marker(text: &str) -> bool {
    let is_hex =
        |text: &str, length| text.len() == length && text.bytes().all(|b| b.is_ascii_hexdigit());
    match text.strip_prefix("cresset-").and_then(|rest| rest.split_once('-')) {
        Some((resource, key)) => is_hex(resource, 32) && is_hex(key, 12),
        None => text.strip_prefix("cr").is_some_and(|rest| is_hex(rest, 22)),
    }
}

/// Says that the outcome of the latest request in doubt is now known. Only code
/// that uses [`Request::send`] needs it.
pub fn settle() {
    host::settle();
}

/// What a cloud offers of one service.
#[derive(Debug, Clone, Properties)]
#[non_exhaustive]
pub struct Service {
    /// Its public URL.
    pub url: Option<String>,
    /// Its oldest microversion.
    pub min_version: Option<String>,
    /// Its newest microversion.
    pub max_version: Option<String>,
    /// The aliases of its extensions.
    pub extensions: Vec<String>,
}

impl Service {
    /// Whether it accepts a microversion such as `2.79`.
    pub fn supports(&self, microversion: &str) -> bool {
        let parse = |version: &str| {
            let (major, minor) = version.split_once('.')?;
            Some((major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?))
        };
        let wanted = parse(microversion);
        let bound = |version: &Option<String>| version.as_deref().and_then(parse);
        wanted.is_some() && (bound(&self.min_version)..=bound(&self.max_version)).contains(&wanted)
    }

    /// Whether it has the extension with this alias.
    pub fn has_extension(&self, alias: &str) -> bool {
        self.extensions.iter().any(|extension| extension == alias)
    }
}

/// The service of this catalog type, if the cloud has one.
pub fn service(name: &str) -> Result<Option<Service>> {
    Property::from_value(&answer(host::service(name))?)
}

/// Whether the cloud has the service, and it accepts the microversion.
pub fn supports(name: &str, microversion: &str) -> Result<bool> {
    Ok(service(name)?.is_some_and(|service| service.supports(microversion)))
}

/// Keeps other actions away from one object until it is dropped.
#[derive(Debug)]
#[must_use = "the lock is let go of when this is dropped"]
pub struct Lock {
    service: String,
    id: String,
}

impl Drop for Lock {
    fn drop(&mut self) {
        host::unlock(&self.service, &self.id);
    }
}

/// Waits until no other action holds this object of this service.
pub fn lock(service: &str, id: &str) -> Result<Lock> {
    host::lock(service, id)?;
    Ok(Lock { service: service.to_owned(), id: id.to_owned() })
}
