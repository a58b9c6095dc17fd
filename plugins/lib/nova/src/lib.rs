//! What the types that make Nova servers share: booting, changing, handing over
//! and deleting a server, each safe against a lost answer.

pub mod addresses;
mod boot;
pub mod catalog;
mod changes;
mod disks;
mod lifecycle;
pub mod nics;
mod server;
pub mod volumes;

use cresset_sdk::prelude::*;

pub use boot::{Boot, cfn_url, generated_name};
pub use changes::Changes;
pub use disks::{Disk, Source};
pub use lifecycle::{
    claims, clear_the_way, delete, import, is_in_service, observe, prepare_replace, undo_replace,
};
pub use server::{MOST_TAGS, Rebuild, Server, ZONE};
pub use volumes::Volume;

/// Nova's catalog type.
pub const COMPUTE: &str = "compute";

/// Servers, at the first microversion that takes tags at boot, which is where the marker goes.
pub const SERVER: Kind = Kind::new("server", COMPUTE, "/servers")
    .microversion("2.52")
    .envelope("server")
    .list_key("servers")
    .list_path("/servers/detail")
    .marker_query(&[("tags", "{marker}")])
    .fault_field("/fault/message");

/// All that this crate's functions need, but for [`Server`]'s methods that name more.
pub const CAPABILITIES: Capability = Capability::all(&[
    SERVER.manage(),
    SERVER.allow("GET", "/{ref}"),
    SERVER.allow("PUT", "/{own:server}/metadata"),
    SERVER.allow("POST", "/{own:server}/action").actions(&[
        "resize",
        "confirmResize",
        "revertResize",
        "suspend",
        "resume",
        "forceDelete",
    ]),
    catalog::CAPABILITIES,
    nics::CAPABILITIES,
    cinder::attachment::TO_OWN_SERVER,
    Capability::SIGNALS,
]);

/// A text property, where an empty one means that none was given.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// Refuses a property that needs a newer Nova than the cloud has. Without a cloud it passes.
pub fn require_microversion(version: &str, property: &str) -> Result<()> {
    if cloud::supports(COMPUTE, version).unless(ErrorKind::Unavailable)? == Some(false) {
        let message = format!("\"{property}\" needs Nova's microversion {version}");
        return Err(Error::invalid(message + ", which this cloud does not have"));
    }
    Ok(())
}
