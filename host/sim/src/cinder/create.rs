//! Making a volume: empty, or from an image, a snapshot, a volume or a backup.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::backups::SOURCE_KEY;
use super::item::{Base, Item, Status, visible};
use super::{Backup, Snapshot, Step, Volume, VolumeType, invalid, start};
use crate::glance::Image;
use crate::nova::ZONE;
use crate::state::{Db, Record};
use crate::wire::schema::{
    Field, METADATA, POSITIVE, Shape, TEXT_OR_NULL, UUID_OR_NULL, optional, required,
};
use crate::wire::{Answer, Call, Caller, Fields, Refusal, Reply};

const FIELDS: &[Field] = &[
    optional("size", Shape::Nullable(&POSITIVE)),
    optional("name", TEXT_OR_NULL),
    optional("description", TEXT_OR_NULL),
    optional("display_name", TEXT_OR_NULL),
    optional("display_description", TEXT_OR_NULL),
    optional("metadata", Shape::Nullable(&METADATA)),
    optional("volume_type", TEXT_OR_NULL),
    optional("availability_zone", TEXT_OR_NULL),
    optional("snapshot_id", UUID_OR_NULL),
    optional("source_volid", UUID_OR_NULL),
    optional("backup_id", UUID_OR_NULL).since(47),
    optional("imageRef", TEXT_OR_NULL),
    optional("image_id", TEXT_OR_NULL),
    optional("multiattach", Shape::Nullable(&Shape::Flag)),
    optional("consistencygroup_id", Shape::Null),
    optional("group_id", Shape::Null).since(13),
];
const HINTS: Field = optional("OS-SCH-HNT:scheduler_hints", Shape::Nullable(&Shape::Open(&[])));

pub(super) fn post(db: &mut Db, call: &Call) -> Answer {
    // Unknown fields were ignored until 3.53.
    let shape = if call.version >= 53 { Shape::Object(FIELDS) } else { Shape::Open(FIELDS) };
    let mut body = call.checked(&[required("volume", shape), HINTS])?["volume"].take();
    body.keep(|name| name != "backup_id" || call.version >= 47);
    let volume = create_volume(db, &call.caller, &body, call.doom.as_ref())?;
    Ok(Reply::wrapped(202, "volume", volume.view(db, call)))
}

/// `body` is what a POST holds under `volume`.
pub(crate) fn create_volume(
    db: &mut Db,
    caller: &Caller,
    body: &Value,
    doom: Option<&String>,
) -> Result<Arc<Volume>, Refusal> {
    if body.is_set("multiattach") {
        return Err(Refusal::bad_request(
            "The multiattach parameter has been removed. Use a volume type that has it.",
        ));
    }
    if let Some(zone) = body.filled("availability_zone").filter(|zone| *zone != ZONE) {
        return Err(Refusal::bad_request(format!("Availability zone '{zone}' is invalid.")));
    }
    let source = source(db, caller, body)?;
    let size = body
        .read("size")
        .or(Some(source.base.size).filter(|size| *size > 0 && body.filled("imageRef").is_none()));
    let size = size.ok_or_else(|| {
        invalid("input received", "Volume size must be an integer and greater than 0")
    })?;
    if size < source.base.size {
        let problem = format!(
            "Volume size '{size}'GB cannot be smaller than its source's {}GB",
            source.base.size
        );
        return Err(invalid("input received", problem));
    }
    let inherited = Some(source.volume_type.as_str()).filter(|name| !name.is_empty());
    let volume_type = VolumeType::named(
        db,
        body.filled("volume_type").or(inherited).unwrap_or(VolumeType::DEFAULT),
    )?;
    let mut base = Base::new(db, caller, size, body);
    base.metadata.extend(source.base.metadata.clone());
    let volume = db.put(Volume {
        base,
        volume_type: volume_type.name.clone(),
        multiattach: volume_type.is_multiattach(),
        ..source
    });
    start(db, volume.id(), Step::VolumeCreated, doom);
    Ok(volume)
}

/// What the new volume takes from its source. The size is the least that it may have.
fn source(db: &Db, caller: &Caller, body: &Value) -> Result<Volume, Refusal> {
    let image = body.filled("imageRef").or(body.filled("image_id"));
    let copy = |of: &Volume, size| Volume {
        base: Base { size, ..Base::default() },
        volume_type: of.volume_type.clone(),
        bootable: of.bootable,
        image_metadata: of.image_metadata.clone(),
        ..Volume::default()
    };
    match (image, body.text("snapshot_id"), body.text("source_volid"), body.text("backup_id")) {
        (None, None, None, None) => Ok(Volume::default()),
        (Some(image), None, None, None) => from_image(db, caller, image),
        (None, Some(id), None, None) => {
            let snapshot = visible::<Snapshot>(db, caller, id)?;
            snapshot.require(&[Status::Available])?;
            let origin = db.copy(&snapshot.volume_id).unwrap_or_default();
            Ok(Volume { snapshot_id: Some(id.into()), ..copy(&origin, snapshot.base.size) })
        }
        (None, None, Some(id), None) => {
            let origin = visible::<Volume>(db, caller, id)?;
            origin.require(&[Status::Available, Status::InUse])?;
            Ok(Volume { source_volid: Some(id.into()), ..copy(&origin, origin.base.size) })
        }
        (None, None, None, Some(id)) => {
            let backup = visible::<Backup>(db, caller, id)?;
            backup.require(&[Status::Available])?;
            let metadata = BTreeMap::from([(SOURCE_KEY.into(), id.into())]);
            Ok(Volume {
                base: Base { size: backup.base.size, metadata, ..Base::default() },
                ..Volume::default()
            })
        }
        _ => Err(invalid(
            "input received",
            "May specify only one of snapshot, imageRef, source volume and backup",
        )),
    }
}

fn from_image(db: &Db, caller: &Caller, reference: &str) -> Result<Volume, Refusal> {
    let named = || {
        db.find::<Image>("name", reference)
            .into_iter()
            .find_map(|one| Image::visible(db, caller, &one.id).ok())
    };
    let image = Image::visible(db, caller, reference).ok().or_else(named);
    let image = image.ok_or_else(|| {
        Refusal::bad_request("Invalid image identifier or unable to access requested image.")
    })?;
    if !image.is_active() {
        return Err(invalid("input received", format!("Image {} is not active", image.id)));
    }
    let facts = [
        ("image_id", Some(image.id.clone())),
        ("image_name", image.name.clone()),
        ("checksum", image.checksum.clone()),
        ("container_format", image.container_format.clone()),
        ("disk_format", image.disk_format.clone()),
        ("min_disk", Some(image.min_disk.to_string())),
        ("min_ram", Some(image.min_ram.to_string())),
        ("size", image.size.map(|size| size.to_string())),
    ];
    let mut image_metadata: BTreeMap<_, _> = image.properties.clone();
    image_metadata
        .extend(facts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    Ok(Volume {
        base: Base { size: image.min_disk, ..Base::default() },
        bootable: true,
        image_metadata,
        ..Volume::default()
    })
}
