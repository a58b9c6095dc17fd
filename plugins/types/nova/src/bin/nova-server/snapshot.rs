//! Images of the server, for stack snapshots and the `Snapshot` deletion policy.

use cresset_sdk::parse_json;
use cresset_sdk::prelude::*;
use nova::catalog::{IMAGE, IMAGE_MARKER};
use nova::{SERVER, Server};

use crate::image::BuiltFrom;
use crate::properties::NovaServer;
use crate::volumes::{self, VOLUME};

/// For a server that boots from a volume, the image only lists snapshots of its volumes.
const VOLUME_SNAPSHOT: Kind = Kind::new("volume-snapshot", cinder::SERVICE, "/snapshots")
    .envelope("snapshot")
    .list_key("snapshots")
    .list_path("/snapshots/detail")
    .belongs_to(&["/volume_id"])
    .delete_failures(&["error_deleting"])
    .constraint(Constraint::new("cinder.snapshot").by_id());

/// The statuses in which Nova makes an image of a server.
const CAN_BE_COPIED: [&str; 4] = ["ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED"];

/// An image that a disk is a clone of stays in use until that disk goes, so waiting is of little use.
const IN_USE_PATIENCE: Duration = Duration::from_secs(3);

pub const CAPABILITIES: Capability = Capability::all(&[
    SERVER.allow("POST", "/{own:server}/action").actions(&["createImage"]),
    IMAGE.allow("GET DELETE", "/{own:image}"),
    VOLUME.allow("GET", "/*"),
    VOLUME_SNAPSHOT.allow("GET", "/*"),
    VOLUME_SNAPSHOT.allow("DELETE", "/{own:volume-snapshot}"),
]);

/// Makes an image of the server, and gives it with its volume snapshots. All enter the ledger.
pub fn take(server: &mut Server) -> Result<(Handle, Vec<Handle>)> {
    let marker = cloud::marker(&format!("image-{}", context::uuid()));
    let has_snapshots = server.is_volume_backed();
    let mut name = context::physical_name();
    if has_snapshots {
        // The name is all that Nova passes on to the volume snapshots.
        name = format!("{name} {marker}");
    }
    let arguments = json!({"name": name, "metadata": {IMAGE_MARKER: marker}});
    let request = SERVER.at(server.id()).action("createImage", arguments);
    // Nova takes their snapshots one by one, and leaves the first if a later one is refused.
    let held = has_snapshots.then(|| volumes::hold(server)).transpose()?;
    let has_happened = || {
        let image = IMAGE.find_marked(&marker)?;
        if has_snapshots {
            // This has the host look for twins among them too.
            VOLUME_SNAPSHOT.find_marked(&marker)?;
        }
        Ok(image.is_some())
    };
    volumes::when_at_rest(server, |server| server.when_free(|_| request.ensure(has_happened)))?;
    drop(held);
    let Some(image) = IMAGE.find_marked(&marker)? else {
        return Err(Error::failed(format!(
            "Nova could not make an image of server {}",
            server.id()
        )));
    };
    context::progress(&format!("waiting for {image} to be saved"));
    let body = image.wait_until(&["active"], &["killed", "deleted", "pending_delete"])?;
    let snapshots = claim_volume_snapshots(&body)?;
    for snapshot in &snapshots {
        context::progress(&format!("waiting for {snapshot} to be taken"));
        snapshot.wait_until(&["available"], &["error"])?;
    }
    server.wait_idle()?;
    Ok((image, snapshots))
}

fn claim_volume_snapshots(image: &Value) -> Result<Vec<Handle>> {
    let mappings = parse_json(image.text("block_device_mapping")).unwrap_or_default();
    let ids = mappings.items("").iter().filter_map(|mapping| mapping.at("snapshot_id").as_str());
    let claim = |id| {
        let snapshot = VOLUME_SNAPSHOT.at(id);
        // The two reads show the host that the snapshot's volume is on this server.
        VOLUME.at(snapshot.read()?.text("volume_id")).read()?;
        snapshot.read()?;
        snapshot.claim().map(|()| snapshot)
    };
    ids.map(claim).collect()
}

/// Makes an image that outlives the stack. Only a server that never came into service may
/// go without.
pub fn keep_image() -> Result<()> {
    let Some(mut server) = Server::find()? else { return Ok(()) };
    if nova::is_in_service()? {
        server.wait_idle()?;
    }
    if !CAN_BE_COPIED.contains(&server.status()) {
        return if nova::is_in_service()? { Err(no_copy(&server)) } else { Ok(()) };
    }
    let (image, snapshots) = take(&mut server)?;
    snapshots.iter().chain([&image]).try_for_each(Handle::release)
}

fn no_copy(server: &Server) -> Error {
    Error::failed(format!(
        "the deletion policy is Snapshot, and Nova cannot make an image of server {} in the \
         status {}; get it to run or to stop, or delete the server yourself to go without an \
         image, and then try again",
        server.id(),
        server.status()
    ))
}

pub fn restore(properties: &NovaServer, image: &str) -> Result<Server> {
    let mut server = Server::idle()?;
    if server.is_volume_backed() {
        return Err(Error::failed(format!(
            "Nova cannot put a snapshot back on a server that boots from a volume; \
             boot a new server from image {image}"
        )));
    }
    let rebuild = properties.rebuild_from(image);
    volumes::rebuild(&mut server, &rebuild, || BuiltFrom::save_restored(image))?;
    Ok(server)
}

pub fn delete() -> Result<()> {
    for image in IMAGE.owned() {
        let request = waiting::once(image.request(Method::Delete, ""));
        waiting::outlast(IN_USE_PATIENCE, || image.delete_with(&request))?;
    }
    VOLUME_SNAPSHOT.owned().iter().rev().try_for_each(waiting::see_off)
}
