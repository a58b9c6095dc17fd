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
    .source_field("/metadata/src_backup_id")
    .delete_failures(&["error_deleting"])
    .constraint(Constraint::new("cinder.volume").by_id());

/// A copy of a volume that can outlive it.
pub const BACKUP: Kind = Kind::new("backup", SERVICE, "/backups")
    .envelope("backup")
    .list_key("backups")
    .list_path("/backups/detail")
    .fault_field("/fail_reason")
    .delete_failures(&["error", "error_deleting"])
    .constraint(Constraint::new("cinder.backup").by_id());

/// Without this, an administrator's list lacks the private types.
const ALL_TYPES: Wire =
    Wire::new(Method::Get, "/types").query(&[("is_public", "None")]).answer_at("/volume_types");

/// A volume type.
pub const TYPE: Kind = Kind::new("volume-type", SERVICE, "/types")
    .envelope("volume_type")
    .list_key("volume_types")
    .sent_as(&[(Verb::List, ALL_TYPES)])
    .marker(Marker::Text("description"))
    .unique(&["name"])
    .renamable()
    .deleted_at_once()
    .constraint(Constraint::new("cinder.vtype").noun("volume type"));

const WITH_ITS_TYPES: Wire =
    Wire::new(Method::Delete, "/qos-specs/{0}").query(&[("force", "True")]);

/// Limits for the volumes of some types. A delete parts it from those types.
pub const QOS: Kind = Kind::new("qos_specs", SERVICE, "/qos-specs")
    .envelope("qos_specs")
    .list_key("qos_specs")
    .natural_key(&["name"])
    .sent_as(&[(Verb::Delete, WITH_ITS_TYPES)])
    .deleted_at_once()
    .constraint(Constraint::new("cinder.qos_specs").noun("QoS specs"));

/// The statuses of a volume that is at rest and usable.
pub const USABLE: &[&str] = &["available", "in-use"];

/// The metadata key that holds the marker.
pub const MARKER_KEY: &str = "cresset_marker";

/// The status of a volume that is promised to a server. It passes while Nova attaches the volume,
/// and lasts for as long as that server is shelved.
const RESERVED: &str = "reserved";
/// How long [`RESERVED`] is given to pass.
const RESERVED_PATIENCE: Duration = Duration::from_secs(20);

/// The statuses that a volume leaves by itself.
const BUSY: &[&str] = &[
    "attaching",
    "backing-up",
    "creating",
    "detaching",
    "downloading",
    "extending",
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

/// Waits until Cinder is not at work on a volume, and gives its body unless it is gone.
pub fn idle(volume: &Handle) -> Result<Option<Value>> {
    context::progress(&format!("waiting for Cinder to finish with {volume}"));
    volume.wait(&Condition::status_not_in(volume, BUSY))
}

/// Like [`idle`], and gives a server that has reserved the volume some time to attach it.
pub fn settled(volume: &Handle) -> Result<Option<Value>> {
    loop {
        let body = idle(volume)?;
        if body.as_ref().is_none_or(|body| body["status"] != RESERVED) {
            return Ok(body);
        }
        context::progress(&format!("waiting for the server that has reserved {volume}"));
        let taken = Condition::status_not_in(volume, &[RESERVED]).timeout(RESERVED_PATIENCE);
        match volume.wait(&taken).unless(ErrorKind::Timeout)? {
            None => return Ok(body),
            Some(Some(body)) if BUSY.contains(&body.text("status")) => {}
            Some(body) => return Ok(body),
        }
    }
}

/// The body that a wait has given, if the volume is usable.
fn require_usable(volume: &Handle, body: Option<Value>) -> Result<Value> {
    let body = body.ok_or_else(|| Error::not_found(format!("{volume} does not exist")))?;
    match body.text("status") {
        status if USABLE.contains(&status) => Ok(body),
        RESERVED => Err(Error::failed(format!(
            "{volume} stays reserved for a server; if that is shelved, unshelve it and try again"
        ))),
        _ => Err(volume.failure(&body)),
    }
}
