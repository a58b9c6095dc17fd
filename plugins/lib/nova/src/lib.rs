//! What the types that make Nova servers share: booting, changing, handing over
//! and deleting a server, each safe against a lost answer.

pub mod addresses;
mod boot;
pub mod catalog;
mod changes;
mod disks;
mod lifecycle;
mod new_volumes;
pub mod nics;
mod server;
pub mod volumes;

use cresset_sdk::prelude::*;

pub use boot::{Boot, VOLUME_TYPES, cfn_url, generated_name};
pub use changes::Changes;
pub use disks::{Disk, Source};
pub use lifecycle::{
    claims, clear_the_way, delete, import, is_in_service, observe, prepare_replace, undo_replace,
};
pub use server::{MOST_TAGS, NEW_USER_DATA, REIMAGE, Rebuild, Server, ZONE};
pub use volumes::Volume;

/// Nova's catalog type.
pub const COMPUTE: &str = "compute";

/// The first microversion that takes tags at boot, which is where the marker goes.
const LEAST: &str = "2.52";

/// Servers.
pub const SERVER: Kind = Kind::new("server", COMPUTE, "/servers")
    .microversion(LEAST)
    .envelope("server")
    .list_key("servers")
    .list_path("/servers/detail")
    .marker_query(&[("tags", "{marker}")])
    .fault_field("/fault/message")
    .constraint(Constraint::new("nova.server").by_id());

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
    new_volumes::CAPABILITIES,
    nics::CAPABILITIES,
    cinder::attachment::TO_OWN_SERVER,
    Capability::SIGNALS,
]);

/// A text property, where an empty one means that none was given.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// Refuses a cloud whose Nova would drop the marker from a boot, or refuse it.
pub fn validate_cloud() -> Result<()> {
    microversions::NOVA.require(LEAST, "a server")
}
