//! Changes to a volume that exists: making them, and noticing drift.

use cinder::attachment::{self, Attachment};
use cinder::{SERVICE, TYPE, VOLUME, backup, volume};
use cresset_sdk::prelude::*;

use crate::{Volume, given};

pub const RIGHTS: Capability = Capability::all(&[
    (VOLUME.allow("POST", "/{own:volume}/action")).actions(&[
        "os-extend",
        "os-retype",
        "os-update_readonly_flag",
    ]),
    TYPE.allow_list(),
    // The type to go back to is in no property.
    TYPE.allow("GET", "/*"),
    backup::RESTORE,
    // Only the volume knows which servers it must leave for a moment.
    Capability::route("compute", "GET DELETE", "/servers/*/os-volume_attachments/{own:volume}"),
    Capability::route("compute", "POST", "/servers/*/os-volume_attachments"),
]);

/// The first version of Cinder's API that extends a volume in use.
const EXTEND_IN_USE: &str = "3.42";
/// The key of the attachments that are to be put back.
const DETACHED: &str = "detached";
/// The key of the type that the volume had while the template named none.
const OWN_TYPE: &str = "own_type";

/// Updates the volume, and leaves it attached where it was even if that fails.
pub fn apply(volume: &Handle, old: &Volume, new: &Volume) -> Result<()> {
    let _alone = attachment::lock(volume.id())?;
    change(volume, old, new).and(attach_again())
}

/// Overwrites the volume with a backup, and leaves it attached where it was.
pub fn restore(volume: &Handle, backup_id: &str, properties: &Volume) -> Result<()> {
    let _alone = attachment::lock(volume.id())?;
    overwrite(volume, backup_id, properties).and(attach_again())
}

/// Each step goes by what Cinder has, so it can follow an update that stopped halfway.
fn change(volume: &Handle, old: &Volume, new: &Volume) -> Result<()> {
    cinder::idle(volume)?;
    let body = volume.read()?;
    if let Some(wanted) = wanted_type(&body, old, new)? {
        retype(volume, &body, &wanted)?;
        if given(&new.volume_type).is_none() {
            context::set_data(OWN_TYPE, Value::Null)?;
        }
    }
    if let Some(size) = new.size.filter(|&size| body["size"].as_u64() < Some(size)) {
        extend(volume, size)?;
    }
    // A rollback cannot bring back what was overwritten, and must not overwrite any more.
    let is_new = new.backup_id != old.backup_id && !context::is_rolling_back();
    if let Some(id) = given(&new.backup_id).filter(|_| is_new) {
        overwrite(volume, id, new)?;
    }
    let is_named = given(&new.name).or(given(&old.name)).is_some();
    let name = if is_named { new.name() } else { body.text("name").to_owned() };
    if old.description != new.description || body.text("name") != name {
        set_label(volume, &name, new)?;
    }
    // As in Heat, keys that others have added stay until the property changes.
    if old.metadata != new.metadata || !volume::has_metadata(&body, &new.metadata) {
        volume::set_metadata(volume, &new.metadata)?;
    }
    let read_only = new.read_only.or(old.read_only.map(|_| false));
    if let Some(read_only) = read_only.filter(|&wanted| wanted != is_read_only(&body)) {
        detach(volume)?;
        set_read_only(volume, read_only)?;
    }
    Ok(())
}

fn overwrite(volume: &Handle, backup_id: &str, properties: &Volume) -> Result<()> {
    let body = volume.read()?;
    detach(volume)?;
    backup::restore(backup_id, volume)?;
    // The backup brings the labels of its time.
    set_label(volume, given(&properties.name).unwrap_or(body.text("name")), properties)?;
    volume::set_metadata(volume, &properties.metadata)
}

/// The live values of what an update can put right.
pub fn observe(body: &Value, wanted: &Volume) -> Result<Observation> {
    let mut seen = Observation::present();
    if wanted.size.is_some() {
        seen = seen.property("size", body["size"].clone());
    }
    if body.text("name") != expected_name(wanted) {
        seen = seen.property("name", body.text("name"));
    }
    if body.text("description") != given(&wanted.description).unwrap_or_default() {
        seen = seen.property("description", body.text("description"));
    }
    let metadata = volume::user_metadata(body);
    if metadata != volume::user_metadata(&json!({"metadata": volume::texts(&wanted.metadata)})) {
        seen = seen.property("metadata", metadata);
    }
    if wanted.read_only.is_some() || is_read_only(body) {
        seen = seen.property("read_only", is_read_only(body));
    }
    if let Some(wanted) = given(&wanted.volume_type)
        && !has_type(body, wanted)?
    {
        seen = seen.property("volume_type", body.text("volume_type"));
    }
    Ok(seen)
}

/// Where the template names none, the volume should have the name that the last action left.
fn expected_name(wanted: &Volume) -> String {
    given(&wanted.name).unwrap_or(context::attributes().text("display_name")).to_owned()
}

fn set_label(volume: &Handle, name: &str, wanted: &Volume) -> Result<()> {
    volume.update(json!({"name": name, "description": wanted.description})).map(drop)
}

fn is_read_only(body: &Value) -> bool {
    body.text("/metadata/readonly").eq_ignore_ascii_case("true")
}

pub fn set_read_only(volume: &Handle, read_only: bool) -> Result<()> {
    volume.action("os-update_readonly_flag", json!({"readonly": read_only})).repeatable().map(drop)
}

fn extend(volume: &Handle, size: u64) -> Result<()> {
    let online =
        volume::usable(volume)?["status"] == "in-use" && cloud::supports(SERVICE, EXTEND_IN_USE)?;
    if !online {
        detach(volume)?;
    }
    let request = volume.action("os-extend", json!({"new_size": size}));
    let request = request.microversion(if online { EXTEND_IN_USE } else { "" });
    carry_out(volume, &request, "extending", &|body| Ok(body["size"] == size))
}

/// The type to give the volume. When the template stops naming one, that is the type
/// which the volume had before the template began to.
fn wanted_type(body: &Value, old: &Volume, new: &Volume) -> Result<Option<String>> {
    let own: Option<String> = context::data(OWN_TYPE)?;
    let Some(named) = given(&new.volume_type) else { return Ok(own) };
    if own.is_none() && given(&old.volume_type).is_none() {
        context::set_data(OWN_TYPE, body.at("volume_type").clone())?;
    }
    Ok(Some(named.to_owned()))
}

/// A volume's body has the name of its type, where a template may have the id.
fn has_type(body: &Value, wanted: &str) -> Result<bool> {
    let current = body.text("volume_type");
    Ok(current == wanted || cinder::type_name(wanted)?.is_some_and(|name| name == current))
}

fn retype(volume: &Handle, body: &Value, wanted: &str) -> Result<()> {
    if has_type(body, wanted)? {
        return Ok(());
    }
    volume::usable(volume)?;
    let request =
        volume.action("os-retype", json!({"new_type": wanted, "migration_policy": "never"}));
    carry_out(volume, &request, "retyping", &|body| has_type(body, wanted))
}

/// Sends an action and sees it through. When Cinder gives up on one, the volume
/// may just return to its old status, so the result itself is checked.
fn carry_out(
    volume: &Handle,
    request: &Request,
    status: &str,
    is_done: &dyn Fn(&Value) -> Result<bool>,
) -> Result<()> {
    context::progress(&format!("{status} the volume"));
    request.ensure(|| {
        let body = volume.read()?;
        Ok(body["status"] == status || is_done(&body)?)
    })?;
    if is_done(&volume::usable(volume)?)? {
        return Ok(());
    }
    Err(volume::explained(Error::failed(format!("Cinder gave up {status} {volume}")), volume))
}

/// Takes the volume off its servers. They are noted first, so that even after a
/// cancelled update the next one puts it back.
fn detach(volume: &Handle) -> Result<()> {
    let mut attached = Attachment::all_of(&volume::usable(volume)?);
    attached.sort_by(|one, other| one.server.cmp(&other.server));
    for attachment in &attached {
        // Until the action ends: Nova wrecks a server that is rebuilt while a volume leaves it.
        let server = &attachment.server;
        std::mem::forget(waiting::turn("compute", server, &format!("server {server}"))?);
    }
    let mut noted: Vec<Attachment> = context::data(DETACHED)?;
    noted.extend(attached.iter().cloned());
    context::set_data(DETACHED, noted.to_value())?;
    attached.iter().try_for_each(Attachment::detach)
}

fn attach_again() -> Result<()> {
    for attachment in context::data::<Vec<Attachment>>(DETACHED)? {
        // The server may have gone since.
        attachment.ensure().unless(ErrorKind::NotFound)?;
    }
    context::set_data(DETACHED, Value::Null)
}
