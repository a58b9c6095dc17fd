//! The flavors and images that servers are made from.

use cresset_sdk::prelude::*;

use crate::COMPUTE;

/// Flavors.
pub const FLAVOR: Kind = Kind::new("flavor", COMPUTE, "/flavors")
    .envelope("flavor")
    .list_key("flavors")
    .list_path("/flavors/detail")
    .constraint(Constraint::new("nova.flavor"));

/// The image property that holds the marker of an image made from a server.
pub const IMAGE_MARKER: &str = "cresset_marker";

/// Glance's images.
pub const IMAGE: Kind = Kind::new("image", "image", "/images")
    .list_key("images")
    .name_filter("name")
    .marker_query(&[(IMAGE_MARKER, "{marker}")])
    .deleted_at_once()
    .constraint(Constraint::new("glance.image"));

/// The reference of a key pair that is not made yet is empty.
const KEY_PAIR: Kind = Kind::new("keypair", COMPUTE, "/os-keypairs")
    .envelope("keypair")
    .id_field("name")
    .constraint(Constraint::new("nova.keypair").by_id().or_empty().noun("key pair"));

pub(crate) const CAPABILITIES: Capability =
    Capability::all(&[FLAVOR.look_up(), IMAGE.look_up(), KEY_PAIR.declare()]);

/// The name of a server's flavor. Nova does not show its id.
pub fn flavor_name(server: &Value) -> &str {
    server.text("/flavor/original_name")
}

/// Whether a server has the flavor of this name or id.
pub fn has_flavor(server: &Value, flavor: &str) -> Result<bool> {
    if flavor_name(server) == flavor {
        return Ok(true);
    }
    let Some(id) = FLAVOR.find(flavor).unless(ErrorKind::NotFound)? else { return Ok(false) };
    let found = FLAVOR.at(&id).get()?;
    Ok(found.is_some_and(|found| found.text("name") == flavor_name(server)))
}

/// The flavor that `observe` reports: as the template wrote it, unless it has drifted.
pub fn observed_flavor<'a>(server: &'a Value, flavor: &'a str) -> Result<&'a str> {
    Ok(if flavor.is_empty() || has_flavor(server, flavor)? { flavor } else { flavor_name(server) })
}

/// The id of the image that a server runs. It is empty for one that boots from a volume.
pub fn image_id(server: &Value) -> &str {
    server.text("/image/id")
}
