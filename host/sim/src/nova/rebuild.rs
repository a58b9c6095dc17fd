//! From an image to a running server's disk, and back.

use serde_json::{Value, json};

use super::boot::{
    self, ACCESS_IPV4, ACCESS_IPV6, DESCRIPTION, DISK_CONFIG, HOSTNAME, NAME, PERSONALITY,
    USER_DATA,
};
use super::server::VmState::{Active, Error, Paused, Stopped, Suspended};
use super::server::{Server, Task};
use super::{lifecycle, view};
use crate::cinder::{self, Item, Status, Volume};
use crate::glance::Image;
use crate::state::{Db, Record};
use crate::timers::{self, Job};
use crate::wire::schema::{Field, LONG_TEXT, METADATA, Shape, UUID, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const REBUILD: &[Field] = &[
    required("imageRef", UUID),
    optional("name", NAME),
    optional("adminPass", LONG_TEXT),
    optional("metadata", METADATA),
    optional("preserve_ephemeral", Shape::Flag),
    optional("key_name", Shape::Nullable(&WORD)).since(54),
    optional("user_data", Shape::Nullable(&USER_DATA)).since(57),
    DISK_CONFIG,
    ACCESS_IPV4,
    ACCESS_IPV6,
    PERSONALITY,
    DESCRIPTION,
    HOSTNAME,
];
const SNAPSHOT: &[Field] = &[required("name", NAME), optional("metadata", METADATA)];

fn root_volume(server: &Server) -> Option<String> {
    server.disks.iter().find(|disk| disk.is_root()).map(|disk| disk.volume.clone())
}

pub(super) fn rebuild(db: &mut Db, call: &Call, mut server: Server) -> Answer {
    let body = call.unwrap("rebuild", REBUILD)?;
    server.require(call, "rebuild", &[Active, Stopped, Error])?;
    for volume in server.disks.iter().filter_map(|disk| db.copy::<Volume>(&disk.volume)) {
        volume.require(&[Status::InUse])?;
    }
    let root = root_volume(&server);
    let image =
        boot::bootable_image(db, call, &body.string("imageRef"), &server.flavor, root.is_some())?;
    match root.and_then(|id| db.copy::<Volume>(&id)) {
        None => server.image = Some(image.id.clone()),
        Some(mut volume) => {
            if volume.image_metadata.insert("image_id".into(), image.id.clone()).as_ref()
                != Some(&image.id)
                && call.version < 93
            {
                return Err(Refusal::bad_request(
                    "Unable to rebuild with a different image for a volume-backed server.",
                ));
            }
            db.put(volume);
        }
    }
    boot::assign(db, &mut server, &body)?;
    server.task = Some(Task::Rebuilding);
    let mut view = view::detail(db, call, &server);
    view["adminPass"] = boot::admin_pass(&body).into();
    if call.version >= 54 {
        view["key_name"] = json!(server.key_name);
    }
    if call.version >= 57 {
        view["user_data"] = json!(server.user_data);
    }
    let end = if server.state == Stopped { Stopped } else { Active };
    lifecycle::begin(db, call, server, Task::Rebuilding, end);
    Ok(Reply::wrapped(202, "server", view))
}

pub(super) fn create_image(db: &mut Db, call: &Call, server: Server) -> Answer {
    let body = call.unwrap("createImage", SNAPSHOT)?;
    server.require(call, "createImage", &[Active, Stopped, Paused, Suspended])?;
    let base = server.image.as_ref().and_then(|id| db.copy::<Image>(id)).unwrap_or_default();
    let mut image = Image {
        name: body.read("name"),
        visibility: "private".into(),
        disk_format: Some("raw".into()),
        container_format: Some("bare".into()),
        min_disk: server.flavor.disk,
        min_ram: base.min_ram,
        properties: base.properties,
        ..Image::queued(db, &server.project)
    };
    let facts = [
        ("image_type", "snapshot"),
        ("instance_uuid", &server.id),
        ("base_image_ref", &base.id),
        ("user_id", &server.user),
    ];
    image.properties.extend(facts.map(|(name, value)| (name.to_owned(), value.to_owned())));
    image.properties.append(&mut body.read("metadata").unwrap_or_default());
    if root_volume(&server).is_some() {
        let mappings = snapshot_volumes(db, call, &server, &body.string("name"))?;
        image.properties.insert("block_device_mapping".into(), mappings.to_string());
        image.store(&[]);
    } else {
        timers::soon(db, Job::ImageSaved(image.id.clone()), call.doom.clone());
        let state = server.state;
        lifecycle::begin(db, call, server, Task::ImageUploading, state);
    }
    let id = &db.put(image).id;
    Ok(match call.version {
        45.. => Reply::wrapped(202, "image_id", id.as_str()),
        _ => Reply::empty(202).header("location", format!("{}/image/images/{id}", call.origin)),
    })
}

/// The image of a server that boots from a volume is only a list of Cinder's snapshots.
fn snapshot_volumes(
    db: &mut Db,
    call: &Call,
    server: &Server,
    name: &str,
) -> Result<Value, Refusal> {
    let mappings = server.disks.iter().map(|disk| {
        let request = json!({"volume_id": disk.volume, "force": true, "name": format!("snapshot for {name}")});
        let snapshot = cinder::create_snapshot(db, call, &request)?;
        Ok(json!({
            "source_type": "snapshot",
            "destination_type": "volume",
            "snapshot_id": snapshot.id(),
            "volume_size": snapshot.base.size,
            "device_name": disk.device,
            "boot_index": disk.is_root().then_some(0),
            "delete_on_termination": disk.delete_on_termination,
        }))
    });
    mappings.collect()
}
