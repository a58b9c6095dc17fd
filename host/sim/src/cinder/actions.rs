//! `POST /volumes/ID/action`

use serde::Deserialize;
use serde_json::Value;

use super::item::{Item, Status, visible};
use super::{Step, Volume, VolumeType, invalid, start};
use crate::state::{Db, Record};
use crate::wire::schema::{Field, METADATA, POSITIVE, Shape, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const EXTEND: &[Field] = &[required("new_size", POSITIVE)];
const RETYPE: &[Field] = &[
    required("new_type", WORD),
    optional("migration_policy", Shape::Nullable(&Shape::Choice(&["never", "on-demand"]))),
];
const BOOTABLE: &[Field] = &[required("bootable", Shape::Flag)];
const READONLY: &[Field] = &[required("readonly", Shape::Flag)];
const IMAGE_METADATA: &[Field] = &[required("metadata", METADATA)];
const RESET: &[Field] = &[required("status", WORD)];

pub(super) fn act(db: &mut Db, call: &Call, id: &str) -> Answer {
    let volume = visible::<Volume>(db, &call.caller, id)?;
    match call.action()?.as_str() {
        "os-extend" => extend(db, call, &volume, &call.unwrap("os-extend", EXTEND)?)?,
        "os-retype" => retype(db, call, &volume, &call.unwrap("os-retype", RETYPE)?)?,
        "os-set_bootable" => {
            let bootable = call.unwrap("os-set_bootable", BOOTABLE)?.is_set("bootable");
            db.edit(id, |volume: &mut Volume| volume.bootable = bootable);
            return Ok(Reply::empty(200));
        }
        "os-update_readonly_flag" => {
            let flag = call.unwrap("os-update_readonly_flag", READONLY)?.is_set("readonly");
            volume.require(&[Status::Available])?;
            db.edit(id, |volume: &mut Volume| volume.read_only = Some(flag));
        }
        "os-set_image_metadata" => {
            let mut metadata = volume.image_metadata.clone();
            metadata.append(
                &mut call
                    .unwrap("os-set_image_metadata", IMAGE_METADATA)?
                    .read("metadata")
                    .unwrap_or_default(),
            );
            db.edit(id, |volume: &mut Volume| volume.image_metadata.clone_from(&metadata));
            return Ok(Reply::wrapped(200, "metadata", Value::from_iter(metadata)));
        }
        "os-reset_status" => {
            call.caller.require_admin("volume_extension:volume_admin_actions:reset_status")?;
            let status = Status::deserialize(&call.unwrap("os-reset_status", RESET)?["status"]);
            Volume::set_status(
                db,
                id,
                status.map_err(|_| Refusal::bad_request("Must specify a valid status"))?,
            );
        }
        "os-force_delete" => {
            call.caller.require_admin("volume_extension:volume_admin_actions:force_delete")?;
            Volume::set_status(db, id, Status::Deleting);
            start(db, id, Step::VolumeDeleted, call.doom.as_ref());
        }
        other => return Err(Refusal::bad_request(format!("There is no such action: {other}"))),
    }
    Ok(Reply::empty(202))
}

fn extend(db: &mut Db, call: &Call, volume: &Volume, body: &Value) -> Result<(), Refusal> {
    volume.require(if call.version >= 42 {
        &[Status::Available, Status::InUse]
    } else {
        &[Status::Available]
    })?;
    let (old, new) = (volume.base.size, body.read("new_size").unwrap_or_default());
    if new <= old {
        let problem = format!(
            "New size for extend must be greater than current size. (current: {old}, extended: {new})"
        );
        return Err(invalid("input received", problem));
    }
    Volume::set_status(db, volume.id(), Status::Extending);
    start(db, volume.id(), Step::VolumeExtended(new), call.doom.as_ref());
    Ok(())
}

fn retype(db: &mut Db, call: &Call, volume: &Volume, body: &Value) -> Result<(), Refusal> {
    volume.require(&[Status::Available, Status::InUse])?;
    let new = VolumeType::named(db, &body.string("new_type"))?;
    if new.name == volume.volume_type {
        return Err(invalid("input received", "New volume_type must be different from original"));
    }
    Volume::set_status(db, volume.id(), Status::Retyping);
    start(db, volume.id(), Step::VolumeRetyped(new.name.clone()), call.doom.as_ref());
    Ok(())
}
