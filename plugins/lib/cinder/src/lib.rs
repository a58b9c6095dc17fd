//! Cinder's volumes and backups, and attaching volumes to Nova's servers.

pub mod attachment;
pub mod backup;
pub mod mount;
pub mod volume;

use cresset_sdk::prelude::*;

/// Cinder's catalog type.
pub const SERVICE: &str = "block-storage";

/// A volume.
pub const VOLUME: Kind = Kind::new("volume", SERVICE, "/volumes")
    .envelope("volume")
    .list_key("volumes")
    .list_path("/volumes/detail")
    .name_filter("name")
    .delete_failures(&["error_deleting"]);

/// A copy of a volume that can outlive it.
pub const BACKUP: Kind = Kind::new("backup", SERVICE, "/backups")
    .envelope("backup")
    .list_key("backups")
    .list_path("/backups/detail")
    .fault_field("/fail_reason")
    .delete_failures(&["error", "error_deleting"]);

/// A volume type.
pub const TYPE: Kind =
    Kind::new("volume-type", SERVICE, "/types").envelope("volume_type").list_key("volume_types");

/// The statuses of a volume that is at rest and usable.
pub const USABLE: &[&str] = &["available", "in-use"];

/// The metadata key that holds the marker.
pub const MARKER_KEY: &str = "cresset_marker";

/// The statuses that a volume leaves by itself.
const BUSY: &[&str] = &[
    "attaching",
    "backing-up",
    "creating",
    "detaching",
    "downloading",
    "extending",
    "reserved",
    "restoring-backup",
    "retyping",
    "uploading",
];

/// The name of the volume type with this name or id, which is what a volume's body shows.
/// It needs the right to look types up.
pub fn type_name(name_or_id: &str) -> Result<Option<String>> {
    let Some(id) = planning::id_of(&TYPE, name_or_id)? else { return Ok(None) };
    Ok(TYPE.at(&id).get()?.map(|found| found.text("name").to_owned()))
}

/// Waits until nothing is being done to a volume, and gives its body unless it is gone.
pub fn settled(volume: &Handle) -> Result<Option<Value>> {
    volume.wait(&Condition::status_not_in(volume, BUSY))
}
