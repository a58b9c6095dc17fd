//! Block device mappings: what a new server boots from, and the volumes that it starts with.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::boot::bootable_image;
use super::disks::{self, Disk};
use super::referred;
use super::server::Server;
use crate::cinder::{self, Snapshot, Volume};
use crate::glance::Image;
use crate::state::{Db, Record};
use crate::wire::schema::{COUNT, POSITIVE, Shape, TEXT, TEXT_OR_NULL, UUID, WORD, optional};
use crate::wire::{Call, Fields, Refusal};

pub(super) const LEGACY: Shape = Shape::Object(&[
    optional("device_name", WORD),
    optional("volume_id", UUID),
    optional("snapshot_id", UUID),
    optional("volume_size", POSITIVE),
    optional("delete_on_termination", Shape::Flag),
    optional("virtual_name", TEXT),
    optional("no_device", Shape::Any),
]);
pub(super) const MAPPING: Shape = Shape::Object(&[
    optional("source_type", Shape::Choice(&["volume", "image", "snapshot", "blank"])),
    optional("destination_type", Shape::Choice(&["local", "volume"])),
    optional("uuid", WORD),
    optional("boot_index", Shape::Nullable(&Shape::Int(i32::MIN as i64, i32::MAX as i64))),
    optional("device_name", WORD),
    optional("volume_size", Shape::Either(&POSITIVE, &COUNT)),
    optional("delete_on_termination", Shape::Flag),
    optional("guest_format", TEXT),
    optional("device_type", TEXT),
    optional("disk_bus", TEXT),
    optional("no_device", Shape::Any),
    optional("tag", WORD).since(42),
    optional("volume_type", TEXT_OR_NULL).since(67),
]);

/// A volume that Nova makes while the server builds.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct NewVolume {
    /// The request to Cinder.
    body: Value,
    disk: Disk,
}

fn invalid(problem: impl std::fmt::Display) -> Refusal {
    Refusal::bad_request(format!("Block Device Mapping is Invalid: {problem}"))
}

/// Sets the server's image, reserves its existing volumes, and returns those still to be made.
pub(super) fn plan(
    db: &mut Db,
    call: &Call,
    server: &mut Server,
    body: &Value,
) -> Result<Vec<NewVolume>, Refusal> {
    let mut mappings = all_mappings(db, call, body)?;
    mappings.sort_by_key(|mapping| !is_root(mapping));
    let roots: Vec<_> = mappings.iter().filter(|mapping| is_root(mapping)).collect();
    match (roots.as_slice(), body.filled("imageRef")) {
        ([] | [_], Some(image))
            if roots.iter().all(|root| root["destination_type"] != "volume") =>
        {
            server.image = Some(bootable_image(db, call, image, &server.flavor, false)?.id.clone());
        }
        ([root], image) if root["destination_type"] == "volume" => {
            server.image = image.map(str::to_owned)
        }
        ([], None) if mappings.is_empty() => {
            return Err(Refusal::bad_request("Missing imageRef attribute"));
        }
        _ => {
            return Err(invalid(
                "Boot sequence for the instance and image/block device mapping combination is not valid.",
            ));
        }
    }
    let (mut new_volumes, mut next) = (
        Vec::new(),
        1 + usize::from(server.flavor.ephemeral > 0) + usize::from(server.flavor.swap > 0),
    );
    for mapping in &mappings {
        let position = if is_root(mapping) { 0 } else { next };
        next += usize::from(position > 0);
        if mapping["destination_type"] != "volume" {
            check_local(server, mapping)?;
            continue;
        }
        let disk = Disk::new(mapping.string("uuid"), disks::device_name(position), mapping);
        if mapping["source_type"] == "volume" {
            use_existing(db, call, server, disk)?;
        } else {
            new_volumes.push(NewVolume { body: volume_request(db, call, server, mapping)?, disk });
        }
    }
    Ok(new_volumes)
}

fn is_root(mapping: &Value) -> bool {
    mapping["boot_index"] == 0
}

/// In the newer form. The snapshot of a server that boots from a volume brings its own.
fn all_mappings(db: &Db, call: &Call, body: &Value) -> Result<Vec<Value>, Refusal> {
    let (legacy, current) =
        (body.items("block_device_mapping"), body.items("block_device_mapping_v2"));
    if !legacy.is_empty() && !current.is_empty() {
        return Err(Refusal::bad_request(
            "Using different block_device_mapping syntaxes is not allowed in the same request.",
        ));
    }
    let image = body.filled("imageRef").and_then(|id| Image::visible(db, &call.caller, id).ok());
    let inherited = image.and_then(|image| {
        serde_json::from_str::<Vec<Value>>(image.properties.get("block_device_mapping")?).ok()
    });
    let older = legacy.iter().chain(inherited.iter().flatten()).map(modernise);
    Ok(older
        .chain(current.iter().cloned())
        .filter(|mapping| mapping.given("no_device").is_none_or(|flag| flag == false))
        .collect())
}

fn modernise(legacy: &Value) -> Value {
    let (source, destination, uuid) = match (legacy.text("snapshot_id"), legacy.text("volume_id")) {
        (Some(id), _) => ("snapshot", "volume", id),
        (None, Some(id)) => ("volume", "volume", id),
        (None, None) => ("blank", "local", ""),
    };
    let is_root =
        matches!(legacy.string("device_name").trim_start_matches("/dev/"), "vda" | "sda" | "xvda");
    let mut mapping = legacy.clone();
    let boot_index = if is_root { 0 } else { -1 };
    mapping.merge(json!({"source_type": source, "destination_type": destination, "uuid": uuid, "boot_index": boot_index}));
    mapping
}

fn check_local(server: &Server, mapping: &Value) -> Result<(), Refusal> {
    let size = mapping.read::<u64>("volume_size").unwrap_or(0);
    match (mapping.text("source_type"), mapping.text("guest_format")) {
        (Some("blank"), Some("swap")) if size > server.flavor.swap => {
            Err(Refusal::bad_request("Swap drive requested is larger than instance type allows."))
        }
        (Some("blank"), format) if format != Some("swap") && size > server.flavor.ephemeral => {
            Err(Refusal::bad_request(
                "Ephemeral disks requested are larger than the instance type allows.",
            ))
        }
        (Some("blank"), _) => Ok(()),
        (Some("image"), _)
            if is_root(mapping) && mapping.text("uuid") == server.image.as_deref() =>
        {
            Ok(())
        }
        _ => Err(invalid("This source cannot be mapped to a local disk.")),
    }
}

fn use_existing(db: &mut Db, call: &Call, server: &mut Server, disk: Disk) -> Result<(), Refusal> {
    let id = &disk.volume;
    let volume = cinder::visible::<Volume>(db, &call.caller, id)
        .map_err(|_| invalid(format!("failed to get volume {id}.")))?;
    if disk.is_root() && !volume.bootable {
        return Err(Refusal::bad_request(format!("Block Device {id} is not bootable.")));
    }
    disks::reserve(db, call, server, &volume, disk)
}

fn volume_request(
    db: &Db,
    call: &Call,
    server: &Server,
    mapping: &Value,
) -> Result<Value, Refusal> {
    let (id, size) =
        (mapping.string("uuid"), mapping.read::<u64>("volume_size").filter(|size| *size > 0));
    let mut request =
        json!({"name": "", "description": "", "size": size, "volume_type": mapping["volume_type"]});
    match mapping.text("source_type") {
        Some("snapshot") => {
            cinder::visible::<Snapshot>(db, &call.caller, &id)
                .map_err(|_| invalid(format!("failed to get snapshot {id}.")))?;
            request["snapshot_id"] = id.into();
        }
        _ if size.is_none() => {
            return Err(invalid("A volume made from an image, or blank, needs a size."));
        }
        Some("image") => {
            request["imageRef"] =
                bootable_image(db, call, &id, &server.flavor, true)?.id.as_str().into()
        }
        Some("blank") => {}
        _ => return Err(invalid("Invalid source_type field.")),
    }
    if let Some(name) = mapping.filled("volume_type") {
        cinder::VolumeType::named(db, name).map_err(referred)?;
    }
    Ok(request)
}

/// Makes the planned volumes, and completes every attachment.
pub(super) fn attach_all(
    db: &mut Db,
    server: &mut Server,
    new_volumes: &[NewVolume],
) -> Result<(), Refusal> {
    for new in new_volumes {
        let volume = cinder::create_volume(db, &server.owner(), &new.body, None)?;
        disks::add(db, server, Disk { volume: volume.id().into(), ..new.disk.clone() });
    }
    for disk in &server.disks {
        disks::complete(db, &server.id, &disk.volume);
    }
    Ok(())
}

/// Nova makes the planned volumes before the hypervisor has its turn. When the build then fails, it
/// deletes only those that were to go with the server.
pub(super) fn leave_behind(db: &mut Db, server: &Server, new_volumes: &[NewVolume]) {
    for new in new_volumes.iter().filter(|new| !new.disk.delete_on_termination) {
        // Cinder's refusal may be why the build has failed.
        let _ = cinder::create_volume(db, &server.owner(), &new.body, None);
    }
}
