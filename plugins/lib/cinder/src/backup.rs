//! Backups, which hold a volume's data for a stack snapshot or after its delete.

use cresset_sdk::prelude::*;

use crate::{BACKUP, MARKER_KEY, SERVICE, VOLUME, idle, require_usable, settled};

/// The right to [`create`] and [`delete_owned`].
pub const MANAGE: Capability = Capability::all(&[
    BACKUP.manage(),
    VOLUME.allow("DELETE", "/{own:volume}/metadata/cresset_marker"),
]);

/// The right to [`reserve`] a backup that the properties or a snapshot name.
pub const READ: Capability = BACKUP.allow("GET", "/{ref}");

/// The right to [`restore`] such a backup.
pub const RESTORE: Capability =
    Capability::all(&[READ, BACKUP.allow("POST", "/{ref}/restore").undone_by_delete()]);

/// Backs a volume up, even one in use, and waits until both are usable.
pub fn create(volume: &Handle) -> Result<Handle> {
    let _alone = waiting::turn(SERVICE, volume.id(), &volume.to_string())?;
    require_usable(volume, settled(volume)?)?;
    // A volume restored from the backup gets its metadata, and with the marker it
    // could be taken for this one's twin.
    volume.request(Method::Delete, path!("/metadata/{}", MARKER_KEY)).remove()?;
    context::progress("backing up the volume");
    // One volume can have many backups, and each needs a marker of its own.
    let (backup, _) = BACKUP.create(&context::uuid(), |marker| {
        let name = context::physical_name();
        json!({"volume_id": volume.id(), "force": true, "name": name, "description": marker})
    })?;
    backup.wait_while(&["creating"], &["available"])?;
    idle(volume)?;
    Ok(backup)
}

/// Deletes the backups in the ledger.
pub fn delete_owned() -> Result<()> {
    for backup in BACKUP.owned() {
        at_rest(&backup)?;
        waiting::see_off(&backup)?;
    }
    Ok(())
}

fn at_rest(backup: &Handle) -> Result<Option<Value>> {
    context::progress(&format!("waiting for Cinder to finish with {backup}"));
    backup.wait(&Condition::status_not_in(backup, &["creating", "restoring"]))
}

/// Waits for a turn at a backup, since Cinder restores each to one volume at a
/// time. Gives its size.
pub fn reserve(id: &str) -> Result<(cloud::Lock, u64)> {
    let backup = BACKUP.at(id);
    let turn = waiting::turn(SERVICE, id, &backup.to_string())?;
    context::progress(&format!("waiting for {backup} to be available"));
    let body = backup.wait_while(&["creating", "restoring"], &["available"])?;
    Ok((turn, body.read("size")?))
}

/// Overwrites a detached volume with a backup.
pub fn restore(id: &str, volume: &Handle) -> Result<()> {
    let _turn = reserve(id)?;
    context::progress("restoring the volume from its backup");
    // A restore that has ended already leaves no trace, and a second does no harm.
    (BACKUP.at(id).request(Method::Post, "/restore"))
        .json(&json!({"restore": {"volume_id": volume.id()}}))
        .ensure(|| Ok(volume.read()?["status"] == "restoring-backup"))?;
    volume.wait_while(&["restoring-backup"], &["available"]).map(drop)
}
